"""The product's settings as one checked value."""

import json
import re
import unicodedata
from datetime import time
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError
from scrapy.settings import BaseSettings

from freshcrawl.config.layers import PREFIX, apply_layers, origin, setting_error
from freshcrawl.config.models import ConfigModel, first_problem
from freshcrawl.config.source import DedupConfig
from freshcrawl.database.address import CmsConfig, Retention, remote_site
from freshcrawl.errors import ConfigError
from freshcrawl.messages import Template, located
from freshcrawl.messages.translation import Language
from freshcrawl.wording import one_line

MAX_BUDGET = 1e9  # revisits a day; over 11,000 a second must be a typo

_NOT_JSON = Template("setting_not_json", "should be JSON, such as {example}")
_NO_DATA_FOLDER = Template(
    "cannot_make_data_folder",
    "FRESHCRAWL_DATA_DIR: cannot make the folder {folder} ({cause}); "
    "name a folder that you can write to",
)
_NOT_A_TIME = Template("setting_not_a_time", 'should be a time of day, such as "08:00"')
_BAD_NUMBER: dict[type, Template] = {
    int: Template("setting_not_whole", "should be a whole number, {least} or more, not {given}"),
    float: Template("setting_not_number", "should be a number, {least} or more, not {given}"),
}


def _split_commas(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _split_urls(value: Any) -> Any:
    """A URL may hold commas of its own, as between the recipients of an e-mail."""
    if not isinstance(value, str):
        return value
    urls = re.split(r"[\s,;，；]+(?=[\w+]+://|$)", value.strip())
    return [url for url in urls if url]


def _parse_time(value: Any) -> Any:
    text = unicodedata.normalize("NFKC", str(value)).strip()
    if found := re.fullmatch(r"([01]?\d|2[0-3])(?::([0-5]\d)(?::00)?)?", text):
        return time(int(found[1]), int(found[2] or 0))
    raise ValueError(_NOT_A_TIME())


def _parse_language(value: Any) -> Any:
    return re.split("[-_]", str(value).strip().lower())[0]


def _parse_json(value: Any) -> Any:
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:
        raise ValueError(_NOT_JSON(example='{"near": false}')) from None


_Path = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]
_Secret = Annotated[str | None, Field(repr=False, coerce_numbers_to_str=True)]

# Scrapy reads these with a bare int() or float(), so a typo would end in a traceback.
_SCRAPY_NUMBERS: dict[str, tuple[type[int] | type[float], int]] = {
    "CLOSESPIDER_ITEMCOUNT": (int, 0),
    "CLOSESPIDER_PAGECOUNT": (int, 0),
    "CLOSESPIDER_TIMEOUT": (float, 0),
    "CONCURRENT_ITEMS": (int, 1),
    "CONCURRENT_REQUESTS": (int, 0),
    "CONCURRENT_REQUESTS_PER_DOMAIN": (int, 1),
    "DEPTH_LIMIT": (int, 0),
    "DOWNLOAD_DELAY": (float, 0),
    "DOWNLOAD_MAXSIZE": (int, 0),
    "DOWNLOAD_TIMEOUT": (float, 0),
    "RETRY_TIMES": (int, 0),
}


_BAD_SITE_URL = Template(
    "bad_site_address",
    "should be your site's address, like https://site.example/ or https://site.example/{{id}}.html",
)


def _site_url(text: str) -> str:
    if not re.fullmatch(r"https?://[^\s/?#@]+\S*", text.strip(), re.IGNORECASE):
        raise ValueError(_BAD_SITE_URL())
    return text.strip()


