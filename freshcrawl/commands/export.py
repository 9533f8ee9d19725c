"""`freshcrawl export`."""

import argparse
import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, time, timedelta
from pathlib import Path
from typing import TextIO
from zoneinfo import ZoneInfo

from freshcrawl.cli.command import ToolCommand
from freshcrawl.errors import ConfigError
from freshcrawl.messages import Template, located, message_of
from freshcrawl.terminal import warn, warn_of
from freshcrawl.wording import count

_UNKNOWN_SOURCE = Template(
    "export.unknown_source", 'no source or site is named "{name}"; `freshcrawl status` lists them'
)
_CANNOT_WRITE = Template("export.cannot_write", "cannot be written ({cause}); check the path")
_NO_WORKBOOK = Template(
    "export.no_workbook", "workbooks are not written; end the name in .csv, which Excel opens"
)
_TOO_LONG_FOR_EXCEL = Template(
    "export.too_long_for_excel",
    "{n:,} article is longer than the {limit:,} characters of a cell in Excel. The file has all "
    "of it, but Excel will not show or save it whole",
    "{n:,} articles are longer than the {limit:,} characters of a cell in Excel. The file has all "
    "of them, but Excel will not show or save them whole",
)
_EXPORTED = Template("export.exported", "Exported {articles}.")


class Command(ToolCommand):
    """Write the CMS's articles as JSON Lines or CSV, which `publish` reads.

    The output is CSV for Excel if the file's name ends in .csv.
    """

    usage = "[--source NAME] [--since DATE] [--status published|all] [--output FILE]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add = parser.add_argument
        add("--source", metavar="NAME", help="only the articles of this source or site")
        add("--since", metavar="DATE", help="only those dated from 2025-01-31, or within 30d")
        add(
            "--status",
            choices=("published", "all"),
            default="published",
            help="`all` adds drafts and other rows that readers do not see",
        )
        add("--output", metavar="FILE", default="-", help="write here, not to standard output")

    def execute(self, opts: argparse.Namespace) -> None:
        from freshcrawl.config.seeds import readable_sources
        from freshcrawl.dedup.spreadsheet import MAX_EXCEL_CELL
        from freshcrawl.gate import exporting
        from freshcrawl.gate.gate import ArticleGate

        sources = readable_sources(self.config.seeds) if opts.source else []
        source = next((each for each in sources if each.name == opts.source), None)
        since = _since(opts.since, source.timezone if source else None) if opts.since else None
        name = opts.output.lower()
        if name.endswith((".xlsx", ".xls")):
            raise ConfigError(located(opts.output, _NO_WORKBOOK()))
        write = exporting.write_csv if name.endswith(".csv") else exporting.write_json_lines
        with ArticleGate.open(self.config.cms) as gate:
            if opts.source and not (source or exporting.knows_source(gate, opts.source)):
                raise ConfigError(located("--source", _UNKNOWN_SOURCE(name=opts.source)))
            articles = exporting.exported_articles(
                gate, source=opts.source, since=since, only_published=opts.status == "published"
            )
            with _output(opts.output) as file:
                result = write(articles, file)
        warn(_EXPORTED(articles=count(result.articles, "article")))
        if n := result.too_long_for_excel:
            warn_of(_TOO_LONG_FOR_EXCEL(n=n, limit=MAX_EXCEL_CELL))


def _since(text: str, timezone: str | None) -> datetime:
    from freshcrawl.config.choosing import parse_since

    try:
        since = parse_since(text)
    except ValueError as error:
        raise ConfigError(located("--since", message_of(error))) from None
    if isinstance(since, timedelta):
        return datetime.now(UTC) - since
    return datetime.combine(since, time(), ZoneInfo(timezone) if timezone else UTC)


@contextmanager
def _output(name: str) -> Iterator[TextIO]:
    """Yield a UTF-8 stream. A file takes the place of an earlier one only once it is whole."""
    if name == "-":
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(encoding="utf-8")
        yield sys.stdout
        return
    path = Path(name).expanduser()
    is_stream = path.exists() and not path.is_file()  # such as /dev/stdout
    partial = path if is_stream else path.resolve().with_name(f"{path.name}.part")
    try:
        with partial.open("w", encoding="utf-8", errors="replace", newline="") as file:
            yield file
        if not is_stream:
            partial.replace(path.resolve())
    except OSError as error:
        raise ConfigError(located(name, _CANNOT_WRITE(cause=str(error.strerror)))) from None
    finally:
        if not is_stream and partial.is_file():
            partial.unlink()
