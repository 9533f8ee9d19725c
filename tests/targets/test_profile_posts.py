"""A whole post in each CMS: category, tags and their counts, summary, cover, slug and fields."""

import re
from dataclasses import replace
from itertools import product

import pytest

from freshcrawl.database.address import CmsConfig
from freshcrawl.database.connection import Database
from freshcrawl.dedup.article import Article
from freshcrawl.dedup.post import LocalFile, PostOptions
from freshcrawl.gate.gate import ArticleGate
from freshcrawl.gate.maintenance.rollback import roll_back
from freshcrawl.gate.writes import RunKind
from freshcrawl.targets.base import PostState
from freshcrawl.targets.sql import php
from freshcrawl.targets.sql.stored_fields import StoredFields
from freshcrawl.targets.sql.target import SqlTarget
from tests.support.cms_schemas import TABLES, contents, install
from tests.support.databases import sql
from tests.support.link import Link
from tests.support.site import paragraphs
from tests.targets.test_profiles import ask, every_cms

WHOLE = PostOptions("航天", True, ("tags", "summary", "cover", "extra"), slug=True)
SITE = "https://cms.example"
LINK = "/wp-content/uploads/crawled/ab/cd.png"
COVER = LocalFile("https://a.example/c.png", "/var/ab/cd.png", "image/png", 9, LINK, "", 4, 3)
POST = Article(
    "长征火箭",
    "<p>正文</p>",
    "https://a.example/1",
    tags=("火箭", "AI", "ai"),
    summary="摘要 <b>",
    cover=COVER.url,
    extra={"price": "12 元", "templet": None},
    post=WHOLE,
    files=(COVER,),
)
OLD_TAGS = replace(POST, tags=()).replaced_details(POST)
# For each tag: its name, its stored count, and the number of articles that the CMS would count.
TAGS = {
    "wordpress": "SELECT name, count, (SELECT COUNT(*) FROM wp_term_relationships r JOIN wp_posts"
    " ON ID = object_id WHERE r.term_taxonomy_id = x.term_taxonomy_id AND post_status = 'publish')"
    " FROM wp_terms JOIN wp_term_taxonomy x USING (term_id) WHERE taxonomy = 'post_tag'",
    "dedecms": "SELECT tag, total, (SELECT COUNT(*) FROM dede_taglist WHERE tid = id"
    " AND arcrank > -1 AND typeid = 3) FROM dede_tagindex",
    "empirecms": "SELECT tagname, num, (SELECT COUNT(*) FROM phome_enewstagsdata d"
    " WHERE d.tagid = t.tagid AND classid = 3 AND newstime) FROM phome_enewstags t WHERE cnum ="
    " (SELECT COUNT(*) FROM phome_enewstagsdata_check c WHERE c.tagid = t.tagid)",
    "typecho": "SELECT name, count, (SELECT COUNT(*) FROM typecho_relationships r JOIN"
    " typecho_contents USING (cid) WHERE r.mid = m.mid AND status = 'publish')"
    " FROM typecho_metas m WHERE type = 'tag'",
    "zblog": "SELECT tag_Name, tag_Count, (SELECT COUNT(*) FROM zbp_post"
    " WHERE LOCATE(CONCAT('{', tag_ID, '}'), log_Tag)) FROM zbp_tag",
}
META = "(SELECT meta_value FROM wp_postmeta WHERE post_id = p.ID AND meta_key = '{}')"
STORED = {
    "wordpress": (
        f"SELECT name, post_name, post_excerpt, {META.format('price')}, (SELECT guid FROM wp_posts"
        f" WHERE ID = {META.format('_thumbnail_id')}) FROM wp_posts p JOIN wp_term_relationships"
        " ON object_id = ID JOIN wp_term_taxonomy USING (term_taxonomy_id) JOIN wp_terms"
        " USING (term_id) WHERE taxonomy = 'category'",
        ("chang-zheng-huo-jian", "摘要 &lt;b&gt;", "12 元", SITE + LINK),
    ),
    "dedecms": (
        "SELECT typename, filename, description, price, litpic, flag, typedir, templist"
        " FROM dede_archives a JOIN dede_addonarticle ON aid = id JOIN dede_arctype t"
        " ON t.id = a.typeid",
        (
            *("chang-zheng-huo-jian-1", "摘要 &lt;b&gt;", "12 元", LINK, "p"),
            *("{cmspath}/a/hang-tian", "list.htm"),
        ),
    ),
    "empirecms": (
        "SELECT classname, filename, smalltext, price, titlepic, ispic, classpath FROM"
        " phome_ecms_news JOIN phome_ecms_news_data_2 USING (id, classid) JOIN phome_enewsclass"
        " USING (classid)",
        ("chang-zheng-huo-jian-1", "摘要 &lt;b&gt;", "12 元", LINK, 1, "hang-tian"),
    ),
    "typecho": (
        "SELECT m.name, c.slug, str_value FROM typecho_contents c JOIN typecho_fields USING (cid)"
        " JOIN typecho_relationships USING (cid) JOIN typecho_metas m USING (mid)"
        " WHERE m.type = 'category'",
        ("chang-zheng-huo-jian", "12 元"),
    ),
    "zblog": (
        "SELECT cate_Name, log_Alias, log_Intro, log_Meta FROM zbp_post JOIN zbp_category"
        " ON cate_ID = log_CateID",
        ("chang-zheng-huo-jian-1", "摘要 &lt;b&gt;", 'a:1:{s:5:"price";s:6:"12 元";}'),
    ),
    "maccms": (
        "SELECT type_name, art_en, art_blurb, art_pic, art_tag FROM mac_art JOIN mac_type"
        " USING (type_id)",
        ("chang-zheng-huo-jian", "摘要 &lt;b&gt;", LINK, "火箭,AI,ai"),
    ),
}


