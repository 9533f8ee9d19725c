"""`freshcrawl cleanup`."""

import argparse
import time
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

from freshcrawl.cli.command import ToolCommand
from freshcrawl.commands.audit import COMPARING, doubled_ones, show_pairs
from freshcrawl.errors import CmsError, ConfigError
from freshcrawl.messages import Template
from freshcrawl.terminal import progress, say, say_json, say_table
from freshcrawl.wording import count, one_line

if TYPE_CHECKING:
    from freshcrawl.gate.gate import ArticleGate

_SHOWN = 20
_APPLY_AS_SEEN = Template(
    "cleanup_as_seen", "To act on exactly these rows: freshcrawl cleanup {options}"
)
_SEEN_NEEDS_APPLY = Template("seen_needs_apply", "--seen: give --apply too")
_CHANGED_MEANWHILE = Template(
    "cleanup_changed_meanwhile",
    "1 row was changed or spared while the cleanup ran, so it stays.",
    "{n:,} rows were changed or spared while the cleanup ran, so they stay.",
)
_UNKNOWN_ROW = Template("unknown_row", "--spare: no row has the id {id}; `cleanup` lists them")
_SPARED = Template(
    "row_spared", "Row {row} ({title}) is spared. To take that back: freshcrawl review --undo {id}"
)
_NO_LISTS = Template(
    "cleanup.no_lists",
    "No published row is known to be a list page. A crawl finds them as it revisits.",
)
_EDITED = Template("cleanup.edited", "an editor changed it, so it stays")
_UNPUBLISHED = Template("cleanup.unpublished", "Unpublished {rows}.")
_TO_UNDO = Template("cleanup.to_undo", "To put them back: freshcrawl cleanup --undo {backup}")
_WOULD_UNPUBLISH = Template(
    "cleanup.would_unpublish", "--apply would unpublish {rows}. Nothing was changed."
)
_REMOVING = Template("cleanup.removing", "Removing")
_RESTORING = Template("cleanup.restoring", "Restoring")
_MOVED = Template("cleanup.moved", "Moved {rows} from {table} to {backup}.")
_KEPT_AS_DRAFTS = Template(
    "cleanup.kept_as_drafts", "WordPress keeps them as drafts, which you may delete there."
)
_WOULD_REMOVE = Template(
    "cleanup.would_remove", "--apply would remove {rows}. Nothing was changed."
)
_WOULD_REMOVE_MANY = Template(
    "cleanup.would_remove_many",
    "--apply would remove {rows} (--json lists them all). Nothing was changed.",
)
_NOTHING = Template("cleanup.nothing", "{table} has no row to remove.")
_PUT_BACK = Template("cleanup.put_back", "Put {rows} back into {table}.")
_BLOCKED = Template(
    "cleanup.blocked",
    "{rows} stayed in {backup} because newer rows have the same ids ({ids}); give those other "
    "ids and run this again",
)
_BACKUP = Template("cleanup.backup", "backup")
_MADE = Template("cleanup.made", "made (UTC)")
_NO_BACKUP = Template("cleanup.no_backup", "There is no backup.")


