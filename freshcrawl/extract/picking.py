"""Makes a rule of an element that a person has clicked, so that it fits other articles too."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import combinations, islice

from selectolax.lexbor import LexborNode

from freshcrawl.extract import boxes
from freshcrawl.extract.bylines import Byline, date_text
from freshcrawl.extract.document import Document
from freshcrawl.extract.plain_text import literal_pattern
from freshcrawl.extract.titles import text_of


class Part(StrEnum):
    """What is picked. The values are keys of [extract]."""

    TITLE = "title"
    CONTENT = "content"
    PUBLISHED = "published"
    AUTHOR = "author"
    REMOVE = "remove"


@dataclass(frozen=True)
class PickedRule:
    """The value for a key of [extract], and the element that it selects."""

    key: str
    value: str
    node: LexborNode


# A name with a long number belongs to one article, or to one build of the site.
_NAME = re.compile(r"(?!.*\d{3})[A-Za-z_][\w-]*", re.A)
_PLAIN_VALUE = re.compile(r'[^"\\\n]{1,200}')
# A line break in the markup gives a space there, which the stored text may lack.
_SPACE_IN_CHINESE = re.compile(r"(?<=[^\x00-\x7f]) | (?=[^\x00-\x7f])")
_CONTAINERS = frozenset({"div", "article", "section", "main", "td", "font", "body"})
_MAX_CLASSES = 5
_MAX_LEVELS = 8  # of ancestors that a selector may begin at
_MAX_CANDIDATES = 150  # each is run on every sample
_MAX_MATCHES = 20  # of a selector, in which a part is looked for
_MAX_LINE = 300  # characters of a date, an author or a line to remove
_MAX_ADVERT_SHARE = 0.4  # of an article's text


def pick(
    part: Part, node: LexborNode, doc: Document, others: Sequence[Document], *, exact: bool = False
) -> PickedRule | None:
    """Return the rule for a click on `node`, or None if it holds no such part.

    A click lands on a word or a paragraph, so the rule is for the element around it that was
    meant, unless `exact` is set. `remove` has its own function.
    """
    if not exact:
        meant = (
            _body_around(node, doc, others) if part is Part.CONTENT else _line_at(part, node, doc)
        )
        node = meant or node
    if not _value(part, node, doc):
        return None
    candidates = (each for each in _selectors(node) if _first(part, each, doc) == node.mem_id)

    def fitness(selector: str) -> tuple[int, bool, int]:
        counts = [len(each.tree.css(selector)) for each in others if _first(part, selector, each)]
        is_only = len(doc.tree.css(selector)) == 1
        return len(counts), ":nth" not in selector, is_only + counts.count(1)

    best = max(candidates, key=fitness, default=None)
    return PickedRule(part.value, best, node) if best else None


def pick_advert(
    node: LexborNode, doc: Document, article_size: int, *, exact: bool = False
) -> PickedRule | None:
    """Return a selector for an advert, or if it has no name of its own a pattern for its text.

    Its place is never used, since other articles have a real paragraph there.
    """
    limit = _MAX_ADVERT_SHARE * article_size
    chain = [node] if exact else [each for each in _ancestry(node) if _size(each) <= limit]
    block = next((each for each in chain if each.tag in boxes.BLOCKS), node)
    text = " ".join(block.text().split())
    # The outermost box that has nothing else in it goes first, and then the boxes around that.
    same = [each for each in chain if _size(each) == _size(block)]
    wider = [each for each in chain if _size(each) > _size(block) and each.tag in _CONTAINERS]
    is_picture = not _size(node) and not exact
    if is_picture:
        same = [each for each in chain if not _size(each) and len(each.css("img, iframe")) < 2]
        same, wider = same or [node], []
    for each in (*reversed(same), *wider[:1]):
        for selector in _names(each, with_address=True):
            found = doc.tree.css(selector)
            if len({_content_of(match) for match in found}) == 1 and _size(each) < article_size:
                return PickedRule("remove", selector, each)
    is_one_line = not any(each.tag in boxes.BLOCKS or each.tag == "br" for each in _inside(block))
    line = text if is_one_line and block.tag in boxes.BLOCKS else " ".join(node.text().split())
    if is_picture or not 1 < len(line) <= _MAX_LINE:
        return None
    # A short line such as "Ad" would also be found inside real paragraphs.
    pattern = _SPACE_IN_CHINESE.sub(" ?", literal_pattern(line))
    return PickedRule("remove_lines", f"^{pattern}$" if line == text else pattern, block)


def _content_of(node: LexborNode) -> tuple[str, ...]:
    pictures = (each.attrs.sget("src") for each in node.css("img, iframe"))
    return "".join(node.text().split()), *pictures


def _inside(node: LexborNode) -> list[LexborNode]:
    return [each for each in node.css("*") if each.mem_id != node.mem_id]


def _size(node: LexborNode) -> int:
    return len("".join(node.text().split())) - sum(
        len("".join(each.text().split())) for each in node.css("script, style")
    )


def _ancestry(node: LexborNode) -> Iterator[LexborNode]:
    """Yield the element and those around it, up to the body."""
    step: LexborNode | None = node
    while step is not None and step.tag != "html" and step.is_element_node:
        yield step
        step = step.parent


def _line_at(part: Part, node: LexborNode, doc: Document) -> LexborNode | None:
    """A click may land on one word of a heading, or on the icon or the label before a date."""
    near = list(islice(_ancestry(node), 4))
    if part is Part.TITLE and (heading := next((n for n in near if n.tag in boxes.HEADINGS), None)):
        return heading
    return next((each for each in near[:3] if _value(part, each, doc)), None)


def _body_around(node: LexborNode, doc: Document, others: Sequence[Document]) -> LexborNode | None:
    """Return the nearest box that is no mere paragraph, and that the other articles have too."""
    around = [
        each for each in _ancestry(node) if each.tag in _CONTAINERS or "-" in (each.tag or "")
    ]
    wholes = [each for each in around if not _is_among_paragraphs(each)]
    for each in wholes:
        names = [name for name in _names(each) if len(doc.tree.css(name)) == 1]
        if any(2 * sum(bool(o.tree.css_first(n)) for o in others) >= len(others) for n in names):
            # A box with a name may lie far outside the text, as in a layout of tables.
            return each if _size(each) < 1.5 * _size(wholes[0]) or _names(wholes[0]) else wholes[0]
    return next(iter(wholes), None)


def _is_among_paragraphs(node: LexborNode) -> bool:
    """Tell whether a box is itself a part of a text, like a block of code or a `<div>` line."""
    for step in islice(_ancestry(node), _MAX_LEVELS):
        if step.tag in ("pre", "figure", "blockquote", "li"):
            return True
        if step.parent is None:
            break
        if sum(each.tag == "p" for each in step.parent.iter()) >= 2 and step.tag != "article":
            return True
        if step.tag in ("div", "article", "main") and _size(step) > _size(node):
            break
    siblings = list(node.parent.iter()) if node.parent else []
    alike = [s for s in siblings if s.tag == node.tag and _classes(s) == _classes(node)]
    return len(alike) > 2 and not node.id and node.tag != "td"


def _value(part: Part, node: LexborNode, doc: Document) -> object:
    if part is Part.CONTENT:
        return _size(node) or node.css_first("img")
    if _size(node) > _MAX_LINE:
        return None
    if part is Part.PUBLISHED:
        return Byline(doc, None, None).read_date(date_text(node))
    return text_of(node)


def _first(part: Part, selector: str, doc: Document) -> int | None:
    """Return the element from which a crawl would take the part. A body has to be the only one."""
    found = doc.tree.css(selector)
    if part is Part.CONTENT and len(found) > 1:
        return None
    return node.mem_id if (node := element_used(part, found, doc)) else None


def element_used(part: Part, found: list[LexborNode], doc: Document) -> LexborNode | None:
    """Return the one of a selector's matches from which a crawl takes a title, date or author."""
    return next((each for each in found[:_MAX_MATCHES] if _value(part, each, doc)), None)


