"""The page of settings: the CMS and the alerts."""

import secrets
import time
from collections import OrderedDict
from dataclasses import replace
from typing import Any

from starlette.responses import Response

from freshcrawl.alerts.destinations import Destination, mail_url, signed
from freshcrawl.alerts.notifier import Notifier, destinations, failed_sends
from freshcrawl.config.config import Config
from freshcrawl.config.layers import is_overridden, origin
from freshcrawl.database.address import CMS_SETTING, Dialect
from freshcrawl.errors import ConfigError, FreshcrawlError
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.separate_catalog import OtherCatalogError
from freshcrawl.messages import message_of
from freshcrawl.messages.translation import Language
from freshcrawl.targets.probe import check_target
from freshcrawl.targets.remote.script_profile import built_in_script_profiles
from freshcrawl.targets.sql.checks import Level
from freshcrawl.targets.sql.profile import built_in_profiles
from freshcrawl.web.console import settings_form
from freshcrawl.web.console.context import ConsoleRequest
from freshcrawl.web.console.settings_form import CMS_SETTINGS, Access, Changes, CmsForm

_ALERTS = "FRESHCRAWL_ALERTS"
_DIGEST, _LANGUAGE = f"{_ALERTS}_DIGEST", f"{_ALERTS}_LANGUAGE"
_PLAIN_FIELDS = (
    "profile_file",
    "server",
    "database",
    "prefix",
    "root",
    "site_url",
    "address",
    "user",
)
_KEPT_PASSWORDS = 50

# A typed password outlasts a test or a refusal here, and the page holds only its key.
_typed_passwords: OrderedDict[str, str] = OrderedDict()


def show_settings(request: ConsoleRequest) -> Response:
    return _render(request)


def _render(request: ConsoleRequest, status: int = 200, **values: Any) -> Response:
    service = request.console.service
    saved, error = _saved_form(service.config)
    defaults: dict[str, Any] = {
        "form": saved,
        "form_name": "cms" if error else "",
        "error": error,
        "checks": [],
        "sent": [],
        "password_key": "",
    }
    return request.render(
        "settings.html",
        status,
        config=service.config,
        choices=_choices(),
        destinations=destinations(service.config),
        crawls=request.http.app.state.supervisor is not None,
        server_time=time.strftime("%H:%M"),
        overridden={
            name: origin(service.settings, name)
            for name in (*CMS_SETTINGS, _ALERTS, _DIGEST, _LANGUAGE)
            if is_overridden(service.settings, name)
        },
        **server_state(request) | defaults | values,
    )


def _choices() -> dict[Access, list[str]]:
    """Return the profiles for each way of reaching a CMS. The empty one is the user's own."""
    databases = sorted([*built_in_profiles(), "shipsay"], key=lambda name: name == "article")
    return {
        Access.DATABASE: [*databases, ""],
        Access.API: ["wordpress"],
        Access.SCRIPT: [*built_in_script_profiles(), ""],
    }


def _saved_form(config: Config) -> tuple[CmsForm, str | None]:
    try:
        return CmsForm.of(config, {name for each in _choices().values() for name in each}), None
    except ConfigError as error:
        return CmsForm(Access.DATABASE, "wordpress"), message_of(error)


def _typed_password(request: ConsoleRequest) -> tuple[str, str]:
    """Return the password that was typed now or before, and the key under which it is kept."""
    key = request.text("password_key")
    if password := request.params.get("password", ""):
        _typed_passwords[key := secrets.token_urlsafe()] = password
        if len(_typed_passwords) > _KEPT_PASSWORDS:
            _typed_passwords.popitem(last=False)
    password = _typed_passwords.get(key, "")
    return password, key if password else ""


