"""Which CMS to write to: its address, the profile and the table prefix."""

import re
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote

from freshcrawl.database.site_url import SiteKind, SiteUrl, parse_site_url
from freshcrawl.errors import ConfigError
from freshcrawl.messages import Template, joined, located, message_of

CONNECT_SECONDS = 10
# Long enough for a server to restart.
RESTART_SECONDS = 20
# The longest wait for freshcrawl's lock, or for a row that another program holds.
LOCK_SECONDS = 120
# A server drops a connection that is silent for this long, which frees the lock of a worker whose
# machine vanished without closing its socket.
ABANDON_SECONDS = 600

CMS_SETTING = "FRESHCRAWL_CMS_URL"

_NO_CATALOG = Template(
    "site_needs_catalog",
    "A CMS that is written to over HTTP needs a database for the catalog; "
    "give catalog_url, such as sqlite:///catalog.sqlite3",
)


class Dialect(StrEnum):
    """A family of databases. MariaDB counts as MySQL."""

    SQLITE = "sqlite"
    MYSQL = "mysql"
    POSTGRESQL = "postgresql"


_SCHEMES = {
    "sqlite": Dialect.SQLITE,
    "mysql": Dialect.MYSQL,
    "mariadb": Dialect.MYSQL,
    "postgres": Dialect.POSTGRESQL,
    "postgresql": Dialect.POSTGRESQL,
}
_OPTIONS = {
    Dialect.SQLITE: (),
    # `charset` is accepted because pasted addresses carry it. The connection is always utf8mb4,
    # and the server converts to each column's own charset.
    Dialect.MYSQL: ("unix_socket", "ssl_ca", "ssl_cert", "ssl_key", "charset"),
    Dialect.POSTGRESQL: ("host", "port", "sslmode", "sslrootcert", "sslcert", "sslkey", "options"),
}
_FORMS = Template(
    "database_url_forms",
    "write sqlite:///PATH, mysql://USER@HOST/DATABASE or postgresql://USER@HOST/DATABASE, with "
    "any password as USER:PASSWORD",
)
_BAD_SCHEME = Template(
    "database_url_scheme", "not the address of a SQLite, MySQL, MariaDB or PostgreSQL database"
)
_NO_FILE = Template(
    "database_url_no_file",
    "names no SQLite file; write sqlite:///relative/path or sqlite:////full/path",
)
_BAD_HOST = Template("database_url_host", "the host is not a name or an IP address")
_BAD_PORT = Template("database_url_port", "the port is not a number from 1 to 65535")
_NO_DATABASE = Template("database_url_no_database", "names no database")
_BAD_OPTION = Template("database_url_option", "has an unknown option after ?; use {options}")
_BAD_PREFIX = Template(
    "bad_table_prefix",
    "FRESHCRAWL_CMS_PREFIX: {prefix} is not a table prefix; use up to 40 letters, digits and _,"
    " as in wp_",
)
_PLACE = re.compile(
    r"(?:\[(?P<ipv6>[0-9a-fA-F:.]+)\]|(?P<host>[\w.%-]*))(?::(?P<port>[^/?]*))?"
    r"(?:/(?P<database>[^?]*))?(?:\?(?P<query>.*))?"
)


@dataclass(frozen=True)
class DatabaseUrl:
    """The parts of a database URL. For SQLite, `database` is the file's path."""

    dialect: Dialect
    database: str
    host: str = ""
    port: int | None = None
    user: str = ""
    password: str = field(default="", repr=False)
    options: tuple[tuple[str, str], ...] = ()
    setting: str = field(default=CMS_SETTING, compare=False)
    """The setting that it came from, which errors name."""

    def __str__(self) -> str:
        host = f"[{self.host}]" if ":" in self.host else self.host
        user = f"{self.user}@" if self.user else ""
        port = f":{self.port}" if self.port else ""
        return f"{self.dialect}://{user}{host}{port}/{self.database}"


class Retention(NamedTuple):
    """How many earlier versions of an article the catalog keeps, and how long it keeps a run."""

    versions: int = 10
    days: int = 30


