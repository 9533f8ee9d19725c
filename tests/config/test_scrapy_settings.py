"""Scrapy's settings mean what they mean in Scrapy."""

import itertools

from tests.support.site import article_html, list_html, paragraphs


def test_depth_limit_stops_links_but_not_an_articles_later_pages(project, site):
    site.put("/", list_html(["/news/1.html"]))
    for number, path in enumerate(["/news/1.html", "/news/1_2.html", "/news/1_3.html"], 1):
        after = f'<a rel="next" href="/news/1_{number + 1}.html">Next page</a>' * (number < 3)
        site.put(path, article_html("A long story", paragraphs(path), ["/news/2.html"], "", after))
    site.put("/news/2.html", article_html("A deeper story"))

    project.crawl(site, DEPTH_LIMIT=1)

    (row,) = project.rows()
    assert paragraphs("/news/1_3.html")[0] in row["content"]
    assert project.crawl(site, "all").summary["new"] == 1


def test_autothrottle_begins_at_its_start_delay(project, site):
    site.news(1)
    project.crawl(site, AUTOTHROTTLE_ENABLED=True, AUTOTHROTTLE_START_DELAY=1.2)
    first, second = (b.at - a.at for a, b in itertools.pairwise(site.hits))
    assert first > 1.0 and second > 0.5


def test_the_http_cache_works_outside_the_checkout(project, site):
    site.news(2)
    project.crawl(site)
    project.crawl(site, "all", HTTPCACHE_ENABLED=True)  # only 304s, which must not be cached
    (project.folder / "var" / "frontier.sqlite3").unlink()
    assert project.crawl(site, HTTPCACHE_ENABLED=True).summary["errors"] == 0
    site.hits.clear()
    assert project.crawl(site, "all", HTTPCACHE_ENABLED=True).summary["fetched"] == 3
    assert site.hits == [] and (project.folder / "var" / "httpcache").is_dir()


def test_scrapy_redis_scheduler_crawls_with_a_warning(project, site, new_site, redis_server):
    paths, inner = site.news(2), new_site()
    site.redirect("/inner", inner.url())
    site.put("/", list_html([*paths, "/inner"]))
    project.write(
        "freshcrawl.toml",
        f"""
        SCHEDULER = "scrapy_redis.scheduler.Scheduler"
        DUPEFILTER_CLASS = "scrapy_redis.dupefilter.RFPDupeFilter"
        REDIS_URL = "{redis_server.url}"
        ROTATING_PROXY_LIST = []
        """,
    )
    assert "REDIS_URL alone" in project.crawl(site).stderr
    assert project.urls() == sorted(map(site.url, paths)) and inner.connections == 0
    said = project.run("doctor").stdout
    assert "REDIS_URL alone" in said and "reads ROTATING_PROXY_LIST;" in said
