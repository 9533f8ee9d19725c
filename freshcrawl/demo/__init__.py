"""Private: `freshcrawl demo`, which runs the real `crawl` command three times on local sites."""

import os
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from freshcrawl.demo.site import DemoArticle, NewsSite, load_articles
from freshcrawl.errors import ConfigError, FreshcrawlError
from freshcrawl.messages import Template
from freshcrawl.terminal import say, worded

_FIRST = Template("demo.first", "1. The first crawl of Harbour Daily stores its five articles.")
_SECOND = Template(
    "demo.second", "2. Nothing has changed, so every page answers 304 and none is parsed."
)
_THIRD = Template(
    "demo.third",
    "3. The Daily corrects one story, reruns most of a second, and links to a third\n   "
    "through a short URL with tracking parameters. Coast Digest has two stories of\n   its "
    "own, copies one from the Daily and rewords another.",
)
_NOT_OURS = Template("demo.not_ours", "{folder} is not the demo's; move it out of the way")
_FAILED = Template("demo.failed", "a crawl of the demo failed, for the reason above")
_WHERE = Template("demo.where", "\nThe articles are in the table cs_article of {path}.")
_TO_SEE = Template(
    "demo.to_see", "To see them in the console, run this and open the address that it prints:\n"
)


_MARKER_FILE = ".freshcrawl-demo"  # only a folder that holds this is ever emptied
_REWORDINGS = (
    ("will run again", "is to sail once more"),
    ("Boats will leave", "Ferries will depart"),
    ("replaced", "renewed"),
    ("had petitioned for", "had asked for"),
    ("reviewed", "looked at again"),
)


class Demo:
    """Serves two sites, and shows a first crawl, a crawl with no change and one after edits."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._articles = load_articles()

    def run(self) -> None:
        self._empty_folder()
        with NewsSite("Harbour Daily") as daily, NewsSite("Coast Digest") as digest:
            for name in ("ferry", "orchard", "tides", "library", "bridge"):
                daily.articles[f"/news/{name}.html"] = self._articles[name]
            self._write_source("daily", daily)
            self._crawl(_FIRST(), "daily")
            self._crawl(
                _SECOND(),
                *("daily", "-a", "mode=all"),
            )
            self._edit_sites(daily, digest)
            self._write_source("digest", digest)
            self._crawl(
                _THIRD(),
                *("sources", "-a", "mode=all"),
            )
        self._print_next_steps()

    def _edit_sites(self, daily: NewsSite, digest: NewsSite) -> None:
        articles = self._articles
        correction = "Correction: pruning lessons begin in March, not in February."
        orchard = articles["orchard"]
        daily.articles["/news/orchard.html"] = replace(orchard, body=(*orchard.body, correction))
        daily.short_links["/s/1"] = "/news/bridge.html?utm_source=share"
        tides = articles["tides"]
        daily.articles["/news/mill.html"] = DemoArticle(
            "Weekend read: the tide mill", tides.body[:-1]
        )
        digest.articles = {
            "/a/101.html": articles["seals"],
            "/a/102.html": articles["market"],
            "/a/103.html": replace(articles["library"], title="【重磅】晚上十点也能去图书馆了！"),
            "/a/104.html": DemoArticle(
                "Late boats are coming back", _reworded(articles["ferry"].body)
            ),
        }

    def _empty_folder(self) -> None:
        if self._folder.exists():
            if not (self._folder / _MARKER_FILE).exists():
                raise ConfigError(_NOT_OURS(folder=str(self._folder)))
            shutil.rmtree(self._folder)
        (self._folder / "seeds").mkdir(parents=True)
        (self._folder / _MARKER_FILE).touch()
        (self._folder / "freshcrawl.toml").write_text(
            'DOWNLOAD_DELAY = 0.1\nLOG_FORMAT = "  %(message)s"\n', "utf-8"
        )

    def _write_source(self, name: str, site: NewsSite) -> None:
        text = f'start_urls = ["{site.url}"]\n'
        (self._folder / "seeds" / f"{name}.toml").write_text(text, "utf-8")

    def _crawl(self, caption: str, *arguments: str) -> None:
        say(f"\n{worded(caption)}\n\n$ freshcrawl crawl {' '.join(arguments)}")
        sys.stdout.flush()
        # The user's own settings would send the demo's articles to their CMS, or through a proxy.
        environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("FRESHCRAWL_", "REDIS_"))
            and not name.lower().endswith("_proxy")
        }
        command = [sys.executable, "-m", "freshcrawl", "crawl", *arguments]
        if subprocess.run(command, cwd=self._folder, env=environment, stderr=1).returncode:
            raise FreshcrawlError(_FAILED())

    def _print_next_steps(self) -> None:
        folder = self._folder
        with suppress(ValueError):
            folder = folder.relative_to(Path.cwd())
        program = shutil.which("freshcrawl", path=Path(sys.executable).parent)
        if program is None or program == shutil.which("freshcrawl"):
            program = "freshcrawl"
        say(_WHERE(path=str(folder / "var" / "cms.sqlite3")))
        say(_TO_SEE())
        say(f"    cd {shlex.quote(str(folder))} && {shlex.quote(program)} serve\n")


def _reworded(paragraphs: tuple[str, ...]) -> tuple[str, ...]:
    text = "\n".join(paragraphs)
    for old, new in _REWORDINGS:
        text = text.replace(old, new)
    return ("Here is some good news for night owls along the coast.", *text.split("\n"))
