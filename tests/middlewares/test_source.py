"""A source's secrets go only where they were meant for."""

import pytest
from scrapy import Request

from freshcrawl.middlewares.source import SourceMiddleware
from freshcrawl.spiders.site import SiteSpider


@pytest.mark.parametrize(
    ("given", "asked", "is_sent"),
    [("https", "https", True), ("http", "https", True), ("https", "http", False)],
)
def test_a_password_is_never_sent_less_safely_than_it_was_given(given, asked, is_sent):
    spider = SiteSpider(url=f"{given}://me:secret@news.example/")
    spider._run = None
    request = Request(f"{asked}://news.example/1.html")
    SourceMiddleware(spider).process_request(request)
    assert ("Authorization" in request.headers) == is_sent
