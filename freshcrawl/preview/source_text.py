"""The text of a new source file.

Patterns and selectors are written as comments, for the operator to turn on. They are inferred from
what guessing finds, so they gain nothing on the sample. On the rest of the site a pattern would
exclude every article that it misses, and a selector would turn off the checks that guessing makes.
"""

import json
import re
from collections.abc import Mapping, Sequence
from typing import Any

from freshcrawl.config.config import Config
from freshcrawl.config.prerequisites import uploads_files
from freshcrawl.database.address import remote_site
from freshcrawl.messages import Template
from freshcrawl.preview.proposal import Proposal, Suggestion
from freshcrawl.preview.sampling import SiteSample
from freshcrawl.targets.sql.profile import load_profile
from freshcrawl.terminal import worded
from freshcrawl.wording import one_line

_CHECK_FIRST = Template("add.comment.check_first", "Check this first, as {doubt}:")
_FOUND_TOO = Template("add.comment.found_too", "A crawl finds this too: {url}")
_RUN_IT = Template(
    "add.comment.run_it",
    "Run it with `freshcrawl crawl {name}`. docs/sources.md describes every key.",
)
_TRY_IT = Template(
    "add.comment.try_it", "After an edit, try an article: freshcrawl preview URL --source {name}"
)
_DELAY = Template("add.comment.delay", "between two requests")
_SERIAL = Template("add.comment.serial", "books and their chapters; docs/serials.md")
_PATTERNS = Template(
    "add.comment.patterns",
    "Articles are recognised without a pattern. With one, only URLs that match are stored.",
)
_DENY = Template("add.comment.deny", "never fetched")
_SELECTORS = Template(
    "add.comment.selectors",
    'CSS, or XPath when it starts with "/". Turn one on only if its field is guessed wrong.',
)
_TAGS = Template("add.comment.tags", "and with them the summary, the cover and a readable slug")
_NEEDS_A_STEP = Template(
    "add.comment.needs_a_step", "a new one shows only after a step in the back office"
)
_OWN_CATEGORY = Template(
    "add.comment.own_category", "an article goes into a category named as at its source"
)
_CATEGORY = Template("add.comment.category", "for the articles that have none")
_NEEDS_IMAGES_URL = Template("add.comment.needs_images_url", "needs FRESHCRAWL_IMAGES_URL")
_ATTACHMENTS = Template("add.comment.attachments", "PDF and office files")
_BOOK_CATEGORY = Template("add.book_category", "for a book whose own category the site lacks")


def start_urls(site: SiteSample) -> list[str]:
    urls = [site.start_url, *site.list_heads, *(f.url for f in site.feeds if f.is_start)]
    return list(dict.fromkeys(filter(None, urls)))


def source_text(
    name: str,
    site: SiteSample,
    proposal: Proposal,
    given: Mapping[str, Any],
    config: Config,
    title: str = "",
) -> str:
    """Return the TOML. `given` holds the top-level keys that the operator chose."""
    found = [_comment(_FOUND_TOO(url=f.url)) for f in site.feeds if not f.is_start]
    lines = [
        *([_comment(title)] if title else []),
        _comment(_RUN_IT(name=name)),
        _comment(_TRY_IT(name=name)),
        "",
        *([f"start_urls = {_toml(start_urls(site))}"] if site.start_url else []),
        *found,
        *_lines([proposal.timezone], in_force=True),
        *(f"{key} = {_toml(value)}" for key, value in given.items()),
        f'# delay = "2s"  {_comment(_DELAY())}',
        "",
        *(line for each in site.lists for line in _list_lines(each.keys)),
        *([f"[serial]  {_comment(_SERIAL())}", ""] if site.is_serial else []),
        "[links]",
        _comment(_PATTERNS()),
        *_lines([proposal.patterns]),
        f"# deny = ['/tag/']  {_comment(_DENY())}",
        "",
        "[extract]",
        _comment(_SELECTORS()),
        *_lines(proposal.selectors),
        '# remove = [".ad"]',
        "",
        *_post_lines(config),
    ]
    return "\n".join(lines) + "\n"


def _post_lines(config: Config) -> list[str]:
    """Ask for as much of a whole post as works with these settings and with nobody watching."""
    # `config.cms` would make the data folder, which a dry run must not.
    is_remote = remote_site(config.cms_url or "") is not None
    if not is_remote and config.cms_profile.strip().lower() == "shipsay":
        # It has no tags, drafts or images, and its categories are fixed.
        return ["[cms]", f'# category = "其他"  {_comment(_BOOK_CATEGORY())}']
    needs_a_person = not is_remote and load_profile(config.cms_profile).category.after_create
    copies_images = config.images_url or uploads_files(config)
    return [
        "[cms]",
        f"tags = true  {_comment(_TAGS())}",
        f"# create_categories = true  {_comment(_NEEDS_A_STEP())}"
        if needs_a_person
        else f"create_categories = true  {_comment(_OWN_CATEGORY())}",
        f'# category = "News"  {_comment(_CATEGORY())}',
        "# draft = true",
        "",
        "[images]",
        "download = true"
        if copies_images
        else f"# download = true  {_comment(_NEEDS_IMAGES_URL())}",
        "",
        "[attachments]",
        f"# download = true  {_comment(_ATTACHMENTS())}",
    ]


def _list_lines(keys: Mapping[str, Any]) -> list[str]:
    # TOML has no null, and `json` may be given as text.
    values = {
        key: json.dumps(value, ensure_ascii=False)
        if "null" in _toml(value) and key == "json"
        else value
        for key, value in keys.items()
    }
    return ["[[lists]]", *(f"{key} = {_toml(value)}" for key, value in values.items()), ""]


def _lines(suggestions: Sequence[Suggestion | None], in_force: bool = False) -> list[str]:
    lines = []
    for each in filter(None, suggestions):
        setting = f"{each.key} = {_toml(each.value, short=True)}"
        if each.doubt:
            lines.append(_comment(_CHECK_FIRST(doubt=each.doubt)))
        lines.append(setting if in_force and not each.doubt else f"# {setting}")
    return lines


def _comment(text: str) -> str:
    return f"# {one_line(worded(text))}"


def _toml(value: Any, short: bool = False) -> str:
    """Write a value. URLs and selectors come from the site, and must stay inside their quotes."""
    if isinstance(value, Mapping):
        return "{ " + ", ".join(f"{_toml(key)} = {_toml(value[key])}" for key in value) + " }"
    if isinstance(value, list | tuple):
        if short or len(value) == 1:
            return f"[{', '.join(map(_toml, value))}]"
        return "[\n" + "".join(f"    {_toml(each)},\n" for each in value) + "]"
    if (
        isinstance(value, str)
        and re.search(r'[\\"]', value)
        and "'" not in value
        and value.isprintable()
    ):
        return f"'{value}'"
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")
