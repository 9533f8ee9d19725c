"""Opens the frontier and the Redis client that the settings describe."""

import logging
import re
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from scrapy.settings import BaseSettings

from freshcrawl.config.config import Config
from freshcrawl.config.layers import setting_error
from freshcrawl.errors import ConfigError
from freshcrawl.frontier.base import Frontier
from freshcrawl.frontier.sqlite.frontier import SqliteFrontier

if TYPE_CHECKING:
    import redis

    from freshcrawl.frontier.redis.frontier import RedisFrontier


logger = logging.getLogger(__name__)

FRONTIER_FILE = "frontier.sqlite3"


def uses_redis(settings: BaseSettings) -> bool:
    return bool(settings.get("REDIS_URL"))


def open_frontier(config: Config, settings: BaseSettings, *, reconnect: bool = False) -> Frontier:
    """Return a new connection, which the caller closes.

    `reconnect` means that this process has reached the store before. If the store does not answer
    now, it is restarting and worth waiting for, because the address is known to be right.
    """
    if uses_redis(settings):
        return open_redis_frontier(settings, reconnect=reconnect)
    if settings.get("REDIS_HOST") and not reconnect:
        logger.warning("REDIS_HOST is set, but only REDIS_URL puts the frontier in Redis")
    return SqliteFrontier(config.data_path(FRONTIER_FILE))


def open_redis_frontier(settings: BaseSettings, *, reconnect: bool = False) -> "RedisFrontier":
    # Importing the Redis client takes 80 ms, which a crawl on SQLite need not pay.
    from freshcrawl.frontier.redis.client import ScriptClient
    from freshcrawl.frontier.redis.frontier import RedisFrontier

    return RedisFrontier(ScriptClient(redis_client(settings), established=reconnect))


# scrapy-redis waits 30 s and retries, which is too long to find that an address is mistyped.
_DEFAULT_PARAMS = {"socket_connect_timeout": 5, "socket_timeout": 10, "retry_on_timeout": False}
_URL_FORMS = "redis://[:PASSWORD@]HOST[:PORT][/DB], rediss://… or unix:///PATH"


def redis_client(settings: BaseSettings) -> "redis.Redis":
    """Return a client that has not connected yet, or raise a ConfigError with no password in it."""
    import redis
    from scrapy_redis import get_redis_from_settings

    url = str(settings["REDIS_URL"]).strip()
    if problem := _problem_with(url):
        raise setting_error(settings, "REDIS_URL", f"{problem}; write {_URL_FORMS}")
    ours = BaseSettings({name: settings[name] for name in settings if _is_passed_on(str(name))})
    try:
        params = _DEFAULT_PARAMS | settings.getdict("REDIS_PARAMS") | {"decode_responses": False}
        ours.update({"REDIS_URL": url, "REDIS_PARAMS": params})
        client: redis.Redis = get_redis_from_settings(ours)
        client.connection_pool.make_connection()  # checks the options' names, and opens no socket
    except (TypeError, ValueError, ImportError, NameError, redis.RedisError) as error:
        named = re.search(r"(?:keyword argument|value for) ('\w+')", str(error))
        raise ConfigError(
            f"REDIS_URL or REDIS_PARAMS: redis-py does not take {named[1] if named else 'them'} as "
            "given; use the options of redis.Redis, and write REDIS_PARAMS as a table or as JSON"
        ) from None
    return client


def _is_passed_on(name: str) -> bool:
    return name.startswith("REDIS_") and name not in ("REDIS_DECODE_RESPONSES", "REDIS_PARAMS")


def _problem_with(url: str) -> str | None:
    """Say what is wrong without quoting any of it: a misplaced password may be in any part."""
    if not url.lower().startswith(("redis://", "rediss://", "unix://")):
        return "does not start with a Redis scheme"
    escaping = "(in a password, write / # ? [ ] as %2F %23 %3F %5B %5D)"
    try:
        parts = urlsplit(url)
        if parts.scheme == "unix":
            return None if parts.path else "names no socket"
        if "@" in parts.path + parts.fragment or ("@" in parts.query and "=" not in parts.query):
            return f"has an @ after its host {escaping}"
        if not parts.hostname or parts.port == 0:
            return "names no host and port"
        parts.hostname.encode("idna")
    except ValueError:
        return f"has a bad host or port {escaping}"
    return None if re.fullmatch(r"/?\d*/?", parts.path) else "its database is not a number"
