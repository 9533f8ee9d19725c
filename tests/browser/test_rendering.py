"""`render = true` runs a page's scripts in Chromium, within the guards of any other request."""

import gzip
import itertools
import json
import socket
import subprocess
import sys

import pytest

from tests.support.cli import environment
from tests.support.servers import require
from tests.support.site import Reply, article_html, list_html, paragraphs

SHELL = '<!doctype html><title>App</title><div id="app"></div><script src="/app.js"></script>'
APP = """
document.cookie = "made=1; path=/";
fetch("/api" + location.pathname).then(r => r.text()).then(html => app.innerHTML = html);
"""


@pytest.fixture
def browser():
    pytest.importorskip("scrapy_playwright")
    require("chromium", "chromium")


def preview(project, *urls, **settings):
    options = [f"-s{name}={value}" for name, value in settings.items()]
    done = project.run("preview", *urls, "--source=app", "--json", *options)
    assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def with_script(title, script):
    return article_html(title, after=f"<script>{script}</script>")


def test_only_the_source_that_asks_is_rendered_and_new_data_is_seen(
    browser, project, site, new_site
):
    site.put("/app.js", APP, Content_Type="text/javascript", Cache_Control="max-age=600")
    site.put("/", SHELL)
    site.put("/api/", list_html(["/news/1.html", *(f"/#{n}" for n in range(9))]))
    site.put("/news/1.html", SHELL)
    site.put("/api/news/1.html", article_html("脚本写出来的新闻标题"))
    site.put("/news/2.html", article_html("Known from the sitemap alone"))
    site.put("/map", f"<urlset><url><loc>{site.url('/news/2.html')}</loc></url></urlset>")
    site.put("/robots.txt", "Sitemap: /map", Content_Type="text/plain")
    project.source("app", site, 'render = true\ncookies = "sid=7"\nheaders = { X-Key = "k" }')
    plain = new_site()
    plain.put("/", with_script("A plain story", "document.body.remove(); fetch('/ran')"))
    project.source("plain", plain)

    project.crawl("sources")

    titles = {"脚本写出来的新闻标题", "Known from the sitemap alone", "A plain story"}
    assert {row["title"] for row in project.rows()} == titles
    assert [hit.path for hit in plain.take_hits()] == ["/"]
    hits = site.take_hits()
    assert len(hits) == len({hit.path for hit in hits})
    (data,) = (hit.headers for hit in hits if hit.path == "/api/news/1.html")
    assert (data["X-Key"], set(data["Cookie"].split("; "))) == ("k", {"sid=7", "made=1"})

    before = project.rows()
    body = [*paragraphs("脚本写出来的新闻标题", 5, True), "晚间补充了一条更正。"]
    site.put("/api/news/1.html", article_html("脚本写出来的新闻标题", body))
    project.crawl("app", "all")
    (changed,) = (row for row in project.rows() if row not in before)
    assert "晚间补充了一条更正" in changed["content"]


def test_no_way_out_of_a_page_reaches_a_private_address(browser, project, site, new_site):
    unnamed = new_site()
    with socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.bind(("127.0.0.1", 0))
        udp.setblocking(False)
        there, udp_host = unnamed.url("/x"), f"127.0.0.1:{udp.getsockname()[1]}"
        attempts = [
            f"fetch('{there}')",
            "fetch('/hop')",
            f"x = new XMLHttpRequest(); x.open('POST', '{there}'); x.send('a')",
            f"navigator.sendBeacon('{there}')",
            f"new EventSource('{there}')",
            f"new WebSocket('ws://{unnamed.host}/')",
            f"new WebTransport('https://{udp_host}/')",
            f"window.open('{there}')",
            "new Worker('/worker.js')",
            "new SharedWorker('/worker.js')",
            "navigator.serviceWorker.register('/worker.js')",
            f"c = new RTCPeerConnection({{iceServers: [{{urls: ['stun:{udp_host}', "
            f"'turn:{unnamed.host}?transport=tcp'], username: 'a', credential: 'b'}}]}});"
            "c.createDataChannel('a'); c.setLocalDescription()",
            "fetch('/last')",
        ]
        tags = (
            f'<iframe src="{there}"></iframe><script src="{there}"></script><img src="{there}">'
            f'<link rel="preconnect" href="{there}"><link rel="prefetch" href="{there}">'
        )
        scripts = "".join(f"<script>{each}</script>" for each in attempts)
        site.put("/tries", article_html("A curious page", after=tags + scripts))
        worker = f"fetch('{there}'); new WebSocket('ws://{unnamed.host}/')"
        site.put("/worker.js", worker, Content_Type="text/javascript")
        site.redirect("/hop", there)
        site.put("/leaves", f"<script>location = '{there}'</script>")
        project.source("app", site, "render = true")

        tries, leaves = preview(project, site.url("/tries"), site.url("/leaves"))

        with pytest.raises(BlockingIOError):
            udp.recv(1)
    assert unnamed.connections == 0
    assert {"/hop", "/worker.js", "/last"} <= {hit.path for hit in site.hits}
    assert tries["title"] == "A curious page"
    assert "private address" in leaves["error"]


