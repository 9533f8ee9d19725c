"""What a source's `render` and `images.download` need of the machine and the settings."""

import os
import re
import shutil
from importlib.util import find_spec
from pathlib import Path

from scrapy.settings import BaseSettings

from freshcrawl.config.config import Config
from freshcrawl.config.layers import origin
from freshcrawl.config.source import Source
from freshcrawl.errors import ConfigError

_BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_IMAGES_URL = re.compile(r"(?:https?://[^\s/?#@]+|(?=/))(?:/[^\s?#]*)?", re.IGNORECASE)


def check_prerequisites(source: Source, config: Config, settings: BaseSettings) -> None:
    """Raise a ConfigError that says what is lacking, and how to supply it."""
    if source.render:
        browser_path(config)
    if source.images.download:
        images_url(config)
        images_folder(config, settings)


def browser_path(config: Config) -> str:
    if find_spec("scrapy_playwright") is None:
        raise ConfigError('render: needs an extra; run pip install "freshcrawl[render]"')
    if path := next(filter(None, map(shutil.which, _browser_names(config))), None):
        return path
    if config.browser:
        raise ConfigError(f'FRESHCRAWL_BROWSER: "{config.browser}" is no program; check the path')
    raise ConfigError(
        "render: no browser is on PATH; install Chromium (apt install chromium), "
        "or set FRESHCRAWL_BROWSER to the path of Chromium or Chrome"
    )


def _browser_names(config: Config) -> tuple[str, ...]:
    return (str(Path(config.browser).expanduser()),) if config.browser else _BROWSERS


def images_url(config: Config) -> str:
    """Return the address under which the CMS serves the images, ending in a slash."""
    # No default: a wrong guess would write broken links into every article.
    if not _IMAGES_URL.fullmatch(config.images_url or ""):
        raise ConfigError(
            "images.download: set FRESHCRAWL_IMAGES_URL to the address at which your site serves "
            "the folder IMAGES_STORE, like /uploads/crawled/ or https://img.example/"
        )
    return f"{str(config.images_url).rstrip('/')}/"


def images_folder(config: Config, settings: BaseSettings) -> Path:
    """Return the folder for images, which need not exist yet."""
    given = str(settings.get("IMAGES_STORE") or config.data_dir / "images").removeprefix("file://")
    where = f"{origin(settings, 'IMAGES_STORE')}: IMAGES_STORE"
    if "://" in given:
        raise ConfigError(f"{where}: should be a folder on this machine; mount the remote one")
    folder = Path(given).expanduser().absolute()
    nearest = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise ConfigError(f"{where}: cannot write in {nearest}; name a folder that you can")
    return folder
