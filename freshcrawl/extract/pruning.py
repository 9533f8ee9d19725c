"""Decides which elements inside an article's container are not part of the article."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

from freshcrawl.extract.boilerplate import (
    AGE_WARNING,
    BYLINE,
    CALL_TO_ACTION,
    DISCLAIMER,
    PAGE_TURN,
    PAGER,
    PAGING,
    RELATED_LABEL,
    SENTENCE,
    SITE_LINE,
    Role,
    is_caption,
    is_content,
    is_file_link,
    is_hidden,
    is_manual_heading,
    is_named_a_player,
    is_named_an_insert,
    is_permalink,
    leads_away,
    role_of,
)
from freshcrawl.extract.boxes import FRAMES, HEADINGS, Box
from freshcrawl.extract.dates import parse_date
from freshcrawl.extract.layout import FLOW, PageLayout
from freshcrawl.extract.notes import links_in

_MAJOR_SHARE = 0.5  # of the container's text: a box with more is never dropped
_MAX_TRAILING = 20  # elements and spaces after the last words of a line
# In bytes of text.
_LABEL = 45
_SHORT_LINE = 160
_MAX_NOTICE = 700
_MAX_SUMMARY = 350  # more under a linked heading is an item of a round-up
_MAX_LEAD_IN = 600  # breadcrumbs and labels before a headline
_VERBATIM = frozenset({"pre", "code", "table", "blockquote", "dl"})
_PLAYERS = FRAMES | {"video", "audio"}
_CONTENTS_LABEL = re.compile(
    r"\W*(?:(?:文章|本文)?目[录錄]|(?:table of )?contents|on this page)\W*", re.I
)
_HOST = re.compile(
    r"(?:https?:)?//(?:[^/?#]*\.)?([^./?#]+\.(?:(?:com?|org|gov|edu)\.\w\w|[^./?#]+))(?:[/?#]|$)"
)
_LICENCE = re.compile(r"版[权權]|转载|本文(?:链接|作者)|许可协议|CC[ -]BY|Creative Commons")
_COUNTS = re.compile(r"\d\s*(?:分[钟鐘]|字)。$")  # a word count may be a whole sentence
_SHARING = re.compile(r"share|intent/|[?&](?:url|u|text)=", re.I)
_UNPRUNED = _VERBATIM | {"aside", "nav"}  # once kept, these are kept whole


def always_dropped(container: Box, title: str) -> set[Box]:
    """Return what is left out even where a source's selector chose the container.

    That is hidden text, the pager, the anchors beside headings, and the headline itself.
    """
    dropped = set()
    major = _MAJOR_SHARE * container.weight
    stack = container.children[::-1]
    before = 0  # bytes of prose so far; a later heading with the title's words begins a section
    while stack:
        box = stack.pop()
        if (
            (box.attrs and is_hidden(box) and box.weight <= major)
            or (box.linked and (is_permalink(box) or _is_pager(box)))
            or (box.tag in HEADINGS and before < _SHORT_LINE and _repeats(box, title))
        ):
            dropped.add(box)
            continue
        if box.tag in ("p", "pre"):
            before += box.weight - box.linked
        if box.children and box.tag != "pre":
            stack += box.children[::-1]
    return dropped


def _repeats(heading: Box, title: str) -> bool:
    return heading.weight <= len(title) * 4 + 4 and heading.text().rstrip("¶# ") == title


def _is_pager(box: Box) -> bool:
    if box.weight > 2 * _SHORT_LINE or box.media or box.tag in HEADINGS:
        return False
    if not box.is_block:
        return box.tag == "a" and box.weight < _LABEL and bool(PAGE_TURN.fullmatch(box.text()))
    if box.weight > _LABEL and box.linked < box.weight / 3:
        return False
    text = box.text()
    return bool(PAGER.fullmatch(text) and PAGING.search(text)) and leads_away(box)


def find_boilerplate(container: Box, layout: PageLayout) -> set[Box]:
    """Return the boilerplate inside a container that was found with no selector."""
    return _Pruner(container, layout).dropped


def lead_paragraph(container: Box, layout: PageLayout) -> Box | None:
    """Return the bare paragraph right under the headline, if `container` begins after it."""
    score = layout.scores.get(layout.headline) if layout.headline else None
    if score is None or score.parent is None:
        return None
    siblings = [box for box in score.parent.children if box.weight]
    box = next((b for a, b in pairwise(siblings) if a is layout.headline), None)
    if box is None or not box.is_bare_paragraph or _is_byline(box) or _is_site_line(box):
        return None
    is_before = layout.scores[box].start < layout.scores[container].start
    return box if is_before and box.text() not in container.text() else None


class _Pruner:
    """Collects the boilerplate of one container in `dropped`."""

    def __init__(self, container: Box, layout: PageLayout) -> None:
        self.dropped: set[Box] = set()
        self._layout = layout
        self._container = container
        self._captions: set[str] = set()
        # In a manual, lists of links, "see also" lines and side notes are part of the text.
        headline = None if container.tag == "body" else layout.headline
        self._is_manual = headline is not None and is_manual_heading(headline)
        self._is_own_body = container is layout.own_body
        self._mark(container)
        self._trim_start(container)
        if not self._is_manual:
            self._trim_end(container)

    def _mark(self, box: Box) -> None:
        previous = None
        for child in box.children:
            is_minor = not self._is_major(child)
            follows_label = previous is not None and self._is_label(previous)
            if is_minor and child.media and _holds_player(child):
                self.dropped.update(_controls_in(child))
            elif child.linked and not self._is_manual and _is_contents(child):
                self.dropped.add(child)
                if previous and _CONTENTS_LABEL.fullmatch(previous.text()):
                    self.dropped.add(previous)
            elif is_minor and (
                self._is_boilerplate(child, box) or (follows_label and self._is_site_links(child))
            ):
                self.dropped.add(child)
                if previous and follows_label:
                    self.dropped.add(previous)
            elif child.children and not (is_minor and child.tag in _UNPRUNED):
                self._mark(child)
            if child.weight:
                previous = child

    def _is_major(self, box: Box) -> bool:
        scores = self._layout.scores
        if box in scores:
            return scores[box].prose > _MAJOR_SHARE * scores[self._container].prose
        return box.weight > _MAJOR_SHARE * self._container.weight

    def _is_site_links(self, box: Box) -> bool:
        """Say whether `box` is links that the site adds, and not the author's references."""
        if not _is_links(box):
            return False
        links = [link for _, link in links_in(box)]
        if all(map(is_file_link, links)):
            return False
        is_written = box.tag in FLOW if self._is_own_body else box.tag in FLOW and not box.attrs
        if not is_written and (box.attrs or not self._is_own_body):
            return True
        hosts = [_host_of(link) for link in links]
        if any(_SHARING.search(link.attrs.get("href") or "") for link in links):
            return True
        is_spelled_out = any(link.text().startswith(("http", "www.")) for link in links)
        return not is_spelled_out and all(host in ("", self._own_host) for host in hosts)

    @cached_property
    def _own_host(self) -> str:
        """The domain that most links outside the body lead to, which is empty if they name none."""
        hosts = Counter(_host_of(a) for _, a in links_in(self._layout.body, {self._container}))
        return max(hosts, key=hosts.__getitem__, default="")

    def _is_label(self, box: Box) -> bool:
        if self._is_manual or box.weight > _LABEL or not box.is_block:
            return False
        return RELATED_LABEL.fullmatch(box.text()) is not None

    def _is_boilerplate(self, box: Box, parent: Box) -> bool:
        role = role_of(box)
        if not box.is_block:
            # Inside a sentence, a name such as `date` or `author` marks words of the article.
            in_sentence = not parent.has_blocks and parent.weight - box.weight > 20
            if self._is_manual or box.tag == "code":
                return False
            if parent.tag == "body" and _is_loose_link(box, parent):
                return True
            if in_sentence and role >= Role.BOILERPLATE:
                return is_named_an_insert(box) or not _has_text_after(box, parent)
            return (role >= Role.METADATA and not in_sentence) or (
                box.weight > 0 and _is_site_line(box) and _stands_alone(box, parent)
            )
        if role >= Role.BOILERPLATE:
            return role is Role.COMMENTS or not self._is_embedded(box)
        if role is Role.METADATA and box.weight < _MAX_NOTICE:
            return not self._is_manual
        if box.tag == "form" or (box.tag == "header" and parent.tag == "body" and box.linked):
            return True
        if _LABEL < box.weight < _MAX_NOTICE / 2 and box.tag != "pre" and _warns_of_age(box):
            return True
        if self._is_manual or not box.weight or box.tag == "pre":
            return False
        if self._layout.scores[box].is_teaser and box.tag not in ("li", "tr"):
            return box.weight < _MAX_NOTICE and box.weight - box.linked < _MAX_SUMMARY
        if box.has_blocks:
            return False
        if _is_site_line(box):
            return not (self._is_in_midst(box) and DISCLAIMER.match(box.text()))
        return self._is_repeated_caption(box, parent)

    def _is_in_midst(self, box: Box) -> bool:
        """Say whether the author wrote more after `box`, so that it is no closing notice."""
        scores, container = self._layout.scores, self._container
        after = scores[container].start + container.weight - scores[box].start - box.weight
        return self._is_own_body and after > _MAX_NOTICE / 2

    def _is_embedded(self, box: Box) -> bool:
        """Say whether a box named like boilerplate holds a quotation, code or a manual's aside."""
        if self._is_manual and (box.tag == "aside" or (box.tag == "nav" and not leads_away(box))):
            return True
        if box.tag == "aside" or _LICENCE.search(box.text()):
            return False
        return any(inner.tag in ("blockquote", "pre") for inner in box.walk())

    def _is_repeated_caption(self, box: Box, parent: Box) -> bool:
        """Galleries hold each caption two or three times, and show one by a style sheet."""
        if box.media or not (is_caption(box) or is_caption(parent)):
            return False
        count = len(self._captions)
        self._captions.add(box.text()[:_LABEL])
        return len(self._captions) == count

    def _trim_start(self, box: Box) -> bool:
        """Drop the headline, the labels before it and the byline. Say if the text began."""
        scores, lead_in = self._layout.scores, self._layout.headline_start or 0
        if box not in scores or lead_in - scores[box].start > _MAX_LEAD_IN:
            lead_in = 0
        for part in box.parts:
            if isinstance(part, str):
                if len(part.strip().encode()) > _LABEL:
                    return True
            elif part in self.dropped or not part.weight:
                continue
            elif self._is_own_body and not part.attrs and _is_written_first(part):
                return True
            elif part.is_bare_paragraph and is_content(box) and not _is_byline(part):
                if part in scores and scores[part].start >= lead_in and _is_prose(part):
                    return True
            elif part is self._layout.headline or (
                part in scores and scores[part].start + part.weight <= lead_in
            ):
                self.dropped.add(part)
            elif self._is_manual:
                return True
            elif _is_byline(part) or (part.weight < _MAX_NOTICE and self._is_site_links(part)):
                self.dropped.add(part)
            elif part.has_blocks and (part.tag not in _VERBATIM or self._is_major(part)):
                if self._trim_start(part):
                    return True
            elif _is_prose(part) or (self._is_own_body and part.tag in HEADINGS):
                return True
        return False

    def _trim_end(self, box: Box) -> None:
        """Drop the links and calls to action after the last paragraph, with their headings."""
        after_links = False
        for part in reversed(box.parts):
            if isinstance(part, str):
                if len(part.strip().encode()) > _LABEL:
                    return
            elif part in self.dropped or not part.weight:
                after_links = after_links or part.weight > 0
            elif self._is_major(part):
                if part.has_blocks:
                    self._trim_end(part)
                return
            elif (
                self._is_site_links(part)
                or _is_call_to_action(part)
                or (after_links and part.tag in HEADINGS)
            ):
                self.dropped.add(part)
                after_links = True
            else:
                return


