"""The main job on real pages: two manuals from Debian, served by nginx."""

import re
from pathlib import Path

import pytest

from tests.support.nginx import nginx
from tests.support.servers import missing

MANUALS = {
    "python3.11-doc": ("/usr/share/doc/python3.11/html", "index.html", 400),
    "debian-reference-zh-cn": ("/usr/share/debian-reference", "index.zh-cn.html", 12),
}
SAMPLES = {
    "python3.11-doc": ("library/json.html", "json — JSON encoder and decoder", "json.tool"),
    "debian-reference-zh-cn": ("ch02.zh-cn.html", "软件包管理", "软件包"),
}


@pytest.mark.parametrize("package", MANUALS)
@pytest.mark.slow
def test_a_manual_is_stored_page_for_page_and_revisited_with_304s(project, package):
    root, index, least = MANUALS[package]
    if not Path(root, index).exists():
        missing(root, package)
    with nginx(root, project.folder / "nginx", index) as url:
        project.write("seeds/manual.txt", url)
        project.crawl("manual")
        rows, log = project.rows(), project.folder / "nginx" / "access.log"
        log.write_text("")
        project.crawl("manual", "all")
        statuses = re.findall(r"(\d{3}) /(?!robots)", log.read_text())
        assert project.crawl("manual").summary["fetched"] == 1

    assert len(set(project.urls())) == len(rows) > least
    path, title, words = SAMPLES[package]
    (row,) = (row for row in rows if row["source_url"] == url + path)
    assert title in row["title"] and words in row["content"]
    assert statuses.count("304") >= 0.98 * len(statuses) and project.rows() == rows
