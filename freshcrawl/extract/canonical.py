"""The canonical address that a page claims, and whether the page there is the same article."""

import re
from dataclasses import dataclass
from datetime import date
from typing import Self
from urllib.parse import unquote

from freshcrawl.extract.base import Extracted
from freshcrawl.extract.document import Document
from freshcrawl.extract.sanitize import image_urls

_RUN = 5  # characters in each compared run of text
_SAME_TEXT = 0.8  # of the runs; a twin adds a line such as "Read the full version"
_NOT_WORDS = re.compile(r"\W+")
_SPELLING = re.compile(r"^https?://|/(?:index\.\w{3,5})?$")
_FIRST_BYTES = 300_000  # an AMP page may have 75 kB of styles before its links
_LINK = re.compile(rb"<link\s[^<>]{0,2000}>", re.I)
_HREF = re.compile(rb"""\shref\s*=\s*["']?([^"'\s>]+)""", re.I)


def may_claim_another(body: bytes, url: str) -> bool:
    """Tell without parsing whether `claimed_url` may give a URL. Most pages name themselves."""
    if body.find(b"canonical", 0, _FIRST_BYTES) < 0:
        return False
    tags = (tag for tag in _LINK.findall(body, 0, _FIRST_BYTES) if b"canonical" in tag)
    if not (href := _HREF.search(next(tags, b""))):
        return False
    claim = href[1].decode(errors="replace").replace("&amp;", "&")
    if claim.startswith("/"):
        claim = (url.partition("//")[0] if claim[:2] == "//" else _origin(url)) + claim
    return not is_same_address(claim, url)


def claimed_url(doc: Document) -> str | None:
    """Return the canonical address that `doc` names, if that is another page's."""
    link = doc.tree.css_first("link[rel~=canonical i][href]")
    url = doc.resolve(link.attrs.sget("href").partition("#")[0]) if link else None
    if url is None or is_same_address(url, doc.url) or is_same_address(url, _origin(url)):
        return None
    return url


def is_same_address(one: str, other: str) -> bool:
    """Tell whether two URLs differ only as `/a/` and `/a/index.html` do, or in their scheme.

    Whole sites link to one spelling and claim the other, and a check would double their fetches.
    """
    return _SPELLING.sub("", unquote(one)) == _SPELLING.sub("", unquote(other))


def _origin(url: str) -> str:
    return "/".join(url.split("/", 3)[:3])


@dataclass(frozen=True, slots=True)
class ArticleHeading:
    """An article's title and day, which tell most articles apart."""

    title: str
    day: date | None

    @classmethod
    def of(cls, article: Extracted) -> Self:
        return cls(_letters(article.title), article.published_at and article.published_at.date())

    def agrees_with(self, other: "ArticleHeading") -> bool:
        """Notices that are written from one form may differ in little but their dates."""
        shorter, longer = sorted((self.title, other.title), key=len)
        added = longer.replace(shorter, "", 1)  # such as the site's name, or "Print"
        is_same_day = self.day is None or other.day is None or self.day == other.day
        return shorter in longer and not any(map(str.isdigit, added)) and is_same_day


def is_same_article(twin: Extracted, named: Extracted) -> bool:
    """Tell whether nothing is lost if `named` is stored in the place of `twin`."""
    if not ArticleHeading.of(twin).agrees_with(ArticleHeading.of(named)):
        return False
    ours, theirs = _runs(twin), _runs(named)
    # A twin for printing has the whole of an article that is otherwise cut into pages.
    needed = min(len(ours), len(theirs)) if named.next_page else len(ours)
    return len(ours & theirs) >= _SAME_TEXT * needed > 0


def _runs(article: Extracted) -> set[str]:
    text = _letters(article.text)
    runs = {text[at : at + _RUN] for at in range(len(text) - _RUN + 1)}
    return runs or set(image_urls(article.content))


def _letters(text: str) -> str:
    return _NOT_WORDS.sub("", text).casefold()
