"""An article on its way to the gate."""

from dataclasses import dataclass
from datetime import datetime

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
