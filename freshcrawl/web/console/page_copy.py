"""A copy of a fetched page for the picker's frame, in which each element has a number.

The frame's sandbox is what keeps it from running anything. The copy also leaves out whatever could
run, lead away or be sent, and makes its addresses absolute, so that none means the console.
"""

import re
from collections.abc import Callable, Mapping
from itertools import filterfalse
from urllib.parse import urlsplit

from selectolax.lexbor import LexborNode

from freshcrawl.extract.document import Document
from freshcrawl.extract.media import addresses

_DROPPED = (
    "script, noscript, template, meta, base, title, source, track, param, frame, frameset, "
    "noembed, noframes, xmp, plaintext, svg style, math style, animate, set, "
    "link:not([rel~=stylesheet i])"
)
_KEPT_ATTRIBUTE = re.compile(
    "class|id|style|lang|dir|hidden|alt|width|height|v?align|colspan|rowspan|border|(?:bg)?color"
    "|size|face|cellpadding|cellspacing|media|rel|type|open|d|viewBox|fill|stroke"
)
_CSS_ADDRESS = re.compile(
    r"""url\(\s*+(?:"([^"]*+)"|'([^']*+)'|([^)]*+))\s*+\)|(?<=@import)\s*+["']([^"']*+)["']""", re.I
)
_OWN_STYLE = """
body, body * { cursor: crosshair !important; pointer-events: auto !important; }
[data-path] { opacity: 1 !important; visibility: visible !important; }
img { max-width: 100%; }
iframe, embed, object { pointer-events: none !important; }
[data-frame] { display: inline-block; min-width: 120px; min-height: 60px; background: #8883; }
[data-mark] { outline: 2px solid #1f9d74 !important; outline-offset: -2px; }
[data-mark=remove] { outline-color: #dd6355 !important; text-decoration: line-through !important; }
[data-hover] { outline: 2px dashed #4f8fdd !important; outline-offset: -2px; }
"""
_PLAIN_STYLE = "body { margin: 16px; font: 15px/1.6 sans-serif; } svg { max-width: 24px; }"


def elements(doc: Document) -> list[LexborNode]:
    """Return a page's elements in the order of their numbers."""
    return doc.tree.css("*")


def copy_of(doc: Document, marks: Mapping[int, str], console: str, *, plain: bool) -> str:
    """Return the copy. `marks` has a word for some elements by `mem_id`; `console` is our host."""

    def address(reference: str) -> str:
        if reference.lstrip().lower().startswith("data:image/"):
            return reference
        url = doc.resolve(reference) or ""
        return url if url and urlsplit(url).netloc.rpartition("@")[2] != console else "data:,"

    shown = _around_text(doc)
    tree = doc.tree.clone()
    for number, (own, node) in enumerate(zip(elements(doc), tree.css("*"), strict=True)):
        _clean_attributes(node, address, plain)
        node.attrs["data-n"] = str(number)
        if own.mem_id in marks:
            node.attrs["data-mark"] = marks[own.mem_id]
        if own.mem_id in shown:
            node.attrs["data-path"] = ""
    for node in reversed(tree.css(f"{_DROPPED}, link, style" if plain else _DROPPED)):
        if node.parent is not None:
            node.remove()
    html = re.sub(r"<(/?)(?:iframe|object)\b", _as_box, tree.html or "")
    html = re.sub(
        r"(?s)(<style\b[^>]*>)(.*?)(?=</style>)", lambda f: f[1] + _css(f[2], address), html
    )
    return f"{html}<style>{_PLAIN_STYLE * plain}{_OWN_STYLE}</style>"


def _around_text(doc: Document) -> set[int]:
    """Return the elements that hold the text. Some themes hide them until a script has run."""
    found = set()
    for node in doc.tree.css("h1, p, time"):
        step: LexborNode | None = node
        while step is not None and step.mem_id not in found:
            found.add(step.mem_id)
            step = step.parent
    return found


def _as_box(found: re.Match[str]) -> str:
    """A click inside a frame would not reach the picker."""
    return "</span" if found[1] else "<span data-frame"


def _clean_attributes(node: LexborNode, address: Callable[[str], str], plain: bool) -> None:
    attributes = node.attributes
    for name in filterfalse(_KEPT_ATTRIBUTE.fullmatch, attributes):
        del node.attrs[name]
    if style := attributes.get("style"):
        node.attrs["style"] = "" if plain else _css(style, address)
    if node.tag == "img" and (picture := next(addresses(attributes), None)):
        node.attrs["src"] = address(picture)
    elif node.tag == "link":
        node.attrs["href"] = address(attributes.get("href") or "")
        node.attrs["rel"] = "stylesheet" * ("stylesheet" in (attributes.get("rel") or "").lower())
    elif node.tag in ("iframe", "object"):
        for child in list(node.iter(include_text=True)):
            if child.is_text_node:
                child.remove()


def _css(text: str, address: Callable[[str], str]) -> str:
    def absolute(found: re.Match[str]) -> str:
        url = address(next(filter(None, found.groups()), ""))
        return ' url("{}")'.format(re.sub(r'["<\\\n]', lambda c: f"%{ord(c[0]):02X}", url))

    return _CSS_ADDRESS.sub(absolute, text)
