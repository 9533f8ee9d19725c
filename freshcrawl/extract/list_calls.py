"""Guesses the keys of a `[[lists]]` table from one request and its answer."""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Any
from urllib.parse import parse_qsl, unquote, urljoin, urlsplit

from freshcrawl.extract.inference import is_list_url, shape_of
from freshcrawl.extract.list_answers import html_in, items_in, link_of
from freshcrawl.extract.pagers import Guess

_MAX_LEVELS = 5
_JUDGED_ITEMS = 30
_MAX_LINKS = 4  # guesses, each of which costs a request
_MIN_TITLE = 4  # characters

# These match a name in lower case, without `_` and `-`.
_PAGE = re.compile(
    r"p|pn|pg|paged?|page(?:no|num|number|index|idx|now)|(?:cur|curr|current|now|to)(?:page)?(?:no)?"
)
_OFFSET = re.compile(r"offset|skip|from|begin|start(?:record|row|index|num)?")
_OFFSET_END = re.compile(r"end(?:record|row|index|num)?")
_CURSOR = re.compile(
    r".*(?:cursor|pagetoken)|after|before|next|(?:last|max|min|since)\w*(?:id|time)"
)
_NEXT = re.compile(r"next(?:page)?(?:url|link|href)?")
_TITLE = re.compile(r".*(?:title|subject|headline)|name|bt")
_ID = re.compile(r".*id|slug|key|code|no")
_PICTURE_KEY = re.compile(r"im(?:g|age)|pic|thumb|cover|avatar|icon|logo|photo", re.I)
_FILE = re.compile(r"\.(?:jpe?g|png|gif|webp|svg|mp[34]|css|js)(?:$|[?!])", re.I)
# A parameter of a query, or a key of JSON that stands in a query or in a form's field.
_PARAMETER = re.compile(
    r"(?<=[?&])([\w-]+)=([^&]*)|(?:\"|%22)(\w+)(?:\"|%22)(?::|%3A)(?:\"|%22)?(\d+)", re.I
)
_NUMBER_IN_PATH = re.compile(r"(?<=[/_-])[0-2](?=(?:\.\w+|/)?(?:\?|$))")
_CLOCK = re.compile(r"(?<=[?&])(?:_|_?t|ts|r|rnd|random)=(?:\d{10,13}|0\.\d+)(?:&|$)")


def call_of(url: str, body: str = "", is_post: bool = False) -> Guess:
    """Return a request as the keys of a table, less the parameter that only defeats caches."""
    call: Guess = {"url": _CLOCK.sub("", url).rstrip("?&")}
    if body.lstrip()[:1] in ("{", "["):
        call["json"] = json.loads(body)
    elif is_post:
        call["form"] = dict(parse_qsl(body, keep_blank_values=True))
    return call


def _plain(name: str) -> str:
    return re.sub(r"[_-]", "", name.lower())


def _values(data: Any, path: str = "", levels: int = _MAX_LEVELS) -> Iterator[tuple[str, str, Any]]:
    """Yield the JMESPath, the key and the value of all that a table holds, in tables too."""
    for key, value in data.items() if isinstance(data, dict) and levels else ():
        name = key if key.isascii() and key.isidentifier() else json.dumps(key, ensure_ascii=False)
        yield path + name, key, value
        yield from _values(value, f"{path}{name}.", levels - 1)


def items_path(data: Any) -> tuple[str, list[Any]] | None:
    """Return the JMESPath of the value that is most like a list of articles, and its items."""
    found = [("@", data), *((path, value) for path, _, value in _values(data))]
    found += [
        (f"{path}[].{inner}[]", [x for each in value for x in _list_at(each, key)])
        for path, value in found
        if isinstance(value, list) and value and isinstance(value[0], dict)
        for inner, key, rows in _values(value[0], levels=1)
        if isinstance(rows, list)
    ]
    scored = [(_score(items := items_in(value), value), path, items) for path, value in found]
    score, path, items = max(scored, key=lambda each: each[0])
    return (path.removeprefix("@") or "@", items) if score else None


def _list_at(table: Any, key: str) -> list[Any]:
    value = table.get(key) if isinstance(table, dict) else None
    return value if isinstance(value, list) else []


