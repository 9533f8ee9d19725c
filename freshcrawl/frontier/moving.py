"""Copying all that one frontier knows into another."""

from collections.abc import Callable
from dataclasses import astuple
from typing import NamedTuple

from freshcrawl.batching import batched
from freshcrawl.errors import FrontierError
from freshcrawl.frontier.base import Frontier
from freshcrawl.frontier.counts import Counts, HourlyCounts
from freshcrawl.frontier.page import Outlinks
from freshcrawl.messages import Template

_PAGES_LOST = Template(
    "moving.pages_lost", "the new store lost pages during the move; run it with --overwrite"
)


_BATCH = 500


class MovedCounts(NamedTuple):
    """How much was copied. The field names are the keys of `frontier --json`."""

    sources: int
    pages: int
    hosts: int
    notes: int  # values of stored state
    hours: int


def shared_sources(origin: Frontier, target: Frontier) -> list[str]:
    """Return the sources whose records in `target` a copy would overwrite."""
    return sorted(origin.page_counts().keys() & target.page_counts().keys())


def copy_frontier(
    origin: Frontier, target: Frontier, report: Callable[[float, float], None]
) -> MovedCounts:
    """Copy pages with their links, hosts, state and hourly counts. It is safe to repeat."""
    page_counts = origin.page_counts()
    total, done = sum(counts.pages for counts in page_counts.values()), 0
    for source in page_counts:
        pages = origin.scan(source)
        for batch in batched(pages, _BATCH):
            target.restore([(p, origin.links(p.id) if p.tried_at else Outlinks()) for p in batch])
            done += len(batch)
            report(done, total)
    hosts, state = list(origin.hosts()), list(origin.all_state())
    for host in hosts:
        target.update_host(**host._asdict())
    for source, name, value in state:
        target.set_state(source, name, value)
    raise_hourly_counts(target, hours := origin.hourly_counts(0))
    moved = MovedCounts(len(page_counts), done, len(hosts), len(state), len(hours))
    arrived = target.page_counts()
    if any(
        s not in arrived or arrived[s].pages < counts.pages for s, counts in page_counts.items()
    ):
        raise FrontierError(_PAGES_LOST())
    return moved


def raise_hourly_counts(target: Frontier, entries: list[HourlyCounts]) -> None:
    """Raise the target's counts to these, so that moving there and back counts them once."""
    known = {(source, hour): counts for source, hour, counts in target.hourly_counts(0)}
    for entry in entries:
        had = astuple(known.get((entry.source, entry.hour), Counts()))
        gaps = (max(0, new - old) for new, old in zip(astuple(entry.counts), had, strict=True))
        target.add_hourly_counts(entry._replace(counts=Counts(*gaps)))
