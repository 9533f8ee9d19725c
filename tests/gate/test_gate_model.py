"""Whatever sources, editors and operators do, in whatever order, the gate keeps its promises."""

import random
from contextlib import suppress
from dataclasses import replace

import pytest

from freshcrawl.database.address import CmsConfig
from freshcrawl.dedup.options import DedupOptions
from freshcrawl.errors import ConfigError
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.maintenance import cleanup, deciding, review
from freshcrawl.gate.maintenance.audit import audit
from freshcrawl.gate.maintenance.sweep import sweep
from tests.support.gates import add_by_hand, old_table, records, run, table
from tests.support.prose import article, reworded

USUAL = DedupOptions()
STEPS = 120


class World:
    def __init__(self, gate, seed):
        self.gate, self.chance, self.edited = gate, random.Random(seed), {}

    def url(self):
        return f"https://{self.chance.choice('abc')}.example/{self.chance.randrange(8)}"

    def article(self):
        chance = self.chance
        seed = chance.randrange(5)
        content = reworded(seed, chance.choice((0, 0.05, 0.25)), way=chance.randrange(2))
        url = self.url() if chance.random() < 0.9 else None
        aliases = (self.url(),) if chance.random() < 0.2 else ()
        tags = chance.choice(((), ("one",), ("two",)))
        return article(seed, url=url, content=content, aliases=aliases, tags=tags)

    def row_id(self):
        return self.chance.choice([row[0] for row in table(self.gate)] or [0])

    def publish(self):
        chance, each = self.chance, self.article()
        options = DedupOptions(
            **{name: chance.random() < 0.85 for name in ("url", "title", "content", "near")},
            deferred=chance.random() < 0.2,
            on_duplicate=chance.choice(("skip", "skip", "overwrite")),
        )
        foretold = self.gate.check(each, options)
        assert self.gate.publish(each, options).kind == foretold.kind
        if each.url:
            before = table(self.gate), records(self.gate)
            assert self.gate.publish(each, options).kind in ("unchanged", "duplicate", "review")
            assert (table(self.gate), records(self.gate)) == before

    def gone(self):
        before = len(table(self.gate))
        self.gate.report_gone(self.url())
        assert len(table(self.gate)) == before

    def paste(self):
        add_by_hand(self.gate.config.url, self.article())

    def edit(self):
        self.gate.indexer.reconcile()
        row_id, title = self.row_id(), f"Edited {self.chance.random()}"
        if run(
            self.gate,
            "UPDATE cs_article SET title = :t WHERE id = :id RETURNING id",
            t=title,
            id=row_id,
        ):
            self.edited[row_id] = title

    def delete(self):
        row_id = self.row_id()
        run(self.gate, "DELETE FROM cs_article WHERE id = :id", id=row_id)
        self.edited.pop(row_id, None)

    def sweep(self):
        before = len(table(self.gate))
        sweep(self.gate, USUAL, everything=self.chance.random() < 0.3)
        assert len(table(self.gate)) == before

    def decide(self):
        for entry in review.search(self.gate, limit=3, offset=self.chance.randrange(10)):
            review.comparison(self.gate, entry.id)
            with suppress(ConfigError):
                self.chance.choice((deciding.accept, deciding.reject))(self.gate, entry.id)
                self.edited.pop(entry.article_id, None)

    def clean(self):
        before = table(self.gate)
        assert audit(self.gate, USUAL).articles == len(before)
        if backup := cleanup.apply(self.gate, cleanup.plan(self.gate, USUAL)).backup:
            cleanup.undo(self.gate, backup)
        assert table(self.gate) == before


@pytest.mark.parametrize("seed", range(2))
def test_a_random_history_doubles_nothing_and_spares_editors_work(sqlite_url, seed):
    config = old_table(sqlite_url) if seed % 2 else CmsConfig(sqlite_url)
    with ArticleGate.open(config) as gate:
        gate.catalog.run("PRAGMA synchronous = OFF")
        world = World(gate, seed)
        steps = [world.gone, world.paste, world.edit, world.delete, world.sweep, world.decide]
        for step in world.chance.choices([*steps, world.clean, *[world.publish] * 8], k=STEPS):
            step()
            assert (
                world.edited.items() <= dict(run(gate, "SELECT id, title FROM cs_article")).items()
            )


def test_a_random_history_ends_the_same_with_a_separate_catalog(sqlite_url, tmp_path):
    shared = CmsConfig(f"sqlite:///{tmp_path}/shared.db")
    separate = replace(shared, url=sqlite_url, catalog_url=f"sqlite:///{tmp_path}/catalog.db")
    endings = []
    for config in (shared, separate):
        with ArticleGate.open(config) as gate:
            world = World(gate, 1)
            steps = [world.gone, world.paste, world.delete, world.sweep, world.decide, world.clean]
            for step in world.chance.choices([*steps, *[world.publish] * 8], k=STEPS):
                step()
            rows = run(gate, "SELECT id, title, content, tags, status FROM cs_article ORDER BY id")
            endings.append((rows, gate.catalog.run("SELECT id, row_id, reason FROM @records")))
    assert endings[0] == endings[1]
