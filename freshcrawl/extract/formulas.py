r"""Reads a formula as TeX between `\(` and `\)`, or `\[` and `\]` if it has a line of its own.

A page holds each formula up to three times: as TeX, as MathML and as drawn. The author's TeX is
taken where there is any. Otherwise the MathML, or MathJax's drawing of it, is turned into TeX.
"""

import re
import unicodedata
from collections.abc import Iterator, Mapping

from selectolax.lexbor import LexborNode

TAGS = frozenset({"math", "mjx-container"})
CLASSES = frozenset(
    "katex katex-display mwe-math-element MathJax MathJax_Preview MathJax_Display MathJax_SVG "
    "MathJax_SVG_Display MathJax_CHTML MathJax_MathML MathJax_PHTML".split()
)
ATTRIBUTES = frozenset({"data-tex", "data-latex", "data-formula", "data-math"})

_SOURCES = ("data-tex", "data-latex", "data-formula", "data-math", "alttext")
_COMMENT = re.compile(r"(?<!\\)%.{0,200}\n")
_DELIMITED = re.compile(r"\$\$?(.*?)\$\$?|\\[(\[](.*)\\[)\]]", re.S)
_GLYPH = re.compile(r"mjx-c([0-9A-F]{2,5})\b")
_HEIGHT = re.compile(r"translate\([^,)]*,\s*(-?\d+)")
_TOKENS = frozenset("mi mn mo ms mtext".split())
_LAYOUTS = {
    "mfrac": r"\frac{{{}}}{{{}}}",
    "mroot": r"\sqrt[{1}]{{{0}}}",
    "msub": "{}_{{{}}}",
    "msup": "{}^{{{}}}",
    "msubsup": "{}_{{{}}}^{{{}}}",
    "munder": r"\underset{{{1}}}{{{0}}}",
    "mover": r"\overset{{{1}}}{{{0}}}",
    "munderover": "{}_{{{}}}^{{{}}}",
}
_TWO_SCRIPTS = ("msubsup", "munderover")
_SEPARATORS = {"mtable": r" \\ ", "mtr": " & ", "mlabeledtr": " & "}
_UNSEEN = frozenset("annotation annotation-xml mphantom".split())
_ELEMENTS = frozenset(
    {*_TOKENS, *_LAYOUTS, *_SEPARATORS, *_UNSEEN}
    | set("math menclose mfenced mpadded mrow msqrt mstyle mtd none texatom".split())
)
_ESCAPES = str.maketrans(
    {mark: "\\" + mark for mark in "#$%&_{}"}
    | {"\\": r"\backslash ", "\u2212": "-"}
    | dict.fromkeys("\u2061\u2062\u2063\u2064", "")  # invisible operators
)
_MAX_DEPTH = 40  # deeper elements are read as plain text


def formula_of(node: LexborNode, attrs: Mapping[str, str | None]) -> str | None:
    """Return the formula, "" if `node` only draws one that follows it, or None if it has none."""
    if node.tag == "script":
        kind = attrs.get("type") or ""
        return _delimited(node.text(), "display" in kind) if kind.startswith("math/tex") else None
    if "MathJax" in (attrs.get("class") or "") and _precedes_source(node):
        return ""
    if node.css_first("p, h1, h2, pre"):  # the attribute only turns formulas on for a whole text
        return None
    math = node.css_first("math") or node.css_first("[data-mml-node=math], mjx-math")
    tex = _source(node, attrs) or (math and (_source(math, math.attributes) or _tex(math, 0)))
    if not tex:
        return None
    is_display = node.tag in ("div", "section") or "display" in (attrs.get("class") or "")
    modes = attrs.get("display"), math and math.attrs.get("display")
    return _delimited(tex, is_display or "block" in modes or "true" in modes)


def _delimited(tex: str, is_display: bool) -> str:
    tex = " ".join(_COMMENT.sub(" ", tex.replace("<![CDATA[", "\n").replace("%]]>", "")).split())
    if match := _DELIMITED.fullmatch(tex):
        tex = match[1] or match[2] or ""
    return tex and (rf"\[{tex}\]" if is_display else rf"\({tex}\)")


