"""Infers a source's URL patterns and selectors from a sample of its pages."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from urllib.parse import parse_qsl, urljoin, urlsplit

from selectolax.lexbor import LexborNode

from freshcrawl.extract import boxes
from freshcrawl.extract.base import Extracted
from freshcrawl.extract.bylines import date_text
from freshcrawl.extract.dates import parse_date
from freshcrawl.extract.document import Document
from freshcrawl.extract.layout import PageLayout
from freshcrawl.extract.learning import selector_for
from freshcrawl.extract.reader import ArticleReader
from freshcrawl.extract.rules import Rules
from freshcrawl.extract.titles import find_headline

MAX_PATTERNS = 5
_ANY = "[^/]+"
_NOT_A_LIST = r"(?!(?:index|list|page)[\d_.-])"
_LIST_URL = re.compile(
    r"/page/\d+/?$|[?&]paged=|/(?:index|list)[_-]?\d[\d_-]*(?:\.\w+|/)$"
    r"|/(?:tags?|categor(?:y|ies)|sort|fenlei)/[^/]+/?$|//[^/]+(?:/archives)?/20\d\d/\d\d/$"
)
# A site gets these as it grows, so a pattern must not match them even if the sample has none.
_USUAL_LISTS = ("/page/2/", "/page/2", "/tag/news/", "/tags/news/", "/category/news/")
_MIN_COVERAGE = 0.9  # patterns that miss more of the articles are worse than guessing
_LENGTH_TOLERANCE = 0.15  # a selector keeps bylines and the like, which guessing leaves out
_MAX_DATE_TEXT = 120  # characters
_SLUG_WORDS = 3  # `about-us` is a name, and `council-approves-budget` is a headline
_ENDING = re.compile(r"(?:/index)?\.[a-zA-Z]{2,5}$|/$")
_NUMBERED = re.compile(r"[a-zA-Z]{0,10}[_-]?\d[\d_-]*")
_ID_PARAMETER = re.compile(r"(?:^|&)(\w*id|p|sn)=", re.I)


@dataclass(frozen=True, slots=True)
class UrlShape:
    """A URL without the parts that differ between pages of one kind, which have equal shapes.

    `https://news.example/tech/2024/17.html` has the folders `tech` and `\\d+`, the name `\\d+`
    and the ending `.html`. The folders and the name are regular expressions.
    """

    host: str
    folders: tuple[str, ...]
    name: str
    ending: str  # `/`, `.html` or `/index.html`, if the path has one
    query_keys: frozenset[str]
    is_slug: bool  # the name is made from a headline, and is not a word such as `about-us`


def shape_of(url: str) -> UrlShape:
    """Return the shape of an absolute URL."""
    parts = urlsplit(url)
    path = _ENDING.sub("", parts.path)
    *folders, name = path.removeprefix("/").split("/")
    is_numbered = _NUMBERED.fullmatch(name) is not None
    is_slug = len(re.split(r"[-_]", name)) >= _SLUG_WORDS or "%" in name or _masked(name) == _ANY
    return UrlShape(
        host=parts.netloc,
        folders=tuple(map(_masked, folders)),
        name=_masked(name) if is_numbered or not name else _ANY,
        ending=parts.path[len(path) :],
        query_keys=frozenset(key for key, _ in parse_qsl(parts.query)),
        is_slug=is_slug and not is_numbered,
    )


def _masked(segment: str) -> str:
    """Return a pattern for a path segment: any number for each number, and anything for an id."""
    if len(re.findall(r"\d+", segment)) > 3 or re.search(r"\d[a-zA-Z]+\d", segment):
        return _ANY
    return re.sub(r"\d+", r"\\d+", re.escape(segment).replace(r"\-", "-"))


def is_list_url(url: str) -> bool:
    """Say whether a URL is spelled as those of numbered lists, tags and categories are."""
    return _LIST_URL.search(url) is not None


def article_patterns(article_urls: Iterable[str], other_urls: Iterable[str]) -> list[str]:
    """Return a few regular expressions that `re.search` finds in the articles' URLs only.

    The list is empty if the URLs do not tell articles from the other pages.
    """
    articles = {url: _pattern_parts(url) for url in article_urls}
    others = [url for url in other_urls if url not in articles]
    others += [urljoin(url, path) for url in list(articles)[:1] for path in _USUAL_LISTS]
    alike: dict[tuple[int, str, str], list[str]] = defaultdict(list)
    for url, (segments, ending) in articles.items():
        alike[len(segments), segments[-1], ending].append(url)
    patterns: list[str] = []
    # Slugs come first: their pattern also covers the slugs that happen to end in a number.
    for key in sorted(alike, key=lambda key: (key[1] != _ANY, -len(alike[key]))):
        urls = [url for url in alike[key] if not matches_any(patterns, url)]
        if urls and len(patterns) < MAX_PATTERNS:
            patterns += _generalise([articles[url][0] for url in urls], key[2], others)
    covered = sum(matches_any(patterns, url) for url in articles)
    return patterns if covered >= _MIN_COVERAGE * len(articles) else []


def matches_any(patterns: Iterable[str], url: str) -> bool:
    """Say whether `re.search` finds one of the patterns in `url`."""
    return any(re.search(pattern, url) for pattern in patterns)


def _pattern_parts(url: str) -> tuple[list[str], str]:
    """Return a pattern for each segment of the path, and one for all that follows them."""
    shape, parts = shape_of(url), urlsplit(url)
    ending = re.escape(shape.ending)
    if key := _ID_PARAMETER.search(parts.query):  # the name is a script's, such as `show`
        script = parts.path.removesuffix(shape.ending).rpartition("/")[2]
        return [*shape.folders, _masked(script)], rf"{ending}\?(?:.*&)?{key[1]}="
    return [*shape.folders, shape.name or _ANY], ending + (r"\?" if parts.query else "$")


def _generalise(shapes: list[list[str]], ending: str, others: list[str]) -> list[str]:
    """Return the widest patterns for URLs of one shape that match none of `others`."""
    columns = [sorted(set(column)) for column in zip(*shapes, strict=True)]
    wide = [column[0] if len(column) == 1 else _ANY for column in columns]
    listed = [column[0] if len(column) == 1 else f"(?:{'|'.join(column)})" for column in columns]
    guarded = [*listed[:-1], _NOT_A_LIST + listed[-1]]
    for segments in (wide, listed, guarded):
        tail = "/" + "/".join(segments) + ending
        rooted = f"//{_ANY}{tail}"
        for pattern in (rooted,) if segments[0] == _ANY else (tail, rooted):
            if not any(re.search(pattern, url) for url in others):
                return [pattern]
    return []


def suggest_rules(docs: Sequence[Document]) -> Rules:
    """Return selectors that find on every one of `docs` what guessing finds there.

    A field on which the pages disagree gets none, and so goes on being guessed.
    """
    samples = [(doc, article) for doc in docs if (article := _read(doc, Rules()))]
    proposals: dict[str, Counter[str]] = defaultdict(Counter)
    for doc, article in samples:
        for field, node in _elements(doc, article).items():
            if node and (selector := selector_for(node, doc)):
                proposals[field][selector] += 1

    def agreed(field: str) -> str | None:
        candidates = (selector for selector, _ in proposals[field].most_common())
        return next((s for s in candidates if all(_finds(field, s, *x) for x in samples)), None)

    return Rules(title=agreed("title"), content=agreed("content"), published=agreed("published"))


def _read(doc: Document, rules: Rules) -> Extracted | None:
    reading = ArticleReader(rules).read(doc, expect_article=True)
    return None if reading.missed else reading.article


def _elements(doc: Document, article: Extracted) -> dict[str, LexborNode | None]:
    """Return the element that shows each field of `article`."""
    if doc.tree.body is None:
        return {}
    headline = find_headline(doc).node
    container = PageLayout(boxes.build(doc.tree.body), headline).container()
    dated = [
        node
        for node in doc.tree.css("time, span, div, p, em, i, td, small")
        if article.published_at
        and len(text := date_text(node).strip()) < _MAX_DATE_TEXT
        and parse_date(text) == article.published_at
    ]
    return {
        "title": headline,
        "content": container.node if container and container.tag != "body" else None,
        "published": min(reversed(dated), key=lambda node: len(node.text()), default=None),
    }


def _finds(field: str, selector: str, doc: Document, guessed: Extracted) -> bool:
    if field == "title":
        found = _read(doc, Rules(title=selector))
        return found is not None and found.title == guessed.title
    if field == "published":
        found = _read(doc, Rules(published=selector))
        return found is not None and found.published_at == guessed.published_at
    found = _read(doc, Rules(content=selector))
    slack = _LENGTH_TOLERANCE * len(guessed.text)
    return found is not None and abs(len(found.text) - len(guessed.text)) <= slack
