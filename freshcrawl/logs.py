"""How much is logged, and what may stand in a log line."""

import logging

from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings, Settings
from scrapy.utils.log import configure_logging

from freshcrawl.wording import printable

# These report on every page that they are given.
_CHATTY_LIBRARIES = ("charset_normalizer", "simhash")


def start_logging(settings: Settings) -> None:
    """Set up Scrapy's logging for a command that runs no crawler."""
    configure_logging(settings)
    tune_logging(settings)


def tune_logging(settings: BaseSettings) -> None:
    """Hide Scrapy's own chatter unless the user asked for a log, and make every line safe."""
    level = logging.getLevelNamesMapping().get(str(settings["LOG_LEVEL"]), logging.DEBUG)
    # A record below the handler's level is otherwise built, for every request, and thrown away.
    logging.getLogger("freshcrawl").setLevel(level)
    logging.getLogger("scrapy").setLevel(
        level if wants_scrapy_log(settings) else max(level, logging.WARNING)
    )
    for name in _CHATTY_LIBRARIES:
        logging.getLogger(name).setLevel(logging.CRITICAL)
    logging.setLogRecordFactory(_SafeRecord)
    logging.getLogger("twisted").addFilter(_is_news)


def _is_news(record: logging.LogRecord) -> bool:
    """A bad certificate is reported in one line with its page, and needs no traceback."""
    return not str(record.msg).startswith("while verifying certificate")


def wants_scrapy_log(settings: BaseSettings) -> bool:
    """Whether the user chose a log level or a log file."""
    chosen = (settings.getpriority("LOG_LEVEL") or 0) > SETTINGS_PRIORITIES["project"]
    return chosen or bool(settings["LOG_FILE"])


class _SafeRecord(logging.LogRecord):
    def getMessage(self) -> str:
        return printable(super().getMessage())
