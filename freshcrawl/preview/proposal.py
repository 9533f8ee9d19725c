"""From the pages that were seen to the rules of a source.

A pattern shuts out every article that it misses, and a content selector every page that lacks it,
where guessing would have read them. So a rule is on only if nothing seen speaks against it.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from freshcrawl.extract.base import Extracted
from freshcrawl.extract.reader import ArticleReader
from freshcrawl.extract.rules import Rules
from freshcrawl.extract.survey import article_patterns, suggest_rules
from freshcrawl.preview.sampling import Sample, SiteSample
from freshcrawl.preview.shapes import is_about_the_site, shape_of

MIN_ARTICLES = 3  # fewer agree by chance
_SELECTOR_SAMPLES = 8  # from which selectors are drawn; they are checked on all
_FIELDS = ("title", "content", "published")
_HAN, _NOT_CHINESE = re.compile("[一-鿿]"), re.compile("[ぁ-ヿ가-힣]")


@dataclass(frozen=True)
class Suggestion:
    key: str
    value: str | tuple[str, ...]
    doubt: str | None = None  # why it is written as a comment


@dataclass(frozen=True)
class Proposal:
    patterns: Suggestion | None
    selectors: tuple[Suggestion, ...]
    timezone: Suggestion | None


def propose(tour: SiteSample) -> Proposal:
    articles = real_articles(tour)
    patterns = _patterns(tour, articles)
    rules = suggest_rules([each.doc for each in articles[:_SELECTOR_SAMPLES]])
    selectors = tuple(
        Suggestion(key, selector, _selector_doubt(key, selector, tour, patterns))
        for key in _FIELDS
        if (selector := getattr(rules, key))
    )
    return Proposal(patterns, selectors, _timezone([e.article for e in articles if e.article]))


def real_articles(tour: SiteSample) -> list[Sample]:
    return [each for each in tour.articles if not is_about_the_site(each.doc.url)]


def _patterns(tour: SiteSample, articles: Sequence[Sample]) -> Suggestion | None:
    urls = [each.doc.url for each in articles]
    patterns = article_patterns(urls, [each.doc.url for each in tour.samples if not each.article])
    if not patterns:
        return None
    left_out = [url for url in tour.links.values() if not _matches(patterns, url)]
    doubt = None
    if len(articles) < MIN_ARTICLES:
        doubt = "too few articles were seen"
    elif missed := next((url for url in urls if not _matches(patterns, url)), None):
        doubt = f"it misses the article {missed}"
    elif unknown := _unseen(tour, left_out):
        doubt = f"it leaves out pages that were not looked at, such as {unknown}"
    elif sibling := _sibling(urls, tour, patterns):
        doubt = f"it leaves out {sibling}, which may be an article too"
    return Suggestion("articles", tuple(patterns), doubt)


def _matches(patterns: Sequence[str], url: str) -> bool:
    return any(re.search(pattern, url) for pattern in patterns)


def _unseen(tour: SiteSample, urls: Sequence[str]) -> str | None:
    """Return one of `urls` of whose family no page was tried."""
    tried = {shape_of(tour.links[key]) for key in tour.tried if key in tour.links}
    return next((url for url in urls if shape_of(url) not in tried), None)


def _sibling(articles: Sequence[str], tour: SiteSample, patterns: Sequence[str]) -> str | None:
    """Return an untried URL of an article's family that the patterns do not match."""
    shapes = set(map(shape_of, articles))
    for key, url in tour.links.items():
        if not _matches(patterns, url) and key not in tour.tried and shape_of(url) in shapes:
            return url
    return None


def _selector_doubt(
    key: str, selector: str, tour: SiteSample, patterns: Suggestion | None
) -> str | None:
    if len(real_articles(tour)) < MIN_ARTICLES:
        return "too few articles were seen"
    values: dict[str, Any] = {key: selector}
    reader = ArticleReader(Rules(**values))
    in_force = patterns.value if patterns and not patterns.doubt else ()
    for sample in tour.samples:
        is_named = _matches(in_force, sample.doc.url)
        if in_force and not is_named and not sample.is_later_page:
            continue  # a crawl would not read it as an article
        reading = reader.read(sample.doc, expect_article=is_named or sample.is_later_page)
        is_missed = reading.missed and not sample.is_later_page
        if is_missed or _stored(reading.article) != _stored(sample.article):
            return f"it reads {sample.doc.url} otherwise than guessing does"
    if key == "content" and (unknown := _unseen(tour, list(tour.links.values()))):
        return f"pages that were not looked at may lack it, such as {unknown}"
    return None


def _stored(article: Extracted | None) -> Extracted | None:
    return article and replace(article, found_by={})


def _timezone(articles: Sequence[Extracted]) -> Suggestion | None:
    dates = [each.published_at for each in articles if each.published_at]
    if all(date.tzinfo for date in dates):
        return None
    text = "".join(each.text for each in articles)
    # Mainland China, Hong Kong, Taiwan and Singapore all keep UTC+8.
    if len(_HAN.findall(text)) > max(len(text) / 3, 20 * len(_NOT_CHINESE.findall(text))):
        return Suggestion("timezone", "Asia/Shanghai")
    return Suggestion(
        "timezone", "Europe/London", "it is only an example; the site's dates name no zone"
    )
