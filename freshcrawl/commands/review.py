"""`freshcrawl review`."""

import argparse
import re
from itertools import zip_longest
from typing import TYPE_CHECKING

from freshcrawl.cli.command import ToolCommand
from freshcrawl.errors import ConfigError, FreshcrawlError
from freshcrawl.messages import Template, joined, located, message_of
from freshcrawl.terminal import right, say, say_json, say_table, warn, worded
from freshcrawl.wording import count, one_line

if TYPE_CHECKING:
    from freshcrawl.gate.gate import ArticleGate
    from freshcrawl.gate.maintenance.review import VerdictEntry

_NO_LIMIT = 2**31 - 1
_LISTED = 50
_ID = re.compile(r"(\d{1,18})(?::[0-9a-f]+)?")  # it fits a 64-bit column, and may have a mark
_ALL = "all"
_DECIDE_AS_SEEN = Template(
    "decide_as_seen", "To decide on exactly these texts: --accept {seen} or --reject {seen}"
)
_LOOK_AGAIN = Template("review_look_again", "`review --show ID` shows what is there now")
_ALREADY_SO = Template("review_already_so", "{id} needed no decision, so nothing was changed.")
_NO_DECISION = Template("review_no_decision", "{id} has no decision that can be undone")
_OVERRULED = Template(
    "review_command.overruled",
    "{id} had been rejected in review; `review --undo {id}` takes this acceptance back.",
)
_BAD_LIMIT = Template("review_command.bad_limit", "--limit: give a number from 1 up")
_LEFT_OUT = Template("review_command.left_out", "{id} is left out of `all`: {reason}")
_UNKNOWN = Template(
    "review_command.unknown", "no article is known as {name}; `review` lists their ids"
)
_NONE_HELD = Template("review_command.none_held", "Nothing is held for review.")
_NONE_FITS = Template("review_command.none_fits", "No article fits.")
_WITH_ROW = Template("review_command.with_row", "{title} (article {row})")
_WITH_METHOD = Template("review_command.with_method", "{reason} (method: {method})")
_BRACKETS = Template(
    "review_command.brackets",
    "The names, numbers and rare words that both texts have are in [brackets].",
)
_REVIEW_ID = Template("review_command.review_id", "id")
_VERDICT = Template("review_command.verdict", "verdict")
_ARTICLE = Template("review_command.article", "article")
_MATCH = Template("review_command.match", "its match")
_REASON = Template("review_command.reason", "reason")
_MORE = Template("review_command.more", "--limit shows more")
_NEXT = Template("review_command.next", "{articles}. Next: --show ID, --accept ID or --reject ID.")


class Command(ToolCommand):
    """List the articles that are held for review, and accept or reject them.

    An ID is a number from the list, an article's URL, or `all` for every held article. Accepting
    also publishes an article that was skipped. `--show` prints an ID with a mark, which is
    refused once the article is no longer as it was shown.
    """

    usage = "[--accept ID... | --reject ID... | --undo ID... | --show ID | --search TEXT] [options]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add = parser.add_mutually_exclusive_group().add_argument
        add("--accept", nargs="+", metavar="ID", help="publish these articles")
        add("--reject", nargs="+", metavar="ID", help="call these articles duplicates")
        add("--undo", nargs="+", metavar="ID", help="take back the last decision on these")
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
            raise ConfigError(_BAD_LIMIT())
        with ArticleGate.open(self.config.cms) as gate:
            if opts.accept or opts.reject:
                with gate.catalog.writes.run(RunKind.REVIEW):
                    _decide(gate, opts)
            elif opts.undo:
                with gate.catalog.writes.run(RunKind.REVIEW):
                    _undo(gate, opts)
            elif opts.show is not None:
                _compare(gate, opts)
            else:
                _list(gate, opts)


def _named(
    gate: "ArticleGate", words: list[str], source: str | None, to_accept: bool = False
) -> dict[int, str]:
    """Return the ids that the words name, each with its word. Raise before anything is decided."""
    from freshcrawl.dedup.verdict import VerdictKind
    from freshcrawl.gate.maintenance.review import find, search

    named: dict[int, str] = {}
    for word in words:
        number = _ID.fullmatch(word)
        if word.lower() == _ALL:
            for held in reversed(search(gate, "", VerdictKind.REVIEW, source, _NO_LIMIT)):
                if to_accept and (held.may_be_posted or not held.can_accept):
                    warn(_LEFT_OUT(id=held.id, reason=one_line(held.reason, 600)))
                else:
                    named.setdefault(held.id, _ALL)
        elif entry := find(gate, int(number[1]) if number else word):
            named[entry.id] = word
        else:
            raise ConfigError(_UNKNOWN(name=one_line(word)))
    return named


