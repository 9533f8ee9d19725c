"""`preview`: what a crawl would store for some URLs."""

import argparse
import tomllib
from contextlib import suppress
from dataclasses import asdict
from ipaddress import ip_address
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from freshcrawl.cli.command import ToolCommand
from freshcrawl.errors import ConfigError
from freshcrawl.messages import Template
from freshcrawl.terminal import say, say_json
from freshcrawl.wording import did_you_mean

if TYPE_CHECKING:
    from scrapy.crawler import AsyncCrawlerProcess

    from freshcrawl.preview.fetcher import PageFetcher
    from freshcrawl.spiders.base import ArticleSpider

NO_SUCH_SOURCE = Template(
    "preview.no_such_source", '--source: no source "{name}" in {place}; {advice}'
)
ADD_A_SOURCE = Template("preview.add_a_source", "`freshcrawl add URL` writes one")
HAS_OWN_CALLBACKS = Template(
    "preview.has_own_callbacks",
    '--source: "{name}" reads pages with its own callbacks; '
    "try it with `parse --spider {name} URL`",
)
GIVE_A_URL = Template(
    "preview.give_a_url", "give the URL of an article, or the --source of a source with [[lists]]"
)


class Command(ToolCommand):
    """Show what would be stored for each URL, and which rule found each field.

    Each URL is read as an article, together with its later pages. A page of a source's
    [[lists]] shows its links, and with no URL the first pages of each list do. Nothing is stored.
    """

    usage = "[URL...] [--source NAME] [--json]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("urls", nargs="*", metavar="URL", help="the address of an article")
        parser.add_argument(
            "--source", metavar="NAME", help="use the rules of this source file or ArticleSpider"
        )
        parser.add_argument("--json", action="store_true", help="print a line of JSON for each URL")

    def perform(self, args: list[str], opts: argparse.Namespace) -> None:
        # argparse takes no more URLs once it has met an option.
        opts.urls += [arg for arg in args if not arg.startswith("-")]
        super().perform([arg for arg in args if arg.startswith("-")], opts)

    def execute(self, opts: argparse.Namespace) -> None:
        from freshcrawl.config.seeds import DRAFT_SETTING, PAGES_SETTING, check_source
        from freshcrawl.config.source import Source
        from freshcrawl.preview.fetcher import run_preview, spider_for, start_read_only

        urls = _valid(opts.urls)
        if not (opts.urls or opts.source):
            raise ConfigError(GIVE_A_URL())
        # The default delay is a courtesy to other people.
        if opts.urls and all(map(_is_on_this_machine, urls)):
            self.settings.set("DOWNLOAD_DELAY", 0, priority="project")
        process = start_read_only(self.settings)
        if draft := self.settings.get(DRAFT_SETTING):
            spider = spider_for(check_source(opts.source, tomllib.loads(draft), opts.source))
            send = _send_pages if self.settings.getbool(PAGES_SETTING) else _send_previews
            run_preview(process, spider, lambda fetcher: send(fetcher, opts.urls))
            return
        if opts.source:
            spider = self._load_spider(process, opts.source)
        else:
            spider = spider_for(Source(name="preview", start_urls=urls))
        run_preview(process, spider, lambda fetcher: _show(fetcher, opts))

    def _load_spider(self, process: "AsyncCrawlerProcess", name: str) -> "type[ArticleSpider]":
        from freshcrawl.config.seeds import RESERVED_NAMES
        from freshcrawl.spiders.base import ArticleSpider

        names = [each for each in process.spider_loader.list() if each not in RESERVED_NAMES]
        if name not in names:
            advice = did_you_mean(name, names) if names else ADD_A_SOURCE()
            raise ConfigError(
                NO_SUCH_SOURCE(name=name, place=str(self.config.seeds), advice=advice)
            )
        spider = process.spider_loader.load(name)
        if not issubclass(spider, ArticleSpider):
            raise ConfigError(HAS_OWN_CALLBACKS(name=name))
        return spider


async def _show(fetcher: "PageFetcher", opts: argparse.Namespace) -> None:
    from freshcrawl.preview.preview import describe, list_previews, previews

    if not (opts.urls or fetcher.reader.source.lists):
        raise ConfigError(GIVE_A_URL())
    async for preview in previews(fetcher, opts.urls) if opts.urls else list_previews(fetcher):
        if opts.json:
            say_json(preview.as_json())
        else:
            say(describe(preview, whole_text=True) + "\n")


async def _send_previews(fetcher: "PageFetcher", urls: list[str]) -> None:
    """The console takes one result from a command."""
    from freshcrawl.preview.preview import list_previews, previews

    found = previews(fetcher, urls) if urls else list_previews(fetcher)
    say_json({"previews": [preview.as_json() async for preview in found]})


async def _send_pages(fetcher: "PageFetcher", urls: list[str]) -> None:
    from freshcrawl.preview.samples import fetch_samples

    say_json({"pages": list(map(asdict, await fetch_samples(fetcher, urls[0], urls[1:])))})


def _valid(texts: list[str]) -> tuple[str, ...]:
    from freshcrawl.config.source import start_url

    urls = []
    for text in texts:
        with suppress(ValueError):
            urls.append(start_url(text))
    return tuple(urls)


def _is_on_this_machine(url: str) -> bool:
    name = urlsplit(url).hostname or ""
    try:
        return ip_address(name).is_loopback
    except ValueError:
        return name == "localhost"
