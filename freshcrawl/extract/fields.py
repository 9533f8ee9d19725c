"""An article's fields other than its body, by the source's selectors or else by guessing."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from selectolax.lexbor import LexborNode

from freshcrawl.extract import boxes
from freshcrawl.extract.base import Extracted
from freshcrawl.extract.bylines import Byline, date_text, without_label
from freshcrawl.extract.covers import find_cover, image_address, web_address
from freshcrawl.extract.document import Document
from freshcrawl.extract.found_by import SELECTOR
from freshcrawl.extract.metadata import LinkedData
from freshcrawl.extract.rules import Match, Rules, Selection
from freshcrawl.extract.summaries import find_summary
from freshcrawl.extract.surroundings import Surroundings
from freshcrawl.extract.taxonomy import Taxonomy, distinct_terms, split_terms
from freshcrawl.extract.titles import Headline, find_headline, text_of, tidy


class PageFields:
    """The fields of one page. `missed` names the keys whose selectors gave nothing."""

    def __init__(self, doc: Document, rules: Rules, selection: Selection) -> None:
        self._doc, self._rules, self._selection = doc, rules, selection
        self._bylines: dict[int | None, Byline] = {}
        self.missed: list[str] = []
        self.headline = self._headline()

    def byline(self, container: LexborNode | None) -> Byline:
        key = container.mem_id if container else None
        if key not in self._bylines:
            self._bylines[key] = Byline(self._doc, self.headline.node, container)
        return self._bylines[key]

    def add_to(self, article: Extracted, container: LexborNode | None) -> Extracted:
        """Return `article`, whose body is in `container`, with its other fields."""
        doc, rules, byline = self._doc, self._rules, self.byline(container)
        root = doc.tree.body or doc.tree.root
        assert root is not None
        data = LinkedData(doc)
        around = Surroundings(root, self.headline.node, container or self.headline.node or root)
        title, text = self.headline.text, article.text
        taxonomy = Taxonomy(doc, data, around, title)
        found = {
            "published_at": self._select("published", rules.published, self._date)
            or byline.published(),
            "author": self._select("author", rules.author, _name) or byline.author(),
            "tags": self._select("tags", rules.tags, _terms) or taxonomy.tags(text),
            "source_category": self._select("category", rules.category, _category)
            or taxonomy.category(),
            "summary": self._select("summary", rules.summary, _first_value)
            or find_summary(doc, data, around, title, text),
            "cover": self._select("cover", rules.cover, self._picture)
            or find_cover(doc, data, around, article.content),
            "extra": self._extra(),
        }
        values: dict[str, Any] = {name: each[0] for name, each in found.items() if each}
        if rules.timezone and (date := values.get("published_at")) and date.tzinfo is None:
            values["published_at"] = date.replace(tzinfo=ZoneInfo(rules.timezone))
        found_by = {name: each[1] for name, each in found.items() if each}
        return replace(article, **values, found_by={**article.found_by, **found_by})

    def _select(
        self, key: str, selector: str | None, read: Callable[[list[Match]], Any]
    ) -> tuple[Any, str] | None:
        if selector is None:
            return None
        if value := read(self._selection.all(selector)):
            return value, SELECTOR(name=selector)
        self.missed.append(key)
        return None

    def _date(self, matches: list[Match]) -> datetime | None:
        texts = (match if isinstance(match, str) else date_text(match) for match in matches)
        return next(filter(None, map(self.byline(None).read_date, texts)), None)

    def _picture(self, matches: list[Match]) -> str | None:
        doc = self._doc
        urls = (
            web_address(doc, m) if isinstance(m, str) else image_address(doc, m) for m in matches
        )
        return next(filter(None, urls), None)

    def _extra(self) -> tuple[dict[str, str], str] | None:
        selectors = self._rules.fields.items()
        found = {name: self._select(f"fields.{name}", css, _first_value) for name, css in selectors}
        values = {name: each[0] for name, each in found.items() if each}
        return (values, "extract.fields") if values else None

    def _headline(self) -> Headline:
        if selector := self._rules.title:
            for match in self._selection.all(selector):
                if text := _text(match):
                    node = None if isinstance(match, str) else match
                    return Headline(text, node, SELECTOR(name=selector))
            self.missed.append("title")
        return find_headline(self._doc)


def _text(match: Match) -> str:
    if isinstance(match, str):
        return tidy(match)
    return tidy(match.attrs.sget("content")) if match.tag == "meta" else text_of(match)


def _name(matches: Iterable[Match]) -> str | None:
    return next(filter(None, (without_label(_text(match)) for match in matches)), None)


def _first_value(matches: Iterable[Match]) -> str | None:
    """Return the first text, which unlike a title may be long."""
    texts = (
        m if isinstance(m, str) else m.attrs.get("content") or boxes.build(m).text()
        for m in matches
    )
    return next(filter(None, (" ".join(text.split()) for text in texts)), None)


def _terms(matches: Iterable[Match]) -> tuple[str, ...]:
    """Return each link's text, or the names in a text with commas between them."""
    names: list[str] = []
    for match in matches:
        links = [] if isinstance(match, str) else match.css("a")
        names += map(text_of, links) if links else split_terms([_text(match)])
    return distinct_terms(names)


def _category(matches: Iterable[Match]) -> str | None:
    return next(iter(_terms(matches)), None)
