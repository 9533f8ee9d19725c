import pytest
from scrapy.settings import Settings

from freshcrawl.config.stores import open_redis_frontier
from freshcrawl.errors import ConfigError, FrontierError
from tests.support.redis import PASSWORD
from tests.support.servers import free_port


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        (":hunter2@{place}", "scheme"),
        ("http://:hunter2@{place}", "scheme"),
        ("redis://:hunter2/x@{place}", "%2F"),
        ("redis://:hunter2#x@{place}", "%23"),
        ("redis://:hunter2?x@{place}", "%3F"),
        ("redis://:[hunter2@{place}", "bad host or port"),
        ("redis://:hunter2@127.0.0.1:port", "bad host or port"),
        ("redis://:hunter2@", "no host"),
        ("redis://:hunter2@{place}/crawl", "not a number"),
        ("redis://:hunter2@{place}/0?sockt_timeout=1", "'sockt_timeout'"),
        ("redis://:hunter2@{place}/0?socket_timeout=soon", "'socket_timeout'"),
    ],
)
def test_a_malformed_url_is_bad_configuration_and_shows_no_password(redis_server, form, cause):
    url = form.format(place=f"127.0.0.1:{redis_server.port}")
    with pytest.raises(ConfigError, match=f"REDIS_URL.*{cause}") as caught:
        open_redis_frontier(Settings({"REDIS_URL": url}))
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        ("redis://:hunter2@127.0.0.1:{port}", "refused the login"),
        ("redis://127.0.0.1:{port}", "refused the login"),
        ("redis://:{password}@127.0.0.1:{port}/99", "database number"),
        ("redis://:hunter2@127.0.0.1:{closed}", "cannot be reached"),
    ],
)
def test_a_server_that_will_not_have_us_is_a_failure_at_once(redis_server, form, cause):
    url = form.format(port=redis_server.port, password=PASSWORD, closed=free_port())
    with pytest.raises(FrontierError, match=f"^Redis at 127.0.0.1:.*{cause}") as caught:
        open_redis_frontier(Settings({"REDIS_URL": url}))
    assert "hunter2" not in str(caught.value) and PASSWORD not in str(caught.value)


def test_scrapy_redis_settings_apply(redis_server):
    settings = {
        "REDIS_URL": f"redis://127.0.0.1:{redis_server.port}",
        "REDIS_DB": 3,
        "REDIS_PARAMS": f'{{"password": "{PASSWORD}"}}',
        "REDIS_DECODE_RESPONSES": True,
    }
    frontier = open_redis_frontier(Settings(settings))
    frontier.set_state("news", "词", 1)
    assert list(frontier.all_state()) == [("news", "词", 1)]
    assert list(redis_server.client.info("keyspace")) == ["db3"]
    frontier.close()
