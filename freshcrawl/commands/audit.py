"""`freshcrawl audit`."""

import argparse
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING

from freshcrawl.cli.command import ToolCommand
from freshcrawl.errors import ConfigError
from freshcrawl.messages import Message, Template
from freshcrawl.messages.words import word
from freshcrawl.terminal import progress, right, say, say_json, say_table, worded
from freshcrawl.wording import count, one_line

if TYPE_CHECKING:
    from freshcrawl.gate.maintenance.audit import Audit, Pair
    from freshcrawl.gate.maintenance.cleanup_plan import CleanupPreview
    from freshcrawl.gate.maintenance.doubled_books import BookAudit

COMPARING = Template("audit.comparing", "Comparing")
_DOUBTFUL = Template(
    "audit_doubtful",
    "1 row may have been meant, so cleanup leaves it: `freshcrawl audit --review` sends it to "
    "review.",
    "{n:,} rows may have been meant, so cleanup leaves them: `freshcrawl audit --review` sends "
    "them to review.",
)
_SENT = Template(
    "audit_sent",
    "1 row was sent to review: `freshcrawl review` lists it.",
    "{n:,} rows were sent to review: `freshcrawl review` lists them.",
)
_NO_REVIEW_OF_BOOKS = Template(
    "no_review_of_books", "--review: books cannot be reviewed; `audit` names the doubtful ones"
)
_RUN_CLEANUP = Template(
    "audit.run_cleanup",
    "`freshcrawl cleanup` lists the rows that can go, and --apply moves them to a backup.",
)
_HAS = Template("audit.has", "{table} has {articles}, {surplus:,} surplus.")
_HAS_BOOKS = Template("audit.has_books", "{table} has {books} and {chapters}.")
_DOUBLED = Template("audit.doubled", "Doubled: {books} and {chapters}.")
_BOOKS_AND_CHAPTERS = Template(
    "audit.books_and_chapters", "{books} with all chapters, and {chapters} of other books"
)
_BOOK_EXAMPLES = 9
_DOUBTFUL_BOOKS = Template(
    "audit.doubtful_books",
    "{books} with another's title and author but other texts: cleanup leaves those to you.",
)
_SAME_SOURCE = Template("audit.same_source", "one URL stored more than once")
_CROSS_SOURCE = Template("audit.cross_source", "the same text from another URL")
_REWRITTEN = Template("audit.rewritten", "a reworded, padded or shortened copy")
_MEANING = Template("audit.meaning", "meaning")
_NO_URL = Template("audit.no_url", "(no URL)")
_WORST = Template("audit.worst", "worst sources")
_REPEATS = Template("audit.repeats", "repeats")
_USE_PUBLISH = Template(
    "audit.use_publish",
    "A collector stores pages again on each visit: send it through `freshcrawl publish`.",
)
_KEEP_CONTENT = Template(
    "audit.keep_content", "Your sources reprint each other: keep `content = true` in [dedup]."
)
_KEEP_NEAR = Template(
    "audit.keep_near", "Some sources rework others' articles: keep `near = true` in [dedup]."
)


