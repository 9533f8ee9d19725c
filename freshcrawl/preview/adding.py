"""Samples a site for `add`, and returns its source file with previews and advice."""

import re
import tomllib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

from freshcrawl.config.config import Config
from freshcrawl.config.lists import placeholders_in
from freshcrawl.config.seeds import check_source
from freshcrawl.crawl.reading import SourceReader
from freshcrawl.errors import ConfigError, FreshcrawlError
from freshcrawl.extract.base import Unreadable
from freshcrawl.extract.directives import reservation
from freshcrawl.extract.inference import (
    shape_of,
)
from freshcrawl.messages import Template, codes_in, fetching, joined, located, message_of
from freshcrawl.messages.problems import EMPTY_PAGE
from freshcrawl.preview.fetcher import PageFetcher, Unusable
from freshcrawl.preview.preview import Preview, preview_response
from freshcrawl.preview.proposal import MIN_ARTICLES, Proposal, propose, real_articles
from freshcrawl.preview.sampling import Sample, SiteSample, SiteSampler
from freshcrawl.preview.source_text import source_text, start_urls
from freshcrawl.urls import site_of, without_credentials

PAGES_UNREAD = Template(
    "add.pages_unread",
    "{n:,} page could not be read: {problem}",
    "{n:,} pages could not be read: {problem}",
)
STARTS_AT_HOME = Template(
    "add.starts_at_home", "the address is an article's, so the source starts at the home page"
)
NO_ARTICLE = Template(
    "add.no_article",
    "no article among the {n:,} page read",
    "no article among the {n:,} pages read",
)
MORE_FAILED = Template("add.more_failed", "{summary}, and {failed} more failed: {problem}")
GIVE_A_LIST = Template(
    "add.give_a_list", "give a page that lists articles, or add --render if scripts make its links"
)
NEEDS_RENDER = Template("add.needs_render", "the page is empty, or needs JavaScript (add --render)")
CANNOT_WRITE = Template(
    "add.cannot_write", "{path}: cannot be written ({cause}); check FRESHCRAWL_SEEDS_DIR"
)

ONE_PAGE_ONLY = Template(
    "add.one_page_only",
    "no second page of the list {url} was found; if it has one, put {{page}} in its [[lists]]",
)
TRY_RENDER = Template(
    "add.try_render",
    "{url} has a button for more articles, and no list was found behind it; add --render, or "
    "write its [[lists]] by hand",
)
WRITE_A_LIST = Template(
    "add.write_a_list",
    "{url} has a button for more articles, and no list was found behind it; write its [[lists]] "
    "by hand",
)
MORE_LISTS = Template(
    "add.more_lists",
    "{n:,} more section was not searched for a pager; if its older articles do not arrive, copy "
    "the [[lists]] from `freshcrawl add SECTION --dry-run`",
    "{n:,} more sections were not searched for a pager; if their older articles do not arrive, "
    "copy the [[lists]] from `freshcrawl add SECTION --dry-run`",
)
IS_SERIAL = Template(
    "add.is_serial", "it is a novel site, so the file has [serial], and a crawl reads books"
)
NEEDS_LOGIN = Template(
    "add.needs_login",
    "the site shows teasers or a login page in place of articles; if you have an account, give "
    "the source a [login]",
)
_NEW_FILE = Template("add.new_file", "the new source file")
_IF_DOWN = Template(
    "add.if_down",
    "check the address in a browser, and try again later; if it opens there, check this "
    "machine's network and proxy",
)
_IF_FORBIDDEN = Template(
    "add.if_forbidden",
    "ask the site to allow the user agent freshcrawl, or give a feed that it allows",
)
_IF_REFUSED = Template(
    "add.if_refused",
    "check the address in a browser; if it opens there, the site may want a header, a cookie "
    "or a login",
)

SAMPLES = 3  # articles that are shown
_SAMPLE_PAGES = 4  # of one article; a gallery has a hundred


@dataclass(frozen=True)
class ProposedFile:
    """The text of a new source file, with the sample behind it and previews made under it."""

    text: str
    site: SiteSample
    proposal: Proposal
    samples: tuple[Preview, ...]
    notes: tuple[str, ...]

    def as_json(self) -> dict[str, Any]:
        """Return the result for `add --json`, less the suggestions that are in doubt."""
        patterns, selectors = self.proposal.patterns, self.proposal.selectors
        return {
            "text": self.text,
            "start_urls": start_urls(self.site),
            "feeds": [feed.url for feed in self.site.feeds],
            "lists": [each.keys for each in self.site.lists],
            "patterns": list(patterns.value) if patterns and not patterns.doubt else [],
            "selectors": {each.key: each.value for each in selectors if not each.doubt},
            "samples": [sample.as_json() for sample in self.samples],
            "notes": list(self.notes),
            "pages_seen": len(self.site.samples),
        }


