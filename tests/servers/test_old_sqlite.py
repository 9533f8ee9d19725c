"""The oldest SQLite that freshcrawl accepts, and older ones."""

import sqlite3
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.cli import environment
from tests.support.servers import from_conda


@pytest.fixture
def old_library():
    """Variables that load SQLite 3.26. The system's follows, for symbols that Python links to."""
    old = from_conda("sqlite-3.26", "lib/libsqlite3.so.0")
    loaded = Path("/proc/self/maps").read_text().split()
    system = next(word for word in loaded if "/libsqlite3.so" in word)
    return {"LD_PRELOAD": f"{old} {system}"}


@pytest.mark.slow
def test_the_frontier_and_the_commands_work_with_the_oldest_sqlite(old_library, project, site):
    def python(*arguments):
        done = subprocess.run(
            [sys.executable, *arguments],
            env=environment(**old_library),
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    assert python("-c", "import sqlite3; print(sqlite3.sqlite_version)") == "3.26.0\n"
    contract = Path(__file__).parents[1] / "frontier" / "test_contract.py"
    python("-m", "pytest", "-q", "-m", "not slow", "-p", "no:cacheprovider", contract)
    paths = site.news(3)
    project.env |= old_library
    assert project.crawl(site).summary["new"] == len(paths)


@pytest.mark.parametrize("command", ["doctor", "status", "audit"])
def test_an_older_one_is_refused_with_what_to_install(project, monkeypatch, command):
    monkeypatch.setattr(sqlite3, "sqlite_version", "3.7.17")
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 7, 17))
    done = project.run(command)
    assert done.returncode == 2
    assert "SQLite 3.7.17, and freshcrawl needs 3.26 or later; install" in done.stderr
    assert not list(project.folder.rglob("*.sqlite3"))
