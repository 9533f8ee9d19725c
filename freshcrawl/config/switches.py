"""The [dedup] table, of a source file and of the settings."""

from typing import Literal

from freshcrawl.config.models import Table


class Switches(Table):
    url: bool = True
    title: bool = True
    content: bool = True
    near: bool = True
    on_duplicate: Literal["skip", "overwrite"] = "skip"
    deferred: bool = False
