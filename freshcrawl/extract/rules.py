"""A source's own rules for extraction."""

from dataclasses import dataclass

from freshcrawl.extract.selecting import check_selector

__all__ = ["Rules", "check_selector"]


@dataclass(frozen=True, slots=True)
class Rules:
    """Selectors are CSS, or XPath when they start with "/". A field without one is guessed."""

    title: str | None = None
    content: str | None = None
    published: str | None = None
    author: str | None = None
    next_page: str | None = None
    remove: tuple[str, ...] = ()
    timezone: str | None = None  # an IANA name, for dates that name no zone
    replace: tuple[tuple[str, str], ...] = ()  # plain text, in the title and the body
