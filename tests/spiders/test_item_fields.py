"""What an item carries reaches its row, also through the user's own pipelines."""

import json

from tests.support.site import article_html, paragraphs

SPIDER = """
    import scrapy

    class Between:
        def process_item(self, item):
            return {**item, "summary": item["summary"].upper()}

    class Tagged(scrapy.Spider):
        name = "tagged"
        start_urls = [%r]
        custom_settings = {"ITEM_PIPELINES": {Between: 750}}

        def parse(self, response):
            yield {
                "title": response.css("h1::text").get(),
                "content": "".join(response.css("p").getall()),
                "tags": response.css("meta[name=tag]::attr(content)").getall(),
                "source_category": "科技",
                "summary": "in short",
                "cover": response.urljoin("/cover.png"),
                "extra": {"price": 12},
            }
"""


def put(site, *tags):
    head = "".join(f'<meta name="tag" content="{tag}">' for tag in tags)
    site.put("/a.html", article_html("A story with tags", paragraphs("tags"), head=head))


def test_a_replaced_item_keeps_its_page_url_and_its_fields(project, site):
    project.spider(SPIDER % site.url("/a.html"))
    put(site, "芯片", "trade")
    assert project.crawl("tagged").summary["new"] == 1
    (row,) = project.rows()
    assert row["source_url"] == site.url("/a.html")
    assert (row["tags"], row["source_category"], row["summary"]) == (
        "芯片,trade",
        "科技",
        "IN SHORT",
    )
    assert (row["cover"], json.loads(row["extra"])) == (site.url("/cover.png"), {"price": 12})
    put(site, "芯片")
    assert project.crawl("tagged").summary["updated"] == 1  # written once, after `Between`
    assert [(row["tags"], row["summary"]) for row in project.rows()] == [("芯片", "IN SHORT")]


def test_a_changed_tag_is_a_changed_page_and_an_update(project, site):
    project.spider((SPIDER % site.url("/a.html")).replace("750", "100"))
    put(site, "trade")
    project.crawl("tagged")
    put(site, "trade", "ports")
    summary = project.crawl("tagged").summary
    assert (summary["updated"], summary["unchanged"]) == (1, 0)
    assert [row["tags"] for row in project.rows()] == ["trade,ports"]
