"""A made-up installation for the console's tests, screenshots and benchmark.

The verdicts are the real gate's and the due times the real planner's. The month of counts is
invented.
"""

import math
import random
import tomllib
from contextlib import closing
from dataclasses import replace
from importlib.resources import files

from freshcrawl.config.source import ScheduleTable
from freshcrawl.crawl.backoff import DAY
from freshcrawl.crawl.schedule import FRESHNESS_NOTE, PLAN_NOTE, Schedule
from freshcrawl.crawl.stats import SourceHealth
from freshcrawl.database.address import CmsConfig
from freshcrawl.dedup.article import Article
from freshcrawl.dedup.options import DedupOptions
from freshcrawl.freshness.history import Observation
from freshcrawl.freshness.plan import Plan
from freshcrawl.frontier.counts import Counts, HourlyCounts
from freshcrawl.frontier.page import Outcome, Outlinks, PageKind, PageRecord, page_id
from freshcrawl.frontier.sqlite.frontier import SqliteFrontier
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.maintenance.cleanup_plan import make_plan
from freshcrawl.urls import url_key
from tests.support.prose import html

STORIES = tomllib.loads((files("freshcrawl.demo") / "stories.toml").read_text("utf-8"))
SOURCES = ("harbour-post", "coast-courier", "chengnan-daily", "yugang-evening", "valley-weekly")
HOUR = 3600
_HISTORIES = 200  # different ones, which the pages share


def story(key, source, path=None, **changes):
    given = {"title": STORIES[key]["title"], "content": html(STORIES[key]["body"])} | changes
    return Article(url=f"https://{source}.example/news/{path or key}.html", source=source, **given)


def fill_cms(gate):
    """Leave three held articles, two skipped ones and three surplus rows."""
    for number, key in enumerate(STORIES):
        gate.publish(story(key, SOURCES[0 if number < 4 else 2]))
    for key, source, path in (("seals", 0, None), ("seals", 4, "7"), ("market", 3, "8")):
        old = story(key, SOURCES[source], path)
        gate.target.insert(Article(old.title, old.content, old.url))
    gate.indexer.reconcile()
    make_plan(gate, DedupOptions())
    ferry, library, tides = (STORIES[key]["body"] for key in ("ferry", "library", "tides"))
    later = html(ferry).replace("every forty minutes", "twice an hour").replace("sixty", "eighty")
    later += "<p>Season tickets go on sale at the harbour office next month.</p>"
    reprint = html(library).replace("图书馆", "区图书馆") + "<p>详情可到一楼服务台咨询。</p>"
    for article in (
        story("orchard", SOURCES[1]),
        story("bridge", SOURCES[3], title="【关注】" + STORIES["bridge"]["title"]),
        story("tides", SOURCES[0], content=html([*tides, "Tours begin in May."])),
        story("tides", SOURCES[1], title="Mill turns again", content=html(tides[:2])),
        story("library", SOURCES[2], "b", title="城南图书馆下月起开放夜间阅览", content=reprint),
        story("ferry", SOURCES[0], "b", title="Night ferry returns to the pier", content=later),
    ):
        gate.publish(article)


