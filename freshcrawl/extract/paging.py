"""Articles that a site splits over several pages.

A link's label is not enough: manuals and novels say 下一页 for the next chapter. Its URL must also
be this page's own with the page number changed.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from selectolax.lexbor import LexborNode

from freshcrawl.extract import notes
from freshcrawl.extract.base import Extracted
from freshcrawl.extract.document import Document

MAX_PAGES = 100  # of one article; whoever follows `next_page` stops here

_MAX_LABEL = 30  # characters
_NUMBER = r"([1-9]\d?|100)"
_IN_QUERY = re.compile(
    rf"(?<=[?&])(?:page|paged|page_?(?:no|num|index)|pg|pn|p)={_NUMBER}(?:&|$)", re.I
)
_IN_PATH = re.compile(
    rf"(?:[_-](?:p|page)?|/page[/_-]?|/(?=\d+/?$)){_NUMBER}(?=(?:\.[a-z]{{3,5}}|/)?$)", re.I
)
_MAY_BE_PAGED = re.compile(r"[_=/-](?:p|page)?\d{1,3}(?:$|[&#/])|[_-](?:p|page)?\d{1,3}\.|^\d+/?$")
# Numbers that count the pages of one article, and numbers that may as well count articles.
_SURELY_PAGED = re.compile(r"[?&]page\w*=\d|\d\d_\d\d?\.\w+$", re.I)
_DATE_AND_SERIAL = re.compile(r"(?<!\d)(?:19|20)\d\d(?:[_-]?[01]\d(?:[_-]?[0-3]\d)?)?_\d\d?\.\w+$")
_SLUG_AND_NUMBER = re.compile(r"[_-]2(?:\.\w+|/)?$")  # what a CMS makes of a title used twice
_LIKELY_PAGED = re.compile(r"(?:(?<!page)_|\d-)\d\d?\.\w+$", re.I)
_HOME = re.compile(r"https?://[^/]+/?(?:index\.\w+)?")
_INDEX = re.compile(r"/(?:index\.\w+)?(?=\?|$)")
_DECORATION = re.compile(r"[\s\[\]()（）【】<>«»‹›←→]+")
_NEXT_PAGE = re.compile(r"[下后後]一?[页頁]|nextpage(?:\d+(?:of|/)\d+)?")
_PREVIOUS_PAGE = re.compile(r"[上前]一?[页頁]|prev(?:ious)?page")
_ONWARD = ("next", "continue", "continuereading", "")
_BACK = ("prev", "previous")
_PAGE_LABEL = re.compile(r"(?:第|page)?(\d+)(?:[页頁]|of\d+)?")
_MID_SENTENCE = re.compile(r"[，。]|\b(?:the|an?|of|to|and|in|by|with|for|that)$")
_CAPTION = re.compile(r"^图|[摄攝]$|供图$|^[一二三四五六七八九十\d]+[、.]")
_GOES_ON = re.compile(r"(?![一二三四五六七八九十\d]+、|第.{1,4}[章节条])\w.*[，。！？.]")
_TITLE_SUFFIX = re.compile(r"\s*(?:[(（]\d\d?(?:/\d+)?[)）]|[(（_-]?\s*第\d+[页頁][)）]?)$")


@dataclass(frozen=True, slots=True)
class _PageAddress:
    """A URL as the address of a whole article and a page number, which is 0 where it has none."""

    stem: str
    number: int


@lru_cache(maxsize=1024)
def _page_address(url: str) -> _PageAddress:
    path, mark, query = url.partition("?")
    if matches := list(_IN_QUERY.finditer(url)):
        match = matches[-1]
        stem = (url[: match.start()] + url[match.end() :]).rstrip("?&")
    elif found := _IN_PATH.search(path, path.find("/", 8) + 1):
        match = found
        stem = path[: match.start()] + path[match.end() :] + mark + query
    else:
        return _PageAddress(url, 0)
    return _PageAddress(url, 0) if _HOME.fullmatch(stem) else _PageAddress(stem, int(match[1]))


def _same(first: str, second: str) -> bool:
    return first == second or _INDEX.sub("", first) == _INDEX.sub("", second)


def _labelled(doc: Document, numbered: bool) -> Iterator[tuple[str, str]]:
    """Yield the URL and the bare label of each link that could belong to a pager."""
    for node, href in doc.anchors:
        if numbered and not _MAY_BE_PAGED.search(href):
            continue
        text = _label(node)
        if text and len(text) < _MAX_LABEL and (url := doc.resolve(href)):
            yield url.partition("#")[0], _DECORATION.sub("", text).lower()
    # Blogs use rel=next for the next post too, so it says no more than "Next" does.
    for node in doc.tree.css("[rel~=next i][href]" if numbered else "[rel~=prev i][href]"):
        if url := doc.resolve(node.attrs.sget("href")):
            yield url.partition("#")[0], "next" if numbered else "prev"


def _label(link: LexborNode) -> str | None:
    if text := link.text().strip() or link.attrs.get("title"):
        return text
    image = link.css_first("img[alt]")
    return image.attrs.get("alt") if image else None


def _number_in(label: str) -> int | None:
    match = _PAGE_LABEL.fullmatch(label.replace("一", "1"))
    return int(match[1]) if match else None


def next_page(doc: Document) -> str | None:
    """Return the URL of the next page of the article on `doc`, if it has one."""
    here = _page_address(doc.url)
    for url, label in _labelled(doc, numbered=True):
        there = _page_address(url)
        says_page = _NEXT_PAGE.fullmatch(label) is not None
        if there.number in (1, 2) and _same(there.stem, doc.url):
            # Some systems count from zero, so that `_1` is the second page.
            if says_page or _number_in(label) == 2:
                return url
            is_page = _is_paged(url, False) or not _SLUG_AND_NUMBER.search(url)
            if there.number == 2 and label in _ONWARD and is_page:
                return url
        elif here.number and there.number == here.number + 1 and _same(there.stem, here.stem):
            is_onward = says_page or label in _ONWARD or (_number_in(label) or 0) > here.number
            if is_onward and (_is_paged(url, says_page or label.isdigit()) or first_page(doc)):
                return url
    return None


def page_of_chapter(doc: Document, first_url: str, number: int) -> str | None:
    """Return the link on `doc` to a chapter's page `number`, which some sites label 下一章."""
    first = _page_address(first_url)
    for url, label in _labelled(doc, numbered=True):
        there, says_page = _page_address(url), _NEXT_PAGE.fullmatch(label) is not None
        if _same(there.stem, first_url):
            # Some systems count from zero.
            is_next = there.number == number or (says_page and there.number == number - 1)
        else:
            is_next = says_page and first.number == 1 and there == replace(first, number=number)
        if is_next and url != doc.url:
            return url
    return None


