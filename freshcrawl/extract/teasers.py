"""Recognises the cards and rows that stand for other pages."""

import re
from collections import Counter

from freshcrawl.extract.boxes import HEADINGS, Box

_MIN_TEASERS = 3  # or two, if they are <article> elements
# In bytes of text.
_MAX_PLAIN_TEASER = 900  # one with a linked heading may be a whole post
_TITLE_LINK = 12  # four Chinese characters, or two words
_LABEL = 25  # a date or a category, which may precede the title
_MAX_BEFORE_HEADING = 120
_AFTER_TITLE = re.compile(r"\s*(?:$|[-–—:：|·(（\[\d])")
_OPENS_AN_APP = re.compile(r"(?!https?:|javascript:)[a-z-]+:", re.I)  # mailto:, whatsapp:
_READ_MORE = re.compile(
    r"\W*(?:read more|continue reading|阅读全文|阅读更多|查看详情|详细)\W*", re.I
)


def signature(box: Box) -> tuple[str, str]:
    """Return what boxes made by one template share: the tag and the first class."""
    classes = (box.attrs.get("class") or "").split(maxsplit=1)
    return box.tag, classes[0].rstrip("0123456789") if classes else ""


def teasers_in(box: Box) -> set[Box]:
    """Return the children of `box` that are alike and each led by a link to another page."""
    linking = [
        child
        for child in box.children
        if child.linked
        and (child.linked < child.weight or child.has_blocks)
        and child.tag != "p"
        and child.is_block
        and child.weight < 0.8 * box.weight
    ]
    led = [child for child in linking if _is_led_by_link(child)] if len(linking) > 1 else []
    if len(led) < 2:
        return set()
    bodies = [c for c in led if c.node and c.node.css_first("[itemprop=articleBody]")]
    if len(bodies) == 1:  # on a list, every teaser would have one
        led.remove(bodies[0])
    alike = Counter(signature(child) for child in box.children if child.weight)
    common = {
        key
        for key, count in Counter(map(signature, led)).items()
        if count >= _MIN_TEASERS - (key[0] == "article") and count >= 0.6 * alike[key]
    }
    # An article's body may follow the template of the small boxes around it.
    heaviest = max(
        _MAX_PLAIN_TEASER, 10 * sorted(child.weight for child in led)[(len(led) - 1) // 2]
    )
    return {child for child in led if signature(child) in common and child.weight <= heaviest}


def is_linked_heading(box: Box) -> bool:
    """Say whether `box` is a heading that is all a link to another page."""
    return box.tag in HEADINGS and box.linked > 0.7 * box.weight and leads_away(box)


def opens_with_title(line: Box) -> bool:
    """Say whether `line` begins with a link to another page, which is not part of a sentence."""
    if not line.linked:
        return False
    first = next(box for box in line.walk() if box.tag == "a" and box.linked)
    title, text = first.text(), line.text()
    if first.weight < _TITLE_LINK or not text.startswith(title) or not leads_away(first):
        return False
    return (
        line.tag in ("li", "td")
        or _AFTER_TITLE.match(text, len(title)) is not None
        or any(child.tag == "br" for child in line.children)
    )


def leads_away(box: Box) -> bool:
    """Say whether `box` holds a link to a page, rather than to a place in one."""
    references = (inner.attrs.get("href") or "#" for inner in box.walk() if inner.tag == "a")
    return any("#" not in href and not _OPENS_AN_APP.match(href) for href in references)


def _is_led_by_link(box: Box) -> bool:
    if box.weight <= _MAX_PLAIN_TEASER and _ends_with_read_more(box):
        return True
    before = 0
    for inner in box.walk():
        if inner.tag == "a" and inner.has_blocks and inner.weight >= _TITLE_LINK:
            return leads_away(inner)
        if inner.tag in HEADINGS and inner.weight:
            return is_linked_heading(inner)
        before += inner.weight
        for child in inner.children:
            before -= child.weight
        if before > _MAX_BEFORE_HEADING:
            break
    return box.weight <= _MAX_PLAIN_TEASER and box.tag != "dl" and _starts_with_link(box)


def _ends_with_read_more(box: Box) -> bool:
    while not (box.tag == "a" and "href" in box.attrs):
        box = next(child for child in reversed(box.children) if child.linked)
    return box.weight < _LABEL and _READ_MORE.fullmatch(box.text()) is not None


def _starts_with_link(box: Box) -> bool:
    """Say whether a title link comes before any sentence, on a line of its own."""
    for part in box.parts:
        if isinstance(part, str):
            if len(part.strip().encode()) > _LABEL:
                return False
        elif part.tag == "a" and part.weight >= _TITLE_LINK:
            own = sum(len(text.strip().encode()) for text in box.parts if isinstance(text, str))
            stands_alone = own <= _LABEL or any(child.tag == "br" for child in box.children)
            return stands_alone and leads_away(part)
        elif part.linked >= _TITLE_LINK:
            return _starts_with_link(part)
        elif part.weight > _LABEL:
            return False
    return False
