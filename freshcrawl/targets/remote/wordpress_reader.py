"""Reads WordPress's posts through its REST API, as they will be once the outbox is empty.

WordPress filters what it is sent, and we swap the addresses of images. So a post whose text is
still what our last write left is read as the text that the gate gave, and any other as it is.
"""

import html
import time
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import lru_cache

from freshcrawl.batching import batched
from freshcrawl.dedup.text import key_of, text_of
from freshcrawl.targets.base import BATCH, PostState, Row
from freshcrawl.targets.remote.outbox import Json, Outbox, OutboxEntry
from freshcrawl.targets.remote.wordpress_api import PAGE, WordPressApi

RESERVED = "freshcrawl-reserved-"
"""How the slug begins of a draft that only holds the id of a post to come."""
POST_FIELDS = "id,slug,status,title.raw,content.raw,excerpt.raw,featured_media,tags,meta"

# A scheduled post counts, so that a copy of it is stopped before it appears.
_STATES = {
    "publish": PostState.PUBLISHED,
    "future": PostState.PUBLISHED,
    "pending": PostState.PENDING,
    "trash": PostState.TRASHED,
}
_ALL = "any,trash"
_LIST_SECONDS = 600.0  # for which the ids below the newest page are not listed again
_KEPT_RENDERED = 4 * BATCH


def state_of(status: str) -> PostState:
    return _STATES.get(status, PostState.DRAFT)


def is_reserved(post: Json) -> bool:
    return bool(post["status"] == "draft" and post["slug"].startswith(RESERVED))


def stored_digest(post: Json) -> int:
    """Return a hash of a post's title and content as WordPress has them."""
    return key_of(f"{post['title']['raw']}\0{post['content']['raw']}")


def still_due(entry: OutboxEntry, post: Json) -> Json:
    """Return the fields of a waiting write, less those that an editor has changed meanwhile.

    The write may have arrived already, in which case repeating it changes nothing.
    """
    fields, before = dict(entry.request["fields"]), entry.request["before"]
    if post["status"] != before["status"] or before["is_reserved"] != is_reserved(post):
        fields.pop("status", None)
    if "content" in fields and stored_digest(post) != before["digest"]:
        found = _words(post["title"]["raw"], post["content"]["raw"])
        if found != _words(fields["title"], fields["content"]):
            return {name: fields[name] for name in fields.keys() & {"status", "slug"}}
    return fields


def _words(title: str, content: str) -> str:
    return "".join((html.unescape(title) + text_of(content)).split())


