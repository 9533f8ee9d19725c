"""Script profiles: the data files that say what a publishing script takes, and what it answers."""

import codecs
import re
import string
from collections.abc import Mapping
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import AfterValidator, Field, PlainValidator, model_validator

from freshcrawl.config.models import ConfigModel, Several
from freshcrawl.errors import ConfigError
from freshcrawl.messages import Template
from freshcrawl.patterns import UserPattern, compile_pattern
from freshcrawl.targets.sql.profile import TextRules
from freshcrawl.textfiles import read_toml
from freshcrawl.wording import did_you_mean, one_line

FORMAT = 1
PLACEHOLDERS = (
    *("title", "content", "source_url", "slug", "status", "category", "author", "tags"),
    *("summary", "source_summary", "source_category", "cover", "secret", "user", "token"),
    *("date", "date:local", "date:utc", "date:unix", "date:local_unix"),
)
# A superset reads every answer, and has more of the characters that articles have.
_WIDER_ENCODINGS = {"gb2312": "gbk"}

_NO_PROFILE = Template(
    "no_script_profile",
    "FRESHCRAWL_CMS_PROFILE: a publishing script needs a profile of its own, not {name}; "
    "choose from {names}, or give the path of a .toml file",
)
_NOT_TEXT = Template("script_value_not_text", "should be text in quotes or a whole number")
_UNMATCHED_BRACE = Template(
    "script_unmatched_brace", "has an unmatched brace; write a brace itself twice"
)
_NO_PLACEHOLDER = Template("no_script_placeholder", "{name} is not a placeholder; {advice}")
_BAD_ENCODING = Template("bad_script_encoding", 'is not an encoding; write "utf-8" or "gbk"')
_BAD_ZONE = Template("bad_script_zone", 'is not a time zone; write one such as "Asia/Shanghai"')
_EMPTY_WORDS = Template("empty_script_words", "is empty; write words that the script answers")
_BAD_HEADER = Template("bad_script_header", "is not the name of an HTTP header")
_NO_GROUP = Template("script_pattern_lacks_group", "should have the group {group}")
_FIELD_LACKING = Template("script_field_lacking", "no field holds {name}; add one to [fields]")


def pieces_of(template: str) -> list[tuple[str, str | None]]:
    """Return each run of text with the placeholder that follows it, if any."""
    try:
        parsed = list(string.Formatter().parse(template))
    except ValueError:
        raise ValueError(_UNMATCHED_BRACE()) from None
    return [
        (text, None if name is None else _placeholder(f"{name}:{form}" if form else name))
        for text, name, form, _ in parsed
    ]


def _placeholder(written: str) -> str:
    prefix, _, key = written.strip().partition(".")
    if prefix.lower() == "extra" and key:
        return f"extra.{key}"
    if (name := written.strip().lower()) not in PLACEHOLDERS:
        advice = did_you_mean(name, PLACEHOLDERS)
        raise ValueError(_NO_PLACEHOLDER(name=f"{{{name}}}", advice=advice))
    return name


def fill(templates: Mapping[str, str], values: Mapping[str, str]) -> dict[str, str]:
    """Fill the placeholders. A field is left out if it has some, and none has a value."""
    filled = {}
    for field, template in templates.items():
        pieces = pieces_of(template)
        found = [values.get(name) for _, name in pieces if name]
        if any(found) or not found:
            filled[field] = "".join(text + values.get(name or "", "") for text, name in pieces)
    return filled


def _template(value: Any) -> str:
    if not isinstance(value, str | int):
        raise ValueError(_NOT_TEXT())
    pieces_of(text := str(int(value) if isinstance(value, bool) else value))
    return text


def _encoding(name: str) -> str:
    try:
        known = codecs.lookup(name.strip()).name
        if "a=1".encode(known) == b"a=1":
            return _WIDER_ENCODINGS.get(known, known)
    except (LookupError, ValueError):
        pass
    raise ValueError(_BAD_ENCODING())


def _zone(name: Any) -> ZoneInfo:
    try:
        return ZoneInfo(str(name).strip())
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise ValueError(_BAD_ZONE()) from None


