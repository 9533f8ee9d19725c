"""The elements around an article's text that belong to it, and not to the site or other articles.

An element's role comes from the words of its class and id, which themes share more than names.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from selectolax.lexbor import LexborNode

_MAX_ELEMENTS = 700
_EDGE = 6  # children at each end of the body, where a theme may put the article's own details
_MAX_LINE = 300  # characters
_MAX_ROWS = 3  # a longer list with long rows is one of other articles
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_ROLES = {
    "own": "post article entry single meta metas postmeta arc art news p",
    "tags": "tag tags taglist tagcloud keyword keywords hashtag hashtags biaoqian",
    "category": "cat cats cate cates category categories fenlei lanmu folder",
    "summary": "summary excerpt abstract standfirst dek subtitle zhaiyao daodu intro",
    "cover": "cover featured feature thumbnail hero",
    "column": "sidebar side aside widget widgets menu menus nav navbar drawer footer foot share",
    "other": "related relate recommend recommended comment comments prev previous next prenext "
    "pagination pager paginator toc hot popular recent latest search modal",
    "person": "author avatar",
}
_ROLE_OF = {word: role for role, words in _ROLES.items() for word in words.split()}
_UTILITY = re.compile(r"\b(?:p-\d\S*|(?:object|bg)-cover)")  # styles, which name no role
_NEVER = frozenset(
    "script style svg noscript template select button pre code blockquote dialog iframe".split()
)
_FRAME = frozenset({"aside", "nav", "header", "footer"})
_PROSE = frozenset("table h1 h2 h3 h4".split())


class Nearby(NamedTuple):
    """An element near the article."""

    node: LexborNode
    tag: str
    roles: frozenset[str]  # its own
    context: frozenset[str]  # with those of the elements around it, and "list" or "article"
    is_inside: bool  # the smallest element that holds the headline and the body


@lru_cache(maxsize=4096)
def _roles(names: str) -> frozenset[str]:
    words = _WORD.findall(_UTILITY.sub("", names))
    return frozenset(_ROLE_OF[word] for word in map(str.lower, words) if word in _ROLE_OF)


def is_about_others(node: LexborNode) -> bool:
    """Say whether an element's name marks it as comments or as links to other articles."""
    return "other" in _roles(f"{node.attrs.sget('class')[:_MAX_LINE]} {node.id or ''}")


def ancestry(node: LexborNode | None) -> set[int]:
    """Return the ids of `node` and of the elements around it."""
    found = set()
    while node is not None:
        found.add(node.mem_id)
        node = node.parent
    return found


class Surroundings:
    """The `elements` in the page's order, with the places of the headline and the body."""

    def __init__(self, root: LexborNode, headline: LexborNode | None, body: LexborNode) -> None:
        self.elements: list[Nearby] = []
        self.headline = self.body_start = self.body_end = 0
        self.classes: list[str] = []  # of the elements that hold the article
        self._headline_id, self._body_id = (headline or body).mem_id, body.mem_id
        to_headline, to_body = ancestry(headline or body), ancestry(body)
        self._path, self._shared = to_headline | to_body, to_headline & to_body
        self._walk(root)

    def distance(self, index: int) -> int:
        """Return how many elements lie between this one and the headline or the body."""
        to_body = max(self.body_start - index, index - self.body_end, 0)
        return min(abs(index - self.headline), to_body)

    def _walk(self, root: LexborNode) -> None:
        elements, path = self.elements, self._path
        stack: list[tuple[LexborNode | None, frozenset[str], bool]] = [(root, frozenset(), False)]
        while stack:
            node, context, is_inside = stack.pop()
            if node is None:
                self.body_end = len(elements)
                continue
            tag, id = node.tag or "", node.mem_id
            if id not in path and (tag in _NEVER or len(elements) > _MAX_ELEMENTS):
                continue
            attributes = node.attributes
            names = f"{attributes.get('class') or ''} {attributes.get('id') or ''}"
            if id in path:
                roles: frozenset[str] = frozenset()
                self.classes += names.split()
                context |= {"article"} if tag == "article" else roles
            else:
                roles = _roles(f"{names[:_MAX_LINE]} {attributes.get('itemprop') or ''}")
                if _is_foreign(node, tag, roles, context, is_inside):
                    continue
                if roles or tag == "li":
                    context |= roles | {"list"} if tag == "li" else roles
            if id == self._headline_id:
                self.headline = len(elements)
            if id == self._body_id:
                self.body_start, context = len(elements), context | {"body"}
                stack.append((None, context, False))
            elements.append(Nearby(node, tag, roles, context, is_inside))
            if (
                "body" in context
                and not roles
                and id not in path
                and tag == "p"
                and not node.css_first("a, img")
            ):
                continue  # prose
            children = [child for child in node.iter() if child.is_element_node]
            if id == self._body_id and len(children) > 2 * _EDGE:
                middle = [child for child in children[_EDGE:-_EDGE] if child.mem_id in path]
                children = [*children[:_EDGE], *middle, *children[-_EDGE:]]
            if id in self._shared and tag != "body":
                is_inside = not any(child.mem_id in self._shared for child in children)
            stack += [(child, context, is_inside) for child in reversed(children)]


def _is_foreign(
    node: LexborNode, tag: str, roles: frozenset[str], context: frozenset[str], is_inside: bool
) -> bool:
    """Say whether an element is the site's, another article's, or this one's prose."""
    names_terms = "tags" in roles or "category" in roles
    if "other" in roles or tag == "article" or ("person" in roles and "own" not in roles):
        return True
    if "column" in roles or tag in _FRAME:
        is_own = "own" in roles or "article" in context
        is_edge = tag in ("header", "footer") and is_inside
        return not (is_own or is_edge or (names_terms and is_inside))
    if "body" in context and (tag in _PROSE or (tag == "p" and len(node.text()) > _MAX_LINE)):
        return True
    if tag in ("ul", "ol") and not names_terms and context.isdisjoint(("tags", "category")):
        rows = sum(1 for _ in node.iter())
        return rows > _MAX_ROWS and "own" not in roles and len(node.text(strip=True)) > 15 * rows
    return False
