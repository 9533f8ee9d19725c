"""Finds WordPress's categories, tags and users by name, and makes terms that are missing."""

import html
import logging
import time
from collections.abc import Iterable

from freshcrawl.dedup.article import Article
from freshcrawl.errors import ConfigError
from freshcrawl.messages import Template
from freshcrawl.targets.remote.outbox import Json
from freshcrawl.targets.remote.wordpress_api import WordPressApi, WordPressError
from freshcrawl.targets.slugs import slug_of
from freshcrawl.wording import did_you_mean, one_line

logger = logging.getLogger(__name__)

_KEEP_SECONDS = 300  # a crawl may run for months, while editors delete and rename terms

NO_CATEGORY = Template("no_such_category", "The CMS has no category {name}; {advice}")
_NO_AUTHOR = Template(
    "no_wordpress_author",
    "WordPress has no author {name} that the user {user} may publish as; "
    "check the name, and give {user} the role Editor",
)


def folded(name: object) -> str:
    """Return a name in the form in which names are compared."""
    return " ".join(html.unescape(str(name)).split()).casefold()


class WordPressNames:
    """Gives ids for names, with a cache."""

    def __init__(self, api: WordPressApi) -> None:
        self._api = api
        self._expiry = 0.0
        self._categories: list[Json] | None = None
        self._ids: dict[tuple[str, str], int | None] = {}

    def category_of(self, article: Article) -> int | None:
        """Return the id of a new post's category, or None for the site's default."""
        if name := article.post.category:
            if found := _first(self._all_categories(), name, ("name",)):
                return found
            if article.post.create_category and (made := self._term("categories", name)):
                return made
        return self.category(article.category) if article.category else None

    def category(self, wanted: str) -> int:
        """Return the id of the category with that id, name or slug, or raise ConfigError."""
        for _ in range(2):
            categories = self._all_categories()
            if found := _first(categories, wanted, ("id", "name", "slug")):
                return found
            self._categories = None  # it may have been added a moment ago
        advice = did_you_mean(wanted, (html.unescape(each["name"]) for each in categories))
        raise ConfigError(one_line(NO_CATEGORY(name=repr(wanted), advice=advice)))

    def tags(self, names: Iterable[str]) -> list[int]:
        return sorted({found for name in names if (found := self._term("tags", name))})

    def author(self, wanted: str) -> int:
        """Return the id of the user with that id or name, or raise ConfigError."""
        if found := self.author_of(wanted):
            return found
        user = self._api.user["username"]
        raise ConfigError(_NO_AUTHOR(name=repr(one_line(wanted, 60)), user=user))

    def author_of(self, byline: str) -> int | None:
        """Return None if the byline names no user, as most do not."""
        self._expire()
        key = ("users", folded(byline))
        if key not in self._ids:
            users = [self._api.user]
            if self._api.may("edit_others_posts"):
                query = {"include" if byline.isdecimal() else "search": byline}
                query |= {"context": "edit"} if self._api.may("list_users") else {"who": "authors"}
                users += next(self._api.pages("users", _fields="id,username,slug,name", **query))
            self._ids[key] = _first(users, byline, ("id", "username", "slug", "name"))
        return self._ids[key]

    def _all_categories(self) -> list[Json]:
        self._expire()
        if self._categories is None:
            pages = self._api.pages("categories", orderby="id", _fields="id,name,slug")
            self._categories = [category for page in pages for category in page]
        return self._categories

    def _term(self, route: str, name: str) -> int | None:
        self._expire()
        key = (route, folded(name))
        if key not in self._ids:
            self._ids[key] = self._find_or_make(route, name)
        return self._ids[key]

    def _find_or_make(self, route: str, name: str) -> int | None:
        escaped = html.escape(name, quote=False)  # as WordPress stores it
        # Given a new slug, WordPress would make a second term of the same name.
        for page in self._api.pages(route, search=escaped, orderby="id", _fields="id,name"):
            if found := _first(page, name, ("name",)):
                return found
        try:
            term = self._api.post(route, {"name": escaped, "slug": slug_of(name)}, _fields="id")
        except WordPressError as error:
            if error.code == "term_exists" and isinstance(error.data, dict):
                return int(error.data["term_id"])
            logger.warning("%r is not added to the %s: %s", one_line(name, 60), route, error)
            return None
        return int(term["id"])

    def _expire(self) -> None:
        if time.monotonic() > self._expiry:
            self._expiry = time.monotonic() + _KEEP_SECONDS
            self._categories, self._ids = None, {}


def _first(items: list[Json], wanted: str, keys: Iterable[str]) -> int | None:
    wanted = folded(wanted)
    matches = (item for key in keys for item in items if folded(item.get(key, "")) == wanted)
    return next((int(item["id"]) for item in matches), None)
