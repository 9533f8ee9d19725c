import tomllib
from base64 import b64encode
from urllib.parse import quote

import pytest

from freshcrawl.web.console.editing import with_changes
from freshcrawl.web.console.source_forms import FORMS

FILE = """\
# Ask Wen before changing this.
Start-URLs = "https://a.example/"  # the home page

[links]
deny = [
    '/tag/',    # thousands of them
    '/print/',  # copies
]

[Extract]
title = "h1"  # not the <title>
"""


@pytest.fixture
def file(newcomer, tmp_path):
    path = tmp_path / "seeds" / "新闻.toml"
    path.parent.mkdir()
    path.write_text(FILE)
    return path


def page_of(operator):
    return operator.get(operator.get("/sources").select("a.title")[0].get("href"))


def test_saving_the_rules_changes_only_what_was_changed(newcomer, file):
    file.chmod(0o640)
    changes = {"extract.title": "h2", "links.deny": "/tag/\r\n\\.pdf$", "dedup.near": None}
    assert "Saved" in newcomer.submit(page_of(newcomer), "/source/rules", changes).text
    assert tomllib.loads(file.read_text()) == {
        "Start-URLs": "https://a.example/",
        "links": {"deny": ["/tag/", r"\.pdf$"]},
        "Extract": {"title": "h2"},
        "dedup": {"near": False},
    }
    for comment in ("Ask Wen", "the home page", "thousands of them", "not the <title>"):
        assert comment in file.read_text()
    assert file.stat().st_mode & 0o777 == 0o640 and list(file.parent.iterdir()) == [file]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
def test_an_untouched_form_keeps_the_text_however_it_was_saved(newcomer, file, encoding):
    text = f"# 新闻\n{FILE}"
    file.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    newcomer.submit(page_of(newcomer), "/source/rules")
    assert file.read_text("utf-8") == text


@pytest.mark.parametrize(
    "text",
    [
        "",
        "links.deny = 'x'\nextract.title = 'h1'\nlinks.feeds = false\n",
        "links = {deny = ['x']}\nextract = {title = 'h1'}",
        "[extract.replace]\na = 'b'\n[links]\n[extract]\ntitle = 'h1'",
    ],
)
def test_changes_land_in_their_tables_in_every_style_of_toml(text):
    changes = {"timezone": "UTC", "links.deny": ["a'\\d", "b"], "extract.title": ""}
    changes |= {"links.articles": ["c"], "extract.content": "main", "dedup.near": False}
    changes["extract.substitute"] = {"a.b": "c"}
    keys = tomllib.loads(with_changes(text, changes))
    assert keys["extract"]["substitute"] == {"a.b": "c"}
    assert (keys["timezone"], keys["dedup"]) == ("UTC", {"near": False})
    assert (keys["links"]["deny"], keys["links"]["articles"]) == (["a'\\d", "b"], ["c"])
    assert keys["extract"]["content"] == "main" and "title" not in keys["extract"]


def test_an_error_is_shown_beside_the_form_with_all_that_was_typed(newcomer, file):
    changes = {"links.articles": "/news/(", "extract.content": "div.new"}
    page = newcomer.submit(page_of(newcomer), "/source/rules", changes)
    assert page.status == 422 and file.read_text() == FILE
    assert page.texts("#rules .banner")[0].startswith("Not saved. links.articles: '/news/(' is not")
    assert page.texts("[aria-invalid]") == ["/news/("]
    newcomer.submit(page, "/source/rules", {"links.articles": "/news/"})
    assert tomllib.loads(file.read_text())["Extract"]["content"] == "div.new"


def test_a_broken_file_is_a_finding_and_can_be_mended_as_text(newcomer, file):
    file.write_text("start_urls = [")
    page = page_of(newcomer)
    assert "Its file has a mistake" in page.text and not page.select("#rules")
    again = newcomer.submit(page, "/source/file", {"text": "delay = 1 # </textarea>"})
    assert again.status == 422 and again.texts("textarea.file") == ["delay = 1 # </textarea>"]
    assert newcomer.submit(again, "/source/file", {"text": FILE}).select("#rules")


