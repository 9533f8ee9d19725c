"""Writes a source file for a site, from a sample of its pages.

Patterns and selectors are written as comments, for the operator to turn on. They are inferred from
what guessing finds, so they gain nothing on the sample. On the rest of the site a pattern would
exclude every article that it misses, and a selector would turn off the checks that guessing makes.
"""

import json
import re
import tomllib
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit

from freshcrawl.config.config import Config
from freshcrawl.config.lists import placeholders_in
from freshcrawl.config.prerequisites import uploads_files
from freshcrawl.config.seeds import check_source
from freshcrawl.crawl.reading import SourceReader
from freshcrawl.database.address import remote_site
from freshcrawl.errors import ConfigError, FreshcrawlError
from freshcrawl.extract.base import Extracted, Unreadable
from freshcrawl.extract.directives import reservation
from freshcrawl.extract.inference import (
    article_patterns,
    is_list_url,
    matches_any,
    shape_of,
    suggest_rules,
)
from freshcrawl.extract.reader import ArticleReader
from freshcrawl.extract.rules import Rules
from freshcrawl.messages import Template, codes_in, fetching, joined, located, message_of
from freshcrawl.messages.problems import EMPTY_PAGE
from freshcrawl.preview.fetcher import PageFetcher, Unusable
from freshcrawl.preview.preview import Preview, preview_response
from freshcrawl.preview.sampling import Sample, SiteSample, SiteSampler
from freshcrawl.targets.sql.profile import load_profile
from freshcrawl.terminal import worded
from freshcrawl.urls import site_of, without_credentials
from freshcrawl.wording import one_line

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

# The comments of the file, and the doubts that they name.
_TOO_FEW = Template("add.comment.too_few", "too few articles were seen")
_MISSES = Template("add.comment.misses", "it misses the article {url}")
_OMITS_COMMONEST = Template(
    "add.comment.omits_commonest", "it leaves out the site's commonest kind of page, such as {url}"
)
_OMITS_UNSEEN = Template(
    "add.comment.omits_unseen", "it leaves out pages that were not looked at, such as {url}"
)
_OMITS_SIBLING = Template(
    "add.comment.omits_sibling", "it leaves out {url}, which may be an article too"
)
_READS_OTHERWISE = Template(
    "add.comment.reads_otherwise", "it reads {url} otherwise than guessing does"
)
_MAY_LACK = Template(
    "add.comment.may_lack", "pages that were not looked at may lack it, such as {url}"
)
_EXAMPLE_ZONE = Template(
    "add.comment.example_zone", "it is only an example; the site's dates name no zone"
)
_CHECK_FIRST = Template("add.comment.check_first", "Check this first, as {doubt}:")
_FOUND_TOO = Template("add.comment.found_too", "A crawl finds this too: {url}")
_RUN_IT = Template(
    "add.comment.run_it",
    "Run it with `freshcrawl crawl {name}`. docs/sources.md describes every key.",
)
_TRY_IT = Template(
    "add.comment.try_it", "After an edit, try an article: freshcrawl preview URL --source {name}"
)
_DELAY = Template("add.comment.delay", "between two requests")
_SERIAL = Template("add.comment.serial", "books and their chapters; docs/serials.md")
_PATTERNS = Template(
    "add.comment.patterns",
    "Articles are recognised without a pattern. With one, only URLs that match are stored.",
)
_DENY = Template("add.comment.deny", "never fetched")
_SELECTORS = Template(
    "add.comment.selectors",
    'CSS, or XPath when it starts with "/". Turn one on only if its field is guessed wrong.',
)
_TAGS = Template("add.comment.tags", "and with them the summary, the cover and a readable slug")
_NEEDS_A_STEP = Template(
    "add.comment.needs_a_step", "a new one shows only after a step in the back office"
)
_OWN_CATEGORY = Template(
    "add.comment.own_category", "an article goes into a category named as at its source"
)
_CATEGORY = Template("add.comment.category", "for the articles that have none")
_NEEDS_IMAGES_URL = Template("add.comment.needs_images_url", "needs FRESHCRAWL_IMAGES_URL")
_ATTACHMENTS = Template("add.comment.attachments", "PDF and office files")
_NEW_FILE = Template("add.new_file", "the new source file")
_BOOK_CATEGORY = Template("add.book_category", "for a book whose own category the site lacks")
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
MIN_ARTICLES = 3  # fewer articles may agree by chance
_SELECTOR_SAMPLES = 8  # articles from which selectors are inferred; all are used to check them
_FIELDS = ("title", "content", "published")
_HAN, _NOT_CHINESE = re.compile("[一-鿿]"), re.compile("[ぁ-ヿ가-힣]")


