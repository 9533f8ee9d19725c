"""An HTTP proxy before one loopback server, which fails as hosts and networks do."""

import http.client
import random
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

# These never reach the server.
BEFORE = ("reset", "429", "503")
# The server carries these out, and its answer does not arrive.
AFTER = ("drop", "cut", "502")


class Seen(NamedTuple):
    method: str
    path: str
    body: bytes


def at_random(share, seed=0):
    chance = random.Random(seed)
    return lambda seen: chance.choice(BEFORE + AFTER) if chance.random() < share else None


def once(fault, when):
    left = [fault]
    return lambda seen: left.pop() if left and when(seen) else None


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        proxy = self.server
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        proxy.seen.append(seen := Seen(self.command, self.path, body))
        if fault := proxy.fault(seen):
            proxy.faults.append(fault)
        if fault == "late":  # it arrives after the client has given up
            time.sleep(proxy.late_seconds)
        if fault == "no_login":
            del self.headers["Authorization"]
        status, headers, answer = None, [], b"<html>Error</html>"
        if fault not in (*BEFORE, "403"):
            status, headers, answer = self._forward(body)
        if fault in ("reset", "drop", "late"):
            self.close_connection = True
            proxy.dropped.set()
            return
        if fault and fault.isdecimal():
            status, headers, answer = int(fault), [("Retry-After", "0")], b"<html>Error</html>"
        self.send_response_only(status)
        for name, value in headers:
            if name.lower() not in ("connection", "content-length", "transfer-encoding"):
                self.send_header(name, value)
        self.send_header("Content-Length", len(answer))
        self.end_headers()
        self.wfile.write(answer[: len(answer) // 2] if fault == "cut" else answer)
        self.close_connection |= fault == "cut"

    do_POST = do_GET

    def _forward(self, body):
        server = http.client.HTTPConnection("127.0.0.1", self.server.upstream, timeout=60)
        server.request(self.command, self.path, body, dict(self.headers))
        with server.getresponse() as answer:
            found = answer.status, answer.getheaders(), answer.read()
        server.close()
        return found


class FaultyProxy(ThreadingHTTPServer):
    """`fault` is given each request, and names what happens to it, or returns None."""

    late_seconds = 0

    def __init__(self, upstream):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.upstream, self.host = upstream, f"127.0.0.1:{self.server_port}"
        self.fault = lambda seen: None
        self.seen, self.faults = [], []
        self.dropped = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def __exit__(self, *exception):
        self.shutdown()
        self.server_close()

    def handle_error(self, request, client_address):
        """A client that was killed has closed its connection."""
