"""What a site says to robots, in headers, `<meta>` tags and robots.txt."""

from functools import partial

import pytest
from protego import Protego

from freshcrawl.extract import directives
from freshcrawl.extract.document import Document
from freshcrawl.middlewares import robots
from tests.support.site import Reply, article_html, list_html


@pytest.mark.parametrize(
    ("headers", "expected"),
    [
        (["NoFollow"], True),
        (["noindex", "none"], True),
        (["max-snippet: 20, nofollow"], True),
        (["unavailable_after: 25 Jun 2030 15:00:00 PST, nofollow"], True),
        (["googlebot: noindex, nofollow"], False),
        (["googlebot: noindex", "nofollow"], True),
        (["bingbot: noindex, freshcrawl: nofollow"], True),
        (["max-image-preview: none"], False),
    ],
)
def test_a_header_counts_if_it_is_addressed_to_us(headers, expected):
    doc = Document("<p>", "http://a.example/")
    directives.add_header(doc, "x-robots-tag", headers)
    assert directives.is_nofollow(doc) is expected


@pytest.mark.parametrize(
    ("group", "is_ours"),
    [
        *[(name, False) for name in ("fresh", "Fresh*", "f", "crawl", "freshcrawler", "bot")],
        *[(name, True) for name in ("freshcrawl", "FreshCrawl/9.9", "freshcrawl # us", "*")],
    ],
)
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_only_a_group_with_our_whole_name_is_ours(group, is_ours, end):
    agent = "freshcrawl/1.0 (+https://a.example/bot)"
    text = f"# rules{end}User-agent: other{end}user-agent:{group}{end}Disallow: /{end}".encode()
    text = robots._GROUP.sub(partial(robots._whole_name, agent), text)
    assert Protego.parse(text.decode()).can_fetch("http://a.example/x", agent) is not is_ours


def test_headers_are_obeyed_and_reservations_reported_or_skipped(project, site):
    noarchive = '<meta name="robots" content="index"><meta name="ROBOTS" content="noarchive">'
    site.put("/", list_html(["/closed", "/old", "/plain", "/news/1.html", "/news/2.html"]))
    site.put("/robots.txt", "User-agent: fresh\nDisallow: /\n")
    site.put("/closed", list_html(["/secret"]), X_Robots_Tag="nofollow")
    site.replies["/old"] = Reply("", 200, {"Refresh": "0; url=/news/3.html"})
    refresh = {"Refresh": "0;URL='/news/4.html'", "Content-Type": "text/plain"}
    site.replies["/plain"] = Reply("Moved", 200, refresh | {"X-Robots-Tag": "none"})
    site.put("/news/1.html", article_html("The first story", head=noarchive))
    site.put("/news/2.html", article_html("The second story"), TDM_Reservation="1")
    site.put("/news/3.html", article_html("The third story"))
    site.put("/news/4.html", article_html("The fourth story"))
    assert "set skip_reserved = true" in str(
        project.json("add", site.url(), "--name=news")["notes"]
    )

    project.source("news", site, "skip_reserved = true")
    assert project.crawl("news").summary["skipped"] == 2
    assert project.urls() == [site.url("/news/3.html"), site.url("/news/4.html")]
    assert "/secret" not in [hit.path for hit in site.hits]

    project.source("news", site)
    assert project.crawl("news", "all").summary["new"] == 2
    doctor = project.run("doctor")
    assert doctor.returncode == 0 and "set skip_reserved = true" in doctor.stdout
