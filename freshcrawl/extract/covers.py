"""Finds an article's lead image, which is never the picture that a site gives every page."""

import re
from collections.abc import Iterator
from html import unescape

from selectolax.lexbor import LexborNode

from freshcrawl.extract.document import Document
from freshcrawl.extract.found_by import FEATURED_IMAGE, FIRST_PICTURE
from freshcrawl.extract.metadata import LinkedData
from freshcrawl.extract.surroundings import Surroundings

_META = ("og:image", "og:image:url", "twitter:image", "twitter:image:src", "thumbnail", "image")
_SOURCES = ("data-src", "data-original", "data-lazy-src", "src", "content", "poster", "href")
_MIN_WIDTH = 150  # pixels
_SITE_PICTURE = re.compile(
    r"(?<![a-z])(?:\w*logo|(?:gr)?avatars?|(?:fav)?icons?|default|placeholder|blank|loading|qrcode"
    r"|no-?(?:pic|image)|defaultpic|author|touxiang|themes?|templets|emoji)(?![a-z])|\.ico$",
    re.I,
)
# A common name in a site's top folder of pictures. The same name beside an article is its own.
_COMMON_NAME = re.compile(
    r"(?:/(?:assets|static|img|images?|public|media))*/(?:(?:site|og|open-?graph|share|social|twitter"
    r"|cover|banner|header|head|home|bg|card|image|img|preview|profile|me|feature)[_-]?)+\.\w+",
    re.I,
)
_SITE_IMAGES = "[class*=logo i] img, img[class*=logo i], img[class*=avatar i], link[rel*=icon]"
_OPENING_IMAGE = re.compile(r'(?:\s*<(?:p|figure|a|div)\b[^>]*>)*\s*<img src="([^"]+)"([^>]*)')
_BACKGROUND = re.compile(r"""url\(\s*['"]?([^'")]+)""")


def image_address(doc: Document, node: LexborNode) -> str | None:
    """Return the address of the picture that an element is, holds or has as its background."""
    image = node.css_first("img") or node
    references = [image.attrs.sget(name).strip() for name in _SOURCES]
    references += _BACKGROUND.findall(node.attrs.sget("style"))
    return next(filter(None, (web_address(doc, each) for each in references)), None)


def web_address(doc: Document, reference: str) -> str | None:
    url = doc.resolve(reference) if reference else None
    return url if url and url.startswith("http") and url != doc.url else None


def find_cover(
    doc: Document, data: LinkedData, around: Surroundings, content: str
) -> tuple[str, str] | None:
    """Return the cover of the article whose HTML is `content`, and the rule that found it."""
    shared: set[str] | None = None
    for url, rule in _candidates(doc, data, around, content):
        path = _path(url)
        if url and path != "/" and not (_SITE_PICTURE.search(path) or _COMMON_NAME.fullmatch(path)):
            if path in content:
                return url, rule
            shared = _site_pictures(doc, data) if shared is None else shared
            if path not in shared:
                return url, rule
    return None


def _path(url: str | None) -> str:
    return re.sub(r"^\w+://[^/]*|[?#].*", "", url or "")


def _site_pictures(doc: Document, data: LinkedData) -> set[str]:
    urls = [web_address(doc, url) for key in ("logo", "image") for url in data.of_site(key)]
    return set(map(_path, urls + [image_address(doc, n) for n in doc.tree.css(_SITE_IMAGES)[:20]]))


def _candidates(
    doc: Document, data: LinkedData, around: Surroundings, content: str
) -> Iterator[tuple[str | None, str]]:
    for name in _META:
        if name in doc.meta:
            yield web_address(doc, doc.meta[name]), f"<meta> {name}"
    for reference in data.of_article("image")[:1] + data.of_article("thumbnailUrl")[:1]:
        yield web_address(doc, reference), "JSON-LD image"
    for node, tag, _, context, _ in around.elements[: around.body_start + 5]:
        if tag == "img" and not _is_small(node.attrs.sget("width")):
            is_marked = "cover" in context or "wp-post-image" in node.attrs.sget("class")
            if is_marked and not context.isdisjoint(("own", "article")):
                yield image_address(doc, node), FEATURED_IMAGE()
    if opening := _OPENING_IMAGE.match(content):
        width = re.search(r'width="(\d+)', opening[2])
        if not (width and _is_small(width[1])):
            yield unescape(opening[1]), FIRST_PICTURE()


def _is_small(width: str) -> bool:
    return width.isdecimal() and len(width) < 4 and int(width) < _MIN_WIDTH
