"""Gives up a family of URLs that yields nothing new, such as every combination of six filters.

A *family* is the URLs with one shape of path. Its *variants* differ in their queries, because
`index.php?cat=2` and `index.php?cat=2&id=7` may be a list and an article. A new page is *useful* if
it has an item that is no copy, or a link towards items that its family has not shown before. So
the pages of an archive stay useful even if a sitemap has already named their articles.
"""

import re
from collections import defaultdict, deque
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

from freshcrawl.config.source import Source
from freshcrawl.crawl.source_warnings import SourceWarnings
from freshcrawl.crawl.visit import Visit
from freshcrawl.extract.sessions import is_token, without_parameters
from freshcrawl.frontier.base import Frontier
from freshcrawl.frontier.page import NEVER, Outcome, Outlinks, PageRecord, page_id
from freshcrawl.frontier.queue import Lane
from freshcrawl.messages import fetching
from freshcrawl.urls import url_key

_STATE = "families"  # of a source: the hash of its rules, and what was given up under them
_FAR = 4  # links from the nearest item; a page that far away is of no use
_RECENT = 5  # new pages by which a variant is judged
_PROBE_AFTER = 10  # useless pages in a row, after which some of their links are fetched first
_PROBE_WEIGHT = 100
_TOKEN_VALUES = 20  # copies that differ only in one parameter, before it is left out of links
_REMEMBERED = 200_000  # links, and variants; forgetting them only delays giving up
_CHECKED_PAGES = 20_000  # of the queue, in one turn of the reactor
_NAMING_PARAMETER = re.compile(r".*id|p|pn|pg|.*page.*|start|offset", re.I)
# The word in list_2.html or page2.html, but not the start of a hexadecimal token.
_NUMBERED = re.compile(r"[a-z]{1,12}[_-](?=\d)|(?=[a-f]*[g-z])[a-z]{1,12}(?=\d+\b)", re.I)
_EXTENSION = re.compile(r"\.[a-z]{3,5}$", re.I)
_NUMBER = re.compile(r"(?=[a-z]*\d)[a-z\d]{8,}|\d+", re.I)  # or a random token


class FamilyVariant(NamedTuple):
    family: str  # such as shop.example/list/*/page-#.html or shop.example/search.php?
    variant: str


@lru_cache(maxsize=20_000)
def shape_of(url: str) -> FamilyVariant:
    address, _, query = url.partition("://")[2].partition("?")
    host, *parts = address.rstrip("/").split("/")
    shape = [_NUMBER.sub("#", parts[0]), *["*"] * (len(parts) - 2)] if len(parts) > 1 else []
    for name in parts[-1:]:
        ending = "".join(_EXTENSION.findall(name))
        if numbered := _NUMBERED.match(name):
            shape.append(f"{numbered[0]}#{ending}")
        else:
            shape.append(name if query and (ending or not shape) else f"*{ending}")
    family = f"{host}/{'/'.join(shape)}{'?' if query else ''}"
    names = sorted(pair.partition("=")[0] for pair in query.split("&") if pair)
    naming = "&".join(filter(_NAMING_PARAMETER.fullmatch, names))
    return FamilyVariant(family, f"{family} {len(names)} {naming}")


class _Variant:
    def __init__(self) -> None:
        self.distances: deque[int] = deque(maxlen=_RECENT)  # from its latest pages to an item
        self.useless = 0  # pages in a row
        self.probes = 0

    @property
    def distance(self) -> int:
        return min(self.distances, default=_FAR)