def tags(writer):
    """Return each tag's count, having checked it against the articles."""
    rows = ask(writer, TAGS[writer.database.config.profile])
    assert [stored for _, stored, _ in rows] == [counted for _, _, counted in rows]
    return {name: stored for name, stored, _ in rows}


@every_cms
def test_each_part_goes_where_the_cms_keeps_it(open_cms, profile):
    writer = open_cms(profile, "utf8mb4", "InnoDB")
    writer.insert(POST)
    query, expected = STORED[profile]
    assert ask(writer, query) == [("航天", *expected)]


@every_cms
def test_the_parts_are_read_back_for_an_export(open_cms, profile):
    writer = open_cms(profile, "utf8mb4", "InnoDB")
    row = writer.insert(replace(POST, tags=("火箭", "AI")))
    read = StoredFields(writer).read([row.id])[row.id]
    assert (read["category"], read["tags"]) == ("航天", ["火箭", "AI"])
    cover = {"wordpress": SITE + LINK, "typecho": None, "zblog": None}.get(profile, LINK)
    assert read.get("cover") == cover
    if profile in ("wordpress", "typecho"):
        assert read["extra"] == {"price": "12 元"}


def test_doctor_names_what_a_source_asks_for_in_vain(project, mariadb_url):
    def messages(profile, keys, **settings):
        project.write("seeds/a.toml", f'start_urls = ["https://a.example/"]\n{keys}')
        settings |= {"CMS_URL": mariadb_url, "CMS_PROFILE": profile}
        project.env = {f"FRESHCRAWL_{name}": value for name, value in settings.items()}
        checks = project.json("doctor")["checks"]
        return [
            (each["level"], each["message"]) for each in checks if each["subject"] == "source a"
        ]

    install(mariadb_url, "wordpress")
    install(mariadb_url, "typecho")
    (missing, no_cover) = messages("wordpress", 'cms.categories = { a = "科技", b = "Sport" }')
    assert missing[0] == "error" and "no category 'Sport'" in missing[1]
    assert no_cover[0] == "warning" and "images.download = true" in no_cover[1]
    keys = "cms.tags = true\nimages.download = true"
    assert messages("wordpress", keys, IMAGES_URL="/wp-content/uploads/a/") == []
    ((_, outside),) = messages("wordpress", keys, IMAGES_URL="https://img.example/")
    assert "under the site's wp-content/uploads" in outside
    ((_, no_place),) = messages("typecho", "cms = { tags = true, cover = true }")
    assert no_place.startswith("cms.cover: the profile has no place")


