"""Keep a CMS in step with its source sites, and never publish an article twice."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from freshcrawl.api import (
        Article,
        CmsError,
        ConfigError,
        DedupOptions,
        FreshcrawlError,
        Gate,
        Layer,
        Verdict,
        VerdictKind,
    )

__version__ = "0.1.0"
__all__ = [
    "Article",
    "CmsError",
    "ConfigError",
    "DedupOptions",
    "FreshcrawlError",
    "Gate",
    "Layer",
    "Verdict",
    "VerdictKind",
]


def __getattr__(name: str) -> object:
    # Every command imports this package, and most of them need no SQLAlchemy.
    if name in __all__:
        return getattr(import_module("freshcrawl.api"), name)
    raise AttributeError(f"module 'freshcrawl' has no attribute {name!r}")
