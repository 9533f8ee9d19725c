"""Recognising a list page among an article's matches, by the links in its headings."""

import html
import re

from freshcrawl.gate.finder import ArticleText, key_of_url

_HEADING_LINK = re.compile(
    r'<h[1-6]\b[^<>]*+>(?:\s|<(?:b|strong|em|span)\b[^<>]*+>)*+<a\s[^<>]*?href="([^"<>]++)"'
    r'|<a\s[^<>]*?href="([^"<>]++)"[^<>]*+>\s*+<h[1-6]\b',
    re.I,
)


def heading_links(content: str) -> set[int]:
    """Return the URL keys of the pages that headings link to, as those of a list do."""
    urls = (html.unescape(inner or outer) for inner, outer in _HEADING_LINK.findall(content))
    return set(filter(None, map(key_of_url, urls)))


def is_list_of(one: ArticleText, other: ArticleText) -> bool:
    """Tell whether `one`, which shares its text with `other`, is a list that quotes it."""
    if one.site is None or one.site != other.site or one.url_key == other.url_key:
        return False
    links = heading_links(one.content)
    # A theme may link an article's heading to the article's own address, also on an AMP twin.
    is_twin = one.fingerprint.title_key == other.fingerprint.title_key and len(links) == 1
    return (
        other.url_key in links and not is_twin and one.url_key not in heading_links(other.content)
    )
