"""Queues pages to be fetched and parsed again, because the CMS lacks their latest articles."""

from collections.abc import Iterable
from dataclasses import replace

from freshcrawl.batching import batched
from freshcrawl.frontier.base import Frontier
from freshcrawl.frontier.page import NEVER, PageRecord, page_id
from freshcrawl.frontier.queue import Lane, QueueEntry
from freshcrawl.urls import url_key

_BATCH = 500
_NO_CMS_STATE = "no_cms"  # a source has this state while its articles go to the default SQLite file


def without_validators(page: PageRecord) -> PageRecord:
    """Return a page that is parsed at its next visit, even if it has not changed."""
    return replace(page, last_fetch=page.last_fetch and page.last_fetch._replace(validators=()))


def read_again(frontier: Frontier, pages: Iterable[PageRecord]) -> int:
    """Queue the pages without their validators, outside the budget, and count them."""
    total = 0
    for batch in batched(pages, _BATCH):
        frontier.restore([(without_validators(page), frontier.links(page.id)) for page in batch])
        frontier.enqueue([QueueEntry(page.id, Lane.FREE, page.weight) for page in batch], NEVER)
        total += len(batch)
    return total


def read_urls_again(frontier: Frontier, articles: Iterable[tuple[str | None, str | None]]) -> None:
    """Queue the pages of articles, each given by its source and its URL.

    An article may have come from a page at another URL, such as a feed. If one has no page, all of
    its source's pages that gave articles are queued.
    """
    by_source: dict[str, list[int]] = {}
    for source, url in articles:
        if source:
            by_source.setdefault(source, []).append(page_id(source, url_key(url)) if url else 0)
    for source, ids in by_source.items():
        batches = list(batched(ids, _BATCH))
        if any(map(frontier.missing, batches)):
            read_again(frontier, (page for page in frontier.scan(source) if page.has_items))
        else:
            read_again(frontier, (page for batch in batches for page in frontier.pages(batch)))


def fill_first_cms(frontier: Frontier, sources: list[str], has_cms: bool) -> None:
    """Queue the articles that were crawled before any CMS was named, now that one is.

    A later change of CMS queues nothing: it may be another way into the same site.
    """
    noted = frontier.sources_with_state(sources, _NO_CMS_STATE)
    for source in noted if has_cms else set(sources) - noted:
        if has_cms:
            read_again(frontier, (page for page in frontier.scan(source) if page.has_items))
        frontier.set_state(source, _NO_CMS_STATE, None if has_cms else True)
