"""Review decides what the editor saw, and a cleanup removes what its preview showed."""

import pytest

from freshcrawl.dedup.options import DedupOptions
from freshcrawl.errors import ConfigError
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.maintenance import cleanup, deciding, decision_log, review
from freshcrawl.gate.maintenance.cleanup_plan import preview, send_to_review
from freshcrawl.gate.maintenance.deciding import Choice, NotAsSeen
from freshcrawl.gate.maintenance.sweep import sweep
from tests.support.gates import add_by_hand, column, old_table, outcome, run, table
from tests.support.prose import article, reworded, text

USUAL = DedupOptions()
REPOST = article(1, url="https://origin.example/again", content=reworded(1))


def shown(gate, url=REPOST.url):
    return review.comparison(gate, review.find(gate, url).id)


def decide(gate, card, choice):
    return deciding.decide(gate, card.entry.id, Choice(choice), card.entry.seen)[1]


def hold_update(gate):
    gate.publish(article(1, title="Original"))
    run(gate, "UPDATE cs_article SET title = 'Ours'")
    gate.publish(article(1, title="Theirs", content=reworded(1)))
    return shown(gate, article(1).url)


def hold_repost(gate):
    gate.publish(article(1))
    gate.publish(REPOST)
    return shown(gate)


def test_a_held_update_is_shown_beside_the_live_row_and_its_acceptance_is_undone(gate):
    card = hold_update(gate)
    assert (card.entry.title, card.entry.match_title) == ("Theirs", "Ours")
    made = decide(gate, card, "accept")
    assert (made.outcome, made.title, column(gate, "title")) == ("updated", "Theirs", ["Theirs"])
    decision_log.undo(gate, made.id)
    assert run(gate, "SELECT title, content FROM cs_article") == [("Ours", text(1))]
    assert shown(gate, article(1).url).entry.seen == card.entry.seen
    assert outcome(gate.publish(article(1, title="Third", content=reworded(1)))) == "review/url"
    with pytest.raises(ConfigError, match="undone already"):
        decision_log.undo(gate, made.id)


@pytest.mark.parametrize("choice", ["accept", "reject"])
@pytest.mark.parametrize(
    ("hold", "change"),
    [
        (hold_update, article(1, title="Unseen", content=reworded(1))),
        (hold_update, article(1, title="Theirs", content=reworded(1) + '<img src="/a.png">')),
        (hold_update, "UPDATE cs_article SET title = 'A colleague'"),
        (hold_update, "UPDATE cs_article SET status = 'draft'"),
        (hold_update, "DELETE FROM cs_article"),
        (hold_repost, article(1, url=REPOST.url, content=reworded(1, way=2))),
        (hold_repost, "UPDATE cs_article SET content = 'Another text'"),
        (hold_repost, "DELETE FROM cs_article"),
        (hold_repost, deciding.reject),
        (hold_repost, deciding.accept),
    ],
)
def test_a_decision_on_what_has_changed_is_refused(lite, hold, change, choice):
    card = hold(lite)
    if callable(change):
        change(lite, card.entry.id)
    else:
        run(lite, change) if isinstance(change, str) else lite.publish(change)
    before = table(lite)
    with pytest.raises(NotAsSeen):
        decide(lite, card, choice)
    assert table(lite) == before


def test_what_was_seen_is_checked_once_the_lock_is_held(lite, monkeypatch):
    card, run_locked = hold_repost(lite), lite.run_locked

    def after_a_colleague(work):
        with ArticleGate.open(lite.config) as other:
            deciding.reject(other, card.entry.id)
        return run_locked(work)

    monkeypatch.setattr(lite, "run_locked", after_a_colleague)
    with pytest.raises(NotAsSeen):
        decide(lite, card, "accept")
    with pytest.raises(NotAsSeen):
        deciding.decide(lite, card.entry.id, Choice.ACCEPT, only_held=True)


def test_a_revisit_or_a_sweep_that_changes_nothing_refuses_nothing(lite):
    card = hold_update(lite)
    lite.publish(article(1, title="Theirs", content=reworded(1)))
    sweep(lite, USUAL, everything=True)
    made = decide(lite, card, "reject")
    assert (made.outcome, review.held(lite)) == ("update_rejected", [])
    decision_log.undo(lite, made.id)
    assert decide(lite, card, "accept").title == "Theirs"


def test_an_undone_decision_is_held_again_and_a_new_acceptance_uses_the_same_row(gate):
    card = hold_repost(gate)
    decision_log.undo(gate, decide(gate, card, "reject").id)
    decision_log.undo(gate, decide(gate, card, "accept").id)
    assert outcome(gate.publish(REPOST)) == "unchanged/url"
    sweep(gate, USUAL)
    [again] = review.held(gate)
    assert (again.entry.reason, column(gate, "status")[1]) == (card.entry.reason, "pending")
    made = decide(gate, again, "accept")
    assert (made.outcome, column(gate, "status")) == ("published", ["published"] * 2)
    run(gate, "UPDATE cs_article SET title = 'Polished' WHERE id = 2")
    with pytest.raises(ConfigError, match="has changed since that decision"):
        decision_log.undo(gate, made.id)


