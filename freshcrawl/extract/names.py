"""What an element's tag, class and id say about its part in the page."""

import re
from enum import IntEnum
from functools import lru_cache

from freshcrawl.extract.boxes import HEADINGS, Box


class Role(IntEnum):
    """In rising order of how surely an element is not the article's text."""

    BODY = 0
    PLAIN = 1
    DETAIL = 2  # about the article: its byline, date, tags or counters
    FURNITURE = 3  # the site's own: menus, advertisements, other articles
    COMMENTS = 4


_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_HASH = re.compile(r"\b(?=[a-f]*\d)[a-f\d]{6,}\b")  # `ad6ed79d` is no advertisement
_COMMENTS = frozenset("comment comments commentlist disqus respond replies pinglun cmt".split())
_FURNITURE = frozenset(
    "rollover tooltip "
    "ad ads adv advert advertisement advertising adsbygoogle adbox aside banner "
    "breadcrumb breadcrumbs clock consent cookie copyright crumb crumbs cta dfp "
    "disclaimer ewm foot footer gg guanggao hot login masthead menu modal nav navbar "
    "navfooter navheader navigation newsletter outbrain overlay pager pagination player "
    "popular popup prenext prevnext promo qrcode rank ranking recirc recommend "
    "recommended recommendation recommendations related relatedposts share sharebar "
    "sharedaddy shares sharing sidebar signup social sphinxsidebar sponsor sponsored "
    "statement subscribe subscription taboola ticker toolbar trending tuijian weather "
    "xgyd".split()
)
_DETAIL = frozenset(
    "author bio byline clicks counter credit credits "
    "date dateline hits keywords likes meta "
    "metadata postmeta pubtime rating tags time timestamp tools viewcount views vote".split()
)
_NEVER_TEXT = _COMMENTS | frozenset(
    "consent cookie copyright disclaimer foot footer modal popup recommend related".split()
)
_BODY_NAME = re.compile(
    r"(?:article|entry|post|story|news|main|media|blog)[-_]{0,2}(?:body|content|text)"
    r"|artibody|trs_editor|zoom|vsb_content",
    re.I,
)
# Classes that describe a state or a subject, such as `has-sidebar` and `tag-social-media`.
_NOT_A_ROLE = re.compile(r"(?:has|with|no|is|tag|category|topic|js-no)[-_]|.*[-_](?:with|has)[-_]")
_HIDDEN_STYLE = re.compile(r"display\s*:\s*none|font-size\s*:\s*0(?:px)?\s*(?:;|$)", re.I)
_HIDDEN_CLASSES = frozenset({"sr-only", "screen-reader-text", "visually-hidden", "visuallyhidden"})
_FURNITURE_TAGS = frozenset({"nav", "aside", "footer", "menu", "dialog"})
_FURNITURE_ROLES = frozenset({"navigation", "complementary", "contentinfo", "banner", "dialog"})
_CHAPTERS = ("chapter", "appendix", "preface")  # DocBook
_MAX_NAMES = 300  # characters


def role_of(box: Box) -> Role:
    """Return the role that the markup claims for `box`."""
    attrs = box.attrs
    if not attrs or box.is_misnamed:
        return Role.FURNITURE if box.tag in _FURNITURE_TAGS else Role.PLAIN
    if attrs.get("itemprop") == "articleBody":
        return Role.BODY
    aria, classes = attrs.get("role"), attrs.get("class") or ""
    if aria == "note" or "footnote" in classes:
        return Role.PLAIN
    if box.tag in _FURNITURE_TAGS or aria in _FURNITURE_ROLES:
        return Role.FURNITURE
    role = _role_named(classes[:_MAX_NAMES])
    if (name := attrs.get("id")) and "." not in name:
        by_id = _role_named(name[:_MAX_NAMES])
        if by_id is not Role.PLAIN and not _is_bookmark(box, name):
            return by_id if role is Role.PLAIN else max(role, by_id)
    return role


@lru_cache(maxsize=8192)
def _role_named(names: str) -> Role:
    tokens = [token for token in names.split() if not _NOT_A_ROLE.match(token)]
    if any(_BODY_NAME.fullmatch(token) for token in tokens):
        return Role.BODY
    words = _words(" ".join(tokens))
    if not words.isdisjoint(_COMMENTS):
        return Role.COMMENTS
    if not words.isdisjoint(_FURNITURE):
        return Role.FURNITURE
    if not words.isdisjoint(_DETAIL):
        return Role.DETAIL
    return Role.BODY if _BODY_NAME.search(names) else Role.PLAIN


def _words(names: str) -> set[str]:
    return {word.lower() for word in _WORD.findall(_HASH.sub(" ", names))}


def doubtful_words(box: Box) -> set[str]:
    """Return the words for which `box` is doubted, unless its markup leaves no room for error.

    `sidebar` names a sidebar, but `sidebar-grid` and `newsletter-text` may well hold an article.
    """
    if box.tag in _FURNITURE_TAGS or box.attrs.get("role") in _FURNITURE_ROLES or is_hidden(box):
        return set()
    names = f"{box.attrs.get('class') or ''} {box.attrs.get('id') or ''}"[:_MAX_NAMES]
    words = _words(names) & (_FURNITURE | _DETAIL | _COMMENTS)
    is_plain = not words.isdisjoint(names.lower().split()) or not words.isdisjoint(_NEVER_TEXT)
    return set() if is_plain else words


def _is_bookmark(box: Box, name: str) -> bool:
    """Say whether the id is made from a heading, as for a manual's section on comments."""
    if box.tag in HEADINGS or box.tag in ("a", "dt"):
        return True
    heading = next((child for child in box.children[:4] if child.tag in HEADINGS), None)
    return heading is not None and any(
        inner.attrs.get("href") == f"#{name}" for inner in heading.children
    )


def is_landmark(box: Box) -> bool:
    """Say whether `box` is marked as a whole article, or as the page's main part."""
    return box.tag in ("article", "main") or box.attrs.get("role") == "main"


def is_content(box: Box) -> bool:
    """Say whether the markup claims that `box` holds the page's own text."""
    return is_landmark(box) or role_of(box) is Role.BODY or box.attrs.get("class") in _CHAPTERS


def is_permalink(box: Box) -> bool:
    """Say whether `box` is the ¶ or # that manuals put beside a heading."""
    return box.tag == "a" and box.weight <= 4 and box.text() in ("¶", "#", "§", "🔗", "\u200b")


def is_manual_heading(heading: Box) -> bool:
    """Say whether `heading` can be linked to, as Sphinx, DocBook and their like arrange."""
    return any(
        is_permalink(child) or (child.tag == "a" and "id" in child.attrs and not child.linked)
        for child in heading.children
    )


def is_caption(box: Box) -> bool:
    """Say whether `box` is marked as the caption of a picture."""
    return box.tag == "figcaption" or "caption" in (box.attrs.get("class") or "").lower()


def is_hidden(box: Box) -> bool:
    """Say whether a reader does not see `box`. Sites hide watermarks and dialogs so."""
    attrs = box.attrs
    if not attrs:
        return False
    if (style := attrs.get("style")) and (match := _HIDDEN_STYLE.search(style)):
        # A font size of 0 around other elements only closes the gaps between them.
        return match[0][0] in "dD" or not box.children
    classes = attrs.get("class")
    return "hidden" in attrs or bool(classes and not _HIDDEN_CLASSES.isdisjoint(classes.split()))
