"""`freshcrawl simulate`: replay a record of page changes under revisit policies."""

import argparse
import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from freshcrawl.cli.command import ToolCommand
from freshcrawl.errors import ConfigError
from freshcrawl.messages import Template
from freshcrawl.terminal import progress, say, say_json, say_table
from freshcrawl.wording import count, did_you_mean, duration

if TYPE_CHECKING:
    from freshcrawl.freshness.simulation.comparison import TrialResult
    from freshcrawl.freshness.simulation.trace import RecordedPage, Trace

_SIMULATING = Template("simulate.simulating", "Simulating")
_SOURCE_UNUSED = Template("simulate.source_unused", "--source goes only with `simulate recorded`")
_STDIN = Template("simulate.stdin", "standard input")
_UNREADABLE = Template(
    "simulate.unreadable", "{path}: cannot be read ({cause}); name a trace file, sample or recorded"
)
_NO_SOURCE = Template("simulate.no_source", "no source {name}; {advice}")
_BAD_BUDGET = Template(
    "simulate.bad_budget", "--budget: {text} is not a number of fetches a day, like 500"
)
_NO_FOLDER = Template(
    "simulate.no_folder", "{path}: cannot be written; name a file in a folder that exists"
)
_NAMED_TWICE = Template(
    "simulate.named_twice", "{path}: is named twice, and would be overwritten; name another"
)
_BAD_FORMAT = Template("simulate.bad_format", "{path}: end the plot's name in .{formats}")
_NO_MATPLOTLIB = Template(
    "simulate.no_matplotlib", "--plot needs Matplotlib; run {python} -m pip install matplotlib"
)
_UNWRITABLE = Template("simulate.unwritable", "{path}: cannot be written ({cause}); name another")
_ABOUT = Template(
    "simulate.about",
    "{pages} with {changes} in {span}. A budget of {budget:,.12g} a day is about one visit "
    "to each page in {revisit}.\n",
)
_NO_BUDGET = Template(
    "simulate.no_budget",
    "With no --budget, `default` spends what the pages need, which may be more or less.\n",
)


DAY = 86400
PLOTTED_BUDGETS = (0.125, 0.25, 0.5)  # as shares of the budget, which is the curve's last point
SHORT_TRACE_DAYS = 70  # ten weekly visits
IMAGE_FORMATS = ("png", "svg", "pdf", "jpg", "jpeg")


class Command(ToolCommand):
    """Replay a trace of page changes, to see how fresh each revisit policy keeps the copies.

    Try `simulate sample`, or `simulate recorded` for the changes that your own crawls found.
    """

    usage = "TRACE [--budget FETCHES_PER_DAY] [--policy NAME] [--log FILE] [--plot FILE] [--json]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add = parser.add_argument
        add("trace", metavar="TRACE", help="a file, - for standard input, sample or recorded")
        add("--budget", help="revisits a day (default: what a crawl with no budget spends)")
        add("--policy", metavar="NAME", help="the policy to replay (default: compare them all)")
        add("--log", type=Path, metavar="FILE", help="write each revisit of the policy or default")
        add("--plot", type=Path, metavar="FILE", help="draw staleness against budget")
        add("--source", metavar="NAME", help="with `recorded`, replay only this source")
        add("--save", type=Path, metavar="FILE", help="write the trace itself")
        add("--json", action="store_true", help="print the result as JSON")

    def execute(self, opts: argparse.Namespace) -> None:
        from freshcrawl.freshness.policies import POLICIES, load_policy
        from freshcrawl.freshness.simulation.comparison import Trial, check_budget, draw, run_trials
        from freshcrawl.freshness.simulation.trace import trace_lines

        names = list(POLICIES) if opts.policy is None else [load_policy(opts.policy).name]
        _check_outputs(opts)
        trace = self._trace(opts)
        budget = _budget(opts.budget, trace)
        check_budget(trace, budget)
        if opts.save:
            _write(opts.save, (f"{line}\n".encode() for line in trace_lines(trace)))
        shares = (1.0, *PLOTTED_BUDGETS) if opts.plot else (1.0,)
        # A plot compares the policies at equal budgets, and so does a trace too short for a week.
        is_set = bool(opts.budget or opts.plot) or trace.horizon < SHORT_TRACE_DAYS
        trials = [Trial(name, budget * share, is_set) for share in shares for name in names]
        with progress(_SIMULATING()) as report:
            results = run_trials(trace, trials, report)
        if opts.log:
            _write(opts.log, _log_lines(trace, results[0]))
        if opts.plot:
            _write(opts.plot, [draw(results, _image_format(opts.plot))])
        (_say_json if opts.json else _say_table)(trace, results[: len(names)])

    def _trace(self, opts: argparse.Namespace) -> "Trace":
        from freshcrawl.freshness.simulation.trace import (
            MAX_TRACE_BYTES,
            parse_trace,
            recorded_trace,
            sample_trace,
        )

        path = Path(opts.trace)
        if opts.trace == "recorded" and not path.is_file():
            return recorded_trace(self._recorded_pages(opts.source))
        if opts.source:
            raise ConfigError(_SOURCE_UNUSED())
        if opts.trace == "sample" and not path.is_file():
            return sample_trace()
        if opts.trace == "-":
            return parse_trace(sys.stdin.buffer.read(MAX_TRACE_BYTES + 1), _STDIN())
        try:
            with path.open("rb") as file:
                return parse_trace(file.read(MAX_TRACE_BYTES + 1), str(path))
        except OSError as error:
            raise ConfigError(_UNREADABLE(path=str(path), cause=str(error.strerror))) from None

    def _recorded_pages(self, source: str | None) -> "Iterator[RecordedPage]":
        from freshcrawl.config.stores import open_frontier
        from freshcrawl.freshness.history import History
        from freshcrawl.freshness.simulation.trace import RecordedPage
        from freshcrawl.frontier.page import NEVER, PageKind
        from freshcrawl.urls import section_of

        with closing(open_frontier(self.config, self.settings)) as frontier:
            sources = list(frontier.page_counts())
            if source and sources and source not in sources:
                raise ConfigError(
                    _NO_SOURCE(name=repr(source), advice=did_you_mean(source, sources))
                )
            for name in [source] if source else sources:
                for page in frontier.scan(name):
                    if page.history and page.kind is PageKind.ARTICLE and page.due != NEVER:
                        history = History.from_bytes(page.history)
                        changes = tuple(at / DAY for at in page.changes)
                        section = section_of(page.url)
                        yield RecordedPage(page.url, section, page.weight, history, changes)


