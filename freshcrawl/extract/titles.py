"""Finds the headline that a reader sees, which is rarely the whole of `<title>`."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

from selectolax.lexbor import LexborNode

from freshcrawl.extract import boxes
from freshcrawl.extract.boilerplate import is_permalink
from freshcrawl.extract.dates import parse_date
from freshcrawl.extract.document import Document
from freshcrawl.extract.found_by import (
    AGREES_WITH_TITLE,
    FIRST_H1,
    FIRST_HEADING,
    HEADING_ABOVE_DATE,
    LONG_H1,
    LONG_HEADING,
    TITLE_ABOVE_DATE,
)

MAX_TITLE = 300  # characters
_MAX_BYLINE = 100  # characters
_MAX_MARKED_UP = 5_000  # characters
_LONG_HEADING = 20  # bytes
_MAX_CANDIDATES = 150
_SEPARATOR = re.compile(
    r"\s+[-–—·»:/]+\s+|\s*(?:[|｜_]|--)+\s*|(?<=[^\x00-\x7f])[-–]|-(?=[^\x00-\x7f])"
)
_NOT_WORD = re.compile(r"[\W_]+")
_CONTROL = re.compile("[\x00-\x1f\x7f-\x9f\u200b\ufeff]")
_NAMED_TITLE = "[class*=tit i], [id*=tit i], [class*=headline i], [itemprop=headline]"
_POST_TITLE = "[class*=title]:is([class*=post], [class*=article], [class*=entry])"
_BADGE = re.compile(r"\[.{1,8}\]|\d{1,6}|原创|独家|置顶")  # an edit link, a count or a label
_OWN_HEADING = "article h1, main h1, body > h1, article > h2:first-child"
# Offices, schools and companies often give every page their own name as its <title>.
_ORGANISATION = re.compile(
    r"(?:公司|集团|大学|学院|学校|医院|研究[所院]|政府|委员会|协会|中心|[局厅]|网站?)$"
)
_SITE_NAME = re.compile(r"logo|site[-_]?(?:title|name)|brand|blog[-_]?(?:title|name)", re.I)


@dataclass(frozen=True, slots=True)
class Headline:
    """A title, the element that shows it if there is one, and the rule that found it."""

    text: str
    node: LexborNode | None
    rule: str


def text_of(node: LexborNode) -> str:
    """Return the visible text of `node` on one line."""
    if node.first_child is None or (
        node.first_child.next is None and node.first_child.is_text_node
    ):
        return tidy(node.text())
    if len(text := node.text()) > _MAX_MARKED_UP:  # a heading that was never closed
        return tidy(text[:_MAX_MARKED_UP].strip().partition("\n")[0])
    box = boxes.build(node)
    for inner in box.walk():
        if is_permalink(inner):
            inner.parts.clear()
    return tidy(box.text())


def tidy(text: str) -> str:
    """Return `text` on one line, with no control characters and no longer than a title may be."""
    return _CONTROL.sub("", " ".join(text.split()))[:MAX_TITLE].strip()


def title_parts(title: str) -> list[str]:
    """Split a `<title>` at the marks that sites put between headline, section and site name."""
    return [part for part in _SEPARATOR.split(title[: 2 * MAX_TITLE]) if part]


def site_names(doc: Document, headline: str) -> list[str]:
    """Return the `match_key` of each name that the page gives its site or its section."""
    names = [*title_parts(doc.title), doc.meta.get("og:site_name"), doc.meta.get("sitename")]
    own = match_key(headline)
    return [key for key in map(match_key, names) if key and key not in own]


def find_headline(doc: Document) -> Headline:
    """Return the page's headline. Its text is empty if the page has none."""
    social = doc.meta.get("og:title") or doc.meta.get("twitter:title") or ""
    meta_titles = [
        key
        for meta_title in (doc.title, social, doc.meta.get("articletitle"))
        if (key := match_key(meta_title))
    ]
    headings = list(_candidates(doc, "h1, h2, h3, h4, h5"))
    only = _only_long([(node, text) for node, text in headings if node.tag == "h1"])
    best = _best_match([h for h in headings if h[0].tag != "h5"], meta_titles, 0.3)
    if (best is None or not _is_whole(best[1], doc.title)) and (
        named := _named_headline(doc, best[1] if best else "")
    ):
        return named
    if best and _ORGANISATION.search(best[1]) and not _precedes_date(*best):
        return _above_date(doc, headings) or _agreeing(*best)
    if best and (
        best[0].css_matches(_POST_TITLE)
        or not (only and best[0].tag != "h1" and _paraphrases(only.text, best[1], meta_titles))
    ):
        return _agreeing(*best)
    if only:
        return only
    if dated := _above_date(doc, headings):
        return dated
    for selector in (_NAMED_TITLE, "h5, h6, strong, b, font, td, p, span, div"):
        if best := _best_match(list(_candidates(doc, selector)), meta_titles, 0.4):
            return _agreeing(*best)
    for node, text in _candidates(doc, _NAMED_TITLE):  # a short title before a long site name
        if _is_whole(text, doc.title) and _precedes_date(node, text, shortest=0):
            return _agreeing(node, text)
    return _fallback_headline(doc, social, headings)


