"""What the keys of [cms] ask of the CMS for one article."""

from dataclasses import replace

import pytest

from freshcrawl.config.posts import check_names, with_post_options
from freshcrawl.config.source import Source
from freshcrawl.dedup.article import Article
from freshcrawl.dedup.options import DedupOptions
from freshcrawl.dedup.post import LocalFile, PostOptions
from freshcrawl.gate.catalog import HeldArticle

ARTICLE = Article("Title", "Text", source_category="Tech  News", cover="https://a.example/c.png")
MAP = {"tech news": "科技"}


def source(**cms):
    return Source.check({"name": "news", "cms": {"category": "Rest", **cms}}, "news.toml")


def test_a_source_that_asks_for_nothing_gets_nothing():
    assert with_post_options(ARTICLE, source()) == replace(ARTICLE, category="Rest")


@pytest.mark.parametrize(
    ("cms", "category", "name", "required"),
    [
        ({"categories": MAP}, "科技", None, ["科技"]),
        ({"categories": MAP, "create_categories": True}, "Rest", "科技", []),
        ({"categories": {"Tech News": 7}, "create_categories": True}, "7", None, ["7"]),
        ({"categories": {}}, "Rest", "Tech  News", []),
        ({"tags": True, "match_categories": False}, "Rest", None, []),
    ],
)
def test_the_map_comes_before_the_same_name(cms, category, name, required):
    article = with_post_options(ARTICLE, source(**cms))
    assert (article.category, article.post.category) == (category, name)
    checked = []
    check_names(source(**cms).cms, lambda category, author: checked.append(category))
    assert checked[1:] == required
    own = with_post_options(replace(ARTICLE, category="Own"), source(**cms))
    assert (own.category, own.post.category) == ("Own", None)


def test_each_part_has_its_own_switch():
    post = with_post_options(ARTICLE, source(tags=True, cover=False)).post
    assert (post.details, post.slug) == (("tags", "summary", "extra"), True)
    assert with_post_options(ARTICLE, source(summary=True)).post == PostOptions(details=["summary"])


def test_a_held_article_keeps_its_requests_and_files():
    cover = LocalFile(ARTICLE.cover, "/data/images/ab/cd.png", "image/png", 12)
    article = replace(with_post_options(ARTICLE, source(tags=True)), files=(cover,))
    held = HeldArticle.from_json(HeldArticle(article, DedupOptions(), 1).to_json())
    assert held.article == article
    assert held.article.cover_file == cover
