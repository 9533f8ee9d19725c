"""The spiders of the source files: one for each, and `sources` for all at once."""

from collections.abc import Iterable
from functools import cached_property
from importlib.resources.abc import Traversable
from typing import Any

from freshcrawl.config.config import Config
from freshcrawl.config.seeds import find_source, read_source, source_files
from freshcrawl.config.source import Source
from freshcrawl.errors import ConfigError
from freshcrawl.messages import Template
from freshcrawl.spiders.base import ArticleSpider
from freshcrawl.wording import did_you_mean

_UNKNOWN_ARGUMENT = Template(
    "sources_spider.unknown_argument", "-a {name}: unknown argument; {advice}"
)
_NO_FILES = Template(
    "sources_spider.no_files", "no source files in {folder}; `freshcrawl add URL` writes one"
)


def refuse_arguments(given: Iterable[str], known: tuple[str, ...]) -> None:
    """Catch a mistyped `-a`. Those that start with `_` are scrapyd's."""
    for name in given:
        if not name.startswith("_"):
            raise ConfigError(_UNKNOWN_ARGUMENT(name=name, advice=did_you_mean(name, known)))


class SourceFileSpider(ArticleSpider):
    """The loader makes a subclass of this for each file, under the file's name."""

    freshcrawl_reads_files = True

    def __init__(self, mode: str = "due", **others: Any) -> None:
        refuse_arguments(others, ("mode",))
        super().__init__(mode=mode, **others)

    @property
    def _folder(self) -> Traversable:
        return Config.from_settings(self.settings).seeds

    @cached_property
    def freshcrawl_sources(self) -> list[Source]:
        return [find_source(self._folder, self.name)]


class SourcesSpider(SourceFileSpider):
    """A broken file is reported, and the others are crawled."""

    name = "sources"

    @cached_property
    def freshcrawl_sources(self) -> list[Source]:
        sources, folder = [], self._folder
        self.freshcrawl_config_errors: list[ConfigError] = []
        for name, files in source_files(folder).items():
            try:
                sources.append(read_source(name, files))
            except ConfigError as error:
                self.freshcrawl_config_errors.append(error)
        if not sources:
            raise ConfigError(
                "\nerror: ".join(map(str, self.freshcrawl_config_errors))
                or _NO_FILES(folder=str(folder))
            )
        return sources
