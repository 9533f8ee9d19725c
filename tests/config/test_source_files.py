"""Source files: every key is read, however the file was saved, and each mistake names its fix."""

import codecs
from pathlib import Path

import pytest

from freshcrawl.config.seeds import check_source, find_source, source_files
from freshcrawl.errors import ConfigError
from freshcrawl.messages import Message, message_of

SEEDS = Path(__file__).parents[2] / "seeds"
START = 'start_urls = ["https://news.example/"]\n'
EVERY_KEY = r"""# 新闻
start_urls = "news.example/科技"
timezone = "asia/shanghai"
encoding = "GBK"
delay = "2m"
concurrency = 3
headers = { X-Key = 7, Cookie = "a=1" }
cookies = "b=2; c=x=y"
proxy = "proxy.example:8080"
render = true

[links]
articles = '\d+\.html$'
allow = ["/a/"]
deny = ["/b/"]
hosts = ["*.cdn.example", "https://www.other.example/"]
feeds = false
Max-Depth = 2
max_pages = 9

[extract]
title = "h1"
content = "//div"
published = "time"
author = ".by"
next_page = "a.next"
remove = ".ad"
replace = { "本报" = "该报" }

[schedule]
weight = 2
shortest = "10m"
longest = "7 days"

[cms]
category = 5
author = "编辑"
draft = true
credit = true

[images]
download = true

[dedup]
near = false
on_duplicate = "Overwrite"
"""
SAVED_AS = {
    "UTF-8 with a BOM": lambda text: codecs.BOM_UTF8 + text.encode(),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "GBK": lambda text: text.encode("gbk"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "blank lines": lambda text: ("\n" + text.replace("\n", " \n\n")).encode(),
}


def read(folder, name, data):
    (folder / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return find_source(folder, Path(name).stem)


def test_every_key_is_read(tmp_path):
    keys = read(tmp_path, "news.toml", EVERY_KEY).model_dump(mode="json", exclude_defaults=True)
    assert keys == {
        "name": "news",
        "start_urls": ["https://news.example/科技"],
        "timezone": "Asia/Shanghai",
        "encoding": "gbk",
        "delay": 120,
        "concurrency": 3,
        "headers": {"X-Key": "7"},
        "cookies": {"a": "1", "b": "2", "c": "x=y"},
        "proxy": "http://proxy.example:8080",
        "render": True,
        "links": {
            "articles": [r"\d+\.html$"],
            "allow": ["/a/"],
            "deny": ["/b/"],
            "hosts": ["cdn.example", "other.example"],
            "feeds": False,
            "max_depth": 2,
            "max_pages": 9,
        },
        "extract": {
            "title": "h1",
            "content": "//div",
            "published": "time",
            "author": ".by",
            "next_page": "a.next",
            "remove": [".ad"],
            "replace": [["本报", "该报"]],
        },
        "schedule": {"weight": 2, "shortest": 600, "longest": 7 * 86400},
        "cms": {"category": "5", "author": "编辑", "draft": True, "credit": "Source: {host}"},
        "images": {"download": True},
        "dedup": {"near": False, "on_duplicate": "overwrite"},
    }


@pytest.mark.parametrize("saved_as", SAVED_AS)
@pytest.mark.parametrize(
    ("name", "text"), [("a.toml", EVERY_KEY), ("a.txt", "# 新闻\nnews.example/科技\n")], ids=len
)
def test_how_a_file_was_saved_makes_no_difference(tmp_path, saved_as, name, text):
    assert read(tmp_path, name, SAVED_AS[saved_as](text)) == read(tmp_path, name, text)


def test_odd_spaces_count_as_spaces_outside_strings(tmp_path):
    source = read(tmp_path, "a.toml", f'{START}\u3000cms.author\xa0=\xa0"张\u3000三"')
    assert source.cms.author == "张\u3000三"


def test_a_url_list_may_be_untidy(tmp_path):
    text = '# a\n  a.example/x#top  # b\n\n"HTTP://b.example/",\n127.0.0.1:8000\n//c.example\n'
    assert read(tmp_path, "a.txt", text).start_urls == (
        "https://a.example/x#top",
        "http://b.example/",
        "http://127.0.0.1:8000",
        "https://c.example",
    )


@pytest.mark.parametrize(
    ("text", "key", "fix"),
    [
        ("dealy = 1", "dealy", "did you mean delay?"),
        ("[extrct]", "extrct", "did you mean extract?"),
        ("[links]\narticle = 'a'", "links.article", "did you mean articles?"),
        ("[links]\ndelay = 1", "links.delay", "move it to the top"),
        ("category = 'a'", "category", "move it under [cms]"),
        ("delay = 1\nDelay = 2", "delay", "remove one"),
        ("name = 'a'", "name", "remove this key"),
        ("delay = 'soon'", "delay", 'write "90s"'),
        ("delay = -1", "delay", "greater than or equal to 0"),
        ("delay = inf", "delay", "finite"),
        ("render = 'maybe'", "render", "true or false"),
        ("links = 3", "links", "should be a table"),
        ("links.max_pages = 'many'", "links.max_pages", "a whole number"),
        ("timezone = 'Asia/Shanghi'", "timezone", "did you mean Asia/Shanghai?"),
        ("timezone = 'Asia/Beijing'", "timezone", '"Asia/Shanghai"'),
        ("encoding = 'chinese-simple'", "encoding", 'try "utf-8"'),
        ("proxy = 'socks5://a:secret@b:1'", "proxy", "an HTTP proxy"),
        ("headers = { 'a b' = 'c' }", "headers.a b", "like Accept-Language"),
        ('headers = { a = "b\\nc" }', "headers.a", "one line"),
        ("links.deny = ['(']", "links.deny", "put \\ before"),
        ("links.deny = ['']", "links.deny", "remove it"),
        ("extract.title = 'h1['", "extract.title", "not a valid CSS selector"),
        ("extract.remove = ['//p[']", "extract.remove", "not valid XPath"),
        ("extract.replace = { '' = 'a' }", "extract.replace", "remove that entry"),
        ("schedule = { shortest = '2d', longest = '1d' }", "schedule", "swap them"),
        ("dedup.on_duplicate = 'drop'", "dedup.on_duplicate", "'skip' or 'overwrite'"),
        ('links.deny = ["\\d"]', "not valid TOML", "'single quotes'"),
        ("timezone = “UTC”", "not valid TOML", "the ASCII forms"),
    ],
)
def test_a_mistake_names_the_file_the_key_and_the_fix(tmp_path, text, key, fix):
    with pytest.raises(ConfigError) as caught:
        read(tmp_path, "news.toml", START + text)
    message = str(caught.value)
    assert message.startswith(f"{tmp_path / 'news.toml'}: {key}: ")
    assert fix in message
    assert "\n" not in message and "secret" not in message


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.toml", "", "a.toml: start_urls: none is given"),
        ("a.toml", "start_urls = ['ftp://a.example']", "start_urls: .* is not a web address"),
        ("a.txt", "# none yet", "a.txt: start_urls: none is given"),
        ("a.txt", "a.example\n\nnews", 'a.txt: line 3: "news" is not a web address'),
        ("a.txt", "http://a.example/, http://b.example/", "line 1: .* one URL on each line"),
        ("a.txt", b"\x89PNG\xff\xff", "a.txt: .* save it as UTF-8"),
        ("sources.txt", "a.example", "built-in spider; rename the file"),
    ],
)
def test_a_file_with_no_usable_url_is_refused(tmp_path, name, data, message):
    with pytest.raises(ConfigError, match=message):
        read(tmp_path, name, data)


