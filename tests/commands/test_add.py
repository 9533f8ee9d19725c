"""`add` writes a source file that does at least as well as none."""

import json
import re
import tomllib

import pytest

from freshcrawl.config.config import Config
from freshcrawl.extract.inference import shape_of
from freshcrawl.preview.proposal import Proposal, Suggestion
from freshcrawl.preview.sampling import MAX_PAGES, Feed, SiteSample
from freshcrawl.preview.source_text import source_text
from tests.support.site import Reply, article_html, list_html, paragraphs

FEED_LINK = '<link rel="alternate" type="application/rss+xml" href="/latest.xml">'


def add(project, *args, status=0):
    done = project.run("add", "-sDOWNLOAD_DELAY=0", *args)
    assert done.returncode == status and "Traceback" not in done.stderr, done.stderr
    return done


def rss(urls):
    return f"<rss><channel>{''.join(f'<item><link>{url}</link></item>' for url in urls)}</rss>"


def put_story(site, path):
    title = f"今日新闻{path.replace('/', '')}"
    byline = '</h1><span class="time">2024-03-05 08:30</span>'
    site.put(path, article_html(title).replace("</h1>", byline))


def test_the_file_has_feeds_and_offers_rules_that_a_crawl_can_run(project, site):
    paths = [f"/news/2024/{number}.html" for number in range(100, 140)]
    for path in paths:
        put_story(site, path)
    site.put("/", list_html([*paths[:8], "/list/1.html", "/about.html"], head=FEED_LINK))
    site.put("/list/1.html", list_html(paths[8:38]))
    site.put("/about.html", article_html("About this site"))
    site.put("/latest.xml", rss([site.url(paths[38])]))
    site.put("/sitemap.xml", f"<urlset><url><loc>{site.url(paths[39])}</loc></url></urlset>")

    done = add(project, site.url(), "--name", "news", "--header", "X-Key: k")

    assert done.stdout.count("2024-03-05 08:30:00+08:00") == 3
    assert {hit.headers["X-Key"] for hit in site.hits} == {"k"}
    assert len(site.hits) < 20
    assert [path.name for path in project.folder.iterdir()] == ["seeds"]
    text = (project.folder / "seeds/news.toml").read_text("utf-8")
    assert (tomllib.loads(text)["links"], tomllib.loads(text)["extract"]) == ({}, {})
    text = re.sub(r"(?m)^# (?=(?:articles|title|content|published) =)", "", text)
    project.write("seeds/news.toml", text)
    keys = tomllib.loads(text)
    assert keys["start_urls"] == [site.url(), site.url("/latest.xml"), site.url("/sitemap.xml")]
    assert keys["links"] == {"articles": [r"/news/\d+/\d+\.html$"]}
    assert set(keys["extract"]) == {"title", "content", "published"}
    project.crawl("news")
    assert project.urls() == sorted(map(site.url, paths))


def test_rules_stay_off_where_some_kinds_of_page_went_unseen(project, site):
    paths = site.news(5)
    sections = [f"/{a}{b}/index/list.html" for a in "abcdefg" for b in "abcdefg"][: MAX_PAGES + 4]
    more = [section.replace("list", "more") for section in sections]
    for path in sections + more:
        site.put(path, list_html(paths))
    rare = "/special/a-rare-long-report"
    site.put(rare, article_html("A rare report").replace('class="article"', 'class="long"'))
    site.put("/latest.xml", rss(map(site.url, paths)))
    site.put("/", list_html([*paths, *sections, *more, rare], head=FEED_LINK))

    found = json.loads(add(project, site.url(), "--name=news", "--json").stdout)

    assert rare not in [hit.path for hit in site.hits]
    assert len(found["samples"]) == 3
    assert found["patterns"] == [] and "content" not in found["selectors"]
    assert "# articles = [" in found["text"]
    project.crawl("news")
    assert project.urls() == sorted(map(site.url, [*paths, rare]))


def test_a_novel_site_gets_its_chapters_though_its_other_pages_have_prose(project, site):
    books = [f"/book/{number}/" for number in range(1, 5)]
    chapters = {book: [f"{book}{number}.html" for number in range(101, 104)] for book in books}
    categories = [f"/xuanhuan/{number}/" for number in range(1, 4)]
    site.put("/", list_html(categories))
    for path in categories:
        site.put(path, article_html(f"玄幻小说{path}", links=books))
    for book, paths in chapters.items():
        site.put(book, list_html(paths))
        for path in paths:
            site.put(path, article_html(f"第{path[-8:-5]}章 远行{book}"))

    found = json.loads(add(project, site.url(), "--name=novels", "--json").stdout)

    wanted = {site.url(path) for paths in chapters.values() for path in paths}
    assert all(any(re.search(each, url) for each in found["patterns"] or [""]) for url in wanted)
    project.crawl("novels")
    assert wanted <= set(project.urls())


