"""The commands that the console runs in the background.

Each is a process of its own, so that an hour's audit takes no time from pages or from the gate.
"""

import json
import os
import secrets
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from enum import StrEnum
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from scrapy.settings import BaseSettings

from freshcrawl.config.layers import PREFIX, origin
from freshcrawl.crawl.stats import REPORT_SETTING
from freshcrawl.errors import ConfigError
from freshcrawl.frontier.counts import Counts
from freshcrawl.messages import Template
from freshcrawl.messages.relay import RELAY_VARIABLE, TaskEvent, read_event
from freshcrawl.messages.translation import Language
from freshcrawl.web.console import launcher
from freshcrawl.wording import printable

MAX_RUNNING = 8  # each takes some 150 MB
_KEPT_TASKS = 30
_KEPT_LINES = 300
_LONGEST_LINE = 2000
_GRACE_SECONDS = 10

_TOO_MANY_TASKS = Template("too_many_tasks", "{n} tasks are running; wait for one to end")


class TaskKind(StrEnum):
    ADD = "add"
    PREVIEW = "preview"
    PICK = "pick"
    CRAWL = "crawl"
    RENAME = "rename"
    REMOVE = "remove"
    AUDIT = "audit"
    CLEANUP = "cleanup"
    UNDO = "undo"
    ROLLBACK = "rollback"
    ROLLBACK_PLAN = "rollback_plan"


MAINTENANCE_KINDS = (TaskKind.AUDIT, TaskKind.CLEANUP, TaskKind.UNDO, TaskKind.ROLLBACK)
"""These work on the whole table, so only one of them runs at a time."""


class TaskStatus(StrEnum):
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    STOPPED = "stopped"


class Task:
    """One command in a process of its own, and what it has reported so far.

    `subject` is what it works on, and `source` is the source that it is for. Its log is only
    shown: the result, the progress and the error arrive as events, and a crawl's counts in a file.
    """

    def __init__(
        self,
        kind: TaskKind,
        subject: str,
        source: str,
        arguments: Sequence[str],
        language: Language,
    ) -> None:
        self.id = secrets.token_hex(6)
        self.kind, self.subject, self.source = kind, subject, source
        self.status = TaskStatus.RUNNING
        self.began_at = time.time()
        self.ended_at: float | None = None
        self.progress: tuple[int, int] | None = None
        self.result: dict[str, Any] = {}
        self.error: str | None = None
        self._counts: Counts | None = None
        self._lines: deque[str] = deque(maxlen=_KEPT_LINES)
        self._is_stopping = False
        self._folder = TemporaryDirectory(prefix="freshcrawl-task-")
        self._report_file = Path(self._folder.name, "report.json")
        self._process = subprocess.Popen(
            [sys.executable, "-m", launcher.__name__, kind],
            env=task_environment(
                [*arguments, f"--set={REPORT_SETTING}={self._report_file}"], language
            ),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
            errors="replace",
        )
        self._follower = threading.Thread(target=self._follow, daemon=True)
        self._follower.start()

    @property
    def is_running(self) -> bool:
        return self.status is TaskStatus.RUNNING

    @property
    def lines(self) -> list[str]:
        """The end of its log."""
        return list(self._lines.copy())

    @property
    def counts(self) -> Counts | None:
        """What a crawl has done so far, or None if it has not reported yet."""
        return self._read_report() or self._counts

    def stop(self) -> None:
        """Ask the command to end. Asked again, it is killed, which every command survives."""
        (self._process.kill if self._is_stopping else self._process.terminate)()
        self._is_stopping = True

    def wait(self, seconds: float) -> None:
        self._follower.join(seconds)

    def _follow(self) -> None:
        with self._folder:
            with self._process as process, ThreadPoolExecutor(1) as pool:
                assert process.stdout and process.stderr
                pool.submit(self._read_events, process.stdout)
                for line in process.stderr:
                    self._lines.append(printable(line.rstrip())[:_LONGEST_LINE])
            self._counts = self._read_report()
        self.ended_at = time.time()
        if self._is_stopping:
            self.status = TaskStatus.STOPPED
        else:
            self.status = TaskStatus.FAILED if process.returncode else TaskStatus.DONE

    def _read_events(self, lines: Iterable[str]) -> None:
        for event, value in filter(None, map(read_event, lines)):
            if event is TaskEvent.PROGRESS:
                self.progress = (round(value[0]), round(value[1]))
            elif event is TaskEvent.ERROR:
                self.error = value
            elif not self.result:
                rows = value.pop("rows", [])  # a cleanup or a rollback lists every row
                if self.kind in (TaskKind.ROLLBACK, TaskKind.ROLLBACK_PLAN):
                    value["spared_rows"] = [r for r in rows if r["step"] == "spare"][:_KEPT_LINES]
                self.result = value

    def _read_report(self) -> Counts | None:
        try:
            return Counts(**json.loads(self._report_file.read_bytes())["counts"])
        except FileNotFoundError:
            return None


