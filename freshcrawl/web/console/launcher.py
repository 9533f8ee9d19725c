"""Runs `freshcrawl` with arguments from the environment, where other users cannot read them.

Settings and URLs may hold passwords, and every user of a machine can list its command lines.
"""

import json
import os
import signal
import sys
import threading

from freshcrawl.cli.main import main

VARIABLE = "CONSOLE_TASK_ARGUMENTS"
SUPERVISED = "supervised"  # an argument: the standard input is a pipe that the server holds open


def _stop_with_server() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)


if __name__ == "__main__":
    if SUPERVISED in sys.argv:
        threading.Thread(target=_stop_with_server, daemon=True).start()
    main(["freshcrawl", *json.loads(os.environ.pop(VARIABLE))])
