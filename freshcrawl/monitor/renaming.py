"""Renaming a source: its file, its pages, its health and its records.

The old name is paused first and forgotten last, and each step may be repeated. So after a kill
nothing is crawled under either name, and running it again finishes the work.
"""

from array import array
from collections.abc import Mapping
from dataclasses import replace
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Any

from freshcrawl.batching import batched
from freshcrawl.config.seeds import check_name, find_source, source_files
from freshcrawl.crawl.job import FILE_STATE, PAUSED_STATE, REMOVED, rules_key
from freshcrawl.crawl.requests import bare_request, request_id
from freshcrawl.errors import ConfigError
from freshcrawl.frontier.base import Frontier
from freshcrawl.frontier.moving import raise_hourly_counts
from freshcrawl.frontier.page import NEVER, PageKind, PageRecord
from freshcrawl.frontier.queue import QueueEntry
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.indexer import Progress
from freshcrawl.gate.renaming import has_source, rename_in_catalog
from freshcrawl.messages import Template
from freshcrawl.monitor.removal import forget_state, move_file, wait_for_crawls
from freshcrawl.monitor.report import is_paused

_STATE = "renaming"  # of the old name until the end: the new one, and whether it was paused
_BATCH = 500

_TAKEN = Template("rename.taken", 'a source is named "{name}" already; choose another name')
_HAS_ARTICLES = Template(
    "rename.has_articles",
    'articles of an earlier source are recorded under "{name}"; choose another name',
)
_UNFINISHED = Template(
    "rename.unfinished", 'renaming it to "{name}" was interrupted; rename it to that first'
)


def unfinished_name(frontier: Frontier, old: str) -> str | None:
    """Return the name that an interrupted renaming was to give a source."""
    return (frontier.get_state(old, _STATE) or {}).get("to")


def check_renaming(
    gate: ArticleGate, frontier: Frontier, seeds: Traversable, old: str, new: str
) -> None:
    """Raise a ConfigError unless `rename_source` can begin, or go on."""
    if unfinished := unfinished_name(frontier, old):
        if unfinished != new:
            raise ConfigError(_UNFINISHED(name=unfinished))
        return
    find_source(seeds, old)
    check_name(new)
    others = (source_files(seeds).keys() | frontier.page_counts().keys()) - {old}
    if new == old or new.lower() in map(str.lower, others):
        raise ConfigError(_TAKEN(name=new))
    if has_source(gate, new):
        raise ConfigError(_HAS_ARTICLES(name=new))


def rename_source(
    gate: ArticleGate,
    frontier: Frontier,
    seeds: Traversable,
    old: str,
    new: str,
    progress: Progress | None = None,
) -> int:
    """Rename a source, and return the number of its pages."""
    check_renaming(gate, frontier, seeds, old, new)
    begun = frontier.get_state(old, _STATE) or {"to": new, "paused": is_paused(frontier, old)}
    if files := source_files(seeds).get(old):
        source, file = find_source(seeds, old), Path(str(files[0]))
        frontier.set_state(old, _STATE, begun)
        for name in (old, new):
            frontier.set_state(name, PAUSED_STATE, True)
        wait_for_crawls(frontier)
        urls = _copy_pages(frontier, old, new, progress)
        rules = rules_key(source), rules_key(source.model_copy(update={"name": new}))
        rename_in_catalog(gate, old, new, rules, urls)
        move_file(file, file.with_name(new + file.suffix))
    frontier.set_state(new, FILE_STATE, True)  # not sooner, or its file would count as missing
    frontier.set_state(new, PAUSED_STATE, begun["paused"] or None)
    frontier.set_state(old, PAUSED_STATE, REMOVED)  # for a crawl that still has the old file
    frontier.remove_source(old)
    forget_state(frontier, old)
    counts = frontier.page_counts(new).get(new)
    return counts.pages if counts else 0


def _copy_pages(frontier: Frontier, old: str, new: str, progress: Progress | None) -> list[str]:
    """Copy all that the frontier has of a source, with new ids. Return the URLs of its lists."""
    ids = {page.id: _id_under(new, page) for page in frontier.scan(old)}
    pages, done, lists = frontier.scan(old), 0, []
    for batch in batched(pages, _BATCH):
        copies = []
        for page in batch:
            links = frontier.links(page.id)
            links = replace(links, ids=array("q", (ids.get(id, id) for id in links.ids)))
            copies.append((replace(page, id=_id_under(new, page), source=new), links))
        frontier.restore(copies)
        lists += [page.url for page in batch if page.kind is not PageKind.ARTICLE]
        if progress:
            progress(done := done + len(batch), len(ids))
    queued = frontier.queued(old, len(ids) + 1)
    frontier.enqueue([QueueEntry(_id_under(new, p), lane, p.weight) for p, lane in queued], NEVER)
    for source, name, value in list(frontier.all_state()):
        if source == old and name not in (_STATE, PAUSED_STATE, FILE_STATE):
            value = _with_ids(value, ids)
            if isinstance(value, dict) and value.get("job") == old:  # it was crawled by itself
                value["job"] = new
            frontier.set_state(new, name, value)
    own = [each._replace(source=new) for each in frontier.hourly_counts(0) if each.source == old]
    raise_hourly_counts(frontier, own)
    return lists


def _id_under(name: str, page: PageRecord) -> int:
    return request_id(name, bare_request(page.url, page.request))


def _with_ids(value: Any, ids: Mapping[int, int]) -> Any:
    """Replace each page id in a stored value. No other number has 63 bits in common with one."""
    if isinstance(value, dict):
        return {_with_ids(key, ids): _with_ids(each, ids) for key, each in value.items()}
    if isinstance(value, list):
        return [_with_ids(each, ids) for each in value]
    if isinstance(value, str) and value.isascii() and value.isdigit() and int(value) in ids:
        return str(ids[int(value)])
    return ids.get(value, value) if type(value) is int else value
