"""Finds the summary that somebody wrote for an article: not the site's, nor a cut of the body."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborHTMLParser, LexborNode

from freshcrawl.extract.boxes import BLOCKS
from freshcrawl.extract.document import Document
from freshcrawl.extract.found_by import SUMMARY_ABOVE
from freshcrawl.extract.metadata import LinkedData
from freshcrawl.extract.surroundings import Surroundings
from freshcrawl.extract.titles import match_key, site_names

MAX_SUMMARY = 1_000  # characters; anything longer is the article itself
_MAX_MARKUP = 5_000  # characters
_MIN_SUMMARY = 12  # bytes of letters and digits
_USUAL_CUT = 140  # characters, or more, that generators take from the start of a body
_RUN = 6  # characters that are compared at a time
_COPIED = 0.7  # of its runs; a generator also drops code and captions, and adds the title
_RELATED = 0.45  # of its words are in the article; a site's description shares few but common ones
_MAX_TEXT = 20_000  # characters of the article in which they are looked for
_WORDS = re.compile(r"(?=([\u3400-\u9fff]{2}))|([^\W\u3400-\u9fff]{4,})")
_ABOUT_A_SITE = re.compile(
    r"个人(?:博客|网站|主页)|的博客|技术博客|本站|官方网站|官网|门户网站"
    r"|\b(?:personal|my|a) (?:blog|website)\b",
    re.I,
)
_LABEL = re.compile(
    r"^\W*(?:(?:内容|文章|本文)?(?:摘要|提要|导读|導讀|导语|简介)|核心提示|summary|abstract)\s*[:：】\]]\s*",
    re.I,
)
_SENTENCE = re.compile(r"[，。！？]|(?:[^\W\d]+ ){5}")  # and not a line of counts
_LINE_NUMBERS = re.compile(r"(?<!\d)(?:12345678910|1234(?:5|56|567|5678|56789)?[a-zA-Z#$<{])")
_WORDPRESS_FOOTER = re.compile(r"\s*The post .{1,300} (?:appeared first|first appeared) on .*$")
_CUT = re.compile(
    r"\[(?:…|\.\.\.)\]$|(?:…|\.\.\.)\s*(?:continue reading|read more|继续阅读|阅读全文)", re.I
)


def plain_summary(markup: str) -> str:
    """Return a summary as one line of text, or "" if it is too long or marked as cut short."""
    if len(markup) > _MAX_MARKUP:
        return ""
    if re.search(r"</\w+>|<(?:br|img|p)\b|&#?\w+;", markup):
        tree = LexborHTMLParser(re.sub(r"<(?=/p>|br\b|/div>|/li>)", " <", markup))
        tree.strip_tags(["script", "style"])
        markup = tree.text()
    text = _LABEL.sub("", _WORDPRESS_FOOTER.sub("", " ".join(markup.split())))
    return "" if len(text) > MAX_SUMMARY or _CUT.search(text) else text


def is_written(summary: str, title: str, text: str) -> bool:
    """Say whether `summary` is more than the title and the start of the article's `text`."""
    key = match_key(summary).replace(match_key(title), "")
    if len(key.encode()) < _MIN_SUMMARY or _LINE_NUMBERS.search(summary):
        return False
    start = match_key(text, 3 * len(summary) + 600)
    if len(summary) >= _USUAL_CUT and key[: 3 * _RUN] in start[: 10 * _RUN]:
        return False
    runs = [key[at : at + _RUN] for at in range(0, max(len(key) - _RUN, 0) + 1, 3)]
    return sum(run in start for run in runs) < _COPIED * len(runs)


def find_summary(
    doc: Document, data: LinkedData, around: Surroundings, title: str, text: str
) -> tuple[str, str] | None:
    """Return the summary of the article whose body is `text`, and the rule that found it."""
    shown = list(_shown(around))
    if shown:  # a summary above the body may have become its first paragraph
        lines, summaries = text.split("\n", 3), {summary for summary, _ in shown}
        text = "\n".join(line for line in lines if plain_summary(line) not in summaries)
    for summary, is_labelled in shown:
        if is_labelled and is_written(summary, title, text):
            return summary, SUMMARY_ABOVE()
    meta, is_article = doc.meta, doc.meta.get("og:type") == "article"
    # The flag says whether its place declares it to be the article's, and not the site's.
    candidates = [
        *((each, "JSON-LD description", True) for each in data.of_article("description")),
        (meta.get("og:description", ""), "<meta> og:description", is_article),
        (meta.get("description", ""), "<meta> description", False),
        (meta.get("twitter:description", ""), "<meta> twitter:description", False),
        *((each, SUMMARY_ABOVE(), True) for each, _ in shown),
    ]
    seen = {"", *data.of_site("description")}
    for given, rule, is_declared in candidates:
        if given in seen:
            continue
        seen.add(given)
        summary = plain_summary(given)
        is_shown = any(summary == each for each, _ in shown)
        if not is_written(summary, title, text):
            continue
        is_own = is_declared or _is_related(summary, f"{title} {text[:_MAX_TEXT]}")
        if is_own and (is_shown or not _describes_the_site(summary, doc, title, text)):
            return summary, rule
    return None


def _shown(around: Surroundings) -> Iterator[tuple[str, bool]]:
    """Yield what is marked as a summary under the headline, and whether a label says so."""
    for element in around.elements[around.headline + 1 : around.body_start + 3]:
        node, is_marked = element.node, "summary" in element.roles
        if not is_marked and (element.tag not in ("p", "div") or not _begins_with_label(node)):
            continue
        if node.css_first("time, h1") is None:
            summary = plain_summary(node.text())
            if _SENTENCE.search(summary) and len(summary.encode()) > 2 * _MIN_SUMMARY:
                yield summary, _begins_with_label(node)


def _begins_with_label(node: LexborNode) -> bool:
    parts = (part for part in node.iter(include_text=True) if not part.is_empty_text_node)
    first = next(parts, None)
    is_inline = first is not None and first.tag not in BLOCKS
    return is_inline and _LABEL.match(node.text()[:40].strip()) is not None


def _is_related(summary: str, prose: str) -> bool:
    words, prose = {a or b for a, b in _WORDS.findall(summary.casefold())}, prose.casefold()
    return sum(word in prose for word in words) >= _RELATED * max(len(words), 1)


def _describes_the_site(summary: str, doc: Document, title: str, text: str) -> bool:
    """A site's description names the site, or is shown on the page outside the article."""
    key, own = match_key(summary), match_key(f"{title} {text}", _MAX_TEXT)
    if _ABOUT_A_SITE.search(summary) and not _ABOUT_A_SITE.search(f"{title} {text}"):
        return True
    if any(len(name) > 2 and name in key and name not in own for name in site_names(doc, title)):
        return True
    return key not in own and (key in match_key(doc.title) or f">{summary}<" in doc.html)
