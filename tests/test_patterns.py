import random
import re
import warnings

import pytest

from freshcrawl import patterns
from freshcrawl.patterns import SlowPatternError, UserPattern, compile_pattern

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
