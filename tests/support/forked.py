"""Running the program in a process that is forked with its modules imported.

Imports are most of the time of a small crawl, and the tests run hundreds of them.
"""

import atexit
import multiprocessing.forkserver
import os
import pkgutil
import subprocess
import sys
import tempfile
from functools import cache
from pathlib import Path
from unittest.mock import patch

import freshcrawl
from freshcrawl.cli.main import main

_LIBRARIES = [
    "__main__",
    "protego",
    "psycopg",
    "pymysql",
    "scrapy.core.downloader.handlers.http11",
    "scrapy.pipelines.files",
    "sqlalchemy.dialects.mysql",
    "sqlalchemy.dialects.postgresql",
    "sqlalchemy.dialects.sqlite",
    "twisted.internet.asyncioreactor",
]


@cache
def _context():
    modules = [each.name for each in pkgutil.walk_packages(freshcrawl.__path__, "freshcrawl.")]
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([*_LIBRARIES, *modules, __name__])
    # The program sets this before it imports Scrapy's cookie middleware, which would go online.
    with patch.dict(os.environ, TLDEXTRACT_PUBLIC_SUFFIX_LIST_URLS=""):
        multiprocessing.forkserver.ensure_running()
    return context


def run_forked(args, cwd, env, stdin, timeout):
    """Run `freshcrawl ARGS`, and return what `subprocess.run` would."""
    with tempfile.TemporaryDirectory() as folder:
        streams = [Path(folder, name) for name in ("stdin", "stdout", "stderr")]
        streams[0].write_text(stdin or "", "utf-8")
        process = _context().Process(target=_child, args=(args, cwd, env, streams))
        process.start()
        try:
            process.join(timeout)
            status = process.exitcode
        finally:
            process.kill()
            process.join()
        stdout, stderr = (each.read_text("utf-8") for each in streams[1:])
    if status is None:
        raise subprocess.TimeoutExpired(args, timeout, stdout, stderr)
    return subprocess.CompletedProcess(args, status, stdout, stderr)


def start_forked(args, cwd, env, log, prepare=None):
    """Start `freshcrawl ARGS`, which first calls `prepare`, and return its Process."""
    streams = [os.devnull, os.devnull, log]
    process = _context().Process(target=_child, args=(args, cwd, env, streams, prepare))
    process.start()
    return process


def _child(args, cwd, env, streams, prepare=None):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    for number, path in enumerate(streams):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT if number else os.O_RDONLY), number)
    sys.stdin = os.fdopen(0, encoding="utf-8", closefd=False)
    sys.argv = ["freshcrawl", *args]
    sys.dont_write_bytecode = bool(env.get("PYTHONDONTWRITEBYTECODE"))
    if prepare:
        prepare()
    try:
        main()
    finally:
        atexit._run_exitfuncs()  # which multiprocessing leaves out
