"""The one-file PHP client, against the real gate."""

import json
import socket
import subprocess
from pathlib import Path

import pytest

from tests.support.cli import environment
from tests.support.servers import free_port, require
from tests.support.serving import TOKEN, serving
from tests.support.site import paragraphs

FOLDER = Path(__file__).parents[2] / "integrations" / "php"
CONTENT = "\n".join(paragraphs("php", chinese=True))
transports = pytest.mark.parametrize("disabled", ["", "curl_init"], ids=["curl", "streams"])


@pytest.fixture
def served(tmp_path):
    with serving(tmp_path) as served:
        yield served


def php(code, url, token=TOKEN, disabled=""):
    """Run code that has $url, $token and $content, and return what it prints."""
    start = "[$url, $token, $content] = json_decode(stream_get_contents(STDIN));"
    options = ["-d", f"disable_functions={disabled}", "-d", "error_reporting=-1"]
    done = subprocess.run(
        [require("php", "php-cli"), *options, "-r", start + code],
        cwd=FOLDER,
        env=environment(FRESHCRAWL_GATE_URL=url, FRESHCRAWL_TOKEN=token),
        input=json.dumps([url, token, CONTENT]),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


@transports
def test_a_gbk_site_publishes_and_checks(served, disabled):
    code = """require 'FreshcrawlGate.php';
    $gate = new FreshcrawlGate("$url/", "$token\\n", 'GBK', 60);
    [$title, $content] = mb_convert_encoding(['标题', $content], 'GBK', 'UTF-8');
    echo $gate->publish($title, $content, 'https://a.example/1')['verdict'], ' ';
    echo $gate->check($title, $content)['verdict'], ' ';
    echo $gate->check($title, $content, '1')['verdict'], ' ';
    echo $gate->check($title, '')['verdict'];
    """
    assert php(code, served.url, disabled=disabled) == "new duplicate new rejected"
    assert served.service.gate.target.rows.read(1).title == "标题"


@transports
def test_no_verdict_is_null_with_the_reason(served, disabled):
    code = """require 'FreshcrawlGate.php';
    $gate = new FreshcrawlGate($url, $token, 'UTF-8', %s);
    echo json_encode($gate->check('a', 'b')), ' ', $gate->error;
    """
    assert php(code % 60, served.url, "wrong", disabled).startswith("null send the header")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        for port in (silent.getsockname()[1], free_port()):
            answer = php(code % 0.2, f"http://127.0.0.1:{port}", disabled=disabled)
            assert answer.startswith("null no answer from the gate")


def test_the_example_stops_a_copy_and_saves_anything_else(served):
    save = "$_POST = ['title' => 'a', 'content' => $content]; require 'example.php';"
    assert php(save, served.url) == "Saved"
    served.request("POST", "/api/publish", {"title": "a", "content": CONTENT})
    assert php(save, served.url) == "Not saved: this is a copy of article 1"
    assert php(save, f"http://127.0.0.1:{free_port()}") == "Saved"
