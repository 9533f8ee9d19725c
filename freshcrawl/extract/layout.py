"""Finds the element that holds a page's article, from the page alone.

Each run of text scores as prose for the element around it, and for less with every level above.
The best element, near the headline and outside the site's furniture, is the seed. It then grows
upward for as long as that adds more of the same article than of anything else.
"""

from collections import Counter
from dataclasses import dataclass

from selectolax.lexbor import LexborNode

from freshcrawl.extract.boxes import HEADINGS, Box
from freshcrawl.extract.names import Role, is_hidden, role_of

_LABEL = 25  # bytes that each run of text forfeits, so that menus and labels count for nothing
_DECAY = 0.5  # what is left of a child's score one level up
_TRUST = {
    Role.BODY: 1.0,
    Role.PLAIN: 1.0,
    Role.DETAIL: 0.5,
    Role.FURNITURE: 0.2,
    Role.COMMENTS: 0.05,
}
_TEASER_TRUST = 0.1
_MIN_TEASERS = 3
_MAX_TEASER = 900  # bytes, for one that has no linked heading
_TITLE_LINK = 12  # bytes: four Chinese characters, or two words
_NEAR_HEADLINE = 1500  # bytes of text after the headline, at which a seed's score is down a third
# Elements that are part of a text's flow, and so never all of an article.
_FLOW = HEADINGS | frozenset("p pre blockquote ul ol li dl dt dd figure figcaption".split())


@dataclass(slots=True)
class Measure:
    """What the survey of a page found for one block."""

    parent: Box | None
    start: int  # bytes of text before it
    trust: float  # 1 in the open, less inside furniture, comments and teasers
    prose: float = 0.0  # all the prose inside, weighed by trust
    focus: float = 0.0  # the same, with less for what lies deeper
    is_teaser: bool = False


class Layout:
    """The blocks of one page, measured."""

    def __init__(self, body: Box, headline: LexborNode | None) -> None:
        self.body = body
        self.measures: dict[Box, Measure] = {}
        self._above_headline = _path_to(body, headline.mem_id) if headline else []
        self.headline = self._above_headline[0] if self._above_headline else None
        self._measure(body, Measure(None, 0, 1.0))

    def container(self) -> Box | None:
        """Return the element that holds the article, or None if the page has no prose."""
        headline = next(
            (self.measures[b] for b in self._above_headline if b in self.measures), None
        )
        seed, best = None, 0.0
        for box, measure in self.measures.items():
            if measure.focus > best / 2 and box.tag not in _FLOW:
                score = measure.focus * _prior(box, measure, headline)
                if score > best:
                    seed, best = box, score
        return seed and self._grow(seed)

    def _measure(self, box: Box, measure: Measure) -> None:
        self.measures[box] = measure
        teasers = _teasers(box) if len(box.children) >= _MIN_TEASERS else ()
        position, run, run_linked = measure.start, 0, 0
        own = nested = strongest = 0.0
        for part in box.parts:
            if isinstance(part, str):
                run += len(part.strip().encode())
            elif not part.is_block:
                run += part.weight
                run_linked += part.linked
            else:
                own += _prose(run, run_linked) * measure.trust
                position, run, run_linked = position + run, 0, 0
                inner = self._open(part, box, position, part in teasers)
                position += part.weight
                measure.prose += inner.prose
                if part.tag in _FLOW or not part.has_blocks:
                    measure.focus += inner.focus
                else:
                    nested += inner.focus
                    strongest = max(strongest, inner.focus)
        if box.tag not in HEADINGS and box.tag != "a":
            own += _prose(run, run_linked) * measure.trust
            measure.prose += own
            # A wrapper around a single child passes its score on, less a little to lose the tie.
            passed = 0.99 if nested == strongest and not measure.focus + own else _DECAY
            measure.focus += own + nested * passed
        else:
            measure.prose = measure.focus = 0.0

    def _open(self, box: Box, parent: Box, start: int, is_teaser: bool) -> Measure:
        measure = Measure(parent, start, self.measures[parent].trust)
        if not box.weight:
            return measure
        if box not in self._above_headline:
            measure.is_teaser = is_teaser
            measure.trust *= _TEASER_TRUST if is_teaser else _TRUST[role_of(box)]
            if is_hidden(box):
                measure.trust *= _TRUST[Role.FURNITURE]
        self._measure(box, measure)
        return measure

    def _grow(self, seed: Box) -> Box:
        container = inner = seed
        gain = noise = 0.0
        while (outer := self.measures[inner].parent) is not None:
            if inner.tag in ("article", "main") or inner.attrs.get("role") == "main":
                break
            more, other = self._beside(inner, outer)
            gain, noise = gain + more, noise + other
            held = self.measures[container].prose
            is_section = inner is container and _is_section(inner, outer)
            if is_section or (gain > 0 and noise <= gain + 0.05 * held):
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
            if measure.trust < trust:  # pruned later in any case
                continue
            if _is_kin(sibling, inner) and sibling.linked < sibling.weight / 2:
                gain += measure.prose
            else:
                noise += sibling.weight * trust
        return gain, noise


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


