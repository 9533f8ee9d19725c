"""The checks of `doctor` for a site that is written to over HTTP. They write nothing."""

from collections.abc import Iterator
from contextlib import closing

from freshcrawl.database.address import CmsConfig
from freshcrawl.errors import CmsError, ConfigError, FreshcrawlError
from freshcrawl.messages import Template, joined, located, message_of
from freshcrawl.targets.remote.opening import open_remote_target
from freshcrawl.targets.remote.outbox import RemoteTarget
from freshcrawl.targets.remote.script import ScriptTarget
from freshcrawl.targets.remote.wordpress import WordPressTarget
from freshcrawl.targets.sql.checks import CheckResult, Level
from freshcrawl.wording import count

_PLAIN_HTTP = Template(
    "site_check.plain_http",
    "the password goes over plain HTTP, as allow_http permits; use https://",
)
_LOGGED_IN = Template("site_check.logged_in", "{site} lets {user} in")
_GIVE_ROLE = Template(
    "site_check.give_role", "{lacks}; give {user} the role Editor, or Super Admin in a network"
)
_MAY_PUBLISH = Template("site_check.may_publish", "{user} may publish, edit and upload")
_NO_PROBE = Template(
    "site_check.no_probe",
    "the server of {site} answers, but only a post would show that the script accepts the "
    "secret; add a [probe] to its profile",
)
_ACCEPTS = Template("site_check.accepts", "{site} accepts the secret")
_WRITES_FAILED = Template("site_check.writes_failed", "{writes} failed, such as that of post {id}")
_UNCONFIRMED = Template(
    "site_check.unconfirmed", "the next crawl sends the {writes} not yet confirmed"
)


# What follows when the user lacks each of WordPress's capabilities.
_WITHOUT = {
    "edit_others_posts": Template(
        "site_check.edit_others_posts",
        "other users' posts cannot be unpublished, and no author can be named",
    ),
    "manage_categories": Template("site_check.manage_categories", "no category can be made"),
    "upload_files": Template("site_check.upload_files", "images keep their remote links"),
    "unfiltered_html": Template(
        "site_check.unfiltered_html", "WordPress removes video players and formulas from posts"
    ),
}


def check_site(config: CmsConfig) -> list[CheckResult]:
    """Return the result of each check. A problem comes with its fix."""
    results: list[CheckResult] = []
    try:
        with closing(open_remote_target(config, create=False, restart_seconds=0)) as target:
            results += _outbox(target)
            results += _script(target) if isinstance(target, ScriptTarget) else _wordpress(target)
            if target.client.site.is_exposed:
                message = _PLAIN_HTTP()
                results.append(CheckResult(Level.WARNING, "connection", message))
    except FreshcrawlError as error:
        results.append(CheckResult(Level.ERROR, "connection", message_of(error)))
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
    yield CheckResult(Level.OK, "connection", _LOGGED_IN(site=str(target.client.site), user=user))
    if lacking := [result() for name, result in _WITHOUT.items() if not target.api.may(name)]:
        message = _GIVE_ROLE(lacks=joined(*lacking), user=user)
        yield CheckResult(Level.WARNING, "privileges", message)
    else:
        yield CheckResult(Level.OK, "privileges", _MAY_PUBLISH(user=user))


def _script(target: ScriptTarget) -> Iterator[CheckResult]:
    target.api.probe()
    site = target.client.site
    if target.profile.probe or target.profile.login:
        yield CheckResult(Level.OK, "connection", _ACCEPTS(site=str(site)))
    else:
        message = _NO_PROBE(site=str(site))
        yield CheckResult(Level.WARNING, "connection", message)


def _outbox(target: RemoteTarget) -> Iterator[CheckResult]:
    entries = target.outbox.entries()
    if failed := [entry for entry in entries if entry.problem]:
        message = _WRITES_FAILED(writes=count(len(failed), "write"), id=failed[0].id)
        yield CheckResult(Level.ERROR, "outbox", located(message, str(failed[0].problem)))
    elif entries:
        message = _UNCONFIRMED(writes=count(len(entries), "write"))
        yield CheckResult(Level.WARNING, "outbox", message)