def _host_of(link: Box) -> str:
    match = _HOST.match(link.attrs.get("href") or "")
    return match[1] if match else ""


def _holds_player(box: Box) -> bool:
    is_named = role_of(box) is Role.BOILERPLATE and is_named_a_player(box)
    return is_named and any(inner.tag in _PLAYERS for inner in box.walk())


def _controls_in(box: Box) -> Iterator[Box]:
    """Yield all that is around the players in `box`."""
    for child in () if box.tag in _PLAYERS else box.children:
        if any(inner.tag in _PLAYERS for inner in child.walk()):
            yield from _controls_in(child)
        else:
            yield child


def _is_contents(box: Box) -> bool:
    """Say whether `box` is a table of contents: a list of links to places on the page."""
    if not box.has_blocks or box.linked < 0.7 * box.weight or box.tag == "table":
        return False
    links = list(links_in(box))
    return len(links) > 1 and all(
        (link.attrs.get("href") or "").startswith("#") and parent.tag not in HEADINGS
        for parent, link in links
    )


def _warns_of_age(box: Box) -> bool:
    is_one_line = sum(child.is_block and child.weight > _LABEL for child in box.children) < 2
    return is_one_line and AGE_WARNING.match(box.text()) is not None


def _has_text_after(box: Box, parent: Box) -> bool:
    """Say whether the sentence in `parent` goes on after `box`. Only its end is looked at."""
    for part in parent.parts[:-_MAX_TRAILING:-1]:
        if part is box:
            return False
        if isinstance(part, str) and part.strip():
            break
    return True


