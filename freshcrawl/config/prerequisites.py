"""Checks the programs and settings that a source's `render` and `images.download` need."""

import os
import re
import shutil
import sys
from importlib.util import find_spec
from pathlib import Path

from scrapy.settings import BaseSettings

from freshcrawl.config.certificates import read_ca_file
from freshcrawl.config.config import Config
from freshcrawl.config.layers import setting_error
from freshcrawl.config.passwords import login_values
from freshcrawl.config.source import Source
from freshcrawl.database.address import remote_site
from freshcrawl.database.site_url import SiteKind
from freshcrawl.errors import ConfigError
from freshcrawl.messages import Template

_BROWSERS = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable")
_IMAGES_URL = re.compile(r"(?:https?://[^\s/?#@]+|(?=/))(?:/[^\s?#]*)?", re.IGNORECASE)

_NEEDS_SERIAL = Template(
    "shipsay_needs_serial", "serial: ShipSay takes only books; add [serial] to this source"
)
_NO_DRAFTS = Template("shipsay_no_drafts", "cms.draft: ShipSay has no drafts; remove the key")
_NO_RENDER_EXTRA = Template(
    "no_render_extra",
    "render: needs scrapy-playwright; run {python} -m pip install scrapy-playwright",
)
_BAD_BROWSER = Template("bad_browser", 'FRESHCRAWL_BROWSER: "{path}" is no program; check the path')
_NO_BROWSER = Template(
    "no_browser_on_path",
    "render: no browser is on PATH; install Chromium (apt install chromium), "
    "or set FRESHCRAWL_BROWSER to the path of Chromium or Chrome",
)
_NO_IMAGES_URL = Template(
    "no_images_url",
    "images.download: set FRESHCRAWL_IMAGES_URL to the address at which your site serves "
    "the folder IMAGES_STORE, like /uploads/crawled/ or https://img.example/",
)
_NO_ATTACHMENTS_URL = Template(
    "no_attachments_url",
    "attachments.download: set FRESHCRAWL_IMAGES_URL to the address at which your site serves "
    "the folder IMAGES_STORE, which also holds attachments",
)
_REMOTE_FOLDER = Template(
    "remote_images_folder", "should be a folder on this machine; mount the remote one"
)
_READ_ONLY_FOLDER = Template(
    "read_only_images_folder", "cannot write in {folder}; name a folder that you can"
)


def check_prerequisites(source: Source, config: Config, settings: BaseSettings) -> None:
    """Raise a ConfigError that says what is missing, and how to supply it."""
    if config.cms.is_shipsay and (source.serial is None or source.cms.draft):
        raise ConfigError(_NO_DRAFTS() if source.serial else _NEEDS_SERIAL())
    if source.ca_file:
        read_ca_file(source.ca_file, config)
    if source.login:
        login_values(source.login.form)
        login_values(source.login.account, "login")
    if source.render:
        browser_path(config)
    if source.copies_files:
        if not uploads_files(config):
            if not (source.images.download or config.images_url):
                raise ConfigError(_NO_ATTACHMENTS_URL())
            images_url(config)
        images_folder(config, settings)


def uploads_files(config: Config) -> bool:
    """Tell whether the target takes the files themselves, so that no web server needs them."""
    site = remote_site(config.cms_url or "")
    return site is not None and site.kind is SiteKind.WORDPRESS


def browser_path(config: Config) -> str:
    """Return the path of the browser that renders pages."""
    if find_spec("scrapy_playwright") is None:
        raise ConfigError(_NO_RENDER_EXTRA(python=sys.executable))
    if path := next(filter(None, map(shutil.which, _browser_names(config))), None):
        return path
    if config.browser:
        raise ConfigError(_BAD_BROWSER(path=config.browser))
    raise ConfigError(_NO_BROWSER())


def _browser_names(config: Config) -> tuple[str, ...]:
    return (str(Path(config.browser).expanduser()),) if config.browser else _BROWSERS


def images_url(config: Config) -> str:
    """Return the address under which the CMS serves the images, ending in a slash."""
    # No default: a wrong guess would write broken links into every article.
    if not _IMAGES_URL.fullmatch(config.images_url or ""):
        raise ConfigError(_NO_IMAGES_URL())
    return f"{str(config.images_url).rstrip('/')}/"


def named_images_folder(config: Config, settings: BaseSettings) -> Path:
    """Return the folder for images, which need not exist yet."""
    given = str(settings.get("IMAGES_STORE") or config.data_dir / "images").removeprefix("file://")
    if "://" in given:
        raise setting_error(settings, "IMAGES_STORE", _REMOTE_FOLDER())
    return Path(given).expanduser().absolute()


def images_folder(config: Config, settings: BaseSettings) -> Path:
    """Return that folder, once it is known that images can be written there."""
    folder = named_images_folder(config, settings)
    nearest = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise setting_error(settings, "IMAGES_STORE", _READ_ONLY_FOLDER(folder=str(nearest)))
    return folder
