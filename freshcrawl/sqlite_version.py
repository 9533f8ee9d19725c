"""The oldest SQLite that freshcrawl works with. Python uses the system's, which may be older."""

import sqlite3

from freshcrawl.errors import ConfigError
from freshcrawl.messages import Template

_OLDEST = (3, 26)  # which brought pragma_table_xinfo, and which RHEL 8 and its relatives have
_TOO_OLD = Template(
    "sqlite_too_old",
    "This Python has SQLite {found}, and freshcrawl needs {needed} or later; install a Python that "
    "brings its own, as `conda create -n freshcrawl -c conda-forge python=3.12` does, "
    "and install freshcrawl with that one",
)


def check_sqlite_version() -> None:
    if sqlite3.sqlite_version_info < _OLDEST:
        needed = ".".join(map(str, _OLDEST))
        raise ConfigError(_TOO_OLD(found=sqlite3.sqlite_version, needed=needed))
