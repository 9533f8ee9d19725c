"""A source's secrets: taking them from the environment, and hiding them in a file's text."""

import os
import re
from collections.abc import Callable, Mapping

from freshcrawl.errors import ConfigError
from freshcrawl.messages import Template

MASK = "********"

_VARIABLE = re.compile(r"\$\{(\w+)\}")
# The text may not be valid TOML, so these patterns are generous.
_TABLES = r"(?:login|cookies|headers)\b"
_SECRET_KEYS = re.compile(
    rf"""^[^\S\n]*(?:\[+\W*{_TABLES}.*?(?=^[^\S\n]*\[(?!\W*{_TABLES})|\Z)"""
    rf"""|["']?{_TABLES}(?:\"\"\".*?\"\"\"|\'\'\'.*?\'\'\'|[^\n])*)""",
    re.I | re.M | re.S,
)
# In an address, or in a proxy that is written without its scheme.
_URL_PASSWORD = re.compile(
    r"""(?:(?P<proxy>^[^\w\n]*proxy\W*?["'](?:\w+://)?+)|(?<=://))(?P<user>[^/\s:"']*):"""
    r"""(?P<value>(?(proxy)[^\n]+|[^\s/"]+))@(?P<host>[^/\s"'?#@]*)""",
    re.I | re.M,
)
_VALUE = re.compile(
    r"""(?P<key>"[^"\n]*"|'[^'\n]*'|[\w-]+)[^\S\n]*[=＝:][^\S\n]*+"""
    r"""(?P<value>\"\"\".*?\"\"\"|'''.*?'''|"(?:[^"\\\n]|\\.)*"|'[^'\n]*'|[^{\s][^,}\n]*)""",
    re.S,
)
_NOT_SECRET = re.compile(
    r"url|logged[_-]out|user(?:_?name|-agent)?|log|e?mail|account|name|accept[\w-]*|referer", re.I
)

_NOT_SET = Template(
    "login.variable_not_set",
    "{key}: the environment variable {name} is not set; set it where freshcrawl runs",
)


def login_values(form: Mapping[str, str], table: str = "login.form") -> dict[str, str]:
    """Return the form with each `${NAME}` replaced. Raises ConfigError if one is not set."""
    for field, text in form.items():
        for name in _VARIABLE.findall(text):
            if not os.environ.get(name):
                raise ConfigError(_NOT_SET(key=f"{table}.{field}", name=name))
    return {
        field: _VARIABLE.sub(lambda found: os.environ[found[1]], text)
        for field, text in form.items()
    }


def hide_passwords(text: str) -> str:
    """Return a source file's text with a mask for each value that may be secret."""

    def hidden(key: str, value: str) -> str:
        is_shown = _NOT_SECRET.fullmatch(key) or _VARIABLE.fullmatch(value[1:-1])
        return value if is_shown else f'"{MASK}"'

    return _change_addresses(_change_values(text, hidden), lambda found: MASK)


def restore_passwords(edited: str, original: str) -> str:
    """Return the text that was edited from `hide_passwords(original)`, with its values back.

    The password in an address comes back only for the same user at the same host.
    """
    values: dict[str, list[str]] = {}
    for keys in _SECRET_KEYS.findall(original):
        for found in _VALUE.finditer(keys):
            values.setdefault(found["key"].strip("\"'"), []).append(found["value"])
    passwords = {f.group("user", "host"): f["value"] for f in _URL_PASSWORD.finditer(original)}

    def restored(key: str, value: str) -> str:
        before = values[key].pop(0) if values.get(key) else value
        return before if value == f'"{MASK}"' else value

    def password(found: re.Match[str]) -> str:
        is_masked = found["value"] == MASK
        return passwords.get(found.group("user", "host"), MASK) if is_masked else found["value"]

    return _change_addresses(_change_values(edited, restored), password)


def has_mask(text: str) -> bool:
    """Tell whether a mask is left where a password belongs."""
    values = (each for keys in _SECRET_KEYS.findall(text) for each in _VALUE.finditer(keys))
    return any(MASK in found["value"] for found in (*values, *_URL_PASSWORD.finditer(text)))


def _change_values(text: str, change: Callable[[str, str], str]) -> str:
    def changed(found: re.Match[str]) -> str:
        value = found["value"]
        return found[0].removesuffix(value) + change(found["key"].strip("\"'"), value)

    return _SECRET_KEYS.sub(lambda keys: _VALUE.sub(changed, keys[0]), text)


def _change_addresses(text: str, change: Callable[[re.Match[str]], str]) -> str:
    def changed(found: re.Match[str]) -> str:
        return f"{text[found.start() : found.start('value')]}{change(found)}@{found['host']}"

    return _URL_PASSWORD.sub(changed, text)
