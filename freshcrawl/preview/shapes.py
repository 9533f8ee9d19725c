"""Sorting a site's URLs into families whose pages are likely to be of one kind."""

import re
from urllib.parse import parse_qsl, urlsplit

_SLUG_WORDS = 3  # `about-us` is a name, and `council-approves-budget` is a headline
_ENDING = re.compile(r"(?:/index)?\.[a-zA-Z]{2,5}$|/$")
_ABOUT_THE_SITE = re.compile(
    r"/(?:about|contact|privacy|terms|imprint|copyright|disclaimer|guanyu|gywm|lxwm|lianxi)"
    r"(?:[-_]?(?:us|me|policy|women))?(?:\.\w+|/|/index\.\w+)?$",
    re.IGNORECASE,
)


def shape_of(url: str) -> str:
    """Return `news.example/tech/#/#.html` for `https://news.example/tech/2024/17.html`."""
    parts = urlsplit(url)
    path = _ENDING.sub("", parts.path)
    ending = parts.path[len(path) :]
    *folders, name = path.split("/")
    names = "&".join(sorted({key for key, _ in parse_qsl(parts.query)}))
    segments = [*map(_masked, folders), _kind_of_name(name)]
    return f"{parts.netloc}{'/'.join(segments)}{ending}?{names}"


def _masked(segment: str) -> str:
    return "~" if re.search(r"\d[a-zA-Z]+\d", segment) else re.sub(r"\d+", "#", segment)


def _kind_of_name(name: str) -> str:
    if re.fullmatch(r"[a-zA-Z]{0,10}[_-]?\d[\d_-]*", name):
        return _masked(name)
    is_slug = len(re.split(r"[-_]", name)) >= _SLUG_WORDS or "%" in name or "~" in _masked(name)
    return "~" if is_slug else "*" if name else ""


def is_about_the_site(url: str) -> bool:
    """Whether a page is the site's word on itself, which reads like an article and is none."""
    return _ABOUT_THE_SITE.search(urlsplit(url).path) is not None
