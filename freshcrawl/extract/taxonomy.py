"""Finds an article's own tags and category, which a page shows among those of the whole site."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from selectolax.lexbor import LexborNode

from freshcrawl.extract.document import Document
from freshcrawl.extract.found_by import BREADCRUMBS, CATEGORY_BESIDE, CLASSES, TAGS_BESIDE
from freshcrawl.extract.metadata import LinkedData
from freshcrawl.extract.surroundings import Nearby, Surroundings
from freshcrawl.extract.titles import match_key, site_names, tidy

_MAX_TERMS = {"tags": 30, "category": 6}  # a longer row of links is the site's
_MAX_NAME = 60  # characters
_MAX_GAP = 6  # elements between two links of one row
_NEAR = 15  # elements from the headline or the body
_MAX_CRUMBS = 8
_MAX_LINKS = 400  # among which breadcrumbs are looked for
_INDEX = r"(?!index\.\w+$)"
_ADDRESSES = {
    "category": re.compile(
        rf"(?:^|/)categor(?:y|ies)(?:(?:\.html|/)?#.|[/_-]{_INDEX}[^#?])|[?&]cat(?:e|egory)?=", re.I
    ),
    "tags": re.compile(
        rf"(?:^|/)(?:tags?|search/label)(?:(?:\.html|/)?#.|/{_INDEX}[^#?]|[_-]\d|\.php[?/].)"
        r"|[?&](?:tags?(?:name|id)?=|mod=tag&)",
        re.I,
    ),
}
_INDEX_PAGE = re.compile(r"(?:^|/)(?:tags?|categor(?:y|ies))(?:/|/index\.\w+|\.\w+)?$", re.I)
_LABEL = re.compile(
    r"(?:^|[\s|·,，])(?:(?P<site>(?:热门|熱門|所有|全部|随机)(?:标签|標籤|tags?)|标签云|tag cloud"
    r"|(?:popular|featured|all|trending|hot) (?:tags|topics))"
    r"|(?P<tags>(?:本文|文章|相关|tag)?(?:标签|標籤|关键[词字]|關鍵[詞字])"
    r"|tags?|tagged(?: with| as| in)?|keywords)"
    r"|(?P<category>(?:所属|文章|归为)?(?:分[类類]于?|[栏欄]目|频道|类别)"
    r"|categor(?:y|ies)|posted in|filed under)"
    r")\s*(?P<colon>[:：])?\s*$",
    re.I,
)
_PLAIN = r"(?:^|\|)\s*(?:{})\s*[:：]\s*([^:：。|\s][^:：。|]{{0,150}})(?:$|\|)"
_PLAIN_TAGS = re.compile(_PLAIN.format("标签|標籤|关键[词字]|關鍵[詞字]|tags|keywords"), re.I)
_PLAIN_CATEGORY = re.compile(_PLAIN.format("(?:所属)?(?:分[类類]|[栏欄]目)|category"), re.I)
_ACTION = re.compile(r"纠错|打印|关闭|收藏|分享|举报|打赏|编辑|share|print|edit", re.I)
_NO_NAME = re.compile(
    r"(?:无|暂无|没有)(?:标签|分类)?|none|no tags?|untagged|更多|more|[\W_]*"
    r"|_\S+|category: .*",
    re.I,
)
_SEPARATOR = re.compile(r"[,，、;；|]")
_COUNT = re.compile(r"\s*[(（]\d+[)）]$")
_ARROW = re.compile(r"\s*(?:[>＞»›→]+|-+>)\s*")
_POSITION = re.compile(r"位置\s*[:：]|you are here", re.I)
_NO_SECTION = re.compile(
    r"(?:网站|網站)?[首主][页頁]|home(?: ?page)?|index|posts?|blogs?|articles?|archives?|pages?|"
    r"(?:文章|新闻|内容)?(?:正文|详情|内容)页?|文章|博客|归档|列表|论坛|categories|分类",
    re.I,
)
_CATEGORY_META = ("columnname", "article:section", "parsely-section", "category")


@dataclass
class _Row:
    """Neighbouring tags, or neighbouring categories."""

    kind: str
    first: Nearby
    start: int
    end: int
    is_labelled: bool
    names: list[str] = field(default_factory=list)
    sized: int = 0  # links with a font size of their own, as in a tag cloud


class Taxonomy:
    """The tags and the category of one page. Each comes with the rule that found it."""

    def __init__(self, doc: Document, data: LinkedData, around: Surroundings, title: str) -> None:
        self._doc, self._data, self._around, self._title = doc, data, around, title

    def tags(self, text: str) -> tuple[tuple[str, ...], str] | None:
        """Return the tags of the article whose body is `text`."""
        shown, declared = self._shown("tags"), self._declared_tags()
        # Some themes show only the first tags, and some generators declare only the first.
        if shown and not set(map(match_key, shown)) < set(map(match_key, declared)):
            return shown, TAGS_BESIDE()
        keywords = split_terms([self._doc.meta.get("keywords", "")])
        if declared and (shown or declared != keywords):
            return declared, "<meta> article:tag"
        if (linked := split_terms(self._data.of_article("keywords"))) and linked != keywords:
            return linked, "JSON-LD keywords"
        if named := self._named_by_classes("tag"):
            return named, CLASSES()
        if news := split_terms([self._doc.meta.get("news_keywords", "")]):
            return news, "<meta> news_keywords"
        own = self._own_keywords(keywords, text, is_declared=bool(declared or linked))
        return (own, "<meta> keywords") if own else None

    def category(self) -> tuple[str, str] | None:
        if shown := self._shown("category"):
            return shown[0], CATEGORY_BESIDE()
        title, site = match_key(self._title), site_names(self._doc, self._title)
        for names, rule in self._category_candidates():
            for name in (term_name(name.partition(", ")[0]) for name in names):
                key, is_cut = match_key(name), name.endswith(("...", "…"))
                is_title = key == title or (is_cut and title.startswith(key))
                is_site = key in site[-1:] or re.fullmatch(r"[\w.-]+\.(?:com|org|cn)", name)
                if name and not (is_title or is_site or _NO_SECTION.fullmatch(name)):
                    return name, rule
        return None

    def _category_candidates(self) -> Iterator[tuple[Iterable[str], str]]:
        meta = self._doc.meta
        yield from (([meta[name]], f"<meta> {name}") for name in _CATEGORY_META if name in meta)
        yield self._data.of_article("articleSection"), "JSON-LD articleSection"
        yield reversed(_breadcrumbs(self._doc)), BREADCRUMBS()
        yield reversed(self._data.breadcrumbs()[1:]), "JSON-LD breadcrumbs"
        yield self._named_by_classes("category"), CLASSES()

    def _declared_tags(self) -> tuple[str, ...]:
        if "article:tag" not in self._doc.meta:
            return ()
        metas = (node.attributes for node in self._doc.tree.tags("meta"))
        values = [m.get("content") or "" for m in metas if "article:tag" in m.values()]
        # Hexo writes each tag by itself, but for a post with none it may write the site's keywords.
        is_list = len(values) == 1 and re.search(r"[,，]|[^\x00-\x7f] \S+ ", values[0])
        is_hexo = self._doc.meta.get("generator", "").startswith("Hexo")
        return () if is_list and is_hexo else split_terms(values)

    def _own_keywords(
        self, words: tuple[str, ...], text: str, is_declared: bool
    ) -> tuple[str, ...]:
        """Return the keywords if they are about this article, and not the whole site's."""
        if len(words) == 1 and not words[0].isascii():
            words = distinct_terms(words[0].split())
        # On a site that has pages for its tags, an article that links to none has none.
        if not words or (not is_declared and self._site_has_tags()):
            return ()
        site, title = site_names(self._doc, self._title), match_key(self._title)
        words = tuple(word for word in words if match_key(word) not in (title, *site))
        prose = f"{self._title} {text}".casefold()
        used = sum(word.casefold() in prose for word in words)
        return words if used >= len(words) * (0.5 if is_declared else 0.66) else ()

    def _site_has_tags(self) -> bool:
        return any("/tags/" in href or "/tag/" in href for _, href in self._doc.anchors)

    def _named_by_classes(self, prefix: str) -> tuple[str, ...]:
        """WordPress gives an article the classes `tag-SLUG` and `category-SLUG`."""
        classes = self._around.classes if "hentry" in self._around.classes else ()
        slugs = [name.partition("-")[2] for name in classes if name.startswith(f"{prefix}-")]
        names = []
        for slug in slugs[: _MAX_TERMS["tags"]]:
            links = (node for node, href in self._doc.anchors if f"/{prefix}/{slug}/" in href)
            name = next(map(_link_name, links), "")
            names.append(name or ("" if slug.isdigit() else slug.replace("-", " ")))
        return distinct_terms(names)

    def _shown(self, kind: str) -> tuple[str, ...]:
        rows = [row for row in self._rows if row.kind == kind and self._is_own(row)]
        rows.sort(key=lambda row: ("own" not in row.first.context, self._distance(row)))
        return distinct_terms(rows[0].names) if rows else ()

    def _distance(self, row: _Row) -> int:
        return min(self._around.distance(row.start), self._around.distance(row.end))

    def _is_own(self, row: _Row) -> bool:
        context, is_near = row.first.context, self._distance(row) <= _NEAR
        if len(row.names) > _MAX_TERMS[row.kind] or row.sized > 1:
            return False
        if "article" in context or row.is_labelled:
            return True
        if "own" in context:
            return is_near or row.first.is_inside
        is_menu = len(row.names) > 1 and (row.kind == "category" or "list" in context)
        return is_near and (row.first.is_inside or not is_menu)

    @cached_property
    def _rows(self) -> list[_Row]:
        rows: list[_Row] = []
        row: _Row | None = None
        in_link = None
        for index, element in enumerate(self._around.elements):
            node = element.node
            if element.tag == "a":
                in_link = node
            elif not _may_be_plain_term(element, in_link):
                for plain_kind, names in _plain_terms(node):
                    rows.append(_Row(plain_kind, element, index, index, True, [*names]))
                continue
            is_next = row is not None and index - row.end <= _MAX_GAP
            label = _label_before(node)
            carried = row.kind if row and is_next and _continues(row, node) else None
            kind = self._kind(element, (label and label.lastgroup and _kind_of(label)) or carried)
            name = _link_name(node) if kind else ""
            if not (kind and name):
                row = row if kind else None
                continue
            if not (row and is_next and row.kind == kind) or (label and label["colon"]):
                row = _Row(kind, element, index, index, bool(label and _is_inline(label)))
                if not _is_under_site_heading(element, label):
                    rows.append(row)
            row.end = index
            row.names.append(name)
            row.sized += "font-size" in node.attrs.sget("style")
        return rows

    def _kind(self, element: Nearby, labelled: str | None) -> str | None:
        """Say whether a link is a tag or a category: by its address, its `rel` or its place."""
        attributes = element.node.attributes
        href, rel = attributes.get("href") or "", (attributes.get("rel") or "").split()
        places = (
            kind
            for roles in (element.roles, element.context)
            for kind in _ADDRESSES
            if kind in roles
        )
        marked = "category" if "category" in rel else "tags" if "tag" in rel else None
        placed = marked or labelled or next(places, None)
        addressed = next((kind for kind, form in _ADDRESSES.items() if form.search(href)), None)
        if not (addressed or placed) or _INDEX_PAGE.search(href) or "author" in rel:
            return None
        if not addressed and _ACTION.fullmatch(term_name(element.node.text())):
            return None
        host = re.match(r"(?:https?:)?//(?:www\.)?([^/]+)", href)
        if host and host[1] not in self._doc.url.split("/")[2]:
            return marked or (addressed if placed else None)
        return addressed or placed


