"""Copies, switches and bad input."""

import logging
import subprocess
import sys
from dataclasses import replace

import pytest

from freshcrawl.dedup.article import MAX_CONTENT_CHARS, Article
from freshcrawl.dedup.options import DedupOptions
from freshcrawl.errors import CmsError
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.maintenance import deciding, review
from tests.support.gates import column, commit, outcome, records, run, table
from tests.support.prose import article, html, paragraphs, report, reworded, text, title

OFF = DedupOptions(url=False, title=False, content=False, near=False)
OVERWRITE = DedupOptions(on_duplicate="overwrite")


def test_each_layer_stops_its_kind_of_copy(gate, caplog):
    caplog.set_level(logging.INFO, "freshcrawl")
    first = gate.publish(article(1))
    copies = [
        article(1, url="http://origin.example:80/1?utm_source=x#top"),
        article(1, "mirror", title="Another title"),
        article(1, "spinner", title="A third", content=reworded(1)),
        article(1, url="https://www.origin.example/again", content=reworded(1, way=2)),
    ]
    verdicts = [gate.publish(each) for each in copies]
    assert [outcome(each) for each in verdicts] == [
        *("unchanged/url", "duplicate/hash", "duplicate/near", "review/near")
    ]
    assert {(v.match_id, v.match_url) for v in verdicts} == {(first.article_id, first.url)}
    assert 0.5 < verdicts[2].similarity < 0.9
    assert "already exists, skipped; it matches article 1 (https://origin.example/1)" in caplog.text
    assert column(gate, "source_url") == ["https://origin.example/1"]


def test_a_shared_title_is_a_duplicate_only_under_the_strict_rule(lite):
    lite.publish(article(1, title="苹果发布新机"))
    assert outcome(lite.publish(article(2, title="苹果发布新机"))) == "new"
    strict = lite.publish(
        article(3, title="【重磅】苹果发布新机！"), DedupOptions(strict_title=True)
    )
    assert (outcome(strict), strict.match_id) == ("duplicate/title", 1)


@pytest.mark.parametrize(
    ("options", "copy", "expected"),
    [
        (DedupOptions(near=False), {"title": "Other", "content": reworded(1)}, "new"),
        (DedupOptions(near=False), {"content": reworded(1)}, "duplicate/title"),
        (DedupOptions(near=False, title=False), {"content": reworded(1)}, "new"),
        (DedupOptions(content=False), {}, "duplicate/near"),
        (OFF, {}, "new"),
        (OFF, {"url": "https://origin.example/1#second", "content": text(2)}, "new"),
    ],
)
def test_switches_turn_layers_off(lite, options, copy, expected):
    lite.publish(article(1))
    assert outcome(lite.publish(article(1, "mirror", **copy), options)) == expected


def test_a_revisit_makes_no_second_row_whatever_the_switches(lite):
    kinds = [lite.publish(article(1, content=content), OFF).kind for content in ("a", "a", "b")]
    assert kinds == ["new", "unchanged", "updated"]
    assert column(lite, "content") == ["<p>b</p>"]


@pytest.mark.parametrize("url", ["https://mirror.example/1", "https://origin.example/b", None])
def test_a_revisit_of_a_stopped_article_adds_no_record(lite, url):
    lite.publish(article(1))
    copy = article(1, url=url, content=reworded(1))
    assert lite.publish(copy) == lite.publish(copy)
    assert (records(lite), len(table(lite))) == (2, 1)


def test_a_skipped_page_that_becomes_an_article_of_its_own_is_published(lite):
    lite.publish(article(1))
    lite.publish(article(1, "mirror"))
    assert outcome(lite.publish(article(1, "mirror", content=text(2)))) == "new"
    assert records(lite) == 2


def test_an_overwrite_does_not_flip_back_on_revisits(gate):
    original, copy = article(1), article(1, "mirror", content=reworded(1))
    gate.publish(original, OVERWRITE)
    verdict = gate.publish(copy, OVERWRITE)
    assert (outcome(verdict), verdict.article_id) == ("updated/near", 1)
    before = table(gate)
    assert {gate.publish(each, OVERWRITE).kind for each in (original, copy) * 2} == {"unchanged"}
    assert table(gate) == before
    assert column(gate, "content") == [copy.content]


def test_an_overwrite_spares_an_editors_text(lite):
    lite.publish(article(1))
    run(lite, "UPDATE cs_article SET title = 'Ours'")
    assert outcome(lite.publish(article(1, "mirror"), OVERWRITE)) == "review/hash"
    assert column(lite, "title") == ["Ours"]


