"""Images are copied once to a folder that the CMS serves, and nothing else ever is."""

import io
import re
import signal
import zipfile

import pytest

from freshcrawl.images import attachment_extension, extension_of
from freshcrawl.pipelines.images import MAX_IMAGES
from tests.support.servers import wait_until
from tests.support.site import Reply, article_html, list_html, paragraphs

PNG = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(40)
GIF = b"GIF89a" + bytes(40)
SVG = b'<svg xmlns="http://www.w3.org/2000/svg"><script>alert(1)</script></svg>'


@pytest.fixture
def project(project, site):
    project.env["FRESHCRAWL_IMAGES_URL"] = "/uploads"
    project.source("news", site, "images.download = true")
    site.put("/", list_html(["/news/1.html"]))
    return project


def illustrate(site, sources, path="/news/1.html", extra=(), head=""):
    body = [*paragraphs(path), *(f'<img data-src="{each}">' for each in sources), *extra]
    site.put(path, article_html(f"The story at {path}", [*body, *paragraphs([path], 1)], head=head))


def links(row):
    return re.findall(r'<img src="([^"]*)"', row["content"])


def stored(folder):
    return {
        f"/uploads/{path.relative_to(folder)}": path.read_bytes() for path in folder.rglob("*.*")
    }


def test_an_image_is_stored_once_and_never_fetched_again(project, site):
    def guarded(hit):
        return Reply(PNG) if "/news/" in hit.headers.get("Referer", "") else Reply("no", 403)

    site.replies |= {"/a.php": guarded, "/copy.png?v=1": guarded, "/copy.png?v=2": guarded}
    site.redirect("/moved.png", "/a.php")
    site.put("/", list_html(["/news/1.html", "/news/2.html"]))
    illustrate(site, ["/moved.png", "/copy.png?v=1"])
    illustrate(site, ["/moved.png"], "/news/2.html")
    project.crawl("news")
    ((link, data),) = stored(project.folder / "var/images").items()
    assert data == PNG and link.endswith(".png")
    before = project.rows()
    assert sorted(map(links, before)) == [[link], [link, link]]
    assert [hit.path for hit in site.take_hits()].count("/a.php") == 1

    illustrate(site, ["/moved.png", "/copy.png?v=2"])
    illustrate(site, ["/moved.png"], "/news/2.html", extra=["A correction came in later."])
    project.crawl("news", "all")
    changed = [row for row in project.rows() if row not in before]
    assert [(row["source_url"], links(row)) for row in changed] == [
        (site.url("/news/2.html"), [link])
    ]
    assert [hit.path for hit in site.take_hits() if "png" in hit.path] == ["/copy.png?v=2"]


def test_what_is_no_image_or_is_out_of_bounds_keeps_its_remote_link(project, site, new_site):
    unnamed = new_site()
    unnamed.put("/a.png", PNG)
    site.put("/robots.txt", "User-agent: *\nDisallow: /private", Content_Type="text/plain")
    site.redirect("/away.png", unnamed.url("/a.png"))
    refused = {"/page.png": b"<html>", "/svg.png": SVG, "/huge.png": PNG + bytes(200_000)}
    refused |= {"/private.png": PNG, "/shell.gif": GIF + b"<?php system($_GET[0]);"}
    for path, body in {**refused, "/good.html": GIF}.items():
        site.put(path, body, Content_Type="image/png")
    remote = [*map(site.url, [*refused, "/away.png", "/404.png"]), unnamed.url("/a.png")]
    illustrate(site, [*remote, "/good.html"])

    done = project.crawl("news", DOWNLOAD_MAXSIZE=100_000, IMAGES_STORE="public")

    (link,) = stored(project.folder / "public")
    assert link.endswith(".gif")
    assert links(project.rows()[0]) == [*remote, link]
    assert done.stderr.count("keeps its remote link") == len(remote)
    assert unnamed.connections == 0
    assert "/private.png" not in [hit.path for hit in site.hits]


def test_turning_it_on_rewrites_stored_rows_up_to_the_limit(project, site):
    site.fallback = Reply(PNG)
    illustrate(site, [f"/photo/{number}.png" for number in range(MAX_IMAGES + 2)])
    project.source("news", site)
    project.crawl("news")
    assert not (project.folder / "var/images").exists()
    project.source("news", site, "images.download = true")
    project.crawl("news", "all")
    local = [link.startswith("/uploads/") for link in links(project.rows()[0])]
    assert local == [True] * MAX_IMAGES + [False] * 2


def test_images_keep_the_delay_and_an_interrupted_article_waits_for_the_rest(project, site):
    paths = [f"/{number}.png" for number in range(6)]
    for path in paths:
        site.put(path, PNG + path.encode())
    illustrate(site, paths)
    process = project.start("news", DOWNLOAD_DELAY=0.5)
    wait_until(lambda: sum(hit.path in paths for hit in site.hits) > 1, "two images")
    process.send_signal(signal.SIGTERM)
    process.wait(60)
    first, second = [hit for hit in site.hits if hit.path in paths][:2]
    assert second.at - first.at > 0.35
    assert project.rows() == []

    project.crawl("news")
    assert sorted(links(project.rows()[0])) == sorted(stored(project.folder / "var/images"))
    assert sorted(hit.path for hit in site.hits if hit.path in paths) == paths