def _decide(gate: "ArticleGate", opts: argparse.Namespace) -> None:
    from freshcrawl.gate.maintenance.deciding import Choice, NotAsSeen, decide
    from freshcrawl.gate.maintenance.decision_log import DecisionOutcome, latest

    named = _named(gate, opts.accept or opts.reject, opts.source, bool(opts.accept))
    choice = Choice.ACCEPT if opts.accept else Choice.REJECT
    marked = {n: word for n, word in named.items() if ":" in word and _ID.fullmatch(word)}
    refusals = []
    # An article goes before its match, which would otherwise no longer be as it was shown.
    for entry_id in sorted(named, reverse=True) if marked else named:
        earlier = [each.outcome for each in latest(gate.catalog, 1, entry_id)]
        try:
            entry, decision = decide(
                gate, entry_id, choice, marked.get(entry_id), only_held=named[entry_id] == _ALL
            )
        except NotAsSeen as error:
            refusals.append(message_of(error))
            continue
        if decision is None:
            warn(_ALREADY_SO(id=entry_id))
        elif opts.accept and earlier in ([DecisionOutcome.REJECTED], [DecisionOutcome.UNPUBLISHED]):
            warn(_OVERRULED(id=entry_id))
        _say_entry(entry, opts)
    if refusals:
        raise FreshcrawlError(joined(*refusals[:_LISTED], _LOOK_AGAIN()))
    if not (named or opts.json):
        say(_NONE_HELD())


def _undo(gate: "ArticleGate", opts: argparse.Namespace) -> None:
    from freshcrawl.gate.maintenance import decision_log
    from freshcrawl.gate.maintenance.review import find

    for entry_id in _named(gate, opts.undo, opts.source):
        decisions = decision_log.latest(gate.catalog, 1, entry_id)
        if not (decisions and decisions[0].can_undo):
            raise ConfigError(_NO_DECISION(id=entry_id))
        decision_log.undo(gate, decisions[0].id)
        if entry := find(gate, entry_id):
            _say_entry(entry, opts)


def _say_entry(entry: "VerdictEntry", opts: argparse.Namespace) -> None:
    if opts.json:
        say_json(entry.as_json())
    else:
        name = one_line(entry.title, 60)
        name = _WITH_ROW(title=name, row=entry.article_id) if entry.article_id else name
        say(f"{entry.id}  {one_line(worded(located(name, entry.reason)), 600)}")


def _compare(gate: "ArticleGate", opts: argparse.Namespace) -> None:
    from freshcrawl.gate.maintenance.review import comparison

    for both in filter(None, (comparison(gate, n) for n in _named(gate, [opts.show], opts.source))):
        entry = both.entry
        if opts.json:
            contents = {"content": both.content, "match_content": both.match_content}
            say_json(entry.as_json() | contents | {"shared_terms": both.terms})
            continue
        reason = _WITH_METHOD(reason=entry.reason, method=entry.method) if entry.method else None
        say(f"{entry.id}  {one_line(worded(reason or entry.reason), 600)}\n")
        if both.shared:
            say(worded(_BRACKETS()) + "\n")
        spans, match_spans = both.shared or ([], [])
        sides = (
            [entry.title, entry.url or "", *_lines(both.content, spans)],
            [
                entry.match_title or "",
                entry.match_url or "",
                *_lines(both.match_content, match_spans),
            ],
        )
        say_table([_ARTICLE(), _MATCH()], zip_longest(*sides, fillvalue=""))
        if entry.can_accept:
            say()
            say(_DECIDE_AS_SEEN(seen=entry.seen or ""))


def _lines(content: str, spans: list[tuple[int, int]]) -> list[str]:
    from freshcrawl.dedup.text import media_of, text_of
    from freshcrawl.gate.maintenance.review import split_at

    paragraphs = [
        "".join(f"[{piece}]" if is_shared else piece for piece, is_shared in line)
        for line in split_at(text_of(content), spans)
    ]
    return paragraphs + media_of(content)


def _list(gate: "ArticleGate", opts: argparse.Namespace) -> None:
    from freshcrawl.dedup.verdict import VerdictKind
    from freshcrawl.gate.maintenance.review import comparison, search

    asked = {"duplicate": opts.skipped, "filtered": opts.filtered, "waiting": opts.waiting}
    kind = VerdictKind(next(filter(asked.get, asked), "review"))
    limit = opts.limit or (_NO_LIMIT if opts.json else _LISTED)
    found = search(
        gate, opts.search or "", kind if opts.search is None else None, opts.source, limit
    )
    # A held update has a title of its own, and an editor may have given its row another.
    found = [both.entry if e.is_update and (both := comparison(gate, e.id)) else e for e in found]
    if opts.json:
        for entry in found:
            say_json(entry.as_json())
    elif found:
        say_table(
            [right(_REVIEW_ID()), _VERDICT(), _ARTICLE(), _MATCH(), _REASON()], map(_cells, found)
        )
        number = count(len(found), "article")
        say()
        say(_NEXT(articles=joined(number, _MORE()) if len(found) == limit else number))
    else:
        is_narrowed = opts.search or kind is not VerdictKind.REVIEW
        say(_NONE_FITS() if is_narrowed else _NONE_HELD())


def _cells(entry: "VerdictEntry") -> list[object]:
    article = f"{one_line(entry.title, 60)} {entry.url or ''}"
    return [entry.id, entry.verdict, article, one_line(entry.match_title or "", 60), entry.reason]
