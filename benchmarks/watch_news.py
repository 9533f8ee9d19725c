"""End to end: how soon a real `watch` crawl brings a news site's corrections to the CMS.

    python -m benchmarks.watch_news [--days 14] [--day-seconds 12] [--budget 80]

Each policy crawls its own loopback copy of a small generated news site. The site and the crawl's
frontier share a compressed clock. The site sends no validators, and its home page does not show
that an article was edited, so the gain comes from the articles' dates alone.
"""

import argparse
import re
import statistics
import subprocess
import sys
import tempfile
import time
from bisect import bisect_right
from contextlib import ExitStack, closing
from datetime import UTC, datetime
from pathlib import Path

from benchmarks.early_edits import news_site
from tests.support.cli import environment
from tests.support.project import Project
from tests.support.site import Reply, Site, article_html, list_html, paragraphs

DAY = 86400
START = 1_700_000_000  # day 0; in the past, so that no date of publication is in the future
POLICIES = {"without age": "benchmarks.early_edits.AgeBlind", "`default`": "default"}
STARTUP_SECONDS = 15  # for the process to start and to fetch the archive
# Only the frontier's clock runs fast. The worker's waits are in real seconds, so it must poll.
CRAWL = """
import runpy, time
from freshcrawl.crawl import worker
from freshcrawl.frontier.sqlite.frontier import SqliteFrontier
def clock():
    seconds = time.time() - {began}
    return {start} + max(seconds, seconds * {speed})
SqliteFrontier.__init__.__defaults__ = (clock,)
worker._IDLE_POLL_SECONDS, worker._HEARTBEAT_SECONDS = 0.03, 0.5
runpy.run_module("freshcrawl", run_name="__main__")
"""


class NewsSite:
    """Serves a trace as a site, and notes when each edit reaches the CMS."""

    def __init__(self, site, project, trace, today):
        self.site, self.project, self.today = site, project, today
        self.pages = {f"/news/{number}.html": page for number, page in enumerate(trace.pages)}
        self.stored_at = {}  # by path and version
        site.replies = dict.fromkeys(self.pages, self._article) | {"/": self._home}

    def _home(self, hit):
        today = self.today()
        return Reply(list_html(path for path, page in self.pages.items() if page.born <= today))

    def _article(self, hit):
        page = self.pages[hit.path]
        version = bisect_right(page.changes, self.today())
        date = datetime.fromtimestamp(START + page.published * DAY, UTC).isoformat("T", "seconds")
        body = [*paragraphs(hit.path), f"This is the revision numbered {version} of the story."]
        head = f'<meta property="article:published_time" content="{date}">'
        return Reply(article_html(f"The story at {hit.path}", body, head=head))

    def sample(self):
        for row in self.project.rows():
            path = row["source_url"].removeprefix(self.site.origin)
            for version in range(int(re.search(r"numbered (\d+)", row["content"])[1])):
                self.stored_at.setdefault((path, version), self.today())

    def report(self, name, days):
        """An edit that never arrived counts until the end."""
        delays = [
            24 * (self.stored_at.get((path, version), days) - at)
            for path, page in self.pages.items()
            for version, at in enumerate(page.changes)
        ]
        paths = [hit.path for hit in self.site.take_hits() if hit.path in self.pages]
        old = [path for path in paths if not self.pages[path].born]
        return (
            f"| {name} | {len(self.stored_at)} of {len(delays)} "
            f"| {statistics.median(delays):.1f} h "
            f"| {len(paths) - len(set(paths))} | {len(old) - len(set(old))} |"
        )


def start_crawl(project, site, code, **settings):
    command = [sys.executable, "-c", code, *project.crawl_args(site, "watch", **settings)]
    env = environment(PYTHONPATH=str(Path(__file__).parents[1]))
    return subprocess.Popen(command, cwd=project.folder, env=env)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--days", type=int, default=14)
    parser.add_argument("--day-seconds", type=float, default=12)
    parser.add_argument("--budget", type=float, default=80, help="revisits a day")
    args = parser.parse_args()
    trace, began = news_site(days=args.days, archive=200, daily=8), time.time() + STARTUP_SECONDS
    code = CRAWL.format(began=began, start=START, speed=DAY / args.day_seconds)
    settings = {"FRESHCRAWL_BUDGET": args.budget, "FRESHCRAWL_LEASE_SECONDS": 30 * DAY}

    def today():
        return max(time.time() - began, 0) / args.day_seconds

    with ExitStack() as stack:
        sites, processes = {}, []
        for name, policy in POLICIES.items():
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            site, project = (stack.enter_context(closing(x)) for x in (Site(), Project(folder)))
            sites[name] = NewsSite(site, project, trace, today)
            process = start_crawl(project, site, code, FRESHCRAWL_POLICY=policy, **settings)
            processes.append(stack.enter_context(process))
            stack.callback(process.kill)
        while today() < args.days:
            time.sleep(0.1)
            if any(process.poll() is not None for process in processes):
                sys.exit("a crawl ended early")
            for each in sites.values():
                each.sample()
        print(
            "| policy | edits in the CMS | median delay | revisits of articles | of the archive |"
        )
        print("| --- " * 5 + "|")
        for name, each in sites.items():
            print(each.report(name, args.days))


if __name__ == "__main__":
    main()
