"""Source files: finding them in the seeds folder, and reading them."""

import re
from collections.abc import Mapping
from importlib.resources.abc import Traversable
from typing import Any

from freshcrawl.config.source import Source, start_url
from freshcrawl.errors import ConfigError
from freshcrawl.textfiles import read_text, read_toml
from freshcrawl.wording import did_you_mean, one_line

RESERVED_NAMES = ("site", "sources")

_SOURCE_FILE = re.compile(r"(?![._~#]|readme\.)(.+)\.(toml|txt)", re.IGNORECASE)
_NEW_NAME = re.compile(r"\w[\w.-]{0,79}")
# A `#` within a URL starts its fragment, so a comment needs white space before it.
_COMMENT = re.compile(r"(?:^|\s)[#＃].*|^(?:;|//\s).*")
_WRAPPING = " \t\u3000\xa0\u200b\ufeff\"'<>,;，；"
_EXAMPLE = 'start_urls = ["https://news.example/"]'


def source_files(folder: Traversable) -> dict[str, list[Traversable]]:
    """Return the files of each source by its name. More than one is a mistake."""
    found: dict[str, list[Traversable]] = {}
    try:
        entries = sorted(folder.iterdir(), key=str) if folder.is_dir() else []
    except OSError as error:
        raise ConfigError(
            f"{folder}: cannot be read ({error.strerror}); check FRESHCRAWL_SEEDS_DIR"
        ) from None
    for entry in entries:
        if (match := _SOURCE_FILE.fullmatch(entry.name)) and entry.is_file():
            found.setdefault(match[1], []).append(entry)
    return found


def check_name(name: str) -> None:
    """Raise a ConfigError unless a new source file can have this name."""
    if not _NEW_NAME.fullmatch(name) or not _SOURCE_FILE.fullmatch(f"{name}.toml"):
        raise ConfigError(
            f'"{one_line(name, 60)}" cannot name a source; use letters, digits, dots and hyphens'
        )
    if name in RESERVED_NAMES:
        raise ConfigError(f'"{name}" is the name of a built-in spider; choose another')


def find_source(folder: Traversable, name: str) -> Source:
    """Read the source of this name, or raise a ConfigError that suggests another."""
    files = source_files(folder)
    if name not in files:
        advice = did_you_mean(name, files) if files else "`freshcrawl add URL` writes one"
        raise ConfigError(f"no source file {name}.toml or {name}.txt in {folder}; {advice}")
    return read_source(name, files[name])


def read_source(name: str, files: list[Traversable]) -> Source:
    file, *others = files
    if others:
        raise ConfigError(f"{file}: {others[0].name} names the same source; rename or remove one")
    if name in RESERVED_NAMES:
        raise ConfigError(f'{file}: "{name}" is the name of a built-in spider; rename the file')
    if file.name.lower().endswith(".txt"):
        return check_source(name, {"start_urls": _read_url_list(file)}, str(file))
    return check_source(name, read_toml(file), str(file))


def check_source(name: str, keys: Mapping[str, Any], origin: str) -> Source:
    """Make a source of a file's keys, or raise a ConfigError that names `origin` and the key."""
    if any(key.lower() == "name" for key in keys):
        raise ConfigError(f"{origin}: name: a source takes its file's name; remove this key")
    source = Source.check({**keys, "name": name}, origin)
    if not source.start_urls:
        raise ConfigError(
            f"{origin}: start_urls: none is given; add the site's address, like "
            + ("https://news.example/" if origin.endswith(".txt") else _EXAMPLE)
        )
    return source


def _read_url_list(file: Traversable) -> list[str]:
    urls = []
    for number, line in enumerate(read_text(file).split("\n"), 1):
        if text := _COMMENT.sub("", line.strip()).strip(_WRAPPING):
            try:
                if re.search(r"[\s,;，；]https?://|\t", text):
                    raise ValueError("more than a URL; put one URL on each line")
                urls.append(start_url(text))
            except ValueError as error:
                raise ConfigError(f"{file}: line {number}: {error}") from None
    return urls
