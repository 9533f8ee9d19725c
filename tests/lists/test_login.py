"""`[login]`: a source logs in first and again when its session ends, and keeps its password."""

import itertools
import json
import threading
from urllib.parse import parse_qsl

import pytest

from freshcrawl.config.passwords import hide_passwords, restore_passwords
from freshcrawl.config.seeds import check_source
from freshcrawl.errors import ConfigError
from freshcrawl.extract.document import Document
from freshcrawl.extract.logins import login_form, notice_in, refuses_login
from tests.support.site import Reply, article_html, list_html, paragraphs

PASSWORD = "s3cr&t 密码"
FORM = """<html><head><meta charset="gbk"><title>Log in</title></head><body>
<form action="/search"><input name="q"></form>
<table><form action="/session" method="post"><tr><td><input type="hidden" name="token" value="{}">
<input name="user"><input type="password" name="pw"><input type="submit" name="go" value="登录">
</td></tr></form></table>"""


def teaser(path, line):
    return Reply(article_html(f"The story at {path}", [paragraphs(path)[0], line]))


SHOWN_TO_GUESTS = {
    "teaser": lambda path: teaser(path, "Log in to read the full article."),
    "link": lambda path: teaser(path, 'Members get more. <a href="/login">Come in</a>'),
    "redirect": lambda path: Reply(b"", 302, {"Location": f"/login?next={path}"}),
    "401": lambda path: Reply("no", 401),
    "own_text": lambda path: teaser(path, "That is all for guests."),
    "hidden": lambda path: Reply(list_html(["/"]), 404),
}


class Club:
    """A site whose sessions last for so many articles. Its twelve articles are for members."""

    def __init__(self, site, for_guests="teaser", lasts=1000):
        self.site, self.for_guests, self.lasts = site, for_guests, lasts
        self.paths = [f"/news/{number}.html" for number in range(12)]
        self.left, self.tries, self.closed, self.closes = {}, 0, set(), 0
        self._numbers, self._lock = itertools.count(), threading.Lock()
        site.fallback = self.page
        site.replies |= {"/login": self.form, "/session": self.log_in}
        site.put("/robots.txt", "User-agent: *\nDisallow: /login?")

    def keys(self, password="${CLUB_PASSWORD}"):
        own_text = 'logged_out = "all for guests"' if self.for_guests == "own_text" else ""
        form = f'form = {{ user = "reader", pw = "{password}" }}'
        return f'[login]\nurl = "{self.site.url("/login")}"\n{form}\n{own_text}'

    def form(self, hit):
        token = next(self._numbers)
        headers = {"Set-Cookie": f"sid={token}", "Content-Type": "text/html"}
        return Reply(FORM.format(token).encode("gbk"), 200, headers)

    def log_in(self, hit):
        self.tries += 1
        token = hit.headers.get("Cookie", "").removeprefix("sid=")
        wanted = {"token": token, "user": "reader", "pw": PASSWORD, "go": "登录"}
        if dict(parse_qsl(hit.body.decode(), encoding="gbk")) != wanted:
            return self.form(hit)
        self.left[f"sid={token}"] = self.lasts
        return Reply(b"", 302, {"Location": "/"})

    def page(self, hit):
        cookie = hit.headers.get("Cookie")
        with self._lock:
            is_member = self.left.get(cookie, 0) > 0
            self.left[cookie] = self.left.get(cookie, 0) - (hit.path in self.paths)
        menu = '<a href="/bye">退出</a><a href="/u/logout">Leave</a>'
        menu = f"<nav>{menu}" if is_member and self.for_guests == "hidden" else "<nav>"
        if hit.path == "/":
            return Reply(list_html(self.paths).replace("<body>", f"<body>{menu}</nav>"))
        if len(self.closed) < self.closes:  # the first pages that are asked for
            self.closed.add(hit.path)
        if is_member and hit.path not in self.closed:
            return Reply(
                article_html(f"The story at {hit.path}", paragraphs(hit.path)).replace(
                    "<nav>", menu
                )
            )
        reply = SHOWN_TO_GUESTS[self.for_guests](hit.path)
        reply.headers["Set-Cookie"] = None if is_member else "sid=guest; Path=/"
        return reply


def test_sessions_that_end_are_renewed_and_no_page_is_lost_or_cut(project, new_site):
    clubs = [Club(new_site(), kind, lasts=8) for kind in SHOWN_TO_GUESTS]
    for club in clubs:
        project.source(
            club.for_guests,
            club.site,
            f"{club.keys()}\n[dedup]\ntitle = false\ncontent = false\nnear = false",
        )
    project.env["CLUB_PASSWORD"] = PASSWORD

    done = project.crawl("sources", LOG_LEVEL="DEBUG")

    assert done.summary["errors"] == 0
    assert project.urls() == sorted(club.site.url(path) for club in clubs for path in club.paths)
    assert {row["content"].count("<p>") for row in project.rows()} == {5}
    assert [club.tries for club in clubs] == [2] * len(clubs)
    for club in clubs:
        paths = [hit.path for hit in club.site.take_hits()]
        assert paths[:2] == ["/login", "/session"]
        assert not {"/bye", "/u/logout"} & set(paths)
    stored = b"".join(file.read_bytes() for file in (project.folder / "var").glob("*.sqlite3*"))
    assert b"s3cr" not in stored and "s3cr" not in done.stderr


