"""The format of PHP's `serialize`, in which some CMSs keep custom fields."""

import re
from collections.abc import Callable, Collection, Mapping

_TOKEN = re.compile(rb'N;|[bidrR]:[^;]*;|([sE]):(\d+):"|(a):\d+:\{|([OC]):\d+:"[^"]*":(\d+):\{|\}')


def serialize(value: object, spell: Callable[[str], str] = str) -> str:
    """Write a JSON value. `spell` changes each text first, since its length is written with it."""
    if isinstance(value, list | tuple):
        value = dict(enumerate(value))
    if isinstance(value, Mapping):
        pairs = (serialize(key, spell) + serialize(each, spell) for key, each in value.items())
        return f"a:{len(value)}:{{{''.join(pairs)}}}"
    if isinstance(value, bool):
        return f"b:{int(value)};"
    if isinstance(value, int | float):
        return f"{'i' if isinstance(value, int) else 'd'}:{value};"
    if value is None:
        return "N;"
    text = spell(str(value))
    return f's:{len(text.encode())}:"{text}";'


def merged(old: str, new: str, replaced: Collection[str]) -> str:
    """Return the array `old` less its keys in `replaced`, with the entries of `new` that it lacks.

    An array that cannot be read is returned as it is.
    """
    kept, added = _entries(old), _entries(new)
    if kept is None or added is None:
        return old
    for name in replaced:
        kept.pop(serialize(name).encode(), None)
    entries = kept | {key: value for key, value in added.items() if key not in kept}
    body = b"".join(key + value for key, value in entries.items()).decode()
    return f"a:{len(entries)}:{{{body}}}" if entries else ""


def _entries(array: str) -> dict[bytes, bytes] | None:
    """Return the keys and values of an array, each still serialised."""
    data, depth = array.encode(), 0
    start = position = 0
    items: list[bytes] = []
    if data[:2] not in (b"", b"a:"):
        return None
    while position < len(data):
        if (token := _TOKEN.match(data, position)) is None:
            return None
        position = token.end()
        if token[1]:
            position += int(token[2]) + len('";')
        elif token[4] == b"C":
            position += int(token[5]) + len("}")
        else:
            depth += 1 if token[3] or token[4] else -(token[0] == b"}")
        if depth == 1:
            items += [data[start:position]] if start else []
            start = position
    return None if depth or len(items) % 2 else dict(zip(items[::2], items[1::2], strict=True))
