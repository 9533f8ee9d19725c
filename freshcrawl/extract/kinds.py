"""Tells articles from the pages that only lead to them."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from urllib.parse import urlsplit

from freshcrawl.extract.boxes import HEADINGS, Box
from freshcrawl.extract.document import Document
from freshcrawl.extract.layout import PageLayout
from freshcrawl.extract.names import Role, role_of
from freshcrawl.extract.teasers import opens_with_title

# All in bytes of text.
_LONG = 1_200  # an article whatever surrounds it
_SHORT = 50  # a sentence
_TEASER = 700  # the most that follows each linked heading of a list

_HOME = re.compile(r"/?(?:(?:index|default|home)\.\w+)?")
_LIST_PATH = re.compile(
    r"/(?:tags?|category|categories|author)/(?!\d+\.)[^/]*/?(?:index\.\w+)?$"
    r"|/(?:archives?|search|login|signin|register|sitemap|list(?:[_-][\d_-]+)?)(?:/|\.\w+)?$"
    r"|^/\d{4}(?:/\d\d)?/$",
    re.I,
)
_LIST_QUERY = re.compile(r"(?:^|&)(?:s|q|wd|keywords?|query|tag|cat)=", re.I)
_LIST_TITLE = re.compile(
    r"(?:search(?: results?\b.*)?|(?:log|sign) ?(?:in|up)|register|archives?|index|site ?map"
    r"|(?:tag|category|archives?|author):.*|(?:posts|articles) (?:tagged|by|in)\b.*"
    r"|(?:站内)?搜索|.{0,20}搜索结果|(?:用户|会员)?(?:登录|注册)|(?:标签|分类|归档)[:：].*|.{0,8}列表|首页)",
    re.I,
)


class PageFeatures(Enum):
    """How a page looks."""

    ARTICLE = auto()
    LIST = auto()
    SPARSE = auto()  # too little text to say; a learned selector may know better


def is_list(doc: Document, container: Box, dropped: set[Box]) -> bool:
    """Say whether what is kept of `container` is mostly links, or summaries under links."""
    return container.linked > 0 and _lists(doc, container, *_kept(container, dropped))


def _lists(doc: Document, container: Box, weight: int, linked: int) -> bool:
    if linked > 0.55 * weight:
        return _sentence_weight(container) < 2 * _LONG  # a long text may also list many links
    return _is_run_of_summaries(container, weight - linked) and not _is_declared(doc)


def _is_declared(doc: Document) -> bool:
    """Say whether the markup gives the page one date of publication, as a round-up has."""
    return "article:published_time" in doc.meta or doc.html.count("datePublished") == 1


def _lines(container: Box) -> Iterator[Box]:
    """Yield the innermost blocks that have text and are not furniture."""
    stack = [container]
    while stack:
        box = stack.pop()
        if box.weight and (box is container or role_of(box) < Role.FURNITURE):
            if box.has_blocks:
                stack += box.children[::-1]
            elif box.is_block:
                yield box


def _sentence_weight(container: Box) -> int:
    return sum(
        line.weight - line.linked
        for line in _lines(container)
        if line.tag == "p" and line.weight - line.linked > _SHORT and not opens_with_title(line)
    )


def _is_run_of_summaries(container: Box, prose: int) -> bool:
    """Say whether, after at most a paragraph, every few lines begin with another page's title."""
    lead_in = 0
    summaries: list[int] = []
    for line in _lines(container):
        if opens_with_title(line):
            summaries.append(0)
        if summaries:
            summaries[-1] += line.weight - line.linked
        elif line.weight - line.linked > _SHORT and line.tag not in HEADINGS:
            lead_in += 1
            if lead_in > 1 or line.weight > _LONG / 2:
                return False
    is_brief = sum(summaries) > prose / 2 and all(weight < _TEASER for weight in summaries)
    return is_brief and sum(weight > _SHORT / 2 for weight in summaries) >= 2 + lead_in


def _kept(box: Box, dropped: set[Box]) -> tuple[int, int]:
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
    doc: Document, layout: PageLayout, container: Box, dropped: set[Box], title: str, is_dated: bool
) -> PageFeatures:
    """Judge a page by its container, by what else it shows, and by its address and title."""
    weight, linked = _kept(container, dropped)
    if _is_among_teasers(layout, container) or _lists(doc, container, weight, linked):
        return PageFeatures.LIST
    prose, listed = weight - linked, _listed(layout)
    if is_named_a_list(doc, title):
        stands_alone = prose > _LONG or (is_dated and prose > 3 * _SHORT)
        is_article = stands_alone and prose > 2 * listed
    elif prose >= _LONG:
        is_article = is_dated or layout.headline is not None or prose > listed / 2
    elif prose < (_SHORT if listed > _SHORT else _SHORT / 2):
        return PageFeatures.SPARSE if listed < 4 * _SHORT or is_dated else PageFeatures.LIST
    elif layout.headline is None:
        is_article = prose > max(listed, 3 * _SHORT)
    elif is_dated or doc.meta.get("og:type") == "article":
        is_article = True
    else:
        is_article = _is_short_story(layout, container, dropped, prose, listed)
    return PageFeatures.ARTICLE if is_article else PageFeatures.LIST


def _is_short_story(
    layout: PageLayout, container: Box, dropped: set[Box], prose: int, listed: int
) -> bool:
    """Tell a short story from the words above a list or a form, which are one paragraph."""
    inside = list(container.walk())
    if container.node and container.node.css_first("input[type=password i]") and prose < 4 * _SHORT:
        return False
    if container.linked < container.weight / 2 and any(
        box.tag == "article" for box in layout.around(container)
    ):
        return True
    paragraphs = sum(box.tag == "br" for box in inside) + sum(
        line not in dropped and line.linked < line.weight / 2 and line.tag not in HEADINGS
        for line in _lines(container)
    )
    if paragraphs > 1:
        return paragraphs > 2 or listed < 10 * prose
    return listed < prose * (3 if prose > _LONG / 3 else 0.5)


def is_named_a_list(doc: Document, title: str) -> bool:
    """Say whether the address or the title is that of a home, tag, archive or search page."""
    parts = urlsplit(doc.url)
    is_home = not parts.query and _HOME.fullmatch(parts.path)
    by_url = is_home or _LIST_PATH.search(parts.path) or _LIST_QUERY.search(parts.query)
    return bool(by_url or _LIST_TITLE.fullmatch(title))


def _listed(layout: PageLayout) -> int:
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


def _is_among_teasers(layout: PageLayout, container: Box) -> bool:
    if any(layout.measures[box].is_teaser for box in layout.around(container)):
        return True
    own = sum(box.tag == "p" and box.weight - box.linked > _SHORT for box in container.children)
    if role_of(container) is Role.BODY and own > 2:  # a round-up, with words before and after
        return False
    teased, stack = 0, [container]
    while stack:
        box = stack.pop()
        if measure := layout.measures.get(box):
            if measure.is_teaser:
                teased += box.weight
            elif measure.trust >= layout.measures[container].trust:
                stack += box.children
    return teased > 0.6 * container.weight and layout.measures[container].prose < _LONG
