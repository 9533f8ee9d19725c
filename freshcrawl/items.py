"""The item that the project's spiders yield, and how any item is read as an article."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from itemadapter import ItemAdapter


@dataclass
class ArticleItem:
    """An article for the CMS. `content` is HTML or plain text."""

    title: str
    content: str = field(repr=False)
    url: str | None = None
    published_at: datetime | None = None
    author: str | None = None
    category: str | None = None
    source: str | None = None
    """The name of the source whose settings apply, or None for the spider's own."""
    tags: list[str] = field(default_factory=list)
    source_category: str | None = None
    summary: str | None = None
    cover: str | None = None
    extra: dict[str, Any] = field(default_factory=dict)


@dataclass
class ChapterItem(ArticleItem):
    """A chapter, as a source with `[serial]` yields it."""

    book: str = ""
    """The name of its book."""
    chapter_key: tuple[int, int] = (0, 0)
    """The ids that the catalog has given to the book and the chapter."""


class SanitizedHtml(str):
    """Content that needs no second cleaning. Any edit gives a plain str again."""

    __slots__ = ()


def is_article(fields: ItemAdapter) -> bool:
    """Whether an item is for the CMS. Other items pass the pipelines untouched."""
    return "content" in fields


def text_of(fields: ItemAdapter, name: str, separator: str = " ") -> str | None:
    """Return a field as text. An item loader's list of strings is joined."""
    value: Any = fields.get(name)
    if isinstance(value, list | tuple):
        value = separator.join(str(part) for part in value if part is not None)
    if isinstance(value, bytes):
        value = value.decode(errors="replace")
    return None if value is None else str(value).strip() or None


def url_of(fields: ItemAdapter) -> str | None:
    return text_of(fields, "url") or text_of(fields, "source_url")