def test_each_limit_ends_its_page_and_the_others_are_read(browser, project, site):
    site.replies["/stream"] = lambda hit: Reply(itertools.repeat(bytes(65536)))
    site.put("/bomb", gzip.compress(bytes(20_000_000)), Content_Encoding="gzip")
    site.put("/chunk", bytes(400_000))
    scripts = {
        "while (true);": "did not finish within DOWNLOAD_TIMEOUT",
        "fetch('/stream')": "DOWNLOAD_MAXSIZE",
        "fetch('/bomb')": "DOWNLOAD_MAXSIZE",
        "for (n of [1, 2, 3]) fetch('/chunk')": "DOWNLOAD_MAXSIZE",
        "document.body.dataset.a = 'a'.repeat(2e6)": "DOWNLOAD_MAXSIZE",
        "alert('Hello'); setInterval(() => fetch('/poll'), 300)": None,
    }
    for number, script in enumerate(scripts):
        site.put(f"/{number}", with_script("A restless page", script))
    project.source("app", site, "render = true\nconcurrency = 3")
    urls = [site.url(f"/{number}") for number in range(len(scripts))]
    lines = preview(project, *urls, DOWNLOAD_TIMEOUT=12, DOWNLOAD_MAXSIZE=1_000_000)
    for line, problem in zip(lines, scripts.values(), strict=True):
        assert problem in (line["error"] or "") if problem else line["error"] is None, line


def test_a_proxy_gbk_scripts_and_moves_work_and_other_origins_stay_unread(browser, project, site):
    origin = "http://localhost:" + str(site.port)  # a second origin, on the same server
    html = article_html("国标编码的脚本写出的标题")
    steal = (
        f"for (url of ['{origin}/secret', '/hop'])"
        "fetch(url).then(r => r.text()).then(t => document.querySelector('h1').append(t))"
    )
    pages = {
        "/": "<script>document.cookie = 'seen=1'; location = '/story'</script>",
        "/story": f'<script src="/gbk.js"></script><script>{steal}</script>',
        "/gbk.js": f"document.write({json.dumps(html, ensure_ascii=False)})".encode("gbk"),
    }
    for path, body in pages.items():  # as a proxy is asked for them
        site.put(
            site.url(path), body, Content_Type="text/javascript" if "js" in path else "text/html"
        )
    site.put(f"{origin}/secret", "secret")
    site.redirect(site.url("/hop"), f"{origin}/secret")
    project.source("app", site, f'render = true\nproxy = "{site.host}"')

    (line,) = preview(project, site.url(), FRESHCRAWL_ALLOW_PRIVATE=f"localhost:{site.port}")

    assert (line["title"], line["pages"]) == ("国标编码的脚本写出的标题", [site.url("/story")])
    assert [hit.path for hit in site.hits].count(f"{origin}/secret") == 2
    (story,) = (hit for hit in site.hits if hit.path.endswith("/story"))
    assert story.headers["Cookie"] == "seen=1"


def test_a_missing_browser_is_named_and_stops_no_other_source(project, site):
    pytest.importorskip("scrapy_playwright")
    site.news(1)
    project.source("app", site, "render = true")
    project.source("plain", site)
    project.env["PATH"] = ""
    assert "source app: render: no browser is on PATH" in project.crawl("sources", status=2).stderr
    assert len(project.rows()) == 1


def test_without_the_extra_only_rendering_is_refused(project, site):
    project.source("app", site, "render = true")
    program = (
        "import sys; sys.modules['scrapy_playwright'] = sys.modules['playwright'] = None;"
        "from freshcrawl.cli.main import main; main()"
    )
    command = [sys.executable, "-c", program, "preview", site.url(), "--source=app"]
    done = subprocess.run(
        command, cwd=project.folder, env=environment(), capture_output=True, text=True
    )
    assert done.returncode == 2
    assert done.stderr.endswith(" -m pip install scrapy-playwright\n")
