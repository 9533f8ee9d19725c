"""Writes HTML from another site as tidy, safe HTML and as plain text."""

import re
from collections.abc import Callable, Container, Mapping
from functools import cache
from html import escape, unescape

import nh3

from freshcrawl.extract import boxes
from freshcrawl.extract.boxes import BLOCKS, Box
from freshcrawl.extract.document import Document

# Sanitised HTML is always written the same way, with `src` first and `<` escaped in text.
_IMAGE = re.compile(r'(<img src=")([^"]*)')
_MARKUP = re.compile(r"<[a-zA-Z/!?]")


@cache
def _allowlist() -> nh3.Cleaner:
    return nh3.Cleaner(
        tags=set(TAGS),
        attributes={"*": set(), **{tag: set(names) for tag, names in ATTRIBUTES.items()}},
        url_schemes={"http", "https", "mailto", "tel"},
        url_relative="deny",
        link_rel=None,
    )


def sanitize(html: str, base_url: str) -> str:
    """Return `html` with only harmless markup, lazy images resolved and every URL absolute.

    Each line of text without any markup becomes a paragraph. A relative URL is dropped if
    `base_url` is empty. Raises Unreadable past the limits that hold for pages.
    """
    if not _MARKUP.search(html):
        html = "".join(f"<p>{line}</p>" for line in html.splitlines())
    doc = Document(f"<!doctype html><body>{html}", base_url)
    return write(boxes.build(doc.tree.body), doc)[0] if doc.tree.body else ""


def write(
    container: Box,
    doc: Document,
    dropped: Container[Box] = (),
    replace: tuple[tuple[str, str], ...] = (),
) -> tuple[str, str]:
    """Return the sanitised HTML and the text of `container`, less the boxes in `dropped`."""
    html, text = HtmlWriter(doc.resolve, dropped, replace).render(container)
    # HtmlWriter writes only allowed markup, but safety depends on nh3, which is made for that.
    return _allowlist().clean(html), text


def image_urls(content: str) -> list[str]:
    """Return the address of each image in sanitised `content`, once, in order."""
    return list(dict.fromkeys(unescape(match[2]) for match in _IMAGE.finditer(content)))


def replace_images(content: str, mapping: Mapping[str, str]) -> str:
    """Return sanitised `content` with the images that `mapping` names at their new addresses."""

    def moved(match: re.Match[str]) -> str:
        new = mapping.get(unescape(match[2]))
        return match[0] if new is None else match[1] + escape(new)

    return _IMAGE.sub(moved, content)


Resolve = Callable[[str], str | None]

TAGS = frozenset(
    "a abbr audio b blockquote br caption cite code dd del dfn div dl dt em figcaption "
    "figure h1 h2 h3 h4 h5 h6 hr i img ins kbd li mark ol p pre q rp rt ruby s samp small "
    "strong sub sup table tbody td tfoot th thead tr u ul var video".split()
)
ATTRIBUTES = {
    "a": ("href", "title"),
    "abbr": ("title",),
    "audio": ("src", "controls"),
    "img": ("src", "alt", "title", "width", "height"),
    "ol": ("start",),
    "td": ("colspan", "rowspan"),
    "th": ("colspan", "rowspan"),
    "video": ("src", "controls"),
}
_RENAMED = {"tt": "code", "strike": "s", "amp-img": "img", "mip-img": "img"}
_KEPT_EMPTY = frozenset({"td", "th", "hr"})
_TABLE_PARTS = frozenset("caption tbody td tfoot th thead tr".split())
# Where scripts keep an image's address until it scrolls into view, the largest version first.
_LAZY_SOURCES = (
    "data-original data-actualsrc data-src data-lazy-src data-lazyload data-lazy "
    "data-echo data-original-src data-url lazy-src lazysrc original zoomfile file _src "
    "data-srcset data-lazy-srcset src srcset".split()
)
_CANDIDATE = re.compile(r"([^\s,]\S*+)(?:(?<!,)\s+(\d{1,5}(?:\.\d{1,5})?)[wx])?")
_SPACE = re.compile(r"[ \t\r\n\f]{2,}|[\t\r\n\f]")
_CONTROL = re.compile("[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\ufeff]")


