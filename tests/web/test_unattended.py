"""`freshcrawl serve --crawl`, through one long day."""

import os
import signal

from freshcrawl.database.address import CmsConfig
from freshcrawl.gate.gate import ArticleGate
from tests.support import prose
from tests.support.console import Operator
from tests.support.databases import MariaDB, sql
from tests.support.inboxes import SECRET, Webhook
from tests.support.servers import wait_until
from tests.support.site import Reply
from tests.support.unattended import children, crawls, is_running, unattended


def test_it_runs_by_itself_through_outages_changes_and_kills(project, new_site):
    first, second, coded, hooks = (new_site() for _ in range(4))
    first.news(3), second.news(2), coded.news(1)
    webhook = Webhook(hooks)
    project.source("first", first)
    project.write(
        "own.py",
        f"""
        from freshcrawl import ArticleSpider
        class Coded(ArticleSpider):
            name, start_urls = "coded", ["{coded.url()}"]
        """,
    )
    with MariaDB() as server:
        url = server.new_database()
        server.stop()
        project.write(
            "freshcrawl.toml",
            f"""
            cms_url = "{url}"
            alerts = "{webhook.url}"
            DOWNLOAD_DELAY = 0
            SPIDER_MODULES = ["freshcrawl.spiders", "own"]
            """,
        )

        def stored(site):
            if not sql(url, "SHOW TABLES LIKE 'cs_article'"):
                return 0
            query = "SELECT id FROM cs_article WHERE source_url LIKE :start"
            return len(sql(url, query, start=f"{site.url()}%"))

        with unattended(project.folder) as serve:
            [alert] = wait_until(webhook.take, "the alert about the CMS")
            assert "1 new problem" in alert and "The CMS database" in alert
            operator = Operator(serve.served)
            assert "Crawling waits for the CMS" in operator.log_in().text
            assert children(serve.pid) == {}

            server.start()
            wait_until(lambda: (stored(first), stored(coded)) == (3, 1), "the first crawls")
            [alert] = wait_until(webhook.take, "the end of the problem")
            assert "Ended: The CMS database" in alert

            # One new file and one broken one; the spider's process is left alone.
            before = crawls(serve.pid)
            project.write("seeds/broken.toml", "start_urls = [")
            project.source("second", second)
            wait_until(lambda: stored(second) == 2, "the new source")
            [alert] = wait_until(webhook.take, "the alert about the file")
            assert "broken: its file has a mistake" in alert
            [spider_process] = before & crawls(serve.pid)

            # "Crawl now" does all the work itself, so its page has the whole count.
            first.news(9)
            first.delay = 0.5
            task = operator.submit(operator.get("/source?name=first"), "/source/crawl")
            assert "6" in operator.finished(task).texts(".figure dd")
            assert stored(first) == 9

            coded.news(2)
            os.kill(spider_process, signal.SIGKILL)
            wait_until(lambda: stored(coded) == 2, "the crawl to start again")
            assert "killed by signal 9" in serve.log.read_text()

            # A mistake in the settings stops nothing.
            settings = (project.folder / "freshcrawl.toml").read_text()
            running = crawls(serve.pid)
            project.write("freshcrawl.toml", settings + "budget = 'x'\n")
            assert "The earlier settings stay in use" in operator.get("/").text
            assert crawls(serve.pid) == running
            project.write("freshcrawl.toml", settings)

            # A removed file is no longer crawled, and a changed one is read by its new rules.
            second.replies["/"] = Reply("", 500)
            first.delay = 0
            first.news(11)
            (project.folder / "seeds" / "second.toml").unlink()
            second.take_hits()
            project.source("first", first, "[links]\ndeny = ['/10.html']")
            wait_until(lambda: stored(first) >= 10, "the changed source")

            last = children(serve.pid)
            serve.terminate()
            serve.join()
            assert (serve.exitcode, any(map(is_running, last))) == (0, False)
        assert (stored(first), second.take_hits()) == (10, [])
    log = serve.log.read_text()
    assert "[sweep] Judged" in log and "sources (watch): stopped" in log
    assert "Traceback" not in log and SECRET not in log


def test_the_unattended_sweep_spares_the_duplicates_that_the_site_already_had(project):
    url = f"sqlite:///{project.folder}/cms.sqlite3"
    project.env["FRESHCRAWL_CMS_URL"] = url

    def add_twice(seed):
        for _ in range(2):
            statement = "INSERT INTO cs_article (title, content, status) VALUES (:title, :text, 1)"
            sql(url, statement, title=f"Story {seed}", text=prose.text(seed))

    with ArticleGate.open(CmsConfig(url)) as gate:
        add_twice(1)
        gate.check(prose.article(3))  # which indexes them, as the server's start does
    assert project.json("sweep", "--spare-old")["unpublished"] == 0
    add_twice(2)
    assert project.json("sweep", "--spare-old")["unpublished"] == 1
    assert project.json("sweep", "--all")["unpublished"] == 1
