"""Recognises boilerplate: the menus, advertisements and links that a site puts around an article.

There are three kinds of evidence: an element's tag, class and id; the phrases in a line; and
teasers, the repeated cards or rows that each link to another page.
"""

import re
from collections import Counter
from enum import IntEnum
from functools import lru_cache

from freshcrawl.extract.boxes import HEADINGS, Box


class Role(IntEnum):
    """What an element is for. The higher the value, the less likely it is the article's text."""

    BODY = 0
    PLAIN = 1
    METADATA = 2  # about the article: its byline, date, tags or counters
    BOILERPLATE = 3  # the site's own parts: menus, advertisements, other articles
    COMMENTS = 4


_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_HASH = re.compile(r"\b(?=[a-f]*\d)[a-f\d]{6,}\b")  # `ad6ed79d` is no advertisement
_COMMENTS = frozenset("comment comments commentlist disqus respond replies pinglun cmt".split())
_BOILERPLATE = frozenset(
    "rollover tooltip "
    "ad ads adv advert advertisement advertising adsbygoogle adbox aside banner "
    "breadcrumb breadcrumbs clock consent cookie copyright crumb crumbs cta dfp "
    "disclaimer ewm foot footer gg guanggao hot login masthead menu modal nav navbar "
    "navfooter navheader navigation newsletter outbrain overlay pager pagination player "
    "popular popup prenext prevnext promo qrcode rank ranking recirc recommend "
    "recommended recommendation recommendations related relatedposts share sharebar "
    "sharedaddy shares sharing sidebar signup social sphinxsidebar sponsor sponsored "
    "statement subscribe subscription taboola ticker toolbar trending tuijian weather "
    "xgyd reward donate donation dashang toc eof outdate outdated".split()
)
_METADATA = frozenset(
    "author bio byline clicks counter credit credits "
    "date dateline hits keywords likes meta "
    "metadata postmeta pubtime rating tags time timestamp tools viewcount views vote "
    "wordcount".split()
)
_NEVER_TEXT = _COMMENTS | frozenset(
    "consent cookie copyright disclaimer foot footer modal popup recommend related".split()
)
_BODY_NAME = re.compile(
    r"(?:article|entry|post|story|news|main|media|blog)[-_]{0,2}(?:body|content|text)"
    r"|artibody|trs_editor|zoom|vsb_content|article-entry|markdown-body",
    re.I,
)
# The names that blogs give to exactly what the author wrote.
_AUTHORS_TEXT = re.compile(
    r"(?<!\S)(?:(?:article|entry|post|blog)[-_]{0,2}(?:body|content|text|entry|style)"
    r"|e-content|(?:\w+-)?markdown-body|markdown|prose)(?!\S)",
    re.I,
)
# Names of what sites put into the midst of a text on purpose.
_INSERTS = frozenset(
    "ad ads adv advert advertisement adsbygoogle adbox cta dfp guanggao newsletter outbrain promo "
    "recirc signup sponsored subscribe taboola modal overlay popup rollover tooltip".split()
)
_PARTS_OF_NAMES = frozenset(
    "area article block body box card container content embed entry in inline inner item js link "
    "mid module people post section slot story text top unit widget wrap wrapper".split()
)
# Classes that describe a state or a subject, such as `has-sidebar` and `tag-social-media`.
_NOT_A_ROLE = re.compile(r"(?:has|with|no|is|tag|category|topic|js-no)[-_]|.*[-_](?:with|has)[-_]")
_HIDDEN_STYLE = re.compile(r"display\s*:\s*none|font-size\s*:\s*0(?:px)?\s*(?:;|$)", re.I)
_HIDDEN_CLASSES = frozenset({"sr-only", "screen-reader-text", "visually-hidden", "visuallyhidden"})
_BOILERPLATE_TAGS = frozenset({"nav", "aside", "footer", "menu", "dialog"})
_BOILERPLATE_ROLES = frozenset({"navigation", "complementary", "contentinfo", "banner", "dialog"})
_PERMALINK = re.compile("[¶#§🔗⚓\u200b\ue000-\uf8ff]")  # icon fonts use the private range
FILE = re.compile(
    r"\.(?:pdf|docx?|xlsx?|pptx?|wps|et|ofd|od[tsp]|rtf|txt|csv|zip|rar|7z|gz)(?:$|[?#&\s(（】])"
    r"|down(?:load|file)\w{0,20}(?:\.\w{1,8})?\?|mod=attachment",
    re.I,
)
_CHAPTERS = ("chapter", "appendix", "preface")  # DocBook
_MAX_NAMES = 300  # characters
_REACH = 24  # how many elements and spaces away a neighbouring paragraph is looked for


