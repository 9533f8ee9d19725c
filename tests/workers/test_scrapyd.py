"""Deploying a copy of the checkout to a real scrapyd that has no freshcrawl installed."""

import json
import shutil
import site
import subprocess
import sys
import sysconfig
import venv
from pathlib import Path
from urllib.parse import urlencode
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.support.cli import environment
from tests.support.databases import sql
from tests.support.farm import Farm, story_of
from tests.support.servers import free_port, wait_for_port, wait_until

ROOT = Path(__file__).parents[2]
STORIES = 12


def environment_without_freshcrawl(folder):
    """Make a virtual environment of links to every installed package but ours."""
    venv.create(folder, symlinks=True)
    packages = Path(sysconfig.get_path("purelib", "venv", {"base": folder}))
    for entry in (entry for path in site.getsitepackages() for entry in Path(path).glob("*")):
        if "freshcrawl" not in entry.name and not (packages / entry.name).exists():
            (packages / entry.name).symlink_to(entry)
    return folder / "bin" / "python"


def files_under(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


class Scrapyd:
    def __init__(self, folder):
        self.port, self.home, self.checkout = free_port(), folder / "home", folder / "checkout"
        self.python = environment_without_freshcrawl(folder / "venv")
        self.home.mkdir()
        ignored = shutil.ignore_patterns("__pycache__")
        shutil.copytree(ROOT / "freshcrawl", self.checkout / "freshcrawl", ignore=ignored)
        for name in ("setup.py", "pyproject.toml", "scrapy.cfg"):
            shutil.copy(ROOT / name, self.checkout)
        shutil.copy(ROOT / "deploy" / "scrapyd.conf", self.home)
        (self.home / "scrapyd.conf").write_text(
            (self.home / "scrapyd.conf").read_text().replace("6800", str(self.port))
        )
        (self.checkout / "scrapy.cfg").write_text(
            "[settings]\ndefault = freshcrawl.settings\n"
            f"[deploy]\nurl = http://127.0.0.1:{self.port}/\nproject = freshcrawl\n"
        )
        self.env = environment(PYTHONDONTWRITEBYTECODE=1, PYTHONPATH="")

    def ask(self, name, post=False, **fields):
        query = urlencode({"project": "freshcrawl"} | fields, doseq=True)
        url = f"http://127.0.0.1:{self.port}/{name}.json"
        request = (url, query.encode()) if post else (f"{url}?{query}",)
        with build_opener(ProxyHandler({})).open(*request) as response:
            answer = json.load(response)
        assert answer["status"] == "ok", answer
        return answer

    def deploy(self, version):
        command = [sys.executable, "-B", "-m", "scrapyd_client.deploy", "--version", version]
        done = subprocess.run(command, cwd=self.checkout, env=self.env, capture_output=True)
        assert json.loads(done.stdout or "{}").get("status") == "ok", (done.stdout, done.stderr)

    def schedule(self, spider, **arguments):
        settings = ["DOWNLOAD_DELAY=0", "CONCURRENT_REQUESTS_PER_DOMAIN=4"]
        return self.ask("schedule", True, spider=spider, setting=settings, **arguments)["jobid"]

    def finish(self, job):
        """Wait for a job to end well, and return its log."""
        wait_until(lambda: self.ask("status", job=job)["currstate"] == "finished", "the job's end")
        (log,) = (path.read_text() for path in self.home.glob(f"logs/*/*/{job}.log"))
        assert "Traceback" not in log and "Process died" not in (self.home / "log").read_text(), log
        return log

    def stories(self):
        rows = sql(f"sqlite:///{self.home}/var/cms.sqlite3", "SELECT content FROM cs_article")
        return sorted(story_of(content) for (content,) in rows)


@pytest.fixture
def scrapyd(tmp_path):
    server = Scrapyd(tmp_path)
    where = {"cwd": server.home, "env": server.env}
    probe = subprocess.run([server.python, "-c", "import freshcrawl"], capture_output=True, **where)
    assert b"No module named 'freshcrawl'" in probe.stderr
    with (server.home / "log").open("wb") as log:
        command = [server.python, "-m", "scrapyd", "--pidfile="]
        process = subprocess.Popen(command, stdout=log, stderr=log, **where)
    try:
        wait_for_port(server.port)
        yield server
    finally:
        process.terminate()
        process.wait()


@pytest.mark.slow
def test_a_deployed_source_is_crawled_cancelled_and_taken_up_after_a_redeploy(scrapyd):
    with Farm(stories=STORIES) as farm:
        farm.write_source(scrapyd.checkout)
        (scrapyd.checkout / "seeds" / "新闻.txt").write_text(farm.urls[0])
        before = files_under(scrapyd.checkout)
        scrapyd.deploy("1")
        assert files_under(scrapyd.checkout) == before
        assert {"farm", "新闻", "site", "sources"} <= set(scrapyd.ask("listspiders")["spiders"])

        farm.open.clear()
        job = scrapyd.schedule("farm", mode="watch")
        wait_until(lambda: any("/news/" in hit.path for hit in farm.hits), "the crawl to start")
        scrapyd.ask("cancel", True, job=job)
        farm.open.set()
        assert "Spider closed (shutdown)" in scrapyd.finish(job)
        assert not list(scrapyd.home.glob("var/*.lock"))

        (scrapyd.checkout / "seeds" / "新闻.txt").unlink()
        scrapyd.deploy("2")
        assert "新闻" not in scrapyd.ask("listspiders")["spiders"]
        scrapyd.finish(scrapyd.schedule("farm"))
        assert scrapyd.stories() == list(range(STORIES))
        assert {count for (_, path), count in farm.fetches().items() if path != "/"} == {1}
