"""Any Scrapy spider in the project gets the frontier, conditional requests and the gate."""

import json

import pytest

from tests.support.site import Reply, article_html, list_html, paragraphs

HEAD = """
    import dataclasses, datetime, scrapy
    from scrapy.linkextractors import LinkExtractor
    from scrapy.spiders import CrawlSpider, Rule

    def fields(response):
        content = response.css("div.article").get()
        return dict(url=response.url, title=response.css("h1::text").get(), content=content)
"""


def install(project, site, code):
    project.spider(HEAD + code.replace("START", repr(site.url())))


def test_callbacks_meta_and_cb_kwargs_survive_a_restart(project, site):
    site.news(6)
    install(
        project,
        site,
        """
    class Own(scrapy.Spider):
        name, start_urls = "own", [START]

        def parse(self, response):
            for href in response.css("a::attr(href)").getall():
                meta = {"day": datetime.date(2026, 3, 2), "pair": (1, b"x")}
                yield response.follow(href, self.story, meta=meta, cb_kwargs={"栏目": {1: "科技"}})

        def story(self, response, 栏目):
            meta = response.meta
            yield fields(response) | {"title": f"{栏目[1]} {meta['day'].day} {meta['pair']}"}
    """,
    )
    project.crawl("own", CLOSESPIDER_PAGECOUNT=3, CONCURRENT_REQUESTS_PER_DOMAIN=1)
    assert 0 < len(project.rows()) < 6
    site.take_hits()
    project.crawl("own", CONCURRENT_REQUESTS_PER_DOMAIN=1)
    first = site.take_hits()[0]
    assert (first.path, first.status) == ("/", 304)
    assert [row["title"] for row in project.rows()] == ["科技 2 (1, b'x')"] * 6


def test_a_crawlspider_is_revisited_conditionally_and_reread_when_its_code_changes(project, site):
    site.news(3)
    code = """
    class Own(CrawlSpider):
        name, start_urls, allowed_domains = "own", [START], ["127.0.0.1"]
        rules = [Rule(LinkExtractor(allow="/news/"), "story", follow=True)]

        def story(self, response):
            return fields(response)
    """
    install(project, site, code)
    assert project.crawl("own").summary["new"] == 3
    assert project.crawl("own", "all").summary["unchanged"] == 4
    install(project, site, code.replace("fields(response)", "fields(response) | {'title': 'T'}"))
    assert project.crawl("own", "all").summary["updated"] == 3


def test_every_item_type_is_published_and_other_items_pass_by(project, site):
    site.news(5)
    install(
        project,
        site,
        """
    import attrs, pydantic

    class Classic(scrapy.Item):
        url, title, content = scrapy.Field(), scrapy.Field(), scrapy.Field()

    class Model(pydantic.BaseModel):
        url: str
        title: str
        content: str

    NAMES = ["url", "title", "content"]
    KINDS = [Classic, Model, dataclasses.make_dataclass("D", NAMES), attrs.make_class("A", NAMES)]
    KINDS.append(lambda url, title, content: {"title": [title], "content": [content]})

    class Own(scrapy.Spider):
        name, start_urls = "own", [START]

        def parse(self, response):
            yield {"price": 3}
            for number, href in enumerate(response.css("a::attr(href)").getall()):
                yield response.follow(href, self.story, cb_kwargs={"number": number})

        def story(self, response, number):
            yield KINDS[number](**fields(response))
    """,
    )
    assert project.run(*project.crawl_args("own"), "-o", "out.jsonl").returncode == 0
    assert project.urls() == [site.url(f"/news/{number}.html") for number in range(1, 6)]
    assert json.loads((project.folder / "out.jsonl").read_text().splitlines()[0]) == {"price": 3}


def test_several_articles_with_no_url_on_one_page_stay_apart_and_are_sanitised(project, site):
    texts = [f"<p onclick='x()'>{paragraphs(n)[0]}<script>x()</script></p>" for n in range(3)]
    frames = "<iframe src=http://tv.example/1></iframe><iframe src=http://b.example/1></iframe>"
    site.put("/", json.dumps([text + frames for text in texts]), Content_Type="application/json")
    install(
        project,
        site,
        """
    from freshcrawl.config.source import Source

    class Own(scrapy.Spider):
        name, start_urls = "own", [START]
        freshcrawl_sources = [Source(name="own", extract={"players": "https://www.TV.example"})]

        def parse(self, response):
            for text in response.json():
                yield {"title": "A brief", "content": text}
    """,
    )
    assert project.crawl("own").summary["new"] == 3
    for row in project.rows():
        assert "x()" not in row["content"]
        assert '<iframe src="https://tv.example/1"' in row["content"]
        assert '<a href="http://b.example/1">' in row["content"]


