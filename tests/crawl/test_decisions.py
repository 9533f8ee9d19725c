"""The pure parts of a crawl."""

import dataclasses
import enum

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scrapy import Request, Spider
from scrapy.http import JsonRequest

from freshcrawl.config.source import Source
from freshcrawl.crawl import backoff
from freshcrawl.crawl.requests import UnstorableRequest, dump_request, load_request
from freshcrawl.crawl.scope import Scope
from freshcrawl.crawl.visit import Digest, degree_of_change
from freshcrawl.frontier.page import NEVER, Outcome
from freshcrawl.items import ArticleItem
from freshcrawl.wording import printable

URL = "https://a.example/"
SCALARS = st.one_of(
    *(st.none(), st.booleans(), st.integers(), st.floats(allow_nan=False), st.text(), st.binary()),
    *(st.dates(), st.datetimes(), st.decimals(allow_nan=False), st.just("__freshcrawl__")),
)
VALUES = st.recursive(
    SCALARS,
    lambda inner: (
        st.lists(inner) | st.tuples(inner) | st.sets(SCALARS) | st.dictionaries(SCALARS, inner)
    ),
    max_leaves=8,
)


class Colour(enum.Enum):
    RED = 1


class Own(Spider):
    name = "own"

    def __story(self, response):
        pass

    def request(self, **fields):
        return JsonRequest(URL, self.__story, data={"页": 1}, **fields)


@given(VALUES)
def test_meta_and_cb_kwargs_come_back_as_they_were(value):
    spider, request = Own(), Request(URL, meta={"m": value}, cb_kwargs={"k": value})
    loaded = load_request(URL, dump_request(request, spider), spider)
    assert (loaded.meta, loaded.cb_kwargs) == (request.meta, request.cb_kwargs)


def test_a_request_keeps_its_class_callback_headers_and_items():
    spider = Own()
    meta = {"item": ArticleItem("T", "C"), "colour": Colour.RED}
    request = spider.request(meta=meta, headers={"X": b"\xff"}, cookies={"a": "b"})
    loaded = load_request(URL, dump_request(request, spider), spider)
    assert loaded.to_dict(spider=spider) == request.to_dict(spider=spider)


@pytest.mark.parametrize("fields", [{"callback": lambda r: r}, {"meta": {"x": object()}}])
def test_what_cannot_be_found_again_is_not_stored(fields):
    with pytest.raises(UnstorableRequest):
        dump_request(Request(URL, **fields), Own())


@pytest.mark.parametrize("text", ['{"class":"subprocess:Popen"}', '{"callback":"renamed"}'])
def test_a_stored_request_can_make_nothing_but_a_request_of_this_spider(text):
    with pytest.raises(UnstorableRequest):
        load_request(URL, text, Own())


def digest_of(item):
    digest = Digest()
    digest.add(item)
    return digest


def test_a_digest_measures_edits_and_ignores_spacing():
    lines = [f"<p>Paragraph {number}.</p>" for number in range(40)]
    whole = ArticleItem("T", "".join(lines))
    spaced = dataclasses.replace(whole, content="\n ".join(lines), author="someone")
    assert digest_of(whole).value() == digest_of(spaced).value()

    def degree(edits):
        edited = ArticleItem("T", "".join(lines).replace(".", "!", edits))
        return degree_of_change(digest_of(whole).sketch(), digest_of(edited).sketch())

    assert 0 < degree(1) < degree(20) < degree(40)


@pytest.mark.parametrize("outcome", [o for o in Outcome if not o.succeeded and o != "moved"])
def test_waits_only_grow_and_only_a_gone_page_is_retired(outcome):
    waits = [backoff.page_wait(outcome, failures, is_start=False) for failures in range(1, 30)]
    assert waits == sorted(waits) and (waits[-1] == NEVER) == (outcome is Outcome.GONE)
    assert backoff.page_wait(outcome, 30, is_start=True) <= backoff.HOUR


@pytest.mark.parametrize(
    ("header", "seconds"),
    [
        ("120", 120),
        ("Thu, 01 Jan 1970 00:01:40 GMT", 90),
        ("soon", 0),
        ("-5", 0),
        ("9" * 400, 21600),
    ],
)
def test_retry_after_is_read_in_both_forms_and_capped(header, seconds):
    assert backoff.retry_after(header, now=10) == seconds


@pytest.mark.parametrize(
    ("url", "followed"),
    [
        ("http://news.example/a", True),
        ("https://tech.news.example/a", True),
        ("https://othernews.example/a", False),
        ("https://news.example.org/a", False),
        ("https://news.example:8080/a", False),
        ("https://user@news.example/a", False),
        ("https://news.example/tag/a", False),
    ],
)
def test_a_site_is_its_host_and_its_subdomains(url, followed):
    keys = {"name": "n", "start_urls": ["https://www.news.example/"], "links": {"deny": ["/tag/"]}}
    assert (Scope(Source.check(keys, "test"), 2026).id_of_link(url) is not None) == followed


def test_printed_text_holds_no_password_and_drives_no_terminal():
    assert printable("mysql://u:p@ss@h/d \x1b[2J\u202e") == "mysql://u:***@h/d \ufffd[2J\ufffd"
