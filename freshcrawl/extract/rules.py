"""A source's rules for extraction, and running their CSS and XPath selectors on a page."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from selectolax.lexbor import LexborHTMLParser, LexborNode, SelectolaxError

from freshcrawl.extract.document import Document
from freshcrawl.messages import Template

EMPTY_SELECTOR = Template("selector.empty", "the selector is empty")
NOT_CSS = Template("selector.not_css", "{selector} is not a valid CSS selector")
NOT_CSS_MAYBE_XPATH = Template(
    "selector.not_css_maybe_xpath",
    '{selector} is not a valid CSS selector; XPath must start with "/"',
)
NOT_XPATH = Template("selector.not_xpath", "{selector} is not valid XPath: {error}")
GIVES_A_VALUE = Template(
    "selector.gives_a_value", "{selector} gives a value, where elements or text are needed"
)


@dataclass(frozen=True, slots=True)
class Rules:
    """Selectors are CSS, or XPath when they start with "/". A field without one is guessed."""

    title: str | None = None
    content: str | None = None
    published: str | None = None
    author: str | None = None
    tags: str | None = None
    category: str | None = None
    summary: str | None = None
    cover: str | None = None
    fields: Mapping[str, str] = field(default_factory=dict, hash=False)  # selectors for `extra`
    next_page: str | None = None
    remove: tuple[str, ...] = ()
    timezone: str | None = None  # an IANA name, for dates that name no zone
    replace: tuple[tuple[str, str], ...] = ()  # plain text, in the title and the body
    players: tuple[str, ...] = ()  # hosts whose frames stay, beside the well-known ones
    # The rules of cleaning.py.
    remove_lines: tuple[str, ...] = ()
    substitute: tuple[tuple[str, str], ...] = ()
    strip_links: bool = False

    @property
    def cleans(self) -> bool:
        return bool(self.remove_lines or self.substitute or self.strip_links)


Match = LexborNode | str

_XPATH_STARTS = ("/", "(/", "./")
_PSEUDO = re.compile(r"::(?:text|attr\(\s*([^()\s]+)\s*\))$")
_INDEX = "data-freshcrawl-index"


def check_selector(selector: str) -> None:
    """Raise ValueError, with a reason that a user can act on, if `selector` cannot be run."""
    if not selector.strip():
        raise ValueError(EMPTY_SELECTOR())
    try:
        Selection(Document("<p>", "http://localhost/")).all(selector)
    except SelectolaxError:
        template = NOT_CSS_MAYBE_XPATH if re.search(r"[@/]", selector) else NOT_CSS
        raise ValueError(template(selector=repr(selector))) from None


class Selection:
    """Selects from one page. The tree that XPath needs is built at its first use."""

    def __init__(self, doc: Document) -> None:
        self._doc = doc
        self._mirror: tuple[Any, list[LexborNode]] | None = None

    def all(self, selector: str) -> list[Match]:
        """Return the elements that `selector` matches, or the strings if it asks for those."""
        selector = selector.strip()
        if selector.startswith(_XPATH_STARTS):
            # Browsers insert <tbody>, which a path written from the page's source lacks.
            return self._xpath(selector) or self._xpath(re.sub(r"/tr\b", "/tbody/tr", selector))
        css, attribute = _split(selector)
        nodes = self._doc.tree.css(css)
        if attribute:
            return [value for node in nodes if (value := node.attrs.get(attribute))]
        if "," in css:  # a node is reported once for each alternative that it matches
            return list({node.mem_id: node for node in nodes}.values())
        return list(nodes)

    def _xpath(self, selector: str) -> list[Match]:
        from lxml import etree

        from freshcrawl.extract.xpath_patterns import evaluate

        root, nodes = self._mirror = self._mirror or _mirror(self._doc)
        try:
            results = evaluate(root, selector)
        except (etree.XPathError, re.error, TypeError) as error:
            raise ValueError(NOT_XPATH(selector=repr(selector), error=str(error).lower())) from None
        if not isinstance(results, list):
            raise ValueError(GIVES_A_VALUE(selector=repr(selector)))
        return [
            str(result) if isinstance(result, str) else nodes[int(result.get(_INDEX))]
            for result in results
            if isinstance(result, str) or (etree.iselement(result) and result.get(_INDEX))
        ]


@lru_cache(maxsize=1024)
def _split(selector: str) -> tuple[str, str | None]:
    """Take off Scrapy's `::attr(name)`, and its `::text`, which selects the element here."""
    pseudo = _PSEUDO.search(selector)
    css = selector[: pseudo.start()] if pseudo else selector
    attribute = pseudo[1].strip("'\"") if pseudo and pseudo[1] else None
    return css.replace("::text", "").strip(), attribute


def _mirror(doc: Document) -> tuple[Any, list[LexborNode]]:
    """Return the page as an lxml tree whose elements carry their place in the returned list."""
    from lxml import etree

    copy: LexborHTMLParser = doc.tree.clone()
    for index, node in enumerate(copy.css("*")):
        node.attrs[_INDEX] = str(index)
    parser = etree.HTMLParser(huge_tree=True, encoding="utf-8")
    return etree.fromstring((copy.html or "<html>").encode(), parser), doc.tree.css("*")
