"""A page, parsed once and shared by everything that reads it."""

from functools import cached_property
from typing import Self

from selectolax.lexbor import LexborHTMLParser, LexborNode

from freshcrawl.extract.addresses import Resolver
from freshcrawl.extract.decoding import text_and_codec
from freshcrawl.extract.nesting import check_markup

_MAX_STREAMED = 50  # parts; each costs a search of the tree


class Document:
    """The tree of one page. Readers never change it.

    `codec` is the page's encoding, in which the queries of its links are sent.
    Raises Unreadable if `html` is past the limits of `freshcrawl.extract.nesting`.
    """

    def __init__(self, html: str, url: str, codec: str = "utf-8") -> None:
        check_markup(html)
        self.html = html
        self.url = url
        self.tree = LexborHTMLParser(html)
        if 'id="S:' in html:
            _place_streamed(self.tree)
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


def _place_streamed(tree: LexborHTMLParser) -> None:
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
