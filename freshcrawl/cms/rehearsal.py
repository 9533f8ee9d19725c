"""A dry run of `publish`."""

import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

from freshcrawl.cms.gate import Gate
from freshcrawl.cms.target import CmsTarget
from freshcrawl.dedup.article import Article
from freshcrawl.dedup.options import DedupOptions
from freshcrawl.dedup.verdict import Verdict, VerdictKind


@contextmanager
def rehearse(gate: Gate) -> Iterator[Callable[[Article, DedupOptions], Verdict]]:
    """Yield a stand-in for `gate.publish` that stores nothing in the CMS.

    What it would store goes to a temporary database, so that later articles can match it.
    """
    with (
        tempfile.TemporaryDirectory(prefix="freshcrawl-") as folder,
        Gate.open(CmsTarget(f"sqlite:///{folder}/rehearsal.sqlite3")) as scratch,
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
