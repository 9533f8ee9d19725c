"""Reading what people searched for, from a word list, a table or a log."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from urllib.parse import unquote_to_bytes

from freshcrawl.errors import ConfigError
from freshcrawl.textfiles import decode_text

MAX_LINE = 10_000  # characters; an access log's line has a few hundred
HEADER_LINES = 10  # exports put a title and a date range above the header

_QUERY_HEADING = re.compile(
    r"(top |hot |search )?(quer(y|ies)|(key ?)?words?|terms?|searches)|(搜索|关键|查询|热)[词字]"
)
_COUNT_HEADING = re.compile(r"count|clicks|hits|freq\w*|(total )?searches|weight|\w*[次数量]|热度")
_SEARCH_ADDRESS = re.compile(r"[?&](?:q|s|wd|kw|word|query|search|keywords?|keyboard)=([^&\s\"]*)")
_ADDRESS = re.compile(r"://|\b(?:GET|POST|HEAD) /")
_COUNTED = re.compile(r" +(\d{1,15}) (.+)")  # as `sort | uniq -c` prints
_BRACKETED = re.compile(r"\t\[([^\]\t]+)\]")  # as in Sogou's logs
_NUMBER = re.compile(
    r"\d{1,3}(?:[,.' \u00a0\u202f]\d{3}){1,4}|(\d{1,15}(?:[.,]\d+)?(?:[eE]\+?\d\d?)?)"
)
_TOTAL = re.compile(r"(grand )?totals?|sum|[合总]计", re.IGNORECASE)
_STAMP = re.compile(r"[\d\s:./TZ+,-]+")  # a time, a date, an IP address or a row number


def count_queries(text: str, origin: str) -> Counter[str]:
    """Return how often each query was made. The layouts are listed in docs/scheduling.md."""
    lines = re.sub("[，、；]", ",", text.lstrip("\ufeff")).splitlines()
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_LINE:
            raise ConfigError(f"{origin}: line {number}: too long; put each query on its own line")
    lines = [line for line in lines if line.strip() and not line.lstrip().startswith("# ")]
    counts: Counter[str] = Counter()
    table = _from_table(lines)
    for query, times in _from_lines(lines) if table is None else table:
        counts[query] += times
    return counts


def _from_table(lines: list[str]) -> list[tuple[str, int]] | None:
    """Read the columns that a header names, if there is one."""
    for start, line in enumerate(lines[:HEADER_LINES]):
        delimiter = _delimiter(line)
        headings = [cell.lower().replace("_", " ") for cell in _cells(line, delimiter)]
        queries = [i for i, heading in enumerate(headings) if _QUERY_HEADING.fullmatch(heading)]
        if not queries or (start and len(headings) == 1):
            continue
        counts = [i for i, h in enumerate(headings) if _COUNT_HEADING.fullmatch(h)]
        counts = [i for i in counts if i != queries[0]]
        rows = (dict(enumerate(_cells(line, delimiter))) for line in lines[start + 1 :])
        found = ((row.get(queries[0]), _count(row.get(counts[0])) if counts else 1) for row in rows)
        kept = ((query, times) for query, times in found if query and not _TOTAL.fullmatch(query))
        return [(query, 1 if times is None else times) for query, times in kept]
    return None


def _from_lines(lines: list[str]) -> Iterator[tuple[str, int]]:
    for line in lines:
        if match := _BRACKETED.search(line):
            yield match[1], 1
        elif match := _SEARCH_ADDRESS.search(line):
            yield _unquoted(match[1]), 1
        elif match := _COUNTED.fullmatch(line):
            yield match[2], int(match[1])
        elif not _ADDRESS.search(line):
            cells = [cell for cell in _cells(line, _delimiter(line)) if cell]
            times = _count(cells[1]) if len(cells) == 2 else None
            queries = (cell for cell in cells if len(cells) == 1 or not _STAMP.fullmatch(cell))
            yield from ((query, 1 if times is None else times) for query in queries)


def _delimiter(line: str) -> str:
    return next((mark for mark in "\t;|" if mark in line), ",")


def _cells(line: str, delimiter: str) -> list[str]:
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _count(cell: str | None) -> int | None:
    match = _NUMBER.fullmatch(cell or "")
    if not match:
        return None
    if not match[1]:  # grouped in thousands
        return int(re.sub(r"\D", "", match[0]))
    number = float(match[1].replace(",", "."))
    return max(round(number), int(number > 0))


def _unquoted(value: str) -> str:
    try:  # older Chinese sites encode their search forms in GBK
        return decode_text(unquote_to_bytes(value.replace("+", " ")))
    except UnicodeError:
        return ""
