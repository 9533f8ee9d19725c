"""Reads the lines and the language of a block of code out of a highlighter's markup."""

import re
from collections.abc import Container, Iterator, Mapping
from enum import Enum, auto
from functools import lru_cache
from itertools import count, islice

from selectolax.lexbor import LexborNode

from freshcrawl.extract.cloudflare import MASKED_TEXT, unmask

Attributes = Mapping[str, str | None]

# Classes of the highlighters that write lines of code with no <pre> around them.
BLOCK_CLASS = re.compile(
    r"(?<!\S)(?:syntaxhighlighter|dp-highlighter|(?:crayon|urvanov-syntax-highlighter)-pre"
    r"|enlighter|CodeMirror|cm-editor|blockcode)(?!\S)"
)
# In lower case: classes of a block of code, or of what holds it with its caption and buttons.
CLASS = re.compile(
    r"highlight|hljs|chroma|syntax|prism|shiki|enlighter|language-|gist\b|crayon|cm-editor"
    r"|blockcode|sourcecode|code(?<![a-z]code)"
)
_CONTROL_CLASS = re.compile(
    r"gutter|line[-_]?(?:no|num|index)|numbering|^(?:lnt?|gl)$|[-_]nums?$|ln-numbers"
    r"|toolbar|^(?:tools|bar)$|copy(?!right)|button|btn|code[-_]*(?:head|lang|title)"
    r"|^CodeMirror-(?:measure|cursors)",
    re.I,
)
_LINE_CLASS = re.compile(r"(?:(?:code|token|ec|cm)[-_]*)?line", re.I)
_CONTROL_STYLE = re.compile(r"user-select\s*:\s*none|display\s*:\s*none")
_NUMBER_COLOUR = "#008080", "rgba(0, 128, 128, 1)"  # cnblogs marks line numbers by nothing else
_LINE_TAGS = frozenset("div p li tr pre section".split())
_CONTROL_TAGS = frozenset("-comment button caption figcaption script style svg textarea".split())
BUTTON_LABEL = re.compile(r"\W*(?:(?:复制|複製)(?:代码|代碼)|copy (?:code|to clipboard))\W*", re.I)
_LANGUAGE = re.compile(
    r"(?<!\S)(?:(?:language|lang|enlighter-l|highlight-source|highlight|src|code-snippet_)[-_:]|brush:\s*"
    r"|(?:highlight|hljs|sourceCode|syntaxhighlighter)\s+(?:nogutter\s+)?(?![\w-]*-))([\w+#-]+)"
)
_LANGUAGE_ATTRIBUTES = ("data-lang", "data-language", "data-enlighter-language", "lang")
_LANGUAGE_NAME = re.compile(r"[a-z][a-z0-9+#_-]{0,29}")
_NO_LANGUAGE = frozenset(
    "chroma code default fallback generic highlight hljs none notranslate null plain plaintext "
    "rouge text txt undefined wrap wrapper en zh zh-cn".split()
)
_MAX_LABEL = 100  # characters on a toolbar
_MAX_WRAPPERS = 7  # elements between the code and the one that names its language
_MAX_DEPTH = 40  # deeper elements are read as plain text


class _Part(Enum):
    TOKEN = auto()
    LINE = auto()
    CONTROL = auto()  # line numbers, or a button


def is_code(pre: LexborNode) -> bool:
    """Say whether a `<pre>` is code, and not laid-out text whose links and pictures matter."""
    if pre.css_first("code") or language_of(pre):
        return True
    return not pre.css_first(
        f"a[href]:not([{MASKED_TEXT}]), img, video, audio, iframe, b, strong, i, em, u"
    )


def numbered_cells(table: LexborNode) -> list[LexborNode]:
    """Return the cells with the code, if `table` only puts line numbers beside code."""
    if not table.css_first("pre, td[class*=code i]"):
        return []
    cells = []
    for number, row in enumerate(table.css("tr"), 1):
        pair = [cell for cell in row.iter() if cell.tag == "td"]
        if len(pair) != 2:
            return []
        gutter, cell = pair
        is_named = _part_named(gutter.attrs.get("class") or "") is _Part.CONTROL
        if not (is_named and CLASS.search((cell.attrs.get("class") or "").lower())):
            is_marked = is_named or gutter.css_first("pre")
            if not (is_marked and cell.css_first("pre") and are_line_numbers(gutter.text())):
                return []
        elif number == 1 and not (cell.css_first("pre, div, span") or not gutter.text().strip()):
            return []  # a table of numbered codes, such as postcodes
        cells.append(cell)
    return cells


def are_line_numbers(text: str) -> bool:
    """Say whether `text` only counts upwards. Nothing need divide the numbers."""
    numbers = text.split()
    digits = "".join(numbers)
    if not (digits.isascii() and digits.isdigit()):
        return False
    for width in range(1, min(len(numbers[0]), 5) + 1):
        position = 0
        for number in map(str, count(int(digits[:width]))):
            if not digits.startswith(number, position):
                break
            position += len(number)
        if position == len(digits):
            return True
    return False


