"""Giving a source's records, runs, pace and chapters another name."""

from collections.abc import Iterable
from dataclasses import replace

from freshcrawl.dedup.text import key_of
from freshcrawl.gate.books import BookCatalog
from freshcrawl.gate.gate import ArticleGate


def has_source(gate: ArticleGate, name: str) -> bool:
    return gate.catalog.first("source = ?", name) is not None


def rename_in_catalog(
    gate: ArticleGate, old: str, new: str, rules: tuple[int, int], page_urls: Iterable[str]
) -> None:
    """Rename a source in one transaction. Repeating it changes nothing.

    `rules` is the hash of its rules under each name. If a record kept the old one, the next crawl
    would take the rules for changed, and publish again what a rollback has taken out.
    """
    catalog, urls = gate.catalog, list(page_urls)

    def rename() -> None:
        for record in catalog.where("source = ? AND id IN (SELECT record_id FROM @kept)", old):
            if held := catalog.held(record):
                catalog.hold(record, replace(held, article=replace(held.article, source=new)))
        query = "SELECT url FROM @records WHERE source = ? AND book_id IS NOT NULL"
        if chapters := [url for (url,) in catalog.run(query, old) if url]:
            BookCatalog(catalog).rename_source(old, new, rules, [*urls, *chapters])
        catalog.run("UPDATE @records SET rules = ? WHERE rules = ?", *reversed(rules))
        catalog.run("UPDATE @writes SET source = ? WHERE source = ?", new, old)
        catalog.rename_source(old, new)
        if catalog.run("SELECT 1 FROM @paces WHERE source_key = ?", key_of(old)):
            catalog.run("DELETE FROM @paces WHERE source_key = ?", key_of(new))
            keys = key_of(new), key_of(old)
            catalog.run("UPDATE @paces SET source_key = ? WHERE source_key = ?", *keys)

    gate.run_locked(rename)
