"""`add` finds a site's list by itself, and `preview` shows what a list gives."""

import json
import tomllib
from urllib.parse import parse_qsl, urlsplit

import pytest

from freshcrawl.extract.document import Document
from freshcrawl.extract.list_calls import call_of, items_path, links_from_ids, named_paging
from freshcrawl.extract.pagers import has_script_button, link_pagers, script_pagers
from tests.support import novels
from tests.support.servers import require
from tests.support.site import Reply, article_html, list_html

PAGE = "https://a.example/tz/"
COUNT, SIZE = 11, 4


def script(code):
    return f"<script>{code}</script>"


@pytest.mark.parametrize(
    ("html", "url"),
    [
        (script('createPageHTML(9, 0, "index", "html");'), "index_{page}.html"),
        (script("createPageHTML('page_div',9, 1,'list','shtml',170);"), "list_{page}.shtml"),
        (script("Pager({size:9, current:0, prefix:'index',suffix:'htm'});"), "index_{page}.htm"),
        (
            script(r'document.write("<a href=\"index"+"_" + nextPage + "."+"htm\">下一页</a>");'),
            "index_{page}.htm",
        ),
        (script("function go(n) { location.href = 'l.jsp?c=2&p=' + n }"), "l.jsp?c=2&p={page}"),
        (script("fetch(`more?page=${page + 1}`)"), "more?page={page}"),
        (script("$.getJSON('more', {cat: 7, p: ++page}, show)"), "more?cat=7&p={page}"),
        ("""<a href="#" onclick="go(this,'2/index2.html')">下一页</a>""", "2/index{page}.html"),
        ('<select><option value="l_2_2.html">2<option value="l_2_3.html">3', "l_2_{page}.html"),
        ('<a href="page/2/">2</a><a href="page/3/">3</a>', "page/{page}/"),
        ('<a href="?page=1">Next ›</a>', "?page={page}"),
        (script("s.src = 'static.' + e + '.com/a/' + b + '.json'"), None),
        (script("img.src = 'a_' + size + '.png'; show(1, 'index', 'html')"), None),
        ('<a href="2024/2.html">两会召开</a>', None),
    ],
)
def test_a_pager_gives_the_address_of_its_pages(html, url):
    doc = Document(html, PAGE)
    guesses = script_pagers(doc) + link_pagers(doc)
    assert [each["url"] for each in guesses[:1]] == ([PAGE + url] if url else [])


@pytest.mark.parametrize(
    ("url", "body", "answer", "keys"),
    [
        ("?pageSize=9&pageNo=2&_=1700000000000", "", {}, {"url": "?pageSize=9&pageNo={page}"}),
        ("?skip=20", "", {}, {"url": "?skip={offset}"}),
        ("?q=%7B%22pageNo%22%3A2%7D", "", {}, {"url": "?q=%7B%22pageNo%22%3A{page}%7D"}),
        ("", "c=3&p=2", {}, {"url": "", "form": {"c": "3", "p": "{page}"}}),
        ("", '{"by":{"current":1}}', {}, {"url": "", "json": {"by": {"current": "{page}"}}}),
        ("", "", {"links": {"next": "/2"}}, {"url": "", "next": "links.next"}),
        ("", "", {"next_cursor": "x"}, {"url": "?cursor={cursor}", "next": "next_cursor"}),
        (
            "?start=31&end=60",
            "",
            {},
            {"url": "?start={offset}&end={offset_end}", "first_offset": 1, "page_size": 30},
        ),
    ],
)
def test_a_call_gives_its_paging(url, body, answer, keys):
    guess = next(named_paging(call_of(PAGE + url, body, bool(body)), answer))
    assert guess == keys | {"url": PAGE + keys["url"]}


def test_the_articles_of_an_answer_are_told_from_its_menu():
    menu = [{"name": "要闻", "url": f"/c/{n}"} for n in range(8)]
    rows = [{"id": 70 + n, "kind": 1, "title": f"关于第{n}号文件的通知"} for n in range(3)]
    assert items_path({"menu": menu, "数据": {"rows": rows}}) == ('"数据".rows', rows)
    assert items_path({"days": [{"rows": rows[:1]}, {"rows": rows[1:]}]}) == ("days[].rows[]", rows)
    assert items_path({"code": 500, "error": {"title": "It has failed"}}) is None
    urls = [f"{PAGE}list_1.html", f"{PAGE}2024/t71.html"]
    assert links_from_ids(rows, urls)[0] == PAGE + "2024/t{id}.html"


