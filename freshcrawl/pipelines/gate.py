"""The three layers of the gate, and the writer. Each takes any item type that itemadapter knows."""

from typing import Any, ClassVar, Self

from scrapy.crawler import Crawler

from freshcrawl.crawl.publisher import Step
from freshcrawl.crawl.run import Run


class _GatePipeline:
    step: ClassVar[Step]

    def __init__(self, crawler: Crawler) -> None:
        self._publisher = Run.of(crawler).publisher
        self._publisher.steps = sorted([*self._publisher.steps, self.step])

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    def process_item(self, item: Any) -> Any:
        self._publisher.take(self.step, item)
        return item


class UrlPipeline(_GatePipeline):
    """Recognises a page that was seen before: its article is unchanged, or updates its own row."""

    step = Step.URL


class HashPipeline(_GatePipeline):
    """Stops an article whose normalised text is already in the CMS."""

    step = Step.HASH


class SimHashPipeline(_GatePipeline):
    """Stops a rewritten copy, or holds it for review."""

    step = Step.NEAR


class CmsPipeline(_GatePipeline):
    """Checks once more under the lock, and writes the row."""

    step = Step.WRITE
