"""Running the command line as a user does."""

import importlib
import io
import logging
import os
import subprocess
import sys
from contextlib import chdir, contextmanager
from pathlib import Path
from unittest.mock import patch

from freshcrawl.cli.main import main
from tests.support.forked import run_forked

# These start no reactor, so they can run in the test's own process and save a second of imports.
IN_PROCESS_COMMANDS = {
    "audit",
    "backfill",
    "cleanup",
    "doctor",
    "explain",
    "export",
    "frontier",
    "genspider",
    "history",
    "list",
    "pause",
    "publish",
    "remove",
    "resume",
    "review",
    "rollback",
    "settings",
    "simulate",
    "status",
    "sweep",
    "versions",
}
# Any other variable may be one that Python or a library reads as it starts.
_READ_LATE = ("FRESHCRAWL_", "REDIS_", "LANGUAGE", "PYTHONDONTWRITEBYTECODE")


def environment(**extra):
    """The caller's environment, less anything that would point a test at their own data."""
    kept = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith(("FRESHCRAWL_", "REDIS_", "SCRAPY_"))
        and not name.lower().endswith("_proxy")
    }
    return kept | {name: str(value) for name, value in extra.items()}


def command_line(*args):
    return [sys.executable, "-m", "freshcrawl", *map(str, args)]


def freshcrawl(*args, cwd, env=None, stdin=None, timeout=180, process=False):
    """Run `freshcrawl ARGS` in the folder `cwd`, and return its status and output.

    `process=True` starts a new interpreter for any command, for a test of its streams or imports.
    """
    if not process and (not args or "-h" in args or args[0] in IN_PROCESS_COMMANDS):
        return in_process(*args, cwd=cwd, env=env, stdin=stdin)
    if not process and all(name.startswith(_READ_LATE) for name in env or {}):
        return run_forked([*map(str, args)], cwd, environment(**(env or {})), stdin, timeout)
    return subprocess.run(
        command_line(*args),
        cwd=cwd,
        env=environment(**(env or {})),
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        timeout=timeout,
    )


def in_process(*args, cwd, env=None, stdin=None):
    """Call the program's `main` here, and undo what it changes in the interpreter."""
    argv, status = ["freshcrawl", *map(str, args)], 0
    given = io.BufferedReader(io.BytesIO((stdin or "").encode()))
    buffers = {"stdin": given, "stdout": io.BytesIO(), "stderr": io.BytesIO()}
    streams = {
        name: io.TextIOWrapper(buffer, "utf-8", write_through=True)
        for name, buffer in buffers.items()
    }
    with (
        chdir(cwd),
        patch.dict(os.environ, environment(**(env or {})), clear=True),
        patch.multiple(sys, argv=argv, path=list(sys.path), **streams),
        _own_logging(),
        _own_imports(Path(cwd)),
    ):
        try:
            main()
        except SystemExit as end:
            status = end.code or 0
    stdout, stderr = (buffers[name].getvalue().decode() for name in ("stdout", "stderr"))
    return subprocess.CompletedProcess(args, status, stdout, stderr)


@contextmanager
def _own_logging():
    """Restore the handlers and levels, on which `caplog` depends in later tests."""
    levels = {logger: logger.level for logger in _loggers()}
    factory = logging.getLogRecordFactory()
    try:
        with patch.object(logging.root, "handlers", []):
            yield
    finally:
        logging.captureWarnings(False)
        logging.setLogRecordFactory(factory)
        for logger in _loggers():
            if logger.level != (level := levels.get(logger, logging.NOTSET)):
                logger.setLevel(level)


def _loggers():
    named = list(logging.root.manager.loggerDict.values())
    return [logging.root, *(each for each in named if isinstance(each, logging.Logger))]


@contextmanager
def _own_imports(folder):
    """Forget the user's modules in `folder`, since another test's may have the same names."""
    before = set(sys.modules)
    importlib.invalidate_caches()
    try:
        yield
    finally:
        for name in set(sys.modules) - before:
            file = getattr(sys.modules[name], "__file__", None)
            if file and Path(file).resolve().is_relative_to(folder.resolve()):
                del sys.modules[name]
