"""The regular expressions that users write, run with a time limit.

Their syntax is that of Python's `re`, which cannot be stopped once it backtracks. So `re` only
checks a pattern, and the `regex` package, which takes a time limit, runs it.
"""

import math
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from freshcrawl.errors import ConfigError
from freshcrawl.messages import Template, problems

# CPU seconds for one search. A sound pattern needs microseconds on a URL.
TIME_LIMIT = 0.5
_SECONDS_PER_CHARACTER = 1e-6
# A pattern that ran out of time gets this share of it afterwards, as it may meet thousands of URLs.
_SHARE_AFTER_TIMEOUT = 0.02
MAX_REPEATS = 100_000  # `regex` unrolls x{n} when it compiles, at about 1 s for each million

_BAD_PATTERN = Template(
    "bad_pattern",
    "'{text}' is not a regular expression ({error}); put \\ before a literal ( [ ? * or +",
)
_TOO_MANY_REPEATS = Template(
    "pattern_repeats_too_often", "'{text}' repeats something more than {limit:,} times; use + or *"
)

_TOKEN = re.compile(
    r"\\N\{[^}]*\}|\\.|\(\?\#[^)]*\)"
    r"|(?P<set>\[\^?\]?(?:\\.|[^\]\\])*+\])"
    r"|(?P<group>\))?\{(?=[\d,])(?P<count>\d*)(?:,\d*)?\}"
    r"|(?P<brace>\{)",
    re.DOTALL,
)


_ATOM = r"(?:\\.|\[(?:\\.|[^\]\\])++\]|[^\\()\[|*+?])"
_NESTED = re.compile(rf"\((?:\?:)?(?:{_ATOM}\?)*+{_ATOM}[+*](?:{_ATOM}[?*])*+\)[+*](?!\+)")

timeouts: dict[str, str] = {}
"""The message for each pattern that has run out of time in this process."""


class SlowPatternError(ConfigError):
    """A pattern ran out of time. The message names the pattern and the text."""


class UserPattern:
    """A compiled pattern, whose methods raise SlowPatternError. `compile_pattern` makes one."""

    def __init__(self, pattern: str) -> None:
        import regex

        self.pattern = pattern
        self._compiled = regex.compile(_TOKEN.sub(_keep_literal, pattern), regex.VERSION0)
        self._share = 1.0

    def search(self, text: str) -> re.Match[str] | None:
        match: re.Match[str] | None = self._run(self._compiled.search, text)
        return match

    def matches(self, text: str) -> list[re.Match[str]]:
        """Return all matches, as `finditer` gives them."""
        return list(self._run(lambda *a, **k: list(self._compiled.finditer(*a, **k)), text))

    def sub(
        self, replacement: str | Callable[[re.Match[str]], str], text: str, count: int = 0
    ) -> str:
        return str(self._run(self._compiled.sub, text, replacement, count=count))

    def _run(self, method: Callable[..., Any], text: str, *before: object, **options: int) -> Any:
        limit = TIME_LIMIT * self._share + _SECONDS_PER_CHARACTER * len(text)
        try:
            # The limit counts the whole process's CPU, so other threads must wait meanwhile.
            return method(*before, text, timeout=limit, concurrent=False, **options)
        except TimeoutError:
            self._share = _SHARE_AFTER_TIMEOUT
            shown = " ".join(text[:200].split())
            message = problems.SLOW_PATTERN(pattern=self.pattern, text=shown)
            timeouts.setdefault(self.pattern, message)
            raise SlowPatternError(message) from None


@lru_cache(maxsize=4096)
def compile_pattern(pattern: str) -> UserPattern:
    """Return the pattern, or raise ValueError with a reason that a user can act on."""
    import regex

    try:
        re.compile(pattern)
        if _repeats(pattern) > MAX_REPEATS:
            raise ValueError(_TOO_MANY_REPEATS(text=pattern, limit=MAX_REPEATS))
        return UserPattern(pattern)
    except (re.error, regex.error, OverflowError, RecursionError) as error:
        raise ValueError(_BAD_PATTERN(text=pattern, error=str(error))) from None


def nests_repeats(pattern: str) -> bool:
    """Whether a pattern has a group like (\\w+-?)+, which can split a text in countless ways."""
    return _NESTED.search(pattern) is not None


def _keep_literal(token: re.Match[str]) -> str:
    """Escape what is plain text to `re` but syntax to `regex`, as in /{id} and [[:alpha:]]."""
    if token["set"]:
        return "[" + re.sub(r"(\\.)|\[", lambda part: part[1] or r"\[", token[0][1:])
    return r"\{" if token["brace"] else token[0]


def _repeats(pattern: str) -> int:
    """Return an upper bound of how often the pattern's counts repeat one character."""
    counted = [token for token in _TOKEN.finditer(pattern) if token["count"]]
    of_groups = math.prod(int(token["count"]) or 1 for token in counted if token["group"])
    return of_groups * max((int(each["count"]) for each in counted if not each["group"]), default=1)
