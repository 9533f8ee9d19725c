"""Recognises the session ids in a site's URLs, each of which would make a page look new."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection

from freshcrawl.extract.document import Document

# These names mean a session wherever they are used.
_KNOWN_NAME = re.compile(
    r"phpsessid|jsessionid|aspsessionid\w*|asp\.net_sessionid|cfid|cftoken|oscsid|zenid", re.I
)
# These may also name an article or a section, so their values and their use decide.
_LIKELY_NAME = re.compile(r"s|(?:\w*_)?sid|\w*sess(?:ion)?_?(?:id|key|token)?", re.I)
_TOKEN = re.compile(r"(?=.*[A-Za-z])[A-Za-z0-9,-]{6,128}")  # Discuz's has six characters
_LONG_TOKEN = re.compile(r"(?=.*[A-Za-z])(?=.*\d)[A-Za-z0-9]{16,128}")
# Java's and PHP's path parameter, and the folder of ASP.NET's sessions without cookies.
_IN_PATH = re.compile(
    r";(?:jsessionid|phpsessid)=[^/;]*|;(?:sid|sessionid)=(?=\d*[a-z])\w{16,}"
    r"|/\((?:[a-z]\([\w-]{20,}\))+\)(?=/)",
    re.I,
)
# A path names its page without the query if it ends in a long number or in a headline.
_NAMES_A_PAGE = re.compile(r"\d{3}|-\w+-")
_STATIC_ENDINGS = ("", "htm", "html", "shtml")
_MIN_LINKS = 3
_MOST_LINKS = 0.6  # a session id is added to all links but those that the template spells out
_ANY_TOKEN = re.compile(r"[\w.,-]{6,128}", re.A)


def is_token(value: str) -> bool:
    """Whether a value is long enough to be random, unlike a page's number."""
    return _ANY_TOKEN.fullmatch(value) is not None


def without_parameters(url: str, names: Collection[str]) -> str:
    """Return `url` without the parameters of these names whose values may be random."""
    address, hash_mark, fragment = url.partition("#")
    path, _, query = address.partition("?")
    pairs = [pair.partition("=") for pair in query.split("&")]
    kept = ["".join(pair) for pair in pairs if not (pair[0] in names and is_token(pair[2]))]
    if len(kept) == len(pairs):
        return url
    return path + ("?" + "&".join(kept) if kept else "") + hash_mark + fragment


class SessionIds:
    """Drops session ids from one source's URLs, and learns their names from its pages.

    `tokens` names more such parameters, and may grow while the crawl runs.
    """

    def __init__(self, is_on_site: Callable[[str], bool], tokens: Collection[str] = ()) -> None:
        self._is_on_site, self._tokens = is_on_site, tokens
        self._names: set[str] = set()

    def drop(self, url: str) -> str:
        """Return `url` without its session id. Another site's URL stays as it is."""
        if "=" not in url and "(" not in url:
            return url
        address, hash_mark, fragment = url.partition("#")
        path, _, query = address.partition("?")
        pairs = query.split("&") if query else []
        clean = _IN_PATH.sub("", path)
        kept = [pair for pair in pairs if not self._is_session(clean, pair)]
        if (clean == path and kept == pairs) or not self._is_own(url):
            return url
        return clean + ("?" + "&".join(kept) if kept else "") + hash_mark + fragment

    def clean(self, doc: Document, cookies: Collection[str]) -> None:
        """Learn from a page that has just been parsed, and make it give URLs without sessions.

        That includes the links in its article, which would otherwise change at every visit.
        `cookies` are the values of the site's cookies.
        """
        resolve = doc.resolve
        if any("=" in reference for _, reference in doc.anchors):
            self._learn(doc, cookies)
        doc.resolve = lambda reference: (url := resolve(reference)) and self.drop(url)

    def _is_session(self, path: str, pair: str) -> bool:
        name, _, value = pair.partition("=")
        if _KNOWN_NAME.fullmatch(name) or (name in self._tokens and is_token(value)):
            return True
        if name in self._names:
            return not value or _TOKEN.fullmatch(value) is not None
        if not (_LIKELY_NAME.fullmatch(name) and _LONG_TOKEN.fullmatch(value)):
            return False
        page, _, ending = path.rstrip("/").rpartition("/")[2].partition(".")
        return ending in _STATIC_ENDINGS and _NAMES_A_PAGE.search(page) is not None

    def _learn(self, doc: Document, cookies: Collection[str]) -> None:
        """A session id has one value on a page. A cookie repeats it, or most links carry it."""
        resolved = (
            doc.resolve(href.partition("#")[0]) for _, href in doc.anchors if href[0] != "#"
        )
        urls = {url for url in resolved if url and self._is_own(url)}
        values: defaultdict[str, list[str]] = defaultdict(list)
        for url in urls:
            for pair in url.partition("?")[2].split("&"):
                name, _, value = pair.partition("=")
                if not value.isdigit() and (_LIKELY_NAME.fullmatch(name) or value in cookies):
                    values[name].append(value)
        for name, (value, *others) in values.items():
            # An article's own id is in its links to printing and to comments too.
            is_own_id = value in doc.url and value not in cookies
            if is_own_id or any(other != value for other in others):
                continue
            is_on_most = len(others) + 1 >= max(_MIN_LINKS, _MOST_LINKS * len(urls))
            if _behaves_as_session(name, value, cookies, is_on_most):
                self._names.add(name)

    def _is_own(self, url: str) -> bool:
        try:
            return self._is_on_site(url)
        except ValueError:
            return False


def _behaves_as_session(
    name: str, value: str, cookies: Collection[str], is_on_most_links: bool
) -> bool:
    is_long, is_in_cookie = _LONG_TOKEN.fullmatch(value) is not None, value in cookies
    if _LIKELY_NAME.fullmatch(name):
        return bool(is_in_cookie and _TOKEN.fullmatch(value)) or (is_long and is_on_most_links)
    return is_long and is_in_cookie and is_on_most_links
