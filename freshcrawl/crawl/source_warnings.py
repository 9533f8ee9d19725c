"""Warnings about a source that outlast a crawl, so that `doctor` and the console can show them."""

import json
import logging
from collections.abc import Mapping

from freshcrawl import messages, patterns
from freshcrawl.config.source import Source
from freshcrawl.crawl.backoff import DAY
from freshcrawl.frontier.base import Frontier

logger = logging.getLogger(__name__)

_STATE = "notices"  # of a source: [the message, the hash of the rules, when it ends] by key
SLOW_PATTERN_KEY = "pattern:"
_MAX_WARNINGS = 20  # of one source


def stored_warnings(frontier: Frontier, source: str) -> dict[str, str]:
    """Return a source's current warnings by their keys."""
    stored, now = frontier.get_state(source, _STATE) or {}, frontier.now()
    return {key: messages.decode(text) for key, (text, _, end) in stored.items() if now < end}


def has_pattern(source: Source, pattern: str) -> bool:
    pattern = pattern.removeprefix("(?i)")  # which stands for the flag of XPath's re:test
    return json.dumps(pattern, ensure_ascii=False)[1:-1] in source.reading_rules()


class SourceWarnings:
    """Logs and stores warnings. A change to a source's rules ends the source's warnings."""

    def __init__(
        self, frontier: Frontier, sources: Mapping[str, Source], rules_hashes: Mapping[str, str]
    ) -> None:
        self._frontier, self._sources, self._rules_hashes = frontier, sources, rules_hashes
        self._renew_at: dict[tuple[str, str], float] = {}
        self._slow_patterns: set[str] = set()
        for source in frontier.sources_with_state(list(sources), _STATE):
            self._save(source, {})

    def add(self, source: str, key: str, message: str, days: float = 30) -> None:
        """Warn for so many days. A repeat within a day is ignored."""
        now = self._frontier.now()
        if now >= self._renew_at.get((source, key), 0):
            self._renew_at[source, key] = now + DAY
            logger.warning("%s: %s", source, message)
            entry = [messages.encode(message), self._rules_hashes[source], now + days * DAY]
            self._save(source, {key: entry})

    def add_slow_patterns(self) -> None:
        """Warn of the patterns that have run out of time since the last call."""
        for pattern in set(patterns.timeouts) - self._slow_patterns:
            self._slow_patterns.add(pattern)
            for name, source in self._sources.items():
                if has_pattern(source, pattern):
                    self.add(name, SLOW_PATTERN_KEY + pattern, patterns.timeouts[pattern])

    def _save(self, source: str, added: dict[str, list[object]]) -> None:
        stored = self._frontier.get_state(source, _STATE) or {}
        kept = {key: each for key, each in stored.items() if each[1] == self._rules_hashes[source]}
        entries = dict(list((kept | added).items())[-_MAX_WARNINGS:])
        if entries != stored:
            self._frontier.set_state(source, _STATE, entries or None)
