"""What a page's address, metadata and title links say about its kind, apart from its prose."""

import re
from functools import cached_property
from itertools import pairwise
from urllib.parse import unquote, urlsplit

from selectolax.lexbor import LexborNode

from freshcrawl.extract.base import Doubt
from freshcrawl.extract.boilerplate import BYLINE, Role, is_hidden, role_of
from freshcrawl.extract.boxes import HEADINGS, Box
from freshcrawl.extract.classify import LIST_TITLE, LONG_TITLE, MAX_TEASER, is_named_a_list
from freshcrawl.extract.document import Document
from freshcrawl.extract.layout import PageLayout
from freshcrawl.extract.titles import Headline, title_parts

# All in bytes of text.
_SENTENCE = 30
_MAX_BYLINE = 400  # between a title and its text
_MAX_REPEATED = 1_200  # the longest text that is taken for a part of the site's template
_MAX_MENU_LABEL = 24

_MIN_HOME_LINKS = 5  # a home page with fewer is a site of one page

_HOME = re.compile(r"/(?:(?:index|default)\.\w+/?)?")
_LATER_HOME = re.compile(r"(?:/index\.php|/blog|/posts?|/archives?)?/page/\d+")
_LIST_ADDRESS = re.compile(
    r"/(?:tags?|categor(?:y|ies)|authors?|series)(?:/(?!\d+\.)|$)"
    r"|/page[/_-]?\d+/?(?:index\.\w+)?$|/index[_-]?\d{1,3}\.\w+$"
    r"|(?:^|/archives?|/index\.php)/(?:19|20)\d\d(?:/\d\d){0,2}/?(?:index\.\w+)?$"
    r"|/(?:index\.php)?\?(?:paged|cat|tag|author|m)=[^&]*(?:&paged=\d+)?$",
    re.I,
)
_BELOW_SECTION = re.compile(r"/(?:category|series|authors?)/[^/]+/(?!page/)")  # may be a post
# WordPress puts these classes on <body> in every theme, and other systems have copied them.
_LIST_CLASSES = frozenset({"archive", "search-results"})
_ARTICLE_TYPE = re.compile(r'"@type"\s*:\s*\[?\s*"(?:BlogPosting|\w*Article)"')
_DATED_ADDRESS = re.compile(r"/(?:19|20)\d\d/\d\d?/\d\d?/(?!page/|index\.)[^/]")
_TITLE_CLASS = re.compile(r"title|headline", re.I)
_STANDING_NAME = re.compile(
    r"about(?:[ _-]?(?:me|us|(?:this|the)[ _-](?:site|blog)))?|contact(?:[ _-]?(?:me|us))?"
    r"|(?:privacy|cookies?)(?:[ _-](?:policy|notice|statement))?|disclaimer|imprint|impressum"
    r"|terms(?:[ _-](?:of[ _-](?:use|service)|(?:and|&)[ _-]conditions))?|copyright|legal"
    r"|(?:friend[ _-]?)?links?|friends?|blogroll|guest(?:book)?|message[ _-]?board|donate|resume"
    r"|(?:关于|關於)(?:我[们們]?|本站|本网|博主|作者)?|[联聯][系繫絡](?:我[们們]?|方式)"
    r"|友(?:情)?[链鏈連][接結]?|留言[板本簿]?|[隐隱]私(?:政策|[声聲]明|条款)|(?:免责|版权|法律|网站)声明"
    r"|(?:服务|使用)条款|用户协议|(?:个人|公司)简介|广告(?:服务|合作)|网站地图",
    re.I,
)
_TITLE_LINKS = (
    "h1 a, h2 a, h3 a, a[class*=title], [class*=title] > a, a:has(h1, h2, h3, [class*=title])"
)
_MENU_LINKS = "nav a, footer a, [class*=menu] a, [class*=navbar] a, #nav a, #menu a"
_NOT_WORD = re.compile(r"[\W_]+")


