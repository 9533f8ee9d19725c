"""The words of an article's HTML, and a digest that tells whether it has changed."""

import hashlib
import html
import re

from freshcrawl.urls import url_key

CREDIT_CLASS = "source-credit"

_BLOCKS = (
    "p|div|br|hr|li|[uod]l|d[dt]|h[1-6]|t[rdh]|table|pre|blockquote|section|article|figure"
    "|figcaption|center"
)
_INLINE = "a|b|i|u|em|strong|span|font|code|img|video|audio|iframe|script|style|svg|html|body"
# Only real element names count, so that plain text may hold `a<b` or `<Acme Corp>`.
_MARKUP = re.compile(rf"<(?:(?:{_BLOCKS}|{_INLINE})(?:\s[^<>]*+)?/?|/[a-z]\w*+\s*+)>", re.I)
_BLOCK = re.compile(rf"</?(?:{_BLOCKS})\b[^<>]*+>", re.I)
_TAG = re.compile(r"<[a-zA-Z/!?][^<>]*+>")
_HIDDEN = re.compile(
    rf"<(?:!--.*?(?:-->|\Z)|(script|style)\b.*?(?:</\1\s*>|\Z)|"
    rf'p class="{CREDIT_CLASS}">.*?(?:</p>|\Z))',
    re.I | re.S,
)
_ADDRESS = re.compile(r"""<[^<>]*?\s(src|href)\s*+=\s*+["']?([^"'<>\s]++)""", re.I)
_WIDE_SPACES = "\x85\xa0\xad\u2028\u2029\u202f\u205f\u2060\u3000\ufeff" + "".join(
    map(chr, range(0x2001, 0x2010))
)
_VISIBLE = re.compile(rf"[^\s{_WIDE_SPACES}]")


def as_html(content: str) -> str:
    """Return HTML as it is, and plain text as a paragraph for each line."""
    if _MARKUP.search(content):
        return content
    lines = filter(None, map(str.strip, content.splitlines()))
    return "".join(f"<p>{html.escape(line, quote=False)}</p>" for line in lines)


def text_of(content: str) -> str:
    """Return what a reader sees of `content`, a paragraph on each line, without our credit line."""
    content = _HIDDEN.sub("", content)
    # Where there are no <p> tags, as in WordPress's classic posts, line ends divide paragraphs.
    if "</p>" in content:
        content = content.replace("\n", " ")
    return html.unescape(_TAG.sub("", _BLOCK.sub("\n", content)))


def media_of(content: str) -> list[str]:
    """Return the addresses of the images, videos and sounds in `content`."""
    return [address for name, address in _ADDRESS.findall(content) if name.lower() == "src"]


def is_blank(content: str, text: str) -> bool:
    """Tell whether there is nothing to see in `content`, whose `text_of` is `text`."""
    return not _VISIBLE.search(text) and not media_of(content)


def version_of(title: str, content: str, text: str) -> int:
    """Return a digest of what a reader sees: characters, images and link targets.

    White space, markup and tracking parameters do not count. `text` is `text_of(content)`.
    """
    found = _ADDRESS.findall(_HIDDEN.sub("", content)) if "=" in content else []
    whole = "\0".join([title, text, *(_stable_address(address) for _, address in found)])
    for space in () if whole.isascii() else _WIDE_SPACES:  # far quicker than a regular expression
        if space in whole:
            whole = whole.replace(space, "")
    return key_of(whole.encode(errors="replace").translate(None, b" \t\n\r\f\v"))


def _stable_address(address: str) -> str:
    if "?" not in address and ";" not in address:
        return address.partition("://")[2].partition("#")[0] or address
    try:
        return url_key(html.unescape(address))
    except ValueError:
        return address


def key_of(value: str | bytes) -> int:
    """Return a hash of `value` that fits a signed 64-bit column."""
    data = value.encode(errors="replace") if isinstance(value, str) else value
    return int.from_bytes(hashlib.sha256(data).digest()[:8], signed=True)
