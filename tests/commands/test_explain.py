from tests.support.site import article_html, list_html, paragraphs


def test_a_crawls_record_is_explained_and_can_be_replayed(project, site):
    assert project.run("explain", site.url()).returncode == 2
    paths = site.news(3)
    site.put("/", list_html([*paths, "/news/gone.html"]))
    project.crawl(site)
    body = [*paragraphs(site.url(paths[0])), "A correction was added in the evening."]
    site.put(paths[0], article_html("Story number 1 of the day", body))
    project.crawl(site, "all")

    edited = project.json("explain", site.url(paths[0]) + "?utm_source=x#top")
    still = project.json("explain", site.host + paths[1])
    assert (edited["visits"], edited["changes"], still["changes"]) == (1, 1, 0)
    assert edited["rate_per_day"] > still["rate_per_day"]
    assert edited["last_fetched_at"] < edited["due_at"] < still["due_at"]
    assert 0 < edited["chance_changed"] < 0.01

    words = " ".join(project.run("explain", site.url(paths[0])).stdout.split())
    for phrase in ("Due in", "1 revisit found 1 change", "Rate about one change every", "Weight"):
        assert phrase in words
    assert "start URL" in project.json("explain", site.url())["reason"]
    assert "backing off" in project.json("explain", site.url("/news/gone.html"))["reason"]
    unknown = project.run("explain", site.url("/other.html"))
    assert (unknown.returncode, unknown.stderr.count("\n")) == (2, 1)

    assert project.json("simulate", "recorded", "--policy", "default")["pages"] == 3
