"""The body keeps its code, formulas, players, pictures, attachments and footnotes."""

import pytest

from freshcrawl.extract.base import Extracted
from freshcrawl.extract.code import are_line_numbers
from freshcrawl.extract.media import SANDBOX
from freshcrawl.extract.paging import join
from freshcrawl.extract.sanitize import image_urls, sanitize
from tests.extract.pages import (
    CHINESE,
    ENGLISH,
    NAV,
    TITLE,
    URL,
    article,
    link_list,
    masked,
    page,
    paragraphs,
    story,
)

BEFORE, AFTER = paragraphs(ENGLISH[:2]), paragraphs(ENGLISH[2:])
DATE = '<div class="meta"><time datetime="2024-03-05">2024-03-05</time></div>'


def stored(markup, **rules):
    """Return what is stored of `markup` in the midst of an article. A second pass keeps it."""
    content = article(story(BEFORE + markup + AFTER), **rules).content
    assert sanitize(content, URL, rules.get("players", ())) == content
    assert content.startswith(BEFORE) and content.endswith(AFTER.strip())
    return content[len(BEFORE) : -len(AFTER)].strip()


def post(body, after=""):
    """Return a blog's page, whose sidebar and comments have more prose than a short post."""
    side = f'<div class="widget"><h3>About me</h3>{paragraphs()}</div>'
    comments = f'<div id="comments">{paragraphs()}</div>'
    return page(f"{NAV}<article><h1>{TITLE}</h1>{DATE}{body}{after}</article>{comments}{side}")


def lines(template, between=""):
    code = ("if a:", "", "&nbsp;&nbsp;b = 1")
    return between.join(template.format(line, n=n) for n, line in enumerate(code, 1))


PLAIN = lines("{}", "\n")
NUMBERS = "1\n2\n3"
HIGHLIGHTERS = {
    "highlight.js": f'<pre><code class="hljs python">{PLAIN}</code><button>Copy</button></pre>',
    "highlight.js with numbers": '<pre><code class="language-python"><table class="hljs-ln">'
    + lines('<tr><td class="hljs-ln-numbers"><div></div></td><td class="hljs-ln-code">{}</td></tr>')
    + "</table></code></pre>",
    "Hexo": '<figure class="highlight python"><figcaption>a.py</figcaption><table><tr>'
    f'<td class="gutter"><pre>{lines("<span class=line>{n}</span><br>")}</pre></td>'
    f'<td class="code"><pre>{lines("<span class=line>{}</span><br>")}</pre></td></table></figure>',
    "Prism": '<div class="code-toolbar"><pre class="line-numbers language-python">'
    f'<code>{PLAIN}<span class="line-numbers-rows"><span></span></span></code></pre>'
    '<div class="toolbar"><span>Python</span></div></div>',
    "Chroma": '<pre class="chroma"><code data-lang="python">'
    + lines('<span class="line"><span class="ln">{n}</span><span class="cl">{}\n</span></span>')
    + "</code></pre>",
    "Chroma with styles": '<pre><code data-lang="python">'
    + lines('<span><span style="user-select:none">{n}</span><span>{}\n</span></span>')
    + "</code></pre>",
    "Chroma's table": f"<table><tr><td><pre>{NUMBERS}</pre></td>"
    f'<td><pre><code data-lang="python">{PLAIN}</code></pre></td></table>',
    "Pygments": '<div class="highlight-python"><div class="highlight"><pre>'
    + lines('<span class="linenos">{n}</span>{}\n')
    + "</pre></div></div>",
    "Rouge": '<div class="language-python highlighter-rouge"><pre class="highlight"><code><table>'
    f'<tr><td class="rouge-gutter gl"><pre class="lineno">{NUMBERS}</pre></td>'
    f'<td class="rouge-code"><pre>{PLAIN}</pre></td></tr></table></code></pre></div>',
    "Shiki": '<div class="language-python"><span class="lang">py</span><pre class="shiki"><code>'
    + lines('<span class="line">{}</span>', "\n")
    + f'</code></pre><div class="line-numbers-wrapper">{NUMBERS}</div></div>',
    "SyntaxHighlighter's source": f'<pre class="brush: python; gutter: true">{PLAIN}</pre>',
    "SyntaxHighlighter": '<div class="syntaxhighlighter python"><div class="toolbar">?</div><table>'
    f'<tr><td class="gutter">{lines("<div class=line>{n}</div>")}</td><td class="code">'
    + lines('<div class="line number{n}"><code class="python plain">{}</code></div>', "\n")
    + "</td></tr></table></div>",
    "Crayon": '<div class="crayon-syntax"><div class="crayon-toolbar">Python</div>'
    f'<textarea>{PLAIN}</textarea><table><tr><td class="crayon-nums">{lines("<div>{n}</div>")}</td>'
    f'<td class="crayon-code"><div class="crayon-pre">{lines("<div>{}</div>")}</div></table></div>',
    "Enlighter's source": f'<pre data-enlighter-language="python">{PLAIN}</pre>',
    "Enlighter": '<div class="enlighter-default enlighter-l-python"><div class="enlighter">'
    f'{lines("<div><div>{}</div></div>")}</div><div class="enlighter-raw">{PLAIN}</div></div>'
    f'<pre class="EnlighterJSRAW enlighter-origin">{PLAIN}</pre>',
    "CodeMirror": '<pre lang="python"><div class="CodeMirror"><div class="CodeMirror-measure">xxx'
    "</div>"
    + lines('<div><div class="CodeMirror-gutter-wrapper">{n}</div><pre><span>{}</span></pre></div>')
    + "</div></pre>",
    "Discuz": f'<div class="blockcode"><div><ol>{lines("<li>{}<br>", chr(10))}</ol></div>'
    '<em onclick="copycode()">复制代码</em></div>',
    "CSDN": '<pre class="prettyprint"><code class="prism language-python has-numbering">'
    f'{PLAIN}<div class="hljs-button signin"></div></code>'
    f'<ul class="pre-numbering">{lines("<li>{n}</li>")}</ul></pre>',
    "cnblogs": "<pre>" + lines('<span style="color: #008080"> {n}</span>{}\n') + "</pre>",
    "WeChat": '<section class="code-snippet__fix"><ul class="code-snippet__line-index"><li></ul>'
    f'<pre data-lang="python">{lines("<code><span>{}</span></code>")}</pre></section>',
}


