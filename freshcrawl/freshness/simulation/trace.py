"""Traces: records of when each page changed. The format is in docs/policies.md.

A trace is read from a file, made from what real crawls found, or invented as a sample.
"""

import gzip
import json
import random
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from io import BytesIO
from typing import Any, NamedTuple

from freshcrawl.errors import ConfigError
from freshcrawl.freshness.history import History
from freshcrawl.freshness.plan import site_of_section
from freshcrawl.messages import Template, message_of
from freshcrawl.textfiles import decode_text
from freshcrawl.wording import one_line

_TWICE = Template("trace.twice", "the page {name} is listed twice")
_AT_LINE = Template("trace.at_line", "{origin}: line {number}: {problem}")
_NO_PAGES = Template(
    "trace.no_pages", "{origin}: no pages; a trace is a header line, then a line for each page"
)
_NO_WEIGHT = Template(
    "trace.no_weight", "{origin}: no page has a weight above 0 and is born before the horizon"
)
_TOO_LARGE = Template("trace.too_large", "{origin}: larger than {megabytes} MB; sample its pages")
_BAD_GZIP = Template(
    "trace.bad_gzip", "{origin}: the gzip data is cut short or damaged; copy it again"
)
_NOT_TEXT = Template("trace.not_text", "{origin}: not text; a trace is JSON lines, gzipped or not")
_LINE_TOO_LARGE = Template("trace.line_too_large", "too large")
_NOT_JSON = Template("trace.not_json", "not JSON ({cause}); each line should be one whole object")
_NOT_AN_OBJECT = Template("trace.not_an_object", "should be a JSON object, in {{braces}}")
_NO_HEADER = Template(
    "trace.no_header", 'the first line should be a header, such as {{"horizon": 730}}'
)
_HORIZON = Template("trace.horizon", "horizon, in days,")
_NO_HORIZON = Template("trace.no_horizon", "horizon should be more than 0 days")
_NOT_BOOLEAN = Template("trace.not_boolean", "last_modified should be true or false")
_INCOMPLETE = Template(
    "trace.incomplete", 'a page needs a name and a list of times: {{"page": "a", "changes": [1.5]}}'
)
_EACH_CHANGE = Template("trace.each_change", "each change")
_UNSORTED = Template("trace.unsorted", "changes should be in ascending order")
_NOT_A_NAME = Template("trace.not_a_name", "{key} should be text, not {found}")
_OUT_OF_RANGE = Template(
    "trace.out_of_range", "{key} should be a number from {least:g} to {most:g}, not {found}"
)
_NOTHING_RECORDED = Template(
    "trace.nothing_recorded",
    "no crawl has found a changed article yet; `simulate sample` works now",
)


MAX_TRACE_BYTES = 256 * 2**20  # unpacked; about a million pages with ten changes each
MAX_HORIZON = 36_525.0  # a century; more is surely a time in seconds
MAX_NUMBER = 1e12

SAMPLE_SEED = 1
SAMPLE_HORIZON = 365.0
# Each section's pages, and the changes a day of its median page.
SAMPLE_SECTIONS = {
    "news": (60, 0.03),
    "guides": (80, 0.008),
    "reference": (120, 0.003),
    "old": (40, 3e-4),
}
SPREAD = 1.0  # of the logarithms of rates and of weights
LATE_SHARE = 0.2  # pages that appear during the year
CORRECTION_CHANCE, CORRECTION_DAYS = 0.3, 2.0  # a change is often followed by another
MASS_EDITS = ((140.25, "reference", 0.6), (290.5, "guides", 0.8))  # day, section, share


@dataclass(frozen=True, slots=True)
class TracedPage:
    """One page, and the times of its changes in days from the start of the trace."""

    name: str
    changes: tuple[float, ...]
    weight: float = 1.0
    section: str = ""
    born: float = 0.0
    prev_change: float | None = None  # the latest change before `born`; None means `born`
    site: str = ""
    published: float | None = None  # the date that the article shows


