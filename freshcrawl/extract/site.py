"""Judges a site's doubtful pages by the facts of all its pages, taken in any order."""

import re
from collections import Counter, defaultdict
from typing import NamedTuple, Self
from urllib.parse import urlsplit
from zlib import crc32

from freshcrawl.extract.base import Doubt, Reading

MAX_STANDING_PAGES = 20  # more undated pages than this in one URL family are a manual
_MIN_DATED_POSTS = 3
_USUAL_STANDING_PAGES = 10  # undated pages that do not count against a site's dated ones
_MIN_REPEATS = 3  # titles over one text that make it the site's; two may be a reprint
_MIN_FAMILY = 2  # articles that show a URL family to be one of articles
_SITEMAP_OF_POSTS = re.compile(r"(?:post|news|article)(?!s-page)", re.I)


class PageFacts(NamedTuple):
    """What one page adds to the evidence. It is stored as a list, so add fields at the end."""

    is_dated: bool = False
    doubt: str | None = None  # a Doubt
    content_hash: int = 0
    title_hash: int = 0
    lists_posts: bool = False  # it is a feed, or a sitemap of posts
    is_kept: bool | None = None  # what was done with a doubtful page; None while it waits

    @classmethod
    def of(cls, reading: Reading) -> Self:
        """Return the facts of a page that is an article or may be one."""
        article = reading.article or reading.candidate
        assert article is not None
        hashes = (crc32(text.encode(errors="replace")) for text in (article.content, article.title))
        return cls(article.published_at is not None, reading.doubt, next(hashes), next(hashes))

    @classmethod
    def of_listing(cls, url: str, is_feed: bool) -> Self | None:
        """Most sitemaps name every page, and so say nothing of any page's kind."""
        names_posts = is_feed or _SITEMAP_OF_POSTS.search(url.rpartition("/")[2])
        return cls(lists_posts=True) if names_posts else None


def family_of(url: str) -> str:
    """Return what the URLs of one template share, such as `blog.example/posts/*.html`."""
    parts = urlsplit(url)
    *folders, name = parts.path.removesuffix("index.html").strip("/").split("/")
    shape = [re.sub(r"\d+", "#", folders[0]), *["*"] * (len(folders) - 1)] if folders else []
    extension = re.search(r"\.[a-z]{3,5}$", name)
    shape.append(f"*{extension[0] if extension else ''}" if name else "")
    keys = sorted(pair.partition("=")[0] for pair in parts.query.split("&"))
    return f"{parts.netloc}/{'/'.join(shape)}?{'&'.join(keys)}"


class SiteEvidence:
    """Add every page of a site, then ask which of the doubtful ones are articles."""

    def __init__(self) -> None:
        self.listed: set[int] = set()
        """The ids of the pages that a feed or a sitemap of posts names."""
        self._doubtful: dict[int, tuple[str, PageFacts]] = {}
        self._dated: Counter[str] = Counter()
        self._undated: Counter[str] = Counter()

    def add(self, id: int, url: str, facts: PageFacts) -> None:
        family = family_of(url)
        if facts.doubt:
            self._doubtful[id] = family, facts
        if facts.is_dated and facts.doubt in (None, Doubt.DETACHED):
            self._dated[family] += 1
        elif facts.doubt != Doubt.THIN:
            self._undated[family] += 1

    def verdicts(self) -> dict[int, bool]:
        """Return whether each doubtful page is to be stored, by its id."""
        titles: defaultdict[int, set[int]] = defaultdict(set)
        for _, facts in self._doubtful.values():
            titles[facts.content_hash].add(facts.title_hash)
        dated, undated = self._dated.total(), self._undated.total()
        has_dated_posts = dated >= _MIN_DATED_POSTS and undated <= dated + _USUAL_STANDING_PAGES
        return {
            id: len(titles[facts.content_hash]) < _MIN_REPEATS
            and self._is_article(id, family, facts, has_dated_posts)
            for id, (family, facts) in self._doubtful.items()
        }

    def _is_article(self, id: int, family: str, facts: PageFacts, has_dated_posts: bool) -> bool:
        if facts.doubt in (Doubt.HOME, Doubt.STANDING):
            return not has_dated_posts
        if facts.doubt == Doubt.DETACHED or id in self.listed:
            return True
        dated, undated = self._dated[family], self._undated[family]
        holds_articles = not has_dated_posts or dated > 0 or undated > MAX_STANDING_PAGES
        return holds_articles and (facts.doubt != Doubt.THIN or dated + undated >= _MIN_FAMILY)
