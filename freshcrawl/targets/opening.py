"""Opens the target that the settings describe."""

from contextlib import ExitStack
from typing import Any

from freshcrawl.database.address import CmsConfig
from freshcrawl.database.connection import Database
from freshcrawl.targets.base import Target
from freshcrawl.targets.sql.target import SqlTarget


def open_target(config: CmsConfig, *, create: bool = True, **timeouts: Any) -> Target:
    """Return a target, which the caller closes. With `create` false, opening it writes nothing.

    `timeouts` are those of Database.
    """
    if config.is_remote:
        from freshcrawl.targets.remote.opening import open_remote_target

        return open_remote_target(config, create, **timeouts)
    with ExitStack() as on_failure:
        database = on_failure.enter_context(Database(config, **timeouts))
        if config.is_shipsay:
            from freshcrawl.targets.shipsay.target import ShipSayTarget

            target: Target = ShipSayTarget(database, create=create)
        else:
            target = SqlTarget(database, create=create)
        on_failure.pop_all()
    return target
