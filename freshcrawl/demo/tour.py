"""The demo's three crawls. Each is the real command, and all that is shown is its own output."""

import os
import shlex
import shutil
import subprocess
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from freshcrawl.demo.site import NewsSite, Story, load_stories
from freshcrawl.errors import ConfigError, FreshcrawlError
from freshcrawl.terminal import say

_MARK = ".freshcrawl-demo"  # only a folder that holds this is ever emptied
_REWORDINGS = (
    ("will run again", "is to sail once more"),
    ("Boats will leave", "Ferries will depart"),
    ("replaced", "renewed"),
    ("had petitioned for", "had asked for"),
    ("reviewed", "looked at again"),
)


class Tour:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._stories = load_stories()

    def run(self) -> None:
        self._empty_folder()
        with NewsSite("Harbour Daily") as daily, NewsSite("Coast Digest") as digest:
            for name in ("ferry", "orchard", "tides", "library", "bridge"):
                daily.stories[f"/news/{name}.html"] = self._stories[name]
            self._write_source("daily", daily)
            self._step("1. The first crawl of Harbour Daily stores its five articles.", "daily")
            self._step(
                "2. Nothing has changed, so every page answers 304 and none is parsed.",
                *("daily", "-a", "mode=all"),
            )
            self._edit(daily, digest)
            self._write_source("digest", digest)
            self._step(
                "3. The Daily corrects one story, reruns most of a second, and links to a third\n"
                "   through a short URL with tracking parameters. Coast Digest has two stories of\n"
                "   its own, copies one from the Daily and rewords another.",
                *("sources", "-a", "mode=all"),
            )
        self._farewell()

    def _edit(self, daily: NewsSite, digest: NewsSite) -> None:
        stories = self._stories
        correction = "Correction: pruning lessons begin in March, not in February."
        orchard = stories["orchard"]
        daily.stories["/news/orchard.html"] = replace(orchard, body=(*orchard.body, correction))
        daily.short_links["/s/1"] = "/news/bridge.html?utm_source=share"
        tides = stories["tides"]
        daily.stories["/news/mill.html"] = Story("Weekend read: the tide mill", tides.body[:-1])
        digest.stories = {
            "/a/101.html": stories["seals"],
            "/a/102.html": stories["market"],
            "/a/103.html": replace(stories["library"], title="【重磅】晚上十点也能去图书馆了！"),
            "/a/104.html": Story("Late boats are coming back", _reworded(stories["ferry"].body)),
        }

    def _empty_folder(self) -> None:
        if self._folder.exists():
            if not (self._folder / _MARK).exists():
                raise ConfigError(f"{self._folder} is not the demo's; move it out of the way")
            shutil.rmtree(self._folder)
        (self._folder / "seeds").mkdir(parents=True)
        (self._folder / _MARK).touch()
        (self._folder / "freshcrawl.toml").write_text(
            'DOWNLOAD_DELAY = 0.1\nLOG_FORMAT = "  %(message)s"\n', "utf-8"
        )

    def _write_source(self, name: str, site: NewsSite) -> None:
        text = f'start_urls = ["{site.url}"]\n'
        (self._folder / "seeds" / f"{name}.toml").write_text(text, "utf-8")

    def _step(self, caption: str, *arguments: str) -> None:
        say(f"\n{caption}\n\n$ freshcrawl crawl {' '.join(arguments)}")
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
            raise FreshcrawlError("a crawl of the demo failed, for the reason above")

    def _farewell(self) -> None:
        folder = self._folder
        with suppress(ValueError):
            folder = folder.relative_to(Path.cwd())
        program = shutil.which("freshcrawl", path=Path(sys.executable).parent)
        if program is None or program == shutil.which("freshcrawl"):
            program = "freshcrawl"
        say(f"\nThe articles are in the table cs_article of {folder / 'var' / 'cms.sqlite3'}.")
        say("To see them in the console, run this and open the address that it prints:\n")
        say(f"    cd {shlex.quote(str(folder))} && {shlex.quote(program)} serve\n")


def _reworded(paragraphs: tuple[str, ...]) -> tuple[str, ...]:
    text = "\n".join(paragraphs)
    for old, new in _REWORDINGS:
        text = text.replace(old, new)
    return ("Here is some good news for night owls along the coast.", *text.split("\n"))
