"""Finds when an article was published, and by whom."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, time
from functools import cached_property
from itertools import filterfalse, islice

from selectolax.lexbor import LexborNode

from freshcrawl.extract.boxes import BLOCKS, INVISIBLE
from freshcrawl.extract.dates import labelled_dates, parse_date
from freshcrawl.extract.document import Document
from freshcrawl.extract.found_by import (
    AUTHOR_ELEMENT,
    BYLINE,
    BYLINE_AND_META,
    DATE_ABOVE,
    DATE_BESIDE,
    MEMBER_LINK,
    UPDATE_DATE,
)
from freshcrawl.extract.surroundings import ancestry, is_about_others
from freshcrawl.extract.titles import text_of, tidy

_PUBLISHED_META = ("article:published_time", "datepublished", "og:published_time")
_OTHER_DATE_META = (
    "pubdate publishdate publish_date publish-date publishtime og:release_date "
    "parsely-pub-date sailthru.date article.published citation_publication_date "
    "dcterms.issued dc.date.issued dcterms.created dc.date date bytedance:published_time "
    "published published-date published_time publication_date "
    "weibo:article:create_at".split()
)
_AUTHOR_META = ("author", "article:author", "og:article:author", "dc.creator", "parsely-author")
_JSON_DATE = re.compile(r'"datePublished"\s*:\s*"([^"]{8,40})"')
_JSON_AUTHOR = re.compile(
    r'"author"\s*:\s*\[?\s*(?:\{[^{}]{0,400}?"name"\s*:\s*)?("(?:[^"\\]|\\.){2,200}")'
)
# Pages that fill in their byline with a script, WeChat's among them, keep it in a variable.
_SCRIPT_DATE = re.compile(
    r"""(?:var ct|publish_?(?:time|date)|pub_?(?:time|date)|create_?time)["']?\s*[:=]\s*["']?"""
    r"(1\d{9}(?:\d{3})?\b|\d{4}-\d\d-\d\d[\dT :+.Z-]{0,20})",
    re.I,
)
_URL_DATE = re.compile(
    r"[/_t-]((?:19|20)\d\d)(?!/\d{4}[^/])[/-]?(0[1-9]|1[0-2])(?!/\d+\.)[/-]?([0-3]\d)(?=[/_.-]|$)"
)
_LABELLED = re.compile(
    r"(?:发布|發布|發佈|发表|發表|发稿)(?:时间|時間|日期|于|於)|published|posted", re.I
)
_NOT_PUBLISHED = re.compile(
    r"\b(?:generated|rendered|server time)\b|今天是|当前时间|现在时间|today is|time now|注册时间",
    re.I,
)
# What stands before a date that is not that of publication. A notice also says when it was signed.
_UPDATED = re.compile(
    r"(?:updated?|modified|edited|revised|更新|修改|编辑于|成文|生效|截止|有效期)"
    r"(?: on| at|时间|時間|日期|于|於|至)?\W*$",
    re.I,
)
_UPDATE_MARK = re.compile(r"update|modif", re.I)
_PUBLISH_MARK = re.compile(r"publish|creat|entry-date", re.I)
_TOOLTIP = re.compile(r"\d{4}-\d\d?-\d\d?[ T][\d:+Z. -]+")
_YEAR_FIRST = re.compile(r"\d{4}[-/年].{3,20}")
_EITHER_ORDER = re.compile(r"(?<![\d.])\d\d?[./-]\d\d?[./-]\d{4}")
_URL_MONTH = re.compile(r"/((?:19|20)\d\d)[/-]?(0[1-9]|1[0-2])/")
_MONTH_FIRST_LANGUAGE = re.compile(r"en[-_](?:us|ph|ca)|zh|ja|ko", re.I)
_DAY_FIRST_HOST = re.compile(r"//[^/]+\.(?:uk|au|nz|ie|in|za|sg)[:/]")
_YEARLESS = re.compile(r"(?<![\d-])(?:\d\d-)?(\d\d?)[-月](\d\d?)(?!\d)")
_CLOCK = re.compile(r"clock|\bnow\b|today|current|server", re.I)
_AUTHOR = re.compile(
    r"(?:作者|记者|記者|撰文|撰稿)\s*[:：/]\s*([^\s:：|/,，)）]{2,20})(?![^\s:：]*[:：])"
    r"|(?:^|[|·] ?)(?:[Ww]ritten |[Pp]osted )?(?:[Bb]y|BY|Author):? ((?:[A-Z][\w.'’-]* ?){1,4})"
)
_AUTHOR_LABEL = re.compile(r"^(?:by\b|作者)\s*[:：]?\s*", re.I)
_AUTHOR_NODES = (
    "[rel=author], [itemprop=author], .author, [class*=author-name], [class*=author__name], "
    ".byline, #js_name"
)
_MEMBER = re.compile(r"mod=space&uid=\d+$|space-uid-\d+")  # on a Discuz forum
_DATE_NODES = "time, [class*=date i], [class*=time i], [id*=date i], [id*=time i]"
_MAX_LINE = 200  # bytes: a byline is short, and anything longer is the article
_MAX_LEAD_SENTENCES = 2  # sentences that may stand between a headline and its byline
_MAX_BODY_LINES = 5  # a byline inside the container comes early
_MAX_NODES = 250  # how far from the headline a byline is looked for
_MAX_DATE_NODES = 30
_MAX_AUTHOR = 60  # characters


