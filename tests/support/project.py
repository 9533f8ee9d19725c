"""An operator's working folder, and the fixtures `project`, `site` and `new_site`."""

import json
import re
import sqlite3
import subprocess
import textwrap
from contextlib import closing

import pytest

from freshcrawl.frontier.page import page_id
from freshcrawl.frontier.sqlite.frontier import SqliteFrontier
from freshcrawl.urls import url_key
from tests.support.cli import command_line, environment, freshcrawl
from tests.support.site import Site

FULL_SPEED = {"DOWNLOAD_DELAY": 0, "CONCURRENT_REQUESTS_PER_DOMAIN": 8}


def summary_of(stderr):
    """Return the counts of a crawl's summary by their names."""
    return {
        name: int(n.replace(",", "")) for name, n in re.findall(r"(?m)^  (\w+) +([\d,]+)\b", stderr)
    }


class Project:
    def __init__(self, folder):
        self.folder = folder
        self.env = {}
        self.settings = dict(FULL_SPEED)
        self._processes = []

    def write(self, name, text):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text), encoding="utf-8")
        return path

    def source(self, name, site, more=""):
        """Write seeds/NAME.toml for a site."""
        self.write(f"seeds/{name}.toml", f'start_urls = ["{site.url()}"]\n{textwrap.dedent(more)}')

    def spider(self, code):
        """Install a module of the user's own spiders."""
        self.write("own_spiders.py", code)
        self.env["PYTHONDONTWRITEBYTECODE"] = "1"
        self.settings["SPIDER_MODULES"] = "freshcrawl.spiders,own_spiders"

    def run(self, *args, stdin=None, process=False):
        return freshcrawl(*args, cwd=self.folder, env=self.env, stdin=stdin, process=process)

    def json(self, *args):
        return json.loads(self.run(*args, "--json").stdout)

    def crawl_args(self, what, mode="due", **settings):
        """`what` is a Site, for the `site` spider, or a spider's name."""
        args = ["site", "-a", f"url={what.url()}"] if isinstance(what, Site) else [what]
        pairs = (self.settings | settings).items()
        return [
            "crawl",
            *args,
            "-a",
            f"mode={mode}",
            *(f"-s{name}={value}" for name, value in pairs),
        ]

    def crawl(self, what, mode="due", status=0, **settings):
        """Crawl to the end. The result has `.summary`, and is checked for status and tracebacks."""
        done = self.run(*self.crawl_args(what, mode, **settings))
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr, done.stderr
        done.summary = summary_of(done.stderr)
        return done

    def start(self, what, mode="due", **settings):
        """Start a crawl in the background. Its standard error goes to the file `process.log`."""
        log = self.folder / f"crawl-{len(self._processes)}.log"
        with log.open("w") as stderr:
            command = command_line(*self.crawl_args(what, mode, **settings))
            process = subprocess.Popen(
                command, cwd=self.folder, env=environment(**self.env), stderr=stderr
            )
        process.log = log
        self._processes.append(process)
        return process

    def rows(self):
        """Return the rows of the default CMS, by id."""
        path = self.folder / "var" / "cms.sqlite3"
        if not path.exists():
            return []
        with closing(sqlite3.connect(path, timeout=30)) as db:
            db.row_factory = sqlite3.Row
            if not db.execute("SELECT 1 FROM sqlite_master WHERE name = 'cs_article'").fetchone():
                return []
            return [dict(row) for row in db.execute("SELECT * FROM cs_article ORDER BY id")]

    def urls(self):
        return sorted(row["source_url"] for row in self.rows())

    def frontier(self):
        return closing(SqliteFrontier(self.folder / "var" / "frontier.sqlite3"))

    def page(self, site, path, source=None):
        """Return the frontier's record of a page, or None."""
        with self.frontier() as frontier:
            id = page_id(source or f"site:{site.host}", url_key(site.url(path)))
            return next(iter(frontier.pages([id])), None)

    def close(self):
        for process in self._processes:
            process.kill()
            process.wait()


@pytest.fixture
def project(tmp_path):
    with closing(Project(tmp_path)) as made:
        yield made


@pytest.fixture
def new_site():
    sites = []

    def start(**options):
        sites.append(Site(**options))
        return sites[-1]

    yield start
    for each in sites:
        each.close()


@pytest.fixture
def site(new_site):
    return new_site()