def _prior(box: Box, measure: Measure, headline: Measure | None) -> float:
    prior = 1.5 if role_of(box) is Role.BODY else 1.0
    prior *= 1 - 0.7 * box.linked / box.weight
    if headline is None:
        return prior
    if measure.start + box.weight <= headline.start:
        return prior * 0.3
    distance = max(0, measure.start - headline.start)
    return prior * (0.33 + 0.67 / (1 + distance / _NEAR_HEADLINE))


def _signature(box: Box) -> tuple[str, str]:
    classes = (box.attrs.get("class") or "").split(maxsplit=1)
    return box.tag, classes[0].rstrip("0123456789") if classes else ""


def _is_kin(sibling: Box, inner: Box) -> bool:
    if sibling.tag in _FLOW or sibling.tag == "table":
        return True
    tag, name = _signature(inner)
    if _signature(sibling) != (tag, name):
        return False
    return bool(name) or tag == "section" or not (sibling.attrs.get("id") or inner.attrs.get("id"))


def _is_section(inner: Box, outer: Box) -> bool:
    """Say whether `inner` is by its markup only a part of `outer`."""
    if inner.tag in _FLOW or outer.tag in _FLOW:
        return True
    is_division = inner.tag == "section" or _signature(inner)[1] in ("section", "sect")
    return is_division and outer.tag != "body" and any(c.tag in HEADINGS for c in outer.children)


def _teasers(box: Box) -> set[Box]:
    """Return the children that stand for other pages: alike, and each led by a link."""
    led = [
        child
        for child in box.children
        if child.linked >= 4 and child.tag != "p" and child.is_block and _is_led_by_link(child)
    ]
    if len(led) < _MIN_TEASERS - 1:
        return set()
    alike = Counter(_signature(child) for child in box.children if child.weight)
    counts = Counter(map(_signature, led))
    return {
        child
        for child in led
        if counts[key := _signature(child)]
        >= max(_MIN_TEASERS - (key[0] == "article"), 0.6 * alike[key])
    }


def _is_led_by_link(box: Box) -> bool:
    for count, inner in enumerate(box.walk()):
        if inner.tag in HEADINGS and inner.weight:
            return is_linked_heading(inner) or _has_link_away(box, whole=True)
        if count > 30:
            break
    return box.weight <= _MAX_TEASER and box.tag != "dl" and _starts_with_link(box)


def is_linked_heading(box: Box) -> bool:
    """Say whether `box` is a heading that is all a link to another page."""
    return box.tag in HEADINGS and box.linked > 0.7 * box.weight and _has_link_away(box)


def _has_link_away(box: Box, whole: bool = False) -> bool:
    return any(
        inner.tag == "a"
        and "#" not in (inner.attrs.get("href") or "#")
        and (inner.has_blocks or not whole)
        for inner in box.walk()
    )


def _starts_with_link(box: Box) -> bool:
    """Say whether a title link comes before any sentence, on a line of its own."""
    for part in box.parts:
        if isinstance(part, str):
            if len(part.strip().encode()) > _LABEL:
                return False
        elif part.tag == "a" and part.weight >= _TITLE_LINK:
            own = sum(len(text.strip()) for text in box.parts if isinstance(text, str))
            stands_alone = own <= _LABEL or any(child.tag == "br" for child in box.children)
            return stands_alone and _has_link_away(part)
        elif part.linked >= _TITLE_LINK:
            return _starts_with_link(part)
        elif part.weight > _LABEL:
            return False
    return False