class HtmlWriter:
    """Writes a container, less the boxes in `dropped`. The same boxes give the same output."""

    def __init__(
        self,
        resolve: Resolve,
        dropped: Container[Box] = (),
        replace: tuple[tuple[str, str], ...] = (),
    ) -> None:
        self._resolve = resolve
        self._dropped = dropped
        self._replace = replace
        self._text: list[str] = []
        self._last_image: str | None = None

    def render(self, container: Box) -> tuple[str, str]:
        """Return the HTML, which is not yet sanitised, and the text."""
        if container.tag in ("pre", "table", "ul", "ol", "dl", "img"):
            html = self._element(container, verbatim=False, in_table=False)
        else:
            html = self._inside(container, verbatim=False, in_table=False, wrap=True)
        lines = (line.rstrip() for line in "".join(self._text).split("\n"))
        return html, "\n".join(line for line in lines if line)

    def _inside(self, box: Box, verbatim: bool, in_table: bool, wrap: bool) -> str:
        """Write the parts of `box`. With `wrap`, loose text becomes paragraphs."""
        blocks: list[str] = []
        run: list[str] = []
        mark = len(self._text)
        for part in box.parts:
            if isinstance(part, str):
                if box.has_blocks and not (run or verbatim) and part.isspace():
                    continue
                run.append(self._words(part, verbatim))
            elif part in self._dropped:
                continue
            elif part.tag == "p" and len(part.parts) == 1 and not (verbatim or part.children):
                blocks += (self._end_line(run, mark, wrap), self._plain_paragraph(part))
                run, mark = [], len(self._text)
            elif verbatim or not part.is_block:
                run.append(self._element(part, verbatim, in_table))
            else:
                if run:
                    blocks.append(self._end_line(run, mark, wrap))
                blocks.append(self._element(part, verbatim, in_table))
                run, mark = [], len(self._text)
        if verbatim or not (wrap or box.is_block):
            return "".join(run)
        blocks.append(self._end_line(run, mark, wrap))
        return "\n".join(filter(None, blocks))

    def _plain_paragraph(self, box: Box) -> str:
        """A fast path for the commonest block. It gives the same result as `_element`."""
        text = str(box.parts[0]).strip()
        if self._replace or "  " in text or not text.isprintable():
            return self._element(box, verbatim=False, in_table=False)
        self._text.append(text + "\n")
        return text and f"<p>{escape(text, quote=False)}</p>"

    def _end_line(self, run: list[str], mark: int, wrap: bool) -> str:
        if not run or (len(run) == 1 and run[0].isspace()):
            del self._text[mark:]
            return ""
        lines = "".join(self._text[mark:]).split("\n")
        self._text[mark:] = [" ".join(line.split()) + "\n" for line in lines]
        html = "".join(run).strip()
        if "  " in html:
            html = _SPACE.sub(" ", html)
        if "<br>" in html:
            html = "<br>".join(line.strip() for line in html.split("<br>"))
            html = re.sub(r"^(?:<br>)+|(?<!<br>)(?:<br>)+$", "", html)
        return f"<p>{html}</p>" if html and wrap else html

    def _words(self, text: str, verbatim: bool) -> str:
        if not text.isprintable():
            text = _CONTROL.sub("", text)
            if not verbatim:
                text = _SPACE.sub(" ", text)
        for old, new in self._replace:
            text = text.replace(old, new)
        self._text.append(text)
        return escape(text, quote=False)

    def _element(self, box: Box, verbatim: bool, in_table: bool) -> str:
        tag = _RENAMED.get(box.tag, box.tag)
        if tag == "br":
            self._text.append("\n")
            return "<br>"
        if tag in ("img", "video", "audio"):
            return self._media(box, tag)
        if (tag in _TABLE_PARTS and not in_table) or (tag == "p" and box.has_blocks):
            tag = "div"
        is_kept = tag in TAGS and tag != "div" and not (box.has_blocks and tag not in BLOCKS)
        wrap = box.is_block and not is_kept
        inner = self._inside(box, verbatim or tag == "pre", in_table or tag == "table", wrap)
        if tag == "pre" and not (verbatim or inner.strip()):
            inner = ""
        elif tag == "pre" or (verbatim and tag in BLOCKS):
            self._text.append("\n")
            inner = inner.lstrip("\n") if tag == "pre" else inner + "\n"
        if verbatim and tag in BLOCKS:
            return inner
        if not is_kept or not (inner.strip() or tag in _KEPT_EMPTY):
            return inner
        attributes = self._attributes(box, tag) if box.attrs else ""
        if tag == "a" and not attributes:
            return inner
        return "<hr>" if tag == "hr" else f"<{tag}{attributes}>{inner}</{tag}>"

    def _attributes(self, box: Box, tag: str) -> str:
        written = ""
        for name in ATTRIBUTES.get(tag, ()):
            value = box.attrs.get(name)
            if name == "href":
                is_mail = value and value.startswith(("mailto:", "tel:"))
                if not (value := value if is_mail else value and self._resolve(value)):
                    return ""
            if value and name not in ("src", "controls"):
                written += f' {name}="{escape(_CONTROL.sub("", " ".join(value.split())))}"'
        return written

    def _media(self, box: Box, tag: str) -> str:
        sources = (_source(inner, self._resolve) for inner in box.walk())
        url = next(filter(None, sources), None)
        is_pixel = box.attrs.get("width") in ("0", "1") and "data-src" not in box.attrs
        parent = box.node.parent if box.node else None
        is_fallback = parent is not None and parent.tag == "noscript" and url == self._last_image
        if url is None or is_pixel or is_fallback:
            return ""
        if tag != "img":
            return f'<{tag} src="{escape(url)}" controls=""></{tag}>'
        self._last_image = url
        return f'<img src="{escape(url)}"{self._attributes(box, tag)}>'


def _source(box: Box, resolve: Resolve) -> str | None:
    for name in _LAZY_SOURCES:
        value = (box.attrs.get(name) or "").strip()
        if value and name.endswith("srcset"):
            candidates = _CANDIDATE.findall(value)
            value = max(candidates, key=lambda found: float(found[1] or 1), default=("",))[0]
            value = value.rstrip(",")
        is_address = name == "src" or "/" in value or "." in value
        if value and is_address and (url := resolve(value)):
            return url
    return None
