"""Making the articles of `publish` from a file's values, which `export` may have written."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from html import unescape
from typing import Any

from freshcrawl.config.posts import with_post_options
from freshcrawl.config.source import Source
from freshcrawl.dedup.article import Article, InvalidArticle, credited
from freshcrawl.dedup.lines import Values, parse_article
from freshcrawl.dedup.text import CREDIT_CLASS
from freshcrawl.gate.submission import sanitized
from freshcrawl.messages import Template, located
from freshcrawl.targets.base import Target, with_known_names
from freshcrawl.urls import host_of

_CREDIT = re.compile(rf'<p class="{CREDIT_CLASS}">((?:[^<]|</?a\b)*+)</p>\Z')
_LINK = re.compile(r"<a [^<>]*+>([^<]*+)</a>")
_LOCAL_LINK = re.compile(r'(\s(?:src|href)=")/(?![/\\])')
_OWN_SITE = "https://own-site.invalid/"  # stands for / while the sanitiser makes links absolute
_OWN_SITE_LINK = re.compile(rf'(\s(?:src|href)="){re.escape(_OWN_SITE)}(?!/)')
_NOT_REQUESTED = Template(
    "importing.not_requested",
    '"{name}" is not stored, here or further on; give --source a source with {name} = true under '
    "[cms], or for cs_article run `freshcrawl backfill --add-fields`",
)


class LocalHtml(str):
    """Content that is sanitised already, and whose links to the CMS's own site begin with /."""

    __slots__ = ()


def has_local_links(content: str) -> bool:
    return _LOCAL_LINK.search(content) is not None


def articles_of(
    values: Values, source: Source | None, target: Target, warn: Callable[[str], None]
) -> Iterator[tuple[str, Article | InvalidArticle]]:
    """Yield each place with its article, completed by the source's [cms] table as in a crawl."""
    untold = [name for name in ("tags", "summary") if name not in target.stored_fields]
    for place, value in values:
        try:
            if isinstance(value, InvalidArticle):
                raise value
            article, warnings = _read(value, source)
        except InvalidArticle as error:
            yield place, error
            continue
        article, unknown = with_known_names(article, target)
        article = with_post_options(article, source) if source else article
        for name in [n for n in untold if getattr(article, n) and n not in article.post.details]:
            untold.remove(name)
            warnings.append(_NOT_REQUESTED(name=name))
        for warning in warnings + unknown:
            warn(located(place, warning))
        yield place, article


def _read(value: Any, source: Source | None) -> tuple[Article, list[str]]:
    article, warnings = parse_article(value, source.timezone if source else None)
    article = replace(_with_credit_apart(article), draft=value.get("draft") is True)
    if value.get("local_links") is True:
        absolute = _LOCAL_LINK.sub(rf"\1{_OWN_SITE}", article.content)
        content = sanitized(absolute, article.url or "", source.extract.players if source else ())
        article = replace(article, content=LocalHtml(_OWN_SITE_LINK.sub(r"\1/", content)))
    if source:
        cms = source.cms
        article = replace(
            article,
            source=source.name,
            author=cms.author or article.author,
            draft=cms.draft or article.draft,
            credit=cms.credit or article.credit,
        )
    return article, warnings


def _with_credit_apart(article: Article) -> Article:
    """Turn an exported credit line back into `credit`, so that it does not count as text."""
    found = _CREDIT.search(article.content)
    if found is None or not article.url:
        return article
    try:
        names = {article.title: "{title}", host_of(article.url): "{host}", article.url: "{url}"}
    except ValueError:
        return article
    credit = unescape(_LINK.sub(lambda link: names.get(unescape(link[1]), link[1]), found[1]))
    apart = replace(article, content=article.content[: found.start()], credit=credit)
    return apart if credited(apart) == article.content else article
