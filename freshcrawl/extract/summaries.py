"""Tells a summary that somebody wrote from one that a program cut out of the article."""

import re

from selectolax.lexbor import LexborHTMLParser

from freshcrawl.extract.titles import match_key

MAX_SUMMARY = 1_000  # characters; anything longer is the article itself
_MAX_MARKUP = 5_000  # characters
_MIN_SUMMARY = 12  # bytes of letters and digits
_RUN = 6  # characters that are compared at a time
_COPIED = 0.7  # of its runs; a generator also drops code and captions, and adds the title
_LABEL = re.compile(
    r"^\W*(?:(?:内容|文章|本文)?(?:摘要|提要|导读|導讀|导语|简介)|核心提示|summary|abstract)\s*[:：】\]]\s*",
    re.I,
)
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


def has_label(text: str) -> bool:
    """Say whether `text` begins with a word such as "摘要：" or "Summary:"."""
    return _LABEL.match(text) is not None


def is_written(summary: str, title: str, text: str) -> bool:
    """Say whether `summary` is more than the title and the start of the article's `text`."""
    key = match_key(summary).replace(match_key(title), "")
    if len(key.encode()) < _MIN_SUMMARY:
        return False
    start = match_key(text, 3 * len(summary) + 600)
    runs = [key[at : at + _RUN] for at in range(0, max(len(key) - _RUN, 0) + 1, 3)]
    return sum(run in start for run in runs) < _COPIED * len(runs)
