"""The Redis frontier. Each method is one call of the script in lua/, which makes it atomic."""

import json
import secrets
from binascii import a2b_base64, b2a_base64
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict
from itertools import count
from typing import Any, Literal

from freshcrawl.frontier.base import Frontier
from freshcrawl.frontier.counts import Counts, HourlyCounts, PageCounts
from freshcrawl.frontier.page import (
    Outlinks,
    PageRecord,
    PageRow,
    PlanRow,
    PlanUpdate,
    decode_links,
    decode_page,
    encode_links,
    encode_page,
)
from freshcrawl.frontier.queue import (
    STORED_HOST_FIELDS,
    Host,
    Lane,
    Lease,
    LeaseBatch,
    LeaseRequest,
    QueueEntry,
    TokenBucket,
    VisitResult,
)
from freshcrawl.frontier.redis.client import ScriptClient

_BATCH = 1000  # pages in one call, which blocks other clients for about 10 ms


class RedisFrontier(Frontier):
    """The frontier for workers on any number of machines.

    Unless it is given a clock it uses the server's, so that all workers agree on the time.
    """

    def __init__(self, client: ScriptClient, clock: Callable[[], float] | None = None) -> None:
        self.client, self._clock = client, clock
        self._lease_seconds: float | None = None
        self._call("get_state", "", "")  # reads the server's clock, and migrates its keys

    def _call(self, name: str, *arguments: Any) -> Any:
        return self.client.call(name, *arguments, at=self._clock() if self._clock else None)

    def now(self) -> float:
        return self._clock() if self._clock else self.client.now()

    def close(self) -> None:
        joined, self._lease_seconds = self._lease_seconds is not None, None
        try:
            if joined:
                self._call("leave")
        finally:
            self.client.close()

    def set_back(self, seconds: float) -> None:
        self._call("set_back", _exact(seconds))

    def join(self, job: str, lease_seconds: float) -> float:
        self._lease_seconds = lease_seconds
        self.client.warn_of_eviction()
        return float(self._call("join", job, lease_seconds))

    def heartbeat(self) -> bool:
        return bool(self._call("heartbeat", self._lease_seconds or 0))

    def other_workers(self) -> int:
        return int(self._call("other_workers"))

    def try_lock(self, name: str) -> bool:
        return bool(self._call("try_lock", name))

    def unlock(self, name: str) -> None:
        self._call("unlock", name)

    def add(self, pages: Sequence[PageRecord], lane: Lane) -> None:
        if pages:
            self._call("add", [_pack_page(page) for page in pages], lane)

    def enqueue(self, entries: Iterable[QueueEntry], tried_before: float) -> None:
        if packed := [(str(id), lane, _exact(priority)) for id, lane, priority in entries]:
            self._call("enqueue", packed, _exact(tried_before))

    def lease(self, request: LeaseRequest) -> LeaseBatch:
        token = secrets.token_hex(8)
        bucket = _pack_bucket(request.bucket) if request.bucket else False
        limits, fetched = dict(request.host_limits), dict(request.fetched)
        leases, waits, busy = self._call(
            "lease", token, limits, request.limit, list(request.lanes), bucket, fetched
        )
        return LeaseBatch(
            [Lease(_unpack_page(page), Lane(lane), token) for page, lane in leases],
            busy=busy,
            **{reason: float(waits[reason]) for reason in waits if waits[reason] != "inf"},
        )

    def record(self, lease: Lease, result: VisitResult) -> bool:
        visit = (str(lease.page.id), lease.token, _pack_page(result.page))
        found = [_pack_page(page) for page in result.found]
        links = _pack_links(result.links)
        if result.successor is None:
            return bool(self._call("record", *visit, links, found))
        pointer = _pack_links(Outlinks.to(result.successor.id))
        successor = _pack_page(result.successor)
        return bool(self._call("record", *visit, pointer, found, successor, links))

    def release(self, lease: Lease) -> None:
        self._call("release", str(lease.page.id), lease.token)

    def tokens_left(self, bucket: TokenBucket) -> float:
        return float(self._call("tokens_left", _pack_bucket(bucket)))

    def take_turn(self, host: str, delay: float) -> float:
        return float(self._call("take_turn", host, delay))

    def host(self, name: str) -> Host:
        return _unpack_host(name, self._call("host", name) or {})

    def update_host(self, name: str, **changes: float | bool) -> None:
        stored = {STORED_HOST_FIELDS[field]: _exact(value) for field, value in changes.items()}
        self._call("update_host", name, stored)

    def hosts(self) -> Iterator[Host]:
        found = (self._call("hosts") or {}).items()
        hosts = (_unpack_host(name, fields or {}) for name, fields in found)
        return (host for host in hosts if any(host[1:]))

    def missing(self, ids: Sequence[int]) -> set[int]:
        return set(map(int, self._call("missing", list(map(str, ids))))) if ids else set()

    def pages(self, ids: Sequence[int]) -> list[PageRecord]:
        unique = [str(id) for id in dict.fromkeys(ids)]
        return list(map(_unpack_page, self._call("pages", unique))) if ids else []

    def links(self, id: int) -> Outlinks:
        packed = self._call("links", str(id))
        return _unpack_links(packed) if packed else Outlinks()

    def waiting(self, source: str, due_by: float, batch: int) -> Iterator[list[PageRecord]]:
        after = ("-inf", "")
        while packed := self._call("waiting", source, _exact(due_by), *after, batch):
            pages = list(map(_unpack_page, packed))
            after = (_exact(pages[-1].due), str(pages[-1].id))
            yield pages

    def next_due(self, sources: Sequence[str]) -> float:
        return float(self._call("next_due", list(sources)))

    def queued(self, source: str, limit: int) -> list[tuple[PageRecord, Lane]]:
        entries = self._call("queued", source, list(Lane), limit)
        return [(_unpack_page(page), Lane(lane)) for page, lane in entries]

    def page_counts(self, only: str | None = None) -> dict[str, PageCounts]:
        sources = sorted((self._call("page_counts", only is not None and [only]) or {}).items())
        return {source: PageCounts(**_numbers(counts)) for source, counts in sources}

    def scan(self, source: str) -> Iterator[PageRecord]:
        for rows in self._batches("scan", source):
            yield from map(_unpack_page, rows)

    def plan_rows(self, source: str) -> Iterator[list[PlanRow]]:
        for rows in self._batches("plan_rows", source):
            yield list(map(_unpack_plan_row, rows))

    def graph(self, source: str) -> Iterator[list[tuple[int, bytes]]]:
        for rows in self._batches("graph", source):
            yield [(int(id), a2b_base64(ids)) for id, ids in filter(None, rows)]

    def _batches(self, name: str, source: str) -> Iterator[list[Any]]:
        for first in count(0, _BATCH):
            if rows := self._call(name, source, first, _BATCH):
                yield rows
            if len(rows) < _BATCH:
                return

    def update_plan(self, source: str, updates: Sequence[PlanUpdate]) -> None:
        self._call("update_plan", [(str(id), *map(_exact, numbers)) for id, *numbers in updates])

    def restore(self, pages: Sequence[tuple[PageRecord, Outlinks]]) -> None:
        self._call("restore", [(_pack_page(page), _pack_links(links)) for page, links in pages])

    def remove_source(self, source: str) -> None:
        while self._call("remove_pages", source, _BATCH):
            pass
        self._call("remove_hourly_counts", source)

    def get_state(self, source: str, name: str) -> Any:
        text = self._call("get_state", source, name)
        return json.loads(text) if text else None

    def sources_with_state(self, sources: Sequence[str], name: str) -> set[str]:
        return set(self._call("sources_with_state", list(sources), name))

    def set_state(self, source: str, name: str, value: Any) -> None:
        self._call("set_state", source, name, value is not None and json.dumps(value))

    def all_state(self) -> Iterator[tuple[str, str, Any]]:
        for key, text in (self._call("all_state") or {}).items():
            source, _, name = key.partition("\0")
            yield source, name, json.loads(text)

    def add_hourly_counts(self, entry: HourlyCounts) -> None:
        counts = {name: str(number) for name, number in asdict(entry.counts).items() if number}
        self._call("add_hourly_counts", entry.source, str(entry.hour), counts)

    def hourly_counts(self, since: float) -> list[HourlyCounts]:
        entries = []
        for name, counts in self._call("hourly_counts", _exact(since)):
            hour, _, source = name.partition("/")
            entries.append(HourlyCounts(source, int(hour), Counts(**_numbers(counts))))
        return entries

    # Lists, sets and sorted sets that other programs fill

    def key_types(self, keys: Sequence[str]) -> dict[str, str]:
        """Return Redis's name for the type of each of the keys that exist."""
        return dict(self._call("key_types", keys))

    def peek(self, key: str, limit: int) -> list[bytes]:
        """Return a key's first entries, and leave them there."""
        return [entry.encode(errors="surrogateescape") for entry in self._call("peek", key, limit)]

    def remove(self, key: str, entries: Sequence[bytes]) -> None:
        self._call("remove", key, [entry.decode(errors="surrogateescape") for entry in entries])


