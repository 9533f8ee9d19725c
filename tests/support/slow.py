"""The `slow` mark, for tests that need a server, a browser or a subprocess.

`make test-fast` leaves these tests out. Most get the mark from their fixtures. A test that starts
a process or a server without the mark fails, so the fast tests stay fast.
"""

import multiprocessing.process
import os
import socket
import subprocess

import pytest

SLOW_FIXTURES = {
    "browser",
    "mariadb",
    "new_site",
    "newcomer",
    "operator",
    "postgresql",
    "served",
    "shared_redis",
}
# A fixture that is parametrised by the kind of store asks for its server only when it runs.
SERVER_PARAMETERS = {"mariadb", "postgresql", "redis"}

_STARTERS = [
    (subprocess.Popen, "__init__", "a process"),
    (multiprocessing.process.BaseProcess, "start", "a process"),
    (os, "fork", "a process"),
    (os, "system", "a process"),
    (socket.socket, "listen", "a server"),
]


def pytest_configure(config):
    config.addinivalue_line("markers", "slow: needs a server, a browser or a subprocess")


@pytest.hookimpl(tryfirst=True)  # before `-m` selects by the marks
def pytest_collection_modifyitems(items):
    for item in items:
        if SLOW_FIXTURES.intersection(item.fixturenames) or _has_server_parameter(item):
            item.add_marker(pytest.mark.slow)


def _has_server_parameter(item):
    values = item.callspec.params.values() if hasattr(item, "callspec") else ()
    return any(isinstance(value, str) and value in SERVER_PARAMETERS for value in values)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    with pytest.MonkeyPatch.context() as patch:
        if not item.get_closest_marker("slow"):
            for owner, name, what in _STARTERS:
                patch.setattr(owner, name, _refusal(what))
        return (yield)


def _refusal(what):
    def refuse(*args, **kwargs):
        pytest.fail(
            f"This test starts {what}, but is not marked as slow. Put @pytest.mark.slow above it, "
            "or add its fixture to SLOW_FIXTURES in tests/support/slow.py."
        )

    return refuse
