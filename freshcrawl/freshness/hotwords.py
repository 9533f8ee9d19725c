"""Hot-word relevance: pages that stress what visitors search for deserve more visits."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from freshcrawl.errors import ConfigError
from freshcrawl.freshness.maths import log1p
from freshcrawl.freshness.querylog import count_queries

TAG_WEIGHTS = {
    "title": 3.0,
    "anchor": 3.0,
    "h1": 2.0,
    "keywords": 1.5,
    "headings": 1.0,
    "h2": 1.0,
    "strong": 0.5,
}
MAX_QUERIES = 5000  # the most frequent; a log's long tail is not hot
BOOST = 3.0  # the hottest word in a title makes a weight five times larger

_HAN = "\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff"  # scripts written without spaces
_TERM = re.compile(rf"([{_HAN}]+)|[^\W_{_HAN}]+[+#]*")
_STOP_WORD = re.compile(
    "an?|and|are|at|by|do|for|from|how|i|in|is|it|of|on|or|the|to|what|why|with|的|和|与"
)


class HotWords:
    """Words with their heat, which is 1 for the hottest."""

    def __init__(self, heat: Mapping[str, float]) -> None:
        self.heat = dict(heat)
        self._unspaced: dict[str, list[tuple[str, str]]] = defaultdict(list)  # by first character
        han = [word for word in heat if (match := _TERM.match(word)) and match[1]]
        for word, spelling in _spellings(han):
            self._unspaced[spelling[0]].append((spelling, word))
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
            raise ConfigError(f"{origin}: no hot words; write one word or query on each line")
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
            found.update(word for spelling, word in self._unspaced[first] if spelling in text)
        return sum(self.heat[word] for word in sorted(found))


def boost(score: float, home_weight: float = 1.0) -> float:
    """Return the factor for a page's weight. It levels off, so keyword stuffing gains little."""
    return 1 + BOOST * log1p(score * home_weight)


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _terms(query: str) -> tuple[str, ...]:
    terms = sorted({match[0] for match in _TERM.finditer(_folded(query))})
    telling = [term for term in terms if not term.isdigit() and not _STOP_WORD.fullmatch(term)]
    return tuple(telling if len(terms) > 1 else terms)


def _spellings(words: list[str]) -> Iterator[tuple[str, str]]:
    """Yield each word with itself, and with its simplified and traditional forms."""
    if not words:
        return
    from opencc import OpenCC

    converters = OpenCC("t2s"), OpenCC("s2t")
    for word in words:
        for spelling in {word, *(converter.convert(word) for converter in converters)}:
            yield word, spelling
