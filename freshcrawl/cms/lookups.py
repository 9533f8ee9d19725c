"""What a profile's queries find in the CMS: categories, authors and the site's own settings."""

import time
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, timedelta, timezone, tzinfo
from html import unescape
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from freshcrawl.cms.database import Database
from freshcrawl.cms.layout import Layout
from freshcrawl.cms.profile import Lookup
from freshcrawl.errors import ConfigError
from freshcrawl.wording import did_you_mean, one_line

Record = Mapping[str, object]

# A crawl may run for months, while editors delete categories and change the time zone.
_KEEP_SECONDS = 60


class Lookups:
    def __init__(self, database: Database, layout: Layout) -> None:
        self._database = database
        self._layout = layout
        self._found: dict[tuple[str, str | None], Record] = {}
        self._expiry = 0.0

    def find(self, kind: str, wanted: str | None = None) -> Record:
        """Return the `category` or `author` with that id or name, or the `site`.

        Raises ConfigError if the CMS has none such.
        """
        if time.monotonic() > self._expiry:
            self._found.clear()
            self._expiry = time.monotonic() + _KEEP_SECONDS
        if (kind, wanted) not in self._found:
            self._found[kind, wanted] = self._site() if kind == "site" else self._one(kind, wanted)
        return self._found[kind, wanted]

    def author(self, byline: str | None) -> Record:
        """Return the user that `byline` names, or the default: most bylines are no user's name."""
        try:
            return self.find("author", byline)
        except ConfigError:
            default = self._found["author", byline] = self.find("author")
            return default

    def zone(self) -> tzinfo:
        """Return the time zone that the CMS keeps its local times in."""
        site = self.find("site")
        with suppress(ZoneInfoNotFoundError, ValueError, OSError):
            return ZoneInfo(str(site.get("timezone") or ""))
        with suppress(ValueError):
            return timezone(timedelta(hours=float(str(site.get("utc_offset")))))
        return UTC

    def _site(self) -> Record:
        site = self._layout.profile.site
        return next(iter(self.records(site.query)), site.fallback)

    def _one(self, kind: str, wanted: str | None) -> Record:
        lookup: Lookup = getattr(self._layout.profile, kind)
        name = str(wanted).strip() if wanted else lookup.default
        if lookup.query is None:
            return {"id": name, "name": name}
        records = self.records(lookup.query)
        if not records and lookup.fallback and name in (None, str(lookup.fallback.get("id"))):
            return lookup.fallback
        if not records:
            raise ConfigError(f"The CMS has no {kind} for articles; add one in its back office")
        if not {"id", "name"} <= records[0].keys():
            raise ConfigError(
                f"{self._database.target.profile}: {kind}.query: should select id and name"
            )
        return records[0] if name is None else _choose(kind, str(name), records)

    def records(self, query: str | None) -> list[Record]:
        """Return the rows of one of the profile's queries."""
        with self._database.reading() as connection:
            return [
                {name.lower(): value for name, value in row.items()}
                for statement in self._layout.statements(query)
                for row in connection.execute(statement).mappings()
            ]


def _choose(kind: str, wanted: str, records: list[Record]) -> Record:
    for column in ("id", "name", "alias"):
        for record in records:
            if column in record and unescape(str(record[column])).casefold() == wanted.casefold():
                return record
    advice = did_you_mean(wanted, (str(record["name"]) for record in records))
    raise ConfigError(one_line(f"The CMS has no {kind} {wanted!r}; {advice}"))
