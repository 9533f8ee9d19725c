"""Decides whether a page is an article, a list, a short news item or an error page."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from enum import Enum, auto
from itertools import takewhile
from urllib.parse import urlsplit

from freshcrawl.extract.base import ReadingKind
from freshcrawl.extract.boilerplate import (
    PAGE_TURN,
    RELATED_LABEL,
    SENTENCE,
    Role,
    is_content,
    is_manual_heading,
    opens_with_title,
    role_of,
)
from freshcrawl.extract.boxes import HEADINGS, Box
from freshcrawl.extract.document import Document
from freshcrawl.extract.layout import PageLayout
from freshcrawl.extract.titles import title_parts

# All in bytes of text.
_LONG = 1_200  # this much prose is an article, whatever surrounds it
_SHORT = 50  # a sentence
MAX_TEASER = 700  # the most that follows each linked heading of a list

_HOME = re.compile(r"/?(?:(?:index|default|home)\.\w+)?")
_LIST_PATH = re.compile(
    r"/(?:tags?|category|categories|author)/(?!\d+\.)[^/]*/?(?:index\.\w+)?$"
    r"|/(?:archives?|search|login|signin|register|sitemap|list(?:[_-][\d_-]+)?)(?:/|\.\w+)?$"
    r"|^/\d{4}(?:/\d\d)?/$",
    re.I,
)
_LIST_QUERY = re.compile(r"(?:^|&)(?:s|q|wd|keywords?|query|tag|cat)=", re.I)
LIST_TITLE = re.compile(
    r"(?:search(?: results?\b.*)?|(?:log|sign) ?(?:in|up)|register|archives?|index|site ?map"
    r"|(?:tag|category|archives?|author):.*|(?:posts|articles) (?:tagged|by|in)\b.*"
    r"|(?:站内)?搜索|.{0,20}搜索结果|(?:用户|会员)?(?:登录|注册)|(?:标签|分类|归档)[:：].*|归档|.{0,8}列表|首页)",
    re.I,
)


class PageGuess(Enum):
    """What a page's content suggests that it is."""

    ARTICLE = auto()
    LIST = auto()
    SPARSE = auto()  # too little text to tell; a learned selector may decide


def is_list(doc: Document, container: Box, dropped: set[Box]) -> bool:
    """Say whether what is kept of `container` is mostly links, or summaries under links."""
    return container.linked > 0 and _is_mostly_links(
        doc, container, *_kept_weights(container, dropped)
    )


def _is_mostly_links(doc: Document, container: Box, weight: int, linked: int) -> bool:
    if linked > 0.55 * weight:
        return _sentence_weight(container) < 2 * _LONG  # a long text may also list many links
    return _is_run_of_summaries(container, weight - linked) and not _declares_one_date(doc)


def _declares_one_date(doc: Document) -> bool:
    """Say whether the markup gives the page one date of publication, as a round-up has."""
    return "article:published_time" in doc.meta or doc.html.count("datePublished") == 1


def _lines(container: Box) -> Iterator[Box]:
    """Yield the innermost blocks that have text and are not boilerplate."""
    stack = [container]
    while stack:
        box = stack.pop()
        if box.weight and (box is container or role_of(box) < Role.BOILERPLATE):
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
    is_brief = sum(summaries) > prose / 2 and all(weight < MAX_TEASER for weight in summaries)
    return is_brief and sum(weight > _SHORT / 2 for weight in summaries) >= 2 + lead_in


def _kept_weights(box: Box, dropped: set[Box]) -> tuple[int, int]:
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


def guess_page(
    doc: Document, layout: PageLayout, container: Box, dropped: set[Box], title: str, is_dated: bool
) -> PageGuess:
    """Judge a page by its container, by what else it shows, and by its address and title."""
    weight, linked = _kept_weights(container, dropped)
    if _is_among_teasers(layout, container) or _is_mostly_links(doc, container, weight, linked):
        return PageGuess.LIST
    prose, listed = weight - linked, _link_weight(layout)
    if is_named_a_list(doc, title):
        stands_alone = prose > _LONG or (is_dated and prose > 3 * _SHORT)
        is_article = stands_alone and prose > 2 * listed
    elif prose >= _LONG:
        is_article = is_dated or layout.headline is not None or prose > listed / 2
    elif prose < (_SHORT if listed > _SHORT else _SHORT / 2):
        return PageGuess.SPARSE if listed < 4 * _SHORT or is_dated else PageGuess.LIST
    elif layout.headline is None:
        is_article = prose > max(listed, 3 * _SHORT)
    elif is_dated or doc.meta.get("og:type") == "article":
        is_article = True
    else:
        is_article = _is_short_article(layout, container, dropped, prose, listed)
    return PageGuess.ARTICLE if is_article else PageGuess.LIST


