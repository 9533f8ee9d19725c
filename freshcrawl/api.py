"""The public Python API: the gate, for programs that have articles of their own to publish."""

from typing import Self

from freshcrawl.database.address import CmsConfig
from freshcrawl.dedup.article import Article
from freshcrawl.dedup.options import DedupOptions
from freshcrawl.dedup.verdict import Layer, Verdict, VerdictKind
from freshcrawl.errors import CmsError, ConfigError, FreshcrawlError
from freshcrawl.gate import gate

__all__ = [
    "Article",
    "CmsError",
    "ConfigError",
    "DedupOptions",
    "FreshcrawlError",
    "Gate",
    "Layer",
    "Verdict",
    "VerdictKind",
]


class Gate:
    """A connection to a CMS, through which no article is stored twice.

    The arguments are those of FRESHCRAWL_CMS_URL, FRESHCRAWL_CMS_PROFILE, FRESHCRAWL_CMS_PREFIX
    and FRESHCRAWL_CATALOG_URL.

    Threads may share a Gate, and any number of processes may have one on the same database.
    Raises ConfigError for a bad argument, and CmsError whenever the database fails.
    """

    def __init__(
        self,
        url: str,
        *,
        profile: str = "article",
        prefix: str | None = None,
        catalog_url: str | None = None,
    ) -> None:
        self._gate = gate.ArticleGate.open(CmsConfig(url, profile, prefix, catalog_url))

    def publish(self, article: Article, options: DedupOptions | None = None) -> Verdict:
        """Judge an article, then store it, update its row, skip it or hold it."""
        return self._gate.publish(article, options or DedupOptions())

    def check(
        self,
        article: Article,
        options: DedupOptions | None = None,
        *,
        article_id: int | None = None,
    ) -> Verdict:
        """Judge an article and store nothing. `article_id` is a row to leave out of the matches."""
        return self._gate.check(article, options or DedupOptions(), article_id)

    def close(self) -> None:
        self._gate.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
