"""The base class of every table that users configure, and the wording of its errors."""

from collections.abc import Mapping
from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError, model_validator

from freshcrawl.errors import ConfigError
from freshcrawl.messages import Template, located, message_of
from freshcrawl.wording import did_you_mean, one_line

_T = TypeVar("_T")

_KEY_TWICE = Template("key_given_twice", "is given twice, in two spellings; remove one")
_UNKNOWN_KEY = Template("unknown_key", "unknown key; {advice}")
_MISSING_KEY = Template("missing_key", "is missing; add it")
_WRONG_VALUE = Template("wrong_value", "{wanted}, not {given}")
_WANTS_TABLE = Template("wants_table", "should be a table")
# By pydantic's type of error, or by its first word. The arguments come from the error's context.
_WANTED = {
    "bool": Template("wants_boolean", "should be true or false"),
    "dict": _WANTS_TABLE,
    "model": _WANTS_TABLE,
    "float": Template("wants_number", "should be a number"),
    "int": Template("wants_whole_number", "should be a whole number"),
    "string_type": Template("wants_string", "should be a string"),
    "tuple": Template("wants_list", "should be a list"),
    "literal": Template("wants_one_of", "should be {expected}"),
    "greater_than": Template("wants_more_than", "should be greater than {gt}"),
    "greater_than_equal": Template("wants_at_least", "should be greater than or equal to {ge}"),
    "less_than_equal": Template("wants_at_most", "should be less than or equal to {le}"),
}


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


Several = Annotated[tuple[_T, ...], BeforeValidator(_as_list)]
"""A list. A single string is accepted as a list of one."""


class _BadKey(ValueError):
    """An error about one key of a table, which pydantic would report for the whole table."""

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
            raise _BadKey(twice, _KEY_TWICE())
        for key in values:
            if key not in cls.model_fields:
                raise _BadKey(key, _UNKNOWN_KEY(advice=cls._advice_on(key)))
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
            key, problem = first_problem(error)  # a problem of the whole file has no key
            raise ConfigError(located(origin, located(key, problem) if key else problem)) from None


def first_problem(error: ValidationError) -> tuple[str, str]:
    """Return the dotted key of the first problem, and the message about it."""
    first = error.errors()[0]
    path = [part for part in first["loc"] if isinstance(part, str) and part != "[key]"]
    cause = first.get("ctx", {}).get("error")
    if isinstance(cause, _BadKey):
        path.append(cause.key)
    if isinstance(cause, Exception):
        problem = message_of(cause)
    elif first["type"] == "missing":
        problem = _MISSING_KEY()
    else:
        problem = _WRONG_VALUE(wanted=_wanted(first), given=one_line(repr(first["input"]), 60))
    return ".".join(path), problem


def _wanted(error: Mapping[str, Any]) -> str:
    """Say what the value should be, in TOML's terms where pydantic uses Python's."""
    template = _WANTED.get(error["type"]) or _WANTED.get(error["type"].partition("_")[0])
    if template is None:
        return str(error["msg"]).removeprefix("Input ").replace("a valid ", "a ")
    context = error.get("ctx", {})
    return template(**{name: str(value).removesuffix(".0") for name, value in context.items()})
