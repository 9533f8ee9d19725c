"""`freshcrawl cleanup`."""

import argparse
import time
from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING

from freshcrawl.cli.command import ToolCommand
from freshcrawl.commands.audit import show_pairs
from freshcrawl.errors import CmsError
from freshcrawl.terminal import progress, say, say_json, say_table
from freshcrawl.wording import count, one_line

if TYPE_CHECKING:
    from freshcrawl.gate.gate import ArticleGate

_SHOWN = 20


class Command(ToolCommand):
    """Remove duplicate rows into a backup table, or put them back.

    Without --apply it only lists them. The lowest id of each group stays, and so does any row on
    which the gate would ask a person. With --lists it unpublishes the rows whose pages a crawl has
    found to be lists, except those that an editor has changed.
    """

    usage = "[--lists] [--apply | --undo BACKUP | --backups] [--json]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add = parser.add_mutually_exclusive_group().add_argument
        add("--apply", action="store_true", help="back the rows up and remove them")
        add("--undo", metavar="BACKUP", help="put the rows of a backup back")
        add("--backups", action="store_true", help="list the backups")
        parser.add_argument(
            "--lists", action="store_true", help="unpublish list pages instead of duplicates"
        )
        parser.add_argument("--json", action="store_true", help="print the result as JSON")

    def execute(self, opts: argparse.Namespace) -> None:
        from freshcrawl.gate.gate import ArticleGate

        with ArticleGate.open(self.config.cms) as gate:
            if opts.undo is not None:
                _undo(gate, opts)
            elif opts.backups:
                _list_backups(gate, opts)
            elif opts.lists:
                self._clean_lists(gate, opts)
            else:
                self._clean(gate, opts)

    def _clean_lists(self, gate: "ArticleGate", opts: argparse.Namespace) -> None:
        from freshcrawl.gate.maintenance import lists

        rows = lists.published_lists(gate.config)
        result = lists.ListCleanupResult(sum(not row.is_edited for row in rows), None)
        if opts.apply:
            result = lists.unpublish_lists(gate, self.config.dedup.options())
        if opts.json:
            say_json(asdict(result) | {"applied": opts.apply, "rows": list(map(asdict, rows))})
            return
        if not rows:
            say("No published row is known to be a list page. A crawl finds them as it revisits.")
            return
        notes = {True: "an editor changed it, so it stays", False: ""}
        cells = [(r.article_id, one_line(r.title, 40), r.url, notes[r.is_edited]) for r in rows]
        say_table([">row", "title", "page", "note"], cells)
        if result.backup:
            say(f"\nUnpublished {count(result.unpublished, 'row')}.")
            say(f"To put them back: freshcrawl cleanup --undo {result.backup}")
        elif result.unpublished:
            number = count(result.unpublished, "row")
            say(f"\n--apply would unpublish {number}. Nothing was changed.")

    def _clean(self, gate: "ArticleGate", opts: argparse.Namespace) -> None:
        from freshcrawl.gate.maintenance import cleanup, doubled_books
        from freshcrawl.targets.books import with_books

        removals: Sequence[cleanup.Removal | doubled_books.Removal]
        books = with_books(gate.target)
        with progress("Comparing") as advance:
            if books:
                removals = doubled = doubled_books.survey(books, advance).removals
            else:
                removals = planned = cleanup.plan(gate, self.config.dedup.options(), advance)
        result = cleanup.CleanupResult(len(removals), None)
        if opts.apply:
            with progress("Removing") as advance:
                if books:
                    result = doubled_books.apply(gate, books, doubled, advance)
                else:
                    result = cleanup.apply(gate, planned, advance)
        if opts.json:
            rows = [asdict(each.pair) for each in removals]
            say_json(asdict(result) | {"applied": opts.apply, "rows": rows})
        elif result.backup:
            say(f"Moved {count(result.removed, 'row')} from {gate.target.name} to {result.backup}.")
            if gate.config.is_remote:
                say("WordPress keeps them as drafts, which you may delete there.")
            say(f"To put them back: freshcrawl cleanup --undo {result.backup}")
        elif removals:
            show_pairs(each.pair for each in removals[:_SHOWN])
            rest = " (--json lists them all)" if len(removals) > _SHOWN else ""
            say(f"\n--apply would remove {count(len(removals), 'row')}{rest}. Nothing was changed.")
        else:
            say(f"{gate.target.name} has no row to remove.")


def _undo(gate: "ArticleGate", opts: argparse.Namespace) -> None:
    from freshcrawl.gate.maintenance.cleanup import undo

    with progress("Restoring") as advance:
        result = undo(gate, opts.undo, advance)
    if opts.json:
        say_json(asdict(result) | {"backup": opts.undo})
    else:
        say(f"Put {count(result.restored, 'row')} back into {gate.target.name}.")
    if result.blocked:
        ids = ", ".join(map(str, result.blocked[:_SHOWN]))
        raise CmsError(
            f"{count(len(result.blocked), 'row')} stayed in {opts.undo} because newer rows have "
            f"the same ids ({ids}); give those other ids and run this again"
        )


def _list_backups(gate: "ArticleGate", opts: argparse.Namespace) -> None:
    from freshcrawl.gate.maintenance.cleanup import backups

    found = backups(gate)
    if opts.json:
        say_json({"backups": [asdict(each) for each in found]})
    elif found:
        rows = [(b.name, time.strftime("%F %R", time.gmtime(b.made_at)), b.articles) for b in found]
        say_table(["backup", "made (UTC)", ">rows"], rows)
    else:
        say("There is no backup.")
