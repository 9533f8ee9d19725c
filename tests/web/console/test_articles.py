import json
from datetime import UTC, datetime

from freshcrawl.web.console.views import articles, runs
from tests.support.gates import column, run
from tests.support.prose import article, text


def gate_of(operator):
    return operator.served.service.gate


def test_a_day_is_the_browsers_and_the_export_is_what_is_listed(newcomer, monkeypatch):
    monkeypatch.setattr(articles, "_EXPORTED_AT_ONCE", 2)
    gate = gate_of(newcomer)
    for number in range(5):
        gate.publish(
            article(number, title=f"=Story {number}", source="a", content=text(number % 4))
        )
    gate.publish(article(9, source="b"))
    evening = int(datetime(2026, 3, 1, 17, tzinfo=UTC).timestamp())  # 01:00 in Shanghai
    with gate.catalog.transaction():
        gate.catalog.run("UPDATE @records SET arrived_at = ? WHERE id > 1", evening)
    newcomer.cookies["freshcrawl_zone"] = "Asia%2FShanghai"
    assert not newcomer.get("/articles?day=2026-03-01").select("a.title")
    listed = newcomer.get("/articles?day=2026-03-02&source=a")
    assert listed.texts("a.title") == [f"=Story {number}" for number in (4, 3, 2, 1)]
    sheet, lines = (newcomer.get(a.get("href")).body for a in listed.select(".heading .button"))
    exported = [json.loads(line) for line in lines.splitlines()]
    assert [each["title"] for each in exported] == listed.texts("a.title")
    assert (exported[0]["status"], exported[0]["content"]) == ("duplicate", text(0))
    assert sheet.count("\ufeff") == 1 and sheet.count("\r\n") == 5 and ",=Story" not in sheet
    [match] = listed.select(".reason a")
    assert match.text == "“=Story 0”" and newcomer.get(match.get("href")).texts("h1") == [
        "=Story 0"
    ]
    for day in ("yesterday", "9999-12-31", "0001-01-01x"):
        assert "is not a day" in newcomer.get(f"/articles?day={day}").text


def test_a_deleted_article_that_no_crawl_reads_is_let_in_for_its_next_sending(newcomer):
    gate = gate_of(newcomer)
    for number in (1, 2):
        gate.publish(article(number))
    run(gate, "DELETE FROM cs_article WHERE id = 1")
    page = newcomer.get("/article?id=1")
    assert "an editor deleted it" in page.text and "Publish anyway" not in page.text
    assert "when it is next sent" in newcomer.submit(page, "/article/fetch").text
    assert gate.publish(article(1)).kind == "new"
    assert "not missing any more" in newcomer.submit(page, "/article/fetch").text


def test_a_large_run_is_previewed_by_page_or_whole_and_one_source_can_be_chosen(
    newcomer, monkeypatch
):
    monkeypatch.setattr(runs, "_WRITES_PER_PAGE", 2)
    gate = gate_of(newcomer)
    for number in range(4):
        gate.publish(article(number, source="a" if number < 3 else "-b"))
    run(gate, "UPDATE cs_article SET title = 'Edited' WHERE id = 1")
    first = newcomer.get(newcomer.get("/runs").select("a.title")[0].get("href"))
    assert first.texts(".steps .badge") == ["Unpublish", "Unpublish"]
    assert newcomer.get(f"{first.path}&page=2").texts(".steps .badge") == ["Spared", "Unpublish"]
    whole = newcomer.finished(newcomer.submit(first, "/run/rollback"))
    assert whole.texts(".figure dd") == ["3", "1"] and "an editor has changed it" in whole.text
    assert set(column(gate, "status")) == {"published"}
    newcomer.finished(newcomer.submit(newcomer.get(f"{first.path}&source=-b"), "/run/rollback"))
    assert column(gate, "status") == ["published"] * 3 + ["draft"]


def test_what_does_not_exist_is_said_to_be_missing(newcomer):
    gate_of(newcomer).publish(article(1))
    for path in (
        "/run?run=--apply",
        "/article/text?id=9",
        "/article/text?id=1&version=7",
        "/article/version?id=1&version=x",
        "/article/picture?name=../cms.sqlite3",
        f"/article/picture?name=ab/{'c' * 300}.png",
    ):
        assert newcomer.get(path).status == 404, path