class Byline:
    """The date and the author of one page. Each comes with the rule that found it."""

    def __init__(self, doc: Document, headline: LexborNode | None, container: LexborNode | None):
        self._doc = doc
        self._start = headline or container
        self._container = container
        self._headline = headline

    def published(self) -> tuple[datetime, str] | None:
        """Return the first date that agrees with the URL's, or else the first, or else the URL's.

        The date of an update is the last resort.
        """
        first = update = None
        in_url = self._url_date
        for text, rule in self._date_candidates():
            dates = self._dates(text)
            if (
                date := next((d for label, d in dates if not _UPDATED.search(label)), None)
            ) is None:
                update = update or (dates and (dates[0][1], UPDATE_DATE(name=rule)))
                continue
            date = next((d for label, d in dates if _LABELLED.search(label[-20:])), date)
            if in_url is None or abs((date.date() - in_url.date()).days) <= 1:
                return self._with_time(date), rule
            first = first or (date, rule)
        return first or (in_url and (in_url, "the URL")) or update or None

    def read_date(self, text: str) -> datetime | None:
        """Return the first date in `text`, with day and month in the page's order."""
        return next((date for _, date in self._dates(text)), None)

    def _dates(self, text: str) -> list[tuple[str, datetime]]:
        if not _EITHER_ORDER.search(text):
            return list(labelled_dates(text))
        readings = [list(labelled_dates(text, day_first)) for day_first in (True, False)]
        for known in self._known_days():
            agreeing = [r for r in readings if any(str(d).startswith(known) for _, d in r)]
            if len(agreeing) == 1:
                return agreeing[0]
        return list(labelled_dates(text, self._writes_day_first()))

    def _known_days(self) -> Iterator[str]:
        """Yield the days, and then the month, that the URL and the metadata name beyond doubt."""
        if self._url_date:
            yield str(self._url_date.date())
        yield from (text[:10] for text in self._doc.meta.values() if re.match(r"\d{4}-\d\d-", text))
        if month := _URL_MONTH.search(self._doc.url):
            yield "-".join(month.groups())

    def _writes_day_first(self) -> bool | None:
        root, meta = self._doc.tree.root, self._doc.meta
        names = (
            root and root.attrs.get("lang"),
            meta.get("og:locale"),
            meta.get("content-language"),
        )
        language = max((name or "" for name in names), key=len).strip()
        if language.lower() in ("", "en"):
            return True if _DAY_FIRST_HOST.search(self._doc.url) else None
        return None if _MONTH_FIRST_LANGUAGE.match(language) else True

    @cached_property
    def _url_date(self) -> datetime | None:
        match = _URL_DATE.search(self._doc.url)
        return parse_date("-".join(match.groups())) if match else None

    def _with_time(self, date: datetime) -> datetime:
        """Add the time of day, if the date has none and the byline or a `<meta>` tag has it."""
        if date.time() != time():
            return date
        metas = (text for text, _ in self._meta([*_PUBLISHED_META, *_OTHER_DATE_META]))
        for text in (*self._lines, *metas):
            for label, other in self._dates(text) if ":" in text or "：" in text else ():
                if (
                    other.date() == date.date()
                    and other.time() != time()
                    and not _UPDATED.search(label)
                ):
                    return other
        return date

    def is_dated(self) -> bool:
        """Say whether the page gives one date for itself, where a list gives one for each link."""
        if "article:published_time" in self._doc.meta:
            return True
        dated = [line for line in self._lines if _is_dateline(line) and parse_date(line)]
        return 0 < len(dated) <= 2

    def author(self) -> tuple[str, str] | None:
        for text, rule in self._author_candidates():
            name = _AUTHOR_LABEL.sub("", tidy(text))
            if 1 < len(name) <= _MAX_AUTHOR and not re.search(r"://|@|^\d+$", name):
                return name, rule
        return None

    def _date_candidates(self) -> Iterator[tuple[str, str]]:
        doc = self._doc
        yield from self._meta(_PUBLISHED_META)
        if match := _JSON_DATE.search(doc.html):
            yield match[1], "JSON-LD datePublished"
        marked = doc.tree.css("[itemprop~=datePublished], time[pubdate], .dt-published")
        for node in islice(filterfalse(self._is_elsewhere, marked[:_MAX_DATE_NODES]), 1):
            yield date_text(node), "datePublished"
        lines = sorted(filter(_is_dateline, self._lines), key=lambda x: not _LABELLED.search(x))
        yield from ((line, BYLINE()) for line in lines)
        yield from self._meta(_OTHER_DATE_META)
        yield from ((text, BYLINE_AND_META()) for text in self._dates_with_year())
        yield from ((text, DATE_BESIDE()) for text in self._dates_around())
        yield from ((text, DATE_ABOVE()) for text in self._dates_above())
        for script in doc.tree.tags("script"):
            if match := _SCRIPT_DATE.search(script.text()):
                yield match[1], "a script's variable"

    def _is_elsewhere(self, node: LexborNode) -> bool:
        """Say whether an element is in a sidebar, a comment or another article."""
        own = ancestry(self._start) | ancestry(self._container)
        above: LexborNode | None = node
        while above is not None and above.mem_id not in own:
            if above.tag in ("aside", "nav", "article") or is_about_others(above):
                return self._start is not None
            above = above.parent
        return False

    def _dates_with_year(self) -> Iterator[str]:
        """Yield the dates in `<meta>` tags that agree with a byline which names no full year."""
        for line in self._lines:
            if day := _YEARLESS.search(line):
                ending = f"-{int(day[1]):02}-{int(day[2]):02}"
                yield from (text for text in self._doc.meta.values() if text[4:10] == ending)

    def _dates_around(self) -> Iterator[str]:
        """Yield marked-up dates from ever wider surroundings, short of the site's own header."""
        scope = self._container
        for _ in range(4):
            if scope is None or (scope.tag == "body" and scope is not self._container):
                return
            nodes = scope.css(_DATE_NODES)
            texts = [
                _labelled_text(node)
                for node in nodes[:_MAX_DATE_NODES]
                if not (_is_aside(node, scope) or self._is_elsewhere(node))
            ]
            texts = [text for text in texts if _is_dateline(text) and parse_date(text)]
            if len(set(map(parse_date, texts))) <= 2:  # more are those of a list of other articles
                yield from texts
            for line in scope.text(separator=" ").split("\n")[-20:]:
                if (
                    len(line) < _MAX_LINE
                    and (label := _LABELLED.search(line))
                    and _is_dateline(line)
                ):
                    yield line[label.end() :][:40]
            if scope.mem_id != (self._container or scope).mem_id:
                footers = scope.css("[class*=meta], [class*=info]")[:_MAX_DATE_NODES]
                lines = (n.text(separator=" ") for n in footers if not self._is_elsewhere(n))
                yield from (line for line in lines if self._url_date and _is_dateline(line))
            scope = scope.parent

    def _dates_above(self) -> Iterator[str]:
        """Yield what stands just before the headline, unless that is the top of the page."""
        node = self._start
        for _ in range(3):
            if node is None or node.parent is None or node.parent.tag == "body":
                return
            before = node.prev
            while before is not None and not before.is_element_node:
                before = before.prev
            if before and not _is_skipped(before) and _is_dateline(text := date_text(before)):
                yield text
            node = node.parent

    def _author_candidates(self) -> Iterator[tuple[str, str]]:
        for line in self._lines:
            if match := _AUTHOR.search(line):
                yield match[1] or match[2], BYLINE()
        if match := _JSON_AUTHOR.search(self._doc.html):
            with suppress(ValueError):
                yield json.loads(match[1]).encode(errors="ignore").decode(), "JSON-LD author"
        # Some programs name their own makers as the author of every page.
        program = self._doc.meta.get("generator", "").partition(" ")[0]
        metas = self._meta(_AUTHOR_META)
        yield from (each for each in metas if not (program and each[0].startswith(program)))
        if node := self._doc.tree.css_first(_AUTHOR_NODES):
            yield text_of(node), AUTHOR_ELEMENT()
        for node in _following(self._start) if "uid" in self._doc.html else ():
            if node.tag == "a" and _MEMBER.search(node.attrs.sget("href")):
                yield text_of(node), MEMBER_LINK()

    def _meta(self, names: tuple[str, ...] | list[str]) -> Iterator[tuple[str, str]]:
        meta = self._doc.meta
        return ((meta[name], f"<meta> {name}") for name in names if name in meta)

    @cached_property
    def _lines(self) -> list[str]:
        """The short lines between the headline and the article's first sentences."""
        lines: list[str] = []
        sentences = lines_in_body = 0
        title = " ".join(self._headline.text(deep=False).split()) if self._headline else ""
        if self._headline and not title:
            title = " ".join(self._headline.text(separator=" ").split())
        for line, in_body in _lines_after(self._start, self._container):
            if title and line.startswith(title):
                line, title = line.removeprefix(title), ""  # a date in a headline is its subject
            is_sentence = _is_sentence(line)
            sentences += is_sentence
            lines_in_body += in_body
            if (is_sentence and in_body) or sentences > _MAX_LEAD_SENTENCES:
                break
            if not is_sentence and lines_in_body <= _MAX_BODY_LINES:
                lines.append(line)
        return lines