def test_only_an_article_that_is_let_in_gets_its_images(project, site):
    site.fallback = Reply(PNG)
    pages = {"1": "first", "copy": "first", "2": "second", "advert": "sponsored"}
    for name, story in pages.items():
        body = [*paragraphs(story), f'<img src="/{name}.png">', f"This is the {story} story."]
        site.put(f"/news/{name}.html", article_html(f"The {story} story", body))
    site.put("/", list_html([f"/news/{name}.html" for name in pages]))
    project.source("news", site, "images.download = true\nfilter.exclude = ['sponsored']")
    project.crawl("news")
    stored_names = sorted(re.search(r"(\w+)\.html", url)[1] for url in project.urls())
    assert len(stored_names) == 2
    assert sorted(hit.path[1:-4] for hit in site.take_hits() if "png" in hit.path) == stored_names

    project.run("review", "--accept", site.url("/news/advert.html"))
    project.crawl("news")
    assert [hit.path for hit in site.take_hits() if "png" in hit.path] == ["/advert.png"]
    assert [links(row)[0][:9] for row in project.rows()] == ["/uploads/"] * 3
    project.crawl("news")
    assert "/news/advert.html" not in [hit.path for hit in site.hits]


def zipped(*names, first=""):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, first)
    return data.getvalue()


def test_documents_are_copied_by_their_bytes_and_within_the_limit(project, site):
    pdf, docx = b"%PDF-1.7\n", zipped("word/document.xml")
    files = {"/report.pdf": pdf, "/download.php?id=1": docx, "/get/7": pdf + b"7"}
    refused = {"/login.pdf": b"<html>", "/run.pdf": pdf + b"<?php x", "/big.pdf": pdf + bytes(2000)}
    for path, body in (files | refused).items():
        site.put(path, body, Content_Type="text/html")
    paths = ["/report.pdf#page=2", "/download.php?id=1", *refused, "/all.zip"]
    anchors = ['<a href="/get/7">附件：名单.xls</a>', *(f'<a href="{p}">file</a>' for p in paths)]
    sentences = [f"The committee has published its findings in this {a} today." for a in anchors]
    illustrate(site, ["/photo.png"], extra=sentences)
    project.source("news", site, "attachments = { download = true, max_megabytes = 0.001 }")

    done = project.crawl("news")

    kept = {data: link for link, data in stored(project.folder / "var/images").items()}
    assert {data: link.rpartition(".")[2] for data, link in kept.items()} == {
        pdf: "pdf",
        docx: "docx",
        pdf + b"7": "pdf",
    }
    assert re.findall(r'href="([^"]*)"', project.rows()[0]["content"]) == [
        *(kept[pdf + b"7"], f"{kept[pdf]}#page=2", kept[docx]),
        *map(site.url, [*refused, "/all.zip"]),
    ]
    assert "big.pdf keeps its remote link: larger than attachments.max_megabytes" in done.stderr
    assert not {"/photo.png", "/all.zip"} & {hit.path for hit in site.hits}


COMPOUND = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"


@pytest.mark.parametrize(
    ("data", "extension"),
    [
        (COMPOUND + "Workbook\0WordDocument\0".encode("utf-16-le"), "doc"),
        (COMPOUND + "Workbook\0".encode("utf-16-le"), "xls"),
        (COMPOUND + "an installer".encode("utf-16-le"), None),
        (zipped("xl/workbook.xml"), "xlsx"),
        (zipped("xl/workbook.xml", "xl/vbaProject.bin"), None),
        (zipped("OFD.xml"), "ofd"),
        (zipped("mimetype", first="application/vnd.oasis.opendocument.text"), "odt"),
        (zipped("index.php"), None),
        (zipped("word/document.xml")[:40], None),
        (b"<html>%PDF-1.4", None),
    ],
    ids=lambda value: "" if isinstance(value, bytes) else None,
)
def test_the_bytes_decide_the_kind_of_a_document(data, extension):
    assert attachment_extension(data) == extension


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"FRESHCRAWL_IMAGES_URL": ""}, "set FRESHCRAWL_IMAGES_URL"),
        ({"IMAGES_STORE": "seeds/news.toml/images"}, "IMAGES_STORE: cannot write"),
    ],
)
def test_a_missing_setting_is_named_before_any_request(project, site, settings, message):
    assert message in project.crawl("news", status=2, **settings).stderr
    assert site.hits == []


@pytest.mark.parametrize(
    ("data", "extension"),
    [
        (b"\xff\xd8\xff\xe0\0\x10JFIF", "jpg"),
        (b"RIFF\n\0\0\0WEBPVP8L", "webp"),
        (b"\0\0\0\x1cftypavif", "avif"),
        (b"BM\x46\0\0\0\0\0\0\0\x36\0\0\0\x28\0\0\0", "bmp"),
        (b"BMW unveils a new model", None),
        (b"RIFF\n\0\0\0WAVEfmt ", None),
        (b"", None),
    ],
)
def test_the_bytes_decide_the_extension(data, extension):
    assert extension_of(data) == extension
