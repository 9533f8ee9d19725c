"""What `serve --crawl` keeps running: a `watch` crawl of every source, and a sweep now and then.

Each job is a process of its own, so that none can stop another or slow the console.
"""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Self

from freshcrawl.alerts.notifier import cms_error_of, job_failure
from freshcrawl.config.seeds import RESERVED_NAMES, readable_sources
from freshcrawl.config.stores import open_frontier
from freshcrawl.crawl.job import PAUSED_STATE
from freshcrawl.errors import ConfigError, FreshcrawlError
from freshcrawl.messages import Template
from freshcrawl.messages.locale import user_language
from freshcrawl.messages.relay import TaskEvent, read_event
from freshcrawl.monitor.report import crawls_of
from freshcrawl.terminal import warn, worded
from freshcrawl.web.console import launcher
from freshcrawl.web.console.tasks import setting_arguments, task_environment
from freshcrawl.web.service import Service, stamp_of
from freshcrawl.wording import duration

logger = logging.getLogger(__name__)

TICK_SECONDS = 2.0
_GRACE_SECONDS = 20  # for the requests under way; a kill after that loses nothing
_STEADY_SECONDS = 60  # a job that has run for this long no longer counts as failing
_LONGEST_PAUSE_SECONDS = 300  # between the starts of a job that keeps failing
_LONGEST_PROBE_PAUSE_SECONDS = 60
_FRONTIER_SECONDS = 30  # how soon a pause or a new `site` crawl from the command line is noticed
# A crawl leaves out a source whose login was refused or whose category the CMS lacks, until it
# starts again.
_RENEW_SECONDS = 86400
# A sweep reads every row, so on a large table it runs less often, to stay at 0.2% of the time.
_SWEEP_SECONDS, _SWEEP_PAUSE_FACTOR = 3600, 500

_SOURCES, _SWEEP, _LIST = "crawl sources", "sweep", "list"
_WATCH = ("-a", "mode=watch")
# With this, a spider module that cannot be imported does not stop the crawl.
_BUILT_IN = "--set=SPIDER_MODULES=freshcrawl.spiders.sources,freshcrawl.spiders.site"
_ONLY_CODE = "--set=SPIDER_LOADER_CLASS=scrapy.spiderloader.SpiderLoader"
_NO_ALERTS = "--set=FRESHCRAWL_ALERTS="  # the server sends them

_KILLED = Template(
    "job_killed", "it was killed by signal {number}; check that the machine has enough memory"
)
_ENDED = Template("job_ended", "it ended with status {status}: {line}")
_STARTS_AGAIN = Template("job_starts_again", "{problem}. It starts again in {time}.")
_WAITING = Template("crawls_wait_for_cms", "Crawling waits for the CMS. {problem}")
_CMS_IS_BACK = Template("cms_is_back", "The CMS answers, and crawling goes on.")


@dataclass(frozen=True)
class _JobSpec:
    """What a job is to run. The job starts afresh whenever this changes."""

    arguments: Sequence[str]
    inputs: object  # stands for the files and settings that the command reads


class _Process:
    """A command whose log is passed on. It stops by itself if this process dies."""

    def __init__(self, arguments: Sequence[str], name: str) -> None:
        self.began_at = time.monotonic()
        self.output: list[str] = []
        """The lines of its result, which are kept only for `list`."""
        self._name = name
        self._error: str | None = None
        self._last_line = ""
        self._kill_at: float | None = None
        self._popen = subprocess.Popen(
            [sys.executable, "-m", launcher.__name__, launcher.SUPERVISED, arguments[0]],
            env=task_environment(arguments, user_language()),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
            start_new_session=True,  # Ctrl-C would reach it too, and two signals stop it uncleanly
        )
        self._follower = threading.Thread(target=self._follow, daemon=True)
        self._follower.start()

    @property
    def status(self) -> int | None:
        return self._popen.poll()

    @property
    def is_stopping(self) -> bool:
        return self._kill_at is not None

    @property
    def error(self) -> str:
        status = self.status or 0
        if status < 0:
            return _KILLED(number=-status)
        return self._error or _ENDED(status=status, line=self._last_line)

    def stop(self) -> None:
        """Ask it to end. Asked again after the grace period, it is killed."""
        if self._kill_at is None:
            self._kill_at = time.monotonic() + _GRACE_SECONDS
            self._popen.terminate()
        elif time.monotonic() > self._kill_at:
            self._popen.kill()

    def close(self) -> None:
        """Once it has ended, end whatever it left behind, such as a browser."""
        if sys.platform != "win32":
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._popen.pid, signal.SIGKILL)
        self._follower.join(TICK_SECONDS)
        assert self._popen.stdin
        self._popen.stdin.close()

    def _follow(self) -> None:
        assert self._popen.stdout and self._popen.stderr
        with (
            self._popen.stdout as results,
            self._popen.stderr as log,
            ThreadPoolExecutor(1) as pool,
        ):
            pool.submit(self._read_results, results)
            for line in log:
                self._pass_on(line)

    def _read_results(self, lines: Iterable[str]) -> None:
        for line in lines:
            if event := read_event(line):
                self._error = event[1] if event[0] is TaskEvent.ERROR else self._error
            elif self._name == _LIST:
                self.output.append(line.rstrip())
            else:
                self._pass_on(line)

    def _pass_on(self, line: str) -> None:
        if text := line.rstrip():
            self._last_line = text
            with suppress(OSError):  # a closed terminal must not block the command
                warn(f"[{self._name}] {text}")


