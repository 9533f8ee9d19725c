import pytest

from tests.extract.pages import CHINESE, CHINESE_TITLE, TITLE, article, page, paragraphs


def test_a_subheading_that_repeats_the_title_tag_does_not_beat_the_headline():
    claim = "Harbour ferry repairs"
    html = page(f"<h1>{TITLE}</h1>{paragraphs()}<h2>{claim}</h2>{paragraphs()}", claim)
    assert article(html).title == TITLE


@pytest.mark.parametrize("heading", ["<h3>{}</h3>", '<div class="tit">{}</div>'])
def test_an_office_that_titles_every_page_with_its_name_gives_the_headline(heading):
    name = "江心岛水运研究所"
    body = f"<h1>{name}</h1><div>{heading.format(CHINESE_TITLE)}<div>2024-03-05</div>"
    assert article(page(body + paragraphs(CHINESE), name)).title == CHINESE_TITLE


def test_a_companys_name_that_is_longer_than_the_headline_is_not_the_title():
    html = page(
        f"<div>{paragraphs(CHINESE)}</div>", "渡轮恢复通航的通知_新闻-江心岛水上运输有限公司"
    )
    assert article(html).title == "渡轮恢复通航的通知"
