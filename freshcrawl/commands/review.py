"""`freshcrawl review`."""

import argparse
from itertools import zip_longest
from typing import TYPE_CHECKING

from freshcrawl.cli.command import ToolCommand
from freshcrawl.errors import ConfigError
from freshcrawl.terminal import say, say_json, say_table, warn
from freshcrawl.wording import count, one_line

if TYPE_CHECKING:
    from freshcrawl.gate.gate import ArticleGate
    from freshcrawl.gate.maintenance.review import VerdictEntry

_NO_LIMIT = 2**31 - 1
_LISTED = 50
_MAX_ID_DIGITS = 18  # fits a 64-bit column


class Command(ToolCommand):
    """List the articles that are held for review, and accept or reject them.

    An ID is a number from the list, an article's URL, or `all` for every held article. Accepting
    also publishes an article that was skipped.
    """

    usage = "[--accept ID... | --reject ID... | --show ID | --skipped | --search TEXT] [options]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add = parser.add_mutually_exclusive_group().add_argument
        add("--accept", nargs="+", metavar="ID", help="publish these articles")
        add("--reject", nargs="+", metavar="ID", help="call these articles duplicates")
        add("--show", metavar="ID", help="print an article's text beside that of its match")
        add("--skipped", action="store_true", help="list the skipped articles")
        add("--filtered", action="store_true", help="list those that a [filter] keeps out")
        add("--waiting", action="store_true", help="list those that wait for their source's pace")
        add("--search", metavar="TEXT", help="list the verdicts whose title or URL holds TEXT")
        add = parser.add_argument
        add("--source", metavar="NAME", help="only those of this source or site")
        add("--limit", type=int, metavar="N", help=f"list N articles ({_LISTED}; all with --json)")
        add("--json", action="store_true", help="print a line of JSON for each article")

    def execute(self, opts: argparse.Namespace) -> None:
        from freshcrawl.gate.gate import ArticleGate
        from freshcrawl.gate.writes import RunKind

        if opts.limit is not None and not 0 < opts.limit <= _NO_LIMIT:
            raise ConfigError("--limit: give a number from 1 up")
        with ArticleGate.open(self.config.cms) as gate:
            if opts.accept or opts.reject:
                with gate.catalog.writes.run(RunKind.REVIEW):
                    _decide(gate, opts)
            elif opts.show is not None:
                _compare(gate, opts)
            else:
                _list(gate, opts)


def _ids(
    gate: "ArticleGate", words: list[str], source: str | None, to_accept: bool = False
) -> list[int]:
    """Return the ids that the words name, or raise before anything is decided."""
    from freshcrawl.dedup.verdict import VerdictKind
    from freshcrawl.gate.maintenance.review import find, search

    ids: list[int] = []
    for word in words:
        if word.lower() == "all":
            for held in reversed(search(gate, "", VerdictKind.REVIEW, source, _NO_LIMIT)):
                if to_accept and (held.may_be_posted or not held.can_accept):
                    warn(f"{held.id} is left out of `all`: {one_line(held.reason, 600)}")
                else:
                    ids.append(held.id)
        elif entry := find(
            gate, int(word) if word.isdecimal() and len(word) <= _MAX_ID_DIGITS else word
        ):
            ids.append(entry.id)
        else:
            raise ConfigError(f"no article is known as {one_line(word)}; `review` lists their ids")
    return list(dict.fromkeys(ids))


def _decide(gate: "ArticleGate", opts: argparse.Namespace) -> None:
    from freshcrawl.gate.maintenance.review import accept, reject

    ids = _ids(gate, opts.accept or opts.reject, opts.source, bool(opts.accept))
    for entry_id in ids:
        entry = accept(gate, entry_id) if opts.accept else reject(gate, entry_id)
        if opts.json:
            say_json(entry.as_json())
        else:
            row = f" (article {entry.article_id})" if entry.article_id else ""
            say(f"{entry.id}  {one_line(entry.title, 60)}{row}: {one_line(entry.reason)}")
    if not (ids or opts.json):
        say("Nothing is held for review.")


def _compare(gate: "ArticleGate", opts: argparse.Namespace) -> None:
    from freshcrawl.gate.maintenance.review import comparison

    for both in filter(None, (comparison(gate, n) for n in _ids(gate, [opts.show], opts.source))):
        entry = both.entry
        if opts.json:
            contents = {"content": both.content, "match_content": both.match_content}
            say_json(entry.as_json() | contents | {"shared_terms": both.terms})
            continue
        method = f" (method: {entry.method})" if entry.method else ""
        say(f"{entry.id}  {one_line(entry.reason, 600)}{method}\n")
        if both.shared:
            say("The names, numbers and rare words that both texts have are in [brackets].\n")
        spans, match_spans = both.shared or ([], [])
        sides = (
            [entry.title, entry.url or "", *_lines(both.content, spans)],
            [
                entry.match_title or "",
                entry.match_url or "",
                *_lines(both.match_content, match_spans),
            ],
        )
        say_table(["article", "its match"], zip_longest(*sides, fillvalue=""))


def _lines(content: str, spans: list[tuple[int, int]]) -> list[str]:
    from freshcrawl.dedup.text import text_of
    from freshcrawl.gate.maintenance.review import split_at

    return [
        "".join(f"[{piece}]" if is_shared else piece for piece, is_shared in line)
        for line in split_at(text_of(content), spans)
    ]


def _list(gate: "ArticleGate", opts: argparse.Namespace) -> None:
    from freshcrawl.dedup.verdict import VerdictKind
    from freshcrawl.gate.maintenance.review import search

    asked = {"duplicate": opts.skipped, "filtered": opts.filtered, "waiting": opts.waiting}
    kind = VerdictKind(next(filter(asked.get, asked), "review"))
    limit = opts.limit or (_NO_LIMIT if opts.json else _LISTED)
    found = search(
        gate, opts.search or "", kind if opts.search is None else None, opts.source, limit
    )
    if opts.json:
        for entry in found:
            say_json(entry.as_json())
    elif found:
        say_table([">id", "verdict", "article", "its match", "reason"], map(_cells, found))
        more = "; --limit shows more" if len(found) == limit else ""
        say(f"\n{count(len(found), 'article')}{more}. Next: --show ID, --accept ID or --reject ID.")
    else:
        is_narrowed = opts.search or kind is not VerdictKind.REVIEW
        say("No article fits." if is_narrowed else "Nothing is held for review.")


def _cells(entry: "VerdictEntry") -> list[object]:
    article = f"{one_line(entry.title, 60)} {entry.url or ''}"
    return [entry.id, entry.verdict, article, one_line(entry.match_title or "", 60), entry.reason]
