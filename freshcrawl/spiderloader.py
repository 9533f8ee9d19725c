"""Scrapy's spider loader, with a spider for each source file."""

from scrapy import Spider
from scrapy.settings import BaseSettings
from scrapy.spiderloader import SpiderLoader

from freshcrawl.config.config import Config
from freshcrawl.config.seeds import source_files
from freshcrawl.errors import ConfigError
from freshcrawl.messages import Template
from freshcrawl.spiders.sources import SourceFileSpider

_NAME_TAKEN = Template(
    "spiderloader.name_taken", '{file}: a spider is named "{name}" too; rename the file'
)


class SourceLoader(SpiderLoader):
    """A file is read only when its spider runs, so a broken one hides no other."""

    def __init__(self, settings: BaseSettings) -> None:
        super().__init__(settings)
        self._clashes: dict[str, str] = {}
        for name, files in source_files(Config.from_settings(settings).seeds).items():
            if name in self._spiders:
                self._clashes[name] = _NAME_TAKEN(file=str(files[0]), name=name)
            else:
                self._spiders[name] = type("FileSpider", (SourceFileSpider,), {"name": name})

    def load(self, spider_name: str) -> type[Spider]:
        if spider_name in self._clashes:
            raise ConfigError(self._clashes[spider_name])
        return super().load(spider_name)