class WordPressReader:
    """A `RowReader`. `recorded(after, limit)` gives the ids that the catalog has records of."""

    def __init__(
        self, api: WordPressApi, outbox: Outbox, recorded: Callable[[int, int], Iterable[int]]
    ) -> None:
        self._api = api
        self._outbox = outbox
        self._recorded = recorded
        self._ids: list[int] = []  # ascending, and complete from the first on
        self._older: Iterator[list[int]] | None = None
        self._list_expiry = 0.0
        self._posts: dict[int, Json | None] | None = None
        self._has_newest = False
        self._rendered: Callable[[int, str], Json] = lru_cache(_KEPT_RENDERED)(lambda *key: {})

    @contextmanager
    def caching(self) -> Iterator[None]:
        """Ask for no post twice within the block, which is one transaction."""
        self._posts, self._has_newest = {}, False
        try:
            yield
        finally:
            self._posts = None

    def note(self, post: Json) -> None:
        """Spare the transaction a request for a post that it has just made."""
        if self._posts is not None:
            self._posts[post["id"]] = post

    def read(self, article_id: int) -> Row | None:
        return next(iter(self.read_many([article_id])), None)

    def read_many(self, ids: Iterable[int]) -> list[Row]:
        wanted, rows = sorted(set(ids)), []
        with self._outbox.reading():
            for batch in batched(wanted, PAGE):
                posts, sent = self.posts(batch), self._outbox.sent(batch)
                entries = self._outbox.entries("id BETWEEN ? AND ?", batch[0], batch[-1])
                waiting = {entry.id: entry for entry in entries}
                rows += [_row(posts[n], sent.get(n, {}), waiting.get(n)) for n in sorted(posts)]
        return [row for row in rows if row]

    def posts(self, ids: Collection[int]) -> dict[int, Json]:
        """Return up to `PAGE` posts as WordPress has them now."""
        known = {} if self._posts is None else self._posts
        if missing := [each for each in ids if each > 0 and each not in known]:
            found = self._fetch(missing, status=_ALL, context="edit", _fields=POST_FIELDS)
            others = [each for each in missing if each not in found]
            if others and not self._api.may("edit_others_posts"):
                found |= self._as_shown(others)
            known |= dict.fromkeys(missing) | found
        return {each: post for each in ids if (post := known.get(each))}

    def _fetch(self, ids: list[int], **query: object) -> dict[int, Json]:
        found = self._api.get("posts", include=",".join(map(str, ids)), per_page=PAGE, **query)
        return {post["id"]: post for post in found}

    def _as_shown(self, ids: list[int]) -> dict[int, Json]:
        """Return other users' posts as readers see them, which is all that an Author may read."""
        posts = self._fetch(ids, _fields="id,slug,status,modified_gmt,title,content")
        for post in posts.values():
            # A plugin may add something else each time, which must not look like an edit.
            first = self._rendered(post["id"], post["modified_gmt"])
            for name in ("title", "content"):
                post[name] = first.setdefault(name, {"raw": post[name]["rendered"]})
            post["is_read_only"] = True
        return posts

    def scan(self, after: int = 0, limit: int = BATCH) -> list[Row]:
        rows: list[Row] = []
        with self._outbox.reading():
            while len(rows) < limit:
                # A post that the list lacked would be taken for deleted, so known ids are added.
                size = limit - len(rows)
                ids = sorted({*self.ids(after, size), *self._recorded(after, size)})[:size]
                rows += self.read_many(ids)
                if len(ids) < size:
                    break
                after = ids[-1]
        return rows

    def ids(self, after: int = 0, limit: int = BATCH) -> list[int]:
        with self._outbox.reading():
            self._list_down_to(after)
            start = bisect_right(self._ids, after)
            return self._ids[start : start + limit]

    def count(self, after: int = 0) -> int:
        with self._outbox.reading():
            self._list_down_to(after)
            removed = self._outbox.run("SELECT id FROM @sent WHERE backup IS NOT NULL")
            ids = self._ids[bisect_right(self._ids, after) :]
            return len(set(ids).difference(line[0] for line in removed))

    def highest_id(self) -> int:
        with self._outbox.reading():
            return next((ids[0] for ids in self._pages() if ids), 0)

    def _list_down_to(self, after: int) -> None:
        """List ids from the newest down, since the API cannot start at an id."""
        if self._posts is None or not self._has_newest:
            self._list_newest()
            self._has_newest = True
        lowest, older = self._ids[0] if self._ids else None, []
        try:
            while self._older and (lowest is None or lowest > after):
                if (ids := next(self._older, None)) is None:
                    self._older = None
                elif ids:
                    older += ids
                    lowest = ids[-1]
        except BaseException:
            self._list_expiry = 0.0  # a generator that has raised cannot go on
            raise
        if older:
            self._ids = sorted({*older, *self._ids})

    def _list_newest(self) -> None:
        pages = self._pages()
        newest = next(pages)[::-1]
        joins = bool(newest and self._ids) and newest[0] <= self._ids[-1]
        if joins and time.monotonic() < self._list_expiry:
            self._ids[bisect_right(self._ids, newest[0] - 1) :] = newest
        else:
            self._ids, self._older = newest, pages
            self._list_expiry = time.monotonic() + _LIST_SECONDS

    def _pages(self) -> Iterator[list[int]]:
        query = {"status": _ALL, "orderby": "id", "order": "desc", "_fields": "id,slug,status"}
        for page in self._api.pages("posts", **query):
            yield [post["id"] for post in page if not is_reserved(post)]


def _row(post: Json, sent: Json, entry: OutboxEntry | None) -> Row | None:
    due = still_due(entry, post) if entry else {}
    status: str = due.get("status") or post["status"]
    if (is_reserved(post) and not entry) or (sent.get("backup") and status in ("draft", "trash")):
        return None
    if "content" in due or sent.get("digest") == stored_digest(post):
        title, content = sent["title"], sent["content"]
    else:
        title, content = html.unescape(post["title"]["raw"]).strip(), post["content"]["raw"]
    return Row(post["id"], title, content, None, state_of(status))