def task_environment(arguments: Sequence[str], language: Language) -> dict[str, str]:
    """Return a task's environment. It has no settings, since those are among the arguments."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith((PREFIX, "REDIS_URL"))}
    own = {launcher.VARIABLE: json.dumps(arguments), RELAY_VARIABLE: language.value}
    return inherited | own | {"PYTHONIOENCODING": "utf-8"}


def setting_arguments(settings: BaseSettings) -> list[str]:
    """Pass on the settings that this server was given. A task reads freshcrawl.toml itself."""
    return [
        f"--set={name}={json.dumps(value) if isinstance(value, dict) else value}"
        for name, value in settings.copy_to_dict().items()
        if origin(settings, name) in ("-s", "environment") and name != "FRESHCRAWL_TOKEN"
    ]


class TaskRunner:
    """Starts tasks within the limits, and keeps the latest ones. Threads may share it."""

    def __init__(self, settings: BaseSettings) -> None:
        # A task's log is shown on its page.
        self._settings = [*setting_arguments(settings), "--set=LOG_FILE="]
        self._lock = threading.Lock()
        self._tasks: list[Task] = []

    def latest(self) -> list[Task]:
        return self._tasks[::-1]

    def find(self, task_id: str) -> Task | None:
        return next((task for task in self.latest() if task.id == task_id), None)

    def running(self, kind: TaskKind, subject: str = "") -> Task | None:
        """Return the task that would have to end before this one could start."""
        for task in self.latest():
            is_same = (task.kind, task.subject) == (kind, subject)
            if task.is_running and (
                is_same or (kind in MAINTENANCE_KINDS and task.kind in MAINTENANCE_KINDS)
            ):
                return task
        return None

    def start(
        self,
        kind: TaskKind,
        subject: str,
        source: str,
        arguments: Sequence[str],
        language: Language = Language.EN,
    ) -> tuple[Task, bool]:
        """Run `freshcrawl ARGUMENTS`. Return its task and True, or a blocking task and False."""
        with self._lock:
            if blocking := self.running(kind, subject):
                return blocking, False
            if sum(task.is_running for task in self._tasks) >= MAX_RUNNING:
                raise ConfigError(_TOO_MANY_TASKS(n=MAX_RUNNING))
            task = Task(kind, subject, source, [*arguments, *self._settings], language)
            recent = self._tasks[-_KEPT_TASKS:]
            self._tasks = [*(t for t in self._tasks if t.is_running or t in recent), task]
            return task, True

    def close(self) -> None:
        """End every task: terminate it, and kill it if it has not ended in time."""
        for _ in range(2):
            running = [task for task in self.latest() if task.is_running]
            for task in running:
                task.stop()
            deadline = time.monotonic() + _GRACE_SECONDS
            for task in running:
                task.wait(deadline - time.monotonic())
