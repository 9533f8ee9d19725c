"""Pages that hold nothing but the way to another."""

from freshcrawl.frontier.page import Outcome
from tests.support.site import article_html, list_html

REFRESH = '<html><head><meta http-equiv="Refresh" content="0; URL={}"></head></html>'


def test_a_home_page_that_only_forwards_leads_to_the_site(project, site):
    script = "<script>if (phone) location = '/m/'; else window.location.href = 'all.html'</script>"
    site.put("/", REFRESH.format("/cn/"))
    site.put("/cn/", f"<html><body>正在跳转{script}</body></html>")
    site.put("/cn/all.html", list_html(["/a.html", "/gone.html", "/ping.html", "/app.html"]))
    site.put("/a.html", article_html("The ferry runs again"))
    site.put("/gone.html", f"{REFRESH.format('/')}<title>404</title><h1>页面不存在</h1>")
    site.put("/ping.html", REFRESH.format("/pong.html"))
    site.put("/pong.html", REFRESH.format("/ping.html"))
    site.put("/app.html", f'<html><body>{script}<script src="/app.js"></script></body></html>')
    project.crawl(site)
    assert project.urls() == [site.url("/a.html")]
    assert project.page(site, "/gone.html").outcome is Outcome.GONE
    assert "redirections" in project.page(site, "/ping.html").problem
    assert "render = true" in project.page(site, "/app.html").problem


def test_a_home_page_that_scripts_build_still_leads_to_its_sitemap(project, site):
    (path,) = site.news(1)
    site.put("/", '<html><body><div id="app"></div><script src="/app.js"></script></body></html>')
    site.put("/robots.txt", "Sitemap: /map.xml", Content_Type="text/plain")
    site.put("/map.xml", f"<urlset><url><loc>{site.url(path)}</loc></url></urlset>")
    project.crawl(site)
    assert project.urls() == [site.url(path)]
