"""The histories and the plan that version 1 stored are read with their values, and planned from."""

import json
import sqlite3
import struct
from contextlib import closing

from freshcrawl.freshness.history import UNKNOWN_AGE, History
from freshcrawl.freshness.plan import Plan
from freshcrawl.freshness.planner import make_plan
from freshcrawl.freshness.policies import load_policy
from freshcrawl.freshness.table import PageTable
from tests.formats.interface import load_sqlite


def test_histories_and_plans_of_version_1_keep_their_values(tmp_path):
    load_sqlite(tmp_path)
    with closing(sqlite3.connect(tmp_path / "var/frontier.sqlite3")) as db:
        rows = db.execute(
            "SELECT id, section, history FROM pages WHERE history NOT NULL"
        ).fetchall()
        [note] = db.execute("SELECT value FROM notes WHERE name = 'plan'").fetchone()
    assert rows
    for *_, stored in rows:
        version, *values = struct.unpack("<Bdddf?II15fH", stored)
        assert version == 1
        assert History.from_bytes(stored) == History(*values, first_age=UNKNOWN_AGE)

    text = json.loads(note)["plan"]
    old, plan = json.loads(text), Plan.from_json(text)
    assert (plan.follow_up_strength, plan.due_after_edits) == (old["echo"], old["suspects"])
    assert (plan.stretch, plan.section_rates) == (old["stretch"], old["section_rates"])

    table = PageTable((id, section, 1.0, False, None, None, data) for id, section, data in rows)
    made = make_plan(load_policy("default"), table, None, plan.made, plan)
    assert (made.due > plan.made).all()
