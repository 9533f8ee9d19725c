"""Tables of each CMS, cut down to what matters to a writer: types, lengths, keys and defaults.

Each site has the categories 1 "默认" and 2 "科技", and the authors 1 "admin" and 2 "editor".
"""

from freshcrawl.database.address import CmsConfig
from freshcrawl.database.connection import Database

ID = "INT UNSIGNED NOT NULL AUTO_INCREMENT PRIMARY KEY"


def numbers(names, kind="INT UNSIGNED", default=0):
    return ", ".join(f"{name} {kind} NOT NULL DEFAULT {default}" for name in names.split())


def strings(kind="VARCHAR", **lengths):
    return ", ".join(f"{name} {kind}({size}) NOT NULL DEFAULT ''" for name, size in lengths.items())


def required(names, kind="TEXT"):
    return ", ".join(f"{name} {kind} NOT NULL" for name in names.split())


_WORDPRESS = {
    "wp_posts": [
        f"ID {ID}",
        numbers("post_author post_parent comment_count"),
        numbers(
            "post_date post_date_gmt post_modified post_modified_gmt",
            "DATETIME",
            "'0000-00-00 00:00:00'",
        ),
        required("post_content post_content_filtered", "LONGTEXT"),
        required("post_title post_excerpt to_ping pinged"),
        numbers("comment_status ping_status", "VARCHAR(20)", "'open'"),
        numbers("post_status", "VARCHAR(20)", "'publish'"),
        numbers("post_type", "VARCHAR(20)", "'post'"),
        strings(post_name=200, guid=255, post_mime_type=100),
    ],
    "wp_postmeta": [f"meta_id {ID}", numbers("post_id"), "meta_key VARCHAR(255), meta_value TEXT"],
    "wp_term_relationships": [
        numbers("object_id term_taxonomy_id term_order"),
        "PRIMARY KEY (object_id, term_taxonomy_id)",
    ],
    "wp_terms": [f"term_id {ID}", strings(name=200, slug=200)],
    "wp_term_taxonomy": [
        f"term_taxonomy_id {ID}",
        numbers("term_id count", "BIGINT"),
        strings(taxonomy=32),
    ],
    "wp_comments": [f"comment_ID {ID}", numbers("comment_post_ID")],
    "wp_users": [f"ID {ID}", strings(user_login=60, display_name=250)],
    "wp_options": [strings(option_name=191), required("option_value")],
}
_DEDECMS = {
    "dede_arctiny": [
        f"id {ID}",
        numbers("typeid senddate sortrank"),
        numbers("arcrank", "SMALLINT"),
        numbers("channel", "SMALLINT", 1),
        required("mid", "INT"),
    ],
    "dede_archives": [
        numbers("id typeid sortrank pubdate senddate mid dutyadmin weight click"),
        numbers("ismake arcrank channel", "SMALLINT"),
        strings("CHAR", title=60, writer=20, litpic=100, keywords=30),
        strings(description=255, filename=40),
        required("voteid", "INT"),
        "flag SET('c', 'h', 'p'), PRIMARY KEY (id)",
    ],
    "dede_addonarticle": [
        numbers("aid typeid"),
        strings(templet=30, price=30),
        "body MEDIUMTEXT, PRIMARY KEY (aid)",
    ],
    "dede_taglist": [
        numbers("tid aid typeid arcrank", "INT"),
        strings(tag=12),
        "PRIMARY KEY (tid, aid)",
    ],
    "dede_tagindex": [f"id {ID}", strings("CHAR", tag=12), numbers("typeid total addtime")],
    "dede_channeltype": [numbers("id"), "fieldset TEXT"],
    "dede_arctype": [
        f"id {ID}",
        strings(typename=30, typedir=60, templist=50),
        numbers("ispart"),
        numbers("channeltype", default=1),
    ],
    "dede_admin": [f"id {ID}", strings(userid=30, uname=20)],
}
_EMPIRE_NEWS = [
    f"id {ID}",
    numbers("classid userid newstime truetime lastdotime havehtml onclick ispic"),
    numbers("stb", default=1),
    strings("CHAR", title=100, filename=36, username=20, titleurl=200, smalltext=255),
    strings("CHAR", titlepic=120, keyboard=80),
]
_EMPIRE_DATA = [
    numbers("id classid dokey"),
    required("newstext", "MEDIUMTEXT"),
    strings(writer=30, infotags=80, price=30),
    "PRIMARY KEY (id)",
]
_EMPIRECMS = {
    "phome_ecms_news_index": [
        f"id {ID}",
        numbers("classid checked newstime truetime lastdotime havehtml"),
    ],
    **{f"phome_ecms_news{end}": _EMPIRE_NEWS for end in ("", "_check", "_doc")},
    **{
        f"phome_ecms_news_{end}": _EMPIRE_DATA
        for end in ("data_1", "data_2", "check_data", "doc_data")
    },
    "phome_enewsclass": [
        f"classid {ID}",
        strings(classname=50, tbname=60),
        strings(classpath=200, ipath=255, filetype=10),
        numbers("islast showdt infos allinfos"),
    ],
    "phome_enewstags": [
        f"tagid {ID}",
        strings("CHAR", tagname=20),
        numbers("num cnum"),
        "UNIQUE (tagname)",
    ],
    **{
        f"phome_enewstagsdata{end}": [f"tid {ID}", numbers("tagid classid id newstime mid")]
        for end in ("", "_check")
    },
    "phome_enewsf": [strings(f=30, tbname=60), numbers("isadd")],
    "phome_enewsuser": [f"userid {ID}", strings(username=30)],
    "phome_enewstable": [strings(tbname=60, deftb=6)],
    "phome_enewspublic": [strings(newsurl=120)],
}
_TYPECHO = {
    "typecho_contents": [
        f"cid {ID}, title VARCHAR(150), slug VARCHAR(150) UNIQUE, text LONGTEXT",
        numbers("created modified authorId parent `order`"),
        numbers("allowComment allowFeed", "CHAR(1)"),
        "type VARCHAR(16) DEFAULT 'post', status VARCHAR(16) DEFAULT 'publish'",
    ],
    "typecho_relationships": [required("cid mid", "INT"), "PRIMARY KEY (cid, mid)"],
    "typecho_fields": [
        numbers("cid"),
        strings(name=150, type=8),
        "str_value TEXT, PRIMARY KEY (cid, name)",
    ],
    "typecho_metas": [f"mid {ID}", strings(name=150, slug=150, type=32), numbers("count")],
    "typecho_users": [f"uid {ID}", strings(name=32)],
}
_ZBLOG = {
    "zbp_post": [
        f"log_ID {ID}",
        numbers("log_CateID log_AuthorID log_Status log_Type", "INT"),
        numbers("log_CreateTime log_PostTime log_UpdateTime", "INT"),
        strings(log_Title=250, log_Tag=250, log_Alias=250),
        required("log_Intro"),
        required("log_Content log_Meta", "LONGTEXT"),
    ],
    "zbp_comment": [f"comm_ID {ID}", numbers("comm_LogID")],
    "zbp_category": [
        f"cate_ID {ID}",
        strings(cate_Name=250, cate_Alias=250),
        numbers("cate_Count", "INT"),
    ],
    "zbp_tag": [
        f"tag_ID {ID}",
        strings(tag_Name=250, tag_Alias=250),
        numbers("tag_Count", "INT"),
        required("tag_Intro"),
    ],
    "zbp_member": [
        f"mem_ID {ID}",
        strings(mem_Name=250, mem_Alias=250),
        numbers("mem_Articles", "INT"),
    ],
}
_MACCMS = {
    "mac_art": [
        f"art_id {ID}",
        numbers("type_id type_id_1 art_status art_time art_time_add art_recycle_time"),
        strings(art_name=255, art_en=255, art_author=30, art_pic=1024, art_blurb=255, art_tag=100),
        required("art_title art_note art_content", "MEDIUMTEXT"),
        numbers("art_score", "DECIMAL(3, 1)"),
    ],
    "mac_comment": [f"comment_id {ID}", numbers("comment_mid comment_rid")],
    "mac_type": [f"type_id {ID}", strings(type_name=60, type_en=60), numbers("type_mid type_pid")],
}

