"""Turns the bytes of a page or a feed into text."""

import codecs
import re

from w3lib.encoding import html_body_declared_encoding, http_content_type_encoding

from freshcrawl.textfiles import best_decoding

# Sites name a character set and send its superset, because browsers read it so.
_SUPERSETS = {
    "gb2312": "gb18030",
    "gbk": "gb18030",
    "big5": "cp950",
    "shift_jis": "cp932",
    "euc_kr": "cp949",
    "ascii": "cp1252",
    "iso8859-1": "cp1252",
    "utf-8-sig": "utf-8",
}
_LABELS = {
    "x-gbk": "gbk",
    "gb_2312-80": "gbk",
    "gb-2312": "gbk",
    "x-x-big5": "big5",
    "x-sjis": "shift_jis",
    "windows-31j": "cp932",
    "windows-874": "cp874",
}
# Python also has codecs that are no encodings of pages (zlib, rot13, unicode-escape, utf-7).
_WEB_CODEC = re.compile(r"utf-(?:8|16|32)|gb18030|big5|cp\d|iso\d|euc_|koi8|mac-|tis-")


def decode(body: bytes, content_type: str | None = None, forced: str | None = None) -> str:
    """Return the text of `body`. It never fails: broken bytes become U+FFFD."""
    return text_and_codec(body, content_type, forced)[0]


def text_and_codec(body: bytes, content_type: str | None, forced: str | None) -> tuple[str, str]:
    """Return the text of `body`, and the codec that read it. `forced` is a source's `encoding`."""
    codec = codec_named(forced)
    if codec is None:
        in_page = codec_named(html_body_declared_encoding(body))
        in_header = codec_named(http_content_type_encoding(content_type))
        legacy = [each for each in (in_page, in_header) if each and not each.startswith("utf")]
        # UTF-8 is the default of templates and ISO-8859-1 that of servers, so a page that names
        # nothing else may be GBK.
        may_be_gbk = in_page not in legacy and legacy in ([], ["cp1252"])
        if match := best_decoding(body, [*legacy, "gb18030"] if may_be_gbk else legacy[:1]):
            return str(match), match.encoding
        codec = in_page or in_header or "utf-8"  # the page has broken bytes
    return body.decode(codec, "replace").removeprefix("\ufeff"), codec


def codec_named(label: str | None) -> str | None:
    """Return the Python codec that reads pages labelled `label`, or None if there is none."""
    if not label:
        return None
    label = label.strip().lower()
    try:
        name = codecs.lookup(_LABELS.get(label, label)).name
    except (LookupError, ValueError):
        return None
    name = _SUPERSETS.get(name, name)
    return name if _WEB_CODEC.match(name) else None
