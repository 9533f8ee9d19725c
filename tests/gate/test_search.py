import shutil
from urllib.parse import quote

import pytest

from freshcrawl.database.address import CmsConfig
from freshcrawl.dedup.verdict import VerdictKind
from freshcrawl.errors import ConfigError
from freshcrawl.gate import search, search_index
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.maintenance import review
from freshcrawl.gate.search import ArticleQuery, all_records, find_records
from tests.formats import dumps
from tests.support.gates import run
from tests.support.prose import article, text

PHONE = "华为发布Mate60手机，售价5999元"
FERRY = "Night ferry returns to the pier"
METRO = "臺灣捷運（新線）通車_聯合新聞網"
PATH = "/新闻/手机.html"
OLD_PATH = "/交通/捷运.html"
FOUND = {
    "ＭＡＴＥ６０": [PHONE],
    "華為發佈": [PHONE],
    "捷运(新线)": [METRO],
    "5999\u3000手机 华为": [PHONE],
    "华为，售价": [PHONE],
    "PIER night": [FERRY],
    f"{PHONE}_科技频道_新浪网": [PHONE],
    f"【重磅】{PHONE}": [PHONE],
    f"{PHONE} 新浪网": [PHONE],
    f"{FERRY} - The Harbour Post and Evening Advertiser Online": [FERRY],
    f"Harbour Post | {FERRY}": [FERRY],
    "台湾捷运（新线）通车 - 另一个网站": [METRO],
    f"https://a.example{PATH}": [PHONE],
    f"http://a.example{quote(PATH).lower()}?utm_source=x": [PHONE],
    f"a.example{PATH}": [PHONE],
    quote("新闻/手机"): [PHONE],
    f"https://c.example{OLD_PATH}": [METRO],
    "example": [METRO, FERRY, PHONE],
    "华为 ferry": [],
    "元a": [],  # the end of a title, and the start of its URL
    "https://a.example/新闻/别的_手机.html": [],
    "——": [],
}


def titles(gate, words="", **more):
    return [record.title for record in find_records(gate.catalog, ArticleQuery(words, **more), 99)]


def test_search_finds_what_the_gate_calls_equal(gate, monkeypatch):
    monkeypatch.setattr(search_index, "_FEW_RECORDS", 2)
    gate.publish(article(1, title=PHONE, url=f"https://a.example{quote(PATH)}"))
    gate.publish(article(2, title=FERRY))
    gate.publish(article(3, title=METRO, url=f"https://c.example{quote(OLD_PATH, encoding='gbk')}"))
    assert {words: titles(gate, words) for words in FOUND} == FOUND
    with pytest.raises(ConfigError, match="8,000 characters"):
        titles(gate, "x" * 8001)


def test_search_follows_another_workers_new_and_renamed_articles(gate):
    gate.publish(article(1, title="First name"))
    gate.publish(article(2, title="Other"))
    assert titles(gate, "name") == ["First name"]
    with ArticleGate.open(gate.config) as worker:
        worker.publish(article(1, title="Second label"))
        worker.publish(article(3, title="Third label"))
        assert (titles(gate, "name"), titles(gate, "label")) == (
            [],
            ["Third label", "Second label"],
        )
        worker.publish(article(2, title="Other label"))
        worker.publish(article(1, title="Last label"))
    assert titles(gate, "label") == ["Third label", "Other label", "Last label"]


def test_search_starts_afresh_when_a_backup_is_restored(tmp_path):
    file, config = tmp_path / "cms", CmsConfig(f"sqlite:///{tmp_path}/cms")
    with ArticleGate.open(config) as gate:
        gate.publish(article(1, title="Old name"))
        gate.close()
        shutil.copy(file, tmp_path / "backup")
        gate.publish(article(1, title="New name"))
        assert titles(gate, "new") == ["New name"]
        gate.close()
        shutil.copy(tmp_path / "backup", file)
        assert (titles(gate, "new"), titles(gate, "old")) == ([], ["Old name"])


def test_every_mix_of_filters_agrees_with_a_plain_reading(lite, monkeypatch):
    monkeypatch.setattr(search, "BATCH", 3)
    monkeypatch.setattr(search_index, "_BLOCK_RECORDS", 14)
    monkeypatch.setattr(search_index, "_FEW_RECORDS", 5)
    for n in range(40):
        title = f"{'rare' if n % 6 == 0 else 'usual'} story {n}"
        lite.publish(article(n, title=title, source=f"s{n % 2}", content=text(n if n % 8 else 1)))
    with lite.catalog.transaction():
        lite.catalog.run("UPDATE @records SET arrived_at = id")
    every = lite.catalog.where("1 = 1 ORDER BY id DESC")
    for words in ("", "rare", "story usual", ""):  # first by the database alone, and last by both
        for verdict in (None, VerdictKind.NEW, VerdictKind.DUPLICATE):
            for source, arrived in ((None, None), ("s0", None), ("origin.example", (5, 30))):
                query = ArticleQuery(words, verdict, source, arrived)
                wanted = [
                    each
                    for each in every
                    if all(word in each.title for word in words.split())
                    and verdict in (None, each.verdict)
                    and source in (None, each.source, each.site)
                    and (not arrived or 5 <= each.arrived_at < 30)
                ]
                assert wanted, query
                assert [r for some in all_records(lite.catalog, query, 4) for r in some] == wanted
                assert find_records(lite.catalog, query, 5, 2) == wanted[2:7]


@pytest.mark.parametrize("server", ["mariadb", "postgresql"])
def test_an_old_catalog_is_searched_and_keeps_its_days_of_arrival(server, request):
    dumps.load_cms(url := request.getfixturevalue(f"{server}_url"))
    with ArticleGate.open(CmsConfig(url)) as gate:
        old = gate.catalog.first("row_id IS NOT NULL")
        with gate.catalog.transaction():
            gate.catalog.change(old, reason="judged again")
        second = (old.decided_at, old.decided_at + 1)
        assert old.title in titles(gate, arrived=second)
        assert old.title in titles(gate, f"{old.title.upper()} | Site", arrived=second)


def test_a_search_reports_a_row_that_was_deleted_by_hand(lite):
    for number in (1, 2):
        lite.publish(article(number))
    run(lite, "DELETE FROM cs_article WHERE id = 1")
    [entry] = review.search(lite, article(1).url)
    assert (entry.article_id, entry.reason) == (None, "an editor deleted it")


def test_a_title_that_an_editor_wrote_finds_its_article(lite):
    lite.publish(article(1))
    run(lite, "UPDATE cs_article SET title = '编辑的标题'")
    lite.indexer.reconcile()
    assert titles(lite, "編輯的標題") == [article(1).title]
