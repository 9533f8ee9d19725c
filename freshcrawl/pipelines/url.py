"""Step 1 of the gate: deduplication by URL."""

from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.submission import Submission
from freshcrawl.pipelines.base import GatePipeline


class UrlPipeline(GatePipeline):
    """Recognises an article by its normalised URL, or by a URL that redirected to it.

    An unchanged article is dropped, and so is one whose row an editor has deleted. A changed one
    goes on to CmsPipeline, which updates its row.
    """

    def check(self, gate: ArticleGate, batch: list[Submission]) -> None:
        gate.confirm(gate.find_by_url(batch))