@pytest.mark.parametrize("name", HIGHLIGHTERS)
def test_code_keeps_its_lines_indents_and_language(name):
    language = ' class="language-python"' if "python" in HIGHLIGHTERS[name] else ""
    assert stored(HIGHLIGHTERS[name]) == f"<pre><code{language}>if a:\n\n  b = 1</code></pre>"


def test_numbers_that_are_the_authors_stay():
    assert stored("<pre>1\n2\n3</pre>") == "<pre><code>1\n2\n3</code></pre>"
    assert stored('<pre>x = <span class="num">1</span></pre>') == "<pre><code>x = 1</code></pre>"
    assert "<td>1</td>" in stored("<table><tr><td>1</td><td><pre>ls</pre></td></tr></table>")
    assert are_line_numbers("9 1011") and not are_line_numbers("1 2 4")


def test_a_masked_address_is_read_as_a_browser_reads_it():
    link = '<a href="/cdn-cgi/l/email-protection" data-cfemail="{}">[email protected]</a>'
    package = link.format(masked("tide@4.2.1"))
    assert stored(f"<pre>npm i {package}</pre>") == "<pre><code>npm i tide@4.2.1</code></pre>"
    assert stored(f"<p>Install {package}.</p>") == "<p>Install tide@4.2.1.</p>"
    mail = f'<p>Do <a href="/cdn-cgi/l/email-protection#{masked("a@b.example")}">write</a>.</p>'
    assert stored(mail) == '<p>Do <a href="mailto:a@b.example">write</a>.</p>'


FRACTION = "<mfrac><mn>7</mn><mi>x</mi></mfrac>"
TEX = r"\frac{7}{x}"


@pytest.mark.parametrize(
    "formula",
    [
        f'<span class="katex"><span class="katex-mathml"><math><semantics>{FRACTION}'
        f'<annotation encoding="application/x-tex">{TEX}</annotation></semantics></math></span>'
        '<span class="katex-html">x7</span></span>',
        f'<span class="katex"><span class="katex-mathml">\n7\nx\n{TEX}\n</span><i>x7</i></span>',
        f"<math>{FRACTION}</math>",
        f'<span class="MathJax_Preview">7/x</span><span class="MathJax"><math>{FRACTION}</math>'
        f'</span><script type="math/tex">{TEX}</script>',
        '<mjx-container><svg><g data-mml-node="math"><g data-mml-node="mfrac">'
        '<g data-mml-node="mn"><path data-c="37"/></g>'
        '<g data-mml-node="mi"><use data-c="1D465"/></g></g></g></svg></mjx-container>',
        '<mjx-container><mjx-math><mjx-mfrac><mjx-num><mjx-mn><mjx-c class="mjx-c37"></mjx-c>'
        '</mjx-mn></mjx-num><mjx-den><mjx-mi><mjx-c class="mjx-c1D465"></mjx-c></mjx-mi></mjx-den>'
        "</mjx-mfrac></mjx-math></mjx-container>",
        f'<span data-tex="{TEX}">7/x</span>',
        f'<img src="/equation?n=1" data-formula="${TEX}$">',
    ],
)
def test_a_formula_is_stored_once_as_tex(formula):
    assert stored(f"<p>It is {formula} now.</p>") == rf"<p>It is \({TEX}\) now.</p>"


