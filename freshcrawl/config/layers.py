"""Where a setting comes from: `-s`, the environment, freshcrawl.toml or its default, in order."""

import difflib
import os
from pathlib import Path

from scrapy.settings import BaseSettings

from freshcrawl.errors import ConfigError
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


def apply_layers(settings: BaseSettings) -> None:
    """Lay the settings file and the environment over the project's defaults. Safe to repeat."""
    from freshcrawl import settings as defaults

    ours = [name for name in vars(defaults) if name.startswith(PREFIX)]
    if Path(SETTINGS_FILE).exists():
        _apply_file(settings)
    for name, text in os.environ.items():
        if name in (*ours, "REDIS_URL") and text.strip():
            settings.set(name, text.strip(), _ENVIRONMENT_PRIORITY)
        # Other programs may use the prefix too, so only a near miss counts as a mistake.
        elif name.startswith(PREFIX) and name not in ours and _is_near_miss(name, ours):
            raise ConfigError(f"environment: {name}: unknown setting; {did_you_mean(name, ours)}")
    for name in settings:
        if str(name).startswith(PREFIX) and name not in ours:
            advice = did_you_mean(str(name), ours)
            raise ConfigError(f"{origin(settings, str(name))}: {name}: unknown setting; {advice}")


def _apply_file(settings: BaseSettings) -> None:
    keys: dict[str, str] = {}
    for key, value in read_toml(Path(SETTINGS_FILE)).items():
        name = _setting_name(key, settings)
        if keys.setdefault(name, key) != key:
            raise ConfigError(f"{SETTINGS_FILE}: {key}: {keys[name]} sets the same; remove one")
        settings.set(name, value, _FILE_PRIORITY)


def _is_near_miss(name: str, ours: list[str]) -> bool:
    short = [each.removeprefix(PREFIX) for each in ours]
    return bool(difflib.get_close_matches(name.removeprefix(PREFIX), short, cutoff=0.8))


def _setting_name(key: str, settings: BaseSettings) -> str:
    name = key.strip().upper().replace("-", "_")
    if name in settings or name.startswith(_FOREIGN_PREFIXES):
        return name
    if PREFIX + name in settings:
        return PREFIX + name
    names = {str(each).removeprefix(PREFIX): str(each) for each in settings}
    close = difflib.get_close_matches(name.removeprefix(PREFIX), names, n=1)
    advice = f"did you mean {names[close[0]]}?" if close else "docs/reference.md lists them"
    raise ConfigError(f"{SETTINGS_FILE}: {key}: unknown setting; {advice}")


def origin(settings: BaseSettings, name: str) -> str:
    """Say where the value of a setting came from, for an error message."""
    return _ORIGINS.get(settings.getpriority(name) or 0, "settings")


class LayersAddon:
    """Applies the layers for Scrapy's own commands and for scripts that use CrawlerProcess."""

    @classmethod
    def update_pre_crawler_settings(cls, settings: BaseSettings) -> None:
        apply_layers(settings)