def test_a_selector_that_would_keep_what_guessing_drops_stays_off(project, site):
    share = '</p><div class="share"><a href="/s">Share on Weibo</a></div><p>'
    for path in site.news(4):
        body = paragraphs(path, 8)
        site.put(path, article_html(f"The story {path}", [*body[:6], share.join(body[6:])]))
    found = json.loads(add(project, site.url(), "--dry-run", "--json").stdout)
    assert "otherwise than guessing" in found["text"] and "content" not in found["selectors"]
    assert all("Share on" not in sample["text"] for sample in found["samples"])


@pytest.mark.parametrize(("given", "start"), [("/news/2.html", "/"), ("/rss", "/rss")])
def test_a_dry_run_from_an_article_or_a_feed_writes_nothing(project, site, given, start):
    site.put("/rss", rss(map(site.url, site.news(4))))
    found = json.loads(add(project, "--dry-run", "--json", "--", site.host + given).stdout)
    assert (found["name"], found["written"]) == (f"127.0.0.1-{site.port}", False)
    assert tomllib.loads(found["text"])["start_urls"] == [site.url(start)]
    assert [sample["error"] for sample in found["samples"]] == [None] * 3
    assert list(project.folder.iterdir()) == []


def test_a_file_is_replaced_only_by_force(project, site):
    site.news(3)
    path = project.write("seeds/news.toml", "# mine")
    assert "add --force" in add(project, site.url(), "--name=news", status=2).stderr
    assert "cannot name a source" in add(project, site.url(), "--name=../x", status=2).stderr
    assert (path.read_text(), site.hits) == ("# mine", [])
    add(project, site.url(), "--name=news", "--force")
    assert site.url() in path.read_text("utf-8")


def test_a_site_with_no_readable_article_gets_no_file(project, site):
    site.put("/", list_html(["/1.html", "/2.html"]))
    site.fallback = Reply("no", 403)
    done = add(project, site.url(), "--json", status=1)
    assert "2 more failed: HTTP 403" in done.stderr
    assert (done.stdout, list(project.folder.iterdir())) == ("", [])


def test_text_from_the_site_cannot_add_a_key_to_the_file():
    odd = "a'\"\\\x7f\nproxy = 'x'"
    sample = SiteSample("https://a.example/", feeds=[Feed(odd, True), Feed(odd, False)])
    selectors = (Suggestion("title", odd), Suggestion("content", odd, doubt=odd))
    config = Config.model_construct(cms_profile="article")
    keys = tomllib.loads(source_text("a", sample, Proposal(None, selectors, None), {}, config))
    assert (keys["start_urls"][1], keys["extract"]) == (odd, {})
    assert "proxy" not in keys


@pytest.mark.parametrize(
    ("settings", "makes_categories", "copies_images"),
    [
        ({"cms_profile": "wordpress"}, True, False),
        ({"cms_profile": "maccms", "images_url": "/up/"}, False, True),
        ({"cms_url": "wordpress+https://user:password@blog.example/"}, True, True),
    ],
)
def test_a_new_file_asks_for_what_works_unattended(settings, makes_categories, copies_images):
    config, sample = Config.model_construct(**settings), SiteSample("https://a.example/")
    keys = tomllib.loads(source_text("a", sample, Proposal(None, (), None), {}, config))
    assert keys["cms"].get("create_categories", False) == makes_categories
    assert keys["images"].get("download", False) == copies_images


def test_urls_of_one_kind_share_a_shape():
    families = [
        ["/tech/2024/1.html", "/tech/2023/987.html"],
        ["/tech/list_2.html"],
        ["/tag/rust/", "/tag/go/"],
        ["/about", "/sport"],
        ["/council-approves-budget", "/rain-ends-the-match"],
        ["/view.php?id=1", "/view.php?id=2"],
        ["/view.php?cat=1"],
    ]
    shapes = [{shape_of(f"https://a.example{path}") for path in paths} for paths in families]
    assert [len(each) for each in shapes] == [1] * len(families)
    assert len(set.union(*shapes)) == len(families)


def test_headlines_are_tried_when_lists_and_dead_links_would_use_up_the_sample(project, site):
    sections = [f"/{a}{b}/list.html" for a in "abcdefg" for b in "abcdefg"]
    dead = ["/?p=1", "/?p=2", "/?p=8", "/?p=9"]
    stories = "".join(f'<a href="/?p={n}">The story with the number {n}</a>' for n in (4, 5, 6))
    for number in (4, 5, 6):
        put_story(site, f"/?p={number}")
    for path in sections:
        site.put(path, list_html(["/"]))
    before, after = (
        "".join(f'<a href="{p}">More</a>' for p in part) for part in (dead[:2], dead[2:])
    )
    menu = "".join(f'<a href="{path}">Section</a>' for path in sections)
    site.put("/", f"<title>Test Site</title>{menu}{before}{stories}{after}")

    assert len(json.loads(add(project, site.url(), "--json").stdout)["samples"]) == 3