def test_a_formula_on_its_own_line_stays_so():
    assert stored('<script type="math/tex; mode=display">a<b</script>') == r"<p>\[a&lt;b\]</p>"
    root = "<msqrt><msubsup><mi>a</mi><mi>i</mi><mn>2</mn></msubsup></msqrt>"
    assert stored(f'<math display="block">{root}</math>') == r"<p>\[\sqrt{a_{i}^{2}}\]</p>"


def frame(url):
    return f'<p><iframe src="{url}" allowfullscreen="" sandbox="{SANDBOX}"></iframe></p>'


def test_a_known_player_stays_and_any_other_frame_becomes_a_link():
    player = "player.bilibili.com/player.html?bvid=1"
    inside = f'<span>Loading</span><iframe src="about:blank" data-src="http://{player}"></iframe>'
    assert stored(f'<div class="video-player">{inside}</div>') == frame(f"https://{player}")
    own = '<iframe src="https://v.tv.example/e/1"></iframe>'
    assert stored(own) == '<p><a href="https://v.tv.example/e/1">v.tv.example</a></p>'
    assert stored(own, players=("tv.example",)) == frame("https://v.tv.example/e/1")
    assert "<iframe" not in stored(own, players=("tv.example/other/", "v.example"))
    assert not stored('<iframe src="https://count.example/" width="0" height="0"></iframe>')


@pytest.mark.parametrize(
    "markup",
    [
        '<figure><div><img src="/60/a.png?q=20"></div><img>'
        '<noscript><img src="/1400/a.png"></noscript></figure>',
        '<img src="/img/loading.gif" data-anything="/1400/a.png">',
        '<img src="/img/blank.gif" srcset="/60/a.png 60w, /1400/a.png 1400w">',
        '<img src="/lazy_placeholder.gif"><noscript><img src="/1400/a.png"></noscript>',
        '<picture><source data-srcset="/1400/a.png"><img src="data:image/gif,"></picture>',
        '<div style="background-image: url(/1400/a.png)"></div>',
    ],
)
def test_a_picture_has_its_real_address(markup):
    assert image_urls(stored(markup)) == ["https://news.example/1400/a.png"]


@pytest.mark.parametrize("name", ["entry-content", "x"])
def test_a_post_that_is_only_a_picture_is_a_post(name):
    html = post(f'<div class="{name}"><p><img src="/a.jpg"></p></div>')
    assert article(html).content == '<p><img src="https://news.example/a.jpg"></p>'


def test_a_notice_that_is_only_a_file_is_a_post():
    byline = '<div class="info">发布时间：2024-03-05 来源：市交通运输局</div>'
    html = story('附件：<a href="/f/1.pdf">关于渡轮复航的通知</a>', byline)
    assert article(html).text == "附件：关于渡轮复航的通知"


def test_a_notice_of_one_sentence_keeps_it_before_its_file():
    files = '<div>附件：<a href="/f/1.pdf">名单</a></div>'
    html = page(
        f'{NAV}<div><h1>{TITLE}</h1>{DATE}<div id="zoom"><p>详见附件。</p></div>{files}</div>'
    )
    assert article(html).text == "详见附件。\n附件：名单"


def test_the_authors_own_disclaimer_stays():
    text = paragraphs(["免责声明：后果自负。", *CHINESE, *ENGLISH])
    assert article(post(f'<div class="post-body">{text}</div>')).content == text.strip()


def test_a_short_post_gives_its_own_body():
    link = '<p><a href="https://tides.example/">Tide tables for the whole coast</a></p>'
    for body in ("<p>Back soon</p>", f"<h2>References</h2>\n{link}"):
        assert article(post(f'<div class="post-body">{body}</div>')).content == body


def test_closing_references_stay_and_the_sites_own_links_go():
    source = '<p><a href="https://tides.example/">Tide tables for the whole coast</a></p>'
    html = post(f'<div class="post-body">{paragraphs()}{source}{link_list(3)}</div>')
    assert article(html).content == paragraphs() + source


def test_attachments_follow_a_selected_body_unless_a_rule_removes_them():
    text = f'<div id="zoom">{paragraphs([*CHINESE, "详见附件。"])}</div>'
    html = story(text, after='<div class="fj">附件：<a href="/f/1.docx">报名表</a></div>')
    assert article(html, content="#zoom").text.endswith("详见附件。\n附件：报名表")
    assert article(html, content="#zoom", remove=(".fj",)).text.endswith("详见附件。")


