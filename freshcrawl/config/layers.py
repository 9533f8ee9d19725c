"""Where a setting comes from: `-s`, the environment, freshcrawl.toml or its default, in order."""

import difflib
import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from scrapy.settings import BaseSettings, Settings, default_settings
from scrapy.utils.project import get_project_settings

from freshcrawl import settings as defaults
from freshcrawl.errors import ConfigError
from freshcrawl.messages import Template, joined, located
from freshcrawl.textfiles import read_toml
from freshcrawl.wording import did_you_mean

PREFIX = "FRESHCRAWL_"
SETTINGS_FILE = "freshcrawl.toml"

# Between Scrapy's priorities for the project (20) and for a spider's custom_settings (30).
_FILE_PRIORITY = 24
_ENVIRONMENT_PRIORITY = 26
_ORIGINS = {_FILE_PRIORITY: SETTINGS_FILE, _ENVIRONMENT_PRIORITY: "environment", 40: "-s"}
# Read by scrapy-redis and scrapy-playwright, so they have no default among Scrapy's own.
_FOREIGN_PREFIXES = ("REDIS_", "PLAYWRIGHT_", "IMAGES_", "MEDIA_")

_OTHERS_TABLE = "other_settings"  # of the file; its keys are passed on unchecked
_SCRAPY_TYPO = 0.92  # other components' names resemble Scrapy's, so only a closer one is an error

_UNKNOWN_SETTING = Template("unknown_setting", "unknown setting; {advice}")
_SET_TWICE = Template("setting_given_twice", "{other} sets the same; remove one")
_SEE_REFERENCE = Template("see_list_of_settings", "docs/reference.md lists them")
_FOR_OTHERS = Template(
    "setting_of_other_component", "if it is another component's, put it under [other_settings]"
)


def apply_layers(settings: BaseSettings) -> None:
    """Apply the settings file and the environment over the defaults. It is safe to repeat."""
    _apply_layers(settings, read_settings_file())


def read_settings_file() -> dict[str, Any]:
    return read_toml(Path(SETTINGS_FILE)) if Path(SETTINGS_FILE).exists() else {}


def with_file(settings: BaseSettings, keys: Mapping[str, Any]) -> Settings:
    """Return the frozen settings that this process would have if the file held these keys."""
    fresh = get_project_settings()
    for name in settings:
        if origin(settings, str(name)) == "-s":
            fresh.set(name, settings[name], "cmdline")
    _apply_layers(fresh, dict(keys))
    fresh.freeze()
    return fresh


def key_in_file(keys: Iterable[str], name: str) -> str:
    """Return the key under which the file has a setting, or else the setting's name."""
    forms = (name, name.removeprefix(PREFIX))
    return next((key for key in keys if _capitals(key) in forms), name)


def is_overridden(settings: BaseSettings, name: str) -> bool:
    """Whether the environment or `-s` gives a setting, so that the file's value has no effect."""
    return (settings.getpriority(name) or 0) > _FILE_PRIORITY


def _capitals(key: str) -> str:
    return key.strip().upper().replace("-", "_")


def _apply_layers(settings: BaseSettings, file_keys: dict[str, Any]) -> None:
    ours = [name for name in vars(defaults) if name.startswith(PREFIX)]
    _apply_file(settings, file_keys)
    for name, text in os.environ.items():
        if name in (*ours, "REDIS_URL") and text.strip():
            settings.set(name, text.strip(), _ENVIRONMENT_PRIORITY)
        # Other programs may use the prefix too, so only a name close to one of ours is an error.
        elif name.startswith(PREFIX) and name not in ours and _is_probably_typo(name, ours):
            raise _error("environment", name, _UNKNOWN_SETTING(advice=did_you_mean(name, ours)))
    for name in settings:
        if str(name).startswith(PREFIX) and name not in ours:
            advice = did_you_mean(str(name), ours)
            raise setting_error(settings, str(name), _UNKNOWN_SETTING(advice=advice))


def _apply_file(settings: BaseSettings, given: dict[str, Any]) -> None:
    keys: dict[str, str] = {}
    others = given.pop(_OTHERS_TABLE) if isinstance(given.get(_OTHERS_TABLE), dict) else {}
    named = [(key, _setting_name(key, settings), value) for key, value in given.items()]
    named += [(f"{_OTHERS_TABLE}.{key}", key.upper(), value) for key, value in others.items()]
    for key, name, value in named:
        if keys.setdefault(name, key) != key:
            raise _error(SETTINGS_FILE, key, _SET_TWICE(other=keys[name]))
        settings.set(name, value, _FILE_PRIORITY)


def _is_probably_typo(name: str, ours: list[str]) -> bool:
    short = [each.removeprefix(PREFIX) for each in ours]
    return bool(difflib.get_close_matches(name.removeprefix(PREFIX), short, cutoff=0.8))


def _setting_name(key: str, settings: BaseSettings) -> str:
    name = _capitals(key)
    if name in settings or name.startswith(_FOREIGN_PREFIXES):
        return name
    if PREFIX + name in settings:
        return PREFIX + name
    ours = [each for each in vars(defaults) if each.startswith(PREFIX)]
    is_typo = _is_probably_typo(name, ours) or difflib.get_close_matches(
        name, vars(default_settings), cutoff=_SCRAPY_TYPO
    )
    if key.isupper() and not name.startswith(PREFIX) and not is_typo:
        return name  # written as another component's documentation has it
    names = {str(each).removeprefix(PREFIX): str(each) for each in settings}
    close = difflib.get_close_matches(name.removeprefix(PREFIX), names, n=1)
    advice = did_you_mean(names[close[0]], names.values()) if close else _SEE_REFERENCE()
    problem = _UNKNOWN_SETTING(advice=advice)
    is_ours = name.startswith(PREFIX) or _is_probably_typo(name, ours)
    raise _error(SETTINGS_FILE, key, problem if is_ours else joined(problem, _FOR_OTHERS()))


def foreign_settings(settings: BaseSettings) -> list[str]:
    """Return the names at the top of the settings file that only another component can know."""
    given = read_settings_file()
    known = vars(defaults).keys() | vars(default_settings).keys()
    names = (key for key in given if key in settings and key not in known)
    return [name for name in names if not name.startswith((*_FOREIGN_PREFIXES, "SCHEDULER_"))]


def origin(settings: BaseSettings, name: str) -> str:
    """Say where the value of a setting came from, for an error message."""
    return _ORIGINS.get(settings.getpriority(name) or 0, "settings")


def setting_error(settings: BaseSettings, name: str, problem: str) -> ConfigError:
    """Return an error that names a setting and where its value came from."""
    return _error(origin(settings, name), name, problem)


def _error(place: str, key: str, problem: str) -> ConfigError:
    return ConfigError(located(place, located(key, problem)))


class LayersAddon:
    """Applies the layers for Scrapy's own commands and for scripts that use CrawlerProcess."""

    @classmethod
    def update_pre_crawler_settings(cls, settings: BaseSettings) -> None:
        apply_layers(settings)