def _classes(node: LexborNode) -> list[str]:
    return [name for name in node.attrs.sget("class").split() if _NAME.fullmatch(name)]


def _tag(node: LexborNode) -> str:
    return node.tag if node.tag and _NAME.fullmatch(node.tag) else "*"


def _names(node: LexborNode, with_address: bool = False) -> list[str]:
    """Return the selectors that name an element by itself, the most telling first."""
    tag, classes = _tag(node), _classes(node)[:_MAX_CLASSES]
    names = [f"{tag}#{node.id}"] if _NAME.fullmatch(node.id or "") else []
    names += [f"{tag}.{name}" for name in classes]
    for attribute in ("itemprop", "rel", *(("href", "src", "data-src") if with_address else ())):
        if _PLAIN_VALUE.fullmatch(value := node.attrs.sget(attribute)) and (
            attribute != "rel" or value == "author"
        ):
            names.append(f'{tag}[{attribute}="{value}"]')
    if tag in ("article", "main") or (with_address and tag in ("ins", "aside")):
        names.append(tag)
    return names + [f"{tag}.{one}.{other}" for one, other in combinations(classes[:3], 2)]


def _selectors(node: LexborNode) -> list[str]:
    """Return selectors that match an element: by names, then by paths, and last by positions."""
    own = [*_names(node), _tag(node)]
    by_name = own[:-1]
    by_path, by_position = [], []
    path, positions = own[0], _position(node)
    for level, above in enumerate(islice(_ancestry(node), 1, None)):
        names = _names(above)[:3] if above.tag != "body" else ["body"]
        if level < _MAX_LEVELS or above.tag == "body":
            by_name += [
                f"{name} {each}" for name in names for each in own[:2] if "body" not in names
            ]
            by_path += [f"{name} > {path}" for name in names]
            by_position += [f"{name} > {positions}" for name in names]
        path, positions = f"{_tag(above)} > {path}", f"{_position(above)} > {positions}"
    # Another article may have an earlier element of that tag, so the tag alone comes late.
    by_tag = own[-1:] if node.tag in ("h1", "time") else []
    return [*dict.fromkeys([*by_name, *by_path][:_MAX_CANDIDATES] + by_tag + by_position)]


def _position(node: LexborNode) -> str:
    alike = (
        [each.mem_id for each in node.parent.iter() if each.tag == node.tag] if node.parent else []
    )
    is_needed = len(alike) > 1 and _tag(node) != "*"
    return _tag(node) + (f":nth-of-type({alike.index(node.mem_id) + 1})" if is_needed else "")
