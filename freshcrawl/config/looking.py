"""Crawls that only look: they are guarded and polite, and use neither the frontier nor the CMS."""

from scrapy.crawler import Crawler

_SETTING = "_FRESHCRAWL_ONLY_LOOKING"

ONLY_LOOKING = {_SETTING: True}
"""The settings that make a command's crawl one of these."""


def is_only_looking(crawler: Crawler) -> bool:
    return crawler.settings.getbool(_SETTING)
