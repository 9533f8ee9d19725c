"""`[[lists]]`: every kind of list is read whole once, and afterwards only as far as it is new."""

import json
from contextlib import closing
from urllib.parse import parse_qsl, urlsplit

import pytest
from scrapy import Spider
from scrapy.http import HtmlResponse

from freshcrawl.config.seeds import check_source
from freshcrawl.crawl.list_walk import ListWalker
from freshcrawl.crawl.lists import SourceLists
from freshcrawl.crawl.outcomes import after_fetch, after_problem
from freshcrawl.crawl.problems import problem_of_status
from freshcrawl.crawl.reading import SourceReader
from freshcrawl.crawl.requests import dump_request, load_request, request_id
from freshcrawl.crawl.visit import Visit
from freshcrawl.errors import ConfigError
from freshcrawl.extract.base import Unreadable
from freshcrawl.extract.list_answers import parse_json
from freshcrawl.frontier.page import PageRecord
from freshcrawl.frontier.queue import HostLimits, Lane, LeaseRequest, QueueEntry, VisitResult
from freshcrawl.frontier.sqlite.frontier import SqliteFrontier
from tests.support.servers import wait_until
from tests.support.site import Reply, article_html, list_html

SITE = "https://a.example"


def source_of(**table):
    return check_source("a", {"lists": [{"url": f"{SITE}/l?p={{page}}", **table}]}, "a.toml")


def fields_of(url, body):
    given = json.loads(body) if body.startswith(b"{") else dict(parse_qsl(body.decode()))
    return dict(parse_qsl(urlsplit(url).query)) | given


class Walk:
    """Runs the pages of one list through a real frontier, with `answer` as the site."""

    def __init__(self, frontier, answer, **table):
        self.frontier, self.answer, self.source = frontier, answer, source_of(**table)
        self.found = set()

    def run(self, stop_after=1000):
        """Return the fields of each request that one run makes."""
        frontier, spider, lists = self.frontier, Spider("a"), SourceLists(self.source)
        walker, reader = ListWalker(frontier, spider, {"a": "rules"}), SourceReader(self.source)
        began, asked = frontier.join("a", 30), []
        (first,) = lists.start_requests()
        start = PageRecord(request_id("a", first), "a", first.url, 0, dump_request(first, spider))
        frontier.add([start], Lane.URGENT)
        failed = [page.id for page in frontier.scan("a") if page.failures]
        frontier.enqueue([QueueEntry(id, Lane.URGENT, 1) for id in (start.id, *failed)], began)
        wanted = LeaseRequest({"a": HostLimits(0, 1)}, 1)
        while len(asked) < stop_after and (leases := frontier.lease(wanted).leases):
            page = leases[0].page
            request = load_request(page.url, page.request, spider)
            asked.append(fields_of(request.url, request.body))
            visit, body = Visit(self.source, request), self.answer(asked[-1])
            if isinstance(body, int):
                visit.fail(problem_of_status(body))
            else:
                text = body if isinstance(body, str) else json.dumps(body)
                response = HtmlResponse(request.url, body=text.encode(), request=request)
                paged, position = lists.find(request.url, request.meta)
                visit.add_parse_result(paged.read(reader, response, position.page)[0])
            walker.advance(page, visit, began)
            self.problem, now = visit.problem, frontier.now()
            self.found |= {link.url for link in visit.links.values() if "/n/" in link.url}
            after = after_problem(page, visit.problem, now) if visit.problem else None
            after = after or after_fetch(page, visit, "rules", 0, now)[0]
            frontier.record(leases[0], VisitResult(after))
        return asked


@pytest.fixture
def frontier(tmp_path):
    with closing(SqliteFrontier(tmp_path / "frontier.sqlite3")) as opened:
        yield opened


class Board:
    """Items numbered from 1, the newest first, five to a page."""

    def __init__(self, count):
        self.count = count

    def at(self, offset):
        return list(range(self.count - int(offset), 0, -1))[:5]

    def page(self, number):
        return self.at((int(number) - 1) * 5)

    @property
    def urls(self):
        return {f"{SITE}/n/{n}" for n in range(1, self.count + 1)}


def rows(numbers):
    return [{"id": n, "url": f"/n/{n}"} for n in numbers]


def anchors(numbers):
    return "".join(f'<li><a href="/n/{n}">Story {n}</a></li>' for n in numbers)


def by_cursor(board, fields):
    numbers = board.at(board.count - int(fields.get("after") or board.count + 1) + 1)
    more = numbers[-1] > 1
    return {
        "rows": rows(numbers),
        "cursor": more and numbers[-1],
        "next": more and f"?after={numbers[-1]}",
    }


def web_page(numbers, page):
    pager = f'<a href="/l?p={int(page) + 1}">Next</a><a href="/login?to=%2Fl%3Fp%3D{page}">In</a>'
    return f'<html><body><a href="/">Home</a>{anchors(numbers)}{pager}'


