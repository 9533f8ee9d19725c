"""How a command that the console runs reports to it: as events, in which messages keep their codes.

An event is one line on standard output: the record separator of RFC 7464, and then JSON.
"""

import json
import os
from enum import StrEnum
from typing import Any

from freshcrawl.messages import Message, Template

RELAY_VARIABLE = (
    "_FRESHCRAWL_RELAY"  # the console sets it in a command's environment, to its language
)
_SEPARATOR = "\x1e"  # tells an event from anything that a spider prints
_TEMPLATE_KEY = "$template"


class TaskEvent(StrEnum):
    RESULT = "result"  # what `--json` prints
    PROGRESS = "progress"  # the work done, and the work in all
    ERROR = "error"  # the message with which the command fails


def relay(event: TaskEvent, value: Any) -> bool:
    """Send an event if the console runs this process, and return whether it does."""
    if RELAY_VARIABLE not in os.environ:
        return False
    print(_SEPARATOR + json.dumps([event, _packed(value)]), flush=True)
    return True


def read_event(line: str) -> tuple[TaskEvent, Any] | None:
    """Return the event in a line of output, or None if it holds no whole event."""
    try:
        event, value = json.loads(line.partition(_SEPARATOR)[2], object_hook=_unpacked)
        return TaskEvent(event), value
    except ValueError:
        return None


def _packed(value: Any) -> Any:
    """Send each message's whole template, as the reader may not have imported its module."""
    if isinstance(value, Message):
        template = value.template
        fields = [template.code, template.english, template.plural]
        return {_TEMPLATE_KEY: fields, "args": _packed(value.arguments)}
    if isinstance(value, dict):
        return {key: _packed(each) for key, each in value.items()}
    return list(map(_packed, value)) if isinstance(value, list | tuple) else value


def _unpacked(value: dict[str, Any]) -> Any:
    return Template(*value[_TEMPLATE_KEY])(**value["args"]) if _TEMPLATE_KEY in value else value
