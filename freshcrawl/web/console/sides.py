"""An article beside its match, as text. No crawled HTML is ever put in a page."""

from dataclasses import dataclass
from typing import Self

from freshcrawl.dedup.text import media_of, text_of
from freshcrawl.gate.maintenance.verdicts import Comparison
from freshcrawl.web.console.differences import Marked, Piece, mark, paragraphs


@dataclass(frozen=True)
class Side:
    title: Marked
    body: Marked
    characters: int
    images: int
    is_cut: bool

    @property
    def marks(self) -> int:
        return sum(piece.differs for paragraph in self.title + self.body for piece in paragraph)


@dataclass(frozen=True)
class Sides:
    own: Side
    match: Side | None

    @classmethod
    def of(cls, both: Comparison, limit: int) -> Self:
        """Compare the first `limit` characters of each."""
        entry = both.entry
        text, other = text_of(both.content), text_of(both.match_content)
        is_own_row = entry.match_id == entry.article_id and not entry.is_update
        if entry.match_title is None or is_own_row:
            body = _unmarked(text[:limit])
            return cls(_side(_unmarked(entry.title), body, both.content, text, limit), None)
        titles = mark(entry.title, entry.match_title)
        # With one text gone, all of the other would be marked.
        bodies = (
            mark(text[:limit], other[:limit])
            if text.strip() and other.strip()
            else (_unmarked(text[:limit]), _unmarked(other[:limit]))
        )
        return cls(
            _side(titles[0], bodies[0], both.content, text, limit),
            _side(titles[1], bodies[1], both.match_content, other, limit),
        )


def _unmarked(text: str) -> Marked:
    return [[Piece(line, False)] for line in paragraphs(text)]


def _side(title: Marked, body: Marked, content: str, text: str, limit: int) -> Side:
    return Side(title, body, len("".join(text.split())), len(media_of(content)), len(text) > limit)
