"""The rows that articles share, which are found or made on request: categories, tags and media."""

import html
import logging
import posixpath
import re
import unicodedata
import zlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any
from urllib.parse import unquote, urljoin, urlsplit

import sqlalchemy as sa

from freshcrawl.batching import batched
from freshcrawl.database.connection import Database
from freshcrawl.database.statements import insert_row, send
from freshcrawl.dedup.article import Article
from freshcrawl.dedup.post import LocalFile
from freshcrawl.errors import ConfigError
from freshcrawl.messages import Template
from freshcrawl.targets.slugs import slug_of
from freshcrawl.targets.sql import php
from freshcrawl.targets.sql.columns import Column, ColumnKind, inspect_table
from freshcrawl.targets.sql.fields import (
    BAD_QUERY,
    ColumnValues,
    Lookups,
    QueryRow,
    TextEncoder,
    with_blanks,
)
from freshcrawl.targets.sql.layout import TableLayout, TablePart
from freshcrawl.targets.sql.profile import NewRow, Placeholder, parse_template

logger = logging.getLogger(__name__)

_NOT_IN_TABLE = Template(
    "profile_terms.not_in_table", "The profile uses {{{name}}}, but its first table has none such"
)


Item = Mapping[str, Any]
"""The values of {term.NAME}, {field.NAME} or {file.NAME} for one row, by the whole placeholder."""

_NAMES_IN_A_QUERY = 300  # each takes up to three of the 999 parameters that an old SQLite allows
_TERM_SLUG_CHARACTERS = 40
_ACCENTS = re.compile("[\u0300-\u036f]")


def folded(name: object) -> str:
    """Return a name as MySQL compares it, so that no two of ours collide in a unique key."""
    decomposed = unicodedata.normalize("NFKD", html.unescape(str(name)))
    return _ACCENTS.sub("", decomposed).strip().casefold()


@dataclass
class _Found:
    """What one transaction has learnt of tags or media. A name that the CMS lacks has None."""

    ids: dict[str, object] = field(default_factory=dict)
    slugs: set[str] = field(default_factory=set)


