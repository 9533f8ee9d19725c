"""Which URLs belong to a source."""

from collections.abc import Iterable
from functools import lru_cache

from freshcrawl.config.source import MAX_URL_LENGTH, Source
from freshcrawl.extract.links import is_trap
from freshcrawl.frontier.page import page_id
from freshcrawl.patterns import SlowPatternError, UserPattern, compile_pattern
from freshcrawl.urls import site_of, url_key

_CACHED_LINKS = 20_000  # a site's navigation and its recent articles


class Scope:
    """A source's sites are the hosts of its start URLs and their subdomains, less `www.`."""

    def __init__(self, source: Source, this_year: int) -> None:
        self._name, self._year = source.name, this_year
        self._sites = {*map(site_of, source.named_urls), *source.links.hosts}
        self._articles, self._allow, self._deny = (
            [compile_pattern(pattern) for pattern in patterns]
            for patterns in (source.links.articles, source.links.allow, source.links.deny)
        )
        if source.login:
            from freshcrawl.extract.logins import ACCOUNT_ACTIONS

            self._deny.append(compile_pattern(ACCOUNT_ACTIONS))
        self.id_of_link = lru_cache(_CACHED_LINKS)(self._id_of_link)
        """Return the page id of a link that is to be followed, and None for any other."""

    def add_sites(self, sites: Iterable[str]) -> None:
        self._sites.update(sites)
        self.id_of_link.cache_clear()

    def is_on_site(self, url: str) -> bool:
        site = site_of(url)
        while site not in self._sites:
            _, dot, site = site.partition(".")
            if not dot:
                return False
        return True

    def is_denied(self, url: str) -> bool:
        return _matches(self._deny, url)

    def is_article(self, url: str) -> bool | None:
        """Return what the source's patterns say, or None if it has none."""
        return _matches(self._articles, url) if self._articles else None

    def admits(self, url: str) -> bool:
        """Whether the patterns let a page be fetched, wherever it is."""
        if self.is_denied(url):
            return False
        allowed = not self._allow or _matches(self._allow, url)
        return allowed or bool(self.is_article(url))

    def _id_of_link(self, url: str, anywhere: bool = False, is_feed: bool = False) -> int | None:
        try:
            if len(url) > MAX_URL_LENGTH or "@" in url.split("/", 3)[2]:
                return None
            if not (anywhere or self.is_on_site(url)) or is_trap(url, self._year):
                return None
            fits = not self.is_denied(url) if is_feed else self.admits(url)
            return page_id(self._name, url_key(url)) if fits else None
        except (ValueError, IndexError):
            return None


def _matches(patterns: list[UserPattern], url: str) -> bool:
    for pattern in patterns:
        try:
            if pattern.search(url):
                return True
        except SlowPatternError:
            # Only a failing match takes so long. `SourceWarnings` reports the pattern.
            continue
    return False
