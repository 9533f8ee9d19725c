"""A page, checked against the limits on markup, parsed once and shared by all its readers."""

import re
from functools import cached_property
from typing import Self

from selectolax.lexbor import LexborHTMLParser, LexborNode

from freshcrawl.extract.addresses import Resolver
from freshcrawl.extract.base import Unreadable
from freshcrawl.extract.decoding import text_and_codec
from freshcrawl.messages import pages

_MAX_STREAMED = 50  # parts; each costs a search of the tree


class Document:
    """The tree of one page. Readers never change it.

    `codec` is the page's encoding, in which the queries of its links are sent.
    Raises Unreadable if `html` is past the limits of `check_markup`.
    """

    def __init__(self, html: str, url: str, codec: str = "utf-8") -> None:
        check_markup(html)
        self.html = html
        self.url = url
        self.tree = LexborHTMLParser(html)
        if 'id="S:' in html:
            _move_streamed_parts(self.tree)
        base = self.tree.css_first("base[href]")
        declared = base and Resolver(url).resolve(base.attrs.sget("href"))
        self.base = declared or url
        self.resolve = Resolver(self.base, codec).resolve

    @classmethod
    def from_bytes(
        cls, body: bytes, url: str, content_type: str | None = None, forced: str | None = None
    ) -> Self:
        """Decode a response as `decoding.decode` does, and parse it."""
        html, codec = text_and_codec(body, content_type, forced)
        return cls(html, url, codec)

    @cached_property
    def anchors(self) -> list[tuple[LexborNode, str]]:
        """Each `<a>` that has an `href`, with that `href` as written."""
        return [(node, href) for node in self.tree.tags("a") if (href := node.attrs.get("href"))]

    @cached_property
    def meta(self) -> dict[str, str]:
        """The first `content` of each `<meta>`, by its name in lower case."""
        found: dict[str, str] = {}
        for node in self.tree.tags("meta"):
            attributes = node.attributes
            if content := (attributes.get("content") or "").strip():
                for key in ("name", "property", "itemprop", "http-equiv"):
                    if name := attributes.get(key):
                        found.setdefault(name.strip().lower(), content)
        return found

    @cached_property
    def title(self) -> str:
        """The text of `<title>`."""
        node = self.tree.css_first("title")
        return " ".join(node.text().split()) if node else ""


def _move_streamed_parts(tree: LexborHTMLParser) -> None:
    """React sends late parts hidden at the end of the page, for a script to put in their places."""
    for part in tree.css('body > div[hidden][id^="S:"]')[:_MAX_STREAMED][::-1]:
        number = (part.id or "")[2:]
        if not (number.isascii() and number.isalnum()):
            continue
        place = tree.css_first(f'template[id="B:{number}"], template[id="P:{number}"]')
        if place and not part.css_first(f'template[id$=":{number}"]'):
            del part.attrs["hidden"]
            place.insert_after(part)  # a copy
            part.decompose()


MAX_LENGTH = 500  # characters for each tag, so that stuffing a page with words gains little
_MAX_ELEMENTS = 50
_SELECTORS = {"h1": "h1", "h2": "h2, h3", "strong": "strong, b"}


def prominent_text(doc: Document) -> dict[str, str]:
    """Return the text under the keys title, keywords, h1, h2 (with h3) and strong (with b).

    A key for which the page has no text is absent.
    """
    found = {"title": doc.title, "keywords": doc.meta.get("keywords", "")}
    for key, selector in _SELECTORS.items():
        nodes = doc.tree.css(selector)[:_MAX_ELEMENTS]
        found[key] = " ".join(node.text()[:MAX_LENGTH] for node in nodes)
    return {key: " ".join(text.split())[:MAX_LENGTH] for key, text in found.items() if text.strip()}


MAX_TAGS = 500_000  # five times the one-page table of contents of Python's manual
MAX_DEPTH = 2_000  # browsers stop nesting at 512
MAX_ATTRIBUTES = 2_000  # on one tag; the parser compares each with all the others
_MAX_STEPS = 100_000_000  # depth summed over tags: about half a second of the parser's time
_SMALL_PAGE = 30_000  # characters, too few for a costly number of attributes

