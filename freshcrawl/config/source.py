"""The [dedup] table, of a source file and of the settings."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from freshcrawl.config import values
from freshcrawl.config.models import ConfigModel, Several
from freshcrawl.dedup.options import DedupOptions
from freshcrawl.extract.rules import Rules

_DEFAULT = DedupOptions()
_Share = Annotated[float, Field(gt=0, le=1)]
_Action = Annotated[Literal["skip", "overwrite"], BeforeValidator(lambda word: str(word).lower())]


class DedupConfig(ConfigModel):
    url: bool = _DEFAULT.url
    title: bool = _DEFAULT.title
    content: bool = _DEFAULT.content
    near: bool = _DEFAULT.near
    strict_title: bool = _DEFAULT.strict_title
    on_duplicate: _Action = _DEFAULT.on_duplicate
    deferred: bool = _DEFAULT.deferred
    similarity: _Share = _DEFAULT.similarity
    containment: _Share = _DEFAULT.containment
    changed_numbers: _Share = _DEFAULT.changed_numbers

    def options(self, base: "DedupConfig | None" = None) -> DedupOptions:
        """Return the gate's options: the keys set here, then those of `base`, then the defaults."""
        return replace(base.options() if base else _DEFAULT, **self.model_dump(exclude_unset=True))


DEFAULT_CREDIT = "Source: {host}"


class _SourceTable(ConfigModel):
    @classmethod
    def _advice_on(cls, key: str) -> str:
        # In TOML a key belongs to the last [table] above it, which is easy to miss.
        if key in Source.model_fields:
            return "move it to the top of the file, above the first [table]"
        for name, field in Source.model_fields.items():
            if key in getattr(field.annotation, "model_fields", ()):
                return f"move it under [{name}]"
        return super()._advice_on(key)


class Links(_SourceTable):
    articles: Several[values.Pattern] = ()
    allow: Several[values.Pattern] = ()
    deny: Several[values.Pattern] = ()
    hosts: Several[values.Site] = ()
    feeds: bool = True
    max_depth: Annotated[int, Field(ge=0)] = 10_000
    max_pages: Annotated[int, Field(ge=1)] = 2_000_000


def _pairs(value: Any) -> Any:
    return list(value.items()) if isinstance(value, Mapping) else value


def _named(pairs: tuple[tuple[str, str], ...]) -> tuple[tuple[str, str], ...]:
    if not all(old for old, _ in pairs):
        raise ValueError("the text to replace is empty; remove that entry")
    return pairs


class Extract(_SourceTable):
    title: values.Selector | None = None
    content: values.Selector | None = None
    published: values.Selector | None = None
    author: values.Selector | None = None
    next_page: values.Selector | None = None
    remove: Several[values.Selector] = ()
    replace: Annotated[
        tuple[tuple[str, values.Text], ...], BeforeValidator(_pairs), AfterValidator(_named)
    ] = ()


class Revisits(_SourceTable):
    weight: Annotated[float, Field(ge=0.001, le=1000)] = 1.0
    shortest: values.Interval | None = None
    longest: values.Interval | None = None

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if self.shortest and self.longest and self.shortest > self.longest:
            raise ValueError("shortest is longer than longest; swap them")
        return self


def _credit(value: Any) -> Any:
    return {True: DEFAULT_CREDIT, False: None}[value] if isinstance(value, bool) else value


class Publishing(_SourceTable):
    category: values.Text | None = None
    author: values.Text | None = None
    draft: bool = False
    credit: Annotated[str | None, BeforeValidator(_credit)] = None


class Images(_SourceTable):
    download: bool = False


def _cookies(value: Any) -> Any:
    """Accept the Cookie header as a browser's tools show it."""
    if not isinstance(value, str):
        return value
    return dict(pair.strip().partition("=")[::2] for pair in value.split(";") if pair.strip())


_Cookies = Annotated[dict[values.HeaderText, values.HeaderText], BeforeValidator(_cookies)]


class Source(_SourceTable):
    """The keys of a source file. A spider class gets one too, with the defaults."""

    name: str
    start_urls: Annotated[Several[values.StartUrl], Field(repr=False)] = ()
    timezone: values.Timezone | None = None
    encoding: values.Encoding | None = None
    delay: values.Seconds | None = None
    concurrency: Annotated[int, Field(ge=1)] | None = None
    headers: dict[values.HeaderName, values.HeaderText] = Field(default_factory=dict, repr=False)
    cookies: _Cookies = Field(default_factory=dict, repr=False)
    proxy: Annotated[values.Proxy | None, Field(repr=False)] = None
    render: bool = False
    links: Links = Field(default_factory=Links)
    extract: Extract = Field(default_factory=Extract)
    schedule: Revisits = Field(default_factory=Revisits)
    cms: Publishing = Field(default_factory=Publishing)
    images: Images = Field(default_factory=Images)
    dedup: DedupConfig = Field(default_factory=DedupConfig)

    @model_validator(mode="after")
    def _cookie_header_as_cookies(self) -> Self:
        """Scrapy replaces a Cookie header with what its jar holds."""
        for name in [name for name in self.headers if name.lower() == "cookie"]:
            for cookie, value in _cookies(self.headers.pop(name)).items():
                self.cookies.setdefault(cookie, value)
        return self

    @property
    def rules(self) -> Rules:
        return Rules(**dict(self.extract), timezone=self.timezone)

    def reading_rules(self) -> str:
        """Return, as text, all that decides what a page yields. A change rereads the pages."""
        decisive = {"timezone", "encoding", "render", "links", "extract", "images", "dedup"}
        return self.model_dump_json(include=decisive, exclude_defaults=True)
