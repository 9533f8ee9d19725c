"""Everything that happens between the lease of a page and its record."""

from dataclasses import dataclass, field
from typing import NamedTuple

from scrapy import Request

from freshcrawl.config.source import Source
from freshcrawl.crawl.visits.digest import Digest
from freshcrawl.crawl.visits.faults import Fault
from freshcrawl.frontier.page import PageKind, Validators
from freshcrawl.frontier.queue import Lease


class FoundLink(NamedTuple):
    url: str
    request: str | None = None  # as the frontier stores it
    anchor: str = ""
    date: float = 0.0  # when a feed or a sitemap says that it last changed


@dataclass(frozen=True, slots=True)
class Findings:
    """What the project's own spiders yield beside the article: a Request a link costs too much."""

    kind: PageKind
    links: dict[int, FoundLink] = field(default_factory=dict)  # by page id
    fault: Fault | None = None
    missed: tuple[str, ...] | None = None  # selectors that matched nothing; None if not an article
    prominent: dict[str, str] = field(default_factory=dict)


@dataclass(slots=True, eq=False)
class Visit:
    """A page's first request, and the redirects, retries and inline requests that follow from it.

    A start request that cannot be stored makes a visit too, one with no lease.
    """

    source: Source
    request: Request
    lease: Lease | None = None
    began_at: float = 0.0

    # What the last copy allows.
    expected: tuple[Validators, ...] = ()
    conditional: bool = False  # whether their headers are sent, or only the bytes compared

    # What the network answered.
    answers: list[Validators] = field(default_factory=list)
    same: bool = False  # every part is as expected, so nothing is parsed
    reusable: bool = True  # the answers cover all that was read, and can vouch for it next time
    bytes_fetched: int = 0
    bytes_saved: int = 0
    bodies: int = 0
    last_modified: float | None = None  # on our clock
    final_url: str | None = None
    redirected_from: tuple[str, ...] = ()
    moved: bool = False  # every redirect on the way there was permanent

    # What the spider made of it.
    findings: Findings | None = None
    links: dict[int, FoundLink] = field(default_factory=dict)
    digest: Digest = field(default_factory=Digest)
    inlined: set[int] = field(default_factory=set)  # the page ids of its inline requests

    fault: Fault | None = None
    postponed: bool = False
    flights: int = 0  # requests still on their way

    def fail(self, fault: Fault) -> None:
        """Keep the first fault, of which later ones tend to be the echo."""
        self.fault = self.fault or fault

    def take(self, findings: Findings) -> None:
        self.findings = findings
        self.links.update(findings.links)
        if findings.fault:
            self.fail(findings.fault)

    @property
    def kind(self) -> PageKind:
        if self.digest.articles:
            return PageKind.ARTICLE
        if self.findings:
            return self.findings.kind
        return PageKind.LIST if self.links else PageKind.OTHER
