"""Guesses `[[lists]]` tables from a page's pager, without running its scripts.

A guess is the keys of a table. Many are wrong, so each must be tried against the site.
"""

import re
from collections import Counter
from collections.abc import Iterator
from html import unescape
from typing import Any
from urllib.parse import quote, urlencode

from selectolax.lexbor import LexborNode

from freshcrawl.extract.document import Document

Guess = dict[str, Any]

NEXT_LABEL = (
    r"^[\s+«←\[【]*(?:(?:点击|點擊)?(?:加[载載]|显示|顯示|查看)更多.{0,4}|[下后後]一?[页頁]"
    r"|(?:load|show|view) more(?: \w+)?|next(?: page)?|older(?: \w+)?)[\s>»›→+.…\]】]*$"
)
"""A pattern for the text of a button that asks for more articles. A browser reads it too."""

_MAX_SCRIPT = 100_000  # characters; a longer one is a library
_MAX_CONTROLS = 5_000
_PAGE = "918273645"  # stands for the page number while an address is resolved
_NEXT = re.compile(NEXT_LABEL, re.I)
_NEXT_PAGE = re.compile(r"[页頁]|next|older", re.I)
_DISABLED = re.compile(r"disabled?\b", re.I)
_NO_TARGET = re.compile(r"#*|javascript:\s*(?:void\s*\(?0?\)?)?\s*;?", re.I)
_HOOK = re.compile(r"id|class|onclick|data-.+")
_NUMBER_LABEL = re.compile(r"\W*第?\s*(\d{1,4})\s*[页頁]?\W*")
_CONTROLS = "a, option, button, [onclick], [data-url], [data-href]"
_ADDRESS = re.compile(r"[^\s<>'\"\\(){};]*(?:[/?]|\.[a-z])[^\s<>'\"\\(){};]*")
_NUMBER = re.compile(r"%[0-9A-Fa-f]{2}|(\d+)")

_STRING = r"""(?:"(?:[^"\\\n]|\\.){0,500}+"|'(?:[^'\\\n]|\\.){0,500}+')"""
_OPERAND = rf"(?:{_STRING}|\([\w\s.+-]{{1,40}}\)|(?<![\w$.])[\w$.]{{1,40}}+)"
_SUM = re.compile(rf"{_OPERAND}(?:\s*+\+\s*+{_OPERAND}){{1,20}}|{_STRING}|`[^`]{{1,500}}`")
_UNKNOWN = "\0"  # stands for the value of any other variable
_NAMES_A_PAGE = re.compile(r"page(?!.*(?:size|count|total|name|ext|ur[il]|type|path|id\b))", re.I)
_TAKES_A_PAGE = re.compile(
    rf"((?:page(?:_?(?:no|num|index))?[=/_-]?|[?&]pn?=|(?:index|list)[\d_-]*)){_UNKNOWN}", re.I
)
_CALL = re.compile(r"(?i:pag(?:e|ing|inat)|fenye)\w{0,30}\s*\(([^()]{5,300})\)")
_FILE_NAME = re.compile(
    r"""["']([\w./-]+)["']\s*,\s*(?:\w+\s*:\s*)?["']\.?([sj]?html?|aspx?|jsp|php)["']"""
)
_JQUERY_CALL = re.compile(rf"\$\.(get|getJSON|post)\(\s*({_STRING})\s*,\s*\{{([^{{}}]*)\}}")
_JQUERY_AJAX = re.compile(r"\$\.ajax\(\s*\{(?=(.{0,600}))", re.S)
_PAIR = re.compile(rf"""(?<!\w)["']?(\w+)["']?\s*:\s*({_STRING}|[\w$.+-]+)""")
_HANWEB_GROUP = re.compile(r"""<nextgroup>\s*<!\[CDATA\[\s*<a href=["']([^"']+)""", re.I)
_HANWEB_FIELDS = re.compile(r"\{([^{}]*\bunitid\b[^{}]*)\}")
_HANWEB_PAGES = 3  # its script asks for this many pages of records at once


