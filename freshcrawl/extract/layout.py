"""Finds the element that holds a page's article, from the page alone.

The element with the most prose, near the headline and outside the site's furniture, is the seed.
It grows upward for as long as that adds more of the same article than of anything else.
"""

from itertools import pairwise

from selectolax.lexbor import LexborNode

from freshcrawl.extract.boxes import HEADINGS, Box
from freshcrawl.extract.measuring import FLOW, TRUST, Gauge, Measure
from freshcrawl.extract.names import Role, is_content, is_landmark, role_of
from freshcrawl.extract.phrases import SITE_LINE
from freshcrawl.extract.teasers import signature

_PART = 0.4  # a container with less than this share of the prose around it is only a part
# In bytes of text.
_NEAR_HEADLINE = 1_500  # this far after the headline, a seed's score is down by a third
_MAX_LEFTOVER = 1_200
_MIN_WHOLE = 2_400
_SENTENCE = 60


class PageLayout:
    """The measured blocks of one page, and its headline among them."""

    def __init__(self, body: Box, headline: LexborNode | None) -> None:
        self.body = body
        gauge = self._gauge = Gauge(body, headline)
        self.measures, self.headline_start = gauge.measures, gauge.headline_start
        self.headline = next(iter(gauge.above_headline), None)
        measured = [box for box in gauge.above_headline if box in self.measures]
        self._article = next(
            (b for b in measured if is_landmark(b) and self.measures[b].prose > _SENTENCE), None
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

    def _prior(self, box: Box, measure: Measure) -> float:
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
    return box.weight < 2 * _SENTENCE and SITE_LINE.match(box.text()) is not None


def _is_kin(sibling: Box, inner: Box) -> bool:
    """Say whether `sibling` goes on with the text of `inner`."""
    if sibling.linked > sibling.weight / 2:
        return False
    if inner.tag in ("table", "tr", "td") and sibling.tag == inner.tag:  # a page laid out in tables
        return sibling.weight > 5 * _SENTENCE
    if sibling.tag in FLOW or sibling.tag == "table":
        return True
    tag, name = signature(inner)
    if signature(sibling) != (tag, name):
        return False
    return bool(name) or tag == "section" or not (sibling.attrs.get("id") or inner.attrs.get("id"))
