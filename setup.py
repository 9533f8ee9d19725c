"""Builds the egg for scrapyd-deploy. Every other build is described by pyproject.toml alone."""

import runpy
import shutil
import sys
import tempfile
import tomllib
from pathlib import Path

from setuptools import Distribution, find_packages, setup
from setuptools.command.build_py import build_py

SCRAPYD_DEPLOY_COMMANDS = {"clean", "bdist_egg", "bdist_uberegg"}


class Egg(Distribution):
    def parse_config_files(self, *args, **kwargs):
        """Read none: scrapyd-deploy runs the setuptools that is installed, however old it is."""


class BuildWithSeeds(build_py):
    def run(self):
        super().run()
        folder = Path(self.build_lib, "freshcrawl", "deployed_seeds")
        folder.mkdir()
        for file in Path("seeds").glob("*.*"):
            if file.suffix.lower() in (".toml", ".txt") and file.is_file():
                shutil.copyfile(file, folder / file.name)


def build_egg(scratch):
    """Build away from the checkout, where a leftover would bring a deleted source back."""
    project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))
    setup(
        name="freshcrawl",
        version=runpy.run_path("freshcrawl/__init__.py")["__version__"],
        packages=find_packages(include=["freshcrawl*"]),
        package_data=project["tool"]["setuptools"]["package-data"],
        entry_points={"scrapy": ["settings = freshcrawl.settings"]},
        zip_safe=True,
        distclass=Egg,
        cmdclass={"build_py": BuildWithSeeds},
        options={"build": {"build_base": f"{scratch}/build"}, "egg_info": {"egg_base": scratch}},
    )


if SCRAPYD_DEPLOY_COMMANDS.intersection(sys.argv[1:]):
    with tempfile.TemporaryDirectory() as scratch:
        build_egg(scratch)
else:
    setup()
