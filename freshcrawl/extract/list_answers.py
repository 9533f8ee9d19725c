"""Finds the links in an answer that is no whole web page: JSON, JSONP, or pieces of HTML."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from urllib.parse import quote

LINK_KEYS = ("url", "link", "href", "permalink", "docpuburl", "linkurl", "pageurl", "shareurl")
"""The keys under which an item has its link, in any case and with or without `_`."""

# What stands before the data in `callback({…})`, `try{cb([…])}` and `var list = […]`.
_WRAPPER = re.compile(r"[(=]\s*(?=[\[{])")
_MAX_WRAPPER = 300  # characters
_DECODER = json.JSONDecoder(strict=False)  # hand-made JSON has raw line breaks in its strings
_KEY = re.compile(r"\{([^{}]+)\}")
_HAS_ANCHOR = re.compile(r"<a\s", re.I)
_IS_ADDRESS = re.compile(r"\s*[^\s<>]*[/.?][^\s<>]*\s*")
_CDATA = re.compile(r"<!\[CDATA\[((?:[^\]]++|\](?!\]>))*+)")
_NEXT_GROUP = re.compile(r"<nextgroup>[^>]*+>[^>]*+>[^>]*+>", re.I)
_WHOLE_PAGE = re.compile(r"<(?:!doctype\s+html|html|head|body|title)\b", re.I)
_MAX_LEVELS = 3  # of an item, in which HTML is looked for


def parse_json(text: str) -> Any:
    """Return the data of JSON, of JSONP or of a script that assigns it. Raises ValueError."""
    text = text.lstrip()
    if text.startswith("<"):
        raise ValueError("markup")
    wrapper = None if text[:1] in '[{"' else _WRAPPER.search(text, 0, _MAX_WRAPPER)
    try:
        data, end = _DECODER.raw_decode(text, wrapper.end() if wrapper else 0)
    except RecursionError:
        raise ValueError("nested too deeply") from None
    if not isinstance(data, dict | list) and text[end:].strip():
        raise ValueError("text")
    return _unpacked(data)


def _unpacked(value: Any) -> Any:
    """Some frameworks, such as ASP.NET, send JSON as a string inside JSON."""
    if isinstance(value, str) and value.lstrip()[:1] in ("[", "{"):
        with suppress(ValueError, RecursionError):
            return _DECODER.decode(value)
    return value


def items_in(selected: Any) -> list[Any]:
    """Return the items of the value that a list's `items` has selected."""
    found = _unpacked(selected)
    if isinstance(found, dict) and found and all(isinstance(v, dict) for v in found.values()):
        return list(found.values())  # PHP writes an array with gaps in its keys as an object
    return found if isinstance(found, list) else [found] if found else []


def link_of(item: Any, template: str | None) -> str | None:
    """Return an item's link as it is written, or None if the item lacks a key of `template`."""
    if template is None:
        given = _own_link(item) if isinstance(item, dict) else item
        return given if isinstance(given, str) and _IS_ADDRESS.fullmatch(given) else None
    template = template if "{" in template else f"{{{template}}}"
    values = {key: _value_at(item, key) for key in _KEY.findall(template)}
    if not all(type(value) in (str, int, float) and value != "" for value in values.values()):
        return None

    def filled(found: re.Match[str]) -> str:
        value = str(values[found[1]])
        if "?" in template[: found.start()]:
            return quote(value, safe="%", errors="replace")
        return value

    return _KEY.sub(filled, template)


def _own_link(item: dict[str, Any]) -> Any:
    values = {key.lower().replace("_", ""): value for key, value in item.items()}
    return next((values[key] for key in LINK_KEYS if values.get(key)), None)


def _value_at(item: Any, key: str) -> Any:
    """Return the value of a key, or of a path such as `author.id`. A bare id has any name."""
    if not isinstance(item, dict | list):
        return item
    for part in [key] if key in item else key.strip().split("."):
        if isinstance(item, list) and part.isdecimal() and int(part) < len(item):
            item = item[int(part)]
        else:
            item = item.get(part) if isinstance(item, dict) else None
    return item


def html_in(value: Any, levels: int = _MAX_LEVELS) -> Iterator[str]:
    """Yield the strings of an item that are HTML with links."""
    if isinstance(value, str):
        if _HAS_ANCHOR.search(value):
            yield value
    elif levels and isinstance(value, dict | list):
        for each in value.values() if isinstance(value, dict) else value:
            yield from html_in(each, levels - 1)


def records_in(markup: str) -> list[str]:
    """Return the HTML with links that XML holds as CDATA, as Hanweb's and Discuz's lists do."""
    if "<![CDATA[" not in markup:
        return []
    parts = _CDATA.findall(_NEXT_GROUP.sub("", markup))
    return [part for part in parts if part.lstrip()[:1] == "<" and _HAS_ANCHOR.search(part)]


def is_whole_page(markup: str) -> bool:
    return _WHOLE_PAGE.search(markup, 0, 4096) is not None
