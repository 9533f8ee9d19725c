"""Bringing the frontier into line after an edit to a source's `start_urls`."""

from dataclasses import replace

from freshcrawl.config.source import Source
from freshcrawl.frontier.base import Frontier
from freshcrawl.frontier.page import Page, page_id
from freshcrawl.urls import site_of, url_key

SITE_NOTE = "site:"
"""With a site's name, the note that a start URL led there. It holds that start URL's site."""
_DECLARED_NOTE = "starts"  # the page ids of a source's start URLs, by site


def declare_starts(frontier: Frontier, source: Source) -> None:
    declared: dict[str, list[int]] = {}
    for url in source.start_urls:
        declared.setdefault(site_of(url), []).append(page_id(source.name, url_key(url)))
    before = frontier.note(source.name, _DECLARED_NOTE) or {}
    if declared == before:
        return
    dropped = before.keys() - declared.keys()
    # As start URLs they would keep their site in the source for ever.
    old = frontier.pages([id for site in dropped for id in before[site]])
    changed = [replace(page, depth=1) for page in old]
    added = set().union(*declared.values()).difference(*before.values())
    changed += [_unread(page) for page in frontier.pages(list(added)) if page.depth]
    frontier.restore([(page, frontier.links(page.id)) for page in changed])
    for name, note, value in list(frontier.notes()) if dropped else ():
        if name == source.name and note.startswith(SITE_NOTE) and value in dropped:
            frontier.set_note(name, note, None)
    frontier.set_note(source.name, _DECLARED_NOTE, declared)


def _unread(page: Page) -> Page:
    """A start URL gives more than a plain page does, such as its feeds, so a 304 will not do."""
    return replace(page, copy=page.copy and page.copy._replace(validators=()))