def _is_paged(url: str, label_says_page: bool) -> bool:
    if label_says_page and _LIKELY_PAGED.search(url):
        return True
    return bool(_SURELY_PAGED.search(url)) and not _DATE_AND_SERIAL.search(url)


def first_page(doc: Document) -> str | None:
    """Return the URL of the first page, if `doc` is a later page of an article or of a list."""
    here = _page_address(doc.url)
    if not here.number:
        return None
    first = None
    for url, label in _labelled(doc, numbered=False):
        says_page = _PREVIOUS_PAGE.fullmatch(label) is not None
        goes_back, is_first = says_page or label in _BACK, _number_in(label) == 1
        if _same(url, here.stem):
            if is_first or (says_page and here.number <= 2):
                return url
            if goes_back and _is_paged(doc.url, label_says_page=here.number == 2):
                return url
        elif _same((there := _page_address(url)).stem, here.stem) and there.number < here.number:
            if not _is_paged(doc.url, says_page or label.isdigit()):
                continue
            # `?page=1` is another name for the address that lists link to.
            if there.number == 1 and (is_first or goes_back) and not _IN_QUERY.search(url):
                first = url if is_first or not first else first
            elif is_first or goes_back:
                first = first or here.stem
    return first


def _is_cut(content: str, text: str, page: Extracted) -> bool:
    """Say whether `page` goes on with a sentence that the pages before it left unfinished."""
    last, following = text.rpartition("\n")[2], page.text.partition("\n")[0]
    ends_in_text = content.endswith("</p>") and not content.endswith("></p>")
    if not (ends_in_text and last and following and re.match("<p>[^<]", page.content)):
        return False
    if last[-1] in ",，、":
        return True
    if not last[-1].isalnum():
        return False
    if following[0].islower() or following[0] in "，。、；":
        return True
    # With no lower case to go by, the line must be prose: a caption has no full stop either.
    is_prose = _MID_SENTENCE.search(last) is not None and not _CAPTION.search(last)
    return is_prose and _GOES_ON.match(following) is not None


def join(parts: Sequence[Extracted]) -> Extracted:
    """Return one article from its pages, given in order. A page that repeats one is left out."""
    pages = list({part.content: part for part in parts}.values())
    first = parts[0]
    content, text = pages[0].content, pages[0].text
    for number, page in enumerate(pages[1:], 2):
        more = notes.on_page(page.content, number)
        if _is_cut(content, text, page):
            space = " " if text[-1].isascii() and page.text[0].isascii() else ""
            content = content.removesuffix("</p>") + space + more.removeprefix("<p>")
            text += space + page.text
        else:
            content, text = f"{content}\n{more}", "\n".join(filter(None, (text, page.text)))
    return replace(
        first,
        title=_TITLE_SUFFIX.sub("", first.title) if len(pages) > 1 else first.title,
        content=content,
        text=text,
        published_at=next((part.published_at for part in parts if part.published_at), None),
        author=next((part.author for part in parts if part.author), None),
        next_page=None,
    )
