"""Whether a CMS is ready to be written to. Nothing here writes."""

from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from sqlalchemy import Connection

from freshcrawl.cms.connection.database import Database
from freshcrawl.cms.connection.failures import MissingTable
from freshcrawl.cms.tables import privileges
from freshcrawl.cms.tables.columns import table_names
from freshcrawl.cms.tables.layout import Layout, bind_layout, prefixes_of
from freshcrawl.cms.tables.lookups import Lookups
from freshcrawl.cms.tables.profile import Profile, built_in_profiles, load_profile
from freshcrawl.cms.target import CmsTarget, Dialect
from freshcrawl.errors import FreshcrawlError
from freshcrawl.wording import one_line

_NO_CHINESE = ("latin", "ascii", "cp125", "win125")


class Level(StrEnum):
    OK = "ok"
    WARNING = "warning"
    ERROR = "error"


@dataclass(frozen=True)
class Finding:
    """`subject` is profile, connection, tables, charset, category or privileges."""

    level: Level
    subject: str
    message: str


def check_cms(target: CmsTarget) -> list[Finding]:
    """Return what is right and what is wrong, each fault with its fix."""
    findings: list[Finding] = []
    subject = "profile"
    try:
        profile = load_profile(target.profile)
        subject = "connection"
        for finding in _check(target, profile):
            findings.append(finding)
            subject = "tables"
    except FreshcrawlError as error:
        findings.append(Finding(Level.ERROR, subject, str(error)))
    return findings


def _check(target: CmsTarget, profile: Profile) -> Iterator[Finding]:
    address = target.address
    if address.dialect is Dialect.SQLITE:
        if path := privileges.unwritable_path(address):
            problem = "is read-only for this user" if path.exists() else "does not exist"
            yield Finding(Level.ERROR, "privileges", f"{path} {problem}; make it writable")
        # Connecting would make the file.
        if not Path(address.database).exists():
            if not profile.create:
                problem = "does not exist; correct FRESHCRAWL_CMS_URL"
                yield Finding(Level.ERROR, "connection", f"{address.database} {problem}")
            elif path is None:
                yield Finding(Level.OK, "connection", f"{address.database} will be made")
            return
    with Database(target, restart_seconds=0) as database, database.reading() as connection:
        names = table_names(connection)
        yield Finding(Level.OK, "connection", f"{target.label} answers")
        prefix = profile.prefix if target.prefix is None else target.prefix
        layout = None
        try:
            layout = bind_layout(connection, profile, prefix)
        except MissingTable as error:
            yield from _missing_tables(error, profile, prefix, names)
        else:
            yield from _tables(layout)
            yield _charset(layout)
            yield from _category(database, layout)
        yield from list(_privileges(connection, layout)) or [
            Finding(Level.OK, "privileges", "the user may read, write and make tables")
        ]


def _missing_tables(
    error: MissingTable, profile: Profile, prefix: str, names: list[str]
) -> Iterator[Finding]:
    if profile.create:
        yield Finding(Level.OK, "tables", f"{prefix}{profile.table[0].name} will be made")
    else:
        yield Finding(Level.ERROR, "tables", str(error).replace(" with `freshcrawl doctor`", ""))
    for name in built_in_profiles():
        for found in prefixes_of(load_profile(name), names):
            yield Finding(
                Level.WARNING,
                "profile",
                f"the database has the tables of the {name} profile; to use them, set "
                f"FRESHCRAWL_CMS_PROFILE={name} and FRESHCRAWL_CMS_PREFIX={found}",
            )


def _tables(layout: Layout) -> Iterator[Finding]:
    listed = ", ".join(place.name for place in layout.places)
    if not all(place.live.is_transactional for place in layout.places):
        listed += " (without transactions, so writes go through freshcrawl_journal)"
    yield Finding(Level.OK, "tables", f"found {listed}")
    for place in layout.places:
        if place.lacking:
            problem = f"has no column {' or '.join(place.lacking)}, which is passed over"
            yield Finding(Level.WARNING, "tables", f"{place.name} {problem}; check the profile")
    if layout.status_place is None:
        problem = "has no status column; add one to use drafts, deferred mode and sweep"
        yield Finding(Level.WARNING, "tables", f"{layout.first.name} {problem}")


def _charset(layout: Layout) -> Finding:
    columns = filter(None, map(layout.column_of, ("title", "content")))
    charsets = sorted({column.charset for column in columns if column.charset})
    if not charsets:
        return Finding(Level.OK, "charset", "the title and the content hold all of Unicode")
    named = " and ".join(charsets)
    if named.lower().startswith(_NO_CHINESE):
        problem = "has no Chinese, which is written as HTML entities; convert the table to UTF-8"
        return Finding(Level.WARNING, "charset", f"{named} {problem}")
    return Finding(Level.OK, "charset", f"{named}; characters it lacks become HTML entities")


def _category(database: Database, layout: Layout) -> Iterator[Finding]:
    query = layout.profile.category.query
    if query is None:
        return
    lookups = Lookups(database, layout)
    if lookups.records(query):
        name = one_line(str(lookups.find("category")["name"]), 60)
        yield Finding(Level.OK, "category", f"a source that names none publishes in {name}")
    else:
        problem = "the CMS has none for articles, so they will not show; add one in its back office"
        yield Finding(Level.WARNING, "category", problem)


def _privileges(connection: Connection, layout: Layout | None) -> Iterator[Finding]:
    if privileges.is_read_only(connection):
        yield Finding(Level.ERROR, "privileges", "the server is read-only; name the primary server")
    parts = {part.name: part for part in layout.parts} if layout else {}
    tables: dict[str, list[str]] = {}
    for name, part in parts.items():
        if lacking := privileges.lacking_on(connection, part):
            tables.setdefault(", ".join(lacking), []).append(name)
    if lacking := privileges.lacking_for_new_tables(connection):
        tables.setdefault(", ".join(lacking), []).append("the freshcrawl_* tables")
    for needed, names in tables.items():
        problem = f"the user lacks {needed} for {', '.join(names)}; grant that"
        yield Finding(Level.ERROR, "privileges", problem)