def _kind_of(label: re.Match[str]) -> str | None:
    return "tags" if label["tags"] else "category" if label["category"] else None


def _is_inline(label: re.Match[str]) -> bool:
    """A label such as "Tags:" or "Posted in" begins a line. A bare "Tags" may head a sidebar."""
    return not label["site"] and bool(label["colon"] or " " in label[0].strip())


def _is_under_site_heading(first: Nearby, label: re.Match[str] | None) -> bool:
    if label is None or _is_inline(label):
        return False
    return bool(label["site"]) or not (first.is_inside or {"own", "article"} & first.context)


def _continues(row: _Row, node: LexborNode) -> bool:
    """Say whether a link follows a labelled one with nothing but punctuation between them."""
    before = node.prev
    if before is not None and before.is_text_node and not re.search(r"\w", before.text()):
        before = before.prev
    return row.is_labelled and before is not None and before.tag == "a"


def _label_before(node: LexborNode) -> re.Match[str] | None:
    """Return the label, such as "Tags:", that stands straight before an element."""
    at: LexborNode | None = node
    for _ in range(8):
        if at is None:
            break
        if (before := at.prev) is None:
            at = at.parent
        elif before.tag == "a":
            break
        elif not before.is_comment_node and (text := before.text().strip()):
            return _LABEL.search(text[-30:])
        else:
            at = before
    return None


