"""Step 2 of the gate: deduplication by the hash of the text."""

from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.submission import Submission
from freshcrawl.pipelines.base import GatePipeline


class HashPipeline(GatePipeline):
    """Drops an article whose text has the same hash as a stored one.

    The text is normalised first, so markup, punctuation, case and the Chinese script do not count.
    With `dedup.strict_title`, an equal title is enough.
    """

    def check(self, gate: ArticleGate, batch: list[Submission]) -> None:
        gate.confirm(gate.find_by_hash(batch))
