"""How a spider's requests become pages of the frontier, and how they are made again.

A request is stored as JSON and not with pickle, so that a shared frontier cannot run code in its
workers.
"""

import base64
import hashlib
import json
import logging
import sys
from collections.abc import Callable
from datetime import date, datetime, time
from decimal import Decimal
from enum import Enum
from typing import Any

from itemadapter import ItemAdapter, is_item
from scrapy import Request, Spider

from freshcrawl.crawl.job import Job
from freshcrawl.crawl.meta import INLINE, LOGIN, SITEMAPS, SOURCE, TRACKING_ID
from freshcrawl.crawl.tracker import VisitTracker
from freshcrawl.crawl.visit import FoundLink, Visit
from freshcrawl.frontier.page import PageRecord, page_id
from freshcrawl.messages import Template, problems
from freshcrawl.urls import url_key

_CIRCULAR = Template("unstorable.circular", "its meta or cb_kwargs contain themselves")
_TOO_LARGE = Template("unstorable.too_large", "it takes more than {limit:,} bytes")
_NOT_A_REQUEST = Template("unstorable.not_a_request", "{name} is not a Request")
_NOT_A_METHOD = Template(
    "unstorable.not_a_method", "its callback or errback is not a method of the spider"
)
_BAD_VALUE = Template("unstorable.bad_value", "its meta or cb_kwargs hold a {name}")
_NOT_AN_ITEM = Template("unstorable.not_an_item", "{name} is not an item class")
_NO_NAME = Template("unstorable.no_name", "the class {name} cannot be found again by its name")
_NOT_A_CLASS = Template("unstorable.not_a_class", "{name} is not a class")


MAX_BYTES = 1_000_000

# These describe one download, and arrive when a spider copies `response.meta`.
_DOWNLOAD_META = frozenset(
    {TRACKING_ID, LOGIN, SITEMAPS, SOURCE}
    | {"download_latency", "download_slot", "is_start_request", "retry_times"}
    | {"redirect_reasons", "redirect_times", "redirect_ttl", "redirect_urls"}
)
_DEFAULTS = {"method": "GET", "encoding": "utf-8"}
_TAG = "__freshcrawl__"
_FROM_TEXT: dict[str, Callable[[str], Any]] = {
    "bytes": base64.b64decode,
    "datetime": datetime.fromisoformat,
    "date": date.fromisoformat,
    "time": time.fromisoformat,
    "Decimal": Decimal,
}
_FROM_LIST: dict[str, Callable[[Any], Any]] = {
    kind.__name__: kind for kind in (tuple, set, frozenset, dict)
}


class UnstorableRequest(ValueError):
    """The request holds something that cannot be kept, or be found again."""


def dump_request(request: Request, spider: Spider) -> str | None:
    """Return all of a request but its URL, or None if it is a plain GET for `parse`."""
    fields = {name: getattr(request, name) for name in request.attributes}
    fields |= {
        "url": None,
        "dont_filter": None,
        "callback": _method_name(request.callback, spider),
        "errback": _method_name(request.errback, spider),
        "meta": {key: value for key, value in request.meta.items() if key not in _DOWNLOAD_META},
        "headers": {
            name.decode("latin-1"): [value.decode("latin-1") for value in values]
            for name, values in request.headers.items()
        },
        "class": None if type(request) is Request else _class_path(type(request)),
    }
    kept = {name: value for name, value in fields.items() if value and value != _DEFAULTS.get(name)}
    try:
        text = json.dumps(_pack(kept), separators=(",", ":")) if kept else None
    except RecursionError:
        raise UnstorableRequest(_CIRCULAR()) from None
    if text and len(text) > MAX_BYTES:
        raise UnstorableRequest(_TOO_LARGE(limit=MAX_BYTES))
    return text


def load_request(url: str, text: str | None, spider: Spider) -> Request:
    """Make the request again. Raises Unstorable if the spider has since lost a part of it."""
    if text is None:
        return Request(url)
    try:
        fields = json.loads(text, object_hook=_unpack)
        for name in {"callback", "errback"} & fields.keys():
            fields[name] = getattr(spider, fields[name])
        fields["headers"] = {
            name: [value.encode("latin-1") for value in values]
            for name, values in fields.get("headers", {}).items()
        }
        kind = _find_class(fields.pop("class")) if "class" in fields else Request
        if not issubclass(kind, Request):
            raise TypeError(_NOT_A_REQUEST(name=kind.__name__))
        return kind(url, **fields)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise UnstorableRequest(problems.STORED_REQUEST_OUTDATED(error=str(error))) from None


def bare_request(url: str, text: str | None) -> Request:
    """Return the parts of a stored request that make its id, which takes no spider."""
    fields = json.loads(text or "{}")
    body = json.loads(json.dumps(fields.get("body", "")), object_hook=_unpack)
    return Request(url, method=fields.get("method", "GET"), body=body)


