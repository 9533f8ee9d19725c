import re
import time
from contextlib import closing
from dataclasses import replace
from urllib.parse import quote

import pytest

from freshcrawl.config.stores import open_frontier
from freshcrawl.frontier.page import NEVER, Outcome, Outlinks, PageRecord, page_id
from freshcrawl.frontier.sqlite.frontier import SqliteFrontier
from freshcrawl.gate.maintenance.review import counts
from tests.support import prose, showcase
from tests.support.console import at_console
from tests.support.servers import free_port

SECTIONS = ("/", "/sources", "/schedule", "/articles", "/review", "/duplicates")


def held(operator):
    return counts(operator.served.service.gate)["review"]


@pytest.mark.parametrize("language", ["en", "zh"])
def test_every_link_from_the_six_pages_leads_to_a_page(operator, language):
    operator.headers["Accept-Language"] = language
    links = {a.get("href") for path in SECTIONS for a in operator.get(path).select("a[href^='/']")}
    assert len(links) > 50
    for link in sorted(link for link in links if "lang=" not in link):
        assert operator.get(link).status == 200, link


def test_an_empty_installation_says_what_to_do_next(newcomer):
    assert all(newcomer.get(path).select(".empty") for path in SECTIONS)
    assert newcomer.get("/").select("form[action='/sources/add']")


def test_the_overview_begins_with_what_needs_attention(operator):
    page = operator.get("/")
    assert page.texts("main > section")[0].startswith("Needs attention")
    [advice] = page.texts(".attention small")
    assert "selector" in advice
    assert page.texts(".attention li") == [
        "coast-courier The selector extract.content matched nothing on the last 12 articles. "
        + advice,
        "3 articles are held for review.",
    ]
    assert page.texts(".figure dd")[0] == "96.4%"


def test_the_overview_notices_that_crawls_have_stopped(newcomer, tmp_path):
    then = time.time() - 5 * 86400
    with closing(SqliteFrontier(tmp_path / "frontier.sqlite3", lambda: then)) as frontier:
        showcase.fill_frontier(frontier, ["harbour-post"], 5)
    assert "1 source has pages due, but has not been crawled for 5 days" in newcomer.get("/").text
    newcomer.submit(newcomer.get("/sources"), "/source/pause")
    assert "Nothing needs attention" in newcomer.get("/").text