@dataclass(frozen=True)
class Trace:
    """Pages and their changes from day 0 to day `horizon`."""

    horizon: float
    pages: tuple[TracedPage, ...]
    dated: bool = True  # fetches reveal a reliable Last-Modified

    @property
    def mean_pages(self) -> float:
        """The number of pages, averaged over the time."""
        return sum(self.horizon - page.born for page in self.pages) / self.horizon


class _BadLine(Exception):
    pass


def parse_trace(data: bytes, origin: str) -> Trace:
    """Read JSON lines, gzipped or not, or raise a ConfigError that names the bad line."""
    header: Trace | None = None
    pages: dict[str, TracedPage] = {}
    for number, line in enumerate(_text(data, origin).split("\n"), 1):
        if not line.strip():
            continue
        try:
            values = _object(line)
            if header is None:
                header = _header(values)
                continue
            page = _page(values, header.horizon)
            if pages.setdefault(page.name, page) is not page:
                raise _BadLine(_TWICE(name=repr(one_line(page.name, 80))))
        except _BadLine as error:
            raise ConfigError(
                _AT_LINE(origin=origin, number=number, problem=message_of(error))
            ) from None
    if header is None or not pages:
        raise ConfigError(_NO_PAGES(origin=origin))
    trace = Trace(header.horizon, tuple(pages.values()), header.dated)
    if not any(page.weight and page.born < trace.horizon for page in trace.pages):
        raise ConfigError(_NO_WEIGHT(origin=origin))
    return trace


def trace_lines(trace: Trace) -> Iterator[str]:
    """Yield the lines that `parse_trace` reads."""
    yield json.dumps({"horizon": trace.horizon, "last_modified": trace.dated})
    for page in trace.pages:
        values = {
            "page": page.name,
            "weight": page.weight,
            "site": page.site,
            "group": page.section,
        }
        times = {"born": page.born, "prev_change": page.prev_change, "changes": page.changes}
        if page.published is not None:
            times["published"] = page.published
        yield json.dumps(values | times)


def _text(data: bytes, origin: str) -> str:
    try:
        if data.startswith(b"\x1f\x8b"):
            data = gzip.GzipFile(fileobj=BytesIO(data)).read(MAX_TRACE_BYTES + 1)
        if len(data) > MAX_TRACE_BYTES:
            raise ConfigError(_TOO_LARGE(origin=origin, megabytes=MAX_TRACE_BYTES >> 20))
        return decode_text(data)
    except (OSError, EOFError, zlib.error):
        raise ConfigError(_BAD_GZIP(origin=origin)) from None
    except UnicodeDecodeError:
        raise ConfigError(_NOT_TEXT(origin=origin)) from None


def _object(line: str) -> dict[str, Any]:
    try:
        values = json.loads(line)
    except (ValueError, RecursionError) as error:
        reason = getattr(error, "msg", _LINE_TOO_LARGE())
        raise _BadLine(_NOT_JSON(cause=reason)) from None
    if not isinstance(values, dict):
        raise _BadLine(_NOT_AN_OBJECT())
    return {key.strip().lower(): value for key, value in values.items() if value is not None}


def _header(values: dict[str, Any]) -> Trace:
    if "horizon" not in values:
        raise _BadLine(_NO_HEADER())
    horizon = _number(values["horizon"], _HORIZON(), 0.0, MAX_HORIZON)
    if not horizon:
        raise _BadLine(_NO_HORIZON())
    dated = values.get("last_modified", True)
    if not isinstance(dated, bool):
        raise _BadLine(_NOT_BOOLEAN())
    return Trace(horizon, (), dated)


