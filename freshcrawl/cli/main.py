"""The `freshcrawl` program: Scrapy's commands with this project's settings, in any folder."""

import os
import sys

import freshcrawl
from freshcrawl.terminal import interrupted, silence_closed_pipe


def main(argv: list[str] | None = None) -> None:
    argv = argv or sys.argv
    try:
        try:
            sys.exit(_run(argv[1:]))
        finally:
            sys.stdout.flush()  # so that a closed pipe is met here, and not as Python exits
    except KeyboardInterrupt:
        sys.exit(interrupted())
    except BrokenPipeError:
        sys.exit(silence_closed_pipe())


def _run(arguments: list[str]) -> int:
    if arguments in (["--version"], ["-V"]):
        print(f"freshcrawl {freshcrawl.__version__}")
        return 0
    os.environ.setdefault("SCRAPY_SETTINGS_MODULE", "freshcrawl.settings")
    # As in a Scrapy checkout, so that a setting can name a policy or spiders in the working folder.
    sys.path.append(os.curdir)
    from freshcrawl.cli.cmdline import execute  # takes a second, in which Ctrl-C may come

    return execute(arguments)
