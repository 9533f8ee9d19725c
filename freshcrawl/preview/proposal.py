"""Infers a source's patterns, selectors and time zone from a sample of its pages."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlsplit

from freshcrawl.extract.base import Extracted
from freshcrawl.extract.inference import (
    article_patterns,
    is_list_url,
    matches_any,
    shape_of,
    suggest_rules,
)
from freshcrawl.extract.reader import ArticleReader
from freshcrawl.extract.rules import Rules
from freshcrawl.messages import Template
from freshcrawl.preview.sampling import Sample, SiteSample

# The reasons to doubt a suggestion, which appear as comments in the source file.
_TOO_FEW = Template("add.comment.too_few", "too few articles were seen")
_MISSES = Template("add.comment.misses", "it misses the article {url}")
_OMITS_COMMONEST = Template(
    "add.comment.omits_commonest", "it leaves out the site's commonest kind of page, such as {url}"
)
_OMITS_UNSEEN = Template(
    "add.comment.omits_unseen", "it leaves out pages that were not looked at, such as {url}"
)
_OMITS_SIBLING = Template(
    "add.comment.omits_sibling", "it leaves out {url}, which may be an article too"
)
_READS_OTHERWISE = Template(
    "add.comment.reads_otherwise", "it reads {url} otherwise than guessing does"
)
_MAY_LACK = Template(
    "add.comment.may_lack", "pages that were not looked at may lack it, such as {url}"
)
_EXAMPLE_ZONE = Template(
    "add.comment.example_zone", "it is only an example; the site's dates name no zone"
)
MIN_ARTICLES = 3  # fewer articles may agree by chance
_SELECTOR_SAMPLES = 8  # articles from which selectors are inferred; all are used to check them
_FIELDS = ("title", "content", "published")
_HAN = re.compile("[一-鿿]")
_NOT_CHINESE = re.compile("[ぁ-ヿ가-힣]")


_ABOUT_THE_SITE = re.compile(
    r"/(?:about|contact|privacy|terms|imprint|copyright|disclaimer|guanyu|gywm|lxwm|lianxi)"
    r"(?:[-_]?(?:us|me|policy|women))?(?:\.\w+|/|/index\.\w+)?$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Suggestion:
    """A key of the source file with its proposed value."""

    key: str
    value: str | tuple[str, ...]
    doubt: str | None = None  # what in the sample speaks against it


@dataclass(frozen=True)
class Proposal:
    """The settings that a sample suggests for its site."""

    patterns: Suggestion | None
    selectors: tuple[Suggestion, ...]
    timezone: Suggestion | None


def propose(site: SiteSample) -> Proposal:
    """Infer the patterns, selectors and time zone, each with any reason to doubt it."""
    articles = real_articles(site)
    patterns = _patterns(site, articles)
    rules = suggest_rules([each.doc for each in articles[:_SELECTOR_SAMPLES]])
    selectors = tuple(
        Suggestion(key, selector, _selector_doubt(key, selector, site, patterns))
        for key in _FIELDS
        if (selector := getattr(rules, key))
    )
    return Proposal(patterns, selectors, _timezone([e.article for e in articles if e.article]))


def real_articles(site: SiteSample) -> list[Sample]:
    """Return the articles, less pages such as "About us", which only look like articles."""
    return [e for e in site.articles if not _ABOUT_THE_SITE.search(urlsplit(e.doc.url).path)]


def _patterns(site: SiteSample, articles: Sequence[Sample]) -> Suggestion | None:
    urls = [each.doc.url for each in articles if not is_list_url(each.doc.url)]
    others = [each.doc.url for each in site.samples if not each.article]
    patterns = article_patterns(urls, [*others, *filter(is_list_url, site.links.values())])
    if not patterns:
        return None
    left_out = [url for url in site.links.values() if not matches_any(patterns, url)]
    doubt = None
    if len(urls) < MIN_ARTICLES:
        doubt = _TOO_FEW()
    elif missed := next((url for url in urls if not matches_any(patterns, url)), None):
        doubt = _MISSES(url=missed)
    elif common := _commoner_kind(left_out, len(site.links) - len(left_out)):
        doubt = _OMITS_COMMONEST(url=common)
    elif unknown := _unseen(site, left_out):
        doubt = _OMITS_UNSEEN(url=unknown)
    elif sibling := _unmatched_like_article(urls, site, patterns):
        doubt = _OMITS_SIBLING(url=sibling)
    return Suggestion("articles", tuple(patterns), doubt)


def _commoner_kind(left_out: Sequence[str], matched: int) -> str | None:
    """Return a URL of a shape that outnumbers the matched URLs, as chapters outnumber books."""
    shapes = {url: shape_of(url) for url in left_out if not is_list_url(url)}
    sizes = Counter(shapes.values())
    return next((url for url, shape in shapes.items() if sizes[shape] > matched), None)


def _unseen(site: SiteSample, urls: Sequence[str]) -> str | None:
    """Return one of `urls` that has a shape of which no page was fetched."""
    tried = {shape_of(site.links[key]) for key in site.tried if key in site.links}
    return next((url for url in urls if shape_of(url) not in tried), None)


def _unmatched_like_article(
    articles: Sequence[str], site: SiteSample, patterns: Sequence[str]
) -> str | None:
    """Return an unfetched URL that has an article's shape and matches none of the patterns."""
    shapes = set(map(shape_of, articles))
    for key, url in site.links.items():
        if not matches_any(patterns, url) and key not in site.tried and shape_of(url) in shapes:
            return url
    return None


def _selector_doubt(
    key: str, selector: str, site: SiteSample, patterns: Suggestion | None
) -> str | None:
    if len(real_articles(site)) < MIN_ARTICLES:
        return _TOO_FEW()
    values: dict[str, Any] = {key: selector}
    reader = ArticleReader(Rules(**values))
    in_force = patterns.value if patterns and not patterns.doubt else ()
    for sample in site.samples:
        is_named = matches_any(in_force, sample.doc.url)
        if in_force and not is_named and not sample.is_later_page:
            continue  # a crawl would not read it as an article
        reading = reader.read(sample.doc, expect_article=is_named or sample.is_later_page)
        is_missed = reading.missed and not sample.is_later_page
        if is_missed or _stored(reading.article) != _stored(sample.article):
            return _READS_OTHERWISE(url=sample.doc.url)
    if key == "content" and (unknown := _unseen(site, list(site.links.values()))):
        return _MAY_LACK(url=unknown)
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
    return Suggestion("timezone", "Europe/London", _EXAMPLE_ZONE())
