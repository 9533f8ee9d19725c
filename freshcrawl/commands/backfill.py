"""`freshcrawl backfill`."""

import argparse
from typing import TYPE_CHECKING, cast

from freshcrawl.cli.command import ToolCommand
from freshcrawl.errors import ConfigError
from freshcrawl.messages import Template
from freshcrawl.terminal import progress, say, say_json, warn
from freshcrawl.wording import count

if TYPE_CHECKING:
    from freshcrawl.gate.gate import ArticleGate
    from freshcrawl.targets.books import BookTarget
    from freshcrawl.targets.sql.target import SqlTarget

_NO_COLUMNS = Template(
    "shipsay_adds_no_columns",
    "ShipSay's tables need no more columns; leave out --add-columns and --add-fields",
)
_NO_TABLES = Template(
    "site_has_no_tables",
    "Columns can be added only through the CMS's database, and FRESHCRAWL_CMS_URL names a site",
)
_INDEXING = Template("backfill.indexing", "Indexing")
_NO_FIELDS = Template(
    "backfill.no_fields", "The profile has no column for {{tags}}, {{cover}} or another such field."
)
_INDEXED_BOOKS = Template(
    "backfill.indexed_books", "{table} has {chapters}; {books} newly indexed."
)
_INDEXED = Template("backfill.indexed", "{table} has {articles}, {indexed:,} newly indexed.")
_ADDED = Template("backfill.added", "Added {name}.")
_NEXT = Template("backfill.next", "Next: `freshcrawl audit` counts the duplicates among them.")
_NEXT_FOR_BOOKS = Template(
    "backfill.next_for_books", "Next: `freshcrawl audit` counts the doubled books and chapters."
)
_FILLING = Template("backfill.filling", "Filling the hash columns")


class Command(ToolCommand):
    """Index the articles that the CMS already holds.

    It can be stopped and run again. It changes the CMS's own tables only with --add-columns or
    --add-fields.
    """

    usage = "[--add-columns] [--add-fields] [--json]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add = parser.add_argument
        add(
            "--add-columns",
            action="store_true",
            help="add, fill and index title_hash and content_hash",
        )
        add(
            "--add-fields",
            action="store_true",
            help="add columns for tags, source_category, summary, cover and extra",
        )
        add("--json", action="store_true", help="print the counts as JSON")

    def execute(self, opts: argparse.Namespace) -> None:
        from freshcrawl.gate.gate import ArticleGate
        from freshcrawl.targets.books import with_books

        if self.config.cms.is_remote and (opts.add_columns or opts.add_fields):
            raise ConfigError(_NO_TABLES())
        if self.config.cms.is_shipsay and (opts.add_columns or opts.add_fields):
            raise ConfigError(_NO_COLUMNS())
        with ArticleGate.open(self.config.cms) as gate:
            if books := with_books(gate.target):
                _index_books(gate, books, opts.json)
                return
            with progress(_INDEXING()) as advance:
                gate.indexer.index_all(self.config.dedup.options(), advance)
            target = cast("SqlTarget", gate.target)
            articles, indexed = target.rows.count(), gate.indexer.newly_indexed
            added = _add_columns(target, articles) if opts.add_columns else []
            if opts.add_fields:
                added += target.add_detail_columns()
                gate.catalog.note_new_fields()
                if not gate.target.stored_fields:
                    warn(_NO_FIELDS())
        if opts.json:
            say_json({"articles": articles, "indexed": indexed, "added": added})
            return
        say(_INDEXED(table=gate.target.name, articles=count(articles, "article"), indexed=indexed))
        for name in added:
            say(_ADDED(name=name))
        say(_NEXT())


def _index_books(gate: "ArticleGate", target: "BookTarget", as_json: bool) -> None:
    from freshcrawl.gate.books import BookCatalog

    indexed = gate.run_locked(lambda: BookCatalog(gate.catalog).index_rows(target.books, True))
    chapters = target.rows.count()
    if as_json:
        say_json({"articles": chapters, "indexed": indexed, "added": []})
        return
    say(
        _INDEXED_BOOKS(
            table=target.name, chapters=count(chapters, "chapter"), books=count(indexed, "book")
        )
    )
    say(_NEXT_FOR_BOOKS())


def _add_columns(writer: "SqlTarget", total: int) -> list[str]:
    added, done = writer.add_hash_columns(), 0
    with progress(_FILLING()) as advance:
        for number in writer.fill_hash_columns():
            done += number
            advance(done, total)
    return added
