"""Reading what WordPress holds of a post beside its text: date, author, terms and so on."""

from collections.abc import Collection, Iterable
from datetime import UTC, datetime
from html import unescape
from typing import Any

from freshcrawl.batching import batched
from freshcrawl.targets.remote.wordpress import WordPressTarget
from freshcrawl.targets.remote.wordpress_api import PAGE

_FIELDS = "id,date_gmt,author,categories,tags,excerpt.raw,featured_media,meta"


class WordPressFields:
    """Reads the fields of `Article` as editors have left them, as StoredFields does from tables."""

    def __init__(self, target: WordPressTarget) -> None:
        self._api, self._outbox = target.api, target.outbox

    def read(self, ids: Collection[int]) -> dict[int, dict[str, Any]]:
        """A post whose write still waits gives no field, since it may be only the first draft."""
        with self._outbox.reading():
            waiting = {entry.id for entry in self._outbox.entries()}.intersection(ids)
            return {each: {} for each in waiting} | self._read(set(ids) - waiting)

    def _read(self, ids: Collection[int]) -> dict[int, dict[str, Any]]:
        # Only the context `edit` tells a written excerpt, and it lacks what the user may not edit.
        context = "edit" if self._api.may("edit_others_posts") else "view"
        posts = self._items("posts", ids, _FIELDS, status="any,trash", context=context)
        authors = self._values("users", "name", (post["author"] for post in posts))
        covers = self._values("media", "source_url", (p.get("featured_media") for p in posts))
        categories, tags = (
            self._values(route, "name", (each for post in posts for each in post.get(route, ())))
            for route in ("categories", "tags")
        )
        found = {}
        for post in posts:
            date, excerpt = post["date_gmt"], (post.get("excerpt") or {}).get("raw")
            fields = found[post["id"]] = {
                "published_at": date and datetime.fromisoformat(date).replace(tzinfo=UTC),
                "author": authors.get(post["author"]),
                "category": next(map(categories.get, post.get("categories", ())), None),
                "tags": [tags[each] for each in post.get("tags", ()) if each in tags],
                "cover": covers.get(post.get("featured_media")),
            }
            if excerpt is not None:
                fields["summary"] = unescape(excerpt) or None
            meta = (post.get("meta") or {}).items()
            if extra := {name: value for name, value in meta if value and name[0] != "_"}:
                fields["extra"] = extra
        return found

    def _values(self, route: str, key: str, ids: Iterable[int | None]) -> dict[int | None, str]:
        items = self._items(route, set(filter(None, ids)), f"id,{key}")
        return {item["id"]: unescape(item[key]) for item in items}

    def _items(self, route: str, ids: Collection[int], fields: str, **query: str) -> list[Any]:
        wanted, items = sorted(ids), []
        for some in batched(wanted, PAGE):
            include = ",".join(map(str, some))
            items += self._api.get(route, include=include, per_page=PAGE, _fields=fields, **query)
        return items
