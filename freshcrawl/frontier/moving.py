"""Copying all that one frontier knows into another."""

from collections.abc import Callable
from dataclasses import astuple
from itertools import islice
from typing import NamedTuple

from freshcrawl.errors import FrontierError
from freshcrawl.frontier.base import Frontier
from freshcrawl.frontier.counts import Counts
from freshcrawl.frontier.page import Outlinks

_BATCH = 500


class Moved(NamedTuple):
    sources: int
    pages: int
    hosts: int
    notes: int
    hours: int


def shared_sources(origin: Frontier, target: Frontier) -> list[str]:
    """Return the sources whose records in `target` a copy would overwrite."""
    return sorted(origin.page_counts().keys() & target.page_counts().keys())


def copy_frontier(
    origin: Frontier, target: Frontier, report: Callable[[float, float], None]
) -> Moved:
    """Copy pages with their links, hosts, notes and tallies. Running it again does no harm."""
    census = origin.page_counts()
    total, done = sum(counts.pages for counts in census.values()), 0
    for source in census:
        pages = origin.scan(source)
        while batch := list(islice(pages, _BATCH)):
            target.restore([(p, origin.links(p.id) if p.tried_at else Outlinks()) for p in batch])
            done += len(batch)
            report(done, total)
    hosts, notes = list(origin.hosts()), list(origin.all_state())
    for host in hosts:
        target.update_host(**host._asdict())
    for note in notes:
        target.set_state(*note)
    moved = Moved(len(census), done, len(hosts), len(notes), _copy_tallies(origin, target))
    arrived = target.page_counts()
    if any(s not in arrived or arrived[s].pages < counts.pages for s, counts in census.items()):
        raise FrontierError("the new store lost pages during the move; run it with --overwrite")
    return moved


def _copy_tallies(origin: Frontier, target: Frontier) -> int:
    """Raise the target's counts to the origin's, so that a way there and back counts them once."""
    known = {(source, hour): tally for source, hour, tally in target.hourly_counts(0)}
    entries = origin.hourly_counts(0)
    for entry in entries:
        had = astuple(known.get((entry.source, entry.hour), Counts()))
        gaps = (max(0, new - old) for new, old in zip(astuple(entry.counts), had, strict=True))
        target.add_hourly_counts(entry._replace(counts=Counts(*gaps)))
    return len(entries)
