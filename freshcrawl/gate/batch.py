"""Sending the lines of a file through the gate."""

import re
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace

from freshcrawl.database.address import CmsConfig
from freshcrawl.database.errors import RefusedValue
from freshcrawl.dedup.article import Article, InvalidArticle
from freshcrawl.dedup.options import DedupOptions
from freshcrawl.dedup.verdict import Verdict, VerdictKind
from freshcrawl.gate.gate import ArticleGate

Line = tuple[int, Article | InvalidArticle]
Publish = Callable[[Article], Verdict]

# A commit waits for the disk for longer than a verdict takes, so lines share one. Both limits keep
# the critical section to about a tenth of a second.
_GROUP_LINES = 40
_GROUP_CHARS = 400_000


def one_by_one(lines: Iterable[Line], publish: Publish) -> Iterator[Verdict]:
    """Yield each line's verdict before the next line is read, as a pipe's writer may expect."""
    for number, article in lines:
        try:
            yield _judge(number, article, publish)
        except RefusedValue as error:
            url = article.url if isinstance(article, Article) else None
            yield Verdict(kind=VerdictKind.REJECTED, reason=f"line {number}: {error}", url=url)


def in_groups(gate: ArticleGate, lines: Iterable[Line], publish: Publish) -> Iterator[Verdict]:
    """Yield the same verdicts sooner, each once the transaction of its group is committed."""
    group: list[Line] = []
    chars = 0
    for line in lines:
        group.append(line)
        chars += len(line[1].content) if isinstance(line[1], Article) else 0
        if len(group) >= _GROUP_LINES or chars >= _GROUP_CHARS:
            yield from _together(gate, group, publish)
            group, chars = [], 0
    if group:
        yield from _together(gate, group, publish)


def _together(gate: ArticleGate, group: list[Line], publish: Publish) -> Iterable[Verdict]:
    with suppress(RefusedValue):  # one row has undone them all
        return gate.caught_up(lambda: [_judge(*line, publish) for line in group])
    return one_by_one(group, publish)


def _judge(number: int, article: Article | InvalidArticle, publish: Publish) -> Verdict:
    if isinstance(article, InvalidArticle):
        verdict = Verdict(kind=VerdictKind.REJECTED, reason=str(article))
    else:
        verdict = publish(article)
    if verdict.kind is VerdictKind.REJECTED:
        return replace(verdict, reason=f"line {number}: {verdict.reason}")
    return verdict


@contextmanager
def dry_run_publisher(gate: ArticleGate) -> Iterator[Callable[[Article, DedupOptions], Verdict]]:
    """Yield a stand-in for `gate.publish` that stores nothing in the CMS.

    What it would store goes to a temporary database, so that later articles can match it.
    """
    with (
        tempfile.TemporaryDirectory(prefix="freshcrawl-") as folder,
        ArticleGate.open(CmsConfig(f"sqlite:///{folder}/rehearsal.sqlite3")) as scratch,
    ):

        def publish(article: Article, options: DedupOptions) -> Verdict:
            verdict = gate.check(article, options)
            if verdict.kind not in (VerdictKind.NEW, VerdictKind.PENDING):
                return verdict
            verdict = scratch.publish(replace(article, category=None, author=None), options)
            reason = re.sub(
                r"matches article \d+", "matches an earlier line", verdict.reason, count=1
            )
            return replace(verdict, article_id=None, match_id=None, reason=reason)

        yield publish
