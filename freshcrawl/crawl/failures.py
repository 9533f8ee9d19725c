"""Which of a source's pages have failed lately, and whether they are too many to be chance.

A *round* lasts until a start URL is visited again, so it is usually one crawl. Its pages are
weighed together, and the order in which they are fetched does not matter. A page that works in a
later round shows that the earlier failures were those pages' own. New and known pages are counted
apart, because a site whose new articles all fail usually goes on serving its old ones.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any, Self

from freshcrawl.crawl.backoff import HOUR
from freshcrawl.crawl.visit import Visit
from freshcrawl.dedup.text import key_of
from freshcrawl.extract.site import family_of
from freshcrawl.frontier.page import Outcome, PageKind, PageRecord

_KEPT_PAGES = 200  # of one tally
_KEPT_FAMILIES = 100
_LONGEST_ROUND = 6 * HOUR  # for a spider that takes its URLs from Redis, and has no start URL
_FAILED_FOR_EACH_GOOD = 3  # a healthy site has some dead links, and pages for members only
_FETCH_FAILURES = (Outcome.BLOCKED, Outcome.FAILED, Outcome.UNREACHABLE)


class PageGroup(StrEnum):
    """The pages that are counted together. The frontier stores these values."""

    NEW = "new"  # never read, and at an address like those of the source's articles
    KNOWN = "known"  # they have held an article
    LEFT_OUT = "left_out"  # they read as articles, and links.articles does not match them
    OTHER = "other"  # lists, and new pages at an address of any other shape
    UNLINKED = "unlinked"  # start pages that used to link to articles, and now link to none


# So many distinct pages must fail before the source has a problem.
_LEAST = {
    PageGroup.NEW: 2,
    PageGroup.KNOWN: 3,
    PageGroup.LEFT_OUT: 2,
    PageGroup.OTHER: 5,
    PageGroup.UNLINKED: 1,
}
_LEAST_FOR_A_FIELD = 3  # some articles have no author or no tags


@dataclass(slots=True)
class Tally:
    """The pages of a group that have failed, and how many have worked beside them."""

    failed: dict[str, int] = field(default_factory=dict)  # the round, by page id; latest last
    worked: float = 0  # in this round

    def add_failure(self, id: int, round: int) -> None:
        self.failed.setdefault(str(id), round)
        if len(self.failed) > _KEPT_PAGES:
            del self.failed[next(iter(self.failed))]
            self.worked *= 1 - 1 / _KEPT_PAGES  # which keeps the proportion

    def add_success(self, id: int, round: int) -> list[int]:
        """Count a page that works. The first of a round returns the earlier rounds' failures."""
        has_recovered = self.failed.pop(str(id), None) is not None
        earlier = [each for each, at in self.failed.items() if at < round]
        is_first, self.worked = not self.worked, self.worked + 1
        if not has_recovered:  # otherwise each of the others must show that it works too
            for each in earlier:
                del self.failed[each]
        return list(map(int, earlier)) if is_first else []