def _is_whole(text: str, title: str) -> bool:
    """Say whether `text` is one or more whole parts of a `<title>`."""
    key, parts = match_key(text), list(map(match_key, title_parts(title)))
    starts = (at for at, part in enumerate(parts) if key.startswith(part))
    return any(key in accumulate(parts[at:]) for at in starts)


def _named_headline(doc: Document, heading: str) -> Headline | None:
    """Return a post's title that is no heading, so that a heading of its body does not win."""
    found = [each for each in _candidates(doc, _POST_TITLE) if not each[0].css_matches("a *, a")]
    for node, text in found:
        key = match_key(text)
        if match_key(heading) in key and text != heading and _is_whole(text, doc.title):
            return _agreeing(node, text)
    if not heading and len(found) == 1 and found[0][0].tag not in boxes.HEADINGS:
        node, text = found[0]
        if _precedes_date(node, text, shortest=0):
            return Headline(text, node, TITLE_ABOVE_DATE())
    return None


def _fallback_headline(
    doc: Document, social: str, headings: list[tuple[LexborNode, str]]
) -> Headline:
    for node, text in headings:
        if node.tag == "h1":
            return Headline(text, node, FIRST_H1())
    long = [(node, text) for node, text in headings if len(text.encode()) > 2 * _LONG_HEADING]
    if _ORGANISATION.search(doc.title) and len(long) == 1 and not long[0][0].css_first("a"):
        return Headline(long[0][1], long[0][0], LONG_HEADING())
    # The mark that sets off the site's name in <title> may differ from one inside the headline.
    mark = _SEPARATOR.match(doc.title, len(social)) if doc.title.startswith(social) else None
    if social and mark and mark[0].strip() not in social:
        return Headline(tidy(social), None, "og:title")
    if parts := title_parts(social or doc.title):
        return Headline(tidy(_main_part(parts)), None, "og:title" if social else "<title>")
    if headings:
        return Headline(headings[0][1], headings[0][0], FIRST_HEADING())
    return Headline("", None, "nothing")


def _agreeing(node: LexborNode, text: str) -> Headline:
    return Headline(text, node, AGREES_WITH_TITLE(name=str(node.tag)))


def _only_long(firsts: list[tuple[LexborNode, str]]) -> Headline | None:
    long = [(node, text) for node, text in firsts if len(text.encode()) >= _LONG_HEADING]
    if len({text for _, text in long}) != 1:
        return None
    return Headline(long[0][1], long[0][0], LONG_H1())