def _page(values: dict[str, Any], horizon: float) -> TracedPage:
    if "page" not in values or not isinstance(values.get("changes"), list):
        raise _BadLine(_INCOMPLETE())
    born = _number(values.get("born", 0.0), "born", 0.0, horizon)
    changes = tuple(_number(at, _EACH_CHANGE(), born, horizon) for at in values["changes"])
    if changes != tuple(sorted(changes)):
        raise _BadLine(_UNSORTED())
    before, published = values.get("prev_change"), values.get("published")
    return TracedPage(
        _name(values["page"], "page"),
        changes,
        _number(values.get("weight", 1.0), "weight", 0.0, MAX_NUMBER),
        _name(values.get("group", ""), "group"),
        born,
        None if before is None else _number(before, "prev_change", -MAX_NUMBER, born),
        _name(values.get("site", ""), "site"),
        None if published is None else _number(published, "published", -MAX_NUMBER, MAX_NUMBER),
    )


def _name(value: Any, key: str) -> str:
    if type(value) not in (str, int):
        raise _BadLine(_NOT_A_NAME(key=key, found=one_line(json.dumps(value), 40)))
    return str(value)


def _number(value: Any, key: str, least: float, most: float) -> float:
    if type(value) not in (int, float) or not least <= value <= most:
        found = one_line(json.dumps(value), 40)
        raise _BadLine(_OUT_OF_RANGE(key=key, least=least, most=most, found=found))
    return float(value)


class RecordedPage(NamedTuple):
    """What the frontier has stored about one article."""

    url: str
    section: str
    weight: float
    history: History
    changes: tuple[float, ...]  # when the latest changes were found, in days


def recorded_trace(recorded: Iterable[RecordedPage]) -> Trace:
    """Return a trace from the first fetch of any page to the latest.

    A crawl knows when it found a change, not when it was made, so the trace has no
    Last-Modified. A page whose older changes are no longer kept is born at the oldest that is.
    """
    pages = {page.url: page for page in recorded}.values()
    if not any(page.changes for page in pages):
        raise ConfigError(_NOTHING_RECORDED())
    start = min(_known_from(page) for page in pages)
    end = max(max(page.history.fetched, *page.changes, start) for page in pages)
    return Trace(end - start, tuple(_traced(page, start) for page in pages), dated=False)


def _known_from(page: RecordedPage) -> float:
    if 1 < len(page.changes) < page.history.changes:
        return min(page.changes)
    return min((page.history.born, *page.changes))


def _traced(page: RecordedPage, start: float) -> TracedPage:
    born = _known_from(page)
    changes = tuple(sorted(at - start for at in page.changes if at > born))
    site, section = site_of_section(page.section), page.section.partition("/")[2]
    published = page.history.born - page.history.first_age - start
    return TracedPage(page.url, changes, page.weight, section, born - start, None, site, published)


def sample_trace() -> Trace:
    """Return a small invented trace, so that `simulate` can be tried with no data."""
    rng = random.Random(SAMPLE_SEED)
    pages = (
        _sample_page(rng, section, number, rate * rng.lognormvariate(0, SPREAD))
        for section, (count, rate) in SAMPLE_SECTIONS.items()
        for number in range(count)
    )
    return Trace(SAMPLE_HORIZON, tuple(pages))


def _sample_page(rng: random.Random, section: str, number: int, rate: float) -> TracedPage:
    born = rng.uniform(0, SAMPLE_HORIZON) if rng.random() < LATE_SHARE else 0.0
    changes = [at for at, where, share in MASS_EDITS if where == section and rng.random() < share]
    at = born
    while at < SAMPLE_HORIZON:
        correction = rng.random() < CORRECTION_CHANCE
        at += rng.expovariate(1 / CORRECTION_DAYS if correction else rate)
        changes.append(at)
    return TracedPage(
        f"{section}/{number}",
        tuple(sorted(at for at in changes if born < at < SAMPLE_HORIZON)),
        rng.lognormvariate(-(SPREAD**2) / 2, SPREAD),
        section,
        born,
        None if born else -rng.expovariate(rate),
    )
