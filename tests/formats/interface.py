"""The public interface as lists of plain lines, to be compared with those of a release.

To print a release's lists, run this file with that release's Python, in its checkout:

    PYTHONPATH=. .venv/bin/python PATH/TO/interface.py > interface.json
"""

import argparse
import enum
import inspect
import json
import re
import sqlite3
import tempfile
import urllib.request
from contextlib import closing
from pathlib import Path

from scrapy.cmdline import _get_commands_from_module
from scrapy.settings import Settings

import freshcrawl
from freshcrawl import settings
from freshcrawl.config.source import Source
from freshcrawl.web.app import build_app
from tests.support.project import Project
from tests.support.redis import RedisServer
from tests.support.serving import TOKEN, serving
from tests.support.site import Site

# The documented methods. Any others are private, whatever their names.
METHODS = {
    "ArticleSpider": ["refine"],
    "Gate": ["publish", "check", "close", "__enter__"],
    "Policy": ["interval", "remember"],
    "Verdict": ["as_json"],
}


def load_sqlite(folder):
    """Put the SQLite dumps of version 1 into the data folder of a working folder."""
    (folder / "var").mkdir()
    for name in ("cms", "frontier"):
        dump = Path(__file__).with_name("version-1") / f"sqlite-{name}.sql"
        with closing(sqlite3.connect(folder / "var" / f"{name}.sqlite3")) as db:
            db.executescript(dump.read_text("utf-8"))


def python_names():
    for name in freshcrawl.__all__:
        value = getattr(freshcrawl, name)
        yield name
        if issubclass(value, enum.Enum):
            yield from (f"{name}.{each.name} = {each.value}" for each in value)
        elif issubclass(value, Exception):
            yield from (f"{name} is {base.__name__}" for base in value.__mro__[1:])
        elif name != "ArticleSpider":
            yield from _parameters(name, value)
        for method in METHODS.get(name, ()):
            yield f"{name}.{method}"
            yield from _parameters(f"{name}.{method}", getattr(value, method))


def _parameters(name, function):
    for position, each in enumerate(inspect.signature(function).parameters.values()):
        place = "keyword" if each.kind is each.KEYWORD_ONLY else position
        default = "" if each.default is each.empty else f"={each.default!r}"
        yield f"{name}({place}: {each.name}{default})"


def commands():
    for name, command in _get_commands_from_module("freshcrawl.commands", inproject=True).items():
        parser = argparse.ArgumentParser(add_help=False, conflict_handler="resolve")
        command.settings = Settings()
        command.add_options(parser)
        # Scrapy's global options are the same for every command.
        own = [group for group in parser._action_groups if group.title != "Global Options"]
        yield name
        for action in (action for group in own for action in group._group_actions):
            words = action.option_strings or action.choices or ()
            yield from (f"{name} {word}" for word in words)


def setting_defaults():
    for name, default in vars(settings).items():
        if name.startswith("FRESHCRAWL_"):
            yield f"{name} = {default!r}"


def source_keys():
    for name, field in Source.model_fields.items():
        yield name
        yield from (f"{name}.{key}" for key in getattr(field.annotation, "model_fields", ()))


def web(project):
    """Yield the routes, the metrics with their labels, and the keys of the HTTP gate's answers."""
    with serving(project.folder / "var") as served:
        for route in build_app(served.service).routes:
            if not route.path.startswith("/static"):
                yield from (f"{method} {route.path}" for method in route.methods)
        headers = {"Authorization": f"Bearer {TOKEN}"}
        request = urllib.request.Request(f"{served.url}/metrics", headers=headers)
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
            lines = answer.read().decode().splitlines()
        yield from (re.sub(r'="[^"]*"| \S+$', "", line) for line in lines if line[0] != "#")
        for path in ("/api/check", "/api/publish"):
            yield from _keys(f"{path}: ", served.request("POST", path, _copy_of_a_row(project))[1])
        yield from _keys("/healthz: ", served.request("GET", "/healthz")[1])


def json_keys(project, site, redis_url):
    """Yield the keys that each command prints with --json."""
    page = site.url(site.news(6)[0])
    (orchard,) = (url for url in project.urls() if "orchard" in url)
    project.write("lines.jsonl", json.dumps(_copy_of_a_row(project)))
    with closing(sqlite3.connect(project.folder / "var" / "cms.sqlite3")) as db, db:
        db.execute("INSERT INTO cs_article (title, content) SELECT title, content FROM cs_article")

    def run(label, *more):
        done = project.run(*label.split(), *more, "--json")
        values = [json.loads(line) for line in done.stdout.splitlines()]
        assert values, done.stderr
        for value in values:
            yield from _keys(f"{label}: ", value)
        return values[0]

    yield from run("explain", orchard)
    for label in ("status", "doctor", "backfill", "audit", "cleanup", "review --skipped"):
        yield from run(label)
    cleaned = yield from run("cleanup --apply")
    yield from run("cleanup --backups")
    yield from run("cleanup --undo", cleaned["backup"])
    held = yield from run("review")
    yield from run("review --show", held["id"])
    yield from run("review --accept", held["id"])
    yield from run("sweep --all")
    yield from run("publish", "lines.jsonl")
    yield from run("simulate", "sample", "--policy", "default", "--budget", 10)
    yield from run("preview", page, "-sDOWNLOAD_DELAY=0")
    yield from run("add --dry-run", site.url(), "-sDOWNLOAD_DELAY=0")
    yield from run("frontier to-redis", f"-sREDIS_URL={redis_url}")


def _copy_of_a_row(project):
    return {name: project.rows()[0][name] for name in ("title", "content")}


def _keys(path, value):
    if isinstance(value, dict):
        for key, inner in value.items():
            yield f"{path}{key}"
            yield from _keys(f"{path}{key}.", inner)
    elif isinstance(value, list):
        for inner in value:
            yield from _keys(path, inner)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, closing(Site()) as site, RedisServer() as redis:
        project = Project(Path(folder))
        load_sqlite(project.folder)
        parts = [python_names(), commands(), setting_defaults(), source_keys()]
        parts += [web(project), json_keys(project, site, redis.url)]
        print(json.dumps({part.__name__: sorted(set(part)) for part in parts}, indent=1))
