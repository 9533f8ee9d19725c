"""A news site on loopback, which answers conditional requests as a real one does."""

import hashlib
import threading
import tomllib
from dataclasses import dataclass
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from typing import Any


@dataclass(frozen=True)
class Story:
    title: str
    body: tuple[str, ...]


def load_stories() -> dict[str, Story]:
    tables = tomllib.loads(files(__package__).joinpath("stories.toml").read_text("utf-8"))
    return {name: Story(table["title"], tuple(table["body"])) for name, table in tables.items()}


class NewsSite(ThreadingHTTPServer):
    def __init__(self, name: str) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.name = name
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.stories: dict[str, Story] = {}  # by path
        self.short_links: dict[str, str] = {}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *details: object) -> None:
        self.shutdown()
        self.server_close()

    def page(self, path: str) -> str | None:
        if path == "/":
            titles = {path: story.title for path, story in self.stories.items()}
            titles |= dict.fromkeys(self.short_links, "The story that readers shared most")
            links = (f'<li><a href="{path}">{escape(text)}</a>' for path, text in titles.items())
            return self._framed("Latest news", f"<ul>{''.join(links)}</ul>")
        if story := self.stories.get(path):
            text = "".join(f"<p>{escape(paragraph)}</p>" for paragraph in story.body)
            date = '<time datetime="2026-03-02T09:00:00+08:00">2026-03-02 09:00</time>'
            return self._framed(story.title, f'{date}<div class="story">{text}</div>')
        return None

    def _framed(self, title: str, main: str) -> str:
        return (
            f"<!doctype html><title>{escape(title)} | {self.name}</title>"
            f'<nav><a href="/">{self.name}</a></nav><main><h1>{escape(title)}</h1>{main}</main>'
        )


class _Handler(BaseHTTPRequestHandler):
    server: NewsSite

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        page = self.server.page(path)
        if path in self.server.short_links:
            self._answer(302, {"Location": self.server.short_links[path]})
        elif page is None:
            self._answer(404, {})
        else:
            etag = f'"{hashlib.sha256(page.encode()).hexdigest()[:16]}"'
            if self.headers["If-None-Match"] == etag:
                self._answer(304, {"ETag": etag})
            else:
                self._answer(200, {"ETag": etag, "Content-Type": "text/html; charset=utf-8"}, page)

    def _answer(self, status: int, headers: dict[str, str], page: str = "") -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(page.encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass
