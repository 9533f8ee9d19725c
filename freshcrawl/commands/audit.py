"""`freshcrawl audit`."""

import argparse
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from freshcrawl.cli.command import ToolCommand
from freshcrawl.terminal import progress, say, say_json, say_table
from freshcrawl.wording import count, one_line

if TYPE_CHECKING:
    from freshcrawl.gate.maintenance.audit import Audit, Pair
    from freshcrawl.gate.maintenance.doubled_books import Survey

_RUN_CLEANUP = (
    "`freshcrawl cleanup` lists the rows that can go, and --apply moves them to a backup."
)


class Command(ToolCommand):
    """Count the duplicates in the CMS, by kind and by source.

    It changes none of the CMS's own tables.
    """

    usage = "[--json]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument("--json", action="store_true", help="print the audit as JSON")

    def execute(self, opts: argparse.Namespace) -> None:
        from freshcrawl.gate.gate import ArticleGate
        from freshcrawl.gate.maintenance.audit import audit
        from freshcrawl.gate.maintenance.doubled_books import Survey, survey
        from freshcrawl.targets.books import with_books

        with ArticleGate.open(self.config.cms) as gate, progress("Comparing") as advance:
            target = with_books(gate.target)
            found = (
                survey(target, advance)
                if target
                else audit(gate, self.config.dedup.options(), advance)
            )
        if isinstance(found, Survey):
            _show_books(gate.target.name, found, opts.json)
            return
        if opts.json:
            say_json(found.as_json() | {"advice": list(_advice(found))})
            return
        say(
            f"{gate.target.name} has {count(found.articles, 'article')}, {found.surplus:,} surplus."
        )
        if found.surplus:
            _show(found)


def _show_books(name: str, survey: "Survey", as_json: bool) -> None:
    found, books = survey.as_audit(), survey.doubled_books
    chapters = found.surplus - books
    advice = [_RUN_CLEANUP] * (found.surplus > found.doubtful)
    if found.doubtful:
        advice.append(
            f"{count(found.doubtful, 'book')} with another's title and author but other texts: "
            "cleanup leaves those to you."
        )
    if as_json:
        counts = {"books": survey.books, "doubled_books": books, "doubled_chapters": chapters}
        say_json(found.as_json() | counts | {"advice": advice})
        return
    say(f"{name} has {count(survey.books, 'book')} and {count(survey.chapters, 'chapter')}.")
    say(f"Doubled: {count(books, 'book')} and {count(chapters, 'chapter')}.")
    if found.surplus:
        say()
        show_pairs(found.examples)
        say("\n" + "\n".join(advice))


def _show(found: "Audit") -> None:
    kinds = [
        ("same_source", f"{found.same_source:,}", "one URL stored more than once"),
        ("cross_source", f"{found.cross_source:,}", "the same text from another URL"),
        ("rewritten", f"{found.rewritten:,}", "a reworded, padded or shortened copy"),
    ]
    say()
    say_table(["kind", ">rows", "meaning"], kinds)
    say()
    sites = [(each.site or "(no URL)", f"{each.surplus:,}") for each in found.worst_sources]
    say_table(["worst sources", ">rows"], sites)
    say()
    show_pairs(found.examples)
    say()
    for line in _advice(found):
        say(line)


def show_pairs(pairs: Iterable["Pair"]) -> None:
    say_table(
        ["kind", ">row", "title", ">repeats", "title"],
        [
            (p.kind, p.article_id, one_line(p.title, 40), p.match_id, one_line(p.match_title, 40))
            for p in pairs
        ],
    )


def _advice(found: "Audit") -> Iterator[str]:
    if found.same_source:
        yield "A collector stores pages again on each visit: send it through `freshcrawl publish`."
    if found.cross_source:
        yield "Your sources reprint each other: keep `content = true` in [dedup]."
    if found.rewritten:
        yield "Some sources rework others' articles: keep `near = true` in [dedup]."
    if found.surplus > found.doubtful:
        yield _RUN_CLEANUP
    if found.doubtful:
        yield (
            f"{count(found.doubtful, 'row')} may have been meant, so cleanup leaves them: "
            "after it, `freshcrawl sweep --all` hands them to `freshcrawl review`."
        )
