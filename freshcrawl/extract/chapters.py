"""The text of a chapter, from its pages.

A chapter's page is known to be one, and its last page may hold a single word. So its text is found
by the element that holds the most lines, and nothing in that element is judged as boilerplate.
"""

import json
import re
from collections import Counter
from collections.abc import Container, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from html import unescape
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from freshcrawl.extract import barriers, boxes, pruning
from freshcrawl.extract.base import Extracted, Reading, ReadingKind
from freshcrawl.extract.chapter_titles import ChapterTitle, split_title, without_page_mark
from freshcrawl.extract.classify import error_page_kind
from freshcrawl.extract.decoding import decode
from freshcrawl.extract.document import Document, check_markup
from freshcrawl.extract.rules import Rules, Selection
from freshcrawl.extract.sanitize import write
from freshcrawl.extract.titles import text_of

_ENOUGH = 900  # bytes of text, which no notice or footer has
_MAX_NOTICE = 300  # characters
_MAX_SITE_LINE = 120  # characters
_SKIPPED = boxes.INVISIBLE | boxes.HEADINGS | {"a", "nav", "footer", "aside", "noscript"}
_HOLDERS = frozenset("div article section main td dd body center pre".split())
_TEXT_NAME = re.compile(r"content|chapter|te?xt|article|read|entry|^nr|story|prose", re.I)
_OTHER_NAME = re.compile(r"comment|foot|copyright|recommend|tips?\b|notice|note\b|sidebar", re.I)

_PAGE_END = re.compile(
    r"(?:-*(?:&gt;|>)+)?[(（]?(?:本章|本小章|[这這]章|小主，这个章节后面还有哦)[^。<]{0,4}[，,]?"
    r"[^。<]{0,4}[点點][击擊]下一[页頁][^。<)）]{0,20}[)）。！]?(?:\s*第\d+页/共\d+页)?$"
)
_SITE_LINE = re.compile(
    r"[(（]?(?:第\s*[(（]?\d+\s*页?\s*[/／]\s*共?\d+[)）]?\s*[页頁]|\d+/\d+[)）]|本章完|未完待[续續]。?)[)）]?$"
    r"|.{0,12}(?:一秒|[请請])[记記]住.*(?:本[站书書]|域名|[网網]址|地址|\.[a-z]{2,4}\b)"
    r"|.{0,30}(?:最新[网網]址|[阅閱][读讀][网網]址|首[发發]域名|牢[记記][网網]址)\s*[:：]"
    r"|.{0,60}[请請](?:大家)?收藏(?:地址|[网網]址|本站)?\s*[:：]|[(（]?https?://\S+$|[『【(（]?(?:章[节節][错錯][误誤]|[点點]此[报報举])"
    r"|(?:[\s|←→<>«»]|[上下]一[章页頁]|(?:返回|章[节節])?目[录錄]|加入[书書][签籤]"
    r"|(?:next|previous|last) chapter|table of contents)+$",
    re.I,
)
_SURE_PLACEHOLDER = re.compile(
    r"正在手打中[，,\s]*[请請]稍|[内內]容更新[后後][，,\s]*(?:[请請]|需要)重新刷新"
)
_PLACEHOLDER = re.compile(
    r"手打中|[内內]容(?:正在|缺失|[为為]空)|正在(?:[更努加][新力载載]|[处處]理|[获獲]取|[转轉][码碼]|[审審]核)"
    r"|(?:更新|[处處]理|[审審]核|加[载載])中|稍[后後](?:再|重[新试試]|刷新|更新|替[换換])|防[盗盜]章"
    r"|coming soon|will be (?:available|released|posted|updated)|check back|^loading\b",
    re.I,
)
_INDENT = re.compile(r"(?:[ \t\r\n]*\n[ \t]*)?+[ \xa0\u2003\u3000]")
_ENDS = "。！？…—～」』”’】）》.!?\"')]*~:：；;"
_GOES_ON = "，。、；：！？」』”’）》,.;:!?)"
_LINE = re.compile(r"<p>(.*?)</p>", re.S)
_TAG = re.compile(r"<[^>]*>")


@dataclass(frozen=True, slots=True)
class ChapterPage:
    """One page of a chapter, with what tells whether a paragraph goes on from another page."""

    reading: Reading
    selector: str = ""
    """A selector of the element with the text, if there is so much that it cannot be wrong."""
    raw_lines: tuple[str, ...] = ()
    """Its texts as the page has them, with their white space."""


