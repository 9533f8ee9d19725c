"""Crawls that run side by side, each a process of its own."""

import itertools
import subprocess

from tests.support.cli import command_line, environment
from tests.support.databases import sql
from tests.support.farm import story_of


class Crew:
    """Starts `freshcrawl crawl` in one folder. As a context manager it kills what still runs."""

    def __init__(self, folder, **env):
        self.folder = folder
        self.env = {"FRESHCRAWL_CMS_URL": f"sqlite:///{folder}/cms.sqlite3"} | env
        self.workers = []
        self._numbers = itertools.count(1)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        for worker in self.workers:
            worker.kill()
            worker.wait()

    def start(self, spider="farm", *arguments, mode="due", **settings):
        settings = {"DOWNLOAD_DELAY": 0, "CONCURRENT_REQUESTS_PER_DOMAIN": 4} | settings
        options = [f"--set={name}={value}" for name, value in settings.items()]
        log = self.folder / f"worker-{next(self._numbers)}.log"
        with log.open("wb") as file:
            worker = subprocess.Popen(
                command_line("crawl", spider, "-a", f"mode={mode}", *arguments, *options),
                cwd=self.folder,
                env=environment(**self.env),
                stdout=file,
                stderr=file,
            )
        worker.log = log
        self.workers.append(worker)
        return worker

    @staticmethod
    def finish(*workers, timeout=120):
        """Wait for workers, which must end well."""
        for worker in workers:
            status = worker.wait(timeout)
            assert (status, "Traceback" in worker.log.read_text()) == (0, False), (
                worker.log.read_text()
            )

    def stories(self):
        """Return the number of the story in each row of the CMS, in order."""
        rows = sql(self.env["FRESHCRAWL_CMS_URL"], "SELECT content FROM cs_article")
        return sorted(story_of(content) for (content,) in rows)
