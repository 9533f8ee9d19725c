"""How many articles each source has in the CMS."""

from collections.abc import Callable
from typing import Any

from freshcrawl.database.address import CmsConfig
from freshcrawl.gate.reading import stored_catalog


def articles_by_source(query: Callable[[str], list[Any]]) -> dict[str, int]:
    """Count the rows that are not in the trash, drafts too. `query` is a catalog's `run`."""
    live = "row_id IS NOT NULL AND row_state <> 'trashed'"
    return dict(query(f"SELECT source, COUNT(*) FROM @records WHERE {live} GROUP BY source"))


def stored_articles_by_source(config: CmsConfig) -> dict[str, int]:
    """Count them without creating or migrating the catalog."""
    with stored_catalog(config) as catalog:
        return articles_by_source(catalog.run) if catalog else {}
