"""Limits on markup, checked before it is parsed.

An HTML5 parser searches its stack of open elements at most tags, and reopens unclosed formatting
elements in every later paragraph, so a small page can cost it minutes or gigabytes.
"""

import re

from freshcrawl.extract.base import Unreadable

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
    """Raise Unreadable if parsing `html` would pass a limit."""
    tags = html.count("<")
    if tags > MAX_TAGS:
        raise Unreadable(f"the page has more than {MAX_TAGS:,} tags")
    if tags <= MAX_DEPTH and len(html) <= _SMALL_PAGE:
        return
    stack = _OpenElements()
    for _, spans, closing, name, attributes in _TOKEN.findall(html):
        if closing:
            stack.close(name.lower())
        elif spans:
            stack.pass_by(spans.count("</"))
        elif name:
            if len(attributes) > MAX_ATTRIBUTES:
                _check_attributes(attributes)
            stack.open(name.lower(), attributes)


def _check_attributes(attributes: str) -> None:
    if len(_QUOTED.sub(" ", attributes).split()) > MAX_ATTRIBUTES:
        raise Unreadable(f"a tag has more than {MAX_ATTRIBUTES:,} attributes")


class _OpenElements:
    """An estimate of the parser's stack, and of the work that it causes."""

    def __init__(self) -> None:
        self._names: list[str] = []
        self._unclosed: list[tuple[str, str]] = []
        self._steps = 0
        self._reopened = 0

    def pass_by(self, tags: int) -> None:
        """Count the work of so many start tags."""
        self._steps += tags * len(self._names)
        self._reopened += tags * len(self._unclosed)
        if self._steps > _MAX_STEPS or self._reopened > 2 * MAX_TAGS:
            raise Unreadable("the page leaves too many elements unclosed")

    def open(self, name: str, attributes: str) -> None:
        names = self._names
        if len(names) > MAX_DEPTH:
            raise Unreadable(f"the page nests elements more than {MAX_DEPTH:,} deep")
        self.pass_by(1)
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
        self.pass_by(0)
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
