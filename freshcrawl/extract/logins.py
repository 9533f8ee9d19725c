"""Reads a site's login form, and the signs by which a page shows that nobody is logged in."""

import json
import re
from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import urlsplit

from selectolax.lexbor import LexborNode

from freshcrawl.extract.barriers import visible_text
from freshcrawl.extract.document import Document
from freshcrawl.extract.list_answers import parse_json
from freshcrawl.urls import site_of

_LOG_OUT = r"[/=_](?:log|login|sign)[_-]?(?:out|off)(?:$|[/.?&])|[/=](?:exit|quit)(?:$|[.?&])"
ACCOUNT_ACTIONS = (
    rf"(?i){_LOG_OUT}|/wp-admin/|/wp-login\.php|[?&](?:_wpnonce|formhash|_?csrf\w*|sesskey)="
    r"|[?&](?:action|act|do|op)=(?:del|remove|trash)|/(?:delete|unsubscribe)/?(?:$|\?)"
)
"""A pattern for links that would end the session, or change something in the account's name."""

_LOG_OUT_ADDRESS = re.compile(_LOG_OUT, re.I)
_LOG_OUT_LABEL = re.compile(
    r"\W*(?:(?:log|sign) ?(?:out|off)|(?:安全)?退出(?:登[录錄陆])?|注销|登出)\W*", re.I
)
_LOG_IN_ADDRESS = re.compile(r"(?:[/=]|/wp-)(?:log-?[io]n|logging|sign[_-]?in)(?:$|[/.?&])", re.I)
_LOG_IN_LABEL = re.compile(
    r"\W*(?:(?:log|sign) ?in|(?:请先?|立即|马上|会员|用户)?登[录錄陆入])\W*", re.I
)
_ASKS_TO_LOG_IN = re.compile(
    r"未登[录錄陆]|[请請](?:先|重新)?登[录錄陆入]|登[录錄陆].{0,3}(?:过期|失效|超时)|unauthori[sz]ed"
    r"|not (?:logged|signed) in|(?:login|authentication) required|please (?:log|sign) ?in"
    r"""|session (?:has )?expired|"(?:code|status)": "?401\b""",
    re.I,
)
_REFUSES = re.compile(
    r"(?:wrong|invalid|incorrect|bad|unknown) (?:\w+ ){0,3}(?:password|user|credentials|login)"
    r"|(?:password|credentials)[^.\n]{0,60} (?:incorrect|wrong|invalid|not correct)"
    r"|(?:login|sign.in|authentication) (?:has )?failed|登[录錄陆入]失[败敗]"
    r"|(?:密[码碼]|验证码|用户名|账号).{0,6}(?:错误|錯誤|有误|不正确|不对|不存在|不匹配)"
    r"""|^\{[^{]*"(?:success|ok)": false""",
    re.I,
)
_MAX_NOTICE = 600  # characters; a page with more text is not only a notice
_PASSWORD = "input[type=password i]"
_NOT_SENT = ("button", "file", "image", "reset")


@dataclass(frozen=True)
class LoginForm:
    """Where a form is posted, and what a browser would send if nothing were typed."""

    action: str
    fields: dict[str, str]
    passwords: tuple[str, ...]  # the names of its password boxes
    user: str | None = None  # the name of the last text box before those


def login_form(doc: Document, names: Collection[str]) -> LoginForm | None:
    """Return the form with most of these fields, or else one that asks for a password."""
    # In a table the parser closes a form before its fields, so they are matched by their order.
    forms: list[tuple[LexborNode, list[LexborNode]]] = []
    for node in doc.tree.css("form, input[name], button[name], select[name], textarea[name]"):
        if node.tag == "form":
            forms.append((node, []))
        elif forms:
            forms[-1][1].append(node)
    found = [_read_form(doc, form, controls) for form, controls in forms]
    found = [form for form in found if form.passwords or form.fields.keys() & names]
    # A form for signing up has the same fields, and asks for the password twice.
    return max(
        found,
        key=lambda form: (len(form.fields.keys() & names), len(form.passwords) == 1),
        default=None,
    )


def _read_form(doc: Document, form: LexborNode, controls: list[LexborNode]) -> LoginForm:
    fields, has_button, user = {}, False, None
    passwords: list[str] = []
    for node in controls:
        attributes, name = node.attributes, node.attrs.sget("name")
        kind = (attributes.get("type") or ("submit" if node.tag == "button" else "")).lower()
        is_box = kind in ("checkbox", "radio")
        if kind in _NOT_SENT or (is_box and "checked" not in attributes):
            continue
        if "disabled" in attributes or (kind == "submit" and has_button):
            continue
        has_button |= kind == "submit"
        if node.tag == "input" and kind in ("", "text", "email", "tel") and not passwords:
            user = name
        passwords += [name] * (kind == "password")
        if option := node.css_first("option[selected]") or node.css_first("option"):
            fields[name] = option.attributes.get("value", option.text(strip=True)) or ""
        else:
            fields[name] = attributes.get("value") or ("on" if is_box else node.text())
    reference = form.attrs.sget("action").partition("#")[0].strip()
    action = (reference and doc.resolve(reference)) or doc.url
    return LoginForm(action, fields, tuple(passwords), user)


def is_at(url: str, login_url: str) -> bool:
    """Say whether `url` is the login page, whatever it adds to the query."""
    here, login = urlsplit(url), urlsplit(login_url)
    if site_of(url) != site_of(login_url) or here.path.rstrip("/") != login.path.rstrip("/"):
        return False
    return set(here.query.split("&")).issuperset(filter(None, login.query.split("&")))


def logout_links(doc: Document) -> list[str]:
    found = (
        doc.resolve(href) or ""
        for node, href in doc.anchors
        if _LOG_OUT_ADDRESS.search(href) or _LOG_OUT_LABEL.fullmatch(node.text(strip=True))
    )
    return list(found)


def login_offers(doc: Document) -> Iterator[str]:
    """Yield a name for each link or box by which a page offers to log in."""
    seen: Counter[str] = Counter()
    for node, href in doc.anchors:
        label = node.text(strip=True)
        is_login = _LOG_IN_ADDRESS.search(href) or _LOG_IN_LABEL.fullmatch(label)
        if is_login and not _LOG_OUT_ADDRESS.search(href):
            seen[label] += 1
            yield f"link {seen[label]} {label}"
    if doc.tree.css_first(_PASSWORD):
        yield "password box"


def notice_in(doc: Document | None, text: str) -> str:
    """Return what a short page or a short JSON answer says. A longer one gives nothing."""
    with suppress(ValueError):
        text, doc = json.dumps(parse_json(text[: 10 * _MAX_NOTICE]), ensure_ascii=False), None
    if doc:
        alerts = re.findall(r"alert\(([^)]{1,200})", doc.html[: 10 * _MAX_NOTICE])
        text = " ".join([visible_text(doc), *alerts])
    return text if len(text) <= _MAX_NOTICE else ""


def asks_to_log_in(notice: str) -> bool:
    return _ASKS_TO_LOG_IN.search(notice) is not None


def refuses_login(notice: str) -> bool:
    return _REFUSES.search(notice) is not None
