"""What a page says to robots, in its `<meta>` tags and in its response's headers."""

import re
from collections.abc import Iterable, Iterator

from freshcrawl.extract.document import Document

HEADERS = ("x-robots-tag", "refresh", "tdm-reservation")
_NAMES = ("robots", "freshcrawl")
_SELECTOR = ", ".join(f"meta[name={name} i]" for name in _NAMES)
# These take a value after a colon. Any other word before a colon names a robot.
_WITH_VALUE = ("max-snippet", "max-image-preview", "max-video-preview", "unavailable_after")
_ROBOT = re.compile(r"\s*([\w.-]+)\s*:")
_VALUE = re.compile(r":\s*[^\s,]*")  # as in max-image-preview: none


def add_header(doc: Document, name: str, values: Iterable[str]) -> None:
    """Make one of HEADERS count as the `<meta>` that means the same."""
    for value in values:
        if name == "x-robots-tag":
            doc.meta[name] = ",".join([doc.meta.get(name, ""), *_addressed_to_us(value)])
        else:
            doc.meta.setdefault(name, value.strip())


def _addressed_to_us(header: str) -> Iterator[str]:
    """A robot's name, as in `googlebot: noindex, nofollow`, holds for the rest of the header."""
    is_ours = True
    for part in header.lower().split(","):
        if (robot := _ROBOT.match(part)) and robot[1] not in _WITH_VALUE:
            is_ours, part = robot[1] in _NAMES, part[robot.end() :]
        if is_ours:
            yield part


def _words(doc: Document) -> list[str]:
    said = [doc.meta.get("x-robots-tag", "")]
    if not doc.meta.keys().isdisjoint(_NAMES):  # `meta` has only the first tag of a name
        said += [node.attrs.sget("content") for node in doc.tree.css(_SELECTOR)]
    return _VALUE.sub("", ",".join(said).lower()).replace(",", " ").split()


def is_nofollow(doc: Document) -> bool:
    words = _words(doc)
    return "nofollow" in words or "none" in words


def reservation(doc: Document) -> str | None:
    """Return the word by which a page forbids keeping or mining its text, if it has one."""
    if doc.meta.get("tdm-reservation") == "1":  # the W3C's TDM Reservation Protocol
        return "tdm-reservation"
    return next((word for word in _words(doc) if word in ("noarchive", "noai")), None)
