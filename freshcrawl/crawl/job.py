"""What one `scrapy crawl` is to do: which sources, in which mode."""

import hashlib
import inspect
import sys
from dataclasses import dataclass
from enum import StrEnum

from scrapy import Spider
from scrapy.settings import BaseSettings

from freshcrawl.config.source import Source
from freshcrawl.dedup.text import key_of
from freshcrawl.errors import ConfigError
from freshcrawl.frontier.queue import HostLimits
from freshcrawl.messages import SOURCE, Template, located, message_of
from freshcrawl.wording import one_line

_BAD_MODE = Template("job.bad_mode", '-a mode: "{text}" is not a mode; use due, all or watch')
_START_REQUESTS = Template(
    "job.start_requests",
    "spider {name}: Scrapy no longer calls start_requests; rename `def start_requests` to "
    "`async def start`",
)


PAUSED_STATE = "paused"  # a source has this state in the frontier while it is paused
REMOVED = "removed"  # that state's value after `remove`, which stops only the crawls of that time
FILE_STATE = "from_file"  # a source has this state if it was last crawled from a file
# Raise this in a release that reads pages better. Each stored page is then read afresh.
_READER_VERSION = 2


class Mode(StrEnum):
    DUE = "due"
    ALL = "all"
    WATCH = "watch"

    @classmethod
    def parse(cls, text: object) -> "Mode":
        try:
            return cls(str(text).strip().lower())
        except ValueError:
            raise ConfigError(_BAD_MODE(text=one_line(str(text), 40))) from None


@dataclass(frozen=True)
class Job:
    """The sources of one job share a budget and a plan."""

    name: str
    sources: dict[str, Source]
    mode: Mode
    code: str  # the text of the user's own spider module, if there is one
    config_errors: list[ConfigError]  # of the sources that were left out

    @classmethod
    def of(cls, spider: Spider) -> "Job":
        """Return a spider's job. A spider that declares no sources is one source of its name."""
        if _relies_on_start_requests(spider):
            raise ConfigError(_START_REQUESTS(name=spider.name))
        mode = Mode.parse(getattr(spider, "mode", Mode.DUE))
        sources = getattr(spider, "freshcrawl_sources", None) or [Source(name=spider.name)]
        config_errors = list(getattr(spider, "freshcrawl_config_errors", ()))
        name = getattr(spider, "freshcrawl_job", spider.name)
        return cls(
            name, {source.name: source for source in sources}, mode, _code_of(spider), config_errors
        )

    def drop_source(self, source: Source, error: ConfigError) -> None:
        """Go on without a source that cannot be crawled, or raise if it is the last."""
        error = ConfigError(located(SOURCE(name=source.name), message_of(error)))
        if len(self.sources) == 1:
            raise error
        self.config_errors.append(error)
        del self.sources[source.name]

    def source(self, name: str | None) -> Source:
        """Return the source of this name, or else the first."""
        return self.sources.get(name or "") or next(iter(self.sources.values()))

    def host_limits(self, settings: BaseSettings) -> dict[str, HostLimits]:
        return {name: host_limits_of(source, settings) for name, source in self.sources.items()}

    def rules_hashes(self, *context: object) -> dict[str, str]:
        """Return a hash of how each source is read. A page read under another is read again."""
        hashes = {}
        for name, source in self.sources.items():
            parts = [_READER_VERSION, source.reading_rules(), self.code, *context]
            text = "\n".join(map(str, parts))
            hashes[name] = hashlib.sha256(text.encode()).hexdigest()[:12]
        return hashes

    def rules_key(self, source: Source) -> int:
        """Return a hash of a source's own rules, which an upgrade of freshcrawl does not change."""
        return rules_key(source, self.code)


def rules_key(source: Source, code: str = "") -> int:
    return key_of("\n".join([source.name, source.reading_rules(), code]))


def host_limits_of(source: Source, settings: BaseSettings) -> HostLimits:
    delay = settings.getfloat("DOWNLOAD_DELAY") if source.delay is None else source.delay
    return HostLimits(
        delay, source.concurrency or settings.getint("CONCURRENT_REQUESTS_PER_DOMAIN")
    )


def _relies_on_start_requests(spider: Spider) -> bool:
    """scrapy-redis's spiders have the method too, and freshcrawl reads their key itself."""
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
