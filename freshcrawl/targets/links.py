"""The address at which the CMS shows an article."""

from contextlib import suppress
from typing import Any
from urllib.parse import urljoin

from freshcrawl.errors import CmsError
from freshcrawl.targets.base import Target
from freshcrawl.targets.remote.script import ScriptTarget
from freshcrawl.targets.remote.wordpress import WordPressTarget
from freshcrawl.targets.shipsay.tables import split_id
from freshcrawl.targets.shipsay.target import ShipSayTarget
from freshcrawl.targets.sql.reader import as_text
from freshcrawl.targets.sql.target import SqlTarget


def link_to(target: Target, row_id: int, site_url: str | None = None) -> str | None:
    """Return the address of a row, or None if it is not known. Check it before linking to it.

    `site_url` is the site's home page, in place of the one that the CMS names, or else a whole
    address with `{id}` in it.
    """
    if site_url and "{id}" in site_url:
        is_our_number = isinstance(target, ScriptTarget | ShipSayTarget)
        if not is_our_number:
            return site_url.replace("{id}", str(row_id))
        site_url = None
    home, path = _home_and_path(target, row_id)
    with suppress(ValueError):
        address = urljoin(f"{(site_url or home or '').rstrip('/')}/", path)
        return address if path and "://" in address else None
    return None


def _home_and_path(target: Target, row_id: int) -> tuple[str | None, str | None]:
    if isinstance(target, WordPressTarget):
        return str(target.client.site), f"?p={row_id}"
    if isinstance(target, ScriptTarget):
        return str(target.client.site), target.outbox.sent([row_id]).get(row_id, {}).get("link")
    if isinstance(target, ShipSayTarget):
        return target.files.setting("site_url"), _chapter_path(target, row_id)
    if not isinstance(target, SqlTarget):
        return None, None
    rules = target.layout.profile.link
    found: dict[str, Any] = {}
    for query in target.layout.statements(rules.query):
        # The account may be barred from the table of the CMS's settings.
        with suppress(CmsError), target.database.reading() as connection:
            if row := connection.execute(query, {"id": row_id}).mappings().first():
                found = {name: as_text(value) for name, value in row.items() if value}
    path = found.get("path") or (rules.path and rules.path.replace("{id}", str(row_id)))
    return found.get("home"), path


def _chapter_path(target: ShipSayTarget, row_id: int) -> str | None:
    """Fill in the site's own pattern. One that disguises its ids does so in PHP of its own."""

    def is_on(name: str) -> bool:
        return target.files.setting(name).lower() not in ("", "0", "false")

    shard, chapter_id = split_id(row_id)
    tables, book_column = target.tables, "articlecode" if is_on("is_acode") else "articleid"
    query = (
        f"SELECT c.articleid, c.chapterorder, b.{book_column}"
        f" FROM {tables.chapters(shard)} c JOIN {tables.books} b ON b.articleid = c.articleid"
        " WHERE c.chapterid = ?"
    )
    if is_on("is_multiple") or not (found := tables.read(query, chapter_id)):
        return None
    [(book_id, order, book)] = found
    path = target.files.setting("fake_chapter_url") or "/read/{aid}/{cid}.html"
    chapter = order if is_on("use_orderid") else chapter_id
    values = {"subaid": book_id // 1000, "aid": book, "acode": book, "cid": chapter}
    for name, value in values.items():
        path = path.replace(f"{{{name}}}", str(value))
    return path
