"""The crawlers that `benchmarks.crawl` measures freshcrawl against, as a Scrapy user writes them.

python -m benchmarks.crawl_peers plain|redis|trafilatura|whole URL DATABASE [REDIS_URL]
"""

import sqlite3
import sys
from urllib.parse import urlsplit

from scrapy.crawler import AsyncCrawlerProcess
from scrapy.linkextractors import LinkExtractor
from scrapy.spiders import CrawlSpider, Rule


class SqlitePipeline:
    def __init__(self):
        self.db = sqlite3.connect(sys.argv[3])
        self.db.execute("PRAGMA journal_mode = WAL")
        self.db.execute(
            "CREATE TABLE cs_article (id INTEGER PRIMARY KEY, source_url, title, content, "
            "published_at, tags, source_category)"
        )

    def process_item(self, item):
        with self.db:
            names = ("url", "title", "content", "date", "tags", "category")
            values = [item.get(name) for name in names]
            self.db.execute("INSERT INTO cs_article VALUES (NULL, ?, ?, ?, ?, ?, ?)", values)
        return item


class SelectorSpider(CrawlSpider):
    name = "peer"
    rules = (Rule(LinkExtractor(), callback="parse_article", follow=True),)

    def parse_article(self, response):
        if content := response.css("div.article").get():
            return {
                "url": response.url,
                "title": response.css("h1::text").get(),
                "content": content,
            }
        return None


class TrafilaturaSpider(SelectorSpider):
    def parse_article(self, response):
        import trafilatura

        found = trafilatura.bare_extraction(response.text, fast=True, with_metadata=True)
        return found and {"url": response.url, "title": found.title, "content": found.text}


class WholeArticleSpider(SelectorSpider):
    """Stores HTML with its pictures and links, and the fields that a CMS needs."""

    def parse_article(self, response):
        import trafilatura
        from trafilatura.htmlprocessing import build_html_output

        kept = {"include_images": True, "include_links": True, "include_formatting": True}
        found = trafilatura.bare_extraction(
            response.text, url=response.url, fast=True, with_metadata=True, **kept
        )
        return found and {
            "url": response.url,
            "title": found.title,
            "content": build_html_output(found),
            "date": found.date,
            "tags": ",".join(found.tags or ()),
            "category": ",".join(found.categories or ()),
        }


def main():
    kind, url = sys.argv[1:3]
    settings = {
        "CONCURRENT_REQUESTS_PER_DOMAIN": 16,
        "ITEM_PIPELINES": {SqlitePipeline: 300},
        "LOG_LEVEL": "ERROR",
        "REMOTE_CONTROL_ENABLED": False,
        "ROBOTSTXT_OBEY": True,
        "TELNETCONSOLE_ENABLED": False,
    }
    if kind == "redis":
        settings |= {
            "DUPEFILTER_CLASS": "scrapy_redis.dupefilter.RFPDupeFilter",
            "REDIS_URL": sys.argv[4],
            "SCHEDULER": "scrapy_redis.scheduler.Scheduler",
        }
    process = AsyncCrawlerProcess(settings)
    spider = {"trafilatura": TrafilaturaSpider, "whole": WholeArticleSpider}.get(kind)
    process.crawl(
        spider or SelectorSpider, start_urls=[url], allowed_domains=[urlsplit(url).hostname]
    )
    process.start()


if __name__ == "__main__":
    main()
