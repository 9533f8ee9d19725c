"""`genspider`: Scrapy's own, with a template for an ArticleSpider."""

import argparse
import json
import shlex
import subprocess
from importlib.resources import files
from pathlib import Path

from scrapy.commands import genspider
from scrapy.spiderloader import get_spider_loader
from scrapy.utils.conf import closest_scrapy_cfg
from scrapy.utils.template import render_templatefile, string_camelcase
from w3lib.url import safe_url_string

from freshcrawl.cli.command import ProjectCommand
from freshcrawl.config.layers import SETTINGS_FILE
from freshcrawl.errors import ConfigError
from freshcrawl.messages import Template, message_of
from freshcrawl.terminal import say

_TEMPLATES = Template("genspider.templates", "Available templates:")
_WROTE_SETTINGS = Template("genspider.wrote_settings", "Wrote {file}, which says where to find it.")
_WROTE = Template("genspider.wrote", "Wrote {path}.")
_UNWRITABLE = Template("genspider.unwritable", "{path}: cannot be written ({cause})")
_NEXT = Template("genspider.next", "Next: freshcrawl crawl {name}")
_IS_OURS = Template("genspider.is_ours", "{path}: is a part of freshcrawl; choose another name")
_NAME_TAKEN = Template(
    "genspider.name_taken", 'a spider or a source file is named "{name}"; choose another name'
)
_EXISTS = Template("genspider.exists", "{path}: exists; choose another name, or add --force")
_REGISTER = Template(
    "genspider.register", "So that it is found, put this at the top of {file}:\n  {line}"
)
_NO_TEMPLATE = Template(
    "genspider.no_template", '{option}: no template is named "{name}"; --list shows them'
)
_USAGE = Template(
    "genspider.usage", "give a name and an address, like `genspider news https://news.example/`"
)


_TEMPLATE = "article"
_OUR_MODULE = "freshcrawl.spiders"
_OUR_FILES = ("base", "site", "sources")
_LOCAL_MODULE = "spiders"  # in the working folder, where there is no checkout to write in


class Command(ProjectCommand, genspider.Command):
    def syntax(self) -> str:
        return "NAME URL [options]"

    def short_desc(self) -> str:
        return "Write a spider in Python for a site"

    def add_options(self, parser: argparse.ArgumentParser) -> None:
        super().add_options(parser)
        parser.set_defaults(template=_TEMPLATE)

    def perform(self, args: list[str], opts: argparse.Namespace) -> None:
        if opts.list:
            names = {_TEMPLATE, *(file.stem for file in Path(self.templates_dir).glob("*.tmpl"))}
            say(_TEMPLATES())
            say("\n".join(f"  {name}" for name in sorted(names)))
        elif opts.dump:
            say(self._template_path("-d", opts.dump).read_text("utf-8"))
        else:
            self._write_spider(args, opts)

    def _write_spider(self, args: list[str], opts: argparse.Namespace) -> None:
        name, url = _arguments(args)
        module, (package, folder) = genspider.sanitize_module_name(name), self._spiders_package()
        path = folder / f"{module}.py"
        self._check_name_is_free(name, path, f"{package}.{module}", opts.force)
        template = self._template_path("-t", opts.template)
        try:
            folder.mkdir(parents=True, exist_ok=True)
            (folder / "__init__.py").touch()
            path.write_bytes(template.read_bytes())
            render_templatefile(path, **self._variables(module, name, url))
            say(_WROTE(path=str(path)))
            self._register(package)
        except OSError as error:
            raise ConfigError(
                _UNWRITABLE(path=str(error.filename), cause=str(error.strerror))
            ) from None
        say(_NEXT(name=name))
        if opts.edit:
            self.exitcode = subprocess.call([*shlex.split(self.settings["EDITOR"]), path])

    def _spiders_package(self) -> tuple[str, Path]:
        """Return the package for new spiders, and its folder. That is never site-packages."""
        root = Path(closest_scrapy_cfg()).parent
        package = self.settings["NEWSPIDER_MODULE"] or _LOCAL_MODULE
        folder = root.joinpath(*package.split(".")).absolute()
        if package == _OUR_MODULE and folder.resolve() != Path(str(files(package))).resolve():
            return _LOCAL_MODULE, Path(_LOCAL_MODULE).absolute()
        return package, folder

    def _check_name_is_free(self, name: str, path: Path, module: str, force: bool) -> None:
        if module in (f"{_OUR_MODULE}.{each}" for each in _OUR_FILES):
            raise ConfigError(_IS_OURS(path=str(path)))
        loader = get_spider_loader(self.settings)
        if name in loader.list() and loader.load(name).__module__ != module:
            raise ConfigError(_NAME_TAKEN(name=name))
        if path.exists() and not force:
            raise ConfigError(_EXISTS(path=str(path)))

    def _register(self, package: str) -> None:
        modules = self.settings.getlist("SPIDER_MODULES")
        if any(f"{package}.".startswith(f"{each}.") for each in modules):
            return
        line = f"SPIDER_MODULES = {json.dumps([*modules, package])}"
        if Path(SETTINGS_FILE).exists():
            say(_REGISTER(file=SETTINGS_FILE, line=line))
        else:
            Path(SETTINGS_FILE).write_text(f"{line}\n", encoding="utf-8")
            say(_WROTE_SETTINGS(file=SETTINGS_FILE))

    def _template_path(self, option: str, template: str) -> Path:
        """Look for a template as a path, then in TEMPLATES_DIR or Scrapy's folder, then in ours."""
        file = f"{template.removesuffix('.tmpl')}.tmpl"
        for folder in ("", self.templates_dir, str(files("freshcrawl") / "templates")):
            if (path := Path(folder, file)).is_file():
                return path
        raise ConfigError(_NO_TEMPLATE(option=option, name=template))

    def _variables(self, module: str, name: str, url: str) -> dict[str, str]:
        """Return the variables that Scrapy's templates use."""
        return {
            "project_name": self.settings["BOT_NAME"],
            "ProjectName": string_camelcase(self.settings["BOT_NAME"]),
            "module": module,
            "name": name,
            "url": url,
            "domain": genspider.extract_domain(url),
            "classname": "".join(map(str.capitalize, module.split("_"))) + "Spider",
        }


def _arguments(args: list[str]) -> tuple[str, str]:
    from freshcrawl.config.seeds import check_name
    from freshcrawl.config.source import start_url

    if len(args) != 2:
        raise ConfigError(_USAGE())
    check_name(args[0])
    try:
        return args[0], safe_url_string(start_url(args[1])).replace("\\", "%5C")
    except ValueError as error:
        raise ConfigError(message_of(error)) from None
