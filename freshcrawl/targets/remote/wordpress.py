"""The target that publishes through WordPress's REST API.

The API cannot tell a repeated request from a new one, so a new post is made in two steps. A draft
with a reserved slug gets the id, and a write in the outbox then makes it the post. Repeating the
first step leaves only a spare draft, which no reader sees and which is deleted. Repeating the
second changes nothing.
"""

import logging
import time
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from datetime import UTC, datetime

from freshcrawl.database.errors import RefusedValue
from freshcrawl.dedup.article import Article
from freshcrawl.dedup.post import custom_field_names
from freshcrawl.errors import CmsError, ConfigError, FreshcrawlError
from freshcrawl.messages import Template, message_of
from freshcrawl.targets.base import PostState, Row
from freshcrawl.targets.remote.client import SiteClient
from freshcrawl.targets.remote.outbox import Json, Outbox, OutboxEntry, RemoteTarget
from freshcrawl.targets.remote.wordpress_api import PAGE, WordPressApi, WordPressError
from freshcrawl.targets.remote.wordpress_media import upload_files, with_library_links
from freshcrawl.targets.remote.wordpress_names import WordPressNames
from freshcrawl.targets.remote.wordpress_reader import (
    POST_FIELDS,
    RESERVED,
    WordPressReader,
    is_reserved,
    state_of,
    still_due,
    stored_digest,
)
from freshcrawl.targets.slugs import slug_of
from freshcrawl.targets.sql.profile import load_profile

logger = logging.getLogger(__name__)

_STATUSES = {
    PostState.PUBLISHED: "publish",
    PostState.PENDING: "pending",
    PostState.TRASHED: "trash",
}
# For each detail, its field in the API and the value that empties it.
_DETAILS: dict[str, tuple[str, object]] = {
    "tags": ("tags", []),
    "summary": ("excerpt", ""),
    "cover": ("featured_media", 0),
}
_EARLIEST = datetime(1970, 1, 2, tzinfo=UTC)
_FAILED_RETRY_SECONDS = 600

_MAY_NOT_PUBLISH = Template(
    "wordpress_may_not_publish",
    "The WordPress user {user} may not publish and edit posts; give that user the role Editor",
)
_NOT_OWN_POST = Template(
    "wordpress_not_own_post",
    "The WordPress user {user} may not change post {id}, which is another user's; "
    "give {user} the role Editor",
)


