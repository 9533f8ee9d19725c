"""A real Redis server on loopback."""

import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
import redis

from tests.support.servers import free_port, require, wait_until

PASSWORD = "r3dis-pw"
DURABLE = ("--appendonly", "yes", "--appendfsync", "no")  # outlives a kill, and waits for no disk


class RedisServer:
    """As a context manager it starts, and is removed. It keeps nothing unless told to."""

    def __init__(self, *options):
        self.program = require("redis-server", "redis-server")
        self.options = options
        self.folder = Path(tempfile.mkdtemp(prefix="freshcrawl-redis-"))
        self.port = free_port()
        self.url = f"redis://:{PASSWORD}@127.0.0.1:{self.port}/0"
        self.client = redis.Redis.from_url(self.url)
        self.process = None

    def __enter__(self):
        try:
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)

    def start(self):
        settings = ["--bind", "127.0.0.1", "--port", str(self.port), "--requirepass", PASSWORD]
        self.process = subprocess.Popen(
            [self.program, *settings, "--save", "", "--logfile", "log", *self.options],
            cwd=self.folder,
        )
        wait_until(self._answers, "Redis to start")

    def stop(self):
        self._end(signal.SIGTERM)

    def kill(self):
        self._end(signal.SIGKILL)

    def _end(self, signal_number):
        if self.process is not None:
            self.client.close()
            self.process.send_signal(signal_number)
            self.process.wait()
            self.process = None

    def _answers(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        try:
            return self.client.ping()
        except redis.ConnectionError:
            return False


@pytest.fixture(scope="session")
def shared_redis():
    with RedisServer() as server:
        yield server


@pytest.fixture
def redis_server(shared_redis):
    """An empty server. A test that stops one starts its own: `with RedisServer() as server`."""
    shared_redis.client.flushall()
    return shared_redis
