"""The target that posts each article to a publishing script (发布接口).

A script can only add a post, and shows nothing of the site. So the rows of this target are the
articles as they were sent, under ids of our own. A post is sent at most once: its attempt is
committed first, and if the script does not confirm it, a person is asked.
"""

import json
import secrets
import time
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, replace
from datetime import UTC, datetime
from typing import NoReturn

from freshcrawl.dedup.article import Article
from freshcrawl.dedup.text import text_of
from freshcrawl.errors import CmsError, ConfigError, FreshcrawlError
from freshcrawl.messages import Template, reasons
from freshcrawl.targets.base import BATCH, CANNOT_CHANGE, PostState, Row
from freshcrawl.targets.remote.client import SiteClient
from freshcrawl.targets.remote.outbox import Outbox, OutboxEntry, RemoteTarget
from freshcrawl.targets.remote.script_api import ScriptApi
from freshcrawl.targets.remote.script_profile import ScriptProfile
from freshcrawl.targets.remote.wordpress_names import NO_CATEGORY, folded
from freshcrawl.targets.slugs import slug_of
from freshcrawl.targets.sql.fields import SUMMARY_CHARACTERS
from freshcrawl.targets.sql.reader import batches
from freshcrawl.wording import did_you_mean, one_line

_SENT_STATES = (PostState.PUBLISHED, PostState.DRAFT)  # in any other, an article stays with us
_MAX_UNCONFIRMED = 5  # in a row, after which the profile is probably wrong
_PROBE_SECONDS = 300  # for which a login and the categories are trusted
_EARLIEST = datetime(1970, 1, 2, tzinfo=UTC)
# A live worker takes the lock again within this time of committing its attempt.
ATTEMPT_SECONDS = 2.0

_NO_DRAFTS = Template(
    "script_has_no_drafts",
    "The publishing script cannot take a draft; remove cms.draft from the source, "
    "or give the script's profile a draft in [status]",
)
_NO_PLACE = Template(
    "script_has_no_place",
    "The publishing script's profile has no field for {name}; add one, or remove cms.{key}",
)
_KEEPS_UNCONFIRMED = Template(
    "script_keeps_unconfirmed",
    "The publishing script {site} confirmed none of the last {count} posts; "
    "see `freshcrawl review` for its answers, and check `success` in its profile",
)


class SentReader:
    """A `RowReader` of the articles that were given to the script."""

    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox

    def read(self, article_id: int) -> Row | None:
        return next(iter(self.read_many([article_id])), None)

    def read_many(self, ids: Iterable[int]) -> list[Row]:
        return [
            Row(post_id, post["title"], post["content"], post["url"], PostState(post["state"]))
            for batch in batches(sorted(set(ids)))
            for post_id, post in sorted(self._outbox.sent(batch).items())
        ]

    def scan(self, after: int = 0, limit: int = BATCH) -> list[Row]:
        return self.read_many(self.ids(after, limit))

    def ids(self, after: int = 0, limit: int = BATCH) -> list[int]:
        lines = self._outbox.run(
            "SELECT id FROM @sent WHERE id > ? ORDER BY id LIMIT ?", after, limit
        )
        return [line[0] for line in lines]

    def count(self, after: int = 0) -> int:
        lines = self._outbox.run("SELECT COUNT(*) FROM @sent WHERE id > ?", after)
        return sum(line[0] for line in lines)

    def highest_id(self) -> int:
        return sum(line[0] or 0 for line in self._outbox.run("SELECT MAX(id) FROM @sent"))