class WordPressTarget(RemoteTarget):
    """A `Target`. Opening it logs in. Write to it only inside `transaction`."""

    name = "wordpress"
    stored_fields: frozenset[str] = frozenset()
    reuses_ids = False
    can_unpublish = can_update = True

    def __init__(self, client: SiteClient, outbox: Outbox) -> None:
        super().__init__(client, outbox, load_profile("wordpress").text)
        self.api = api = WordPressApi(client)
        if not (api.may("publish_posts") and api.may("edit_published_posts")):
            raise ConfigError(_MAY_NOT_PUBLISH(user=api.user["username"]))
        self.rows = WordPressReader(api, outbox, self._recorded)
        self._names = WordPressNames(api)
        self._just_written: set[int] = set()  # whose posts need no second look before delivery
        self._spare_drafts = 1  # how many there may be; a killed process may have left one
        self._retry_due = 0.0
        self._unknown_fields: set[str] = set()

    def _recorded(self, after: int, limit: int) -> list[int]:
        statement = "SELECT row_id FROM @records WHERE row_id > ? ORDER BY row_id LIMIT ?"
        return [line[0] for line in self.outbox.run(statement, after, limit)]

    @contextmanager
    def transaction(self) -> Iterator[bool]:
        with super().transaction() as is_outermost:
            if is_outermost:
                self._just_written.clear()
            with self.rows.caching() if is_outermost else nullcontext():
                yield is_outermost

    def backup(self, name: str) -> "DraftBackup":
        return DraftBackup(name, self.outbox, self.rows, self._queue)

    def reads_as(self, state: PostState) -> PostState:
        return state_of(_STATUSES.get(state, "draft"))

    def check_names(self, category: str | None, author: str | None) -> None:
        with self.outbox.reading():
            if category:
                self._names.category(category)
            if author:
                self._names.author(author)

    def insert(
        self, article: Article, state: PostState = PostState.PUBLISHED, above: int = 0
    ) -> Row:
        title, content = self.preview(article)
        fields: Json = {
            "status": _STATUSES.get(state, "draft"),
            "slug": slug_of(title),
            "ping_status": "closed",
        }
        if category := self._names.category_of(article):
            fields["categories"] = [category]
        if author := article.author and self._names.author_of(article.author):
            fields["author"] = author
        if date := _past_date(article):
            fields["date_gmt"] = date
        post = self._reserve(self._escaped(title), content)
        self.outbox.forget(post["id"])  # a site that was restored gives ids out again
        self._queue(post, fields | self._text_and_details(post, article, ()))
        return Row(post["id"], title, content, None, self.reads_as(state))

    def update(self, article_id: int, article: Article, clear: Collection[str] = ()) -> Row | None:
        if post := self._editable(article_id):
            self._queue(post, self._text_and_details(post, article, clear))
        return self.rows.read(article_id)

    def set_source_url(self, article_id: int, url: str) -> None:
        """The API has no place for it."""

    def set_state(self, article_id: int, state: PostState) -> None:
        row = self.rows.read(article_id)
        if row and row.state is not self.reads_as(state) and (post := self._editable(article_id)):
            self._queue(post, {"status": _STATUSES.get(state, "draft")})

    def delete(self, ids: Iterable[int]) -> None:
        """Make the posts drafts, which are no longer read once a backup has them."""
        for article_id in ids:
            self.set_state(article_id, PostState.DRAFT)

    def _editable(self, post_id: int) -> Json | None:
        post = self.rows.posts([post_id]).get(post_id)
        if post and post.get("is_read_only"):
            raise RefusedValue(_NOT_OWN_POST(user=self.api.user["username"], id=post_id))
        return post

    def _reserve(self, title: str, content: str) -> Json:
        """Make a draft. It has the text, so that a firewall refuses that before it is recorded."""
        fields = {"status": "draft", "slug": self._reserved_slug(), "title": title}

        def attempt() -> Json:
            self._spare_drafts += 1
            body = fields | {"content": content}
            post: Json = self.api.send("POST", "posts", {"_fields": POST_FIELDS}, body)[0]
            return post

        post = self.client.retrying(attempt)
        self.rows.note(post)
        return post

    def _reserved_slug(self) -> str:
        """It has the catalog's id, since another catalog's drafts are not ours to delete."""
        [(catalog_id,)] = self.outbox.run("SELECT amount FROM @facts WHERE name = 'id'")
        return f"{RESERVED}{catalog_id:016x}"

    def _text_and_details(self, post: Json, article: Article, clear: Collection[str]) -> Json:
        """Return the fields to write. A detail that the source has not changed is left out."""
        sent = self.outbox.sent([post["id"]]).get(post["id"], {})
        media = sent.get("media", {}) | upload_files(self.api, article, post["id"])
        old = sent.get("details", {})
        if article.cover and "cover" in article.post.details:
            clear = set(clear) - {"cover"}  # if the new one was not downloaded, the old one stays
        new = old | dict(_DETAILS[name] for name in clear if name in _DETAILS)
        new |= self._details(article, media)
        cleared = custom_field_names(clear)
        kept = {name: value for name, value in old.get("meta", {}).items() if name not in cleared}
        if (meta := kept | self._custom_fields(post.get("meta") or {}, article)) or cleared:
            new["meta"] = meta
        found = {"excerpt": post["excerpt"]["raw"], "featured_media": post.get("featured_media")}
        for name, value in found.items():
            if value and not old.get(name):  # it is an editor's
                new.pop(name, None)
        fields = {name: value for name, value in new.items() if value != old.get(name)}
        if "tags" in fields:  # those that an editor has added stay
            added = set(post.get("tags", ())).difference(old.get("tags", ()))
            fields["tags"] = sorted(added.union(new["tags"]))
        if "meta" in fields:
            fields["meta"] = dict.fromkeys(old.get("meta", ())) | new["meta"]
        title, content = self.preview(article)
        self.outbox.keep(
            post["id"], title=title, content=content, digest=None, media=media, details=new
        )
        return fields | {
            "title": self._escaped(title),
            "content": with_library_links(content, media),
        }

    def _details(self, article: Article, media: dict[str, Json]) -> Json:
        wanted = {name for name in article.post.details if getattr(article, name)}
        details: Json = {}
        if "tags" in wanted:
            details["tags"] = self._names.tags(article.tags)
        if "summary" in wanted:
            details["excerpt"] = self._escaped(article.summary or "")
        if "cover" in wanted and article.cover in media:
            details["featured_media"] = media[article.cover]["id"]
        return details

    def _custom_fields(self, registered: Json, article: Article) -> Json:
        """Return those of `extra` that the site has opened to the API. It ignores any other."""
        given = article.custom_fields
        for name in sorted(given.keys() - registered.keys() - self._unknown_fields):
            self._unknown_fields.add(name)
            logger.warning(
                "The custom field %r is left out: WordPress's API takes it only after "
                "register_post_meta() with show_in_rest",
                name,
            )
        return {
            name: self._escaped(str(value)) if isinstance(registered[name], str) else value
            for name, value in given.items()
            if name in registered and not name.startswith("_")
        }

    def _queue(self, post: Json, fields: Json) -> None:
        waiting = self.outbox.entry(post["id"])
        before = {
            "status": post["status"],
            "digest": stored_digest(post),
            "is_reserved": is_reserved(post),
        }
        fields = (still_due(waiting, post) if waiting else {}) | fields
        self.outbox.put(OutboxEntry(post["id"], {"fields": fields, "before": before}))
        self._just_written.add(post["id"])

    def deliver(self) -> None:
        """A write that fails stays in the outbox, and does not hold up the later ones."""
        condition = "problem IS NULL"
        if time.monotonic() >= self._retry_due:
            condition, self._retry_due = "1 = 1", time.monotonic() + _FAILED_RETRY_SECONDS
        waiting = self.outbox.run(f"SELECT id FROM @outbox WHERE {condition} ORDER BY id")
        for (post_id,) in waiting:
            self._deliver(post_id)
        if waiting and self._spare_drafts > 0:
            self._delete_spare_drafts()

    def _deliver(self, post_id: int) -> None:
        with self.outbox.db.locked():
            if (entry := self.outbox.entry(post_id)) is None:
                return  # another worker has sent it
            try:
                self._send(entry)
            except FreshcrawlError as error:
                self.outbox.put(replace(entry, problem=message_of(error)))
                failure = error
            else:
                self.outbox.remove(post_id)
                return
        if not (entry.problem or isinstance(failure, WordPressError)):
            raise failure
        logger.error("Post %s waits, and is sent again later: %s", post_id, failure)

    def _send(self, entry: OutboxEntry) -> None:
        fields, route = entry.request["fields"], f"posts/{entry.id}"
        if entry.id in self._just_written:
            self._just_written.remove(entry.id)
            self._spare_drafts -= entry.request["before"]["is_reserved"]
        else:
            post = self.rows.posts([entry.id]).get(entry.id)
            fields = still_due(entry, post) if post else {}
        trashes = fields.get("status") == "trash"  # which only DELETE does
        if changes := {k: v for k, v in fields.items() if not (trashes and k == "status")}:
            post = self.api.post(route, changes, _fields=POST_FIELDS)
            if "content" in changes:
                self.outbox.keep(entry.id, digest=stored_digest(post))
        if trashes:
            self._remove(entry.id, force=False)

    def _remove(self, post_id: int, force: bool) -> None:
        try:
            # Many hosts' firewalls refuse the method DELETE itself.
            self.api.post(f"posts/{post_id}", None, _method="DELETE", force=force, _fields="id")
        except WordPressError as error:
            if error.code not in ("rest_already_trashed", "rest_post_invalid_id"):
                raise

    def _delete_spare_drafts(self) -> None:
        """Under the lock no worker is between the two steps, so these belong to no article."""
        with self.outbox.db.locked():
            self._spare_drafts, ours = 0, self._reserved_slug()
            query = {"status": "draft", "orderby": "id", "per_page": PAGE, "_fields": "id,slug"}
            try:
                for post in self.api.get("posts", **query):
                    if post["slug"].startswith(ours) and not self.outbox.entry(post["id"]):
                        self._remove(post["id"], force=True)
            except CmsError as error:
                logger.warning("A spare draft may be left in WordPress: %s", error)


