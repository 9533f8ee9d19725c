"""A slug is readable ASCII, whatever the language of the title."""

import pytest

from freshcrawl.targets.slugs import slug_of


@pytest.mark.parametrize(
    ("title", "slug"),
    [
        ("Don’t panic: the bridge reopens!", "dont-panic-the-bridge-reopens"),
        ("重庆银行发布iPhone 17应用", "chong-qing-yin-hang-fa-bu-iphone-17-ying-yong"),
        ("臺灣的天氣", "tai-wan-de-tian-qi"),
        ("Straße über Köln 🎉", "strasse-uber-koln"),
        ("Новости дня", "novosti-dnya"),
        ("2025", "no-2025"),
        ("？！🎉", ""),
        ("word " * 30, "-".join(["word"] * 12)),
        ("a" * 100, "a" * 60),
    ],
)
def test_a_title_gives_its_words(title, slug):
    assert slug_of(title) == slug
