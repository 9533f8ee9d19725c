"""Finds the element that holds a page's article, from the page alone.

The element with the most prose, near the headline and outside the site's furniture, is the seed.
It grows upward for as long as that adds more of the same article than of anything else.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import islice, pairwise
from math import inf

from selectolax.lexbor import LexborNode

from freshcrawl.extract.boilerplate import (
    SITE_LINE,
    Role,
    doubtful_words,
    is_content,
    is_hidden,
    is_landmark,
    role_of,
    signature,
    teasers_in,
)
from freshcrawl.extract.boxes import HEADINGS, Box

TRUST = {Role.DETAIL: 0.5, Role.FURNITURE: 0.2, Role.COMMENTS: 0.05}
# Elements that are part of a text's flow, and so never all of an article.
FLOW = HEADINGS | frozenset("p pre blockquote ul ol li dl dt dd figure figcaption".split())
_TEASER_TRUST = 0.1
_DECAY = 0.5  # what is left of a child's score one level up
# In bytes of text.
_LABEL_WEIGHT = (
    25  # what each run of text forfeits, so that menus and labels count for next to nothing
)
_MAX_DOUBTED = 4_000  # text in furniture or hidden counts as no longer than this
_MIN_MISNAMED = 700  # less prose than this does not overrule a name
_NEAR_HEADLINE = 1_500  # this far after the headline, a seed's score is down by a third
_MAX_LEFTOVER = 1_200
_MIN_WHOLE = 2_400
_SENTENCE_WEIGHT = 60

_PART = 0.4  # a container with less than this share of the prose around it is only a part


@dataclass(slots=True)
class BlockScore:
    """What is known of one block."""

    parent: Box | None
    start: int  # bytes of text before it
    trust: float  # 1 in the open, less inside furniture, comments and teasers
    prose: float = 0.0  # all the prose inside, weighed by trust
    focus: float = 0.0  # the same, with less for what lies deeper
    is_teaser: bool = False


class BlockScorer:
    """Measures the blocks of `body` that have text. `measures` has them in the page's order."""

    def __init__(self, body: Box, headline: LexborNode | None) -> None:
        self._body = body
        self.measures: dict[Box, BlockScore] = {}
        self.above_headline = _path_to(body, headline.mem_id) if headline else []
        self._measure(body, BlockScore(None, 0, 1.0))
        around = (self.measures[box] for box in self.above_headline if box in self.measures)
        self.headline_start = next((measure.start for measure in around), None)
        self._article_start = self._second_paragraph()
        if misnamed := self._misnamed():
            for box in misnamed:
                box.is_misnamed = True
            self._measure(body, BlockScore(None, 0, 1.0))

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
            if measure.prose > _LABEL_WEIGHT and measure.trust == 1 and not box.has_blocks
        )
        after = (start for start in starts if start > (self.headline_start or 0))
        return next(islice(after, 1, None), inf)

    def _measure(self, box: Box, measure: BlockScore) -> None:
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

    def _opened(self, box: Box, parent: Box, start: int, is_teaser: bool) -> BlockScore:
        measure = BlockScore(parent, start, self.measures[parent].trust)
        if box not in self.above_headline:
            role = Role.FURNITURE if is_hidden(box) else role_of(box)
            measure.is_teaser = is_teaser
            if is_teaser or role in TRUST:
                trust = _TEASER_TRUST if is_teaser else TRUST[role]
                measure.trust *= trust * min(1.0, _MAX_DOUBTED / box.weight)
        return measure

    def _total(self, box: Box, measure: BlockScore, own: float) -> None:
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
    return max(0.1 * (weight - linked), weight - linked - _LABEL_WEIGHT)


