"""Finds the links on a page, and recognises crawler traps such as endless calendars."""

import re
from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from freshcrawl.extract.directives import is_nofollow
from freshcrawl.extract.document import Document

MAX_URL_LENGTH = 2_000  # characters; many servers refuse more
MAX_PATH_DEPTH = 15
MAX_QUERY_PAIRS = 15
MAX_ANCHOR_LENGTH = 200
_FIRST_WEB_YEAR = 1990
_YEARS_AHEAD = 1  # an events page may well announce next year

_NOT_PAGES = frozenset(
    "7z aac apk avi avif bin bmp bz2 c css csv deb diff dmg doc docx dps eot epub et exe "
    "flac flv gif gz h ico ics ipa ipynb iso jar jpeg jpg js json m3u8 m4a m4v mjs mkv "
    "mobi mov mp3 mp4 mpeg mpg msi odp ods odt ofd ogg otf patch pdf png pps ppt pptx ps "
    "psd py rar rm rmvb rpm rst rtf svg swf tar tgz tif tiff torrent ttf txt wav webm "
    "webp whl wma wmv woff woff2 wps xls xlsx xz zip zst".split()
)
# A script that sends a file, such as `download.jsp?filename=form.pdf`. Others may show it.
_FILE_IN_QUERY = re.compile(r"\.(?:docx?|xlsx?|pptx?|pdf|ofd|wps|zip|rar|7z)(?:&|$)", re.I)
_FEED_TYPES = frozenset(
    f"application/{name}" for name in ("rss+xml", "atom+xml", "rdf+xml", "feed+json")
)
_REFRESH = re.compile(r"""[\d.\s]*[;,]\s*(?:url\s*=\s*)?["']?([^"']+)""", re.I)
# The text-only editions of Discuz, PHPWind, vBulletin and Invision forums. They repeat every thread
# without its pictures, and name no canonical address.
_TEXT_EDITION_ENDS = ("/archiver/", "/simple/", "/archive/index.php", "/lofiversion/index.php")
_TEXT_EDITION_NAME = re.compile(r"archiver?|lo-fi version|[无無][图圖]版|文字版", re.I)
_REPEATED_RUN = re.compile(r"((?:/[^/]+){2,4})\1(?=/|$)")
_MONTH = r"(?:0?[1-9]|1[0-2])"
_CALENDAR = re.compile(
    rf"[?&](?:year|yr|y)=(-?\d{{3,5}})(?:&|$)"
    rf"|[?&][\w-]*(?:date|month|day|week|ym|cal)\w*=(\d{{4}})[-/]?{_MONTH}(?:[-/]?\d\d?)?(?:&|$)"
    rf"|/(?:calendar|cal|events?|agenda|archives?|rili)/(\d{{4}})[-/]{_MONTH}(?:[-/]\d\d?)?"
    rf"(?:/|\.\w+)?$"
    rf"|/(?:calendar|cal|rili)/(\d{{4}})/?$"
    rf"|^/((?:19|20)\d\d)[-/](?:0[1-9]|1[0-2])(?:[-/]\d\d)?/?$",
    re.I,
)


class Link(NamedTuple):
    """A link to another page. It is a tuple because a page makes dozens of them."""

    url: str
    text: str = ""


def links(doc: Document, *, anchors: bool = False) -> list[Link]:
    """Return each page that `doc` links to, once, in order, as an absolute URL with no fragment.

    Links marked nofollow, to files that are not pages and to a forum's text-only edition are left
    out. With `anchors`, each link has the longest text that the page gives it.
    """
    if is_nofollow(doc):
        return []
    unwanted = {node.mem_id for node in doc.tree.css("a[rel~=nofollow i]")}
    found: dict[str, str] = {}
    for node, reference in (*doc.anchors, *_other_references(doc)):
        if reference[0] == "#" or (unwanted and node and node.mem_id in unwanted):
            continue
        url = doc.resolve(reference.partition("#")[0])
        if url is None or _is_file(url) or _enters_text_edition(url, node):
            continue
        if anchors and node:
            text = " ".join(node.text().split())[:MAX_ANCHOR_LENGTH]
            found[url] = max(found.get(url, ""), text, key=len)
        elif url not in found:
            found[url] = ""
    return list(map(Link._make, found.items()))


def _other_references(doc: Document) -> Iterator[tuple[LexborNode | None, str]]:
    for node in doc.tree.css("frame, iframe, area"):
        if reference := node.attrs.get("href" if node.tag == "area" else "src"):
            yield node, reference
    if reference := refresh_target(doc.meta.get("refresh", "")):
        yield None, reference


def refresh_target(refresh: str) -> str | None:
    """Return the reference in a Refresh header or `<meta>`, such as `0; url=/next`."""
    found = _REFRESH.match(refresh)
    return found[1] if found else None


def _enters_text_edition(url: str, node: LexborNode | None) -> bool:
    if node is None or not url.endswith(_TEXT_EDITION_ENDS):
        return False
    return _TEXT_EDITION_NAME.fullmatch(node.text().strip()) is not None


def _is_file(url: str) -> bool:
    path, _, query = url.partition("?")
    if query and "/down" in path.lower() and _FILE_IN_QUERY.search(query):
        return True
    return path.rpartition(".")[2].lower() in _NOT_PAGES and path.count("/") > 2


def feed_links(doc: Document) -> list[str]:
    """Return the feeds that `doc` announces, less those of comments."""
    found = []
    for node in doc.tree.css("link[rel~=alternate i][href]"):
        url = doc.resolve(node.attrs.sget("href"))
        kind = node.attrs.sget("type").partition(";")[0].strip().lower()
        about_comments = re.search(r"comments feed|评论\s*feed", node.attrs.sget("title"), re.I)
        is_feed = kind in _FEED_TYPES or (url or "").endswith("/feed.json")
        if url and is_feed and "/comments/" not in url and not about_comments:
            found.append(url)
    return list(dict.fromkeys(found))


def is_trap(url: str, this_year: int | None = None) -> bool:
    """Say whether `url` looks like one of an endless series that a site generates.

    Without `this_year`, a calendar's future is not checked.
    """
    if len(url) > MAX_URL_LENGTH:
        return True
    start = url.find("/", url.find("//") + 2)
    if start < 0:
        return False
    path, _, query = url[start:].partition("?")
    if path.count("/") > 2 and _path_grows(path):
        return True
    if query and _query_grows(query):
        return True
    calendar = _CALENDAR.search(url[start:])
    if calendar is None:
        return False
    year = int(calendar[calendar.lastindex or 0])
    return year < _FIRST_WEB_YEAR or (this_year is not None and year > this_year + _YEARS_AHEAD)


def _path_grows(path: str) -> bool:
    segments = [segment for segment in path.split("/") if segment]
    if len(segments) > MAX_PATH_DEPTH or "////" in path:
        return True
    if len(segments) > 5 and segments[-6:-2] == segments[-4:]:
        return True
    words = [segment for segment in segments if not segment.isdigit()]  # /2011/11/11/11 is fine
    if len(set(words)) == len(words):
        return False
    return max(Counter(words).values()) > 2 or _REPEATED_RUN.search(path) is not None


def _query_grows(query: str) -> bool:
    pairs = query.split("&")
    names = Counter(pair.partition("=")[0].replace("amp;", "") for pair in pairs if pair)
    nested = query.count("?") > 1 or "%2525" in query or "amp;amp;" in query
    return nested or len(pairs) > MAX_QUERY_PAIRS or max(names.values(), default=0) > 3
