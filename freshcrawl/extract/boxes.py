"""A light copy of a page's visible elements, with the amount of text in each.

An amount of text is called a weight, and is in UTF-8 bytes. A Chinese character then counts as
three letters, which is about the information it carries, so both languages share the thresholds.
"""

from collections.abc import Container, Iterator

from selectolax.lexbor import LexborNode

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
_MEDIA = frozenset({"img", "video", "audio"})
# Highlighters wrap every token of code in a <span>. Those get no box, which halves a manual's.
_CODE = frozenset({"pre", "code", "dt"})
# Deeper elements keep their text and lose their markup, which bounds every recursion over boxes.
_MAX_DEPTH = 180
_MAX_MERGED = 1_000  # characters of adjacent text made one part; more would be copied too often


class Box:
    """An element. `weight` is all its text, `linked` the part in links, `media` a count."""

    __slots__ = (
        "attrs",
        "children",
        "has_blocks",
        "is_misnamed",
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
        self.attrs: dict[str, str | None] = node.attributes if node else {}
        self.parts: list[Box | str] = []
        self.children: list[Box] = []
        self.weight = self.linked = 0
        self.media = int(tag in _MEDIA)
        self.has_blocks = self.is_misnamed = False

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


def build(node: LexborNode, removed: Container[int] = (), depth: int = 0) -> Box:
    """Copy `node`, less what readers never see and the nodes whose `mem_id` is in `removed`."""
    box = Box(node.tag or "", node)
    if depth >= _MAX_DEPTH:
        _flatten(node, box)
        return box
    _fill(box, node, removed, depth)
    if box.tag == "a" and "href" in box.attrs:
        box.linked = box.weight
    return box


def _fill(box: Box, node: LexborNode, removed: Container[int], depth: int) -> None:
    for child in node.iter(include_text=True):
        tag = child.tag
        if tag == "-text":
            box.add_text(child.text_content or "")
        elif not tag or tag in INVISIBLE or (removed and child.mem_id in removed):
            continue
        elif (
            tag == "span" and box.tag in _CODE and depth < _MAX_DEPTH and "style" not in child.attrs
        ):
            _fill(box, child, removed, depth + 1)
        else:
            inner = build(child, removed, depth + 1)
            if tag != "noscript" or (inner.media and not inner.weight):
                box.add(inner)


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
