"""`freshcrawl explain`: when a URL is due, and why."""

import argparse
from contextlib import closing
from typing import TYPE_CHECKING

from freshcrawl.cli.command import ToolCommand
from freshcrawl.errors import ConfigError
from freshcrawl.messages import Template
from freshcrawl.terminal import padded, say, say_json, worded, wrapped
from freshcrawl.wording import did_you_mean, one_line

if TYPE_CHECKING:
    from freshcrawl.frontier.base import Frontier
    from freshcrawl.frontier.page import PageRecord

_ALSO_IN = Template("explain.also_in", "Also in")
_CHOOSE = Template("explain.choose", "{names}; choose with --source")
_NOTHING_CRAWLED = Template(
    "explain.nothing_crawled",
    "nothing has been crawled yet; run a crawl, or set FRESHCRAWL_DATA_DIR",
)
_NO_SOURCE = Template("explain.no_source", "no source {name}; {advice}")
_NOT_A_URL = Template("explain.not_a_url", "{text} is not a URL; give one like https://a.example/")
_NOT_FOUND = Template(
    "explain.not_found", "no crawl has found {url}; check the URL, or crawl its site"
)


_WIDTH = 96
_LABEL_WIDTH = 11


class Command(ToolCommand):
    """Say when a URL is due and why: its history, rate, weight and chance of having changed."""

    usage = "URL [--source NAME] [--json]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("url", metavar="URL", help="a page that a crawl has found")
        parser.add_argument("--source", metavar="NAME", help="if several sources know the URL")
        parser.add_argument("--json", action="store_true", help="print one JSON object")

    def execute(self, opts: argparse.Namespace) -> None:
        from freshcrawl.config.stores import open_frontier
        from freshcrawl.crawl.explanation import explain
        from freshcrawl.crawl.schedule import Schedule

        with closing(open_frontier(self.config, self.settings)) as frontier:
            page, *others = _find(frontier, opts.url.strip(), opts.source)
            explanation = explain(page, Schedule.stored(frontier, page.source), frontier.now())
        also_in = [other.source for other in others]
        if opts.json:
            say_json(explanation.as_json() | {"also_in": also_in})
            return
        lines = explanation.lines()
        if also_in:
            lines.append((_ALSO_IN(), _CHOOSE(names=", ".join(also_in))))
        say(page.url)
        for label, text in lines:
            for place, line in enumerate(wrapped(worded(text), _WIDTH - _LABEL_WIDTH)):
                say(f"  {padded('' if place else label, _LABEL_WIDTH - 2)}{line}")


def _find(frontier: "Frontier", url: str, source: str | None) -> "list[PageRecord]":
    """Return the URL's record in each source that has one, the soonest due first."""
    from freshcrawl.frontier.page import page_id
    from freshcrawl.urls import url_key

    sources = list(frontier.page_counts())
    if not sources:
        raise ConfigError(_NOTHING_CRAWLED())
    if source and source not in sources:
        raise ConfigError(_NO_SOURCE(name=repr(source), advice=did_you_mean(source, sources)))
    try:
        key = url_key(url if "://" in url else f"http://{url}")
    except ValueError:
        raise ConfigError(_NOT_A_URL(text=one_line(url))) from None
    pages = frontier.pages([page_id(name, key) for name in ([source] if source else sources)])
    if not pages:
        raise ConfigError(_NOT_FOUND(url=one_line(url)))
    return sorted(pages, key=lambda page: (page.due, page.source))
