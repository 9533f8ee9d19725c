"""What a page's JSON-LD says of its article and of its site."""

import json
import re
from collections.abc import Iterator
from html import unescape
from typing import Any

from freshcrawl.extract.document import Document

_MAX_SCRIPTS = 10
_MAX_SCRIPT = 200_000  # characters
_ENTITY = re.compile(r"&#?\w+;")
_ARTICLE = re.compile("Article|Posting|Report")
_BOOK = re.compile("'Book'")
_SITE = re.compile("WebSite|Organization|Person|Blog'")


class LinkedData:
    """The page's top-level JSON-LD objects. One that is not valid JSON is left out."""

    def __init__(self, doc: Document) -> None:
        self._objects = list(_objects(doc)) if "ld+json" in doc.html else []
        self._article = next(iter(self._of_type(_ARTICLE)), {})

    def of_article(self, key: str) -> list[str]:
        return self._texts(self._article.get(key))

    def of_book(self, key: str) -> list[str]:
        """Return a value of the page's Book. An author gives its name."""
        value = next(iter(self._of_type(_BOOK)), {}).get(key)
        names = [each.get("name") for each in _tables(value)] if key == "author" else []
        return self._texts(names or value)

    def of_site(self, key: str) -> list[str]:
        owners = [*self._of_type(_SITE), *_tables(self._article.get("publisher"))]
        return [text for owner in owners for text in self._texts(owner.get(key))]

    def breadcrumbs(self) -> list[str]:
        trails = self._of_type(re.compile("BreadcrumbList"))
        steps = _tables(trails[0].get("itemListElement")) if trails else []
        named = (each for step in steps for each in (step, *_tables(step.get("item"))))
        return [name for each in named for name in self._texts(each.get("name"))]

    def _of_type(self, kind: re.Pattern[str]) -> list[dict[str, Any]]:
        return [each for each in self._objects if kind.search(repr(each.get("@type")))]

    def _texts(self, value: Any) -> list[str]:
        """Return a value's strings. An object gives its URL, and may be a reference to another."""
        texts = []
        for each in value if isinstance(value, list) else [value]:
            if isinstance(each, dict):
                same = (o for o in self._objects if "@id" in o and o["@id"] == each.get("@id"))
                each = each.get("url") or next(same, {}).get("url")
            if isinstance(each, str) and each.strip():
                texts.append(_ENTITY.sub(lambda entity: unescape(entity[0]), each).strip())
        return [text.encode(errors="ignore").decode() for text in texts]


def _tables(value: Any) -> list[dict[str, Any]]:
    values = value if isinstance(value, list) else [value]
    return [each for each in values if isinstance(each, dict)]


def _objects(doc: Document) -> Iterator[dict[str, Any]]:
    scripts = (node for node in doc.tree.tags("script") if "ld+json" in node.attrs.sget("type"))
    for script in list(scripts)[:_MAX_SCRIPTS]:
        try:
            value = json.loads(script.text()[:_MAX_SCRIPT], strict=False)
        except (ValueError, RecursionError):
            continue
        for each in _tables(value):
            yield from _tables(each.get("@graph")) or [each]
