"""Builds small pages for the tests."""

from freshcrawl.extract.document import Document
from freshcrawl.extract.reader import ArticleReader
from freshcrawl.extract.rules import Rules

URL = "https://news.example/local/2024/1001.html"
TITLE = "Harbour ferry returns after a winter of repairs"
ENGLISH = [
    "The harbour ferry carried its first passengers of the year on Monday morning.",
    "Engineers replaced both propellers and rewired the wheelhouse during the winter.",
    "The council expects the crossing to stay busy until the new bridge opens in autumn.",
]
CHINESE_TITLE = "江心岛渡轮完成检修后恢复通航"
CHINESE = [
    "本报讯，停航三个月的江心岛渡轮昨天上午恢复通航，首班船载客一百二十人。",
    "检修期间，工程师更换了两台螺旋桨，并重新铺设了驾驶室的全部线路。",
    "交通部门预计，在新桥秋季通车之前，这条航线的客流将保持高位。",
]
NAV = '<nav><a href="/">Home</a> <a href="/local/">Local</a> <a href="/sport/">Sport</a></nav>'
FOOTER = (
    "<footer><p>The Gazette is published by the Example Trust, every day of the year.</p></footer>"
)


def paragraphs(lines=ENGLISH):
    return "".join(f"<p>{line}</p>\n" for line in lines)


def link_list(count=8, text="Another story from the town, number"):
    items = (f'<li><a href="/local/2024/{n}.html">{text} {n}</a></li>' for n in range(count))
    return f"<ul>{''.join(items)}</ul>"


def page(body, title=f"{TITLE} - Example Gazette", head=""):
    return (
        f"<!doctype html><html><head><title>{title}</title>{head}</head><body>{body}</body></html>"
    )


def story(inside=None, byline="", head="", after=""):
    inside = paragraphs() if inside is None else inside
    body = (
        f'{NAV}<div class="wrap"><h1>{TITLE}</h1>{byline}<div class="article">{inside}</div></div>'
    )
    return page(body + after + FOOTER, head=head)


def read(html, url=URL, expect_article=False, **rules):
    return ArticleReader(Rules(**rules)).read(Document(html, url), expect_article=expect_article)


def article(html, url=URL, **rules):
    reading = read(html, url, **rules)
    assert reading.article, reading.kind
    return reading.article


def masked(text, key=0x5A):
    """Return `text` as Cloudflare masks it."""
    return bytes([key, *(byte ^ key for byte in text.encode())]).hex()
