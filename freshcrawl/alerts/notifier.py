"""Sends each destination what it has not been told yet, and remembers what it was told.

What concerns every worker is remembered in the frontier, under its lock. What concerns this
machine, such as a frontier that is down, is remembered in a file of the data folder.
"""

import json
import logging
import platform
import time
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Any

from filelock import FileLock
from scrapy.settings import BaseSettings

from freshcrawl.alerts.destinations import Destination
from freshcrawl.config.config import Config
from freshcrawl.config.stores import open_frontier
from freshcrawl.errors import ConfigError, FreshcrawlError
from freshcrawl.frontier.base import Frontier
from freshcrawl.messages import Template, located, message_of
from freshcrawl.messages.locale import user_language
from freshcrawl.messages.translation import translate
from freshcrawl.monitor.activity import total
from freshcrawl.monitor.report import SourceReport, source_reports
from freshcrawl.targets.probe import probe_cms
from freshcrawl.targets.sql.checks import CheckResult, Level
from freshcrawl.textfiles import write_whole
from freshcrawl.wording import one_line

logger = logging.getLogger(__name__)

_FILE = "alerts.json"
_STATE = "alerts"  # the name of the frontier's state, its lock, and the job that holds the lock
_LOCK_SECONDS = 120  # longer than a few sends that time out
_LOCK_POLL_SECONDS = 0.2
_RETRY_SECONDS, _LONGEST_RETRY_SECONDS = 60, 3600
_MAX_LINES = 12  # a phone shows no more, and WeCom takes 2,048 bytes

_BEGAN = Template("alert_began", "freshcrawl: {n} new problem", "freshcrawl: {n} new problems")
_ENDED = Template(
    "alert_ended", "freshcrawl: {n} problem has ended", "freshcrawl: {n} problems have ended"
)
_ENDED_LINE = Template("alert_ended_line", "Ended: {problem}")
_WITH_ADVICE = Template("alert_with_advice", "{problem}. {advice}")
_MORE = Template("alert_more", "And {n} more, which the console shows.")
_SENT_FROM = Template("alert_sent_from", "Sent from {folder} on {machine}")
_JOB_FAILS = Template("job_fails", "`{job}` fails: {error}")
_DIGEST = Template("digest_title", "freshcrawl: the last 24 hours")
_ALL_SOURCES = Template("digest_all_sources", "All sources")
_COUNTS = Template(
    "digest_counts",
    "{name}: {new:,} new, {updated:,} updated, {duplicates:,} duplicates, {held:,} held for "
    "review, {errors:,} failed fetches",
)
_ALL_WELL = Template("digest_all_well", "Nothing needs attention.")
_TEST = Template("alert_test_title", "freshcrawl: a test")
_TEST_BODY = Template(
    "alert_test_body", "Alerts work. You will get one when a problem begins, and one when it ends."
)
_GO_TO = Template("alerts_go_to", "they go to {destination}")
_NOT_SENT = Template("alert_not_sent", "An alert was not sent ({destination}): {cause}")


@dataclass(frozen=True)
class AlertProblem:
    text: str
    advice: str = ""

    @property
    def with_advice(self) -> str:
        return _WITH_ADVICE(problem=self.text, advice=self.advice) if self.advice else self.text


CMS_KEY = "cms"
Problems = dict[str, AlertProblem]
"""By a key that stays the same while the problem lasts, although its wording may change."""


@dataclass
class _MachineState:
    told: dict[str, dict[str, str]] = field(default_factory=dict)
    """For each destination, the text of each problem that it knows of."""
    failed_jobs: dict[str, str] = field(default_factory=dict)
    failed_sends: dict[str, dict[str, Any]] = field(default_factory=dict)
    """For each destination whose last alert failed: the `cause`, a `count` and the time `at`."""

    @classmethod
    def load(cls, config: Config) -> "_MachineState":
        try:
            return cls(**json.loads((config.data_dir / _FILE).read_bytes()))
        except (OSError, ValueError, TypeError):  # at worst, a problem is told once more
            return cls()


def destinations(config: Config) -> list[Destination]:
    return [Destination(url) for url in dict.fromkeys(config.alerts)]


def failed_sends(config: Config) -> list[str]:
    """Return a message for each destination that its last alert did not reach."""
    failed = _MachineState.load(config).failed_sends if config.alerts else {}
    return [
        _NOT_SENT(destination=each.label, cause=failed[each.id]["cause"])
        for each in destinations(config)
        if each.id in failed
    ]