class TermStore:
    """Finds and makes categories, tags and media items. The caller holds the lock.

    Tags and media are cached for one transaction only. So a rollback, another worker or an editor
    who deletes a tag never leaves a wrong id here.
    """

    def __init__(
        self, database: Database, layout: TableLayout, encoder: TextEncoder, lookups: Lookups
    ) -> None:
        self._database, self._layout, self._profile = database, layout, layout.profile
        self._encoder, self._lookups = encoder, lookups
        self._found: dict[str, _Found] = {}
        self._found_in = -1
        self._new_rows: dict[str, list[tuple[NewRow, TablePart]]] = {}

    def new_rows(self, kind: str) -> list[tuple[NewRow, TablePart]]:
        """Return the rows that make a `category`, `tags` or `media`, or none if the site cannot."""
        if kind not in self._new_rows:
            rules = getattr(self._profile, kind)
            with self._database.reading() as connection:
                self._new_rows[kind] = [
                    (row, TablePart(inspect_table(connection, name), row.key or "", {}))
                    for row in (rules.create if self._layout.statements(rules.query) else ())
                    for name in self._layout.find(row.name)
                ]
        return self._new_rows[kind]

    @property
    def can_tag(self) -> bool:
        """Whether the site has a table of tags."""
        return bool(self._queries["tags"])

    def expect(self, articles: Iterable[Article]) -> None:
        """Look up the tags and the media of many articles at once."""
        asking = [each for each in articles if each.files or "tags" in each.post.details]
        if asking:
            self._look_up("tags", [name for each in asking for name in self._tag_names(each)])
            self._look_up("media", [file.digest for each in asking for file in self._files(each)])

    def category(self, values: "PostValues") -> QueryRow | None:
        """Return the category that the source names, if the CMS has it or it may be made."""
        post = values.article.post
        if not post.category:
            return None
        if self._profile.category.query is None:
            column = self._layout.column_of("category")
            is_text = column is not None and column.kind is ColumnKind.TEXT
            return self._lookups.find("category", post.category) if is_text else None
        found = self._lookups.named("category", post.category)
        if found or not (post.create_category and self.new_rows("category")):
            return found
        self._lookups.forget("category")  # another worker may have made it
        rules = self._profile.category
        if any(row.copy_default for row in rules.create) and not self._lookups.records(rules.query):
            return None  # there is no category to take the templates from; `doctor` says so
        return self._lookups.named("category", post.category) or self._make_category(values)

    def _make_category(self, values: "PostValues") -> QueryRow | None:
        wanted = values.article.post.category or ""
        if (name := self._stored_name("category", wanted)) is None:
            return None
        slug = _term_slug(name)
        if self._lookups.named("category", slug):
            slug = _unique_slug(name)
        self._make("category", values, {"term.name": name, "term.slug": slug})
        self._lookups.note_new_row()
        if todo := self._profile.category.after_create:
            logger.warning("Made the category %s. Readers can open it once you %s", wanted, todo)
        else:
            logger.info("Made the category %s", wanted)
        self._lookups.forget("category")
        return self._lookups.named("category", name)

    def tags(self, values: "PostValues") -> list[Item]:
        """Return the article's tags in the CMS, and make those that it lacks."""
        names = self._tag_names(values.article)
        found = self._look_up("tags", names)
        tags: dict[object, Item] = {}
        for name in names:
            key, slug = folded(name), _term_slug(name)
            item = {
                "term.name": name,
                "term.slug": _unique_slug(name) if slug in found.slugs else slug,
            }
            if found.ids[key] is None:
                found.ids[key] = self._make("tags", values, item)
                found.slugs.add(slug)
            if found.ids[key] is not None:
                tags.setdefault(found.ids[key], item | {"term.id": found.ids[key]})
        return list(tags.values())

    def tag_ids(self, tags: Sequence[str]) -> list[object]:
        """Return the ids of those tags that the CMS has."""
        names = self._as_stored(tags)
        found = self._look_up("tags", names)
        return [found.ids[key] for key in map(folded, names) if found.ids[key] is not None]

    def media(self, values: "PostValues") -> dict[str, object]:
        """Put the article's files into the library, and return their ids by their paths."""
        files = self._files(values.article)
        found = self._look_up("media", [file.digest for file in files])
        for file in files:
            key = folded(file.digest)
            if found.ids[key] is None:
                found.ids[key] = self._make("media", values, self._file_item(file, values.article))
        return {file.path: found.ids[folded(file.digest)] for file in files}

    @property
    def uploads_folder(self) -> str:
        """`uploads` of [site]'s query: a whole URL, or a path from `site_url`."""
        return str(self._lookups.find("site").get("uploads") or "").strip("/")

    def library_path(self, link: str) -> str | None:
        """Return an address as a path from the uploads folder, or None if none leads there."""
        site = self._lookups.find("site")
        folder = self.uploads_folder
        base = urlsplit(urljoin(f"{site.get('site_url') or ''}/", folder))
        address = urlsplit(urljoin(base.geturl(), link))
        # A CDN serves the same folder from another host.
        for text, marker in ((address.geturl(), folder), (address.path, f"/{folder}")):
            if folder and f"{marker}/" in text:
                return unquote(text.partition(f"{marker}/")[2])
        path = posixpath.relpath(address.path, base.path or "/")
        # WordPress cuts such a path at the name of its uploads folder.
        is_ambiguous = "/".join(folder.split("/")[:2]) in path
        return unquote(path) if address.hostname == base.hostname and not is_ambiguous else None

    def _files(self, article: Article) -> list[LocalFile]:
        files = article.files if article.files and self.new_rows("media") else ()
        return [each for each in files if each.link and self.library_path(each.link)]

    def _file_item(self, file: LocalFile, article: Article) -> Item:
        site_url = f"{self._lookups.find('site').get('site_url') or ''}/"
        return {
            "file.name": file.digest,
            "file.title": file.title or article.title,
            "file.url": urljoin(site_url, file.link),
            "file.path": self.library_path(file.link or ""),
            "file.type": file.media_type,
            "file.size": file.size,
            "file.width": file.width,
            "file.height": file.height,
        }

    def _tag_names(self, article: Article) -> list[str]:
        """Return the tags as they are stored. One that is too long for the CMS is left out."""
        return self._as_stored(article.tags) if "tags" in article.post.details else []

    def _as_stored(self, tags: Sequence[str]) -> list[str]:
        rules = self._profile.tags
        if not (tags and self.can_tag):
            return []
        # A CMS's form for an article would cut a tag at its comma.
        plain = (" ".join(tag.replace(",", " ").split()) for tag in tags)
        names = (rules.remove.sub("", tag) if rules.remove else tag for tag in plain)
        return list(filter(None, (self._stored_name("tags", tag) for tag in names)))[: rules.limit]

    def _stored_name(self, kind: str, name: str) -> str | None:
        columns = (
            part.live.columns.get(column.lower())
            for row, part in self.new_rows(kind)
            for column, value in row.insert.items()
            if parse_template(value).only_field == "term.name"
        )
        column = next(filter(None, columns), None)
        return self._encoder.store_whole(name, column) if column else name

    @cached_property
    def _queries(self) -> dict[str, list[sa.TextClause]]:
        return {
            kind: [
                query.bindparams(*(sa.bindparam(name, expanding=True) for name in _lists_in(query)))
                for query in self._layout.statements(getattr(self._profile, kind).query)
            ]
            for kind in ("tags", "media")
        }

    def _look_up(self, kind: str, names: Sequence[str]) -> _Found:
        if self._found_in != self._database.transaction_number:
            self._found, self._found_in = {}, self._database.transaction_number
        found = self._found.setdefault(kind, _Found())
        unknown = [name for name in dict.fromkeys(names) if folded(name) not in found.ids]
        for batch in batched(unknown, _NAMES_IN_A_QUERY):
            lists = {"names": sorted({*batch, *map(html.unescape, batch)})}
            if kind == "tags":
                lists["slugs"] = list(map(_term_slug, batch))
            with self._database.reading() as connection:
                rows = connection.execute(self._queries[kind][0], lists).mappings().all()
            for row in ({name.lower(): value for name, value in each.items()} for each in rows):
                if not {"id", "name"} <= row.keys():
                    profile = self._database.config.profile
                    raise ConfigError(BAD_QUERY(profile=profile, kind=kind))
                found.ids.setdefault(folded(row["name"]), row["id"])
                found.slugs.add(str(row.get("slug")))
            for name in batch:
                found.ids.setdefault(folded(name), None)
        return found

    def _make(self, kind: str, values: "PostValues", item: Item) -> object:
        """Write the rows of a new category, tag or media item, and return its id.

        They are not in the journal: one that a failed write leaves behind is found the next time.
        """
        made = None
        with self._database.locked() as connection:
            for row, part in self.new_rows(kind):
                filled = values.of_item({**item, "term.id": made, "file.id": made})
                given = {
                    column.name: filled.value(parse_template(value), column)
                    for name, value in row.insert.items()
                    if (column := part.live.columns.get(name.lower()))
                }
                written = self._default_row(connection, part) if row.copy_default else {}
                written |= {name: value for name, value in given.items() if value is not None}
                if row.key:
                    key = part.table.c[part.column(row.key).name]
                    made = insert_row(connection, part.insert, with_blanks(part, written), key)
                else:
                    send(connection, part.insert, with_blanks(part, written))
        return made

    def _default_row(self, connection: sa.Connection, part: TablePart) -> dict[str, Any]:
        default = {"ids_": [self._lookups.find("category")["id"]]}
        row = dict(connection.execute(part.select, default).mappings().first() or {})
        return {name: value for name, value in row.items() if not part.column(name).is_serial}


