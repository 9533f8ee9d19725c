"""Finds what belongs to an article but lies beside its body: attachments and footnotes."""

import re
from collections.abc import Container, Iterator

from selectolax.lexbor import LexborNode

from freshcrawl.extract import boxes, notes
from freshcrawl.extract.boilerplate import FILE, Role, is_file_link, is_hidden, role_of
from freshcrawl.extract.boxes import BLOCKS, INVISIBLE, Box
from freshcrawl.extract.document import Document

_MENTION = re.compile(r"附件|附表|[Aa]ttach(?:ment|ed)|[Ee]nclosure")
_NAME = re.compile(r"attach|fujian|appendix|annex|enclosure|(?<![a-z])fj", re.I)
_NOTE_NAME = re.compile(r"fn|ftn|note|ref|cite", re.I)
_NOTE_MARK = re.compile(r"\W*(?:注|note )?\s*(?:\d{1,3}|[a-z*†‡①-⑳])\W*", re.I)
_MAX_LEVELS = 4  # how far above the body a box is still beside it

# In bytes of text.
_MAX_LABEL = 120  # for each file: its size, date and count of downloads
_MAX_NOTE = 3_000


def add(
    body: Box, node: LexborNode, dropped: set[Box], doc: Document, removed: Container[int]
) -> tuple[Box, set[Box]]:
    """Return `body` followed by its attachments and footnotes, and what is still left out.

    `node` is the body's element, and `removed` is as for `boxes.build`.
    """
    beside: list[Box] = []
    if "附件" in doc.html or any(FILE.search(href) for _, href in doc.anchors):
        is_mentioned = _MENTION.search(body.text()) is not None
        dropped = set(dropped)
        for box in [box for box in dropped if box.linked]:
            if found := set(_attachments(box, is_mentioned)):
                dropped.remove(box)
                dropped.update(_all_but(box, found))
        for after in filter(_links_to_files, _following(node, removed)):
            beside += _attachments(boxes.build(after, removed), is_mentioned)
    beside += _missing_notes(body, dropped, doc, removed)
    return boxes.joined(body, *beside) if beside else body, dropped


def _following(node: LexborNode, removed: Container[int]) -> Iterator[LexborNode]:
    """Yield the elements that come soon after `node`."""
    for _ in range(_MAX_LEVELS):
        if node.tag == "body" or node.parent is None:
            return
        after = node
        while (sibling := after.next) is not None:
            after = sibling
            if after.is_element_node and after.tag not in INVISIBLE and after.mem_id not in removed:
                yield after
        node = node.parent


def _links_to_files(node: LexborNode) -> bool:
    return any(FILE.search(f"{a.attrs.get('href')} {a.text()}") for a in node.css("a[href]"))


def _attachments(box: Box, is_expected: bool) -> Iterator[Box]:
    """Yield the boxes of files in `box` that are labelled as attachments, or are expected."""
    if not box.linked or is_hidden(box) or role_of(box) is Role.COMMENTS:
        return
    names = f"{box.attrs.get('class')} {box.attrs.get('id')}"
    is_named = _NAME.search(names) is not None
    links = [link for _, link in notes.links_in(box)]
    files = sum(map(is_file_link, links))
    is_furniture = role_of(box) is Role.BOILERPLATE and not is_named
    if files > len(links) / 2 and box.weight - box.linked <= _MAX_LABEL * files:
        if is_named or _MENTION.search(box.text()) or (is_expected and not is_furniture):
            yield box
    elif files and not is_furniture:
        for child in box.children:
            is_label = child.weight < _MAX_LABEL / 4 and _MENTION.search(child.text()) is not None
            is_expected = is_expected or is_named or is_label
            yield from _attachments(child, is_expected)


def _all_but(box: Box, kept: set[Box]) -> Iterator[Box]:
    """Yield the largest boxes in `box` that hold none of `kept`."""
    if not any(inner in kept for inner in box.walk()):
        yield box
    elif box not in kept:
        for child in box.children:
            yield from _all_but(child, kept)


def _missing_notes(
    body: Box, dropped: set[Box], doc: Document, removed: Container[int]
) -> list[Box]:
    """Return the notes that the marks in `body` point to, and that are not in it."""
    names = dict.fromkeys(
        name
        for parent, link in notes.links_in(body, dropped)
        if (name := notes.fragment_of(link, doc))
        and (parent.tag == "sup" or link.children or _NOTE_NAME.search(name))
        and _NOTE_MARK.fullmatch(link.text())
    )
    kept = notes.targets_in(body, dropped) if names else {}
    missing = names.keys() - kept.keys()
    found: dict[int, Box] = {}
    for target in doc.tree.css("[id], a[name]") if missing else ():
        if (target.id or target.attrs.get("name")) in missing:
            node = target if target.tag in BLOCKS else target.parent
            if node and node.mem_id not in found and not _is_removed(node, removed):
                note = boxes.build(node, removed)
                if note.weight <= _MAX_NOTE and role_of(note) < Role.COMMENTS:
                    found[node.mem_id] = note
    if found and all(note.tag == "li" for note in found.values()):
        numbered = boxes.joined(*found.values())
        numbered.tag = "ol"
        return [numbered]
    return list(found.values())


def _is_removed(node: LexborNode | None, removed: Container[int]) -> bool:
    while node is not None and node.mem_id not in removed:
        node = node.parent
    return node is not None