class Command(ToolCommand):
    """Remove duplicate rows into a backup table, or put them back.

    Without --apply it only lists them. The lowest id of each group stays, and so does any row on
    which the gate would ask a person. With --lists it unpublishes the rows whose pages a crawl has
    found to be lists, except those that an editor has changed.
    """

    usage = "[--lists] [--apply [--seen MARK] | --spare ROW... | --undo BACKUP | --backups]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add = parser.add_mutually_exclusive_group().add_argument
        add("--apply", action="store_true", help="back the rows up and remove them")
        add("--spare", nargs="+", type=int, metavar="ROW", help="never remove these rows")
        add("--undo", metavar="BACKUP", help="put the rows of a backup back")
        add("--backups", action="store_true", help="list the backups")
        parser.add_argument(
            "--lists", action="store_true", help="unpublish list pages instead of duplicates"
        )
        parser.add_argument(
            "--seen", metavar="MARK", help="remove exactly what that dry run listed, or nothing"
        )
        parser.add_argument("--json", action="store_true", help="print the result as JSON")

    def execute(self, opts: argparse.Namespace) -> None:
        from freshcrawl.gate.gate import ArticleGate

        if opts.seen is not None and not opts.apply:
            raise ConfigError(_SEEN_NEEDS_APPLY())
        with ArticleGate.open(self.config.cms) as gate:
            if opts.undo is not None:
                _undo(gate, opts)
            elif opts.spare:
                _spare(gate, opts)
            elif opts.backups:
                _list_backups(gate, opts)
            elif opts.lists:
                self._clean_lists(gate, opts)
            else:
                self._clean(gate, opts)

    def _clean_lists(self, gate: "ArticleGate", opts: argparse.Namespace) -> None:
        from freshcrawl.gate.maintenance import lists

        rows = lists.published_lists(gate.config)
        seen = _checked_mark(rows, opts)
        result = lists.ListCleanupResult(sum(not row.is_edited for row in rows), None)
        if opts.apply:
            result = lists.unpublish_lists(gate, self.config.dedup.options())
        if opts.json:
            say_json(
                asdict(result)
                | {"applied": opts.apply, "seen": seen, "rows": list(map(asdict, rows))}
            )
            return
        if not rows:
            say(_NO_LISTS())
            return
        notes = {True: _EDITED(), False: ""}
        cells = [(r.article_id, one_line(r.title, 40), r.url, notes[r.is_edited]) for r in rows]
        say_table([">row", "title", "page", "note"], cells)
        say()
        if result.backup:
            say(_UNPUBLISHED(rows=count(result.unpublished, "row")))
            say(_TO_UNDO(backup=result.backup))
        elif result.unpublished:
            say(_WOULD_UNPUBLISH(rows=count(result.unpublished, "row")))
            say(_APPLY_AS_SEEN(options=f"--lists --apply --seen {seen}"))

    def _clean(self, gate: "ArticleGate", opts: argparse.Namespace) -> None:
        from freshcrawl.gate.maintenance import cleanup, doubled_books
        from freshcrawl.gate.maintenance.cleanup_plan import Removal, mark_of, with_live_titles
        from freshcrawl.targets.books import with_books

        removals: Sequence[Removal | doubled_books.BookRemoval]
        books, options = with_books(gate.target), self.config.dedup.options()
        with progress(COMPARING()) as advance:
            if books:
                survey = doubled_books.survey(books, advance)
                removals = doubled = survey.removals
                seen = _checked_mark(doubled, opts)
            else:
                planned = (
                    cleanup.plan(gate, options, advance)
                    if opts.seen is None
                    else cleanup.plan_as_seen(gate, options, opts.seen, advance)
                )
                removals = with_live_titles(gate, planned)
                seen = mark_of(each.mark for each in planned)
        result = cleanup.CleanupResult(len(removals), None)
        if opts.apply:
            with progress(_REMOVING()) as advance:
                if books:
                    result = doubled_books.apply(gate, books, doubled, advance)
                else:
                    result = cleanup.apply(gate, planned, advance)
        changed = max(len(removals) - result.removed, 0)
        if opts.json:
            rows = [asdict(each.pair) for each in removals]
            more = {"applied": opts.apply, "seen": seen, "changed": changed, "rows": rows}
            say_json(asdict(result) | more)
        elif result.backup:
            moved = count(result.removed, "row")
            say(_MOVED(rows=moved, table=gate.target.name, backup=result.backup))
            if changed:
                say(_CHANGED_MEANWHILE(n=changed))
            if gate.config.is_remote:
                say(_KEPT_AS_DRAFTS())
            say(_TO_UNDO(backup=result.backup))
        elif removals:
            show_pairs(each.pair for each in removals[:_SHOWN])
            would = _WOULD_REMOVE_MANY if len(removals) > _SHOWN else _WOULD_REMOVE
            say()
            say(would(rows=doubled_ones(survey) if books else count(len(removals), "row")))
            say(_APPLY_AS_SEEN(options=f"--apply --seen {seen}"))
        else:
            say(_NOTHING(table=gate.target.name))


def _checked_mark(listed: Sequence[object], opts: argparse.Namespace) -> str:
    """Return the mark of a list that is not stored, and raise if `--seen` names another."""
    from freshcrawl.gate.maintenance.cleanup import PREVIEW_IS_OLD
    from freshcrawl.gate.maintenance.cleanup_plan import mark_of_list

    seen = mark_of_list(listed)
    if opts.seen not in (None, seen):
        raise ConfigError(PREVIEW_IS_OLD())
    return seen


def _spare(gate: "ArticleGate", opts: argparse.Namespace) -> None:
    from freshcrawl.gate.maintenance.deciding import Choice, decide

    records = []
    for row_id in opts.spare:
        if not (found := 0 < row_id < 2**63 and gate.catalog.first("row_id = ?", row_id)):
            raise ConfigError(_UNKNOWN_ROW(id=row_id))
        records.append(found)
    for record in records:
        entry, _ = decide(gate, record.id, Choice.SPARE)
        if opts.json:
            say_json(entry.as_json())
        else:
            say(_SPARED(row=entry.article_id or 0, title=one_line(entry.title, 60), id=entry.id))


def _undo(gate: "ArticleGate", opts: argparse.Namespace) -> None:
    from freshcrawl.gate.maintenance.cleanup import undo

    with progress(_RESTORING()) as advance:
        result = undo(gate, opts.undo, advance)
    if opts.json:
        say_json(asdict(result) | {"backup": opts.undo})
    else:
        say(_PUT_BACK(rows=count(result.restored, "row"), table=gate.target.name))
    if result.blocked:
        ids = ", ".join(map(str, result.blocked[:_SHOWN]))
        raise CmsError(_BLOCKED(rows=count(len(result.blocked), "row"), backup=opts.undo, ids=ids))


def _list_backups(gate: "ArticleGate", opts: argparse.Namespace) -> None:
    from freshcrawl.gate.maintenance.cleanup import backups

    found = backups(gate)
    if opts.json:
        say_json({"backups": [asdict(each) for each in found]})
    elif found:
        rows = [(b.name, time.strftime("%F %R", time.gmtime(b.made_at)), b.articles) for b in found]
        say_table([_BACKUP(), _MADE(), ">rows"], rows)
    else:
        say(_NO_BACKUP())
