"""Reads dates as Chinese and English sites write them."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta, timezone, tzinfo

_YEARS = range(1900, 2100)
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
_MONTH = (
    r"(jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_DAY = r"(\d\d?)(?:st|nd|rd|th)?"
_DATE = re.compile(
    r"(?<![\d.])(\d{4}) ?[-/.年년 ] ?(\d\d?) ?[-/.月월] ?(\d\d(?=\d\d:)|\d\d?(?!\d)) ?[日号일]?"
    rf"|\b{_MONTH} ?{_DAY}(?:, ?| )(\d{{4}})"
    rf"|(?<!\d){_DAY}\.?[ -](?:of )?{_MONTH},?[ -](\d{{4}}|\d\d(?= \d\d:))"
    r"|(?<![\d.])(\d\d?)[./-](\d\d?)[./-](\d{4})(?!\d)",
    re.I,
)
_TIME = re.compile(
    r"(?:[T\s,|·@-]|at|[(（]?(?:星期|周).[)）]?){0,6}(上午|下午|晚上|晚间|傍晚|中午|凌晨|早上|早晨|清晨)?"
    r" ?(\d\d?)[:：时時点點](\d\d?(?=分)|\d\d)(?:[:：分](\d\d))?分?"
    r"(?:\.\d+)? ?(?:([ap])\.?m\b\.?|([上下])午)? ?"
    r"(?:(?:GMT|UTC)?([+-])(\d\d?):?(\d\d)?(?![\d:])|(Z|GMT|UTC?|[ECMP][SD]T|CES?T|BST|JST|HKT)\b)?",
    re.I,
)
# Other orders, which are rewritten into those above.
_YEAR_LAST = re.compile(
    rf"\b({_MONTH} \d\d?) (\d\d?:\d\d(?::\d\d)?"
    r"(?: [A-Z]{3,4})?(?: ?[+-]\d\d:?\d\d)?) (\d{4})\b",
    re.I,
)
_TIME_FIRST = re.compile(
    r"(?<![\d:])(\d\d?:\d\d(?: ?[ap]\.?m\.?)?(?: [A-Z]{2,4})?)(?:,| on)? $", re.I
)
_MONTH_FIRST = re.compile(r"(?<![\d年])(?:(\d\d?) )?(\d\d?) ?月,? (?:(\d\d?)日?,? )?(\d{4})(?!\d)")
_NUMERALS = re.compile("[〇○零一二三四五六七八九十]{1,4}(?= ?[年月日号])")
_DIGITS = str.maketrans("〇○零一二三四五六七八九", "000123456789")
# CST is absent: it means UTC+8 in China and UTC−6 in America, so the source's zone decides.
_ZONE_HOURS = {
    **dict.fromkeys(("Z", "GMT", "UT", "UTC"), 0),
    "EST": -5,
    "EDT": -4,
    "CDT": -5,
    "MST": -7,
    "MDT": -6,
    "PST": -8,
    "PDT": -7,
    "BST": 1,
    "CET": 1,
    "CEST": 2,
    "HKT": 8,
    "JST": 9,
}
_COMPACT = re.compile(r"((?:19|20)\d\d)(\d\d)(\d\d)(?:T?(\d\d)(\d\d)(\d\d)?)?")
_EPOCH = re.compile(r"(1\d{9})(?:\d{3})?")
_MAX_TEXT = 400  # characters


def parse_date(text: str, day_first: bool | None = None) -> datetime | None:
    """Return the first date in `text`, with its time and offset if it has them.

    "3 hours ago" and dates without a year give None: they would change from fetch to fetch.
    `day_first` says how to read 04/11/2026. Without it, only a date with slashes is month first.
    """
    return next((date for _, date in labelled_dates(text, day_first)), None)


def labelled_dates(text: str, day_first: bool | None = None) -> Iterator[tuple[str, datetime]]:
    """Yield each date in `text`, with the text between the date before it and itself."""
    text = " ".join(text[:_MAX_TEXT].split())
    if epoch := _EPOCH.fullmatch(text):
        yield "", datetime.fromtimestamp(int(epoch[1]), UTC)
        return
    if compact := _COMPACT.fullmatch(text):
        year, month, day, hour, minute, second = compact.groups("00")
        text = f"{year}-{month}-{day} {hour}:{minute}:{second}"
    if "月" in text:
        text = _MONTH_FIRST.sub(_year_first, _NUMERALS.sub(_number, text))
    if ":" in text:
        text = _YEAR_LAST.sub(r"\1 \4 \3", text)
    end = 0
    for match in _DATE.finditer(text):
        try:
            date = datetime(*_day(match, day_first))
        except ValueError:
            continue
        if date.year in _YEARS:
            label, time = text[end : match.start()], _TIME.match(text, match.end())
            if time is None and not end and (before := _TIME_FIRST.search(label)):
                time = _TIME.match(before[1])
            yield label, _with_time(date, time)
            end = match.end()


def _number(numerals: re.Match[str]) -> str:
    """Return 二〇二六 as 2026, and 二十五 as 25."""
    tens, ten, units = numerals[0].translate(_DIGITS).partition("十")
    return f"{tens or 1}{units or 0}" if ten else tens


def _year_first(date: re.Match[str]) -> str:
    """Rewrite "1月 5, 2026" and "5 1月 2026", which English themes print on Chinese sites."""
    day = date[3] or date[1]
    return f"{date[4]}-{date[2]}-{day}" if day else date[0]


def _day(match: re.Match[str], day_first: bool | None) -> tuple[int, int, int]:
    if match[1]:
        return int(match[1]), int(match[2]), int(match[3])
    if match[4]:
        return int(match[6]), _MONTHS.index(match[4][:3].lower()) + 1, int(match[5])
    if match[7]:
        year = int(match[9])
        year += 0 if len(match[9]) == 4 else 2000 if year < 70 else 1900
        return year, _MONTHS.index(match[8][:3].lower()) + 1, int(match[7])
    first, second = int(match[10]), int(match[11])
    if first > 12 or second > 12:
        day_first = first > 12
    elif day_first is None:
        day_first = "/" not in match[0]
    return (int(match[12]), second, first) if day_first else (int(match[12]), first, second)


def _with_time(date: datetime, time: re.Match[str] | None) -> datetime:
    if time is None:
        return date
    hour, half = int(time[2]), (time[5] or time[6] or time[1] or "").lower()
    if half in ("p", "下", "下午", "晚上", "晚间", "傍晚") or (half == "中午" and hour < 3):
        hour = hour % 12 + 12
    elif half in ("a", "上", "凌晨"):
        hour %= 12
    try:
        minute, second = int(time[3]), int(time[4] or 0)
        return date.replace(hour=hour, minute=minute, second=second, tzinfo=_zone(time))
    except ValueError:
        return date


def _zone(time: re.Match[str]) -> tzinfo | None:
    if time[7]:
        offset = timedelta(hours=int(time[8]), minutes=int(time[9] or 0))
        return timezone(-offset if time[7] == "-" else offset)
    hours = _ZONE_HOURS.get((time[10] or "").upper())
    return None if hours is None else timezone(timedelta(hours=hours))