def _above_date(doc: Document, headings: list[tuple[LexborNode, str]]) -> Headline | None:
    dated = [found for found in headings if _precedes_date(*found)]
    dated = dated or [found for found in _candidates(doc, _NAMED_TITLE) if _precedes_date(*found)]
    if len({text for _, text in dated}) != 1:
        return None
    return Headline(dated[0][1], dated[0][0], HEADING_ABOVE_DATE())


def _main_part(parts: list[str]) -> str:
    """Most sites put the headline first, and a company's name can be the longer."""
    longest = max(parts, key=len)
    return parts[0] if len(parts[0]) > 0.6 * len(longest) else longest


def _paraphrases(first: str, subheading: str, meta_titles: list[str]) -> bool:
    """Say whether `first` says what a subheading says, and so is not the site's name."""
    key, other = match_key(first), match_key(subheading)
    shared = sum(other[at : at + 3] in key for at in range(len(other) - 2))
    return shared > 0.35 * len(other) and not any(key in meta_title for meta_title in meta_titles)


def match_key(text: str | None, limit: int = 2 * MAX_TITLE) -> str:
    """Return the letters and digits among the first `limit` characters, for comparing texts."""
    return _NOT_WORD.sub("", (text or "")[:limit]).casefold()


def _candidates(doc: Document, selector: str) -> Iterator[tuple[LexborNode, str]]:
    site = match_key(doc.meta.get("og:site_name"))
    count = 0
    for node in doc.tree.css(selector):
        if node.tag not in boxes.HEADINGS and not _is_one_line(node):
            continue
        text = text_of(node)
        if text and not (site and match_key(text) == site) and not _names_the_site(node, doc):
            yield node, text
            badge = node.last_child
            if badge and badge.is_element_node and _BADGE.fullmatch(mark := badge.text().strip()):
                yield node, text.removesuffix(mark).strip() or text
        count += 1
        if count >= _MAX_CANDIDATES:
            return


def _is_one_line(node: LexborNode) -> bool:
    return all(child.tag in ("br", "i", "em") for child in node.iter()) and (
        1 < len(node.text(deep=False).strip()) < MAX_TITLE
    )


def _precedes_date(node: LexborNode, text: str, shortest: int = _LONG_HEADING) -> bool:
    after = node.next
    while after is not None and not after.is_element_node:
        after = after.next
    if after is None or len(text.encode()) < shortest or node.css_first("a[href]"):
        return False
    line = " ".join(after.text().split())
    return len(line) < _MAX_BYLINE and parse_date(line) is not None


def _names_the_site(node: LexborNode, doc: Document) -> bool:
    if node.tag != "h1":
        return False
    if _SITE_NAME.search(f"{node.attrs.get('class')} {node.id}"):
        return True
    if node.css_matches("body > header h1, #header h1") and doc.tree.css_first(_OWN_HEADING):
        return True
    link = node.parent if node.parent and node.parent.tag == "a" else node.css_first("a[href]")
    url = link and doc.resolve(link.attrs.sget("href") or "#")
    return bool(url and re.fullmatch(r"https?://[^/]+/?(?:index\.\w+)?", url))


def _best_match(
    candidates: list[tuple[LexborNode, str]], meta_titles: list[str], least: float
) -> tuple[LexborNode, str] | None:
    """Return the candidate that makes up the largest share of a title, `least` or more."""
    best, best_score = None, 0.0
    for node, text in candidates:
        key = match_key(text)
        for meta_title in meta_titles:
            if not key or key not in meta_title:
                continue
            share, leads = len(key) / len(meta_title), meta_title.startswith(key)
            # A site's name usually ends the title, and can be longer than the headline.
            score = share + 0.4 * leads + 0.4 * (node.tag == "h1")
            if (
                share >= least or (leads and node.tag in ("h1", "h2") and len(candidates) < 4)
            ) and score > best_score:
                best, best_score = (node, text), score
    return best