def link_pagers(doc: Document) -> list[Guess]:
    """Guess from the links of an ordinary pager, which a crawl also follows with no list."""
    return _by_votes(doc, [(node.text(), href) for node, href in doc.anchors])


def next_page_at(doc: Document, url: str) -> list[Guess]:
    """Guess from the address to which the page's "next" button led."""
    return _by_votes(doc, [("2", url)])


def script_pagers(doc: Document) -> list[Guess]:
    """Guess from scripts and from controls that are not links. The likeliest come first."""
    texts = (node.text() for node in doc.tree.tags("script"))
    scripts = "\n".join(text for text in texts if len(text) < _MAX_SCRIPT)
    guesses = [*_hanweb(doc, scripts), *_file_names(doc, scripts)]
    guesses += _by_votes(doc, list(_control_addresses(doc)))
    guesses += [*_joined_addresses(doc, scripts), *_jquery_calls(doc, scripts)]
    return list({repr(guess): guess for guess in guesses}.values())


def has_script_button(doc: Document) -> bool:
    """Say whether the page offers more articles by a button that is no link."""
    return any(
        _NEXT.match(node.text(strip=True)[:40]) and _may_run_script(node)
        for node in doc.tree.css(_CONTROLS)[:_MAX_CONTROLS]
    )


def _may_run_script(control: LexborNode) -> bool:
    """A pager's last page shows "next" too, but disabled or with nothing for a script to find."""
    for node in filter(None, (control, control.parent)):
        values = node.attributes
        if "disabled" in values or values.get("aria-disabled") == "true":
            return False
        if _DISABLED.search(values.get("class") or ""):
            return False
    if control.tag != "a":
        return True
    href = (control.attributes.get("href") or "").strip()
    if _NO_TARGET.fullmatch(href):
        is_hooked = any(_HOOK.fullmatch(name) for name in control.attributes)
        return is_hooked or not _NEXT_PAGE.search(control.text())
    return href.lower().startswith("javascript:")


def _guess(doc: Document, reference: str, **keys: Any) -> list[Guess]:
    url = doc.resolve(reference.partition("#")[0])
    return [{"url": url.replace(_PAGE, "{page}"), **keys}] if url else []


def _control_addresses(doc: Document) -> Iterator[tuple[str, str]]:
    """Yield each control's label with each address in its attributes, other than a plain link."""
    for node in doc.tree.css(_CONTROLS)[:_MAX_CONTROLS]:
        for name, value in node.attributes.items():
            if value and (name != "href" or value.lower().startswith("javascript:")):
                for part in re.split("['\"]", value[:500]):
                    if _ADDRESS.fullmatch(part):
                        yield node.text(), part


def _by_votes(doc: Document, labelled: list[tuple[str, str]]) -> list[Guess]:
    """The address of page N has N or N - 1 in it. Each label votes for the places that have."""
    votes: Counter[str] = Counter()
    for text, address in labelled:
        label = text.strip()[:40]
        if number := _NUMBER_LABEL.fullmatch(label):
            page = int(number[1])
        elif _NEXT.match(label):
            page = 2
        else:
            continue
        for found in reversed(list(_NUMBER.finditer(address))):
            if page > 1 and found[1] in (str(page), str(page - 1)):
                votes[address[: found.start()] + _PAGE + address[found.end() :]] += 1
    return [guess for address, _ in votes.most_common(2) for guess in _guess(doc, address)]


def _file_names(doc: Document, scripts: str) -> Iterator[Guess]:
    """TRS's `createPageHTML(9, 0, "index", "html")`, UCAP's, and `Pager({prefix: …})`."""
    for arguments in _CALL.findall(scripts):
        if found := _FILE_NAME.search(arguments):
            yield from _guess(doc, f"{found[1].removesuffix('_')}_{_PAGE}.{found[2]}")


