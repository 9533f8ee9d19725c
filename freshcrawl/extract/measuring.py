"""Measures the prose in each block of a page, and how far its markup lets it be trusted.

Each run of text scores as prose for the element around it, and for less with every level above.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import islice
from math import inf

from selectolax.lexbor import LexborNode

from freshcrawl.extract.boxes import HEADINGS, Box
from freshcrawl.extract.names import Role, doubtful_words, is_hidden, role_of
from freshcrawl.extract.teasers import teasers_in

TRUST = {Role.DETAIL: 0.5, Role.FURNITURE: 0.2, Role.COMMENTS: 0.05}
# Elements that are part of a text's flow, and so never all of an article.
FLOW = HEADINGS | frozenset("p pre blockquote ul ol li dl dt dd figure figcaption".split())
_TEASER_TRUST = 0.1
_DECAY = 0.5  # what is left of a child's score one level up
# In bytes of text.
_LABEL = 25  # what each run of text forfeits, so that menus and labels count for next to nothing
_MAX_DOUBTED = 4_000  # text in furniture or hidden counts as no longer than this
_MIN_MISNAMED = 700  # less prose than this does not overrule a name


@dataclass(slots=True)
class Measure:
    """What is known of one block."""

    parent: Box | None
    start: int  # bytes of text before it
    trust: float  # 1 in the open, less inside furniture, comments and teasers
    prose: float = 0.0  # all the prose inside, weighed by trust
    focus: float = 0.0  # the same, with less for what lies deeper
    is_teaser: bool = False


class Gauge:
    """Measures the blocks of `body` that have text. `measures` has them in the page's order."""

    def __init__(self, body: Box, headline: LexborNode | None) -> None:
        self._body = body
        self.measures: dict[Box, Measure] = {}
        self.above_headline = _path_to(body, headline.mem_id) if headline else []
        self._measure(body, Measure(None, 0, 1.0))
        around = (self.measures[box] for box in self.above_headline if box in self.measures)
        self.headline_start = next((measure.start for measure in around), None)
        self._article_start = self._second_paragraph()
        if misnamed := self._misnamed():
            for box in misnamed:
                box.is_misnamed = True
            self._measure(body, Measure(None, 0, 1.0))

    def is_flow(self, box: Box) -> bool:
        """Some sites lay out their columns as a list, which then holds the headline too."""
        return box.tag in FLOW and box not in self.above_headline[1:]

    def follows_article(self, box: Box) -> bool:
        """Say whether more than a standfirst stands in the open between the headline and `box`."""
        return self._article_start < self.measures[box].start

    def _second_paragraph(self) -> float:
        starts = (
            measure.start
            for box, measure in self.measures.items()
            if measure.prose > _LABEL and measure.trust == 1 and not box.has_blocks
        )
        after = (start for start in starts if start > (self.headline_start or 0))
        return next(islice(after, 1, None), inf)

    def _measure(self, box: Box, measure: Measure) -> None:
        self.measures[box] = measure
        if not box.has_blocks:
            if box.tag not in HEADINGS:
                measure.prose = measure.focus = _prose(box.weight, box.linked) * measure.trust
            return
        teasers = teasers_in(box) if box.linked and len(box.children) > 1 else ()
        position, run, run_linked, own = measure.start, 0, 0, 0.0
        for part in box.parts:
            if isinstance(part, str):
                run += len(part.strip().encode())
            elif not part.is_block:
                run, run_linked = run + part.weight, run_linked + part.linked
            elif part.weight:
                own += _prose(run, run_linked)
                position, run, run_linked = position + run, 0, 0
                self._measure(part, self._opened(part, box, position, part in teasers))
                position += part.weight
        if box.linked < box.weight:
            self._total(box, measure, (own + _prose(run, run_linked)) * measure.trust)

    def _opened(self, box: Box, parent: Box, start: int, is_teaser: bool) -> Measure:
        measure = Measure(parent, start, self.measures[parent].trust)
        if box not in self.above_headline:
            role = Role.FURNITURE if is_hidden(box) else role_of(box)
            measure.is_teaser = is_teaser
            if is_teaser or role in TRUST:
                trust = _TEASER_TRUST if is_teaser else TRUST[role]
                measure.trust *= trust * min(1.0, _MAX_DOUBTED / box.weight)
        return measure

    def _total(self, box: Box, measure: Measure, own: float) -> None:
        measure.prose = own
        nested = []
        for child in box.children:
            if inner := self.measures.get(child):
                measure.prose += inner.prose
                if inner.trust < measure.trust:
                    continue
                if not child.has_blocks or self.is_flow(child):
                    own += inner.focus
                elif inner.focus:
                    nested.append(inner.focus)
        # A wrapper around a single child passes its score on, less a little so as to lose the tie.
        measure.focus = own + sum(nested) * (0.99 if len(nested) == 1 and not own else _DECAY)

    def _misnamed(self) -> list[Box]:
        """Return the boxes that are doubted for a word under which most of the prose stands."""
        least = max(_MIN_MISNAMED, 2 * self.measures[self._body].prose)
        if self._body.weight - self._body.linked < least:
            return []
        named: defaultdict[str, list[Box]] = defaultdict(list)
        for box, measure in self.measures.items():
            if measure.trust < 1 and box.attrs and role_of(box) in TRUST:
                for word in doubtful_words(box):
                    named[word].append(box)
        return [
            box
            for word, group in named.items()
            if self._may_be_article(word, group[0]) and self._prose_in(set(group)) > least
            for box in group
        ]

    def _may_be_article(self, word: str, first: Box) -> bool:
        """Say whether `word` is around the headline too, or its first box can begin an article."""
        if any(word in doubtful_words(box) for box in self.above_headline):
            return True
        is_named_a_body = any(role_of(box) is Role.BODY for box in first.walk())
        return is_named_a_body or not self.follows_article(first)

    def _prose_in(self, group: set[Box]) -> float:
        """Return the prose that `group` would add if its names were not believed."""
        total, stack = 0.0, [self._body]
        inside: set[Box | None] = set()
        while stack:
            box = stack.pop()
            measure = self.measures.get(box)
            if measure is None or measure.is_teaser:
                continue
            if box in group or measure.parent in inside:
                if is_hidden(box) or (role_of(box) in TRUST and not doubtful_words(box)):
                    continue
                inside.add(box)
                total += 0 if box.has_blocks else _prose(box.weight, box.linked)
            stack += box.children
        return total


def _path_to(body: Box, node_id: int) -> list[Box]:
    """Return the box of the node with `node_id` and all those around it, innermost first."""
    for child in body.children:
        if child.node and child.node.mem_id == node_id:
            return [child, body]
        if child.children and (path := _path_to(child, node_id)):
            return [*path, body]
    return []


def _prose(weight: int, linked: int) -> float:
    if linked > 0.6 * weight:
        return 0.0
    return max(0.1 * (weight - linked), weight - linked - _LABEL)
