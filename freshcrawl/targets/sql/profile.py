"""Profiles: the data files that say which tables and columns of a CMS hold an article."""

import re
import string
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from importlib.resources import files
from importlib.resources.abc import Traversable
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, model_validator

from freshcrawl.config.models import ConfigModel, Several
from freshcrawl.dedup.article import DETAIL_FIELDS
from freshcrawl.errors import ConfigError
from freshcrawl.messages import Template
from freshcrawl.patterns import UserPattern, compile_pattern
from freshcrawl.targets.base import PostState
from freshcrawl.textfiles import read_toml
from freshcrawl.wording import did_you_mean, one_line

_UNMATCHED = Template(
    "profile.unmatched", "has an unmatched brace; write {{{{ or }}}} for a brace itself"
)
_TOO_MANY_CHOICES = Template(
    "profile.too_many_choices", "{{{name}}} has more than two choices; keep two"
)
_NOT_A_FIELD = Template("profile.not_a_field", "{{{name}}} is not a field; {advice}")
_BAD_FORMAT = Template(
    "profile.bad_format", "{{{name}}} does not take that format; write {{{fix}}}"
)
_BAD_CLOCK = Template("profile.bad_clock", "{name} is not a format for a time; {advice}")
_NOT_A_CONSTANT = Template("profile.not_a_constant", "should be text in quotes or a whole number")
_NOT_A_DETAIL = Template(
    "profile.not_a_detail", 'should be one detail and nothing else, such as "{{cover}}"'
)
_NOT_A_PATTERN = Template("profile.not_a_pattern", "should be a regular expression in quotes")
_BAD_NAME = Template("profile.bad_name", "{name} is not the name of a table or column")
_NO_IDENTITY = Template(
    "profile.no_identity", 'no column tells the rows apart; add COLUMN = "{{{name}}}"'
)
_NO_COLUMN = Template(
    "profile.no_column", 'no column holds the {field}; add COLUMN = "{{{field}}}" to write'
)
_FIRST_IS_SPLIT = Template(
    "profile.first_is_split", "the first table gives the id, so it cannot be split; move it down"
)
_NO_QUERY = Template(
    "profile.no_query", "[[{section}.create]] needs a query in [{section}], and a key"
)
_NO_TAGS_QUERY = Template(
    "profile.no_tags_query", "a [[repeated]] table is for tags; add a query to [tags]"
)
_NO_LOOKUP = Template("profile.no_lookup", "a column uses {{{kind}.…}}; add a query to [{kind}]")
_NO_VALUE = Template("profile.no_value", "{{{name}}} has no value in the table {table}; remove it")
_UNKNOWN = Template(
    "profile.unknown",
    "FRESHCRAWL_CMS_PROFILE: no profile is named {name}; {advice} (or give the path of a "
    ".toml file)",
)
_NEWER = Template(
    "profile.newer",
    "{path}: format: {found} is newer than this freshcrawl reads ({known}); upgrade it",
)


TIME_PLACEHOLDERS = ("published", "date", "now")
# The field of Article that each stands for. {summary} is the start of the content.
DETAIL_PLACEHOLDERS = {
    "source_summary" if name == "summary" else name: name for name in DETAIL_FIELDS
}
# These stand for a detail as ids of the CMS's own rows.
_ID_PLACEHOLDERS = {"tag_ids": "tags", "cover_id": "cover"}
PLACEHOLDERS = (
    *("id", "title", "content", "summary", "image", "slug", "source_url"),
    *("title_hash", "content_hash", "category", "author", "byline", *TIME_PLACEHOLDERS),
    *("numbered_slug", *DETAIL_PLACEHOLDERS, *_ID_PLACEHOLDERS),
)
# What one row is written for: a tag or a category, a value of `extra`, or a downloaded file.
ITEM_PLACEHOLDERS = (
    *("term.id", "term.name", "term.slug", "field.name", "field.value"),
    *("file.id", "file.name", "file.title", "file.url", "file.path", "file.type"),
    *("file.size", "file.width", "file.height"),
)
# Each of these also offers the columns of its query, as in {category.parent}.
LOOKUPS = ("category", "author", "site")
_CLOCKS = ("utc", "local", "unix")
_FORMATS = {"extra": "php", "file.path": "php", "tag_ids": "braces"}