def _score(items: list[Any], value: Any) -> int:
    """Long titles count for most, since a menu has many short ones."""
    if isinstance(value, dict) and items == [value]:
        return 0
    score = 0
    for item in items[:_JUDGED_ITEMS]:
        if isinstance(item, dict):
            score += 1 + len(title_of(item)) ** 2
        elif isinstance(item, str) and (pieces := list(html_in(item))):
            score += 200 * pieces[0].count("<a")
        elif isinstance(value, list):
            score += isinstance(item, int) or bool(link_of(item, None))
    return score


def title_of(item: Any) -> str:
    titles = (
        value.get("rendered") if isinstance(value, dict) else value  # as in WordPress
        for _, key, value in _values(item, levels=2)
        if _TITLE.fullmatch(_plain(key))
    )
    return next(
        (t.strip()[:100] for t in titles if isinstance(t, str) and len(t) >= _MIN_TITLE), ""
    )


def own_links(items: Sequence[Any]) -> list[str | None]:
    """Return values of `link` for items that hold their address. None stands for the default."""
    items = items[:_JUDGED_ITEMS]
    found: list[str | None] = []
    if any(link_of(item, None) or any(html_in(item)) for item in items):
        found.append(None)
    for name in _varying_keys(items):
        addresses = [link_of(item, f"{{{name}}}") or "" for item in items]
        if not _PICTURE_KEY.search(name) and any(map(_is_page_address, addresses)):
            found.append(f"{{{name}}}")
    return found[:_MAX_LINKS]


def _is_page_address(text: str) -> bool:
    is_address = re.fullmatch(r"(?:https?:|\.{0,2})/\S+|\S+\.s?html?", text)
    return bool(is_address) and not _FILE.search(text)


def _varying_keys(items: Sequence[Any]) -> list[str]:
    """Return the keys that have another value in each item."""
    paths = [path.replace('"', "") for path, _, _ in _values(items[0], levels=2)]
    return [
        path
        for path in paths or ["id"]
        if link_of(items[0], f"{{{path}}}")
        and len({link_of(item, f"{{{path}}}") for item in items}) > len(items) * 0.8
    ]


def links_from_ids(items: Sequence[Any], urls: Sequence[str]) -> list[str]:
    """Return values of `link` for items with no address, from the `urls` of the site's pages."""
    items = items[:_JUDGED_ITEMS]
    names = [name for name in _varying_keys(items) if _ID.fullmatch(_plain(name))]
    votes: Counter[str] = Counter()
    for name in names:
        ids = {link_of(item, f"{{{name}}}") for item in items}
        for url in urls:
            start = len(urljoin(url, "/"))
            for word in (r"[\w-]+", r"[^\W_]+", r"\d+"):
                for found in re.compile(word).finditer(url, start):
                    if unquote(found[0]) in ids:
                        votes[f"{url[: found.start()]}{{{name}}}{url[found.end() :]}"] += 1
    # The pages may show other articles than the answer does, with addresses of the same kind.
    kinds = Counter(map(shape_of, urls))
    commonest = sorted({shape_of(url): url for url in urls}.items(), key=lambda x: -kinds[x[0]])
    alike = [
        f"{around[1]}{{{name}}}{around[2]}"
        for _, url in commonest
        if (around := re.fullmatch(r"(\w+://[^/]+/(?:.*\D)?)\d+(\D*)", url))
        for name in names[:1]
    ]
    return list(dict.fromkeys([*(link for link, _ in votes.most_common(2)), *alike]))[:_MAX_LINKS]


def _changed(call: Guess, change: Callable[[str, str], str | None]) -> Guess:
    """Return a call with each parameter replaced for which `change(name, value)` gives a text."""

    def in_text(found: re.Match[str]) -> str:
        name, value = found[1] or found[3], found[2] or found[4] or ""
        if (new := change(name, value)) is None:
            new = _PARAMETER.sub(in_text, value)
        return found[0].removesuffix(value) + new

    def in_value(name: str, value: Any) -> Any:
        if isinstance(value, dict):
            return {key: in_value(key, each) for key, each in value.items()}
        if isinstance(value, list):
            return value
        new = change(name, "" if value is None else str(value))
        return new or (_PARAMETER.sub(in_text, value) if isinstance(value, str) else value)

    bodies = {key: in_value("", call[key]) for key in ("form", "json") if key in call}
    return call | bodies | {"url": _PARAMETER.sub(in_text, call["url"])}


