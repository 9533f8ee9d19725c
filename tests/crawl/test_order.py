"""The most valuable page goes first, and `watch` keeps going."""

from tests.support.servers import wait_until
from tests.support.site import article_html, list_html, paragraphs


def test_the_page_that_most_others_link_to_is_revisited_first(project, site):
    paths = site.news(8)
    for number, path in enumerate(paths):
        links = [paths[5]] if number % 2 else [paths[5], paths[2]]
        site.put(path, article_html(f"Story {number} of eight", links=links))
    project.crawl(site)
    weights = {path: project.page(site, path).weight for path in paths}
    assert sorted(paths, key=weights.get)[-2:] == [paths[2], paths[5]]
    site.take_hits()
    project.crawl(site, "all", CONCURRENT_REQUESTS_PER_DOMAIN=1)
    assert [hit.path for hit in site.take_hits() if hit.path != "/"][:2] == [paths[5], paths[2]]


def test_watch_finds_new_articles_and_edits_and_obeys_a_pause(project, site):
    paths = site.news(2)
    project.source("news", site, '[schedule]\nshortest = "0.5s"\nlongest = "1s"')
    crawl = project.start("news", "watch")
    wait_until(lambda: len(project.rows()) == 2, "the first articles")
    site.put("/news/3.html", article_html("A third story came in"))
    site.put("/", list_html([*paths, "/news/3.html"]))
    edited = [*paragraphs(site.url(paths[0])), "An update from this morning."]
    site.put(paths[0], article_html("Story number 1 of the day", edited))
    wait_until(lambda: len(project.rows()) == 3, "the new article")
    wait_until(lambda: any("An update" in row["content"] for row in project.rows()), "the edit")
    crawl.terminate()
    assert crawl.wait(30) == 0

    assert project.run("pause", "news").returncode == 0
    site.take_hits()
    assert "is paused" in project.crawl("news", "all").stderr and site.take_hits() == []
    project.run("resume", "news")
    assert project.crawl("news", "all").summary["fetched"] == 4