def text_of_code(nodes: list[LexborNode], removed: Container[int]) -> str:
    """Return the code in `nodes`, line for line, less line numbers and buttons."""
    reader = _LineReader(removed)
    for node in nodes:
        reader.read_line(node, 0)
    lines = "".join(reader.pieces).replace("\xa0", " ").split("\n")
    return "\n".join(line.rstrip() for line in lines).strip("\n")


@lru_cache(maxsize=4096)
def _part_named(classes: str) -> _Part:
    names = classes.split()
    if any(map(_LINE_CLASS.fullmatch, names)):
        return _Part.LINE
    is_control = "token" not in names and any(map(_CONTROL_CLASS.search, names))
    return _Part.CONTROL if is_control else _Part.TOKEN


class _LineReader:
    """Collects text in `pieces`. A line ends once, however many of its elements end it."""

    def __init__(self, removed: Container[int]) -> None:
        self.pieces = ["\n"]
        self._removed = removed
        self._has_just_ended = False

    def read_line(self, node: LexborNode, depth: int) -> None:
        pieces = self.pieces
        if not pieces[-1].endswith("\n"):
            pieces.append("\n")
        self._has_just_ended = False
        before = len(pieces)
        self._read(node, depth)
        if len(pieces) == before or not pieces[-1].endswith("\n"):
            pieces.append("\n")
            self._has_just_ended = True

    def _read(self, node: LexborNode, depth: int) -> None:
        for child in node.iter(include_text=True):
            tag = child.tag
            if tag == "-text":
                text = child.text_content or ""
                if not (text.isspace() and _is_between_lines(child, node)):
                    self._add(text)
            elif tag == "br":
                self._add("\n")
            elif tag not in _CONTROL_TAGS and not (self._removed and child.mem_id in self._removed):
                self._read_element(child, depth + 1)

    def _read_element(self, node: LexborNode, depth: int) -> None:
        attrs, tag = node.attributes, node.tag
        part = _part_named(attrs.get("class") or "")
        is_token = part is _Part.TOKEN and tag == "span" and len(attrs) == ("class" in attrs)
        if is_token and (only := node.first_child) and only.is_text_node and only.next is None:
            self._add(only.text_content or "")  # most of a block, so it skips the checks below
        elif MASKED_TEXT in attrs:
            self._add(unmask(attrs[MASKED_TEXT]))
        elif depth > _MAX_DEPTH:
            self._add(node.text())
        elif _is_control(node, attrs, part):
            return
        elif part is _Part.LINE or tag in _LINE_TAGS or (tag == "code" and _is_whole_line(node)):
            self.read_line(node, depth)
        else:
            self._read(node, depth)

    def _add(self, text: str) -> None:
        if self._has_just_ended:
            text, self._has_just_ended = text.removeprefix("\n"), False
        if text:
            self.pieces.append(text)


def _is_between_lines(space: LexborNode, parent: LexborNode) -> bool:
    """Say whether white space only lays out the markup, and is no part of the code."""
    if parent.tag in ("span", "code", "pre") or "\n" not in (space.text_content or ""):
        return False
    beside = (node.tag for node in (space.prev, space.next) if node)
    return any(tag in _LINE_TAGS or tag in ("br", "td", "ol", "table", "tbody") for tag in beside)


def _is_whole_line(code: LexborNode) -> bool:
    """WeChat puts each line of a `<pre>` in a `<code>` of its own."""
    beside = (node.tag for node in (code.prev, code.next) if node)
    return code.parent is not None and code.parent.tag == "pre" and "code" in beside


def _is_control(node: LexborNode, attrs: Attributes, part: _Part) -> bool:
    if "cm-text" in attrs:  # CodeMirror's filling for an empty line
        return True
    if part is _Part.CONTROL:
        # `line-numbers` and `copyable` may also name an element around the code.
        text = node.text().strip()
        if not re.search("line|gutter|num", attrs.get("class") or "", re.I):
            return len(text) <= _MAX_LABEL and not node.css_first("code, pre")
        return not text or "".join(text.split()).isdigit()
    if style := attrs.get("style"):
        if _CONTROL_STYLE.search(style):
            return True
        if any(colour in style for colour in _NUMBER_COLOUR) and node.text().strip().isdigit():
            return node.prev is None or (node.prev.text() or "").endswith("\n")
    return "onclick" in attrs and BUTTON_LABEL.fullmatch(node.text()) is not None


def language_of(node: LexborNode) -> str:
    """Return the language that the markup in or around `node` names, or an empty string."""
    for inner in (*node.css("code")[:1], *node.css("pre")[:1], node, *_wrappers(node)):
        attrs = inner.attributes
        named = (attrs.get(name) or "" for name in _LANGUAGE_ATTRIBUTES)
        for name in map(str.lower, (*named, *_LANGUAGE.findall(attrs.get("class") or ""))):
            if _LANGUAGE_NAME.fullmatch(name) and name not in _NO_LANGUAGE:
                return name
    return ""


def _wrappers(node: LexborNode) -> Iterator[LexborNode]:
    for above in islice(_ancestors(node), _MAX_WRAPPERS):
        if CLASS.search((above.attrs.get("class") or "").lower()):
            yield above


def _ancestors(node: LexborNode) -> Iterator[LexborNode]:
    while (parent := node.parent) is not None and parent.tag not in ("body", "-document"):
        yield (node := parent)
