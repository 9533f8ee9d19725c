"""Articles as CSV: writing it for Excel, and reading it as Excel saves it."""

import csv
import json
import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import Any

from freshcrawl.dedup.article import MAX_CONTENT_CHARS, TAG_SEPARATOR, InvalidArticle
from freshcrawl.messages import Template
from freshcrawl.textfiles import NOT_TEXT, decode_text

MAX_EXCEL_CELL = 32_767  # UTF-16 code units
_ROWS_ABOVE_HEADER = 20  # for a title and notes
_DELIMITERS = ",;\t"
_CELL_END = "\x1f"
# Excel runs a cell that begins with one of these. A ' before it makes it text, and so that reading
# can take that ' away again, a text that begins with ' and one of these gets another.
_FORMULA = re.compile(r"'*\s*[=+\-@＝＋－＠]")
_OTHER_NAMES = {
    "url": "link source_url 网址 链接 原文链接 来源网址",
    "title": "标题 文章标题",
    "content": "body 内容 正文 文章内容",
    "published_at": "date published 日期 时间 发布日期 发布时间",
    "author": "作者",
    "category": "分类 栏目",
    "tags": "标签",
    "summary": "摘要",
    "cover": "封面 缩略图",
}
_KEY_OF = {name: key for key, names in _OTHER_NAMES.items() for name in names.split()}
_SWITCHES = ("draft", "local_links")

_ROW = Template("input.row", "row {number}")
_NO_HEADER = Template(
    "input.no_header",
    'no row names the columns; the first should be like "url,title,content" or "网址,标题,正文"',
)
_COLUMN_TWICE = Template("input.column_twice", 'two columns hold "{name}"; remove one')
_EXTRA_CELLS = Template(
    "input.extra_cells",
    'it has more cells than there are columns; put a text that holds "{delimiter}" in quotes',
)
_BROKEN_CSV = Template(
    "input.broken_csv",
    "a cell's quotes do not match, or it is too long ({error}); the later rows were not read",
)

_Encode = Callable[[str], bytes]


def is_named_csv(name: str) -> bool:
    return name.lower().endswith((".csv", ".tsv"))


def is_start(line: str, encode: _Encode) -> bool:
    """Tell whether a file's first line shows it to be CSV."""
    return line.lower().startswith("sep=") or _header(line, encode) is not None


def cells_of(values: Mapping[str, Any]) -> list[str]:
    """Return an article's JSON values as cells, none of which Excel would run."""
    texts = (_cell_text(value).strip() for value in values.values())
    return [f"'{text}" if _FORMULA.match(text) else text for text in texts]


def fits_excel(cell: str) -> bool:
    return len(cell) * 2 <= MAX_EXCEL_CELL or len(cell.encode("utf-16-le")) <= 2 * MAX_EXCEL_CELL


def _cell_text(value: Any) -> str:
    if not value:
        return ""
    if isinstance(value, list | tuple) and not any(map(TAG_SEPARATOR.search, value)):
        return ",".join(value)
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def read_rows(lines: Iterator[str], encode: _Encode) -> Iterator[tuple[str, Any]]:
    """Yield each row's place, with its values or an InvalidArticle.

    `encode` gives back the bytes of a text, which is not yet decoded as GBK if it is that.
    """
    above = enumerate(islice(lines, _ROWS_ABOVE_HEADER), 1)
    found = next(((n, header) for n, line in above if (header := _header(line, encode))), None)
    if found is None:
        yield _ROW(number=1), InvalidArticle(_NO_HEADER())
        return
    number, (delimiter, keys) = found
    known = [key for key in keys if key in _OTHER_NAMES]
    if twice := next((key for key in known if known.count(key) > 1), None):
        yield _ROW(number=number), InvalidArticle(_COLUMN_TWICE(name=twice))
        return
    csv.field_size_limit(4 * MAX_CONTENT_CHARS)
    try:
        for cells in csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True):
            number += 1
            try:
                cells = _decoded(cells, encode)
            except UnicodeDecodeError:
                yield _ROW(number=number), InvalidArticle(NOT_TEXT())
                continue
            if any(cells[len(keys) :]):
                yield _ROW(number=number), InvalidArticle(_EXTRA_CELLS(delimiter=delimiter))
            elif any(cells) and _keys(cells[: len(keys)]) != keys:  # joined files repeat it
                pairs = zip(keys, cells, strict=False)
                yield _ROW(number=number), {key: _value(key, cell) for key, cell in pairs if cell}
    except csv.Error as error:
        yield _ROW(number=number + 1), InvalidArticle(_BROKEN_CSV(error=str(error)))


def _header(line: str, encode: _Encode) -> tuple[str, list[str]] | None:
    """Return the delimiter and each column's key, if the line names a column for the content."""
    with suppress(UnicodeDecodeError, csv.Error):
        text = decode_text(encode(line[:10_000]))
        for delimiter in _DELIMITERS:
            cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True), [])
            if "content" in (keys := _keys(cells)):
                return delimiter, keys
    return None


def _keys(cells: list[str]) -> list[str]:
    """Return the columns' keys. A field's other name counts only if no column has its own."""
    folded = (unicodedata.normalize("NFKC", cell[:40]).strip().lower() for cell in cells)
    names = [re.sub(r"[\s-]+", "_", name) for name in folded]
    return [name if _KEY_OF.get(name) in names else _KEY_OF.get(name, name) for name in names]


def _decoded(cells: list[str], encode: _Encode) -> list[str]:
    """Decode the cells together, because one short cell of GBK may be valid UTF-8 too."""
    row = _CELL_END.join(cell.replace(_CELL_END, "") for cell in cells)
    return [cell.strip() for cell in decode_text(encode(row)).split(_CELL_END)]


def _value(key: str, cell: str) -> Any:
    if cell.startswith("'") and _FORMULA.match(cell):
        cell = cell[1:]
    if key in _SWITCHES:
        return cell.lower() not in ("false", "0", "no", "否")
    if key == "extra" or (key == "tags" and cell.startswith('["')):
        with suppress(ValueError, RecursionError):
            return json.loads(cell)
    return cell
