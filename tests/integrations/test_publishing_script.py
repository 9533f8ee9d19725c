"""Publishing through a script, which only adds posts and cannot be asked what it has."""

import json
import ssl
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from freshcrawl.database.address import CmsConfig
from freshcrawl.database.site_url import parse_site_url
from freshcrawl.errors import ConfigError
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.targets.links import link_to
from freshcrawl.targets.remote import script as script_module
from freshcrawl.targets.remote.client import SiteClient
from freshcrawl.targets.remote.script_profile import built_in_script_profiles, load_script_profile
from tests.support.faulty_proxy import FaultyProxy, at_random, once
from tests.support.prose import article, reworded, text, title
from tests.support.servers import require

pytestmark = pytest.mark.slow

SECRET = "p@ss/密码?1"
PROFILE = """
encoding = "gb2312"
success = "成功"
failure = "失败"
denied = "密码错误"
tag_separator = "|||"
timezone = "Asia/Shanghai"

[query]
pw = "{secret}"

[fields]
title = "{title}"
body = "{content}"
tags = "{tags}"
time = "{date}"
price = "{extra.price}"

[probe]
query = { pw = "{secret}", ping = 1 }
success = "pong"
"""


class Killed(BaseException):
    pass


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"])).decode()
        form = dict(parse_qsl(f"{urlsplit(self.path).query}&{body}", encoding="gbk"))
        status, answer = self.server.answer(form)
        self.send_response_only(status)
        self.end_headers()
        self.wfile.write(answer.encode("gbk"))


