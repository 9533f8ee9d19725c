"""The product's settings as one checked value."""

import json
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError
from scrapy.settings import BaseSettings

from freshcrawl.config.layers import PREFIX, apply_layers, origin
from freshcrawl.config.models import ConfigModel, describe
from freshcrawl.config.source import DedupConfig
from freshcrawl.database.address import CmsConfig
from freshcrawl.errors import ConfigError
from freshcrawl.wording import one_line

MAX_BUDGET = 1e9  # revisits a day; over 11,000 a second is a slip of the keyboard


def _split_commas(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _parse_json(value: Any) -> Any:
    try:
        return json.loads(value) if isinstance(value, str) else value
    except ValueError:
        raise ValueError('should be JSON, such as {"near": false}') from None


_Path = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]
_Secret = Annotated[str | None, Field(repr=False, coerce_numbers_to_str=True)]

# Scrapy reads these with a bare int() or float(), and would answer a slip with a traceback.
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


class Config(ConfigModel):
    """One field for each FRESHCRAWL_ setting, whose defaults stand in freshcrawl.settings."""

    data_dir: _Path
    seeds_dir: _Path
    cms_url: _Secret = None
    cms_profile: str
    cms_prefix: str | None = None
    dedup: Annotated[DedupConfig, BeforeValidator(_parse_json)] = Field(default_factory=DedupConfig)
    policy: str
    budget: Annotated[float, Field(gt=0, le=MAX_BUDGET)] | None = None
    rank: Annotated[Literal["pagerank", "hits"], BeforeValidator(lambda v: str(v).lower())]
    hot_words: _Path | None = None
    lease_seconds: Annotated[float, Field(ge=1)]
    allow_private: Annotated[tuple[str, ...], BeforeValidator(_split_commas)] = ()
    images_url: str | None = None
    browser: str | None = None
    token: _Secret = None
    console_hosts: Annotated[tuple[str, ...], BeforeValidator(_split_commas)] = ()

    @classmethod
    def from_settings(cls, settings: BaseSettings) -> Self:
        """Check the settings, or raise a ConfigError that names the one at fault."""
        if not settings.frozen:
            apply_layers(settings)
        _check_scrapy_numbers(settings)
        given = {name: settings.get(PREFIX + name.upper()) for name in cls.model_fields}
        try:
            return cls.model_validate({k: v for k, v in given.items() if v not in (None, "")})
        except ValidationError as error:
            key, problem = describe(error)
            field, dot, rest = key.partition(".")
            name = PREFIX + field.upper()
            raise ConfigError(f"{origin(settings, name)}: {name}{dot}{rest}: {problem}") from None

    def data_path(self, name: str) -> Path:
        """Return the path of a file in the data folder, which is made if it is missing."""
        try:
            self.data_dir.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise ConfigError(
                f"FRESHCRAWL_DATA_DIR: cannot make the folder {self.data_dir} ({error.strerror}); "
                "name a folder that you can write to"
            ) from None
        return self.data_dir / name

    @property
    def seeds(self) -> Traversable:
        """The source files: the seeds folder, or failing that those in a scrapyd egg."""
        if self.seeds_dir == Path("seeds").absolute() and not self.seeds_dir.exists():
            deployed = files("freshcrawl") / "deployed_seeds"
            if deployed.is_dir():
                return deployed
        return self.seeds_dir

    @property
    def cms(self) -> CmsConfig:
        url = self.cms_url or f"sqlite:///{self.data_path('cms.sqlite3')}"
        return CmsConfig(url, self.cms_profile, self.cms_prefix)


def _check_scrapy_numbers(settings: BaseSettings) -> None:
    for name, (kind, least) in _SCRAPY_NUMBERS.items():
        try:
            fine = least <= kind(settings[name]) < float("inf")
        except (TypeError, ValueError):
            fine = False
        if not fine:
            wanted = "a whole number" if kind is int else "a number"
            raise ConfigError(
                f"{origin(settings, name)}: {name}: should be {wanted}, {least} or more, "
                f"not {one_line(repr(settings[name]), 60)}"
            )
