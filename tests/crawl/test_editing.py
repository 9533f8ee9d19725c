"""A source's filter, cleaning rules and pace, as an operator uses them."""

import sqlite3
from contextlib import closing
from datetime import UTC, datetime

from tests.support.site import article_html, list_html, paragraphs

RULES = """
[filter]
exclude = ["{word}"]
[extract]
remove_lines = ['Ring \\d+', 'no such line']
substitute = {{ 'number (\\d)' = 'No. \\1' }}
"""


def put_news(site, *endings):
    for number, ending in enumerate(endings, 1):
        body = [*paragraphs(number)[:2], ending, *paragraphs(number)[2:]]
        date = f'<meta property="article:published_time" content="2024-03-{20 - number}T08:00:00Z">'
        site.put(f"/news/{number}.html", article_html(f"Story number {number}", body, head=date))
    site.put("/", list_html([f"/news/{n}.html" for n in range(1, len(endings) + 1)]))


def titles(project):
    return [row["title"] for row in project.rows()]


def test_a_filtered_article_has_a_reason_and_returns_when_the_filter_changes(project, site):
    put_news(site, "Ring 555 for the best price in town.", "This story was sponsored by a firm.")
    project.source("news", site, RULES.format(word="Sponsored"))
    urls = site.url("/news/1.html"), site.url("/news/2.html")
    shown = project.run("preview", *urls, "--source", "news").stdout
    assert "removed 1 paragraph\n               Ring 555 for" in shown
    assert "number 1 → No. 1" in shown and "'no such line' matches nothing here" in shown
    assert shown.count('filtered out; it has "Sponsored"') == 1

    summary = project.crawl("news").summary
    assert (summary["new"], summary["filtered"], summary["errors"]) == (1, 1, 0)
    assert titles(project) == ["Story No. 1"] and "Ring" not in project.rows()[0]["content"]
    assert "filter.exclude" in project.json("review", "--filtered")["reason"]
    assert project.json("doctor")["ok"]

    project.source("news", site, RULES.format(word="casino"))
    assert project.crawl("news").summary["new"] == 1
    assert titles(project) == ["Story No. 1", "Story No. 2"]


def test_a_pattern_that_takes_too_long_fails_only_its_page(project, site):
    put_news(site, "a" * 80 + "!", "An ordinary line.")
    project.source("news", site, "[extract]\nremove_lines = '^(a|aa)+$'")
    done = project.crawl("news")
    assert (done.summary["new"], done.summary["errors"]) == (1, 1) and "(a|aa)" in done.stderr


def test_articles_wait_for_their_hours_and_then_come_oldest_first(project, site):
    def pace(opens, closes):
        hour = datetime.now(UTC).hour
        hours = f"{(hour + opens) % 24}:00-{(hour + closes) % 24}:00"
        project.source("news", site, f'timezone = "UTC"\n[cms]\nper_day = 1\nhours = "{hours}"')

    def catalog(statement):
        with closing(sqlite3.connect(project.folder / "var/cms.sqlite3")) as db, db:
            db.execute(statement.replace("@", "freshcrawl_cs_article_"))

    put_news(site, "One.", "Two.", "Three.")
    pace(3, 5)
    assert project.crawl("news").summary["waiting"] == 3
    assert project.json("sweep")["released"] == 0 and titles(project) == []
    assert project.json("status")["sources"][0]["waiting"] == 3
    assert "3 articles wait for their turn; the next is due in" in project.run("doctor").stdout

    pace(-1, 2)
    assert project.crawl("news").summary["new"] == 1
    assert project.json("sweep")["released"] == 0 and titles(project) == ["Story number 3"]

    catalog("UPDATE @records SET decided_at = decided_at - 300000")
    catalog("UPDATE @paces SET used = '{}'")
    done = project.run("doctor")
    assert done.returncode == 1 and "has been due for" in done.stdout
    assert "Released 1 waiting article" in project.run("sweep").stdout
    assert titles(project) == ["Story number 3", "Story number 2"]

    latest = project.json("history", "--limit=1")
    assert latest["kind"] == "sweep"
    shown = project.run("rollback", latest["run"]).stdout
    assert "news will still publish its 1 waiting article" in shown


def test_a_released_article_is_not_also_counted_as_waiting(project, site):
    put_news(site, "One.", "Two.", "Three.")
    project.source("news", site, "[cms]\nper_day = 1")
    summary = project.crawl("news").summary
    assert (summary["new"], summary["waiting"]) == (1, 2)


def test_refill_stores_what_had_been_published_despite_the_filter_and_the_pace(project, site):
    put_news(site, "One.", "Two.", "Three.")
    project.source("news", site)
    project.crawl("news")
    project.source("news", site, '[filter]\nsince = "2024-03-19"\n[cms]\nper_day = 1')
    with closing(sqlite3.connect(project.folder / "var/cms.sqlite3")) as db, db:
        db.execute("DELETE FROM cs_article")
    assert project.json("refill", "-sDOWNLOAD_DELAY=0") == {"lost": 3, "missing": []}
    assert sorted(titles(project)) == [f"Story number {n}" for n in (1, 2, 3)]


def test_a_new_rule_may_cut_a_row_but_a_page_that_has_lost_its_text_may_not(project, site):
    def put(number, own):
        comments = "".join(f"<p>{each}</p>" for each in paragraphs(f"comments {number}", 6) if own)
        text = "".join(f"<p>{each}</p>" for each in paragraphs(number, 3)[: own or 1])
        body = f'<h1>Story {number}</h1><article><div id="own">{text}</div>{comments}</article>'
        site.put(f"/news/{number}.html", f"<title>Story {number}</title>{body}")

    site.put("/", list_html(["/news/1.html", "/news/2.html"]))
    put(1, 3), put(2, 3)
    project.source("news", site)
    project.crawl("news")
    put(2, 0)
    project.source("news", site, '[extract]\ncontent = "#own"')
    assert project.crawl("news", "all").summary["held"] == 1
    sizes = {row["title"]: row["content"].count("<p>") for row in project.rows()}
    assert sizes == {"Story 1": 3, "Story 2": 9}
