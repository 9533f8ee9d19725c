"""Update the Chinese catalog from the templates in the source: python -m tests.messages.catalog

A new template gets an empty translation. One whose English has changed keeps its translation,
marked fuzzy and unused until someone has checked it and removed the mark.
"""

import ast
import re
from pathlib import Path

from babel.messages.catalog import Catalog
from babel.messages.pofile import read_po, write_po
from scrapy.settings import Settings

import freshcrawl
from freshcrawl.cli.cmdline import commands_in
from freshcrawl.cli.usage import CommandParser
from freshcrawl.messages import Template
from freshcrawl.messages.translation import plain_template

PACKAGE = Path(freshcrawl.__file__).parent
CATALOG = PACKAGE / "messages" / "zh.po"
LOG_CALLS = ("logger.info", "logger.warning", "logger.error")


def modules_with_templates():
    """Yield the path and syntax tree of each module that may define templates."""
    for path in sorted(PACKAGE.rglob("*.py")):
        source = path.read_text("utf-8")
        if "freshcrawl.messages" in source or path.parent == CATALOG.parent:
            yield path, ast.parse(source)


def templates_in_source():
    """Return every template that the package defines, and those of the help and the log."""
    found = [each for _, module in modules_with_templates() for each in templates_in(module)]
    return found + [plain_template(text) for text in dict.fromkeys([*help_texts(), *log_formats()])]


def log_formats():
    """Yield the English of the log lines that a task's page may show."""
    for path in sorted(PACKAGE.rglob("*.py")):
        source = path.read_text("utf-8")
        for node in ast.walk(ast.parse(source)) if "logger." in source else ():
            is_log = isinstance(node, ast.Call) and ast.unparse(node.func) in LOG_CALLS
            text = getattr(node.args[0], "value", None) if is_log else None
            if isinstance(text, str) and re.search("[a-z]{2}", text):
                yield text


def help_texts():
    settings = Settings()
    settings.setmodule("freshcrawl.settings", "project")
    commands = commands_in("scrapy.commands") | commands_in("freshcrawl.commands")
    for name, command_class in sorted(commands.items()):
        command = command_class()
        command.settings = settings.copy()
        command.settings.setdict(command.default_settings, "command")
        yield command.short_desc()
        yield from CommandParser(name, command).help_texts()


def templates_in(module):
    """Templates are defined by a module's own statements, and their arguments are literals."""
    for statement in module.body:
        if isinstance(statement, ast.Assign | ast.AnnAssign):
            calls = [node for node in ast.walk(statement) if makes_template(node)]
            for call in sorted(calls, key=lambda call: call.lineno):
                keywords = {each.arg: ast.literal_eval(each.value) for each in call.keywords}
                yield Template(*map(ast.literal_eval, call.args), **keywords)


def makes_template(node):
    return isinstance(node, ast.Call) and ast.unparse(node.func) == "Template"


def read_catalog():
    with CATALOG.open("rb") as file:
        return read_po(file, locale="zh")


def updated(old, templates):
    """Return a catalog of the templates, with the translations that `old` has."""
    by_code = {entry.context: entry for entry in old}
    new = Catalog("zh", header_comment=old.header_comment, fuzzy=False)
    new.mime_headers = old.mime_headers
    for template in templates:
        english = (template.english, template.plural) if template.plural else template.english
        before = by_code.get(template.code)
        chinese = first_form(before.string) if before else ""
        is_doubtful = chinese and (before.fuzzy or before.id != english)
        entry = new.add(english, (chinese,) if template.plural else chinese, context=template.code)
        entry.flags = {"fuzzy"} if is_doubtful else set()
    return new


def first_form(forms):
    return forms if isinstance(forms, str) else forms[0]


def write_catalog(catalog):
    with CATALOG.open("wb") as file:
        write_po(file, catalog, width=0)


def main():
    catalog = updated(read_catalog(), templates_in_source())
    write_catalog(catalog)
    for entry in catalog:
        if entry.id and (entry.fuzzy or not first_form(entry.string)):
            print(f"{CATALOG.name}: translate {entry.context}: {entry.id}")


if __name__ == "__main__":
    main()
