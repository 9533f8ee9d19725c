"""A command's argument parser, whose help and errors are in the user's language."""

import argparse
import re
from typing import NoReturn

from scrapy.cmdline import ScrapyArgumentParser
from scrapy.commands import ScrapyCommand, ScrapyHelpFormatter

from freshcrawl.messages import Template
from freshcrawl.messages.translation import Language, read_as, translate_plain
from freshcrawl.terminal import language, warn, width_of, worded, wrapped

_ERROR = Template("usage.error", "{program}: error: {problem}")
_DESCRIPTION = Template("usage.description", "{first}. {rest}")
# These repeat the English of argparse and of Scrapy, by which they are recognised.
_ERRORS = (
    Template("usage.required", "the following arguments are required: {names}"),
    Template("usage.one_of", "one of the arguments {names} is required"),
    Template("usage.needs_value", "argument {name}: expected one argument"),
    Template("usage.needs_values", "argument {name}: expected at least one argument"),
    Template("usage.takes_no_value", "argument {name}: ignored explicit argument {value}"),
    Template("usage.choice", "argument {name}: invalid choice: {value} (choose from {choices})"),
    Template("usage.not_integer", "argument {name}: invalid int value: {value}"),
    Template("usage.not_number", "argument {name}: invalid float value: {value}"),
    Template("usage.conflict", "argument {name}: not allowed with argument {other}"),
    Template("usage.ambiguous", "ambiguous option: {name} could match {names}"),
    Template("usage.bad_pair", "Invalid {name} value, use {example}"),
)
_HEADINGS = (
    Template("usage.usage", "Usage"),
    Template("usage.positional", "Positional Arguments"),
    Template("usage.options", "Options"),
    Template("usage.global", "Global Options"),
)
_UNDERLINED = re.compile(r"^(.+)\n([=-])\2+$", re.MULTILINE)


class _WideFormatter(ScrapyHelpFormatter):
    def _split_lines(self, text: str, width: int) -> list[str]:
        return wrapped(text, width)

    def _fill_text(self, text: str, width: int, indent: str) -> str:
        return "\n".join(indent + line for line in wrapped(text, width - len(indent)))


class CommandParser(ScrapyArgumentParser):
    def __init__(self, name: str, command: ScrapyCommand) -> None:
        super().__init__(
            prog="freshcrawl",
            usage=f"freshcrawl {name} {command.syntax()}",
            description=command.long_desc(),
            formatter_class=ScrapyHelpFormatter,
            conflict_handler="resolve",
        )
        command.add_options(self)

    def help_texts(self) -> list[str]:
        """Return the English texts that its help shows, for the catalog."""
        texts = (*self._description_parts(), *(action.help for action in self._actions))
        return [text for text in texts if text and text != argparse.SUPPRESS]

    def format_help(self) -> str:
        if language() is Language.EN:
            return super().format_help()
        self.formatter_class = _WideFormatter
        first, rest = (translate_plain(part, language()) for part in self._description_parts())
        self.description = worded(_DESCRIPTION(first=first, rest=rest))
        for action in self._actions:
            action.help = action.help and translate_plain(action.help, language())
        return _UNDERLINED.sub(_heading, super().format_help())

    def _description_parts(self) -> tuple[str, str]:
        """The first sentence is also the command's line in the list, and is translated once."""
        first, _, rest = (self.description or "").partition(". ")
        return first.removesuffix("."), rest

    def error(self, message: str) -> NoReturn:
        warn(_UNDERLINED.sub(_heading, self.format_usage()).removesuffix("\n"))
        warn(_ERROR(program=self.prog, problem=read_as(message, _ERRORS)))
        self.exit(2)


def command_line(name: str, command: ScrapyCommand) -> str:
    """Return a command's line in the list of commands."""
    return f"  {name:<13} {translate_plain(command.short_desc(), language())}"


def _heading(found: re.Match[str]) -> str:
    title = worded(read_as(found[1], _HEADINGS))
    return f"{title}\n{found[2] * width_of(title)}"
