"""The console's texts, numbers and times in the reader's language and time zone."""

import re
from dataclasses import dataclass
from datetime import datetime, tzinfo
from functools import cache
from zoneinfo import ZoneInfo

from babel.dates import format_date
from markupsafe import Markup, escape

from freshcrawl.gate.maintenance.review import VerdictEntry
from freshcrawl.messages import reasons
from freshcrawl.messages.translation import Language, translate, wording
from freshcrawl.web.console.texts import TEXTS
from freshcrawl.wording import duration, one_line

_LONGEST_MESSAGE = 1500
_PREFERENCE = re.compile(r"\b(en|zh)\b[\w-]*(?:\s*;\s*q=(\d(?:\.\d*)?))?", re.IGNORECASE)
_JUST_NOW_SECONDS = 10
_UNNUMBERED = (
    *(reasons.DELETED_ARTICLE, reasons.HELD_ARTICLE),
    *(reasons.REJECTED_ARTICLE, reasons.WAITING_ARTICLE),
)


def preferred_language(accept_language: str) -> Language:
    """Return the language that an Accept-Language header ranks highest, or else English."""
    ranked = [(float(q or 1), code.lower()) for code, q in _PREFERENCE.findall(accept_language)]
    weight, code = max(ranked, key=lambda each: each[0], default=(0, ""))
    return Language(code) if weight else Language.EN


def zone_named(name: str) -> tzinfo | None:
    """Return the browser's time zone, or None for the server's own."""
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return None


@cache
def _markup(text: str) -> Markup:
    return Markup(re.sub("`(.+?)`", r"<code>\1</code>", str(escape(text))))


@dataclass(frozen=True)
class Localizer:
    """Words one page for its reader. The HTML templates know it as `t`."""

    language: Language
    zone: tzinfo | None
    now: float

    def __call__(self, code: str, /, **values: object) -> Markup:
        """Return one of the console's texts as HTML. A value named `n` chooses the plural."""
        text = wording(TEXTS[code], self.language, values.get("n"))
        shown = {name: f"{v:,}" if type(v) is int else v for name, v in values.items()}
        return _markup(text).format(**shown)

    def message(self, text: str, omit: str = "") -> str:
        """Return a reason, a problem or an error as one line, less any text `omit`."""
        return one_line(translate(text, self.language).replace(omit, ""), _LONGEST_MESSAGE)

    def sentence(self, text: str) -> str:
        """Return a problem as a sentence. An address or a name at its start stays as it is."""
        line = self.message(text).rstrip(".。")
        line = line[0].upper() + line[1:] if re.match("[a-z]+ ", line) else line
        return line + ("。" if self.language is Language.ZH else ".")

    def around_match(self, entry: VerdictEntry) -> tuple[str, str, str]:
        """Split an entry's reason into the words that name its match, and those around them."""
        text = self.message(entry.reason, omit=f" ({entry.match_url})")
        if entry.match_entry_id in (None, entry.id):
            return text, "", ""
        space = "" if self.language is Language.ZH else " "
        numbered = re.escape(self.message(reasons.ARTICLE(id=0))).replace("0", r"\d+")
        if found := re.search(numbered, text):
            after = text[found.end() :]
            return text[: found.start()], found[0], after if space else after.lstrip()
        # "A held article" says more than its title does, so the title is added to it.
        for each in _UNNUMBERED:
            before, name, after = text.partition(self.message(each()))
            if name:
                return before + name + space, name, after
        return text, "", ""

    def duration(self, seconds: float) -> str:
        return self.message(duration(seconds))

    def relative(self, at: float) -> Markup:
        if abs(at - self.now) < _JUST_NOW_SECONDS:
            return self("time.just_now")
        code = "time.ahead" if at > self.now else "time.ago"
        return self(code, span=self.duration(abs(at - self.now)))

    def local(self, at: float) -> datetime:
        return datetime.fromtimestamp(at, self.zone)

    def timestamp(self, at: float) -> str:
        return f"{self.local(at):%Y-%m-%d %H:%M}"

    def day(self, at: float) -> str:
        return format_date(self.local(at), self("time.day"), locale=self.language)

    def short_number(self, number: float) -> str:
        """Return a number short enough for an axis: 12k, or 1.2万."""
        is_chinese = self.language is Language.ZH
        for size, unit in ((1e8, "亿"), (1e4, "万")) if is_chinese else ((1e6, "M"), (1e3, "k")):
            if number >= size:
                return f"{number / size:.4g}{unit}"
        return f"{number:.4g}"
