"""What a page says of a book: its title, author and other details, and where its chapters are."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from html import unescape
from itertools import pairwise
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from freshcrawl.extract import boxes
from freshcrawl.extract.base import BookDetails, ChapterLink
from freshcrawl.extract.chapter_lists import (
    ChapterBlock,
    Pager,
    book_token,
    chapter_blocks,
    link_title,
    pager_of,
)
from freshcrawl.extract.chapter_titles import split_title
from freshcrawl.extract.covers import image_address, web_address
from freshcrawl.extract.document import Document
from freshcrawl.extract.metadata import LinkedData
from freshcrawl.extract.rules import Rules, Selection
from freshcrawl.extract.sanitize import write
from freshcrawl.extract.titles import text_of, tidy, title_parts

_MAX_TEXTS = 1500  # a book's details stand above its list, which may have thousands of texts
_NEAR_TITLE = 40  # texts after the title, among which its details are
_MAX_VALUE = 60  # characters of an author or a category
_MAX_INTRO = 4000
_MIN_PROSE = 120  # bytes of an introduction that nothing marks as one
_MAX_LINKS_IN_ITEM = 6  # a book, its chapter, its author, its category and a button or two
_NO_DETAILS = frozenset("script style nav footer form select title noscript".split())

_TITLE_ENDING = re.compile(
    r"(?:[\s_:：·|–-]*(?:最新章[节節](?:列表|目[录錄])?|(?:全部|所有)?章[节節](?:列表|目[录錄])|目[录錄]"
    r"|(?:全文|免[费費]|在[线線]|[无無][弹彈]窗)+[阅閱][读讀]|[无無][弹彈]窗|[(（]?第\s*\d+\s*[页頁][)）]?"
    r"|[(（]共\d+章[)）]|table of contents|chapter list|all chapters|chapters|page \d+))+$",
    re.I,
)
_TITLES = "h1, h2, h3, #title, [class*=title], [class*=name], b, strong"
_AUTHOR = r"(?:小[说說]|文章|作品)?作\s*者|authors?(?:\(s\))?|written by|by"
_AUTHOR_LINK = "a[rel=author], [itemprop=author], .author, a[href*=author]"
_CATEGORY = (
    r"(?:小[说說]|文章|文库|作品|所[属屬])?(?:分\s*[类類]|[类類]\s*[别別型])"
    r"|genres?(?:\(s\))?|category"
)
_STATE = r"(?:小[说說]|文章|写作|作品)?(?:[状狀]\s*[态態]|[进進]\s*度)|status"
_INTRO_LABEL = re.compile(
    r"(?:《.{1,40}》|\S{1,40} )?(?:[内內]容|小[说說]|作品|[书書]籍|本[书書])?"
    r"(?:[简簡]\s*介|介[绍紹])\s*(?:[:：]\s*|$)"
    r"|(?:synopsis|summary|description)\s*(?::\s*|$)",
    re.I,
)
_INTRO = ", ".join(
    f"[{attribute}*={word} i]"
    for word in ("intro", "desc", "summary", "synopsis", "jianjie", "about", "-abt")
    for attribute in ("id", "class", "itemprop")
)
_SITE_ADVERT = re.compile(r"^《.+》是.+(?:最新章[节節]|[无無][弹彈]窗)|^各位书友要是觉得")
_FIXED_ELLIPSIS = re.compile(r"(?<=[。！？])\.{3}$")  # a theme adds it to a whole text too
_VALUE_END = re.compile(r"\s+\S{1,6}[:：]|\s*[|/·｜，]|(?<=[^\x00-\x7f])\s|\s著$")
_FINISHED = re.compile(r"(?<!未)(?:完[结結本成]|全本)|\b(?:completed?|finished)\b", re.I)
_STATE_WORD = re.compile(
    r"(?:^|[\s，·|/\[【])(已?(?:完[结結本]|全本)|[连連][载載]中?|completed?|ongoing)(?:$|[\s，·|/\]】])",
    re.I,
)
_NO_COVER = re.compile(r"no_?-?(?:cover|pic|img|image)|default|logo|loading|placeholder", re.I)
_LIST_LINK = re.compile(
    r"(?:返回|点击|查看|进入|進入|展开|全部|所有|完整|更多|章[节節]|小[说說]|作品|全文)*(?:目[录錄]|章[节節]列表)(?:列表)?"
    r"|(?:点击|查看|展开)*(?:全部|所有|更多|完整)章[节節](?:列表)?"
    r"|(?:view |see |full )*(?:table of contents|contents|chapter list|all chapters|chapters)",
    re.I,
)
_READ_LINK = re.compile(r"(?:点击|點擊|开始|開始|立即|在线|全文|免费)[阅閱][读讀]")
_INFO_LINK = re.compile(
    r"返回(?:详情页?|[书書][页頁]|[简簡]介)|(?:书籍|作品|小说)(?:信息|详情|首页)"
)
_CHAPTER_NAVIGATION = re.compile(r"[上下]一?章|(?:next|prev(?:ious)?) chapter", re.I)
_DECORATION = re.compile(r"[(（]共?\s*\d+\s*[章节]?[)）]|[<>«»‹›←→+\[\]【】《》.…]")


@dataclass(frozen=True, slots=True)
class BookPage:
    """A book's own page, or a page of its chapter list."""

    url: str
    details: BookDetails
    blocks: list[ChapterBlock]
    pager: Pager
    list_url: str | None = None
    """Where it says that the whole list is."""
    info_url: str | None = None
    """Where it says that the book's own page is."""

    @property
    def chapter_urls(self) -> set[str]:
        return {link.url for block in self.blocks for link in block.links}


