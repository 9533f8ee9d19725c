"""Keep a CMS in step with its source sites, and never publish an article twice.

The names in `__all__` are the public API, which docs/python-api.md describes. All modules are
private.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from freshcrawl.moved import allow_old_imports

if TYPE_CHECKING:
    from freshcrawl.api import Article, DedupOptions, Gate, Layer, Verdict, VerdictKind
    from freshcrawl.errors import CmsError, ConfigError, FreshcrawlError
    from freshcrawl.freshness.policy import Observation, Page, Policy
    from freshcrawl.items import ArticleItem
    from freshcrawl.spiders.base import ArticleSpider

__version__ = "0.1.0"
__all__ = [
    "Article",
    "ArticleItem",
    "ArticleSpider",
    "CmsError",
    "ConfigError",
    "DedupOptions",
    "FreshcrawlError",
    "Gate",
    "Layer",
    "Observation",
    "Page",
    "Policy",
    "Verdict",
    "VerdictKind",
]

# Loaded on first use: every command imports this package, and few need SQLAlchemy or Scrapy too.
_MODULES = {
    "ArticleItem": "items",
    "ArticleSpider": "spiders.base",
    **dict.fromkeys(("CmsError", "ConfigError", "FreshcrawlError"), "errors"),
    **dict.fromkeys(("Observation", "Page", "Policy"), "freshness.policy"),
}


allow_old_imports()


def __getattr__(name: str) -> object:
    if name in __all__:
        return getattr(import_module(f"freshcrawl.{_MODULES.get(name, 'api')}"), name)
    raise AttributeError(f"module 'freshcrawl' has no attribute {name!r}")
