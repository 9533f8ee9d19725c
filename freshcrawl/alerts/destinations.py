"""Where alerts go. A destination's URL is a secret, so only its label is ever shown or logged."""

import hashlib
import logging
import re
from dataclasses import dataclass, field
from typing import TYPE_CHECKING
from urllib.parse import quote, unquote, urlencode

from freshcrawl.errors import ConfigError
from freshcrawl.messages import Template

if TYPE_CHECKING:
    from apprise import Apprise

_SEND_SECONDS = 20
_IMPLICIT_TLS_PORTS = ("465", "994")
# Their log lines quote URLs and tokens.
_LIBRARIES = ("apprise", "urllib3", "requests_oauthlib", "oauthlib")
# The addresses that these services give to their robots' owners, and Apprise's forms of them.
_WEBHOOK_FORMS = {
    r"https://oapi\.dingtalk\.com/robot/send\?access_token=(\w+)": r"dingtalk://\1",
    r"https://qyapi\.weixin\.qq\.com/cgi-bin/webhook/send\?key=([\w-]+)": r"wecombot://\1",
    r"https://open\.feishu\.cn/open-apis/bot/v2/hook/([\w-]+)/?": r"feishu://\1",
}
_SERVICES = {
    "dingtalk": Template("service_dingtalk", "DingTalk"),
    "wecombot": Template("service_wecom", "WeCom"),
    "feishu": Template("service_feishu", "Feishu"),
}
_MAIL = Template("service_mail", "e-mail to {address}")
_WEBHOOK = Template("service_webhook", "webhook at {host}")

_NOT_A_URL = Template(
    "alert_url_unusable",
    "this is not an address that alerts can go to; give the webhook address of a robot, or an "
    "Apprise URL such as mailtos://USER:PASSWORD@qq.com",
)
_REFUSED = Template("alert_refused", "it was refused with the code {code}; check the address")
_MAIL_FAILED = Template(
    "alert_mail_failed",
    "the mail server did not answer, or refused the login or the recipient; check them, and note "
    "that many providers want an authorisation code in place of the password",
)
_NO_ANSWER = Template(
    "alert_no_answer", "the service did not take it; check the address and the network"
)
_NOT_A_MAILBOX = Template("not_a_mailbox", "an e-mail address looks like name@example.com")
_NOT_A_SERVER = Template("not_a_mail_server", "a mail server looks like smtp.example.com:465")


@dataclass(frozen=True)
class Destination:
    given: str = field(repr=False)
    """Its entry in FRESHCRAWL_ALERTS."""

    @property
    def id(self) -> str:
        return hashlib.sha256(self.given.encode(errors="replace")).hexdigest()[:12]

    @property
    def url(self) -> str:
        for pattern, form in _WEBHOOK_FORMS.items():
            if found := re.fullmatch(pattern, self.given.strip()):
                return found.expand(form)
        return self.given.strip()

    @property
    def label(self) -> str:
        """What it is, with no part that could be a secret: some services' host is their token."""
        found = re.match(r"(\w+)://(?:[^/?]*@)?([\w.-]*)", self.url)
        scheme, host = (found[1].lower(), found[2]) if found else ("?", "")
        if scheme in ("mailto", "mailtos"):
            to = re.search(r"[?&]to=([^&]+)", self.url)
            return _MAIL(address=unquote(to[1]) if to else host)
        if re.fullmatch("(http|json|form|xml)s?", scheme):
            return _WEBHOOK(host=host)
        return _SERVICES[scheme]() if scheme in _SERVICES else scheme

    def check(self) -> None:
        """Raise a ConfigError if Apprise cannot use it. This connects to nothing."""
        self._client()

    def send(self, title: str, body: str, kind: str = "info") -> str | None:
        """Send a text, and return the cause if that fails. `kind` is Apprise's type of message."""
        try:
            client = self._client()
        except ConfigError:
            return _NOT_A_URL()
        options = {"body_format": "text", "timeout": _SEND_SECONDS}
        with client.notify(body, title, kind, **options) as result:  # type: ignore[arg-type]
            if result:
                return None
            said = " ".join(entry.message for entry in result.logs())
        if code := re.search(r"\b(?:error|code)=(\d{3,6})\b", said):
            return _REFUSED(code=code[1])
        return _MAIL_FAILED() if self.url.lower().startswith("mailto") else _NO_ANSWER()

    def _client(self) -> "Apprise":
        for name in _LIBRARIES:
            logging.getLogger(name).propagate = False
        from apprise import Apprise, AppriseAsset

        client = Apprise(asset=AppriseAsset(app_id="freshcrawl", app_desc="freshcrawl"))
        # Apprise knows some services by their own addresses. Any other is sent JSON.
        if not (client.add([self.url]) or client.add([_as_json_webhook(self.url)])):
            raise ConfigError(_NOT_A_URL())
        return client


def _as_json_webhook(url: str) -> str:
    """Apprise takes a query for its own options, except for the names that begin with a hyphen."""
    if not url.lower().startswith(("http://", "https://")):
        return url
    return "json" + re.sub(r"([?&])(?=\w)", r"\1-", url[len("http") :])


def signed(url: str, secret: str) -> str:
    """Return the URL of a DingTalk robot that wants its requests signed (加签)."""
    plain = Destination(url).url
    is_dingtalk = plain.startswith("dingtalk://") and "@" not in plain
    return plain.replace("://", f"://{quote(secret)}@", 1) if secret and is_dingtalk else url


def mail_url(sender: str, password: str, server: str = "", recipient: str = "") -> str:
    """Return the URL that sends mail from a mailbox, over TLS. Raises ConfigError."""
    for address in (sender, recipient or sender):
        if not re.fullmatch(r"[^\s@]+@[\w-]+(\.[\w-]+)+", address):
            raise ConfigError(_NOT_A_MAILBOX())
    name, _, domain = sender.partition("@")
    login = ":".join(quote(each, safe="") for each in (name, password))
    query = {"user": sender, "from": sender, "to": recipient or sender}
    port = ""
    if server:
        if not (found := re.fullmatch(r"([\w.-]+)(?::(\d{1,5}))?", server)):
            raise ConfigError(_NOT_A_SERVER())
        port = found[2] or _IMPLICIT_TLS_PORTS[0]
        query |= {"smtp": found[1], "mode": "ssl" if port in _IMPLICIT_TLS_PORTS else "starttls"}
    return f"mailtos://{login}@{domain}{port and ':'}{port}?{urlencode(query, quote_via=quote)}"