class Command(ToolCommand):
    """Count the duplicates in the CMS, by kind and by source.

    It changes none of the CMS's own tables.
    """

    usage = "[--review] [--json]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "--review", action="store_true", help="send the rows that cleanup leaves to review"
        )
        parser.add_argument("--json", action="store_true", help="print the audit as JSON")

    def execute(self, opts: argparse.Namespace) -> None:
        from freshcrawl.gate.gate import ArticleGate
        from freshcrawl.gate.maintenance.audit import audit
        from freshcrawl.gate.maintenance.cleanup_plan import make_plan, preview, send_to_review
        from freshcrawl.gate.maintenance.doubled_books import survey
        from freshcrawl.targets.books import with_books

        options = self.config.dedup.options()
        with ArticleGate.open(self.config.cms) as gate:
            if target := with_books(gate.target):
                if opts.review:
                    raise ConfigError(_NO_REVIEW_OF_BOOKS())
                with progress(COMPARING()) as advance:
                    books = survey(target, advance)
                _show_books(gate.target.name, books, opts.json)
                return
            with progress(COMPARING()) as advance:
                found = audit(gate, options, advance)
                make_plan(gate, options)
                sent = send_to_review(gate) if opts.review else 0
            advice = list(_advice(found, preview(gate, 0), sent))
        if opts.json:
            say_json(found.as_json() | {"advice": advice, "sent_to_review": sent})
            return
        articles = count(found.articles, "article")
        say(_HAS(table=gate.target.name, articles=articles, surplus=found.surplus))
        if found.surplus:
            _show(found)
            say("\n" + "\n".join(map(worded, advice)))


def doubled_ones(survey: "BookAudit") -> Message:
    """Return what a cleanup would remove from a CMS of books."""
    books, chapters = (count(survey.removed(kind), kind) for kind in ("book", "chapter"))
    return _BOOKS_AND_CHAPTERS(books=books, chapters=chapters)


def _show_books(name: str, survey: "BookAudit", as_json: bool) -> None:
    removals, doubtful = [each.pair for each in survey.removals], survey.doubtful
    books, chapters = survey.removed("book") + len(doubtful), survey.removed("chapter")
    advice = [_RUN_CLEANUP()] * bool(removals)
    if doubtful:
        advice.append(_DOUBTFUL_BOOKS(books=count(len(doubtful), "book")))
    if as_json:
        sizes = {"books": survey.books, "articles": survey.chapters, "surplus": books + chapters}
        doubled = {"doubled_books": books, "doubled_chapters": chapters, "doubtful": len(doubtful)}
        rows = {"removals": list(map(asdict, removals)), "left": list(map(asdict, doubtful))}
        say_json(sizes | doubled | rows | {"seen": survey.mark, "advice": advice})
        return
    held = {"books": count(survey.books, "book"), "chapters": count(survey.chapters, "chapter")}
    say(_HAS_BOOKS(table=name, **held))
    say(_DOUBLED(books=count(books, "book"), chapters=count(chapters, "chapter")))
    if advice:
        say()
        show_pairs(sorted([*removals, *doubtful], key=lambda pair: pair.kind)[:_BOOK_EXAMPLES])
        say("\n" + "\n".join(map(worded, advice)))


def _show(found: "Audit") -> None:
    kinds = [
        (word("same_source"), f"{found.same_source:,}", _SAME_SOURCE()),
        (word("cross_source"), f"{found.cross_source:,}", _CROSS_SOURCE()),
        (word("rewritten"), f"{found.rewritten:,}", _REWRITTEN()),
    ]
    say()
    say_table(["kind", ">rows", _MEANING()], kinds)
    say()
    sites = [(each.site or _NO_URL(), f"{each.surplus:,}") for each in found.worst_sources]
    say_table([_WORST(), ">rows"], sites)
    say()
    show_pairs(found.examples)


def show_pairs(pairs: Iterable["Pair"]) -> None:
    say_table(
        ["kind", ">row", "title", right(_REPEATS()), "title"],
        [
            (
                word(p.kind),
                p.article_id,
                one_line(p.title, 40),
                p.match_id,
                one_line(p.match_title, 40),
            )
            for p in pairs
        ],
    )


def _advice(found: "Audit", plan: "CleanupPreview", sent: int) -> Iterator[str]:
    if found.same_source:
        yield _USE_PUBLISH()
    if found.cross_source:
        yield _KEEP_CONTENT()
    if found.rewritten:
        yield _KEEP_NEAR()
    if plan.total:
        yield _RUN_CLEANUP()
    if plan.doubtful:
        yield _DOUBTFUL(n=plan.doubtful)
    if sent:
        yield _SENT(n=sent)