def role_of(box: Box) -> Role:
    """Return the role that the markup claims for `box`."""
    attrs = box.attrs
    if not attrs or box.is_misnamed:
        return Role.BOILERPLATE if box.tag in _BOILERPLATE_TAGS else Role.PLAIN
    if attrs.get("itemprop") == "articleBody":
        return Role.BODY
    aria, classes = attrs.get("role"), attrs.get("class") or ""
    if aria == "note" or "footnote" in classes:
        return Role.PLAIN
    if box.tag in _BOILERPLATE_TAGS or aria in _BOILERPLATE_ROLES:
        return Role.BOILERPLATE
    role = _role_named(classes[:_MAX_NAMES])
    if (name := attrs.get("id")) and "." not in name:
        by_id = _role_named(name[:_MAX_NAMES])
        if by_id is not Role.PLAIN and not _is_bookmark(box, name):
            return by_id if role is Role.PLAIN else max(role, by_id)
    return role


@lru_cache(maxsize=8192)
def _role_named(names: str) -> Role:
    tokens = [token for token in names.split() if not _NOT_A_ROLE.match(token)]
    if any(_BODY_NAME.fullmatch(token) for token in tokens):
        return Role.BODY
    words = _words(" ".join(tokens))
    if not words.isdisjoint(_COMMENTS):
        return Role.COMMENTS
    if not words.isdisjoint(_BOILERPLATE):
        return Role.BOILERPLATE
    if not words.isdisjoint(_METADATA):
        return Role.METADATA
    return Role.BODY if _BODY_NAME.search(names) else Role.PLAIN


def _words(names: str) -> set[str]:
    return {word.lower() for word in _WORD.findall(_HASH.sub(" ", names))}


def doubtful_words(box: Box) -> set[str]:
    """Return the words in the class and id of `box` that suggest boilerplate but do not prove it.

    `sidebar` names a sidebar, but `sidebar-grid` and `newsletter-text` may well hold an article.
    """
    if (
        box.tag in _BOILERPLATE_TAGS
        or box.attrs.get("role") in _BOILERPLATE_ROLES
        or is_hidden(box)
    ):
        return set()
    names = f"{box.attrs.get('class') or ''} {box.attrs.get('id') or ''}"[:_MAX_NAMES]
    words = _words(names) & (_BOILERPLATE | _METADATA | _COMMENTS)
    is_plain = not words.isdisjoint(names.lower().split()) or not words.isdisjoint(_NEVER_TEXT)
    return set() if is_plain else words


def is_named_an_insert(box: Box) -> bool:
    """Say whether a class or id calls `box` an advertisement or a pop-up, and nothing else."""
    names = f"{box.attrs.get('class') or ''} {box.attrs.get('id') or ''}"[:_MAX_NAMES].split()
    return any(
        not words.isdisjoint(_INSERTS) and words <= _INSERTS | _BOILERPLATE | _PARTS_OF_NAMES
        for words in map(_words, names)
    )


def is_named_a_player(box: Box) -> bool:
    """Say whether `box` is boilerplate only for being called a player or a social embed."""
    words = _words(f"{box.attrs.get('class')} {box.attrs.get('id')}"[:_MAX_NAMES])
    return box.tag not in _BOILERPLATE_TAGS and words & _BOILERPLATE <= {"player", "social"}


