"""Loading the dumps in version-1/, and serving the site from which they were crawled."""

import hashlib
import json
import os
import subprocess
import tempfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

from filelock import FileLock

from tests.support.servers import require

VERSION_1 = Path(__file__).with_name("version-1")
PORT = 28411  # part of every stored URL, and so of the page ids and the URL keys
SITE = f"http://127.0.0.1:{PORT}"
SOURCE_FILE = f'start_urls = ["{SITE}/"]\n'


def read_json(name):
    return json.loads((VERSION_1 / name).read_text("utf-8"))


STORIES = {name: SimpleNamespace(**story) for name, story in read_json("stories.json").items()}


def run_client(url, tool, *options, stdin=None):
    """Run a database's own `tool`, "client" or "dump", on the database at `url`."""
    at = urlsplit(url)
    if at.scheme == "mysql":
        program = require({"client": "mariadb", "dump": "mariadb-dump"}[tool], "mariadb-client")
        login = [f"-h{at.hostname}", f"-P{at.port}", f"-u{at.username}", at.path[1:]]
        command = [program, "--no-defaults", "--default-character-set=utf8mb4", *options, *login]
    else:
        program = require({"client": "psql", "dump": "pg_dump"}[tool], "postgresql-client")
        strict = ["-X", "-v", "ON_ERROR_STOP=1"] if tool == "client" else []
        command = [program, *strict, *options, url]
    environment = os.environ | {"MYSQL_PWD": at.password}
    done = subprocess.run(
        command, input=stdin, env=environment, capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


def load_cms(url):
    name = "mariadb.sql" if url.startswith("mysql") else "postgresql.sql"
    run_client(url, "client", stdin=(VERSION_1 / name).read_text("utf-8"))


def load_redis(client):
    for key, (kind, value) in read_json("redis.json").items():
        match kind:
            case "string":
                client.set(key, value)
            case "hash":
                client.hset(key, mapping=value)
            case "list":
                client.rpush(key, *value)
            case "set":
                client.sadd(key, *value)
            case "zset":
                client.zadd(key, value)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        body = self.server.pages.get(self.path, "").encode()
        etag = f'"{hashlib.sha256(body).hexdigest()[:16]}"'
        status = 404 if not body else 304 if self.headers["If-None-Match"] == etag else 200
        self.server.statuses[self.path] = status
        self.send_response(status)
        self.send_header("ETag", etag)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.end_headers()
        self.wfile.write(body if status == 200 else b"")

    def log_message(self, *args):
        pass


@contextmanager
def serve_site(pages):
    """Serve pages by their paths at SITE, and yield the last status of each path."""
    with (
        FileLock(Path(tempfile.gettempdir(), f"freshcrawl-port-{PORT}-{os.getuid()}.lock")),
        ThreadingHTTPServer(("127.0.0.1", PORT), _Handler) as server,
    ):
        server.pages, server.statuses = pages, {}
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server.statuses
        finally:
            server.shutdown()
