"""Links from one place in an article to another, such as from a footnote's mark to its note."""

import re
from collections.abc import Container, Iterator
from urllib.parse import unquote

from freshcrawl.extract.boxes import HEADINGS, Box
from freshcrawl.extract.document import Document

PREFIX = "note-"  # of every stored id, so that none can stand for an element of the CMS's own page

_NOT_IN_ID = re.compile(r"[^\w-]")


def fragment_of(link: Box, doc: Document) -> str:
    """Return the id that `link` points to, if that is on the same page."""
    address, _, fragment = (link.attrs.get("href") or "").partition("#")
    if fragment and address and unquote(doc.resolve(address) or "") != unquote(doc.url):
        return ""
    return unquote(fragment)


def links_in(box: Box, dropped: Container[Box] = ()) -> Iterator[tuple[Box, Box]]:
    """Yield each link with text that is left in `box`, after the element that holds it."""
    stack = [(box, box)]
    while stack:
        parent, inner = stack.pop()
        if inner.tag == "a":
            yield parent, inner
        else:
            stack += ((inner, c) for c in reversed(inner.children) if c.linked and c not in dropped)


def targets_in(box: Box, dropped: Container[Box] = ()) -> dict[str, Box]:
    """Return what is left in `box` and can be linked to, by its id or name."""
    found: dict[str, Box] = {}
    stack = box.children[::-1]
    while stack:
        inner = stack.pop()
        if inner not in dropped:
            for name in (inner.attrs.get("id"), inner.tag == "a" and inner.attrs.get("name")):
                if name:
                    found.setdefault(unquote(name), inner)
            stack += inner.children[::-1]
    return found


def link_inside(
    container: Box, doc: Document, dropped: Container[Box]
) -> tuple[dict[Box, str], dict[Box, str | None]]:
    """Return the stored id of each box that the article links to, and the `href` of those links.

    A heading's link to itself gets None, for no link.
    """
    ids: dict[Box, str] = {}
    hrefs: dict[Box, str | None] = {}
    links = [(p, a, name) for p, a in links_in(container, dropped) if (name := fragment_of(a, doc))]
    targets = targets_in(container, dropped) if links else {}
    taken: set[str] = set()
    for parent, link, name in links:
        target = targets.get(name)
        if parent.tag in HEADINGS and (target in (parent, link) or link.weight == parent.weight):
            hrefs[link] = None
        elif target:
            if target not in ids:
                stored = PREFIX + _NOT_IN_ID.sub("-", name.removeprefix(PREFIX))
                ids[target] = f"{stored}-{len(ids)}" if stored in taken else stored
                taken.add(ids[target])
            hrefs[link] = f"#{ids[target]}"
    return ids, hrefs


def on_page(content: str, number: int) -> str:
    """Return the sanitised `content` of a later page with ids that no other page has."""
    marks = re.compile(rf'( id="| href="#){PREFIX}')
    return re.sub("<[^<>]*>", lambda tag: marks.sub(rf"\g<0>p{number}-", tag[0]), content)