def _words(words: Any) -> Any:
    if not words or not all(each.strip() for each in words):
        raise ValueError(_EMPTY_WORDS())
    return tuple(each.strip() for each in words)


def _header(name: str) -> str:
    if not re.fullmatch(r"[\w-]+", name, re.ASCII):
        raise ValueError(_BAD_HEADER())
    return name


def _pattern_with(group: str) -> PlainValidator:
    def read(given: Any) -> UserPattern:
        if f"(?P<{group}>" not in str(given):
            raise ValueError(_NO_GROUP(group=f"(?P<{group}>…)"))
        return compile_pattern(str(given))

    return PlainValidator(read)


_Value = Annotated[str, PlainValidator(_template)]
_Words = Annotated[Several[str], AfterValidator(_words)]
_Replacements = dict[Annotated[str, Field(min_length=1)], str]


class ScriptRequest(ConfigModel):
    """What one POST sends in its URL, its form and its headers."""

    query: dict[str, _Value] = Field(default_factory=dict)
    fields: dict[str, _Value] = Field(default_factory=dict)
    headers: dict[Annotated[str, AfterValidator(_header)], _Value] = Field(default_factory=dict)

    def uses(self, placeholder: str) -> bool:
        templates = (*self.query.values(), *self.fields.values(), *self.headers.values())
        return any(name == placeholder for each in templates for _, name in pieces_of(each))


class ProbeRequest(ScriptRequest):
    """A request that writes nothing, and whose answer shows that the secret is right."""

    success: _Words


class LoginRequest(ScriptRequest):
    """A request whose answer has the {token} that the other requests need."""

    pattern: Annotated[UserPattern, _pattern_with("token")]


class CategoriesRequest(ScriptRequest):
    """A request whose answer lists the categories. The pattern may also have the group `id`."""

    pattern: Annotated[UserPattern, _pattern_with("name")]


class StatusValues(ConfigModel):
    """The values of {status}. Without `draft`, the script cannot take a draft."""

    published: _Value = ""
    draft: _Value | None = None


class ScriptProfile(ScriptRequest):
    """A whole profile file. Its own query, fields and headers are those of a new post."""

    format: Annotated[int, Field(le=FORMAT)] = FORMAT
    encoding: Annotated[str, AfterValidator(_encoding)] = "utf-8"
    # Words in the answer to a post: it is stored; it is not; no post would be.
    success: _Words
    failure: _Words = ()
    denied: _Words = ()
    # Finds the post's address in the answer, for the console's link to it.
    link: Annotated[UserPattern, _pattern_with("url")] | None = None
    tag_separator: Annotated[str, Field(min_length=1)] = ","
    # Of {date:local}. The default is this machine's.
    timezone: Annotated[ZoneInfo, PlainValidator(_zone)] | None = None
    makes_categories: bool = True
    # In titles, summaries and names, for characters that the script would drop.
    replace: _Replacements = Field(default_factory=dict)
    replace_in_tags: _Replacements = Field(default_factory=dict)
    status: StatusValues = Field(default_factory=StatusValues)
    text: TextRules = Field(default_factory=TextRules)
    probe: ProbeRequest | None = None
    login: LoginRequest | None = None
    categories: CategoriesRequest | None = None

    @model_validator(mode="after")
    def _check_complete(self) -> Self:
        needed = ("title", "content", *(["status"] if self.status.draft is not None else []))
        for name in needed:
            if not self.uses(name):
                raise ValueError(_FIELD_LACKING(name=f"{{{name}}}"))
        return self


def built_in_script_profiles() -> dict[str, Traversable]:
    folder = files("freshcrawl.targets.remote") / "profiles"
    found = sorted(folder.iterdir(), key=lambda each: each.name)
    return {each.name.removesuffix(".toml"): each for each in found}


def load_script_profile(name: str) -> ScriptProfile:
    """Return the built-in profile of that name, or the one in the file at that path."""
    known, given = built_in_script_profiles(), Path(name).expanduser()
    path = known.get(name.strip().lower(), given)
    if path is given and not (given.suffix or len(given.parts) > 1):
        raise ConfigError(_NO_PROFILE(name=repr(one_line(name, 60)), names=", ".join(known)))
    return ScriptProfile.check(read_toml(path), str(path))
