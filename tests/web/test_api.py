"""The gate over HTTP."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest

from freshcrawl.dedup.article import MAX_CONTENT_CHARS
from freshcrawl.dedup.verdict import Layer, VerdictKind
from freshcrawl.web.api import MAX_BODY_BYTES, ROUTES
from tests.support.databases import PASSWORD, MariaDB, sql
from tests.support.serving import serving
from tests.support.site import paragraphs

pytestmark = pytest.mark.slow

TEXT = paragraphs("original", 8, chinese=True)
ORIGINAL = {"url": "https://a.example/1", "title": "原文", "content": "\n".join(TEXT)}
COPY = ORIGINAL | {"url": "https://b.example/2"}
REWRITE = {"title": "改写", "content": "\n".join([*TEXT[:7], *paragraphs("end", 1, chinese=True)])}


@pytest.fixture
def served(tmp_path):
    with serving(tmp_path) as served:
        yield served


@pytest.fixture(scope="module")
def empty(tmp_path_factory):
    """For requests that must store nothing."""
    with serving(tmp_path_factory.mktemp("data")) as served:
        yield served
        assert served.service.gate.target.rows.count() == 0


def verdict(served, route, body):
    status, answer = served.request("POST", f"/api/{route}", body)
    assert status == 200, answer
    return answer["verdict"], answer["layer"], answer["match_id"]


def test_check_stores_nothing_and_publish_stores_once(served):
    assert verdict(served, "check", ORIGINAL) == ("new", None, None)
    assert served.service.gate.target.rows.count() == 0
    assert verdict(served, "publish", ORIGINAL) == ("new", None, None)
    assert verdict(served, "publish", ORIGINAL) == ("unchanged", "url", 1)
    assert verdict(served, "check", COPY) == ("duplicate", "hash", 1)
    assert verdict(served, "publish", REWRITE) == ("duplicate", "near", 1)
    assert served.service.gate.target.rows.count() == 1


def test_a_request_keeps_its_usable_fields_and_is_warned_of_the_others(served):
    body = ORIGINAL | {
        "tags": ["a", "b"],
        "author": "记者",
        "cover": 7,
        "published_at": "2024-05-01",
    }
    status, answer = served.request("POST", "/api/publish", body)
    assert (status, answer["verdict"]) == (200, "new")
    assert [warning.split()[0] for warning in answer["warnings"]] == ['"cover"']
    query = "SELECT tags, author, cover, published_at FROM cs_article"
    assert sql(served.service.config.cms.url, query) == [
        ("a,b", "记者", None, "2024-05-01 00:00:00")
    ]


def test_the_row_being_edited_is_left_out_of_the_matches(served):
    verdict(served, "publish", ORIGINAL)
    for own in (1, "1"):
        assert verdict(served, "check", REWRITE | {"article_id": own}) == ("new", None, None)
    for other in (0, 2):
        assert verdict(served, "check", REWRITE | {"article_id": other})[::2] == ("duplicate", 1)


def test_copies_published_at_once_make_one_row(served):
    copies = [ORIGINAL | {"url": f"https://site{number}.example/"} for number in range(8)]
    with ThreadPoolExecutor(8) as pool:
        kinds = sorted(pool.map(lambda copy: verdict(served, "publish", copy)[0], copies))
    assert kinds == ["duplicate"] * 7 + ["new"]


@pytest.mark.parametrize("token", [None, "wrong", "é"])
def test_the_token_is_needed_everywhere_but_at_healthz(empty, token):
    for route in ROUTES:
        method = "POST" if "POST" in route.methods else "GET"
        status, _ = empty.request(method, route.path, ORIGINAL, token)
        assert status == (200 if route.path == "/healthz" else 401)


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (b"", "not JSON"),
        (b"title=a&content=b", "not JSON"),
        (b"\xff\xff\xff", "not UTF-8"),
        (b"[" * 100_000, "nested too deeply"),
        (b"[]", "not a JSON object"),
        ({"title": "only"}, "neither text nor images"),
        ({"content": ["a"]}, '"content" must be a string'),
        ({"content": "a", "url": "ftp://a.example/\ud800"}, "not an http"),
        ({"content": "a", "article_id": True}, "article_id"),
        ({"content": "a", "article_id": -1}, "article_id"),
        ({"content": "a", "article_id": 2**70}, "article_id"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_malformed_body_gets_400_with_the_reason(empty, body, reason):
    for route in ("/api/check", "/api/publish"):
        status, answer = empty.request("POST", route, body)
        assert (status, answer["verdict"]) == (400, "rejected")
        assert reason in answer["reason"]


def test_publish_does_not_take_a_row_that_is_being_edited(empty):
    assert empty.request("POST", "/api/publish", ORIGINAL | {"article_id": 1})[0] == 400


def test_a_body_past_the_limit_gets_413_however_it_is_sent(empty):
    chunks = [b" " * 2**20] * (MAX_BODY_BYTES // 2**20 + 1)
    for body in (b"".join(chunks), iter(chunks), {"content": "a" * (MAX_CONTENT_CHARS + 1)}):
        assert empty.request("POST", "/api/publish", body)[0] == 413


@pytest.mark.parametrize("encoding", ["gbk", "utf-8-sig", "utf-16"])
def test_a_body_may_come_in_the_encoding_of_the_cms(served, encoding):
    verdict(served, "publish", ORIGINAL)
    body = json.dumps(COPY, ensure_ascii=False).encode(encoding)
    assert verdict(served, "check", body) == ("duplicate", "hash", 1)


def test_a_cms_that_is_down_gets_503_until_it_is_back(tmp_path):
    with MariaDB() as server:
        url = server.new_database()
        with serving(tmp_path, FRESHCRAWL_CMS_URL=url) as served:
            server.kill()
            assert served.request("GET", "/healthz", token=None)[0] == 503
            status, answer = served.request("POST", "/api/publish", ORIGINAL)
            assert (status, "is unreachable" in answer["reason"]) == (503, True)
            assert PASSWORD not in answer["reason"]
            server.start()
            assert served.request("GET", "/healthz", token=None)[0] == 200
            assert verdict(served, "publish", ORIGINAL)[0] == "new"
        assert sql(url, "SELECT title FROM cs_article") == [("原文",)]


def test_the_openapi_file_describes_the_routes_and_the_verdict(empty):
    _, document = empty.request("GET", "/api/openapi.json")
    assert {(path, *methods) for path, methods in document["paths"].items()} == {
        (route.path, *(method.lower() for method in route.methods - {"HEAD"})) for route in ROUTES
    }
    schema = document["components"]["schemas"]["Verdict"]
    assert schema["required"] == list(empty.request("POST", "/api/check", ORIGINAL)[1])
    assert schema["properties"]["verdict"]["enum"] == list(VerdictKind)
    assert schema["properties"]["layer"]["enum"] == [*Layer, None]