def test_a_site_with_a_long_preamble_has_all_published_and_their_copies_stopped(lite):
    for seed in range(12):
        content = text("preamble", count=8) + text(seed, count=3)
        assert outcome(lite.publish(article(seed, content=content))) == "new"
    copy = lite.publish(article(9, "mirror", title="Other", content=reworded(9, count=3)))
    assert (outcome(copy), copy.match_id) == ("duplicate/near", 10)


def test_every_report_from_a_template_is_published_and_a_copy_of_one_is_stopped(lite):
    for day in range(60):
        assert outcome(lite.publish(article(day, title="Weather", content=report(day)))) == "new"
    for day in (0, 7, 30, 59):
        copy = article(day, "mirror", content=report(day) + text("filler", count=1))
        assert lite.publish(copy).match_id == day + 1


def test_a_report_is_found_though_its_padded_copy_came_first(lite):
    for day in range(30):
        lite.publish(article(day, title="Weather", content=report(day)))
    for day in range(30, 36):
        lite.publish(article(day, f"mirror{day}", content=text(day, count=4) + report(day)))
        assert lite.check(article(day, title="Weather", content=report(day))).match_id == day + 1


def test_short_and_image_only_articles_are_not_copies_of_each_other(lite):
    contents = ['<img src="/1.png">', '<img src="/2.png">', "See above.", "See below."]
    articles = [article(n, title="Gallery", content=each) for n, each in enumerate(contents)]
    articles.append(article(9, title="Another", content="See above."))
    assert {outcome(lite.publish(each)) for each in articles} == {"new"}


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"content": ""}, "neither text nor images"),
        ({"content": "<p>\u200b&nbsp;</p><script>x()</script>"}, "neither text nor images"),
        ({"content": "x" * (MAX_CONTENT_CHARS + 1)}, "the limit is"),
        ({"url": "ftp://origin.example/1"}, "not an http"),
    ],
)
def test_an_unfit_article_is_rejected_and_overwrites_nothing(lite, changes, reason):
    lite.publish(article(1))
    verdict = lite.publish(article(1, **changes))
    assert verdict.kind == "rejected"
    assert reason in verdict.reason
    assert column(lite, "content") == [text(1)]


def test_content_is_sanitised_and_odd_characters_are_stored_on_every_database(gate):
    content = '<p onclick="x()">50% a\0b \ud800 🎉 ?</p><script>x()</script><img src="/a.png">'
    odd = Article("It's 100% @\0\n ?", content, "https://origin.example/%20?a=%s")
    gate.publish(odd)
    assert column(gate, "title") == ["It's 100% @ ?"]
    [stored] = column(gate, "content")
    assert "x()" not in stored
    assert "🎉" in stored
    assert 'src="https://origin.example/a.png"' in stored
    assert outcome(gate.publish(replace(odd, url="https://origin.example/b"))) == "duplicate/hash"


def test_a_very_large_article_is_judged_like_any_other(gate):
    lines = paragraphs(1, count=3000, words=60)
    assert outcome(gate.publish(article(1, content=html(lines)), sanitized=True)) == "new"
    copy = article(1, "mirror", content=html(lines[::-1]))
    assert outcome(gate.publish(copy, sanitized=True)) == "duplicate/near"


def test_a_credit_line_is_written_and_never_compared(lite):
    lite.publish(article(1, credit="Source: {host}"))
    assert column(lite, "content")[0].endswith('rel="noopener">origin.example</a></p>')
    assert outcome(lite.publish(article(1, credit="Source: {host}"))) == "unchanged/url"
    assert outcome(lite.publish(article(1, "mirror"))) == "duplicate/hash"


def test_check_gives_the_verdict_and_stores_nothing(gate):
    gate.publish(article(1))
    asked = [article(2), article(1, "mirror"), article(1, content=text(3))]
    assert [outcome(gate.check(each)) for each in asked] == ["new", "duplicate/hash", "updated/url"]
    assert (records(gate), column(gate, "content")) == (1, [text(1)])


def test_a_row_being_edited_matches_neither_itself_nor_its_own_copies(lite):
    for each in (article(1), article(2)):
        lite.publish(each)
    run(lite, "INSERT INTO cs_article (title, content) VALUES ('Pasted', :text)", text=text(1))
    edit = Article(title(1), reworded(1))
    assert outcome(lite.check(edit, article_id=1)) == "new"
    assert outcome(lite.check(article(1), article_id=1)) == "new"
    pasted = lite.check(edit, article_id=2)
    assert (outcome(pasted), pasted.match_id) == ("duplicate/near", 1)


