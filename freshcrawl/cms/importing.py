"""Sending the lines of a file through the gate."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace

from freshcrawl.cms.connection.failures import RefusedValue
from freshcrawl.cms.gate import Gate
from freshcrawl.dedup.article import Article
from freshcrawl.dedup.intake import Unfit
from freshcrawl.dedup.verdict import Verdict, VerdictKind

Line = tuple[int, Article | Unfit]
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


def in_groups(gate: Gate, lines: Iterable[Line], publish: Publish) -> Iterator[Verdict]:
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


def _together(gate: Gate, group: list[Line], publish: Publish) -> Iterable[Verdict]:
    with suppress(RefusedValue):  # one row has undone them all
        return gate.caught_up(lambda: [_judge(*line, publish) for line in group])
    return one_by_one(group, publish)


def _judge(number: int, article: Article | Unfit, publish: Publish) -> Verdict:
    if isinstance(article, Unfit):
        verdict = Verdict(kind=VerdictKind.REJECTED, reason=str(article))
    else:
        verdict = publish(article)
    if verdict.kind is VerdictKind.REJECTED:
        return replace(verdict, reason=f"line {number}: {verdict.reason}")
    return verdict
