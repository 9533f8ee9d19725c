"""The checks of `doctor` for a site that is written to over HTTP. They write nothing."""

from collections.abc import Iterator
from contextlib import closing

from freshcrawl.database.address import CmsConfig
from freshcrawl.errors import CmsError, ConfigError, FreshcrawlError
from freshcrawl.targets.remote.opening import open_remote_target
from freshcrawl.targets.remote.outbox import RemoteTarget
from freshcrawl.targets.remote.script import ScriptTarget
from freshcrawl.targets.remote.wordpress import WordPressTarget
from freshcrawl.targets.sql.checks import CheckResult, Level
from freshcrawl.wording import count

# What follows when the user lacks each of WordPress's capabilities.
_WITHOUT = {
    "edit_others_posts": "other users' posts cannot be unpublished, and no author can be named",
    "manage_categories": "no category can be made",
    "upload_files": "images keep their remote links",
    "unfiltered_html": "WordPress removes video players and formulas from posts",
}


def check_site(config: CmsConfig) -> list[CheckResult]:
    """Return the result of each check. A problem comes with its fix."""
    results: list[CheckResult] = []
    try:
        with closing(open_remote_target(config, create=False, restart_seconds=0)) as target:
            results += _outbox(target)
            results += _script(target) if isinstance(target, ScriptTarget) else _wordpress(target)
            if target.client.site.is_exposed:
                message = "the password goes over plain HTTP, as allow_http permits; use https://"
                results.append(CheckResult(Level.WARNING, "connection", message))
    except FreshcrawlError as error:
        results.append(CheckResult(Level.ERROR, "connection", str(error)))
    return results


def probe_site(config: CmsConfig) -> bool:
    """Return True if the site lets us in, over a connection of its own. Raises CmsError."""
    try:
        with closing(open_remote_target(config, create=False, restart_seconds=0)) as target:
            if isinstance(target, ScriptTarget):
                target.api.probe()
    except ConfigError as error:
        raise CmsError(*error.args) from None
    return True


def _wordpress(target: WordPressTarget) -> Iterator[CheckResult]:
    user = target.api.user["username"]
    target.rows.highest_id()  # a plugin may block the posts alone
    yield CheckResult(Level.OK, "connection", f"{target.client.site} lets {user} in")
    if lacking := [result for name, result in _WITHOUT.items() if not target.api.may(name)]:
        message = f"{'; '.join(lacking)}; give {user} the role Editor, or Super Admin in a network"
        yield CheckResult(Level.WARNING, "privileges", message)
    else:
        yield CheckResult(Level.OK, "privileges", f"{user} may publish, edit and upload")


def _script(target: ScriptTarget) -> Iterator[CheckResult]:
    target.api.probe()
    site = target.client.site
    if target.profile.probe or target.profile.login:
        yield CheckResult(Level.OK, "connection", f"{site} accepts the secret")
    else:
        message = (
            f"the server of {site} answers, but only a post would show that the script accepts "
            "the secret; add a [probe] to its profile"
        )
        yield CheckResult(Level.WARNING, "connection", message)


def _outbox(target: RemoteTarget) -> Iterator[CheckResult]:
    entries = target.outbox.entries()
    if failed := [entry for entry in entries if entry.problem]:
        message = f"{count(len(failed), 'write')} failed, such as that of post {failed[0].id}"
        yield CheckResult(Level.ERROR, "outbox", f"{message}: {failed[0].problem}")
    elif entries:
        message = f"the next crawl sends the {count(len(entries), 'write')} not yet confirmed"
        yield CheckResult(Level.WARNING, "outbox", message)