@pytest.mark.parametrize(("first", "second"), [(1, 2), (2, 1)])
def test_of_two_drafts_with_one_text_only_the_first_to_be_published_passes(lite, first, second):
    insert = "INSERT INTO cs_article (title, content, status) VALUES ('T', :text, 'draft')"
    for seed in (1, 1, 2):
        run(lite, insert, text=text(seed))
    assert outcome(lite.check(Article("T", text(1)), article_id=first)) == "new"
    run(lite, "UPDATE cs_article SET status = 'published' WHERE id = :id", id=first)
    assert lite.check(Article("T", text(1)), article_id=second).match_id == first
    assert outcome(lite.check(Article("T", text(1)), article_id=first)) == "new"


def test_commit_sees_what_arrived_after_the_steps(gate):
    submission = gate.begin(article(1))
    assert [
        gate.find_by_url([submission]),
        gate.find_by_hash([submission]),
        gate.find_near([submission]),
    ] == [[]] * 3
    with ArticleGate.open(gate.config) as other:
        other.publish(article(1, "mirror", content=reworded(1)))
    assert outcome(commit(gate, submission)) == "duplicate/near"


def test_a_step_that_is_left_out_does_not_judge_but_a_revisit_is_always_known(lite):
    lite.publish(article(1))
    submission = lite.begin(article(1, "mirror", content=reworded(1)))
    assert lite.find_by_hash([submission]) == []
    assert outcome(commit(lite, submission)) == "new"
    assert outcome(commit(lite, lite.begin(article(1)))) == "unchanged/url"


@pytest.mark.parametrize("fact", ["schema", "fingerprints"])
def test_a_newer_catalog_is_refused_by_name(lite, fact):
    lite.catalog.set_fact(fact, 99)
    with pytest.raises(CmsError, match=f"{fact} version 99"):
        ArticleGate.open(lite.config)


def test_a_lost_catalog_is_rebuilt_under_a_new_id(gate):
    gate.publish(article(1))
    with ArticleGate.open(gate.config) as same:
        assert same.catalog_id == gate.catalog_id
    for name in ("records", "anchors", "aliases", "kept", "backups", "facts"):
        gate.catalog.run(f"DROP TABLE @{name}")
    with ArticleGate.open(gate.config) as fresh:
        assert fresh.catalog_id != gate.catalog_id
        assert outcome(fresh.publish(article(1))) == "unchanged/url"


@pytest.mark.slow
def test_an_unchanged_revisit_imports_no_heavy_library(lite):
    lite.publish(Article("T", "<p>Text</p>", "https://origin.example/"))
    script = (
        "import sys; from freshcrawl.gate.gate import *;"
        "gate = ArticleGate.open(CmsConfig(sys.argv[1]));"
        "same = Article('T', '<p>Text</p>', 'https://origin.example/');"
        "print(gate.publish(same, sanitized=True).kind, {'numpy', 'opencc'} & set(sys.modules))"
    )
    command = [sys.executable, "-c", script, lite.config.url]
    assert subprocess.check_output(command, text=True) == "unchanged set()\n"


def test_a_reason_is_stored_as_a_code_and_read_as_the_same_sentence(gate):
    gate.publish(article(1))
    given = gate.publish(article(1, "mirror")).reason
    assert given.endswith("it matches article 1 (https://origin.example/1): the text is the same")
    [(stored,)] = gate.catalog.run("SELECT reason FROM @records WHERE verdict = 'duplicate'")
    assert stored.startswith('{"code":"skipped"') and "matches article" not in stored
    again = gate.publish(article(1, "mirror")).reason
    assert (again, again.template) == (given, given.template)


@pytest.mark.parametrize("stored", [None, "held for review; an old sentence"])
def test_a_rejection_keeps_the_grounds_of_a_code_or_a_stored_sentence(lite, stored):
    lite.publish(article(1))
    held = lite.publish(article(1, url="https://origin.example/b", content=reworded(1)))
    if stored:
        lite.catalog.run("UPDATE @records SET reason = ? WHERE verdict = 'review'", stored)
    rejected = deciding.reject(lite, review.find(lite, held.url).id)
    why = stored or held.reason.removeprefix("held for review; ")
    assert rejected.reason == f"already exists, skipped; rejected in review; {why}"