class Config(ConfigModel):
    """One field for each FRESHCRAWL_ setting, whose defaults are in freshcrawl.settings."""

    data_dir: _Path
    seeds_dir: _Path
    cms_url: _Secret = None
    cms_profile: str
    cms_prefix: str | None = None
    cms_root: _Path | None = None
    catalog_url: _Secret = None
    keep_versions: Annotated[int, Field(ge=1, le=10_000)]
    keep_days: Annotated[int, Field(ge=1, le=36_500)]
    dedup: Annotated[DedupConfig, BeforeValidator(_parse_json)] = Field(default_factory=DedupConfig)
    policy: str
    budget: Annotated[float, Field(gt=0, le=MAX_BUDGET)] | None = None
    rank: Annotated[Literal["pagerank", "hits"], BeforeValidator(lambda v: str(v).lower())]
    hot_words: _Path | None = None
    lease_seconds: Annotated[float, Field(ge=1)]
    allow_private: Annotated[tuple[str, ...], BeforeValidator(_split_commas)] = ()
    images_url: str | None = None
    site_url: Annotated[str, AfterValidator(_site_url)] | None = None
    browser: str | None = None
    token: _Secret = None
    console_hosts: Annotated[tuple[str, ...], BeforeValidator(_split_commas)] = ()
    alerts: Annotated[tuple[str, ...], BeforeValidator(_split_urls), Field(repr=False)] = ()
    alerts_digest: Annotated[time, BeforeValidator(_parse_time)] | None = None
    alerts_language: Annotated[Language, BeforeValidator(_parse_language)] | None = None

    @classmethod
    def from_settings(cls, settings: BaseSettings) -> Self:
        """Check the settings, or raise a ConfigError that names the first bad one."""
        if not settings.frozen:
            apply_layers(settings)
        _check_scrapy_numbers(settings)
        given = {name: settings.get(PREFIX + name.upper()) for name in cls.model_fields}
        try:
            return cls.model_validate({k: v for k, v in given.items() if v not in (None, "")})
        except ValidationError as error:
            key, problem = first_problem(error)
            field, dot, rest = key.partition(".")
            name = PREFIX + field.upper()
            problem = located(name + dot + rest, problem)
            raise ConfigError(located(origin(settings, name), problem)) from None

    def data_path(self, name: str) -> Path:
        """Return the path of a file in the data folder, which is made if it is missing."""
        try:
            self.data_dir.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            problem = _NO_DATA_FOLDER(folder=str(self.data_dir), cause=str(error.strerror))
            raise ConfigError(problem) from None
        return self.data_dir / name

    @property
    def seeds(self) -> Traversable:
        """The folder of source files: the seeds folder if it exists, else a scrapyd egg's copy."""
        if self.seeds_dir == Path("seeds").absolute() and not self.seeds_dir.exists():
            deployed = files("freshcrawl") / "deployed_seeds"
            if deployed.is_dir():
                return deployed
        return self.seeds_dir

    @property
    def site_catalog(self) -> Path | None:
        """The file that, if it exists, is this site's catalog in place of catalog.sqlite3."""
        site = remote_site(self.cms_url) if self.cms_url and not self.catalog_url else None
        if site is None:
            return None
        name = re.sub(r"[^\w.]+", "-", f"{site.host} {site.port or ''} {site.path}").strip("-")
        return self.data_path(f"catalog-{name[:80]}.sqlite3")

    @property
    def cms(self) -> CmsConfig:
        url = self.cms_url or f"sqlite:///{self.data_path('cms.sqlite3')}"
        catalog_url = self.catalog_url
        if own := self.site_catalog:
            catalog_url = f"sqlite:///{own if own.exists() else self.data_path('catalog.sqlite3')}"
        retention = Retention(self.keep_versions, self.keep_days)
        return CmsConfig(
            url,
            self.cms_profile,
            self.cms_prefix,
            catalog_url,
            retention=retention,
            root=self.cms_root,
        )


def _check_scrapy_numbers(settings: BaseSettings) -> None:
    for name, (kind, least) in _SCRAPY_NUMBERS.items():
        try:
            is_valid = least <= kind(settings[name]) < float("inf")
        except (TypeError, ValueError):
            is_valid = False
        if not is_valid:
            problem = _BAD_NUMBER[kind](least=least, given=one_line(repr(settings[name]), 60))
            raise setting_error(settings, name, problem)
