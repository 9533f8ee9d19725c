"""Applying the keys of a source's [cms] table that ask for a whole post."""

from collections.abc import Callable
from dataclasses import replace

from freshcrawl.config.source import CmsTable, Source
from freshcrawl.dedup.article import Article
from freshcrawl.dedup.post import PostOptions


def with_post_options(article: Article, source: Source) -> Article:
    """Return the article with its category in the CMS, and with what its source asks for.

    The article's own `category` comes first, then the source's map, then the name of its
    `source_category`, and last the source's `category`.
    """
    cms = source.cms
    category, name = article.category, None
    if not category and article.source_category:
        mapped = _mapped(cms, article.source_category)
        if mapped and not _may_be_made(cms, mapped):
            category = mapped
        elif mapped or _asks(cms, cms.match_categories):
            name = mapped or article.source_category
    post = PostOptions(
        category=name,
        create_category=bool(name) and cms.create_categories,
        details=requested_details(cms),
        slug=_asks(cms, cms.slug),
    )
    return replace(article, category=category or cms.category, post=post)


def requested_details(cms: CmsTable) -> tuple[str, ...]:
    """Return the details of articles that the source asks the CMS to store."""
    switches = {"tags": cms.tags, "summary": cms.summary, "cover": cms.cover, "extra": cms.fields}
    return tuple(name for name, switch in switches.items() if _asks(cms, switch))


def check_names(cms: CmsTable, check: Callable[[str | None, str | None], None]) -> None:
    """Call a target's `check_names` with each name that the CMS must have already."""
    check(cms.category, cms.author)
    for name in dict.fromkeys((cms.categories or {}).values()):
        if not _may_be_made(cms, name):
            check(name, None)


def _asks(cms: CmsTable, switch: bool | None) -> bool:
    if switch is None:
        return cms.categories is not None or cms.create_categories or cms.tags
    return switch


def _may_be_made(cms: CmsTable, category: str) -> bool:
    return cms.create_categories and not category.isdecimal()


def _mapped(cms: CmsTable, source_category: str) -> str | None:
    wanted = _folded(source_category)
    return next(
        (new for old, new in (cms.categories or {}).items() if _folded(old) == wanted), None
    )


def _folded(name: str) -> str:
    return " ".join(name.split()).casefold()