@dataclass(slots=True)
class RecentFailures:
    """The tallies of one source. The frontier stores them by these names."""

    tallies: dict[str, Tally] = field(default_factory=dict)  # by "GROUP", or "GROUP SELECTOR"
    round: int = 0
    round_at: float = 0.0
    round_starts: list[int] = field(default_factory=list)  # the start pages that it has visited
    item_round: int = 0  # the latest one that gave a new article
    first_item_round: int = 0
    article_families: list[str] = field(default_factory=list)
    left_out: dict[str, int] = field(default_factory=dict)  # the round in which each family began
    source_key: int = 0  # a hash of the source's keys in the latest round

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        tallies = {name: Tally(**each) for name, each in stored.get("tallies", {}).items()}
        return replace(cls(**stored), tallies=tallies)

    def learn_from(self, pages: Iterable[PageRecord]) -> None:
        """Fill in what a first crawl would have learnt, for a source that has no tallies yet."""
        self.round = self.item_round = self.first_item_round = 1
        for page in pages:
            if page.has_items:
                self._note_article_family(page.url)
            elif page.last_fetch and len(self.left_out) < _KEPT_FAMILIES:
                self.left_out[family_of(page.url)] = 0

    def bad_tallies(self) -> Iterator[tuple[PageGroup, str, list[int]]]:
        """Yield the group, any selector and the failed pages of each tally that is mostly bad."""
        for name, tally in self.tallies.items():
            group, _, selector = name.partition(" ")
            if self._is_bad(name):
                yield PageGroup(group), selector, list(map(int, tally.failed))

    def least(self, group: PageGroup, selector: str, articles: int) -> int:
        """Return how many failed pages make a problem for a source with so many articles."""
        if not self.item_round and not articles:
            return 1
        least = _LEAST_FOR_A_FIELD if selector else _LEAST[group]
        return min(least, max(articles, 1)) if selector or group is PageGroup.KNOWN else least

    def is_left_out_on_purpose(self, url: str) -> bool:
        """Whether articles at such addresses were passed over while the wanted ones went on."""
        return self.left_out.get(family_of(url), self.item_round) < self.item_round

    def add_visit(
        self, before: PageRecord, after: PageRecord, visit: Visit, is_start: bool
    ) -> list[int]:
        """Count a visit, and return the failed pages that are worth trying again because of it.

        After a permanent redirect, `after` has the new address and another id.
        """
        again = []
        is_repeat = is_start and before.id in self.round_starts
        if not after.failures and (is_repeat or after.tried_at > self.round_at + _LONGEST_ROUND):
            again = self._begin_round(after.tried_at, key_of(visit.source.model_dump_json()))
        if is_start and before.id not in self.round_starts:
            self.round_starts.append(before.id)
        parsed = visit.parsed
        if parsed and parsed.serial and after.has_items and visit.links:
            return again  # a book's links are its chapters that failed, so it is no success
        missed = parsed.missed if parsed else None
        if not after.failures and (after.has_items or missed is not None):
            again += self._add_article(before, after, missed)
        elif parsed and parsed.is_left_out:
            self._add_left_out(before, after.id, visit.final_url or before.url)
        elif not is_start and (group := self._group_of_failure(before, after, visit)):
            self._tally(group).add_failure(after.id, self.round)
        elif not after.failures and str(before.id) in self._tally(PageGroup.OTHER).failed:
            again += self._tally(PageGroup.OTHER).add_success(before.id, self.round)
        return again

    def add_new_article(self, id: int = 0) -> list[int]:
        """Count an article that is new, which shows that the source works as a whole."""
        self.item_round = max(self.round, 1)
        self.first_item_round = self.first_item_round or self.item_round
        tallies = map(self._tally, PageGroup)
        return [each for tally in tallies for each in tally.add_success(id, self.round)]

    def add_start_page(self, id: int, has_articles: bool) -> None:
        """Count a start page that links to known articles, or that has ceased to."""
        if has_articles:
            self._tally(PageGroup.UNLINKED).failed.pop(str(id), None)
        else:
            self._tally(PageGroup.UNLINKED).add_failure(id, self.round)

    def _begin_round(self, now: float, source_key: int) -> list[int]:
        """Return the failed pages to try now: all after an edit of the source, or else a probe.

        Their own waits grow to a week, and a problem would last that long after its cause.
        """
        bad = list(self.bad_tallies())
        for name, tally in self.tallies.items():
            tally.failed, tally.worked = tally.failed if self._is_bad(name) else {}, 0
        self.round, self.round_at, self.round_starts = self.round + 1, now, []
        was_edited, self.source_key = source_key != self.source_key, source_key
        if was_edited:
            return [id for _, _, ids in bad for id in ids]
        return [
            ids[self.round % len(ids)]
            for group, _, ids in bad
            if len(ids) >= _LEAST[group] and group not in (PageGroup.LEFT_OUT, PageGroup.UNLINKED)
        ]

    def _is_bad(self, name: str) -> bool:
        tally = self.tallies[name]
        if name == PageGroup.OTHER and tally.worked:  # they mean nothing while articles arrive
            return False
        return len(tally.failed) >= max(_FAILED_FOR_EACH_GOOD * tally.worked, 1)

    def _note_article_family(self, url: str) -> None:
        if (family := family_of(url)) not in self.article_families:
            self.article_families = [*self.article_families, family][-_KEPT_FAMILIES:]

    def _add_article(
        self, before: PageRecord, after: PageRecord, missed: tuple[str, ...] | None
    ) -> list[int]:
        self._note_article_family(after.url)
        id, is_new = before.id, not before.has_items
        group = PageGroup.NEW if is_new else PageGroup.KNOWN
        for selector in missed or ():
            tally = self.tallies.setdefault(
                f"{group} {selector}", Tally(worked=self._tally(group).worked)
            )
            tally.add_failure(after.id, self.round)
        again = (
            self.add_new_article(id) if is_new else self._tally(group).add_success(id, self.round)
        )
        for name, tally in self.tallies.items() if missed is not None else ():
            own_group, _, selector = name.partition(" ")
            is_evidence = is_new or own_group == group or str(id) in tally.failed
            if selector and selector not in (missed or ()) and is_evidence:
                again += tally.add_success(id, self.round)
        return again

    def _add_left_out(self, page: PageRecord, id: int, url: str) -> None:
        family = family_of(url)
        is_new_url = page.last_fetch is None or family != family_of(page.url)  # or it has moved
        if family not in self.left_out:
            is_first_crawl = self.first_item_round in (0, self.round)
            self.left_out[family] = self.round if is_new_url and not is_first_crawl else 0
            self.left_out = dict(list(self.left_out.items())[-_KEPT_FAMILIES:])
        if is_new_url and self.left_out[family]:
            self._tally(PageGroup.LEFT_OUT).add_failure(id, self.round)

    def _group_of_failure(
        self, before: PageRecord, after: PageRecord, visit: Visit
    ) -> PageGroup | None:
        """Return where a visit that gave no article counts. A retry is not counted again."""
        parsed = visit.parsed
        if after.outcome is Outcome.EXCLUDED:
            return None
        if before.failures and (before.outcome is after.outcome or not after.failures):
            return None
        if before.kind is PageKind.ARTICLE:
            return PageGroup.KNOWN if after.failures else None
        if after.outcome is Outcome.UNSTORED or (parsed and parsed.missed):
            return PageGroup.NEW
        is_fetch_failure = after.outcome in _FETCH_FAILURES
        if before.last_fetch:
            return PageGroup.OTHER if is_fetch_failure else None
        is_like_article = family_of(after.url) in self.article_families
        if not after.failures:  # in a new layout an article may read as a list
            is_lost = parsed and after.kind is PageKind.LIST and not (parsed.facts or parsed.serial)
            return PageGroup.NEW if is_lost and is_like_article and after.is_new else None
        # An archive has dead and forbidden links, which say nothing of the site as it is today.
        if is_like_article and (after.is_new or is_fetch_failure):
            return PageGroup.NEW
        is_new_failure = after.is_new and is_fetch_failure
        return PageGroup.OTHER if is_new_failure or not self.article_families else None

    def _tally(self, name: str) -> Tally:
        return self.tallies.setdefault(name, Tally())