def read_book_page(
    doc: Document, rules: Rules, selector: str | None = None, *, expect_list: bool = False
) -> BookPage | None:
    """Read a page that lists one book's chapters, or links to that list. Return None for others.

    `selector` names the chapters' links. `expect_list` says that a book's page has led here.
    """
    if is_chapter_page(doc):
        return None
    labels = [(_label(node), href) for node, href in doc.anchors]
    page = _Details(doc, rules)
    if not page.title or page.is_chapter:
        return None
    blocks = chapter_blocks(doc, selector, expect_list or page.is_declared)
    chapters = {link.url for block in blocks for link in block.links}

    def only_link(pattern: re.Pattern[str]) -> str | None:
        found = (
            doc.resolve(href.partition("#")[0]) for text, href in labels if pattern.fullmatch(text)
        )
        urls = [
            url for url in dict.fromkeys(found) if url and url != doc.url and url not in chapters
        ]
        own = [url for url in urls if book_token(doc.url) in re.split(r"[/?&=_.]", url)]
        return own[0] if own else urls[0] if len(urls) == 1 and page.author else None

    list_url = only_link(_LIST_LINK) or only_link(_READ_LINK)
    if not (blocks or list_url):
        return None
    info_url = only_link(_INFO_LINK) or only_link(re.compile(re.escape(page.title)))
    pager = pager_of(doc, chapters) if blocks else Pager((), None)
    return BookPage(doc.url, page.details(), blocks, pager, list_url, info_url)


def is_chapter_page(doc: Document) -> bool:
    """Say whether a page names itself a chapter, or leads on to the next or the previous one."""
    if doc.meta.get("og:novel:chapter_name"):
        return True
    return any(_CHAPTER_NAVIGATION.fullmatch(_label(node)) for node, _ in doc.anchors)


def links_to_book(doc: Document) -> list[str]:
    """Return the links from a chapter's page to its book's page and to its list."""
    declared = [doc.meta.get(f"og:novel:{name}_url", "") for name in ("info", "read")]
    name = doc.meta.get("og:novel:book_name")
    labelled = [
        href
        for node, href in doc.anchors
        if (label := _label(node))
        and (label == name or _LIST_LINK.fullmatch(label) or _INFO_LINK.fullmatch(label))
    ]
    urls = (doc.resolve(href.partition("#")[0]) for href in [*declared, *labelled] if href)
    return [url for url in dict.fromkeys(urls) if url and url != doc.url]


