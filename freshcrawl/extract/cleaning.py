"""A source's cleaning rules, `remove_lines`, `substitute` and `strip_links`, on sanitised HTML."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from html import escape, unescape
from itertools import accumulate

from freshcrawl.extract.base import Extracted, RuleEffect, Unreadable
from freshcrawl.extract.boxes import BLOCKS
from freshcrawl.extract.rules import Rules
from freshcrawl.messages import message_of
from freshcrawl.patterns import SlowPatternError, compile_pattern

_TAG = re.compile(r'(<(?:[^">]++|"[^"]*+")*+>)')
_TAG_NAME = re.compile(r"</?(\w+)")
_LINE_ENDS = frozenset({*BLOCKS, "br", "hr", "td", "th"})
_MEDIA = frozenset({"img", "video", "audio", "iframe"})
_KEPT_EMPTY = frozenset({"td", "th", *_MEDIA})
_VOID = frozenset({"br", "hr", "img"})
_HREF = re.compile(r' href="([^"#][^"]*)"')  # a link to a footnote begins with #


@dataclass(slots=True)
class _Token:
    """A tag, or if `name` is empty a piece of plain text."""

    name: str
    value: str
    is_removed: bool = False

    @property
    def is_end_tag(self) -> bool:
        return bool(self.name) and self.value.startswith("</")


class Cleaner:
    """Cleans one article, and keeps what each rule did.

    Patterns see the text of one paragraph at a time, and never its markup. A `<br>` ends a
    paragraph too, because many sites have no other kind. `kept_link` matches links that stay.
    """

    def __init__(self, rules: Rules, kept_link: re.Pattern[str] | None = None) -> None:
        self._kept_link = kept_link
        self._removals = [RuleEffect("remove_lines", each) for each in rules.remove_lines]
        self._substitutions = [
            (RuleEffect("substitute", pattern), new) for pattern, new in rules.substitute
        ]
        self._links = RuleEffect("strip_links") if rules.strip_links else None

    @property
    def effects(self) -> tuple[RuleEffect, ...]:
        """One for each rule, in the order in which they run."""
        substitutions = (effect for effect, _ in self._substitutions)
        return (*self._removals, *substitutions, *filter(None, [self._links]))

    def clean(
        self, pages: list[Extracted], join: Callable[[list[Extracted]], Extracted]
    ) -> Extracted:
        """Return the joined article, or raise Unreadable if a pattern takes too long.

        Each page is cleaned first, since joining could add an advert's line to a real paragraph.
        """
        try:
            return self._clean_title_and_summary(join(list(map(self._clean_body, pages))))
        except SlowPatternError as error:
            raise Unreadable(message_of(error)) from None

    def _clean_body(self, page: Extracted) -> Extracted:
        tokens = list(_tokens(page.content))
        for line, end in _lines(tokens):
            pieces = [token for token in line if not token.name]
            had_text = bool(_text(pieces).strip())
            if had_text and self._removes(_text(pieces)):
                for token in line:
                    token.is_removed = not token.name or token.name in _MEDIA
                    token.value = token.value if token.name else ""
            elif had_text:
                self._substitute(pieces)
            is_emptied = had_text and not _text(pieces).strip()
            if is_emptied and end and end.name in ("br", "\n"):
                end.is_removed = not any(t.name in _MEDIA and not t.is_removed for t in line)
        if self._links:
            self._strip_links(tokens, self._links)
        texts = (_text([t for t in line if not t.name]).rstrip() for line, _ in _lines(tokens))
        return replace(page, content=_html(tokens), text="\n".join(filter(None, texts)))

    def _clean_title_and_summary(self, article: Extracted) -> Extracted:
        """A summary often repeats the first paragraph, so it must not keep what the body lost."""
        summary = article.summary
        if summary:
            summary = None if self._removes(summary) else self._substituted(summary) or None
        return replace(article, title=self._substituted(article.title), summary=summary)

    def _removes(self, text: str) -> bool:
        text = text.replace("\xa0", " ").strip()
        matching = [e for e in self._removals if compile_pattern(e.pattern).search(text)]
        for effect in matching:
            effect.changes.append((text, ""))
        return bool(matching)

    def _substituted(self, text: str) -> str:
        piece = _Token("", text)
        self._substitute([piece])
        return piece.value.strip()

    def _substitute(self, pieces: list[_Token]) -> None:
        for effect, new in self._substitutions:
            found = compile_pattern(effect.pattern).matches(_text(pieces))
            edits = [(match.start(), match.end(), match.expand(new)) for match in found]
            effect.changes += [
                (match[0], edit[2]) for match, edit in zip(found, edits, strict=True)
            ]
            if edits:
                _edit(pieces, edits)

    def _strip_links(self, tokens: list[_Token], effect: RuleEffect) -> None:
        is_stripped = False  # links do not nest
        for token in tokens:
            if token.name != "a":
                continue
            if not token.is_end_tag:
                href = _HREF.search(token.value)
                url = unescape(href[1]) if href else ""
                is_stripped = bool(url) and not (self._kept_link and self._kept_link.search(url))
                if is_stripped:
                    effect.changes.append((url, ""))
            token.is_removed = is_stripped


def _tokens(content: str) -> Iterator[_Token]:
    """Yield the tags and texts. A line break inside <pre> counts as a tag, named by itself."""
    in_pre = False
    for number, part in enumerate(_TAG.split(content)):
        if number % 2 and (name := _TAG_NAME.match(part)):
            in_pre = part[1] != "/" if name[1] == "pre" else in_pre
            yield _Token(name[1], part)
            continue
        for piece in filter(None, re.split("(\n)", part) if in_pre else [part]):
            yield _Token("\n", piece) if in_pre and piece == "\n" else _Token("", unescape(piece))


def _lines(tokens: list[_Token]) -> Iterator[tuple[list[_Token], _Token | None]]:
    """Yield the tokens of each paragraph, with the tag that ends it."""
    line: list[_Token] = []
    for token in tokens:
        if token.name in _LINE_ENDS or token.name == "\n":
            yield line, token
            line = []
        else:
            line.append(token)
    yield line, None


def _text(pieces: list[_Token]) -> str:
    """Return the text as a person would type it in a pattern, at the same length."""
    return "".join(piece.value for piece in pieces).replace("\xa0", " ")


def _edit(pieces: list[_Token], edits: list[tuple[int, int, str]]) -> None:
    """Replace spans of the pieces' joined text. A new text goes where its span began."""
    text = "".join(piece.value for piece in pieces)
    ends = list(accumulate(len(piece.value) for piece in pieces))
    done = next_edit = 0
    for piece, end in zip(pieces, ends, strict=True):
        parts = []
        while next_edit < len(edits) and (edits[next_edit][0] < end or piece is pieces[-1]):
            start, stop, new = edits[next_edit]
            parts += [text[done:start], new]
            done, next_edit = stop, next_edit + 1
        piece.value = "".join(parts) + text[done:end]
        done = max(done, end)


def _html(tokens: list[_Token]) -> str:
    """Write the tokens that are left, less each element that the rules have emptied."""
    written: list[str] = []
    # For each open element: where it begins in `written`, and whether it shows anything.
    starts: list[int] = []
    shows = [False]
    for token in tokens:
        if token.is_removed:
            continue
        if not token.name:
            written.append(escape(token.value, quote=False).replace("\xa0", "&nbsp;"))
            shows[-1] |= bool(token.value.strip())
        elif token.name in _VOID or token.name == "\n":
            written.append(token.value)
            shows[-1] |= token.name in ("img", "hr")
        elif not token.is_end_tag:
            starts.append(len(written))
            shows.append(token.name in _KEPT_EMPTY or ' id="' in token.value)
            written.append(token.value)
        else:
            start = starts.pop()
            if shows.pop():
                while token.name in _LINE_ENDS and written[-1] in ("<br>", ""):
                    written.pop()
                written.append(token.value)
                shows[-1] = True
            elif token.name in _LINE_ENDS:
                del written[start - (start > 0 and written[start - 1] == "\n") :]
            else:
                written[start] = ""  # an inline element may hold a space or a line break
    return "".join(written).strip()
