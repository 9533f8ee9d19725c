"""Which new versions of an article reach its row: lost text, markup, and an upgrade's reading."""

import pytest

from freshcrawl.gate.maintenance import deciding, review
from tests.support.gates import column, commit, outcome, run
from tests.support.prose import article, html, paragraphs, reworded, text

LINES = paragraphs(1, count=12)
CHINESE = [line.replace(" ", "") for line in paragraphs(1, count=12, words=20, chinese=True)]
BOX = "<p>The rest of this story is for subscribers only.</p>"
PICTURES = [f'<img src="https://origin.example/{n}.png">' for n in range(9)]
CODE = "<pre><code>if rows:\n    return 1</code></pre>"


def as_the_release_stored_it(gate):
    gate.catalog.run("UPDATE @records SET markup = NULL, details_key = NULL")


@pytest.mark.parametrize("is_upgrade", [False, True])
@pytest.mark.parametrize(
    ("whole", "teaser"),
    [
        (html(LINES), html(LINES[:2]) + BOX),
        (html(LINES), html(LINES[:6]) + BOX),
        (html(LINES), html(LINES[:2]) + text("offers", count=8)),
        (html([" ".join(LINES)]), html([" ".join(LINES[:4])])),
        (html(CHINESE), html([*CHINESE[:2], "本文为付费内容，订阅后可阅读全文。"])),
    ],
    ids=["two left", "half left", "long offer", "one paragraph", "chinese"],
)
def test_a_page_that_loses_much_of_its_text_is_held(lite, whole, teaser, is_upgrade):
    lite.publish(article(1, content=whole))
    if is_upgrade:
        as_the_release_stored_it(lite)
    assert outcome(lite.publish(article(1, content=teaser))) == "review/url"
    deciding.reject(lite, review.held(lite)[0].entry.id)
    assert lite.publish(article(1, content=teaser, summary="Pay.")).kind == "unchanged"
    assert column(lite, "content") == [whole]


def test_a_gallery_that_loses_its_pictures_is_held(lite):
    lite.publish(article(1, content=html(PICTURES)))
    assert outcome(lite.publish(article(1, content=html(PICTURES[:1]) + BOX))) == "review/url"


@pytest.mark.parametrize(
    "content",
    [html(LINES[:9]), html(LINES[::-1]), reworded(1, 0.25, count=12), text(2, count=11)],
    ids=["trimmed", "reordered", "reworded", "replaced"],
)
def test_an_ordinary_revision_is_an_update(lite, content):
    lite.publish(article(1, content=html(LINES)))
    assert outcome(lite.publish(article(1, content=content))) == "updated/url"


def test_the_cleaner_reading_of_an_upgrade_is_an_update(lite):
    menu = [" ".join(line.split()[:3]) for line in paragraphs("menu", count=40)]
    lite.publish(article(1, content=html([*menu, "1<br>2<br>3", LINES[0], LINES[1]])))
    as_the_release_stored_it(lite)
    assert outcome(lite.publish(article(1, content=html(LINES[:1])))) == "updated/url"


@pytest.mark.parametrize(
    ("edit", "content", "is_same_page", "expected"),
    [
        (text(1) + "<p>1 2 3</p><p>Our note</p>", text(1), False, "unchanged"),
        ("<p>All our own</p>", text(1), True, "unchanged"),
        (text(1) + "<p>Our note</p>", text(1) + text(2, count=1), False, "review"),
    ],
    ids=["nothing new", "same bytes", "the source added a paragraph"],
)
def test_an_upgrade_alone_holds_no_edited_row(lite, edit, content, is_same_page, expected):
    lite.publish(article(1, content=text(1) + "<p>1 2 3</p>"))
    as_the_release_stored_it(lite)
    run(lite, "UPDATE cs_article SET content = :edit", edit=edit)
    submission = lite.begin(article(1, content=content), sanitized=True)
    submission.is_same_page = is_same_page
    assert commit(lite, submission).kind == expected
    assert lite.publish(article(1, content=reworded(1, 0.02)), sanitized=True).kind == "review"
    assert column(lite, "content") == [edit]


@pytest.mark.parametrize("is_upgrade", [False, True])
@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("<pre><code>if rows: return 1</code></pre>", CODE, "updated"),
        (CODE.replace("    ", ""), CODE, "updated"),
        (CODE, CODE.replace("<code>", '<code class="language-python">'), "updated"),
        ("<p>x2</p>", "<p>x<sup>2</sup></p>", "updated"),
        ("<p>7391</p>", "<math><mfrac><mn>73</mn><mn>91</mn></mfrac></math>", "updated"),
        ('<a href="https://v.example/1"></a>', '<iframe src="https://v.example/1">', "updated"),
        ("<p>Bold</p>" + CODE, "<h2><b>Bold</b></h2>\n" + CODE, "unchanged"),
    ],
)
def test_markup_that_changes_the_meaning_reaches_the_row(lite, old, new, expected, is_upgrade):
    lite.publish(article(1, content=text(1) + old), sanitized=True)
    if is_upgrade:
        as_the_release_stored_it(lite)
    kinds = [lite.publish(article(1, content=text(1) + new), sanitized=True).kind for _ in range(2)]
    assert kinds == [expected, "unchanged"]
    assert column(lite, "content") == [text(1) + (new if expected == "updated" else old)]
