"""What one `scrapy crawl` is to do: which sources, in which mode."""

import hashlib
import inspect
import sys
from dataclasses import dataclass
from enum import StrEnum

from scrapy import Spider

from freshcrawl.config.source import Source
from freshcrawl.errors import ConfigError
from freshcrawl.wording import one_line


class Mode(StrEnum):
    DUE = "due"
    ALL = "all"
    WATCH = "watch"

    @classmethod
    def parse(cls, text: object) -> "Mode":
        try:
            return cls(str(text).strip().lower())
        except ValueError:
            raise ConfigError(
                f'-a mode: "{one_line(str(text), 40)}" is not a mode; use due, all or watch'
            ) from None


@dataclass(frozen=True)
class Job:
    """The sources of one job share a budget and a plan."""

    name: str
    sources: dict[str, Source]
    mode: Mode
    code: str  # the text of the user's own spider module, if there is one
    mistakes: list[ConfigError]  # for which other sources were left out

    @classmethod
    def of(cls, spider: Spider) -> "Job":
        """Any spider is a job: one that declares no sources is a source of its own name."""
        if _relies_on_start_requests(spider):
            raise ConfigError(
                f"spider {spider.name}: Scrapy no longer calls start_requests; "
                "rename `def start_requests` to `async def start`"
            )
        mode = Mode.parse(getattr(spider, "mode", Mode.DUE))
        sources = getattr(spider, "freshcrawl_sources", None) or [Source(name=spider.name)]
        mistakes = list(getattr(spider, "freshcrawl_mistakes", ()))
        name = getattr(spider, "freshcrawl_job", spider.name)
        return cls(
            name, {source.name: source for source in sources}, mode, _code_of(spider), mistakes
        )

    def leave_out(self, source: Source, mistake: ConfigError) -> None:
        """Go on without a source that cannot be crawled, or raise if it is the last."""
        mistake = ConfigError(f"source {source.name}: {mistake}")
        if len(self.sources) == 1:
            raise mistake
        self.mistakes.append(mistake)
        del self.sources[source.name]

    def source(self, name: str | None) -> Source:
        """Return the source of this name, or else the first."""
        return self.sources.get(name or "") or next(iter(self.sources.values()))

    def stamp(self, source: Source, *surroundings: object) -> str:
        """Return a mark of how a source's pages are read. A copy with another is read again."""
        text = "\n".join([source.reading_rules(), self.code, *map(str, surroundings)])
        return hashlib.sha256(text.encode()).hexdigest()[:12]


def _relies_on_start_requests(spider: Spider) -> bool:
    """scrapy-redis's spiders have the method too, and their key is read for them."""
    method = getattr(spider, "start_requests", None)
    is_own = method is not None and not method.__module__.startswith("scrapy_redis")
    return is_own and type(spider).start is Spider.start


def _code_of(spider: Spider) -> str:
    module = type(spider).__module__
    if module in (
        "freshcrawl.spiders.site",
        "freshcrawl.spiders.sources",
        "freshcrawl.spiderloader",
    ):
        return ""
    try:
        return inspect.getsource(sys.modules[module])
    except (KeyError, OSError, TypeError):
        return ""