def _lines_after(
    start: LexborNode | None, container: LexborNode | None
) -> Iterator[tuple[str, bool]]:
    """Yield each line of text from `start` on, and whether `container` has begun since."""
    line, in_body = "", False
    container_id = container.mem_id if container else None
    for node in _following(start):
        if node.is_text_node:
            line += f"{node.text_content} "
        elif node.tag == "time" and node.attrs.get("datetime"):
            line += f"{_labelled_text(node)} "
        elif node.tag in ("span", "abbr") and _TOOLTIP.fullmatch(stamp := node.attrs.sget("title")):
            line += f"{stamp} "  # forums show "3 天前", with the date as its tooltip
        elif node.tag in BLOCKS:
            if line.strip():
                yield " ".join(line.split(maxsplit=_MAX_LINE)), in_body
            line = ""
            in_body = in_body or node.mem_id == container_id
    yield " ".join(line.split()), in_body


def without_label(text: str) -> str:
    """Return the name in a selected byline, which may also hold the date and the source."""
    labelled = _AUTHOR.search(text) if len(re.findall("[:：]", text)) > 1 else None
    return (labelled and labelled[1]) or _AUTHOR_LABEL.sub("", text)


def date_text(node: LexborNode) -> str:
    """Return the most exact form in which `node` gives a date."""
    text, inner = node.text(separator=" "), node.css_first("time[datetime]")
    attrs = (inner if inner and inner.text().split() == text.split() else node).attrs
    stamp = attrs.get("datetime") or attrs.get("content") or node.attrs.get("content")
    # Some themes print a fixed stamp, or the time of the site's last build, behind the true date.
    if stamp and (shown := _YEAR_FIRST.fullmatch(text.strip())) and shown[0][:7] != stamp[:7]:
        stated, seen = parse_date(stamp), parse_date(text)
        return text if stated and seen and abs((stated.date() - seen.date()).days) > 1 else stamp
    return stamp or text


