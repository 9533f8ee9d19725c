"""Telling text that a person has pasted from a selector or a pattern."""

import re

_TAGS = frozenset(
    "a abbr address article aside audio b blockquote body br button canvas caption center cite "
    "code dd del details div dl dt em embed fieldset figcaption figure font footer form h1 h2 h3 "
    "h4 h5 h6 head header hr html i iframe img input ins label li link main mark meta nav "
    "noscript object ol p picture pre script section select small span strong style sub summary "
    "sup svg table tbody td textarea tfoot th thead time title tr u ul video".split()
)
# The parts of a CSS selector that are no names of elements.
_QUALIFIER = re.compile(r"""\[[^\]]*\]|(?:[.#]|::?)(?:[\w-]|\\.)+(?:\([^()]*\))?""")
_SPECIAL = re.compile(r"[\\.^$*+?{}\[\]|()]")
_MEANT_AS_PATTERN = re.compile(r"\\[^ ]|^\^|\$$|[.\]][*+?{]|\(\?|\S\|\S|\[[^\]]*\w-\w")


def is_sentence(selector: str) -> bool:
    """Tell whether a selector is words. Some sites have tags of their own, so one may be a tag."""
    if selector.startswith(("/", "(/", "./")):
        return False
    words = re.findall(r"[^\W\d][\w-]*", _QUALIFIER.sub(" ", selector))
    odd = [word for word in words if word.lower() not in _TAGS]
    return sum("-" not in word for word in odd) > 1 or any(
        not word.isascii() or word.istitle() for word in odd
    )


def literal_pattern(text: str) -> str:
    """Return a pattern that finds `text`. Unlike `re.escape` it stays readable."""
    escaped = _SPECIAL.sub(r"\\\g<0>", text.replace("\xa0", " ").strip())
    return re.sub(r"\s{2,}|[^\S ]", r"\\s+", escaped)


def as_pattern(text: str) -> str:
    """Return a pattern as it is, and pasted text such as `(Ad) Call +1 555` as a pattern for it."""
    has_operator = re.search(r"[*+?{}\[\]|()$^]", text)
    return literal_pattern(text) if has_operator and not _MEANT_AS_PATTERN.search(text) else text
