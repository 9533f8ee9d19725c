"""`add`: a source file for a site."""

import argparse
import tomllib
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from freshcrawl.cli.command import ToolCommand
from freshcrawl.errors import ConfigError
from freshcrawl.messages import Template
from freshcrawl.terminal import say, say_json, warn

if TYPE_CHECKING:
    from freshcrawl.preview.adding import ProposedFile

# Someone is waiting, and one page more or less makes no difference to the result.
_SHORT_WAITS = {"DOWNLOAD_TIMEOUT": 15, "RETRY_TIMES": 1}

NAME_OF_SPIDER = Template(
    "add.name_of_spider", '--name: a spider is named "{name}" already; choose another name'
)
OTHER_FILE_EXISTS = Template(
    "add.other_file_exists", "{path}: exists; choose another --name, or remove it"
)
FILE_EXISTS = Template("add.file_exists", "{path}: exists; choose another --name, or add --force")
BAD_HEADER = Template(
    "add.bad_header", '--header: has no colon; write it like "Accept-Language: zh-CN"'
)
URL_OR_OPML = Template("add.url_or_opml", "give either the site's URL or --opml FILE")
NOT_WITH_OPML = Template(
    "add.not_with_opml",
    "{option} does not go with --opml, which names each source itself and replaces none",
)
_LOOKING = Template("add.looking", "Looking at {url} …")
_WROTE = Template("add.wrote", "Wrote {path}. Next: freshcrawl crawl {name}")
_DRY_RUN = Template("add.dry_run", "A dry run: nothing was written.")
_FEED_SKIPPED = Template("add.feed_skipped", "Skipped {url}: {reason}")
_WROTE_FEEDS = Template(
    "add.wrote_feeds",
    "Wrote {n:,} source in {folder}. Next: freshcrawl crawl sources",
    "Wrote {n:,} sources in {folder}. Next: freshcrawl crawl sources",
)
_PAGES_READ = Template(
    "add.pages_read",
    "Read {n:,} page, of which {articles} hold articles.",
    "Read {n:,} pages, of which {articles} hold articles.",
)
_LIST_FOUND = Template("add.list_found", "Found a list: {url}")
_NOTE = Template("add.note", "Note: {note}.")


