import gzip
import json

import pytest

from freshcrawl.freshness.policies import POLICIES
from freshcrawl.freshness.simulation.trace import trace_lines
from tests.freshness.poisson import poisson_trace


@pytest.fixture
def traced(project):
    project.write("t.jsonl", "\n".join(trace_lines(poisson_trace([0.3, 0.01] * 20, 40))))
    return project


@pytest.mark.slow
def test_one_policy_gives_the_same_log_each_time_and_a_plot(traced):
    args = ("simulate", "t.jsonl", "--budget", 10, "--policy", "nutch")
    result = traced.json(*args, "--log", "a.jsonl", "--plot", "p.png")
    traced.run(*args, "--log", "b.jsonl.gz", process=True)  # which has another hash seed
    log = (traced.folder / "a.jsonl").read_bytes()
    assert log == gzip.decompress((traced.folder / "b.jsonl.gz").read_bytes())
    visits = [json.loads(line) for line in log.splitlines()]
    (score,) = result["policies"]
    assert (score["policy"], score["fetches"]) == ("nutch", len(visits))
    assert len(visits) == pytest.approx(400, rel=0.1)
    assert list(visits[0]) == ["t", "page"]
    assert (traced.folder / "p.png").read_bytes().startswith(b"\x89PNG")


def test_without_a_policy_a_table_compares_them_all(traced):
    table = traced.run("simulate", "t.jsonl", "--budget", 10).stdout
    assert {line.split()[0] for line in table.splitlines()[-len(POLICIES) :]} == set(POLICIES)


@pytest.mark.slow
def test_the_sample_needs_no_file_and_can_be_saved_and_piped_back(project):
    args = ("--policy", "default", "--budget", 10, "--json")
    first = project.run("simulate", "sample", *args, "--save", "s.jsonl").stdout
    again = project.run(
        "simulate", "-", *args, stdin=(project.folder / "s.jsonl").read_text(), process=True
    )
    assert again.stdout == first
    assert json.loads(first)["policies"][0]["ratio"] < 0.8


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["t.jsonl", "--policy", "best"], "choose from default, batch"),
        (["t.jsonl", "--budget", "0"], "give between 0.025 and"),
        (["t.jsonl", "--budget", "nan"], "makes no sense"),
        (["t.jsonl", "--budget", "lots"], "not a number"),
        (["t.jsonl", "--log", "t.jsonl"], "would be overwritten"),
        (["missing.jsonl"], "cannot be read"),
        (["recorded"], "no crawl has found a changed article"),
    ],
)
def test_bad_usage_gets_one_line_and_status_2(traced, args, message):
    done = traced.run("simulate", *args)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert message in done.stderr
