"""`preview` shows what a crawl would store, and stores nothing."""

import json
from itertools import pairwise

import pytest

from tests.support.site import Reply, article_html, paragraphs

DATE = '<meta property="article:published_time" content="{}">'


def preview(project, *args):
    done = project.run("preview", *args, "--json")
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def put_pages(site, stem, count):
    for number in range(1, count + 1):
        pager = f'<a href="{stem}_{number + 1}.html">下一页</a>'
        html = article_html("A long story", paragraphs(number), after=pager)
        site.put(f"{stem}.html" if number == 1 else f"{stem}_{number}.html", html)


def test_each_url_gets_a_line_in_order_and_nothing_is_stored(project, site, new_site):
    site.put(
        "/a", article_html("城市图书馆延长开放", head=DATE.format("2024-03-05T08:30:00+08:00"))
    )
    site.replies["/a"].delay = 0.3
    site.put("/b", article_html("The second story", head=DATE.format("2024-03-06T09:00:00")))
    site.put("/feed", "<rss><channel><item><link>http://a.example/1</link></item></channel></rss>")
    site.put("/file", b"%PDF-1.7", Content_Type="application/pdf")
    site.put("/robots.txt", "User-agent: *\nDisallow: /private", Content_Type="text/plain")
    unnamed = new_site()
    site.redirect("/away", unnamed.url("/admin"))
    errors = {
        site.url("/gone"): "HTTP 404",
        site.url("/feed"): "it is a feed of 1 URL",
        site.url("/file"): "not a web page",
        site.url("/private"): "robots.txt forbids",
        site.url("/away"): "private address",
        "not a url": "not a web address",
    }
    urls = [site.url("/a"), f"{site.host}/b#top", *errors, site.url("/a")]

    lines = preview(project, *urls)

    assert [line["url"] for line in lines] == urls
    assert lines[0] == lines[-1]
    assert (lines[0]["title"], lines[0]["error"]) == ("城市图书馆延长开放", None)
    assert lines[0]["published_at"] == "2024-03-05T08:30:00+08:00"
    assert lines[1]["published_at"] == "2024-03-06T09:00:00"
    assert lines[1]["text"].splitlines() == paragraphs("The second story")
    for line in lines[2:-1]:
        assert errors[line["url"]] in line["error"]
        assert line["content"] == ""
    assert [hit.path for hit in site.hits].count("/a") == 1
    assert unnamed.connections == 0
    assert list(project.folder.iterdir()) == []


def test_it_shows_the_very_row_that_a_crawl_stores_for_an_article_in_pages(project, site):
    put_pages(site, "/news/100", 3)
    put_pages(site, "/news/200", 1)
    site.replies["/news/200_2.html"] = Reply("busy", 500)
    urls = [site.url("/news/100.html"), site.url("/news/200.html")]
    whole, half = preview(project, *urls)
    assert whole["text"].splitlines() == [*paragraphs(1), *paragraphs(2), *paragraphs(3)]
    assert len(whole["pages"]) == 3
    assert "200_2.html failed: HTTP 500" in half["error"]

    project.write("seeds/news.txt", "\n".join(urls))
    project.crawl("news")
    assert [(row["title"], row["content"]) for row in project.rows()] == [
        (whole["title"], whole["content"])
    ]


def test_a_source_lends_its_rules_headers_and_delay_and_each_rule_is_named(project, site):
    page = article_html("Plain title", after='<b id="t">Chosen title</b><i>2024-03-05 08:30</i>')
    site.put("/a", page)
    site.put("/b", page)
    more = """
        timezone = "Asia/Shanghai"
        delay = 0.4
        headers = { X-Key = "k" }
        cookies = "sid=1"
        links.articles = ['/a$']
        extract = { title = "#t", published = "i", author = ".nobody" }
    """
    project.source("news", site, more)
    done = project.run("preview", site.url("/a"), "--source", "news", site.url("/b"))
    assert done.returncode == 0, done.stderr
    for expected in (
        "Chosen title  [selector #t]",
        "2024-03-05 08:30:00+08:00  [selector i]",
        "extract.author matches nothing",
        paragraphs("Plain title")[0],
    ):
        assert expected in done.stdout
    assert done.stdout.count("matches nothing in links.articles") == 1
    hits = site.take_hits()
    assert [(hit.headers["X-Key"], hit.headers["Cookie"]) for hit in hits] == [("k", "sid=1")] * 2
    assert hits[1].at - hits[0].at > 0.3


def test_crawl_delay_is_obeyed(project, site):
    site.put("/robots.txt", "User-agent: *\nCrawl-delay: 0.4", Content_Type="text/plain")
    preview(project, *map(site.url, site.news(3)))
    assert all(later.at - earlier.at > 0.3 for earlier, later in pairwise(site.take_hits()))


def test_a_spiders_refine_is_applied_and_its_result_sanitised(project, site):
    project.spider(f"""
        from freshcrawl import ArticleSpider

        class Own(ArticleSpider):
            name = "own"
            start_urls = ["{site.url()}"]

            def refine(self, article, response):
                article.content += "<p onclick='x()'>The end.</p>"
                return None if "2" in article.title else article
    """)
    setting = f"-sSPIDER_MODULES={project.settings['SPIDER_MODULES']}"
    kept, dropped = preview(project, *map(site.url, site.news(2)), "--source=own", setting)
    assert kept["content"].endswith("<p>The end.</p>")
    assert "refine leaves it out" in dropped["error"]


def test_the_fields_that_refine_sets_are_shown_as_they_would_be_stored(project, site):
    project.spider(f"""
        from decimal import Decimal
        from freshcrawl import ArticleSpider

        class Own(ArticleSpider):
            name = "own"
            start_urls = ["{site.url()}"]

            def refine(self, article, response):
                article.tags, article.source_category = "ferry, 渡轮", "Local"
                article.summary, article.cover = "It is back.", "javascript:x()"
                article.extra["fare"] = Decimal("1.50")
                return article
    """)
    setting = f"-sSPIDER_MODULES={project.settings['SPIDER_MODULES']}"
    urls = [site.url(site.news(1)[0]), site.url("/missing")]
    found, failed = preview(project, *urls, "--source=own", setting)
    keys = ("tags", "source_category", "summary", "cover", "extra")
    expected = [["ferry", "渡轮"], "Local", "It is back.", None, {"fare": "1.50"}]
    assert [found[key] for key in keys] == expected
    assert '"cover" is not an http' in found["notes"][0]
    assert [failed[key] for key in keys] == [[], None, None, None, {}]


@pytest.mark.parametrize(
    ("name", "message"), [("nwes", "did you mean news?"), ("news", "news.toml: dealy")]
)
def test_a_wrong_source_is_bad_usage(project, site, name, message):
    project.source("news", site, "dealy = 1")
    done = project.run("preview", site.url(), "--source", name, "--json")
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr and "Traceback" not in done.stderr