def test_a_password_is_not_shown_and_survives_an_edit(newcomer, file):
    login = '[login]\nurl = "a.example"\nform = { user = "wen", pw = "s3cret" }\n'
    file.write_text(FILE + login)
    page = page_of(newcomer)
    (shown,) = page.texts("textarea.file")
    assert "wen" in shown and "s3cret" not in shown
    newcomer.submit(page, "/source/file", {"text": FILE + login.replace("s3cret", "*" * 8) + "#"})
    assert file.read_text() == f"{FILE}{login}#"


def test_a_list_of_urls_is_edited_as_text(newcomer, file):
    file.unlink()
    file.with_suffix(".txt").write_text("a.example\n")
    page = page_of(newcomer)
    assert "line 2" in newcomer.submit(page, "/source/file", {"text": "a.example\r\n?"}).text
    newcomer.submit(page, "/source/file", {"text": "b.example\r\n"})
    assert file.with_suffix(".txt").read_bytes() == b"b.example\n"


def test_a_change_made_meanwhile_is_not_overwritten_unseen(newcomer, file):
    page = page_of(newcomer)
    file.write_text(theirs := FILE.replace("h1", "h3"))
    assert "changed by someone else" in newcomer.submit(page, "/source/rules").text
    assert file.read_text() == theirs


@pytest.mark.parametrize("name", ["../outside", "a/b", "..", "", "-s", "site", "新闻", "a\\b"])
def test_a_name_cannot_leave_the_seeds_folder_or_take_anothers_file(newcomer, file, tmp_path, name):
    (outside := tmp_path / "outside.toml").write_text("untouched")
    key = newcomer.get("/").select("input[name=form_key]")[0].value
    form = {"form_key": key, "name": name, "text": 'start_urls = ["https://b.example/"]'}
    assert newcomer.post("/sources/create", form).status == 422
    assert newcomer.post("/source/file", form).status in (404, 422)
    assert set(tmp_path.rglob("*.toml")) == {file, outside}
    assert (file.read_text(), outside.read_text()) == (FILE, "untouched")


def test_a_source_is_paused_and_resumed(operator):
    paused = operator.submit(operator.get("/source?name=harbour-post"), "/source/pause")
    assert paused.texts("h1") == ["harbour-post Paused"]
    assert "harbour-post.example" not in operator.get("/schedule").text
    assert operator.submit(paused, "/source/pause").texts("h1") == ["harbour-post Healthy"]


@pytest.mark.parametrize(
    ("text", "start", "part"),
    [
        ("start_urls = [", "TOML 格式有误：", "每行的写法应为"),
        (FILE.replace("h1", "h1["), "extract.title：", "不是有效的 CSS 选择器"),
        ('start_urls = ["a b"]', "start_urls", "不是有效的网址"),
    ],
    ids=["syntax", "selector", "address"],
)
def test_an_error_in_a_file_reads_in_chinese(newcomer, file, text, start, part):
    page = newcomer.get(f"/source?name={quote(file.stem)}&lang=zh")
    [error] = newcomer.submit(page, "/source/file", {"text": text}).texts(".banner.bad")
    assert error.startswith(f"未保存。 {start}") and part in error


def form_of(operator, form):
    return operator.get(f"/source?name={quote('新闻')}&form={form}")


def send(operator, page, changes=(), action="/source/rules"):
    """Send the rules' form with all its rows. A list gives several rows, and None unticks a box."""
    fields = {}
    for name, value in page.select("#rules form")[0].form_values():
        fields.setdefault(name, []).append(value)
    sent = {name: value for name, value in (fields | dict(changes)).items() if value is not None}
    return operator.post(action, sent)


def value_in(page, name):
    return page.select(f'[name="{name}"]')[0].value