class TextRequest(NamedTuple):
    """The request by which a page's script fetches its text."""

    url: str
    method: str
    fields: dict[str, str]
    element_id: str

    def filled(self, doc: Document, answer: bytes, encoding: str | None) -> Document:
        """Return the page as the script leaves it. The answer is HTML, or JSON that holds it."""
        html = decode(answer, None, encoding)
        with suppress(ValueError, RecursionError):
            html = max(_strings(json.loads(html)), key=len, default="")
        if "<" not in html:
            html = html.replace("\n", "<br>")
        check_markup(html)
        copy = Document(doc.html, doc.url)
        if element := copy.tree.css_first(f"#{self.element_id}"):
            element.inner_html = html
        return Document(copy.tree.html or "", doc.url)


def _strings(value: object) -> list[str]:
    if isinstance(value, dict | list):
        parts = value.values() if isinstance(value, dict) else value
        return [text for part in parts for text in _strings(part)]
    return [value] if isinstance(value, str) else []


def read_chapter_page(doc: Document, rules: Rules, title: str, selector: str = "") -> ChapterPage:
    """Read a page of the chapter that its list calls `title`. `selector` is an earlier page's."""
    selection = Selection(doc)
    removed = {
        match.mem_id
        for each in rules.remove
        for match in selection.all(each)
        if not isinstance(match, str)
    }
    if rules.content:
        nodes = [each for each in selection.all(rules.content) if not isinstance(each, str)]
        if not nodes:
            return ChapterPage(Reading(ReadingKind.EMPTY, missed=("content",)))
    else:
        nodes, selector = _find_text(doc, selector)
    box = boxes.build(nodes[0], removed) if len(nodes) == 1 else boxes.paragraphs([])
    for node in nodes if len(nodes) > 1 else ():
        box.add(boxes.build(node, removed))
    heading = _heading(doc, selection, rules, title)
    if barriers.hides_article(doc, heading, box):
        return ChapterPage(Reading(ReadingKind.LIST, is_barrier=True))
    dropped = pruning.always_dropped(box, heading)
    dropped |= {b for b in box.walk() if b is not box and b.is_block and b.linked > 0.8 * b.weight}
    content, text = write(box, doc, dropped, rules.replace, rules.players)
    if not is_placeholder(text) and (kind := error_page_kind(doc, "", text, lambda: False)):
        return ChapterPage(Reading(kind))
    for old, new in rules.replace:
        heading = heading.replace(old, new)
    article = Extracted(heading, *_without_site_lines(content, title))
    texts = (each.text() for node in nodes for each in node.traverse(True) if each.is_text_node)
    raw_lines = tuple(each for each in texts if each.strip() and each.strip() in article.text)
    return ChapterPage(Reading(ReadingKind.ARTICLE, article), selector, raw_lines)


def is_placeholder(text: str) -> bool:
    """Say whether a chapter only says that its text is yet to come."""
    is_short = len(text) < _MAX_NOTICE and not re.search('[“「"]', text)
    return bool(_SURE_PLACEHOLDER.search(text) or (is_short and _PLACEHOLDER.search(text)))


def is_other_chapter(doc: Document, title: str, among: Container[ChapterTitle] | None) -> bool:
    """Say whether a page's heading has neither the number nor the name of a listed chapter.

    With `among`, the heading must also be one of those titles.
    """
    heading = doc.tree.css_first("h1")
    shown = split_title(without_page_mark(text_of(heading)) if heading else "")
    listed = split_title(title)
    has_name = bool(listed.name) and listed.name.rstrip(".…") in shown.name
    differs = shown.says_chapter and shown.number != listed.number and not has_name
    return differs and (among is None or shown in among)


def _heading(doc: Document, selection: Selection, rules: Rules, title: str) -> str:
    """Return the list's title, unless a selector names another or the list has cut it."""
    for match in selection.all(rules.title) if rules.title else ():
        return without_page_mark(match if isinstance(match, str) else text_of(match))
    start = title.rstrip(".…")
    headings = map(text_of, doc.tree.css("h1, h2")[:5] if start != title else ())
    return next((without_page_mark(h[h.index(start) :]) for h in headings if start in h), title)


