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
    from freshcrawl.config.source import Source
    from freshcrawl.dedup.article import Article, InvalidArticle
    from freshcrawl.dedup.options import DedupOptions
    from freshcrawl.dedup.verdict import Verdict
    from freshcrawl.gate.gate import ArticleGate
    from freshcrawl.targets.base import Target


class Command(ToolCommand):
    """Send articles from a JSON Lines file through the gate.

    Each line is {"url": ..., "title": ..., "content": ...}. The URL is optional, and the content
    is HTML or plain text. A line may also have published_at, author, category, tags,
    source_category, summary, cover and extra. The exit status is 1 if any line is rejected.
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
        from freshcrawl.config.seeds import find_source
        from freshcrawl.gate.gate import ArticleGate

        source = find_source(self.config.seeds, opts.source) if opts.source else None
        options = source.dedup.options(self.config.dedup) if source else self.config.dedup.options()
        options = replace(options, deferred=options.deferred or opts.deferred)
        if not opts.json and sys.stdout.isatty() and not wants_scrapy_log(self.settings):
            # Otherwise the screen would show each verdict twice.
            logging.getLogger(ArticleGate.__module__).disabled = True
        counts = Counter[str]()
        with _open(opts.file) as stream, ArticleGate.open(self.config.cms) as gate:
            names = (source.cms.category, source.cms.author) if source else (None, None)
            gate.target.check_names(*names)
            for verdict in _verdicts(gate, stream, source, options, opts.dry_run):
                counts[verdict.kind] += 1
                _show(verdict, opts.json)
        parts = "".join(f", {number:,} {kind}" for kind, number in counts.items())
        ending = " Nothing was stored." if opts.dry_run else ""
        warn(f"{count(counts.total(), 'article')}{parts.replace(',', ':', 1)}.{ending}")
        return int(counts["rejected"] > 0)


def _open(name: str) -> io.BufferedReader:
    try:
        return cast(io.BufferedReader, sys.stdin.buffer if name == "-" else Path(name).open("rb"))
    except OSError as error:
        raise ConfigError(f"{name}: cannot be read ({error.strerror}); check the path") from None


def _verdicts(
    gate: "ArticleGate",
    stream: io.BufferedReader,
    source: "Source | None",
    options: "DedupOptions",
    dry_run: bool,
) -> Iterator["Verdict"]:
    from freshcrawl.gate.gate import dry_run_publisher, in_groups, one_by_one

    lines = _articles(stream, source, gate.target)
    with dry_run_publisher(gate) if dry_run else nullcontext(gate.publish) as send:

        def publish(article: "Article") -> "Verdict":
            return send(article, options)

        if stream.seekable() and not dry_run:
            yield from in_groups(gate, lines, lambda article: gate.begin(article, options))
        else:
            yield from one_by_one(lines, publish)


def _articles(
    stream: io.BufferedReader, source: "Source | None", target: "Target"
) -> Iterator[tuple[int, "Article | InvalidArticle"]]:
    """Yield each line's article, completed by the source's [cms] table as in a crawl."""
    from freshcrawl.dedup.article import InvalidArticle
    from freshcrawl.dedup.lines import read_articles
    from freshcrawl.targets.base import with_known_names

    for number, line in read_articles(stream, _warn_of, source.timezone if source else None):
        if isinstance(line, InvalidArticle):
            yield number, line
            continue
        author = (source and source.cms.author) or line.author
        article, warnings = with_known_names(replace(line, author=author), target)
        for warning in warnings:
            _warn_of(number, warning)
        if source:
            cms = source.cms
            article = replace(article, source=source.name, draft=cms.draft, credit=cms.credit)
            article = replace(article, category=article.category or cms.category)
        yield number, article


def _warn_of(number: int, warning: str) -> None:
    warn(f"Warning: line {number}: {warning}")


def _show(verdict: "Verdict", as_json: bool) -> None:
    if as_json:
        say_json(verdict.as_json())
        return
    row = f"#{verdict.article_id}" if verdict.article_id else ""
    reason = "" if verdict.kind in ("new", "pending", "unchanged") else verdict.reason
    details = "  ".join(one_line(part, 600) for part in (row, verdict.url, reason) if part)
    say(f"{verdict.kind:<10}{details}".rstrip())
