"""The text of a new source file."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from freshcrawl.preview.proposal import Proposal, Suggestion
from freshcrawl.preview.sampling import SiteSample
from freshcrawl.wording import one_line


def start_urls(tour: SiteSample) -> list[str]:
    return list(dict.fromkeys([tour.start_url, *(f.url for f in tour.feeds if f.is_start)]))


def source_text(name: str, tour: SiteSample, proposal: Proposal, given: Mapping[str, Any]) -> str:
    """Return the TOML. `given` holds the top-level keys that the operator chose."""
    found = [_comment(f"A crawl finds this too: {f.url}") for f in tour.feeds if not f.is_start]
    lines = [
        _comment(f"Run it with `freshcrawl crawl {name}`. docs/sources.md describes every key."),
        _comment(f"After an edit, try an article: freshcrawl preview URL --source {name}"),
        "",
        f"start_urls = {_toml(start_urls(tour))}",
        *found,
        *_lines([proposal.timezone]),
        *(f"{key} = {_toml(value)}" for key, value in given.items()),
        '# delay = "2s"  # between two requests',
        "",
        "[links]",
        "# Only URLs that match `articles` are stored. Without it, a page's looks decide.",
        *_lines([proposal.patterns]),
        "# deny = ['/tag/']  # never fetched",
        "",
        "[extract]",
        '# CSS, or XPath when it starts with "/". A field with no selector is guessed.',
        *_lines(proposal.selectors),
        '# remove = [".ad"]',
        "",
        "[cms]",
        '# category = "News"',
        "# draft = true",
        "",
        "[images]",
        "# download = true",
    ]
    return "\n".join(lines) + "\n"


def _lines(suggestions: Sequence[Suggestion | None]) -> list[str]:
    lines = []
    for each in filter(None, suggestions):
        setting = f"{each.key} = {_toml(each.value, short=True)}"
        lines += (
            [_comment(f"Left off, as {each.doubt}:"), f"# {setting}"] if each.doubt else [setting]
        )
    return lines


def _comment(text: str) -> str:
    return f"# {one_line(text)}"


def _toml(value: Any, short: bool = False) -> str:
    """Write a value. URLs and selectors come from the site, and must stay inside their quotes."""
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{_toml(key)} = {_toml(value[key])}" for key in value) + " }"
    if isinstance(value, list | tuple):
        if short or len(value) == 1:
            return f"[{', '.join(map(_toml, value))}]"
        return "[\n" + "".join(f"    {_toml(each)},\n" for each in value) + "]"
    if isinstance(value, str) and "\\" in value and "'" not in value and value.isprintable():
        return f"'{value}'"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