EVERY_KEY = """\
start_urls = ["https://me:hunter2@a.example/"]
proxy = "pat:hun@ter2@proxy.example:80"
delay = 1.5
lists = ["https://a.example/{page}", { url = "a.example/api", json = { p = "{page}" } }]
headers = { Authorization = "Bearer hunter2", User-Agent = "me" }
[cookies]
sid = "hunter2"
[login]
url = "a.example/in"
form = "u=me&p=hunter2"
[filter]
since = 2025-01-31
include = "chip"
[extract]
replace = [[" a ", " "]]
[cms]
credit = true
tags = true
categories = { "科技" = 7 }
"""


def test_no_form_shows_a_password_and_none_changes_a_file_by_itself(newcomer, file):
    file.write_text(EVERY_KEY)
    for form in FORMS:
        page = form_of(newcomer, form)
        assert "ter2" not in page.body
        assert "Saved" in send(newcomer, page).text and file.read_text() == EVERY_KEY, form


def test_passwords_outlast_a_refusal_and_an_edit_beside_them(newcomer, file):
    file.write_text(EVERY_KEY)
    headers = {"headers": ["Authorization", "A B"], "headers:value": ["*" * 8, "hunter3"]}
    page = send(newcomer, form_of(newcomer, "access"), headers | {"cookies": "a=hunter4"})
    assert page.status == 422 and "hunter" not in page.body
    lost = send(newcomer, page, {"headers": ["Authorization", "A-B"]})
    assert "type it again" in lost.text
    send(newcomer, lost, {"headers:value": ["*" * 8, "hunter3"]})
    keys = tomllib.loads(file.read_text())
    assert keys["headers"] == {"Authorization": "Bearer hunter2", "A-B": "hunter3"}
    assert keys["cookies"] == "a=hunter4" and "hun@ter2" in keys["proxy"]
    page = form_of(newcomer, "rules")
    send(newcomer, page, {"start_urls": value_in(page, "start_urls") + "\nb.example"})
    assert tomllib.loads(file.read_text())["start_urls"][0] == "https://me:hunter2@a.example/"


def test_lists_are_added_changed_and_removed(newcomer, file):
    file.write_text(EVERY_KEY)
    changes = {"lists.0.url": "", "lists.1.items": "data", "lists.2.url": "a.example/{pgae}"}
    page = send(newcomer, form_of(newcomer, "lists"), changes | {"lists.2.last_page": "9"})
    assert "did you mean {page}?" in page.text
    send(newcomer, page, {"lists.1.url": "a.example/{page}"})
    assert tomllib.loads(file.read_text())["lists"] == [
        {"url": "a.example/api", "json": {"p": "{page}"}, "items": "data"},
        {"url": "a.example/{page}", "last_page": 9},
    ]


def test_a_switch_stays_as_it_was_sent_when_another_changes_its_default(newcomer, file):
    send(newcomer, form_of(newcomer, "publishing"), {"cms.tags": "on", "cms.slug": "on"})
    assert tomllib.loads(file.read_text())["cms"] == {
        "tags": True,
        "slug": True,
        "summary": False,
        "cover": False,
    }


@pytest.mark.parametrize(
    ("form", "changes", "error"),
    [
        ("publishing", {"images.download": "on"}, "set FRESHCRAWL_IMAGES_URL"),
        ("categories", {"cms.categories": "aa", "cms.categories:value": "xy"}, "in two rows"),
        ("cleaning", {"filter.since": "last week"}, "neither a date nor an age"),
        ("rules", {"extract.content": "The council met"}, "is text and not a selector"),
    ],
)
def test_what_would_not_work_is_refused_and_kept(newcomer, file, form, changes, error):
    rows = {k: list(v) if k.startswith("cms.categories") else [v] for k, v in changes.items()}
    page = send(newcomer, form_of(newcomer, form), rows)
    assert error in page.texts(".banner.bad")[0] and file.read_text() == FILE
    for name, values in rows.items():
        shown = [each.value.strip() for each in page.select(f'[name="{name}"]')]
        assert shown[: len(values)] == values


