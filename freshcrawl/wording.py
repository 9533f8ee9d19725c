"""Turning values into text for people: safe to print, and short."""

import difflib
import re
from collections.abc import Iterable

# C0 and C1 controls drive a terminal, and the bidirectional overrides reorder what it shows.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_PASSWORD = re.compile(r"(://[^/\s:@]*):[^\s/]*@")
_UNITS = ((86400, "day"), (3600, "hour"), (60, "minute"), (1, "second"))


def printable(text: str) -> str:
    """Return `text` with no character that a terminal would obey, and no password in a URL."""
    return _PASSWORD.sub(r"\1:***@", _CONTROLS.sub("\ufffd", text))


def one_line(text: str, width: int = 300) -> str:
    """Return `text` as one printable line of at most `width` characters."""
    line = printable(" ".join(text.split()))
    return line if len(line) <= width else line[: width - 1] + "…"


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    """Return the closest choice as a question, or all the choices if none is close."""
    known = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(word.lower(), known, n=1)
    if close:
        return f"did you mean {known[close[0]]}?"
    return "choose from " + ", ".join(sorted(known.values()))


def count(number: int, noun: str) -> str:
    """Return `1 page` or `1,200 pages`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def duration(seconds: float) -> str:
    """Return a span of time in its largest whole unit: `3 hours`."""
    length, unit = next((pair for pair in _UNITS if seconds >= 1.5 * pair[0]), _UNITS[-1])
    return count(round(seconds / length), unit)


def size(byte_count: float) -> str:
    """Return a number of bytes as `1.2 MB`."""
    for limit, unit in ((1e9, "GB"), (1e6, "MB"), (1e3, "kB")):
        if byte_count >= limit:
            return f"{byte_count / limit:.1f} {unit}"
    return f"{byte_count:.0f} B"
