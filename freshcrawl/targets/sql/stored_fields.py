"""Reading back what the CMS's tables hold of an article beside its text: date, author and so on."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from html import unescape
from typing import Any

import sqlalchemy as sa

from freshcrawl.targets.sql.columns import Column, ColumnKind
from freshcrawl.targets.sql.fields import Lookups
from freshcrawl.targets.sql.layout import BoundTable
from freshcrawl.targets.sql.profile import DETAIL_PLACEHOLDERS, Placeholder
from freshcrawl.targets.sql.reader import as_text
from freshcrawl.targets.sql.target import SqlTarget

# The field of Article that each placeholder gives back. Of two for one field, the first counts.
_FIELD_OF = {
    "published": "published_at",
    "date": "published_at",
    "byline": "author",
    "author": "author",
    "category": "category",
    **DETAIL_PLACEHOLDERS,
}


class StoredFields:
    """Reads the columns that a profile fills from exactly one field, as editors have left them."""

    def __init__(self, target: SqlTarget) -> None:
        self._database, self._layout = target.database, target.layout
        self._lookups = Lookups(target.database, target.layout)
        self._is_escaped = self._layout.profile.text.escape_in_titles is not None
        self._names: dict[str, dict[str, str] | None] = {}
        self._columns = {
            bound: columns
            for bound in self._layout.bound_tables
            if (columns := list(_readable(bound)))
        }

    def read(self, ids: Collection[int]) -> dict[int, dict[str, Any]]:
        """Return the fields of one batch of articles. An empty column gives None."""
        cells = []
        with self._database.reading() as connection:
            for bound, columns in self._columns.items():
                selected = (bound.table.c[column.name] for column, _ in columns)
                query = sa.select(bound.id, *selected).where(bound.of_many)
                for row_id, *values in connection.execute(query, {"ids_": list(ids)}):
                    cells += [(row_id, *a, b) for a, b in zip(columns, values, strict=True)]
        found: dict[int, dict[str, Any]] = {row_id: {} for row_id in ids}
        for row_id, column, placeholder, stored in sorted(cells, key=lambda cell: _rank(cell[2])):
            fields, name = found[int(row_id)], _FIELD_OF[placeholder.name.partition(".")[0]]
            fields[name] = fields.get(name) or self._value(stored, column, placeholder)
        for name, by_id in self._shared(list(ids)).items():
            for row_id, fields in found.items():
                fields[name] = by_id.get(row_id)
        return found

    def _shared(self, ids: list[int]) -> dict[str, dict[int, Any]]:
        """Return the details that are rows of their own, by their names and the articles' ids."""
        layout = self._layout
        tags, extra = defaultdict[int, list[str]](list), defaultdict[int, Any](dict)
        found: dict[str, dict[int, Any]] = {}
        with self._database.reading() as connection:

            def rows(query: sa.TextClause) -> list[tuple[int, str]]:
                query = query.bindparams(sa.bindparam("ids", ids, expanding=True))
                return [(int(id), as_text(value)) for id, value in connection.execute(query)]

            for query in layout.statements(layout.profile.read.tags):
                found["tags"] = tags
                for row_id, tag in rows(query):
                    tags[row_id].append(self._plain(tag))
            for query in layout.statements(layout.profile.read.cover):
                found["cover"] = dict(rows(query))
            for _, (bound, *_) in layout.repeated:
                columns = [bound.column_of("field.name"), bound.column_of("field.value")]
                if not all(columns):
                    continue
                found["extra"], reserved = extra, layout.profile.fields.reserved
                selected = (bound.table.c[each.name] for each in columns if each)
                select = sa.select(bound.id, *selected).where(bound.of_many)
                for row_id, name, value in connection.execute(select, {"ids_": ids}):
                    if value is not None and not (reserved and reserved.search(as_text(name))):
                        extra[int(row_id)][self._plain(name)] = self._plain(value)
        return found

    def _plain(self, stored: Any) -> str:
        return unescape(as_text(stored)) if self._is_escaped else as_text(stored)

    def _value(self, stored: Any, column: Column, placeholder: Placeholder) -> Any:
        kind, _, attribute = placeholder.name.partition(".")
        if not stored:
            return None
        if _FIELD_OF[kind] == "published_at":
            return self._date(stored, placeholder)
        if isinstance(stored, dict | list):
            return stored
        text = as_text(stored)
        if kind == "extra" or column.kind is ColumnKind.JSON:
            with suppress(ValueError):
                return json.loads(text)
            return None
        if (
            kind in ("category", "author")
            and (names := self._names_by(kind, attribute)) is not None
        ):
            return names.get(text)
        text = unescape(text) if self._is_escaped and kind != "cover" else text
        return [tag.strip() for tag in text.split(",") if tag.strip()] if kind == "tags" else text

    def _date(self, stored: Any, placeholder: Placeholder) -> datetime | None:
        text = as_text(stored)
        try:
            if text.isdecimal():
                return datetime.fromtimestamp(int(text), UTC)
            moment = datetime.fromisoformat(text)
        except (ValueError, OverflowError, OSError):  # such as MySQL's 0000-00-00
            return None
        zone = self._lookups.zone() if placeholder.clock == "local" else UTC
        return moment.replace(tzinfo=moment.tzinfo or zone)

    def _names_by(self, kind: str, attribute: str) -> dict[str, str] | None:
        """Return the names of the categories or authors, or None if the column has the name."""
        key = f"{kind}.{attribute}"
        if key not in self._names:
            records = self._lookups.records(getattr(self._layout.profile, kind).query)
            names = {str(r.get(attribute or "id")): unescape(as_text(r["name"])) for r in records}
            self._names[key] = names if getattr(self._layout.profile, kind).query else None
        return self._names[key]


def _readable(bound: BoundTable) -> Iterator[tuple[Column, Placeholder]]:
    for column, template in [*bound.on_insert.items(), *bound.on_request.items()]:
        placeholder = template.pieces[0]
        if template.only_field and isinstance(placeholder, Placeholder):
            kind, dot, _ = placeholder.name.partition(".")
            is_whole = not dot or kind in ("category", "author")
            if kind in _FIELD_OF and is_whole and not placeholder.is_formatted:
                yield column, placeholder


def _rank(placeholder: Placeholder) -> tuple[int, bool, bool]:
    """An id is surer than another attribute, such as {category.parent}, and UTC than local time."""
    kind, dot, _ = placeholder.name.partition(".")
    return list(_FIELD_OF).index(kind), bool(dot), placeholder.clock == "local"
