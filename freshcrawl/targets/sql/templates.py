"""The values that a profile gives to columns: constants, and text with {fields} in it."""

import string
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

from freshcrawl.wording import did_you_mean

TIMES = ("published", "date", "now")
FIELDS = (
    *("id", "title", "content", "summary", "image", "slug", "source_url"),
    *("title_hash", "content_hash", "category", "author", "byline", *TIMES),
)
# Each of these also offers the columns of its query, as in {category.parent}.
LOOKUPS = ("category", "author", "site")
_CLOCKS = ("utc", "local", "unix")


@dataclass(frozen=True)
class Placeholder:
    name: str
    # For a time: utc, local or unix. Empty leaves the choice to the column's type.
    clock: str = ""


@dataclass(frozen=True)
class Template:
    pieces: tuple[str | int | Placeholder, ...]

    @property
    def only_field(self) -> str | None:
        """The field's name, if the template is one field and nothing else."""
        first = self.pieces[0]
        return first.name if len(self.pieces) == 1 and isinstance(first, Placeholder) else None

    @property
    def fields(self) -> frozenset[str]:
        return frozenset(piece.name for piece in self.pieces if isinstance(piece, Placeholder))

    def render(self, value_of: Callable[[Placeholder], object]) -> object:
        """Return the text. A lone field or number keeps its own type."""
        values = [value_of(each) if isinstance(each, Placeholder) else each for each in self.pieces]
        if len(values) == 1:
            return values[0]
        return "".join(str(value) for value in values if value is not None)


@lru_cache(maxsize=1024)
def parse_template(value: str | int) -> Template:
    """Raise ValueError, with the fix, if `value` names something that is not a field."""
    if isinstance(value, int):
        return Template((value,))
    try:
        parsed = list(string.Formatter().parse(value))
    except ValueError:
        raise ValueError("has an unmatched brace; write {{ or }} for a brace itself") from None
    pieces: list[str | Placeholder] = []
    for literal, name, clock, _ in parsed:
        if literal:
            pieces.append(literal)
        if name is not None:
            pieces.append(_field(name.strip().lower(), (clock or "").strip().lower()))
    return Template(tuple(pieces) or ("",))


def _field(name: str, clock: str) -> Placeholder:
    lookup, dot, _ = name.partition(".")
    if name not in FIELDS and not (dot and lookup in LOOKUPS):
        raise ValueError(f"{{{name}}} is not a field; {did_you_mean(name, FIELDS)}")
    if clock and name not in TIMES:
        raise ValueError(f"only a time takes a format; write {{{name}}}")
    if clock and clock not in _CLOCKS:
        raise ValueError(f"{clock} is not a format for a time; {did_you_mean(clock, _CLOCKS)}")
    return Placeholder(name, clock)
