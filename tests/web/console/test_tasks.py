import threading
from pathlib import Path

from tests.support.console import at_console
from tests.support.servers import free_port, wait_until
from tests.support.site import Reply, list_html


def write_source(folder, site):
    (folder / "seeds").mkdir()
    (folder / "seeds" / "news.toml").write_text(
        f'start_urls = ["{site.url()}"]\n[extract]\nauthor = ".byline"\n'
    )


def children():
    """Return the command lines of this process's tasks."""
    lists = Path("/proc/self/task").glob("*/children")
    pids = [pid for each in lists for pid in each.read_text().split()]
    lines = [Path(f"/proc/{pid}/cmdline").read_text() for pid in pids]
    return [line for line in lines if "console.launcher" in line and "forkserver" not in line]


def test_a_source_has_one_crawl_at_a_time_and_no_setting_is_on_its_command_line(tmp_path, site):
    released = threading.Event()
    site.replies["/"] = lambda hit: released.wait(30) and Reply(list_html([]))
    write_source(tmp_path, site)
    with at_console(tmp_path, USER_AGENT="hunter2") as operator:
        sources = operator.get("/sources")
        first, second = (operator.submit(sources, "/source/crawl") for _ in range(2))
        assert second.path == first.path and "no other was started" in second.text
        wait_until(lambda: any(hit.path == "/" for hit in site.hits), "the crawl's request")
        assert site.hits[-1].headers["User-Agent"] == "hunter2"
        [command_line] = children()
        assert "hunter2" not in command_line
        operator.submit(first, "/task/stop")
        released.set()
        assert operator.finished(first).texts("h1") == ["Crawl news Stopped"]
        operator.submit(sources, "/source/crawl")
    assert not children()


def test_a_crawls_counts_are_shown_even_when_it_logs_nothing(tmp_path, site):
    site.put("/", list_html([*site.news(3), "/gone"]))
    write_source(tmp_path, site)
    with at_console(tmp_path, LOG_ENABLED="0") as operator:
        page = operator.finished(operator.submit(operator.get("/sources"), "/source/crawl"))
    counts = dict(zip(page.texts(".figure dt"), page.texts(".figure dd"), strict=True))
    assert [counts[name] for name in ("Fetched", "New", "Errors")] == ["4", "3", "1"]
    assert not page.select(".output")


def test_a_commands_error_is_worded_for_each_reader(newcomer, tmp_path, site):
    write_source(tmp_path, site)
    page = newcomer.get("/source?name=news")
    (tmp_path / "seeds" / "news.toml").write_text(f'start_urls = ["{site.url()}"]\ndealy = 1')
    failed = newcomer.finished(newcomer.submit(page, "/source/crawl"))
    assert failed.texts(".banner.bad")[0].endswith("dealy: unknown key; did you mean delay?")
    [chinese] = newcomer.get(f"{failed.path}&lang=zh").texts(".banner.bad")
    assert chinese.endswith("dealy：没有这个配置项；是不是想写 delay？")


def test_a_site_with_no_article_can_be_tried_again_with_a_browser(newcomer, site):
    site.put("/", list_html([]))
    page = newcomer.finished(
        newcomer.submit(newcomer.get("/"), "/sources/add", {"url": site.url()})
    )
    assert page.select("form[action='/sources/add'] button[name=render]")
    [chinese] = newcomer.get(f"{page.path}&lang=zh").texts(".banner.bad")
    assert "浏览器渲染" in chinese


def test_a_site_that_cannot_be_added_says_why_without_its_password(newcomer):
    url = f"http://me:hunter2@127.0.0.1:{free_port()}/"
    page = newcomer.finished(newcomer.submit(newcomer.get("/"), "/sources/add", {"url": url}))
    assert "Failed" in page.texts("h1")[0] and "refused" in page.texts(".banner.bad")[0]
    assert "hunter2" not in page.body and not page.select("button[name=render]")


def test_what_is_no_address_starts_no_command(newcomer):
    for text in ("--force", "file:///tmp/x", "two words"):
        page = newcomer.submit(newcomer.get("/"), "/sources/add", {"url": text})
        assert page.status == 400 and "is not a web address" in page.text


def test_audit_cleanup_and_undo_run_one_at_a_time(operator):
    rows = operator.served.service.gate.target.rows
    before, page = rows.scan(), operator.get("/duplicates")
    audit = operator.submit(page, "/duplicates/audit")
    assert operator.submit(page, "/duplicates/cleanup").path == audit.path
    assert "Of 10 articles, 3 repeat an earlier one" in operator.finished(audit).text
    cleaned = operator.finished(operator.submit(page, "/duplicates/cleanup"))
    assert "3 rows were moved" in cleaned.text and rows.scan() == before[:7]
    undone = operator.finished(operator.submit(operator.get("/duplicates"), "/duplicates/undo"))
    assert "3 rows were put back" in undone.text and rows.scan() == before