class PageSigns:
    """The signs of one page."""

    def __init__(self, doc: Document, headline: Headline) -> None:
        self._doc, self._headline = doc, headline
        self._address = _address(doc.url)
        body = doc.tree.body
        self._classes = set(body.attrs.sget("class").split()) if body else set()

    @cached_property
    def has_own_headline(self) -> bool:
        """Whether the page shows a headline that its `<title>` or `og:title` repeats."""
        return self._headline.node is not None and self._is_in_title(self._headline.text)

    @cached_property
    def declares_post(self) -> bool:
        """Whether the markup or the address says that the page is one dated post."""
        doc = self._doc
        if not self.may_be_post:
            return False
        if "article:published_time" in doc.meta or "single-post" in self._classes:
            return True
        has_one_date = doc.html.count("datePublished") == 1
        is_typed = doc.meta.get("og:type") == "article" or _ARTICLE_TYPE.search(doc.html)
        return bool((has_one_date and is_typed) or _DATED_ADDRESS.search(self._address))

    @property
    def may_be_post(self) -> bool:
        return self.has_own_headline and not self._looks_like_list_address

    def declares_list(self) -> bool:
        """Say whether the page is a list whatever it shows, as a tag's page with one post is."""
        meta, classes = self._doc.meta, self._classes
        if classes & _LIST_CLASSES or {"blog", "paged"} <= classes or {"home", "blog"} <= classes:
            return "article:published_time" not in meta and "single" not in classes
        if not _LIST_ADDRESS.search(self._address):
            return False
        if any(map(LIST_TITLE.fullmatch, title_parts(self._doc.title)[:1])):
            return True
        if not self.has_own_headline:
            return "article:published_time" not in meta or self._has_title_links()
        if _BELOW_SECTION.search(self._address) or "single" in classes:
            return False
        is_site = meta.get("og:type", "article") != "article"
        return (is_site and "article:published_time" not in meta) or self._has_title_links()

    def quotes_another_page(self, layout: PageLayout, container: Box) -> bool:
        """Say whether the text stands under a title that links to another page of the site."""
        if self.declares_post:
            return False
        scores = layout.scores
        lines = (box for box in container.walk() if box in scores and not box.has_blocks)
        first = next((box for box in lines if _is_prose(box)), container)
        start = scores[first].start
        before = [
            box
            for box, score in scores.items()
            if (box.tag == "a" or not box.has_blocks)
            and start - _MAX_BYLINE < score.start + box.weight <= start
        ]
        title = next((box for box in before[::-1] if self._is_title_link(box, layout)), None)
        if title is None:
            return False
        around = layout.around(title)
        if layout.headline and (layout.headline in around or layout.headline in title.walk()):
            return True
        headline_start = layout.headline_start
        if headline_start is not None and scores[title].start < headline_start <= start:
            return False  # the link names the article's section
        shared = next(box for box in around if box in layout.around(first))
        if not (LONG_TITLE.search(title.text()) or any(box.tag == "article" for box in around)):
            return False
        if layout.headline is None or headline_start is None or headline_start > start:
            return True
        between = (b for b in before[: before.index(title)] if scores[b].start > headline_start)
        if any(BYLINE.search(box.text()) for box in between):
            return False
        is_apart = container not in around and layout.headline not in shared.walk()
        return is_apart or container.weight - container.linked < MAX_TEASER

    def post_body(self, layout: PageLayout) -> tuple[Box, bool] | None:
        """Return the element for the text under the headline, and whether markup names it so.

        It is found without counting prose, as a post may be a picture, a line or a few links.
        """
        if layout.headline is None or layout.headline not in layout.scores:
            return None
        if layout.own_body:
            return layout.own_body, True
        for inner, outer in pairwise(layout.around(layout.headline)):
            following = outer.children[outer.children.index(inner) + 1 :]
            if first := next(filter(_is_plain_content, following), None):
                return outer if first.tag in ("p", "img", "figure") else first, False
            if outer.tag in ("article", "main"):
                break
        return None

    def is_outside_post(self, layout: PageLayout, container: Box) -> bool:
        """Say whether a short text lies outside an `<article>` that has a headline and a body."""
        if container.weight > _MAX_REPEATED or not (found := self.post_body(layout)):
            return False
        own, is_named = found
        article = next(
            (box for box in layout.around(layout.headline or own) if box.tag == "article"), None
        )
        if article is None or article in layout.around(container):
            return False
        return (is_named or own.media > 0) and own in article.walk()

    def is_mostly_site_links(self, box: Box) -> bool:
        links = {a for a in box.walk() if a.tag == "a" and self._other_page(a)}
        if any(link in links for item in box.walk() if item.tag == "li" for link in item.walk()):
            return True  # a table of contents
        pictured = sum(link.media for link in links)
        return sum(link.weight for link in links) > box.weight / 3 or pictured > box.media / 2

    def doubt(self, container: Box, is_dated: bool) -> Doubt | None:
        """Return why only the rest of the site can tell whether this article is to be stored."""
        path = self._address.partition("?")[0]
        has_number = any(map(str.isdigit, self._address))
        if "page" in self._classes and any(name.startswith("page-id-") for name in self._classes):
            return Doubt.STANDING
        is_home = _HOME.fullmatch(self._address) or _LATER_HOME.fullmatch(self._address)
        if is_home and len(self._doc.anchors) >= _MIN_HOME_LINKS:
            return Doubt.HOME
        is_titled = _STANDING_NAME.fullmatch(self._headline.text.strip("。.!！ ")) is not None
        if is_titled and not (is_dated and has_number):
            return Doubt.STANDING
        if not has_number and not _HOME.fullmatch(self._address):
            is_named = _STANDING_NAME.fullmatch(path.rpartition("/")[2].partition(".")[0])
            is_in_menu = path.count("/") <= 2 and self._is_in_menu()
            if sum((bool(is_named), is_in_menu, not is_dated)) > 1:
                return Doubt.STANDING
            if is_in_menu or not is_dated:
                return Doubt.UNDATED
        return Doubt.DETACHED if self._is_detached(container) else None

    @cached_property
    def _looks_like_list_address(self) -> bool:
        named = is_named_a_list(self._doc, self._headline.text)
        return named or _LIST_ADDRESS.search(self._address) is not None

    def _is_in_title(self, text: str) -> bool:
        key, doc = _key(text), self._doc
        return bool(key) and (key in _key(doc.title) or key in _key(doc.meta.get("og:title", "")))

    def _has_title_links(self) -> bool:
        links = (node for node in self._doc.tree.css(_TITLE_LINKS) if not _is_beside(node))
        return any(self._leads_to_post(Box("a", node)) for node in links)

    def _leads_to_post(self, link: Box) -> bool:
        address = self._other_page(link)
        return not (address is None or _HOME.fullmatch(address) or _LIST_ADDRESS.search(address))

    def _is_title_link(self, line: Box, layout: PageLayout) -> bool:
        if line.linked <= 0.7 * line.weight or layout.scores[line].trust < 0.5:
            return False
        link = max((box for box in line.walk() if box.tag == "a"), key=lambda box: box.linked)
        names = f"{line.attrs.get('class')} {link.attrs.get('class')}"
        if not (any(box.tag in HEADINGS for box in line.walk()) or _TITLE_CLASS.search(names)):
            return False
        # A post's title may link to another of its addresses. Then <title> has the same words.
        return self._leads_to_post(link) and not self._is_in_title(link.text())

    def _other_page(self, link: Box) -> str | None:
        """Return the address of the page of this site that `link` leads to, unless it is this."""
        url = self._doc.resolve((link.attrs.get("href") or "#").strip())
        if url is None or urlsplit(url).netloc != urlsplit(self._doc.url).netloc:
            return None
        address = _address(url)
        is_file = re.search(r"\.(?![sx]?html?$|php$|aspx?$|jsp$)[a-z]\w{1,3}$", address, re.I)
        is_here = address in (self._address, self._address.partition("?")[0])
        return None if is_file or is_here else address

    def _is_in_menu(self) -> bool:
        """Say whether the site's menu or footer links to this very page."""
        name = self._address.rpartition("/")[2]
        for node in self._doc.tree.css(_MENU_LINKS):
            href = node.attrs.sget("href")
            if name in unquote(href) and "#" not in href and (url := self._doc.resolve(href)):
                label = node.text().strip()
                is_label = 0 < len(label.encode()) <= _MAX_MENU_LABEL
                is_crumb = node.css_matches("[class*=crumb] a, article a, aside a")
                if is_label and _address(url) == self._address and not is_crumb:
                    return True
        return False

    def _is_detached(self, container: Box) -> bool:
        """Say whether a short text is apart from the headline, as a site's own blurb would be."""
        node, headline = container.node, self._headline.node
        if container.weight > _MAX_REPEATED or node is None or role_of(container) is Role.BODY:
            return False
        while headline is not None and headline.mem_id != node.mem_id:
            if headline.tag != "article" and node.parent and headline.mem_id == node.parent.mem_id:
                return container.weight < _MAX_REPEATED / 3
            if headline.tag == "article":
                return not any(each.mem_id == node.mem_id for each in headline.traverse())
            headline = headline.parent
        return headline is None


