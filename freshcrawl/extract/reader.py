"""Reads a page: says what kind it is, and extracts its article."""

from dataclasses import dataclass
from typing import Any

from selectolax.lexbor import LexborNode

from freshcrawl.extract import appendices, barriers, boxes, classify, paging, pruning
from freshcrawl.extract.base import Doubt, Extracted, Reading, ReadingKind
from freshcrawl.extract.boxes import Box
from freshcrawl.extract.classify import MAX_ERROR_PAGE, PageGuess, error_page_kind, find_short_news
from freshcrawl.extract.document import Document
from freshcrawl.extract.fields import PageFields
from freshcrawl.extract.found_by import (
    AFTER_HEADLINE,
    LAYOUT,
    LEARNED_SELECTOR,
    PAGER,
    SELECTOR,
    UNDER_HEADLINE,
)
from freshcrawl.extract.layout import PageLayout
from freshcrawl.extract.learning import LearnedSelectors
from freshcrawl.extract.rules import Match, Rules, Selection
from freshcrawl.extract.sanitize import write
from freshcrawl.extract.signs import PageSigns, is_post_metadata
from freshcrawl.extract.titles import tidy
from freshcrawl.urls import section_of


@dataclass(frozen=True, slots=True)
class _Body:
    """An article's container, what to leave out of it, and the rule that found it."""

    container: Box
    dropped: set[Box]
    rule: str
    lead_paragraph: Box | None = None  # a paragraph outside the container, which comes first
    is_thin: bool = False  # it is an article only if the site's other pages say so


class ArticleReader:
    """Reads the pages of one source.

    An article's text depends only on its page and on `rules`, never on what was read before. A
    learned selector only recognises articles that have too little text to be recognised otherwise.
    """

    def __init__(self, rules: Rules, learned: Any = None) -> None:
        self._rules = rules
        self._learned = LearnedSelectors(learned)

    @property
    def learned(self) -> dict[str, Any]:
        """What the reader has learned, for JSON and for a later reader's constructor."""
        return self._learned.stored()

    def read(self, doc: Document, *, expect_article: bool = False) -> Reading:
        """Read `doc`. With `expect_article` it is never taken for a list."""
        page = _Page(doc, self._rules)
        if self._rules.content and (body := page.selected_body(self._rules.content)):
            if not expect_article and page.is_selected_list(body):
                return Reading(ReadingKind.LIST)
            return page.reading(body, may_doubt=not expect_article)
        found = self._guess(page, expect_article)
        if isinstance(found, ReadingKind):
            is_miss = self._rules.content and expect_article and found is ReadingKind.EMPTY
            return Reading(found, missed=("content",) if is_miss else ())
        reading = page.reading(found, may_doubt=not expect_article)
        if found.is_thin:
            if reading.article is None or self._rules.content:
                return Reading(ReadingKind.LIST, is_barrier=reading.is_barrier)
            if reading.doubt is Doubt.STANDING:
                return Reading(ReadingKind.LIST)
            return Reading(ReadingKind.LIST, doubt=Doubt.THIN, candidate=reading.article)
        if self._rules.content and reading.article:
            # Guessing instead would hide the broken selector, and rewrite rows that were right.
            return Reading(ReadingKind.EMPTY, missed=("content", *reading.missed))
        return reading

    def _guess(self, page: "_Page", expect_article: bool) -> _Body | ReadingKind:
        doc, headline = page.doc, page.headline
        if doc.tree.body is None:  # a frameset
            return ReadingKind.EMPTY if expect_article else ReadingKind.LIST
        layout = PageLayout(boxes.build(doc.tree.body, page.removed), headline.node)
        if not expect_article and page.signs.declares_list():
            return page.error_kind(layout.body) or ReadingKind.LIST
        container = layout.container()
        if container and not expect_article and page.signs.quotes_another_page(layout, container):
            return page.error_kind(container) or ReadingKind.LIST
        is_outside = container and page.signs.is_outside_post(layout, container)
        if is_outside and (post := page.short_post(layout, expect_article)):
            return post
        found = self._by_prose(page, layout, container, expect_article)
        if found in (ReadingKind.LIST, ReadingKind.EMPTY):
            return page.short_post(layout, expect_article) or page.barrier(container) or found
        return found

    def _by_prose(
        self, page: "_Page", layout: PageLayout, container: Box | None, expect_article: bool
    ) -> _Body | ReadingKind:
        doc, headline = page.doc, page.headline
        if container is None or container.node is None:
            return self._read_sparse(page, layout, expect_article)
        dropped = page.boilerplate(container, layout)
        if not (expect_article or page.is_named_post(container, layout)):
            is_dated = page.byline(container.node).is_dated()
            guess = classify.guess_page(doc, layout, container, dropped, headline.text, is_dated)
            if guess is PageGuess.SPARSE:
                return self._read_sparse(page, layout, expect_article)
            if guess is PageGuess.LIST:
                return page.error_kind(container) or page.short_news(layout) or ReadingKind.LIST
        learned = self._learned.observe(section_of(doc.url), doc, container.node)
        rule = LEARNED_SELECTOR(name=learned) if learned else LAYOUT()
        return _Body(container, dropped, rule, pruning.lead_paragraph(container, layout))

    def _read_sparse(
        self, page: "_Page", layout: PageLayout, expect_article: bool
    ) -> _Body | ReadingKind:
        """Decide on a page with next to no prose, such as a one-line notice or a set of photos."""
        if found := page.error_kind(layout.body) or page.short_news(layout):
            return found
        known = self._learned.find(section_of(page.doc.url), page.doc)
        if known and layout.headline and known[0].tag != "body" and not expect_article:
            container = boxes.build(known[0], page.removed)
            dropped = page.boilerplate(container, PageLayout(container, page.headline.node))
            if not classify.is_list(page.doc, container, dropped):
                return _Body(container, dropped, LEARNED_SELECTOR(name=known[1]))
        return ReadingKind.LIST if page.doc.anchors and not expect_article else ReadingKind.EMPTY


