"""How many articles each source has in the CMS."""

from collections.abc import Callable
from typing import Any

from freshcrawl.database.address import CmsConfig
from freshcrawl.gate.stored_catalog import stored_catalog

_COUNTED = "row_id IS NOT NULL AND row_state <> 'trashed'"  # drafts too


def articles_by_source(query: Callable[[str], list[Any]]) -> dict[str, int]:
    """Count each source's rows. `query` is a catalog's `run`."""
    return dict(query(f"SELECT source, COUNT(*) FROM @records WHERE {_COUNTED} GROUP BY source"))


def rows_and_waiting_by_source(query: Callable[[str], list[Any]]) -> dict[str, tuple[int, int]]:
    """Return the number of each source's rows, and of its articles that wait for their turn."""
    lines = query(
        f"SELECT source, COUNT(CASE WHEN {_COUNTED} THEN 1 END),"
        " COUNT(CASE WHEN verdict = 'waiting' THEN 1 END)"
        " FROM @records WHERE source IS NOT NULL GROUP BY source"
    )
    return {source: (rows, waiting) for source, rows, waiting in lines}


def stored_articles_by_source(config: CmsConfig) -> dict[str, int]:
    """Count them without creating or migrating the catalog."""
    with stored_catalog(config) as catalog:
        return articles_by_source(catalog.run) if catalog else {}