def _find_text(doc: Document, known: str) -> tuple[list[LexborNode], str]:
    """Return the element with the most text of its own, or on a short page the `known` one."""
    weights: Counter[int] = Counter()
    holders: dict[int, LexborNode] = {}
    body = doc.tree.body
    stack = [(body, body, 1.0)] if body else []
    while stack:
        node, holder, share = stack.pop()
        for child in node.iter(include_text=True):
            if child.is_text_node:
                holders[holder.mem_id] = holder
                weights[holder.mem_id] += int(share * len(child.text().strip().encode()))
            elif child.tag not in _SKIPPED and child.first_child:
                is_holder = child.tag in _HOLDERS and not _is_paragraph(child)
                is_named = child.tag in _HOLDERS | {"p"} and _OTHER_NAME.search(_names(child))
                is_other = is_named and not _TEXT_NAME.search(child.id or "")
                inner = min(share, 0.05) if is_other else share
                stack.append((child, child if is_holder else holder, inner))
    if not holders:
        return [], known
    best = max(holders, key=lambda id: weights[id] * (4 if _is_named(holders[id]) else 1))
    if weights[best] >= _ENOUGH:
        return [holders[best]], _selector(holders[best])
    same = doc.tree.css(known) if known else []
    if len(same) != 1 and not _is_named(holders[best]):  # the text may be missing altogether
        same = [each for each in doc.tree.css("div[id], article") if _awaits_text(each)][:1]
    return same if len(same) == 1 else [holders[best]], known


def _is_paragraph(node: LexborNode) -> bool:
    """Some sites make a `<div>` of each paragraph."""
    if node.tag != "div" or node.id or len(node.css("p, br, div")) > 1:
        return False
    for step in ("prev", "next"):
        other = getattr(node, step)
        while other is not None and not other.is_element_node:
            other = getattr(other, step)
        if other is not None and other.tag == "div" and other.attributes == node.attributes:
            return True
    return False


def _names(node: LexborNode) -> str:
    return f"{node.id or ''} {node.attrs.sget('class')}".strip()


def _is_named(node: LexborNode) -> bool:
    return node.tag == "article" or _TEXT_NAME.search(_names(node)) is not None


def _selector(node: LexborNode) -> str:
    plain = re.compile(r"[A-Za-z][A-Za-z_-]*\d?")
    if plain.fullmatch(node.id or ""):
        return f"#{node.id}"
    classes = filter(plain.fullmatch, node.attrs.sget("class").split())
    return ".".join([node.tag or "", *classes])


def _without_site_lines(content: str, title: str) -> tuple[str, str]:
    """Make a paragraph of each line, less the site's own lines. Return the HTML and the text."""
    own = split_title(title)

    def is_kept(line: str) -> bool:
        text = unescape(_TAG.sub("", line)).strip()
        if len(text) > _MAX_SITE_LINE:
            return True
        is_title = (
            own.number is not None or content.find(line) < len("<p>") + _MAX_SITE_LINE
        ) and (split_title(without_page_mark(text))[:2] == own[:2])
        return not (is_title or _SITE_LINE.match(text)) if text else "src=" in line

    def paragraphs(found: re.Match[str]) -> str:
        lines = found[1].split("<br>")
        if any(line.count("<") - line.count("<img") != 2 * line.count("</") for line in lines):
            return found[0]  # an element such as <em> spans several lines
        bare = (re.sub(r"^(?:\s|&nbsp;)+", "", _PAGE_END.sub("", line.rstrip())) for line in lines)
        return "\n".join(f"<p>{line.rstrip()}</p>" for line in bare if is_kept(line))

    content = re.sub(r"\n\n+", "\n", _LINE.sub(paragraphs, content)).strip()
    lines = unescape(_TAG.sub("", content.replace("<br>", "\n"))).split("\n")
    return content, "\n".join(filter(None, map(str.strip, lines)))


def join_pages(pages: Sequence[ChapterPage], parts: Sequence[Extracted]) -> Extracted:
    """Join the articles of a chapter's pages, and any paragraph that was cut between two."""
    content, text = parts[0].content, parts[0].text
    counted = _counted_cuts([page.raw_lines for page in pages])
    for n, (before, page, part) in enumerate(zip(pages, pages[1:], parts[1:], strict=False)):
        is_text = content.endswith("</p>") and part.content.startswith("<p>") and text and part.text
        separator = (
            _separator_at_cut(before.raw_lines, page.raw_lines, text, part.text, n in counted)
            if is_text
            else None
        )
        if separator is None:
            content, text = f"{content}\n{part.content}".strip(), f"{text}\n{part.text}".strip()
        else:
            content = content.removesuffix("</p>") + separator + part.content.removeprefix("<p>")
            text += separator + part.text
    return replace(parts[0], content=content, text=text)