def _typed_form(request: ConsoleRequest, password: str) -> CmsForm:
    saved, _ = _saved_form(request.config)
    if is_overridden(request.console.service.settings, CMS_SETTING):
        return saved
    access, _, profile = request.text("cms").partition(":")
    plain: dict[str, Any] = {name: request.text(name) for name in _PLAIN_FIELDS}
    form = CmsForm(
        Access(access) if access in tuple(Access) else Access.NONE,
        profile,
        dialect=request.choice("dialect", Dialect) or Dialect.MYSQL,
        allow_http=bool(request.text("allow_http")),
        password=password,
        **plain,
    )
    if form.place != saved.place:
        return form
    kept = saved.password if form.user == saved.user else ""
    return replace(form, password=password or kept, query=saved.query)


def submit_cms(request: ConsoleRequest) -> Response:
    """Test the form's CMS, and save it if that was asked for and it passes, or is insisted on."""
    service, action = request.console.service, request.text("action")
    password, key = _typed_password(request)
    form = _typed_form(request, password)
    values = {"form": form, "form_name": "cms", "password_key": key, "error": None}
    try:
        changes = form.changes()
        config = settings_form.tried_config(service.settings, changes)
        checks = [] if action == "insist" else check_target(config.cms)
        has_failed = any(check.level is Level.ERROR for check in checks)
        if action == "test" or has_failed:
            return _render(request, 200 if action == "test" else 422, checks=checks, **values)
        if action != "insist":
            _open_catalog(config)
        _save(request, changes)
    except FreshcrawlError as error:
        if "@" in form.address + form.server:  # it may hold a password
            values["form"] = replace(form, address="", server="")
        return _render(request, 422, **values | {"error": message_of(error)})
    _typed_passwords.pop(key, None)
    return request.redirect("/settings", "cms_saved")


def _open_catalog(config: Config) -> None:
    """Give a second site a catalog of its own. The test cannot tell, as it writes nothing."""
    try:
        ArticleGate.open(config.cms, restart_seconds=0).close()
    except OtherCatalogError:
        if not config.site_catalog:
            raise
        config.site_catalog.touch()
        ArticleGate.open(config.cms, restart_seconds=0).close()


def _save(request: ConsoleRequest, changes: Changes) -> None:
    service = request.console.service
    settings_form.save(service.settings, changes)
    service.refresh()


def add_alert(request: ConsoleRequest) -> Response:
    password, key = _typed_password(request)
    is_mail = "sender" in request.params
    try:
        if is_mail:
            fields = map(request.text, ("mail_server", "recipient"))
            url = mail_url(request.text("sender"), password, *fields)
        else:
            url = signed(request.text("url"), password.strip())
        Destination(url).check()
        language = request.config.alerts_language or request.localizer.language
        urls = list(dict.fromkeys([*request.config.alerts, url]))
        _save(request, {_ALERTS: urls, _LANGUAGE: language.value})
    except ConfigError as error:
        name = "mail" if is_mail else "webhook"
        return _render(request, 422, form_name=name, error=message_of(error), password_key=key)
    _typed_passwords.pop(key, None)
    return request.redirect("/settings#alerts", "alert_added")


def remove_alert(request: ConsoleRequest) -> Response:
    kept = [each.given for each in destinations(request.config) if each.id != request.text("id")]
    _save(request, {_ALERTS: kept})
    return request.redirect("/settings#alerts", "settings_saved")


def save_alert_options(request: ConsoleRequest) -> Response:
    language = request.choice("language", Language) or request.localizer.language
    _save(request, {_DIGEST: request.text("digest"), _LANGUAGE: language.value})
    return request.redirect("/settings#alerts", "settings_saved")


def send_test(request: ConsoleRequest) -> Response:
    try:
        sent = Notifier(request.config, request.console.service.settings).send_test()
    except OSError as error:  # of the data folder
        raise FreshcrawlError(str(error)) from None
    return _render(request, sent=sent)


def server_state(request: ConsoleRequest) -> dict[str, Any]:
    """Return what the overview says about the server itself."""
    service, supervisor = request.console.service, request.http.app.state.supervisor
    problems = [service.settings_error] if service.settings_error else []
    problems += supervisor.problems() if supervisor else []
    is_default = origin(service.settings, settings_form.PROFILE) == "settings"
    return {
        "server_problems": problems + failed_sends(service.config),
        "has_no_cms": is_default and not service.config.cms_url,
    }
