"""Step 3 of the gate: near-duplicate detection by SimHash, shingles and rare terms."""

from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.submission import Submission
from freshcrawl.pipelines.base import GatePipeline


class SimHashPipeline(GatePipeline):
    """Drops an edited copy of a stored article, or holds it for review if the match is doubtful.

    gate/finder.py looks up the candidates by SimHash, then by shingles and then by rare terms, and
    dedup/ compares the texts. In deferred mode `sweep` does this later.
    """

    def check(self, gate: ArticleGate, batch: list[Submission]) -> None:
        gate.confirm(gate.find_near(batch))
