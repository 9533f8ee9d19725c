"""Recognises a consent form, a login, a paywall or a password box in front of an article."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborNode

from freshcrawl.extract import boxes
from freshcrawl.extract.boilerplate import is_hidden
from freshcrawl.extract.boxes import Box
from freshcrawl.extract.document import Document

# All in bytes of text.
_MAX_TEASER = 3_000  # a longer text is an article, whatever is offered under it
_MAX_PROMPT = 600  # the words around a form
_MAX_LINE = 240
_MAX_BARE_LINE = 100  # a plain paragraph that is longer is the author's, writing about paywalls
_NEAR = 3  # lines at the end of the text, and elements after it

_SIGN_IN_ADDRESS = re.compile(
    r"(?:[/=]|/wp-|/cookie-)(?:log-?[io]n|logging|sign[_-]?(?:in|up)|register|consent|admin)"
    r"(?:$|[/.?&])",
    re.I,
)
_SIGN_IN_TITLE = re.compile(r"\W*(?:(?:log|sign) ?in\b.{0,30}|.{0,6}(?:登录|登錄|登入))\W*", re.I)
_ABOUT_CONSENT = re.compile(r"cookie|consent|个人信息|隐私|隱私", re.I)
_AGREE = re.compile(r"\W*(?:(?:yes\W+)?(?:i )?(?:accept|agree|allow)\b|.{0,3}(?:同意|接受))", re.I)
_BUTTONS = "button, input[type=submit i], input[type=button i], a[role=button], a[class*=btn]"
_REST = r"(?:全文|全部|完整|剩余|剩餘|余下|本文|此文)"
_PAYWALL = re.compile(
    r"\b(?:for|to) (?:paid |paying |premium |our )?(?:subscribers|members) only"
    r"|\b(?:article|story|post|content) is (?:only |exclusively )?(?:available |reserved )?"
    r"(?:only )?(?:for|to) (?:paid |paying |premium |our )?(?:subscribers|members)"
    r"|^\W*(?:subscriber|member)s?[ -]only\W*$"
    r"|\b(?:subscribe|(?:log|sign) ?(?:in|up)|register|upgrade|become a \w+)(?: \w+){0,4} to "
    r"(?:(?:continue|keep) reading|(?:read|unlock|view) (?:on\b|the (?:rest|full|whole)|this))"
    r"|\bto (?:continue|keep) reading\b.{0,30}(?:subscribe|(?:log|sign) ?(?:in|up)|register)"
    r"|you(?: have|.ve) (?:reached|used) (?:all |your |the ).{0,30}(?:articles?|stories|limit)"
    rf"|(?:订阅|訂閱|付费|付費|购买|登录|登入|会员|會員|VIP).{{0,8}}"
    rf"(?:(?:阅读|閱讀|查看|解锁|解鎖){_REST}|继续阅读|繼續閱讀)"
    r"|(?:本文|此文|本篇|内容|文章).{0,4}(?:仅限|仅供|僅限|为|為)"
    r"(?:付费|付費|订阅|訂閱|会员|會員|VIP).{0,6}(?:阅读|閱讀|可见|查看|专享|內容|内容|文章)"
    r"|登[录錄陆入]\S{0,2}[后後]\S{0,4}(?:可见|可見|查看|阅读|閱讀|浏览)(?:更多|[全本]文|正文)?(?:内容)?\W*$"
    r"|\b(?:must|need to) (?:be (?:logged|signed) in|(?:log|sign) ?in) to (?:read|view|see) "
    r"(?:th(?:is|e (?:rest|full|whole))|more)\b"
    r"|^\W*(?:please )?(?:log|sign) ?in to (?:continue|(?:read|see) (?:more|the rest))"
    r"|^\W*(?:仅限|僅限)(?:付费|订阅|訂閱|会员|會員)",
    re.I,
)
_ASKS_FOR_PASSWORD = re.compile(
    r"password[ -]protected|protected by a? ?password|password is required|enter (?:\w+ )?password"
    r"|密[码碼]保[护護]|[输輸]入.{0,4}密[码碼]|需要密[码碼]|被加密",
    re.I,
)


def is_sign_in_address(url: str) -> bool:
    """Say whether `url` is where a site keeps its login or its consent form."""
    return _SIGN_IN_ADDRESS.search(url, url.find("/", len("https://"))) is not None


def visible_text(doc: Document) -> str:
    return boxes.build(doc.tree.body).text() if doc.tree.body else ""


def hides_article(doc: Document, headline: str, container: Box) -> bool:
    """Say whether `container`, the page's main text, only stands in front of an article."""
    if container.weight - container.linked > _MAX_TEASER:
        return False
    after = list(_following(container.node))
    lines = [*list(_lines(container))[-_NEAR:], *(line for box in after for line in _lines(box))]
    if any(map(_is_paywall, lines)):
        return True
    nodes = [box.node for box in (container, *after) if box.node]
    return _asks_for_password(doc, headline, container, nodes) or _asks_consent(container, nodes)


def _following(node: LexborNode | None) -> Iterator[Box]:
    """Yield the small elements that come straight after `node`, short of the site's own parts."""
    count = 0
    while node is not None and node.tag not in ("body", "main") and count < _NEAR:
        if node.next is None:
            node = node.parent
            continue
        node = node.next
        if node.tag in ("aside", "footer", "nav"):
            return
        if node.is_element_node and node.tag not in boxes.INVISIBLE:
            count += 1
            if len(node.text(strip=True)) < _MAX_PROMPT:
                yield boxes.build(node)


def _lines(box: Box) -> Iterator[Box]:
    if is_hidden(box) or box.tag in ("pre", "blockquote"):
        return
    if box.has_blocks:
        for child in box.children:
            yield from _lines(child)
    elif box.weight:
        yield box


def _is_paywall(line: Box) -> bool:
    most = _MAX_BARE_LINE if line.is_bare_paragraph else _MAX_LINE
    is_title = line.tag == "li" and line.linked
    return line.weight <= most and not is_title and _PAYWALL.search(line.text()) is not None


def _asks_for_password(
    doc: Document, headline: str, container: Box, nodes: list[LexborNode]
) -> bool:
    """A login box beside a short article asks for one too, so the page must also say so."""
    if container.weight > _MAX_PROMPT:
        return False
    if not any(node.css_first("input[type=password i]") for node in nodes):
        return False
    is_login = _SIGN_IN_TITLE.fullmatch(headline) or is_sign_in_address(doc.url)
    return bool(is_login or _ASKS_FOR_PASSWORD.search(container.text()))


def _asks_consent(container: Box, nodes: list[LexborNode]) -> bool:
    """A banner about cookies may lie beside any article, so the text itself must be about them."""
    buttons = (button for node in nodes for button in node.css(_BUTTONS))
    if not any(_AGREE.match(each.text() or each.attrs.sget("value")) for each in buttons):
        return False
    lines = [line for line in _lines(container) if line.weight > line.linked]
    about = sum(line.weight for line in lines if _ABOUT_CONSENT.search(line.text()))
    return about > 0.3 * container.weight
