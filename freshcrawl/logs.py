"""Sets the log levels, and keeps control characters and passwords out of log lines."""

import logging
import os

from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings, Settings
from scrapy.utils.log import configure_logging

from freshcrawl.messages import Message, message_of
from freshcrawl.messages.locale import user_language
from freshcrawl.messages.relay import RELAY_VARIABLE
from freshcrawl.messages.translation import translate, translate_plain
from freshcrawl.wording import printable

# These report on every page that they are given.
_VERBOSE_LIBRARIES = ("charset_normalizer", "simhash")


def start_logging(settings: Settings) -> None:
    """Set up Scrapy's logging for a command that runs no crawler."""
    configure_logging(settings)
    tune_logging(settings)


def tune_logging(settings: BaseSettings) -> None:
    """Hide Scrapy's INFO lines unless the user asked for a log, and make every line safe."""
    level = logging.getLevelNamesMapping().get(str(settings["LOG_LEVEL"]), logging.DEBUG)
    # A record below the handler's level is otherwise built, for every request, and thrown away.
    logging.getLogger("freshcrawl").setLevel(level)
    logging.getLogger("scrapy").setLevel(
        level if wants_scrapy_log(settings) else max(level, logging.WARNING)
    )
    for name in _VERBOSE_LIBRARIES:
        logging.getLogger(name).setLevel(logging.CRITICAL)
    logging.setLogRecordFactory(_SafeRecord)
    logging.getLogger("twisted").addFilter(_is_worth_logging)


def _is_worth_logging(record: logging.LogRecord) -> bool:
    """Drop Twisted's traceback for a bad certificate, which the crawl reports in one line."""
    return not str(record.msg).startswith("while verifying certificate")


def wants_scrapy_log(settings: BaseSettings) -> bool:
    """Whether the user chose a log level or a log file."""
    chosen = (settings.getpriority("LOG_LEVEL") or 0) > SETTINGS_PRIORITIES["project"]
    return chosen or bool(settings["LOG_FILE"])


class _SafeRecord(logging.LogRecord):
    """A log record whose message has no control characters and no URL's password."""

    def getMessage(self) -> str:
        if RELAY_VARIABLE not in os.environ or not isinstance(self.args, tuple):
            return printable(super().getMessage())
        # A task's page shows its log to the console's user, so it is in the console's language.
        language = user_language()
        form = translate_plain(str(self.msg), language)
        values = (message_of(each) if isinstance(each, Exception) else each for each in self.args)
        worded = tuple(translate(v, language) if isinstance(v, Message) else v for v in values)
        return printable(form % worded if worded else form)
