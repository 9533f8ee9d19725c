"""A novel site on loopback, in the common layout of 笔趣阁 and its kin. The texts are made up."""

import base64
from dataclasses import dataclass, field
from html import escape

from tests.support.site import paragraphs

COVER = base64.b64decode("R0lGODlhAQABAIAAAP///wAAACwAAAAAAQABAAACAkQBADs=")
PLACEHOLDER = ["正在手打中，请稍等片刻，内容更新后，请重新刷新页面，即可获取最新更新！"]
_NAMES = [
    "潮汐",
    "灯塔",
    "夜航",
    "旧信",
    "渡口",
    "风起",
    "归舟",
    "远山",
    "晚钟",
    "雾港",
    "星图",
    "长街",
    "落雪",
    "听雨",
    "残卷",
    "春水",
]


@dataclass
class Chapter:
    id: int
    title: str
    lines: list


@dataclass
class Book:
    id: int
    title: str
    author: str = "林舟"
    category: str = "玄幻小说"
    state: str = "连载中"
    chapters: list = field(default_factory=list)

    @property
    def path(self):
        return f"/book/{self.id}/"

    @property
    def titles(self):
        return [chapter.title for chapter in self.chapters]

    def chapter_path(self, chapter, page=1):
        return f"{self.path}{chapter.id}{f'_{page}' if page > 1 else ''}.html"

    def write(self, number, title=None, at=None):
        """Add a chapter, whose text depends only on the book's title and `number`."""
        title = title or f"第{number}章 {_NAMES[number % 16]}{_NAMES[number // 16 % 16]}"
        lines = paragraphs(f"{self.title} {number}", 6, chinese=True)
        chapter = Chapter(1000 * self.id + number, title, lines)
        self.chapters.insert(len(self.chapters) if at is None else at, chapter)
        return chapter


def book(id, title, numbers, **details):
    made = Book(id, title, **details)
    for number in numbers:
        made.write(number)
    return made


def page(title, body, head=""):
    return (
        f'<!doctype html><html><head><meta charset="utf-8"><title>{escape(title)}_海风书屋</title>'
        f'{head}</head><body><div class="header"><a href="/">海风书屋</a></div>{body}'
        '<div class="footer"><p>本站所有小说均为测试所写，不含任何真实作品。</p>'
        "</div></body></html>"
    )


def _links(book, chapters):
    return "".join(
        f'<dd><a href="{book.chapter_path(c)}">{escape(c.title)}</a></dd>' for c in chapters
    )


def book_html(book, chapters, pager=""):
    title = escape(book.title)
    return page(
        f"{book.title}最新章节列表",
        f'<div class="con_top"><a href="/">首页</a> &gt; <a href="/sort/">{book.category}</a> &gt; '
        f'{title}</div><div id="info"><h1>{title}</h1><p>作&nbsp;&nbsp;者：{book.author}</p>'
        f'<p>状&nbsp;&nbsp;态：{book.state}</p></div><div id="intro"><p>{title}讲一个守塔人的故事，'
        f'他在海边等了很多年。</p></div><div id="fmimg"><img src="/img/{book.id}.gif"></div>'
        f'<div id="list"><dl><dt>《{title}》最新章节</dt>{_links(book, book.chapters[:-4:-1])}'
        f"<dt>《{title}》正文</dt>{_links(book, chapters)}</dl></div>{pager}",
    )


def chapter_html(book, chapter, text, number=1, count=1):
    mark = f"（第{number}页/共{count}页）" if count > 1 else ""
    onward = f'<a href="{book.chapter_path(chapter, number + 1)}">下一页</a>' * (number < count)
    lines = "<br><br>".join(map(escape, text.split("\n")))
    return page(
        f"{chapter.title}_{book.title}",
        f'<div class="bookname"><h1>{escape(chapter.title)}{mark}</h1></div>'
        f'<div id="content">{lines}</div><div class="bottem2"><a href="{book.path}">上一章</a>'
        f'<a href="{book.path}">章节目录</a>{onward}</div>',
    )


def serve(site, *books, per_list=1000, per_page=10_000):
    """Put the books on a site, with a home page that names the latest chapter of each."""
    items = ""
    for each in books:
        last = each.chapters[-1]
        items += (
            f'<li><a href="{each.path}">{escape(each.title)}</a>'
            f'<a href="{each.chapter_path(last)}">{escape(last.title)}</a></li>'
        )
        site.put(f"/img/{each.id}.gif", COVER, Content_Type="image/gif")
        starts = range(0, len(each.chapters), per_list)
        for number, start in enumerate(starts, 1):
            pager = f'<a href="{each.path}index_{number + 1}.html">下一页</a>' * (
                number < len(starts)
            )
            path = each.path + (f"index_{number}.html" if number > 1 else "")
            site.put(path, book_html(each, each.chapters[start : start + per_list], pager))
        for chapter in each.chapters:
            text = "\n".join(chapter.lines)
            parts = [text[at : at + per_page] for at in range(0, len(text), per_page)]
            for number, part in enumerate(parts, 1):
                html = chapter_html(each, chapter, part, number, len(parts))
                site.put(each.chapter_path(chapter, number), html)
    site.put("/", page("首页", f"<h2>最近更新</h2><ul>{items}</ul>"))
    site.put("/sort/", page("分类", f"<h2>全部小说</h2><ul>{items}</ul>"))


def written(book):
    return [(chapter.title, chapter.lines) for chapter in book.chapters]
