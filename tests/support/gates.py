"""Gates on real databases, and what an editor does behind their backs."""

import pytest

from freshcrawl.database.address import CmsConfig
from freshcrawl.gate.gate import ArticleGate
from tests.support.databases import sql


@pytest.fixture
def gate(cms_url):
    """A gate on each of the three databases."""
    with ArticleGate.open(CmsConfig(cms_url)) as opened:
        yield opened


@pytest.fixture
def lite(sqlite_url):
    """A gate on SQLite, for rules that use no SQL of their own."""
    with ArticleGate.open(CmsConfig(sqlite_url)) as opened:
        yield opened


def run(gate, statement, **parameters):
    return sql(gate.config.url, statement, **parameters)


def table(gate):
    return run(gate, "SELECT * FROM cs_article ORDER BY id")


def column(gate, name):
    return [row[0] for row in run(gate, f"SELECT {name} FROM cs_article ORDER BY id")]


def records(gate):
    return gate.catalog.run("SELECT COUNT(*) FROM @records")[0][0]


def add_by_hand(url, *articles):
    for each in articles:
        sql(
            url,
            "INSERT INTO cs_article (title, content, source_url) VALUES (:title, :content, :link)",
            title=each.title,
            content=each.content,
            link=each.url,
        )


def old_table(url, *articles, status=True):
    """Make the table of a site that ran before freshcrawl did. On SQLite it reuses ids."""
    key = {"sqlite": "INTEGER", "mysql": "INT AUTO_INCREMENT", "postgresql": "SERIAL"}
    more = ", status VARCHAR(16) DEFAULT 'published'" if status else ""
    sql(
        url,
        f"CREATE TABLE cs_article (id {key[CmsConfig(url).address.dialect]} PRIMARY KEY,"
        f" title VARCHAR(200), content TEXT, source_url VARCHAR(300){more})",
    )
    add_by_hand(url, *articles)
    return CmsConfig(url)


def commit(gate, submission):
    gate.commit([submission])
    return submission.result()


def outcome(verdict):
    return f"{verdict.kind}/{verdict.layer}" if verdict.layer else str(verdict.kind)
