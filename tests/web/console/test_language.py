import re
from importlib.resources import files

import pytest

from freshcrawl.dedup.verdict import VerdictKind
from freshcrawl.frontier.page import Outcome, PageKind
from freshcrawl.messages.translation import Language
from freshcrawl.monitor.report import SourceState
from freshcrawl.web.console.localizer import Localizer, preferred_language
from freshcrawl.web.console.tasks import TaskKind, TaskStatus
from freshcrawl.web.console.texts import TEXTS


def test_every_code_and_every_key_in_a_template_has_a_text():
    codes = {
        "state": SourceState,
        "verdict": VerdictKind,
    }
    codes |= {"outcome": Outcome, "kind": PageKind, "task": TaskKind, "status": TaskStatus}
    keys = {f"{table}.{code}" for table, members in codes.items() for code in members}
    for template in (files("freshcrawl.web.console") / "templates").iterdir():
        for call in re.findall(r'\bt\("[^)]*', template.read_text("utf-8")):
            keys.update(re.findall(r'(?<!=)"([a-z_]+\.[a-z_]+)"(?! ~)', call))
    assert len(keys) > 200 and keys <= TEXTS.keys()


def test_values_in_a_text_are_escaped():
    localizer = Localizer(Language.EN, None, 0)
    assert localizer("preview.missed", key="`<b>`") == (
        "The selector <code>extract.`&lt;b&gt;`</code> matched nothing."
    )


@pytest.mark.parametrize(
    ("header", "language"),
    [("zh-CN,zh;q=0.9,en;q=0.8", "zh"), ("en;q=0.5, ZH", "zh"), ("de,en;q=0.7,zh;q=0.3", "en")],
)
def test_the_language_that_the_browser_ranks_highest_is_chosen(header, language):
    assert preferred_language(header) == language
    assert preferred_language("zh;q=0") == preferred_language("") == "en"


@pytest.mark.parametrize("path", ["/articles", "/review"])
def test_the_gates_reasons_read_in_chinese(operator, path):
    reasons = operator.get(f"{path}?lang=zh").texts(".reason")
    assert reasons and not re.findall("[a-z]+", re.sub("《.+?》", "", "".join(reasons)))


def test_the_reasons_for_due_times_read_in_chinese(operator):
    links = operator.get("/schedule?source=harbour-post&lang=zh").select("a.address")
    for path in ["/schedule?url=harbour-post.example/", *(a.get("href") for a in links)]:
        [reason] = operator.get(path).texts("p.padded")
        assert re.findall("[A-Za-z]+", reason) == ["default"], reason
