import pytest

from freshcrawl.web.console.routes import MAX_FORM_BYTES, ROUTES
from freshcrawl.web.console.security import LOGIN_SECONDS, Login, local_path
from tests.support.console import Operator, at_console
from tests.support.serving import TOKEN

GUARDED = [
    (next(iter(route.methods - {"HEAD"})), route.path)
    for route in ROUTES
    if not route.path.startswith(("/static/", "/login"))
]
POSTS = [path for method, path in GUARDED if method == "POST"]


def test_without_a_login_every_page_and_action_gives_the_login_form(operator):
    stranger = Operator(operator.served)
    for method, path in GUARDED:
        answer = stranger.send(method, path)
        assert answer.status == (200 if path == "/" else 401), path
        assert answer.select("input[name=token]") and "harbour" not in answer.body


def test_the_token_is_asked_once_and_leads_to_the_page_that_was_wanted(operator):
    visitor = Operator(operator.served)
    form = visitor.get("/articles?q=ferry")
    wrong = visitor.submit(form, "/login", {"token": "令牌"})
    assert wrong.status == 401 and "not this server's token" in wrong.text and not visitor.cookies
    assert visitor.submit(wrong, "/login", {"token": f" {TOKEN}\n"}).path == "/articles?q=ferry"
    assert visitor.get("/review").status == 200


def test_the_cookie_is_hidden_from_scripts_and_does_not_hold_the_token(newcomer):
    cookie = newcomer.send("POST", "/login", f"token={TOKEN}").headers["Set-Cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and "Secure" not in cookie
    assert TOKEN not in cookie
    origin = f"https://127.0.0.1:{newcomer.served.port}"
    answer = newcomer.send("POST", "/login", f"token={TOKEN}", Origin=origin)
    assert "Secure" in answer.headers["Set-Cookie"]


def test_a_login_ends_with_its_time_or_its_token_and_cannot_be_altered():
    cookie = Login.begin("token", 1000).cookie
    assert Login.resume(cookie, "token", 999 + LOGIN_SECONDS)
    assert not Login.resume(cookie, "token", 1000 + LOGIN_SECONDS)
    assert not Login.resume(cookie, "another", 1000)
    for altered in ("", ".", "é.é", "9" + cookie, cookie[:-1]):
        assert not Login.resume(altered, "token", 1000)


def test_a_copy_of_the_cookie_is_useless_after_logging_out(newcomer):
    kept = dict(newcomer.cookies)
    newcomer.submit(newcomer.get("/"), "/logout")
    newcomer.cookies = kept
    assert newcomer.get("/sources").status == 401


def test_every_action_needs_the_form_key_of_its_own_login(operator):
    other = Operator(operator.served)
    others_key = other.log_in().select("input[name=form_key]")[0].value
    for path in POSTS:
        assert operator.post(path, {}).status == 403, path
        assert operator.post(path, {"form_key": others_key}).status == 403, path


@pytest.mark.parametrize("has_expired", [True, False])
def test_what_was_typed_outlives_a_login_and_reaches_no_page(operator, folder, has_expired):
    file = folder / "seeds" / "harbour-post.toml"
    form, typed = operator.get("/source?name=harbour-post"), f"# 密码 hunter2\n{file.read_text()}"
    operator.cookies.clear()
    if not has_expired:  # as in another tab
        operator.log_in()
    asked = operator.submit(form, "/source/file", {"text": typed})
    assert "hunter2" not in asked.body + file.read_text("utf-8")
    if has_expired:
        asked = operator.submit(asked, "/login", {"token": "wrong"})
    again = ("/login", {"token": TOKEN}) if has_expired else ("/resend",)
    assert "Saved" in operator.submit(asked, *again).text and file.read_text("utf-8") == typed
    assert "was sent already" in operator.submit(asked, *again).text


def test_a_kept_form_that_has_a_mistake_comes_back_ready_to_correct(operator):
    form = operator.get("/source?name=harbour-post")
    operator.cookies.clear()
    asked = operator.submit(form, "/source/file", {"text": "start_urls = ["})
    refused = operator.submit(asked, "/login", {"token": TOKEN})
    assert refused.status == 422 and "start_urls = [" in refused.texts("textarea[name=text]")
    corrected = {"text": 'start_urls = ["https://a.example/"]'}
    assert "Saved" in operator.submit(refused, "/source/file", corrected).text


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://elsewhere.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec_Fetch_Site": "same-site"},
    ],
)
def test_a_form_from_another_site_is_refused_even_with_the_key(operator, headers):
    page = operator.get("/sources")
    assert operator.submit(page, "/source/pause", **headers).status == 403
    assert "Paused" not in operator.get("/sources").text
    assert operator.post("/login", {"token": TOKEN}, **headers).status == 403


@pytest.mark.slow
def test_only_addresses_and_named_hosts_are_answered(tmp_path):
    with at_console(tmp_path, FRESHCRAWL_CONSOLE_HOSTS="Crawl.example, https://b.example/") as me:
        for host in ("localhost:80", "[::1]:9", "192.0.2.7", "crawl.EXAMPLE:443", "b.example."):
            assert me.get("/", Host=host).select(".rail"), host
        for host in ("elsewhere.example", "localhost.example", "crawl.example.org", "[", ""):
            refused = me.get("/", Host=host)
            assert refused.status == 400 and "FRESHCRAWL_CONSOLE_HOSTS" in refused.text, host
        # A proxy that sends its own Host, and a CMS that calls the gate by a container's name.
        assert me.post("/login", {"token": TOKEN}, Origin="https://crawl.example").status == 200
        assert me.get("/healthz", Host="gate:8765").status == 200


def test_the_login_cookie_opens_neither_the_gate_nor_the_metrics(newcomer):
    assert newcomer.send("POST", "/api/check", "{}").status == 401
    assert newcomer.get("/metrics").status == 401


def test_the_bearer_token_opens_the_console(newcomer):
    script = Operator(newcomer.served, Authorization=f"Bearer {TOKEN}")
    assert script.get("/sources").select(".rail")


@pytest.mark.parametrize(
    "target", ["//b.example", "/\\b.example", "/\t/b", "https://b.example", ""]
)
def test_a_redirect_never_leaves_the_console(target):
    assert local_path(target) == "/"


def test_pages_and_refusals_forbid_foreign_and_inline_content(newcomer):
    for answer in (
        newcomer.get("/"),
        newcomer.get("/nowhere"),
        newcomer.get("/", Host="x.example"),
    ):
        policy = answer.headers["Content-Security-Policy"]
        assert "default-src 'none'" in policy and "unsafe" not in policy
        assert answer.headers["Cache-Control"] == "no-store"


def test_a_form_past_the_limits_is_refused(newcomer):
    assert newcomer.send("POST", "/login", "x" * (MAX_FORM_BYTES + 1)).status == 413
    assert newcomer.send("POST", "/login", "a=1&" * 2000).status == 413