class Board:
    """Eleven notices, four to a page. No notice links to another."""

    def __init__(self, site):
        self.site = site
        self.paths = [f"/art/{100 + number}.html" for number in range(COUNT)]
        for path in self.paths:
            site.put(path, article_html(self.title(path)))

    def title(self, path):
        return f"关于第{path[5:8]}号事项的通知{self.site.port}"

    def on(self, page):
        return self.paths[(page - 1) * SIZE : page * SIZE] if page > 0 else []

    def items(self, page):
        return "".join(f'<li><a href="{p}">{self.title(p)}</a></li>' for p in self.on(page))

    def rows(self, page):
        return [{"id": int(path[5:8]), "title": self.title(path)} for path in self.on(page)]

    def put(self, path, page, more=""):
        head = "<!doctype html><title>通知公告</title><h1>通知公告</h1>"
        self.site.put(path, f"{head}<ul>{self.items(page)}</ul>{more}")

    def answer(self, path, make):
        """Answer at `path` with what `make` gives for the request's fields."""

        def reply(hit):
            parts, body = urlsplit(hit.path), hit.body.decode()
            if parts.path != path:
                return Reply("<h1>404</h1>", 404)
            fields = json.loads(body) if body[:1] == "{" else dict(parse_qsl(body))
            made = make(dict(parse_qsl(parts.query)) | fields)
            return Reply(made if isinstance(made, str) else json.dumps(made))

        self.site.fallback = reply


def trs_section(board):
    board.put("/", 0, '<a href="/tz/">通知公告</a>')
    for page, name in enumerate(("", "index_1.html", "index_2.html"), 1):
        board.put(f"/tz/{name}", page, script(f'createPageHTML(3, {page - 1}, "index", "html");'))
    return "/", {"url": "/tz/index_{page}.html"}


def ucap(board):
    pager = script("createPageHTML('page_div',3,1,'list','shtml',11);")
    for page, name in enumerate(("list", "list_2", "list_3"), 1):
        board.put(f"/{name}.shtml", page, pager)
    return "/list.shtml", {"url": "/list_{page}.shtml", "first_page": 2}


def numbered(board):
    for page, path in enumerate(("/", "/page/2/", "/page/3/"), 1):
        board.put(path, page, '<a href="/page/2/">2</a>')
    board.site.redirect("/page/1/", "/")
    return "/", {"url": "/page/{page}/", "first_page": 2}


def hanweb_records(board):
    def records(fields):
        paths = board.paths[int(fields["startrecord"]) - 1 : int(fields["endrecord"])]
        cells = (f'<record><![CDATA[<a href="{p}">{board.title(p)}</a>]]></record>' for p in paths)
        return f"<datastore>{''.join(cells)}</datastore>" if fields["unitid"] == "9" else ""

    code = """var param_9 = {col:1,columnid:5,unitid:'9',webname:'某市'};
        $('#9').jpage({totalRecord:11,perPage:1,proxyUrl:'/dataproxy.jsp',ajaxParam:param_9});"""
    board.put("/", 0, script(code))
    board.answer("/dataproxy.jsp", records)
    return "/", {"first_offset": 1, "page_size": 3}


def hanweb_units(board):
    board.put("/", 0, """<script url="/unit" queryData="{'tagId':'列表','pageId':'7'}"></script>""")
    page = lambda fields: json.loads(fields["paramJson"])["pageNo"] * (fields["tagId"] == "列表")  # noqa: E731
    board.answer("/unit", lambda fields: {"data": {"html": board.items(page(fields))}})
    return "/", {"items": "data.html"}


