import pytest

from freshcrawl.extract.base import ReadingKind
from tests.extract.pages import (
    CHINESE,
    CHINESE_TITLE,
    ENGLISH,
    FOOTER,
    NAV,
    TITLE,
    link_list,
    page,
    paragraphs,
    read,
    story,
)

H1 = f"<h1>{TITLE}</h1>"
MENU = "<div>" + " | ".join(f'<a href="/s{n}/">Section {n}</a>' for n in range(12)) + "</div>"


def repeated(template, count=6, lines=ENGLISH):
    return "".join(
        template.format(
            link=f'<a href="/p/{n}.html">Story number {n} from the town</a>',
            text=lines[n % 3],
            all=paragraphs(lines * 3),
            href=f"/p/{n}.html",
        )
        for n in range(count)
    )


ARTICLES = {
    "bare": page(H1 + paragraphs()),
    "two paragraphs between links": page(MENU + H1 + paragraphs(ENGLISH[:2]) + link_list(5)),
    "sixty links after it": page(NAV + H1 + paragraphs() + link_list(60, "Story")),
    "sixty links beside it": story(after=f"<div>{link_list(60)}</div>"),
    "in an article element": page(f"{NAV}<article>{H1}{paragraphs()}</article>{link_list()}"),
    "one sentence in an article element": page(f"{NAV}<article>{H1}<p>{ENGLISH[0]}</p></article>"),
    "one paragraph": page(f"{NAV}{H1}<p>{' '.join(ENGLISH)}</p>{FOOTER}"),
    "one paragraph and a link home": page(f'{H1}<p>{ENGLISH[0]}</p><a href="/">Home</a>'),
    "one long paragraph and related links": page(
        f"{H1}<p>{' '.join(ENGLISH * 2)}</p>{link_list(9)}"
    ),
    "tiny": page(
        "<h1>Page 3</h1><p>This is page three.</p><p>It has two lines of text.</p>", "Page 3"
    ),
    "no heading": page(f"{NAV}<div>{paragraphs()}</div>"),
    "dated flash": page(
        f"{MENU}<h1>{CHINESE_TITLE}</h1><div>2024-03-05 10:20 来源：本报</div>"
        f"<div><p>{CHINESE[0]}</p></div>{link_list(30)}",
        CHINESE_TITLE,
    ),
    "lines in a table cell": page(
        f"<table><tr><td>{MENU}</td></tr><tr><td><b>{CHINESE_TITLE}</b></td></tr>"
        f"<tr><td>{'<br><br>'.join(CHINESE)}</td></tr></table>",
        f"{CHINESE_TITLE}_示例网",
    ),
    "more teasers than text": story(after=repeated("<div><h3>{link}</h3><p>{text}</p></div>", 12)),
    "about missing pages": page(
        f"<h1>404 Not Found</h1>{paragraphs(ENGLISH * 5)}", "404 Not Found"
    ),
    "404 in the headline": page(f"<h1>404 runners finish race</h1>{paragraphs()}", "404 runners"),
    "missing in the headline": page(
        f"<h1>走失老人未找到</h1>{paragraphs(CHINESE)}", "走失老人未找到"
    ),
    "a body in a row like the teasers' rows": page(
        H1 + f'<div><div itemprop="articleBody"><p><a href="/r">See the full results</a></p>'
        f"{paragraphs()}</div></div>" + repeated("<div><h3>{link}</h3></div>", 3)
    ),
    "a calendar above summaries": story(
        "<br>".join(["9 March, first race at the harbour"] * 20)
        + repeated("<p>{link}<br>{text}</p>", 2)
    ),
    "with a login box": story(after='<form><input type="password"></form>'),
}
LISTS = {
    "links": f"<h1>Local</h1>{link_list(20)}",
    "two links": f"<h1>Local</h1>{link_list(2)}",
    "introduced links": f"<h1>Local</h1><p>{ENGLISH[0]}</p>{link_list(10)}",
    "boxed introduction": f"<h1>Local</h1><div><p>{ENGLISH[0]}</p></div><div>{link_list()}</div>",
    "in an article": f"<article><h1>Local</h1><p>{ENGLISH[0]}</p>{link_list()}</article>",
    "cards": "<h1>Local</h1>" + repeated('<div class="card"><h2>{link}</h2><p>{text}</p></div>'),
    "two cards": "<h1>Local</h1>" + repeated("<article><h2>{link}</h2><p>{text}</p></article>", 2),
    "flat summaries": "<h1>Local</h1>" + repeated("<h2>{link}</h2><p>{text} {text}</p>"),
    "rows": "<h1>本地</h1><ul>" + repeated("<li>{link}<p>{text}</p></li>", 9, CHINESE) + "</ul>",
    "dated rows": "<h1>Local</h1><ul>"
    + repeated("<li>{link} <span>2024-03-05</span></li>")
    + "</ul>",
    "summaries on the link's line": "<h1>Local</h1><ul>"
    + repeated("<li>{link} – {text}</li>")
    + "</ul>",
    "paragraphs led by links": "<h1>Local</h1>" + repeated("<p>{link}<br>{text}</p>"),
    "definitions": "<h1>Local</h1><dl>" + repeated("<dt>{link}</dt><dd>{text}</dd>") + "</dl>",
    "read more": "<h1>Local</h1>"
    + repeated('<div><h2>A story</h2><p>{text}</p><a href="{href}">Read more</a></div>'),
    "whole posts": "<h1>A blog</h1>"
    + repeated("<article><h2>{link}</h2><time>2024-03-05</time>{all}</article>", 3),
    "cards that are links": "<h1>Local</h1>"
    + repeated('<a href="{href}"><h3>A story</h3><p>{text}</p></a>'),
    "table": "<h1>通知</h1><table>"
    + repeated("<tr><td>{link}</td><td>2024-03-05</td></tr>")
    + "</table>",
    "login": "<h1>Members</h1><p>Please give your name and your password to go on reading.</p>"
    '<form><input name="u"><input type="password"></form>',
    "search": f"<h1>Search results</h1><p>{ENGLISH[0]}</p>",
}


