"""Warnings about fetching: of one source, and of the settings that all sources share."""

from collections.abc import Iterator

from scrapy.settings import BaseSettings

from freshcrawl.config.components import settings_warnings
from freshcrawl.config.layers import foreign_settings
from freshcrawl.config.source import Source
from freshcrawl.crawl.clock import seconds_ahead
from freshcrawl.crawl.source_warnings import SLOW_PATTERN_KEY, has_pattern, stored_warnings
from freshcrawl.frontier.base import Frontier
from freshcrawl.messages import Template
from freshcrawl.patterns import nests_repeats
from freshcrawl.wording import duration

_NESTED_REPEAT = Template(
    "pattern_nests_repeats",
    "the pattern '{pattern}' has a repeat inside a repeat, which is slow on a long URL that does "
    "not match; write one repeat, such as [\\w-]+",
)
_CLOCK_WENT_BACK = Template(
    "clock_went_back",
    "the frontier's times are {time} ahead of the clock; if the clock is right, the next crawl "
    "corrects them",
)
_FOREIGN_SETTINGS = Template(
    "foreign_settings",
    "neither freshcrawl nor Scrapy reads {names}; if no other component does, check the spelling",
)


def errors_and_warnings(
    frontier: Frontier, name: str, source: Source | None
) -> tuple[list[str], list[str]]:
    """Return the errors that crawls have found in a source's file, and the source's warnings."""
    errors, warnings = {}, []
    for key, message in stored_warnings(frontier, name).items():
        pattern = key.removeprefix(SLOW_PATTERN_KEY)
        if pattern == key:
            warnings.append(message)
        elif source is None or has_pattern(source, pattern):
            errors[pattern] = message
    if source:
        for pattern in (*source.links.articles, *source.links.allow, *source.links.deny):
            if pattern not in errors and nests_repeats(pattern):
                warnings.append(_NESTED_REPEAT(pattern=pattern))
    return list(errors.values()), warnings


def shared_warnings(frontier: Frontier, settings: BaseSettings) -> Iterator[tuple[str, str]]:
    """Yield the subject and the message of each warning that concerns all sources."""
    if ahead := seconds_ahead(frontier):
        yield "clock", _CLOCK_WENT_BACK(time=duration(ahead))
    for message in settings_warnings(settings):
        yield "settings", message
    if names := foreign_settings(settings):
        yield "settings", _FOREIGN_SETTINGS(names=", ".join(names))