def load_more(board):
    code = "function more() { $.post('/more', {p: ++page}, show) }"
    board.put("/", 1, f'<button onclick="more()">加载更多</button>{script(code)}')
    board.answer("/more", lambda fields: {"data": {"rows": board.rows(int(fields["p"]))}})
    return "/", {"form": {"p": "{page}"}, "items": "data.rows", "link": "/art/{id}.html"}


def json_address(board):
    board.put("/", 1)
    board.answer("/api", lambda f: f"show({json.dumps(board.rows(int(f['pageIndex']) + 1))})")
    return "/api?pageIndex=1", {"url": "/api?pageIndex={page}", "first_page": 0}


def add(project, name, board, kind, *options):
    path, wanted = kind(board)
    done = project.run(
        "add", board.site.url(path), f"--name={name}", "-sDOWNLOAD_DELAY=0", *options
    )
    assert done.returncode == 0, (name, done.stderr)
    text = (project.folder / f"seeds/{name}.toml").read_text("utf-8")
    (table,) = tomllib.loads(text.replace(board.site.origin, ""))["lists"]
    assert wanted.items() <= table.items(), (name, table)


def test_each_kind_of_list_is_found_and_then_crawled_whole(project, new_site):
    kinds = (trs_section, ucap, numbered, hanweb_records, hanweb_units, load_more, json_address)
    boards = {kind: Board(new_site()) for kind in kinds}
    for kind, board in boards.items():
        add(project, kind.__name__, board, kind)

    project.crawl("sources", FRESHCRAWL_DEDUP='{"title":false,"content":false,"near":false}')

    assert project.urls() == sorted(b.site.url(p) for b in boards.values() for p in b.paths)


def test_every_section_of_a_site_gets_its_list(project, site):
    sections = [f"/gk/{name}/" for name in "abcdefghi"]
    site.put("/", list_html(sections))
    for section in sections:
        for number, name in enumerate(("", "index_1.html")):
            path = f"{section}2024/t{number}.html"
            pager = script(f'createPageHTML(2, {number}, "index", "html");')
            site.put(path, article_html(f"The notice at {path}"))
            site.put(section + name, list_html([path, "/"]) + pager)
    found = project.json("add", site.url(), "--dry-run", "-sDOWNLOAD_DELAY=0")
    urls = sorted(each["url"] for each in found["lists"])
    assert urls == [site.url(f"{section}index_{{page}}.html") for section in sections]
    assert sorted(found["start_urls"]) == list(map(site.url, ["/", *sections]))
    assert tomllib.loads(found["text"])["cms"] == {"tags": True, "create_categories": True}


def test_the_call_behind_a_button_is_found_in_a_browser(project, site):
    require("chromium", "chromium")
    board = Board(site)

    def bundled(board):
        code = """const post = (url, o) => fetch(url, {method: "POST", body: JSON.stringify(o)});
            post("/seen", {}); let at = 1;
            document.querySelector("#b").onclick = () => post("/api", {pageNum: ++at, q: null});"""
        board.put("/", 1, f'<div id="b"><span>加载更多</span></div>{script(code)}')
        site.put("/seen", '{"visits": 7}')
        board.answer("/api", lambda fields: {"list": board.rows(fields["pageNum"])})
        return "/", {"json": '{"pageNum": "{page}", "q": null}', "link": "/art/{id}.html"}

    add(project, "news", board, bundled, "--render")

    assert [hit.path for hit in site.hits].count("/seen") == 1
    shown = project.run("preview", "--source=news", "--json", "-sDOWNLOAD_DELAY=0").stdout
    links = [json.loads(line)["links"] for line in shown.splitlines()]
    assert links == [list(map(site.url, board.on(page))) for page in (1, 2)]


