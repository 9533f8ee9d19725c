"""`runspider`: `crawl`, for a spider in a file."""

import sys
from importlib import import_module
from pathlib import Path

from scrapy import Spider
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.utils.spider import iter_spider_classes

from freshcrawl.commands import crawl
from freshcrawl.errors import ConfigError
from freshcrawl.messages import Template

_NO_FILE = Template("runspider.no_file", "{name}: no such Python file; check the path")
_NO_SPIDER = Template("runspider.no_spider", "{name}: holds no spider; give its class a `name`")


class Command(crawl.Command):
    def syntax(self) -> str:
        return "FILE.py [-a mode=due|all|watch] [options]"

    def short_desc(self) -> str:
        return "Crawl with the spider in a Python file"

    def find_spider(self, process: AsyncCrawlerProcess, name: str) -> type[Spider]:
        file = Path(name).absolute()
        if file.suffix != ".py" or not file.is_file():
            raise ConfigError(_NO_FILE(name=name))
        sys.path.insert(0, str(file.parent))
        spiders = list(iter_spider_classes(import_module(file.stem)))
        if not spiders:
            raise ConfigError(_NO_SPIDER(name=name))
        return spiders[-1]