def latest_chapters(doc: Document) -> dict[str, ChapterLink]:
    """Read a page that lists many books, such as a home page.

    Return the chapters that it names, each under the other links of its item. One is its book.
    """
    beside: dict[str, ChapterLink] = {}
    for node, href in doc.anchors:
        title = link_title(node)
        if not (split_title(title).says_chapter and (url := doc.resolve(href.partition("#")[0]))):
            continue
        item = node.parent
        while item is not None and len(links := item.css("a[href]")) < 2:
            item = item.parent
        others = {doc.resolve(each.attrs.sget("href")) for each in links} if item else set()
        if len(others) <= _MAX_LINKS_IN_ITEM:
            beside |= {other: ChapterLink(url, title) for other in others if other and other != url}
    return beside


def _label(link: LexborNode) -> str:
    return tidy(_DECORATION.sub("", link.text()[:80]))


class _Text(NamedTuple):
    text: str
    parent: LexborNode


class _Details:
    """Finds each detail by the source's selector, then in metadata, and then in the text."""

    def __init__(self, doc: Document, rules: Rules) -> None:
        self._doc, self._rules, self._selection = doc, rules, Selection(doc)
        self._data = LinkedData(doc)

    def details(self) -> BookDetails:
        state = self._meta("status") or self._labelled(_STATE) or self._state_word()
        return BookDetails(
            self.title,
            self.author,
            self._selected(self._rules.category) or self._category(),
            _FIXED_ELLIPSIS.sub("", self._intro()[:_MAX_INTRO]),
            self._cover(),
            _FINISHED.search(state) is not None,
        )

    @cached_property
    def title(self) -> str:
        declared = self._meta("book_name") or next(iter(self._data.of_book("name")), "")
        return _bare_title(declared) or self._shown_title()

    @cached_property
    def author(self) -> str:
        meta = self._doc.meta
        return (
            self._selected(self._rules.author)
            or self._meta("author")
            or tidy(meta.get("books:author") or next(iter(self._data.of_book("author")), ""))
            or self._labelled(_AUTHOR)
            or self._selected(_AUTHOR_LINK, near_title=True)
            or self._author_in_metadata()
        )

    def _author_in_metadata(self) -> str:
        """Read 书名(作者) in `<title>`, or 作者：某某 in the description."""
        texts = f"{self._doc.title}，{self._doc.meta.get('description', '')}"
        found = re.search(
            rf"{re.escape(self.title)}[(（]([^()（）]+)[)）]|作者[:：]([^\s，,。_]+)", texts
        )
        names = [found[1] or found[2]] if found else []
        if any(each.text in names for each in self._near_title):
            return names[0]
        # A bare name right below the title counts if the page's keywords have it too.
        below = "".join(each.text for each in self._near_title[1:2] if not _is_link(each.parent))
        keywords = re.split(r"\s*[,，_|]\s*", self._doc.meta.get("keywords", ""))
        is_name = self.title not in below and below != self._category()
        return below if below in keywords and is_name else ""

    @property
    def is_chapter(self) -> bool:
        heading = self._doc.tree.css_first("h1")
        text = text_of(heading) if heading else self.title
        return split_title(text).says_chapter and not self._meta("book_name").startswith(text)

    @property
    def is_declared(self) -> bool:
        """Whether the page says that it is about one book."""
        if self._meta("book_name") or self._data.of_book("name"):
            return True
        if re.match(r"novel|books?\b", self._doc.meta.get("og:type", "")):
            return True
        label = re.compile(rf"(?:{_AUTHOR})\s*(?:[:：]|$)|by\s", re.I)
        mentions = sum(label.match(each.text) is not None for each in self._near_title)
        is_linked = any(_is_link(each.parent) for each in self._near_title[:1])
        return bool(self.author) and mentions <= 2 and not is_linked and self._is_title_shown

    def _meta(self, name: str) -> str:
        return tidy(self._doc.meta.get(f"og:novel:{name}", ""))

    def _selected(self, selector: str | None, near_title: bool = False) -> str:
        near = {each.parent.mem_id for each in self._near_title} if near_title else None
        for match in self._selection.all(selector) if selector else ():
            if isinstance(match, str):
                return tidy(match)
            if near is None or any(each.mem_id in near for each in match.css("*")):
                return re.sub(rf"(?i)^(?:{_AUTHOR}|{_CATEGORY})\s*[:：]\s*", "", text_of(match))
        return ""

    def _shown_title(self) -> str:
        """Return the heading with which `<title>` begins, or else the first that it contains."""
        doc = self._doc
        headings = [
            (text, node.tag)
            for node in doc.tree.css(_TITLES)[:200]
            if not _names_the_site(node) and len(text := _bare_title(text_of(node))) > 1
        ]
        start = doc.title.lstrip("《")
        best_first = [
            *(t for t, tag in headings if tag == "h1" and t in doc.title),
            *(t for t, _ in headings if start.startswith(t)),
            *(t for t, tag in headings if tag == "h1"),
            *(t for t, tag in headings if tag in ("h2", "h3") and t in doc.title),
            *map(_bare_title, title_parts(doc.title)),
        ]
        return next(iter(best_first), "")

    @cached_property
    def _texts(self) -> list[_Text]:
        found: list[_Text] = []
        stack = [self._doc.tree.body] if self._doc.tree.body else []
        while stack and len(found) < _MAX_TEXTS:
            node = stack.pop()
            if node.is_text_node and node.parent and (text := " ".join(node.text().split())):
                found.append(_Text(text, node.parent))
            elif node.is_element_node and node.tag not in _NO_DETAILS:
                stack += list(node.iter(include_text=True))[::-1]
        return found

    @cached_property
    def _title_at(self) -> int | None:
        """Where the title is among the texts: in a heading if it is in one."""
        places = [n for n, each in enumerate(self._texts) if _bare_title(each.text) == self.title]
        headings = [n for n in places if _is_in(self._texts[n].parent, boxes.HEADINGS)]
        return next(iter(headings or places), None)

    @property
    def _is_title_shown(self) -> bool:
        """Whether the author follows the title, with no link to some other book between them."""
        for each in self._near_title[1:] if self._title_at is not None else ():
            if self.author in each.text:
                return True
            if _is_link(each.parent) and _is_in(each.parent, boxes.HEADINGS | {"li", "dt"}):
                return False
        return False

    @property
    def _near_title(self) -> list[_Text]:
        return self._texts[self._title_at or 0 :][:_NEAR_TITLE]

    def _labelled(self, label: str) -> str:
        """Return the value after a label such as 作者：, in the same text or in the next."""
        pattern = re.compile(rf"(?:^|[\s|/·])(?:{label})\s*[:：]\s*|^(?:{label})$|^by (?=\S)", re.I)
        texts = [each.text for each in self._texts[self._title_at or 0 :]]
        for at, text in enumerate(texts):
            found = pattern.search(text) if len(text) < 200 else None
            if not found or (found[0].lower().startswith("by") and (label != _AUTHOR or at > 5)):
                continue
            following = (
                each.lstrip(":： ") for each in (text[found.end() :], *texts[at + 1 : at + 3])
            )
            value = _VALUE_END.split(next(filter(None, following), ""), maxsplit=1)[0].strip()
            if value and len(value) <= _MAX_VALUE and not re.search("[:：]", value):
                return value
        return ""

    def _state_word(self) -> str:
        """Return a word such as 完结 beside the title. In a link it leads to all finished books."""
        beside = self._texts[max((self._title_at or 0) - 2, 0) :][:_NEAR_TITLE]
        texts = (each.text for each in beside if len(each.text) < 60 and not _is_link(each.parent))
        return next((found[1] for found in map(_STATE_WORD.search, texts) if found), "")

    def _category(self) -> str:
        if found := self._meta("category") or next(iter(self._data.of_book("genre")), ""):
            return found
        texts = self._texts[: (self._title_at or 0) + _NEAR_TITLE]
        steps = [
            after.text
            for mark, after in pairwise(texts)
            if re.fullmatch(r"-?[>›»]+", mark.text) and _is_link(after.parent)
        ]
        # A slash also stands between 登录 and 注册, so there only the step before the title counts.
        steps += [
            step.text
            for step, after in pairwise(texts)
            if re.fullmatch(rf"/\s*{re.escape(self.title)}", after.text)
            and _is_link(step.parent)
            and not _names_the_site(step.parent)
        ]
        trail = (self._data.breadcrumbs()[1:] or steps)[:1]
        named = [step for step in trail if self.title not in step]
        return self._labelled(_CATEGORY) or next(iter(named), "")

    def _intro(self) -> str:
        if self._rules.summary:
            matches = self._selection.all(self._rules.summary)
            return "\n".join(m if isinstance(m, str) else self._prose(m) for m in matches)
        declared = [*self._data.of_book("description"), self._doc.meta.get("og:description", "")]
        for text in self._intro_candidates():
            is_details = re.search(rf"(?im)^(?:{_AUTHOR}|{_STATE})\s*[:：]", text)
            if len(text.encode()) >= 20 and not is_details:
                return text
        lines = unescape(re.sub(r"</?[a-z]+\s*/?>", "\n", declared[0])).splitlines()
        return "\n".join(filter(None, map(str.strip, lines)))

    def _intro_candidates(self) -> Iterator[str]:
        after = {each.parent.mem_id for each in self._texts[self._title_at or 0 :][:200]}
        for node in self._doc.tree.css(_INTRO)[:20]:
            if not node.css_first("h1") and any(each.mem_id in after for each in node.css("*")):
                yield self._prose(node)
        for at, each in enumerate(self._texts[:-1]):
            if (label := _INTRO_LABEL.match(each.text)) and not _is_link(each.parent):
                holder = each.parent if each.text[label.end() :] else self._texts[at + 1].parent
                is_one_of_several = holder.tag == "p" and not each.text[label.end() :]
                if is_one_of_several and holder.parent:
                    yield self._prose(holder.parent)
                yield self._prose(holder)
        if not self._doc.meta.get("og:description", "").endswith(("。", ".")):
            prose = (each for each in self._near_title if len(each.text.encode()) > _MIN_PROSE)
            yield from (self._prose(each.parent) for each in prose if not _is_link(each.parent))

    def _prose(self, node: LexborNode) -> str:
        """Return an element's text, less its headings, its links and its label."""
        box = boxes.build(node)
        dropped = {
            each
            for each in box.walk()
            if each.tag in boxes.HEADINGS or 2 * each.linked > each.weight
        }
        text = write(box, self._doc, dropped, self._rules.replace)[1]
        lines = [line.strip() for line in text.split("\n")]
        for at, line in enumerate(lines[:8]):
            if label := _INTRO_LABEL.match(line):
                lines = [line[label.end() :], *lines[at + 1 :]]
                break
        return "\n".join(line for line in lines if line and not _SITE_ADVERT.search(line))

    def _cover(self) -> str:
        doc, token = self._doc, book_token(self._doc.url)
        selected = self._selection.all(self._rules.cover) if self._rules.cover else []
        images = doc.tree.css("img")[:50]
        candidates = [
            *selected,
            doc.meta.get("og:image", ""),
            *self._data.of_book("image"),
            *(each for each in images if self.title in each.attrs.sget("alt")),
            *(each for each in images if token and f"/{token}s." in each.attrs.sget("src")),
            *doc.tree.css("#fmimg img, [class*=cover i] img, img[class*=cover i]")[:1],
        ]
        urls = (
            web_address(doc, c) if isinstance(c, str) else image_address(doc, c) for c in candidates
        )
        url = next((url for url in urls if url and "logo" not in url.lower()), "")
        return "" if _NO_COVER.search(url.rpartition("/")[2]) else url


def _bare_title(text: str) -> str:
    text = _TITLE_ENDING.sub("", tidy(text)[:200])
    quoted = re.match("《([^《》]+)》", text)
    return quoted[1] if quoted else text


def _is_in(node: LexborNode, tags: frozenset[str]) -> bool:
    return node.tag in tags or (node.parent is not None and node.parent.tag in tags)


def _is_link(node: LexborNode) -> bool:
    return _is_in(node, frozenset("a"))


def _names_the_site(node: LexborNode) -> bool:
    link = node.css_first("a[href]")
    names = " ".join(each.attrs.sget("class") for each in (node, node.parent) if each)
    is_home = link is not None and re.fullmatch(r"/|https?://[^/]+/?", link.attrs.sget("href"))
    return bool(is_home) or "logo" in names or "site-" in names
