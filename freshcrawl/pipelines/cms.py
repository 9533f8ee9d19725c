"""Step 4 of the gate: writing to the CMS."""

from freshcrawl.dedup.verdict import Verdict
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.submission import Submission
from freshcrawl.pipelines.base import GatePipeline


class CmsPipeline(GatePipeline):
    """Stores an article that matched nothing, or updates the row of one that has changed.

    An update is held for review if an editor has changed the row, or the page has lost much text.

    Another worker may have stored a copy since the earlier steps. So if the catalog has changed,
    their lookups are repeated, under the same lock as the write.
    """

    def check(self, gate: ArticleGate, submission: Submission) -> Verdict:
        return gate.commit(submission)
