"""The hash columns, against PHP computing the same recipe."""

import json
import random
import subprocess
import unicodedata

import pytest

from freshcrawl.targets.sql.hashes import content_hash, title_hash
from tests.support.servers import require

RECIPE = r"""
function recipe($text, $length) {
    return md5(mb_substr(preg_replace('/[\s\p{P}\p{S}]+/u', '', $text), 0, $length, 'UTF-8'));
}
$hashes = [];
foreach (json_decode(stream_get_contents(STDIN)) as $text) {
    $hashes[] = [recipe($text, 40), recipe(strip_tags($text), 500)];
}
echo json_encode($hashes);
"""


def disagreements(texts):
    command = [require("php", "php-cli"), "-r", RECIPE]
    answer = subprocess.run(command, input=json.dumps(texts).encode(), capture_output=True)
    pairs = zip(texts, json.loads(answer.stdout), strict=True)
    return [text for text, php in pairs if php != [title_hash(text), content_hash(text)]]


@pytest.mark.slow
def test_every_character_is_kept_or_dropped_as_in_php():
    # Characters that are newer than Unicode 3.2 and no emoji depend on each side's version.
    known = [c for c in map(chr, range(0x10000)) if unicodedata.ucd_3_2_0.category(c)[0] != "C"]
    characters = [
        *known,
        *map(chr, range(0xA0)),
        *map(chr, range(0x1F600, 0x1F640)),
        *"\u200b\ufeff",
    ]
    texts = ["".join(characters[at : at + 30]) for at in range(0, len(characters), 30)]
    assert disagreements(texts) == []


@pytest.mark.slow
def test_tags_are_stripped_as_in_php():
    texts = [
        "",
        "【重磅】苹果发布新机！ iPhone\u3000１５",
        "<p>正文&amp;&nbsp;&#128512;</p>" * 200,
        '<img alt="a > b" src=\'c>d\'>图<!-- <p>注释</p> -->文<?php echo "x"; ?>末',
        "1 < 2 且 3 > 2 且 a<b 之后",
        "<!DOCTYPE html><script>let a = 1</script>文",
        "<a <b> c>嵌套</a>",
        "𠀀" * 600,
    ]
    assert disagreements(texts) == []


@pytest.mark.slow
def test_mixtures_of_markup_and_text_agree_with_php():
    pieces = [
        "<p>",
        "</p>",
        '<a href="x>y">',
        "<br/>",
        "文",
        "ab ",
        "&lt;",
        " < ",
        ">",
        "'",
        '"',
        "<b",
    ]
    chance = random.Random(1)
    texts = ["".join(chance.choices(pieces, k=chance.randrange(30))) for _ in range(2000)]
    assert disagreements(texts) == []
