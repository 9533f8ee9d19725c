"""The gate's switches and thresholds."""

from dataclasses import dataclass
from typing import Literal

from freshcrawl.errors import ConfigError
from freshcrawl.messages import Template

_BAD_SHARE = Template("options.bad_share", "{name}: use a number above 0 and up to 1")
_BAD_ACTION = Template("options.bad_action", 'on_duplicate: use "skip" or "overwrite", not {value}')


@dataclass(frozen=True, slots=True, kw_only=True)
class DedupOptions:
    """Which layers judge an article, and what becomes of a duplicate."""

    url: bool = True
    """Spellings of one URL are one page. When off, only the very same URL is a revisit."""
    title: bool = True
    """An equal title has the two texts compared."""
    content: bool = True
    """An equal normalised body is a duplicate."""
    near: bool = True
    """Rewritten, padded and shortened copies are looked for."""
    shingles: bool = True
    """After SimHash, the near layer looks for copies that share short runs of words."""
    rewrites: bool = True
    """Last, it holds an article that has another's names and numbers in the same order."""
    strict_title: bool = False
    """An equal title is a duplicate by itself."""
    on_duplicate: Literal["skip", "overwrite"] = "skip"
    deferred: bool = False
    """Store as pending after the URL and hash layers, and leave the rest to `sweep`."""
    similarity: float = 0.5
    """The Jaccard similarity of two texts' shingles from which they are duplicates."""
    containment: float = 0.8
    """The share of the shorter text found in the longer from which it is held for review."""
    changed_numbers: float = 0.15
    """The share of numbers that must differ for like texts to be two reports from a template."""

    @property
    def all_layers(self) -> bool:
        return all((self.url, self.title, self.content, self.near, self.shingles, self.rewrites))

    def __post_init__(self) -> None:
        if self.on_duplicate not in ("skip", "overwrite"):
            raise ConfigError(_BAD_ACTION(value=repr(self.on_duplicate)))
        for name in ("similarity", "containment", "changed_numbers"):
            if not 0 < getattr(self, name) <= 1:
                raise ConfigError(_BAD_SHARE(name=name))
