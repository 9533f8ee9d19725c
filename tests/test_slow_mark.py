"""The fast tests start nothing, and the others are marked without being told."""

import socket
import subprocess
import sys

import pytest


def test_an_unmarked_test_cannot_start_a_process():
    with pytest.raises(pytest.fail.Exception, match=r"starts a process.*@pytest\.mark\.slow"):
        subprocess.run([sys.executable, "-c", ""])


def test_an_unmarked_test_cannot_start_a_server():
    with socket.socket() as server, pytest.raises(pytest.fail.Exception, match="starts a server"):
        server.bind(("127.0.0.1", 0))
        server.listen()


def test_only_the_sqlite_case_of_a_database_test_is_fast(request, cms_url):
    is_slow = request.node.get_closest_marker("slow") is not None
    assert is_slow != cms_url.startswith("sqlite")
