"""`freshcrawl frontier`."""

import argparse
from contextlib import closing
from typing import TYPE_CHECKING

from freshcrawl.cli.command import ToolCommand
from freshcrawl.errors import ConfigError, FrontierError
from freshcrawl.terminal import progress, say, say_json
from freshcrawl.wording import count, one_line

if TYPE_CHECKING:
    from freshcrawl.frontier.base import Frontier

_NEXT_STEP = {
    "to-redis": "Crawls use it while REDIS_URL is set.",
    "to-sqlite": "Crawls use it once REDIS_URL is unset.",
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
            raise ConfigError("REDIS_URL is not set; set it, as in redis://localhost:6379/0")
        path = self.config.data_dir / FRONTIER_FILE
        if opts.direction == "to-redis" and not path.exists():
            raise ConfigError(f"{path}: there is no frontier to move; check FRESHCRAWL_DATA_DIR")
        with (
            closing(open_redis_frontier(self.settings)) as shared,
            closing(SqliteFrontier(self.config.data_path(FRONTIER_FILE))) as local,
        ):
            stores = [(local, str(path)), (shared, f"Redis at {shared.client.address}")]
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
            raise FrontierError(
                f"{place}: in use by {count(workers, 'worker')}; stop the crawls first "
                "(a killed worker counts for FRESHCRAWL_LEASE_SECONDS more)"
            )
    if not origin.page_counts():
        raise ConfigError(f"{origin_name}: there is no frontier to move")
    if not opts.overwrite and (sources := shared_sources(origin, target)):
        raise ConfigError(
            f"{target_name}: already holds pages of {one_line(', '.join(sources), 100)}; "
            f"add --overwrite to replace them with those of {origin_name}"
        )
    with progress("Moving pages") as advance:
        moved = copy_frontier(origin, target, advance)
    if opts.json:
        say_json(moved._asdict())
    else:
        what = f"{count(moved.pages, 'page')} of {count(moved.sources, 'source')}"
        say(f"Copied {what} to {target_name}. {_NEXT_STEP[opts.direction]}")
