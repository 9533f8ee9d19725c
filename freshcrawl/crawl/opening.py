"""Opening a crawl's stores: waiting for a CMS that is restarting, and stopping on a signal."""

import asyncio
import logging
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from typing import TypeVar

from scrapy.settings import BaseSettings

from freshcrawl.config.config import Config
from freshcrawl.config.stores import open_frontier
from freshcrawl.database.address import RESTART_SECONDS
from freshcrawl.database.errors import ConnectionLost, ServerRestarting
from freshcrawl.messages import Template, message_of

logger = logging.getLogger(__name__)

_T = TypeVar("_T")
_PAUSE_SECONDS = 0.5
_WAITING = Template("waiting_for_cms", "{problem}. Waiting up to {seconds} seconds for it")


def waiting_for_cms(open_cms: Callable[[], _T], config: Config, settings: BaseSettings) -> _T:
    """Return `open_cms()`, and call it again while the server may be restarting.

    An address at which nothing answers is taken for a mistake if there has been no crawl yet.
    """
    deadline = None
    while True:
        try:
            return open_cms()
        except ConnectionLost as error:
            if deadline is None:
                if not (isinstance(error, ServerRestarting) or _has_crawled(config, settings)):
                    raise
                logger.warning("%s", _WAITING(problem=message_of(error), seconds=RESTART_SECONDS))
                deadline = time.monotonic() + RESTART_SECONDS
            elif time.monotonic() > deadline:
                raise
        time.sleep(_PAUSE_SECONDS)


def _has_crawled(config: Config, settings: BaseSettings) -> bool:
    with closing(open_frontier(config, settings)) as frontier:
        return bool(frontier.page_counts())


@contextmanager
def cancelled_by_signals() -> Iterator[None]:
    """Let SIGINT or SIGTERM end the block and cancel the crawl's task, and then pass it on.

    Scrapy builds its components without returning to the reactor, which is where its own handler
    acts. A wait for a lock or a server would otherwise put that off for minutes.
    """
    is_main = threading.current_thread() is threading.main_thread()  # no other gets signals
    received: list[int] = []

    def interrupt(number: int, frame: object) -> None:
        received.append(number)
        raise KeyboardInterrupt  # on which the drivers give up their statement

    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    handlers = {number: signal.signal(number, interrupt) for number in numbers}
    try:
        yield
    except KeyboardInterrupt:
        raise asyncio.CancelledError from None
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if received:
            signal.raise_signal(received[0])
