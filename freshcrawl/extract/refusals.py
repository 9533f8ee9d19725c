"""Recognises pages that answer 200 and say "not found", "back soon" or "prove you are human"."""

import re
from collections.abc import Callable

from freshcrawl.extract.base import ReadingKind
from freshcrawl.extract.document import Document
from freshcrawl.extract.titles import title_parts

MAX_NOTICE = 700  # bytes of text; a longer page is an article, perhaps about such notices
_BRIEF = 250  # bytes; under a neutral title, only so short a text can be a notice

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


def refusal(
    doc: Document, headline: str, text: str, is_dated: Callable[[], bool]
) -> ReadingKind | None:
    """Return the kind of notice that a page with this headline and main text is, if any."""
    size = len(text.encode())
    if size > MAX_NOTICE:
        return None
    titles = [t for t in (headline, *title_parts(doc.title)) if len(t) <= _MAX_HEADING]
    if _TOPIC.fullmatch(headline) and is_dated():
        return None
    if any(map(_MISSING_TITLE.fullmatch, titles)):
        return ReadingKind.NOT_FOUND
    if any(map(_BLOCKED_TITLE.fullmatch, titles)):
        return ReadingKind.BLOCKED
    # An announcement of maintenance has a date, and the page that stands in meanwhile has none.
    is_down = _DOWN_TITLE.fullmatch(headline or doc.title) or _DOWN_TEXT.search(text)
    if is_down and not is_dated():
        return ReadingKind.DOWN
    if size > _BRIEF:
        return None
    # Under a headline of its own, a text may speak of such notices. One that is a notice says it
    # as a clause to itself.
    may_quote = _OWN_HEADLINE.search(headline) is not None
    for match in _MISSING_TEXT.finditer(text):
        if not may_quote or _CLAUSE_END.match(text, match.end()):
            return ReadingKind.NOT_FOUND
    for match in _BLOCKED_TEXT.finditer(text):
        if not may_quote or _CLAUSE_START.search(text, 0, match.start()):
            return ReadingKind.BLOCKED
    return ReadingKind.BLOCKED if any(mark in doc.html for mark in _CHALLENGE_SCRIPTS) else None
