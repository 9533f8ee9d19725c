"""What a profile's queries find in the CMS: categories, authors and the site's own settings."""

import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, timedelta, timezone, tzinfo
from html import unescape
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from freshcrawl.database.connection import Database
from freshcrawl.errors import ConfigError
from freshcrawl.targets.sql.layout import TableLayout
from freshcrawl.targets.sql.profile import Lookup, Site
from freshcrawl.wording import did_you_mean, one_line

Record = Mapping[str, object]

# A crawl may run for months, while editors delete categories and change the time zone.
_KEEP_SECONDS = 60


class Lookups:
    def __init__(self, database: Database, layout: TableLayout) -> None:
        self._database = database
        self._layout = layout
        self._indexes: dict[str, dict[str | None, Record]] = {}
        self._expiry = 0.0

    def find(self, kind: str, wanted: str | None = None) -> Record:
        """Return the `category` or `author` with that id or name, or the `site`.

        Raises ConfigError if the CMS has none such.
        """
        if (record := self._match(kind, wanted)) is None:
            self._indexes.pop(kind)  # it may have been added a moment ago
            if (record := self._match(kind, wanted)) is None:
                raise self._unknown(kind, wanted)
        return record

    def author(self, byline: str | None) -> Record:
        """Return the user that `byline` names, or the default: most bylines are no user's name."""
        return self._match("author", byline) or self.find("author")

    def zone(self) -> tzinfo:
        """Return the time zone that the CMS keeps its local times in."""
        site = self.find("site")
        with suppress(ZoneInfoNotFoundError, ValueError, OSError):
            return ZoneInfo(str(site.get("timezone") or ""))
        with suppress(ValueError):
            return timezone(timedelta(hours=float(str(site.get("utc_offset")))))
        return UTC

    def _match(self, kind: str, wanted: str | None) -> Record | None:
        if time.monotonic() > self._expiry:
            self._indexes.clear()
            self._expiry = time.monotonic() + _KEEP_SECONDS
        lookup: Lookup | Site = getattr(self._layout.profile, kind)
        name = wanted or getattr(lookup, "default", None)
        if lookup.query is None and kind != "site":
            return {"id": name, "name": name}
        if kind not in self._indexes:
            self._indexes[kind] = self._index(kind, lookup)
        return self._indexes[kind].get(None if name is None else _folded(name))

    def _index(self, kind: str, lookup: Lookup | Site) -> dict[str | None, Record]:
        """Return the records by id, else name, else alias, and the default under None."""
        records = self.records(lookup.query)
        if kind == "site":
            return {None: records[0] if records else lookup.fallback}
        if records and not {"id", "name"} <= records[0].keys():
            profile = self._database.target.profile
            raise ConfigError(f"{profile}: {kind}.query: should select id and name")
        if not records and lookup.fallback:
            records = [lookup.fallback]
        index: dict[str | None, Record] = {None: records[0]} if records else {}
        for column in ("id", "name", "alias"):
            for record in records:
                if record.get(column) is not None:
                    index.setdefault(_folded(record[column]), record)
        return index

    def _unknown(self, kind: str, wanted: str | None) -> ConfigError:
        names = {str(each["name"]) for each in self._indexes[kind].values() if each.get("name")}
        name = str(wanted or getattr(self._layout.profile, kind).default or "for articles")
        advice = did_you_mean(name, names) if names else "add one in its back office"
        return ConfigError(one_line(f"The CMS has no {kind} {name!r}; {advice}"))

    def records(self, query: str | None) -> list[Record]:
        """Return the rows of one of the profile's queries."""
        with self._database.reading() as connection:
            return [
                {name.lower(): value for name, value in row.items()}
                for statement in self._layout.statements(query)
                for row in connection.execute(statement).mappings()
            ]


def _folded(name: object) -> str:
    return unescape(str(name)).strip().casefold()
