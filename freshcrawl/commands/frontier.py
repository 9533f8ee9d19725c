"""`freshcrawl frontier`."""

import argparse
from contextlib import closing
from typing import TYPE_CHECKING

from freshcrawl.cli.command import ToolCommand
from freshcrawl.errors import ConfigError, FrontierError
from freshcrawl.messages import Template
from freshcrawl.terminal import progress, say, say_json
from freshcrawl.wording import count, one_line

if TYPE_CHECKING:
    from freshcrawl.frontier.base import Frontier

_NO_REDIS = Template(
    "move.no_redis", "REDIS_URL is not set; set it, as in redis://localhost:6379/0"
)
_NO_FILE = Template(
    "move.no_file", "{path}: there is no frontier to move; check FRESHCRAWL_DATA_DIR"
)
_REDIS = Template("move.redis", "Redis at {address}")
_IN_USE = Template(
    "move.in_use",
    "{place}: in use by {workers}; stop the crawls first (a killed worker counts for "
    "FRESHCRAWL_LEASE_SECONDS more)",
)
_EMPTY = Template("move.empty", "{place}: there is no frontier to move")
_TAKEN = Template(
    "move.taken",
    "{place}: already holds pages of {names}; add --overwrite to replace them with those of "
    "{origin}",
)
_MOVING = Template("move.moving", "Moving pages")
_COPIED = Template("move.copied", "Copied {pages} of {sources} to {place}. {step}")


_NEXT_STEP = {
    "to-redis": Template("move.use_redis", "Crawls use it while REDIS_URL is set."),
    "to-sqlite": Template("move.use_sqlite", "Crawls use it once REDIS_URL is unset."),
}


class Command(ToolCommand):
    """Move the frontier from SQLite to Redis, or back.

    Pages keep their history, links and due times. The store that they come from is left as it was.
    """

    usage = "{to-redis,to-sqlite} [--overwrite] [--json]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("direction", choices=list(_NEXT_STEP), help="where it is to go")
        parser.add_argument(
            "--overwrite", action="store_true", help="replace the pages that are there already"
        )
        parser.add_argument("--json", action="store_true", help="print the counts as JSON")

    def execute(self, opts: argparse.Namespace) -> None:
        from freshcrawl.config.stores import FRONTIER_FILE, open_redis_frontier, uses_redis
        from freshcrawl.frontier.sqlite.frontier import SqliteFrontier

        if not uses_redis(self.settings):
            raise ConfigError(_NO_REDIS())
        path = self.config.data_dir / FRONTIER_FILE
        if opts.direction == "to-redis" and not path.exists():
            raise ConfigError(_NO_FILE(path=str(path)))
        with (
            closing(open_redis_frontier(self.settings)) as shared,
            closing(SqliteFrontier(self.config.data_path(FRONTIER_FILE))) as local,
        ):
            stores = [(local, str(path)), (shared, _REDIS(address=shared.client.address))]
            origin, target = stores if opts.direction == "to-redis" else stores[::-1]
            _move(*origin, *target, opts)


def _move(
    origin: "Frontier",
    origin_name: str,
    target: "Frontier",
    target_name: str,
    opts: argparse.Namespace,
) -> None:
    from freshcrawl.frontier.moving import copy_frontier, shared_sources

    for store, place in ((origin, origin_name), (target, target_name)):
        if workers := store.other_workers():
            raise FrontierError(_IN_USE(place=place, workers=count(workers, "worker")))
    if not origin.page_counts():
        raise ConfigError(_EMPTY(place=origin_name))
    if not opts.overwrite and (sources := shared_sources(origin, target)):
        raise ConfigError(
            _TAKEN(place=target_name, names=one_line(", ".join(sources), 100), origin=origin_name)
        )
    with progress(_MOVING()) as advance:
        moved = copy_frontier(origin, target, advance)
    if opts.json:
        say_json(moved._asdict())
    else:
        pages, sources_moved = count(moved.pages, "page"), count(moved.sources, "source")
        step = _NEXT_STEP[opts.direction]()
        say(_COPIED(pages=pages, sources=sources_moved, place=target_name, step=step))
