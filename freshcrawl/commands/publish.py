"""`freshcrawl publish`."""

import argparse
import io
import logging
import sys
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, cast

from freshcrawl.cli.command import ToolCommand
from freshcrawl.errors import ConfigError
from freshcrawl.logs import wants_scrapy_log
from freshcrawl.messages import Template, listed, located
from freshcrawl.messages.words import word
from freshcrawl.terminal import padded, say, say_json, warn, warn_of, worded
from freshcrawl.textfiles import CANNOT_READ
from freshcrawl.wording import count, one_line

if TYPE_CHECKING:
    from freshcrawl.config.source import Source
    from freshcrawl.dedup.article import Article
    from freshcrawl.dedup.options import DedupOptions
    from freshcrawl.dedup.verdict import Verdict
    from freshcrawl.gate.gate import ArticleGate
    from freshcrawl.gate.submission import Submission

_WORKBOOK_STARTS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # .xlsx and .xls
_IS_WORKBOOK = Template(
    "publish.is_workbook", 'it is a workbook or an archive; in Excel, save it as "CSV UTF-8"'
)
_OF_KIND = Template("publish.of_kind", "{n:,} {kind}")
_DONE = Template("publish.done", "{summary}.")
_NOT_STORED = Template("publish.not_stored", "{summary}. Nothing was stored.")


class Command(ToolCommand):
    """Send articles from a file through the gate: JSON Lines, a JSON array or CSV.

    Each article is {"url": ..., "title": ..., "content": ...}. The URL is optional, and the content
    is HTML or plain text. It may also have published_at, author, category, tags,
    source_category, summary, cover, extra and draft. In CSV these name the columns. The exit
    status is 1 if any article is rejected.
    """

    usage = "FILE [--dry-run] [--deferred] [--source NAME] [--json]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add = parser.add_argument
        add("file", metavar="FILE", help="the articles, or - for standard input")
        add("--dry-run", action="store_true", help="give the verdicts and store nothing")
        add("--deferred", action="store_true", help="store as pending, for `sweep` to judge")
        add("--source", metavar="NAME", help="use this source's [dedup], [filter] and [cms]")
        add("--json", action="store_true", help="print a line of JSON for each article")

    def execute(self, opts: argparse.Namespace) -> int:
        from freshcrawl.config.posts import check_names
        from freshcrawl.config.seeds import find_source
        from freshcrawl.config.source import CmsTable
        from freshcrawl.gate.gate import ArticleGate
        from freshcrawl.gate.pace import store_paces

        source = find_source(self.config.seeds, opts.source) if opts.source else None
        options = source.dedup.options(self.config.dedup) if source else self.config.dedup.options()
        options = replace(options, deferred=options.deferred or opts.deferred)
        if not opts.json and sys.stdout.isatty() and not wants_scrapy_log(self.settings):
            # Otherwise the screen would show each verdict twice.
            logging.getLogger(ArticleGate.__module__).disabled = True
        counts = Counter[str]()
        with _open(opts.file) as stream, ArticleGate.open(self.config.cms) as gate:
            if stream.peek(4).startswith(_WORKBOOK_STARTS):
                raise ConfigError(located(opts.file, _IS_WORKBOOK()))
            check_names(source.cms if source else CmsTable(), gate.check_names)
            if source and source.pace and not opts.dry_run:
                store_paces(gate, [source])
            for verdict in _verdicts(gate, stream, source, options, opts):
                counts[verdict.kind] += 1
                _show(verdict, opts.json)
        summary: str = count(counts.total(), "article")
        if counts:
            parts = (_OF_KIND(n=number, kind=word(kind)) for kind, number in counts.items())
            summary = located(summary, listed(*parts))
        warn((_NOT_STORED if opts.dry_run else _DONE)(summary=summary))
        return int(counts["rejected"] > 0)


def _open(name: str) -> io.BufferedReader:
    try:
        return cast(io.BufferedReader, sys.stdin.buffer if name == "-" else Path(name).open("rb"))
    except OSError as error:
        raise ConfigError(located(name, CANNOT_READ(cause=str(error.strerror)))) from None


def _verdicts(
    gate: "ArticleGate",
    stream: io.BufferedReader,
    source: "Source | None",
    options: "DedupOptions",
    opts: argparse.Namespace,
) -> Iterator["Verdict"]:
    from freshcrawl.dedup.lines import read_values
    from freshcrawl.gate.gate import dry_run_publisher, in_groups, one_by_one
    from freshcrawl.gate.importing import LocalHtml, articles_of

    values = read_values(stream, opts.file)
    lines = articles_of(values, source, gate.target, warn_of)

    def begin(article: "Article") -> "Submission":
        submission = gate.begin(article, options, sanitized=isinstance(article.content, LocalHtml))
        if source:
            submission.follow(source)
        return submission

    if opts.dry_run:
        with dry_run_publisher(gate) as send:
            yield from one_by_one(lines, lambda article: send(begin(article)))
    elif stream.seekable():
        yield from in_groups(gate, lines, begin)
    else:
        yield from one_by_one(lines, lambda article: gate.judge_and_write(begin(article)))


def _show(verdict: "Verdict", as_json: bool) -> None:
    if as_json:
        say_json(verdict.as_json())
        return
    row = f"#{verdict.article_id}" if verdict.article_id else ""
    reason = "" if verdict.kind in ("new", "pending", "waiting", "unchanged") else verdict.reason
    details = "  ".join(one_line(worded(part), 600) for part in (row, verdict.url, reason) if part)
    say(f"{padded(word(verdict.kind), 10)}{details}".rstrip())