TABLES = {
    "wordpress": _WORDPRESS,
    "dedecms": _DEDECMS,
    "empirecms": _EMPIRECMS,
    "typecho": _TYPECHO,
    "zblog": _ZBLOG,
    "maccms": _MACCMS,
}
_ROWS = {
    "wordpress": [
        "wp_terms VALUES (1, '默认', 'default'), (2, '科技', 'tech')",
        "wp_term_taxonomy VALUES (11, 1, 0, 'category'), (12, 2, 0, 'category')",
        "wp_users VALUES (1, 'admin', 'Admin'), (2, 'editor', 'Editor')",
        "wp_options VALUES ('home', 'https://cms.example'), ('default_category', '1'),"
        " ('timezone_string', 'Asia/Shanghai'), ('gmt_offset', ''), ('siteurl', 'https://cms.example')",
    ],
    "dedecms": [
        "dede_arctype (typename, templist) VALUES ('默认', 'list.htm'), ('科技', '')",
        "dede_channeltype VALUES (1, '<field:body type=htmltext /><field:price type=text />')",
        "dede_admin VALUES (1, 'admin', 'admin'), (2, 'editor', 'editor')",
    ],
    "empirecms": [
        "phome_enewsclass (classname, tbname, classpath, filetype, islast, showdt)"
        " VALUES ('默认', 'news', 'a/b', '.html', 1, 0), ('科技', 'news', 'c', '.html', 1, 2)",
        "phome_enewsuser VALUES (1, 'admin'), (2, 'editor')",
        "phome_enewsf VALUES ('price', 'news', 1), ('newstext', 'news', 1)",
        "phome_enewstable VALUES ('news', '2')",
        "phome_enewspublic VALUES ('/')",
    ],
    "typecho": [
        "typecho_metas VALUES (1, '默认', 'a', 'category', 0), (2, '科技', 'b', 'category', 0)",
        "typecho_users VALUES (1, 'admin'), (2, 'editor')",
    ],
    "zblog": [
        "zbp_category (cate_Name) VALUES ('默认'), ('科技')",
        "zbp_member (mem_Name) VALUES ('admin'), ('editor')",
    ],
    "maccms": ["mac_type VALUES (1, '默认', 'moren', 2, 0), (2, '科技', 'keji', 2, 1)"],
}


def install(url, profile, charset="utf8mb4", engine="InnoDB"):
    """Create a CMS's tables in an empty MariaDB database, and return its CmsTarget."""
    target = CmsConfig(url, profile)
    with Database(target) as database, database.reading() as connection:
        for name, columns in TABLES[profile].items():
            connection.exec_driver_sql(
                f"CREATE TABLE {name} ({', '.join(columns)}) ENGINE {engine} CHARSET {charset}"
            )
        for rows in _ROWS[profile]:
            connection.exec_driver_sql(f"INSERT INTO {rows}")
    return target


def contents(target):
    """Return every row of every table of the CMS, to compare with another moment's."""
    with Database(target) as database, database.reading() as connection:
        return {
            name: sorted(connection.exec_driver_sql(f"SELECT * FROM {name}").all(), key=repr)
            for name in TABLES[target.profile]
        }
