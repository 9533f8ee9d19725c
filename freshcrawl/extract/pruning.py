"""Decides which elements inside an article's container are not part of the article."""

import re

from freshcrawl.extract.boxes import HEADINGS, Box
from freshcrawl.extract.layout import Layout
from freshcrawl.extract.names import Role, is_hidden, role_of

_MAJOR_SHARE = 0.5  # of the container's text: what holds so much is the article, whatever its name
_SHORT_LINE = 160  # bytes
_MAX_NOTICE = 700  # bytes
_MAX_LEAD_IN = 600  # bytes of breadcrumbs and labels before a headline
_VERBATIM = frozenset({"pre", "code", "table", "blockquote", "dl"})

_PAGER_WORDS = re.compile(
    r"[上下前后後]一?[页頁]|[首尾末][页頁]|[余餘]下全文"
    r"|[阅閱][读讀]全文|全文|本文|分[页頁]"
    r"|[导導]航|[共第页頁]"
    r"|prev(?:ious)?|next|first|last|pages?|of|\d+|[\W_]",
    re.I,
)
# Lines that belong to the site wherever they stand.
_SITE_LINE = re.compile(
    r"[\W_]{0,3}(?:"
    r"(?:本文)?原标题\s*[:：]"
    r"|(?:责任|責任|本文|值班)?(?:编辑|編輯|责编|責編|校对|审核)\s*[:：/|丨]"
    r"|[上下]一[篇条條则]\s*[:：]|(?:分享到|分享至|标签|標籤|关键词|关键字)\s*[:：]"
    r"|(?:您?的?当前|您?现在的|您的|所在)位置"
    r"|(?:打印本页|关闭窗口|返回顶部|返回列表|广告|廣告)\W*$"
    r"|(?:阅读|閱讀|浏览|瀏覽|点击|點擊|访问|人气|评论)"
    r"(?:量|数|數|次数|次數)?\W{0,3}\d[\d,.万]*\s*[次人]?\W*$"
    r"|(?:当前|现在|北京)时间\s*[:：]|\d+\s*[次人](?:阅读|浏览|点击)\W*$"
    r"|(?:advertisement|sponsored|share(?: this\b.{0,12})?|like this|loading|comments)\W*$"
    r"|(?:page )?(?:views?|viewed|hits|visitors?|reads?|comments)\W{1,3}\d[\d,.]*(?: times)?\W*$"
    r"|\d[\d,.]*k? (?:views|hits|reads|comments|shares|visitors)\W*$"
    r"|(?:(?:page )?(?:generated|rendered|served)|(?:current|server|local) time|now)\b.{0,24}\d:\d\d"
    r"|(?:tags|tagged|filed under|posted in|advertisement)\s*:"
    r"|(?:copyright\s*)?©|copyright \d{4}|版权所有"
    r")",
    re.I,
)
_NOTICE = re.compile(r"\W{0,3}(?:免责|免責|特别|版权|版權|郑重)(?:声明|聲明)\s*[:：】]")
_POINTER = re.compile(
    r"\W{0,3}(?:related|read (?:more|also|next)|also read|see (?:also|more)\s*:|more\b|don.t miss"
    r"|recommended|you (?:may|might)|watch\s*:|(?:previous|next)\b|back to"
    r"|相[关關]|延伸[阅閱]|推[荐薦]|更多|猜你|[热熱][门門]|返回|[上下]一[篇条條])",
    re.I,
)
_BYLINE = re.compile(
    r"^\W{0,3}(?:by\s|posted|published|updated|written by)|(?:来源|來源|作者|时间|時間|日期|字号)\s*[:：]"
    r"|\d{4}\s?[-/年.]\s?\d\d?\s?[-/月.]\s?\d|\d:\d\d|\b\d\d?,? \d{4}|\d\d? \w+ \d{4}",
    re.I,
)
_SENTENCE_END = re.compile(r"[。！？]|\w{3}[.!?][\"”’)]?$")


def never_content(container: Box, title: str) -> set[Box]:
    """Return what is left out even where a source's selector chose the container.

    That is hidden text, the pager, the anchors beside headings, and the headline itself.
    """
    dropped = set()
    stack = container.children[:]
    while stack:
        box = stack.pop()
        if (
            (box.attrs and is_hidden(box) and box.weight < _MAJOR_SHARE * container.weight)
            or (box.linked and (is_permalink(box) or _is_pager(box)))
            or (box.tag in HEADINGS and _repeats(box, title))
        ):
            dropped.add(box)
        elif box.tag not in ("pre", "table") or box.weight > _MAJOR_SHARE * container.weight:
            stack += box.children
    return dropped


def is_permalink(box: Box) -> bool:
    """Say whether `box` is the ¶ or # that manuals put beside a heading."""
    return box.tag == "a" and box.weight <= 4 and box.text() in ("¶", "#", "§", "🔗", "\u200b")


