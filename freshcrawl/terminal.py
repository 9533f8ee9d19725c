"""What commands print. Results go to standard output, and all other text to standard error."""

import json
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from freshcrawl.messages.relay import TaskEvent, relay
from freshcrawl.wording import one_line, printable

_PIPE_WIDTH = 240  # a file or a pipe has no width, and a wrapped URL cannot be copied
_PROGRESS_SECONDS = 5
_INTERRUPTED = 130  # 128 + SIGINT, as shells report it


def say(text: str = "") -> None:
    """Print part of a command's result."""
    print(printable(text))


def warn(text: str) -> None:
    """Print something about the run that is not its result."""
    print(printable(text), file=sys.stderr)


def interrupted() -> int:
    """Say that Ctrl-C ended the command, and return the exit status for that."""
    warn("Interrupted.")
    return _INTERRUPTED


def say_json(value: Any) -> None:
    """Print one line of JSON, with Chinese left readable wherever the stream can carry it."""
    if relay(TaskEvent.RESULT, value):
        return
    line = json.dumps(value, ensure_ascii=False)
    is_utf8 = (sys.stdout.encoding or "").lower().replace("-", "") == "utf8"
    print(line if is_utf8 and line.isprintable() else json.dumps(value), flush=True)


def say_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print rows in columns. A heading that starts with `>` is aligned to the right."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in headings:
        right = heading.startswith(">")
        table.add_column(heading.lstrip(">"), justify="right" if right else "left", overflow="fold")
    for row in rows:
        table.add_row(*(Text(one_line(str(cell))) for cell in row))
    Console(width=None if sys.stdout.isatty() else _PIPE_WIDTH).print(table)


@contextmanager
def progress(title: str) -> Iterator[Callable[[float, float], None]]:
    """Yield a function that takes the work done and the total work, and shows them.

    A terminal gets a bar. A file or a pipe gets a line every few seconds.
    """
    if not sys.stderr.isatty():
        yield _progress_lines(title)
        return
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _progress_lines(title: str) -> Callable[[float, float], None]:
    reported_at = time.monotonic()

    def report(done: float, total: float) -> None:
        nonlocal reported_at
        if time.monotonic() - reported_at >= _PROGRESS_SECONDS:
            reported_at = time.monotonic()
            if not relay(TaskEvent.PROGRESS, [done, total]):
                warn(f"{title}: {done:,.0f} of {total:,.0f}")

    return report
