"""robots.txt, delays and pauses, as the server sees them."""

import asyncio
from itertools import pairwise
from types import SimpleNamespace

import pytest
from scrapy import Request
from scrapy.http import Response
from scrapy.utils.test import get_crawler

from freshcrawl.crawl.problems import Forbidden
from freshcrawl.middlewares.robots import CACHE_SECONDS, RobotsMiddleware
from tests.support.servers import wait_until
from tests.support.site import Reply, article_html, list_html

TEXT = {"Content-Type": "text/plain"}


def test_no_request_slips_past_a_robots_txt_that_is_slow_to_come(project, site):
    paths = site.news(10, "/private/")
    rules = "# 禁止抓取\nUser-agent: *\nDisallow: /private/\n".encode("gbk")
    site.replies["/robots.txt"] = Reply(rules, 200, TEXT, delay=0.5)
    project.write("seeds/list.txt", "\n".join(map(site.url, paths)))
    assert project.crawl("list").summary["skipped"] == 10
    assert [hit.path for hit in site.hits] == ["/robots.txt"]


def test_a_server_error_for_robots_txt_closes_the_host_until_the_next_run(project, site):
    site.news(2)
    site.replies["/robots.txt"] = Reply(status=503)
    assert "robots.txt could not be read (HTTP 503)" in project.crawl(site).stderr
    assert site.take_hits() == []
    site.replies["/robots.txt"] = Reply(status=404)
    assert project.crawl(site).summary["new"] == 2


def test_robots_txt_is_read_again_after_a_day():
    files, now = iter([b"", b"User-agent: *\nDisallow: /"]), [0]

    async def download(request):
        return Response(request.url, body=next(files))

    async def visit_twice_and_again_a_day_later():
        crawler = get_crawler(
            settings_dict={"ROBOTSTXT_OBEY": True, "TWISTED_REACTOR_ENABLED": False}
        )
        crawler.engine = SimpleNamespace(download_async=download)
        robots = RobotsMiddleware(crawler, lambda: now[0])
        for _ in range(2):
            await robots.process_request(Request("http://a.example/"))
        now[0] = CACHE_SECONDS
        with pytest.raises(Forbidden):
            await robots.process_request(Request("http://a.example/"))

    asyncio.run(visit_twice_and_again_a_day_later())


@pytest.mark.parametrize(("robots", "delay"), [("Crawl-delay: 0.4", 0), ("", 0.4)])
def test_requests_keep_their_distance_redirects_included(project, site, robots, delay):
    paths = site.news(3)
    site.put("/", list_html([*paths[1:], "/old"]))
    site.redirect("/old", paths[0])
    site.replies["/robots.txt"] = Reply(f"User-agent: *\n{robots}", 200, TEXT)
    project.crawl(site, DOWNLOAD_DELAY=delay)
    times = [hit.at for hit in site.take_hits()]
    # A busy machine can send one request late, which shortens the gap after it but not the sum.
    assert len(times) == 5 and times[-1] - times[0] > 3 * 0.4


def test_a_short_retry_after_is_waited_for(project, site):
    answers = iter(
        [Reply(status=429, headers={"Retry-After": "2"}), Reply(article_html("At last"))]
    )
    site.put("/", list_html(["/a.html"]))
    site.replies["/a.html"] = lambda hit: next(answers)
    assert project.crawl(site).summary["new"] == 1
    refused, served = site.take_hits()[1:]
    assert served.at - refused.at >= 2


def test_a_long_retry_after_ends_the_run_and_holds_for_the_next(project, site):
    site.replies["/"] = Reply(status=503, headers={"Retry-After": "999999999"})
    assert "asks for a pause of 6 hours" in project.crawl(site).stderr
    assert len(site.take_hits()) == 1
    assert "asked for a pause" in project.crawl(site).stderr
    assert site.hits == []


def test_a_hosts_concurrency_is_kept_with_no_delay(project, site):
    site.news(12)
    site.delay = 0.15
    project.crawl(site, CONCURRENT_REQUESTS_PER_DOMAIN=3)
    hits = site.take_hits()
    assert max(sum(other.at <= hit.at < other.ended_at for other in hits) for hit in hits) == 3


def test_a_slow_host_does_not_hold_up_the_others(project, new_site):
    slow, quick = new_site(), new_site()
    for path in slow.news(40):
        page = slow.replies[path]
        slow.replies[path] = lambda hit, page=page: (wait_for_quick(), page)[1]
    quick.news(20)
    project.source("slow", slow), project.source("quick", quick)

    def wait_for_quick():
        wait_until(lambda: len(quick.hits) == 22, "the quick host to be done", 20)

    summary = project.crawl("sources", CONCURRENT_REQUESTS=12, RETRY_TIMES=0).summary
    assert (summary["new"], summary["errors"]) == (60, 0)


def test_a_host_that_keeps_failing_is_rested_and_its_pages_back_off(project, site):
    paths = site.news(7)
    site.replies |= dict.fromkeys(paths, Reply(status=502))
    done = project.crawl(site, CONCURRENT_REQUESTS_PER_DOMAIN=1, RETRY_TIMES=0)
    gaps = [later.at - hit.at for hit, later in pairwise(site.take_hits())]
    assert "keeps failing" in done.stderr and gaps[-2] >= 1 and gaps[-1] >= 4
