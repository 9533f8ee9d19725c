"""Step 1 of the gate: deduplication by URL."""

from freshcrawl.dedup.verdict import Verdict
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.submission import Submission
from freshcrawl.pipelines.base import GatePipeline


class UrlPipeline(GatePipeline):
    """Recognises an article by its normalised URL, or by a URL that redirected to it.

    An unchanged article is dropped, and a changed one updates its own row. If an editor has
    changed that row, the new version is held for review. If an editor deleted it, it stays out.
    """

    def check(self, gate: ArticleGate, submission: Submission) -> Verdict | None:
        if gate.find_by_url(submission) is None:
            return None
        return gate.confirm(submission)
