"""Makes doubtful pages wait until the rest of their site is read, and then has them judged."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator

from scrapy.http import Response

from freshcrawl.extract.base import Doubt
from freshcrawl.extract.site import MAX_STANDING_PAGES, PageFacts, SiteEvidence, family_of
from freshcrawl.frontier.base import Frontier
from freshcrawl.frontier.page import NEVER, PageRecord
from freshcrawl.frontier.queue import Lane, QueueEntry

_VERDICTS_STATE = "kinds"  # of a source: [doubt, whether it is stored] by page id
_JUDGED_STATE = "kinds_judged"  # of a source: when those verdicts were made
_WAITING_STATE = "kinds_waiting"  # of a source: when a page last began to wait
_BATCH = 1000  # pages that are read in one turn of the reactor
_MAX_KEPT_BYTES = 32 * 2**20  # of responses; a waiting page past this is fetched again
_MAX_BUSY_SECONDS = 300  # `watch` may never be idle, and then judges this often
_REST = 50  # `watch` waits this many times as long as a judgement took before the next


class SiteJudge:
    """Keeps the verdicts on the doubtful pages of a job's sources.

    The evidence is the facts in the pages' own records, so all workers share it and a kill loses
    none. A page whose record disagrees with its verdict is queued, and read again.
    """

    def __init__(self, frontier: Frontier, is_watching: bool) -> None:
        self._frontier, self._is_watching = frontier, is_watching
        self._verdicts: dict[str, tuple[float, dict[str, list[str | bool]]]] = {}
        self._changed: set[str] = set()
        self._undated: Counter[str] = Counter()
        self._responses: dict[str, Response] = {}
        self._kept_bytes = 0
        self._judging: Iterator[None] | None = None
        self._rests_until = self._checked_at = time.monotonic()

    def verdict(self, page: PageRecord, facts: PageFacts) -> bool | None:
        """Return whether a doubtful page that was just read is stored, or None if it must wait."""
        if (known := self._known(page, facts)) is not None:
            return known
        if facts.doubt == Doubt.UNDATED and page.facts is None:
            # No later page can change this verdict, so the bulk of a manual need not wait.
            self._undated[family := family_of(page.url)] += 1
            if self._undated[family] > MAX_STANDING_PAGES:
                return True
        return None

    def is_outdated(self, page: PageRecord) -> bool:
        """Say whether a page must be read even if it has not changed."""
        facts = page.facts
        if facts is None or not facts.doubt:
            return False
        known = self._known(page, facts)
        return facts.is_kept is None or (known is not None and known != facts.is_kept)

    def hold(self, page: PageRecord, response: Response) -> None:
        """Note that a page waits, and keep its response so that the site is not asked twice."""
        self._frontier.set_state(page.source, _WAITING_STATE, self._frontier.now())
        has_room = self._kept_bytes + len(response.body) <= _MAX_KEPT_BYTES
        if has_room and "playwright" not in response.flags:
            self.take_response(response.url)
            self._responses[response.url] = response.replace(request=None)
            self._kept_bytes += len(response.body)

    def take_response(self, url: str) -> Response | None:
        response = self._responses.pop(url, None)
        self._kept_bytes -= len(response.body) if response else 0
        return response

    def note_record(self, before: PageRecord, after: PageRecord, has_new_links: bool) -> None:
        """Have a source judged again if a visit has changed its evidence."""
        old, new = (_as_evidence(page.facts) for page in (before, after))
        if old != new or (new and new.lists_posts and has_new_links):
            self._changed.add(after.source)

    def advance(self, sources: Iterable[str], is_busy: bool) -> bool:
        """Do a part of any judging that is due. Return whether pages may now be leased."""
        if self._judging is None:
            now = time.monotonic()
            if is_busy and not (self._is_watching and now > self._checked_at + _MAX_BUSY_SECONDS):
                return False
            if self._is_watching and now < self._rests_until:
                return False
            self._checked_at = now
            source = next(filter(self._is_ready, self._unjudged(list(sources))), None)
            if source is None:
                return False
            self._judging = self._judge(source)
        if next(self._judging, self) is self:
            self._judging = None
        return True

    def _known(self, page: PageRecord, facts: PageFacts) -> bool | None:
        """Return the stored verdict. Any worker may have judged since they were last loaded."""
        source = page.source
        if (judged_at := self._frontier.get_state(source, _JUDGED_STATE)) is None:
            return None
        if source not in self._verdicts or self._verdicts[source][0] != judged_at:
            stored = self._frontier.get_state(source, _VERDICTS_STATE) or {}
            self._verdicts[source] = judged_at, stored
        entry = self._verdicts[source][1].get(str(page.id))
        return bool(entry[1]) if entry and entry[0] == facts.doubt else None

    def _unjudged(self, sources: list[str]) -> list[str]:
        frontier = self._frontier
        self._changed = frontier.sources_with_state(list(self._changed), _JUDGED_STATE)
        waiting = frontier.sources_with_state(sources, _WAITING_STATE)
        return [source for source in sources if source in waiting or source in self._changed]

    def _is_ready(self, source: str) -> bool:
        """Say whether every new page of the source has been read."""
        return all(lane > Lane.FREE for _, lane in self._frontier.queued(source, 1))

    def _judge(self, source: str) -> Iterator[None]:
        frontier, began_at = self._frontier, time.monotonic()
        self._changed.discard(source)
        waiting_since = frontier.get_state(source, _WAITING_STATE)
        evidence, doubtful = SiteEvidence(), {}
        for count, page in enumerate(frontier.scan(source), 1):
            if page.facts and page.facts.lists_posts:
                evidence.listed.update(frontier.links(page.id).ids)
            elif page.facts and page.due != NEVER:
                evidence.add(page.id, page.url, page.facts)
                if page.facts.doubt:
                    doubtful[page.id] = page.facts, page.failures
            if count % _BATCH == 0:
                yield
        verdicts = evidence.verdicts()
        stored = {str(id): [doubtful[id][0].doubt, kept] for id, kept in verdicts.items()}
        frontier.set_state(source, _VERDICTS_STATE, stored or None)
        frontier.set_state(source, _JUDGED_STATE, frontier.now() if stored else None)
        entries = [
            QueueEntry(id, Lane.FREE, 1.0)
            for id, (facts, failures) in doubtful.items()
            if facts.is_kept != verdicts[id] and not failures
        ]
        frontier.enqueue(entries, tried_before=frontier.now() + 1)
        if frontier.get_state(source, _WAITING_STATE) == waiting_since:
            frontier.set_state(source, _WAITING_STATE, None)
        self._rests_until = time.monotonic() + _REST * (time.monotonic() - began_at)


def _as_evidence(facts: PageFacts | None) -> PageFacts | None:
    return facts and facts._replace(is_kept=None, content_hash=0, title_hash=0)
