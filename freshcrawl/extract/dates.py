"""Reads dates as Chinese and English sites write them."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo

_YEARS = range(1900, 2100)
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
_MONTH = (
    r"(jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|nov(?:ember)?|dec(?:ember)?)\.?"
)
_DAY = r"(\d\d?)(?:st|nd|rd|th)?"
_DATE = re.compile(
    r"(?<![\d.])(\d{4}) ?[-/.年 ] ?(\d\d?) ?[-/.月] ?(\d\d(?=\d\d:)|\d\d?(?!\d)) ?[日号]?"
    rf"|\b{_MONTH} {_DAY},? (\d{{4}})"
    rf"|(?<!\d){_DAY}[ -](?:of )?{_MONTH},?[ -](\d{{4}})"
    r"|(?<![\d.])(\d\d?)[./-](\d\d?)[./-](\d{4})(?!\d)",
    re.I,
)
_TIME = re.compile(
    r"(?:[T\s,|·@-]|at|(?:星期|周).){0,6}(上午|下午|晚上)? ?(\d\d?)[:：时](\d\d)(?:[:：分](\d\d))?"
    r"(?:\.\d+)? ?(?:([ap])\.?m\b\.?)? ?"
    r"(?:(?:GMT|UTC)?([+-])(\d\d?):?(\d\d)?(?![\d:])|(Z|GMT|UTC?|[ECMP][SD]T|CES?T|BST|JST|HKT)\b)?",
    re.I,
)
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


def parse_date(text: str) -> datetime | None:
    """Return the first date in `text`, with its time and offset if it has them.

    "3 hours ago" and dates without a year give None: they would change from fetch to fetch.
    """
    text = " ".join(text[:_MAX_TEXT].split())
    if epoch := _EPOCH.fullmatch(text):
        return datetime.fromtimestamp(int(epoch[1]), UTC)
    if compact := _COMPACT.fullmatch(text):
        year, month, day, hour, minute, second = compact.groups("00")
        text = f"{year}-{month}-{day} {hour}:{minute}:{second}"
    for match in _DATE.finditer(text):
        try:
            date = datetime(*_day(match))
        except ValueError:
            continue
        if date.year in _YEARS:
            return _with_time(date, _TIME.match(text, match.end()))
    return None


def _day(match: re.Match[str]) -> tuple[int, int, int]:
    if match[1]:
        return int(match[1]), int(match[2]), int(match[3])
    if match[4]:
        return int(match[6]), _MONTHS.index(match[4][:3].lower()) + 1, int(match[5])
    if match[7]:
        return int(match[9]), _MONTHS.index(match[8][:3].lower()) + 1, int(match[7])
    first, second = int(match[10]), int(match[11])
    day_first = first > 12 or ("/" not in match[0] and second <= 12)
    return (int(match[12]), second, first) if day_first else (int(match[12]), first, second)


def _with_time(date: datetime, time: re.Match[str] | None) -> datetime:
    if time is None:
        return date
    hour, half = int(time[2]), (time[5] or "").lower()
    if half == "p" or time[1] in ("下午", "晚上"):
        hour = hour % 12 + 12
    elif half == "a":
        hour %= 12
    try:
        minute, second = int(time[3]), int(time[4] or 0)
        return date.replace(hour=hour, minute=minute, second=second, tzinfo=_zone(time))
    except ValueError:
        return date


def _zone(time: re.Match[str]) -> tzinfo | None:
    if time[6]:
        offset = timedelta(hours=int(time[7]), minutes=int(time[8] or 0))
        return timezone(-offset if time[6] == "-" else offset)
    hours = _ZONE_HOURS.get((time[9] or "").upper())
    return None if hours is None else timezone(timedelta(hours=hours))