def _may_be_plain_term(element: Nearby, link: LexborNode | None) -> bool:
    """Say whether an element is a tag or a category that is no link."""
    if element.tag not in ("span", "li") or element.context.isdisjoint(_ADDRESSES):
        return False
    node, parent = element.node, element.node.parent
    if node.first_child is None or node.first_child.next or not node.first_child.is_text_node:
        return False
    if parent is None or parent.css_first("a") or (link and node.text() in link.text()):
        return False
    return not (_LABEL.search(node.text()) or node.text().strip().isdigit())


def _plain_terms(node: LexborNode) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Read a line with no links, such as "关键词：渡轮 检修" or "分类:本地 | 浏览:12"."""
    child = node.first_child
    line = child.text() if child and child.is_text_node and not child.next else ""
    if line and (tags := _PLAIN_TAGS.search(line)):
        has_spaces_only = not (tags[1].isascii() or _SEPARATOR.search(tags[1]))
        yield "tags", distinct_terms(tags[1].split()) if has_spaces_only else split_terms([tags[1]])
    if line and (category := _PLAIN_CATEGORY.search(line)):
        yield "category", split_terms([category[1]])


def _link_name(node: LexborNode) -> str:
    """Return a link's text, less the icon before it and the number of articles after it."""
    parts = [part for part in node.iter(include_text=True) if part.text().strip()]
    if len(parts) > 1 and parts[-1].is_element_node and parts[-1].text().strip().isdigit():
        parts.pop()
    if len(parts) > 1 and parts[0].tag in ("i", "svg"):
        parts.pop(0)
    return term_name("".join(part.text() for part in parts if not part.is_comment_node))


