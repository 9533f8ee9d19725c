"""Finds the element that holds a page's article, from the page alone.

Each run of text scores as prose for the element around it, and for less with every level above.
The best element, near the headline and outside the site's furniture, is the seed. It then grows
upward for as long as that adds more of the same article than of anything else.
"""

from dataclasses import dataclass

from selectolax.lexbor import LexborNode

from freshcrawl.extract.boxes import HEADINGS, Box
from freshcrawl.extract.names import Role, is_hidden, role_of
from freshcrawl.extract.phrases import SITE_LINE
from freshcrawl.extract.teasers import signature, teasers_in

_TRUST = {Role.DETAIL: 0.5, Role.FURNITURE: 0.2, Role.COMMENTS: 0.05}
_TEASER_TRUST = 0.1
_DECAY = 0.5  # what is left of a child's score one level up
# In bytes of text.
_LABEL = 25  # what each run of text forfeits, so that menus and labels count for next to nothing
_MAX_DOUBTED = 4_000  # text in furniture or hidden counts as no longer than this
_NEAR_HEADLINE = 1_500  # this far after the headline, a seed's score is down by a third
_MAX_LEFTOVER = 1_200
_SENTENCE = 60
# Elements that are part of a text's flow, and so never all of an article.
_FLOW = HEADINGS | frozenset("p pre blockquote ul ol li dl dt dd figure figcaption".split())


@dataclass(slots=True)
class Measure:
    """What is known of one block."""

    parent: Box | None
    start: int  # bytes of text before it
    trust: float  # 1 in the open, less inside furniture, comments and teasers
    prose: float = 0.0  # all the prose inside, weighed by trust
    focus: float = 0.0  # the same, with less for what lies deeper
    is_teaser: bool = False


class Layout:
    """The blocks of one page that have text, measured."""

    def __init__(self, body: Box, headline: LexborNode | None) -> None:
        self.body = body
        self.measures: dict[Box, Measure] = {}
        self._above_headline = _path_to(body, headline.mem_id) if headline else []
        self.headline = self._above_headline[0] if self._above_headline else None
        self._measure(body, Measure(None, 0, 1.0))
        measured = [box for box in self._above_headline if box in self.measures]
        self.headline_start = self.measures[measured[0]].start if measured else None
        self._article = next(
            (b for b in measured if _is_landmark(b) and self.measures[b].prose > _SENTENCE), None
        )

    def container(self) -> Box | None:
        """Return the element that holds the article, or None if the page has no prose."""
        seed, best = None, 0.0
        for box, measure in self.measures.items():
            if measure.focus > best / 2 and not self._is_flow(box):
                score = measure.focus * self._prior(box, measure)
                if score > best:
                    seed, best = box, score
        container = seed and self._grow(self._unwrapped(seed))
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
            if measure and measure.prose == prose and not self._is_flow(child):
                return self._unwrapped(child)
        return box

    def _is_leftover(self, box: Box) -> bool:
        """Say whether `box` won only because the article is missing, as a footer then does."""
        if box.weight > _MAX_LEFTOVER:
            return False
        measure = self.measures[box]
        return measure.trust < _TRUST[Role.DETAIL] or measure.prose < 0.02 * box.weight

    def _is_flow(self, box: Box) -> bool:
        """Some sites lay out their columns as a list, which then holds the headline too."""
        return box.tag in _FLOW and (box is self.headline or box not in self._above_headline)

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
        if box not in self._above_headline:
            role = Role.FURNITURE if is_hidden(box) else role_of(box)
            measure.is_teaser = is_teaser
            if is_teaser or role in _TRUST:
                trust = _TEASER_TRUST if is_teaser else _TRUST[role]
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
                if not child.has_blocks or self._is_flow(child):
                    own += inner.focus
                elif inner.focus:
                    nested.append(inner.focus)
        # A wrapper around a single child passes its score on, less a little so as to lose the tie.
        measure.focus = own + sum(nested) * (0.99 if len(nested) == 1 and not own else _DECAY)

    def _prior(self, box: Box, measure: Measure) -> float:
        prior = 1.5 if role_of(box) is Role.BODY else 1.0
        prior *= 1 - 0.7 * box.linked / box.weight
        if self._article and self._article not in self.around(box):
            prior *= 0.15
        if self.headline_start is None:
            return prior
        if measure.start + box.weight <= self.headline_start:
            return prior * 0.3
        distance = max(0, measure.start - self.headline_start)
        return prior * (0.33 + 0.67 / (1 + distance / _NEAR_HEADLINE))

    def _grow(self, seed: Box) -> Box:
        container = inner = seed
        gain = noise = 0.0
        for outer in self.around(seed)[1:]:
            if _is_landmark(inner):
                break
            more, other = self._beside(inner, outer)
            gain, noise = gain + more, noise + other
            is_part = inner is container and self._is_part(inner, outer)
            if is_part or (gain > 0 and noise <= gain + 0.05 * self.measures[container].prose):
                container, gain, noise = outer, 0.0, 0.0
            inner = outer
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
            if _is_kin(sibling, inner) and not precedes_headline:
                gain += measure.prose
            else:
                noise += sibling.weight * trust
        return gain, noise

    def _is_part(self, inner: Box, outer: Box) -> bool:
        """Say whether `inner` is by its markup only a part of `outer`."""
        if self._is_flow(inner) or self._is_flow(outer):
            return inner.weight > outer.weight / 2 or not outer.linked > outer.weight / 2
        is_section = inner.tag == "section" or signature(inner)[1] in ("section", "sect")
        has_heading = any(child.tag in HEADINGS for child in outer.children)
        return is_section and has_heading and outer.tag != "body"


def _path_to(body: Box, node_id: int) -> list[Box]:
    """Return the box of the node with `node_id` and all those around it, innermost first."""
    for child in body.children:
        if child.node and child.node.mem_id == node_id:
            return [child, body]
        if child.children and (path := _path_to(child, node_id)):
            return [*path, body]
    return []


def _is_landmark(box: Box) -> bool:
    return box.tag in ("article", "main") or box.attrs.get("role") == "main"


def _prose(weight: int, linked: int) -> float:
    if linked > 0.6 * weight:
        return 0.0
    return max(0.1 * (weight - linked), weight - linked - _LABEL)


def _is_counter(box: Box) -> bool:
    """Say whether `box` is a clock, a view count or a like line, which must not sway anything."""
    return box.weight < 2 * _SENTENCE and SITE_LINE.match(box.text()) is not None


def _is_kin(sibling: Box, inner: Box) -> bool:
    """Say whether `sibling` goes on with the text of `inner`."""
    if sibling.linked > sibling.weight / 2:
        return False
    if inner.tag in ("table", "tr", "td") and sibling.tag == inner.tag:  # a page laid out in tables
        return sibling.weight > 5 * _SENTENCE
    if sibling.tag in _FLOW or sibling.tag == "table":
        return True
    tag, name = signature(inner)
    if signature(sibling) != (tag, name):
        return False
    return bool(name) or tag == "section" or not (sibling.attrs.get("id") or inner.attrs.get("id"))