def _method_name(method: Any, spider: Spider) -> str | None:
    if method is None:
        return None
    name = getattr(method, "__name__", "")
    if getattr(spider, name, None) == method:
        return name
    # A decorator or name mangling can bind a method under another name than its own.
    for name in dir(type(spider)):
        if getattr(type(spider), name) is getattr(method, "__func__", method):
            return name
    raise UnstorableRequest(_NOT_A_METHOD())


def _pack(value: Any) -> Any:
    kind = type(value)
    if isinstance(value, Enum):
        return {_TAG: "enum", "class": _class_path(kind), "value": value.name}
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, list):
        return [_pack(each) for each in value]
    if kind is dict and _TAG not in value and all(type(key) is str for key in value):
        return {key: _pack(each) for key, each in value.items()}
    if kind in _FROM_LIST.values():
        return {_TAG: kind.__name__, "value": _pack(list(value.items() if kind is dict else value))}
    if kind in (bytes, datetime, date, time, Decimal):
        text = base64.b64encode(value).decode() if kind is bytes else str(value)
        return {_TAG: kind.__name__, "value": text}
    if is_item(value) and not isinstance(value, dict):
        return {_TAG: "item", "class": _class_path(kind), "value": _pack(dict(ItemAdapter(value)))}
    raise UnstorableRequest(_BAD_VALUE(name=kind.__name__))


def _unpack(value: dict[str, Any]) -> Any:
    tag = value.get(_TAG)
    if tag is None:
        return value
    if tag in _FROM_TEXT or tag in _FROM_LIST:
        return (_FROM_TEXT.get(tag) or _FROM_LIST[tag])(value["value"])
    kind = _find_class(value["class"])
    if issubclass(kind, Enum):
        return kind[value["value"]]
    if not ItemAdapter.is_item_class(kind):
        raise TypeError(_NOT_AN_ITEM(name=kind.__name__))
    return kind(**value["value"])


def _class_path(kind: type) -> str:
    if "<locals>" in kind.__qualname__ or kind.__module__ not in sys.modules:
        raise UnstorableRequest(_NO_NAME(name=kind.__name__))
    return f"{kind.__module__}:{kind.__qualname__}"


def _find_class(path: str) -> type[Any]:
    """Look a class up among the modules that are loaded, importing nothing."""
    module, _, name = path.partition(":")
    found: Any = sys.modules[module]
    for part in name.split("."):
        found = getattr(found, part)
    if not isinstance(found, type):
        raise TypeError(_NOT_A_CLASS(name=path))
    return found


logger = logging.getLogger(__name__)


def request_id(source: str, request: Request) -> int:
    """Return the id of a request's page. Raises ValueError unless its URL is http(s)."""
    key = url_key(request.url)
    if request.method != "GET" or request.body:
        key += f" {request.method} {hashlib.sha256(request.body).hexdigest()[:32]}"
    return page_id(source, key)


class RequestRouter:
    """Decides whether a request becomes a page, or is fetched inline as part of a visit."""

    def __init__(self, job: Job, spider: Spider, tracker: VisitTracker) -> None:
        self._job, self._spider, self._tracker = job, spider, tracker
        self._warned = False

    def follow(self, visit: Visit, request: Request) -> bool:
        """Take a request that a page yielded. Return False if it is to be fetched inline, now."""
        try:
            id = request_id(visit.source.name, request)
        except ValueError:
            logger.debug("Not an http(s) link, so not followed: %s", request.url)
            return True
        again = request.dont_filter and visit.lease is not None and id == visit.lease.page.id
        if not again and (link := self._storable(request)):
            visit.links.setdefault(id, link)
            return True
        if id in visit.inlined and not request.dont_filter:
            return True
        visit.inlined.add(id)
        self._tracker.track(visit, request)
        return False

    def page_of(self, request: Request, depth: int) -> PageRecord | None:
        """Return the page of a request that no page yielded, or None if it is to be fetched inline.

        Raises ValueError unless its URL is http(s).
        """
        source = self._job.source(request.meta.get(SOURCE))
        id = request_id(source.name, request)
        if link := self._storable(request):
            return PageRecord(
                id, source.name, link.url, depth, link.request, None, source.schedule.weight
            )
        self._tracker.track(Visit(source, request), request, is_main=True)
        return None

    def _storable(self, request: Request) -> FoundLink | None:
        if request.meta.get(INLINE):
            return None
        try:
            stored = dump_request(request, self._spider)
        except UnstorableRequest as error:
            if not self._warned:
                logger.warning(
                    "%s cannot be stored, as %s. It and others like it are fetched together with "
                    "the page that yields them, and get no schedule of their own.",
                    *(request, error),
                )
                self._warned = True
            return None
        return FoundLink(request.url, stored, str(request.meta.get("link_text", "")))
