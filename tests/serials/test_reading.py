"""Books and chapters in the layouts of novel sites. The pages and their texts are made up."""

import asyncio
import json
from dataclasses import astuple

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scrapy.http import HtmlResponse

from freshcrawl.config.source import Source
from freshcrawl.crawl.books import NO_TEXT_YET, BookReader, NotRead
from freshcrawl.crawl.reading import SourceReader
from freshcrawl.extract.base import ChapterLink
from freshcrawl.extract.books import latest_chapters
from freshcrawl.extract.chapter_titles import split_title
from freshcrawl.extract.document import Document
from freshcrawl.gate.chapter_order import TitleKey, align, book_keys, new_places
from tests.support.site import paragraphs

SITE = "https://novels.example"
INTRO = "守塔人在海边等了很多年，直到一封没有署名的信随着潮水来到他的门前。"
TITLES = [
    "楔子",
    *(f"第{n}章 {name}" for n, name in zip("一二三四五", "灯信渡风舟", strict=True)),
    "完本感言",
]
LINES = paragraphs("chapter", 8, chinese=True)
MENU = '<div class="nav"><a href="/">首页</a><a href="/1/">玄幻</a><a href="/q/">完本</a></div>'
OTHERS = "".join(f'<li><a href="/book/{n}/">别的书{n}</a></li>' for n in range(70, 80))


def html(title, body, head=""):
    return f"<html><head><title>{title}</title>{head}</head><body>{MENU}{body}</body></html>"


def links(form, numbers, titles=TITLES):
    """`form` has {n}, which is the id in a chapter's URL, and {t}."""
    return "".join(form.format(n=5000 + n, t=titles[n]) for n in numbers)


class Novels:
    def __init__(self, pages):
        self.pages = pages
        source = Source(name="novels", start_urls=(SITE,), serial=True)
        self.books = BookReader(SourceReader(source), self._fetch)

    async def _fetch(self, request):
        body = self.pages.get(request.url.removeprefix(SITE) + request.body.decode())
        status = 200 if body else 404
        return HtmlResponse(request.url, status, body=body or "", encoding="utf-8", request=request)

    def book(self):
        path, text = next(iter(self.pages.items()))
        if (page := self.books.book_page(Document(text, SITE + path))) is None:
            return None
        return asyncio.run(self.books.whole_list(page, asyncio.run(self.books.own_page(page))))

    def chapter(self, title="第一章 灯"):
        return asyncio.run(
            self.books.chapter(ChapterLink(SITE + next(iter(self.pages)), title), SITE)
        )