def is_prose_despite_name(box: Box, parent: Box, index: int) -> bool:
    """Say whether `box`, at `index` in `parent`, is a passage of a text whatever it is named.

    It is if it reads as prose, and has prose before and after it or is named after its heading.
    """
    if (
        box.linked > box.weight / 3
        or box.tag in _BOILERPLATE_TAGS
        or box.attrs.get("role") in _BOILERPLATE_ROLES
    ):
        return False
    before = parent.parts[max(0, index - _REACH) : index]
    after = parent.parts[index + 1 : index + _REACH]
    is_in_midst = all(any(_is_passage(part, box) for part in side) for side in (before, after))
    is_placed = _is_named_after_heading(box) or (is_in_midst and not is_named_an_insert(box))
    return is_placed and _reads_as_prose(box)


def _reads_as_prose(box: Box) -> bool:
    lines = [line for line in box.walk() if line.weight and line.is_block and not line.has_blocks]
    if any(role_of(line) > Role.PLAIN for line in lines if line is not box):
        return False  # a comment has an author and a date, and a caption has a credit
    if box.tag in HEADINGS:
        return RELATED_LABEL.fullmatch(box.text()) is None and not SITE_LINE.match(box.text())
    texts = [line.text() for line in lines if line.tag not in HEADINGS and not is_caption(line)]
    if any(CALL_TO_ACTION.search(text) or RELATED_LABEL.match(text) for text in texts):
        return False
    return any(SENTENCE.search(text) and not SITE_LINE.match(text) for text in texts)


def _is_named_after_heading(box: Box) -> bool:
    """Say whether the id is the words of the box's heading, as generators make it."""
    heading = next((child for child in box.children[:3] if child.tag in HEADINGS), None)
    if heading is None:
        return False
    words = _words((box.attrs.get("id") or "")[:_MAX_NAMES])
    if len(words) < 2 or words <= _BOILERPLATE | _COMMENTS | _PARTS_OF_NAMES:
        return False
    is_label = _role_named(box.attrs.get("class") or "") > Role.PLAIN or "posts" in words
    return not is_label and words == _words(heading.text())


def _is_passage(part: Box | str, like: Box) -> bool:
    if isinstance(part, str):
        return SENTENCE.search(part.strip()) is not None
    if part.tag not in ("p", "pre", "section") or role_of(part) > Role.PLAIN:
        return False
    if part.linked >= part.weight / 2:
        return False
    if part.tag == "p":
        return SENTENCE.search(part.text()) is not None or part.weight > _MAX_BEFORE_HEADING
    return part.tag == "pre" or part.tag == like.tag == "section"


def _is_bookmark(box: Box, name: str) -> bool:
    """Say whether the id is made from a heading, as for a manual's section on comments."""
    if box.tag in HEADINGS or box.tag in ("a", "dt"):
        return True
    heading = next((child for child in box.children[:4] if child.tag in HEADINGS), None)
    return heading is not None and any(
        inner.attrs.get("href") == f"#{name}" for inner in heading.children
    )


def is_landmark(box: Box) -> bool:
    """Say whether `box` is marked as a whole article, or as the page's main part."""
    return box.tag in ("article", "main") or box.attrs.get("role") == "main"


def is_content(box: Box) -> bool:
    """Say whether the markup claims that `box` holds the page's own text."""
    return is_landmark(box) or role_of(box) is Role.BODY or box.attrs.get("class") in _CHAPTERS


def is_authors_text(box: Box) -> bool:
    """Say whether the markup claims that `box` holds what the author wrote, and no more."""
    attrs = box.attrs
    names = f"{attrs.get('class')} {attrs.get('id')}"[:_MAX_NAMES]
    return attrs.get("itemprop") == "articleBody" or _names_authors_text(names)


@lru_cache(maxsize=8192)
def _names_authors_text(names: str) -> bool:
    return _AUTHORS_TEXT.search(names) is not None


def is_file_link(link: Box) -> bool:
    """Say whether `link` leads to a document or an archive, and not to a page."""
    return any(FILE.search(text) for text in (link.attrs.get("href") or "", link.text()))


