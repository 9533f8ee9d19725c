"""Messages keep their codes in a store and between processes, and are worded where shown."""

import pickle
import shutil
import subprocess
import sys
from string import Formatter

import pytest

from freshcrawl.errors import ConfigError
from freshcrawl.messages import (
    Template,
    decode,
    encode,
    located,
    message_of,
    reasons,
    stored_templates,
)
from freshcrawl.messages.relay import RELAY_VARIABLE, TaskEvent, read_event, relay
from freshcrawl.messages.translation import Language, translate
from freshcrawl.wording import did_you_mean, duration, one_line
from tests.messages.catalog import PACKAGE

MATCH = reasons.MATCHES(article=reasons.ARTICLE(id=6), grounds=reasons.SAME_WORDING(share=0.934))
SKIPPED = reasons.SKIPPED(why=MATCH)


def chinese(text):
    return translate(text, Language.ZH)


def test_a_message_is_its_english_sentence_and_is_translated_with_what_it_holds():
    assert (
        SKIPPED == "already exists, skipped; it matches article 6: 93% of the wording is the same"
    )
    assert translate(SKIPPED, Language.EN) == SKIPPED
    assert chinese(SKIPPED) == "已存在，跳过；与文章 #6 比对：文字重合度 93%"


def test_the_number_chooses_the_english_plural():
    spans = [duration(1), duration(7200), duration(1200 * 86400)]
    assert spans == ["1 second", "2 hours", "1,200 days"]
    assert list(map(chinese, spans)) == ["1 秒", "2 小时", "1,200 天"]


def test_a_code_survives_a_store_a_pickle_an_error_and_one_line():
    assert "already" not in encode(SKIPPED)
    kept = [decode(encode(SKIPPED)), pickle.loads(pickle.dumps(SKIPPED)), one_line(SKIPPED)]
    for message in (*kept, message_of(ConfigError(SKIPPED))):
        assert message == SKIPPED and message.arguments["why"].template == reasons.MATCHES


@pytest.mark.parametrize(
    "stored",
    [
        "the text is the same",
        '{"code":"from_the_future","args":{}}',
        '{"code":"moved","args":{}}',
        '{"code":"moved","args":1}',
        '{"code":"moved","ar',
    ],
)
def test_stored_text_with_no_usable_code_is_shown_as_it_is(stored):
    assert decode(stored) == stored


def test_what_has_no_translation_stays_readable():
    for text in ("HTTP 418; a new phrase", "a.toml: b: {c}", Template("new", "a {n}")(n=1), ""):
        assert chinese(text) == text


@pytest.mark.parametrize("template", stored_templates().values(), ids=lambda each: each.code)
def test_a_sentence_stored_without_its_code_reads_as_it_would_with_it(template):
    fields = Formatter().parse(template.plural or template.english)
    arguments = {
        name: 3 if spec or name == "n" else duration(7200) for _, name, spec, _ in fields if name
    }
    message = template(**arguments)
    assert type(str(message)) is str and chinese(str(message)) == chinese(message)


@pytest.mark.parametrize(
    ("stored", "shown"),
    [
        (
            "held for review; it matches article 12 (https://a.example/?b=c;d): "
            "71% of the wording is the same, but one number differs",
            "转人工审核；与文章 #12 (https://a.example/?b=c;d) 比对："
            "文字重合度 71%，但有一个数字不同",
        ),
        (
            "moved here from https://a.example/1; the article has not changed",
            "网址已从 https://a.example/1 迁移至此；文章没有变化",
        ),
        ("the connection was lost; errno 104", "连接中断；errno 104"),
    ],
)
def test_a_stored_english_sentence_is_translated_part_by_part(stored, shown):
    assert chinese(stored) == shown


def test_a_long_text_of_separators_is_translated_without_an_error():
    assert chinese("the text is the same; " * 60 + "a: " * 300).startswith("正文相同；")


def test_any_message_crosses_to_the_console_with_its_code(monkeypatch, capsys):
    note = located("a.toml", did_you_mean("titel", ["title"]))
    assert not relay(TaskEvent.RESULT, {}) and capsys.readouterr().out == ""
    monkeypatch.setenv(RELAY_VARIABLE, "1")
    print("a spider's own output", end="")
    assert relay(TaskEvent.RESULT, {"notes": (note,), "pages": 2})
    line = capsys.readouterr().out
    event, value = read_event(line)
    assert (event, value) == (TaskEvent.RESULT, {"notes": [note], "pages": 2})
    assert chinese(value["notes"][0]) == "a.toml：是不是想写 title？"
    assert read_event(line[:-9]) is read_event('["error", "no event"]') is None


@pytest.mark.slow
def test_a_zipped_package_translates_and_imports_babel_only_for_chinese(tmp_path):
    egg = shutil.make_archive(str(tmp_path / "egg"), "zip", PACKAGE.parent, PACKAGE.name)
    script = f"""
import sys
sys.path.insert(0, {egg!r})
from freshcrawl.messages import problems, translation
assert "egg.zip" in translation.__file__
for language in translation.Language:
    print(translation.translate(problems.CUT_SHORT(), language), "babel" in sys.modules)
"""
    command = [sys.executable, "-X", "utf8", "-c", script]
    printed = subprocess.check_output(command, cwd=tmp_path, encoding="utf-8")
    assert printed.splitlines() == ["the answer was cut short False", "响应不完整 True"]
