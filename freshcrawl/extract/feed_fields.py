"""Completes an article with the fields that a feed gave for it."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import datetime, time
from typing import Any
from zoneinfo import ZoneInfo

from freshcrawl.extract.base import Extracted
from freshcrawl.extract.found_by import FEED
from freshcrawl.extract.summaries import is_written

FEED_FIELD_NAMES = ("published_at", "author", "tags", "source_category", "summary", "cover")
"""The order is a stored format."""


def lacking_fields(article: Extracted) -> tuple[str, ...]:
    """Return the fields that a feed could fill. A date with no time of day is one of them."""
    date = article.published_at
    has_only_day = date is not None and date.time() == time()
    return tuple(
        name
        for name in FEED_FIELD_NAMES
        if not getattr(article, name) or (name == "published_at" and has_only_day)
    )


def filled(article: Extracted, given: Mapping[str, Any], timezone: str | None) -> Extracted:
    """Return `article` with the `given` values, as `FeedEntry.fields` has them, in its gaps."""
    values = {name: given[name] for name in lacking_fields(article) if name in given}
    if "published_at" in values:
        values["published_at"] = _date(article.published_at, values["published_at"], timezone)
    if "tags" in values:  # most feeds list an article's category among its tags
        values["tags"] = tuple(tag for tag in values["tags"] if tag != article.source_category)
    if values.get("source_category") in article.tags:
        others = (tag for tag in given.get("tags", ()) if tag not in article.tags)
        values["source_category"] = next(others, None)
    if "summary" in values and not is_written(values["summary"], article.title, article.text):
        del values["summary"]
    values = {name: value for name, value in values.items() if value}
    found_by = {**article.found_by, **dict.fromkeys(values, FEED())}
    return replace(article, **values, found_by=found_by)


def _date(day: datetime | None, given: str, timezone: str | None) -> datetime | None:
    """Return the feed's date, unless the page names another day."""
    date = datetime.fromisoformat(given)
    if timezone:
        zone = ZoneInfo(timezone)
        date = date.astimezone(zone) if date.tzinfo else date.replace(tzinfo=zone)
    return date if day is None or day.date() == date.date() else None
