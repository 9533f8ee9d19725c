"""Who is working on the file, and taking over from those who no longer are."""

import secrets
import sqlite3
from abc import ABC
from contextlib import suppress
from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from freshcrawl.errors import FrontierError
from freshcrawl.frontier.base import Frontier
from freshcrawl.frontier.sqlite.lines import rank_lines
from freshcrawl.frontier.sqlite.store import Store


class Workers(Frontier, ABC):
    """A worker holds a file lock, which the system drops when it dies: nobody waits for a lease."""

    _store: Store
    _worker = ""
    _lease_seconds = 0.0
    _life: BaseFileLock | None = None

    def join(self, job: str, lease_seconds: float) -> float:
        self._leave()
        self._worker, self._lease_seconds = secrets.token_hex(8), lease_seconds
        self._life = FileLock(self._lock_path(self._worker), thread_local=False)
        try:
            self._life.acquire()
        except OSError as error:
            raise FrontierError(
                f"{self._life.lock_file}: cannot be made ({error.strerror}); "
                "check that FRESHCRAWL_DATA_DIR is writable"
            ) from None
        with self._store as db:
            self._bury_lost(db)
            now = self.now()
            running = db.execute("SELECT min(began_at) FROM workers WHERE job = ?", (job,))
            began_at: float = running.fetchone()[0] or now
            db.execute(
                "INSERT INTO workers VALUES (?, ?, ?, ?)",
                (self._worker, job, began_at, now + lease_seconds),
            )
        return began_at

    def heartbeat(self) -> bool:
        with self._store as db:
            renewed = db.execute(
                "UPDATE workers SET lost_at = ? WHERE id = ?",
                (self.now() + self._lease_seconds, self._worker),
            ).rowcount
            self._bury_lost(db)
        return bool(renewed)

    def other_workers(self) -> int:
        with self._store as db:
            self._bury_lost(db)
            others = db.execute("SELECT count(*) FROM workers WHERE id != ?", (self._worker,))
            return int(others.fetchone()[0])

    def claim(self, name: str) -> bool:
        with self._store as db:
            self._bury_lost(db)
            # Nobody would free the claim of a worker that has been given up for lost.
            db.execute(
                "INSERT OR IGNORE INTO claims SELECT ?, id FROM workers WHERE id = ?",
                (name, self._worker),
            )
            holder = db.execute("SELECT worker FROM claims WHERE name = ?", (name,)).fetchone()
        return bool(holder == (self._worker,))

    def unclaim(self, name: str) -> None:
        with self._store as db:
            db.execute("DELETE FROM claims WHERE name = ? AND worker = ?", (name, self._worker))

    def _leave(self) -> None:
        if self._life is None:
            return
        self._life.release()
        self._life = None
        with self._store as db:
            self._bury(db, self._worker)

    def _bury_lost(self, db: sqlite3.Connection) -> None:
        others = db.execute("SELECT id, lost_at FROM workers WHERE id != ?", (self._worker,))
        for worker, lost_at in others.fetchall():
            if lost_at <= self.now() or not self._is_alive(worker):
                self._bury(db, worker)

    def _is_alive(self, worker: str) -> bool:
        try:
            with FileLock(self._lock_path(worker), blocking=False):
                return False
        except (Timeout, PermissionError):  # another user's lock: its heartbeats will tell
            return True

    def _bury(self, db: sqlite3.Connection, worker: str) -> None:
        released = db.execute(
            "UPDATE queue INDEXED BY queue_leased SET worker = NULL, token = NULL "
            "WHERE worker IS NOT NULL AND worker = ? RETURNING source, host, lane",
            (worker,),
        )
        rank_lines(db, released.fetchall())
        db.execute("DELETE FROM claims WHERE worker = ?", (worker,))
        db.execute("DELETE FROM workers WHERE id = ?", (worker,))
        with suppress(OSError):
            self._lock_path(worker).unlink()

    def _lock_path(self, worker: str) -> Path:
        return self._store.path.with_name(f"{self._store.path.name}-{worker}.lock")
