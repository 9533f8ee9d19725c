"""The checks of `doctor` for a ShipSay site. They are read-only."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from freshcrawl.database.address import CmsConfig
from freshcrawl.database.connection import Database
from freshcrawl.errors import FreshcrawlError
from freshcrawl.messages import Template, message_of
from freshcrawl.targets.shipsay.target import ShipSayTarget
from freshcrawl.targets.sql.checks import CheckResult, Level

_NO_FILE = Template("shipsay_no_file", "{address} does not exist; correct FRESHCRAWL_CMS_URL")
_FOUND = Template("shipsay_found", "found {table} in {address}")
_FILES = Template("shipsay_files", "chapters and covers go under {folder}")
_CACHE = Template("shipsay_cache", "the Redis at {address} is cleared after new chapters")
_NO_CONFIG = Template(
    "shipsay_no_config",
    "there is no shipsay/configs/config.ini.php above {folder}, so ShipSay's usual categories are "
    "assumed, and a cache in Redis is not cleared",
)
_OTHER_FOLDER = Template(
    "shipsay_other_folder",
    "the site reads chapters from {theirs}, and they are written to {ours}; unless that is one "
    "folder, correct FRESHCRAWL_CMS_ROOT or the site's $txt_url",
)


def check_shipsay(config: CmsConfig) -> list[CheckResult]:
    results: list[CheckResult] = []
    if not config.may_exist:  # connecting would make the file
        return [CheckResult(Level.ERROR, "connection", _NO_FILE(address=config.label))]
    try:
        with (
            Database(config, restart_seconds=0) as database,
            closing(ShipSayTarget(database, create=False)) as target,
        ):
            results.extend(_check(target))
    except FreshcrawlError as error:
        results.append(CheckResult(Level.ERROR, "shipsay", message_of(error)))
    return results


def _check(target: ShipSayTarget) -> Iterator[CheckResult]:
    files, address = target.files, target.database.config.label
    yield CheckResult(Level.OK, "tables", _FOUND(table=target.name, address=address))
    files.check_writable()
    yield CheckResult(Level.OK, "files", _FILES(folder=str(files.root)))
    if files.config_path is None:
        yield CheckResult(Level.WARNING, "files", _NO_CONFIG(folder=str(files.root)))
    theirs, ours = files.setting("txt_url"), files.root / "txt"
    if theirs.startswith("/") and Path(theirs).resolve() != ours.resolve():
        yield CheckResult(Level.WARNING, "files", _OTHER_FOLDER(theirs=theirs, ours=str(ours)))
    if cache := target.cache:
        problem = cache.problem()
        level = Level.ERROR if problem else Level.OK
        yield CheckResult(level, "cache", problem or _CACHE(address=cache.address))