def _past_date(article: Article) -> str | None:
    """Return None for a post of this moment. WordPress would hide one dated in the future."""
    date = article.released_at or article.published_at
    date = date and (date if date.tzinfo else date.replace(tzinfo=UTC))
    if date is None or date >= datetime.now(UTC):
        return None
    return max(date, _EARLIEST).astimezone(UTC).replace(tzinfo=None).isoformat(timespec="seconds")


class DraftBackup:
    """A `Backup` whose posts stay in WordPress as drafts, with their comments and fields.

    The trash would be emptied after 30 days, and the API restores no comments from it.
    """

    def __init__(
        self, name: str, outbox: Outbox, rows: WordPressReader, queue: Callable[[Json, Json], None]
    ) -> None:
        self.name = name
        self._outbox = outbox
        self._rows = rows
        self._queue = queue

    def exists(self) -> bool:
        return bool(self.ids())

    def create(self) -> None:
        """It exists once it has a post."""

    def save(self, ids: Iterable[int]) -> None:
        for row in self._rows.read_many(ids):
            post = self._rows.posts([row.id])[row.id]
            self._outbox.keep(row.id, backup=self.name, status=post["status"])

    def ids(self) -> list[int]:
        lines = self._outbox.run("SELECT id FROM @sent WHERE backup = ? ORDER BY id", self.name)
        return [line[0] for line in lines]

    def restore(self, ids: Iterable[int]) -> list[int]:
        restored = []
        for post_id in sorted(set(ids).intersection(self.ids())):
            if post := self._rows.posts([post_id]).get(post_id):
                self._queue(post, {"status": self._outbox.sent([post_id])[post_id]["status"]})
                self._outbox.keep(post_id, backup=None)
                restored.append(post_id)
        return restored

    def drop(self) -> None:
        """It is gone once its last post is restored."""
