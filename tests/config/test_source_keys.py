"""A source's keys take effect in a real crawl."""

import base64
from itertools import pairwise

from tests.support.cms_schemas import install
from tests.support.databases import sql
from tests.support.site import Reply, article_html, list_html, paragraphs


def test_delay_headers_and_cookies_hold_on_the_site_and_stay_off_others(project, site, new_site):
    other = new_site()
    other.put("/", article_html("A story on another site"))
    paths = site.news(3)
    site.replies["/"].headers["Set-Cookie"] = "sid=renewed; Path=/"
    site.redirect("/feed-entry", other.url())
    site.put("/robots.txt", "User-agent: *\nDisallow: /closed", Content_Type="text/plain")
    project.write(
        "seeds/news.toml",
        f"""
        start_urls = ["{site.url("/closed")}", "{site.url()}", "{site.url("/feed-entry")}"]
        delay = 0.3
        cookies = "sid=1"
        headers = {{ X-Key = "secret", User-Agent = "own", Cookie = "lang=zh" }}
        """,
    )
    project.crawl("news", FRESHCRAWL_ALLOW_PRIVATE=other.host)
    hits = site.take_hits()
    assert (hits[-1].at - hits[0].at) / (len(hits) - 1) > 0.25
    assert all(later.at > earlier.ended_at for earlier, later in pairwise(hits))
    assert {(hit.headers["X-Key"], hit.headers["User-Agent"]) for hit in hits} == {
        ("secret", "own")
    }
    cookies = {hit.path: set(hit.headers["Cookie"].split("; ")) for hit in hits}
    assert cookies["/"] == {"sid=1", "lang=zh"}
    assert cookies[paths[-1]] == {"sid=renewed", "lang=zh"}
    assert {(hit.headers["X-Key"], hit.headers["User-Agent"]) for hit in other.hits} == {
        (None, "own")
    }


def test_all_goes_through_the_proxy_and_its_password_is_not_logged(project, site, new_site):
    proxy = new_site()
    proxy.put(site.url(), list_html(["/1.html"]))
    proxy.put(site.url("/1.html"), article_html("Fetched by the proxy"))
    project.source("news", site, f'proxy = "http://me:secret@{proxy.host}"')
    done = project.crawl("news", LOG_LEVEL="DEBUG")
    assert [row["title"] for row in project.rows()] == ["Fetched by the proxy"]
    assert site.connections == 0
    assert site.url("/robots.txt") in [hit.path for hit in proxy.hits]
    login = "Basic " + base64.b64encode(b"me:secret").decode()
    assert {hit.headers["Proxy-Authorization"] for hit in proxy.hits} == {login}
    assert "secret" not in done.stderr


def test_depth_and_page_limits_are_each_sources_own(project, site, new_site):
    for depth, path in enumerate(["/", "/1", "/2", "/3"]):
        site.put(path, list_html([f"/{depth + 1}"]))
    project.source("shallow", site, "links.max_depth = 2")
    large = new_site()
    large.news(10)
    project.source("small", large, "links.max_pages = 4")
    project.crawl("sources")
    assert [hit.path for hit in site.take_hits()] == ["/", "/1", "/2"]
    assert len(large.take_hits()) == 4


def test_encoding_and_replacements_shape_the_row(project, site):
    body = [*paragraphs("a"), "Ãœber the Daily Post."]  # whose bytes are valid UTF-8 too
    site.replies["/"] = Reply(article_html("The Daily Post reports", body).encode("cp1252"))
    more = 'encoding = "windows-1252"\nextract.replace = { "Daily Post" = "<paper>" }'
    project.source("news", site, more)
    project.crawl("news")
    (row,) = project.rows()
    assert row["title"] == "The <paper> reports"
    assert "Ãœber the &lt;paper&gt;." in row["content"]


def test_articles_go_to_the_sources_category(project, site, mariadb_url):
    install(mariadb_url, "wordpress")
    sql(mariadb_url, "INSERT INTO wp_terms (term_id, name, slug) VALUES (70, '航天', 'tech')")
    sql(
        mariadb_url,
        "INSERT INTO wp_term_taxonomy (term_taxonomy_id, term_id, taxonomy) "
        "VALUES (71, 70, 'category')",
    )
    project.env |= {"FRESHCRAWL_CMS_URL": mariadb_url, "FRESHCRAWL_CMS_PROFILE": "wordpress"}
    site.news(2)
    project.source("news", site, 'cms.category = "航天"')
    project.source("wrong", site, 'cms.category = "没有"')
    assert "source wrong:" in project.crawl("sources", status=2).stderr
    filed = sql(mariadb_url, "SELECT term_taxonomy_id FROM wp_term_relationships")
    assert [row[0] for row in filed] == [71, 71]
