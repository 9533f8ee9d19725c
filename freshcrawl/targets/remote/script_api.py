"""Requests to a publishing script, and what its answers mean."""

import html
import re
from collections.abc import Iterable, Mapping
from http import HTTPStatus
from urllib.parse import unquote, urlencode

from freshcrawl.errors import ConfigError
from freshcrawl.messages import Template, message_of, reasons
from freshcrawl.targets.remote.client import (
    Answer,
    NotProcessed,
    SiteClient,
    TemporaryFailure,
    retry_after,
)
from freshcrawl.targets.remote.script_profile import ScriptProfile, ScriptRequest, fill

# The web server gives these before any script has run.
_MOVED = (HTTPStatus.MOVED_PERMANENTLY, HTTPStatus.TEMPORARY_REDIRECT, 308)
_DENIED = (HTTPStatus.UNAUTHORIZED, HTTPStatus.METHOD_NOT_ALLOWED)
# The status alone proves nothing: a script that loads wp-blog-header.php works, and answers 404.
_MISSING_PAGE = re.compile(r"\b404\b|not found|no input file", re.IGNORECASE)
_JSON_ESCAPES = re.compile(r"(?:\\u[0-9a-fA-F]{4})+")
_LEAST_QUERY_SECRET = 5  # shorter values, as in action=save, are left in quoted answers

_NO_SECRET = Template(
    "no_script_secret",
    "FRESHCRAWL_CMS_URL: the script's profile needs a secret; write form+https://{login}@HOST/SCRIPT",
)
_NOT_LET_IN = Template(
    "script_denied",
    "The publishing script {site} does not let freshcrawl in ({answer}); "
    "check the address and the secret in FRESHCRAWL_CMS_URL, and FRESHCRAWL_CMS_PROFILE",
)


class ScriptDenied(ConfigError):
    """The script has stored nothing, and would store no other article."""


class ScriptApi:
    """Makes the requests that a profile describes."""

    def __init__(self, client: SiteClient, profile: ScriptProfile) -> None:
        self._client = client
        self._profile = profile
        self.last_link: str | None = None
        """The address that the answer to the last confirmed post gave."""
        site = client.site
        self._login = {"user": site.user, "secret": site.secret}
        client.hide(value for _, value in site.query if len(value) >= _LEAST_QUERY_SECRET)
        # The secret may also be in the URL's query, where other collectors keep it.
        for name, value in site.query:
            if "{secret}" in (profile.query.get(name), profile.fields.get(name)):
                self._login["secret"] = site.secret or value
                client.hide([value])
        first = profile.login or profile
        if any(first.uses(name) and not value for name, value in self._login.items()):
            raise ConfigError(
                _NO_SECRET(login="USER:PASSWORD" if first.uses("user") else ":SECRET")
            )

    def probe(self) -> None:
        """Log in, and raise unless the script answers as it should. This writes nothing."""
        if login := self._profile.login:
            answer, text = self._ask(login)
            if (found := login.pattern.search(text)) is None:
                raise self._denied(answer, text)
            self._login["token"] = found["token"]
            self._client.hide([found["token"]])
        if probe := self._profile.probe:
            answer, text = self._ask(probe)
            if not _has_any(text, probe.success):
                raise self._denied(answer, text)
        elif not login:
            self._client.retrying(self._client.connect)

    def categories(self) -> dict[str, str] | None:
        """Return each category's name with what {category} sends, or None if no list is given."""
        if (request := self._profile.categories) is None:
            return None
        found = [each.groupdict() for each in request.pattern.matches(self._ask(request)[1])]
        names = (html.unescape(unquote(each["name"].replace("+", "%20"))) for each in found)
        return {name: each.get("id") or name for name, each in zip(names, found, strict=True)}

    def post(self, values: Mapping[str, str]) -> str | None:
        """Post an article once. Return None if the script confirms it, or else what happened.

        Raises FreshcrawlError only if the script has certainly not stored it.
        """
        profile = self._profile
        try:
            answer, text = self._client.retrying(lambda: self._send(profile, values), NotProcessed)
        except TemporaryFailure as failure:
            return reasons.UNCONFIRMED(answer=message_of(failure))
        words = text
        for name in ("content", "title"):  # an answer may repeat them, and they may have any word
            words = words.replace(values[name], " ")
        has_failed, is_stored = _has_any(words, profile.failure), _has_any(words, profile.success)
        if is_stored:
            if not has_failed and answer.status < HTTPStatus.INTERNAL_SERVER_ERROR:
                found = profile.link.search(words) if profile.link else None
                self.last_link = found["url"].replace("\\/", "/") if found else None
                return None
        elif has_failed:
            return reasons.SCRIPT_REFUSED(answer=self._said(answer, text))
        elif (
            answer.status in _DENIED
            or (answer.status == HTTPStatus.NOT_FOUND and _MISSING_PAGE.search(words))
            or _has_any(words, profile.denied)
        ):
            raise self._denied(answer, text)
        return reasons.UNCONFIRMED(answer=self._said(answer, text))

    def _ask(self, request: ScriptRequest) -> tuple[Answer, str]:
        """Send a request that may be repeated."""

        def attempt() -> tuple[Answer, str]:
            answer, text = self._send(request, {})
            if _has_any(text, self._profile.denied):
                raise self._denied(answer, text)
            # WordPress's wp_die() answers 500 whatever it says.
            is_expected = _has_any(text, getattr(request, "success", ()))
            if answer.status >= HTTPStatus.INTERNAL_SERVER_ERROR and not is_expected:
                raise TemporaryFailure(self._said(answer, text), retry_after(answer))
            return answer, text

        return self._client.retrying(attempt)

    def _send(self, request: ScriptRequest, values: Mapping[str, str]) -> tuple[Answer, str]:
        site, encoding = self._client.site, self._profile.encoding
        values = {**values, **self._login}
        query, form = (
            urlencode(fields, encoding=encoding, errors="xmlcharrefreplace")
            for fields in (
                dict(site.query) | fill(request.query, values),
                fill(request.fields, values),
            )
        )
        headers = {"Content-Type": f"application/x-www-form-urlencoded; charset={encoding}"}
        for name, value in fill(request.headers, values).items():
            headers[name] = " ".join(value.split()).encode().decode("latin-1")
        # On a connection that has been idle, a failure would not show whether the script ran.
        self._client.close()
        target = f"{site.path}?{query}" if query else site.path
        answer = self._client.send("POST", target, form.encode(), headers)
        if answer.status in _MOVED:
            raise self._client.redirect_error(answer)
        return answer, _text_of(answer.body, encoding)

    def _said(self, answer: Answer, text: str) -> str:
        return reasons.ANSWERED(status=answer.status, words=self._client.quoted(text))

    def _denied(self, answer: Answer, text: str) -> ScriptDenied:
        site = str(self._client.site)
        return ScriptDenied(_NOT_LET_IN(site=site, answer=self._said(answer, text)))


def _text_of(body: bytes, encoding: str) -> str:
    """Decode an answer. A script's own words are often not in the encoding of its site."""
    try:
        text = body.decode()
    except UnicodeDecodeError:
        text = body.decode("gb18030" if encoding == "utf-8" else encoding, errors="replace")
    # PHP's json_encode() escapes Chinese.
    return _JSON_ESCAPES.sub(
        lambda found: bytes.fromhex(found[0].replace("\\u", "")).decode("utf-16-be", "replace"),
        text,
    )


def _has_any(text: str, words: Iterable[str]) -> bool:
    return any(each in text for each in words)