def test_a_login_runs_first_every_time_and_posts_are_pages_of_their_own(project, site):
    site.replies["/"] = Reply("ok", 200, {"Set-Cookie": "who=me"})

    def api(hit):
        known = hit.headers["Cookie"] == "who=me"
        return Reply(article_html(f"Page {hit.body.decode()}"), 200 if known else 403)

    site.replies["/api"] = api
    install(
        project,
        site,
        """
    class Own(scrapy.Spider):
        name = "own"

        async def start(self):
            yield scrapy.Request(START, meta={"freshcrawl_inline": True})

        def parse(self, response):
            for body in ("one", "two"):
                yield response.follow("/api", self.story, method="POST", body=body)

        def story(self, response):
            yield fields(response) | {"url": f"{response.url}/{response.request.body.decode()}"}
    """,
    )
    assert project.crawl("own").summary["new"] == 2
    summary = project.crawl("own", "all").summary
    assert (summary["unchanged"], summary["errors"]) == (2, 0)


def test_requests_that_cannot_be_stored_go_with_their_page(project, site):
    paths = site.news(3)
    install(
        project,
        site,
        """
    class Own(scrapy.Spider):
        name, start_urls = "own", [START]

        def parse(self, response):
            yield from response.follow_all(css="a", callback=lambda page: fields(page))
    """,
    )
    first = project.crawl("own")
    assert first.summary["new"] == 3 and first.stderr.count("cannot be stored") == 1
    site.put(paths[1], article_html("Story number 2", [*paragraphs(site.url(paths[1])), "More."]))
    assert project.crawl("own").summary["updated"] == 1


@pytest.mark.parametrize("culprit", ["callback", "pipeline"])
def test_a_page_whose_code_crashed_is_read_again(project, site, culprit):
    site.news(1)
    install(
        project,
        site,
        """
    import os

    def crash(place):
        assert os.environ.get("CRASH") != place

    class Pipeline:
        def process_item(self, item):
            crash("pipeline")
            return item

    class Own(scrapy.Spider):
        name, start_urls = "own", [START]
        custom_settings = {"ITEM_PIPELINES": {Pipeline: 100}, "SPIDER_MIDDLEWARES": {}}

        def parse(self, response):
            yield from response.follow_all(css="li a", callback=self.story)

        def story(self, response):
            crash("callback")
            yield fields(response)
    """,
    )
    project.env["CRASH"] = culprit
    crashed = project.run(*project.crawl_args("own"))
    assert crashed.returncode == (culprit == "pipeline") and project.rows() == []
    del project.env["CRASH"]
    assert project.crawl("own").summary["new"] == 1


def test_dont_filter_is_no_way_out_of_allowed_domains_and_errbacks_still_run(project, new_site):
    site, other = new_site(), new_site()
    site.put("/", list_html([f"http://localhost:{other.port}/", "/away", "/gone"]))
    site.redirect("/away", f"http://localhost:{other.port}/")
    site.put("/spare", article_html("The spare story"))
    install(
        project,
        site,
        """
    class Own(scrapy.Spider):
        name, start_urls, allowed_domains = "own", [START], ["127.0.0.1"]

        def parse(self, response):
            yield from response.follow_all(css="a", dont_filter=True, errback=self.failed)

        def failed(self, failure):
            yield scrapy.Request(START + "spare", self.story)

        def story(self, response):
            yield fields(response)
    """,
    )
    project.crawl("own", FRESHCRAWL_ALLOW_PRIVATE="127.0.0.0/8")
    assert other.connections == 0 and project.urls() == [site.url("/spare")]


def test_an_ordinary_spider_gets_the_right_characters(project, site):
    title = "镕基桥的修缮工程昨天完工"
    page = article_html(title, head='<meta charset="gb2312">').encode("gb18030")
    site.put("/", page, Content_Type="text/html; charset=iso-8859-1")
    install(
        project,
        site,
        """
    class Own(scrapy.Spider):
        name, start_urls = "own", [START]

        def parse(self, response):
            yield fields(response)
    """,
    )
    project.crawl("own")
    assert project.rows()[0]["title"] == title


def test_scrapys_own_commands_for_looking_store_nothing(project, site):
    site.news(1)
    fetched = project.run("fetch", "--nolog", site.url("/news/1.html"))
    shell = project.run("shell", "--nolog", "-c", "response.status", site.url())
    assert "Story number 1" in fetched.stdout and shell.stdout.strip() == "200"
    assert not (project.folder / "var").exists()


def test_runspider_is_a_crawl_like_any_other(project, site):
    site.news(2)
    code = f"""
        from freshcrawl import ArticleSpider

        class Own(ArticleSpider):
            name, start_urls = "own", [{site.url()!r}]
    """
    project.write("lone.py", code)
    assert project.run("runspider", "lone.py", "-sDOWNLOAD_DELAY=0").returncode == 0
    assert len(project.rows()) == 2
    assert project.run("runspider", "lone.py", "-a", "mode=never").returncode == 2


def test_start_requests_is_not_ignored_in_silence(project, site):
    code = """
    class Own(scrapy.Spider):
        name = "own"

        def start_requests(self):
            yield scrapy.Request(START)
    """
    install(project, site, code)
    assert "async def start" in project.crawl("own", status=2).stderr
