"""The base of everything that users configure, and its mistakes in their words."""

from collections.abc import Mapping
from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from freshcrawl.errors import ConfigError
from freshcrawl.wording import did_you_mean, one_line

_T = TypeVar("_T")


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Several = Annotated[tuple[_T, ...], BeforeValidator(_as_list)]
"""A list, of which a lone string is the short form."""


class _BadKey(ValueError):
    def __init__(self, key: str, problem: str) -> None:
        super().__init__(problem)
        self.key = key


class ConfigModel(BaseModel):
    """A TOML table. Its keys may be in any case, and with `-` for `_`."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        spellings = [str(key).strip().lower().replace("-", "_") for key in given]
        values = dict(zip(spellings, given.values(), strict=True))
        if len(values) < len(given):
            twice = next(key for key in values if spellings.count(key) > 1)
            raise _BadKey(twice, "is given twice, in two spellings; remove one")
        for key in values:
            if key not in cls.model_fields:
                raise _BadKey(key, f"unknown key; {cls._advice_on(key)}")
        return values

    @classmethod
    def _advice_on(cls, key: str) -> str:
        return did_you_mean(key, cls.model_fields)

    @classmethod
    def check(cls, values: Mapping[str, Any], origin: str) -> Self:
        """Return the table, or raise a ConfigError that names `origin`, the key and the fix."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            key, problem = describe(error)
            raise ConfigError(f"{origin}: {key}: {problem}") from None


def describe(error: ValidationError) -> tuple[str, str]:
    """Return the dotted key of the first mistake, and what is wrong with it."""
    first = error.errors()[0]
    path = [part for part in first["loc"] if isinstance(part, str) and part != "[key]"]
    cause = first.get("ctx", {}).get("error")
    if isinstance(cause, _BadKey):
        path.append(cause.key)
    if cause is not None:
        problem = str(cause)
    elif first["type"] == "missing":
        problem = "is missing; add it"
    else:
        wanted = first["msg"].removeprefix("Input ").replace("a valid tuple", "a list")
        wanted = wanted.replace("a valid dictionary", "a table").replace("a valid ", "a ")
        wanted = wanted.replace("a boolean", "true or false").replace("a integer", "a whole number")
        wanted = wanted.partition(", unable to")[0].partition(" or instance of")[0]
        problem = f"{wanted}, not {one_line(repr(first['input']), 60)}"
    return ".".join(path), problem