def _precedes_source(node: LexborNode) -> bool:
    """MathJax 2 puts a preview and a drawing before the `<script>` that has the TeX."""
    after = node.next
    for _ in range(4):
        if after is None or after.tag == "script":
            break
        after = after.next
    return after is not None and after.tag == "script" and "math/tex" in after.attrs.sget("type")


def _source(node: LexborNode, attrs: Mapping[str, str | None]) -> str:
    for name in _SOURCES:
        if (value := attrs.get(name)) and value not in ("true", "false"):
            return value
    if annotation := node.css_first("annotation[encoding*=tex i]"):
        return annotation.text()
    # CSDN strips the MathML's tags, which leaves the TeX on the last line.
    if (stripped := node.css_first(".katex-mathml")) and not stripped.css_first("math"):
        return stripped.text().strip().rpartition("\n")[2]
    return ""


def _name(node: LexborNode) -> str:
    return (node.attrs.get("data-mml-node") or node.tag or "").removeprefix("mjx-").lower()


def _arguments(node: LexborNode) -> Iterator[LexborNode]:
    """Yield the MathML elements right under `node`, through the wrappers that draw them."""
    stack = list(node.iter())[::-1]
    while stack:
        inner = stack.pop()
        if inner.is_element_node and _name(inner) in _ELEMENTS:
            yield inner
        else:
            stack += list(inner.iter())[::-1]


def _tex(node: LexborNode, depth: int) -> str:
    name = _name(node)
    if name in _UNSEEN:
        return ""
    if name in _TOKENS or depth > _MAX_DEPTH:
        text = _characters(node).translate(_ESCAPES)
        return rf"\text{{{text}}}" if name == "mtext" and text.strip() else text.strip()
    children = list(_arguments(node))
    if name in _TWO_SCRIPTS and _is_upper_first(children):
        children[1:] = children[:0:-1]
    parts = [_tex(child, depth + 1) for child in children]
    if name in ("msqrt", "mroot"):
        parts = [part for part in parts if part != "√"]
        if name == "mroot" and node.tag == "mjx-mroot":
            parts.reverse()
    if name in _LAYOUTS and len(parts) == (3 if name in _TWO_SCRIPTS else 2):
        if name.startswith("msu") and children[0].css_first("msup, msub, [data-mml-node^=msu]"):
            parts[0] = f"{{{parts[0]}}}"  # TeX allows no second script on one base
        return _LAYOUTS[name].format(*parts)
    if name == "mfenced":
        return f"{node.attrs.get('open', '(')}{','.join(parts)}{node.attrs.get('close', ')')}"
    inner = _SEPARATORS.get(name, "").join(parts)
    if name == "mtable":
        return rf"\begin{{matrix}}{inner}\end{{matrix}}"
    return rf"\sqrt{{{inner}}}" if name == "msqrt" else inner


def _is_upper_first(children: list[LexborNode]) -> bool:
    """MathML gives the lower script first, but a drawing may give either."""
    if len(children) != 3:
        return False
    lower, upper = (_HEIGHT.search(child.attrs.sget("transform")) for child in children[1:])
    if lower and upper:
        return int(lower[1]) > int(upper[1])
    parent = children[1].parent
    return parent is not None and parent.tag in ("mjx-script", "mjx-over")


def _characters(token: LexborNode) -> str:
    """Return a token's text. A drawing names each glyph by its code point."""
    codes = [glyph.attrs.sget("data-c") for glyph in token.css("[data-c]")]
    if (token.tag or "").startswith("mjx-"):
        codes = _GLYPH.findall(token.html or "")
    try:
        text = "".join(chr(int(code, 16)) for code in codes).encode().decode() or token.text()
    except (ValueError, OverflowError):
        return token.text()
    # Italic is how TeX draws a variable anyway. Other styles, as in ℝ, have a meaning.
    return "".join(
        unicodedata.normalize("NFKC", mark)
        if unicodedata.name(mark, "").startswith(("MATHEMATICAL ITALIC", "PLANCK"))
        else mark
        for mark in text
    )
