"""Step 4 of the gate: writing to the CMS."""

from freshcrawl.dedup.verdict import Verdict
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.submission import Submission
from freshcrawl.pipelines.base import GatePipeline


class CmsPipeline(GatePipeline):
    """Stores an article that matched nothing, with its record in the catalog.

    Another worker may have stored a copy since the earlier steps. So if the catalog has changed,
    their lookups are repeated, under the same lock as the write.
    """

    def check(self, gate: ArticleGate, submission: Submission) -> Verdict:
        return gate.commit(submission)
