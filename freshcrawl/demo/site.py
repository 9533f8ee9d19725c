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
class DemoArticle:
    """An article of a demo site. `body` holds its paragraphs."""

    title: str
    body: tuple[str, ...]


def load_articles() -> dict[str, DemoArticle]:
    tables = tomllib.loads(files(__package__).joinpath("stories.toml").read_text("utf-8"))
    return {
        name: DemoArticle(table["title"], tuple(table["body"])) for name, table in tables.items()
    }


class NewsSite(ThreadingHTTPServer):
    """Serves `articles`, a home page that lists them, and `short_links` as redirects."""

    def __init__(self, name: str) -> None:
        super().__init__(("127.0.0.1", 0), _RequestHandler)
        self.name = name
        self.url = f"http://127.0.0.1:{self.server_port}/"
        self.articles: dict[str, DemoArticle] = {}  # by path
        self.short_links: dict[str, str] = {}
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def __exit__(self, *details: object) -> None:
        self.shutdown()
        self.server_close()

    def page(self, path: str) -> str | None:
        if path == "/":
            titles = {path: article.title for path, article in self.articles.items()}
            titles |= dict.fromkeys(self.short_links, "The story that readers shared most")
            links = (f'<li><a href="{path}">{escape(text)}</a>' for path, text in titles.items())
            return self._html("Latest news", f"<ul>{''.join(links)}</ul>")
        if article := self.articles.get(path):
            text = "".join(f"<p>{escape(paragraph)}</p>" for paragraph in article.body)
            date = '<time datetime="2026-03-02T09:00:00+08:00">2026-03-02 09:00</time>'
            return self._html(article.title, f'{date}<div class="story">{text}</div>')
        return None

    def _html(self, title: str, main: str) -> str:
        return (
            f"<!doctype html><title>{escape(title)} | {self.name}</title>"
            f'<nav><a href="/">{self.name}</a></nav><main><h1>{escape(title)}</h1>{main}</main>'
        )


class _RequestHandler(BaseHTTPRequestHandler):
    server: NewsSite

    def do_GET(self) -> None:
        path = self.path.partition("?")[0]
        page = self.server.page(path)
        if path in self.server.short_links:
            self._respond(302, {"Location": self.server.short_links[path]})
        elif page is None:
            self._respond(404, {})
        else:
            etag = f'"{hashlib.sha256(page.encode()).hexdigest()[:16]}"'
            if self.headers["If-None-Match"] == etag:
                self._respond(304, {"ETag": etag})
            else:
                self._respond(200, {"ETag": etag, "Content-Type": "text/html; charset=utf-8"}, page)

    def _respond(self, status: int, headers: dict[str, str], page: str = "") -> None:
        self.send_response(status)
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(page.encode())

    def log_message(self, format: str, *args: Any) -> None:
        pass
