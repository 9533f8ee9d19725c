import ast
import re
from importlib.resources import files
from string import Formatter

import pytest

from freshcrawl.dedup.verdict import VerdictKind
from freshcrawl.frontier.page import Outcome, PageKind
from freshcrawl.monitor.health import ProblemCode
from freshcrawl.monitor.report import SourceState
from freshcrawl.web.console.localizer import Language, Localizer, in_chinese, texts
from freshcrawl.web.console.tasks import TaskKind, TaskStatus

ENGLISH, CHINESE = texts(Language.EN), texts(Language.ZH)


def names_in(text):
    plural = text[-1] if isinstance(text, list) else text
    return {name for _, name, _, _ in Formatter().parse(plural) if name}


def test_both_languages_have_the_same_texts_and_values():
    assert ENGLISH.keys() == CHINESE.keys()
    for key in ENGLISH.keys() - {"time.day"}:
        assert names_in(ENGLISH[key]) == names_in(CHINESE[key]), key


def test_every_code_and_every_key_in_a_template_has_a_text():
    codes = {
        "finding": ProblemCode,
        "advice": ProblemCode,
        "state": SourceState,
        "verdict": VerdictKind,
    }
    codes |= {"outcome": Outcome, "kind": PageKind, "task": TaskKind, "status": TaskStatus}
    keys = {f"{table}.{code}" for table, members in codes.items() for code in members}
    for template in (files("freshcrawl.web.console") / "templates").iterdir():
        for call in re.findall(r'\bt\("[^)]*', template.read_text("utf-8")):
            keys.update(re.findall(r'(?<!=)"([a-z]+\.[a-z_]+)"(?! ~)', call))
    assert len(keys) > 200 and keys <= ENGLISH.keys()


def test_values_in_a_text_are_escaped():
    words = Localizer(Language.EN, None, 0)
    assert words("preview.missed", key="`<b>`") == (
        "The selector <code>extract.`&lt;b&gt;`</code> matched nothing."
    )


@pytest.mark.parametrize(
    ("header", "language"),
    [("zh-CN,zh;q=0.9,en;q=0.8", "zh"), ("en;q=0.5, ZH", "zh"), ("de,en;q=0.7,zh;q=0.3", "en")],
)
def test_the_browsers_first_wish_is_granted(header, language):
    assert Language.preferred(header) == language
    assert Language.preferred("zh;q=0") == Language.preferred("") == "en"


def phrases_in(module):
    """Yield the runs of words in a module's strings, less its docstrings and its log lines."""
    tree = ast.parse((files("freshcrawl") / module).read_text("utf-8"))
    statements = [node for node in ast.walk(tree) if isinstance(node, ast.Expr)]
    unshown = [each for each in statements if ast.unparse(each).startswith(("'", '"', "logger."))]
    skipped = {node for each in unshown for node in ast.walk(each)}
    for node in set(ast.walk(tree)) - skipped:
        if isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield from re.findall(r"\b[a-z]+(?: [a-z]+){2,}", node.value)


@pytest.mark.parametrize(
    "module",
    [
        "cms/hearing.py",
        "cms/upkeep/review.py",
        "cms/upkeep/sweep.py",
        "cms/catalog/indexer.py",
        "cms/catalog/inquiry.py",
        "dedup/likeness.py",
    ],
)
def test_no_reason_is_added_or_reworded_without_its_chinese(module):
    known = (files("freshcrawl.web.console") / "texts" / "messages.zh.toml").read_text("utf-8")
    phrases = set(phrases_in(module)) - {"no other article matches it"}  # only /api/check says it
    assert phrases and [phrase for phrase in phrases if phrase not in known] == []


def test_the_reasons_for_due_times_read_in_chinese(operator):
    links = operator.get("/schedule?source=harbour-post&lang=zh").select("a.address")
    for path in ["/schedule?url=harbour-post.example/", *(a.get("href") for a in links)]:
        [reason] = operator.get(path).texts("p.padded")
        assert re.findall("[A-Za-z]+", reason) == ["default"], reason


def test_what_has_no_translation_stays_readable():
    assert in_chinese("HTTP 418; a new phrase") == "HTTP 418; a new phrase"
