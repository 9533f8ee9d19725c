"""Hot words: reading what visitors search for, and raising the weight of pages about it."""

import csv
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from urllib.parse import unquote_to_bytes

from freshcrawl.errors import ConfigError
from freshcrawl.freshness.maths import log1p
from freshcrawl.messages import Template
from freshcrawl.textfiles import decode_text

_EMPTY = Template("hotwords.empty", "{origin}: no hot words; write one word or query on each line")
_TOO_LONG = Template(
    "hotwords.too_long", "{origin}: line {number}: too long; put each query on its own line"
)


TAG_WEIGHTS = {
    "title": 3.0,
    "anchor": 3.0,
    "h1": 2.0,
    "keywords": 1.5,
    "headings": 1.0,
    "h2": 1.0,
    "strong": 0.5,
}
MAX_QUERIES = 5000  # only the most frequent count
BOOST = 3.0  # the hottest word in a title makes a weight five times larger

_HAN = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"  # scripts written without spaces
_TERM = re.compile(rf"([{_HAN}]+)|[^\W_{_HAN}]+[+#]*")
_STOP_WORD = re.compile(
    "an?|and|are|at|by|do|for|from|how|i|in|is|it|of|on|or|the|to|what|why|with|的|和|与"
)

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


class HotWords:
    """Scores a page by the hot words in it. A word's heat is 1 for the most searched, or less."""

    def __init__(self, heat: Mapping[str, float]) -> None:
        self.heat = dict(heat)
        self._unspaced: dict[str, list[tuple[str, str]]] = defaultdict(list)  # by first character
        han = [word for word in heat if (match := _TERM.match(word)) and match[1]]
        for word, variant in _script_variants(han):
            self._unspaced[variant[0]].append((variant, word))
        self._spaced = {word: heat[word] for word in heat.keys() - han}

    @classmethod
    def parse(cls, text: str, origin: str = "hot words") -> "HotWords":
        """Read a word list or a query log. The words of a query share its count."""
        queries: Counter[tuple[str, ...]] = Counter()
        for query, times in count_queries(text, origin).items():
            queries[_terms(query)] += times
        totals: dict[str, float] = defaultdict(float)
        for terms, times in (+queries).most_common(MAX_QUERIES):
            for term in terms:
                totals[term] += times / len(terms)
        if not totals:
            raise ConfigError(_EMPTY(origin=origin))
        # Query counts follow Zipf's law, so without the root only the first few would matter.
        hottest = max(totals.values())
        return cls({word: (total / hottest) ** 0.5 for word, total in totals.items()})

    def score(self, prominent: Mapping[str, str]) -> float:
        """Return Σ over tags of the tag's weight × the heat of the different words in it."""
        return sum(TAG_WEIGHTS.get(tag, 0.0) * self._heat(text) for tag, text in prominent.items())

    def _heat(self, text: str) -> float:
        text = _folded(text)
        found = self._spaced.keys() & {match[0] for match in _TERM.finditer(text)}
        for first in self._unspaced.keys() & set(text):
            found.update(word for variant, word in self._unspaced[first] if variant in text)
        return sum(self.heat[word] for word in sorted(found))


def boost(score: float, home_weight: float = 1.0) -> float:
    """Return the factor for a page's weight. It levels off, so keyword stuffing gains little."""
    return 1 + BOOST * log1p(score * home_weight)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _terms(query: str) -> tuple[str, ...]:
    terms = sorted({match[0] for match in _TERM.finditer(_folded(query))})
    meaningful = [term for term in terms if not term.isdigit() and not _STOP_WORD.fullmatch(term)]
    return tuple(meaningful if len(terms) > 1 else terms)


def _script_variants(words: list[str]) -> Iterator[tuple[str, str]]:
    """Yield each word with itself, and with its simplified and traditional forms."""
    if not words:
        return
    from opencc import OpenCC

    converters = OpenCC("t2s"), OpenCC("s2t")
    for word in words:
        for variant in {word, *(converter.convert(word) for converter in converters)}:
            yield word, variant


def count_queries(text: str, origin: str) -> Counter[str]:
    """Return how often each query was made. The layouts are listed in docs/scheduling.md."""
    lines = re.sub("[，、；]", ",", text.lstrip("\ufeff")).splitlines()
    for number, line in enumerate(lines, 1):
        if len(line) > MAX_LINE:
            raise ConfigError(_TOO_LONG(origin=origin, number=number))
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
