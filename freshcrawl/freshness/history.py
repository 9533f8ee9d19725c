"""The stored record of a page's fetches. It has a fixed size, and all policies share it."""

import struct
from typing import NamedTuple

from freshcrawl.errors import FrontierError
from freshcrawl.messages import Template

_NEWER = Template(
    "page_history.newer",
    "the frontier holds page histories of version {found}, and this freshcrawl reads version "
    "{known}; upgrade freshcrawl",
)
_DAMAGED = Template(
    "page_history.damaged", "the frontier holds a damaged page history; delete it and crawl again"
)


VERSION = 2
UNKNOWN_AGE = 36_500.0  # days; a page whose age is not known counts as old


class Observation(NamedTuple):
    """What one fetch found."""

    at: float
    changed: bool = False
    last_modified: float | None = None  # only if the server's dates have proved reliable
    degree: float | None = None  # the share of the article that changed, 0 to 1
    links: int = 0  # on a list page: its links to articles
    new_links: int = 0  # those of them that the frontier did not know
    published: float | None = None  # at a first fetch: the article's own date
    is_new: bool = False  # at a first fetch: the page has appeared since its site was first crawled


class History(NamedTuple):
    """Running totals over a page's fetches. A tuple, because one is built at every fetch."""

    born: float  # the first fetch
    fetched: float  # the latest fetch
    changed_at: float  # the latest change that is known, or else `born`
    slack: float = 0.0  # `changed_at` may be wrong by this many days, either way
    dated: bool = False  # `changed_at` comes from a reliable Last-Modified
    visits: int = 0  # fetches after the first
    changes: int = 0  # visits that found a change
    gap: float = 0.0  # days between the last two fetches
    # Evidence for the change model (see `model`). All four decay with age.
    hits: float = 0.0  # changes attributed to the page's steady rate
    watched: float = 0.0  # the days of observation in which they were found
    follow_ups: float = 0.0  # changes attributed to the change before them: follow-ups
    expected_follow_ups: float = 0.0  # the follow-ups expected at a follow-up strength of 1
    # Plain sums for `estimators` and the published policies.
    quiet: float = 0.0  # the total length of the gaps that ended without a change
    changed_squares: float = 0.0  # the sum of the squares of the other gaps
    exposure: float = 0.0  # days from each change, or else from the fetch before, to a visit
    spacing: float = 0.0  # days between the changes that were found
    spacing_squares: float = 0.0
    # List pages only.
    links: float = 0.0  # links to articles at the latest fetch
    arrivals: float = 0.0  # recent new links
    listened: float = 0.0  # the days of observation in which they arrived
    peak: float = 0.0  # new links a day at the busiest recent time
    # The number that `Policy.remember` returned.
    memo: float = 0.0
    memo_owner: int = 0  # checksum of the name of the policy that wrote `memo`
    # Version 2 added the rest, for `aging`.
    first_age: float = UNKNOWN_AGE  # the article's age at the first fetch
    has_own_date: bool = False  # that age comes from its date of publication
    early_0: float = 0.0  # changes attributed to its youth, on each of `aging.SCALES`
    early_1: float = 0.0
    early_2: float = 0.0
    early_3: float = 0.0
    early_4: float = 0.0

    @property
    def early_edits(self) -> tuple[float, ...]:
        return self[_EARLY_START:]

    def to_bytes(self) -> bytes:
        return _RECORD.pack(VERSION, *self)

    @classmethod
    def from_bytes(cls, data: bytes) -> "History":
        return cls._make(_RECORD.unpack(current_record(data))[1:])


# One struct code for each field. Timestamps need doubles: days since 1970, to the microsecond.
_VERSION_1_CODES = "dddf?II" + "f" * 15 + "H"
FIELD_CODES = _VERSION_1_CODES + "f?" + "f" * 5
_RECORD = struct.Struct("<B" + FIELD_CODES)
RECORD_BYTES = _RECORD.size
_VERSION_1_BYTES = struct.calcsize("<B" + _VERSION_1_CODES)
_ADDED_IN_VERSION_2 = History(0, 0, 0).to_bytes()[_VERSION_1_BYTES:]
_EARLY_START = History._fields.index("early_0")
EARLY_FIELDS = History._fields[_EARLY_START:]


def current_record(data: bytes) -> bytes:
    """Return a stored history in the current version, or raise a FrontierError."""
    if len(data) == _VERSION_1_BYTES and data[0] == 1:
        return bytes([VERSION]) + data[1:] + _ADDED_IN_VERSION_2
    if data[:1] and data[0] > VERSION:
        raise FrontierError(_NEWER(found=data[0], known=VERSION))
    if len(data) != RECORD_BYTES:
        raise FrontierError(_DAMAGED())
    return data
