"""Wording messages in the reader's language, from the gettext catalogs in this package.

In a catalog a template's code is the `msgctxt` and its English is the `msgid`.
"""

import re
from collections.abc import Iterable
from enum import StrEnum
from functools import cache, lru_cache
from importlib.resources import files
from string import Formatter
from typing import NamedTuple
from zlib import crc32

from freshcrawl.messages import Message, Template, stored_templates

_MAX_NESTING = 8  # deeper than any stored sentence, and it bounds the search in hostile text


class Language(StrEnum):
    EN = "en"
    ZH = "zh"


def translate(text: str, language: Language) -> str:
    """Return a message in `language`. Whatever has no translation stays in English.

    Text with no code is translated if it reads like a stored template, because old data holds
    reasons and problems as English sentences.
    """
    if language is Language.EN:
        return text
    if not isinstance(text, Message):
        return _recognise(text, language, _MAX_NESTING).text
    arguments = {
        name: translate(value, language) if isinstance(value, str) else value
        for name, value in text.arguments.items()
    }
    return wording(text.template, language, arguments.get("n")).format(**arguments)


def plain_template(english: str) -> Template:
    """Return the template of a command's help or of a log line. Its code is made of its text."""
    return Template(
        f"help.{crc32(english.encode()):08x}", english.replace("{", "{{").replace("}", "}}")
    )


def translate_plain(english: str, language: Language) -> str:
    return wording(plain_template(english), language).format()


def read_as(sentence: str, templates: Iterable[Template]) -> str:
    """Return another library's English as the first of the templates that it fits, if any."""
    for template in templates:
        if found := _pattern(template.english).fullmatch(sentence):
            return template(**found.groupdict())
    return sentence


def wording(template: Template, language: Language, n: object = None) -> str:
    """Return a template's format string in `language`, for the number `n`."""
    if language is not Language.EN:
        translated = _catalog(language).get((template.code, template.english))
        if translated:
            return translated
    return template.plural if template.plural and n != 1 else template.english


@cache
def _catalog(language: Language) -> dict[tuple[str | None, str], str]:
    """Return the translations by code and English. Chinese has one form for every number."""
    from babel.messages.pofile import read_po  # a command that prints English never needs Babel

    with (files("freshcrawl.messages") / f"{language}.po").open("rb") as file:
        entries = [entry for entry in read_po(file) if entry.string and not entry.fuzzy]
    return {(entry.context, _first(entry.id)): _first(entry.string or "") for entry in entries}


def _first(forms: str | tuple[str, ...] | list[str]) -> str:
    return forms if isinstance(forms, str) else forms[0]


class _Recognised(NamedTuple):
    text: str  # in the reader's language
    letters: int  # how many letters of the English were translated


@lru_cache(maxsize=4096)
def _recognise(sentence: str, language: Language, nesting: int) -> _Recognised:
    """Translate a sentence by the nesting of stored templates that translates most of it."""
    best = _Recognised(sentence, 0)
    for size, pattern, template in _patterns() if nesting else ():
        if found := pattern.fullmatch(sentence):
            translated = wording(template, language)
            parts = {
                name: _recognise(part, language, nesting - 1)
                for name, part in found.groupdict().items()
            }
            own_letters = 0 if translated == template.english else size
            letters = own_letters + sum(part.letters for part in parts.values())
            if letters > best.letters:
                # A singular may leave out its 1.
                texts = {"n": "1"} | {name: part.text for name, part in parts.items()}
                best = _Recognised(_fill(translated, texts), letters)
    return best


def _fill(format_string: str, texts: dict[str, str]) -> str:
    """Put in arguments that are formatted already."""
    fields = Formatter().parse(format_string)
    return "".join(literal + (texts[name] if name else "") for literal, name, _, _ in fields)


@cache
def _patterns() -> list[tuple[int, re.Pattern[str], Template]]:
    """Return a pattern for each English form of each stored template, with its number of letters.

    The shortest come first and win a tie, so a sentence is divided at its semicolons first.
    """
    patterns = []
    for template in stored_templates().values():
        for form in filter(None, (template.english, template.plural)):
            letters = sum(sum(map(str.isalpha, part[0])) for part in Formatter().parse(form))
            patterns.append((letters, _pattern(form), template))
    return sorted(patterns, key=lambda each: each[0])


def _pattern(form: str) -> re.Pattern[str]:
    pattern = ""
    for literal, name, number_format, _ in Formatter().parse(form):
        pattern += re.escape(literal)
        if name and f"(?P<{name}>" in pattern:
            pattern += f"(?P={name})"
        elif name:
            pattern += f"(?P<{name}>{'[-0-9,.%]+' if number_format else '.*?'})"
    return re.compile(pattern)
