"""The gate and its commands on each CMS's own tables."""

import pytest

from freshcrawl.cms import cleanup
from freshcrawl.cms.audit import audit
from freshcrawl.cms.gate import Gate
from freshcrawl.cms.rows import Post, State
from freshcrawl.cms.sweep import Swept, sweep
from freshcrawl.dedup.options import DedupOptions
from tests.support.cms_schemas import contents, install
from tests.support.gates import outcome, run
from tests.support.prose import article, reworded, text

USUAL = DedupOptions()


@pytest.mark.parametrize(
    ("profile", "charset", "engine"),
    [
        ("wordpress", "utf8mb4", "InnoDB"),
        ("dedecms", "gbk", "MyISAM"),
        ("empirecms", "gbk", "MyISAM"),
        ("typecho", "utf8mb4", "InnoDB"),
        ("zblog", "utf8", "MyISAM"),
        ("maccms", "utf8", "MyISAM"),
    ],
)
def test_every_profile_is_gated_cleaned_and_swept(mariadb_url, profile, charset, engine):
    target = install(mariadb_url, profile, charset, engine)
    chinese = {"chinese": True}
    first = article(1, title="很长的标题🎉" * 50, content=text(1, **chinese) + "<p>🎉 $$$</p>")
    with Gate.open(target) as gate:
        assert [outcome(gate.publish(first)) for _ in range(2)] == ["new", "unchanged/url"]
        assert outcome(gate.publish(article(1, content=text(1, **chinese)))) == "updated/url"
        for content in (text(1, **chinese), reworded(1, **chinese)):
            gate.writer.insert(Post("旧文章", content))
        found = audit(gate, USUAL)
        assert (found.articles, found.cross_source, found.rewritten) == (3, 1, 1)
        before = contents(target)
        cleaned = cleanup.apply(gate, cleanup.plan(gate, USUAL))
        assert (cleaned.removed, gate.writer.rows.count()) == (2, 1)
        cleanup.undo(gate, cleaned.backup)
        assert contents(target) == before

        for each in (article(2), article(2, "mirror", content=reworded(2))):
            gate.publish(each, DedupOptions(deferred=True))
        gate.writer.insert(Post("手工添加", text(2)))
        assert sweep(gate, USUAL) == Swept(judged=3, published=1, unpublished=2)
        shown = [row.state is State.PUBLISHED for row in gate.writer.rows.scan()]
        assert shown[-3:] == [True, False, False]
        assert sweep(gate, USUAL) == Swept()


def test_a_trashed_post_stays_in_the_trash_until_it_is_restored(mariadb_url):
    with Gate.open(install(mariadb_url, "wordpress")) as gate:
        gate.publish(article(1))
        run(gate, "UPDATE wp_posts SET post_status = 'trash'")
        before = contents(gate.db.target)
        update = article(1, content=reworded(1))
        assert outcome(gate.publish(update)) == "duplicate/url"
        assert outcome(gate.publish(article(1, "mirror"))) == "duplicate/hash"
        assert contents(gate.db.target) == before
        run(gate, "UPDATE wp_posts SET post_status = 'publish'")
        assert outcome(gate.publish(update)) == "updated/url"
