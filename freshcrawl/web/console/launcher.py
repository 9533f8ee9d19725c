"""Runs `freshcrawl` with arguments from the environment, where other users cannot read them.

Settings and URLs may hold passwords, and every user of a machine can list its command lines.
"""

import json
import os

from freshcrawl.cli.main import main

VARIABLE = "CONSOLE_TASK_ARGUMENTS"

if __name__ == "__main__":
    main(["freshcrawl", *json.loads(os.environ.pop(VARIABLE))])
