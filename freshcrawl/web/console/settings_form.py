"""The CMS's settings as a form's fields, and saving settings into freshcrawl.toml."""

import re
import shutil
import tempfile
import threading
import tomllib
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Self
from unicodedata import normalize
from urllib.parse import quote

import tomlkit
from scrapy.settings import BaseSettings
from tomlkit.exceptions import TOMLKitError

from freshcrawl.config.config import Config
from freshcrawl.config.layers import (
    SETTINGS_FILE,
    is_overridden,
    key_in_file,
    read_settings_file,
    with_file,
)
from freshcrawl.database.address import CMS_SETTING, Dialect
from freshcrawl.database.site_url import SiteKind
from freshcrawl.errors import ConfigError
from freshcrawl.messages import Template, located
from freshcrawl.textfiles import read_text

PROFILE, _PREFIX, _ROOT = "FRESHCRAWL_CMS_PROFILE", "FRESHCRAWL_CMS_PREFIX", "FRESHCRAWL_CMS_ROOT"
_SITE_URL = "FRESHCRAWL_SITE_URL"
CMS_SETTINGS = (CMS_SETTING, PROFILE, _PREFIX, _ROOT, _SITE_URL)

Changes = Mapping[str, str | list[str]]
"""New values by the settings' names. An empty one removes its key."""

_NEEDS = {
    "database": Template("form_needs_database", "give the name of the database"),
    "address": Template(
        "form_needs_address", "give the site's address, like https://blog.example/"
    ),
    "login": Template("form_needs_login", "give the user and the application password"),
    "profile": Template("form_needs_profile", "give the path of the profile's file"),
    "server": Template(
        "form_needs_server", "the database's server looks like 127.0.0.1 or db.example:3306"
    ),
}
_NO_LOGIN_HERE = Template(
    "form_login_in_address", "put the user and the password in their own fields, not in the address"
)
_PLAIN_HTTP = Template(
    "form_plain_http",
    "over http:// anyone on the network can read the password; use https://, or tick the box that "
    "allows this",
)
_CANNOT_EDIT = Template("settings_not_editable", "cannot be edited here ({error}); edit it by hand")
_NOT_WRITTEN = Template(
    "settings_not_written", "cannot be written ({cause}); let freshcrawl's user write in its folder"
)

_writing = threading.Lock()


class Access(StrEnum):
    """How the CMS is reached."""

    NONE = "none"  # freshcrawl's own table in the data folder
    DATABASE = "database"
    API = "api"
    SCRIPT = "script"