class Families:
    """Watches the new pages of one source, and says which of their links are not followed.

    Only links from one given-up family to another are refused. So whatever a start URL, a feed or
    a working list links to is always fetched. A change to the source's rules undoes everything.
    """

    def __init__(
        self, frontier: Frontier, source: Source, rules: str, warnings: SourceWarnings
    ) -> None:
        self._frontier, self._source = frontier, source
        self._rules, self._warnings = rules, warnings
        self._limit = source.links.give_up_after
        self._useless: defaultdict[str, int] = defaultdict(int)  # pages in a row, by family
        self._variants: defaultdict[str, _Variant] = defaultdict(_Variant)
        self._shown: set[int] = set()
        self._copies: defaultdict[str, dict[str, str]] = defaultdict(dict)
        self._retire_in = self._retire_gap = 1
        self._given_up: set[str] = set()
        self.tokens: set[str] = set()
        """The names of parameters that are new in every link, and change nothing."""
        stored = frontier.get_state(source.name, _STATE)
        if stored and stored["rules"] != rules:
            self._undo()
        elif stored:
            self._given_up.update(stored["families"])
            self.tokens.update(stored["tokens"])

    def add_visit(self, page: PageRecord, visit: Visit) -> None:
        """Learn from the first successful fetch of a page."""
        has_items = bool(visit.digest.value())
        has_waited = page.facts is not None and not has_items  # and was counted then
        if not self._limit or page.last_fetch or visit.problem or has_waited or not page.depth:
            return
        if len(self._shown) + len(self._variants) > _REMEMBERED:
            for memory in (self._shown, self._variants, self._useless):
                memory.clear()
        shape = shape_of(page.url)
        if visit.copy_of:
            self._add_copy(page.url, visit.copy_of)
        if (has_items and not visit.copy_of) or self._may_be_article(visit):
            in_family = in_variant = 0
        else:
            in_family, in_variant = self._distances(shape, visit)
        variant = self._variants[shape.variant]
        variant.distances.append(in_family)
        variant.useless = variant.useless + 1 if in_variant == _FAR else 0
        useless = self._useless[shape.family] + 1 if in_family == _FAR else 0
        self._useless[shape.family] = useless
        if useless >= self._limit:
            self._give_up(shape.family, page.url)
        if shape.family in self._given_up:
            self._retire_in -= 1
            if self._retire_in <= 0:
                self._retire_refused()

    def refuses(self, parent: PageRecord, url: str, was_there: bool) -> bool:
        """Whether a link is not followed. `was_there` says that the page had it last time."""
        if not parent.depth or shape_of(parent.url).family not in self._given_up:
            return False
        # A link that has just appeared on a known page may lead to a new article.
        needed = 0 if was_there else self._limit if parent.last_fetch else _RECENT
        return self._is_refused(url, needed)

    def with_probes(self, parent: PageRecord, pages: list[PageRecord]) -> list[PageRecord]:
        """Put some links of a useless page first, so that articles behind it are found in time."""
        if not pages or self._useless.get(shape_of(parent.url).family, 0) < _PROBE_AFTER:
            return pages
        probes = {min(page.id for page in pages)}  # an id is a hash, so this is a random one
        for page in pages:
            variant = self._variants[shape_of(page.url).variant]
            if not variant.distances and variant.probes < _RECENT:
                variant.probes += 1
                probes.add(page.id)
        weight = _PROBE_WEIGHT * self._source.schedule.weight
        return [replace(page, weight=weight) if page.id in probes else page for page in pages]

    def _is_refused(self, url: str, useless_pages: int) -> bool:
        shape = shape_of(url)
        is_given_up = shape.family in self._given_up
        return is_given_up and self._variants[shape.variant].useless >= useless_pages

    def _is_first(self, *key: object) -> bool:
        is_first = hash(key) not in self._shown
        self._shown.add(hash(key))
        return is_first

    def _may_be_article(self, visit: Visit) -> bool:
        """Whether a doubtful page, which waits for its verdict, has a new text and a new title."""
        facts = visit.parsed.facts if visit.parsed and visit.parsed.waits else None
        return bool(facts and all(map(self._is_first, (facts.content_hash, facts.title_hash))))

    def _distances(self, shape: FamilyVariant, visit: Visit) -> tuple[int, int]:
        """Return a page's distance to an item, by links new to its family and to its variant."""
        in_family = in_variant = _FAR
        for id, link in visit.links.items():
            target = shape_of(link.url)
            known = self._variants.get(target.variant)
            distance = known.distance + 1 if known else _FAR
            # Lists of one family link to each other, which must not keep them useful for ever.
            if distance < _FAR and (distance == 1 or target.family != shape.family):
                if self._is_first(shape.family, id):
                    in_family = min(in_family, distance)
                if self._is_first(shape.variant, id):
                    in_variant = min(in_variant, distance)
        return in_family, in_variant

    def _give_up(self, family: str, example: str) -> None:
        warning = fetching.FAMILY_GIVEN_UP(url=example, n=self._limit)
        self._warnings.add(self._source.name, f"family:{family}", warning)
        if family not in self._given_up:
            self._given_up.add(family)
            self._retire_in = 0
            self._save()

    def _retire_refused(self) -> None:
        """Retire the queued pages that would now be refused. Each would cost its host's delay."""
        refused = [
            page
            for page in self._unfetched()
            if page.depth > 1
            and shape_of(page.referrer or "").family in self._given_up
            and self._is_refused(page.url, self._limit if page.is_new else _RECENT)
        ]
        self._retire(refused)
        self._retire_in = self._retire_gap = _RECENT if refused else min(2 * self._retire_gap, 100)

    def _add_copy(self, url: str, original: str) -> None:
        """A parameter is a token if many values of it, at several addresses, only give copies."""
        (path, _, query), (other_path, _, other_query) = (
            url_key(each).partition("?") for each in (url, original)
        )
        own = set(query.split("&")) - set(other_query.split("&")) if path == other_path else ()
        for name, _, value in (pair.partition("=") for pair in own):
            if name in self.tokens or not is_token(value):
                continue
            rest, other_rest = (without_parameters(each, {name}) for each in (url, original))
            if url_key(rest) == url_key(other_rest):
                copies = self._copies[name]
                if len(copies) < _TOKEN_VALUES or url_key(rest) not in copies.values():
                    copies[value] = url_key(rest)
                # With one address, as in index.php?s=ROUTE, the parameter may name the article.
                if len(copies) >= _TOKEN_VALUES and len(set(copies.values())) > 1:
                    self._add_token(name, url)

    def _add_token(self, name: str, example: str) -> None:
        self.tokens.add(name)
        self._save()
        warning = fetching.PARAMETER_LEFT_OUT(name=name, url=example)
        self._warnings.add(self._source.name, f"parameter:{name}", warning)
        old, new = [], dict[int, PageRecord]()
        for page in self._unfetched():
            if (url := without_parameters(page.url, self.tokens)) != page.url:
                id = page_id(page.source, url_key(url))
                new.setdefault(id, replace(page, id=id, url=url))
                old.append(page)
        self._frontier.add([new[id] for id in self._frontier.missing(list(new))], Lane.FREE)
        self._retire(old)

    def _unfetched(self) -> list[PageRecord]:
        """Return the queued pages that links gave. Those of `[[lists]]` have no referrer."""
        queued = self._frontier.queued(self._source.name, _CHECKED_PAGES)
        return [page for page, _ in queued if page.referrer and not page.tried_at]

    def _retire(self, pages: list[PageRecord]) -> None:
        now, problem = self._frontier.now(), fetching.OF_GIVEN_UP_FAMILY()
        retired = (
            replace(page, due=NEVER, tried_at=now, outcome=Outcome.EXCLUDED, problem=problem)
            for page in pages
        )
        self._frontier.restore([(page, Outlinks()) for page in retired])

    def _undo(self) -> None:
        frontier, name, problem = self._frontier, self._source.name, fetching.OF_GIVEN_UP_FAMILY()
        pages = [
            replace(page, due=0.0, tried_at=0.0, outcome=None, problem="")
            for page in frontier.scan(name)
            if page.problem == problem
        ]
        frontier.restore([(page, Outlinks()) for page in pages])
        frontier.set_state(name, _STATE, None)

    def _save(self) -> None:
        """Store what was given up, together with what other workers have given up."""
        stored = self._frontier.get_state(self._source.name, _STATE)
        if stored and stored["rules"] == self._rules:
            self._given_up.update(stored["families"])
            self.tokens.update(stored["tokens"])
        found = {"families": sorted(self._given_up), "tokens": sorted(self.tokens)}
        self._frontier.set_state(self._source.name, _STATE, {"rules": self._rules, **found})
