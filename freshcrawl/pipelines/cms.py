"""Step 4 of the gate: writing to the CMS."""

from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.submission import Submission
from freshcrawl.pipelines.base import GatePipeline


class CmsPipeline(GatePipeline):
    """Stores an article that matched nothing, or updates the row of one that has changed.

    An update is held for review if an editor has changed the row, or the page has lost much text.

    Another worker, or an earlier article of the batch, may have stored a copy since the earlier
    steps. So if the catalog has changed, their lookups are repeated under the lock of the write.
    """

    def check(self, gate: ArticleGate, batch: list[Submission]) -> None:
        gate.commit(batch)
