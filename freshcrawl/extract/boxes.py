"""A light copy of a page's visible elements, with the amount of text in each.

An amount of text is called a weight, and is in UTF-8 bytes. A Chinese character then counts as
three letters, which is about the information it carries, so both languages share the thresholds.
"""

from collections.abc import Container, Iterator
from functools import lru_cache

from selectolax.lexbor import LexborNode

from freshcrawl.extract import code, formulas, media
from freshcrawl.extract.cloudflare import MASKED_TEXT, unmask

BLOCKS = frozenset(
    "address article aside blockquote body caption center dd details dialog div dl dt "
    "fieldset figcaption figure footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li "
    "main menu nav ol p pre section summary table tbody td tfoot th thead tr ul".split()
)
HEADINGS = frozenset("h1 h2 h3 h4 h5 h6".split())
INVISIBLE = frozenset(
    "-comment applet button canvas datalist embed frameset head iframe input link map "
    "meta noembed noframes object option script select style svg template textarea title "
    "xml".split()
)
PICTURES = frozenset({"img", "amp-img", "mip-img"})
FRAMES = frozenset("iframe embed object amp-iframe lite-youtube amp-youtube".split())
_MEDIA = PICTURES | FRAMES | {"video", "audio"}
_SKIPPED = INVISIBLE - FRAMES - {"script"}  # a script may be a formula
_TEXT_ATTRIBUTES = formulas.ATTRIBUTES | {MASKED_TEXT}
_MAX_CAPTION = 150  # bytes of file name, language and buttons around a block of code
# Highlighters wrap every token of code in a <span>. Those get no box, which halves a manual's.
_CODE = frozenset({"pre", "code", "dt"})
# Deeper elements keep their text and lose their markup, which bounds every recursion over boxes.
_MAX_DEPTH = 180
_MAX_MERGED = 1_000  # characters of adjacent text made one part; more would be copied too often


class Box:
    """An element. `weight` is all its text, `linked` the part in links, `media` a count.

    A block of code is a `pre` whose one part is its text. Only such a box has a `language`, which
    is empty if the page names none. A formula or a masked address is text in the box around it.
    """

    __slots__ = (
        "attrs",
        "children",
        "has_blocks",
        "is_misnamed",
        "language",
        "linked",
        "media",
        "node",
        "parts",
        "tag",
        "weight",
    )

    def __init__(self, tag: str, node: LexborNode | None = None) -> None:
        self.tag = tag
        self.node = node
        self.attrs: dict[str, str | None] = {} if node is None else node.attributes
        self.parts: list[Box | str] = []
        self.children: list[Box] = []
        self.weight = self.linked = 0
        self.media = 1 if tag in _MEDIA else 0
        self.has_blocks = self.is_misnamed = False
        self.language: str | None = None

    @property
    def is_block(self) -> bool:
        """Whether it breaks the line, as a `<span>` around paragraphs does too."""
        return self.has_blocks or self.tag in BLOCKS

    @property
    def is_bare_paragraph(self) -> bool:
        """Whether it is a `<p>` of text alone, as editors write and templates seldom do."""
        return self.tag == "p" and not self.attrs and not self.children and self.weight > 0

    def add(self, child: "Box") -> None:
        self.parts.append(child)
        self.children.append(child)
        self.weight += child.weight
        self.linked += child.linked
        self.media += child.media
        if child.has_blocks or child.tag in BLOCKS:
            self.has_blocks = True

    def add_text(self, text: str) -> None:
        if self.parts and isinstance(last := self.parts[-1], str) and len(last) < _MAX_MERGED:
            self.parts[-1] = last + text
        else:
            self.parts.append(text)
        if not text.isspace():
            self.weight += len(text.strip().encode())

    def text(self) -> str:
        """Return all its text on one line."""
        if not self.children:
            return " ".join("".join(map(str, self.parts)).split())
        pieces = []
        stack = self.parts[::-1]
        while stack:
            part = stack.pop()
            if isinstance(part, str):
                pieces.append(part)
            elif part.tag in BLOCKS or part.tag == "br":
                stack += (" ", *part.parts[::-1], " ")
            else:
                stack += part.parts[::-1]
        return " ".join("".join(pieces).split())

    def walk(self) -> Iterator["Box"]:
        """Yield this box and all below it, in the page's order."""
        stack = [self]
        while stack:
            box = stack.pop()
            yield box
            stack += box.children[::-1]


def build(node: LexborNode, removed: Container[int] = ()) -> Box:
    """Copy `node`, less what readers never see and the nodes whose `mem_id` is in `removed`."""
    return _filled(Box(node.tag or "", node), node, removed, 0)


def _filled(box: Box, node: LexborNode, removed: Container[int], depth: int) -> Box:
    tag, classes = box.tag, box.attrs.get("class")
    is_named_code = classes and _names_code(classes)
    if depth >= _MAX_DEPTH:
        _flatten(node, box)
    elif (is_named_code or tag == "pre" or tag == "table") and (lines := _code_in(box, node)):
        box.tag, box.language = "pre", code.language_of(lines[0])
        box.add_text(code.text_of_code(lines, removed))
        # The highlighter's classes, such as `toolbar`, say nothing about the code's role.
        box.attrs = {name: box.attrs[name] for name in ("style", "hidden") if name in box.attrs}
        if "enlighter-origin" in (node.attrs.get("class") or ""):  # shown again, highlighted
            box.attrs["hidden"] = ""
    elif tag not in FRAMES or tag == "object":
        _fill(box, node, removed, depth)
        if tag == "a" and "href" in box.attrs:
            box.linked = box.weight
        elif tag in _MEDIA:
            # All else that a video holds is only shown in place of it.
            box.children = [inner for inner in box.children if inner.tag in ("source", "embed")]
            box.parts, box.has_blocks, box.weight, box.linked = [*box.children], False, 0, 0
        elif is_named_code and box.has_blocks:
            _keep_only_code(box)
        elif not box.parts and box.attrs and tag in BLOCKS and (src := media.picture_in(box.attrs)):
            picture = Box("img")
            picture.attrs = {"src": src}
            box.add(picture)
    return box


