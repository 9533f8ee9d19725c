"""Proposes a source's rules from a few of its pages."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from urllib.parse import urlsplit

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
_MIN_COVERAGE = 0.9  # patterns that miss more of the articles are worse than guessing
_LENGTH_TOLERANCE = 0.15  # a selector keeps bylines and the like, which guessing leaves out
_MAX_DATE_TEXT = 120  # characters


def article_patterns(article_urls: Iterable[str], other_urls: Iterable[str]) -> list[str]:
    """Return a few regular expressions that `re.search` finds in the articles' URLs only.

    The list is empty if the URLs do not tell articles from the other pages.
    """
    articles = list(dict.fromkeys(article_urls))
    others = [url for url in other_urls if url not in articles]
    groups: dict[tuple[int, str, str], list[str]] = defaultdict(list)
    for url in articles:
        segments, ending = _shape(url)
        groups[len(segments), segments[-1], ending].append(url)
    patterns: list[str] = []
    # Slugs come first: their pattern also covers the slugs that happen to end in a number.
    for key in sorted(groups, key=lambda key: (key[1] != _ANY, -len(groups[key]))):
        urls = [url for url in groups[key] if not any(re.search(p, url) for p in patterns)]
        if urls and len(patterns) < MAX_PATTERNS:
            patterns += _generalise([_shape(url)[0] for url in urls], key[2], others)
    covered = sum(any(re.search(pattern, url) for pattern in patterns) for url in articles)
    return patterns if covered >= _MIN_COVERAGE * len(articles) else []


def _shape(url: str) -> tuple[list[str], str]:
    """Return a pattern for each segment of the path, and one for all that follows them."""
    parts = urlsplit(url)
    path, ending = parts.path, ""
    if suffix := re.search(r"(?:/index)?\.[a-z]{2,5}$|/$", path):
        path, ending = path[: suffix.start()], re.escape(suffix[0])
    *folders, name = path.removeprefix("/").split("/")
    segments = [_masked(folder) for folder in folders]
    if key := re.search(r"(?:^|&)(\w*id|p|sn)=", parts.query, re.I):
        return [*segments, _masked(name)], rf"{ending}\?(?:.*&)?{key[1]}="
    is_numbered = re.fullmatch(r"[a-zA-Z]{0,10}[_-]?\d[\d_-]*", name)
    return [*segments, _masked(name) if is_numbered else _ANY], ending + (
        r"\?" if parts.query else "$"
    )


def _masked(segment: str) -> str:
    if len(re.findall(r"\d+", segment)) > 3 or re.search(r"\d[a-zA-Z]+\d", segment):
        return _ANY
    return re.sub(r"\d+", r"\\d+", re.escape(segment).replace(r"\-", "-"))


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
