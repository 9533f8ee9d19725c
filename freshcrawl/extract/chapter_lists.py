"""A book's chapters in reading order, from the links of one or more list pages.

A page shows chapters in blocks: the latest ones, a volume, a preview. `chapter_blocks` finds those
of one page, and `reading_order` makes one list of the blocks of all pages.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise
from os.path import commonprefix
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from freshcrawl.extract.base import ChapterLink
from freshcrawl.extract.chapter_titles import split_title, without_page_mark
from freshcrawl.extract.document import Document
from freshcrawl.extract.rules import Selection
from freshcrawl.extract.titles import tidy

_LEVELS = 6  # of elements between a link and its list, at most
_MAX_LATEST = 30  # chapters in a block of the latest ones
_LATEST = re.compile(r"最新|最近更新|latest|recent|newest", re.I)
_ARROWS = " <>«»‹›←→[]【】()（）"
_NEXT = re.compile(r"[下后後]一?[页頁]|next(?: page)?|older(?: chapters)?", re.I)
_PREVIOUS = re.compile(r"[上前]一?[页頁]|prev(?:ious)?(?: page)?", re.I)
_PAGE_NUMBER = re.compile(
    r"(?:第|page |chapters? )?(\d+)(?:[页頁]|章?\s*[-~—–至]\s*第?\d+章?)|(\d+)", re.I
)
_BUTTON = re.compile(
    r"(?:开始|開始|立即|点击|點擊|在线|在線|全文|免费|继续|从头)[阅閱試试][读讀]|[首尾末][页頁]|[正倒]序"
    r"|.{0,6}(?:目[录錄]|章[节節]列表|(?:全部|所有|更多)章[节節]).{0,4}|加入书[架签]|.{0,6}下[载載]|返回.{0,4}"
    r"|(?:start|continue) reading|read(?: now| first| last)?|(?:first|last|latest)(?: chapter)?",
    re.I,
)
_LATEST_LABEL = re.compile(r"^(?:最新(?:章[节節])?|latest(?: chapter)?)\s*[:：]\s*", re.I)
_NOTE = "time, small, [class*=date], [class*=time], [class*=update], [class*=badge]"
_ORDINAL = re.compile(r"^第\d+章 (?=\S)")
_TOKEN = re.compile(r"[^/?&=_.]+")


class ChapterBlock(NamedTuple):
    """Chapter links that stand together, in the page's order."""

    links: tuple[ChapterLink, ...]
    is_latest: bool = False


class _Anchor(NamedTuple):
    node: LexborNode
    link: ChapterLink


def chapter_blocks(doc: Document, selector: str | None, is_book: bool) -> list[ChapterBlock]:
    """Return the page's chapters. Unless `is_book`, they must have consecutive numbers."""
    if selector:
        matches = (m for m in Selection(doc).all(selector) if not isinstance(m, str))
        nodes = (a for m in matches for a in ([m] if m.tag == "a" else m.css("a[href]")))
        return _blocks(list(_anchors(doc, nodes)))
    every = _anchors(doc, (node for node, _ in doc.anchors))
    blocks = _blocks([each for each in every if not _is_navigation(each.link.title)])
    numbered = [block for block in blocks if _is_numbered(block.links, is_book)]
    prefix = _prefix([link for block in numbered for link in block.links if _has_number(link)])
    if not numbered and is_book:
        prefix = _prefix(_own_links(doc.url, blocks))
    if not prefix:
        return []
    is_own = book_token(doc.url) in _tokens(prefix) or prefix.count("/") > 4
    found = []
    for block in blocks:
        links = tuple(link for link in block.links if link.url.startswith(prefix))
        if block in numbered or (is_own and len(links) > 0.6 * len(block.links)):
            found.append(block._replace(links=links))
        elif is_own:  # such as 最新章节 beside the author's name
            found += [ChapterBlock((link,), True) for link in links if _has_number(link)]
    if is_own and not found:
        found = [ChapterBlock(tuple(dict.fromkeys(_own_links(doc.url, blocks))))]
    return [block for block in found if block.links]


def book_token(url: str) -> str:
    """Return the part of a book's URL that its chapters' URLs are likely to share."""
    tokens = [
        each for each in _tokens(url) if not re.fullmatch(r"index|[sx]?html?|php|aspx?", each)
    ]
    numbers = [each for each in tokens if each.isdecimal()]
    return (
        max(reversed(numbers), key=len) if numbers else max(reversed(tokens), key=len, default="")
    )


def _tokens(url: str) -> list[str]:
    return _TOKEN.findall(url.split("/", 3)[-1]) if url.count("/") > 2 else []


def _anchors(doc: Document, nodes: Iterable[LexborNode]) -> Iterator[_Anchor]:
    """Yield the links to other pages of the site. Of several in a row to one page, the first."""
    site, last = doc.url.split("/")[2].removeprefix("www."), None
    for node in nodes:
        url = doc.resolve(node.attrs.sget("href").partition("#")[0])
        if not url or url == doc.url or not url.split("/")[2].endswith(site):
            continue
        is_repeat = last and url == last.link.url and _share_an_item(node, last.node)
        if not is_repeat and (title := link_title(node)):
            last = _Anchor(node, ChapterLink(url, title))
            yield last


