"""A small web site on loopback that tests write, edit and watch."""

import hashlib
import random
import threading
import time
from dataclasses import dataclass, field
from email.utils import formatdate
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
_HAN = "".join(chr(code) for code in range(0x4E00, 0x9FA5) if chr(code).encode("gb2312", "ignore"))


def paragraphs(seed, count=5, chinese=False):
    """Return prose that shares no phrases with that of any other seed."""
    rng = random.Random(str(seed))

    def clause():
        if chinese:
            return "的".join("".join(rng.choices(_HAN, k=rng.randint(4, 8))) for _ in range(2))
        words = ["".join(rng.choices(_SYLLABLES, k=rng.randint(2, 4))) for _ in range(6)]
        return "the {} {} of {} was {} in {} {}".format(*words)

    def sentence():
        return (
            f"{clause()}，{clause()}。" if chinese else f"{clause()}, and {clause()}. ".capitalize()
        )

    return ["".join(sentence() for _ in range(3)).strip() for _ in range(count)]


def _anchors(links):
    return "".join(f'<li><a href="{link}">Read the story at {link}</a></li>' for link in links)


def article_html(title, body=None, links=(), head="", after=""):
    """Return an article page. The body is a list of paragraphs, made from the title if None."""
    text = "".join(f"<p>{each}</p>" for each in body or paragraphs(title, 5, not title.isascii()))
    return (
        f"<!doctype html><html><head><title>{title} - Test Site</title>{head}</head><body>"
        f'<nav><a href="/">Home</a></nav><article><h1>{title}</h1>'
        f'<div class="article">{text}</div>{after}</article>'
        f"<aside><ul>{_anchors(links)}</ul></aside></body></html>"
    )


def list_html(links, head=""):
    return (
        f"<!doctype html><html><head><title>Test Site</title>{head}</head>"
        f"<body><h1>Latest</h1><ul>{_anchors(links)}</ul></body></html>"
    )


@dataclass
class Reply:
    """A header whose value is None is left out. Validators are compared as strings."""

    body: str | bytes = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    delay: float = 0


@dataclass
class Hit:
    path: str
    headers: object
    at: float
    method: str = "GET"
    body: bytes = b""
    status: int = 0
    ended_at: float = 0


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_GET(self):
        site = self.server.site
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        hit = Hit(self.path, self.headers, time.time(), self.command, sent)
        site.hits.append(hit)
        reply = site.replies.get(self.path) or site.fallback
        reply = reply(hit) if callable(reply) else reply
        time.sleep(reply.delay or site.delay)
        headers = {"Content-Type": "text/html; charset=utf-8", **reply.headers}
        hit.status = 304 if reply.status == 200 and self._is_fresh(headers) else reply.status
        body = reply.body.encode() if isinstance(reply.body, str) else reply.body
        hit.ended_at = time.time()
        self._send(hit.status, headers, b"" if hit.status == 304 else body)

    do_POST = do_GET

    def _is_fresh(self, headers):
        for asked, given in (("If-None-Match", "ETag"), ("If-Modified-Since", "Last-Modified")):
            if asked in self.headers and headers.get(given):
                return self.headers[asked] == headers[given]
        return False

    def _send(self, status, headers, body):
        """The body is bytes, or an iterator of bytes to be sent until the client hangs up."""
        is_whole = isinstance(body, bytes)
        self.send_response(status)
        framing = {"Content-Length": len(body)} if is_whole else {"Connection": "close"}
        for name, value in (framing | headers).items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()
        for chunk in [body] if is_whole else body:
            self.wfile.write(chunk)

    def log_message(self, *args):
        pass


class _Server(ThreadingHTTPServer):
    request_queue_size = 128

    def verify_request(self, request, client_address):
        self.site.connections += 1
        return True

    def handle_error(self, request, client_address):
        pass  # crawlers are killed in mid-request on purpose


class Site:
    """`replies` maps a path to a Reply, or to a function from the Hit to one."""

    def __init__(self, tls=None):
        self.replies, self.hits = {}, []
        self.fallback = Reply("<h1>404</h1>", 404)
        self.delay = self.connections = self._edits = 0
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.site = self
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_address[1]
        self.host = f"127.0.0.1:{self.port}"
        self.origin = f"{'https' if tls else 'http'}://{self.host}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    def url(self, path="/"):
        return self.origin + path

    def put(self, path, body, **headers):
        """Serve a page with honest validators. `Content_Type=` sets Content-Type."""
        data = body.encode() if isinstance(body, str) else body
        self._edits += 1
        validators = {
            "ETag": f'"{hashlib.md5(data).hexdigest()}"',
            "Last-Modified": formatdate(time.time() - 86400 + self._edits, usegmt=True),
        }
        given = {name.replace("_", "-"): value for name, value in headers.items()}
        self.replies[path] = Reply(data, 200, validators | given)

    def redirect(self, path, target, status=301):
        self.replies[path] = Reply(b"", status, {"Location": target})

    def news(self, count, prefix="/news/"):
        """Serve a home page and so many articles, and return their paths."""
        paths = [f"{prefix}{number}.html" for number in range(1, count + 1)]
        for number, path in enumerate(paths, 1):
            title = f"Story number {number} of the day"
            self.put(path, article_html(title, paragraphs(self.url(path))))
        self.put("/", list_html(paths))
        return paths

    def take_hits(self):
        """Return the requests since the last call, less those for robots.txt."""
        hits, self.hits = self.hits, []
        return [hit for hit in hits if hit.path != "/robots.txt"]

    def close(self):
        self._server.shutdown()
        self._server.server_close()