def _repeats(heading: Box, title: str) -> bool:
    return heading.weight <= len(title) * 4 + 4 and heading.text().rstrip("¶# ") == title


def _is_pager(box: Box) -> bool:
    if box.weight > 2 * _SHORT_LINE or box.media:
        return False
    if not box.is_block:
        return box.tag == "a" and box.weight == 9 and box.text() in ("上一页", "下一页")
    return not _PAGER_WORDS.sub("", box.text())


def furniture(container: Box, layout: Layout) -> set[Box]:
    """Return the site's own elements inside a container that was found with no selector."""
    dropped: set[Box] = set()
    _mark(container, container.weight * _MAJOR_SHARE, layout, dropped)
    _trim_start(container, layout, dropped)
    _trim_end(container, dropped)
    return dropped


def _mark(box: Box, major: float, layout: Layout, dropped: set[Box]) -> None:
    previous = None
    for child in box.children:
        if child.weight <= major and _is_furniture(child, box, layout):
            dropped.add(child)
            if previous and _is_label(previous):
                dropped.add(previous)
        elif child.children and (child.tag not in _VERBATIM or child.weight > major):
            _mark(child, major, layout, dropped)
        if previous and child.linked > 0.6 * child.weight and _is_label(previous):
            dropped.update((previous, child))
        if child.weight:
            previous = child


def _is_label(box: Box) -> bool:
    return box.weight < 40 and box.is_block and _POINTER.match(box.text()) is not None


def _is_furniture(box: Box, parent: Box, layout: Layout) -> bool:
    role = role_of(box)
    if not box.is_block:
        # Inside a sentence, a name such as `date` or `author` marks words of the article.
        in_sentence = not parent.has_blocks and parent.weight - box.weight > 20
        return role >= (Role.FURNITURE if in_sentence else Role.DETAIL) and box.tag != "code"
    if role >= Role.FURNITURE:
        return not _is_embedded(box)
    if role is Role.DETAIL and box.weight < _MAX_NOTICE:
        return True
    if box.tag == "form" or (box.tag == "header" and parent.tag == "body" and box.linked):
        return True
    measure = layout.measures.get(box)
    if measure and measure.is_teaser and box.tag not in ("li", "tr") and box.weight < _MAX_NOTICE:
        return True
    return 0 < box.weight < _MAX_NOTICE and not box.has_blocks and _is_site_line(box)


def _is_embedded(box: Box) -> bool:
    """Say whether a box named like furniture holds a quotation or code from the article."""
    return any(inner.tag in ("blockquote", "pre") for inner in box.walk()) and (
        role_of(box) is not Role.COMMENTS
    )


def _is_site_line(box: Box) -> bool:
    text = box.text()
    if box.weight <= _SHORT_LINE and box.tag not in HEADINGS and _SITE_LINE.match(text):
        return True
    return bool(_NOTICE.match(text) or (box.linked > box.weight / 2 and _POINTER.match(text)))


def _trim_start(box: Box, layout: Layout, dropped: set[Box]) -> None:
    """Drop the headline, the little that precedes it, and the byline that follows it."""
    headline = layout.measures.get(layout.headline) if layout.headline else None
    lead_in = headline.start if headline else 0
    if lead_in - layout.measures[box].start > _MAX_LEAD_IN:
        lead_in = 0
    for part in box.parts:
        if isinstance(part, str):
            if len(part.strip().encode()) > _SHORT_LINE / 2:
                return
            continue
        measure = layout.measures.get(part)
        if part in dropped or not part.weight:
            continue
        if (
            part is layout.headline
            or (measure and measure.start + part.weight <= lead_in)
            or _is_byline(part)
            or (_is_links(part) and part.weight < _MAX_NOTICE)
        ):
            dropped.add(part)
        else:
            if measure and part.has_blocks and part.tag not in _VERBATIM:
                _trim_start(part, layout, dropped)
            if part.weight > _SHORT_LINE and not dropped.issuperset(part.children or [box]):
                return


def _is_byline(box: Box) -> bool:
    if box.weight > _SHORT_LINE or box.media or box.tag in _VERBATIM or box.tag in HEADINGS:
        return False
    text = box.text()
    return _BYLINE.search(text) is not None and not _SENTENCE_END.search(text)


def _is_links(box: Box) -> bool:
    return box.is_block and box.linked > 0.7 * box.weight and box.tag not in _VERBATIM


def _trim_end(box: Box, dropped: set[Box]) -> None:
    """Drop the lists of links that follow the last paragraph, with their headings."""
    after_links = False
    for part in reversed(box.parts):
        if isinstance(part, str):
            if len(part.strip().encode()) > _SHORT_LINE / 2:
                return
        elif part in dropped or not part.weight:
            after_links = after_links or part.weight > 0
        elif _is_links(part) or (after_links and part.tag in HEADINGS):
            dropped.add(part)
            after_links = True
        else:
            return