@pytest.mark.parametrize("name", ARTICLES)
def test_an_article_is_recognised(name):
    assert read(ARTICLES[name]).kind is ReadingKind.ARTICLE


@pytest.mark.parametrize("boilerplate", ["", NAV + FOOTER])
@pytest.mark.parametrize("name", LISTS)
def test_a_list_is_not_an_article(name, boilerplate):
    assert read(page(LISTS[name] + boilerplate, "Local - Example Gazette")).kind is ReadingKind.LIST


@pytest.mark.parametrize("path", ["/", "/index.html", "/tag/ferry/", "/2024/03/", "/?s=ferry"])
def test_a_welcome_at_the_address_of_a_list_is_not_an_article(path):
    html = page(f"<h1>Welcome</h1>{paragraphs()}{link_list(4)}", "Welcome")
    assert read(html, f"https://news.example{path}").kind is ReadingKind.LIST


@pytest.mark.parametrize("path", ["/?p=12", "/archives/12/", "/category/12.html", "/page/12"])
def test_a_story_is_an_article_at_an_address_that_resembles_a_list(path):
    assert read(story(), f"https://news.example{path}").kind is ReadingKind.ARTICLE


def test_expecting_an_article_skips_the_decision():
    html = page(LISTS["introduced links"])
    assert ENGLISH[0] in read(html, expect_article=True).article.text


@pytest.mark.parametrize("rules", [{}, {"content": "div.article"}, {"expect_article": True}])
@pytest.mark.parametrize(
    ("heading", "text", "kind"),
    [
        ("404 Not Found", "", ReadingKind.NOT_FOUND),
        ("Page not found", " ".join(ENGLISH), ReadingKind.NOT_FOUND),
        ("Oops! That page can’t be found.", "Maybe try a search?", ReadingKind.NOT_FOUND),
        ("Example Gazette", "Sorry, the page you requested does not exist.", ReadingKind.NOT_FOUND),
        (
            "404 - 页面不存在",
            "请检查您输入的网址是否正确，或者返回首页继续浏览。",
            ReadingKind.NOT_FOUND,
        ),
        ("提示信息", "抱歉，您访问的文章不存在或已被删除！", ReadingKind.NOT_FOUND),
        ("", "该内容已被发布者删除", ReadingKind.NOT_FOUND),
        ("找不到網頁", "", ReadingKind.NOT_FOUND),
        ("Just a moment...", "Enable JavaScript and cookies to continue", ReadingKind.BLOCKED),
        ("news.example", "Please verify you are a human to go on.", ReadingKind.BLOCKED),
        ("安全验证", "请拖动滑块完成拼图", ReadingKind.BLOCKED),
        ("提示", "您的访问过于频繁，请稍后再试。", ReadingKind.BLOCKED),
        ("We will be back soon", "Thank you for your patience while we work.", ReadingKind.DOWN),
        (
            "Example Gazette",
            "Our site is currently undergoing scheduled maintenance.",
            ReadingKind.DOWN,
        ),
        ("网站维护中", "给您带来不便，敬请谅解，请稍后再来访问。", ReadingKind.DOWN),
        ("温馨提示", "尊敬的用户，系统正在升级，预计两小时后恢复。", ReadingKind.DOWN),
    ],
)
def test_a_notice_is_not_published(heading, text, kind, rules):
    body = f'{NAV}<div class="article"><h1>{heading}</h1><p>{text}</p></div>{FOOTER}'
    assert read(page(body, heading), **rules).kind is kind


