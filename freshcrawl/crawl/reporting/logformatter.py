"""Scrapy's log lines, less the tracebacks for what the crawl reports in one line."""

import logging

from scrapy import Request, Spider
from scrapy.logformatter import LogFormatter, LogFormatterResult
from twisted.python.failure import Failure

from freshcrawl.crawl.meta import FLIGHT


class QuietFormatter(LogFormatter):
    def download_error(
        self, failure: Failure, request: Request, spider: Spider, errmsg: str | None = None
    ) -> LogFormatterResult:
        line = super().download_error(failure, request, spider, errmsg)
        return {**line, "level": logging.DEBUG} if FLIGHT in request.meta else line