def _is_short_article(
    layout: PageLayout, container: Box, dropped: set[Box], prose: int, listed: int
) -> bool:
    """Tell a short article from the single paragraph that introduces a list or a form."""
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
    return bool(by_url or LIST_TITLE.fullmatch(title))


def _link_weight(layout: PageLayout) -> int:
    """Return the weight of the teasers and links that are outside the boilerplate."""
    total = 0
    for box, score in layout.scores.items():
        if score.parent is None or layout.scores[score.parent].trust < 1:
            continue
        if score.is_teaser:
            total += box.weight
        elif score.trust == 1 and (not box.has_blocks or box.tag == "a"):
            total += box.linked if box.linked > 0.5 * box.weight else 0
    return total


def _is_among_teasers(layout: PageLayout, container: Box) -> bool:
    if any(layout.scores[box].is_teaser for box in layout.around(container)):
        return True
    own = sum(box.tag == "p" and box.weight - box.linked > _SHORT for box in container.children)
    if role_of(container) is Role.BODY and own > 2:  # a round-up, with words before and after
        return False
    teased, stack = 0, [container]
    while stack:
        box = stack.pop()
        if score := layout.scores.get(box):
            if score.is_teaser:
                teased += box.weight
            elif score.trust >= layout.scores[container].trust:
                stack += box.children
    return teased > 0.6 * container.weight and layout.scores[container].prose < _LONG


# Short news items.
LONG_TITLE = re.compile(r"(?:\S+ ){3}\S|[^\x00-\u2e7f]{8}")  # four words, or eight characters
_LIST_ADDRESS = re.compile(r"/(?:(?:index|list|page)[\w-]*(?:\.\w+)?)?$|[?&/]page[=/]\d", re.I)
_MIN_BELOW = 5  # pages; an article in a folder of its own has at most its later pages there
_SUMMARY = 50  # bytes of text beside a teaser's link


@dataclass(frozen=True, slots=True)
class ShortNews:
    """The element around a short news item, and the boilerplate lines in it."""

    container: Box
    dropped: set[Box]


def find_short_news(doc: Document, layout: PageLayout, is_dated: bool) -> ShortNews | None:
    """Return the few sentences under the headline, if they are an article among many links.

    A section's introduction looks much the same, so the sentences must show more signs of being
    an article than the page shows of being a list.
    """
    if layout.headline is None:
        return None
    following = _following(layout, layout.headline)
    lines = list(takewhile(_is_text, following))
    sentences = [line for line in lines if SENTENCE.search(line.text())]
    rest = following[len(lines) :]
    is_contents = is_manual_heading(layout.headline) and any(line.linked for line in rest)
    if not sentences or is_contents:
        return None
    container = _around_all(layout, sentences)
    of_an_article = (
        len(sentences) > 1,
        is_dated,
        LONG_TITLE.search(layout.headline.text()) is not None,
        not rest or RELATED_LABEL.fullmatch(rest[0].text()) is not None,
        container.tag == "article" and container.linked < container.weight / 2,
    )
    if sum(of_an_article) <= _signs_of_a_list(doc, rest):
        return None
    end = layout.scores[lines[-1]].start
    after = {box for box, m in layout.scores.items() if m.start > end and not box.has_blocks}
    return ShortNews(container, after - {line for line in rest if line.is_bare_paragraph})


def _around_all(layout: PageLayout, lines: list[Box]) -> Box:
    around_first = layout.around(lines[0])[1:]
    box = next(box for box in layout.around(lines[-1]) if box in around_first)
    parent = layout.scores[box].parent
    return parent if parent and box.tag == "section" and is_content(parent) else box


def _following(layout: PageLayout, headline: Box) -> list[Box]:
    """Return the lines after `headline` that are outside the boilerplate, with teasers."""
    start, found = layout.headline_start or 0, []
    for box, score in layout.scores.items():
        if score.is_teaser or (not box.has_blocks and score.trust == 1):
            is_open = score.parent is not None and layout.scores[score.parent].trust == 1
            if is_open and score.start > start and box is not headline:
                found.append(box)
    return found