_ABOUT_THE_SITE = re.compile(
    r"/(?:about|contact|privacy|terms|imprint|copyright|disclaimer|guanyu|gywm|lxwm|lianxi)"
    r"(?:[-_]?(?:us|me|policy|women))?(?:\.\w+|/|/index\.\w+)?$",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Suggestion:
    """A key of the source file with its proposed value."""

    key: str
    value: str | tuple[str, ...]
    doubt: str | None = None  # what in the sample speaks against it


@dataclass(frozen=True)
class Proposal:
    """The settings that a sample suggests for its site."""

    patterns: Suggestion | None
    selectors: tuple[Suggestion, ...]
    timezone: Suggestion | None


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


def propose(site: SiteSample) -> Proposal:
    """Infer the patterns, selectors and time zone, each with any reason to doubt it."""
    articles = real_articles(site)
    patterns = _patterns(site, articles)
    rules = suggest_rules([each.doc for each in articles[:_SELECTOR_SAMPLES]])
    selectors = tuple(
        Suggestion(key, selector, _selector_doubt(key, selector, site, patterns))
        for key in _FIELDS
        if (selector := getattr(rules, key))
    )
    return Proposal(patterns, selectors, _timezone([e.article for e in articles if e.article]))


def real_articles(site: SiteSample) -> list[Sample]:
    """Return the articles, less pages such as "About us", which only look like articles."""
    return [e for e in site.articles if not _ABOUT_THE_SITE.search(urlsplit(e.doc.url).path)]


def _patterns(site: SiteSample, articles: Sequence[Sample]) -> Suggestion | None:
    urls = [each.doc.url for each in articles if not is_list_url(each.doc.url)]
    others = [each.doc.url for each in site.samples if not each.article]
    patterns = article_patterns(urls, [*others, *filter(is_list_url, site.links.values())])
    if not patterns:
        return None
    left_out = [url for url in site.links.values() if not matches_any(patterns, url)]
    doubt = None
    if len(urls) < MIN_ARTICLES:
        doubt = _TOO_FEW()
    elif missed := next((url for url in urls if not matches_any(patterns, url)), None):
        doubt = _MISSES(url=missed)
    elif common := _commoner_kind(left_out, len(site.links) - len(left_out)):
        doubt = _OMITS_COMMONEST(url=common)
    elif unknown := _unseen(site, left_out):
        doubt = _OMITS_UNSEEN(url=unknown)
    elif sibling := _unmatched_like_article(urls, site, patterns):
        doubt = _OMITS_SIBLING(url=sibling)
    return Suggestion("articles", tuple(patterns), doubt)


def _commoner_kind(left_out: Sequence[str], matched: int) -> str | None:
    """Return a URL of a shape that outnumbers the matched URLs, as chapters outnumber books."""
    shapes = {url: shape_of(url) for url in left_out if not is_list_url(url)}
    sizes = Counter(shapes.values())
    return next((url for url, shape in shapes.items() if sizes[shape] > matched), None)


def _unseen(site: SiteSample, urls: Sequence[str]) -> str | None:
    """Return one of `urls` that has a shape of which no page was fetched."""
    tried = {shape_of(site.links[key]) for key in site.tried if key in site.links}
    return next((url for url in urls if shape_of(url) not in tried), None)


def _unmatched_like_article(
    articles: Sequence[str], site: SiteSample, patterns: Sequence[str]
) -> str | None:
    """Return an unfetched URL that has an article's shape and matches none of the patterns."""
    shapes = set(map(shape_of, articles))
    for key, url in site.links.items():
        if not matches_any(patterns, url) and key not in site.tried and shape_of(url) in shapes:
            return url
    return None


def _selector_doubt(
    key: str, selector: str, site: SiteSample, patterns: Suggestion | None
) -> str | None:
    if len(real_articles(site)) < MIN_ARTICLES:
        return _TOO_FEW()
    values: dict[str, Any] = {key: selector}
    reader = ArticleReader(Rules(**values))
    in_force = patterns.value if patterns and not patterns.doubt else ()
    for sample in site.samples:
        is_named = matches_any(in_force, sample.doc.url)
        if in_force and not is_named and not sample.is_later_page:
            continue  # a crawl would not read it as an article
        reading = reader.read(sample.doc, expect_article=is_named or sample.is_later_page)
        is_missed = reading.missed and not sample.is_later_page
        if is_missed or _stored(reading.article) != _stored(sample.article):
            return _READS_OTHERWISE(url=sample.doc.url)
    if key == "content" and (unknown := _unseen(site, list(site.links.values()))):
        return _MAY_LACK(url=unknown)
    return None


def _stored(article: Extracted | None) -> Extracted | None:
    return article and replace(article, found_by={})


def _timezone(articles: Sequence[Extracted]) -> Suggestion | None:
    dates = [each.published_at for each in articles if each.published_at]
    if all(date.tzinfo for date in dates):
        return None
    text = "".join(each.text for each in articles)
    # Mainland China, Hong Kong, Taiwan and Singapore all keep UTC+8.
    if len(_HAN.findall(text)) > max(len(text) / 3, 20 * len(_NOT_CHINESE.findall(text))):
        return Suggestion("timezone", "Asia/Shanghai")
    return Suggestion("timezone", "Europe/London", _EXAMPLE_ZONE())


def start_urls(site: SiteSample) -> list[str]:
    urls = [site.start_url, *site.list_heads, *(f.url for f in site.feeds if f.is_start)]
    return list(dict.fromkeys(filter(None, urls)))


def source_text(
    name: str,
    site: SiteSample,
    proposal: Proposal,
    given: Mapping[str, Any],
    config: Config,
    title: str = "",
) -> str:
    """Return the TOML. `given` holds the top-level keys that the operator chose."""
    found = [_comment(_FOUND_TOO(url=f.url)) for f in site.feeds if not f.is_start]
    lines = [
        *([_comment(title)] if title else []),
        _comment(_RUN_IT(name=name)),
        _comment(_TRY_IT(name=name)),
        "",
        *([f"start_urls = {_toml(start_urls(site))}"] if site.start_url else []),
        *found,
        *_lines([proposal.timezone], in_force=True),
        *(f"{key} = {_toml(value)}" for key, value in given.items()),
        f'# delay = "2s"  {_comment(_DELAY())}',
        "",
        *(line for each in site.lists for line in _list_lines(each.keys)),
        *([f"[serial]  {_comment(_SERIAL())}", ""] if site.is_serial else []),
        "[links]",
        _comment(_PATTERNS()),
        *_lines([proposal.patterns]),
        f"# deny = ['/tag/']  {_comment(_DENY())}",
        "",
        "[extract]",
        _comment(_SELECTORS()),
        *_lines(proposal.selectors),
        '# remove = [".ad"]',
        "",
        *_post_lines(config),
    ]
    return "\n".join(lines) + "\n"


def _post_lines(config: Config) -> list[str]:
    """Ask for as much of a whole post as works with these settings and with nobody watching."""
    # `config.cms` would make the data folder, which a dry run must not.
    is_remote = remote_site(config.cms_url or "") is not None
    if not is_remote and config.cms_profile.strip().lower() == "shipsay":
        # It has no tags, drafts or images, and its categories are fixed.
        return ["[cms]", f'# category = "其他"  {_comment(_BOOK_CATEGORY())}']
    needs_a_person = not is_remote and load_profile(config.cms_profile).category.after_create
    copies_images = config.images_url or uploads_files(config)
    return [
        "[cms]",
        f"tags = true  {_comment(_TAGS())}",
        f"# create_categories = true  {_comment(_NEEDS_A_STEP())}"
        if needs_a_person
        else f"create_categories = true  {_comment(_OWN_CATEGORY())}",
        f'# category = "News"  {_comment(_CATEGORY())}',
        "# draft = true",
        "",
        "[images]",
        "download = true"
        if copies_images
        else f"# download = true  {_comment(_NEEDS_IMAGES_URL())}",
        "",
        "[attachments]",
        f"# download = true  {_comment(_ATTACHMENTS())}",
    ]


def _list_lines(keys: Mapping[str, Any]) -> list[str]:
    # TOML has no null, and `json` may be given as text.
    values = {
        key: json.dumps(value, ensure_ascii=False)
        if "null" in _toml(value) and key == "json"
        else value
        for key, value in keys.items()
    }
    return ["[[lists]]", *(f"{key} = {_toml(value)}" for key, value in values.items()), ""]


def _lines(suggestions: Sequence[Suggestion | None], in_force: bool = False) -> list[str]:
    lines = []
    for each in filter(None, suggestions):
        setting = f"{each.key} = {_toml(each.value, short=True)}"
        if each.doubt:
            lines.append(_comment(_CHECK_FIRST(doubt=each.doubt)))
        lines.append(setting if in_force and not each.doubt else f"# {setting}")
    return lines


def _comment(text: str) -> str:
    return f"# {one_line(worded(text))}"


def _toml(value: Any, short: bool = False) -> str:
    """Write a value. URLs and selectors come from the site, and must stay inside their quotes."""
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{_toml(key)} = {_toml(value[key])}" for key in value) + " }"
    if isinstance(value, list | tuple):
        if short or len(value) == 1:
            return f"[{', '.join(map(_toml, value))}]"
        return "[\n" + "".join(f"    {_toml(each)},\n" for each in value) + "]"
    if (
        isinstance(value, str)
        and re.search(r'[\\"]', value)
        and "'" not in value
        and value.isprintable()
    ):
        return f"'{value}'"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
