"""Removing a source: its file, its pages and its health, and on request its articles."""

import time
from dataclasses import dataclass
from importlib.resources.abc import Traversable
from itertools import count
from pathlib import Path

from freshcrawl.config.seeds import source_files
from freshcrawl.crawl.job import PAUSED_STATE, REMOVED
from freshcrawl.errors import ConfigError
from freshcrawl.frontier.base import Frontier
from freshcrawl.frontier.counts import PageCounts
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.indexer import Progress
from freshcrawl.gate.maintenance import rollback
from freshcrawl.gate.source_counts import rows_and_waiting_by_source
from freshcrawl.messages import Template, located
from freshcrawl.monitor.report import unknown_source

_FOLDER = "removed"
# A running crawl notices within 2 s, and then finishes the pages that it has leased.
_NOTICE_SECONDS = 5.0
_CANNOT_MOVE = Template(
    "source_file_cannot_move", "cannot be moved ({cause}); move it by hand, and run this again"
)


@dataclass(frozen=True, slots=True)
class SourceRemoval:
    """What is removed. `files` gives each file's new place, and `articles` counts the rows."""

    files: dict[Path, Path]
    pages: int
    articles: int
    waiting: int
    unpublished: rollback.RollbackResult


def remove_source(
    gate: ArticleGate,
    frontier: Frontier,
    seeds: Traversable,
    name: str,
    *,
    unpublish: bool = False,
    apply: bool = False,
    progress: Progress | None = None,
) -> SourceRemoval:
    """Remove a source, or without `apply` only plan that. After a kill it can be run again."""
    files, page_counts = source_files(seeds), frontier.page_counts()
    articles = rows_and_waiting_by_source(gate.catalog.run)
    if name not in (names := files.keys() | page_counts.keys() | articles.keys()):
        raise unknown_source(name, names)
    moves = {Path(str(file)): _place_for(Path(str(file))) for file in files.get(name, ())}
    if apply:
        for old, new in moves.items():
            move_file(old, new)
        frontier.set_state(name, PAUSED_STATE, REMOVED)
        wait_for_crawls(frontier)
        rollback.drop_waiting(gate, name)
    result = rollback.RollbackResult(None, [])
    if unpublish:
        result = rollback.withdraw_source(gate, name, apply=apply, progress=progress)
    if apply:
        forget_state(frontier, name)
        frontier.remove_source(name)  # last, since `doctor` reports the source while it has pages
    pages = page_counts.get(name, PageCounts()).pages
    return SourceRemoval(moves, pages, *articles.get(name, (0, 0)), result)


def wait_for_crawls(frontier: Frontier) -> None:
    """Give running crawls the time to leave a source that has just been paused."""
    if frontier.other_workers():
        time.sleep(_NOTICE_SECONDS)


def forget_state(frontier: Frontier, name: str) -> None:
    """Forget all of a source's stored state but its pause."""
    for source, key, _ in list(frontier.all_state()):
        if source == name and key != PAUSED_STATE:
            frontier.set_state(name, key, None)


def _place_for(file: Path) -> Path:
    names = (f"{file.stem}{f'.{n}' * (n > 1)}{file.suffix}" for n in count(1))
    return next(path for name in names if not (path := file.parent / _FOLDER / name).exists())


def move_file(old: Path, new: Path) -> None:
    try:
        new.parent.mkdir(exist_ok=True)
        old.rename(new)
    except OSError as error:
        raise ConfigError(located(old, _CANNOT_MOVE(cause=str(error.strerror)))) from None