def _budget(text: str | None, trace: "Trace") -> float:
    from freshcrawl.freshness.plan import USUAL_REVISIT

    if text is None:  # a short trace gets ten visits for each page
        return trace.mean_pages / min(USUAL_REVISIT, trace.horizon / 10)
    try:
        return float(text)
    except ValueError:
        raise ConfigError(_BAD_BUDGET(text=repr(text))) from None


def _check_outputs(opts: argparse.Namespace) -> None:
    """Refuse now what would otherwise fail after minutes of simulating."""
    taken = {Path(opts.trace).resolve()}
    for path in filter(None, (opts.log, opts.plot, opts.save)):
        if path.is_dir() or not path.parent.is_dir():
            raise ConfigError(_NO_FOLDER(path=str(path)))
        if path.resolve() in taken:
            raise ConfigError(_NAMED_TWICE(path=str(path)))
        taken.add(path.resolve())
    if opts.plot and _image_format(opts.plot) not in IMAGE_FORMATS:
        raise ConfigError(_BAD_FORMAT(path=str(opts.plot), formats=", .".join(IMAGE_FORMATS)))
    if opts.plot and not find_spec("matplotlib"):
        raise ConfigError(_NO_MATPLOTLIB(python=sys.executable))


def _image_format(path: Path) -> str:
    return path.suffix[1:].lower() or "png"


def _write(path: Path, chunks: Iterable[bytes]) -> None:
    import gzip

    try:
        with gzip.open(path, "wb") if path.suffix == ".gz" else path.open("wb") as file:
            file.writelines(chunks)
    except OSError as error:
        raise ConfigError(_UNWRITABLE(path=str(path), cause=str(error.strerror))) from None


def _log_lines(trace: "Trace", result: "TrialResult") -> Iterator[bytes]:
    assert result.log is not None
    names = [json.dumps(page.name) for page in trace.pages]
    for at, number in zip(result.log.times, result.log.pages, strict=True):
        yield f'{{"t": {at!r}, "page": {names[number]}}}\n'.encode()


def _say_json(trace: "Trace", results: "list[TrialResult]") -> None:
    policies = [
        {"policy": result.trial.policy, **vars(result.score), "ratio": result.score.ratio}
        for result in results
    ]
    about = {"pages": len(trace.pages), "horizon": trace.horizon, "budget": results[0].trial.budget}
    say_json({**about, "policies": policies})


def _say_table(trace: "Trace", results: "list[TrialResult]") -> None:
    budget = results[0].trial.budget
    revisit = duration(max(trace.mean_pages / budget * DAY, 1))
    changes = sum(len(page.changes) for page in trace.pages)
    say(
        _ABOUT(
            pages=count(len(trace.pages), "page"),
            changes=count(changes, "change"),
            span=duration(trace.horizon * DAY),
            budget=round(budget, 2),
            revisit=revisit,
        )
    )
    if not results[0].trial.is_budget_set and results[0].trial.policy == "default":
        say(_NO_BUDGET())
    rows = (
        (
            policy,
            f"{score.staleness:.3%}",
            "-" if score.ratio is None else f"{score.ratio:.3f}",
            f"{score.fetches:,}",
            f"{score.spent:.1%}",
            f"{score.busiest_month:.0%}",
        )
        for policy, score in sorted(
            ((r.trial.policy, r.score) for r in results), key=lambda pair: pair[1].staleness
        )
    )
    headings = ("policy", ">stale", ">÷ round-robin", ">fetches", ">of budget", ">busiest 30 days")
    say_table(headings, rows)