@every_cms
def test_details_that_no_source_asks_for_change_nothing(open_cms, profile):
    writer = open_cms(profile)
    config = writer.database.config
    rows = []
    for article in (Article(POST.title, POST.content, POST.url), POST):
        row = writer.insert(replace(article, post=PostOptions(), files=()))
        rows.append(re.sub(r"\d+", "0", str(contents(config))))
        writer.delete([row.id])
    assert rows[0] == rows[1]
    assert writer.stored_fields == frozenset()


@pytest.mark.parametrize("profile", TAGS)
def test_counts_of_tags_stay_right(open_cms, profile):
    writer = open_cms(profile)
    first = writer.insert(POST).id
    second = writer.insert(replace(POST, tags=("ai", "芯片")), PostState.DRAFT).id
    draft = int(profile == "zblog")  # it counts drafts too
    assert tags(writer) == {"火箭": 1, "AI": 1 + draft, "芯片": draft}
    writer.update(second, replace(POST, tags=("芯片", "火箭")), clear=["tags", "tags.ai"])
    writer.set_state(second, PostState.PUBLISHED)
    assert tags(writer) == {"火箭": 2, "AI": 1, "芯片": 1}
    writer.update(first, replace(POST, tags=()), clear=OLD_TAGS)
    assert tags(writer) == {"火箭": 1, "AI": 0, "芯片": 1}

    with pytest.raises(ZeroDivisionError), writer.database.locked():
        writer.update(first, replace(POST, tags=("芯片",)), clear=OLD_TAGS)
        writer.set_state(second, PostState.DUPLICATE)
        writer.database.query("SELECT 1", ())  # so that all of it has been sent
        raise ZeroDivisionError
    assert tags(writer) == {"火箭": 1, "AI": 0, "芯片": 1}

    before = contents(writer.database.config)
    backup = writer.backup("freshcrawl_backup_1")
    backup.create()
    backup.save([second])
    writer.delete([second])
    assert tags(writer) == {"火箭": 0, "AI": 0, "芯片": 0}
    backup.restore([second])
    assert contents(writer.database.config) == before
    writer.set_state(second, PostState.DUPLICATE)
    assert tags(writer) == {"火箭": draft, "AI": 0, "芯片": draft}


def test_terms_of_a_transaction_that_failed_are_made_again(open_cms):
    writer = open_cms("wordpress", "utf8mb4", "InnoDB")
    with pytest.raises(ZeroDivisionError), writer.database.locked():
        writer.insert(POST)
        raise ZeroDivisionError
    writer.insert(POST)
    assert tags(writer) == {"火箭": 1, "AI": 1}
    assert ask(writer, STORED["wordpress"][0]) == [("航天", *STORED["wordpress"][1])]


def test_slugs_are_unique_and_a_file_enters_the_library_once(open_cms):
    writer = open_cms("wordpress", "utf8mb4", "InnoDB")
    for tag in ("火箭", "活见", "C++ & C#"):
        writer.insert(replace(POST, tags=(tag,), post=replace(WHOLE, category="杭田")))
    assert ask(writer, "SELECT post_type, post_name FROM wp_posts ORDER BY ID") == [
        ("post", "chang-zheng-huo-jian"),
        ("attachment", "abcd"),
        ("post", "chang-zheng-huo-jian-3"),
        ("post", "chang-zheng-huo-jian-4"),
    ]
    slugs = dict(ask(writer, "SELECT name, slug FROM wp_terms"))
    assert (slugs["火箭"], slugs["C++ &amp; C#"]) == ("huo-jian", "c-c")
    assert re.fullmatch(r"huo-jian-\w{5}", slugs["活见"])


def test_a_category_falls_back_unless_it_may_be_made_and_a_number_is_no_id(open_cms):
    writer = open_cms("zblog")
    for name in ("科技", "航天", "2"):
        writer.insert(replace(POST, post=PostOptions(name)))
    assert ask(writer, "SELECT log_CateID FROM zbp_post") == [(2,), (1,), (1,)]
    assert ask(writer, "SELECT COUNT(*) FROM zbp_category") == [(2,)]


def test_no_category_is_made_where_there_is_none_to_copy(open_cms):
    writer = open_cms("empirecms")
    ask(writer, "DELETE FROM phome_enewsclass")
    writer.insert(POST)
    assert ask(writer, "SELECT * FROM phome_enewsclass") == []