class Command(ToolCommand):
    """Look at a site, show three of its articles and write its source file.

    URL is a home page, a section, a feed, a sitemap, a list's JSON address or any article.
    """

    usage = "URL [--name NAME] | --opml FILE [--dry-run] [--json] [options]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add = parser.add_argument
        add("url", metavar="URL", nargs="?", help="the site's address")
        add("--opml", metavar="FILE", help="make a source of each feed in a reader's export")
        add("--name", help="the source's name (default: the site's host)")
        add("--dry-run", action="store_true", help="show the file, and do not write it")
        add("--force", action="store_true", help="replace a source file of the same name")
        add("--render", action="store_true", help="run the pages' JavaScript in a browser")
        add("--header", action="append", metavar='"NAME: VALUE"', help="send it; may be repeated")
        add("--proxy", metavar="URL", help="fetch through this HTTP proxy")
        add("--json", action="store_true", help="print the findings and the file's text as JSON")

    def execute(self, opts: argparse.Namespace) -> None:
        from freshcrawl.config.seeds import DRAFT_SETTING, check_source
        from freshcrawl.preview.adding import draft_source, name_for, write_source
        from freshcrawl.preview.fetcher import run_preview, spider_for, start_read_only

        if (opts.url is None) == (opts.opml is None):
            raise ConfigError(URL_OR_OPML())
        given = _given_keys(opts) | tomllib.loads(self.settings.get(DRAFT_SETTING) or "")
        given.pop("start_urls", None)
        if opts.opml is not None:
            self._add_feeds(opts, given)
            return
        source = check_source("", {"start_urls": opts.url, **given}, "add")
        name = name_for(source.start_urls[0]) if opts.name is None else opts.name.strip()
        self.settings.update(_SHORT_WAITS, priority="project")
        process = start_read_only(self.settings)
        path, exists = self._file_for(name, process.spider_loader.list(), opts)
        warn(_LOOKING(url=source.start_urls[0]))
        spider = spider_for(source.model_copy(update={"name": name}))
        draft = run_preview(process, spider, lambda fetcher: draft_source(fetcher, given))
        if not opts.dry_run:
            write_source(path, draft.text, overwrite=opts.force)
        if opts.json:
            place = {"name": name, "path": str(path), "written": not opts.dry_run, "exists": exists}
            say_json(place | draft.as_json())
            return
        _show(draft, path)
        say(_DRY_RUN() if opts.dry_run else _WROTE(path=str(path), name=name))

    def _add_feeds(self, opts: argparse.Namespace, given: dict[str, Any]) -> None:
        from scrapy.spiderloader import get_spider_loader

        from freshcrawl.config.source import Source
        from freshcrawl.preview.adding import write_source
        from freshcrawl.preview.opml import feed_sources, read_opml

        if opts.name is not None or opts.force:
            raise ConfigError(NOT_WITH_OPML(option="--force" if opts.force else "--name"))
        Source.check({"name": "", **given}, "add")
        feeds, folder, made = read_opml(Path(opts.opml)), self.config.seeds_dir, 0
        spiders = get_spider_loader(self.settings).list()
        for each in feed_sources(feeds, self.config, spiders, given):
            path = folder / f"{each.name}.toml" if each.text else None
            if path and each.text and not opts.dry_run:
                write_source(path, each.text, overwrite=False)
            made += path is not None
            if opts.json:
                place = {"path": path and str(path), "written": bool(path) and not opts.dry_run}
                say_json(asdict(each) | place)
            else:
                skipped = _FEED_SKIPPED(url=each.url, reason=each.skipped or "")
                say(f"{path.name}: {each.url}" if path else skipped)
        if not opts.json:
            say(_DRY_RUN() if opts.dry_run else _WROTE_FEEDS(n=made, folder=str(folder)))

    def _file_for(
        self, name: str, spiders: list[str], opts: argparse.Namespace
    ) -> tuple[Path, bool]:
        """Return the path of the file, and whether a source has that name already."""
        from freshcrawl.config.seeds import check_name, source_files

        check_name(name)
        path = self.config.seeds_dir / f"{name}.toml"
        files = source_files(self.config.seeds_dir).get(name, [])
        if name in spiders and not files:
            raise ConfigError(NAME_OF_SPIDER(name=name))
        if files and not opts.dry_run:
            if others := [file for file in files if file.name != path.name]:
                raise ConfigError(OTHER_FILE_EXISTS(path=str(others[0])))
            if not opts.force:
                raise ConfigError(FILE_EXISTS(path=str(path)))
        return path, bool(files)


def _given_keys(opts: argparse.Namespace) -> dict[str, Any]:
    headers = {}
    for header in opts.header or ():
        name, colon, value = header.partition(":")
        if not colon:
            raise ConfigError(BAD_HEADER())
        headers[name.strip()] = value.strip()
    keys = {"render": opts.render, "headers": headers, "proxy": opts.proxy}
    return {key: value for key, value in keys.items() if value}


def _show(draft: "ProposedFile", path: Path) -> None:
    from freshcrawl.preview.preview import describe
    from freshcrawl.urls import without_credentials

    site = draft.site
    say(_PAGES_READ(n=len(site.samples), articles=len(site.articles)))
    for each in site.lists:
        say(_LIST_FOUND(url=without_credentials(each.keys["url"])))
    for note in draft.notes:
        say(_NOTE(note=note))
    for sample in draft.samples:
        say("\n" + describe(sample, whole_text=False))
    say(f"\n# ---- {path.name} ----\n{draft.text}")
