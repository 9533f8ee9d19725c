"""The base classes of the project's commands."""

import argparse
import io
import logging
import sys
from abc import abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING, ClassVar

from scrapy.commands import ScrapyCommand
from scrapy.settings import Settings

from freshcrawl.config.layers import apply_layers, setting_error
from freshcrawl.errors import ConfigError, FreshcrawlError
from freshcrawl.logs import start_logging
from freshcrawl.messages import Template, message_of
from freshcrawl.messages.relay import TaskEvent, relay
from freshcrawl.terminal import interrupted, report_error, silence_closed_pipe
from freshcrawl.wording import did_you_mean

if TYPE_CHECKING:
    from freshcrawl.config.config import Config

_UNKNOWN_ARGUMENT = Template(
    "command.unknown_argument", "unknown argument {name}; -h lists the options"
)


class ProjectCommand(ScrapyCommand):
    """A command that applies freshcrawl.toml and the environment, and then calls `perform`.

    A FreshcrawlError ends the command with one line on standard error and the error's status.
    """

    requires_project = True
    requires_crawler_process = False
    settings: Settings

    @cached_property
    def config(self) -> "Config":
        from freshcrawl.config.config import Config

        return Config.from_settings(self.settings)

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        if isinstance(sys.stdout, io.TextIOWrapper):  # an emoji must not end a run on a GBK console
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            apply_layers(self.settings)
            self._check_log_level()
            self.perform(args, opts)
            sys.stdout.flush()
        except FreshcrawlError as error:
            self.fail(error)
        except KeyboardInterrupt:
            self.exitcode = interrupted()
        except BrokenPipeError:  # `scrapy` runs these commands too
            self.exitcode = silence_closed_pipe()

    @abstractmethod
    def perform(self, args: list[str], opts: argparse.Namespace) -> None:
        """Do the command's work."""

    def fail(self, error: FreshcrawlError) -> None:
        """Report `error` and set the exit status to match."""
        report_error(message_of(error))
        relay(TaskEvent.ERROR, message_of(error))
        self.exitcode = error.exit_status

    def _check_log_level(self) -> None:
        level = str(self.settings["LOG_LEVEL"]).upper()
        if level not in logging.getLevelNamesMapping():
            advice = did_you_mean(level, ["DEBUG", "INFO", "WARNING", "ERROR", "CRITICAL"])
            raise setting_error(self.settings, "LOG_LEVEL", advice)
        self.settings.set("LOG_LEVEL", level, self.settings.getpriority("LOG_LEVEL") or 0)


class ToolCommand(ProjectCommand):
    """A command with arguments of its own, described by its docstring's first line."""

    usage: ClassVar[str] = "[options]"

    def syntax(self) -> str:
        return self.usage

    def short_desc(self) -> str:
        return (self.__doc__ or "").partition("\n")[0].rstrip(".")

    def long_desc(self) -> str:
        return " ".join((self.__doc__ or "").split())

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        self.add_arguments(parser)
        super().add_options(parser)

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        """Declare the command's options and positional arguments."""

    def perform(self, args: list[str], opts: argparse.Namespace) -> None:
        # Scrapy passes on unknown arguments. Ignoring a mistyped --dry-run would change data.
        if args:
            raise ConfigError(_UNKNOWN_ARGUMENT(name=args[0]))
        start_logging(self.settings)
        self.exitcode = self.execute(opts) or 0

    @abstractmethod
    def execute(self, opts: argparse.Namespace) -> int | None:
        """Do the command's work, and return its exit status unless that is 0."""
