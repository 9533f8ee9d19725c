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
from freshcrawl.messages import Template

if TYPE_CHECKING:
    import redis

    from freshcrawl.frontier.redis.frontier import RedisFrontier


logger = logging.getLogger(__name__)

_WRITE = Template(
    "redis_url.write",
    "{problem}; write redis://[:PASSWORD@]HOST[:PORT][/DB], rediss://… or unix:///PATH",
)
_BAD_OPTION = Template(
    "redis_url.bad_option",
    "REDIS_URL or REDIS_PARAMS: redis-py does not take {name} as given; use the options of "
    "redis.Redis, and write REDIS_PARAMS as a table or as JSON",
)
_NO_SCHEME = Template("redis_url.no_scheme", "does not start with a Redis scheme")
_ESCAPING = Template(
    "redis_url.escaping", "(in a password, write / # ? [ ] as %2F %23 %3F %5B %5D)"
)
_NO_SOCKET = Template("redis_url.no_socket", "names no socket")
_LATE_AT = Template("redis_url.late_at", "has an @ after its host {hint}")
_NO_HOST = Template("redis_url.no_host", "names no host and port")
_BAD_HOST = Template("redis_url.bad_host", "has a bad host or port {hint}")
_BAD_DATABASE = Template("redis_url.bad_database", "its database is not a number")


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


def redis_client(settings: BaseSettings) -> "redis.Redis":
    """Return a client that has not connected yet, or raise a ConfigError with no password in it."""
    import redis
    from scrapy_redis import get_redis_from_settings

    url = str(settings["REDIS_URL"]).strip()
    if problem := _problem_with(url):
        raise setting_error(settings, "REDIS_URL", _WRITE(problem=problem))
    ours = BaseSettings({name: settings[name] for name in settings if _is_passed_on(str(name))})
    try:
        params = _DEFAULT_PARAMS | settings.getdict("REDIS_PARAMS") | {"decode_responses": False}
        ours.update({"REDIS_URL": url, "REDIS_PARAMS": params})
        client: redis.Redis = get_redis_from_settings(ours)
        client.connection_pool.make_connection()  # checks the options' names, and opens no socket
    except (TypeError, ValueError, ImportError, NameError, redis.RedisError) as error:
        named = re.search(r"(?:keyword argument|value for) ('\w+')", str(error))
        raise ConfigError(_BAD_OPTION(name=named[1] if named else "…")) from None
    return client


def _is_passed_on(name: str) -> bool:
    return name.startswith("REDIS_") and name not in ("REDIS_DECODE_RESPONSES", "REDIS_PARAMS")


def _problem_with(url: str) -> str | None:
    """Say what is wrong without quoting any of it: a misplaced password may be in any part."""
    if not url.lower().startswith(("redis://", "rediss://", "unix://")):
        return _NO_SCHEME()
    escaping = _ESCAPING()
    try:
        parts = urlsplit(url)
        if parts.scheme == "unix":
            return None if parts.path else _NO_SOCKET()
        if "@" in parts.path + parts.fragment or ("@" in parts.query and "=" not in parts.query):
            return _LATE_AT(hint=escaping)
        if not parts.hostname or parts.port == 0:
            return _NO_HOST()
        parts.hostname.encode("idna")
    except ValueError:
        return _BAD_HOST(hint=escaping)
    return None if re.fullmatch(r"/?\d*/?", parts.path) else _BAD_DATABASE()
