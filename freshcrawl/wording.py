"""Turning values into text for people: safe to print, and short."""

import difflib
import re
from collections.abc import Iterable

from freshcrawl.messages import DAYS, HOURS, MINUTES, SECONDS, Message, Template

# C0 and C1 controls drive a terminal, and the bidirectional overrides reorder what it shows.
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")
_PASSWORD = re.compile(r"(://[^/\s:@]*):[^\s/]*@")
_UNITS = ((86400, DAYS), (3600, HOURS), (60, MINUTES), (1, SECONDS))

_DID_YOU_MEAN = Template("did_you_mean", "did you mean {choice}?")
_CHOOSE_FROM = Template("choose_from", "choose from {choices}")
_COUNTS = {
    "article": Template("count.article", "{n:,} article", "{n:,} articles"),
    "book": Template("count.book", "{n:,} book", "{n:,} books"),
    "change": Template("count.change", "{n:,} change", "{n:,} changes"),
    "chapter": Template("count.chapter", "{n:,} chapter", "{n:,} chapters"),
    "character": Template("count.character", "{n:,} character", "{n:,} characters"),
    "day": Template("count.day", "{n:,} day", "{n:,} days"),
    "duplicate": Template("count.duplicate", "{n:,} duplicate", "{n:,} duplicates"),
    "error": Template("count.error", "{n:,} error", "{n:,} errors"),
    "image": Template("count.image", "{n:,} image", "{n:,} images"),
    "link": Template("count.link", "{n:,} link", "{n:,} links"),
    "lost article": Template("count.lost_article", "{n:,} lost article", "{n:,} lost articles"),
    "page": Template("count.page", "{n:,} page", "{n:,} pages"),
    "problem": Template("count.problem", "{n:,} problem", "{n:,} problems"),
    "published row": Template("count.published_row", "{n:,} published row", "{n:,} published rows"),
    "revisit": Template("count.revisit", "{n:,} revisit", "{n:,} revisits"),
    "row": Template("count.row", "{n:,} row", "{n:,} rows"),
    "run": Template("count.run", "{n:,} run", "{n:,} runs"),
    "source": Template("count.source", "{n:,} source", "{n:,} sources"),
    "version": Template("count.version", "{n:,} version", "{n:,} versions"),
    "waiting article": Template(
        "count.waiting_article", "{n:,} waiting article", "{n:,} waiting articles"
    ),
    "worker": Template("count.worker", "{n:,} worker", "{n:,} workers"),
    "write": Template("count.write", "{n:,} write", "{n:,} writes"),
}


def printable(text: str) -> str:
    """Return `text` with no character that a terminal would obey, and no password in a URL."""
    return _PASSWORD.sub(r"\1:***@", _CONTROLS.sub("\ufffd", text))


def one_line(text: str, width: int = 300) -> str:
    """Return `text` as one printable line of at most `width` characters.

    A message that is such a line already keeps its code.
    """
    line = printable(" ".join(text.split()))
    if len(line) > width:
        return line[: width - 1] + "…"
    return text if isinstance(text, Message) and line == text else line


def did_you_mean(word: str, choices: Iterable[str]) -> Message:
    """Return the closest choice as a question, or all the choices if none is close."""
    known = {choice.lower(): choice for choice in choices}
    close = difflib.get_close_matches(word.lower(), known, n=1)
    if close:
        return _DID_YOU_MEAN(choice=known[close[0]])
    return _CHOOSE_FROM(choices=", ".join(sorted(known.values())))


def count(number: int, noun: str) -> Message:
    """Return `1 page` or `1,200 pages`, as an argument for a template with several numbers."""
    return _COUNTS[noun](n=number)


def duration(seconds: float) -> Message:
    """Return a span of time in its largest whole unit: `3 hours`."""
    length, unit = next((pair for pair in _UNITS if seconds >= 1.5 * pair[0]), _UNITS[-1])
    return unit(n=round(seconds / length))


def size(byte_count: float) -> str:
    """Return a number of bytes as `1.2 MB`."""
    for limit, unit in ((1e9, "GB"), (1e6, "MB"), (1e3, "kB")):
        if byte_count >= limit:
            return f"{byte_count / limit:.1f} {unit}"
    return f"{byte_count:.0f} B"
