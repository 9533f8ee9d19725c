from freshcrawl.dedup.article import InvalidArticle
from freshcrawl.gate.gate import in_groups
from tests.support.gates import column, outcome, run
from tests.support.prose import article, reworded, title


def test_a_row_that_the_table_refuses_costs_its_group_nothing(gate):
    length = "(100)" if gate.catalog.db.dialect == "mysql" else ""
    run(gate, f"CREATE UNIQUE INDEX one_title ON cs_article (title{length})")
    articles = [article(n) for n in range(45)]
    articles[2:2] = [article(99, title=title(0)), InvalidArticle("not JSON")]
    articles.append(article(44, "mirror", content=reworded(44)))
    verdicts = list(
        in_groups(gate, ((f"line {n}", each) for n, each in enumerate(articles, 1)), gate.begin)
    )
    assert [outcome(each) for each in verdicts] == [
        *["new"] * 2,
        *["rejected"] * 2,
        *["new"] * 43,
        "duplicate/near",
    ]
    assert verdicts[2].reason.startswith("line 3: ")
    assert [v.article_id for v in verdicts if v.kind == "new"] == column(gate, "id")