def _joined_addresses(doc: Document, scripts: str) -> Iterator[Guess]:
    """An address that a script joins from text and a page number: `"list_" + next + ".html"`."""
    for found in _SUM.finditer(scripts):
        if found[0][0] == "`":
            text = re.sub(r"\$\{([^{}]*)\}", lambda name: _variable(name[1]), found[0][1:-1])
        else:
            text = "".join(map(_value, re.findall(_OPERAND, found[0])))
        for part in re.split(r"""["'\s<>]|\bhref=""", _TAKES_A_PAGE.sub(rf"\g<1>{_PAGE}", text)):
            if part.count(_PAGE) == 1 and _UNKNOWN not in part and _ADDRESS.fullmatch(part):
                yield from _guess(doc, unescape(part) if "&amp;" in part else part)


def _value(operand: str) -> str:
    if operand[0] in "\"'":
        return re.sub(r"\\(.)", r"\1", operand[1:-1])
    return operand if operand.isdecimal() else _variable(operand)


def _variable(name: str) -> str:
    return _PAGE if _NAMES_A_PAGE.search(name) else _UNKNOWN


def _fields(text: str) -> dict[str, str]:
    """Return the keys of a script's object, less those whose values are not known."""
    fields = {key: _value(value) for key, value in _PAIR.findall(text)}
    for key, value in fields.items():
        if _TAKES_A_PAGE.search(f"?{key}={value}"):
            fields[key] = _PAGE
    return {key: value for key, value in fields.items() if value != _UNKNOWN}


def _jquery_calls(doc: Document, scripts: str) -> Iterator[Guess]:
    calls = [(kind, _value(url), data) for kind, url, data in _JQUERY_CALL.findall(scripts)]
    for options in _JQUERY_AJAX.findall(scripts):
        keys = {key: _value(value) for key, value in reversed(_PAIR.findall(options))}
        if data := re.search(r"\bdata\W{0,3}:\s*\{([^{}]*)\}", options):
            calls.append(
                (keys.get("type", keys.get("method", "")), keys.get("url", _UNKNOWN), data[1])
            )
    for kind, url, data_text in calls:
        fields = _fields(data_text)
        if _UNKNOWN in url or _PAGE not in fields.values():
            continue
        if kind.lower() == "post":
            form = {key: value.replace(_PAGE, "{page}") for key, value in fields.items()}
            yield from _guess(doc, url, form=form)
        else:
            yield from _guess(doc, f"{url}{'&' if '?' in url else '?'}{urlencode(fields)}")


def _hanweb(doc: Document, scripts: str) -> Iterator[Guess]:
    """Hanweb's lists have no link in the page. Its `jpage` and `unitbuild` scripts fetch them."""
    for address in _HANWEB_GROUP.findall(scripts):
        yield from _guess(doc, re.sub(r"(?<=[?&]page=)\d+", _PAGE, address.replace("&amp;", "&")))
    if "proxyUrl" in scripts and (proxy := (options := _fields(scripts)).get("proxyUrl")):
        size = int(given) if (given := options.get("perPage", "")[:3]).isdecimal() else 15
        query = f"?startrecord={{offset}}&endrecord={{offset_end}}&perpage={size}"
        keys = {"first_offset": 1, "page_size": _HANWEB_PAGES * size}
        for fields in _HANWEB_FIELDS.findall(scripts):
            for guess in _guess(doc, proxy.partition("?")[0], form=_fields(fields), **keys):
                yield guess | {"url": guess["url"] + query}
    for node in doc.tree.css("script[url][querydata]"):
        paging = quote(f'{{"pageNo":{_PAGE},"pageSize":15}}')
        query = urlencode(_fields(node.attrs.sget("querydata")), quote_via=quote)
        yield from _guess(doc, f"{node.attrs.sget('url')}?{query}&paramJson={paging}")