def _is_text(line: Box) -> bool:
    if line.has_blocks or line.tag in HEADINGS or line.linked > line.weight / 2:
        return False
    if opens_with_title(line):
        return False
    return not (line.linked and line.tag == "li") and not RELATED_LABEL.fullmatch(line.text())


def _signs_of_a_list(doc: Document, rest: list[Box]) -> int:
    summaries = sum(line.weight - line.linked > _SUMMARY for line in rest)
    has_pager = any(PAGE_TURN.fullmatch(line.text()) for line in rest[-3:])
    address = urlsplit(doc.url)._replace(scheme="", netloc="", fragment="").geturl()
    is_folder = _LIST_ADDRESS.search(address) is not None
    is_parent = is_folder and _has_pages_below(doc)
    has_login = doc.tree.css_first("input[type=password i]") is not None
    return 2 * (summaries > 1) + has_pager + is_folder + 2 * is_parent + has_login


def _has_pages_below(doc: Document) -> bool:
    folder = doc.url[: doc.url.rfind("/") + 1]
    urls = {doc.resolve(href.partition("#")[0]) or "" for _, href in doc.anchors}
    return sum(url.startswith(folder) and url != doc.url for url in urls) >= _MIN_BELOW


# Error pages.
MAX_ERROR_PAGE = 700  # bytes of text; a longer page is an article, perhaps about errors
_MAX_UNTITLED_ERROR = 250  # bytes; under a neutral title, only so short a text can be an error

_APOLOGY = (
    r"(?:(?:oops|whoops|sorry|error|http"
    r"|[很非常]*抱歉|对不起|對不起|哎呀|错误|出错[了啦]?|404|410)\W*){0,4}"
)
_THING = r"(?:页面|頁面|网页|網頁|文章|内容|內容|文档|文件|信息|资源|新闻|稿件|帖子|主题|链接)"
_GONE = (
    r"(?:不存在|未找到|[没沒]有?找到|找不到|无法找到|不见|丢失|走丢|已?经?被?(?:发布者|作者)?(?:删除|刪除)"
    r"|已下线|已过期|已失效|因违规无法查看)"
)
_MISSING = (
    rf"(?:[您你]所?要?(?:访问|訪問|查看|请求|浏览|查找|找)的|指定的?|[该此該本])?"
    rf"{_THING}(?:可能|暂时|已经?)?{_GONE}"
    rf"|(?:找不到|未找到|[没沒]有?找到|无法找到)"
    rf"(?:[该此該]|[您你]要的|相关)?{_THING}"
    r"|(?:(?:this|that|the|requested) )*(?:page|article|post|story|content|file|url)"
    r"(?: (?:that )?you(?:.re| are| were| have)? (?:looking for|requested))?"
    r" (?:(?:was |is )?not found|(?:can.?t|can ?not|could ?n.t|could not) be found"
    r"|does(?: not|n.t) exist|no longer exists|(?:is )?(?:no longer |not |un)available"
    r"|(?:has been|was) (?:removed|deleted))"
    r"|we (?:can.?t|can ?not|could ?n.t|could not) (?:seem to )?find "
    r"(?:that|the|this|what)(?: page)?"
)
_MISSING_TITLE = re.compile(
    rf"\W*(?:{_APOLOGY}(?:{_MISSING}|not found|nothing found)(?:[或了啦].{{0,12}})?|{_APOLOGY}404)"
    r"\W*(?:404|error|错误|页面|page)?\W*",
    re.I,
)
_MISSING_TEXT = re.compile(
    rf"(?:^|\n)\W*{_APOLOGY}(?:but )?(?:{_MISSING}|404\W*(?:not found|$))", re.I
)
_BLOCKED_TITLE = re.compile(
    r"\W*(?:just a moment|attention required|access denied|(?:403 )?forbidden|security check"
    r"|are you a (?:robot|human)|(?:robot|bot|human) (?:check|verification)|captcha"
    r"|(?:429 )?too many requests|pardon our interruption|request (?:blocked|rejected)"
    r"|.{0,4}(?:安全|人机|滑动|访问)(?:验证|驗證|检查)|请?(?:输入)?验证码|访问(?:受限|被拒绝|异常|过于频繁)"
    r"|环境异常|网站防火墙|禁止访问)\W*",
    re.I,
)
_BLOCKED_TEXT = re.compile(
    r"(?:verify|confirm|prove) (?:that )?you(?: are|.re) (?:a human|human|not a (?:ro)?bot)"
    r"|checking your browser|unusual traffic from your|enable javascript and cookies to continue"
    r"|complete the (?:security check|captcha)|you have been blocked"
    r"|[您你]的(?:访问|请求|操作|IP).{0,8}(?:频繁|异常|拦截|封禁|限制)|完成验证后即可继续"
    r"|请(?:先?完成(?:下方|以下)?(?:安全|人机)?验证|输入验证码.{0,4}继续|[拖滑]动.{0,4}滑块)",
    re.I,
)
_DOWN_TITLE = re.compile(
    r"\W*(?:(?:(?:web)?site|system|service|is|down for|under|undergoing|temporarily) ){1,4}"
    r"(?:maintenance|unavailable)\W*|\W*maintenance mode\W*"
    r"|\W*(?:we(?:.ll| will) )?be (?:right )?back(?: soon| shortly)?\W*"
    r"|\W*(?:50\d\W*)?(?:(?:internal )?server error|bad gateway|service unavailable|database error"
    r"|error establishing a database connection)\W*"
    r"|\W*(?:网站|網站|系统|系統|站点|本站|服务器)(?:正在)?(?:升级|升級|维护|維護){1,2}中?\W*",
    re.I,
)
_DOWN_TEXT = re.compile(
    r"\b(?:(?:our|this|the) (?:web)?site is|we(?: are|.re)) (?:currently |temporarily )?"
    r"(?:down for|undergoing|under|performing) (?:\w+ ){0,2}maintenance"
    r"|(?:^|[\s，：！])(?:本?网站|本?網站|系统|系統|站点|本站|服务器)"
    r"(?:正在(?:进行)?(?:升级|升級|维护|維護)|(?:升级|升級|维护|維護){1,2}中|繁忙[，,]\s*请稍)"
    r"|^\W*(?:数据库连接|连接数据库)(?:失败|错误)[，。！,.!]",
    re.I | re.M,
)
_TOPIC = re.compile(r"404|captcha|验证码|forbidden|not found", re.I)  # may also head an article
_OWN_HEADLINE = re.compile(r"\S+ \S+ \S|[^\x00-\x7f]{5}")
_CLAUSE_END = re.compile(r"\s*(?:$|[^\w\s]|[或了啦]|or |on this )", re.I | re.M)
_CLAUSE_START = re.compile(
    r"(?:^|[.!,:。！，：])\s*(?:please|(?:we|you) (?:need to|must)|.{0,20}detected)?\s*$",
    re.I | re.M,
)
_CHALLENGE_SCRIPTS = ("_cf_chl_opt", "captcha-delivery.com", "__jsl_clearance", "acw_sc__v2")
_MAX_HEADING = 80  # characters