def check_alerts(config: Config) -> list[CheckResult]:
    """Say for `doctor` where alerts go, and which destination does not work. It sends nothing."""
    failed, results = _MachineState.load(config).failed_sends, []
    for each in destinations(config):
        cause = failed.get(each.id, {}).get("cause")
        try:
            each.check()
        except ConfigError as error:
            cause = message_of(error)
        if cause:
            result = Level.ERROR, _NOT_SENT(destination=each.label, cause=cause)
        else:
            result = Level.OK, _GO_TO(destination=each.label)
        results.append(CheckResult(result[0], "alerts", result[1]))
    return results


def job_failure(job: str, error: str) -> str:
    return _JOB_FAILS(job=job, error=error)


def cms_error_of(config: Config) -> str | None:
    """Say why the CMS cannot be reached, or return None if it answers."""
    try:
        probe_cms(config.cms)
    except FreshcrawlError as error:
        return message_of(error)
    return None


class Notifier:
    """Makes one round of checking and sending. Any number of processes may do so at once."""

    def __init__(self, config: Config, settings: BaseSettings) -> None:
        self._config, self._settings = config, settings
        self._state = _MachineState()

    def check(
        self,
        jobs: Mapping[str, str | None],
        confirmed: Collection[str] | None = None,
        find_cms_error: Callable[[Config], str | None] | None = cms_error_of,
    ) -> set[str]:
        """Send what has changed, and return the keys of all problems.

        `jobs` gives the error of each job that has just run, or None if it had none. If `confirmed`
        is given, only the problems with those keys are announced. Without `find_cms_error` the CMS
        is not asked, and a CMS problem that was already announced stays open.
        """
        cms_error = find_cms_error(self._config) if find_cms_error else None
        problems: Problems = {CMS_KEY: AlertProblem(cms_error)} if cms_error else {}
        local: Problems = {}
        with self._machine_state() as state:
            try:
                with closing(open_frontier(self._config, self._settings)) as frontier:
                    reports = source_reports(frontier, self._config.seeds)
                    problems |= _problems_of(reports)
                    self._tell_shared(frontier, reports, problems, confirmed, bool(find_cms_error))
            except FreshcrawlError as error:
                local["frontier"] = AlertProblem(message_of(error))
            explained = bool(cms_error or local)
            for job, failure in jobs.items():
                if failure is None:
                    state.failed_jobs.pop(job, None)
                elif not (explained or any(failure in each.text for each in problems.values())):
                    state.failed_jobs[job] = self._worded(failure)
            local |= self._job_problems()
            state.told = self._tell_all(state.told, local, confirmed)
        return {*problems, *local}

    def send_test(self) -> list[tuple[Destination, str | None]]:
        """Return each destination, with the cause if the test did not reach it."""
        with self._machine_state():
            return [
                (each, self._send(each, _TEST(), [_TEST_BODY()]))
                for each in destinations(self._config)
            ]

    @contextmanager
    def _machine_state(self) -> Iterator[_MachineState]:
        path = self._config.data_path(_FILE)
        with FileLock(f"{path}.lock", timeout=_LOCK_SECONDS):
            self._state = _MachineState.load(self._config)
            before = asdict(self._state)
            try:
                yield self._state
            finally:
                if (after := asdict(self._state)) != before:
                    write_whole(path, json.dumps(after).encode())

    def _job_problems(self) -> Problems:
        failed = self._state.failed_jobs.items()
        return {f"job:{job}": AlertProblem(job_failure(job, error)) for job, error in failed}

    def _tell_shared(
        self,
        frontier: Frontier,
        reports: list[SourceReport],
        problems: Problems,
        confirmed: Collection[str] | None,
        was_cms_asked: bool,
    ) -> None:
        frontier.join(_STATE, _LOCK_SECONDS)  # closing the frontier frees the lock
        while not frontier.try_lock(_STATE):
            time.sleep(_LOCK_POLL_SECONDS)
            if not frontier.heartbeat():
                frontier.join(_STATE, _LOCK_SECONDS)
        stored = frontier.get_state("", _STATE) or {}
        for known in stored.get("told", {}).values():
            if CMS_KEY in known and not was_cms_asked:
                problems[CMS_KEY] = AlertProblem(known[CMS_KEY])
        told = self._tell_all(stored.get("told", {}), problems, confirmed)
        days = self._send_digests(
            stored.get("digests", {}), _digest(reports, problems | self._job_problems())
        )
        if (state := {"told": told, "digests": days}) != stored:
            frontier.set_state("", _STATE, state)

    def _tell_all(
        self,
        told: Mapping[str, dict[str, str]],
        problems: Problems,
        confirmed: Collection[str] | None,
    ) -> dict[str, dict[str, str]]:
        """Return what each destination knows afterwards. Another process may have others."""
        return dict(told) | {
            each.id: self._tell(each, told.get(each.id, {}), problems, confirmed)
            for each in destinations(self._config)
        }

    def _tell(
        self,
        destination: Destination,
        told: dict[str, str],
        problems: Problems,
        confirmed: Collection[str] | None,
    ) -> dict[str, str]:
        began = {
            key: problem
            for key, problem in problems.items()
            if key not in told and (confirmed is None or key in confirmed)
        }
        ended = [_ENDED_LINE(problem=text) for key, text in told.items() if key not in problems]
        if not (began or ended) or self._is_backing_off(destination):
            return told
        title = _BEGAN(n=len(began)) if began else _ENDED(n=len(ended))
        lines = [problem.with_advice for problem in began.values()] + ended
        if self._send(destination, title, lines, "warning" if began else "success"):
            return told
        lasting = {key: text for key, text in told.items() if key in problems}
        return lasting | {key: self._worded(problem.text) for key, problem in began.items()}

    def _send_digests(self, days: dict[str, str], lines: list[str]) -> dict[str, str]:
        """Send today's digest if it is due. `days` has the date of each destination's last one."""
        now, at = datetime.now(), self._config.alerts_digest
        days, today = dict(days), now.date().isoformat()
        for each in destinations(self._config) if at and now.time() >= at else ():
            is_due = days.get(each.id, "") < today and not self._is_backing_off(each)
            if is_due and not self._send(each, _DIGEST(), lines):
                days[each.id] = today
        return days

    def _is_backing_off(self, destination: Destination) -> bool:
        """Whether to wait after failures, as a mail server locks an account that keeps failing."""
        failed = self._state.failed_sends.get(destination.id)
        if not failed:
            return False
        pause = min(_RETRY_SECONDS * (2 ** (failed["count"] - 1) - 1), _LONGEST_RETRY_SECONDS)
        return bool(0 <= time.time() - failed["at"] < pause)

    def _send(
        self, destination: Destination, title: str, lines: list[str], kind: str = "info"
    ) -> str | None:
        if more := len(lines[_MAX_LINES:]):
            lines = [*lines[:_MAX_LINES], _MORE(n=more)]
        place = _SENT_FROM(folder=str(self._config.data_dir.parent), machine=platform.node())
        body = "\n\n".join(map(self._worded, [*lines, place]))
        cause = destination.send(self._worded(title), body, kind)
        earlier = self._state.failed_sends.pop(destination.id, {"count": 0})
        if cause:
            logger.warning("%s", _NOT_SENT(destination=destination.label, cause=cause))
            count = earlier["count"] + 1
            failure = {"cause": self._worded(cause), "count": count, "at": time.time()}
            self._state.failed_sends[destination.id] = failure
        return cause

    def _worded(self, text: str) -> str:
        return str(one_line(translate(text, self._config.alerts_language or user_language()), 600))


def _problems_of(reports: list[SourceReport]) -> Problems:
    return {
        f"source:{report.name}:{each.code}": AlertProblem(
            located(report.name, each.message), each.advice
        )
        for report in reports
        for each in report.problems
    }


def _digest(reports: list[SourceReport], problems: Problems) -> list[str]:
    busiest = sorted(reports, key=lambda report: -report.last_day.new)
    sources = [(report.name, report.last_day) for report in busiest]
    summed, *each = (
        _COUNTS(
            name=name,
            new=counts.new + counts.pending,
            updated=counts.updated,
            duplicates=counts.duplicates,
            held=counts.held,
            errors=counts.errors,
        )
        for name, counts in [(_ALL_SOURCES(), total(counts for _, counts in sources)), *sources]
    )
    return [summed, *([problem.text for problem in problems.values()] or [_ALL_WELL()]), *each]