def test_a_wrong_password_stops_its_source_and_teasers_get_a_warning(project, new_site):
    wrong, guest, partly = (Club(new_site()) for _ in range(3))
    partly.closes, partly.lasts = 3, 7
    project.source("wrong", wrong.site, wrong.keys("s3cr-old"))
    project.source("guest", guest.site)
    project.source("partly", partly.site, f"concurrency = 1\n{partly.keys(PASSWORD)}")

    done = project.crawl("sources", status=2)

    assert [hit.path for hit in wrong.site.take_hits()] == ["/login", "/session"]
    assert "source wrong: the login at" in done.stderr and "s3cr" not in done.stderr
    assert done.stderr.count("give the source a [login]") == 1
    # Two logins for the pages that are closed to the account, and one when its session ends.
    opened = sorted(map(partly.site.url, set(partly.paths) - partly.closed))
    assert (project.urls(), partly.tries) == (opened, 1 + 2 + 1)
    project.source("unset", wrong.site, wrong.keys())
    found = {each["name"]: each["problems"][0] for each in project.json("doctor")["sources"]}
    assert [found[name]["problem"] for name in ("wrong", "guest")] == ["login", "teasers"]
    assert "login.form.pw: the environment variable CLUB_PASSWORD" in found["unset"]["message"]

    project.source("wrong", wrong.site, wrong.keys(PASSWORD))
    shown = project.run("preview", wrong.site.url(wrong.paths[0]), "--source=wrong", "--json")
    assert json.loads(shown.stdout)["content"].count("<p>") == 5
    project.crawl("wrong")
    found = {each["name"]: each["problems"] for each in project.json("doctor")["sources"]}
    assert found["wrong"] == []


def test_the_login_form_is_told_from_the_one_for_signing_up():
    fields = '<input name="user"><input type="password" name="pw">'
    more = """<input type="checkbox" name="keep" checked><input type="checkbox" name="no">
        <select name="days"><option>1<option value="30" selected>A month</select>
        <button name="in" value="1">In</button><button name="forgot">Forgot</button>"""
    html = (
        f'<form action="/new">{fields}<input type="password" name="pw2"></form><form>{fields}{more}'
    )
    form = login_form(Document(html, "https://a.example/login"), ["user", "pw"])
    assert form.action == "https://a.example/login"
    assert form.fields == {"user": "", "pw": "", "keep": "on", "days": "30", "in": "1"}


@pytest.mark.parametrize(
    ("answer", "is_refusal"),
    [
        ("<p>用户名或密码错误</p>", True),
        ("<script>alert('密码不正确');history.back()</script>", True),
        ('{"code":1,"msg":"\\u5bc6\\u7801\\u9519\\u8bef"}', True),
        ('{"success":false}', True),
        ("Wrong password", True),
        ('{"success":true,"user":{"ok":false}}', False),
        ("<p>欢迎回来，现在将转入登录前页面</p>", False),
    ],
)
def test_a_refusal_with_no_form_is_known_by_its_words(answer, is_refusal):
    doc = Document(answer, "https://a.example/") if answer[0] == "<" else None
    assert refuses_login(notice_in(doc, answer)) is is_refusal


@pytest.mark.parametrize(
    "keys",
    [
        '[login]\nurl = "https://a.example/"\nform = { user = "me", pw = "s3cr\\"t" }\n[cms]\n',
        "[login.form]\n'密码' = 's3cret' # mine\npin = 53317\n",
        'login = { url = "a.example", form = { "user[password]" = """s3cret""" } }\n',
        '[Login]\nform = "user=me&pw=s3cret"\n',
        '[login]\nform = { pw = "s3cret }\n',
        "[login]\nform = { pw ＝ “s3cret” }\n",
    ],
)
def test_passwords_are_hidden_in_a_files_text_and_survive_an_edit(keys):
    text = f'start_urls = ["https://a.example/"]\n{keys}'
    hidden = hide_passwords(text)
    assert "s3cr" not in hidden and "53317" not in hidden and "a.example/" in hidden
    assert restore_passwords(f"# edited\n{hidden}", text) == f"# edited\n{text}"


@pytest.mark.parametrize(
    "login",
    [[{"form": {"pw": "s3cret"}}], "s3cret", {"url": "a.example", "form": {"pw": ["s3cret"]}}],
)
def test_an_error_in_the_table_shows_no_value(login):
    with pytest.raises(ConfigError, match="toml: login") as raised:
        check_source("a", {"start_urls": "a.example", "login": login}, "a.toml")
    assert "s3cret" not in str(raised.value)
