"""The manual names everything that a user can set or call, and nothing that is not there."""

import argparse
import re
from pathlib import Path

import pytest

import freshcrawl
from freshcrawl import settings
from freshcrawl.cli.cmdline import commands_in
from freshcrawl.cli.command import ToolCommand
from freshcrawl.config.config import Config
from freshcrawl.config.source import Source
from freshcrawl.frontier.counts import COUNT_FIELDS
from freshcrawl.monitor.health import ProblemCode

ROOT = Path(__file__).parents[2]
PAGES = {
    str(path.relative_to(ROOT)): path.read_text("utf-8")
    for path in [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("seeds/*.md")]
}
MANUAL = "\n".join(PAGES.values())
COMMANDS = {name: command() for name, command in commands_in("freshcrawl.commands").items()}


def absent(names, text, pattern="`{}[` ]"):
    return [name for name in names if not re.search(pattern.format(re.escape(name)), text)]


def test_the_reference_lists_every_setting_and_no_other():
    ours = {name for name in vars(settings) if name.startswith("FRESHCRAWL_")}
    assert ours == {f"FRESHCRAWL_{field.upper()}" for field in Config.model_fields}
    assert set(re.findall(r"`(FRESHCRAWL_\w+)`", PAGES["docs/reference.md"])) == ours


def test_the_reference_lists_every_command_and_the_manual_shows_no_other():
    assert absent(COMMANDS, PAGES["docs/reference.md"]) == []
    assert set(
        re.findall(r"(?m)(?:^|`|\$ |\| |bin/)freshcrawl ([a-z]+) *[-`#A-Z\n]", MANUAL)
    ) <= set(COMMANDS)


@pytest.mark.parametrize(
    "name", [n for n, each in COMMANDS.items() if isinstance(each, ToolCommand)]
)
def test_every_option_of_a_command_is_in_the_manual(name):
    parser = argparse.ArgumentParser(add_help=False)
    COMMANDS[name].add_arguments(parser)
    options = [action.option_strings[-1] for action in parser._actions if action.option_strings]
    pages = "\n".join(text for text in PAGES.values() if re.search(rf"[` ]{name}\b", text))
    assert absent(options, pages, r"{}\b") == []


def test_every_key_of_a_source_file_is_in_the_manual():
    keys = []
    for name, field in Source.model_fields.items():
        keys += getattr(field.annotation, "model_fields", [name] if name != "name" else [])
    assert absent(keys, PAGES["docs/sources.md"] + PAGES["docs/duplicates.md"], "[`.]{}`") == []


def test_every_stat_and_every_problem_is_in_the_manual():
    assert absent([*COUNT_FIELDS, *ProblemCode], PAGES["docs/crawling.md"]) == []


def test_every_public_name_exists_and_is_in_the_manual():
    assert all(getattr(freshcrawl, name).__name__ == name for name in freshcrawl.__all__)
    assert absent(freshcrawl.__all__, PAGES["docs/python-api.md"], r"\b{}\b") == []


@pytest.mark.parametrize("page", sorted(PAGES))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", PAGES[page]):
        target = (ROOT / page).parent / path if path else ROOT / page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8"))
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
