"""`genspider` writes a spider that runs, in a checkout or in any folder."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.cli import environment

ROOT = Path(__file__).parents[2]


def test_outside_a_checkout_it_writes_in_the_working_folder_and_the_spider_runs(project, site):
    site.news(2)
    assert project.run("genspider", "my-news", site.host).returncode == 0
    path = project.folder / "spiders/my_news.py"
    text = path.read_text()
    assert len(text.splitlines()) <= 12
    assert not (ROOT / "freshcrawl/spiders/my_news.py").exists()

    path.write_text(text.replace("# links", "links").replace("# extract", "extract"))
    project.crawl("my-news")
    assert len(project.rows()) == 2

    again = project.run("genspider", "my-news", site.host)
    assert (again.returncode, "add --force" in again.stderr) == (2, True)
    assert path.read_text() != text


@pytest.mark.slow
def test_in_a_checkout_it_writes_in_the_package_with_any_template(tmp_path):
    shutil.copytree(ROOT / "freshcrawl", tmp_path / "freshcrawl")
    shutil.copy(ROOT / "scrapy.cfg", tmp_path)

    def scrapy(*args):
        command = [sys.executable, "-m", "scrapy", *args]
        return subprocess.run(
            command, cwd=tmp_path, env=environment(), capture_output=True, text=True
        )

    scrapy("genspider", "-t", "crawl", "stock", "news.example")
    assert "CrawlSpider" in (tmp_path / "freshcrawl/spiders/stock.py").read_text()
    assert "stock" in scrapy("list").stdout.split()
    assert {"article", "basic"} <= set(scrapy("genspider", "--list").stdout.split())
    assert "a part of freshcrawl" in scrapy("genspider", "--force", "base", "a.example").stderr
    assert not (tmp_path / "freshcrawl.toml").exists()
