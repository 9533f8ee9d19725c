"""An article's fields other than its body, by the source's selectors or else by guessing."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from selectolax.lexbor import LexborNode

from freshcrawl.extract.base import Extracted
from freshcrawl.extract.bylines import Byline, date_text
from freshcrawl.extract.dates import parse_date
from freshcrawl.extract.document import Document
from freshcrawl.extract.rules import Match, Rules, Selection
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
        rules, byline = self._rules, self.byline(container)
        found = {
            "published_at": self._select("published", rules.published, _date) or byline.published(),
            "author": self._select("author", rules.author, _first_text) or byline.author(),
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
            return value, f"selector {selector}"
        self.missed.append(key)
        return None

    def _headline(self) -> Headline:
        if selector := self._rules.title:
            for match in self._selection.all(selector):
                if text := _text(match):
                    node = None if isinstance(match, str) else match
                    return Headline(text, node, f"selector {selector}")
            self.missed.append("title")
        return find_headline(self._doc)


def _text(match: Match) -> str:
    if isinstance(match, str):
        return tidy(match)
    return tidy(match.attrs.sget("content")) if match.tag == "meta" else text_of(match)


def _first_text(matches: Iterable[Match]) -> str | None:
    return next(filter(None, map(_text, matches)), None)


def _date(matches: Iterable[Match]) -> datetime | None:
    texts = (match if isinstance(match, str) else date_text(match) for match in matches)
    return next(filter(None, map(parse_date, texts)), None)
