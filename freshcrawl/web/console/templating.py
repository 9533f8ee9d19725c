"""The Jinja environment, and the filters that make crawled text safe to show."""

import hashlib
from functools import cache
from importlib.resources import files
from urllib.parse import unquote, urlencode

from jinja2 import Environment, PackageLoader, StrictUndefined

from freshcrawl import __version__
from freshcrawl.urls import host_of, without_credentials
from freshcrawl.wording import one_line, size

STATIC_TYPES = {
    "console.css": "text/css",
    "console.js": "text/javascript",
    "articles.js": "text/javascript",
    "sources.css": "text/css",
    "sources.js": "text/javascript",
    "icon.svg": "image/svg+xml",
}


@cache
def static_file(name: str) -> bytes:
    return (files("freshcrawl.web.console") / "static" / name).read_bytes()


@cache
def _static_url(name: str) -> str:
    """Name the content too, so that a browser may keep the file for good."""
    return f"/static/{name}?{hashlib.sha256(static_file(name)).hexdigest()[:10]}"


def link(path: str, /, **query: object) -> str:
    """Return an address in the console, less the parameters that are empty."""
    given = {name: value for name, value in query.items() if value}
    return f"{path}?{urlencode(given, errors='replace')}" if given else path


def outside_link(url: str | None) -> str | None:
    """Return a crawled URL if it is safe to link to, which only http and https are."""
    try:
        host_of(url or "")
    except ValueError:
        return None
    is_plain = url and url.lower().startswith(("http://", "https://"))
    return without_credentials(url) if url and is_plain else None


def short_url(url: str) -> str:
    bare = without_credentials(url).removeprefix("https://").removeprefix("http://")
    readable = unquote(bare)
    return one_line(bare if "\ufffd" in readable else readable, 160)


@cache
def templates() -> Environment:
    environment = Environment(
        loader=PackageLoader("freshcrawl.web.console"),
        autoescape=True,
        undefined=StrictUndefined,
        auto_reload=False,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(link=link, static=_static_url, version=__version__)
    environment.filters.update(
        outside_link=outside_link,
        short_url=short_url,
        line=one_line,
        size=size,
        number="{:,.0f}".format,
        percent="{:.0%}".format,
        place="{:.2f}%".format,
    )
    return environment
