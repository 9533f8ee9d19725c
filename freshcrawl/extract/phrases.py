"""Lines that sites put in and around articles, in Chinese and English."""

import re

_COUNT = r"\d[\d,.]*[万kw]?\+?"
_SITE_LINES = (
    r"(?:本文)?原标题\s*[:：]",
    r"(?:(?:本文)?来源.{0,30})?[(（]?(?:责任|責任|本文|值班)?(?:编辑|編輯|责编|責編|校对|审核)\s*[:：/|丨]",
    r"(?:[上下]一[篇条條则]|分享[到至]|标签|標籤|关键[词字]|点击进入专题)\s*[:：]",
    r"(?:您?的?当前|您?现在的?|您的|所在)位置\s*[:：]",
    r"(?:(?:打印本[页文]|关闭窗口|返回顶部|返回列表|[广廣]告|分享|收藏|纠错)\W*)+$",
    r"扫一扫在手机|(?:当前|现在)时间\s*[:：]|版权所有|\+1$",
    rf"(?:阅读|閱讀|浏览|瀏覽|点击|點擊|访问|人气|评论)(?:量|次?[数數])?\W{{0,3}}{_COUNT}\s*[次人]?\W*$",
    rf"{_COUNT}\s*[次人](?:阅读|浏览|点击)\W*$",
    r"(?:advert(?:isement)?|sponsored|share(?: this\b.{0,12})?|like this(?: story\?.{0,30})?"
    r"|loading|comments)\W*$",
    r"(?:story|article) continues (?:below|after)|(?:image|photo) \d+ of \d+$",
    rf"(?:page )?(?:views?|view count|viewed|hits|visitors?|reads?|comments)"
    rf"\W{{1,3}}{_COUNT}(?: times)?\W*$",
    rf"{_COUNT} (?:views|hits|reads|comments|shares|visitors)\W*$",
    r"(?:(?:page )?(?:generated|rendered|served)(?: at| on| in|:)"
    r"|(?:current|server|local) time:?|now:) .{0,24}\d(?: ?\w{1,7})?\W*$",
    r"(?:\d{4}-\d\d-\d\d[ T])?\d\d:\d\d:\d\d[\d.Z]*$",
    r"(?:tags|tagged|filed under|posted in|advertisement|ad|sponsored|[广廣]告)\s*[:：]",
    r"(?:copyright\s*)?©|copyright\W{1,3}\d{4}",
)
# A short line that belongs to the site wherever it stands.
SITE_LINE = re.compile(rf"[\W_]{{0,3}}(?:{'|'.join(_SITE_LINES)})", re.I)
NOTICE = re.compile(
    r"\W{0,3}(?:免[责責]|特别|版[权權])(?:声明|聲明)\s*[:：】]"
    r"|this document is subject to copyright",
    re.I,
)
# The start of a line, or a whole heading, that points to other articles.
POINTER = re.compile(
    r"\W{0,3}(?:related(?: \w+)?|read (?:more|also|next)|also(?: read| on \S+)?"
    r"|see (?:also|more)|watch"
    r"|more(?: (?:from|on|great) [^:]{1,25}| stories)?|don.t miss|recommended(?: \w+){0,2}"
    r"|you (?:may|might) (?:also )?like|(?:previous|next)(?: article| post| story)?"
    r"|(?:相[关關]|延伸|推[荐薦]|更多|[热熱][门門]|此前|往期)\w{0,4}|猜你喜[欢歡]|[上下]一[篇条條])"
    r"\s*(?:[:：>»】|]|\W*$)",
    re.I,
)
# An appeal to the reader, which is the site's when it closes an article and holds a link.
APPEAL = re.compile(
    r"\b(?:subscribe (?:to|now|here|for)|sign up (?:for|to|here)|our (?:\w+ ){0,2}newsletters?"
    r"|follow (?:us|him|her|@\w+|\w+ \w+|\w+) on (?:twitter|facebook|instagram)"
    r"|follow (?:us|him|her) @"
    r"|join our|click here|we may (?:earn|get|receive))"
    r"|(?:扫码|扫描二维码|长按.{0,6})关注|点击.{0,6}下载",
    re.I,
)
BYLINE = re.compile(
    r"^\W{0,3}(?:by\s|posted|published|updated|written by)"
    r"|(?:来源|來源|作者|时间|時間|日期|字号)\s*[:：]"
    r"|\d{4}\s?[-/年.]\s?\d\d?\s?[-/月.]\s?\d|\d:\d\d|\b\d\d?,? \d{4}|\d\d? \w+ \d{4}",
    re.I,
)
SENTENCE = re.compile(r"[。！？]|\w{3}[.!?][\"”’)]?$|: [a-z]+ [a-z]+")
TURN = re.compile(r"\W*(?:[上下]一[页頁]|(?:next|previous) page)\W*", re.I)
_PAGER_WORD = (
    r"[上下前后後]一?[页頁]|[首尾末][页頁]|[余餘]下全文|[阅閱][读讀]全文|全文|本文|分[页頁]|[导導]航"
    r"|[共第页頁]|prev(?:ious)?|next|first|last|pages?|of"
)
# A pager has only such words, numbers and marks, and either one of the words or "1 2".
PAGER = re.compile(rf"(?:[\W\d]|{_PAGER_WORD})*+", re.I)
PAGING = re.compile(rf"{_PAGER_WORD}|^\W*1\W*2", re.I)
