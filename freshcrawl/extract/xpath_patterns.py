"""EXSLT's re:test, re:match and re:replace, with the time limit that lxml's own lack."""

from typing import Any

from lxml import etree

from freshcrawl.extract.base import Unreadable
from freshcrawl.messages import message_of
from freshcrawl.patterns import SlowPatternError, UserPattern, compile_pattern

_NAMESPACE = "http://exslt.org/regular-expressions"


def evaluate(root: Any, selector: str) -> Any:
    """Return the result of an XPath expression. Raises Unreadable if a pattern is too slow."""
    functions = {"test": _test, "match": _match, "replace": _replace}
    extensions = {(_NAMESPACE, name): function for name, function in functions.items()}
    path = etree.XPath(selector, namespaces={"re": _NAMESPACE}, extensions=extensions, regexp=False)
    try:
        return path(root)
    except SlowPatternError as error:
        raise Unreadable(message_of(error)) from None


def _text(value: Any) -> str:
    """Convert an argument as XPath's string() does."""
    if isinstance(value, list):
        value = value[0] if value else ""
    return "".join(value.itertext()) if etree.iselement(value) else str(value)


def _pattern(pattern: Any, flags: Any) -> UserPattern:
    return compile_pattern(("(?i)" if "i" in _text(flags) else "") + _text(pattern))


def _test(context: Any, text: Any, pattern: Any, flags: Any = "") -> bool:
    return _pattern(pattern, flags).search(_text(text)) is not None


def _match(context: Any, text: Any, pattern: Any, flags: Any = "") -> list[Any]:
    compiled = _pattern(pattern, flags)
    if "g" in _text(flags):
        parts = ["".join(each.groups("") or each[0]) for each in compiled.matches(_text(text))]
    else:
        first = compiled.search(_text(text))
        parts = [first[0], *first.groups("")] if first else []
    matches = etree.Element("matches")
    for part in parts:
        etree.SubElement(matches, "match").text = part
    return list(matches)


def _replace(context: Any, text: Any, pattern: Any, flags: Any, replacement: Any) -> str:
    count = 0 if "g" in _text(flags) else 1
    return _pattern(pattern, flags).sub(_text(replacement), _text(text), count)
