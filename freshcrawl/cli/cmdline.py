"""Finds and runs a command as `scrapy.cmdline` does, which always calls its program `scrapy`."""

import argparse
import cProfile
import inspect
import os
from importlib.metadata import entry_points

from scrapy.commands import ScrapyCommand
from scrapy.crawler import AsyncCrawlerProcess, CrawlerProcess
from scrapy.exceptions import UsageError
from scrapy.settings import Settings, default_settings
from scrapy.utils.misc import walk_modules_iter
from scrapy.utils.project import get_project_settings

from freshcrawl import __version__
from freshcrawl.cli.usage import CommandParser, command_line
from freshcrawl.messages import Template
from freshcrawl.terminal import report_error, say, warn

_UNKNOWN = Template("cmdline.unknown", "unknown command {name}; `freshcrawl -h` lists the commands")
_USAGE = Template(
    "cmdline.usage", "freshcrawl {version}\n\nUsage:\n  freshcrawl <command> [options] [args]\n"
)
_COMMANDS = Template("cmdline.commands", "Available commands:")
_MORE = Template("cmdline.more", '\nUse "freshcrawl <command> -h" to see more info about a command')
_PROFILING = Template("cmdline.profiling", "freshcrawl: writing cProfile stats to {path}")


def execute(arguments: list[str]) -> int:
    """Run the command that the arguments name, and return its exit status."""
    settings = get_project_settings()
    if "EDITOR" in os.environ:
        settings["EDITOR"] = os.environ["EDITOR"]
    commands = find_commands(settings)
    name = next((each for each in arguments if not each.startswith("-")), None)
    if name is None:
        _list_commands(commands)
        return 0
    if name not in commands:
        report_error(_UNKNOWN(name=name))
        return 2
    arguments.remove(name)
    command = commands[name]()
    settings.setdict(command.default_settings, priority="command")
    command.settings = settings
    parser = CommandParser(name, command)
    opts, args = parser.parse_known_args(arguments)
    try:
        _run(command, settings, args, opts)
    except UsageError as error:
        if str(error):
            parser.error(str(error))
        parser.print_help()
        return 2
    return command.exitcode


def find_commands(settings: Settings) -> dict[str, type[ScrapyCommand]]:
    """Return the commands by name. The project's replace those of plug-ins and of Scrapy."""
    plugins = {each.name: each.load() for each in entry_points(group="scrapy.commands")}
    return commands_in("scrapy.commands") | plugins | commands_in(settings["COMMANDS_MODULE"])


def commands_in(package: str | None) -> dict[str, type[ScrapyCommand]]:
    """Return the commands that a package defines, each by the name of its module."""
    return {
        module.__name__.rpartition(".")[2]: each
        for module in (walk_modules_iter(package) if package else ())
        for _, each in inspect.getmembers(module, inspect.isclass)
        if issubclass(each, ScrapyCommand)
        and each.__module__ == module.__name__
        and not inspect.isabstract(each)
    }


def _list_commands(commands: dict[str, type[ScrapyCommand]]) -> None:
    say(_USAGE(version=__version__))
    say(_COMMANDS())
    for name, command in sorted(commands.items()):
        say(command_line(name, command()))
    say(_MORE())


def _run(
    command: ScrapyCommand, settings: Settings, args: list[str], opts: argparse.Namespace
) -> None:
    command.process_options(args, opts)
    if command.requires_crawler_process:
        needs_twisted = settings.getbool("TWISTED_REACTOR_ENABLED") and (
            settings["TWISTED_REACTOR"] != default_settings.TWISTED_REACTOR
            or settings.getbool("FORCE_CRAWLER_PROCESS")
        )
        process_class = CrawlerProcess if needs_twisted else AsyncCrawlerProcess
        command.crawler_process = process_class(settings)
    if opts.profile:
        warn(_PROFILING(path=repr(opts.profile)))
        profile = cProfile.Profile()
        profile.runcall(command.run, args, opts)
        profile.dump_stats(opts.profile)
    else:
        command.run(args, opts)
