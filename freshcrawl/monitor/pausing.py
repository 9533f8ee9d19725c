"""Pausing a source. Running crawls notice within seconds, and nothing of it is lost."""

from importlib.resources.abc import Traversable

from freshcrawl.config.seeds import source_files
from freshcrawl.crawl.leasing.dispatch import PAUSED_NOTE
from freshcrawl.errors import ConfigError
from freshcrawl.frontier.base import Frontier
from freshcrawl.wording import did_you_mean


def is_paused(frontier: Frontier, source: str) -> bool:
    return bool(frontier.note(source, PAUSED_NOTE))


def set_paused(frontier: Frontier, seeds_dir: Traversable, source: str, paused: bool) -> None:
    names = frontier.census().keys() | source_files(seeds_dir).keys()
    if source not in names:
        advice = did_you_mean(source, names) if names else "there are none yet"
        raise ConfigError(f'no source is named "{source}"; {advice}')
    frontier.set_note(source, PAUSED_NOTE, paused or None)
