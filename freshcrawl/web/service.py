"""What the routes share: the settings, the token and one open gate."""

from dataclasses import dataclass, field
from typing import Self, cast

from scrapy.settings import BaseSettings
from starlette.requests import HTTPConnection

from freshcrawl.config.config import Config
from freshcrawl.database.connection import Database
from freshcrawl.dedup.article import Article
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.targets.sql.columns import table_names
from freshcrawl.web.access import load_token

# A person is waiting for each answer, so a CMS that is down or busy is reported soon.
_LOCK_SECONDS = 20
_RESTART_SECONDS = 0.2
# Long enough to go through every layer, in both scripts.
_WARM_UP = Article("Warm-up", " ".join(f"預熱{number} warm up." for number in range(60)))


def open_gate(config: Config) -> ArticleGate:
    database = Database(config.cms, lock_seconds=_LOCK_SECONDS, restart_seconds=_RESTART_SECONDS)
    try:
        return ArticleGate(database)
    except BaseException:
        database.close()
        raise


@dataclass(frozen=True)
class Service:
    """Threads may share it. The gate blocks, so call it from a thread and not the event loop."""

    settings: BaseSettings
    config: Config
    gate: ArticleGate
    token: str = field(repr=False)

    @classmethod
    def open(cls, settings: BaseSettings) -> Self:
        """Connect, index the rows that are new to the catalog and load what a check needs."""
        config = Config.from_settings(settings)
        token = load_token(config)
        gate = open_gate(config)
        try:
            gate.check(_WARM_UP)
        except BaseException:
            gate.close()
            raise
        return cls(settings, config, gate, token)

    @classmethod
    def of(cls, request: HTTPConnection) -> Self:
        return cast(Self, request.app.state.service)

    def close(self) -> None:
        self.gate.close()

    def probe(self) -> bool:
        """Whether the CMS's table is there, asked without waiting for the gate. Raises CmsError."""
        with Database(self.config.cms) as database, database.reading() as connection:
            return self.gate.writer.name in table_names(connection)
