import pytest

from tests.extract.pages import ENGLISH, NAV, TITLE, article, page, paragraphs, story

H1 = f"<h1>{TITLE}</h1>"
LONG = [f"{' '.join(ENGLISH)} That was part {n}." for n in range(12)]


@pytest.mark.parametrize(
    "attributes",
    [
        'class="builder-widget-text-editor"',
        'class="sidebar-grid__row"',
        'class="newsletter-text"',
        'class="row" id="ad6ed79d-88fd"',
    ],
)
def test_a_misleading_name_does_not_hide_the_article(attributes):
    rows = "".join(f"<div {attributes}><p>{line}</p></div>" for line in LONG)
    assert article(page(f"{NAV}{H1}<div>{rows}</div>")).text == "\n".join(LONG)


@pytest.mark.parametrize("name", ["sidebar", "sidebar-right", "cookie-notice", "comment-list"])
def test_boilerplate_longer_than_the_article_is_still_boilerplate(name):
    html = story(after=f'<div class="{name}">{paragraphs(LONG)}</div>')
    assert article(html).text == "\n".join(ENGLISH)


def test_parts_in_boxes_of_different_kinds_are_one_article():
    def columns(lines):
        if len(lines) == 1:
            return paragraphs(lines)
        left, right = columns(lines[: len(lines) // 2]), columns(lines[len(lines) // 2 :])
        return f'<div class="left">{left}</div><div class="right">{right}</div>'

    html = page(
        f'{NAV}<div>{H1}<div class="intro">{paragraphs(LONG[:4])}</div>{columns(LONG)}</div>'
    )
    assert article(html).text == "\n".join(LONG[:4] + LONG)


def test_a_round_up_keeps_the_items_under_its_linked_headings():
    item = '<section><h2><a href="/{0}">The boat number {0}</a></h2><p>{1} {1}</p></section>'
    items = "".join(item.format(n, LONG[n]) for n in range(3))
    assert LONG[2] in article(story(paragraphs(LONG[4:]) + items)).text


def test_parts_that_a_script_would_put_in_place_are_read_in_order():
    late = (
        f'<div hidden id="S:1"><p>{ENGLISH[1]}</p><template id="P:2"></template></div>'
        f'<div hidden id="S:2"><p>{ENGLISH[2]}</p></div>'
    )
    html = story(f'<p>{ENGLISH[0]}</p><template id="B:1"></template><p>The end.</p>', after=late)
    assert article(html).text == "\n".join([*ENGLISH, "The end."])


@pytest.mark.parametrize("edit", ["Updated.", "zq7x41", "更新：已更正"])
@pytest.mark.parametrize("place", range(4))
@pytest.mark.parametrize(
    "frame",
    [
        '<div role="main">{}<section><h1>{title}<a href="#t">¶</a></h1>'
        "{}{text}{}</section>{}</div>",
        '<div><h1>{title}</h1>{}<div class="article">{}{text}{}</div>{}</div>',
        "<article>{}<header><h1>{title}</h1>{}</header><div>{text}{}</div>{}</article>",
    ],
)
def test_a_paragraph_added_anywhere_in_an_article_shows(frame, place, edit):
    added = (f"<p>{edit}</p>" if n == place else "" for n in range(4))
    found = article(page(NAV + frame.format(*added, title=TITLE, text=paragraphs())))
    assert sorted(found.text.split("\n")) == sorted([*ENGLISH, edit])