class PageLayout:
    """The measured blocks of one page, and its headline among them."""

    def __init__(self, body: Box, headline: LexborNode | None) -> None:
        self.body = body
        gauge = self._gauge = BlockScorer(body, headline)
        self.measures, self.headline_start = gauge.measures, gauge.headline_start
        self.headline = next(iter(gauge.above_headline), None)
        measured = [box for box in gauge.above_headline if box in self.measures]
        self._article = next(
            (b for b in measured if is_landmark(b) and self.measures[b].prose > _SENTENCE_WEIGHT),
            None,
        )

    def container(self) -> Box | None:
        """Return the element that holds the article, or None if the page has no prose."""
        seed, best = None, 0.0
        for box, measure in self.measures.items():
            if measure.focus > best / 2 and not self._gauge.is_flow(box):
                score = measure.focus * self._prior(box, measure)
                if score > best:
                    seed, best = box, score
        container = seed and self._widened(self._grow(self._unwrapped(seed)))
        return None if container is None or self._is_leftover(container) else container

    def around(self, box: Box) -> list[Box]:
        """Return `box` and the blocks around it, innermost first."""
        found = [box]
        while parent := self.measures[found[-1]].parent:
            found.append(parent)
        return found

    def _unwrapped(self, box: Box) -> Box:
        """Return the innermost element that has all the prose of `box`."""
        prose = self.measures[box].prose
        for child in box.children:
            measure = self.measures.get(child)
            if measure and measure.prose == prose and not self._gauge.is_flow(child):
                return self._unwrapped(child)
        return box

    def _is_leftover(self, box: Box) -> bool:
        """Say whether `box` won only because the article is missing, as a footer then does."""
        if box.weight > _MAX_LEFTOVER:
            return False
        measure = self.measures[box]
        return measure.trust < TRUST[Role.DETAIL] or measure.prose < 0.02 * box.weight

    def _prior(self, box: Box, measure: BlockScore) -> float:
        prior = 1.5 if role_of(box) is Role.BODY else 1.0
        prior *= 1 - 0.7 * box.linked / box.weight
        if self._article and self._article not in self.around(box):
            prior *= 0.15
        if self.headline_start is None:
            return prior
        if measure.trust < TRUST[Role.DETAIL] and self._gauge.follows_article(box):
            prior *= 0.15
        if measure.start + box.weight <= self.headline_start:
            return prior * 0.3
        distance = max(0, measure.start - self.headline_start)
        return prior * (0.33 + 0.67 / (1 + distance / _NEAR_HEADLINE))

    def _grow(self, seed: Box) -> Box:
        container = inner = seed
        gain = noise = 0.0
        for outer in self.around(seed)[1:]:
            if is_landmark(inner):
                break
            more, other = self._beside(inner, outer)
            gain, noise = gain + more, noise + other
            is_part = inner is container and self._is_part(inner, outer)
            if is_part or (gain > 0 and noise <= gain + 0.05 * self.measures[container].prose):
                container, gain, noise = outer, 0.0, 0.0
            inner = outer
        return container

    def _widened(self, container: Box) -> Box:
        """Page builders give each part of a text its own kind of box, which stops it growing."""
        least = max(_MIN_WHOLE, self.measures[container].prose / _PART)
        for inner, outer in pairwise(self.around(container)):
            if is_landmark(inner) or outer.tag == "body":
                break
            if self.measures[outer].prose > max(least, _PART * outer.weight):
                return outer
        return container

    def _beside(self, inner: Box, outer: Box) -> tuple[float, float]:
        """Weigh what `outer` adds to `inner`: more of the same article, and anything else."""
        gain = noise = 0.0
        trust = self.measures[inner].trust
        for sibling in outer.children:
            measure = self.measures.get(sibling)
            if sibling is inner or measure is None or sibling is self.headline:
                continue
            if measure.trust < trust or _is_counter(sibling):  # it will be pruned
                continue
            precedes_headline = measure.start < (self.headline_start or 0)
            is_own = sibling.is_bare_paragraph and is_content(outer)
            if is_own or (_is_kin(sibling, inner) and not precedes_headline):
                gain += measure.prose
            else:
                noise += sibling.weight * trust
                if self.headline and sibling in self._gauge.above_headline:
                    noise -= self.headline.weight * trust
        return gain, noise

    def _is_part(self, inner: Box, outer: Box) -> bool:
        """Say whether `inner` is by its markup only a part of `outer`."""
        if self._gauge.is_flow(inner) or self._gauge.is_flow(outer):
            return inner.weight > outer.weight / 2 or not outer.linked > outer.weight / 2
        if role_of(outer) is Role.BODY and _ends_with_paragraph(outer):
            return True
        is_section = inner.tag == "section" or signature(inner)[1] in ("section", "sect")
        has_heading = any(child.tag in HEADINGS for child in outer.children)
        return is_section and has_heading and outer.tag != "body"


def _ends_with_paragraph(box: Box) -> bool:
    last = next(child for child in reversed(box.children) if child.weight)
    return last.is_bare_paragraph and not _is_counter(last)


def _is_counter(box: Box) -> bool:
    """Say whether `box` is a clock, a view count or a like line, which must not sway anything."""
    return box.weight < 2 * _SENTENCE_WEIGHT and SITE_LINE.match(box.text()) is not None


def _is_kin(sibling: Box, inner: Box) -> bool:
    """Say whether `sibling` goes on with the text of `inner`."""
    if sibling.linked > sibling.weight / 2:
        return False
    if inner.tag in ("table", "tr", "td") and sibling.tag == inner.tag:  # a page laid out in tables
        return sibling.weight > 5 * _SENTENCE_WEIGHT
    if sibling.tag in FLOW or sibling.tag == "table":
        return True
    tag, name = signature(inner)
    if signature(sibling) != (tag, name):
        return False
    return bool(name) or tag == "section" or not (sibling.attrs.get("id") or inner.attrs.get("id"))