def _labelled_text(node: LexborNode) -> str:
    """Return `date_text`, after the word "updated" if the markup says that it is an update's."""
    marks = f"{node.attrs.get('class')} {node.attrs.get('itemprop')}"
    is_update = _UPDATE_MARK.search(marks) and not _PUBLISH_MARK.search(marks)
    return f"updated {date_text(node)}" if is_update else date_text(node)


def _is_sentence(line: str) -> bool:
    is_long = len(line.encode()) > _MAX_LINE
    return is_long or "。" in line or (line.endswith(".") and line.count(" ") > 7)


def _is_dateline(line: str) -> bool:
    line = " ".join(line.split())
    return not _is_sentence(line) and not _NOT_PUBLISHED.search(line)


def _is_aside(node: LexborNode | None, scope: LexborNode) -> bool:
    while node is not None and node.mem_id != scope.mem_id:
        if _is_skipped(node) or node.tag in ("pre", "code", "blockquote"):
            return True
        if node.tag == "li" and node.css_first("a[href]"):  # a row about another article
            return True
        node = node.parent
    return False


def _is_skipped(node: LexborNode) -> bool:
    if node.tag in INVISIBLE or node.tag in ("nav", "aside", "pre"):
        return True
    return node.is_element_node and bool(_CLOCK.search(f"{node.attrs.get('class')} {node.id}"))


def _lists_dated_links(node: LexborNode) -> bool:
    if node.tag not in ("ul", "ol"):
        return False
    rows = (row for row in islice(node.iter(), _MAX_DATE_NODES) if row.css_first("a[href]"))
    return sum(parse_date(row.text(separator=" ")) is not None for row in rows) > 2


def _following(start: LexborNode | None) -> Iterator[LexborNode]:
    """Yield the nodes after the start tag of `start`, in order, up to the end of the article."""
    node = start
    for _ in range(_MAX_NODES):
        if node is None:
            return
        is_closed = node.is_text_node or _is_skipped(node) or _lists_dated_links(node)
        # The text of a <time> repeats its stamp, and would lose the mark of an update.
        is_closed = is_closed or (node.tag == "time" and _labelled_text(node).startswith("upd"))
        child = None if is_closed else node.first_child
        while child is None and node is not None and node.tag not in ("article", "main"):
            child, node = node.next, node.parent
        node = child
        if node is not None:
            if node.tag == "footer":
                return
            yield node