def _parameters(call: Guess) -> dict[str, str]:
    found: dict[str, str] = {}
    _changed(call, lambda name, value: found.update({name: value}))
    return found


def _with(call: Guess, values: dict[str, str]) -> Guess:
    """Return a call with these parameters replaced, or added if it lacks them."""
    added = {name: text for name, text in values.items() if name not in _parameters(call)}
    call = _changed(call, lambda name, _: values.get(name))
    for name, text in added.items():
        if body := next((key for key in ("form", "json") if isinstance(call.get(key), dict)), None):
            call[body] = call[body] | {name: text}
        else:
            call["url"] += f"{'&' if urlsplit(call['url']).query else '?'}{name}={text}"
    return call


def _numbers(call: Guess) -> dict[str, int]:
    pairs = _parameters(call).items()
    return {name: int(value) for name, value in pairs if re.fullmatch(r"\d{1,9}", value)}


def named_paging(call: Guess, data: Any) -> Iterator[Guess]:
    """Yield the call with each page number, offset or cursor that it or its answer names."""
    numbers = _numbers(call)
    for name in sorted(numbers, key=lambda name: "page" not in name.lower()):
        if _PAGE.fullmatch(_plain(name)):
            yield _with(call, {name: "{page}"})
    end = next((name for name in numbers if _OFFSET_END.fullmatch(_plain(name))), None)
    for name, start in numbers.items():
        if _OFFSET.fullmatch(_plain(name)):
            keys = {"first_offset": 1} if start % 5 == 1 else {}
            if end and numbers[end] > start:
                keys["page_size"] = numbers[end] - start + 1
                yield _with(call, {name: "{offset}", end: "{offset_end}"}) | keys
            else:
                yield _with(call, {name: "{offset}"}) | keys
    yield from _cursor_guesses(call, _parameters(call), data)


def usual_paging(call: Guess, data: Any) -> Iterator[Guess]:
    """Yield the call with a page number where other sites take one."""
    if not any(_PAGE.fullmatch(_plain(name)) for name in _numbers(call)):
        named = (key for _, key, value in _values(data) if type(value) is int)
        echoed = [key for key in named if _PAGE.fullmatch(_plain(key)) or key == "offset"]
        for name in dict.fromkeys([*echoed[:1], "page"]):
            yield _with(call, {name: "{offset}" if name == "offset" else "{page}"})
    if found := _NUMBER_IN_PATH.search(url := call["url"]):  # last, as it may name a section
        yield call | {"url": f"{url[: found.start()]}{{page}}{url[found.end() :]}"}


def _cursor_guesses(call: Guess, given: dict[str, str], data: Any) -> Iterator[Guess]:
    cursors = []
    for path, key, value in _values(data):
        if not value or type(value) not in (str, int):
            continue
        if _NEXT.fullmatch(_plain(key)) and re.match(r"https?://|[/?]", str(value)):
            yield call | {"next": path}
        elif _CURSOR.fullmatch(_plain(key)):
            cursors.append((path, key))
    asked = [name for name in given if _CURSOR.fullmatch(_plain(name))][:1]
    if asked and (items := call.get("items")):
        cursors.append((f"{items} | [-1].id", ""))
    for path, key in cursors[-3:]:
        bare = re.sub(r"^next_?(.)", lambda found: found[1].lower(), key)
        for name in asked or dict.fromkeys([bare, "cursor", "after"]):
            yield (guess := _with(call, {name: "{cursor}"}) | {"next": path})
            if asked:  # the site may refuse an empty cursor
                yield guess | {"first_cursor": unquote(given[name])}


def likeliest_articles(urls: Sequence[str]) -> list[str]:
    """Return the links, those of the commonest kind first and those of other lists last."""
    kinds = Counter(map(shape_of, urls))
    return sorted(urls, key=lambda url: (is_list_url(url), -kinds[shape_of(url)]))
