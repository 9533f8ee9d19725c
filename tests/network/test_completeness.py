"""An answer that is cut off is a failure, and a whole one never is."""

import gzip
import io
import json
import random
import zlib

import brotli
import pytest
from PIL import Image
from scrapy import Request
from scrapy.responsetypes import responsetypes

from freshcrawl.network.completeness import is_cut_off, zstd
from tests.support.site import Reply, article_html, paragraphs

PAGE = article_html("A story of some length").encode()


def cut_off(body, status=200, flags=(), asked=None, **headers):
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    kind = responsetypes.from_args(body=body)
    response = kind("http://a.example/", status, headers, body, list(flags))
    return is_cut_off(Request(response.url, headers=asked), response, 10**6)


def named_gzip(data):
    with gzip.GzipFile("page.html", "wb", fileobj=(out := io.BytesIO())) as file:
        file.write(data)
    return out.getvalue()


@pytest.mark.parametrize(
    ("encoding", "packed", "checksum"),
    [
        ("gzip", gzip.compress(PAGE), 8),
        ("X-GZIP", named_gzip(PAGE), 8),
        ("", gzip.compress(PAGE), 8),  # a .gz file
        ("deflate", zlib.compress(PAGE), 4),
        ("deflate", zlib.compress(PAGE)[2:-4], 0),
        ("br", brotli.compress(PAGE), 0),
        ("zstd", zstd.compress(PAGE), 0),
        ("gzip, br", brotli.compress(gzip.compress(PAGE)), 0),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_compressed_stream_must_reach_its_end(encoding, packed, checksum):
    assert not cut_off(packed, flags=["partial"], Content_Encoding=encoding)
    assert not cut_off(packed[: len(packed) - checksum], Content_Encoding=encoding)
    for length in range(3, len(packed) - checksum, 7):
        assert cut_off(packed[:length], Content_Encoding=encoding), length


def test_a_second_gzip_member_counts_and_trailing_junk_does_not():
    first, second = gzip.compress(PAGE[:300]), gzip.compress(PAGE[300:])
    assert cut_off(first + second[:200], Content_Encoding="gzip")
    assert not cut_off(first + second + b"<!-- 0.01 s -->", Content_Encoding="gzip")


def test_a_part_is_a_failure_unless_it_was_asked_for_or_is_everything():
    assert cut_off(PAGE, 206)
    assert cut_off(PAGE, 200, Content_Range="bytes 0-99/200")
    assert cut_off(PAGE, 206, Content_Range="bytes 100-199/200")
    assert not cut_off(PAGE, 206, Content_Range="bytes 0-199/200")
    assert not cut_off(PAGE, 206, asked={"Range": "bytes=0-99"})


def picture(kind):
    image = Image.frombytes("RGB", (20, 20), random.Random(1).randbytes(1200))
    image.save(out := io.BytesIO(), kind)
    return out.getvalue()


TEXT = "".join(f"<p>{each}</p>" for each in paragraphs(1))
WHOLE = {
    "page": PAGE,
    "UTF-16": PAGE.decode().encode("utf-16"),
    "no blocks": f"<html><body><h1>T</h1>{TEXT}</body></html>".encode(),
    "no end tags": f"<html><body><div><div><h1>T</h1></div>{TEXT}</div>".encode(),
    "script": f"<html><script>w('</html>')</script><body>{TEXT}</body>".encode(),
    "ends twice": f"<html><body></body></html><div>{TEXT}</div></body></html>".encode(),
    "feed": f"<?xml version='1.0'?><rss><channel><![CDATA[{TEXT}]]></channel></rss>".encode(),
    "JSONP": f"more({json.dumps({'rows': [{'html': '}]' + TEXT}]})})".encode(),
    **{kind: picture(kind) for kind in ("JPEG", "PNG", "GIF", "WEBP", "PDF")},
}


@pytest.mark.parametrize("name", WHOLE)
def test_with_no_length_the_content_shows_the_cut(name):
    body = WHOLE[name]
    assert not cut_off(body, flags=["partial"])
    assert not cut_off(body + b"\r\n<!-- cached -->", flags=["partial"]) or name == "GIF"
    for length in range(60, len(body) - 32, 3):
        # A page that has closed all its blocks looks like one that never writes </body>.
        is_closed = body[:length].replace(b"\0", b"").endswith((b"</article>", b"</aside>"))
        assert cut_off(body[:length], flags=["partial"]) is not is_closed, length
        assert not cut_off(body[:length])


def test_no_cut_off_answer_reaches_a_row(project, site):
    paths = site.news(6)
    project.crawl(site)
    rows = project.rows()
    whole = [site.replies[path].body for path in paths]
    most = [body[: body.rindex(b"<p>")] for body in whole]
    packed = gzip.compress(whole[1])
    chunk = b"%x\r\n%s\r\n" % (len(most[4]), most[4])
    replies = [
        Reply(most[0], 206),
        Reply(packed[: len(packed) * 4 // 5], 200, {"Content-Encoding": "gzip"}),
        Reply(iter([most[2]])),
        Reply(iter([most[3]]), 200, {"Content-Length": len(whole[3])}),
        Reply(iter([chunk]), 200, {"Transfer-Encoding": "chunked"}),
        Reply(iter([whole[5]])),
    ]
    site.replies |= dict(zip(paths, replies, strict=True))

    summary = project.crawl(site, "all", RETRY_TIMES=0).summary

    assert (summary["errors"], summary["updated"], project.rows()) == (5, 0, rows)
    problems = [project.page(site, path).problem for path in paths]
    assert problems == ["the answer was cut short"] * 5 + [""]