class _Job:
    """Runs one command again and again, with growing pauses while it fails."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.process: _Process | None = None
        self.error: str | None = None
        """Why it keeps failing. One failure that a restart mends does not count."""
        self.output: list[str] = []
        self._spec: _JobSpec | None = None
        self._failures = 0
        self._start_at = 0.0

    def follow(self, spec: _JobSpec | None) -> bool:
        """Stop the process if it is outdated, and return whether a new one should start."""
        now = time.monotonic()
        if self.process and self.process.status is not None:
            self._note_end(self.process, now)
        if spec != self._spec:
            self.forget_failures()
            # An editor may save a file in several steps.
            self._start_at = now + TICK_SECONDS / 2 if self._spec else now
            self._spec = spec
            if self.process:
                self.process.stop()
        if self.process:
            age = now - self.process.began_at
            if self.process.is_stopping or age > _RENEW_SECONDS:
                self.process.stop()
            elif age > _STEADY_SECONDS and self.name != _SWEEP:
                self.forget_failures()
        return bool(spec) and not self.process and now >= self._start_at

    def start(self, settings: Sequence[str]) -> None:
        assert self._spec
        command, *own = self._spec.arguments
        try:
            self.process = _Process([command, *settings, *own, _NO_ALERTS], self.name)
        except OSError as error:
            self._note_failure(str(error), is_lasting=False)

    def forget_failures(self) -> None:
        if self._failures:
            self._failures, self.error, self._start_at = 0, None, 0.0

    def _note_end(self, process: _Process, now: float) -> None:
        self.process = None
        process.close()
        if process.is_stopping:
            return
        if process.status:
            self._note_failure(process.error, process.status == ConfigError.exit_status)
            return
        self.forget_failures()
        self.output = process.output
        if self.name == _SWEEP:
            pause = (now - process.began_at) * _SWEEP_PAUSE_FACTOR
            self._start_at = now + min(max(_SWEEP_SECONDS, pause), _RENEW_SECONDS)
        else:  # a spider may close itself, as CLOSESPIDER_PAGECOUNT does
            self._start_at = now + (
                _RENEW_SECONDS if self.name == _LIST else _LONGEST_PAUSE_SECONDS
            )

    def _note_failure(self, error: str, is_lasting: bool) -> None:
        self._failures += 1
        self.error = error if is_lasting or self._failures > 1 else None
        pause = min(_LONGEST_PAUSE_SECONDS, 4 ** (self._failures - 1))
        pause = _LONGEST_PAUSE_SECONDS if is_lasting else pause
        self._start_at = time.monotonic() + pause
        logger.warning(
            "%s", worded(_STARTS_AGAIN(problem=job_failure(self.name, error), time=duration(pause)))
        )


class Supervisor:
    """Keeps the jobs running in a thread, for as long as its `with` block lasts."""

    def __init__(self, service: Service) -> None:
        self._service = service
        self.cms_error: str | None = None
        """What the jobs are waiting for."""
        self._jobs: dict[str, _Job] = {}
        self._specs: dict[str, _JobSpec] = {}
        self._probe_at = self._probe_pause = self._read_frontier_at = 0.0
        self._probed_config = service.config
        self._files: object = None
        self._has_sources = False
        self._other_crawls: dict[str, list[str]] = {}
        self._spiders: list[str] = []
        self._woken, self._is_closing = threading.Event(), False
        self._thread = threading.Thread(target=self._supervise, name="supervisor", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self._is_closing = True
        self._woken.set()
        self._thread.join(TICK_SECONDS)  # it may be waiting for a store, and then starts nothing
        running = [job.process for job in list(self._jobs.values()) if job.process]
        while any(process.status is None for process in running):
            for process in running:
                process.stop()
            time.sleep(0.05)
        for process in running:
            process.close()

    def wake(self) -> None:
        """Look for changes at once."""
        self._read_frontier_at = 0.0
        self._woken.set()

    def note_cms_error(self, error: str) -> None:
        """Report that the CMS is down until it answers. An idle crawl would not notice."""
        if not self.cms_error:
            logger.warning("%s", worded(_WAITING(problem=error)))
        self.cms_error = error

    def errors(self) -> dict[str, str | None]:
        """Return why each job keeps failing, or None."""
        return {name: job.error for name, job in self._jobs.copy().items()}

    def problems(self) -> list[str]:
        if self.cms_error:
            return [_WAITING(problem=self.cms_error)]
        return [job_failure(name, error) for name, error in self.errors().items() if error]

    def _supervise(self) -> None:
        while not self._is_closing:
            try:
                self._step()
            except Exception:
                logger.exception("The crawls could not be looked after; this is tried again")
                self._woken.wait(_LONGEST_PROBE_PAUSE_SECONDS)
            self._woken.wait(TICK_SECONDS)
            self._woken.clear()

    def _step(self) -> None:
        self._service.refresh()
        # A new process would stop at a mistake in the settings file, so the old ones go on.
        if not self._service.settings_error:
            self._specs = self._read_specs()
        specs = self._specs
        for name in specs.keys() - self._jobs.keys():
            self._jobs[name] = _Job(name)
        due = [job for name, job in self._jobs.items() if job.follow(specs.get(name))]
        if (due or self.cms_error) and self._cms_answers():
            for job in due:
                if not self._is_closing:
                    job.start(setting_arguments(self._service.settings))

    def _read_specs(self) -> dict[str, _JobSpec]:
        revision, config = self._service.revision, self._service.config
        files = (revision, _stamps_in(config.seeds_dir, ".toml", ".txt"))
        if files != self._files:
            self._files, self._has_sources = files, False
            with suppress(ConfigError):  # which the console and the alerts report
                self._has_sources = bool(readable_sources(config.seeds))
        code = list(map(_stamps_of_module, self._service.settings.getlist("SPIDER_MODULES")))
        specs = {_SOURCES: _JobSpec(["crawl", "sources", *_WATCH, _BUILT_IN], files)}
        specs = specs if self._has_sources else {}
        cms = (config.cms_url, config.cms_profile, config.cms_prefix, config.data_dir)
        specs[_SWEEP] = _JobSpec(["sweep", "--spare-old"], cms)
        specs[_LIST] = _JobSpec(["list", _ONLY_CODE], code)
        for name, arguments in self._crawls_without_files().items():
            specs[f"crawl {name}"] = _JobSpec(["crawl", *arguments, *_WATCH], (revision, code))
        return specs

    def _crawls_without_files(self) -> dict[str, list[str]]:
        """Return the arguments for each spider and each `site` crawl that is not paused."""
        config, listing = self._service.config, self._jobs.get(_LIST)
        spiders = listing.output if listing else []
        if time.monotonic() >= self._read_frontier_at or spiders != self._spiders:
            self._read_frontier_at, self._spiders = time.monotonic() + _FRONTIER_SECONDS, spiders
            crawls = {name: [name] for name in spiders if name not in RESERVED_NAMES}
            with (
                suppress(FreshcrawlError),  # the crawls report it
                closing(open_frontier(config, self._service.settings)) as frontier,
            ):
                for name in frontier.page_counts():
                    if name in self._other_crawls and name.startswith("site:"):
                        crawls[name] = self._other_crawls[name]
                    elif name.startswith("site:"):
                        for arguments in crawls_of(frontier, config.seeds, [name]):
                            crawls[name] = [*arguments, _BUILT_IN]
                paused = frontier.sources_with_state(list(crawls), PAUSED_STATE)
                self._other_crawls = {k: v for k, v in crawls.items() if k not in paused}
        return self._other_crawls

    def _cms_answers(self) -> bool:
        """Ask before a start, since a process that only finds the CMS down costs far more."""
        config = self._service.config
        if config is self._probed_config and time.monotonic() < self._probe_at:
            return False
        self._probed_config, error = config, cms_error_of(config)
        if error:
            self.note_cms_error(error)
            self._probe_pause = min(self._probe_pause + TICK_SECONDS, _LONGEST_PROBE_PAUSE_SECONDS)
            self._probe_at = time.monotonic() + self._probe_pause
        elif self.cms_error:
            logger.warning("%s", worded(_CMS_IS_BACK()))
            self._probe_pause = self._probe_at = 0.0
            for job in self._jobs.values():
                job.forget_failures()
        self.cms_error = error
        return error is None


def _stamps_in(folder: str | Path, *endings: str) -> dict[str, object]:
    """Return the stamp of each file with such an ending. An editor's hidden files are left out."""
    try:
        with os.scandir(folder) as entries:
            return {
                each.name: stamp_of(each.path)
                for each in entries
                if each.name.lower().endswith(endings) and not each.name.startswith(".")
            }
    except OSError:
        return {}


def _stamps_of_module(name: str) -> object:
    try:
        spec = find_spec(name.strip())
    except Exception:  # it runs the code of the module's parents, and `list` reports that error
        return name
    if spec and spec.submodule_search_locations:
        folders = (top for each in spec.submodule_search_locations for top, *_ in os.walk(each))
        return [_stamps_in(each, ".py") for each in folders if not each.endswith("__pycache__")]
    return (name, stamp_of(spec.origin)) if spec and spec.origin else name