class _Page:
    """Extracts the fields of one page, by the source's selectors or else by guessing."""

    def __init__(self, doc: Document, rules: Rules) -> None:
        self.doc = doc
        self._rules = rules
        self._selection = Selection(doc)
        self._found_by: dict[str, str] = {}
        self.removed = {
            match.mem_id
            for selector in rules.remove
            for match in self._selection.all(selector)
            if not isinstance(match, str)
        }
        self._fields = PageFields(doc, rules, self._selection)
        self.headline, self.byline = self._fields.headline, self._fields.byline
        self.signs = PageSigns(doc, self.headline)

    def selected_body(self, selector: str) -> _Body | None:
        matches = self._selection.all(selector)
        nodes = _outermost([match for match in matches if not isinstance(match, str)], self.removed)
        if len(nodes) == 1:
            container = boxes.build(nodes[0], self.removed)
        elif matches:
            container = boxes.paragraphs([match for match in matches if isinstance(match, str)])
            for node in nodes:
                container.add(boxes.build(node, self.removed))
        else:
            return None
        dropped = pruning.always_dropped(container, self.headline.text)
        return _Body(container, dropped, SELECTOR(name=selector))

    def is_selected_list(self, body: _Body) -> bool:
        """A content selector also matches the whole posts that a list shows."""
        if self.signs.declares_post:
            return False
        return self.signs.declares_list() or classify.is_list(
            self.doc, body.container, body.dropped
        )

    def short_post(self, layout: PageLayout, expect_article: bool) -> _Body | None:
        """Return what stands under the headline of a page that has too little prose to tell."""
        signs = self.signs
        found = signs.post_body(layout) if signs.may_be_post else None
        if found is None:
            return None
        container, is_named = found
        is_sure = expect_article or signs.declares_post
        if not (is_sure and is_named) and signs.is_mostly_site_links(container):
            return None
        dropped = pruning.always_dropped(container, self.headline.text)
        if not is_named:
            dropped |= {box for box in container.children if is_post_metadata(box, layout)}
        return _Body(container, dropped, AFTER_HEADLINE(), is_thin=not is_sure)

    def barrier(self, container: Box | None) -> _Body | None:
        """Return the text of a page that is no article, if it stands in front of one."""
        if container and barriers.hides_article(self.doc, self.headline.text, container):
            return _Body(container, set(), LAYOUT())
        return None

    def boilerplate(self, container: Box, layout: PageLayout) -> set[Box]:
        found = pruning.find_boilerplate(container, layout)
        return found | pruning.always_dropped(container, self.headline.text)

    def is_named_post(self, container: Box, layout: PageLayout) -> bool:
        """Say whether a dated page names its own body, which may then be links or one picture."""
        return (
            container is layout.own_body
            and layout.headline is not None
            and not classify.is_named_a_list(self.doc, self.headline.text)
            and self.byline(container.node).is_dated()
        )

    def short_news(self, layout: PageLayout) -> _Body | None:
        if classify.is_named_a_list(self.doc, self.headline.text):
            return None
        short_news = find_short_news(self.doc, layout, self.byline(None).is_dated())
        if short_news is None or self.signs.is_outside_post(layout, short_news.container):
            return None
        dropped = short_news.dropped | self.boilerplate(short_news.container, layout)
        return _Body(short_news.container, dropped, UNDER_HEADLINE())

    def error_kind(self, box: Box) -> ReadingKind | None:
        if box.weight - box.linked > MAX_ERROR_PAGE:
            return None
        lines = (b.text() for b in box.walk() if not b.has_blocks and b.is_block and not b.linked)
        text = "\n".join(lines) or box.text()
        return error_page_kind(self.doc, self.headline.text, text, self.byline(None).is_dated)

    def reading(self, body: _Body, *, may_doubt: bool) -> Reading:
        if barriers.hides_article(self.doc, self.headline.text, body.container):
            return Reading(ReadingKind.LIST, is_barrier=True)
        whole = (
            boxes.joined(body.lead_paragraph, body.container)
            if body.lead_paragraph
            else body.container
        )
        dropped = body.dropped
        if body.container.node:
            whole, dropped = appendices.add(
                whole, body.container.node, dropped, self.doc, self.removed
            )
        content, text = write(whole, self.doc, dropped, self._rules.replace, self._rules.players)
        byline = self.byline(body.container.node)
        if error_kind := error_page_kind(self.doc, self.headline.text, text, byline.is_dated):
            return Reading(error_kind)
        if not text and "src=" not in content:
            return Reading(ReadingKind.EMPTY)
        title = self.headline.text or tidy(text.partition("\n")[0])[:60]
        for old, new in self._rules.replace:
            title = title.replace(old, new)
        self._found_by.update(title=self.headline.rule, content=body.rule)
        article = Extracted(
            title.strip(), content, text, next_page=self._next_page(), found_by=self._found_by
        )
        article = self._fields.add_to(article, body.container.node)
        is_dated = article.published_at is not None
        doubt = self.signs.doubt(body.container, is_dated) if may_doubt else None
        return Reading(ReadingKind.ARTICLE, article, tuple(self._fields.missed), doubt)

    def _next_page(self) -> str | None:
        """A selector that matches nothing is not reported here: most articles have one page."""
        if selector := self._rules.next_page:
            references = filter(None, map(_reference, self._selection.all(selector)))
            urls = (url.partition("#")[0] for url in map(self.doc.resolve, references) if url)
            url = next((url for url in urls if url != self.doc.url), None)
        else:
            url = paging.next_page(self.doc)
        if url:
            self._found_by["next_page"] = SELECTOR(name=selector) if selector else PAGER()
        return url


def _reference(match: Match) -> str | None:
    if isinstance(match, str):
        return match
    link = match.css_first("[href]")
    return link.attrs.get("href") if link else None


def _outermost(nodes: list[LexborNode], removed: set[int]) -> list[LexborNode]:
    """Return the nodes that are not removed and lie inside none of the others."""
    if len(nodes) == 1:
        return nodes
    taken = {node.mem_id for node in nodes} | removed
    found = []
    for node in nodes:
        above = node.parent
        while above is not None and above.mem_id not in taken:
            above = above.parent
        if above is None and node.mem_id not in removed:
            found.append(node)
    return found
