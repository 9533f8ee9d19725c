"""Requests to WordPress's REST API, and what its errors mean."""

import base64
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from http import HTTPStatus
from typing import Any
from urllib.parse import urlencode

from freshcrawl.database.errors import RefusedValue
from freshcrawl.errors import ConfigError
from freshcrawl.messages import Template, reasons
from freshcrawl.targets.remote.client import Answer, SiteClient, TemporaryFailure, retry_after
from freshcrawl.targets.remote.outbox import Json

PAGE = 100  # the most that WordPress gives in one answer
# Pages overlap by this much, so that an item deleted between two requests makes us skip no other.
_OVERLAP = 5
# Themes and plugins may print a byte-order mark or PHP's warnings before the JSON.
_JSON_START = re.compile(r'\[\{"|\{"|\[\]\s*\Z')

_NOT_THE_API = Template(
    "not_wordpress_api",
    "{site} does not answer as WordPress's REST API does ({answer}); check the address, and "
    "that no plugin or firewall blocks index.php?rest_route=",
)
# WordPress may give the same answer to a wrong password as to none.
_LOGIN_REFUSED = Template(
    "wordpress_login_refused",
    "WordPress at {site} refused the login ({answer}); FRESHCRAWL_CMS_URL needs the user's name "
    "and an application password from the user's profile page, not the login page's password. "
    "If it has them, have the web server pass the Authorization header to PHP "
    "(Apache: CGIPassAuth On)",
)
_REFUSED = Template("wordpress_refused", "WordPress at {site} refused a request ({answer})")


class WordPressError(RefusedValue):
    """WordPress, or a firewall before it, refused one request. `code` is WordPress's, if any."""

    def __init__(self, message: str, error: Json) -> None:
        super().__init__(message)
        self.code = str(error.get("code", ""))
        self.data = error.get("data")


@dataclass(frozen=True)
class Upload:
    name: str
    media_type: str
    data: bytes


class WordPressApi:
    """Routes are given as they follow /wp/v2/."""

    def __init__(self, client: SiteClient) -> None:
        self.client = client
        site = client.site
        login = base64.b64encode(f"{site.user}:{site.secret}".encode()).decode()
        client.hide([login])
        self._headers = {"Authorization": f"Basic {login}", "Accept": "application/json"}

    @cached_property
    def user(self) -> Json:
        """The user who is logged in."""
        try:
            user: Json = self.get("users/me", context="edit", _fields="id,username,capabilities")
        except WordPressError as error:
            raise ConfigError(*error.args) from None
        return user

    def may(self, capability: str) -> bool:
        return bool(self.user["capabilities"].get(capability))

    def get(self, route: str, **query: object) -> Any:
        return self.client.retrying(lambda: self.send("GET", route, query))[0]

    def post(self, route: str, body: Json | None, **query: object) -> Any:
        """Send a write that has the same result when it is repeated."""
        return self.client.retrying(lambda: self.send("POST", route, query, body))[0]

    def pages(self, route: str, **query: object) -> Iterator[list[Json]]:
        """Yield a collection's pages, which overlap. They lack what the user may not see."""
        query |= {"per_page": PAGE, "offset": (offset := 0)}
        while True:
            items, answer = self.client.retrying(lambda: self.send("GET", route, query))
            yield items
            total = answer.headers.get("X-WP-Total", "")
            if offset + PAGE >= int(total) if total.isdecimal() else len(items) < PAGE:
                return
            query["offset"] = offset = offset + PAGE - _OVERLAP

    def send(
        self,
        method: str,
        route: str,
        query: Mapping[str, object],
        body: Json | Upload | None = None,
    ) -> tuple[Any, Answer]:
        """Send a request once, and return the JSON of its answer. Raises TemporaryFailure."""
        headers, data = dict(self._headers), None
        if isinstance(body, Upload):
            headers["Content-Disposition"] = f'attachment; filename="{body.name}"'
            headers["Content-Type"], data = body.media_type, body.data
        elif body is not None:
            headers["Content-Type"] = "application/json"
            data = json.dumps(body, ensure_ascii=False).encode()
        # This form of a route works with every setting of permalinks.
        encoded = urlencode({"rest_route": f"/wp/v2/{route}", **query}, safe="/,")
        target = f"{self.client.site.path}index.php?{encoded}"
        answer = self.client.send(method, target, data, headers)
        text = answer.body.decode(errors="replace")
        value = _json_in(text)
        if value is None or answer.status >= HTTPStatus.MULTIPLE_CHOICES:
            raise self._error(answer, text, value if isinstance(value, dict) else {}, route)
        return value, answer

    def _error(self, answer: Answer, text: str, error: Json, route: str) -> Exception:
        status, code, site = answer.status, str(error.get("code", "")), str(self.client.site)
        words = self.client.quoted(f"{code}: {error.get('message')}" if code else text)
        said = reasons.ANSWERED(status=status, words=words)
        is_first = route == "users/me"
        if status in range(300, 400):
            return self.client.redirect_error(answer)
        if status == HTTPStatus.UNAUTHORIZED:
            return ConfigError(_LOGIN_REFUSED(site=site, answer=said))
        # WordPress answers 500 to a file whose type it does not allow.
        is_failing = status >= HTTPStatus.INTERNAL_SERVER_ERROR and "rest_upload" not in code
        is_cut = status < HTTPStatus.MULTIPLE_CHOICES and (not is_first or text[:1] in "{")
        if is_failing or is_cut or status == HTTPStatus.REQUEST_TIMEOUT:
            return TemporaryFailure(said, retry_after(answer))
        if is_first:
            return ConfigError(_NOT_THE_API(site=site, answer=said))
        return WordPressError(_REFUSED(site=site, answer=said), error)


def _json_in(text: str) -> Any:
    """Return the object or the list in an answer, or None."""
    start = _JSON_START.search(text)
    if start is None or "<html" in text[: start.start()].lower():
        return None
    try:
        return json.JSONDecoder().raw_decode(text, start.start())[0]
    except ValueError:
        return None