def test_publishing_anyway_is_undone(lite):
    copy = article(1, "mirror")
    lite.publish(article(1))
    lite.publish(copy)
    decision_log.undo(lite, decide(lite, shown(lite, copy.url), "accept").id)
    assert (lite.publish(copy).kind, column(lite, "status")[1]) == ("duplicate", "duplicate")
    decide(lite, shown(lite, copy.url), "accept")
    assert column(lite, "status") == ["published"] * 2


@pytest.fixture
def drafts_first(cms_url):
    """Row 1 is a draft, so its copy 2 stays and 3 goes. 5 is a copy too, and 7 is doubtful."""
    rows = [article(1), article(1, "b"), article(1, "c"), article(2), article(2, "b")]
    rows += [article(3), article(3, url="https://origin.example/3b", content=reworded(3))]
    with ArticleGate.open(old_table(cms_url, *rows)) as gate:
        run(gate, "UPDATE cs_article SET status = 'draft' WHERE id = 1")
        cleanup.plan(gate, USUAL)
        yield gate


def listed(gate):
    return [(each.pair.article_id, each.pair.match_id) for each in preview(gate).removals]


def apply_preview(gate, seen):
    return cleanup.apply(gate, cleanup.plan_as_seen(gate, USUAL, seen))


def test_a_cleanup_removes_exactly_its_preview_or_nothing(drafts_first):
    gate, first = drafts_first, preview(drafts_first)
    assert (listed(gate), first.total, first.doubtful) == ([(3, 2), (5, 4)], 2, 2)
    run(gate, "UPDATE cs_article SET title = 'Edited' WHERE id = 4")
    with pytest.raises(ConfigError, match="nothing was removed"):
        apply_preview(gate, first.seen)
    second = preview(gate)
    add_by_hand(gate.config.url, article(2, "c"))
    assert apply_preview(gate, second.seen).removed == 2
    assert (column(gate, "id"), listed(gate)) == ([1, 2, 4, 6, 7, 8], [])


def test_a_spared_row_is_not_offered_again_unless_that_is_undone(drafts_first):
    gate, before = drafts_first, preview(drafts_first)
    _, made = deciding.decide(gate, before.removals[0].surplus.id, Choice.SPARE)
    with pytest.raises(ConfigError, match="nothing was removed"):
        apply_preview(gate, before.seen)
    sweep(gate, USUAL, everything=True)
    assert column(gate, "status")[2:5] == ["published", "published", "duplicate"]
    deciding.decide(gate, before.removals[1].surplus.id, Choice.SPARE)
    assert (cleanup.plan(gate, USUAL), column(gate, "status")[4]) == ([], "duplicate")
    decision_log.undo(gate, made.id)
    assert [each.surplus.row_id for each in cleanup.plan(gate, USUAL)] == [3]


def test_doubtful_rows_go_to_review_where_either_is_unpublished_or_both_are_kept(drafts_first):
    gate, before = drafts_first, table(drafts_first)
    assert (send_to_review(gate), preview(gate).doubtful, table(gate)) == (2, 0, before)
    reworded_row, beside_draft = review.held(gate)
    assert beside_draft.states == ("published", "draft")
    with pytest.raises(ConfigError, match="not both published"):
        decide(gate, beside_draft, "replace")
    for choice, statuses in (
        ("reject", ["published", "duplicate"]),
        ("replace", ["duplicate", "published"]),
    ):
        made = decide(gate, reworded_row, choice)
        assert column(gate, "status")[5:] == statuses
        decision_log.undo(gate, made.id)
        assert table(gate) == before
    assert {decide(gate, card, "accept").outcome for card in review.held(gate)} == {"kept"}
    cleanup.plan(gate, USUAL)
    assert (send_to_review(gate), listed(gate), table(gate)) == (0, [(3, 2), (5, 4)], before)


def test_a_rejected_row_that_cannot_be_hidden_goes_with_the_next_cleanup(sqlite_url):
    with ArticleGate.open(old_table(sqlite_url, article(1), REPOST, status=False)) as gate:
        assert (cleanup.plan(gate, USUAL), send_to_review(gate)) == ([], 1)
        assert decide(gate, shown(gate), "reject").outcome == "left_to_cleanup"
        assert preview(gate).unplanned == 1
        cleanup.apply(gate, cleanup.plan(gate, USUAL))
        assert column(gate, "id") == [1]


def test_the_commands_refuse_what_was_not_shown(project, sqlite_url):
    project.env["FRESHCRAWL_CMS_URL"] = sqlite_url
    rows = article(1), REPOST, article(1, "b"), article(1, "c")
    with ArticleGate.open(old_table(sqlite_url, *rows)) as gate:
        assert project.json("audit", "--review")["sent_to_review"] == 1
        seen = project.json("review", "--show", REPOST.url)["seen"]
        assert project.json("review", "--reject", seen)["verdict"] == "duplicate"
        refused = project.run("review", "--accept", seen)
        assert (refused.returncode, "since it was shown" in refused.stderr) == (1, True)
        assert project.json("review", "--undo", REPOST.url)["verdict"] == "review"
        deciding.reject(gate, shown(gate).entry.id)
        assert "had been rejected" in project.run("review", "--accept", REPOST.url).stderr
        old = project.json("cleanup")["seen"]
        assert project.run("cleanup", "--spare", "3").returncode == 0
        assert project.run("cleanup", "--apply", "--seen", old).returncode == 2
        assert project.json("cleanup", "--apply", "--seen", preview(gate).seen)["removed"] == 1
        assert column(gate, "id") == [1, 2, 3]