@dataclass(frozen=True)
class CmsForm:
    """What the form holds. `profile` is a built-in one, or empty if `profile_file` names it."""

    access: Access = Access.NONE
    profile: str = ""
    profile_file: str = ""
    dialect: Dialect = Dialect.MYSQL
    server: str = "127.0.0.1"
    database: str = ""
    prefix: str = ""
    root: str = ""
    site_url: str = ""
    address: str = ""
    allow_http: bool = False
    user: str = ""
    password: str = field(default="", repr=False)
    query: str = field(default="", repr=False)
    """The saved URL's options, which have no fields and may hold a secret."""

    @classmethod
    def of(cls, config: Config, built_in: set[str]) -> Self:
        """Return the form of the saved settings. Raises ConfigError for a malformed URL."""
        if not config.cms_url:
            return cls()
        cms = config.cms
        name = cms.profile.strip().lower()
        profile, file = (name, "") if name in built_in else ("", cms.profile)
        query = config.cms_url.rpartition("@")[2].partition("?")[2]
        if site := cms.site:
            return cls(
                Access.API if site.kind is SiteKind.WORDPRESS else Access.SCRIPT,
                profile,
                file,
                site_url=config.site_url or "",
                address=str(site),
                allow_http=site.is_exposed,
                user=site.user,
                password=site.secret,
                query=re.sub(r"(?:^|&)allow_http=[^&]*", "", query).strip("&"),
            )
        url = cms.address
        host = f"[{url.host}]" if ":" in url.host else url.host
        return cls(
            Access.DATABASE,
            profile,
            file,
            url.dialect,
            server=f"{host}:{url.port}" if url.port else host,
            database=url.database,
            prefix=cms.prefix or "",
            root=str(cms.root or ""),
            site_url=config.site_url or "",
            user=url.user,
            password=url.password,
            query=query,
        )

    @property
    def choice(self) -> str:
        return f"{self.access}:{self.profile}"

    @property
    def place(self) -> tuple[str, ...]:
        """Where it connects to. A saved password or option is never sent to another place."""
        if self.access is Access.DATABASE:
            return self.access, self.dialect, self.server
        return self.access, self.address

    def changes(self) -> Changes:
        """Return the settings that the form stands for. Raises ConfigError."""
        if self.access is Access.NONE:
            return {CMS_SETTING: "", PROFILE: "article", _PREFIX: "", _ROOT: ""}
        is_database = self.access is Access.DATABASE
        _require(self.profile or self.profile_file, "profile")
        return {
            CMS_SETTING: self._database_url() if is_database else self._site_url(),
            PROFILE: self.profile or self.profile_file,
            _PREFIX: self.prefix if is_database else "",
            _ROOT: self.root if self.profile == "shipsay" else "",
            _SITE_URL: self.site_url,
        }

    def _login(self) -> str:
        password = f":{quote(self.password, safe='')}" if self.password else ""
        if self.access is Access.SCRIPT and self.user:
            password = password or ":"  # a lone name would be read as the secret
        return f"{quote(self.user, safe='')}{password}@" if self.user or password else ""

    def _database_url(self) -> str:
        _require(self.database, "database")
        if self.dialect is Dialect.SQLITE:
            return f"sqlite:///{self.database}"
        server = normalize("NFKC", self.server)
        _require(re.fullmatch(r"[\w.:\[\]-]+", server) or (self.query and not server), "server")
        place = f"{server}/{quote(self.database, safe='')}{self.query and '?'}{self.query}"
        return f"{self.dialect}://{self._login()}{place}"

    def _site_url(self) -> str:
        address = normalize("NFKC", self.address).partition("#")[0]
        found = re.fullmatch(r"(?i)(?:(https?)://)?([^/?\s]+)(\S*)", address)
        _require(found and "://" not in found[2] + found[3][:2], "address")
        assert found
        scheme, host, rest = (found[1] or "https").lower(), found[2], found[3] or "/"
        if "@" in host:
            raise ConfigError(_NO_LOGIN_HERE())
        is_local = re.fullmatch(r"(localhost|127[\d.]+|\[::1\])(:\d+)?", host)
        if scheme == "http" and not (is_local or self.allow_http):
            raise ConfigError(_PLAIN_HTTP())
        path, _, query = rest.replace("@", "%40").partition("?")
        if self.access is Access.API:
            _require(self.user and self.password, "login")
            query = ""  # as of a page of the back office, whose address was pasted
        options = "&".join(filter(None, [query, self.query, "allow_http=true" * self.allow_http]))
        kind = SiteKind.WORDPRESS if self.access is Access.API else SiteKind.FORM
        return f"{kind}+{scheme}://{self._login()}{host}{path}{options and '?'}{options}"


def _require(value: object, name: str) -> None:
    if not value:
        raise ConfigError(_NEEDS[name]())


def tried_config(settings: BaseSettings, changes: Changes) -> Config:
    """Return the configuration that saving would give. Raises ConfigError."""
    return Config.from_settings(with_file(settings, tomllib.loads(_edited(settings, changes))))


def save(settings: BaseSettings, changes: Changes) -> None:
    """Change these keys of the file, and keep the others and the comments. Raises ConfigError."""
    target = Path(SETTINGS_FILE).resolve()  # a symbolic link stays one
    with _writing:
        tried_config(settings, changes)
        try:
            with tempfile.TemporaryDirectory(prefix=".", dir=target.parent) as scratch:
                draft = Path(scratch, target.name)
                draft.touch(0o600)  # it holds passwords
                draft.write_text(_edited(settings, changes), encoding="utf-8")
                if target.exists():
                    shutil.copymode(target, draft)
                draft.replace(target)
        except OSError as error:
            raise ConfigError(located(target, _NOT_WRITTEN(cause=str(error.strerror)))) from None


def _edited(settings: BaseSettings, changes: Changes) -> str:
    read_settings_file()  # whose errors give advice
    path = Path(SETTINGS_FILE)
    try:
        document = tomlkit.parse(read_text(path) if path.exists() else "")
    except TOMLKitError as error:
        raise ConfigError(located(SETTINGS_FILE, _CANNOT_EDIT(error=str(error)))) from None
    for name, value in changes.items():
        key = key_in_file(document, name)
        if is_overridden(settings, name) or document.get(key) == value:
            continue
        if value:
            document[key] = value
        else:
            document.pop(key, None)
    return tomlkit.dumps(document)
