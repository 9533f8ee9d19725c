"""What each of a source's rules did to a previewed article."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

from freshcrawl.dedup.article import Article
from freshcrawl.dedup.filter import ArticleFilter, length_of
from freshcrawl.extract.base import RuleEffect
from freshcrawl.extract.document import Document
from freshcrawl.extract.reader import ArticleReader
from freshcrawl.extract.rules import Rules, Selection
from freshcrawl.messages import Template
from freshcrawl.wording import one_line

_SHOWN_CHANGES = 5
_SHOWN_CHARS = 80

_NOTHING = Template("effect.nothing", "{rule} matches nothing here")
_REMOVED = Template("effect.removed", "{rule} removed {n:,} part", "{rule} removed {n:,} parts")
_REPLACED = Template("effect.replaced", "{rule} replaced {n:,} text", "{rule} replaced {n:,} texts")
_DID = {
    "remove": _REMOVED,
    "replace": _REPLACED,
    "remove_lines": Template(
        "effect.removed_lines", "{rule} removed {n:,} paragraph", "{rule} removed {n:,} paragraphs"
    ),
    "substitute": _REPLACED,
    "strip_links": Template(
        "effect.stripped", "{rule} removed {n:,} link", "{rule} removed {n:,} links"
    ),
}
_FOUND = Template("effect.found", "{rule} found {words}")
_UNDATED = Template("effect.undated", "filter.since lets it pass, since it has no date")
_RECENT = Template("effect.recent", "filter.since lets it pass")
_LONG_ENOUGH = Template("effect.long_enough", "filter.min_length lets it pass, with {length:,}")


def page_effects(rules: Rules, docs: Sequence[Document]) -> list[RuleEffect]:
    """Return the effects of `remove` and `replace`, which act while the pages are read."""
    effects = []
    selections = [Selection(doc) for doc in docs]
    for selector in rules.remove:
        nodes = (node for each in selections for node in each.all(selector))
        texts = (n.text().strip() or f"<{n.tag}>" for n in nodes if not isinstance(n, str))
        effects.append(RuleEffect("remove", selector, [(one_line(text), "") for text in texts]))
    if rules.replace:
        reader = ArticleReader(replace(rules, replace=()))
        pages = (reader.read(doc, expect_article=True).article for doc in docs)
        whole = "\n".join(f"{page.title}\n{page.text}" for page in pages if page)
        for old, new in rules.replace:
            effects.append(RuleEffect("replace", old, [(old, new)] * whole.count(old)))
            whole = whole.replace(old, new)
    return effects


def filter_notes(wanted: ArticleFilter, article: Article, text: str, now: float) -> Iterator[str]:
    """Say what each key of the filter found. A key that keeps the article out has a reason too."""
    if wanted.since is not None and not wanted.is_too_old(article, now):
        yield _RECENT() if article.published_at else _UNDATED()
    if 0 < wanted.min_length <= length_of(text):
        yield _LONG_ENOUGH(length=length_of(text))
    keys = {"filter.include": wanted.include, "filter.exclude": wanted.exclude}
    for (rule, words), found in zip(
        keys.items(), wanted.words_in(article.title, text), strict=True
    ):
        if words:
            yield _FOUND(rule=rule, words=", ".join(found)) if found else _NOTHING(rule=rule)


def summary_of(effect: RuleEffect) -> str:
    rule = f"extract.{effect.key}" + (f" '{effect.pattern}'" if effect.pattern else "")
    if not effect.changes:
        return _NOTHING(rule=rule)
    return _DID[effect.key](rule=rule, n=len(effect.changes))


def examples_of(effect: RuleEffect) -> list[str]:
    """Return a line for each of the first few different changes."""
    changes = list(dict.fromkeys(effect.changes))
    lines = [
        " → ".join(one_line(text, _SHOWN_CHARS) for text in (change if change[1] else change[:1]))
        for change in changes[:_SHOWN_CHANGES]
    ]
    return [*lines, "…"] if len(changes) > _SHOWN_CHANGES else lines


def effect_json(effect: RuleEffect) -> dict[str, Any]:
    return {
        "key": effect.key,
        "pattern": effect.pattern or None,
        "count": len(effect.changes),
        "changes": [{"before": old, "after": new} for old, new in effect.changes],
    }