def fill_frontier(frontier, sources, pages_each):
    """Give each source its pages and a month of crawling. The second has a broken selector."""
    chance, now = random.Random(1), frontier.now()
    pages = pages_each * len(sources)
    plan = Plan("default", now / DAY - 0.02, now / DAY - 30, pages / 2, False, pages, 0.1)
    plan = replace(plan, usual_rate=0.1, freshness=0.964)
    frontier.set_state("sources", PLAN_NOTE, {"plan": plan.to_json()})
    schedule = Schedule("sources", dict.fromkeys(sources, ScheduleTable()), "default", plan.budget)
    schedule.save_settings(frontier)
    schedule.load_plan(frontier)
    lives = [
        _life(schedule, sources[0], n, chance, now) for n in range(min(_HISTORIES, pages_each))
    ]
    for place, source in enumerate(sources):
        start = _add_pages(frontier, source, pages_each, lives, chance)
        missed = {"content": 12} if place == 1 else {}
        seen = now - chance.uniform(60, 900)
        SourceHealth([start], seen, now - 30 * DAY, seen, 30, missed=missed).save(frontier, source)
    hours = [int(now // HOUR - back) * HOUR for back in range(30 * 24, -1, -1)]
    for hour in hours:
        for source in sources:
            frontier.add_hourly_counts(HourlyCounts(source, hour, _tally(hour, pages_each, chance)))
    shares = [[hour, plan.freshness - _staleness(hour, hours[-1])] for hour in hours]
    frontier.set_state("sources", FRESHNESS_NOTE, shares)


def _life(schedule, source, number, chance, now):
    """Return a page that has been visited for a month, whenever the planner asked."""
    is_list, rate = number % 25 == 0, chance.lognormvariate(-2, 1.2)
    at = now - chance.uniform(20, 30) * DAY
    page = PageRecord(
        number, source, f"https://{source}.example/news/", first_fetched_at=at, due=at
    )
    page = replace(page, kind=PageKind.LIST if is_list else PageKind.ARTICLE, tried_at=at)
    page = replace(page, weight=round(chance.lognormvariate(is_list, 0.5), 2))
    while (at := page.due) <= now:
        changed = chance.random() > math.exp(-(rate + 3 * is_list) * (at - page.tried_at) / DAY)
        seen = Observation(at / DAY, changed, links=20 * is_list, new_links=is_list * changed)
        page = replace(
            schedule.observe(page, seen),
            tried_at=at,
            outcome=Outcome.CHANGED if changed else Outcome.UNCHANGED,
            changes=(*page.changes, at)[-64:] if changed else page.changes,
        )
    return page


def _add_pages(frontier, source, count, lives, chance):
    """Return the id of the start page."""
    root, pages = f"https://{source}.example/", []
    for number in range(count):
        life = lives[number % len(lives)]
        path = f"list/{number}/" if life.kind is PageKind.LIST else f"news/{40_000 + number}.html"
        url = root + path if number else root
        due = life.due + chance.expovariate(20 / DAY) * (1 + number // len(lives))
        known = {"id": page_id(source, url_key(url)), "source": source, "url": url, "due": due}
        page = replace(life, depth=min(number, 2), referrer=root if number else None, **known)
        pages.append((page, Outlinks() if number else Outlinks.to(1)))
    frontier.restore(pages)
    return pages[0][0].id


def _tally(hour, pages, chance):
    busy = (1.2 + math.sin(2 * math.pi * (hour / DAY - 0.3))) * (
        0.6 if hour // DAY % 7 in (2, 3) else 1
    )

    def about(mean):
        return int(chance.uniform(0.3, 1.7) * mean * pages / 2000 + chance.random())

    new, updated, copies, same = (
        about(3 * busy),
        about(busy),
        about(0.7 * busy),
        about(28 + 5 * busy),
    )
    spared, fetched = int(0.85 * same), new + updated + copies + same
    return Counts(
        fetched=fetched,
        not_modified=spared,
        unchanged=same,
        bytes_fetched=(fetched - spared) * 48_000,
        bytes_saved=spared * 48_000,
        new=new,
        updated=updated,
        duplicate_hash=copies,
        held=about(0.02),
        errors=about(0.3),
    )


def _staleness(hour, last):
    days = (last - hour) / DAY
    return 0.003 * days + 0.012 * math.sin(math.pi * days) ** 2 + 0.004 * abs(math.sin(days))


def write_sources(folder, sources):
    folder.mkdir(exist_ok=True)
    for name in sources:
        text = f'start_urls = ["https://{name}.example/"]\n\n[extract]\ncontent = "div.story"\n'
        (folder / f"{name}.toml").write_text(text)


def fill(folder, pages_each=50):
    """Fill a data folder, with the source files in its `seeds`."""
    write_sources(folder / "seeds", SOURCES)
    with ArticleGate.open(CmsConfig(f"sqlite:///{folder}/cms.sqlite3")) as gate:
        fill_cms(gate)
    with closing(SqliteFrontier(folder / "frontier.sqlite3")) as frontier:
        fill_frontier(frontier, SOURCES, pages_each)