def term_name(text: str) -> str:
    """Return a tag or a category without the marks around it, or "" if it is not a name."""
    name = _COUNT.sub("", tidy(re.sub("[\ue000-\uf8ff]", "", text))).strip(" ,，、;；|/·•")
    if name.startswith("#"):
        name = name.strip("# ") if name.endswith("#") and not name.isascii() else name.lstrip("# ")
    if name[:1] + name[-1:] in ("[]", "【】"):
        name = name[1:-1].strip()
    return "" if len(name) > _MAX_NAME or _NO_NAME.fullmatch(name) else name


def distinct_terms(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(term_name, texts))))


def split_terms(texts: Iterable[str]) -> tuple[str, ...]:
    """Return the names in texts that may each hold several, with commas between them."""
    return distinct_terms(part for text in texts for part in _SEPARATOR.split(text))


def _breadcrumbs(doc: Document) -> list[str]:
    """Return the names of the sections between the home page and this one."""
    for trail in _trails(doc):
        links = [link for link in trail.css("a[href]") if link.attrs.get("href") != "#"]
        if 0 < len(links) <= _MAX_CRUMBS:
            urls = (doc.resolve(link.attrs.sget("href")) or "" for link in links)
            return [
                link.text()
                for link, url in zip(links, urls, strict=True)
                if url != doc.url and not re.fullmatch(r"\w+://[^/]+/?(?:index\.\w+)?", url)
            ]
    return []


def _trails(doc: Document) -> Iterator[LexborNode]:
    if "rumb" in doc.html:
        marked = "[class*=crumb i], [id*=crumb i], [aria-label*=crumb i], [itemtype*=crumb]"
        yield from (node for node in doc.tree.css(marked)[:3] if node.tag not in ("body", "html"))
    for link, _ in doc.anchors[:_MAX_LINKS]:
        after, before = link.next, link.prev
        if after is None or link.parent is None:
            continue
        if not (mark := after.text() if after.is_text_node else "").strip():
            after = after.next if after.is_text_node else after
            mark = after.text() if after and after.tag in ("em", "span", "i") else ""
        is_labelled = (
            mark and before and before.tag != "a" and _POSITION.search(before.text()[-20:])
        )
        if is_labelled or (_ARROW.fullmatch(mark) and after and after.next):
            yield link.parent