class ScriptTarget(RemoteTarget):
    """A `Target`. Opening it sends no request. Write to it only inside `transaction`."""

    name = "sent_articles"
    stored_fields: frozenset[str] = frozenset()
    reuses_ids = True
    can_unpublish = can_update = False

    def __init__(self, client: SiteClient, outbox: Outbox, profile: ScriptProfile) -> None:
        super().__init__(client, outbox, profile.text)
        self.api = ScriptApi(client, profile)
        self.rows = SentReader(outbox)
        self.profile = profile
        self._categories: dict[str, str] | None = None
        self._probe_due = 0.0
        self._unconfirmed = 0

    def backup(self, name: str) -> NoReturn:
        raise ConfigError(CANNOT_CHANGE())

    def update(self, article_id: int, article: Article, clear: Collection[str] = ()) -> NoReturn:
        raise ConfigError(CANNOT_CHANGE())

    def delete(self, ids: Iterable[int]) -> NoReturn:
        raise ConfigError(CANNOT_CHANGE())

    def reads_as(self, state: PostState) -> PostState:
        return state

    def check_names(self, category: str | None, author: str | None) -> None:
        for key, given in (("category", category), ("author", author)):
            if given and not self.profile.uses(key):
                raise ConfigError(_NO_PLACE(name=f"{{{key}}}", key=key))
        if category:
            with self.outbox.reading():
                self._category(category)

    def insert(
        self, article: Article, state: PostState = PostState.PUBLISHED, above: int = 0
    ) -> Row:
        if article.draft and self.profile.status.draft is None:
            raise ConfigError(_NO_DRAFTS())
        self._probe()  # so that a script which is down or refuses us is given nothing
        post_id = max(above, self.rows.highest_id()) + 1
        title, content = self.preview(article)
        request = {
            "values": self._values(article),
            "article": asdict(replace(article, credit=None)),  # its content has the credit
        }
        self.outbox.keep(post_id, title=title, content=content, url=article.url, state=state)
        if state in _SENT_STATES:
            self.outbox.put(OutboxEntry(post_id, request))
        else:
            self.outbox.keep(post_id, unsent=request)
        return Row(post_id, title, content, article.url, state)

    def set_source_url(self, article_id: int, url: str) -> None:
        if self.rows.read(article_id):
            self.outbox.keep(article_id, url=url)

    def set_state(self, article_id: int, state: PostState) -> None:
        post = self.outbox.sent([article_id]).get(article_id)
        if post is None or post["state"] == state:
            return
        if not (request := post.get("unsent")):
            raise ConfigError(CANNOT_CHANGE())
        if state in _SENT_STATES:
            self.outbox.put(OutboxEntry(article_id, request))
            request = None
        self.outbox.keep(article_id, state=state, unsent=request)

    def _escaped(self, text: str) -> str:
        return super()._escaped(_replaced(text, self.profile.replace))

    def _probe(self) -> None:
        if time.monotonic() >= self._probe_due:
            self.api.probe()
            self._categories = self.api.categories()
            self._probe_due = time.monotonic() + _PROBE_SECONDS

    def _category(self, wanted: str) -> str:
        """Return what the script takes for a category's id or name, or raise ConfigError."""
        self._probe()
        if self._categories is None or wanted in self._categories.values():
            return wanted
        if found := self._listed(wanted):
            return found
        if wanted.isdecimal() and not any(map(str.isdecimal, self._categories.values())):
            return wanted  # the list has no ids
        advice = did_you_mean(wanted, self._categories)
        raise ConfigError(one_line(NO_CATEGORY(name=repr(wanted), advice=advice)))

    def _listed(self, name: str) -> str | None:
        listed = (self._categories or {}).items()
        return next((value for each, value in listed if folded(each) == folded(name)), None)

    def _category_of(self, article: Article) -> str:
        if name := article.post.category:
            if found := self._listed(name):
                return found
            # A script would take a number for an id, and a comma for the end of a name.
            is_plain = not name.isdecimal() and "," not in name
            if article.post.create_category and self.profile.makes_categories and is_plain:
                return self._escaped(name)
        return self._category(article.category) if article.category else ""

    def _values(self, article: Article) -> dict[str, str]:
        """Return the value of each placeholder that comes from the article."""
        title, content = self.preview(article)
        details = {name: getattr(article, name) for name in article.post.details}
        separator, summary = self.profile.tag_separator, details.get("summary") or ""
        in_tags = {separator: " ", **self.profile.replace_in_tags}
        texts = {
            "title": title,
            "author": article.author or "",
            "tags": separator.join(_replaced(tag, in_tags) for tag in details.get("tags", ())),
            "source_summary": summary,
            "summary": summary or " ".join(text_of(content).split())[:SUMMARY_CHARACTERS],
            "source_category": article.source_category or "",
        }
        for name, value in article.extra.items():
            is_text = isinstance(value, str)
            texts[f"extra.{name}"] = value if is_text else json.dumps(value, ensure_ascii=False)
        cover = article.cover_file
        return {name: self._escaped(text) for name, text in texts.items()} | {
            "content": content,
            "source_url": article.url or "",
            "slug": slug_of(title) if self.profile.uses("slug") else "",
            "category": self._category_of(article),
            "cover": (cover and cover.link) or details.get("cover") or "",
            **self._dates(article),
        }

    def _dates(self, article: Article) -> dict[str, str]:
        now = datetime.now(UTC)
        date = article.released_at or article.published_at or now
        # A CMS hides an article that is dated in the future.
        date = min(max(date if date.tzinfo else date.replace(tzinfo=UTC), _EARLIEST), now)
        local = date.astimezone(self.profile.timezone)
        return dict.fromkeys(("date", "date:local"), f"{local:%Y-%m-%d %H:%M:%S}") | {
            "date:utc": f"{date.astimezone(UTC):%Y-%m-%d %H:%M:%S}",
            "date:unix": str(int(date.timestamp())),
            "date:local_unix": str(int(local.replace(tzinfo=UTC).timestamp())),
        }

    def deliver(self) -> None:
        """A post that the script does not confirm stays in the outbox, with its `problem`."""
        waiting = "SELECT id, attempt FROM @outbox WHERE problem IS NULL ORDER BY id"
        for post_id, attempt in self.outbox.run(waiting):
            if attempt is None:
                self._deliver(post_id)
            else:
                self._give_up(post_id, attempt)

    def _give_up(self, post_id: int, attempt: int) -> None:
        """Leave to a person the attempt of a process that was killed. It may have been sent."""
        with self.outbox.db.locked():  # a live worker holds the lock while it sends
            if self.outbox.entry(post_id) is None:
                return
        time.sleep(ATTEMPT_SECONDS)
        with self.outbox.db.locked():
            entry = self.outbox.entry(post_id)
            if entry and entry.attempt == attempt and not entry.problem:
                problem = reasons.UNCONFIRMED(answer=reasons.STOPPED_WHILE_SENDING())
                self.outbox.put(replace(entry, problem=problem))

    def _deliver(self, post_id: int) -> None:
        with self.outbox.db.locked():
            entry = self.outbox.entry(post_id)
            if entry is None or entry.attempt is not None:
                return  # another worker has taken it
            self._probe()
            attempted = replace(entry, attempt=secrets.randbits(63))
            self.outbox.put(attempted)
        with self.outbox.db.locked():
            if self.outbox.entry(post_id) != attempted:
                return
            failure = self._send(attempted)
        if failure:
            raise failure

    def _send(self, entry: OutboxEntry) -> FreshcrawlError | None:
        """Return an error in place of raising it, since the result must be committed first."""
        row, status = self.rows.read(entry.id), self.profile.status
        is_draft = row is not None and row.state is PostState.DRAFT
        values = entry.request["values"] | {
            "status": status.draft if is_draft else status.published
        }
        try:
            problem = self.api.post(values)
        except FreshcrawlError as error:
            self._probe_due = 0.0
            self.outbox.put(replace(entry, attempt=None))
            return error
        if problem is None:
            self._unconfirmed = 0
            self.outbox.remove(entry.id)
            if self.api.last_link:
                self.outbox.keep(entry.id, link=self.api.last_link)
            return None
        self.outbox.put(replace(entry, problem=problem))
        self._probe_due = 0.0
        self._unconfirmed += 1
        if self._unconfirmed < _MAX_UNCONFIRMED:
            return None
        return CmsError(_KEEPS_UNCONFIRMED(site=str(self.client.site), count=self._unconfirmed))


def _replaced(text: str, replacements: Mapping[str, str]) -> str:
    for old, new in replacements.items():
        text = text.replace(old, new)
    return text