class Script(ThreadingHTTPServer):
    """A site in GBK. `replies` has the answer to a post by its title, if it is not the usual."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.posts, self.replies = [], {}

    def start(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def answer(self, form):
        if form["pw"] != SECRET:
            return 200, f"密码错误: {form['pw']}"
        if "ping" in form:
            return 200, "pong"
        self.posts.append(form)
        return self.replies.get(form["title"], (200, f"《{form['title']}》发布成功"))

    @property
    def titles(self):
        return [post["title"] for post in self.posts]


@pytest.fixture
def script():
    with Script() as server:
        server.start()
        yield server
        server.shutdown()


@pytest.fixture
def proxy(script, project):
    with FaultyProxy(script.server_port) as started:
        project.env |= {
            "FRESHCRAWL_CMS_URL": f"form+http://:{SECRET}@{started.host}/post.php",
            "FRESHCRAWL_CMS_PROFILE": project.write("script.toml", PROFILE),
        }
        yield started


def line(number, **changes):
    given = {"url": f"https://o.example/{number}", "title": title(number), "content": text(number)}
    return given | changes


def publish(project, *lines, args=()):
    done = project.run("publish", "-", "--json", *args, stdin="\n".join(map(json.dumps, lines)))
    assert "Traceback" not in done.stderr
    done.verdicts = [json.loads(each) for each in done.stdout.splitlines()]
    done.kinds = [each["verdict"] for each in done.verdicts]
    return done


def held(project):
    return [json.loads(each) for each in project.run("review", "--json").stdout.splitlines()]


def is_post(seen):
    return b"body=" in seen.body


def test_the_address_in_a_scripts_answer_is_the_link_to_the_post(script, tmp_path):
    profile = tmp_path / "script.toml"
    profile.write_text(f'link = \'"url":"(?P<url>[^"]+)\'\n{PROFILE}', "utf-8")
    url = f"form+http://:{SECRET}@127.0.0.1:{script.server_port}/post.php"
    script.replies[title(1)] = (200, r'{"msg":"成功","url":"https:\/\/cms.example\/?p=7"}')
    config = CmsConfig(url, str(profile), catalog_url=f"sqlite:///{tmp_path}/catalog")
    with ArticleGate.open(config) as gate:
        ids = [gate.publish(article(number)).article_id for number in (1, 2)]
        assert [link_to(gate.target, each) for each in ids] == ["https://cms.example/?p=7", None]


def test_an_article_is_posted_once_as_the_profile_says(project, script, proxy):
    project.write("seeds/s.toml", 'start_urls = ["https://o.example/"]\n[cms]\ntags = true')
    details = {"tags": ["芯片", "a|||b"], "published_at": "2024-04-30T15:30:00Z"}
    given = line(1, title="镕 😀", extra={"price": 12}, **details)
    copy = given | {"url": "https://copy.example/1"}

    done = publish(project, given, given, copy, args=["--source", "s"])

    assert done.kinds == ["new", "unchanged", "duplicate"]
    assert script.posts == [
        {"pw": SECRET, "title": "镕 &#128512;", "body": text(1), "tags": "芯片|||a b"}
        | {"time": "2024-04-30 23:30:00", "price": "12"}
    ]
    assert json.loads(project.run("export").stdout)["url"] == given["url"]


def test_what_a_script_cannot_do_is_held_or_refused_with_that_reason(project, script, proxy):
    amended = line(1, content=text(1) + "<p>A correction follows.</p>")
    assert publish(project, line(1), amended).kinds == ["new", "review"]
    [entry] = held(project)
    assert "cannot update" in entry["reason"] and not entry["can_accept"]
    assert "can only add posts" in project.run("review", "--accept", entry["id"]).stderr
    assert "cannot take a draft" in publish(project, line(2, draft=True)).stderr

    done = project.run("rollback", project.json("history")["run"], "--apply")
    assert title(1) in done.stdout and "by hand" in done.stdout

    project.run("review", "--reject", entry["id"])
    assert publish(project, amended).kinds == ["unchanged"]
    assert script.titles == [title(1)]


@pytest.mark.parametrize(
    ("reply", "kind", "reason"),
    [
        ((404, "发布成功"), "new", ""),  # as from a script that loads wp-blog-header.php
        ((404, "OK"), "review", "did not confirm"),
        ((200, "发布失败"), "review", "refused"),
        ((200, "缩略图失败，发布成功"), "review", "did not confirm"),
        ((200, "《成功学》未保存"), "review", "did not confirm"),
        ((500, ""), "review", "did not confirm"),
    ],
)
def test_an_answer_is_read_by_its_words(project, script, proxy, reply, kind, reason):
    script.replies["成功学"] = reply
    verdict, _ = publish(project, *[line(1, title="成功学")] * 2).verdicts
    assert verdict["verdict"] == kind and reason in verdict["reason"]
    assert len(script.posts) == 1


def test_each_article_is_posted_once_or_held_when_answers_are_lost(project, script, proxy):
    proxy.fault, lines = at_random(0.3, seed=3), [line(number) for number in range(20)]
    for _ in range(2):
        publish(project, *lines)
    proxy.fault = lambda seen: None
    entries = held(project)
    arrived = [each["id"] for each in entries if each["title"] in script.titles]
    lost = [each["id"] for each in entries if each["id"] not in arrived]
    assert arrived and lost

    assert "left out of `all`" in project.run("review", "--accept", "all").stderr
    project.run("review", "--reject", *arrived)
    project.run("review", "--accept", *lost)
    copies = [each | {"url": each["url"].replace("//o.", "//copy.")} for each in lines]
    assert not {"new", "updated"} & set(publish(project, *lines, *copies).kinds)
    assert sorted(script.titles) == sorted(map(title, range(20)))


@pytest.mark.parametrize("is_sent", [False, True])
def test_a_kill_while_sending_leaves_the_article_to_a_person(
    project, script, proxy, monkeypatch, is_sent
):
    send = SiteClient.send

    def killed(client, method, target, body, headers):
        if is_sent or b"body=" not in body:
            answer = send(client, method, target, body, headers)
        if b"body=" in body:
            raise Killed
        return answer

    monkeypatch.setattr(script_module, "ATTEMPT_SECONDS", 0)
    with monkeypatch.context() as patch, pytest.raises(Killed):
        patch.setattr(SiteClient, "send", killed)
        publish(project, line(1))

    [verdict] = publish(project, line(1)).verdicts
    assert verdict["verdict"] == "review" and "stopped as it sent it" in verdict["reason"]
    assert len(script.posts) == is_sent


def test_a_time_out_holds_the_article_and_a_wrong_profile_stops_the_run(project, script, proxy):
    project.env["FRESHCRAWL_CMS_URL"] += "?timeout=1"
    proxy.late_seconds, proxy.fault = 1.5, once("late", is_post)
    assert publish(project, line(0)).kinds == ["review"]
    assert proxy.dropped.wait(60) and script.titles == [title(0)]

    project.write("script.toml", PROFILE.replace('"成功"', '"OK"'))
    done = publish(project, *map(line, range(1, 20)))
    assert done.returncode and "check `success`" in done.stderr
    assert len(script.posts) == len(held(project)) == 6


@pytest.mark.parametrize("keys", ["[cms]\nper_day = 10000", "[dedup]\ndeferred = true"])
def test_an_article_that_waited_is_posted_once_or_held(project, script, proxy, keys):
    project.write("seeds/s.toml", f'start_urls = ["https://o.example/"]\n{keys}')
    proxy.fault = once("drop", is_post)
    publish(project, line(1), line(2, content=reworded(1, 0.01)), args=["--source", "s"])
    for _ in range(2):
        done = project.run("sweep")
        assert done.returncode == 0 and done.stderr.count("held for review") <= 1
    project.run("review", "--accept", "all")
    assert script.titles == [title(1)]
    assert [each["title"] for each in held(project) if "not confirm" in each["reason"]] == [
        title(1)
    ]


def test_a_post_is_sent_again_after_a_429(project, script, proxy):
    proxy.fault = once("429", is_post)
    assert publish(project, line(1)).kinds == ["new"]
    assert (proxy.faults, script.titles) == (["429"], [title(1)])


def test_a_missing_script_is_given_the_article_when_it_is_back(project, script, proxy):
    script.replies[title(1)] = (404, "<h1>404 Not Found</h1>")
    assert "does not let freshcrawl in" in publish(project, line(1)).stderr
    script.replies.clear()
    script.posts.clear()
    assert publish(project, line(1)).kinds == ["unchanged"]
    assert script.titles == [title(1)]


@pytest.mark.parametrize("address", [":wrong-secret@{}/post.php", "{}/post.php?pw=wrong-secret"])
def test_doctor_checks_the_secret_and_nothing_shows_it(project, script, proxy, address):
    assert "accepts the secret" in project.run("doctor").stdout
    project.env["FRESHCRAWL_CMS_URL"] = "form+http://" + address.format(proxy.host)
    runs = [project.run("doctor"), publish(project, line(1)), project.run("status")]
    assert "密码错误: ***" in runs[0].stdout and runs[0].returncode
    assert not any("wrong-secret" in done.stdout + done.stderr for done in runs)
    assert not any(b"wrong-secret" in path.read_bytes() for path in project.folder.glob("var/*.*"))
    assert not script.posts


def test_https_needs_a_trusted_certificate(project, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    request = "req -x509 -nodes -newkey ed25519 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    command = [require("openssl", "openssl"), *request.split(), "-keyout", key, "-out", certificate]
    subprocess.run(command, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with Script() as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.start()
        url = f"form+https://:{SECRET}@127.0.0.1:{server.server_port}/post.php"
        profile = project.write("script.toml", PROFILE)
        project.env = {"FRESHCRAWL_CMS_URL": url, "FRESHCRAWL_CMS_PROFILE": profile}
        assert "is not trusted" in publish(project, line(1)).stderr
        project.env["FRESHCRAWL_CMS_URL"] += f"?ca_file={certificate}"
        assert publish(project, line(1)).kinds == ["new"]
        server.shutdown()


@pytest.mark.parametrize(
    ("url", "shown", "secret"),
    [
        ("wordpress+https://me:ab cd@Blog.example/wp-admin/", "https://blog.example/", "ab cd"),
        (" wordpress+https://a@b.cn:x@blog.example/b/wp-json ", "https://blog.example/b/", "x"),
        ("wordpress+http://me:x@blog.example?allow_http=true", "http://blog.example/", "x"),
        ("form+http://key@localhost:81/a.php?action=save", "http://localhost:81/a.php", "key"),
    ],
)
def test_an_address_is_read_as_people_paste_it(url, shown, secret):
    site = parse_site_url(url)
    assert (str(site), site.secret) == (shown, secret)


@pytest.mark.parametrize(
    ("url", "problem"),
    [
        ("wordpress+http://me:hidden@blog.example/", "allow_http"),
        ("form+http://blog.example/a.php?key=hidden", "allow_http"),
        ("form+https://blog.example/a.php?key=a@hidden", "%40"),
        ("https://me:hidden@blog.example/", "wordpress\\+https"),
        ("wordpress+https://hidden@blog.example/", "application password"),
        ("wordpress+https://me:hidden@blog.example/?timeout=0", "timeout"),
    ],
)
def test_a_bad_address_is_refused_without_its_secret(url, problem):
    with pytest.raises(ConfigError, match=problem) as raised:
        parse_site_url(url)
    assert "hidden" not in str(raised.value)


@pytest.mark.parametrize("name", built_in_script_profiles())
def test_a_shipped_profile_lets_doctor_check_the_secret(name):
    profile = load_script_profile(name)
    assert (profile.login or profile.probe).uses("secret")
    assert not profile.probe.uses("content")


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        ("{title}", "{titel}", r"fields.title.*\{titel\}.*title"),
        ("{content}", "text", r"no field holds \{content\}"),
        ("gb2312", "utf-16", "encoding"),
        ('"成功"', '" "', "success.*is empty"),
        ("Asia/Shanghai", "Beijing", "time zone"),
    ],
)
def test_a_bad_profile_is_named_with_its_key(project, old, new, problem):
    path = project.write("script.toml", PROFILE.replace(old, new))
    with pytest.raises(ConfigError, match=f"script.toml.*{problem}"):
        load_script_profile(str(path))
