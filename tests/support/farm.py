"""Generated news sites on loopback ports, which note every request as a site's owner would."""

import asyncio
import json
import random
import re
import threading
import time
import zlib
from collections import Counter
from typing import NamedTuple

_SYLLABLES = [c + v for c in "bdfgklmnprstvz" for v in "aeiou"]
_PER_LIST = 20
_MARK = re.compile(r"\bstory(\d+)mark\b")
_RULES = """
[links]
articles = ['/news/']
[extract]
title = "h1"
content = "div.article"
"""


class Hit(NamedTuple):
    at: float
    site: int
    path: str
    concurrency: int  # how many requests the site was answering then, this one included


def story_of(content):
    """Return the number of the story that a stored article tells."""
    return int(_MARK.search(content)[1])


def _words(rng, count):
    return " ".join("".join(rng.choices(_SYLLABLES, k=rng.randint(2, 4))) for _ in range(count))


def article(story, rewritten=False):
    """Return the page of a story, whose text is like no other's."""
    rng = random.Random(story)
    title = _words(rng, 6).capitalize()
    paragraphs = [f"{_words(rng, 20).capitalize()}, {_words(rng, 20)}." for _ in range(6)]
    paragraphs[2] += f" It is story{story}mark."
    if rewritten:
        title, paragraphs[-1] = _words(rng, 6).capitalize(), f"{_words(rng, 40).capitalize()}."
    body = "".join(f"<p>{paragraph}</p>" for paragraph in paragraphs)
    return (
        f"<html><head><title>{title}</title></head><body><a href='/'>Home</a>"
        f"<h1>{title}</h1><div class='article'>{body}</div></body></html>"
    )


def _list_page(paths):
    items = "".join(f"<li><a href='{path}'>Go to {path}</a></li>" for path in paths)
    return f"<html><head><title>Latest</title></head><body><ul>{items}</ul></body></html>"


class Farm:
    """`stories` articles spread over `sites` ports. As a context manager it serves them.

    With `copies`, every tenth story is also on the next site word for word, every tenth is there
    rewritten, and every tenth is linked a second time with a tracking parameter.
    """

    def __init__(self, sites=1, stories=20, latency=0.0, copies=False):
        self.latency = latency
        self.hits = []
        self.pages = [{} for _ in range(sites)]
        self.urls = []
        self._busy = Counter()
        self._seen = set()
        self.open = threading.Event()
        """Clear it to leave requests for articles unanswered until it is set again."""
        self.open.set()
        for story in range(stories):
            self.pages[story % sites][f"/news/{story}.html"] = article(story)
            if copies and story % 10 in (1, 2):
                copy = article(story, rewritten=story % 10 == 2)
                self.pages[(story + 1) % sites][f"/news/copy-{story}.html"] = copy
        for pages in self.pages:
            self._add_lists(pages, copies)

    @staticmethod
    def _add_lists(pages, copies):
        links = list(pages)
        links += [f"{path}?utm_source=list" for path in links[::10]] if copies else []
        starts = range(0, len(links), _PER_LIST)
        lists = {f"/list/{at}.html": _list_page(links[at : at + _PER_LIST]) for at in starts}
        pages |= lists | {"/": _list_page(lists)}

    def write_source(self, folder, name="farm", extra=""):
        (folder / "seeds").mkdir(exist_ok=True)
        text = f"start_urls = {json.dumps([url + '/' for url in self.urls])}\n{_RULES}{extra}"
        (folder / "seeds" / f"{name}.toml").write_text(text)

    def fetches(self):
        """Count the requests for each site and path, robots.txt aside."""
        return Counter((hit.site, hit.path) for hit in self.hits[:] if hit.path != "/robots.txt")

    def seen(self):
        """Return how many of the pages have been asked for."""
        return len(self._seen)

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._servers = [self._listen(site) for site in range(len(self.pages))]
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *exception):
        asyncio.run_coroutine_threadsafe(self._shut(), self._loop).result()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        self._loop.close()

    def _listen(self, site):
        start = asyncio.start_server(lambda *ends: self._serve(site, *ends), "127.0.0.1", 0)
        server = self._loop.run_until_complete(start)
        self.urls.append(f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}")
        return server

    async def _shut(self):
        for server in self._servers:
            server.close()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)

    async def _serve(self, site, reader, writer):
        try:
            while True:
                head = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1")
                writer.write(await self._answer(site, head))
        except (asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError):
            writer.close()

    async def _answer(self, site, head):
        path = head.split(" ")[1].partition("?")[0]
        self._busy[site] += 1
        self.hits.append(Hit(time.monotonic(), site, path, self._busy[site]))
        if path in self.pages[site]:
            self._seen.add((site, path))
        while path.startswith("/news/") and not self.open.is_set():
            await asyncio.sleep(0.02)
        await asyncio.sleep(self.latency)
        self._busy[site] -= 1
        body = self.pages[site].get(path, "").encode()
        etag = f'"{zlib.crc32(body)}"'
        status = "404 Not Found" if not body else "304 Not Modified" if etag in head else "200 OK"
        body = body if status == "200 OK" else b""
        headers = f"Content-Type: text/html\r\nETag: {etag}\r\nContent-Length: {len(body)}"
        return f"HTTP/1.1 {status}\r\n{headers}\r\n\r\n".encode() + body
