from hypothesis import given
from hypothesis import strategies as st

from freshcrawl.web.console.comparison import mark, paragraphs

TEXTS = st.text("ab 1，。\n图书館ﬁ\u200b<", max_size=60)


def marked(text):
    return [piece.text for paragraph in text for piece in paragraph if piece.differs]


def test_a_changed_number_is_marked_on_both_sides():
    one, other = mark("今天的最高气温是25度，傍晚有小雨。", "今天的最高气温是27度，傍晚有小雨。")
    assert (marked(one), marked(other)) == (["25"], ["27"])


def test_case_punctuation_script_and_the_order_of_paragraphs_are_no_difference():
    one = "图书馆延长开放时间。\nThe ferry runs again in April."
    other = "THE FERRY runs, again, in April\n圖書館延長開放時間！"
    assert [marked(side) for side in mark(one, other)] == [[], []]


def test_an_added_paragraph_is_marked_whole():
    text = "The ferry runs again in April."
    one, other = mark(text, f"{text}\nTickets go on sale soon")
    assert (marked(one), marked(other)) == ([], ["Tickets go on sale soon"])


@given(TEXTS, TEXTS)
def test_marking_loses_no_text(one, other):
    for text, side in zip((one, other), mark(one, other), strict=True):
        assert ["".join(piece.text for piece in each) for each in side] == paragraphs(text)


@given(TEXTS)
def test_a_text_does_not_differ_from_itself(text):
    assert marked(mark(text, text)[0]) == []