def _fill(box: Box, node: LexborNode, removed: Container[int], depth: int) -> None:
    for child in node.iter(include_text=True):
        tag = child.tag
        if tag == "-text":
            box.add_text(child.text_content or "")
        elif tag in _SKIPPED or not tag or (removed and child.mem_id in removed):
            continue
        elif tag == "script":
            if "math" in (kind := child.attrs.get("type") or ""):
                box.add_text(formulas.formula_of(child, {"type": kind}) or "")
        else:
            inner = Box(tag, child)
            attrs = inner.attrs
            may_be_text = tag in formulas.TAGS or (
                attrs
                and (
                    _is_formula(attrs.get("class") or "") or not _TEXT_ATTRIBUTES.isdisjoint(attrs)
                )
            )
            if may_be_text and (text := _as_text(inner, child)) is not None:
                box.add_text(text)
            elif (
                tag == "span"
                and box.tag in _CODE
                and depth < _MAX_DEPTH
                and attrs.keys() <= {"class"}
            ):
                _fill(box, child, removed, depth + 1)
            elif tag == "noscript":
                _add_fallback(box, _filled(inner, child, removed, depth + 1))
            else:
                box.add(_filled(inner, child, removed, depth + 1))


def _as_text(box: Box, node: LexborNode) -> str | None:
    """Return the text that stands for a formula or a masked address, or None for other boxes."""
    if MASKED_TEXT in box.attrs:
        return unmask(box.attrs[MASKED_TEXT])
    return formulas.formula_of(node, box.attrs)


@lru_cache(maxsize=8192)
def _is_formula(classes: str) -> bool:
    return not formulas.CLASSES.isdisjoint(classes.split())


@lru_cache(maxsize=8192)
def _names_code(classes: str) -> bool:
    return code.CLASS.search(classes.lower()) is not None


def _code_in(box: Box, node: LexborNode) -> list[LexborNode]:
    """Return the nodes that hold the lines, if `box` is a block of code."""
    if box.tag == "table":
        return code.numbered_cells(node)
    if box.tag == "pre":
        return [node] if code.is_code(node) else []
    is_block = box.tag == "div" and code.BLOCK_CLASS.search(box.attrs.get("class") or "")
    return [node] if is_block else []


def _keep_only_code(wrapper: Box) -> None:
    """Make `wrapper` its one block of code, if all else in it is the highlighter's own."""
    blocks, other, stack = [], 0, wrapper.children[:]
    if any(isinstance(part, str) and part.strip() for part in wrapper.parts):
        return
    while stack:
        box = stack.pop()
        if box.language is not None:
            blocks.append(box)
        elif box.tag == "p" or box.tag in HEADINGS or len(blocks) > 1:
            return
        elif box.has_blocks and any(inner.language is not None for inner in box.walk()):
            stack += box.children
        elif not code.are_line_numbers(box.text()) and "raw" not in (box.attrs.get("class") or ""):
            other += box.weight
    if len(blocks) == 1 and other <= _MAX_CAPTION:
        wrapper.tag, wrapper.language, wrapper.parts = "pre", blocks[0].language, blocks[0].parts
        wrapper.attrs, wrapper.children, wrapper.has_blocks = blocks[0].attrs, [], False
        wrapper.weight, wrapper.linked, wrapper.media = blocks[0].weight, 0, 0


def _add_fallback(box: Box, noscript: Box) -> None:
    """Add a `<noscript>` that has only media, in place of the stand-ins just before it."""
    if noscript.weight or not noscript.media:
        return
    real = next(inner for inner in noscript.walk() if inner.tag in _MEDIA)
    for sibling in box.children[:-4:-1]:
        if sibling.weight or sibling.tag == "noscript":
            break
        for inner in sibling.walk():
            if inner.tag == real.tag and media.stands_in_for(inner.attrs, real.attrs):
                inner.attrs = {}
    box.add(noscript)


def _flatten(node: LexborNode, box: Box) -> None:
    for inner in node.traverse(include_text=True):
        if inner.tag == "img":
            box.add(Box("img", inner))
        elif inner.tag in BLOCKS or inner.tag == "br":
            box.add(Box("br"))
        elif inner.is_text_node and inner.parent and inner.parent.tag not in INVISIBLE:
            box.add_text(inner.text_content or "")


def joined(*parts: Box) -> Box:
    """Return a box that holds `parts`."""
    box = Box("div")
    for part in parts:
        box.add(part)
    return box


def paragraphs(lines: list[str]) -> Box:
    """Return a box with a paragraph for each line."""
    box = Box("div")
    for line in lines:
        paragraph = Box("p")
        paragraph.add_text(line)
        box.add(paragraph)
    return box