def test_attachments_beside_the_body_stay_with_it():
    files = '<div class="fj">附件：<a href="/f/1.docx">报名表</a></div>'
    others = '<div class="sidebar"><a href="/f/2.pdf">年度报告</a></div>' + link_list(3)
    for html in (
        story(paragraphs([*CHINESE, "详见附件。"]), after=files + others),
        story(paragraphs([*CHINESE, "详见附件。"]) + files, after=others),
    ):
        found = article(html)
        assert found.text.endswith("详见附件。\n附件：报名表")
        assert 'href="https://news.example/f/1.docx"' in found.content


@pytest.mark.parametrize("is_inside", [True, False])
def test_a_footnote_links_to_the_stored_note(is_inside):
    text = paragraphs() + '<p>So it ran.<sup id="fnref:1"><a href="#fn:1">1</a></sup></p>'
    note = '<ol><li id="fn:1">Timetable. <a href="#fnref:1">↩</a></li></ol>'
    html = story(text + note) if is_inside else story(text, after=f"<footer>{note}</footer>")
    content = article(html).content
    assert content.endswith(
        '<sup id="note-fnref-1"><a href="#note-fn-1">1</a></sup></p>\n'
        '<ol><li id="note-fn-1">Timetable. <a href="#note-fnref-1">↩</a></li></ol>'
    )
    assert sanitize(content, URL) == content


@pytest.mark.parametrize(
    "name", ["market-share", "social-housing", "related-work", "public-comments", "cookie-factory"]
)
def test_words_in_a_name_delete_no_prose(name):
    inside = f"<h2>{name.replace('-', ' ').capitalize()}</h2>\n<p>It grew by a tenth.</p>"
    assert stored(f'<section id="{name}">{inside}</section>') == inside
    assert stored(f'<div class="{name}"><p>It grew again.</p></div>') == "<p>It grew again.</p>"
    assert stored(f'<p>Then <span class="{name}">this</span> grew by a tenth more.</p>').count(
        "this"
    )
    assert article(story(f'{paragraphs()}<div id="{name}">{inside}</div>')).content.endswith(inside)


@pytest.mark.parametrize(
    "markup",
    [
        "<p>本文共 1,200 字，预计阅读时间 4 分钟。</p>",
        "<div>字数统计：1.2k</div>",
        "<p>5 min read</p>",
        "<div>阅读时长: 5 分</div><div>阅读次数: <span></span></div>",
        "<p>Last updated on March 5, 2024</p>",
        "<blockquote>本文最后更新于 312 天前，其中的信息可能已经过时。</blockquote>",
        "<div><div>警告</div><div><div>本文最后更新于 <span>2023-01-04</span>，"
        "文中内容可能已过时。</div></div></div>",
        '<p>Contents</p><ul><li><a href="#a">Repairs</a><li><a href="#b">Fares</a></ul>',
        '<div class="reward"><img src="/pay.png"><p>微信支付</p></div>',
        '<blockquote class="post-copyright"><p>本文链接：<a href="/a">/a</a></p></blockquote>',
        '<div class="inline-ad"><p>Our shoes are the best in town.</p></div>',
    ],
)
def test_a_themes_additions_go(markup):
    assert not stored(markup)


def test_a_headings_link_to_itself_goes():
    assert stored('<h2 id="a"><a href="#a">Fares</a></h2>') == "<h2>Fares</h2>"


@pytest.mark.parametrize(
    ("first", "second", "between"),
    [
        ("检修期间，工程师更换了两", "台螺旋桨。", ""),
        ("Engineers replaced both", "propellers.", " "),
        ("Engineers replaced both.", "then they left.", "\n"),
        ("二、检修经过", "工程师更换了螺旋桨。", "\n"),
        ("渡轮靠岸，乘客下船 王明摄", "工程师更换了螺旋桨。", "\n"),
    ],
)
def test_pages_cut_in_a_paragraph_are_joined_there(first, second, between):
    whole = join([Extracted("T", f"<p>{text}</p>", text) for text in (first, second)])
    assert whole.text == first + between + second
    assert whole.content == "<p>{}</p>".format(whole.text.replace("\n", "</p>\n<p>"))


def test_the_notes_of_two_pages_keep_apart():
    html = '<p><a href="#note-1">1</a></p>\n<p id="note-1">{}.</p>'
    whole = join([Extracted("T", html.format(word), word) for word in ("One.", "Two.")])
    assert whole.content.count("note-1") == whole.content.count("note-p2-1") == 2
