"""The program calls itself by the name that the user typed, and runs any Scrapy command."""

import pstats
import re
import subprocess
import sys
from pathlib import Path

import pytest

from freshcrawl.cli.cmdline import commands_in
from tests.support.cli import environment, in_process

NAMES = sorted(commands_in("scrapy.commands") | commands_in("freshcrawl.commands"))


@pytest.mark.parametrize("args", [[], ["-h"], ["--help"]])
def test_the_list_of_commands_names_freshcrawl(tmp_path, args):
    done = in_process(*args, cwd=tmp_path)
    assert (done.returncode, re.findall(r"(?m)^  (\w+)  ", done.stdout)) == (0, NAMES)
    assert "freshcrawl <command>" in done.stdout and "scrapy" not in done.stdout


@pytest.mark.parametrize("name", NAMES)
def test_a_commands_help_names_freshcrawl(project, name):
    done = project.run(name, "-h")
    assert done.returncode == 0
    assert f"freshcrawl {name}" in done.stdout and f"scrapy {name}" not in done.stdout


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["crawll"], "unknown command crawll; `freshcrawl -h` lists"),
        (["pause"], "freshcrawl: error: the following arguments are required"),
        (["list", "-s", "NO_VALUE"], "freshcrawl: error: Invalid -s value"),
        (["startproject"], "freshcrawl startproject <project_name>"),
        (["genspider", "-d", "nothing"], '-d: no template is named "nothing"'),
        (["genspider", "-t", "nothing", "a", "a.example"], '-t: no template is named "nothing"'),
    ],
)
def test_bad_usage_never_names_scrapy(tmp_path, args, message):
    done = in_process(*args, cwd=tmp_path)
    output = done.stdout + done.stderr
    assert done.returncode == 2
    assert message in output and "scrapy" not in output


def test_a_command_can_be_profiled(project):
    assert "sources" in project.run("list", "--profile", "list.prof").stdout
    assert (
        "execute"
        in pstats.Stats(str(project.folder / "list.prof")).get_stats_profile().func_profiles
    )


def test_a_users_own_commands_module_is_used(project):
    project.write("own_settings.py", "COMMANDS_MODULE = 'hello'")
    project.write(
        "hello.py",
        """
        from scrapy.commands import version

        class Command(version.Command):
            def run(self, args, opts):
                print("hello", *args)
        """,
    )
    env = {"SCRAPY_SETTINGS_MODULE": "own_settings"}
    assert in_process("hello", "you", cwd=project.folder, env=env).stdout == "hello you\n"


@pytest.mark.slow
@pytest.mark.parametrize("program", ["scrapy", "freshcrawl"])
def test_each_program_keeps_its_own_name_in_the_checkout(program):
    command = [sys.executable, "-m", program, "crawl", "-h"]
    usage = subprocess.check_output(command, cwd=Path(__file__).parents[2], env=environment())
    assert f"  {program} crawl NAME" in usage.decode()


def test_a_crawl_warns_if_its_output_file_will_stay_empty(project, site):
    site.news(1)
    disabled = '{"scrapy.extensions.feedexport.FeedExporter": null}'
    done = project.run(*project.crawl_args(site, EXTENSIONS=disabled), "-o", "out.jsonl")
    assert "FeedExporter extension is not enabled" in done.stderr
