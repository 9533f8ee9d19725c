"""Opening the frontier that the settings name."""

from scrapy.settings import BaseSettings

from freshcrawl.config.config import Config
from freshcrawl.frontier.base import Frontier
from freshcrawl.frontier.sqlite.frontier import SqliteFrontier

FRONTIER_FILE = "frontier.sqlite3"


def open_frontier(config: Config, settings: BaseSettings) -> Frontier:
    """Return a new connection, which the caller closes."""
    return SqliteFrontier(config.data_path(FRONTIER_FILE))