ALL = range(7)
OG = (
    '<meta property="og:type" content="novel"><meta property="og:novel:book_name" content="潮汐志">'
    '<meta property="og:novel:author" content="林舟">'
    '<meta property="og:novel:status" content="完本">'
    '<meta property="og:novel:category" content="玄幻"><meta property="og:image" content="/c.jpg">'
    f'<meta property="og:description" content="&amp;nbsp;{INTRO}&lt;br/&gt;">'
)
DD = '<dd><a href="/2_31/{n}.html">{t}</a></dd>'
LI = '<li><a href="/book/31/{n}.html">{t}</a></li>'
INFO = (
    '<div class="cover"><img src="/c.jpg"></div><h1>潮汐志</h1><p>作者：<a href="/a/9">林舟</a></p>'
    f'<p>类别：玄幻</p><p>状态：已完结</p><div class="intro">{INTRO}</div>'
)
LAYOUTS = {
    "latest chapters first, in one list": {
        "/2_31/": html(
            "潮汐志最新章节_海风",
            f'<h1>潮汐志</h1><p>最新：<a href="5006.html">完本感言</a></p>'
            f'<div id="list"><dl><dt>最新章节</dt>'
            f"{links(DD, [6, 5, 4])}<dt>正文卷</dt>{links(DD, ALL)}</dl></div><ul>{OTHERS}</ul>",
            OG,
        )
    },
    "latest chapters with no heading": {
        "/2_31/": html("潮汐志", f"{INFO}<dl>{links(DD, [6, 5, 4])}{links(DD, ALL)}</dl>")
    },
    "latest chapters in rising order": {
        "/book/31/": html(
            "潮汐志",
            f"{INFO}<h2>最近更新</h2><ul>{links(LI, [4, 5, 6])}</ul><h2>目录</h2>"
            f"<ul>{links(LI, ALL)}</ul>",
        )
    },
    "volumes in a table, behind a page of details": {
        "/book/31.html": html(
            "潮汐志-林舟-海风",
            "<h1>潮汐志</h1><table><tr><td>类&nbsp;&nbsp;别：玄幻</td><td>作&nbsp;&nbsp;者：林舟</td></tr>"
            '<tr><td>文章状态：已完成</td></tr></table><img src="/c.jpg" alt="潮汐志">'
            '<a href="/html/0/31/index.html">点击阅读</a><span class="hottext">最近章节：</span>'
            f'<a href="/html/0/31/5006.html">完本感言</a><br>'
            f'<span class="hottext">内容简介：</span><p>{INTRO}</p>',
        ),
        "/html/0/31/index.html": html(
            "潮汐志-海风",
            '<div id="title">潮汐志</div><div id="info">作者：林舟</div><table>'
            + "".join(
                f'<tr><td class="vcss" colspan="4">{name}</td></tr><tr>'
                + links('<td class="ccss"><a href="{n}.html">{t}</a></td>', numbers)
                + "</tr>"
                for name, numbers in (
                    ("作品相关", [0]),
                    ("第一卷", [1, 2, 3, 4]),
                    ("第二卷", [5, 6]),
                )
            )
            + "</table>",
        ),
    },
    "a list of three pages with a menu": {
        "/book/31/": html(
            "潮汐志",
            f"{INFO}<h3>最新章节</h3><ul>{links(LI, [6, 5])}</ul>"
            f'<a href="/list/31/1/">查看全部章节</a>',
        ),
        **{
            f"/list/31/{page}/": html(
                "潮汐志目录",
                f"<h1>潮汐志</h1><ul>{links(LI, ALL[3 * page - 3 : 3 * page])}</ul><select>"
                + "".join(
                    f'<option value="/list/31/{n}/"{" selected" * (n == page)}>第{n}页</option>'
                    for n in (1, 2, 3)
                )
                + "</select>",
            )
            for page in (1, 2, 3)
        },
    },
    "numbered pages, newest first": {
        "/book/31/" + ("?page=2" if second else ""): html(
            "潮汐志",
            f"{INFO}<ul>{links(LI, [2, 1, 0] if second else [6, 5, 4, 3])}</ul>"
            '<p><a href="/book/31/">1</a><a href="/book/31/?page=2">2</a></p>',
        )
        for second in (False, True)
    },
    "a list that counts its items": {
        "/book/31/": html(
            "潮汐志",
            INFO
            + "".join(f'<a href="{5000 + n}.html"><i>第{n + 1}章</i>{TITLES[n]}</a>' for n in ALL),
        )
    },
    "the category is only in a trail with slashes": {
        "/book/31/": html(
            "潮汐志",
            '<a href="/in">登录</a> / <a href="/up">注册</a>'
            '<p><a href="/">海风</a> / <a href="/sort/1/">玄幻</a> / 潮汐志</p>'
            + INFO.replace("<p>类别：玄幻</p>", "").replace(INTRO, f"{INTRO}...")
            + f"<ul>{links(LI, ALL)}</ul>",
        )
    },
    "ids in the query": {
        "/book.php?aid=31": html(
            "潮汐志",
            INFO
            + links('<p><a href="/read.php?aid=31&amp;cid={n}">{t}</a></p>', ALL)
            + f"<ul>{OTHERS}</ul>",
        )
    },
    "chapters in a folder of all books, with dates": {
        "/novel/tides": html(
            "潮汐志 - 海风",
            f"{INFO}<ol>"
            + links('<li><a href="/chapter/{n}"><b>{t}</b><time>2026-01-05</time></a></li>', ALL)
            + f"</ol><ul>{OTHERS}</ul>",
        )
    },
    "the list is the start, and links to the details": {
        "/book/31/": html(
            "潮汐志目录",
            f'<h1>潮汐志</h1><a href="/b/31.htm">返回书页</a><ul>{links(LI, ALL)}</ul>',
        ),
        "/b/31.htm": html("潮汐志", f'{INFO}<a href="/book/31/">完整目录</a>'),
    },
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_book_is_read_with_no_rules(layout):
    book = Novels(LAYOUTS[layout]).book()
    assert [link.title for link in book.links] == TITLES
    assert all(str(5000 + n) in link.url for n, link in enumerate(book.links))
    assert astuple(book.details) == ("潮汐志", "林舟", "玄幻", INTRO, f"{SITE}/c.jpg", True)


@pytest.mark.parametrize(
    "titles",
    [
        ["第一章 灯"],
        ["灯", "信", "渡"],
        ["001 灯", "002 信", "003 渡"],
        ["第一章 灯", "第二章 信", "第一章 渡", "第二章 风"],
        ["Prologue", "Chapter 1: Light", "Chapter 2: A Letter", "Epilogue"],
    ],
)
def test_any_way_of_naming_chapters_keeps_their_order(titles):
    listed = links(LI, range(len(titles)), titles)
    book = Novels({"/book/31/": html("潮汐志", f"{INFO}<ul>{listed}</ul><ul>{OTHERS}</ul>")}).book()
    assert [link.title for link in book.links] == titles


def test_a_page_of_many_books_is_no_book_and_names_their_latest_chapters():
    items = "".join(
        f'<li><a href="/book/{n}/">书{n}</a>'
        f'<a href="/book/{n}/9.html">第{n}章 灯</a>作者：林舟</li>'
        for n in range(1, 9)
    )
    text = html("最近更新_海风", f"<h1>最近更新</h1><ul>{items}</ul>")
    assert Novels({"/new/": text}).book() is None
    latest = latest_chapters(Document(text, SITE))
    assert latest[f"{SITE}/book/3/"] == (f"{SITE}/book/3/9.html", "第3章 灯")


def reader_page(body, title="第一章 灯", onward=""):
    return html(
        f"{title}_潮汐志",
        f'<h1>{title}</h1>{body}<div class="page"><a href="/book/31/">上一章</a>{onward}</div>'
        f"<ul>{OTHERS}</ul>"
        f'<div id="footer">本站所有小说都是为了测试而写，并无真实作品，请勿当真。</div>',
    )


def p(lines):
    return "".join(f"<p>{line}</p>" for line in lines)


BREAKS = "<br><br>".join("&nbsp;" * 4 + line for line in LINES)
CALL = (
    '<article id="article">正在加载…</article><script>$.ajax({type: "post", url: "/api/text.php",'
    "data: {articleid: '31', pid: '1'},"
    " success: function (data) { $('#article').html(data) }})</script>"
)
CHAPTERS = {
    "line breaks, between the site's own lines": {
        "/1.html": reader_page(
            f'<div id="content">天才一秒记住本站地址：www.novels.example'
            f"<br>第一章 灯<br>{BREAKS}<br>(本章完)"
            '<br>https://novels.example/1.html<p><a href="/app">下载客户端</a></p>'
            "<script>ad()</script></div>"
        )
    },
    "a div for each paragraph": {
        "/1.html": reader_page(f"<div class='txt'>{p(LINES).replace('p>', 'div>')}</div>")
    },
    "pages that end with a paragraph": {
        "/1.html": reader_page(
            f'<div id="nr1">{p(LINES[:7])}<p>本章未完，请点击下一页继续阅读</p></div>',
            "第一章 灯（第1页/共2页）",
            '<a href="/1_2.html">下一章</a>',
        ),
        "/1_2.html": reader_page(
            f'<div id="nr1">{p(LINES[7:])}</div>',
            "第一章 灯（第2页/共2页）",
            '<a href="/2.html">下一章</a>',
        ),
    },
    "a last page of two characters": {
        "/read?id=1": reader_page(
            f"<article>{p([*LINES[:7], LINES[7][:-2]])}</article>",
            onward='<a href="?id=1&page=2">下一页</a>',
        ),
        "/read?id=1&page=2": reader_page(f"<article>{p([LINES[7][-2:]])}</article>"),
    },
    "下一页 is the next chapter": {
        "/31/1.html": reader_page(
            f'<div id="content">{BREAKS}</div>', onward='<a href="2.html">下一页</a>'
        ),
        "/31/2.html": reader_page(
            f'<div id="content">{p(paragraphs(2, 8, True))}</div>', "第二章 信"
        ),
    },
    "text by a POST": {"/1.html": reader_page(CALL), "/api/text.phparticleid=31&pid=1": p(LINES)},
    "JSON by a POST": {
        "/1.html": reader_page(CALL),
        "/api/text.phparticleid=31&pid=1": json.dumps({"code": "ok", "data": "\n".join(LINES)}),
    },
}


@pytest.mark.parametrize("layout", CHAPTERS)
def test_a_chapter_is_its_text_and_nothing_else(layout):
    chapter = Novels(CHAPTERS[layout]).chapter()
    assert (chapter.title, chapter.text.split("\n")) == ("第一章 灯", LINES)


@pytest.mark.parametrize(
    "text",
    ["正在手打中，请稍等片刻", "章节内容缺失或章节不存在！请稍后重新尝试！", "Coming soon.", ""],
)
def test_a_placeholder_is_no_text(text):
    with pytest.raises(NotRead) as raised:
        Novels({"/1.html": reader_page(f'<div id="content">{text}</div>')}).chapter()
    assert raised.value.problem == NO_TEXT_YET


def test_a_short_note_by_the_author_is_a_chapter():
    note = "今天有事，请假一天。"
    assert (
        Novels({"/1.html": reader_page(f'<div id="content">{note}</div>')}).chapter().text == note
    )


@pytest.mark.parametrize(
    ("title", "number"),
    [
        ("第一千零二十章 灯", 1020),
        ("第一〇二回", 102),
        ("第１２章灯", 12),
        ("Chapter XIV", 14),
        ("楔子", None),
    ],
)
def test_a_title_gives_its_number(title, number):
    assert split_title(title).number == number


def test_a_book_is_known_by_its_title_and_author_in_any_spelling():
    assert book_keys("《潮汐誌》（全本）", "作者：林舟") == book_keys("潮汐志", "林舟")
    assert book_keys("潮汐志", "林舟")[1] != book_keys("潮汐志", "沈青")[1]


@given(st.lists(st.sets(st.integers(1, 30), min_size=1), min_size=1, max_size=5))
def test_lists_with_any_gaps_make_one_book_in_order(lists):
    book = {}
    for now, numbers in enumerate(lists):
        places, listed = sorted(book), [TitleKey.of(f"第{n}章 名{n}字") for n in sorted(numbers)]
        stored = [book[place] for place in places]
        found = new_places(stored, places, listed, align(stored, listed, {}), 1e9 + now)
        book |= {place: listed[n] for n, place in found.items()}
    assert [book[place].number for place in sorted(book)] == sorted(set().union(*lists))