# Half the tags of a page with code are spans of text, and a run of them is one token.
_SPAN = r"""span(?: class="[\w -]*+")?>[^<]*+</span>"""
_TOKEN = re.compile(
    r"<(?:!--.*?(?:-->|\Z)|(script|style|textarea)\b.*?(?:</\1|\Z)"
    rf"|({_SPAN}(?:[^<]*+<{_SPAN})*+)"
    r"""|(/?)([a-z][^\s/>]*+)((?:[^>=]++|=\s*+(?:"[^"]*+"|'[^']*+')?)*+))""",
    re.I | re.S,
)
_QUOTED = re.compile(r""""[^"]*"|'[^']*'""")
_VOID = frozenset(
    "area base br col embed frame hr img input link meta param source track wbr html body".split()
)
_CLOSED_BY_NEXT = frozenset("a p li dt dd tr td th option".split())
_FORMATTING = frozenset("b big code em font i nobr s small strike strong tt u".split())
_INLINE = _FORMATTING | {"a", "span", "label", "form"}
_SCOPES = frozenset("ul ol dl table select".split())
_ITEMS = frozenset({"li", "dd", "dt"})
_REACH = 8  # how far down the stack an implied or misnested end tag is looked for


def check_markup(html: str) -> None:
    """Raise Unreadable if parsing `html` would pass a limit.

    An HTML5 parser searches its stack of open elements at most tags, and reopens unclosed
    formatting elements in every later paragraph, so a small page can cost it minutes or gigabytes.
    """
    tags = html.count("<")
    if tags > MAX_TAGS:
        raise Unreadable(pages.TOO_MANY_TAGS(limit=MAX_TAGS))
    if tags <= MAX_DEPTH and len(html) <= _SMALL_PAGE:
        return
    if tags <= 2 * MAX_DEPTH and tags - html.count("</") <= MAX_DEPTH:  # too few to nest deeply
        for *_, attributes in _TOKEN.findall(html):
            if len(attributes) > MAX_ATTRIBUTES:
                _check_attributes(attributes)
        return
    stack = _OpenElements()
    for _, spans, closing, name, attributes in _TOKEN.findall(html):
        if closing:
            stack.close(name.lower())
        elif spans:
            stack.count_work(spans.count("</"))
        elif name:
            if len(attributes) > MAX_ATTRIBUTES:
                _check_attributes(attributes)
            stack.open(name.lower(), attributes)


def _check_attributes(attributes: str) -> None:
    if len(_QUOTED.sub(" ", attributes).split()) > MAX_ATTRIBUTES:
        raise Unreadable(pages.TOO_MANY_ATTRIBUTES(limit=MAX_ATTRIBUTES))


class _OpenElements:
    """An estimate of the parser's stack, and of the work that it causes."""

    def __init__(self) -> None:
        self._names: list[str] = []
        self._unclosed: list[tuple[str, str]] = []
        self._steps = 0
        self._reopened = 0

    def count_work(self, tags: int) -> None:
        """Count the work that this number of start tags causes."""
        self._steps += tags * len(self._names)
        self._reopened += tags * len(self._unclosed)
        if self._steps > _MAX_STEPS or self._reopened > 2 * MAX_TAGS:
            raise Unreadable(pages.TOO_MANY_UNCLOSED())

    def open(self, name: str, attributes: str) -> None:
        names = self._names
        if len(names) > MAX_DEPTH:
            raise Unreadable(pages.TOO_DEEP(limit=MAX_DEPTH))
        self.count_work(1)
        if name in _VOID or (attributes[-1:] == "/" and "svg" in names[-_REACH:]):
            return
        if name in _CLOSED_BY_NEXT and name in names[-_REACH:]:
            since = names[self._last(name) :]
            is_in_item = name in _ITEMS and ("li" in since) == ("dd" in since or "dt" in since)
            if _SCOPES.isdisjoint(since) and not is_in_item:
                self.close(name)
        if name in _FORMATTING and (name, attributes) not in self._unclosed:
            self._unclosed.append((name, attributes))
        names.append(name)

    def close(self, name: str) -> None:
        names = self._names
        if self._unclosed:
            if name in ("td", "th", "table"):
                self._unclosed.clear()
            elif self._unclosed[-1][0] == name:
                self._unclosed.pop()
            elif name in _FORMATTING:
                self._unclosed = [tag for tag in self._unclosed if tag[0] != name]
        if names and names[-1] == name:
            names.pop()
            return
        self._steps += 10 * len(names)  # a search in Python, not in C
        self.count_work(0)
        if name in _INLINE:
            if name in names[-_REACH:]:
                del names[self._last(name)]
        elif name in names:
            del names[self._last(name) :]

    def _last(self, name: str) -> int:
        index = len(self._names) - 1
        while self._names[index] != name:
            index -= 1
        return index