def _stands_alone(box: Box, parent: Box) -> bool:
    """Say whether an inline box is a line of its own, between blocks."""
    loose = (part for part in parent.parts if isinstance(part, str))
    return parent.has_blocks and not any(map(str.strip, loose))


def _is_loose_link(box: Box, parent: Box) -> bool:
    """Say whether a box is a word of navigation between blocks, as hand-written pages have."""
    return 0 < box.linked == box.weight < _LABEL and not box.media and _stands_alone(box, parent)


def _is_site_line(box: Box) -> bool:
    if box.weight > _MAX_NOTICE:
        return False
    text = box.text()
    if box.weight <= _SHORT_LINE and box.tag not in HEADINGS and SITE_LINE.match(text):
        return "。" not in text or _COUNTS.search(text) is not None
    if box.linked > box.weight / 2:
        is_shouted = box.weight > _LABEL / 2 and text.isupper() and text.count(" ") > 2
        return is_shouted or RELATED_LABEL.match(text) is not None
    return DISCLAIMER.match(text) is not None


def _is_written_first(box: Box) -> bool:
    """Say whether an author began with `box`, though it may be no sentence."""
    return box.tag in _VERBATIM or (box.tag == "p" and box.text().endswith((":", "：")))


def _is_prose(box: Box) -> bool:
    return box.weight > _SHORT_LINE or SENTENCE.search(box.text()) is not None


def _is_byline(box: Box) -> bool:
    if box.weight > _SHORT_LINE or box.media or box.tag in _VERBATIM or box.tag in HEADINGS:
        return False
    text = box.text()
    return bool(BYLINE.search(text)) and not SENTENCE.search(text) and "://" not in text


def _is_links(box: Box) -> bool:
    if not box.is_block or box.tag in _VERBATIM:
        return False
    return box.linked > 0.7 * box.weight or (box.linked > 0.4 * box.weight and _is_dated_links(box))


def _is_dated_links(box: Box) -> bool:
    rows = [row for row in box.walk() if row.tag == "li"]
    return len(rows) > 2 and all(row.linked and parse_date(row.text()) for row in rows)


def _is_call_to_action(box: Box) -> bool:
    is_short = box.weight < _MAX_NOTICE / 2 and box.tag not in _VERBATIM
    return is_short and box.linked > 0 and CALL_TO_ACTION.search(box.text()) is not None
