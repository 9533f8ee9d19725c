"""What a run learns of its hosts: which to rest, and whose 304s not to believe."""

import logging
from dataclasses import dataclass

from freshcrawl.crawl import backoff
from freshcrawl.crawl.problems import Problem
from freshcrawl.frontier.base import Frontier
from freshcrawl.urls import host_of
from freshcrawl.wording import duration

logger = logging.getLogger(__name__)


@dataclass(slots=True)
class _Trouble:
    failures: int = 0
    rests: int = 0
    rested_at: float = 0.0


class Hosts:
    def __init__(self, frontier: Frontier) -> None:
        self._frontier = frontier
        self._troubles: dict[str, _Trouble] = {}
        self._lies: dict[str, bool] = {}

    def learn(self, url: str, fault: Problem | None, began_at: float) -> None:
        """Rest a host that keeps failing, for longer each time. Any good answer ends that."""
        if fault is None or not fault.strains_host:
            if self._troubles:
                self._troubles.pop(host_of(url), None)
            return
        host = host_of(url)
        trouble = self._troubles.setdefault(host, _Trouble())
        if began_at < trouble.rested_at:  # it was already on its way, and says nothing new
            return
        trouble.failures += 1
        if trouble.failures >= backoff.FAILURES_BEFORE_REST or fault.closes_host:
            least = backoff.CLOSED_HOST_REST if fault.closes_host else 0
            seconds = max(backoff.host_rest(trouble.rests), least)
            trouble.rests += 1
            trouble.rested_at = self._frontier.now()
            self._frontier.update_host(host, backoff_until=trouble.rested_at + seconds)
            if not fault.closes_host:
                logger.warning("%s keeps failing, so it gets a rest of %s", host, duration(seconds))

    def lies(self, url: str) -> bool:
        host = host_of(url)
        if host not in self._lies:
            self._lies[host] = bool(self._frontier.host(host).unreliable_304)
        return self._lies[host]

    def distrust(self, url: str) -> None:
        if not self.lies(url):
            host = host_of(url)
            logger.warning("%s answered 304 for a page that had changed; no more are asked", host)
            self._lies[host] = True
            self._frontier.update_host(host, unreliable_304=True)
