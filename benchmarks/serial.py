"""Time and memory for a book of 300 chapters and one of 3,000, crawled into ShipSay's tables.

    python -m benchmarks.serial [--chapters 300 3000]

Every figure is that of the crawler's whole process, start-up included.
"""

import argparse
import tempfile
from contextlib import closing
from pathlib import Path

from benchmarks.crawl import measure
from tests.support.cli import command_line
from tests.support.databases import MariaDB
from tests.support.novels import book, serve, written
from tests.support.shipsay import ShipSay
from tests.support.site import Site

LAYOUT = {"per_list": 50, "per_page": 300}  # a chapter has about 500 characters, so two pages


def crawl_book(chapters, database_url, folder, site):
    """Crawl a whole book, and then one new chapter."""
    cms = ShipSay(database_url, folder / "site", "ENGINE = MyISAM")
    novel = book(1, "潮汐志", range(1, chapters))
    (folder / "seeds").mkdir()
    (folder / "seeds" / "novel.toml").write_text(
        f'start_urls = ["{site.url(novel.path)}"]\n[serial]'
    )
    for number, run in enumerate(("first crawl", "one new chapter"), chapters):
        novel.write(number)
        serve(site, novel, **LAYOUT)
        cost = measure(command_line("crawl", "novel", "-sDOWNLOAD_DELAY=0"), folder, **cms.env)
        assert cms.shown() == {1: written(novel)}, "the CMS does not have the book as it is written"
        print(
            f"{chapters:6,} chapters, {run:<16}{len(site.take_hits()):6,} requests"
            f"{cost.wall:7.1f} s{cost.cpu:7.1f} s of CPU{cost.megabytes:5.0f} MB"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--chapters", type=int, nargs="+", default=[300, 3000])
    options = parser.parse_args()
    with MariaDB() as server:
        for chapters in options.chapters:
            with tempfile.TemporaryDirectory() as folder, closing(Site()) as site:
                crawl_book(chapters, server.new_database(), Path(folder), site)


if __name__ == "__main__":
    main()
