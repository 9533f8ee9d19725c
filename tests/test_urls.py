"""URL keys are stored, so what makes two URLs one page is pinned here."""

from urllib.parse import urlencode

import pytest
from hypothesis import given
from hypothesis import strategies as st

from freshcrawl.urls import section_of, site_of, url_key, without_credentials

hosts = st.from_regex(r"[a-z][a-z0-9-]{0,5}(\.[a-z]{2,4}){1,2}", fullmatch=True)
paths = st.lists(st.text("aZ09_-新", min_size=1, max_size=5), max_size=4).map(
    lambda segments: "/" + "/".join(segments)
)
queries = st.dictionaries(st.sampled_from(["id", "page", "q", "from", "ref"]), st.text("a1 &新"))
TRACKING = ["utm_source", "UTM_Medium", "spm", "fbclid", "gclid", "PHPSESSID", "isappinstalled"]
SHARING = ["chksm", "scene", "srcid", "sharer_shareid", "key", "uin", "pass_ticket", "poc_token"]


def key_or_none(url):
    try:
        return url_key(url)
    except ValueError:
        return None


@given(
    hosts
    | st.text("ax01.-", max_size=6)
    | st.from_regex(r"([0-3]?[05]?[05-6]\.){3}1", fullmatch=True),
    st.sampled_from(["", ":80", ":443", ":080", ":8080", ":64999", ":65535"]),
    st.text("aZ1_-./~%;", max_size=12),
    st.sampled_from(["http", "https"]),
)
def test_the_fast_path_equals_the_slow_one(host, port, path, scheme):
    url = f"{scheme}://{host}{port}/{path}"
    assert key_or_none(url) == key_or_none(f"{url}#a-fragment-rules-out-the-fast-path")


@given(hosts, paths, queries, st.lists(st.sampled_from(TRACKING)), st.randoms())
def test_spellings_of_one_url_share_a_key(host, path, query, tracking, rng):
    pairs = [*query.items(), *((name, "x") for name in tracking)]
    rng.shuffle(pairs)
    respelt = f" http://me:secret@{host.upper()}:80{path}?{urlencode(pairs)}#top"
    assert url_key(respelt) == url_key(f"https://{host}{path}?{urlencode(query)}")


@given(st.lists(st.tuples(hosts, paths, queries), min_size=2, max_size=2))
def test_different_pages_have_different_keys(pages):
    first, second = (url_key(f"https://{host}{path}?{urlencode(q)}") for host, path, q in pages)
    assert (first == second) == (pages[0] == pages[1])


@given(st.sampled_from(["", "http://", "https://a.example/", "http://["]), st.text())
def test_any_text_gives_an_ascii_key_or_a_value_error(start, rest):
    assert (key_or_none(start + rest) or "").isascii()


@given(
    st.dictionaries(st.sampled_from(SHARING), st.text("a1=&", max_size=5)),
    st.sampled_from(["&", "&amp;"]),
    st.randoms(),
)
def test_a_wechat_article_keeps_its_key_however_it_is_shared(shared, joint, rng):
    pairs = ["__biz=MzA5NDc1==", "mid=2650", "idx=1", "sn=9f8e"]
    pairs += [urlencode([pair]) for pair in shared.items()]
    rng.shuffle(pairs)
    base = "https://mp.weixin.qq.com/s"
    key = "mp.weixin.qq.com/s?__biz=MzA5NDc1%3D%3D&idx=1&mid=2650"
    assert url_key(f"{base}?{joint.join(pairs)}#wechat_redirect") == key
    assert url_key(f"{base}/Ab-9_x?{urlencode(shared)}") == "mp.weixin.qq.com/s/Ab-9_x"


@pytest.mark.parametrize(
    "url",
    [
        "https://mp.weixin.qq.com/s?__biz=A&mid=1&idx={}",
        "https://mp.weixin.qq.com/s?src=11&signature={}",
        "https://mp.weixin.qq.com/mp/appmsgalbum?__biz=A&album_id={}",
        "https://news.example/s/a?scene={}",
        "https://news.example:800{}/",
    ],
)
def test_what_names_a_page_stays_in_its_key(url):
    assert url_key(url.format(1)) != url_key(url.format(2))


def test_sites_sections_and_credentials():
    assert site_of("https://WWW.例子.example:443/a") == "xn--fsqu00a.example"
    assert section_of("https://a.example/news2024/1.html") == "a.example/news#"
    assert without_credentials("https://me:p@ss@a.example/@me") == "https://a.example/@me"
