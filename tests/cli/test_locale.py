"""The command line follows the locale, and what programs read does not."""

import json
import re
import subprocess
import sys
from types import SimpleNamespace

import pytest
from rich.cells import cell_len

from freshcrawl.cli.cmdline import commands_in
from freshcrawl.messages.locale import user_language
from freshcrawl.messages.relay import RELAY_VARIABLE
from tests.support.cli import command_line, environment, in_process

CHINESE = {"LANGUAGE": "zh_CN"}
ENGLISH_PROSE = re.compile(r"\b(?:the|is|are|was|not|no|to|of|and|with|for|has|it) [a-z]{2}")


@pytest.mark.parametrize(
    ("variables", "language"),
    [
        ({}, "en"),
        ({"LANG": "zh_CN.UTF-8"}, "zh"),
        ({"LANG": "zh_TW.Big5"}, "zh"),
        ({"LANG": "zu_ZA.UTF-8"}, "en"),
        ({"LANG": "en_US.UTF-8", "LC_MESSAGES": "zh_CN.GBK"}, "zh"),
        ({"LC_ALL": "en_US.UTF-8", "LC_MESSAGES": "zh_CN", "LANG": "zh_CN"}, "en"),
        ({"LC_ALL": "", "LANG": "zh_CN"}, "zh"),
        ({"LANGUAGE": "fr:zh_CN:en", "LANG": "en_US.UTF-8"}, "zh"),
        ({"LANGUAGE": "en", "LANG": "zh_CN.UTF-8"}, "en"),
        ({"LANGUAGE": "zh_CN", "LC_ALL": "C"}, "en"),
        ({RELAY_VARIABLE: "zh", "LC_ALL": "C"}, "zh"),
        ({RELAY_VARIABLE: "en", "LANG": "zh_CN"}, "en"),
    ],
)
def test_the_language_is_chosen_as_gettext_does(variables, language):
    assert user_language(variables) == language


def test_windows_has_its_display_language_unless_a_variable_is_set(monkeypatch):
    kernel = SimpleNamespace(GetUserDefaultUILanguage=lambda: 0x0804)
    monkeypatch.setattr("ctypes.windll", SimpleNamespace(kernel32=kernel), raising=False)
    monkeypatch.setattr(sys, "platform", "win32")
    assert (user_language({}), user_language({"LANG": "en_GB"})) == ("zh", "en")


def test_all_help_is_chinese_and_fits_the_terminal(tmp_path):
    env = CHINESE | {"COLUMNS": "80"}
    assert not ENGLISH_PROSE.search(in_process("-h", cwd=tmp_path, env=env).stdout)
    for name in commands_in("scrapy.commands") | commands_in("freshcrawl.commands"):
        text = in_process(name, "-h", cwd=tmp_path, env=env).stdout
        assert text.startswith("用法\n====\n") and not ENGLISH_PROSE.search(text), text
        assert max(map(cell_len, text.splitlines()[3:])) <= 80, text


def test_a_day_at_the_terminal_is_in_chinese_and_its_json_and_log_are_not(project, new_site):
    site, down = new_site(), new_site()
    url = site.url(site.news(2)[0])
    project.source("news", site), project.source("down", down)
    down.close()
    project.write("a.jsonl", '{"title": "标题", "content": "正文"}\n{"title": 1}\n{\n')
    project.env |= CHINESE

    crawled = project.crawl("sources", LOG_FILE="crawl.log").stderr
    assert "sources（due）：完成" in crawled and "网站宕机或无法访问（连接被拒绝）" in crawled
    log = (project.folder / "crawl.log").read_text("utf-8")
    assert (
        not re.search("[\u4e00-\u9fff]", log)
        and "the site is down" in log
        and "finished after" in log
    )

    project.write("seeds/quote.toml", 'start_urls = ["https://a.example/\n')
    project.write("seeds/key.toml", 'start_urls = ["https://a.example/"]\ndelay = "slow"')
    run = project.run("history", "--json").stdout
    for command in (
        *("status", "doctor", "history", "sweep", "backfill", "audit", "cleanup", "review"),
        *("refill", "export --output a.csv", "publish a.jsonl --nolog", "publish absent"),
        *(f"explain {url}", f"versions {url}", f"rollback {json.loads(run)['run']}"),
        *("remove news", "pause news", "resume nws", "pause", "history --limit x", "crawll"),
        *("simulate absent", "genspider", "frontier to-redis", "status -s FRESHCRAWL_BUDGET=x"),
        f"doctor -s FRESHCRAWL_CMS_URL=mysql://user@{down.host}/cms",
        f"status -s REDIS_URL=redis://{down.host}",
        f"add {down.url()}",
    ):
        done = project.run(*command.split())
        said = re.sub(
            r"(?m)^\d{4}-.* (INFO|WARNING): .*|Story number.*", "", done.stdout + done.stderr
        )
        assert re.search("[\u4e00-\u9fff]", said) and not ENGLISH_PROSE.search(said), said

    heading, rule, *rows = project.run("status").stdout.split("\n\n")[0].splitlines()
    assert {cell_len(line) for line in (heading, *rows)} == {len(rule)}
    in_chinese = project.run("doctor", "--json")
    project.env.clear()
    in_english = project.run("doctor", "--json")
    assert (in_chinese.returncode, in_chinese.stdout) == (in_english.returncode, in_english.stdout)


@pytest.mark.slow
def test_a_terminal_that_cannot_show_chinese_gets_english(tmp_path):
    for encoding, expected in (("latin-1", "unknown command"), ("gbk", "没有 x 这个命令")):
        env = environment(**CHINESE, PYTHONIOENCODING=encoding)
        done = subprocess.run(command_line("x"), cwd=tmp_path, env=env, capture_output=True)
        assert expected in done.stderr.decode(encoding)


@pytest.mark.slow
@pytest.mark.parametrize("args", [["--help"], ["crawl", "-h"], ["list"]])
def test_a_closed_pipe_ends_a_command_quietly(tmp_path, args):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command_line(*args), cwd=tmp_path, env=environment(), **pipes) as process:
        process.stdout.close()
        assert process.stderr.read() == b""