@dataclass(frozen=True)
class Placeholder:
    """A {name} or {name:clock} in the value of a column."""

    name: str
    # For a time: utc, local or unix. Empty leaves the choice to the column's type.
    clock: str = ""
    # It is written in the one format that `_FORMATS` gives it.
    is_formatted: bool = False
    # In {a|b}, what stands in when the article has no value for this one.
    otherwise: "Placeholder | None" = None


@dataclass(frozen=True)
class ValueTemplate:
    """The value that a profile gives to a column: constants and placeholders, in order."""

    pieces: tuple[str | int | Placeholder, ...]

    @property
    def only_field(self) -> str | None:
        """The field's name, if the template is one field and nothing else."""
        first = self.pieces[0]
        return first.name if len(self.pieces) == 1 and isinstance(first, Placeholder) else None

    @property
    def detail(self) -> str | None:
        """The detail of Article that the template stands for, if it is nothing else."""
        name = (self.only_field or "").partition(".")[0]
        return DETAIL_PLACEHOLDERS.get(name) or _ID_PLACEHOLDERS.get(name)

    @property
    def fields(self) -> frozenset[str]:
        placeholders = (piece for piece in self.pieces if isinstance(piece, Placeholder))
        return frozenset(
            each.name for first in placeholders for each in (first, first.otherwise) if each
        )

    def render(self, value_of: Callable[[Placeholder], object]) -> object:
        """Return the text. A lone field or number keeps its own type."""
        values = [value_of(each) if isinstance(each, Placeholder) else each for each in self.pieces]
        if len(values) == 1:
            return values[0]
        return "".join(str(value) for value in values if value is not None)


@lru_cache(maxsize=1024)
def parse_template(value: str | int) -> ValueTemplate:
    """Raise ValueError, with the fix, if `value` names something that is not a field."""
    if isinstance(value, int):
        return ValueTemplate((value,))
    try:
        parsed = list(string.Formatter().parse(value))
    except ValueError:
        raise ValueError(_UNMATCHED()) from None
    pieces: list[str | Placeholder] = []
    for literal, name, clock, _ in parsed:
        if literal:
            pieces.append(literal)
        if name is not None:
            pieces.append(_placeholder(name.strip(), (clock or "").strip().lower()))
    return ValueTemplate(tuple(pieces) or ("",))


def _placeholder(written: str, clock: str) -> Placeholder:
    if "|" in written:
        first, _, second = written.partition("|")
        if "|" in second:
            raise ValueError(_TOO_MANY_CHOICES(name=written))
        return replace(
            _placeholder(first.strip(), clock), otherwise=_placeholder(second.strip(), clock)
        )
    name = written.lower()
    known = (*PLACEHOLDERS, *ITEM_PLACEHOLDERS)
    prefix, dot, key = name.partition(".")
    if prefix == "extra" and key:
        name = f"extra.{written.partition('.')[2]}"  # the names in `extra` keep their case
    elif name not in known and not (dot and prefix in (*LOOKUPS, "row")):
        raise ValueError(_NOT_A_FIELD(name=name, advice=did_you_mean(name, known)))
    if clock and clock == _FORMATS.get(name):
        return Placeholder(name, is_formatted=True)
    if clock and name not in TIME_PLACEHOLDERS:
        fix = f"{name}:{_FORMATS[name]}" if name in _FORMATS else name
        raise ValueError(_BAD_FORMAT(name=name, fix=fix))
    if clock and clock not in _CLOCKS:
        raise ValueError(_BAD_CLOCK(name=clock, advice=did_you_mean(clock, _CLOCKS)))
    return Placeholder(name, clock)


FORMAT = 1
SHARD = re.compile(r"\{(\w+)\}")


