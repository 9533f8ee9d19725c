"""The `freshcrawl` program: Scrapy's commands with this project's settings, in any folder."""

import os
import sys

import freshcrawl
from freshcrawl.terminal import interrupted


def main(argv: list[str] | None = None) -> None:
    argv = argv or sys.argv
    if argv[1:] in (["--version"], ["-V"]):
        print(f"freshcrawl {freshcrawl.__version__}")
        return
    os.environ.setdefault("SCRAPY_SETTINGS_MODULE", "freshcrawl.settings")
    # As in a Scrapy checkout, so that a setting can name a policy or spiders in the working folder.
    sys.path.append(os.curdir)
    try:
        from freshcrawl.cli.cmdline import execute  # takes a second, in which Ctrl-C may come

        sys.exit(execute(argv[1:]))
    except KeyboardInterrupt:
        sys.exit(interrupted())