@pytest.mark.parametrize(
    "html", ["", " \n", page(""), page('<div id="app"></div><script>go()</script>')]
)
def test_a_page_with_nothing_on_it_is_empty(html):
    assert read(html).kind is ReadingKind.EMPTY


@pytest.mark.parametrize("rules", [{}, {"content": "div.article"}, {"expect_article": True}])
def test_a_template_that_lost_its_text_gives_no_article(rules):
    assert read(story(""), **rules).article is None


@pytest.mark.parametrize("dates", ["", " <span>2024-02-11</span>"])
@pytest.mark.parametrize("links", [5, 60])
@pytest.mark.parametrize(
    "frame",
    ["<article>{}</article>{}", "<div>{}</div><div>{}</div>", "<div>{}{}</div>", "{}{}"],
)
@pytest.mark.parametrize(
    ("title", "lines"),
    [
        (TITLE, ENGLISH[:1]),
        (TITLE, ENGLISH),
        (CHINESE_TITLE, CHINESE[:1]),
        ("渡轮复航", ["渡轮今天恢复通航。", "票价仍为两元。"]),
    ],
)
def test_a_brief_beside_many_links_is_an_article(title, lines, frame, links, dates):
    related = link_list(links).replace("</a>", f"</a>{dates}")
    body = frame.format(f"<h1>{title}</h1>{paragraphs(lines)}", related)
    found = read(page(NAV + body + FOOTER, title)).article
    assert (found.title, found.text, found.published_at) == (title, "\n".join(lines), None)


@pytest.mark.parametrize(
    ("path", "below"),
    [
        ("/local/", link_list(30)),
        ("/local/index_2.html", link_list(30)),
        ("/town.html", repeated('<div class="card"><h2>{link}</h2><p>{text}</p></div>', 12)),
        ("/town.html", repeated("<h2>{link}</h2><p>{text}</p>", 12)),
    ],
)
def test_a_section_with_a_long_name_and_an_introduction_is_a_list(path, below):
    name = "All the news from the harbour"
    html = page(f"{NAV}<h1>{name}</h1><p>{ENGLISH[0]}</p>{below}", name)
    assert read(html, f"https://news.example{path}").kind is ReadingKind.LIST


@pytest.mark.parametrize(
    ("heading", "text"),
    [
        ("Why captchas fail", "Sites ask you to verify that you are human. Robots now pass."),
        ("Rescue site overwhelmed", "Page not found errors hit the rescue site on Monday."),
        ("验证码的历史", "网站常提示“请输入验证码后继续”，这一做法始于上世纪。"),
        ("页面不存在怎么办", "页面不存在时，服务器应当返回相应的状态码。"),
        ("系统维护", "本周六凌晨系统维护中，将暂停办理业务，请提前安排。"),
        ("Site maintenance", "On Sunday we are performing planned maintenance for an hour."),
        ("404", "The band released its third album on Monday, and it is their best."),
        ("验证码", "这是一种区分人和程序的办法，已有二十多年历史。"),
    ],
)
def test_a_short_article_about_notices_is_not_one(heading, text):
    body = f"{NAV}<article><h1>{heading}</h1><div>2024-03-05</div><p>{text}</p></article>"
    assert read(page(body, heading)).article.text == text


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("This article has been removed.", ReadingKind.NOT_FOUND),
        ("Before you go on, please verify that you are human.", ReadingKind.BLOCKED),
    ],
)
def test_a_notice_under_the_old_headline_is_a_notice(text, kind):
    assert read(story(f"<p>{text}</p>")).kind is kind


def test_a_hand_written_page_loses_its_loose_navigation():
    menu = '<a href="/">Home</a> <a href="/about.html">About</a>'
    html = page(f'{menu}<h1>Ferry returns</h1>{paragraphs()}<a href="/">Back</a>', "Ferry returns")
    text = read(html).article.text
    assert text.startswith(ENGLISH[0]) and "Back" not in text
