"""The values of the source keys that choose, clean and pace articles, and their checks."""

import re
import unicodedata
from collections.abc import Mapping
from datetime import date, datetime, timedelta
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator

from freshcrawl.messages import Template
from freshcrawl.patterns import compile_pattern
from freshcrawl.wording import one_line

MAX_PER_DAY = 10_000

_DAY = re.compile(r"(\d{4}) *[-/.年] *(\d\d?) *[-/.月] *(\d\d?) *日?")
_AGE = re.compile(r"(\d{1,5}(?:\.\d+)?) *(?:(h|hr|hour|d|day|w|week)s?|(小时|天|周))", re.I)
_UNITS = {"h": "hours", "d": "days", "w": "weeks", "小": "hours", "天": "days", "周": "weeks"}
_CLOCK = r"(\d\d?)(?::([0-5]\d)(?::00)?)?"
_HOURS = re.compile(rf"{_CLOCK} *(?:[-–—−~〜]+|to|至|到) *{_CLOCK}")
LIST_SEPARATOR = re.compile("[,，、|]")

_BAD_SINCE = Template(
    "bad_since", '"{text}" is neither a date nor an age; write "2025-01-31" or "30d"'
)
_BAD_HOURS = Template(
    "bad_hours", '"{text}" is not a span of hours; write "08:00-22:00", or "22:00-06:00"'
)
_EMPTY_WORD = Template("empty_filter_word", "one of the words is empty; remove it")
_SEVERAL_WORDS = Template(
    "several_filter_words", '"{text}" looks like several words; write them like ["one", "two"]'
)
_MATCHES_EVERYTHING = Template(
    "pattern_matches_everything",
    "'{text}' matches any text, so it would remove every paragraph; look for a stray | or *",
)
_EMPTY_SUBSTITUTION = Template("empty_substitution", "a pattern is empty; remove that entry")
_CONTROL_CHARACTER = Template(
    "control_in_pattern",
    "{text} holds a control character; put text that has a backslash in 'single quotes'",
)
_BAD_REPLACEMENT = Template(
    "bad_replacement",
    "'{text}' cannot replace '{pattern}' ({error}); write \\1 for the first group, "
    "and \\\\ for a backslash",
)
_DOLLAR_GROUP = Template("dollar_group", "'{text}' names a group with $; write \\1 for $1")


def parse_since(value: Any) -> date | timedelta:
    """Return the first wanted day, or the greatest wanted age. Raises ValueError."""
    if isinstance(value, date | timedelta):
        return value.date() if isinstance(value, datetime) else value
    text = unicodedata.normalize("NFKC", str(value)).strip()
    if age := _AGE.fullmatch(text):
        return timedelta(**{_UNITS[(age[2] or age[3])[0].lower()]: float(age[1])})
    try:
        if day := _DAY.fullmatch(text):
            return date(*map(int, day.groups()))
        return datetime.fromisoformat(text).date()
    except ValueError:
        raise ValueError(_BAD_SINCE(text=one_line(text, 40))) from None


def _hours(value: Any) -> tuple[int, int]:
    """Return the start and the end in minutes after midnight."""
    text = unicodedata.normalize("NFKC", str(value)).strip()
    if found := _HOURS.fullmatch(text):
        opens, closes = (int(found[n]) * 60 + int(found[n + 1] or 0) for n in (1, 3))
        if max(opens, closes) <= 24 * 60:
            return opens % (24 * 60), closes % (24 * 60)
    raise ValueError(_BAD_HOURS(text=one_line(text, 40)))


def _words(value: Any) -> Any:
    if isinstance(value, str) and LIST_SEPARATOR.search(value):
        raise ValueError(_SEVERAL_WORDS(text=one_line(value, 60)))
    return [value] if isinstance(value, str) else value


def _word(text: str) -> str:
    if not text.strip():
        raise ValueError(_EMPTY_WORD())
    return text.strip()


def _without_controls(text: str) -> str:
    """In double quotes TOML reads the word boundary of a pattern as a backspace."""
    if re.search("[\x00-\x08\x0b\x0c\x0e-\x1f]", text):
        raise ValueError(_CONTROL_CHARACTER(text=repr(text)))
    return text


def _line_pattern(text: str) -> str:
    pattern = compile_pattern(_without_controls(text))
    if all(pattern.search(sample) for sample in ("", "a", "文")):
        raise ValueError(_MATCHES_EVERYTHING(text=text))
    return text


def _substitution(pair: tuple[str, str]) -> tuple[str, str]:
    pattern, new = map(_without_controls, pair)
    if not pattern:
        raise ValueError(_EMPTY_SUBSTITUTION())
    compile_pattern(pattern)
    compiled = re.compile(pattern)
    try:
        compiled.sub(new, "")
    except (re.error, IndexError) as error:
        raise ValueError(_BAD_REPLACEMENT(text=new, pattern=pattern, error=str(error))) from None
    # PHP and 火车头 write groups in this way.
    if any(0 < int(number) <= compiled.groups for number in re.findall(r"\$(\d+)", new)):
        raise ValueError(_DOLLAR_GROUP(text=new))
    return pair


def _pairs(value: Any) -> Any:
    return list(value.items()) if isinstance(value, Mapping) else value


_Text = Annotated[str, Field(coerce_numbers_to_str=True)]
Since = Annotated[date | timedelta, BeforeValidator(parse_since)]
Words = Annotated[tuple[Annotated[_Text, AfterValidator(_word)], ...], BeforeValidator(_words)]
LinePattern = Annotated[str, AfterValidator(_line_pattern)]
Substitutions = Annotated[
    tuple[Annotated[tuple[str, _Text], AfterValidator(_substitution)], ...], BeforeValidator(_pairs)
]
PerDay = Annotated[int, Field(ge=1, le=MAX_PER_DAY)]
Hours = Annotated[tuple[int, int], PlainValidator(_hours)]
