"""What every test server needs: a program, a port and a wait."""

import os
import shutil
import socket
import time
from pathlib import Path

import pytest

# Debian keeps servers out of an ordinary user's PATH.
_SEARCH_PATH = os.pathsep.join([os.environ.get("PATH", ""), "/usr/sbin", "/usr/local/sbin"])


def missing(what, package, origin="Debian package"):
    """Skip the test on a user's machine, and fail it in CI."""
    reason = f"{what} is not installed ({origin}: {package})"
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def require(program, package):
    """Return the path of `program`, or give up on the test."""
    return shutil.which(program, path=_SEARCH_PATH) or missing(program, package)


def from_conda(environment, file):
    """Return a file of a conda-forge environment that .ci/run makes, or give up on the test."""
    path = Path("/opt", environment, file)
    return path if path.exists() else missing(path, environment, "see .ci/run")


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, what, seconds=60):
    """Poll until `condition()` is true, and return its value."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return value


def last_moment_before(condition, what, clock=time.time):
    """Wait until `condition()` is true, and return the last time at which it was seen false."""
    moments = [clock()]

    def has_happened():
        now = clock()
        return condition() or moments.append(now)

    wait_until(has_happened, what)
    return moments[-1]


def wait_for_port(port):
    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    wait_until(listening, f"a server on port {port}")
