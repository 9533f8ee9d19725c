"""Source files: finding them in the seeds folder, and reading them."""

import re
from collections.abc import Mapping
from contextlib import suppress
from importlib.resources.abc import Traversable
from typing import Any

from freshcrawl.config.source import Source, start_url
from freshcrawl.errors import ConfigError
from freshcrawl.messages import Template, located, message_of
from freshcrawl.textfiles import read_text, read_toml
from freshcrawl.wording import did_you_mean, one_line

RESERVED_NAMES = ("site", "sources")
DRAFT_SETTING = "_FRESHCRAWL_DRAFT"  # the text of an unsaved file, for `preview` and `add`
PAGES_SETTING = "_FRESHCRAWL_PAGES"  # `preview` is to send the pages themselves to the console

_SOURCE_FILE = re.compile(r"(?![._~#]|readme\.)(.+)\.(toml|txt)", re.IGNORECASE)
_NEW_NAME = re.compile(r"\w[\w.-]{0,79}")
# A `#` within a URL starts its fragment, so a comment needs white space before it.
_COMMENT = re.compile(r"(?:^|\s)[#＃].*|^(?:;|//\s).*")
_AROUND_URL = " \t\u3000\xa0\u200b\ufeff\"'<>,;，；"
_EXAMPLE = 'start_urls = ["https://news.example/"]'

_FOLDER_UNREADABLE = Template(
    "seeds_folder_unreadable", "cannot be read ({cause}); check FRESHCRAWL_SEEDS_DIR"
)
_BAD_NAME = Template(
    "bad_source_name", '"{name}" cannot name a source; use letters, digits, dots and hyphens'
)
_RESERVED_NAME = Template(
    "reserved_source_name", '"{name}" is the name of a built-in spider; choose another'
)
_RESERVED_FILE_NAME = Template(
    "reserved_source_file_name", '"{name}" is the name of a built-in spider; rename the file'
)
_NO_FILE = Template(
    "no_source_file", "no source file {name}.toml or {name}.txt in {folder}; {advice}"
)
_ADD_ONE = Template("add_writes_a_source", "`freshcrawl add URL` writes one")
_TWO_FILES = Template("two_source_files", "{other} names the same source; rename or remove one")
_NAME_KEY = Template("name_key_in_source", "a source takes its file's name; remove this key")
_NO_START_URL = Template("no_start_url", "none is given; add the site's address, like {example}")
_MORE_THAN_A_URL = Template("more_than_a_url", "more than a URL; put one URL on each line")
_ON_LINE = Template("on_line_of_url_list", "line {number}: {problem}")


def source_files(folder: Traversable) -> dict[str, list[Traversable]]:
    """Return the files of each source by its name. A valid source has exactly one."""
    found: dict[str, list[Traversable]] = {}
    try:
        entries = sorted(folder.iterdir(), key=str) if folder.is_dir() else []
    except OSError as error:
        raise ConfigError(located(folder, _FOLDER_UNREADABLE(cause=str(error.strerror)))) from None
    for entry in entries:
        if (match := _SOURCE_FILE.fullmatch(entry.name)) and entry.is_file():
            found.setdefault(match[1], []).append(entry)
    return found


def check_name(name: str) -> None:
    """Raise a ConfigError unless a new source file can have this name."""
    if not _NEW_NAME.fullmatch(name) or not _SOURCE_FILE.fullmatch(f"{name}.toml"):
        raise ConfigError(_BAD_NAME(name=one_line(name, 60)))
    if name in RESERVED_NAMES:
        raise ConfigError(_RESERVED_NAME(name=name))


def find_source(folder: Traversable, name: str) -> Source:
    """Read the source of this name, or raise a ConfigError that suggests another."""
    files = source_files(folder)
    if name not in files:
        advice = did_you_mean(name, files) if files else _ADD_ONE()
        raise ConfigError(_NO_FILE(name=name, folder=str(folder), advice=advice))
    return read_source(name, files[name])


def readable_sources(folder: Traversable) -> list[Source]:
    """Read every source file, and leave out those that have a mistake."""
    sources = []
    for name, files in source_files(folder).items():
        with suppress(ConfigError):
            sources.append(read_source(name, files))
    return sources


def read_source(name: str, files: list[Traversable]) -> Source:
    """Read a source from the files that `source_files` found for its name."""
    file, *others = files
    if others:
        raise ConfigError(located(file, _TWO_FILES(other=others[0].name)))
    if name in RESERVED_NAMES:
        raise ConfigError(located(file, _RESERVED_FILE_NAME(name=name)))
    if file.name.lower().endswith(".txt"):
        return check_source(name, {"start_urls": _read_url_list(file)}, str(file))
    return check_source(name, read_toml(file), str(file))


def check_source(name: str, keys: Mapping[str, Any], origin: str) -> Source:
    """Make a source of a file's keys, or raise a ConfigError that names `origin` and the key."""
    if any(key.lower() == "name" for key in keys):
        raise ConfigError(located(origin, located("name", _NAME_KEY())))
    source = Source.check({**keys, "name": name}, origin)
    if not (source.start_urls or source.lists):
        example = "https://news.example/" if origin.endswith(".txt") else _EXAMPLE
        raise ConfigError(located(origin, located("start_urls", _NO_START_URL(example=example))))
    return source


def _read_url_list(file: Traversable) -> list[str]:
    urls = []
    for number, line in enumerate(read_text(file).split("\n"), 1):
        if text := _COMMENT.sub("", line.strip()).strip(_AROUND_URL):
            try:
                if re.search(r"[\s,;，；]https?://|\t", text):
                    raise ValueError(_MORE_THAN_A_URL())
                urls.append(start_url(text))
            except ValueError as error:
                problem = _ON_LINE(number=number, problem=message_of(error))
                raise ConfigError(located(file, problem)) from None
    return urls
