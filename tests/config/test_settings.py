"""A setting comes from -s, the environment, freshcrawl.toml or its default, in that order."""

import os
from pathlib import Path

import pytest
from scrapy.settings import Settings

from freshcrawl.config.config import Config
from freshcrawl.errors import ConfigError


@pytest.fixture
def configure(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in [name for name in os.environ if name.startswith(("FRESHCRAWL_", "REDIS_"))]:
        monkeypatch.delenv(name)

    def configure(file="", env=None, options=None):
        Path("freshcrawl.toml").write_bytes(file if isinstance(file, bytes) else file.encode())
        for name, value in (env or {}).items():
            monkeypatch.setenv(name, value)
        settings = Settings()
        settings.setmodule("freshcrawl.settings", "project")
        settings.setdict(options or {}, "cmdline")
        return Config.from_settings(settings), settings

    return configure


def test_each_layer_beats_the_next(configure):
    name, file = "FRESHCRAWL_LEASE_SECONDS", "FRESHCRAWL_LEASE_SECONDS = 11"
    assert configure()[0].lease_seconds == 30
    assert configure(file)[0].lease_seconds == 11
    assert configure(file, {name: " "})[0].lease_seconds == 11
    assert configure(file, {name: "12"})[0].lease_seconds == 12
    assert configure(file, {name: "12"}, {name: "13"})[0].lease_seconds == 13


def test_the_command_line_lays_them_in_the_same_order(project):
    for name in ("file", "environment", "option"):
        project.write(f"{name}/from-{name}.txt", "a.example")
    project.write("freshcrawl.toml", 'seeds_dir = "file"')
    assert "from-file" in project.run("list").stdout
    project.env["FRESHCRAWL_SEEDS_DIR"] = "environment"
    assert "from-environment" in project.run("list").stdout
    assert "from-option" in project.run("list", "-sFRESHCRAWL_SEEDS_DIR=option").stdout


def test_the_file_takes_short_names_scrapys_settings_and_gbk(configure, tmp_path):
    text = 'data-dir = "数据"\r\ndownload_delay = 3\r\n[dedup]\r\nnear = false\r\n'
    config, settings = configure(text.encode("gbk"), {"FRESHCRAWL_OTHER_PROGRAM": "1"})
    assert (config.data_dir, config.dedup.near) == (tmp_path / "数据", False)
    assert settings["DOWNLOAD_DELAY"] == 3


def test_the_file_takes_other_components_settings(configure):
    text = (
        'ROTATING_PROXY_LIST = ["a:1"]\nSCHEDULER_PERSIST = true\n[other_settings]\nUSER_AGENTS = 1'
    )
    settings = configure(text)[1]
    assert settings["ROTATING_PROXY_LIST"] == ["a:1"]
    assert settings["SCHEDULER_PERSIST"] and settings["USER_AGENTS"]


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"file": "budgit = 1"}, "freshcrawl.toml: budgit: .* did you mean FRESHCRAWL_BUDGET"),
        ({"file": "BUDGIT = 1"}, "BUDGIT: .* did you mean FRESHCRAWL_BUDGET"),
        ({"file": "DOWNLOAD_DELY = 1"}, "did you mean DOWNLOAD_DELAY.*under .other_settings"),
        ({"file": "start_urls = []"}, "start_urls: unknown setting"),
        ({"file": "budget = 0"}, "freshcrawl.toml: FRESHCRAWL_BUDGET: should be greater than 0"),
        ({"file": "budget = "}, "freshcrawl.toml: not valid TOML: .*line 1|end of document"),
        ({"file": "budget = 1\nFRESHCRAWL_BUDGET = 2"}, "FRESHCRAWL_BUDGET: .* remove one"),
        ({"file": "[dedup]\nnaer = true"}, "FRESHCRAWL_DEDUP.naer: .* did you mean near"),
        ({"env": {"FRESHCRAWL_CMS_ULR": "x"}}, "environment: .* did you mean FRESHCRAWL_CMS_URL"),
        ({"env": {"FRESHCRAWL_BUDGET": "lots"}}, "environment: FRESHCRAWL_BUDGET: .* a number"),
        ({"options": {"FRESHCRAWL_POLICI": "x"}}, "-s: .* did you mean FRESHCRAWL_POLICY"),
        ({"options": {"FRESHCRAWL_DEDUP": "near"}}, "-s: FRESHCRAWL_DEDUP: should be JSON"),
        ({"options": {"DOWNLOAD_DELAY": "2s"}}, "-s: DOWNLOAD_DELAY: should be a number"),
    ],
)
def test_a_mistake_says_where_it_was_made(configure, given, message):
    with pytest.raises(ConfigError, match=message):
        configure(**given)