def is_permalink(box: Box) -> bool:
    """Say whether `box` is the ¶ or # that manuals put beside a heading."""
    return box.tag == "a" and box.weight <= 4 and _PERMALINK.fullmatch(box.text()) is not None


def is_manual_heading(heading: Box) -> bool:
    """Say whether `heading` can be linked to, as Sphinx, DocBook and their like arrange."""
    return any(
        is_permalink(child) or (child.tag == "a" and "id" in child.attrs and not child.linked)
        for child in heading.children
    )


def is_caption(box: Box) -> bool:
    """Say whether `box` is marked as the caption of a picture."""
    return box.tag == "figcaption" or "caption" in (box.attrs.get("class") or "").lower()


def is_hidden(box: Box) -> bool:
    """Say whether a reader does not see `box`. Sites hide watermarks and dialogs so."""
    attrs = box.attrs
    if not attrs:
        return False
    if (style := attrs.get("style")) and (match := _HIDDEN_STYLE.search(style)):
        # A font size of 0 around other elements only closes the gaps between them.
        return match[0][0] in "dD" or not box.children
    classes = attrs.get("class")
    return "hidden" in attrs or bool(classes and _names_hidden(classes[:_MAX_NAMES]))


@lru_cache(maxsize=8192)
def _names_hidden(classes: str) -> bool:
    return not _HIDDEN_CLASSES.isdisjoint(classes.split())


