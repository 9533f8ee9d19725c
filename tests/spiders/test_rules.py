"""The rules for every spider in freshcrawl/spiders, a user's own among them."""

import difflib

import pytest
from scrapy import Spider
from scrapy.settings import Settings
from scrapy.spiderloader import SpiderLoader

from freshcrawl.config.seeds import RESERVED_NAMES, check_name
from freshcrawl.config.source import Source
from freshcrawl.errors import ConfigError
from freshcrawl.spiders.base import ArticleSpider

LOADER = SpiderLoader(Settings({"SPIDER_MODULES": ["freshcrawl.spiders"]}))
# A spider that set one of these would go round the frontier, the gate or the address guard.
KEPT_SETTINGS = {"SCHEDULER", "DOWNLOAD_HANDLERS", "EXTENSIONS", "HTTPCACHE_ENABLED", "JOBDIR"}


def breaches(spider):
    found = [f"sets {name}" for name in KEPT_SETTINGS & set(spider.custom_settings or ())]
    if hasattr(spider, "start_requests"):
        found.append("start_requests is never called; write `async def start`")
    if spider.name not in RESERVED_NAMES:
        try:
            check_name(spider.name)
            if issubclass(spider, ArticleSpider):
                assert spider().freshcrawl_sources
        except ConfigError as mistake:
            found.append(str(mistake))
    if issubclass(spider, ArticleSpider):
        for name in set(vars(spider)) - set(Source.model_fields):
            keys = difflib.get_close_matches(name, Source.model_fields, cutoff=0.85)
            found += [f"{name} is not read; did you mean {key}?" for key in keys]
    return found


@pytest.mark.parametrize("name", LOADER.list())
def test_a_spider_keeps_the_rules(name):
    assert breaches(LOADER.load(name)) == []


@pytest.mark.parametrize(
    ("base", "attributes", "breach"),
    [
        (Spider, {"custom_settings": {"JOBDIR": "a"}}, "sets JOBDIR"),
        (Spider, {"start_requests": lambda self: []}, "never called"),
        (Spider, {"name": "a b"}, "cannot name a source"),
        (ArticleSpider, {"extract": {"titel": "h1"}}, "did you mean title?"),
        (ArticleSpider, {"extracts": {}}, "did you mean extract?"),
    ],
)
def test_the_rules_catch_a_breach(base, attributes, breach):
    spider = type("Own", (base,), {"name": "own", "start_urls": ["a.example"], **attributes})
    (found,) = breaches(spider)
    assert breach in found
