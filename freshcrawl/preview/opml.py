"""Makes a source of each feed in a reader's OPML export. Nothing is fetched."""

import html
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit
from xml.etree import ElementTree
from xml.parsers.expat import ErrorString

from freshcrawl.config.config import Config
from freshcrawl.config.seeds import check_name, readable_sources, source_files
from freshcrawl.config.source import start_url
from freshcrawl.errors import ConfigError
from freshcrawl.messages import Template, located, message_of
from freshcrawl.preview.adding import name_for
from freshcrawl.preview.proposal import Proposal
from freshcrawl.preview.sampling import SiteSample
from freshcrawl.preview.source_text import source_text
from freshcrawl.textfiles import read_text
from freshcrawl.urls import url_key, without_credentials

MAX_BYTES = 16 * 1024 * 1024
MAX_FEEDS = 10_000
_MAX_NAME = 70  # characters, which leaves room for a number

# Readers write a bare & in addresses and HTML's entities in titles. Once every & is escaped but
# those of XML itself, no entity that the file defines is expanded either.
_BARE_AMPERSAND = re.compile(r"&(?!(?:amp|lt|gt|quot|apos|#\d+|#x[0-9a-fA-F]+);)")
_DECLARATION = re.compile(r"<\?xml\b[^>]*>")  # the text is decoded already
_CONTROL_CHARACTERS = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f]")
_FEED_SCHEME = re.compile(r"^feed:(?=https?:)|^feed(?=://)", re.I)

_NOT_XML = Template(
    "opml.not_xml",
    "not valid OPML: {error} (at line {line}); correct that line, or export the file again",
)
_NO_FEED = Template(
    "opml.no_feed", "no <outline> has an xmlUrl; give the OPML file that a feed reader exports"
)
_TOO_MANY = Template("opml.too_many", "more than {limit:,} feeds; split it")
_HAS_SOURCE = Template("opml.has_source", "the source {name} has this feed already")


@dataclass(frozen=True)
class Subscription:
    """One feed of the file, as it is written there."""

    url: str
    title: str
    site_url: str


@dataclass(frozen=True)
class FeedSource:
    """The source file for a subscription, or why it gets none."""

    url: str
    title: str
    name: str | None = None
    text: str | None = None
    skipped: str | None = None


def read_opml(path: Path) -> list[Subscription]:
    """Raises a ConfigError that names the file."""
    text = _DECLARATION.sub("", _CONTROL_CHARACTERS.sub("", read_text(path, MAX_BYTES)), 1)
    try:
        root = ElementTree.fromstring(_BARE_AMPERSAND.sub("&amp;", text))
    except ElementTree.ParseError as error:
        problem = _NOT_XML(error=ErrorString(error.code), line=error.position[0])
        raise ConfigError(located(path, problem)) from None
    found = []
    for node in root.iter():
        keys = {key.lower(): value.strip() for key, value in node.attrib.items()}
        if url := keys.get("xmlurl"):
            title = html.unescape(keys.get("title") or keys.get("text") or "")
            found.append(Subscription(url, title, keys.get("htmlurl", "")))
    if not 0 < len(found) <= MAX_FEEDS:
        raise ConfigError(located(path, _TOO_MANY(limit=MAX_FEEDS) if found else _NO_FEED()))
    return found


def feed_sources(
    feeds: list[Subscription], config: Config, spiders: Collection[str], given: Mapping[str, Any]
) -> Iterator[FeedSource]:
    """Yield a source for each feed, under a name that no source or spider has."""
    folder = config.seeds_dir
    taken = {name.casefold() for name in (*source_files(folder), *spiders)}
    names = {
        url_key(url): each.name for each in readable_sources(folder) for url in each.start_urls
    }
    for feed in feeds:
        shown = without_credentials(feed.url)
        try:
            url = start_url(_FEED_SCHEME.sub(lambda f: "" if f[0][-1] == ":" else "http", feed.url))
        except ValueError as error:
            yield FeedSource(shown, feed.title, skipped=message_of(error))
            continue
        if known := names.get(url_key(url)):
            yield FeedSource(shown, feed.title, skipped=_HAS_SOURCE(name=known))
            continue
        name = next(each for each in _names(url, feed.site_url) if _is_free(each, taken))
        taken.add(name.casefold())
        names[url_key(url)] = name
        text = source_text(
            name, SiteSample(url), Proposal(None, (), None), given, config, feed.title
        )
        yield FeedSource(shown, feed.title, name, text)


def _names(url: str, site_url: str) -> Iterator[str]:
    """Many feeds share a host, such as FeedBurner's, so the site's own comes first."""
    try:
        host = name_for(start_url(site_url))[:_MAX_NAME]
    except ValueError:
        host = name_for(url)[:_MAX_NAME]
    path = re.sub(r"\W+", "-", unquote(urlsplit(url).path).removesuffix(".xml"))
    yield host
    yield f"{host}{path}"[:_MAX_NAME].rstrip("-")
    for number in count(2):
        yield f"{host}-{number}"
        yield f"feed-{host}-{number}"  # a file that begins with "readme." is no source


def _is_free(name: str, taken: set[str]) -> bool:
    if name.casefold() in taken:
        return False
    try:
        check_name(name)
    except ConfigError:
        return False
    return True