def test_pasted_text_and_words_with_commas_mean_what_they_say(newcomer, file):
    lines = "(Ad) Call +1 555?\n^责任编辑\n加微信 \\w+"
    typed = {"extract.remove_lines": lines, "filter.exclude": "芯片，手机\nred wine"}
    send(newcomer, form_of(newcomer, "cleaning"), typed)
    assert tomllib.loads(file.read_text())["filter"]["exclude"] == ["芯片", "手机", "red wine"]
    saved = tomllib.loads(file.read_text())["Extract"]["remove_lines"]
    assert saved == [r"\(Ad\) Call \+1 555\?", "^责任编辑", r"加微信 \w+"]


def test_a_preview_shows_unsaved_lists_and_says_what_matches_nothing(newcomer, file, site):
    site.news(2)
    file.write_text(text := f'start_urls = ["{site.url()}"]\n[links]\narticles = ["/post/"]\n')
    page = send(
        newcomer, form_of(newcomer, "lists"), {"lists.0.url": site.url()}, "/source/preview"
    )
    page = newcomer.finished(page)
    assert page.texts("#result h3") == ["2 links"] and value_in(page, "lists.0.url") == site.url()
    rules = newcomer.get(page.select(".tabs a")[0].get("href").partition("#")[0] + "&lang=zh")
    changes = {"url": site.url("/news/1.html"), "extract.author": ".byline"}
    page = newcomer.finished(send(newcomer, rules, changes, "/source/preview"))
    notes = page.texts("#result .banner.warn")
    assert "extract.author" in notes[0] and notes[1] == "采集时不会入库：网址不符合文章网址规则"
    assert file.read_text() == text and newcomer.get("/articles").select(".empty")
    send(newcomer, page)
    assert tomllib.loads(file.read_text()).keys() == {"start_urls", "links", "lists", "extract"}


def test_a_source_whose_file_is_broken_or_has_vanished_is_removed(operator, folder):
    (folder / "seeds" / "harbour-post.toml").write_text("start_urls = [")
    (folder / "seeds" / "coast-courier.toml").unlink()
    rows = operator.served.service.gate.target.rows.scan()
    for name in ("harbour-post", "coast-courier"):
        page = operator.submit(operator.get(f"/source/manage?name={name}"), "/source/remove")
        assert "was removed" in operator.finished(page).texts("[role=status]")[0]
        assert name not in operator.get("/sources").text
    assert operator.served.service.gate.target.rows.scan() == rows


def test_a_site_is_added_through_a_proxy_with_a_cookie_and_a_header(newcomer, new_site, tmp_path):
    site, proxy = new_site(), new_site()
    site.news(3)
    wanted = {"Cookie": "sid=hunter2", "X-Key": "hunter3"}
    wanted["Proxy-Authorization"] = f"Basic {b64encode(b'pat:hunter4').decode()}"

    def forward(hit):
        is_let_in = all(hit.headers[name] == value for name, value in wanted.items())
        path = hit.path.removeprefix(site.origin)
        return site.replies.get(path, site.fallback) if is_let_in else site.fallback

    proxy.fallback = forward
    form = newcomer.submit(newcomer.get("/sources"), "/sources/add", {"url": "?"})
    keys = {"url": site.url(), "cookies": "sid=hunter2", "proxy": f"pat:hunter4@{proxy.host}"}
    keys |= {"headers": "X-Key", "headers:value": "hunter3"}
    proposal = newcomer.finished(newcomer.submit(form, "/sources/add", keys))
    refused = newcomer.submit(proposal, "/sources/create", {"name": "a/b"})
    saved = newcomer.submit(refused, "/sources/create", {"name": "a"})
    assert len(proposal.select(".samples h3")) == 3 and not site.hits
    assert "hunter" not in proposal.body + refused.body + saved.body
    assert (tmp_path / "seeds" / "a.toml").read_text().count("hunter") == 3
