"""A program that was written against a release keeps working: the interface may only grow."""

import pytest

from tests.formats import interface
from tests.formats.dumps import VERSION_1, read_json
from tests.support.cms_schemas import TABLES, install

RELEASED = read_json("interface.json")


def missing(lines):
    return sorted(set(RELEASED[lines.__name__]) - set(lines))


@pytest.mark.parametrize(
    "part",
    [interface.python_names, interface.commands, interface.setting_defaults, interface.source_keys],
)
def test_every_released_name_is_still_there(part):
    assert missing(part()) == []


def test_no_released_signature_has_gained_a_required_parameter():
    known = {line.partition("(")[0] for line in RELEASED["python_names"]}
    added = set(interface.python_names()) - set(RELEASED["python_names"])
    required = [line for line in added if "(" in line and "=" not in line]
    assert [line for line in required if line.partition("(")[0] in known] == []


@pytest.mark.slow
def test_every_released_route_and_metric_is_still_served(project):
    interface.load_sqlite(project.folder)
    assert missing(interface.web(project)) == []


def test_every_released_json_key_is_still_printed(project, site, redis_server):
    interface.load_sqlite(project.folder)
    assert missing(interface.json_keys(project, site, redis_server.url)) == []


@pytest.mark.parametrize("path", sorted(VERSION_1.glob("profiles/*.toml")), ids=lambda p: p.stem)
def test_a_users_copy_of_a_released_profile_still_publishes(path, project, mariadb_url):
    if path.stem in TABLES:
        install(mariadb_url, path.stem)
    project.env |= {"FRESHCRAWL_CMS_URL": mariadb_url, "FRESHCRAWL_CMS_PROFILE": path}
    line = '{"title": "Bridge reopens", "content": "The river bridge reopens on Monday."}'
    project.write("lines.jsonl", line)
    verdicts = [project.json("publish", "lines.jsonl")["verdict"] for _ in range(2)]
    assert verdicts == ["new", "duplicate"]