def _address(url: str) -> str:
    """Return the path and query of `url`, less a final slash or `index.html`."""
    parts = urlsplit(url)
    path = unquote(parts.path).removesuffix("index.html").rstrip("/") or "/"
    return f"{path}?{parts.query}" if parts.query else path


def _is_beside(node: LexborNode) -> bool:
    """Say whether `node` is in a sidebar or a menu."""
    above = node.parent
    while above is not None and above.tag != "body":
        if role_of(Box(above.tag or "", above)) >= Role.BOILERPLATE:
            return True
        above = above.parent
    return False


def _key(text: str) -> str:
    return _NOT_WORD.sub("", text).casefold()


def _is_prose(line: Box) -> bool:
    is_text = line.tag not in HEADINGS and line.weight - line.linked > _SENTENCE
    return is_text and not (line.weight < 4 * _SENTENCE and BYLINE.search(line.text()))


def is_post_metadata(box: Box, layout: PageLayout) -> bool:
    """Say whether `box` is the headline, the byline or the like, beside a post's bare content."""
    if any(inner is layout.headline for inner in box.walk()) or role_of(box) > Role.PLAIN:
        return True
    return not box.media and box.weight < 4 * _SENTENCE and BYLINE.search(box.text()) is not None


def _is_plain_content(box: Box) -> bool:
    if role_of(box) is not Role.PLAIN or is_hidden(box) or box.tag in HEADINGS:
        return False
    if box.weight:
        return not BYLINE.search(box.text()) and any(inner.tag == "p" for inner in box.walk())
    return box.media > 0
