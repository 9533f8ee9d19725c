"""`freshcrawl serve --crawl` in a process of its own."""

import re
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support.cli import environment
from tests.support.forked import start_forked
from tests.support.servers import wait_until
from tests.support.serving import TOKEN, Served


def _hurry():
    from freshcrawl.alerts import watching
    from freshcrawl.web import supervisor

    watching.CHECK_SECONDS, supervisor.TICK_SECONDS = 1.0, 0.3
    watching.SITE_PROBE_SECONDS = 3.0


@contextmanager
def unattended(folder, **variables):
    """Yield the process, with `log` and `served`. It looks for changes more often than usual."""
    log = folder / "serve.log"
    env = environment(FRESHCRAWL_TOKEN=TOKEN, **variables)
    process = start_forked(["serve", "--crawl", "--port", "0"], folder, env, log, _hurry)
    try:
        pattern = r"http://127\.0\.0\.1:(\d+)/"
        found = wait_until(lambda: log.exists() and re.search(pattern, log.read_text()), "serve")
        process.log, process.served = log, Served(int(found[1]))
        yield process
    finally:
        process.terminate()
        process.join()


def children(pid):
    """Return the command line of each process that this one has started, by its id."""
    found = {}
    for path in Path(f"/proc/{pid}/task").glob("*/children"):
        with suppress(OSError):
            for child in path.read_text().split():
                found[int(child)] = Path(f"/proc/{child}/cmdline").read_text().replace("\0", " ")
    return found


def crawls(pid):
    return {child for child, line in children(pid).items() if line.endswith("supervised crawl ")}


def is_running(pid):
    with suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False