def _constant(value: Any) -> str | int:
    if not isinstance(value, str | int):
        raise ValueError(_NOT_A_CONSTANT())
    return int(value) if isinstance(value, bool) else value


def _template(value: Any) -> str | int:
    parse_template(constant := _constant(value))
    return constant


def _detail_template(value: Any) -> str | int:
    if parse_template(constant := _constant(value)).detail is None:
        raise ValueError(_NOT_A_DETAIL())
    return constant


def _pattern(text: Any) -> UserPattern:
    if not isinstance(text, str):
        raise ValueError(_NOT_A_PATTERN())
    return compile_pattern(text)


def _identifier(name: str) -> str:
    if not re.fullmatch(r"[\w$-]+", SHARD.sub("1", name, count=1)):
        raise ValueError(_BAD_NAME(name=repr(one_line(name, 60))))
    return name


_Constant = Annotated[str | int, PlainValidator(_constant)]
_Template = Annotated[str | int, PlainValidator(_template)]
_DetailTemplate = Annotated[str | int, PlainValidator(_detail_template)]
_Pattern = Annotated[UserPattern, PlainValidator(_pattern)]
_Name = Annotated[str, AfterValidator(_identifier)]
_Values = Annotated[
    tuple[_Constant, ...], BeforeValidator(lambda given: given if type(given) is list else [given])
]


class StatusColumn(ConfigModel):
    """A status column. Of each state's values, the first that suits the column is written."""

    column: _Name
    published: Annotated[_Values, Field(min_length=1)]
    draft: Annotated[_Values, Field(min_length=1)]
    # A state that is left out is written as a draft.
    pending: _Values = ()
    duplicate: _Values = ()
    trashed: _Values = ()
    # Rows with these values are no articles.
    ignore: _Values = ()
    # How any other value is read.
    other: Annotated[PostState, BeforeValidator(lambda given: str(given).lower())] = PostState.DRAFT
    # Other columns that make a row a draft, or trashed, unless they hold these values.
    draft_unless: dict[_Name, _Constant] = Field(default_factory=dict)
    trashed_unless: dict[_Name, _Constant] = Field(default_factory=dict)

    def values(self, state: PostState) -> tuple[str | int, ...]:
        values: tuple[str | int, ...] = getattr(self, state.value)
        return values


class RelatedTable(ConfigModel):
    """Rows that belong to an article, and so are backed up, removed and restored with it."""

    name: _Name
    # The column that holds the article's id.
    key: _Name
    # Each column must hold one of its values.
    where: dict[_Name, Annotated[_Values, Field(min_length=1)]] = Field(default_factory=dict)


class ArticleTable(RelatedTable):
    """A table that gets one row for each article. The first values of `where` are written."""

    # The table that holds the row in place of `name` while the article is not published.
    unpublished_name: _Name | None = None
    # Written once, with a new article.
    insert: dict[_Name, _Template] = Field(default_factory=dict)
    # Written with a new article, and again at each update.
    write: dict[_Name, _Template] = Field(default_factory=dict)
    # Written like `write`, if the source asks for that detail and the site has the column.
    requested: dict[_Name, _DetailTemplate] = Field(default_factory=dict)
    # Columns that a site may lack without a warning.
    optional: Several[_Name] = ()
    # Tables that the CMS copies whole rows to, which must therefore get any column that is added.
    twins: Several[_Name] = ()
    state: StatusColumn | None = None

    def column_of(self, field: str) -> str | None:
        """Return the first column that holds exactly this field."""
        matching = (
            column
            for column, value in (self.write | self.insert).items()
            if parse_template(value).only_field == field
        )
        return next(matching, None)


class RepeatedTable(ArticleTable):
    """A table that gets one row for each tag, or for each value of `extra`, on request."""

    each: Literal["tags", "extra"]
    # An SQL condition that tells these rows from the article's other rows in the table.
    only: str | None = None

    @property
    def identity(self) -> str:
        """The placeholder that tells one of an article's rows from another."""
        return "term.id" if self.each == "tags" else "field.name"

    @model_validator(mode="after")
    def _check_identity(self) -> Self:
        if self.column_of(self.identity) is None:
            raise ValueError(_NO_IDENTITY(name=self.identity))
        return self


