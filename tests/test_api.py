import pytest

import freshcrawl
from freshcrawl import api
from tests.support.prose import text


def test_the_package_exports_the_api_and_nothing_else():
    assert all(getattr(freshcrawl, name) is getattr(api, name) for name in api.__all__)
    assert all(getattr(freshcrawl, name).__name__ == name for name in freshcrawl.__all__)
    assert not hasattr(freshcrawl, "CmsTarget")


def test_a_program_can_publish_and_check(sqlite_url):
    with freshcrawl.Gate(sqlite_url) as gate:
        stored = gate.publish(freshcrawl.Article("Title", text(1), "https://a.example/1"))
        copy = freshcrawl.Article("Other", text(1))
        assert gate.check(copy).match_id == stored.article_id
        assert gate.check(copy, article_id=stored.article_id).kind is freshcrawl.VerdictKind.NEW


def test_a_bad_address_is_a_config_error():
    with pytest.raises(freshcrawl.ConfigError):
        freshcrawl.Gate("cms.sqlite3")