def _share_an_item(one: LexborNode, other: LexborNode) -> bool:
    items = {each.mem_id for each in _parents(one) if each.tag in ("tr", "li", "dd")}
    return any(each.mem_id in items for each in _parents(other))


def link_title(node: LexborNode) -> str:
    """Return the title of a chapter's link, whole and without its date or label."""
    text = node.text(separator=" ")
    if node.first_child and (node.first_child.next or not node.first_child.is_text_node):
        for note in node.css(_NOTE):
            text = text.replace(note.text(separator=" "), "").strip() or text
    text, whole = tidy(text), tidy(node.attrs.sget("title"))
    start = text.rstrip(".…")
    if start != text and start in whole:  # the list has cut a long title
        text = whole[whole.index(start) :]
    return without_page_mark(_LATEST_LABEL.sub("", text))


def _is_navigation(label: str) -> bool:
    bare = label.strip(_ARROWS)
    if not bare or any(each.fullmatch(bare) for each in (_NEXT, _PREVIOUS, _PAGE_NUMBER)):
        return True
    return _BUTTON.fullmatch(bare) is not None and split_title(bare).number is None


def _parents(node: LexborNode) -> Iterator[LexborNode]:
    parent = node.parent
    for _ in range(_LEVELS):
        if parent is None:
            return
        yield parent
        parent = parent.parent


def _blocks(anchors: list[_Anchor]) -> list[ChapterBlock]:
    """Group links by the list that holds them, and divide a list at each of its headings."""
    above = [[each for each in _parents(anchor.node) if each.tag != "tr"] for anchor in anchors]
    sizes = Counter(each.mem_id for parents in above for each in parents)
    places = []  # for each link: its list's id, and its item in that list
    for anchor, parents in zip(anchors, above, strict=True):
        level = next((n for n, each in enumerate(parents) if sizes[each.mem_id] > 1), 0)
        item = parents[level - 1] if level else anchor.node
        places.append((parents[level].mem_id, item, anchor.link))
    blocks = []
    for _, group in groupby(places, key=lambda place: place[0]):
        members = list(group)
        # A list may open with its latest chapters under no heading, and name them again later.
        last_at = {link.url: n for n, (_, _, link) in enumerate(members)}
        start = next(n for n, (_, _, link) in enumerate(members) if last_at[link.url] == n)
        if 0 < start <= _MAX_LATEST:
            latest = {link.url: link for _, _, link in members[:start]}
            blocks.append(_block(latest.values(), "latest"))
            del members[:start]
        links: dict[str, ChapterLink] = {}
        label = ""
        for _, item, link in members:
            heading = _heading_before(item, climbs=not links)
            if links and (heading or link.url in links):
                blocks.append(_block(links.values(), label))
                links = {}
            label = label if links else heading
            links[link.url] = link
        blocks.append(_block(links.values(), label))
    return blocks


def _block(links: Iterable[ChapterLink], label: str) -> ChapterBlock:
    whole = tuple(links)
    bare = [link._replace(title=_ORDINAL.sub("", link.title)) for link in whole]
    doubled = sum(
        a != b and split_title(b.title).says_chapter for a, b in zip(whole, bare, strict=True)
    )
    if 2 * doubled >= len(whole):  # the list counts its items, as in 第2章 第一章 潮汐
        whole = tuple(bare)
    return ChapterBlock(whole, len(whole) <= _MAX_LATEST and _LATEST.search(label) is not None)


def _heading_before(item: LexborNode, climbs: bool) -> str:
    """Return the text of the element before `item`, unless that is another item."""
    is_first_cell = item.tag == "td" and not _previous_element(item)
    for node in (item, *list(_parents(item))[: 3 if climbs else int(is_first_cell)]):
        if before := _previous_element(node):
            is_item = before.tag == "a" or (not climbs and before.css_first("a[href]"))
            return "" if is_item else before.text(strip=True)[:200]
    return ""


def _previous_element(node: LexborNode) -> LexborNode | None:
    before = node.prev
    while before is not None and not before.is_element_node:
        before = before.prev
    return before


def _has_number(link: ChapterLink) -> bool:
    return split_title(link.title).number is not None


def _is_numbered(links: Sequence[ChapterLink], is_book: bool) -> bool:
    """Whether the links count chapters. The latest chapters of many books do not."""
    titles = [split_title(link.title) for link in links]
    numbers = [title.number for title in titles if title.number is not None]
    if len(numbers) < max(2, len(links) / 4):
        return False
    if not any(title.says_chapter for title in titles):
        # A chart of books is numbered too, but its links are in many folders or in the top one.
        folders = {link.url.rstrip("/").rpartition("/")[0] for link in links}
        if not is_book or (len(folders) > 1 and len(links) <= _MAX_LATEST):
            return False
    return 2 * sum(abs(b - a) == 1 for a, b in pairwise(numbers)) >= len(numbers) - 1


