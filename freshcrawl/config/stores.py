"""Opening the frontier that the settings name."""

import logging
from typing import TYPE_CHECKING

from scrapy.settings import BaseSettings

from freshcrawl.config.config import Config
from freshcrawl.frontier.base import Frontier
from freshcrawl.frontier.sqlite.frontier import SqliteFrontier

if TYPE_CHECKING:
    from freshcrawl.frontier.redis.frontier import RedisFrontier

logger = logging.getLogger(__name__)

FRONTIER_FILE = "frontier.sqlite3"


def uses_redis(settings: BaseSettings) -> bool:
    return bool(settings.get("REDIS_URL"))


def open_frontier(config: Config, settings: BaseSettings, *, again: bool = False) -> Frontier:
    """Return a new connection, which the caller closes.

    With `again`, this process has reached the store before, so that silence now is a restart to
    wait for and not a wrong address.
    """
    if uses_redis(settings):
        return open_redis_frontier(settings, again=again)
    if settings.get("REDIS_HOST") and not again:
        logger.warning("REDIS_HOST is set, but only REDIS_URL puts the frontier in Redis")
    return SqliteFrontier(config.data_path(FRONTIER_FILE))


def open_redis_frontier(settings: BaseSettings, *, again: bool = False) -> "RedisFrontier":
    # Importing the Redis client takes 80 ms, which a crawl on SQLite need not pay.
    from freshcrawl.config.redis import redis_client
    from freshcrawl.frontier.redis.client import ScriptClient
    from freshcrawl.frontier.redis.frontier import RedisFrontier

    return RedisFrontier(ScriptClient(redis_client(settings), established=again))
