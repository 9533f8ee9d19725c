"""The console tells what `doctor` tells, and counts what the table holds."""

from tests.support.site import Reply, list_html


def test_a_crawl_ends_with_its_problem_in_the_readers_language(newcomer, tmp_path, site):
    def crawl(language="en"):
        sources = newcomer.get(f"/sources?lang={language}")
        return newcomer.finished(newcomer.submit(sources, "/source/crawl"))

    (tmp_path / "seeds").mkdir()
    (tmp_path / "seeds" / "news.toml").write_text(f'start_urls = ["{site.url()}"]')
    old = site.news(2)
    assert crawl().select(".banner.good")

    moved = [path.replace("news", "post") for path in old]
    for before, after in zip(old, moved, strict=True):
        site.replies[after] = site.replies.pop(before)
    site.put("/", list_html(moved))
    assert crawl().select(".banner.good")
    assert newcomer.get("/sources").texts("td.number")[:2] == ["5", "2"]

    site.replies["/"] = Reply(status=403)
    page = crawl("zh")
    [banner] = page.texts(".banner")
    assert page.texts("h1 .badge") == ["异常"] and not page.select(".banner.good")
    assert banner.startswith("网站拒绝了访问") and "请调大该采集源的抓取间隔" in banner
    assert "news（due）：完成" in page.texts(".output")[0]
    assert newcomer.get("/source?name=news").texts(".banner.warn") == [banner]
    assert "The site blocks us" in newcomer.get("/?lang=en").texts(".attention")[0]
