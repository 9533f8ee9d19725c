"""`freshcrawl serve`, and its token."""

import re
import signal
import stat
import subprocess

import pytest

from freshcrawl.errors import ConfigError, FreshcrawlError
from freshcrawl.web.app import listen
from tests.support.cli import command_line, environment
from tests.support.serving import Served, serving


@pytest.mark.slow
def test_it_listens_on_loopback_with_a_token_of_its_own_and_stops_at_ctrl_c(tmp_path):
    command = command_line("serve", "--port", 0)
    with subprocess.Popen(
        command, cwd=tmp_path, env=environment(), stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            greeting = process.stderr.readline()
            served = Served(int(re.search(r"http://127\.0\.0\.1:(\d+)/", greeting)[1]))
            path = tmp_path / "var" / "token"
            token = path.read_text().strip()
            assert served.request("POST", "/api/check", {"content": "a"})[0] == 401
            assert served.request("POST", "/api/check", {"content": "a"}, token)[0] == 200
        finally:
            process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == ("", 0)
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert str(path) in greeting
    assert token not in greeting
    with serving(path.parent, FRESHCRAWL_TOKEN=None) as again:
        assert again.service.token == token


@pytest.mark.slow
def test_an_empty_token_file_opens_nothing(tmp_path):
    (tmp_path / "token").write_text("\n")
    with (
        pytest.raises(ConfigError, match="a token is one line"),
        serving(tmp_path, FRESHCRAWL_TOKEN=None),
    ):
        pass


@pytest.mark.slow
def test_a_port_in_use_is_named():
    with listen("127.0.0.1", 0) as taken, pytest.raises(FreshcrawlError, match=r"in use.*--port"):
        listen("127.0.0.1", taken.getsockname()[1])
