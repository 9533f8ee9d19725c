"""The Redis frontier. Each method is one call of the script in lua/, which makes it atomic."""

import json
import secrets
from binascii import a2b_base64
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict
from itertools import count
from typing import Any

from freshcrawl.frontier.base import Frontier
from freshcrawl.frontier.counts import Counts, HourlyCounts, PageCounts
from freshcrawl.frontier.page import Outlinks, PageRecord, PlanRow, Revision
from freshcrawl.frontier.queue import (
    Host,
    Lane,
    Lease,
    LeaseBatch,
    LeaseRequest,
    QueueEntry,
    TokenBucket,
    VisitResult,
)
from freshcrawl.frontier.redis import wire
from freshcrawl.frontier.redis.client import ScriptClient
from freshcrawl.frontier.redis.wire import exact, pack_links, pack_page, unpack_page

_BATCH = 1000  # pages; Redis serves nobody else for the 10 ms that so many take


class RedisFrontier(Frontier):
    """Time is the server's, so that workers on different machines agree, unless given a clock."""

    def __init__(self, link: ScriptClient, clock: Callable[[], float] | None = None) -> None:
        self.link, self._clock = link, clock
        self._lease_seconds: float | None = None
        self._call("note", "", "")  # meets the server, its clock and its format

    def _call(self, name: str, *arguments: Any) -> Any:
        return self.link.call(name, *arguments, at=self._clock() if self._clock else None)

    def now(self) -> float:
        return self._clock() if self._clock else self.link.now()

    def close(self) -> None:
        joined, self._lease_seconds = self._lease_seconds is not None, None
        try:
            if joined:
                self._call("leave")
        finally:
            self.link.close()

    def join(self, job: str, lease_seconds: float) -> float:
        self._lease_seconds = lease_seconds
        self.link.warn_of_eviction()
        return float(self._call("join", job, lease_seconds))

    def heartbeat(self) -> bool:
        return bool(self._call("heartbeat", self._lease_seconds or 0))

    def other_workers(self) -> int:
        return int(self._call("other_workers"))

    def claim(self, name: str) -> bool:
        return bool(self._call("claim", name))

    def unclaim(self, name: str) -> None:
        self._call("unclaim", name)

    def add(self, pages: Sequence[PageRecord], lane: Lane) -> None:
        if pages:
            self._call("add", [pack_page(page) for page in pages], lane)

    def enqueue(self, tickets: Iterable[QueueEntry], tried_before: float) -> None:
        if packed := [(str(id), lane, exact(priority)) for id, lane, priority in tickets]:
            self._call("enqueue", packed, exact(tried_before))

    def lease(self, demand: LeaseRequest) -> LeaseBatch:
        token = secrets.token_hex(8)
        allowance = wire.pack_allowance(demand.allowance) if demand.allowance else False
        leases, waits, busy = self._call(
            "lease", token, dict(demand.paces), demand.limit, list(demand.lanes), allowance
        )
        return LeaseBatch(
            [Lease(unpack_page(page), Lane(lane), token) for page, lane in leases],
            busy=busy,
            **{reason: float(waits[reason]) for reason in waits if waits[reason] != "inf"},
        )

    def record(self, lease: Lease, result: VisitResult) -> bool:
        visit = (str(lease.page.id), lease.token, pack_page(result.page))
        found = [pack_page(page) for page in result.found]
        links = pack_links(result.links)
        if result.successor is None:
            return bool(self._call("record", *visit, links, found))
        pointer = pack_links(Outlinks.to(result.successor.id))
        successor = pack_page(result.successor)
        return bool(self._call("record", *visit, pointer, found, successor, links))

    def release(self, lease: Lease) -> None:
        self._call("release", str(lease.page.id), lease.token)

    def balance(self, allowance: TokenBucket) -> float:
        return float(self._call("balance", wire.pack_allowance(allowance)))

    def take_turn(self, host: str, delay: float) -> float:
        return float(self._call("take_turn", host, delay))

    def host(self, name: str) -> Host:
        return wire.unpack_host(name, self._call("host", name) or {})

    def update_host(self, name: str, **changes: float | bool) -> None:
        self._call("update_host", name, {field: exact(value) for field, value in changes.items()})

    def hosts(self) -> Iterator[Host]:
        found = (self._call("hosts") or {}).items()
        hosts = (wire.unpack_host(name, fields or {}) for name, fields in found)
        return (host for host in hosts if any(host[1:]))

    def missing(self, ids: Sequence[int]) -> set[int]:
        return set(map(int, self._call("missing", list(map(str, ids))))) if ids else set()

    def pages(self, ids: Sequence[int]) -> list[PageRecord]:
        unique = [str(id) for id in dict.fromkeys(ids)]
        return list(map(unpack_page, self._call("pages", unique))) if ids else []

    def links(self, id: int) -> Outlinks:
        packed = self._call("links", str(id))
        return wire.unpack_links(packed) if packed else Outlinks()

    def waiting(self, source: str, due_by: float, batch: int) -> Iterator[list[PageRecord]]:
        after = ("-inf", "")
        while packed := self._call("waiting", source, exact(due_by), *after, batch):
            pages = list(map(unpack_page, packed))
            after = (exact(pages[-1].due), str(pages[-1].id))
            yield pages

    def next_due(self, sources: Sequence[str]) -> float:
        return float(self._call("next_due", list(sources)))

    def queued(self, source: str, limit: int) -> list[tuple[PageRecord, Lane]]:
        places = self._call("queued", source, list(Lane), limit)
        return [(unpack_page(page), Lane(lane)) for page, lane in places]

    def census(self, only: str | None = None) -> dict[str, PageCounts]:
        sources = sorted((self._call("census", only is not None and [only]) or {}).items())
        return {source: PageCounts(**_numbers(counts)) for source, counts in sources}

    def scan(self, source: str) -> Iterator[PageRecord]:
        for rows in self._batches("scan", source):
            yield from map(unpack_page, rows)

    def plan_rows(self, source: str) -> Iterator[list[PlanRow]]:
        for rows in self._batches("plan_rows", source):
            yield list(map(wire.unpack_plan_row, rows))

    def graph(self, source: str) -> Iterator[list[tuple[int, bytes]]]:
        for rows in self._batches("graph", source):
            yield [(int(id), a2b_base64(ids)) for id, ids in filter(None, rows)]

    def _batches(self, name: str, source: str) -> Iterator[list[Any]]:
        for first in count(0, _BATCH):
            if rows := self._call(name, source, first, _BATCH):
                yield rows
            if len(rows) < _BATCH:
                return

    def revise(self, source: str, revisions: Sequence[Revision]) -> None:
        self._call("revise", [(str(id), *map(exact, numbers)) for id, *numbers in revisions])

    def restore(self, pages: Sequence[tuple[PageRecord, Outlinks]]) -> None:
        self._call("restore", [(pack_page(page), pack_links(links)) for page, links in pages])

    def note(self, source: str, name: str) -> Any:
        text = self._call("note", source, name)
        return json.loads(text) if text else None

    def noted(self, sources: Sequence[str], name: str) -> set[str]:
        return set(self._call("noted", list(sources), name))

    def set_note(self, source: str, name: str, value: Any) -> None:
        self._call("set_note", source, name, value is not None and json.dumps(value))

    def notes(self) -> Iterator[tuple[str, str, Any]]:
        for key, text in (self._call("notes") or {}).items():
            source, _, name = key.partition("\0")
            yield source, name, json.loads(text)

    def add_tally(self, entry: HourlyCounts) -> None:
        counts = {name: str(number) for name, number in asdict(entry.tally).items() if number}
        self._call("add_tally", entry.source, str(entry.hour), counts)

    def tallies(self, since: float) -> list[HourlyCounts]:
        entries = []
        for name, counts in self._call("tallies", exact(since)):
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
