"""The [dedup] table, of a source file and of the settings."""

from dataclasses import replace
from typing import Annotated, Literal

from pydantic import BeforeValidator, Field

from freshcrawl.config.models import Table
from freshcrawl.dedup.options import DedupOptions

_DEFAULT = DedupOptions()
_Share = Annotated[float, Field(gt=0, le=1)]
_Action = Annotated[Literal["skip", "overwrite"], BeforeValidator(lambda word: str(word).lower())]


class Switches(Table):
    url: bool = _DEFAULT.url
    title: bool = _DEFAULT.title
    content: bool = _DEFAULT.content
    near: bool = _DEFAULT.near
    strict_title: bool = _DEFAULT.strict_title
    on_duplicate: _Action = _DEFAULT.on_duplicate
    deferred: bool = _DEFAULT.deferred
    similarity: _Share = _DEFAULT.similarity
    containment: _Share = _DEFAULT.containment
    changed_numbers: _Share = _DEFAULT.changed_numbers

    def options(self, base: "Switches | None" = None) -> DedupOptions:
        """Return the gate's options: the keys set here, then those of `base`, then the defaults."""
        return replace(base.options() if base else _DEFAULT, **self.model_dump(exclude_unset=True))
