"""From a site's address to a source file that has been tried on its pages."""

import re
import tomllib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from freshcrawl.config.seeds import check_source
from freshcrawl.crawl.reading import SourceReader
from freshcrawl.errors import ConfigError, FreshcrawlError
from freshcrawl.extract.base import Unreadable
from freshcrawl.preview.drafting import source_text, start_urls
from freshcrawl.preview.fetcher import PageFetcher, Unusable
from freshcrawl.preview.preview import Preview, preview_response
from freshcrawl.preview.proposal import Proposal, propose, real_articles
from freshcrawl.preview.sampling import Sample, SiteSample, SiteSampler
from freshcrawl.preview.shapes import shape_of
from freshcrawl.urls import site_of, without_credentials
from freshcrawl.wording import count

SAMPLES = 3
_SAMPLE_PAGES = 4  # of one article; a gallery has a hundred


@dataclass(frozen=True)
class Draft:
    text: str
    tour: SiteSample
    proposal: Proposal
    samples: tuple[Preview, ...]
    notes: tuple[str, ...]

    def as_json(self) -> dict[str, Any]:
        """Rules that the file only suggests, in comments, are left out."""
        patterns, selectors = self.proposal.patterns, self.proposal.selectors
        return {
            "text": self.text,
            "start_urls": start_urls(self.tour),
            "feeds": [feed.url for feed in self.tour.feeds],
            "patterns": list(patterns.value) if patterns and not patterns.doubt else [],
            "selectors": {each.key: each.value for each in selectors if not each.doubt},
            "samples": [sample.as_json() for sample in self.samples],
            "notes": list(self.notes),
            "pages_seen": len(self.tour.samples),
        }


def name_for(url: str) -> str:
    return re.sub(r"[^\w.]+", "-", site_of(url)).strip("-._")


async def draft_source(look: PageFetcher, given: Mapping[str, Any]) -> Draft:
    """Look at the site of the look's source. Raises FreshcrawlError if it shows no article."""
    name, (url,) = look.reader.source.name, look.reader.source.start_urls
    try:
        tour = await SiteSampler(look, url).walk()
    except (Unusable, Unreadable) as problem:
        raise FreshcrawlError(f"{without_credentials(url)}: {_advised(str(problem))}") from None
    if not real_articles(tour):
        raise FreshcrawlError(f"{without_credentials(url)}: {_why_no_article(tour)}")
    proposal = propose(tour)
    text = source_text(name, tour, proposal, given)
    # The samples are read under the file's own text, so they show what a crawl will store.
    look.reader = SourceReader(check_source(name, tomllib.loads(text), "the new source file"))
    samples = [
        await preview_response(look, each.doc.url, each.response, _SAMPLE_PAGES)
        for each in _typical_first(tour)[:SAMPLES]
    ]
    notes = [f"{count(n, 'page')} could not be read: {why}" for why, n in tour.problems.items()]
    if tour.start_url != url:
        notes.insert(0, "the address is an article's, so the source starts at the home page")
    return Draft(text, tour, proposal, tuple(samples), tuple(notes))


def _typical_first(tour: SiteSample) -> list[Sample]:
    """Put the articles of the site's largest families before its odd pages."""
    sizes = Counter(map(shape_of, tour.links.values()))
    return sorted(real_articles(tour), key=lambda each: -sizes[shape_of(each.doc.url)])


def _why_no_article(tour: SiteSample) -> str:
    seen = f"no article among the {count(len(tour.samples), 'page')} read"
    if tour.problems:
        ((problem, times),) = tour.problems.most_common(1)
        return f"{seen}, and {times} more failed: {_advised(problem)}"
    return f"{seen}; give a page that lists articles, or add --render if scripts make its links"


def _advised(problem: str) -> str:
    return problem.replace("(render = true)", "(add --render)")


def write_source(path: Path, text: str, *, overwrite: bool) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("w" if overwrite else "x", encoding="utf-8") as file:
            file.write(text)
    except OSError as error:
        raise ConfigError(
            f"{path}: cannot be written ({error.strerror}); check FRESHCRAWL_SEEDS_DIR"
        ) from None
