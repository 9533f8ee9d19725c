"""`add`: a source file for a site."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from freshcrawl.cli.command import ToolCommand
from freshcrawl.errors import ConfigError
from freshcrawl.messages import Template
from freshcrawl.terminal import say, say_json, warn
from freshcrawl.wording import count

if TYPE_CHECKING:
    from freshcrawl.preview.adding import Draft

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


class Command(ToolCommand):
    """Look at a site, show three of its articles and write its source file.

    URL is a home page, a section, a feed, a sitemap or any article of the site.
    """

    usage = "URL [--name NAME] [--dry-run] [--json] [options]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add = parser.add_argument
        add("url", metavar="URL", help="the site's address")
        add("--name", help="the source's name (default: the site's host)")
        add("--dry-run", action="store_true", help="show the file, and do not write it")
        add("--force", action="store_true", help="replace a source file of the same name")
        add("--render", action="store_true", help="run the pages' JavaScript in a browser")
        add("--header", action="append", metavar='"NAME: VALUE"', help="send it; may be repeated")
        add("--proxy", metavar="URL", help="fetch through this HTTP proxy")
        add("--json", action="store_true", help="print the findings and the file's text as JSON")

    def execute(self, opts: argparse.Namespace) -> None:
        from freshcrawl.config.seeds import check_source
        from freshcrawl.preview.adding import draft_source, name_for, write_source
        from freshcrawl.preview.fetcher import run_preview, spider_for, start_read_only

        given = _given_keys(opts)
        source = check_source("", {"start_urls": opts.url, **given}, "add")
        name = name_for(source.start_urls[0]) if opts.name is None else opts.name.strip()
        self.settings.update(_SHORT_WAITS, priority="project")
        process = start_read_only(self.settings)
        path, exists = self._file_for(name, process.spider_loader.list(), opts)
        warn(f"Looking at {source.start_urls[0]} …")
        spider = spider_for(source.model_copy(update={"name": name}))
        draft = run_preview(process, spider, lambda fetcher: draft_source(fetcher, given))
        if not opts.dry_run:
            write_source(path, draft.text, overwrite=opts.force)
        if opts.json:
            place = {"name": name, "path": str(path), "written": not opts.dry_run, "exists": exists}
            say_json(place | draft.as_json())
            return
        _show(draft, path)
        done = f"Wrote {path}. Next: freshcrawl crawl {name}"
        say("A dry run: nothing was written." if opts.dry_run else done)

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


def _show(draft: "Draft", path: Path) -> None:
    from freshcrawl.preview.preview import describe

    site = draft.site
    say(f"Read {count(len(site.samples), 'page')}, of which {len(site.articles)} hold articles.")
    for note in draft.notes:
        say(f"Note: {note}.")
    for sample in draft.samples:
        say("\n" + describe(sample, whole_text=False))
    say(f"\n# ---- {path.name} ----\n{draft.text}")
