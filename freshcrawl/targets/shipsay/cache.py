"""Clearing ShipSay's cache in Redis, which would hide a new chapter for up to two hours.

Its keys are MD5 hashes of statements and of many settings, so those of one book cannot be named.
All keys of that form are deleted, and any others in the database stay.
"""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from freshcrawl.batching import batched
from freshcrawl.errors import CmsError
from freshcrawl.messages import Template

logger = logging.getLogger(__name__)

_MD5 = "[0-9a-f]" * 32
_STALE = "freshcrawl:stale"  # outlives a kill, so that the next run clears the cache
_SOON_SECONDS = 2.0
_APART_SECONDS = 60.0  # a long crawl must leave the site some use of its cache
_TIMEOUT_SECONDS = 5
_KEYS_AT_ONCE = 1000
_UNREACHABLE = Template(
    "shipsay_cache_unreachable",
    "ShipSay's Redis at {address} did not answer ({cause}), so new chapters show only when its "
    "cache expires; check $redisarr in the site's config.ini.php",
)


class PageCache:
    """`committed` gives a block that begins once any open transaction has ended."""

    def __init__(
        self, settings: dict[str, str], committed: Callable[[], AbstractContextManager[object]]
    ) -> None:
        host, port, db = (settings.get(key, "") for key in ("host", "port", "db"))
        self.address = f"{host}:{port}/{db or 0}"
        self._client = redis.Redis(
            host,
            int(port) if port.isdecimal() else 6379,
            int(db) if db.isdecimal() else 0,
            socket_timeout=_TIMEOUT_SECONDS,
            unix_socket_path=host if host.startswith("/") else None,
            retry=Retry(NoBackoff(), 0),
            protocol=2,
        )
        self._password = settings.get("pass")
        self._committed = committed
        self._timer: threading.Timer | None = None
        self._clearing = threading.Lock()
        self._next_at = 0.0
        self._has_warned = False

    def problem(self) -> str | None:
        """Return why the cache cannot be cleared, if it cannot."""
        return self._attempt(self._client.ping)

    def resume(self) -> None:
        """Clear the cache if a killed run has left it out of date."""
        self._warn(self._attempt(self._clear_if_marked))

    def _clear_if_marked(self) -> None:
        if self._client.exists(_STALE):
            self._clear()

    def note_write(self) -> None:
        """Have the cache cleared soon, or at the latest by `close`."""
        if self._timer is None:
            self._warn(self._attempt(lambda: self._client.set(_STALE, 1)))
            wait = max(_SOON_SECONDS, self._next_at - time.monotonic())
            self._timer = threading.Timer(wait, self._clear_if_stale)
            self._timer.daemon = True
            self._timer.start()

    def close(self) -> None:
        if timer := self._timer:
            timer.cancel()
        self._clear_if_stale()
        self._client.close()

    def _clear_if_stale(self) -> None:
        with self._clearing:
            if self._timer is None:
                return
            self._timer, self._next_at = None, time.monotonic() + _APART_SECONDS
            with suppress(CmsError), self._committed():
                pass
            self._warn(self._attempt(self._clear))

    def _clear(self) -> None:
        keys = self._client.scan_iter(_MD5, _KEYS_AT_ONCE)
        for some in batched(keys, _KEYS_AT_ONCE):
            self._client.unlink(*some)
        if self._timer is None:
            self._client.delete(_STALE)

    def _attempt(self, work: Callable[[], object]) -> str | None:
        try:
            try:
                work()
            except redis.AuthenticationError:
                # ShipSay sends its password in any case, and ignores a server that has none.
                self._client.connection_pool.connection_kwargs["password"] = self._password
                self._client.connection_pool.reset()
                work()
        except redis.RedisError as error:
            return _UNREACHABLE(address=self.address, cause=type(error).__name__)
        return None

    def _warn(self, problem: str | None) -> None:
        if problem and not self._has_warned:
            logger.warning("%s", problem)
        self._has_warned = problem is not None
