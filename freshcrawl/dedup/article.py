"""An article on its way to the gate."""

import html
import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime

from freshcrawl.dedup.text import CREDIT_CLASS, as_html
from freshcrawl.urls import host_of, url_key

# A long novel has a million characters. The URL's limit is that of nginx's request line.
MAX_CONTENT_CHARS = 4_000_000
MAX_TITLE_CHARS = 2_000
MAX_URL_CHARS = 8_000


@dataclass(frozen=True, slots=True)
class Article:
    """What a source offers for publication."""

    title: str
    content: str
    """HTML, or plain text with a paragraph on each line."""
    url: str | None = None
    published_at: datetime | None = None
    author: str | None = None
    category: str | None = None
    source: str | None = None
    """The name of the source that it came from."""
    aliases: tuple[str, ...] = ()
    """URLs that redirected to `url`."""
    draft: bool = False
    credit: str | None = None
    """A line to append, in which {url}, {host} and {title} stand for the original."""


_CONTROLS = bytes(set(range(32)).difference(b"\t\n\r"))
_PLACEHOLDER = re.compile(r"\{(url|host|title)\}")


class InvalidArticle(ValueError):
    """An article cannot be judged. The message is the reason in its verdict."""


def tidy(article: Article, sanitize: Callable[[str, str], str] | None) -> Article:
    """Return the article with HTML content and a one-line title, or raise Unfit."""
    url = (article.url or "").strip() or None
    for name, text, limit in (
        ("content", article.content, MAX_CONTENT_CHARS),
        ("title", article.title, MAX_TITLE_CHARS),
        ("URL", url or "", MAX_URL_CHARS),
    ):
        if len(text) > limit:
            raise InvalidArticle(
                f"the {name} has {len(text):,} characters, and the limit is {limit:,}"
            )
    if url is not None and not _is_web_address(url):
        raise InvalidArticle("the URL is not an http:// or https:// address")
    content = as_html(_storable(article.content))
    return replace(
        article,
        title=" ".join(_storable(article.title).split()),
        content=sanitize(content, url or "") if sanitize else content,
        url=url,
        author=article.author and _storable(article.author),
        category=article.category and _storable(article.category),
        aliases=tuple(filter(_is_web_address, article.aliases)) if url else (),
    )


def _storable(text: str) -> str:
    """Drop lone surrogates, which no database stores, and controls: PostgreSQL refuses NUL."""
    return text.encode(errors="ignore").translate(None, _CONTROLS).decode()


def _is_web_address(url: str) -> bool:
    try:
        url_key(url)
    except ValueError:
        return False
    return _storable(url) == url


def credited(article: Article) -> str:
    """Return the article's content with its credit line, in which each placeholder is a link."""
    if not (article.credit and article.url):
        return article.content
    values = {"url": article.url, "host": host_of(article.url), "title": article.title}
    opening = f'<a href="{html.escape(article.url)}" rel="noopener">'
    line, links = _PLACEHOLDER.subn(
        lambda found: f"{opening}{html.escape(values[found[1]], quote=False)}</a>",
        html.escape(article.credit, quote=False),
    )
    line = line if links else f"{opening}{line}</a>"
    return f'{article.content}<p class="{CREDIT_CLASS}">{line}</p>'