def test_what_gives_no_list_is_explained(project, site):
    board = Board(site)
    board.answer("/api", lambda fields: {"rows": board.rows(1)})
    done = project.run("add", site.url("/api"), "-sDOWNLOAD_DELAY=0")
    assert done.returncode == 1 and "have id, title" in done.stderr
    board.put("/", 1, "<button>加载更多</button>")
    found = project.json("add", site.url(), "--dry-run", "-sDOWNLOAD_DELAY=0")
    assert found["lists"] == [] and "add --render" in found["notes"][0]
    for control, is_button in {
        '<a href="#">下一页</a>': False,
        '<a href="javascript:void(0);">下一页</a>': False,
        "<a>下一页</a>": False,
        '<a href="list_2">下一页</a>': False,
        '<li class="disabled"><a class="page-link" href="#">Next</a></li>': False,
        "<button disabled>加载更多</button>": False,
        '<a href="javascript:go(2)">下一页</a>': True,
        '<a href="#" data-page="2">下一页</a>': True,
        '<a href="javascript:;">加载更多</a>': True,
    }.items():
        assert has_script_button(Document(control, site.url())) == is_button, control

    table = f'[[lists]]\nurl = "{site.url("/api?p={page}")}"\nlink = "/art/{{id}}.html"\n'
    project.write("seeds/a.toml", f'{table}items = "data.rows"')
    shown = project.json("preview", site.url("/api?p=1"), "--source=a")
    assert shown["error"] == "lists.items selects no item with a link; the answer has rows"
    project.write("seeds/a.toml", f'{table}items = "rows"')
    assert "a crawl stops here" in project.run("preview", "--source=a").stdout


def test_a_novel_site_gets_serial_and_a_blog_with_one_book_does_not(project, site):
    books = [novels.book(id, title, range(1, 7)) for id, title in ((1, "守塔人"), (2, "夜航船"))]
    novels.serve(site, *books, per_list=4, per_page=200)
    samples = {}

    def keys(path):
        found = project.json("add", site.url(path), "--dry-run", "-sDOWNLOAD_DELAY=0")
        assert found["samples"] and not any(each["error"] for each in found["samples"])
        samples[path] = found["samples"]
        return tomllib.loads(found["text"])

    chapter = books[1].chapter_path(books[1].chapters[2])
    for path, start in (("/", "/"), (books[0].path, books[0].path), (chapter, books[1].path)):
        found = keys(path)
        assert (found["start_urls"], found["serial"]) == ([site.url(start)], {})
        assert "lists" not in found
    own, first, _ = samples[books[0].path]
    assert (own["title"], own["author"]) == ("守塔人", "林舟")
    assert own["notes"] == ['it is a book of 6 chapters, from "第1章 灯塔潮汐" to "第6章 归舟潮汐"']
    assert (first["title"], first["text"].split()) == novels.written(books[0])[0]

    posts = [f"/2024/{number}.html" for number in range(8)]
    for path in posts:
        site.put(path, article_html(f"日记{path}").replace("</h1>", "</h1><time>2024-03-05</time>"))
    site.put("/", list_html([*posts, books[0].path]))
    assert "serial" not in keys("/")


OPML = """
<?xml version="1.0" encoding="GB2312"?><opml version="1.0"><body><outline text="新闻">
<outline text="甲&nbsp;报&#10;x = 1" xmlUrl="{feed}?a=1&copy=2" htmlUrl="https://www.a.example/"/>
<outline title="Again" xmlurl="{feed}?a=1&amp;copy=2"/><outline xmlUrl="mailto:me"/></outline>
<outline xmlUrl="feed://a.example/tech/rss.xml"/><outline xmlUrl="https://readme.example/rss"/>
</body></opml>"""


def test_each_feed_of_an_export_becomes_a_source_once(project, site):
    links = "".join(f"<item><link>{site.url(path)}</link></item>" for path in site.news(3))
    site.put("/rss?a=1&copy=2", f"<rss><channel>{links}</channel></rss>")
    text = OPML.format(feed=site.url("/rss"))
    (project.folder / "feeds.opml").write_bytes(text.encode("gbk"))

    first, again = (project.run("add", "--opml=feeds.opml", "--json").stdout for _ in range(2))

    names = [json.loads(line)["name"] for line in first.splitlines()]
    assert names == ["a.example", None, None, "a.example-tech-rss", "feed-readme.example-2"]
    assert not any(json.loads(line)["written"] for line in again.splitlines())
    assert site.hits == []
    project.crawl("a.example")
    assert len(project.rows()) == 3
    project.write("cut.opml", text[:-20])
    done = project.run("add", "--opml=cut.opml")
    assert done.returncode == 2 and "cut.opml: not valid OPML" in done.stderr
