"""Running the command line as a user does."""

import os
import subprocess
import sys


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


def freshcrawl(*args, cwd, env=None, stdin=None, timeout=180):
    """Run `freshcrawl ARGS` in the folder `cwd`, and return the finished process."""
    return subprocess.run(
        command_line(*args),
        cwd=cwd,
        env=environment(**(env or {})),
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        timeout=timeout,
    )
