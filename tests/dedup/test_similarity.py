import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from freshcrawl.dedup.fingerprint import (
    ALIKE_BITS,
    RELATED_BITS,
    Fingerprint,
    Sketch,
    boilerplate_paragraphs,
)
from freshcrawl.dedup.options import DedupOptions
from freshcrawl.dedup.similarity import Sites, alike_titles, compare
from freshcrawl.errors import ConfigError
from tests.support.prose import html, paragraphs, report, reworded, text

languages = pytest.mark.parametrize("chinese", [False, True])


def judge(one, other, sites=Sites.DIFFERENT, titles=("First", "Other"), boilerplate=(), **options):
    prints = Fingerprint(titles[0], one), Fingerprint(titles[1], other)
    evidence = compare(*prints, frozenset(boilerplate), sites, DedupOptions(**options))
    return "distinct" if evidence is None else "copy" if evidence.sure else "doubt"


@languages
def test_reworded_shuffled_and_padded_texts_are_copies(chinese):
    lines = paragraphs(1, chinese=chinese)
    padding = paragraphs(2, count=1, chinese=chinese)
    assert judge(html(lines), reworded(1, chinese=chinese)) == "copy"
    assert judge(html(lines), html(lines[::-1])) == "copy"
    assert judge(html(lines), html(padding + lines)) == "copy"
    assert judge(html(lines), text(2, chinese=chinese)) == "distinct"


def test_an_excerpt_and_a_copy_on_the_same_site_need_a_person():
    assert judge(text(1), html(paragraphs(1)[:2])) == "doubt"
    assert judge(text(1), reworded(1), Sites.SAME) == "doubt"


def test_two_reports_that_quote_the_same_paragraphs_need_an_alike_title():
    quoting = html(paragraphs(1)[:3] + paragraphs(2, count=2))
    assert judge(text(1), quoting) == "distinct"
    assert judge(text(1), quoting, titles=("Rain is due", "Update: rain is due")) == "doubt"
    assert judge(text(1), quoting, titles=("Rain is due", "Rain is due"), title=False) == "distinct"


def test_two_spun_copies_of_one_article_are_held_whatever_their_titles():
    assert judge(reworded(1, way=1), reworded(1, way=2)) == "doubt"


def test_reports_from_one_template_are_distinct_but_a_correction_is_held():
    assert judge(report(1), report(2)) == "distinct"
    assert judge(f"{text(1)}<p>In all 12 came.</p>", f"{text(1)}<p>In all 13 came.</p>") == "doubt"


def test_shuffling_numbered_paragraphs_changes_no_number():
    lines = [f"{number}. {line}" for number, line in enumerate(paragraphs(1, count=9))]
    assert judge(html(lines), html(random.Random(1).sample(lines, 9))) == "copy"


def test_a_shared_preamble_does_not_make_a_copy():
    first, second, third = (text("preamble", count=8) + text(n, count=3) for n in range(3))
    assert judge(first, second, Sites.SAME) == "distinct"
    brief = text("preamble", count=8) + text(9, count=1, words=30)
    assert judge(second, brief, Sites.SAME) == "distinct"
    assert judge(first, second, Sites.DIFFERENT) == "doubt"
    boilerplate = boilerplate_paragraphs(
        Fingerprint("", each).paragraphs for each in (first, second)
    )
    assert judge(first, third, boilerplate=boilerplate) == "distinct"
    assert judge(first, text(0, count=3), boilerplate=boilerplate) == "copy"


def test_thresholds_are_obeyed_and_checked():
    assert judge(text(1), reworded(1), similarity=0.95, containment=0.95) == "distinct"
    with pytest.raises(ConfigError, match="similarity"):
        DedupOptions(similarity=50)


def test_a_site_may_repeat_much_of_its_wording_in_the_next_issue():
    issues = ("Live update 8/8/2021", "Live Update (18/08/2021)")
    assert judge(text(1), reworded(1), Sites.SAME, issues) == "distinct"
    assert judge(text(1), text(1), Sites.SAME, issues) == "doubt"
    assert judge(text(1), reworded(1), Sites.SAME, ("Top 10", "Top 10 (2)")) == "doubt"
    assert judge(text(1), reworded(1), Sites.DIFFERENT, issues) == "copy"


def test_two_issues_of_a_series_have_unlike_titles():
    assert not alike_titles("每日早报第31期", "每日早报第32期")
    assert alike_titles("苹果发布新机", "最新消息苹果发布新机")


@languages
def test_simhashes_are_near_for_copies_and_far_for_others(chinese):
    ones, copies = (
        [Fingerprint("", make(seed, chinese=chinese)).sketch() for seed in range(20)]
        for make in (text, reworded)
    )
    assert max(map(Sketch.distance, ones, [each.simhash for each in copies])) <= ALIKE_BITS
    distances = map(Sketch.distance, ones, [each.simhash for each in ones[1:]])
    assert sum(bits > RELATED_BITS for bits in distances) >= 18


def test_short_bodies_are_told_apart_by_title_images_and_signs():
    short = [("A", "ok"), ("B", "ok"), ("A", "+1.5"), ("A", "-1.5"), ("A", "!"), ("A", "?")]
    short += [("A", '<img src="1.png">'), ("A", '<img src="2.png">')]
    assert len({Fingerprint(*each).body_key for each in short}) == len(short)
    assert Fingerprint("A", "<p> </p>").body_key is None


def test_stored_fingerprints_keep_their_values():
    """If this fails, raise the catalog's fingerprints version and migrate."""
    fingerprint = Fingerprint("【快讯】Title", text(1) + text(1, chinese=True))
    sketch = fingerprint.sketch()
    stored = fingerprint.title_key, fingerprint.body_key, sketch.probes[0], sketch.simhash[:4].hex()
    assert (*stored, fingerprint.paragraphs[:4].hex()) == (
        -6128781140371144615,
        8581944727898136099,
        12892441431378959,
        "4ca7260a",
        "591e9d0f",
    )


@given(st.text(), st.lists(st.text("ab 1.中\n", max_size=60), max_size=4))
def test_any_text_can_be_fingerprinted_and_is_a_copy_of_itself(noise, lines):
    content = html([*lines, *paragraphs(1, count=2), *lines]) + noise.replace("<", "")
    assert Fingerprint(noise, noise).body_key == Fingerprint(noise, noise).body_key
    assert judge(content, content) == "copy"