# Phrases that sites put in and around articles, in Chinese and English.
_COUNT = r"\d[\d,.]*[万kw]?\+?"
_SITE_LINES = (
    r"(?:本文)?原标题\s*[:：]",
    r"(?:(?:本文)?来源.{0,30})?[(（]?(?:责任|責任|本文|值班)?(?:编辑|編輯|责编|責編|校对|审核)\s*[:：/|丨]",
    r"(?:[上下]一[篇条條则]|分享[到至]|标签|標籤|关键[词字]|点击进入专题)\s*[:：]",
    r"(?:您?的?当前|您?现在的?|您的|所在)位置\s*[:：]",
    r"(?:(?:打印本[页文]|关闭窗口|返回顶部|返回列表|[广廣]告|分享|收藏|纠错)\W*)+$",
    r"扫一扫在手机|(?:当前|现在)时间\s*[:：]|版权所有|\+1$",
    rf"(?:阅读|閱讀|浏览|瀏覽|点击|點擊|访问|人气|评论)(?:量|次?[数數])?\W{{0,3}}{_COUNT}\s*[次人]?\W*$",
    r"(?:阅读|浏览|点击|访问)(?:量|次?数)\W*$",  # a script fills in the number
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
    r"(?:(?:本文|全文|文章)?(?:总?字[数數](?:统计|总计)?|共计?|约)\W{0,3}约?\s*\d[\d,.]*\s*[k千万]?\s*个?字?\W*"
    r"|\d[\d,.]*\s*[k千万]?\s*(?:字|words)\W*|word count\W+\d[\d,.]*k?\W*)?"
    r"(?:(?:预计|大约)?(?:[阅閱][读讀]|读完)(?:本文|全文|完)?(?:时[长间]|時[長間]|预计|大[约概]|约|需要?|用时|\W)*"
    r"\d+\s*分[钟鐘]?|(?:estimated )?read(?:ing)? time\W+\d+ ?min\w*|\d+[ -]?min\w* read"
    r"|\d+\s*分[钟鐘](?:阅读|读完))\W*$",
    rf"(?:本文|全文|文章)?总?字[数數](?:统计|总计)?\W{{0,3}}{_COUNT}\s*字?\W*$"
    rf"|(?:本文|全文)[共约计\s]+{_COUNT}\s*个?字\W*$|word count\W+{_COUNT}$|{_COUNT} words$",
    r"(?:(?:本文)?(?:最[后後近]|上次)(?:更新|修改|编辑)(?:于|於|时间|日期)?"
    r"|last (?:updated|modified|edited)(?: on| at)?)\W{0,3}(?:\w{3,9}\.? )?\d.{0,28}$",
    r"(?:复制代码|copy code|本文结束.{0,16}|(?:打赏|赞赏)(?:作者|支持)?)\W*$",
    r"(?:本文|文章)(?:作者|链接|連結|标题)\s*[:：]|post (?:author|link)\s*:",
    r"(?:copyright\s*)?©|copyright\W{1,3}\d{4}",
)
# A short line that belongs to the site wherever it is.
SITE_LINE = re.compile(rf"[\W_]{{0,3}}(?:{'|'.join(_SITE_LINES)})", re.I)
DISCLAIMER = re.compile(
    r"\W{0,3}(?:免[责責]|特别|版[权權])(?:声明|聲明)\s*[:：】]"
    r"|this document is subject to copyright",
    re.I,
)
# A theme's warning that a post is old. It counts days, so it would change the body daily.
AGE_WARNING = re.compile(
    r".{0,24}(?:本文|文章).{0,8}(?:更新|修改|编辑|发[布表]|写).{0,40}"
    r"(?:\d\s*[天年月日]|\d{4}[-/.]\d|[天年月周时]前).{0,40}"
    r"(?:过时|過時|过期|失效|[改变]变|变化|不再适用|时效)"
    r"|.{0,24}this (?:post|article|page) was (?:last )?(?:updated|modified|written|published)"
    r".{0,80}(?:out ?dated|out of date|no longer|have changed)"
    r"|it has been \d+ days since the last update",
    re.I,
)
# The start of a line, or a whole heading, that points to other articles.
RELATED_LABEL = re.compile(
    r"\W{0,3}(?:related(?: \w+)?|read (?:more|also|next)|also(?: read| on \S+)?"
    r"|see (?:also|more)|watch"
    r"|more(?: (?:from|on|great) [^:]{1,25}| stories)?|don.t miss|recommended(?: \w+){0,2}"
    r"|you (?:may|might) (?:also )?like|(?:previous|next)(?: article| post| story)?"
    r"|(?:相[关關]|延伸|推[荐薦]|更多|[热熱][门門]|此前|往期)\w{0,4}|猜你喜[欢歡]|[上下]一[篇条條])"
    r"\s*(?:[:：>»】|]|\W*$)",
    re.I,
)
# A call to subscribe or follow, which is boilerplate if it ends an article and holds a link.
CALL_TO_ACTION = re.compile(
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
PAGE_TURN = re.compile(r"\W*(?:[上下]一[页頁]|(?:next|previous) page)\W*", re.I)
_PAGER_WORD = (
    r"[上下前后後]一?[页頁]|[首尾末][页頁]|[余餘]下全文|[阅閱][读讀]全文|全文|本文|分[页頁]|[导導]航"
    r"|[共第页頁]|prev(?:ious)?|next|first|last|pages?|of"
)
# A pager has only such words, numbers and marks, and either one of the words or "1 2".
PAGER = re.compile(rf"(?:[\W\d]|{_PAGER_WORD})*+", re.I)
PAGING = re.compile(rf"{_PAGER_WORD}|^\W*1\W*2", re.I)


# Teasers.
_MIN_TEASERS = 3  # or two, if they are <article> elements
# In bytes of text.
_MAX_PLAIN_TEASER = 900  # one with a linked heading may be a whole post
_TITLE_LINK = 12  # four Chinese characters, or two words
_MAX_LABEL = 25  # a date or a category, which may precede the title
_MAX_BEFORE_HEADING = 120
_AFTER_TITLE = re.compile(r"\s*(?:$|[-–—:：|·(（\[\d])")
_OPENS_AN_APP = re.compile(r"(?!https?:|javascript:)[a-z-]+:", re.I)  # mailto:, whatsapp:
_READ_MORE = re.compile(
    r"\W*(?:read more|continue reading|阅读全文|阅读更多|查看详情|详细)\W*", re.I
)


def signature(box: Box) -> tuple[str, str]:
    """Return what boxes made by one template share: the tag and the first class."""
    classes = (box.attrs.get("class") or "").split(maxsplit=1)
    return box.tag, classes[0].rstrip("0123456789") if classes else ""


def teasers_in(box: Box) -> set[Box]:
    """Return the children of `box` that are alike and each begin with a link to another page."""
    linking = [
        child
        for child in box.children
        if child.linked
        and (child.linked < child.weight or child.has_blocks)
        and child.tag != "p"
        and child.is_block
        and child.weight < 0.8 * box.weight
    ]
    led = [child for child in linking if _is_led_by_link(child)] if len(linking) > 1 else []
    if len(led) < 2:
        return set()
    bodies = [c for c in led if c.node and c.node.css_first("[itemprop=articleBody]")]
    if len(bodies) == 1:  # on a list, every teaser would have one
        led.remove(bodies[0])
    alike = Counter(signature(child) for child in box.children if child.weight)
    common = {
        key
        for key, count in Counter(map(signature, led)).items()
        if count >= _MIN_TEASERS - (key[0] == "article") and count >= 0.6 * alike[key]
    }
    # An article's body may follow the template of the small boxes around it.
    heaviest = max(
        _MAX_PLAIN_TEASER, 10 * sorted(child.weight for child in led)[(len(led) - 1) // 2]
    )
    return {child for child in led if signature(child) in common and child.weight <= heaviest}


def is_linked_heading(box: Box) -> bool:
    """Say whether `box` is a heading that is all a link to another page."""
    return box.tag in HEADINGS and box.linked > 0.7 * box.weight and leads_away(box)


def opens_with_title(line: Box) -> bool:
    """Say whether `line` begins with a link to another page, which is not part of a sentence."""
    if not line.linked:
        return False
    first = next(box for box in line.walk() if box.tag == "a" and box.linked)
    title, text = first.text(), line.text()
    if first.weight < _TITLE_LINK or not text.startswith(title) or not leads_away(first):
        return False
    return (
        line.tag in ("li", "td")
        or _AFTER_TITLE.match(text, len(title)) is not None
        or any(child.tag == "br" for child in line.children)
    )


def leads_away(box: Box) -> bool:
    """Say whether `box` holds a link to a page, rather than to a place in one."""
    references = (inner.attrs.get("href") or "#" for inner in box.walk() if inner.tag == "a")
    return any("#" not in href and not _OPENS_AN_APP.match(href) for href in references)


def _is_led_by_link(box: Box) -> bool:
    if box.weight <= _MAX_PLAIN_TEASER and _ends_with_read_more(box):
        return True
    before = 0
    for inner in box.walk():
        if inner.tag == "a" and inner.has_blocks and inner.weight >= _TITLE_LINK:
            return leads_away(inner)
        if inner.tag in HEADINGS and inner.weight:
            return is_linked_heading(inner)
        before += inner.weight
        for child in inner.children:
            before -= child.weight
        if before > _MAX_BEFORE_HEADING:
            break
    return box.weight <= _MAX_PLAIN_TEASER and box.tag != "dl" and _starts_with_link(box)


def _ends_with_read_more(box: Box) -> bool:
    while not (box.tag == "a" and "href" in box.attrs):
        box = next(child for child in reversed(box.children) if child.linked)
    return box.weight < _MAX_LABEL and _READ_MORE.fullmatch(box.text()) is not None


def _starts_with_link(box: Box) -> bool:
    """Say whether a title link comes before any sentence, on a line of its own."""
    for part in box.parts:
        if isinstance(part, str):
            if len(part.strip().encode()) > _MAX_LABEL:
                return False
        elif part.tag == "a" and part.weight >= _TITLE_LINK:
            own = sum(len(text.strip().encode()) for text in box.parts if isinstance(text, str))
            stands_alone = own <= _MAX_LABEL or any(child.tag == "br" for child in box.children)
            return stands_alone and leads_away(part)
        elif part.linked >= _TITLE_LINK:
            return _starts_with_link(part)
        elif part.weight > _MAX_LABEL:
            return False
    return False
