"""Filtered and waiting articles in the gate, and their release."""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime

from freshcrawl.config.source import Source
from freshcrawl.database.address import CmsConfig
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.maintenance import deciding, decision_log, review
from freshcrawl.gate.pace import forget_source, release_due, store_paces, waiting_articles
from freshcrawl.gate.submission import Check
from tests.support.cms_schemas import install
from tests.support.databases import sql
from tests.support.gates import add_by_hand, column, commit, outcome, run
from tests.support.prose import article, html, paragraphs, reworded, text, title

HOUR = 3600


def source(**tables):
    return Source.check({"name": "news", "timezone": "UTC", **tables}, "news")


HOURLY = source(cms={"per_day": 24})


def send(gate, each, by=HOURLY):
    submission = gate.begin(replace(each, source=by.name))
    submission.follow(by)
    submission.checks.update(Check)
    return commit(gate, submission)


def dated(number, day):
    return article(number, published_at=datetime(2020, 1, day, tzinfo=UTC))


def release(gate, now=None, by=HOURLY):
    now = now or time.time()
    return [verdict.kind for _, verdict in release_due(gate, [by], clock=lambda: now)]


def test_workers_share_one_pace_and_the_oldest_goes_first(gate):
    for number, day in enumerate([5, 2, 9, 1, 7]):
        assert send(gate, dated(number, day)).kind == "waiting"
    assert column(gate, "id") == []
    store_paces(gate, [HOURLY])
    [waiting] = waiting_articles(gate.config, time.time())
    later = waiting.due_at + 2 * HOUR

    def worker(_):
        with ArticleGate.open(gate.config) as own:  # it has no source file
            return list(release_due(own, [], others=True, clock=lambda: later))

    with ThreadPoolExecutor(3) as pool:
        assert sum(map(len, pool.map(worker, range(3)))) == 3
    assert column(gate, "title") == [title(3), title(1), title(0)]
    assert str(column(gate, "published_at")[0]).startswith("2020-01-01")
    [waiting] = waiting_articles(gate.config, later)
    assert (waiting.count, waiting.next_at) == (2, later - later % HOUR + HOUR)


def test_a_waiting_article_is_an_original_and_takes_updates_but_not_a_teaser(lite):
    send(lite, article(1))
    copy = lite.publish(article(1, "mirror", content=reworded(1)))
    assert outcome(copy) == "duplicate/near" and "a waiting article" in copy.reason
    longer = text(1) + "\n<p>A correction.</p>"
    assert send(lite, article(1, content=longer)).kind == "waiting"
    assert "earlier text" in send(lite, article(1, content=html(paragraphs(1)[:1]))).reason
    moved = article(1, content=longer, url="https://origin.example/new", aliases=(article(1).url,))
    send(lite, moved)
    assert release(lite) == ["new"]
    assert (column(lite, "content"), column(lite, "source_url")) == ([longer], [moved.url])
    assert send(lite, moved).kind == "unchanged"
    assert send(lite, replace(moved, title="Another title")).kind == "updated"


def test_an_article_that_cannot_be_released_uses_no_slot_and_blocks_no_other(lite):
    for number in range(1, 5):
        send(lite, dated(number, number))
    run(lite, "CREATE UNIQUE INDEX one_title ON cs_article (title)")
    add_by_hand(lite.config.url, article(1, "editor", title="Ours"), article(9, title=title(2)))
    stricter = source(cms={"per_day": 24}, filter={"exclude": title(3)})
    assert release(lite, by=stricter) == ["duplicate", "review", "filtered", "new"]


def test_an_article_does_not_become_too_old_while_it_waits(lite):
    recent = source(cms={"per_day": 1}, filter={"since": "3d"})
    send(lite, article(1, published_at=datetime.now(UTC)), recent)
    assert release(lite, time.time() + 240 * HOUR, recent) == ["new"]


def test_a_person_can_publish_or_drop_one_and_without_a_pace_all_are_published(lite):
    for number in range(4):
        send(lite, article(number))
    deciding.accept(lite, review.find(lite, article(2).url).id)
    deciding.reject(lite, review.find(lite, article(0).url).id)
    assert send(lite, article(0)).kind == "duplicate"
    assert release(lite, by=source()) == ["new", "new"]
    assert column(lite, "title") == [title(2), title(1), title(3)]


def test_a_removed_source_releases_nothing(lite):
    send(lite, article(1))
    lite.run_locked(lambda: forget_source(lite.catalog, "news"))
    assert list(release_due(lite, [], others=True)) == []
    assert lite.publish(article(1, "mirror")).kind == "new"


def test_a_post_shows_the_time_of_its_slot(mariadb_url):
    url = install(mariadb_url, "typecho").url
    with ArticleGate.open(CmsConfig(url, "typecho")) as gate:
        for number in (1, 2, 3):
            send(gate, dated(number, number))
        run(gate, "UPDATE freshcrawl_typecho_contents_records SET decided_at = 1700000000")
        release(gate, 1700000000 + 2 * HOUR)
    dates = sql(url, "SELECT created FROM typecho_contents ORDER BY cid DESC LIMIT 3")
    assert [line[0] for line in dates] == [1700006400, 1700002800, 1700000000]


def test_a_filtered_article_blocks_no_copy_and_is_judged_again(lite):
    strict = source(filter={"include": "芯片"})
    assert send(lite, article(1), strict).kind == send(lite, article(2), strict).kind == "filtered"
    assert "filter.include (芯片)" in review.find(lite, article(1).url).reason
    assert lite.publish(article(1, "mirror")).kind == "new"
    assert [send(lite, article(n), source()).kind for n in (1, 2)] == ["duplicate", "new"]


def test_a_row_outlives_a_new_filter_but_takes_no_excluded_word(lite):
    lite.publish(article(1))
    strict = source(filter={"min_length": 10**6, "exclude": "casino"})
    assert send(lite, article(1, content=text(1) + "<p>More.</p>"), strict).kind == "updated"
    held = send(lite, article(1, content=text(1) + "<p>Visit our Casino.</p>"), strict)
    assert held.kind == "review" and '"casino"' in held.reason


def test_copies_of_a_waiting_article_get_in_once_it_is_filtered(lite):
    send(lite, article(1))
    lite.publish(article(1, "mirror"))
    send(lite, article(1), source(cms={"per_day": 24}, filter={"include": "芯片"}))
    assert column(lite, "source_url") == [article(1, "mirror").url]


def test_an_undone_rejection_waits_again_and_an_undone_acceptance_is_held(lite):
    for number, choice in enumerate(deciding.Choice(each) for each in ("reject", "accept")):
        send(lite, article(number))
        _, made = deciding.decide(lite, review.find(lite, article(number).url).id, choice)
        decision_log.undo(lite, made.id)
    assert (release(lite, by=source()), column(lite, "status")) == (
        ["new"],
        ["pending", "published"],
    )
    assert [card.entry.title for card in review.held(lite)] == [title(1)]
