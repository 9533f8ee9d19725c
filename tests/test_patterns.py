import random
import re
import warnings

import pytest
from lxml import etree

from freshcrawl import patterns
from freshcrawl.extract.xpath_patterns import evaluate
from freshcrawl.patterns import SlowPatternError, UserPattern, compile_pattern
from tests.support.site import list_html

SLOW = r"/(a|aa)+$"
LONG = "/" + "a" * 80 + "b"


@pytest.fixture(autouse=True)
def short_limit(monkeypatch):
    monkeypatch.setattr(patterns, "TIME_LIMIT", 0.02)


@pytest.mark.parametrize(
    "run", [UserPattern.search, UserPattern.matches, lambda pattern, text: pattern.sub("", text)]
)
def test_a_pattern_that_backtracks_is_stopped_and_named(run):
    pattern = UserPattern(SLOW)
    with pytest.raises(SlowPatternError, match=re.escape(f"'{SLOW}' takes too long on \"/aaa")):
        run(pattern, LONG)
    assert pattern.search("/aaa")


def test_a_long_slug_that_does_not_match_is_just_no_match():
    pattern = compile_pattern(r"/news/(\w+-?)+\.html$")
    assert pattern.search("https://a.example/news/" + "some-words-" * 6 + "end.htm") is None


def test_groups_are_substituted():
    assert compile_pattern(r"第(\d+)期").sub(r"No. \1", "第12期，第3期") == "No. 12，No. 3"


@pytest.mark.parametrize("text", ["(", r"\p{Han}", "a{4000000000}", "(?:a{1000}){1000}"])
def test_a_pattern_that_cannot_be_run_is_refused_by_name(text):
    with pytest.raises(ValueError, match=re.escape(text)):
        compile_pattern(text)


def test_a_pattern_means_what_it_means_to_re():
    pieces = [*"ab{}[]^:,1|()+?-/", "{id}", "{s}", "{e<=1}", "{2}", "[:alpha:]", r"\[", r"\{", "&&"]
    rng = random.Random(1)
    compared = 0
    for _ in range(1500):
        written = rng.choices(pieces, k=rng.randint(1, 5))
        text = "".join(written) + "".join(rng.choices(pieces, k=8))
        with warnings.catch_warnings(action="ignore"):
            try:
                expected = re.compile("".join(written))
            except re.error:
                continue
            found = compile_pattern(expected.pattern).matches(text)
        assert [m.span() for m in found] == [m.span() for m in expected.finditer(text)], written
        compared += 1
    assert compared > 500


@pytest.mark.parametrize("text", [r"/(\w+-?)+$", "(a+)+", "(?:/?[^/]*)*"])
def test_a_repeat_inside_a_repeat_is_recognised(text):
    assert patterns.nests_repeats(text)
    assert not any(map(patterns.nests_repeats, [r"(/\w+)+", r"(\d+)/(\w+)?", r"(\w+-)*\d+"]))


@pytest.mark.parametrize(
    "path",
    [
        "//p[re:test(@id, '^A\\d', 'i')]/text()",
        "//p[re:match(., '(\\d)-(\\d)')[3] = '4']/@id",
        "//p[count(re:match(., '\\d', 'g')) = 2]/@id",
        "//p[re:replace(., '\\d', '', 'x') = 'x-2']/@id",
    ],
)
def test_xpath_runs_patterns_as_lxml_does(path):
    root = etree.HTML("<p id=a1>1-2</p><p id=b2>3-<b>4</b></p><p id=c>5</p>")
    expected = root.xpath(path, namespaces={"re": "http://exslt.org/regular-expressions"})
    assert expected and evaluate(root, path) == expected


def test_slow_patterns_hold_up_no_crawl_and_doctor_names_them(project, site):
    paths = site.news(1)
    site.put("/", list_html([*paths, *(f"{LONG}{number}" for number in range(20))]))
    project.source("news", site, f"links.articles = ['{SLOW}', '/news/']\nlinks.allow = 'none'")
    selector = f"//h1[re:test('{LONG}', '(a|a)+$')]"
    project.source("other", site, f'links.allow = "/news/"\nextract.title = "{selector}"')

    assert f"'{SLOW}' takes too long" in project.crawl("sources").stderr

    assert project.urls() == [site.url(paths[0])]
    said = {each["name"]: str(each["problems"]) for each in project.json("doctor")["sources"]}
    assert SLOW in said["news"] and "(a|a)+$" in said["other"]
    project.source("news", site, r"links.articles = '/news/(\w+-?)+\.html$'")
    said = project.run("doctor").stdout
    assert SLOW not in said and "repeat inside a repeat, which" in said
