"""Finds the element that holds a page's article, from the page alone.

Each run of text adds to the score of the element around it, and less to each ancestor. The search
starts at the best-scoring element that is near the headline and outside the boilerplate. It then
moves up to a parent for as long as that adds more of the same article than of anything else.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, pairwise
from math import inf

from selectolax.lexbor import LexborNode

from freshcrawl.extract.boilerplate import (
    BYLINE,
    SENTENCE,
    SITE_LINE,
    Role,
    doubtful_words,
    is_authors_text,
    is_content,
    is_file_link,
    is_hidden,
    is_landmark,
    is_prose_despite_name,
    role_of,
    signature,
    teasers_in,
)
from freshcrawl.extract.boxes import HEADINGS, Box
from freshcrawl.extract.media import PICTURE

# The factor by which text counts less inside an element of each role.
TRUST = {Role.METADATA: 0.5, Role.BOILERPLATE: 0.2, Role.COMMENTS: 0.05}
# Elements that are only ever a part of a text, and so cannot be an article's container.
FLOW = HEADINGS | frozenset("p pre blockquote ul ol li dl dt dd figure figcaption".split())
_TEASER_TRUST = 0.1
_DECAY = 0.5  # what is left of a child's score one level up
# In bytes of text.
_LABEL_WEIGHT = 25  # taken off each run of text, so that menus and labels score almost nothing
_MAX_DOUBTED = 4_000  # text in boilerplate or hidden counts as at most this much
_MIN_MISNAMED = 700  # the least prose that shows a boilerplate class name to be wrong
_NEAR_HEADLINE = 1_500  # this far after the headline, a candidate's score is down by a third
_MAX_LEFTOVER = 1_200  # a larger container is never dismissed as a footer or the like
_MIN_WHOLE = 2_400  # the least prose for which a container is widened to an ancestor
_SENTENCE_WEIGHT = 60

_PICTURE_LEVELS = 3  # how far above the headline the pictures of a post with no prose may be
_PART = 0.4  # a container with less than this share of the prose around it is only a part


@dataclass(slots=True)
class BlockScore:
    """The position of one block, and how much prose it holds."""

    parent: Box | None
    start: int  # bytes of text before it
    trust: float  # 1 by default, and less inside boilerplate, comments and teasers
    prose: float = 0.0  # all the prose inside, weighed by trust
    focus: float = 0.0  # the same, with less for what lies deeper
    is_teaser: bool = False


class BlockScorer:
    """Scores the blocks of `body` that have text. `scores` has them in the page's order."""

    def __init__(self, body: Box, headline: LexborNode | None) -> None:
        self._body = body
        self.scores: dict[Box, BlockScore] = {}
        self.above_headline = _path_to(body, headline.mem_id) if headline else []
        self._score_block(body, BlockScore(None, 0, 1.0))
        around = (self.scores[box] for box in self.above_headline if box in self.scores)
        self.headline_start = next((score.start for score in around), None)
        self._article_start = self._second_paragraph()
        if misnamed := self._misnamed():
            for box in misnamed:
                box.is_misnamed = True
            self._score_block(body, BlockScore(None, 0, 1.0))

    def is_flow(self, box: Box) -> bool:
        """Say whether `box` is only a part of a text. A list around the headline is a layout."""
        return box.tag in FLOW and box not in self.above_headline[1:]

    def follows_article(self, box: Box) -> bool:
        """Say whether two paragraphs outside boilerplate come between the headline and `box`."""
        return self._article_start < self.scores[box].start

    def _second_paragraph(self) -> float:
        starts = (
            score.start
            for box, score in self.scores.items()
            if score.prose > _LABEL_WEIGHT and score.trust == 1 and not box.has_blocks
        )
        after = (start for start in starts if start > (self.headline_start or 0))
        return next(islice(after, 1, None), inf)

    def _score_block(self, box: Box, score: BlockScore) -> None:
        self.scores[box] = score
        if not box.has_blocks:
            if box.tag not in HEADINGS:
                score.prose = score.focus = _prose(box.weight, box.linked) * score.trust
            return
        teasers = teasers_in(box) if box.linked and len(box.children) > 1 else ()
        position, run, run_linked, own = score.start, 0, 0, 0.0
        for index, part in enumerate(box.parts):
            if isinstance(part, str):
                run += len(part.strip().encode())
            elif not part.is_block:
                run, run_linked = run + part.weight, run_linked + part.linked
            elif part.weight:
                own += _prose(run, run_linked)
                position, run, run_linked = position + run, 0, 0
                inner = self._new_score(part, box, index, position, part in teasers)
                self._score_block(part, inner)
                position += part.weight
        if box.linked < box.weight:
            self._add_up(box, score, (own + _prose(run, run_linked)) * score.trust)

    def _new_score(
        self, box: Box, parent: Box, index: int, start: int, is_teaser: bool
    ) -> BlockScore:
        score = BlockScore(parent, start, self.scores[parent].trust)
        if box not in self.above_headline:
            role = role_of(box)
            if is_hidden(box):
                role = Role.BOILERPLATE
            elif role in TRUST and score.trust == 1 and is_prose_despite_name(box, parent, index):
                box.is_misnamed, role = True, Role.PLAIN
            score.is_teaser = is_teaser
            if is_teaser or role in TRUST:
                trust = _TEASER_TRUST if is_teaser else TRUST[role]
                score.trust *= trust * min(1.0, _MAX_DOUBTED / box.weight)
        return score

    def _add_up(self, box: Box, score: BlockScore, own: float) -> None:
        score.prose = own
        nested = []
        for child in box.children:
            if inner := self.scores.get(child):
                score.prose += inner.prose
                if inner.trust < score.trust:
                    continue
                if not child.has_blocks or self.is_flow(child):
                    own += inner.focus
                elif inner.focus:
                    nested.append(inner.focus)
        # A wrapper around one child gets almost the child's score, so that the child wins.
        score.focus = own + sum(nested) * (0.99 if len(nested) == 1 and not own else _DECAY)

    def _misnamed(self) -> list[Box]:
        """Return the boxes whose class or id suggests boilerplate, but that hold most prose."""
        least = max(_MIN_MISNAMED, 2 * self.scores[self._body].prose)
        if self._body.weight - self._body.linked < least:
            return []
        named: defaultdict[str, list[Box]] = defaultdict(list)
        for box, score in self.scores.items():
            if score.trust < 1 and box.attrs and role_of(box) in TRUST:
                for word in doubtful_words(box):
                    named[word].append(box)
        return [
            box
            for word, named_boxes in named.items()
            if self._may_be_article(word, named_boxes[0])
            and self._prose_in(set(named_boxes)) > least
            for box in named_boxes
        ]

    def _may_be_article(self, word: str, first: Box) -> bool:
        """Say whether `word` is around the headline too, or its first box can begin an article."""
        if any(word in doubtful_words(box) for box in self.above_headline):
            return True
        is_named_a_body = any(role_of(box) is Role.BODY for box in first.walk())
        return is_named_a_body or not self.follows_article(first)

    def _prose_in(self, named_boxes: set[Box]) -> float:
        """Return the prose that `named_boxes` would add if their class names were ignored."""
        total, stack = 0.0, [self._body]
        inside: set[Box | None] = set()
        while stack:
            box = stack.pop()
            score = self.scores.get(box)
            if score is None or score.is_teaser:
                continue
            if box in named_boxes or score.parent in inside:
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
    """The scored blocks of one page, from which it chooses the article's container."""

    def __init__(self, body: Box, headline: LexborNode | None) -> None:
        self.body = body
        scorer = self._scorer = BlockScorer(body, headline)
        self.scores, self.headline_start = scorer.scores, scorer.headline_start
        self.headline = next(iter(scorer.above_headline), None)
        scored = [box for box in scorer.above_headline if box in self.scores]
        self._article = next(
            (b for b in scored if is_landmark(b) and self.scores[b].prose > _SENTENCE_WEIGHT),
            None,
        )
        self.own_body = self._named_body()
        """The one element that the markup names as the text, however little it has.

        Once `container` has found no prose, it may be the media or files under the headline.
        """

    def container(self) -> Box | None:
        """Return the element that holds the article, or None if the page has no prose."""
        start, best = None, 0.0
        for box, score in self.scores.items():
            if score.focus > best / 2 and not self._scorer.is_flow(box):
                rank = score.focus * self._prior(box, score)
                if rank > best:
                    start, best = box, rank
        container = start and self._widened(self._grow(self._unwrapped(start)))
        if container and self._is_leftover(container):
            container = None
        if self.own_body is None and (container is None or self._is_aside(container)):
            self.own_body = self._media_or_files()
        if self.own_body and (container is None or self._is_better(self.own_body, container)):
            return self.own_body
        return container

    def _named_body(self) -> Box | None:
        found = list(islice(self._named_bodies(self.body), 2))
        if len(found) != 1:
            return None
        box, parent = found[0]
        if box not in self.scores:  # it has only pictures
            around = self.scores[parent]
            self.scores[box] = BlockScore(parent, self.headline_start or around.start, around.trust)
        elif self.scores[box].start + box.weight <= (self.headline_start or 0):
            return None
        return box

    def _named_bodies(self, parent: Box) -> Iterator[tuple[Box, Box]]:
        """Yield the innermost boxes named as the author's text, each with its parent."""
        for box in parent.children:
            score = self.scores.get(box)
            if score is None:
                if box.media and box.attrs and self._is_named_body(box, parent):
                    yield box, parent
            elif score.trust == 1 and box.tag not in FLOW:
                inner = list(islice(self._named_bodies(box), 2)) if box.has_blocks else []
                if box.attrs and self._is_named_body(box, parent):
                    named = sum(found.weight for found, _ in inner)
                    is_wrapper = inner and (
                        box in self._scorer.above_headline or named > box.weight / 2
                    )
                    inner = inner if is_wrapper else [(box, parent)]
                yield from inner

    def _is_named_body(self, box: Box, parent: Box) -> bool:
        """`content` names any part of a page, but beside an article's headline it is the text."""
        is_beside = parent.tag == "article" and parent in self._scorer.above_headline
        classes = box.attrs.get("class") or ""
        return is_authors_text(box) or (is_beside and "content" in classes.split())

    def _media_or_files(self) -> Box | None:
        """Return the pictures, players or files that follow the headline and its byline."""
        for inner, outer in islice(pairwise(self._scorer.above_headline), _PICTURE_LEVELS):
            for box in outer.children[outer.children.index(inner) + 1 :]:
                if role_of(box) in TRUST or is_hidden(box) or outer not in self.scores:
                    continue
                is_bare = box.weight - box.linked <= _SENTENCE_WEIGHT
                if (box.media or box.linked) and is_bare and not _links_to_pages(box):
                    if box.media and BYLINE.search(box.text()):  # the picture is the author's
                        continue
                    self.scores.setdefault(box, BlockScore(outer, self.headline_start or 0, 1.0))
                    return box
                if box.weight > 2 * _SENTENCE_WEIGHT or SENTENCE.search(box.text()):
                    return None
        return None

    def _is_aside(self, box: Box) -> bool:
        """Say whether `box` is boilerplate, has no sentence, or is a little outside `<article>`."""
        score = self.scores[box]
        if box.weight < 2 * _SENTENCE_WEIGHT and not SENTENCE.search(box.text()):
            return True
        article = next((b for b in self._scorer.above_headline if b.tag == "article"), None)
        is_outside = article is not None and article not in self.around(box)
        return score.trust < 1 or score.prose < (_MIN_MISNAMED / 2 if is_outside else _LABEL_WEIGHT)

    def _is_better(self, named: Box, found: Box) -> bool:
        """Say whether the body that the markup names is the article, and not the one `found`."""
        score, around_named = self.scores[found], self.around(named)
        if found in around_named:
            parent = self.scores[named].parent
            has_more = parent and any(
                box.is_bare_paragraph and not _is_counter(box) for box in parent.children
            )
            return not has_more and score.prose - self.scores[named].prose < _MIN_MISNAMED
        around_found = self.around(found)
        if named in around_found:
            return any(box.tag in FLOW and box not in around_found for box in named.children)
        above = self._scorer.above_headline
        shared = next((box for box in above if box in around_named), None)
        is_farther = shared is not None and shared not in around_found
        return score.trust < 1 or score.prose < (_MIN_WHOLE if is_farther else _MIN_MISNAMED / 2)

    def around(self, box: Box) -> list[Box]:
        """Return `box` and the blocks around it, innermost first."""
        found = [box]
        while parent := self.scores[found[-1]].parent:
            found.append(parent)
        return found

    def _unwrapped(self, box: Box) -> Box:
        """Return the innermost element that has all the prose of `box`."""
        prose = self.scores[box].prose
        for child in box.children:
            score = self.scores.get(child)
            if score and score.prose == prose and not self._scorer.is_flow(child):
                return self._unwrapped(child)
        return box

    def _is_leftover(self, box: Box) -> bool:
        """Say whether `box` won only because the article is missing, as a footer then does."""
        if box.weight > _MAX_LEFTOVER:
            return False
        score = self.scores[box]
        return score.trust < TRUST[Role.METADATA] or score.prose < 0.02 * box.weight

    def _prior(self, box: Box, score: BlockScore) -> float:
        prior = 1.5 if role_of(box) is Role.BODY else 1.0
        prior *= 1 - 0.7 * box.linked / box.weight
        if self._article and self._article not in self.around(box):
            prior *= 0.15
        if self.headline_start is None:
            return prior
        if score.trust < TRUST[Role.METADATA] and self._scorer.follows_article(box):
            prior *= 0.15
        if score.start + box.weight <= self.headline_start:
            return prior * 0.3
        distance = max(0, score.start - self.headline_start)
        return prior * (0.33 + 0.67 / (1 + distance / _NEAR_HEADLINE))

    def _grow(self, start: Box) -> Box:
        container = inner = start
        gain = noise = 0.0
        for outer in self.around(start)[1:]:
            if is_landmark(inner):
                break
            more, other = self._gain_and_noise(inner, outer)
            gain, noise = gain + more, noise + other
            is_part = inner is container and self._is_part(inner, outer)
            if is_part or (gain > 0 and noise <= gain + 0.05 * self.scores[container].prose):
                container, gain, noise = outer, 0.0, 0.0
            inner = outer
        return container

    def _widened(self, container: Box) -> Box:
        """Return an ancestor with far more prose. Page builders wrap each part differently."""
        least = max(_MIN_WHOLE, self.scores[container].prose / _PART)
        for inner, outer in pairwise(self.around(container)):
            if is_landmark(inner) or outer.tag == "body":
                break
            if self.scores[outer].prose > max(least, _PART * outer.weight):
                return outer
        return container

    def _gain_and_noise(self, inner: Box, outer: Box) -> tuple[float, float]:
        """Return how much article text and how much other text `outer` adds to `inner`."""
        gain = noise = 0.0
        trust = self.scores[inner].trust
        for sibling in outer.children:
            score = self.scores.get(sibling)
            if sibling is inner or score is None or sibling is self.headline:
                continue
            if score.trust < trust or _is_counter(sibling):  # it will be pruned
                continue
            precedes_headline = score.start < (self.headline_start or 0)
            is_own = sibling.is_bare_paragraph and is_content(outer)
            if is_own or (_continues(sibling, inner) and not precedes_headline):
                gain += score.prose
            else:
                noise += sibling.weight * trust
                if self.headline and sibling in self._scorer.above_headline:
                    noise -= self.headline.weight * trust
        return gain, noise

    def _is_part(self, inner: Box, outer: Box) -> bool:
        """Say whether `inner` is by its markup only a part of `outer`."""
        if self._scorer.is_flow(inner) or self._scorer.is_flow(outer):
            return inner.weight > outer.weight / 2 or not outer.linked > outer.weight / 2
        if role_of(outer) is Role.BODY and _ends_with_paragraph(outer):
            return True
        is_section = inner.tag == "section" or signature(inner)[1] in ("section", "sect")
        has_heading = any(child.tag in HEADINGS for child in outer.children)
        return is_section and has_heading and outer.tag != "body"


def _links_to_pages(box: Box) -> bool:
    """Say whether `box` has a link to anything but a file or a larger picture."""
    links = (inner for inner in box.walk() if inner.tag == "a" and inner.attrs.get("href"))
    return not all(PICTURE.fullmatch(a.attrs["href"] or "") or is_file_link(a) for a in links)


def _ends_with_paragraph(box: Box) -> bool:
    last = next(child for child in reversed(box.children) if child.weight)
    return last.is_bare_paragraph and not _is_counter(last)


def _is_counter(box: Box) -> bool:
    """Say whether `box` is a clock or a counter, whose changes must not change the result."""
    return box.weight < 2 * _SENTENCE_WEIGHT and SITE_LINE.match(box.text()) is not None


def _continues(sibling: Box, inner: Box) -> bool:
    """Say whether `sibling` continues the text of `inner`."""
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
