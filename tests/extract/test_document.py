import pytest

from freshcrawl.extract.base import Unreadable
from freshcrawl.extract.document import MAX_LENGTH, Document, prominent_text
from tests.extract.pages import ENGLISH, URL, article, page, paragraphs, story

COSTLY = {
    "nested": "<div>" * 100_000 + "x" + "</div>" * 100_000,
    "never closed": "<span>" * 5_000,
    "closed in comments": "<div><!-- </div> -->" * 5_000,
    "closed in attributes": '<div title="></div>">' * 5_000,
    "self-closed": "<div/>" * 5_000,
    "misnested": "<span><div></span>" * 5_000,
    "alternating": "<li><dd>" * 5_000,
    "reopened": "<p>" + "".join(f"<b id={n}>" for n in range(1_500)) + "</p>" + "<p>x</p>" * 9_000,
    "deep and long": "<div>" * 1_900 + "<p>x</p>" * 100_000,
    "many tags": "<br>" * 500_001,
    "many attributes": "<p " + " ".join(f"a{n}=1" for n in range(50_000)) + ">",
}
SLOPPY = {
    "paragraphs": "<p>x" * 5_000,
    "items": "<ul>" + "<li><a href=x>x" * 5_000,
    "cells": "<table>" + "<tr><td><font size=2><span>x<td>y" * 3_000,
    "drawings": "<svg>" + "<path d='M0 0'/>" * 5_000 + "</svg>",
    "scripts": "<script>" + "w('<div>');" * 5_000 + "</script>",
    "embedded image": f'<img src="data:image/png;base64,{"A" * 200_000}">',
}


@pytest.mark.parametrize("name", COSTLY)
def test_markup_that_would_stall_the_parser_is_refused(name):
    with pytest.raises(Unreadable):
        Document(COSTLY[name], URL)


@pytest.mark.parametrize("name", SLOPPY)
def test_large_sloppy_markup_is_read(name):
    assert Document(page(SLOPPY[name], "Fine"), URL).title == "Fine"


def test_text_nested_just_within_the_limit_is_all_read():
    assert article(story("<div>" * 1_900 + paragraphs() + "</div>" * 1_900)).text == "\n".join(
        ENGLISH
    )


def test_prominent_text_is_by_tag_and_bounded():
    body = (
        f"<h1>One</h1><h2>Two</h2><h3>Three</h3>{'<b>ferry</b>' * 999}<strong>{'x' * 999}</strong>"
    )
    found = prominent_text(
        Document(page(body, "Tides", '<meta name="Keywords" content="sea">'), URL)
    )
    assert len(found.pop("strong")) <= MAX_LENGTH
    assert found == {"title": "Tides", "keywords": "sea", "h1": "One", "h2": "Two Three"}