@dataclass(frozen=True, repr=False)
class CmsConfig:
    """A CMS to write to. Making one checks the address and connects to nothing.

    `profile` is a built-in profile's name or the path of a profile file, and `prefix` replaces the
    profile's usual table prefix.
    """

    url: str
    profile: str = "article"
    prefix: str | None = None
    catalog_url: str | None = None
    """The database of the catalog, if that is not the CMS's."""
    setting: str = CMS_SETTING
    retention: Retention | None = None
    """None leaves it as the catalog has it."""
    root: Path | None = None
    """The folder under which ShipSay's chapters and covers go."""

    def __post_init__(self) -> None:
        site = self.site
        _ = site or self.address, self.catalog
        if site and not self.catalog_url:
            raise ConfigError(_NO_CATALOG())
        if site and site.kind is SiteKind.WORDPRESS:
            object.__setattr__(self, "profile", "wordpress")
        if self.prefix and not re.fullmatch(r"\w{1,40}", self.prefix, re.ASCII):
            raise ConfigError(_BAD_PREFIX(prefix=repr(self.prefix)))

    @property
    def site(self) -> SiteUrl | None:
        """The address of a CMS that is written to over HTTP. It has no database `address`."""
        return remote_site(self.url) if self.setting == CMS_SETTING else None

    @property
    def is_remote(self) -> bool:
        return self.site is not None

    @property
    def is_shipsay(self) -> bool:
        return self.profile.strip().lower() == "shipsay" and not self.is_remote

    @property
    def may_exist(self) -> bool:
        """False for a missing SQLite file, which connecting would make."""
        if self.is_remote or self.address.dialect is not Dialect.SQLITE:
            return True
        return Path(self.address.database).exists()

    @property
    def address(self) -> DatabaseUrl:
        try:
            return replace(_parse(self.url), setting=self.setting)
        except ConfigError as error:
            raise ConfigError(located(self.setting, message_of(error))) from None

    @property
    def catalog(self) -> "CmsConfig | None":
        """What a connection to the catalog's own database takes, or None if it has none."""
        if not self.catalog_url:
            return None
        catalog = CmsConfig(self.catalog_url, setting="FRESHCRAWL_CATALOG_URL")
        return None if not self.is_remote and catalog.address == self.address else catalog

    @property
    def label(self) -> str:
        """The address without its password, for messages."""
        return str(self.site or self.address)

    def __repr__(self) -> str:
        return f"CmsConfig({self.label!r}, profile={self.profile!r}, prefix={self.prefix!r})"


def remote_site(url: str) -> SiteUrl | None:
    """Return the site that FRESHCRAWL_CMS_URL names, or None if it names a database."""
    try:
        return parse_site_url(url)
    except ConfigError as error:
        raise ConfigError(located(CMS_SETTING, message_of(error))) from None


def _bad(problem: Template) -> ConfigError:
    # No part of the URL is quoted: in a malformed one, any part may be the password.
    return ConfigError(joined(problem(), _FORMS()))


def _parse(url: str) -> DatabaseUrl:
    scheme, separator, rest = url.strip().partition("://")
    dialect = _SCHEMES.get(scheme.lower().partition("+")[0])
    if not separator or dialect is None:
        raise _bad(_BAD_SCHEME)
    if dialect is not Dialect.SQLITE:
        return _parse_server(dialect, rest)
    if not rest.startswith("/") or rest in ("/", "/:memory:"):
        raise ConfigError(_NO_FILE())
    return DatabaseUrl(dialect, rest[1:])


def _parse_server(dialect: Dialect, rest: str) -> DatabaseUrl:
    # Cutting at the last @ lets a password hold @, /, ? and # as they are.
    login, _, place = rest.rpartition("@")
    user, _, password = login.partition(":")
    parts = _PLACE.fullmatch(place)
    if parts is None:
        raise _bad(_BAD_HOST)
    port = parts["port"]
    if port and not (re.fullmatch(r"[0-9]{1,5}", port) and 0 < int(port) < 2**16):
        raise _bad(_BAD_PORT)
    database = unquote(parts["database"] or "").rstrip("/")
    if not database:
        raise _bad(_NO_DATABASE)
    options = tuple(parse_qsl(parts["query"] or ""))
    if any(name not in _OPTIONS[dialect] for name, _ in options):
        raise ConfigError(_BAD_OPTION(options=", ".join(_OPTIONS[dialect])))
    host = parts["ipv6"] or unquote(parts["host"])
    number = int(port) if port else None
    return DatabaseUrl(dialect, database, host, number, unquote(user), unquote(password), options)
