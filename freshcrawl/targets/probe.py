"""Asking whether the CMS answers and is fit for use, over a connection of its own."""

from freshcrawl.database.address import CmsConfig
from freshcrawl.database.connection import Database
from freshcrawl.targets.sql.checks import CheckResult, check_cms
from freshcrawl.targets.sql.columns import table_names

PROBE_SECONDS = 5


def check_target(config: CmsConfig) -> list[CheckResult]:
    """Return the results of the checks that `doctor` makes of this kind of CMS."""
    if config.is_remote:
        from freshcrawl.targets.remote.checks import check_site

        return check_site(config)
    if config.is_shipsay:
        from freshcrawl.targets.shipsay.checks import check_shipsay

        return check_shipsay(config)
    return check_cms(config)


def probe_cms(config: CmsConfig) -> list[str] | None:
    """Return the names of the CMS's tables, or None for a site. Raises FreshcrawlError."""
    if catalog := config.catalog:
        _tables_of(catalog)
    if config.is_remote:
        from freshcrawl.targets.remote.checks import probe_site

        probe_site(config)
        return None
    return _tables_of(config) if config.may_exist else []


def _tables_of(config: CmsConfig) -> list[str]:
    with Database(config, answer_seconds=PROBE_SECONDS) as db, db.reading() as connection:
        return table_names(connection)