KINDS = {
    "web pages": ({}, lambda b, f: web_page(b.page(f["p"]), f["p"])),
    "a last page for ever": ({}, lambda b, f: web_page(b.page(f["p"]) or [2, 1], f["p"])),
    "the first page for ever": ({}, lambda b, f: anchors(b.page(f["p"]) or b.page(1))),
    "404 at the end": ({}, lambda b, f: anchors(b.page(f["p"])) or 404),
    "400 at the end": ({}, lambda b, f: rows(b.page(f["p"])) or 400),
    "form": (
        {"url": f"{SITE}/l", "form": {"p": "{page}"}, "items": "d.rows", "link": "/n/{id}"},
        lambda b, f: {"d": {"rows": rows(b.page(f["p"]))}},
    ),
    "json from 0": (
        {
            "url": f"{SITE}/l",
            "json": {"p": "{page}"},
            "first_page": 0,
            "items": "ids",
            "link": "/n/{id}",
        },
        lambda b, f: {"ids": b.page(f["p"] + 1)},
    ),
    "jsonp": (
        {"items": "rows"},
        lambda b, f: f"/**/cb&&cb({json.dumps({'rows': rows(b.page(f['p']))})});",
    ),
    "html in json": ({"items": "html"}, lambda b, f: {"html": anchors(b.page(f["p"]))}),
    "json in json": ({"items": "d"}, lambda b, f: {"d": json.dumps(rows(b.page(f["p"])))}),
    "offset": ({"url": f"{SITE}/l?o={{offset}}"}, lambda b, f: rows(b.at(f["o"]))),
    "records in xml": (
        {"url": f"{SITE}/l?a={{offset}}&z={{offset_end}}", "first_offset": 1, "page_size": 5},
        lambda b, f: f"<record><![CDATA[{anchors(b.at(int(f['z']) - 5))}]]></record>",
    ),
    "cursor": ({"url": f"{SITE}/l?after={{cursor}}", "items": "rows", "next": "cursor"}, by_cursor),
    "next address": ({"url": f"{SITE}/l", "items": "rows", "next": "next"}, by_cursor),
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_list_is_read_whole_and_then_only_as_far_as_it_is_new(frontier, kind):
    board, (table, answer) = Board(42), KINDS[kind]
    walk = Walk(frontier, lambda fields: answer(board, fields), **table)
    assert 9 <= len(walk.run()) <= 11
    assert (walk.found, walk.problem) == (board.urls, None)
    assert len(walk.run()) == 1
    board.count += 7
    assert len(walk.run()) == 3
    assert walk.found == board.urls


@pytest.mark.parametrize("kind", ["web pages", "offset", "cursor"])
@pytest.mark.parametrize("arrived", [0, 3, 12])
def test_a_walk_that_was_cut_off_is_finished_though_new_items_have_arrived(frontier, kind, arrived):
    board, (table, answer) = Board(42), KINDS[kind]
    walk = Walk(frontier, lambda fields: answer(board, fields), **table)
    for batch in (0, 30):  # the first walk, and a later one
        board.count += batch
        walk.run(stop_after=3)
        board.count += arrived
        walk.run()
        assert walk.found == board.urls


def test_a_page_that_fails_ends_the_walk_until_it_answers(frontier):
    board, down = Board(30), {"3"}
    walk = Walk(frontier, lambda f: 503 if f["p"] in down else rows(board.page(f["p"])))
    assert len(walk.run()) == 3
    walk.run()
    down.clear()
    board.count += 10
    walk.run()
    assert walk.found == board.urls


def test_last_page_bridges_a_gap_and_ends_the_list(frontier):
    board = Board(100)
    walk = Walk(frontier, lambda f: 404 if f["p"] == "2" else rows(board.page(f["p"])), last_page=4)
    assert [fields["p"] for fields in walk.run()] == ["1", "2", "3", "4"]


def test_a_list_ends_though_each_page_has_a_link_of_its_own(frontier):
    board = Board(20)
    walk = Walk(frontier, lambda f: anchors(board.page(f["p"])) + f'<a href="/t/{f["p"]}">x</a>')
    assert len(walk.run()) == 15


def test_pages_of_other_sites_links_do_not_end_a_list(frontier):
    def answer(fields):
        page = anchors(Board(25).page(fields["p"]))
        away = page.replace('"/n/', '"https://b.example/').replace("Story", "A story elsewhere")
        return away if fields["p"] in "23" else page

    walk = Walk(frontier, answer)
    walk.run()
    assert f"{SITE}/n/1" in walk.found


def test_a_long_list_is_remembered_across_its_chunks(frontier):
    newest = [2500]
    walk = Walk(
        frontier, lambda f: rows(list(range(newest[0], 0, -1))[(int(f["p"]) - 1) * 700 :][:700])
    )
    assert len(walk.run()) == 5
    newest[0] += 1
    assert len(walk.run()) == 2


@pytest.mark.parametrize(
    ("table", "body", "words"),
    [
        ({"items": "data.row"}, {"data": {"rows": [1]}}, "lists.items selects no item.*data.rows"),
        ({"link": "/n/{ID}"}, rows([1]), "lists.link makes no link.*id, url"),
        ({}, [{"title": "t"}], "lists.link makes no link.*title"),
        ({}, "<p>Nothing", "lists.url gives no link"),
        ({"items": "rows"}, "<html>Sorry", 'lists.items needs JSON.*"<html>Sorry"'),
        ({"items": "sort(a)"}, {"a": 1}, "lists.items does not fit"),
        ({"url": f"{SITE}/l", "next": "c"}, {"c": "x7"}, "lists.next gives .x7.*{cursor}"),
        ({"url": f"{SITE}/l", "next": "c"}, {"c": "https://b.example/"}, "no address on the site"),
    ],
)
def test_a_list_that_gives_no_link_names_the_key(frontier, table, body, words):
    walk = Walk(frontier, lambda fields: body, **table)
    with pytest.raises(Unreadable, match=words):
        walk.run()
        raise Unreadable(walk.problem.message)


@pytest.mark.parametrize(
    ("table", "words"),
    [
        ({"items": "data..rows"}, "a.toml: lists.items: 'data..rows' is not a JMESPath"),
        ({"next": "nosuch(a)"}, "lists.next: .* is not a JMESPath"),
        ({"items": "数据.列表"}, "double quotes"),
        (
            {"url": f"{SITE}/{{pgae}}"},
            r"lists.url: \{pgae\} is no placeholder; did you mean \{page\}",
        ),
        ({"form": {"c": "{cursor}"}}, r"\{cursor\} needs the key next"),
        ({"form": {"a": "1"}, "json": {}}, "both form and json"),
        ({"form": ["a"]}, "lists.form: should be a table"),
        ({"first_page": 3, "last_page": 2}, "last_page is lower"),
    ],
)
def test_a_mistake_in_a_list_is_named(table, words):
    with pytest.raises(ConfigError, match=words):
        source_of(**table)


@pytest.mark.parametrize("typed", ["{Page}", "%7Bpage%7D", "{{page}}", "${page}", "{ page }"])
def test_a_placeholder_may_be_typed_in_other_ways(typed):
    url = f'{SITE}/l?q={{"n":{{page}}}}&p='
    assert source_of(url=url + typed).lists[0].first_url == f'{SITE}/l?q={{"n":1}}&p=1'


@pytest.mark.parametrize("text", ['try{a.b_1({"a":[1]})}catch(e){}', 'var list = {"a":[1]};'])
def test_data_is_found_in_a_script(text):
    assert parse_json(text) == {"a": [1]}


def serve_board(site, board, delay=0):
    def story(hit):
        found = hit.path.startswith("/n/")
        return Reply(article_html(f"The story at {hit.path}"), 200 if found else 404)

    def more(hit):
        numbers = board.page(fields_of("", hit.body)["p"])
        return Reply(json.dumps({"data": {"rows": rows(numbers)}}), delay=delay)

    site.fallback, site.replies["/more"] = story, more
    keys = 'form = { p = "{page}" }\nitems = "data.rows"\nlink = "/n/{id}"'
    return f'[[lists]]\nurl = "{site.url("/more")}"\n{keys}\n'


def pages_asked(site):
    return [int(hit.body[2:]) for hit in site.take_hits() if hit.path == "/more"]


def test_a_crawl_reads_lists_and_doctor_reports_a_broken_one(project, site):
    board = Board(12)
    keys = serve_board(site, board)
    for page in (1, 2, 3):
        site.put(f"/list_{page}.html", list_html([f"/n/{page}0{n}" for n in range(3)]))
    numbered = f'[[lists]]\nurl = "{site.url("/list_{page}.html")}"\n'
    project.write("seeds/a.toml", f"{keys}{numbered}[links]\nmax_depth = 1\nallow = '/n/'")
    assert project.crawl("a").summary["errors"] == 0
    assert (len(project.rows()), pages_asked(site)) == (21, [1, 2, 3, 4])

    board.count += 6
    project.write("seeds/b.toml", keys.replace("data.rows", "rows").replace("{page}", "9{page}"))
    done = project.crawl("sources")
    assert (len(project.rows()), sorted(pages_asked(site))) == (27, [1, 2, 3, 91])
    assert "lists.items selects no item with a link; the answer has data.rows" in done.stderr
    problems = {each["name"]: each["problems"] for each in project.json("doctor")["sources"]}
    assert (problems["a"], problems["b"][0]["problem"]) == ([], "list")


def test_two_workers_on_redis_finish_the_list_of_a_killed_one(project, site, redis_server):
    project.write("seeds/a.toml", serve_board(site, Board(40), delay=0.1))
    project.settings |= {"REDIS_URL": redis_server.url, "FRESHCRAWL_LEASE_SECONDS": 1}
    killed = project.start("a")
    wait_until(lambda: any(hit.body == b"p=4" for hit in site.hits), "the fourth page")
    killed.kill()
    site.take_hits()
    workers = [project.start("a") for _ in range(2)]
    assert [worker.wait(120) for worker in workers] == [0, 0]
    assert len(project.rows()) == 40
    assert 2 not in pages_asked(site)
