"""What an article tells a target beside its own fields: its source's requests, and its files."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import PurePath

MAX_CUSTOM_FIELDS = 100  # of one article. The other values of its `extra` are left out.
MAX_FIELD_NAME_CHARS = 64


def custom_field_key(name: str) -> str:
    """Return the word for a custom field that the source has changed or dropped."""
    return f"extra.{name}"


def custom_field_names(keys: Iterable[str]) -> list[str]:
    """Return the custom fields that `custom_field_key` names among the words."""
    return [key.removeprefix("extra.") for key in keys if key.startswith("extra.")]


def tag_key(name: str) -> str:
    """Return the word for a tag that the source gave an article, and gives it no longer."""
    return f"tags.{name}"


def tag_names(keys: Iterable[str]) -> list[str]:
    """Return the tags that `tag_key` names among the words."""
    return [key.removeprefix("tags.") for key in keys if key.startswith("tags.")]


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
    """The source copies images or attachments, but not this article's, as it was kept out."""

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

    @property
    def digest(self) -> str:
        """The hash of its bytes, by which a media library finds the file again."""
        path = PurePath(self.path)
        return path.parent.name + path.stem