def _numbers(counts: dict[str, str]) -> dict[str, int]:
    return {name: int(counts[name]) for name in counts}


# Lua would round ids and floats, so they cross to the script and back as strings.


def _exact(number: float) -> str:
    return repr(float(number))


def _base64(data: bytes) -> str:
    return b2a_base64(data, newline=False).decode()


def _pack_page(page: PageRecord) -> PageRow:
    row = encode_page(page)
    changed: dict[str, Any] = {
        "id": str(row.id),
        "weight": _exact(row.weight),
        "due": _exact(row.due),
        "tried_at": _exact(row.tried_at),
        "history": None if row.history is None else _base64(row.history),
    }
    return row._replace(**changed)


def _unpack_page(values: list[Any]) -> PageRecord:
    row = PageRow._make(values)
    return decode_page(
        row._replace(
            id=int(row.id),
            weight=float(row.weight),
            due=float(row.due),
            tried_at=float(row.tried_at),
            history=None if row.history is None else a2b_base64(row.history),
        )
    )


def _unpack_plan_row(values: list[Any]) -> PlanRow:
    id, section, kind, depth, weight, due, tried_at, failures, history = values
    times = (float(due), float(tried_at))
    decoded = None if history is None else a2b_base64(history)
    return PlanRow(int(id), section, kind, depth, float(weight), *times, failures, decoded)


def _pack_links(links: Outlinks | None) -> list[str] | Literal[False]:
    return links is not None and [_base64(part) for part in encode_links(links)]


def _unpack_links(values: list[str]) -> Outlinks:
    return decode_links(*map(a2b_base64, values))


def _pack_bucket(bucket: TokenBucket) -> dict[str, str]:
    name, *numbers = bucket
    return dict(zip(TokenBucket._fields, [name, *map(_exact, numbers)], strict=True))


def _unpack_host(name: str, fields: dict[str, str]) -> Host:
    *numbers, unreliable_304 = (
        float(fields.get(field, 0)) for field in STORED_HOST_FIELDS.values()
    )
    return Host._make([name, *numbers, bool(unreliable_304)])
