"""Whether the CMS can give each source the post that its [cms] table asks for."""

from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import replace

from freshcrawl.config.config import Config
from freshcrawl.config.posts import check_names, requested_details
from freshcrawl.config.prerequisites import uploads_files
from freshcrawl.config.seeds import readable_sources
from freshcrawl.config.source import Source
from freshcrawl.database.errors import MissingTable
from freshcrawl.errors import ConfigError
from freshcrawl.messages import SOURCE, Template, message_of
from freshcrawl.targets.base import Target
from freshcrawl.targets.opening import open_target
from freshcrawl.targets.sql.checks import CheckResult, Level, missing_privileges
from freshcrawl.targets.sql.target import SqlTarget

_NO_PLACE = Template(
    "post.no_place",
    "cms.{key}: the profile has no place for that on this site, so it is left out; remove the key, "
    "or add the place to a copy of the profile",
)
_COVER_NOT_COPIED = Template(
    "post.cover_not_copied",
    "its posts get no featured image, because that must be in the media library; set "
    "images.download = true, or cms.cover = false",
)
_OUTSIDE_LIBRARY = Template(
    "post.outside_library",
    "its files cannot enter the media library, so its posts get no featured image; put "
    "IMAGES_STORE and FRESHCRAWL_IMAGES_URL under the site's {folder}",
)
_NEEDS_A_PERSON = Template(
    "post.category_needs_a_person",
    "cms.create_categories: readers can open a category that was made only once you {step}",
)
_CANNOT_ADD = Template("post.cannot_add", "the user lacks {privileges} for {table}; grant that")
# The key of [cms] that asks for each detail.
_KEYS = {"tags": "tags", "summary": "summary", "cover": "cover", "extra": "fields"}


def check_posts(config: Config) -> list[CheckResult]:
    """Check the source files against the CMS, and write nothing."""
    sources = readable_sources(config.seeds)
    if not sources or config.cms.is_shipsay or not config.cms.may_exist:
        return []
    with (
        suppress(MissingTable),  # the first crawl makes it
        closing(open_target(config.cms, create=False, restart_seconds=0)) as target,
    ):
        kinds = {kind for source in sources for kind in _kinds_made(source)}
        return [
            *(
                CheckResult(level, SOURCE(name=source.name), message)
                for source in sources
                for level, message in _problems(source, target, config)
            ),
            *(_privileges(target, sorted(kinds)) if isinstance(target, SqlTarget) else ()),
        ]
    return []


def _problems(source: Source, target: Target, config: Config) -> Iterator[tuple[Level, str]]:
    cms = source.cms
    try:
        check_names(cms, target.check_names)
    except ConfigError as error:
        yield Level.ERROR, message_of(error)
    lacks_cover = "cover" in requested_details(cms) and not source.images.download
    if not isinstance(target, SqlTarget):
        if lacks_cover and uploads_files(config):
            yield Level.WARNING, _COVER_NOT_COPIED()
        return
    terms = target.terms
    # A key that is only on by default asks for what the CMS has.
    lacking = [
        key for name, key in _KEYS.items() if getattr(cms, key) and name not in target.has_place_for
    ]
    if (
        cms.create_categories
        and target.layout.profile.category.query
        and not terms.new_rows("category")
    ):
        lacking.append("create_categories")
    elif cms.create_categories and (step := target.layout.profile.category.after_create):
        yield Level.WARNING, _NEEDS_A_PERSON(step=step)
    yield from ((Level.WARNING, _NO_PLACE(key=key)) for key in lacking)
    if not terms.new_rows("media"):
        return
    if lacks_cover:
        yield Level.WARNING, _COVER_NOT_COPIED()
    url = config.images_url if source.copies_files else None
    if url and terms.library_path(f"{url.rstrip('/')}/a.png") is None:
        yield Level.WARNING, _OUTSIDE_LIBRARY(folder=terms.uploads_folder)


def _kinds_made(source: Source) -> list[str]:
    cms = source.cms
    asks = {"category": cms.create_categories, "tags": cms.tags, "media": source.copies_files}
    return [kind for kind, is_asked in asks.items() if is_asked]


def _privileges(target: SqlTarget, kinds: list[str]) -> Iterator[CheckResult]:
    parts = {part.name: part for kind in kinds for _, part in target.terms.new_rows(kind)}
    for name, part in parts.items():
        with target.database.reading() as connection:
            lacking = missing_privileges(
                connection, replace(part, key=part.key or part.stored_columns[0])
            )
        if needed := [each for each in lacking if each not in ("UPDATE", "DELETE")]:
            message = _CANNOT_ADD(privileges=", ".join(needed), table=name)
            yield CheckResult(Level.ERROR, "privileges", message)