def _lists_in(query: sa.TextClause) -> set[str]:
    return set(re.findall(r":(names|slugs)\b", query.text))


def _term_slug(name: str) -> str:
    return slug_of(html.unescape(name), _TERM_SLUG_CHARACTERS) or _unique_slug(name)


def _unique_slug(name: str) -> str:
    """Return a slug for a term whose own is taken, as many Chinese words share their pinyin."""
    words = slug_of(html.unescape(name), _TERM_SLUG_CHARACTERS) or "term"
    return f"{words}-{zlib.crc32(name.encode()) % 16**5:05x}"


@dataclass
class PostValues(ColumnValues):
    """Also fills the placeholders that stand for shared rows, making those at their first use."""

    terms: TermStore = field(kw_only=True)
    item: Item = field(default_factory=dict)

    def of_item(self, item: Item) -> "PostValues":
        """Return the values for the row of one tag, custom field or file."""
        return replace(self, item=item)

    def category(self) -> QueryRow:
        return self.terms.category(self) or super().category()

    @property
    def has_tags(self) -> bool:
        """Whether the article gets any tag from the CMS's table of tags."""
        return "tags" in self.article.post.details and bool(self.tags)

    @cached_property
    def tags(self) -> list[Item]:
        return self.terms.tags(self)

    @cached_property
    def media(self) -> dict[str, object]:
        return self.terms.media(self)

    def _field(self, field: Placeholder, column: Column) -> object:
        match field.name:
            case "tag_ids":
                ids = [str(tag["term.id"]) for tag in self.tags]
                braced = "".join(f"{{{each}}}" for each in ids)
                return (braced if field.is_formatted else ",".join(ids)) or None
            case "cover_id":
                cover = self.article.cover_file
                return self.media.get(cover.path) if cover else None
            case "field.value" | "file.title":
                return self.stored(self.item[field.name], column)
            case name if name in self.item:
                return php.serialize(self.item[name]) if field.is_formatted else self.item[name]
            case name if name.startswith("row."):
                raise ConfigError(_NOT_IN_TABLE(name=name))
            case _:
                return super()._field(field, column)
