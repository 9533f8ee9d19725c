"""The secrets of `[login]`: taking them from the environment, and hiding them in a file's text."""

import os
import re
from collections.abc import Callable, Mapping

from freshcrawl.errors import ConfigError
from freshcrawl.messages import Template

MASK = "********"

_VARIABLE = re.compile(r"\$\{(\w+)\}")
# The text may not be valid TOML, so these patterns are generous.
_LOGIN_KEYS = re.compile(
    r"""^[^\S\n]*(?:\[+\W*login\b.*?(?=^[^\S\n]*\[(?!\W*login\b)|\Z)|["']?login\b[^\n]*)""",
    re.I | re.M | re.S,
)
_VALUE = re.compile(
    r"""(?P<key>"[^"\n]*"|'[^'\n]*'|[\w-]+)[^\S\n]*[=＝:][^\S\n]*+"""
    r"""(?P<value>\"\"\".*?\"\"\"|'''.*?'''|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[^{\s][^,}\n]*)""",
    re.S,
)
_NOT_SECRET = re.compile(r"url|logged[_-]out|user(?:_?name)?|log|e?mail|account|name", re.I)

_NOT_SET = Template(
    "login.variable_not_set",
    "login.form.{field}: the environment variable {name} is not set; set it where freshcrawl runs",
)


def login_values(form: Mapping[str, str]) -> dict[str, str]:
    """Return the form with each `${NAME}` replaced. Raises ConfigError if one is not set."""
    for field, text in form.items():
        for name in _VARIABLE.findall(text):
            if not os.environ.get(name):
                raise ConfigError(_NOT_SET(field=field, name=name))
    return {
        field: _VARIABLE.sub(lambda found: os.environ[found[1]], text)
        for field, text in form.items()
    }


def hide_passwords(text: str) -> str:
    """Return a source file's text with a mask for each value of `[login]` that may be secret."""

    def hidden(key: str, value: str) -> str:
        is_shown = _NOT_SECRET.fullmatch(key) or _VARIABLE.fullmatch(value[1:-1])
        return value if is_shown else f'"{MASK}"'

    return _change_values(text, hidden)


def restore_passwords(edited: str, original: str) -> str:
    """Return the text that was edited from `hide_passwords(original)`, with its values back."""
    values: dict[str, list[str]] = {}
    for keys in _LOGIN_KEYS.findall(original):
        for found in _VALUE.finditer(keys):
            values.setdefault(found["key"].strip("\"'"), []).append(found["value"])

    def restored(key: str, value: str) -> str:
        before = values[key].pop(0) if values.get(key) else value
        return before if value == f'"{MASK}"' else value

    return _change_values(edited, restored)


def _change_values(text: str, change: Callable[[str, str], str]) -> str:
    def changed(found: re.Match[str]) -> str:
        value = found["value"]
        return found[0].removesuffix(value) + change(found["key"].strip("\"'"), value)

    return _LOGIN_KEYS.sub(lambda keys: _VALUE.sub(changed, keys[0]), text)