def _own_links(url: str, blocks: list[ChapterBlock]) -> list[ChapterLink]:
    """Return the largest set of links whose URLs go on from the book's own id or slug."""
    token = book_token(url)
    families: dict[str, list[ChapterLink]] = {}
    for link in (link for block in blocks for link in block.links):
        tokens = [each for each in _tokens(link.url) if not re.fullmatch(r"[sx]?html?", each)]
        if token in tokens[:-1] and tokens[-1] != "index":
            start = link.url.index(token, link.url.index("/", 8))
            families.setdefault(f"{link.url[:start]} {len(tokens)}", []).append(link)
    return max(families.values(), key=lambda f: (any(map(_has_number, f)), len(f)), default=[])


def _prefix(links: Sequence[ChapterLink]) -> str:
    """Return how the links' URLs all begin, up to a folder, a query's value or a book's id."""
    shared = commonprefix([link.url.rstrip("/") for link in links])  # noqa: RUF071
    found = re.match(r".*(?:[/=]|\d_)", shared)
    return found[0] if found else ""


def reading_order(pages: Sequence[Sequence[ChapterBlock]]) -> list[ChapterLink]:
    """Return each chapter once, from the first to the last."""
    first_page: dict[ChapterBlock, int] = {}
    for number, blocks in enumerate(pages):
        for block in blocks:
            first_page.setdefault(block, number)
    direction = _direction(
        max(
            first_page, key=lambda b: (not b.is_latest, len(b.links)), default=ChapterBlock(())
        ).links
    )

    def is_extra(block: ChapterBlock) -> bool:
        is_reversed = _direction(block.links) == -1 and direction == 1
        return block.is_latest or (is_reversed and len(block.links) <= _MAX_LATEST)

    # A block is left out if the others have all its chapters. The least reliable go first.
    times = Counter(link.url for block in first_page for link in block.links)
    for block in sorted(
        first_page, key=lambda b: (not is_extra(b), first_page[b] > 0, len(b.links))
    ):
        if all(times[link.url] > 1 for link in block.links):
            times.subtract(link.url for link in block.links)
            del first_page[block]
    main = _rising([link for block in first_page if not is_extra(block) for link in block.links])
    latest = [link for block in first_page if is_extra(block) for link in block.links]
    ordered: dict[str, ChapterLink] = {}
    for link in main + _rising(latest):
        ordered.setdefault(link.url, link)
    return list(ordered.values())


def _rising(links: list[ChapterLink]) -> list[ChapterLink]:
    return links[::-1] if _direction(links) == -1 else links


def _direction(links: Sequence[ChapterLink]) -> int:
    """Return 1 if the chapters' numbers mostly rise, -1 if they fall, and 0 if nothing tells."""
    numbers = [n for link in links if (n := split_title(link.title).number) is not None]
    keys = [[number] for number in numbers]
    if len(numbers) < max(2, len(links) / 4):
        keys = [[int(n) for n in re.findall(r"\d{1,18}", link.url)] for link in links]
    rises = sum((b > a) - (b < a) for a, b in pairwise(keys))
    return 0 if 4 * abs(rises) < len(keys) else 1 if rises > 0 else -1


class Pager(NamedTuple):
    """The other pages of a chapter list."""

    later: tuple[str, ...]
    """The next page, and any other later ones, in their order."""
    previous: str | None


def pager_of(doc: Document, chapters: set[str]) -> Pager:
    """Read a list page's pager: its links, or the options of its menu."""
    following, numbered, previous = [], [], None
    for node, href in doc.anchors:
        text = tidy(node.text())
        label = text.strip(_ARROWS)
        is_next = (
            _NEXT.fullmatch(label) or text in (">", "›", "»") or node.attrs.get("rel") == "next"
        )
        number, is_previous = _PAGE_NUMBER.fullmatch(label), _PREVIOUS.fullmatch(label)
        url = doc.resolve(href.partition("#")[0]) if is_next or number or is_previous else None
        if not url or url == doc.url or url in chapters:
            continue
        if is_next:
            following.append(url)
        elif number and int(number[1] or number[2]) > 1:
            numbered.append(url)
        elif is_previous:
            previous = url
    for menu in doc.tree.css("select"):
        options = [each for each in menu.css("option") if _is_address(each.attrs.sget("value"))]
        at = next((n for n, each in enumerate(options) if "selected" in each.attributes), 0)
        urls = [doc.resolve(each.attrs.sget("value")) or "" for each in options]
        if all(urls) and chapters.isdisjoint(urls) and re.search(r"\d", menu.text()):
            following += urls[at + 1 : at + 2]
            previous = previous or (urls[at - 1] if at else None)
    token = book_token(doc.url)
    numbered = [url for url in numbered if token in url]
    return Pager(tuple(dict.fromkeys(following[:1] or numbered)), previous)


def _is_address(value: str) -> bool:
    return re.search(r"[/?]|\.\w{3,5}$", value) is not None
