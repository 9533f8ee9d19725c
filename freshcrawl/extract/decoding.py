"""Bytes to text, for sites whose declared encoding cannot be taken on trust."""

import codecs
import re
from collections.abc import Iterator

_BOMS = (
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF32_LE, "utf-32-le"),  # before UTF-16, whose mark is its prefix
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
    (b"\x84\x31\x95\x33", "gb18030"),
)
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
_MULTIBYTE = ("gb18030", "cp950", "big5hkscs", "cp932", "euc_jp", "cp949")

_HEADER_CHARSET = re.compile(r"""charset\s*=\s*["']?\s*([\w.:-]+)""", re.I)
_PAGE_CHARSET = re.compile(
    rb"""<(?:meta\b[^<>]{0,200}?charset|\?xml\b[^<>]{0,80}?encoding)\s*=["'\s]{0,4}([\w.:-]+)""",
    re.I,
)
_DECLARATION_BYTES = 16_384  # browsers stop at 1,024, but old pages put scripts first
_SAMPLE_BYTES = 65_536  # enough to tell encodings apart, and bounds the cost of trying several
_ASCII_RUN = re.compile(rb"([\x00-\x7f]{4})[\x00-\x7f]+")

# The most frequent characters of Chinese (in both scripts), Japanese and Korean. They make up a
# quarter or more of real text, and next to none of text read in the wrong encoding.
_FREQUENT = frozenset(
    "，。、：的一是不了在人有我他这這个個们們中来來上大为為和国國地到以说說时時要就出会會可也"
    "你对對生能而子那得于於着下自之年过過发發后後作里用道行所然家种種事成方多经經法学學如都同"
    "现現当當没沒动動面起看定天分还還进進好小部其些主样理心本前开開但因只从從想实實日月新闻聞"
    "文章网網页頁首市公司标標题題内內容正第测測试試"
    "のにはをたがでてとしれさいるかなすまンスー이다는의에을를하고가지한로서기사"
)
_MIN_FREQUENT_SHARE = 0.08
_MAX_BROKEN_SHARE = 0.1  # of the non-ASCII characters; a wrong reading as UTF-8 breaks most
_MIN_EVIDENCE = 12  # non-ASCII characters; fewer say too little to overrule a declaration


def decode(body: bytes, content_type: str | None = None, forced: str | None = None) -> str:
    """Return the text of `body`. It never fails: broken bytes become U+FFFD."""
    return text_and_codec(body, content_type, forced)[0]


def text_and_codec(body: bytes, content_type: str | None, forced: str | None) -> tuple[str, str]:
    """Return the text of `body`, and the codec that read it.

    A byte order mark comes first, then `forced`, then valid UTF-8. After that the header and the
    page's own declaration are claims, which are checked against the bytes.
    """
    for mark, codec in _BOMS:
        if body.startswith(mark):
            return body[len(mark) :].decode(codec, "replace"), codec
    if chosen := codec_named(forced) or _seven_bit_or_wide(body, content_type):
        return body.decode(chosen, "replace"), chosen
    try:
        return body.decode(), "utf-8"
    except UnicodeDecodeError:
        codec = _choose(body, list(_declared(body, content_type)))
        return body.decode(codec, "replace"), codec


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


def _seven_bit_or_wide(body: bytes, content_type: str | None) -> str | None:
    """Recognise the encodings whose bytes can pass for UTF-8."""
    head = body[:16]
    if head[1::2].count(0) > 5 and 0 not in head[::2]:
        return "utf-16-le"
    if head[::2].count(0) > 5 and 0 not in head[1::2]:
        return "utf-16-be"
    if b"\x1b" in body:
        return next((c for c in _declared(body, content_type) if c.startswith("iso2022")), None)
    return None


def _declared(body: bytes, content_type: str | None) -> Iterator[str]:
    """Yield the page's own claim and then the header's, which is often a server's default."""
    in_page = _PAGE_CHARSET.search(body, 0, _DECLARATION_BYTES)
    in_header = _HEADER_CHARSET.search(content_type or "")
    for label in (in_page and in_page[1].decode(), in_header and in_header[1]):
        codec = codec_named(label)
        if codec and not codec.startswith(("utf-16", "utf-32")):
            yield codec


def _choose(body: bytes, declared: list[str]) -> str:
    sample = _ASCII_RUN.sub(rb"\1 ", body[: _SAMPLE_BYTES * 16])[:_SAMPLE_BYTES]
    broken, _, count = _reading(sample, "utf-8")
    if broken <= _MAX_BROKEN_SHARE or ("utf-8" in declared and broken <= 0.5):
        return "utf-8"
    claims = [codec for codec in declared if codec != "utf-8"]
    likely = _likely_multibyte(sample, claims)
    if likely and (count >= _MIN_EVIDENCE or not claims):
        return likely
    # Windows-1252 reads anything, and is what servers claim when nobody has told them better.
    for codec in sorted(claims, key=lambda codec: codec == "cp1252"):
        if _reading(sample, codec)[0] <= _MAX_BROKEN_SHARE:
            return codec
    return likely or _detect(body, sample)


def _likely_multibyte(sample: bytes, claims: list[str]) -> str | None:
    """Return the East Asian encoding in which `sample` reads as real text, if there is one."""
    best, best_share = None, _MIN_FREQUENT_SHARE
    for codec in dict.fromkeys([c for c in claims if c in _MULTIBYTE] + list(_MULTIBYTE)):
        broken, frequent, _ = _reading(sample, codec)
        if broken <= _MAX_BROKEN_SHARE and frequent - broken > best_share:
            best, best_share = codec, frequent - broken
    return best


def _reading(sample: bytes, codec: str) -> tuple[float, float, int]:
    """Return the broken and the frequent share of the non-ASCII characters, and their number."""
    text = sample.decode(codec, "replace")
    count = max(1, len(text) - len(text.encode("ascii", "ignore")))
    return text.count("\ufffd") / count, sum(map(_FREQUENT.__contains__, text)) / count, count


def _detect(body: bytes, sample: bytes) -> str:
    high = len(re.findall(rb"[\x80-\xff]", sample))
    in_runs = sum(map(len, re.findall(rb"[\x80-\xff]{3,}", sample)))
    if in_runs < high / 4:  # lone accents and quotation marks among ASCII letters
        return "cp1252"
    if _reading(sample, "gb2312")[0] == 0:
        return "gb18030"
    from charset_normalizer import from_bytes

    match = from_bytes(body[: _SAMPLE_BYTES * 4], preemptive_behaviour=False).best()
    return (match and codec_named(match.encoding)) or "gb18030"
