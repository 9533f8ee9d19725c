import re

import pytest

from freshcrawl.extract.document import Document
from freshcrawl.extract.inference import article_patterns, suggest_rules
from freshcrawl.extract.rules import Rules
from tests.extract.pages import URL, story

SITE = "https://news.example"
OTHERS = ["/", "/local/", "/local/index.html", "/local/list_2.html", "/tag/ferry/", "/2024/03/"]


@pytest.mark.parametrize(
    ("seen", "unseen"),
    [
        (["/local/2024/1.html", "/sport/2023/22.html"], "/arts/2025/333.html"),
        (["/2024/03/ferry-returns/", "/2024/04/top-10-walks/"], "/2025/01/tides/"),
        (["/show.php?id=1", "/show.php?cat=2&id=7"], "/show.php?id=99"),
        (["/posts/ferry", "/posts/bridge-2"], "/posts/tides"),
        (["/posts/ferry.html", "/posts/top10.html"], "/posts/tides.html"),
        (
            ["/c/202403/t20240305_11.shtml", "/c/202404/t20240401_12.shtml"],
            "/c/202501/t20250101_9.shtml",
        ),
    ],
)
def test_one_pattern_covers_new_articles_and_no_other_page(seen, unseen):
    (pattern,) = article_patterns([SITE + p for p in seen], [SITE + p for p in OTHERS])
    matched = [path for path in [*seen, unseen, *OTHERS] if re.search(pattern, SITE + path)]
    assert matched == [*seen, unseen]


def test_a_pattern_leaves_out_the_lists_that_the_site_has_yet_to_get():
    (pattern,) = article_patterns([f"{SITE}/{name}/17/" for name in ("life", "code")], [])
    assert re.search(pattern, f"{SITE}/code/18/") and not re.search(pattern, f"{SITE}/page/2/")


def test_no_pattern_is_given_where_urls_do_not_tell():
    assert article_patterns([f"{SITE}/ferry", f"{SITE}/tides"], [f"{SITE}/local"]) == []
    assert article_patterns([], []) == []


def test_selectors_are_suggested_where_the_samples_agree():
    docs = [Document(story(byline=f'<i class="when">2024-03-0{n}</i>'), URL) for n in (1, 2, 3)]
    assert suggest_rules(docs) == Rules(title="h1", content="div.article", published="i.when")
    other = Document(story().replace('"article"', '"text"'), URL)
    assert suggest_rules([*docs, other]) == Rules(title="h1")
    assert suggest_rules([]) == Rules()
