"""Whether a response is whole. Scrapy itself notices only a body shorter than its stated length."""

import io
import re
import sys
import zlib
from collections import Counter
from collections.abc import Callable

import brotli
from scrapy import Request
from scrapy.http import HtmlResponse, Response, XmlResponse

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_GZIP = b"\x1f\x8b\x08"
_RANGE = re.compile(rb"\s*bytes[ =]*(\d{1,15})-(\d{1,15})/(\d{1,15})", re.I)


class _CutOff(Exception):
    """A compressed stream stops, or is damaged, before its end."""


def is_cut_off(request: Request, response: Response, limit: int) -> bool:
    """Whether a successful response holds only a part of what was asked for.

    No more than `limit` bytes are unpacked; a larger body is left for its reader to refuse.
    """
    if not 200 <= response.status < 300 or request.method == "HEAD":
        return False
    if b"Range" in request.headers or "download_stopped" in response.flags:
        return False  # the spider wants a part
    if given := _RANGE.match(response.headers.get(b"Content-Range") or b""):
        first, last, size = map(int, given.groups())
        if first > 0 or last + 1 < size:
            return True
    elif response.status == 206:
        return True
    try:
        if _was_unpacked(response, limit):
            return False
    except (_CutOff, IndexError, ValueError, zlib.error, brotli.error, zstd.ZstdError):
        return True
    # With no length and no chunks, a lost connection looks like the end. Only the content can tell.
    return "partial" in response.flags and _ends_early(response)


def _was_unpacked(response: Response, limit: int) -> bool:
    """Read a compressed body to the end of its stream. Return False if it is not compressed."""
    names = b",".join(response.headers.getlist(b"Content-Encoding")).lower().split(b",")
    body = response.body
    for name in (*reversed(names), b"gzip"):  # the last is for a file such as sitemap.xml.gz
        unpack = _UNPACKERS.get(name.strip())
        if unpack and 0 < len(body) < limit and (unpack is not _gunzip or body.startswith(_GZIP)):
            body = unpack(body, limit)
    return body is not response.body


def _inflate(data: bytes, limit: int) -> tuple[bytes, bytes]:
    """Return what a raw deflate stream holds, and the data that follows it."""
    stream = zlib.decompressobj(-zlib.MAX_WBITS)
    body = stream.decompress(data, limit)
    if not stream.eof and len(body) < limit:
        raise _CutOff
    return body, stream.unused_data


def _gunzip(data: bytes, limit: int) -> bytes:
    """Like browsers, ignore the checksum at the end, which some old PHP sites get wrong."""
    flags, start = data[3], 10  # RFC 1952, section 2.3
    if flags & 4:
        start += 2 + int.from_bytes(data[start : start + 2], "little")
    for text_field in (8, 16):
        if flags & text_field:
            start = data.index(0, start) + 1
    body, rest = _inflate(data[start + (flags & 2) :], limit)
    return body + _later_members(rest[8:], limit - len(body))


def _later_members(data: bytes, limit: int) -> bytes:
    parts: list[bytes] = []
    while data.startswith(_GZIP) and limit > 0 and len(parts) < _MAX_MEMBERS:
        stream = zlib.decompressobj(16 + zlib.MAX_WBITS)
        parts.append(stream.decompress(data, limit))
        limit, data = limit - len(parts[-1]), stream.unused_data
        if not stream.eof and limit > 0:
            raise _CutOff
    return b"".join(parts)


def _deflate(data: bytes, limit: int) -> bytes:
    has_header = data[0] & 15 == 8 and int.from_bytes(data[:2]) % 31 == 0  # IIS sends none
    return _inflate(data[2:] if has_header else data, limit)[0]


def _unbrotli(data: bytes, limit: int) -> bytes:
    stream = brotli.Decompressor()
    body: bytes = stream.process(data, output_buffer_limit=limit)
    if not stream.is_finished() and len(body) < limit:
        raise _CutOff
    return body


