"""What commands print. Results go to standard output, and all other text to standard error.

A Message is printed in the user's language, and any other text as it is. JSON is always English.
"""

import json
import os
import re
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from typing import Any
from unicodedata import east_asian_width

from freshcrawl.messages import Message, Template
from freshcrawl.messages.locale import user_language
from freshcrawl.messages.relay import TaskEvent, relay
from freshcrawl.messages.translation import Language, translate
from freshcrawl.messages.words import word
from freshcrawl.wording import one_line, printable

_WARNING = Template("terminal.warning", "Warning: {problem}")
_ERROR = Template("terminal.error", "error: {problem}")
_WAS_INTERRUPTED = Template("terminal.was_interrupted", "Interrupted.")
_PROGRESS = Template("terminal.progress", "{title}: {done:,.0f} of {total:,.0f}")


_PIPE_WIDTH = 240  # a file or a pipe has no width, and a wrapped URL cannot be copied
_PROGRESS_SECONDS = 5
_INTERRUPTED = 130  # 128 + SIGINT, as shells report it
_UNBREAKABLE = re.compile(r"[（“]*(?:[\u2e80-\uffef]|[^\s\u2e80-\uffef]+)[，。；：、！？）”]* ?")


def language() -> Language:
    """Return the user's language, or English if the output's encoding cannot write it."""
    chosen = user_language()
    has_chinese = "文".encode(sys.stdout.encoding or "utf-8", "ignore") if sys.stdout else b""
    return chosen if has_chinese else Language.EN


def worded(text: str) -> str:
    """Return a message in the user's language. Do this before cutting it or joining it to text."""
    return translate(text, language()) if isinstance(text, Message) else text


def width_of(text: str) -> int:
    """Return the columns that text takes. A Chinese character takes two."""
    return len(text) + sum(east_asian_width(each) in "WF" for each in text)


def padded(text: str, width: int) -> str:
    """Return a text in the user's language, filled with spaces; in front if `width` is negative."""
    text = worded(text)
    spaces = " " * (abs(width) - width_of(text))
    return spaces + text if width < 0 else text + spaces


def wrapped(text: str, width: int) -> list[str]:
    """Return a text's lines. Chinese has no spaces, and may break between any two characters."""
    lines = [""]
    for piece in _UNBREAKABLE.findall(" ".join(text.split())):
        if lines[-1] and width_of(lines[-1] + piece.rstrip()) > width:
            lines.append("")
        lines[-1] += piece
    return [line.rstrip() for line in lines]


def say(text: str = "") -> None:
    """Print part of a command's result."""
    print(printable(worded(text)))


def warn(text: str) -> None:
    """Print something about the run that is not its result."""
    print(printable(worded(text)), file=sys.stderr)


def warn_of(problem: str) -> None:
    warn(_WARNING(problem=problem))


def report_error(problem: str) -> None:
    warn(_ERROR(problem=problem))


def right(heading: str) -> str:
    """Return the heading of a column that is aligned to the right."""
    return f">{worded(heading)}"


def silence_closed_pipe() -> int:
    """After `| head`, keep Python from complaining again as it exits. Return the exit status."""
    for stream in (sys.stdout, sys.stderr):
        try:
            stream.flush()
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
    return 1


def interrupted() -> int:
    """Say that Ctrl-C ended the command, and return the exit status for that."""
    warn(_WAS_INTERRUPTED())
    return _INTERRUPTED


def say_json(value: Any) -> None:
    """Print one line of JSON, with Chinese left readable wherever the stream can carry it."""
    if relay(TaskEvent.RESULT, value):
        return
    line = json.dumps(value, ensure_ascii=False)
    is_utf8 = (sys.stdout.encoding or "").lower().replace("-", "") == "utf8"
    print(line if is_utf8 and line.isprintable() else json.dumps(value), flush=True)


def say_table(headings: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Print rows in columns. A heading that starts with `>` is aligned to the right.

    A heading or an enum's value is translated if it is one of `messages.words`.
    """
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for heading in headings:
        is_right = heading.startswith(">")
        name = heading[1:] if is_right else heading
        table.add_column(
            worded(word(name)), justify="right" if is_right else "left", overflow="fold"
        )
    for row in rows:
        texts = (
            word(c) if isinstance(c, StrEnum) else c if isinstance(c, str) else str(c) for c in row
        )
        table.add_row(*(Text(one_line(worded(text))) for text in texts))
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
        task = bar.add_task(worded(title), total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)


def _progress_lines(title: str) -> Callable[[float, float], None]:
    reported_at = time.monotonic()

    def report(done: float, total: float) -> None:
        nonlocal reported_at
        if time.monotonic() - reported_at >= _PROGRESS_SECONDS:
            reported_at = time.monotonic()
            if not relay(TaskEvent.PROGRESS, [done, total]):
                warn(_PROGRESS(title=title, done=done, total=total))

    return report
