"""Every template has a code of its own and a Chinese translation that fits it."""

import ast
import re
from collections import Counter
from string import Formatter

from freshcrawl.messages import Template, stored_templates
from freshcrawl.messages.translation import Language, wording
from freshcrawl.web.console.texts import TEXTS
from tests.messages import catalog

TEMPLATES = catalog.templates_in_source()


def placeholders(text):
    return {tuple(field[1:]) for field in Formatter().parse(text) if field[1] is not None}


def test_the_search_of_the_source_finds_the_templates_that_the_product_has():
    assert {*stored_templates().values(), *TEXTS.values()} < set(TEMPLATES)


def test_no_template_is_made_inside_a_function_where_the_catalog_would_miss_it():
    for path, module in catalog.modules_with_templates():
        made = [node for node in ast.walk(module) if catalog.makes_template(node)]
        if path.name not in ("relay.py", "translation.py"):  # another process's, and the help's
            assert len(made) == len(list(catalog.templates_in(module))), path


def test_no_two_templates_share_a_code():
    assert [code for code, n in Counter(each.code for each in TEMPLATES).items() if n > 1] == []


def test_every_template_has_chinese_and_the_catalog_has_nothing_else():
    """If this fails, run `make messages` and translate what it lists."""
    entries = [entry for entry in catalog.read_catalog() if entry.id]
    done = {
        (entry.context, catalog.first_form(entry.id))
        for entry in entries
        if catalog.first_form(entry.string) and not entry.fuzzy
    }
    assert done == {(template.code, template.english) for template in TEMPLATES}
    assert len(entries) == len(done)


def test_the_chinese_has_the_placeholders_of_the_english():
    for template in TEMPLATES:
        wanted = placeholders(template.plural or template.english)
        assert placeholders(wording(template, Language.ZH)) == wanted, template.code
        in_log = (re.findall(r"%[sdr]", wording(template, each)) for each in Language)
        assert next(in_log) == next(in_log), template.code
        assert placeholders(template.english) <= wanted, template.code


def test_no_translation_is_a_copy_of_an_english_sentence():
    for template in TEMPLATES:
        if re.search(r"\b[a-z]+ [a-z]+\b", template.english):
            assert re.search("[\u4e00-\u9fff]", wording(template, Language.ZH)), template.code


def test_an_update_adds_new_templates_and_marks_reworded_ones_for_checking():
    source = [
        Template("captcha", "the site wants a captcha"),
        Template("page_moved", "it moved to {url}"),
        Template("brand_new", "1 thing", "{n} things"),
    ]
    entries = list(catalog.updated(catalog.read_catalog(), source))[1:]
    assert [(entry.context, entry.string, entry.fuzzy) for entry in entries] == [
        ("captcha", "网站返回了验证码或人机验证", True),
        ("page_moved", "已迁移至 {url}", False),
        ("brand_new", ("",), False),
    ]
