"""The commands that the console runs in the background.

Each is a process of its own, so that an hour's audit takes no time from pages or from the gate.
"""

import json
import os
import re
import secrets
import subprocess
import sys
import threading
import time
from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from enum import StrEnum
from typing import Any

from scrapy.settings import BaseSettings

from freshcrawl.config.layers import PREFIX, origin
from freshcrawl.errors import ConfigError
from freshcrawl.web.console import launcher
from freshcrawl.wording import printable

MAX_RUNNING = 8  # each takes some 150 MB
_KEPT_TASKS = 30
_KEPT_LINES = 300
_LONGEST_LINE = 2000
_GRACE_SECONDS = 10
_SUMMARY = re.compile(r"(?m)^  (fetched|new|updated|duplicates|held|errors) +([\d,]+)")
_PROGRESS = re.compile(r"\w[\w ]*: (\d[\d,]*) of (\d[\d,]*)")


class TaskKind(StrEnum):
    ADD = "add"
    PREVIEW = "preview"
    CRAWL = "crawl"
    AUDIT = "audit"
    CLEANUP = "cleanup"
    UNDO = "undo"


MAINTENANCE_KINDS = (TaskKind.AUDIT, TaskKind.CLEANUP, TaskKind.UNDO)
"""These work on the whole table, so only one of them runs at a time."""


class TaskStatus(StrEnum):
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"
    STOPPED = "stopped"


class Task:
    """One command. `subject` is what it works on, and `source` the source that it is for."""

    def __init__(
        self, kind: TaskKind, subject: str, source: str, environment: dict[str, str]
    ) -> None:
        self.id = secrets.token_hex(6)
        self.kind, self.subject, self.source = kind, subject, source
        self.status = TaskStatus.RUNNING
        self.began_at = time.time()
        self.ended_at: float | None = None
        self.progress: tuple[int, int] | None = None
        self.result: dict[str, Any] = {}
        """The first line of JSON that it printed."""
        self._lines: deque[str] = deque(maxlen=_KEPT_LINES)
        self._is_stopping = False
        self._process = subprocess.Popen(
            [sys.executable, "-m", launcher.__name__, kind],
            env=environment,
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
        return list(self._lines.copy())

    @property
    def error(self) -> str | None:
        """The line with which a command explains its failure."""
        errors = [line for line in self.lines if line.startswith("error: ")]
        return errors[-1].removeprefix("error: ") if errors else None

    @property
    def summary(self) -> dict[str, str]:
        """The counts with which a crawl ends its output."""
        return dict(_SUMMARY.findall("\n".join(self.lines)))

    def stop(self) -> None:
        """Ask the command to end. Asked again, it is killed, which every command survives."""
        (self._process.kill if self._is_stopping else self._process.terminate)()
        self._is_stopping = True

    def wait(self, seconds: float) -> None:
        self._follower.join(seconds)

    def _follow(self) -> None:
        with self._process as process, ThreadPoolExecutor(1) as pool:
            assert process.stdout and process.stderr
            printed = pool.submit(process.stdout.read)
            for line in process.stderr:
                self._note(printable(line.rstrip())[:_LONGEST_LINE])
            self.result = _first_object(printed.result())
        self.ended_at = time.time()
        if self._is_stopping:
            self.status = TaskStatus.STOPPED
        else:
            self.status = TaskStatus.FAILED if process.returncode else TaskStatus.DONE

    def _note(self, line: str) -> None:
        if found := _PROGRESS.fullmatch(line):
            self.progress = (int(found[1].replace(",", "")), int(found[2].replace(",", "")))
        else:
            self._lines.append(line)


def _first_object(printed: str) -> dict[str, Any]:
    try:
        value: dict[str, Any] = json.loads(printed.partition("\n")[0])
    except ValueError:
        return {}
    value.pop("rows", None)  # a cleanup lists every row that it removed
    return value


class TaskRunner:
    """The latest tasks of this server. Threads may share it."""

    def __init__(self, settings: BaseSettings) -> None:
        self._settings = settings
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
        self, kind: TaskKind, subject: str, source: str, arguments: Sequence[str]
    ) -> tuple[Task, bool]:
        """Run `freshcrawl ARGUMENTS`. Return the task and True, or one in its way and False."""
        with self._lock:
            if rival := self.running(kind, subject):
                return rival, False
            if sum(task.is_running for task in self._tasks) >= MAX_RUNNING:
                raise ConfigError(f"{MAX_RUNNING} tasks are running; wait for one to end")
            task = Task(kind, subject, source, self._environment(arguments))
            recent = self._tasks[-_KEPT_TASKS:]
            self._tasks = [*(t for t in self._tasks if t.is_running or t in recent), task]
            return task, True

    def close(self) -> None:
        """End every task: first gently, and then for sure."""
        for _ in range(2):
            running = [task for task in self.latest() if task.is_running]
            for task in running:
                task.stop()
            deadline = time.monotonic() + _GRACE_SECONDS
            for task in running:
                task.wait(deadline - time.monotonic())

    def _environment(self, arguments: Sequence[str]) -> dict[str, str]:
        """Hand on the settings that this server was given. A task reads freshcrawl.toml itself."""
        given = [
            f"--set={name}={json.dumps(value) if isinstance(value, dict) else value}"
            for name, value in self._settings.copy_to_dict().items()
            if origin(self._settings, name) in ("-s", "environment") and name != "FRESHCRAWL_TOKEN"
        ]
        inherited = {k: v for k, v in os.environ.items() if not k.startswith((PREFIX, "REDIS_URL"))}
        passed = json.dumps([*arguments, *given, "--set=LOG_FILE="])  # its log is for its page
        return inherited | {launcher.VARIABLE: passed, "PYTHONIOENCODING": "utf-8"}
