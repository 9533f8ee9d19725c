"""Tells articles from the pages that only lead to them."""

import re
from enum import Enum, auto
from urllib.parse import urlsplit

from freshcrawl.extract.boxes import HEADINGS, Box
from freshcrawl.extract.document import Document
from freshcrawl.extract.layout import Layout, is_linked_heading

# All in bytes of text.
_LONG = 1_200  # an article whatever surrounds it
_SHORT = 50  # a sentence
_TEASER = 700  # the most that follows each linked heading of a list

_HOME = re.compile(r"/?(?:(?:index|default|home)\.\w+)?")
_LIST_PATH = re.compile(
    r"/(?:tags?|category|categories|author|topics?|channel|column|list)/[^/]*/?(?:index\.\w+)?$"
    r"|/(?:archives?|search|login|signin|register|sitemap|list(?:[_-][\d_-]+)?)(?:/|\.\w+)?$"
    r"|/page/\d+/?$|^/\d{4}(?:/\d\d)?/$",
    re.I,
)
_LIST_QUERY = re.compile(r"(?:^|&)(?:s|q|wd|keywords?|query|tag|cat)=", re.I)
_LIST_TITLE = re.compile(
    r"(?:search(?: results?\b.*)?|(?:log|sign) ?(?:in|up)|register|archives?|index|site ?map"
    r"|(?:tag|category|archives?|author):.*|(?:posts|articles) (?:tagged|by|in)\b.*"
    r"|.{0,20}搜索(?:结果)?|(?:用户|会员)?(?:登录|注册)|(?:标签|分类|归档)[:：].*|.{0,8}列表|首页)",
    re.I,
)


class Look(Enum):
    """How a page looks."""

    ARTICLE = auto()
    LIST = auto()
    SPARSE = auto()  # too little text to say; a learned selector may know better


def is_list(container: Box, dropped: set[Box]) -> bool:
    """Say whether what is kept of `container` is mostly links, or summaries under links."""
    if not container.linked:
        return False
    weight, linked = kept(container, dropped)
    if linked > 0.55 * weight:
        return True
    headings = [box for box in container.walk() if box.tag in HEADINGS and box not in dropped]
    leading = sum(map(is_linked_heading, headings))
    return leading >= max(2, 0.6 * len(headings)) and weight < _TEASER * leading


def kept(box: Box, dropped: set[Box]) -> tuple[int, int]:
    """Return the weight of the text and of the links that are left in `box`."""
    weight, linked = box.weight, box.linked
    stack = box.children[:] if dropped else []
    while stack:
        inner = stack.pop()
        if inner in dropped:
            weight, linked = weight - inner.weight, linked - inner.linked
        else:
            stack += inner.children
    return weight, linked


def look_of(
    doc: Document, layout: Layout, container: Box, dropped: set[Box], title: str, is_dated: bool
) -> Look:
    """Judge a page by its container, by what else it shows, and by its address and title."""
    if is_list(container, dropped) or _is_among_teasers(layout, container):
        return Look.LIST
    weight, linked = kept(container, dropped)
    prose = weight - linked
    listed = _listed(layout)
    is_declared = doc.meta.get("og:type") == "article" or "article:published_time" in doc.meta
    if _is_named_a_list(doc, title):
        stands_alone = prose > _LONG or (is_dated and prose > 3 * _SHORT)
        return Look.ARTICLE if stands_alone and prose > 2 * listed else Look.LIST
    if prose >= _LONG:
        return Look.ARTICLE if is_dated or layout.headline or prose > listed / 2 else Look.LIST
    if prose < _SHORT or layout.measures[container].prose < _SHORT / 4:
        return Look.SPARSE if listed < 4 * _SHORT or is_dated else Look.LIST
    if layout.headline is None:
        return Look.ARTICLE if prose > max(listed, 3 * _SHORT) else Look.LIST
    if is_dated or is_declared or _is_in_article(layout, container):
        return Look.ARTICLE
    if doc.tree.css_first("input[type=password]") and prose < 5 * _SHORT:
        return Look.LIST
    paragraphs = sum(box.tag in ("p", "br") and box not in dropped for box in container.walk())
    # One paragraph above a list of links introduces a section. Several are a story.
    return Look.ARTICLE if listed < prose * (6 if paragraphs > 1 else 0.5) else Look.LIST


def _is_named_a_list(doc: Document, title: str) -> bool:
    parts = urlsplit(doc.url)
    is_home = not parts.query and _HOME.fullmatch(parts.path)
    by_url = is_home or _LIST_PATH.search(parts.path) or _LIST_QUERY.search(parts.query)
    return bool(by_url or _LIST_TITLE.fullmatch(title))


def _listed(layout: Layout) -> int:
    """Return the weight of the teasers and links that stand in the open, not in furniture."""
    total = 0
    for box, measure in layout.measures.items():
        if measure.parent is None or layout.measures[measure.parent].trust < 1:
            continue
        if measure.is_teaser:
            total += box.weight
        elif measure.trust == 1 and (not box.has_blocks or box.tag == "a"):
            total += box.linked if box.linked > 0.5 * box.weight else 0
    return total


def _around(layout: Layout, box: Box | None) -> list[Box]:
    found = []
    while box is not None:
        found.append(box)
        box = layout.measures[box].parent
    return found


def _is_among_teasers(layout: Layout, container: Box) -> bool:
    if any(layout.measures[box].is_teaser for box in _around(layout, container)):
        return True
    inside = (layout.measures.get(box) for box in container.walk())
    teased = sum(m.prose / m.trust for m in inside if m and m.is_teaser and m.trust)
    return teased > 2 * layout.measures[container].prose / (layout.measures[container].trust or 1)


def _is_in_article(layout: Layout, container: Box) -> bool:
    return container.linked < container.weight / 2 and any(
        box.tag == "article" for box in _around(layout, container)
    )