def test_the_overview_adds_up_the_counts_of_its_period(operator, folder):
    with closing(SqliteFrontier(folder / "frontier.sqlite3")) as frontier:
        page = operator.get("/?period=day")
        hours = frontier.hourly_counts((frontier.now() // 3600 - 23) * 3600)
    fetched = sum(entry.counts.fetched for entry in hours)
    assert f"Fetches{fetched:,}" in page.texts(".figure")[3]
    assert len(page.select("#chart-fetches .bar")) == 24


def test_the_language_follows_the_browser_until_it_is_switched(newcomer):
    assert newcomer.get("/", Accept_Language="zh-TW,zh;q=0.9,en;q=0.8").texts("h1") == ["概览"]
    switch = newcomer.get("/articles?q=a").select("a[lang=zh]")[0].get("href")
    assert newcomer.get(switch).select("input[name=q]")[0].value == "a"
    assert newcomer.get("/", Accept_Language="en").texts("h1") == ["概览"]


def test_one_search_says_why_an_article_was_not_published(operator):
    for sought in ("【关注】百年", "http://yugang-evening.example/news/bridge.html?utm_source=x"):
        page = operator.get(f"/articles?q={quote(sought)}&lang=zh")
        assert page.texts(".entries .reason") == [
            "已存在，跳过；与《百年石拱桥修缮完工，恢复步行通行》比对：正文相同"
        ]


def test_a_url_that_never_reached_the_gate_is_explained_from_the_frontier(operator, folder):
    url, source = "https://harbour-post.example/closed", "harbour-post"
    assert "No crawl has found this URL" in operator.get(f"/articles?q={url}").text
    page = PageRecord(page_id(source, url[8:]), source, url, due=NEVER, tried_at=1, failures=1)
    page = replace(page, outcome=Outcome.FORBIDDEN, problem="robots.txt forbids it")
    with closing(SqliteFrontier(folder / "frontier.sqlite3")) as frontier:
        frontier.restore([(page, Outlinks())])
    assert "forbidden by robots.txt" in operator.get(f"/articles?q={url}").text
    assert "已不再抓取：robots.txt 禁止抓取。" in operator.get(f"/page?id={page.id}&lang=zh").text


def test_a_skipped_article_can_be_published_anyway(operator):
    found = operator.get("/articles?verdict=duplicate&q=orchard")
    page = operator.get(found.select("a.title")[0].get("href"))
    after = operator.submit(page, "/review/decide", {"decision": "accept"})
    assert after.texts(".comparison .reason") == ["New accepted in review"]
    assert "Article 11 in the CMS" in after.text


def test_pages_of_results_leave_nothing_out(newcomer):
    for seed in range(35):
        newcomer.served.service.gate.publish(prose.article(seed))
    first = newcomer.get("/articles")
    second = newcomer.get(first.select("a[rel=next]")[0].get("href"))
    titles = first.texts("a.title") + second.texts("a.title")
    assert titles == [prose.title(seed) for seed in reversed(range(35))]
    assert not second.select("a[rel=next]")


def test_review_marks_the_differences(operator):
    page = operator.get("/review")
    assert page.texts(".match .prose mark")[:2] == ["every forty minutes", "sixty"]


def test_review_marks_what_a_rewrite_shares_with_its_match(newcomer):
    for each in (prose.article(1), prose.retold(1)):
        newcomer.served.service.gate.publish(each)
    page = newcomer.get("/review")
    kept = set(" ".join(prose.paragraphs(1)).replace(".", "").split()[::2])
    assert kept <= set(page.texts(".own .prose mark.shared"))
    assert kept <= set(page.texts(".match .prose mark.shared"))
    assert "· shared terms" in page.text and not page.select(".pair mark:not(.shared)")


def test_review_goes_back_a_page_when_the_last_one_is_done(newcomer):
    for seed in range(11):
        for way in (0, 1):
            copy = {
                "url": f"https://a.example/{seed}/{way}",
                "content": prose.reworded(seed, way / 20),
            }
            newcomer.served.service.gate.publish(prose.article(seed, **copy))
    last = newcomer.get(newcomer.get("/review").select("a[rel=next]")[0].get("href"))
    after = newcomer.submit(last, "/review/decide", {"decision": "reject"}, nth=1)
    assert len(after.select(".comparison")) == 10 and "” was rejected." in after.text


def test_one_refused_decision_stops_no_other_and_is_reported(operator):
    page = operator.get("/review")
    ids = [box.get("value") for box in page.select("input[form=bulk]")]
    answer = operator.submit(page, "/review/decide", {"decision": "reject", "id": ["1", *ids[:2]]})
    assert answer.status == 400 and "1 is not held for review" in answer.text
    assert "stands for 2 more" in answer.text and held(operator) == 1


def test_the_schedule_and_its_pages_say_that_a_source_is_paused(operator):
    operator.submit(operator.get("/source?name=harbour-post"), "/source/pause")
    try:
        assert "harbour-post is paused" in operator.get("/schedule").text
        assert "Its source is paused" in operator.get("/schedule?url=harbour-post.example/").text
    finally:
        operator.submit(operator.get("/source?name=harbour-post"), "/source/pause")


def test_the_schedule_lists_the_soonest_first_and_shows_a_pages_history(operator):
    page = operator.get("/schedule?source=harbour-post")
    times = [each.get("title") for each in page.select("td time")]
    assert len(times) == 30 and times == sorted(times)
    assert all(text.startswith("harbour-post.example/") for text in page.texts("a.address"))
    history = operator.get("/schedule?url=harbour-post.example/")
    changes = int(re.search(r"Changes found: (\d+)", history.text)[1])
    assert changes and len(history.select(".events .series-updated")) == min(changes, 64)
    assert "No crawl has found" in operator.get("/schedule?url=nowhere.example/a").text


def test_slips_in_an_address_give_no_server_error(operator):
    odd = ["", "-1", "9" * 19, "9" * 5000, "%00", "%ff", "²", "http://[", "%25_!"]
    paths = ["/?period=", "/?lang=", "/page?id=", "/article?id=", "/source?name=", "/task?id="]
    paths += ["/articles?q=", "/articles?page=", "/review?page=", "/schedule?url=", "/x?path="]
    paths += ["/articles?path=", "/articles?self=", "/duplicates?page="]
    operator.cookies |= {"freshcrawl_zone": "../x", "freshcrawl_notice": "accepted:x"}
    for path in paths:
        for value in odd:
            assert operator.get(path + quote(value, "%")).status in (200, 404), (path, value[:20])


@pytest.mark.slow
def test_a_frontier_that_is_down_leaves_the_rest_working(folder):
    url = f"redis://:hunter2@127.0.0.1:{free_port()}"
    with at_console(folder, REDIS_URL=url) as operator:
        overview, sources = operator.get("/"), operator.get("/sources")
        assert "Part of this page is missing" in overview.text and "3 articles" in overview.text
        assert sources.status == 503 and "Redis" in sources.text
        assert "hunter2" not in overview.body + sources.body
        assert operator.get("/review").status == 200


def test_a_cms_that_fails_leaves_the_rest_working(operator):
    operator.served.service.gate.catalog.run("DROP TABLE @records")
    for path in ("/", "/source?name=harbour-post"):
        page = operator.get(path)
        assert page.status == 200 and "Part of this page is missing" in page.text
    for path in ("/articles", "/review", "/duplicates"):
        page = operator.get(path)
        assert page.status == 503 and "cannot be reached" in page.text


@pytest.mark.slow
def test_the_pages_work_on_every_database(tmp_path, cms_url):
    with at_console(tmp_path, FRESHCRAWL_CMS_URL=cms_url) as operator:
        showcase.fill_cms(operator.served.service.gate)
        assert len(operator.get(f"/articles?q={quote('图书馆')}").select("a.title")) == 2
        assert len(operator.get("/duplicates").select(".pairs tbody tr")) == 3
        operator.submit(operator.get("/review"), "/review/decide", {"decision": "accept"}, nth=1)
        assert "2 articles are held" in operator.get("/").text


def test_the_pages_work_on_redis(tmp_path, redis_server):
    with at_console(tmp_path, REDIS_URL=redis_server.url) as operator:
        service = operator.served.service
        with closing(open_frontier(service.config, service.settings)) as frontier:
            showcase.fill_frontier(frontier, ["harbour-post"], 10)
        assert operator.get("/").texts(".figure dd")[0] == "96.4%"
        assert len(operator.get("/schedule").select("a.address")) == 10
        assert operator.submit(operator.get("/sources"), "/source/pause").texts(".badge") == [
            "Paused"
        ]