class NewRow(ConfigModel):
    """One of the rows that make up a new category, tag or media item."""

    name: _Name
    # The column that the database numbers. The last such number is the id of what is made.
    key: _Name | None = None
    insert: dict[_Name, _Template]
    # Start from a copy of the default category's row, which has the site's templates.
    copy_default: bool = False


class LookupQuery(ConfigModel):
    """Categories or authors. With no query, the name is written as it is given."""

    # Gives `id` and `name`, and perhaps `alias`. Its first row is the default.
    query: str | None = None
    default: _Constant | None = None
    # Stands in for the default while the query finds nothing.
    fallback: dict[_Name, _Constant] = Field(default_factory=dict)


class CategoryQuery(LookupQuery):
    """The [category] table."""

    create: tuple[NewRow, ...] = ()
    # What a person must do in the CMS before readers can open a category that was made.
    after_create: str | None = None


class TagRules(ConfigModel):
    """The [tags] table: how tags are found, made and counted."""

    # Gives `id`, `name` and perhaps `slug` of the tags with one of :names or one of :slugs.
    query: str | None = None
    create: tuple[NewRow, ...] = ()
    # As `counts.add`, for counts of tags which that does not cover.
    count: Several[str] = ()
    # The most tags that the CMS gives one article, and what it drops from their names.
    limit: Annotated[int, Field(ge=1)] | None = None
    remove: _Pattern | None = None


class MediaRules(ConfigModel):
    """The [media] table: the library that downloaded files enter."""

    # Gives `id` and `name` of the items whose {file.name} is one of :names.
    query: str | None = None
    create: tuple[NewRow, ...] = ()


class FieldRules(ConfigModel):
    """The [fields] table: which values of `extra` become custom fields."""

    # Names that the CMS keeps for itself.
    reserved: _Pattern | None = None
    # For a CMS whose custom fields are columns: gives a row if the column :name is one.
    query: str | None = None


class ReadQueries(ConfigModel):
    """The [read] table: for `export`, the details that a CMS keeps in shared rows.

    Each query selects an article's id and one value, for the articles in :ids.
    """

    tags: str | None = None
    cover: str | None = None


class LinkRules(ConfigModel):
    """The [link] table: where the CMS shows an article, for the console."""

    # From the site's home page, with {id} for the article's id.
    path: str | None = None
    # Gives one row for :id. Its `home` is the home page, and its `path` replaces the one above.
    query: str | None = None


class SiteQuery(ConfigModel):
    """The [site] table: the settings of the CMS that {site.NAME} reads."""

    # Gives one row. `timezone` or `utc_offset` (in hours) sets the clock of {date:local}.
    query: str | None = None
    fallback: dict[_Name, _Constant] = Field(default_factory=dict)


class CountStatements(ConfigModel):
    """Statements that keep the CMS's stored counts of articles right."""

    # Run with :id, and the change (-1, 0 or 1) in :published and in :total.
    add: Several[str] = ()
    # Run after a crash, to count afresh.
    recount: Several[str] = ()


class TextRules(ConfigModel):
    """The [text] table: how text is escaped for the CMS, and read back."""

    # What the CMS would take for markup, and so is written as character references: in the
    # content, and in titles, summaries and names.
    escape: _Pattern | None = None
    escape_in_titles: _Pattern | None = None
    # The CMS's own markup, such as a page break, which is read as a line break.
    markup: _Pattern | None = None
    # The CMS turns each line break of the HTML into <br>, so they are written as spaces.
    join_lines: bool = False
    # The class by which the CMS's style sheets keep an image within its column.
    image_class: Annotated[str, Field(pattern=r"^[\w -]*$")] = ""


