"""scrapy-redis's pipeline as a second output, which setting REDIS_ITEMS_KEY turns on."""

from typing import Any, Self

from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured
from scrapy.utils.defer import maybe_deferred_to_future

from freshcrawl.config.stores import uses_redis
from freshcrawl.errors import ConfigError
from freshcrawl.messages import Template, message_of

_BAD_SERIALIZER = Template(
    "redis_items.bad_serializer",
    "REDIS_ITEMS_SERIALIZER: {cause}; name a function, like mymodule.dump",
)
_BAD_KEY = Template("redis_items.bad_key", "REDIS_ITEMS_KEY: write it like %(spider)s:items")
_NO_REDIS = Template(
    "redis_items.no_redis", "REDIS_ITEMS_KEY: needs REDIS_URL; set that too, or unset this"
)


_STOCK_PIPELINE = "scrapy_redis.pipelines.RedisPipeline"
_RETRY_SECONDS = 0.5


class RedisOutputPipeline:
    """Pushes the items that passed the gate, and waits out a restart as the frontier does."""

    def __init__(self, crawler: Crawler) -> None:
        from redis.backoff import ConstantBackoff
        from redis.retry import Retry
        from scrapy_redis.pipelines import RedisPipeline

        from freshcrawl.config.stores import redis_client
        from freshcrawl.frontier.redis.client import PATIENCE_SECONDS

        self._crawler = crawler
        server = redis_client(crawler.settings)
        try:
            self._pipeline = RedisPipeline.from_crawler(crawler)
        except (ImportError, NameError, ValueError) as error:
            raise ConfigError(_BAD_SERIALIZER(cause=message_of(error))) from None
        self._pipeline.server = server
        server.set_retry(
            Retry(ConstantBackoff(_RETRY_SECONDS), int(PATIENCE_SECONDS / _RETRY_SECONDS))
        )
        try:
            self._pipeline.item_key(None, crawler.spider)
        except (KeyError, TypeError, ValueError):
            raise ConfigError(_BAD_KEY()) from None

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        settings = crawler.settings
        if not settings["REDIS_ITEMS_KEY"] or settings["ITEM_PIPELINES"].get(_STOCK_PIPELINE):
            raise NotConfigured
        if not uses_redis(settings):
            raise ConfigError(_NO_REDIS())
        return cls(crawler)

    async def process_item(self, item: Any) -> Any:
        pushed = self._pipeline.process_item(item, self._crawler.spider)
        return await maybe_deferred_to_future(pushed)
