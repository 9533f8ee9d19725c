"""Opens the target of a site's address."""

from contextlib import ExitStack
from typing import Any

from freshcrawl.database.address import CmsConfig
from freshcrawl.database.connection import Database
from freshcrawl.database.site_url import SiteKind
from freshcrawl.targets.remote.client import RETRY_SECONDS, SiteClient
from freshcrawl.targets.remote.outbox import Outbox
from freshcrawl.targets.remote.script import ScriptTarget
from freshcrawl.targets.remote.script_profile import load_script_profile
from freshcrawl.targets.remote.wordpress import WordPressTarget


def open_remote_target(
    config: CmsConfig, create: bool, **timeouts: Any
) -> WordPressTarget | ScriptTarget:
    """Return the target, whose outbox is in the catalog's database. See `open_target`."""
    assert config.site is not None and config.catalog is not None
    with ExitStack() as on_failure:
        client = SiteClient(config.site, timeouts.get("restart_seconds", RETRY_SECONDS))
        on_failure.callback(client.close)
        db = on_failure.enter_context(Database(config.catalog, **timeouts))
        target: WordPressTarget | ScriptTarget
        if config.site.kind is SiteKind.WORDPRESS:
            target = WordPressTarget(client, Outbox(db, WordPressTarget.name, create))
        else:
            profile = load_script_profile(config.profile)
            target = ScriptTarget(client, Outbox(db, ScriptTarget.name, create), profile)
        on_failure.pop_all()
    return target
