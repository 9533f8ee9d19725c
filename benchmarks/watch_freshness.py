"""End to end: how fresh a real `watch` crawl keeps the CMS, under `default` and under `batch`.

    python -m benchmarks.watch_freshness [--seconds 300] [--per-second 6] [--policies default batch]

Each policy crawls its own copy of a loopback site, whose pages change at the same random moments.
Staleness is sampled by comparing the rows in the CMS with the site. Pages have equal weights, and
the site sends ETags but no dates, so the gain comes from learning the rates alone.
"""

import argparse
import random
import re
import statistics
import tempfile
import time
from bisect import bisect_right
from contextlib import ExitStack, closing
from pathlib import Path

from tests.support.project import Project
from tests.support.servers import wait_until
from tests.support.site import Reply, Site, article_html, list_html, paragraphs

# Pages, and their mean seconds between changes. Folders do not give the classes away.
CLASSES = ((10, 15.0), (10, 60.0), (60, 3000.0))
SAMPLE_SECONDS = 0.25


class LiveSite:
    """A site whose pages start to change at `began`, and the crawl that follows it."""

    def __init__(self, site, project, seconds):
        self.site, self.project, self.began = site, project, float("inf")
        rng, self.changes, self.samples = random.Random(0), {}, []
        for number, gap in enumerate(gap for pages, gap in CLASSES for _ in range(pages)):
            times = [rng.expovariate(1 / gap)]
            while times[-1] < seconds:
                times.append(times[-1] + rng.expovariate(1 / gap))
            self.changes[f"/news/{number}.html"] = times
        site.replies = dict.fromkeys(self.changes, self._reply)
        site.put("/", list_html(self.changes))

    def version(self, path):
        return bisect_right(self.changes[path], time.time() - self.began)

    def _reply(self, hit):
        version = self.version(hit.path)
        body = [*paragraphs(hit.path), f"This is the revision numbered {version} of the story."]
        return Reply(article_html(f"The story at {hit.path}", body), 200, {"ETag": f'"{version}"'})

    def is_stored(self):
        return len(self.project.rows()) == len(self.changes)

    def sample(self):
        stored = {
            row["source_url"]: int(re.search(r"numbered (\d+)", row["content"])[1])
            for row in self.project.rows()
        }
        stale = [stored[self.site.url(path)] != self.version(path) for path in self.changes]
        self.samples.append(statistics.mean(stale))

    def report(self, policy, allowed):
        hits = [hit.path for hit in self.site.take_hits() if hit.at >= self.began]
        visits = iter(hits.count(path) for path in self.changes)
        by_class = [statistics.mean(next(visits) for _ in range(pages)) for pages, _ in CLASSES]
        return (
            f"| `{policy}` | {statistics.mean(self.samples):.1%} | {len(hits)} "
            f"({len(hits) / allowed:.0%}) | {', '.join(f'{each:.1f}' for each in by_class)} |"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--per-second", type=float, default=6, help="the budget")
    parser.add_argument("--policies", nargs="+", default=["default", "batch"])
    args = parser.parse_args()
    with ExitStack() as stack:
        crawls = {}
        for policy in args.policies:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            site, project = (stack.enter_context(closing(x)) for x in (Site(), Project(folder)))
            crawls[policy] = LiveSite(site, project, args.seconds)
            budget = args.per_second * 86400
            project.start(site, "watch", FRESHCRAWL_POLICY=policy, FRESHCRAWL_BUDGET=budget)
        wait_until(lambda: all(crawl.is_stored() for crawl in crawls.values()), "the first crawl")
        began = time.time()
        for crawl in crawls.values():
            crawl.began = began
        while time.time() < began + args.seconds:
            time.sleep(SAMPLE_SECONDS)
            for crawl in crawls.values():
                crawl.sample()
        print(
            "| policy | stale rows | requests (of budget) | visits to a fast, medium, slow page |"
        )
        print("| --- " * 4 + "|")
        for policy, crawl in crawls.items():
            print(crawl.report(policy, args.per_second * args.seconds))


if __name__ == "__main__":
    main()
