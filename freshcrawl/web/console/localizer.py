"""The console's words, numbers and times in the reader's language and time zone."""

import re
import tomllib
from dataclasses import dataclass
from datetime import datetime, tzinfo
from enum import StrEnum
from functools import cache, lru_cache
from importlib.resources import files
from typing import Any
from zoneinfo import ZoneInfo

from markupsafe import Markup, escape

from freshcrawl.wording import duration, one_line

_LONGEST_MESSAGE = 1500
_PREFERENCE = re.compile(r"\b(en|zh)\b[\w-]*(?:\s*;\s*q=(\d(?:\.\d*)?))?", re.IGNORECASE)
_MOMENT_SECONDS = 10  # nearer than this is "just now"


class Language(StrEnum):
    EN = "en"
    ZH = "zh"

    @classmethod
    def preferred(cls, accept_language: str) -> "Language":
        wishes = [(float(q or 1), code.lower()) for code, q in _PREFERENCE.findall(accept_language)]
        weight, code = max(wishes, key=lambda wish: wish[0], default=(0, ""))
        return cls(code) if weight else cls.EN


def zone_named(name: str) -> tzinfo | None:
    """Return the browser's time zone, or None for the server's own."""
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return None


def _read(name: str) -> dict[str, Any]:
    return tomllib.loads((files("freshcrawl.web.console") / "texts" / name).read_text("utf-8"))


@cache
def texts(language: Language) -> dict[str, str | list[str]]:
    """Return the texts by their dotted keys. A list holds the singular and the plural."""
    tables = _read(f"{language}.toml")
    return {f"{name}.{key}": text for name, table in tables.items() for key, text in table.items()}


@cache
def _markup(text: str) -> Markup:
    return Markup(re.sub("`(.+?)`", r"<code>\1</code>", str(escape(text))))


@cache
def _phrases() -> list[tuple[re.Pattern[str], str]]:
    tables = _read("messages.zh.toml").values()
    return [
        (re.compile(english), chinese) for table in tables for english, chinese in table.items()
    ]


@lru_cache(maxsize=2048)
def in_chinese(message: str) -> str:
    """Translate one of the product's messages phrase by phrase, leaving what is not known.

    Reasons and problems are stored as English text, so there is no code to look up.
    """
    for english, chinese in _phrases():
        message = english.sub(chinese, message)
    return message


@dataclass(frozen=True)
class Localizer:
    """Call it with a key for that text as HTML. A value named `n` chooses the plural."""

    language: Language
    zone: tzinfo | None
    now: float

    def __call__(self, key: str, /, **values: object) -> Markup:
        text = texts(self.language)[key]
        if isinstance(text, list):
            text = text[values["n"] != 1]
        shown = {name: f"{v:,}" if type(v) is int else v for name, v in values.items()}
        return _markup(text).format(**shown)

    def message(self, text: object) -> str:
        """Return a reason, a problem or an error that another part of the product has worded."""
        line = one_line(str(text), _LONGEST_MESSAGE)
        return in_chinese(line) if self.language is Language.ZH else line

    def span(self, seconds: float) -> str:
        return self.message(duration(seconds))

    def relative(self, at: float) -> Markup:
        if abs(at - self.now) < _MOMENT_SECONDS:
            return self("time.just_now")
        key = "time.ahead" if at > self.now else "time.ago"
        return self(key, span=self.span(abs(at - self.now)))

    def local(self, at: float) -> datetime:
        return datetime.fromtimestamp(at, self.zone)

    def moment(self, at: float) -> str:
        return f"{self.local(at):%Y-%m-%d %H:%M}"

    def day(self, at: float) -> Markup:
        date = self.local(at)
        return self("time.day", month=date.month, name=f"{date:%b}", day=date.day)

    def brief(self, number: float) -> str:
        """Return a number short enough for an axis: 12k, or 1.2万."""
        is_chinese = self.language is Language.ZH
        for size, unit in ((1e8, "亿"), (1e4, "万")) if is_chinese else ((1e6, "M"), (1e3, "k")):
            if number >= size:
                return f"{number / size:.4g}{unit}"
        return f"{number:.4g}"