def test_an_update_leaves_what_an_editor_chose(open_cms):
    writer = open_cms("wordpress", "utf8mb4", "InnoDB")
    row = writer.insert(POST)
    ask(writer, "UPDATE wp_posts SET post_excerpt = 'mine'")
    ask(writer, "UPDATE wp_postmeta SET meta_value = '77' WHERE meta_key = '_thumbnail_id'")
    changed = replace(POST, tags=("芯片",), extra={"size": [1], "_edit_lock": 1, "x": "i:1;"})
    writer.update(row.id, changed, clear=["extra", "extra.price"])
    assert tags(writer) == {"火箭": 1, "AI": 1, "芯片": 1}
    assert ask(writer, "SELECT post_excerpt FROM wp_posts WHERE ID = 1") == [("mine",)]
    assert dict(ask(writer, "SELECT meta_key, meta_value FROM wp_postmeta WHERE post_id = 1")) == {
        "_freshcrawl_source_url": POST.url,
        "_thumbnail_id": "77",
        "size": "[1]",
        "x": "&#105;:1;",
    }


def test_the_gate_follows_the_sources_details_and_spares_an_editors(open_cms):
    writer = open_cms("wordpress", "utf8mb4", "InnoDB")
    other = replace(COVER, url="https://a.example/d.png", path="/var/ab/ef.png", link=f"{LINK}.png")
    with ArticleGate.open(writer.database.config) as gate:
        gate.publish(replace(POST, post=PostOptions(), files=()))
        assert [gate.publish(POST).kind for _ in "12"] == ["updated", "unchanged"]
        writer.update(1, replace(POST, tags=("精选",), extra={"note": "mine"}))
        ask(writer, "UPDATE wp_posts SET post_excerpt = 'mine'")
        changed = replace(POST, tags=("AI", "芯片"), cover=other.url, files=(other,), extra={})
        with gate.catalog.writes.run(RunKind.CRAWL) as run:
            assert gate.publish(changed).kind == "updated"
        assert tags(writer) == {"火箭": 0, "AI": 1, "芯片": 1, "精选": 1}
        assert ask(writer, STORED["wordpress"][0])[0][2:] == ("mine", None, SITE + other.link)
        roll_back(gate, run, apply=True)
    assert tags(writer) == {"火箭": 1, "AI": 1, "芯片": 0, "精选": 1}
    assert ask(writer, STORED["wordpress"][0])[0][2:] == ("mine", "12 元", SITE + LINK)
    assert ask(writer, "SELECT meta_value FROM wp_postmeta WHERE meta_key = 'note'") == [("mine",)]


@every_cms
def test_an_update_from_no_source_keeps_the_details_and_one_that_stops_asking_does_not(
    open_cms, profile
):
    writer = open_cms(profile, "utf8mb4", "InnoDB")
    corrected = Article(POST.title, "<p>正文更正</p>", POST.url)
    with ArticleGate.open(writer.database.config) as gate:
        gate.publish(POST)
        before = ask(writer, STORED[profile][0])
        assert gate.publish(corrected).kind == "updated"
        assert ask(writer, STORED[profile][0]) == before
        gate.publish(replace(corrected, content="<p>正文更正了</p>", source="news"))
        assert ask(writer, STORED[profile][0]) != before


def test_the_whole_posts_of_a_batch_share_their_round_trips(mariadb, mariadb_url):
    def post(n):
        file = replace(COVER, path=f"/var/ab/{n}.png")
        text, tags = "\n".join(paragraphs(n)), (f"tag {n}", "AI")
        return replace(
            POST, title=f"T{n}", content=text, url=f"{POST.url}{n}", tags=tags, files=(file,)
        )

    install(mariadb_url, "wordpress", "utf8mb4", "InnoDB")
    with (
        Link(mariadb.port) as link,
        ArticleGate.open(CmsConfig(link.url_for(mariadb_url), "wordpress")) as gate,
    ):
        gate.publish(post(0))
        batch, before = [gate.begin(post(n)) for n in range(1, 33)], link.trips
        gate.publish_all(batch)
        assert {each.result().kind for each in batch} == {"new"}
        assert link.trips - before < 2 * len(batch)