def error_page_kind(
    doc: Document, headline: str, text: str, is_dated: Callable[[], bool]
) -> ReadingKind | None:
    """Recognise a page that answers 200 but says "not found", "back soon" or "are you human"."""
    size = len(text.encode())
    if size > MAX_ERROR_PAGE:
        return None
    titles = [t for t in (headline, *title_parts(doc.title)) if len(t) <= _MAX_HEADING]
    if _TOPIC.fullmatch(headline) and is_dated():
        return None
    if any(map(_MISSING_TITLE.fullmatch, titles)):
        return ReadingKind.NOT_FOUND
    if any(map(_BLOCKED_TITLE.fullmatch, titles)):
        return ReadingKind.BLOCKED
    # An announcement of maintenance has a date, and the page shown during it has none.
    is_down = _DOWN_TITLE.fullmatch(headline or doc.title) or _DOWN_TEXT.search(text)
    if is_down and not is_dated():
        return ReadingKind.DOWN
    if size > _MAX_UNTITLED_ERROR:
        return None
    # An article with its own headline may quote such a phrase, so there the phrase counts only
    # if it is a whole clause.
    may_quote = _OWN_HEADLINE.search(headline) is not None
    for match in _MISSING_TEXT.finditer(text):
        if not may_quote or _CLAUSE_END.match(text, match.end()):
            return ReadingKind.NOT_FOUND
    for match in _BLOCKED_TEXT.finditer(text):
        if not may_quote or _CLAUSE_START.search(text, 0, match.start()):
            return ReadingKind.BLOCKED
    return ReadingKind.BLOCKED if any(mark in doc.html for mark in _CHALLENGE_SCRIPTS) else None