def _unzstd(data: bytes, limit: int) -> bytes:
    try:
        return zstd.ZstdFile(io.BytesIO(data)).read(limit)
    except EOFError:
        raise _CutOff from None


_MAX_MEMBERS = 100  # of a gzip file that are checked; each costs a copy of the rest
_UNPACKERS: dict[bytes, Callable[[bytes, int], bytes]] = {
    b"gzip": _gunzip,
    b"x-gzip": _gunzip,
    b"deflate": _deflate,
    b"br": _unbrotli,
    b"zstd": _unzstd,
}

# How a file of each type begins, and whether its end is there.
_FILES: dict[bytes, Callable[[bytes], bool]] = {
    b"\xff\xd8\xff": lambda data: data.rfind(b"\xff\xd9") > data.rfind(b"\xff\xda") > 0,
    b"\x89PNG": lambda data: b"IEND\xaeB`\x82" in data,
    b"GIF8": lambda data: b"\0;" in data[-16:],
    b"RIFF": lambda data: len(data) >= 8 + int.from_bytes(data[4:8], "little"),
    b"%PDF": lambda data: b"%%EOF" in data[-2048:],
    b"PK\3\4": lambda data: b"PK\5\6" in data[-65_557:],
}
_JSON_START = re.compile(rb"(?:[\w$.]{1,100}\s*\(\s*)?[\[{]")
_JSON_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.S)
_XML_ROOT = re.compile(rb"<((?:\w+:)?(?:rss|feed|rdf|urlset|sitemapindex))[\s>]")
_NOT_MARKUP = re.compile(rb"<!--.*?(-->|\Z)|<(script|style)[\s>].*?(</\2\s*>|\Z)", re.S)
_BLOCKS = rb"div|article|main|section|aside|nav|header|footer|table|ul|ol|blockquote|pre|form"
_BLOCK_TAG = re.compile(rb"<(/?)(?:%s)(?=[\s>])" % _BLOCKS)
_TEXT_BLOCK = re.compile(rb"<(?:p|h1|%s)[\s>]" % _BLOCKS)


def _ends_early(response: Response) -> bool:
    for signature, has_end in _FILES.items():
        if response.body.startswith(signature):
            return not has_end(response.body)
    # Without its zero bytes, the markup of UTF-16 reads as ASCII.
    text = response.body.replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe").strip().lower()
    if _JSON_START.match(text):
        marks = Counter(_JSON_STRING.sub(b"", text))
        return sum(marks[mark] for mark in b"[{") > sum(marks[mark] for mark in b"]}")
    root = _XML_ROOT.search(text, 0, 2000)
    if root and (isinstance(response, XmlResponse) or b"<html" not in text[: root.start()]):
        return b"</" + root[1] not in text
    return (isinstance(response, HtmlResponse) or text[:1] == b"<") and _html_ends_early(text)


def _html_ends_early(html: bytes) -> bool:
    """HTML may leave out </body> and </html>, and a template may write them too early."""
    html = _NOT_MARKUP.sub(lambda part: b"<br/>" if part[1] or part[3] else b"<", html)
    end = max(html.rfind(b"</body>"), html.rfind(b"</html>"))
    rest = html[max(end, 0) :]
    if end >= 0 and not _TEXT_BLOCK.search(rest):
        return False
    tags = Counter(_BLOCK_TAG.findall(rest))
    if rest.rfind(b"<") > rest.rfind(b">") or tags[b""] > tags[b"/"]:
        return True
    has_frame = b"<html" in html or b"<body" in html
    return has_frame and not (tags and _ends_with_block(rest))


def _ends_with_block(html: bytes) -> bool:
    last = html[-500:].replace(b"<br/>", b"").rstrip()
    closing = set(_BLOCKS.split(b"|")) - {b"nav", b"header"}  # the text comes after these
    return last.endswith(tuple(b"</%s>" % name for name in closing))