@pytest.mark.parametrize(
    ("link", "path"),
    [
        (LINK, "crawled/ab/cd.png"),
        (f"https://cdn.example{LINK}", "crawled/ab/cd.png"),
        ("/crawled/cd.png", "../../crawled/cd.png"),
        ("https://img.example/cd.png", None),
    ],
)
def test_the_library_names_a_file_from_the_uploads_folder(open_cms, link, path):
    assert open_cms("wordpress").terms.library_path(link) == path


def test_a_site_of_a_network_has_the_shared_users_and_its_own_uploads(mariadb_url):
    install(mariadb_url, "wordpress")
    for name in TABLES["wordpress"].keys() - {"wp_users"}:
        sql(mariadb_url, f"CREATE TABLE wp_2_{name[3:]} LIKE {name}")
        sql(mariadb_url, f"INSERT INTO wp_2_{name[3:]} SELECT * FROM {name}")
    with Database(CmsConfig(mariadb_url, "wordpress", "wp_2_")) as database:
        target = SqlTarget(database)
        target.check_names(None, "editor")
        target.insert(replace(POST, author="editor"))
        assert target.terms.library_path("/wp-content/uploads/sites/2/a/b.png") == "a/b.png"
    assert sql(mariadb_url, "SELECT post_type, post_author FROM wp_2_posts")[0] == ("post", 2)


def portable(definition):
    """Return a table of cms_schemas in words that SQLite and PostgreSQL know too."""
    definition = definition.replace("INT UNSIGNED NOT NULL AUTO_INCREMENT", "{serial}")
    return re.sub(r" UNSIGNED|MEDIUM|LONG", "", definition).replace("`", '"')


@pytest.mark.slow
@pytest.mark.parametrize(
    ("profile", "dialect"),
    [("empirecms", "postgresql"), *product(["typecho", "zblog"], ["postgresql", "sqlite"])],
)
def test_a_cms_that_runs_on_another_database_is_counted_there(request, profile, dialect):
    cms_url = request.getfixturevalue(f"{dialect}_url")
    serial = "INTEGER" if dialect == "sqlite" else "SERIAL"
    for name, columns in TABLES[profile].items():
        sql(cms_url, f"CREATE TABLE {name} ({portable(', '.join(columns)).format(serial=serial)})")
    if profile == "empirecms":
        sql(cms_url, "INSERT INTO phome_enewsclass (tbname, islast) VALUES ('news', 1)")
    with Database(CmsConfig(cms_url, profile)) as database:
        target = SqlTarget(database)
        first, second = target.insert(POST), target.insert(POST)
        target.update(first.id, replace(POST, tags=("芯片",)), clear=[*OLD_TAGS, "extra.price"])
        target.delete([second.id])
    category, tag = {
        "empirecms": (
            "infos FROM phome_enewsclass WHERE classname",
            "tagname, num FROM phome_enewstags",
        ),
        "typecho": ("count FROM typecho_metas WHERE name", "name, count FROM typecho_metas"),
        "zblog": (
            "cate_Count FROM zbp_category WHERE cate_Name",
            "tag_Name, tag_Count FROM zbp_tag",
        ),
    }[profile]
    assert sql(cms_url, f"SELECT {category} = '航天'") == [(1,)]
    counts = {name.strip(): count for name, count in sql(cms_url, f"SELECT {tag}")}
    assert (counts["芯片"], counts["火箭"]) == (1, 0)


def test_a_php_array_keeps_the_entries_of_others():
    theirs = 's:4:"page";O:8:"stdClass":1:{s:1:"a";a:1:{i:0;s:3:"}";";}}'
    old = f'a:3:{{{theirs}s:3:"价";i:1;s:4:"gone";b:1;}}'
    new = php.serialize({"价": 2.5, "page": None, "list": ["é"]})
    assert php.merged(old, new, ["价", "gone"]) == (
        f'a:3:{{{theirs}s:3:"价";d:2.5;s:4:"list";a:1:{{i:0;s:2:"é";}}}}'
    )
    assert php.merged("{broken", new, []) == "{broken"
    assert php.merged("", new, []) == new
