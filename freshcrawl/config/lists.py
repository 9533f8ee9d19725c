"""The values of `[[lists]]`: their placeholders, and their checks."""

import json
import re
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import parse_qsl, quote

import jmespath
from jmespath import exceptions

from freshcrawl.messages import Template
from freshcrawl.wording import did_you_mean, one_line

PLACEHOLDERS = ("page", "offset", "offset_end", "cursor")

# Only a word counts, since an address or a form may also hold JSON.
_PLACEHOLDER = re.compile(r"\{(\w+)\}")
_AS_TYPED = re.compile(r"(?:\$?\{\{?|%7B|｛) ?([a-z_]+) ?(?:\}\}(?![,}\]])|\}|%7D|｝)", re.I)

_UNKNOWN_PLACEHOLDER = Template("lists.unknown_placeholder", "{name} is no placeholder; {advice}")
_BAD_PATH = Template(
    "lists.bad_path",
    "'{text}' is not a JMESPath; write it like data.rows or data[0].list, and put a key that is "
    'not a plain English word in "double quotes"',
)
_WANTS_FIELDS = Template(
    "lists.wants_fields", 'should be a table of text and numbers, like {{ name = "value" }}'
)
_WANTS_JSON = Template("lists.wants_json", 'should be a table, like {{ page = "{{page}}" }}')


def check_path(text: str) -> str:
    """Return a JMESPath, or raise ValueError. A JSONPath's `$.` is dropped."""
    path = text.strip().removeprefix("$.")
    try:
        jmespath.search(path, {})
    except exceptions.JMESPathTypeError:
        pass  # it depends on the answer
    except (exceptions.JMESPathError, RecursionError):
        raise ValueError(_BAD_PATH(text=one_line(text, 80))) from None
    return path


def check_placeholders(value: Any) -> Any:
    """Return a value with its placeholders spelled `{page}`. Raises ValueError for unknown ones."""

    def respelled(found: re.Match[str]) -> str:
        if (name := found[1].lower()) not in PLACEHOLDERS:
            advice = did_you_mean(f"{{{name}}}", (f"{{{each}}}" for each in PLACEHOLDERS))
            raise ValueError(_UNKNOWN_PLACEHOLDER(name=found[0], advice=advice))
        # The second brace of `{"page":{page}}` belongs to the JSON around it.
        closes_json = found[0].endswith("}}") and "{{" not in found[0]
        return f"{{{name}}}" + "}" * closes_json

    return _map_text(value, lambda text: _AS_TYPED.sub(respelled, text))


def form_fields(value: Any) -> dict[str, str]:
    """Return a form's fields, from a table or from `a=1&b=2`. The error shows no value."""
    if isinstance(value, str) and "=" in value:
        return dict(parse_qsl(value, keep_blank_values=True))
    if not isinstance(value, Mapping) or not all(
        isinstance(each, str | int | float) for each in value.values()
    ):
        raise ValueError(_WANTS_FIELDS())
    return {key: each if isinstance(each, str) else json.dumps(each) for key, each in value.items()}


def json_body(value: Any) -> Any:
    """Return the data of a JSON body, from a table or from the text that a browser's tools show."""
    try:
        data = json.loads(value if isinstance(value, str) else json.dumps(value, default=str))
    except (ValueError, RecursionError):
        data = None
    if not isinstance(data, dict | list):
        raise ValueError(_WANTS_JSON())
    return data


def placeholders_in(*values: Any) -> set[str]:
    return set(_PLACEHOLDER.findall(json.dumps(values))).intersection(PLACEHOLDERS)


def fill_text(text: str, values: Mapping[str, Any], in_url: bool = False) -> str:
    def value_of(found: re.Match[str]) -> str:
        value = "" if values[found[1]] is None else str(values[found[1]])
        return quote(value, safe="") if in_url else value

    return _PLACEHOLDER.sub(lambda found: value_of(found) if found[1] in values else found[0], text)


def fill_json(body: Any, values: Mapping[str, Any]) -> Any:
    """A placeholder that stands alone keeps its value's type: a page is a number."""

    def filled(text: str) -> Any:
        alone = _PLACEHOLDER.fullmatch(text)
        return values[alone[1]] if alone and alone[1] in values else fill_text(text, values)

    return _map_text(body, filled)


def _map_text(value: Any, change: Callable[[str], Any]) -> Any:
    if isinstance(value, dict):
        return {key: _map_text(each, change) for key, each in value.items()}
    if isinstance(value, list):
        return [_map_text(each, change) for each in value]
    return change(value) if isinstance(value, str) else value