def _counted_cuts(pages: Sequence[Sequence[str]]) -> set[int]:
    """Return the pages that end inside a paragraph, if all are cut after a round number of
    characters. A page that is shorter by a line break began or ended with one.
    """
    for end in (1, 2):  # the characters of a line break
        sizes = [sum(map(len, lines)) + end * (len(lines) - 1) for lines in pages[:-1]]
        full = max(sizes, default=0)
        if full and full % 100 == 0 and min(sizes) >= full - 2 * end:
            return {n for n in range(len(sizes)) if set(sizes[n : n + 2]) == {full}}
    return set()


def _separator_at_cut(
    before: Sequence[str], after: Sequence[str], text: str, more: str, is_counted: bool
) -> str | None:
    """Return what stood at the cut in a paragraph, or None if a new paragraph begins."""
    last, first = text.rpartition("\n")[2], more.partition("\n")[0]
    tail = before[-1] if before and last.endswith(before[-1].strip()) else last
    head = after[0] if after and first.startswith(after[0].strip()) else first
    others = [*before[1:], *after[1:]]
    if len(others) > 1 and all(map(_INDENT.match, others)):
        is_cut = not _INDENT.match(head) or first[0].islower()
    else:
        is_quoting = any(last.count(opening) > last.count(end) for opening, end in ("“”", "「」"))
        is_cut = last[-1] not in _ENDS or first[0] in _GOES_ON or first[0].islower() or is_quoting
        is_cut = (
            is_cut
            or is_counted
            or (tail[-1] == " ") != (before[0][-1:] == " " if before else False)
        )
    if not is_cut:
        return None
    if not (last[-1].isascii() and first[0].isascii()) or first[0] in _GOES_ON:
        return ""
    # A site that counts characters cuts words too, and keeps its spaces.
    return "" if is_counted and tail[-1] != " " and head[0] != " " else " "


_CALL = re.compile(
    r"""\.ajax\(\s*\{[^;]{0,300}?\burl\s*:\s*["']([^"']+)["']\s*[,}]"""
    r"""|\.(?:post|get|open)\(\s*(?:["'](?:post|get)["']\s*,\s*)?["']([^"']*[/.][^"']*)["']\s*,""",
    re.I,
)
_FILLS = re.compile(r"\.(?:html|append)\(\s*[a-z]|innerHTML\s*=\s*[a-z]")
_ELEMENT_ID = re.compile(r"""(?:\(\s*["']#|getElementById\(\s*["'])([A-Za-z][\w-]*)["']""")
_DATA = re.compile(r"""(?:\bdata\s*:|["']\s*,)\s*\{([^{}]*)\}""")
_PAIR = re.compile(r"""["']?(\w+)["']?\s*:\s*(?:["']([^"']*)["']|(\d+))""")
_JOINED_PAIR = re.compile(r"""["']&?(\w+)=["']\s*\+\s*(?:encodeURIComponent\()?["']([^"']*)["']""")


def text_request(doc: Document) -> TextRequest | None:
    """Return the call with which a script fills the page's empty element for the text.

    Only a call to the page's own host counts, and only one whose values are written out.
    """
    for script in (node.text() for node in doc.tree.css("script:not([src])")):
        calls = list(_CALL.finditer(script)) if _FILLS.search(script) else []
        for call, following in zip(calls, [*calls[1:], None], strict=False):
            code = script[call.start() : following.start() if following else None]
            ids = _ELEMENT_ID.findall(code) or _ELEMENT_ID.findall(script)
            url = doc.resolve(call[1] or call[2])
            if not (url and url.split("/")[2] == doc.url.split("/")[2] and _FILLS.search(code)):
                continue
            data = _DATA.search(code)
            pairs = _PAIR.findall(data[1]) if data else _JOINED_PAIR.findall(code)
            empty = [id for id in ids if _awaits_text(doc.tree.css_first(f"#{id}"))]
            if pairs and empty:
                method = "POST" if re.search(r"""["'.]post["'(]""", code[:400], re.I) else "GET"
                values = {name: "".join(value) for name, *value in pairs}
                return TextRequest(url, method, values, empty[0])
    return None


def _awaits_text(node: LexborNode | None) -> bool:
    if node is None or not _is_named(node) or _OTHER_NAME.search(_names(node)):
        return False
    text = boxes.build(node).text()
    return not text or is_placeholder(text)
