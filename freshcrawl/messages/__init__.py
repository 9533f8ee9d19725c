"""Private: reasons and problems, as codes with arguments.

    TOO_DEEP = Template("too_deep", "the page is nested {depth:,} levels deep")
    message = TOO_DEEP(depth=1200)

A store keeps `encode(message)`, and `translation.translate` words a message in its reader's
language. The templates of stored messages are in the modules of this package, where `decode` looks
for them. Any other template stands beside the code that uses it. After adding or changing one,
run `make messages` and write its Chinese in zh.po.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import Any, Self, TypeGuard

Argument = str | int | float  # a Message is a str, so one message may hold another

_STORED_MODULES = (".", ".reasons", ".problems", ".pages", ".fetching", ".serials", ".system")
_ENCODED_START = '{"code":'


@dataclass(frozen=True)
class Template:
    """A code and its English wording, in the syntax of `str.format`.

    `plural` is the wording for any argument `n` but 1. A released code keeps its name and its
    arguments, since stored data refers to them.
    """

    code: str
    english: str
    plural: str | None = None

    def __call__(self, **arguments: Argument) -> "Message":
        return Message(self, arguments)


class Message(str):
    """A template with its arguments.

    As a string it is the English sentence, which the logs and the public `reason` fields carry.
    Joining it to other text loses the code, so put it in another template as an argument.
    """

    template: Template
    arguments: Mapping[str, Argument]

    def __new__(cls, template: Template, arguments: Mapping[str, Argument]) -> Self:
        wording = template.plural if template.plural and arguments["n"] != 1 else template.english
        message = super().__new__(cls, wording.format(**arguments))
        message.template, message.arguments = template, arguments
        return message

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.template, self.arguments)


# Phrases that messages of every kind hold. They may be stored too.
JOINED = Template("joined", "{first}; {second}")
LISTED = Template("listed", "{first}, {second}")
LOCATED = Template("located", "{place}: {problem}")  # the place is a file, a key or a URL
SOURCE = Template("source_named", "source {name}")
DAYS = Template("days", "{n:,} day", "{n:,} days")
HOURS = Template("hours", "{n:,} hour", "{n:,} hours")
MINUTES = Template("minutes", "{n:,} minute", "{n:,} minutes")
SECONDS = Template("seconds", "{n:,} second", "{n:,} seconds")


def joined(first: str, *others: str) -> str:
    """Return the messages with semicolons between them, keeping their codes."""
    return JOINED(first=first, second=joined(*others)) if others else first


def listed(first: str, *others: str) -> str:
    """Return the messages with commas between them, keeping their codes."""
    return LISTED(first=first, second=listed(*others)) if others else first


def located(place: object, problem: str) -> Message:
    """Return `place: problem`, keeping the problem's code."""
    return LOCATED(place=place if isinstance(place, str) else str(place), problem=problem)


def message_of(error: BaseException) -> str:
    """Return the message that an error was raised with. `str(error)` may lose its code."""
    first = error.args[0] if len(error.args) == 1 else None
    return first if isinstance(first, Message) else str(error)


def codes_in(value: object) -> set[str]:
    """Return the code of a message and those of all the messages that it holds."""
    if not isinstance(value, Message):
        return set()
    return {value.template.code}.union(*map(codes_in, value.arguments.values()))


def encode(text: str) -> str:
    """Return a message as JSON for a store. Text with no code, such as a driver's, is unchanged."""
    if not _is_stored(text):
        return str(text)
    return json.dumps(_as_dict(text), ensure_ascii=False, separators=(",", ":"))


def decode(stored: str) -> str:
    """Return the message that `encode` stored, or the stored text if it has no known code."""
    if not stored.startswith(_ENCODED_START):
        return stored
    try:
        return _from_dict(json.loads(stored))
    except (AttributeError, KeyError, TypeError, ValueError):
        return stored


@cache
def stored_templates() -> dict[str, Template]:
    """Return the templates of all messages that may be stored, by their codes."""
    modules = (import_module(name, __name__) for name in _STORED_MODULES)
    values = (value for module in modules for value in vars(module).values())
    return {value.code: value for value in values if isinstance(value, Template)}


def _as_dict(message: Message) -> dict[str, Any]:
    arguments = {
        name: _as_dict(value) if _is_stored(value) else value
        for name, value in message.arguments.items()
    }
    return {"code": message.template.code, "args": arguments}


def _is_stored(value: object) -> TypeGuard[Message]:
    return isinstance(value, Message) and value.template.code in stored_templates()


def _from_dict(stored: dict[str, Any]) -> Message:
    arguments = {
        name: _from_dict(value) if isinstance(value, dict) else value
        for name, value in stored["args"].items()
    }
    return stored_templates()[stored["code"]](**arguments)
