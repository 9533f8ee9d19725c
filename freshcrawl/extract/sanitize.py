"""Makes HTML from another site safe to store and to show."""

import re
from collections.abc import Container, Mapping
from functools import cache
from html import escape, unescape

import nh3

from freshcrawl.extract import boxes
from freshcrawl.extract.boxes import Box
from freshcrawl.extract.document import Document
from freshcrawl.extract.markup import ATTRIBUTES, TAGS, Renderer

# Sanitised HTML has one spelling, with `src` first and `<` escaped in text, so this is exact.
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
    html, text = Renderer(doc.resolve, dropped, replace).render(container)
    # The renderer writes only what is allowed. Safety still rests on a sanitiser made for it.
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
