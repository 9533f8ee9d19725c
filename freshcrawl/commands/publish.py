"""`freshcrawl publish`."""

import argparse
import io
import logging
import sys
from collections import Counter
from collections.abc import Iterator
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, cast

from freshcrawl.cli.command import ToolCommand
from freshcrawl.errors import ConfigError
from freshcrawl.logs import wants_scrapy_log
from freshcrawl.terminal import say, say_json, warn
from freshcrawl.wording import count, one_line

if TYPE_CHECKING:
    from freshcrawl.dedup.article import Article
    from freshcrawl.dedup.options import DedupOptions
    from freshcrawl.dedup.verdict import Verdict
    from freshcrawl.gate.gate import ArticleGate


class Command(ToolCommand):
    """Send articles from a JSON Lines file through the gate.

    Each line is {"url": ..., "title": ..., "content": ...}. The URL is optional, and the content
    is HTML or plain text. The exit status is 1 if any line is rejected.
    """

    usage = "FILE.jsonl [--dry-run] [--deferred] [--source NAME] [--json]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add = parser.add_argument
        add("file", metavar="FILE", help="the articles, or - for standard input")
        add("--dry-run", action="store_true", help="give the verdicts and store nothing")
        add("--deferred", action="store_true", help="store as pending, for `sweep` to judge")
        add("--source", metavar="NAME", help="use this source's [dedup] and [cms] tables")
        add("--json", action="store_true", help="print a line of JSON for each article")

    def execute(self, opts: argparse.Namespace) -> int:
        from freshcrawl.gate.gate import ArticleGate

        blank, options = self._terms(opts)
        if not opts.json and sys.stdout.isatty() and not wants_scrapy_log(self.settings):
            logging.getLogger(
                ArticleGate.__module__
            ).disabled = True  # the screen would say it twice
        tally = Counter[str]()
        with _open(opts.file) as stream, ArticleGate.open(self.config.cms) as gate:
            gate.writer.check_names(blank.category, blank.author)
            for verdict in _verdicts(gate, stream, blank, options, opts.dry_run):
                tally[verdict.kind] += 1
                _show(verdict, opts.json)
        parts = "".join(f", {number:,} {kind}" for kind, number in tally.items())
        ending = " Nothing was stored." if opts.dry_run else ""
        warn(f"{count(tally.total(), 'article')}{parts.replace(',', ':', 1)}.{ending}")
        return int(tally["rejected"] > 0)

    def _terms(self, opts: argparse.Namespace) -> tuple["Article", "DedupOptions"]:
        """Return an empty article with what the source gives every article, and the options."""
        from freshcrawl.config.seeds import find_source
        from freshcrawl.dedup.article import Article

        blank, options = Article("", ""), self.config.dedup.options()
        if opts.source:
            source = find_source(self.config.seeds, opts.source)
            options, cms = source.dedup.options(self.config.dedup), source.cms
            blank = replace(blank, source=source.name, draft=cms.draft, credit=cms.credit)
            blank = replace(blank, category=cms.category, author=cms.author)
        return blank, replace(options, deferred=options.deferred or opts.deferred)


def _open(name: str) -> io.BufferedReader:
    try:
        return cast(io.BufferedReader, sys.stdin.buffer if name == "-" else Path(name).open("rb"))
    except OSError as error:
        raise ConfigError(f"{name}: cannot be read ({error.strerror}); check the path") from None


def _verdicts(
    gate: "ArticleGate",
    stream: io.BufferedReader,
    blank: "Article",
    options: "DedupOptions",
    dry_run: bool,
) -> Iterator["Verdict"]:
    from freshcrawl.dedup.lines import read_articles
    from freshcrawl.gate.gate import dry_run_publisher, in_groups, one_by_one

    with dry_run_publisher(gate) if dry_run else nullcontext(gate.publish) as door:

        def publish(line: "Article") -> "Verdict":
            return door(
                replace(blank, title=line.title, content=line.content, url=line.url), options
            )

        if stream.seekable() and not dry_run:
            yield from in_groups(gate, read_articles(stream), publish)
        else:
            yield from one_by_one(read_articles(stream), publish)


def _show(verdict: "Verdict", as_json: bool) -> None:
    if as_json:
        say_json(verdict.as_json())
        return
    row = f"#{verdict.article_id}" if verdict.article_id else ""
    reason = "" if verdict.kind in ("new", "pending", "unchanged") else verdict.reason
    details = "  ".join(one_line(part, 600) for part in (row, verdict.url, reason) if part)
    say(f"{verdict.kind:<10}{details}".rstrip())