def test_one_broken_file_stops_no_other(project, site):
    site.news(2)
    project.source("good", site)
    project.source("typo", site, "dealy = 1")
    project.source("twice", site)
    for name in ("twice.txt", "README.txt", ".hidden.txt", "examples/deeper.txt"):
        project.write(f"seeds/{name}", site.url())
    assert project.run("list").stdout.split() == ["good", "site", "sources", "twice", "typo"]
    errors = project.crawl("sources", status=2).stderr
    assert "typo.toml: dealy: unknown key; did you mean delay?" in errors
    assert "twice.txt names the same source" in errors
    assert len(project.rows()) == 2


def test_the_examples_are_valid():
    names = source_files(SEEDS / "examples")
    assert len(names) == len(list((SEEDS / "examples").iterdir())) > 0
    for name in names:
        assert find_source(SEEDS / "examples", name).start_urls


def codes_in(message):
    nested = [each for each in message.arguments.values() if isinstance(each, Message)]
    return [message.template.code, *(code for each in nested for code in codes_in(each))]


@pytest.mark.parametrize(
    ("keys", "codes"),
    [
        ({"start_urls": "news"}, ["not_a_web_address"]),
        ({"dealy": 1}, ["unknown_key", "did_you_mean"]),
        ({"links": {"delay": 1}}, ["unknown_key", "move_key_to_top"]),
        ({"timezone": "Beijing"}, ["bad_timezone", "timezone_examples"]),
        ({"concurrency": 0}, ["wrong_value", "wants_at_least"]),
    ],
)
def test_an_error_keeps_its_codes_through_pydantic(keys, codes):
    with pytest.raises(ConfigError) as raised:
        check_source("news", keys, "news.toml")
    assert codes_in(message_of(raised.value)) == ["located", "located", *codes]
