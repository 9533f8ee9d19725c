"""An article, or a row, whose place in the catalog is being looked for."""

from functools import cached_property
from typing import TYPE_CHECKING, Self

from freshcrawl.cms.tables.rows import Row
from freshcrawl.dedup.text import key_of, text_of, version_of
from freshcrawl.urls import site_of, url_key

if TYPE_CHECKING:
    from freshcrawl.dedup.fingerprint import Fingerprint


class Subject:
    """A title, a text and a URL, with the values derived from them, each made when first needed."""

    def __init__(self, title: str, content: str, url: str | None) -> None:
        self.title = title
        self.content = content
        self.url = url

    @classmethod
    def of_row(cls, row: Row, url: str | None = None) -> Self:
        """`url` is the catalog's, which knows it even where the CMS has no place for it."""
        return cls(row.title, row.content, url or row.source_url)

    @cached_property
    def text(self) -> str:
        return text_of(self.content)

    @cached_property
    def version(self) -> int:
        return version_of(self.title, self.content, self.text)

    @cached_property
    def url_key(self) -> int | None:
        return key_of_url(self.url)

    @cached_property
    def site(self) -> str | None:
        return site_of(self.url.strip()) if self.url and self.url_key else None

    @cached_property
    def fingerprint(self) -> "Fingerprint":
        # Not at the top: a crawl in which nothing has changed never needs NumPy.
        from freshcrawl.dedup.fingerprint import Fingerprint

        return Fingerprint(self.title, self.content, self.text)


def key_of_url(url: str | None) -> int | None:
    """Return the stored form of a URL's key. Old rows hold words such as 原创 for a URL."""
    try:
        return key_of(url_key(url)) if url else None
    except ValueError:
        return None
