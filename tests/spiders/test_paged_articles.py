"""An article in several pages is one row."""

from tests.support.site import Reply, article_html, list_html, paragraphs

TITLE = "古城墙修缮工程的来龙去脉"
PATHS = ["/news/7.html", "/news/7_2.html", "/news/7_3.html"]


def put_part(site, number, more=()):
    links = "".join(
        f'<a href="{path}">{n}</a>' for n, path in enumerate(PATHS, 1) if n != number + 1
    )
    onward = f'<a href="{PATHS[number + 1]}">下一页</a>' if number < 2 else ""
    body = [*paragraphs(number, 3, chinese=True), *more]
    site.put(
        PATHS[number], article_html(TITLE, body, after=f'<div class="pages">{links}{onward}</div>')
    )


def serve(site, *listed):
    site.put("/", list_html(listed))
    for number in range(3):
        put_part(site, number)


def test_the_pages_are_joined_checked_with_304s_and_updated_by_an_edit_to_the_last(project, site):
    serve(site, PATHS[0])
    project.crawl(site)
    (row,) = project.rows()
    places = [row["content"].index(paragraphs(n, 3, chinese=True)[0]) for n in range(3)]
    assert places == sorted(places) and "下一页" not in row["content"]
    assert [hit.path for hit in site.take_hits()] == ["/", *PATHS]

    project.crawl(site, "all")
    assert [hit.status for hit in site.take_hits()] == [304] * 4

    put_part(site, 2, ["补充：工程已经通过验收。"])
    assert project.crawl(site, "all").summary["updated"] == 1
    (row,) = project.rows()
    assert "通过验收" in row["content"] and row["source_url"] == site.url(PATHS[0])


def test_a_link_to_a_later_page_leads_to_the_whole_article(project, site):
    serve(site, PATHS[1])
    project.crawl(site)
    assert project.urls() == [site.url(PATHS[0])]


def test_half_an_article_does_not_replace_the_whole_but_a_missing_last_page_ends_it(project, site):
    serve(site, PATHS[0])
    project.crawl(site)
    before = project.rows()
    site.replies[PATHS[1]] = Reply(status=500)
    assert project.crawl(site, "all").summary["errors"] == 1
    assert project.rows() == before

    put_part(site, 1)
    del site.replies[PATHS[2]]
    assert project.crawl(site, "all").summary["updated"] == 1


def test_pages_that_robots_txt_forbids_are_left_out(project, site):
    serve(site, PATHS[0])
    site.replies["/robots.txt"] = Reply("User-agent: *\nDisallow: /news/7_")
    assert project.crawl(site).summary["new"] == 1