class Profile(ConfigModel):
    """A whole profile file. It is valid only if it has columns for the title and the content."""

    format: Annotated[int, Field(le=FORMAT)] = FORMAT
    prefix: Annotated[str, Field(pattern=r"^\w*$")] = ""
    # Make the first table, with the columns of the `article` profile, if it is missing.
    create: bool = False
    # In the order of writing. The first gives the article its id.
    table: Annotated[tuple[ArticleTable, ...], Field(min_length=1)]
    related: tuple[RelatedTable, ...] = ()
    repeated: tuple[RepeatedTable, ...] = ()
    category: CategoryQuery = Field(default_factory=CategoryQuery)
    tags: TagRules = Field(default_factory=TagRules)
    media: MediaRules = Field(default_factory=MediaRules)
    fields: FieldRules = Field(default_factory=FieldRules)
    read: ReadQueries = Field(default_factory=ReadQueries)
    link: LinkRules = Field(default_factory=LinkRules)
    # Run with :id after each write of an article whose source asks for a detail or a slug.
    after_write: Several[str] = ()
    # A table that the sites of a network share. Where it has no prefix + name, {network_prefix}
    # is the prefix less the site's number.
    network_table: _Name | None = None
    author: LookupQuery = Field(default_factory=LookupQuery)
    site: SiteQuery = Field(default_factory=SiteQuery)
    counts: CountStatements = Field(default_factory=CountStatements)
    text: TextRules = Field(default_factory=TextRules)

    @model_validator(mode="after")
    def _check_complete(self) -> Self:
        for field in ("title", "content"):
            if not any(table.column_of(field) in table.write for table in self.table):
                raise ValueError(_NO_COLUMN(field=field))
        if self.table[0].unpublished_name or SHARD.search(self.table[0].name):
            raise ValueError(_FIRST_IS_SPLIT())
        self._check_placeholders(self.table, ())
        self._check_placeholders((*self.category.create, *self.tags.create), ("term",))
        self._check_placeholders(self.media.create, ("file",))
        for each in self.repeated:
            self._check_placeholders([each], ("row", each.identity.partition(".")[0]))
        for section in ("category", "tags", "media"):
            rules = getattr(self, section)
            if rules.create and not (rules.query and any(row.key for row in rules.create)):
                raise ValueError(_NO_QUERY(section=section))
        if any(each.each == "tags" for each in self.repeated) and not self.tags.query:
            raise ValueError(_NO_TAGS_QUERY())
        return self

    def _check_placeholders(
        self, tables: Iterable[ArticleTable | NewRow], items: tuple[str, ...]
    ) -> None:
        """Raise ValueError if a column uses a placeholder that has no value in its table."""
        for table in tables:
            values = [*table.insert.values(), *getattr(table, "write", {}).values()]
            for name in sorted({name for each in values for name in parse_template(each).fields}):
                kind, dot, _ = name.partition(".")
                if dot and kind in LOOKUPS and not getattr(self, kind).query:
                    raise ValueError(_NO_LOOKUP(kind=kind))
                if dot and kind not in (*LOOKUPS, "extra", *items):
                    raise ValueError(_NO_VALUE(name=name, table=table.name))


def built_in_profiles() -> dict[str, Traversable]:
    folder = files("freshcrawl.targets.sql") / "profiles"
    found = {each.name.removesuffix(".toml"): each for each in folder.iterdir()}
    return {name: found[name] for name in sorted(found) if found[name].name.endswith(".toml")}


def load_profile(name: str) -> Profile:
    """Return the built-in profile of that name, or the one in the file at that path."""
    known = built_in_profiles()
    if name.strip().lower() in known:
        return _built_in(name.strip().lower())
    path = Path(name).expanduser()
    if not (path.suffix or len(path.parts) > 1):
        raise ConfigError(_UNKNOWN(name=repr(one_line(name, 60)), advice=did_you_mean(name, known)))
    return _read(path)


@cache
def _built_in(name: str) -> Profile:
    return _read(built_in_profiles()[name])


def _read(path: Traversable) -> Profile:
    values = read_toml(path)
    version = values.get("format")
    if isinstance(version, int) and version > FORMAT:
        raise ConfigError(_NEWER(path=str(path), found=version, known=FORMAT))
    return Profile.check(values, str(path))
