"""What an article tells a target beside its own fields: its source's requests, and its files."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class PostOptions:
    """What a source asks of the CMS. The defaults ask for nothing."""

    category: str | None = None
    """The name of a category, never an id. If the CMS lacks it, `Article.category` is used."""
    create_category: bool = False
    """Make `category` if the CMS lacks it."""
    details: tuple[str, ...] = ()
    """Those of tags, summary, cover and extra that go to the CMS's own places for them."""
    slug: bool = False
    """Give a new post the slug `slug_of(title)`."""
    needs_files: bool = False
    """The source copies images or attachments, and this article's have not been fetched yet."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "details", tuple(self.details))  # JSON gives a list


@dataclass(frozen=True, slots=True)
class LocalFile:
    """An image or an attachment of an article that has been copied to this machine."""

    url: str
    """Its address at the source."""
    path: str
    """Absolute. The name is a hash of the bytes, so equal files have one path."""
    media_type: str
    size: int
    link: str | None = None
    """Where the site serves `path`. The content has this address, or if it is None still `url`."""
    title: str = ""
    """An image's alternative text or an attachment's link text, if it has any."""
    width: int = 0
    height: int = 0
    """In pixels, or 0 if it is not known."""
