"""Recognises a news brief: a few sentences under a headline, outweighed by the links around them.

A section's introduction looks much the same, so a brief needs more signs of being an article than
its page has of being a list.
"""

import re
from dataclasses import dataclass
from itertools import takewhile
from urllib.parse import urlsplit

from freshcrawl.extract import phrases
from freshcrawl.extract.boxes import HEADINGS, Box
from freshcrawl.extract.document import Document
from freshcrawl.extract.layout import PageLayout
from freshcrawl.extract.names import is_content, is_manual_heading
from freshcrawl.extract.teasers import opens_with_title

_LONG_TITLE = re.compile(r"(?:\S+ ){3}\S|[^\x00-\u2e7f]{8}")  # four words, or eight characters
_LIST_ADDRESS = re.compile(r"/(?:(?:index|list|page)[\w-]*(?:\.\w+)?)?$|[?&/]page[=/]\d", re.I)
_MIN_BELOW = 5  # pages; an article in a folder of its own has at most its later pages there
_SUMMARY = 50  # bytes of text beside a teaser's link


@dataclass(frozen=True, slots=True)
class Brief:
    """The element around a brief, and the lines in it that are the site's."""

    container: Box
    others: set[Box]


def find_brief(doc: Document, layout: PageLayout, is_dated: bool) -> Brief | None:
    """Return the sentences that follow the headline, if they are an article."""
    if layout.headline is None:
        return None
    following = _following(layout, layout.headline)
    lines = list(takewhile(_is_text, following))
    sentences = [line for line in lines if phrases.SENTENCE.search(line.text())]
    rest = following[len(lines) :]
    is_contents = is_manual_heading(layout.headline) and any(line.linked for line in rest)
    if not sentences or is_contents:
        return None
    container = _around_all(layout, sentences)
    of_an_article = (
        len(sentences) > 1,
        is_dated,
        _LONG_TITLE.search(layout.headline.text()) is not None,
        not rest or phrases.POINTER.fullmatch(rest[0].text()) is not None,
        container.tag == "article" and container.linked < container.weight / 2,
    )
    if sum(of_an_article) <= _signs_of_a_list(doc, rest):
        return None
    end = layout.measures[lines[-1]].start
    after = {box for box, m in layout.measures.items() if m.start > end and not box.has_blocks}
    return Brief(container, after - {line for line in rest if line.is_bare_paragraph})


def _around_all(layout: PageLayout, lines: list[Box]) -> Box:
    around_first = layout.around(lines[0])[1:]
    box = next(box for box in layout.around(lines[-1]) if box in around_first)
    parent = layout.measures[box].parent
    return parent if parent and box.tag == "section" and is_content(parent) else box


def _following(layout: PageLayout, headline: Box) -> list[Box]:
    """Return the lines after `headline` that stand in the open, or in teasers that do."""
    start, found = layout.headline_start or 0, []
    for box, measure in layout.measures.items():
        if measure.is_teaser or (not box.has_blocks and measure.trust == 1):
            is_open = measure.parent is not None and layout.measures[measure.parent].trust == 1
            if is_open and measure.start > start and box is not headline:
                found.append(box)
    return found


def _is_text(line: Box) -> bool:
    if line.has_blocks or line.tag in HEADINGS or line.linked > line.weight / 2:
        return False
    if opens_with_title(line):
        return False
    return not (line.linked and line.tag == "li") and not phrases.POINTER.fullmatch(line.text())


def _signs_of_a_list(doc: Document, rest: list[Box]) -> int:
    summaries = sum(line.weight - line.linked > _SUMMARY for line in rest)
    has_pager = any(phrases.TURN.fullmatch(line.text()) for line in rest[-3:])
    address = urlsplit(doc.url)._replace(scheme="", netloc="", fragment="").geturl()
    is_folder = _LIST_ADDRESS.search(address) is not None
    is_parent = is_folder and _has_pages_below(doc)
    has_login = doc.tree.css_first("input[type=password i]") is not None
    return 2 * (summaries > 1) + has_pager + is_folder + 2 * is_parent + has_login


def _has_pages_below(doc: Document) -> bool:
    folder = doc.url[: doc.url.rfind("/") + 1]
    urls = {doc.resolve(href.partition("#")[0]) or "" for _, href in doc.anchors}
    return sum(url.startswith(folder) and url != doc.url for url in urls) >= _MIN_BELOW