def name_for(url: str) -> str:
    """Return the default name of the source for a site."""
    return re.sub(r"[^\w.]+", "-", site_of(url)).strip("-._")


async def draft_source(fetcher: PageFetcher, given: Mapping[str, Any]) -> ProposedFile:
    """Sample the site of the fetcher's source. Raises FreshcrawlError if it has no article."""
    name, (url,) = fetcher.reader.source.name, fetcher.reader.source.start_urls
    shown_url = without_credentials(url)
    try:
        site = await SiteSampler(fetcher, url).sample()
    except (Unusable, Unreadable) as error:
        raise FreshcrawlError(located(shown_url, _advised(message_of(error)))) from None
    if not (real_articles(site) or site.is_serial):
        raise FreshcrawlError(located(shown_url, _why_no_article(site)))
    proposal = Proposal(None, (), None) if site.is_serial else propose(site)
    text = source_text(name, site, proposal, given, Config.from_settings(fetcher.spider.settings))
    # The samples are read under the file's own text, so they show what a crawl will store.
    fetcher.reader = SourceReader(check_source(name, tomllib.loads(text), _NEW_FILE()))
    samples = [
        await preview_response(fetcher, each.doc.url, each.response, _SAMPLE_PAGES)
        for each in _typical_first(site)[:SAMPLES]
    ]
    notes: list[str] = [PAGES_UNREAD(n=n, problem=why) for why, n in site.problems.items()]
    reserved = [(each.doc.url, word) for each in site.articles if (word := reservation(each.doc))]
    notes += [fetching.SITE_RESERVES(url=page, word=word) for page, word in reserved[:1]]
    if site.start_url != url and site.start_url == urljoin(url, "/"):
        notes.insert(0, STARTS_AT_HOME())
    notes += [IS_SERIAL()] if site.is_serial else []
    notes += [NEEDS_LOGIN()] if site.barriers >= MIN_ARTICLES else []
    notes += _list_notes(site, is_rendered="render" in given)
    return ProposedFile(text, site, proposal, tuple(samples), tuple(notes))


def _list_notes(site: SiteSample, is_rendered: bool) -> list[str]:
    """Say where older articles may be out of a crawl's reach."""
    notes: list[str] = [
        ONE_PAGE_ONLY(url=without_credentials(each.keys["url"]))
        for each in site.lists
        if not (placeholders_in(each.keys) or "next" in each.keys)
    ]
    advice = WRITE_A_LIST if is_rendered else TRY_RENDER
    notes += [advice(url=page) for page in site.unread_pagers[:1]]
    return notes + ([MORE_LISTS(n=site.unread_sections)] if site.unread_sections else [])


def _typical_first(site: SiteSample) -> list[Sample]:
    """Return the articles, those with the site's commonest URL shapes first."""
    if site.is_serial:
        return [*site.books[:1], *site.chapters]
    sizes = Counter(map(shape_of, site.links.values()))
    return sorted(real_articles(site), key=lambda each: -sizes[shape_of(each.doc.url)])


def _why_no_article(site: SiteSample) -> str:
    seen = NO_ARTICLE(n=len(site.samples))
    if site.barriers:
        return joined(seen, NEEDS_LOGIN())
    if site.problems:
        ((problem, times),) = site.problems.most_common(1)
        return MORE_FAILED(summary=seen, failed=times, problem=_advised(problem))
    return joined(seen, GIVE_A_LIST())


def _advised(problem: str) -> str:
    """Advise the option of `add` where a problem advises a key of the source file, or nothing."""
    if problem == EMPTY_PAGE():
        return NEEDS_RENDER()
    codes = codes_in(problem)
    if codes & {"site_down", "site_fails"}:
        return joined(problem, _IF_DOWN())
    if "robots_forbids" in codes:
        return joined(problem, _IF_FORBIDDEN())
    return joined(problem, _IF_REFUSED()) if codes & {"http_status", "captcha"} else problem


def write_source(path: Path, text: str, *, overwrite: bool) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w" if overwrite else "x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise ConfigError(CANNOT_WRITE(path=str(path), cause=str(error.strerror))) from None
