"""The tables and folders of a ShipSay site, with the columns that its pages read.

ShipSay's own code is not here. Its pages are stood in for by the queries that they make.
"""

import html

from tests.support.databases import sql

_NUMBER = "INT NOT NULL DEFAULT 0"


def _columns(numbers, **texts):
    lines = [f"{name} VARCHAR({size}) NOT NULL DEFAULT ''" for name, size in texts.items()]
    return ", ".join(lines + [f"{name} {_NUMBER}" for name in numbers.split()])


class ShipSay:
    """`options` ends each CREATE TABLE on MySQL. With the prefix jieqi_ it has 杰奇's tables."""

    def __init__(self, url, folder, options="", prefix="shipsay_"):
        self.url, self.root, self.folder = url, folder / "www/files/article", folder
        is_old = prefix == "jieqi_"
        self.size = "size" if is_old else "words"
        self.book_table = f"{prefix}article_article"
        self._chapter_table = f"{prefix}article_chapter" + "_{}" * (not is_old)
        self.root.mkdir(parents=True, exist_ok=True)
        self.env = {
            "FRESHCRAWL_CMS_URL": url,
            "FRESHCRAWL_CMS_PROFILE": "shipsay",
            "FRESHCRAWL_CMS_ROOT": str(self.root),
        } | ({"FRESHCRAWL_CMS_PREFIX": prefix} if is_old else {})
        is_mysql = url.startswith(("mysql", "mariadb"))
        key = "INT AUTO_INCREMENT PRIMARY KEY" if is_mysql else "INTEGER PRIMARY KEY"
        books = _columns(
            f"sortid fullflag display imgflag postdate lastupdate lastchapterid chapters"
            f" {self.size} posterid allvisit monthvisit weekvisit dayvisit allvote"
            " monthvote weekvote dayvote goodnum ratenum ratesum",
            articlename=50,
            articlecode=200,
            backupname=100,
            author=30,
            keywords=200,
            lastchapter=100,
            poster=30,
        )
        chapters = _columns(
            f"articleid chapterorder chaptertype postdate lastupdate posterid {self.size}",
            articlename=50,
            chaptername=100,
            poster=30,
        )
        table = self.chapter_table(1)
        books, chapters = f"{books}, intro TEXT NOT NULL", f"{chapters}, attachment TEXT NOT NULL"
        self.sql(f"CREATE TABLE {self.book_table} (articleid {key}, {books}) {options}")
        self.sql(f"CREATE TABLE {table} (chapterid {key}, {chapters}) {options}")
        self.sql(f"CREATE INDEX articleid ON {table} (articleid)")

    def sql(self, statement, **values):
        return sql(self.url, statement, **values)

    def chapter_table(self, book_id):
        return self._chapter_table.format((book_id - 1) // 10_000 + 1)

    def configure(self, text):
        path = self.folder / "shipsay/configs/config.ini.php"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"<?php\n{text}", encoding="utf-8")

    def file(self, book_id, chapter_id):
        return self.root / f"txt/{book_id // 1000}/{book_id}/{chapter_id}.txt"

    def add(self, book, encoding="utf-8"):
        """Store a book of tests.support.novels, or its new chapters, as another collector would."""
        table, named = self.chapter_table(book.id), {"id": book.id, "name": book.title}
        if not self.sql(f"SELECT 1 FROM {self.book_table} WHERE articleid = {book.id}"):
            self.sql(
                f"INSERT INTO {self.book_table} (articleid, articlename, author, sortid, intro,"
                " fullflag) VALUES (:id, :name, :author, 1, :intro, :full)",
                **named | {"author": book.author, "full": int("完" in book.state)},
                intro=f"{book.title}讲一个守塔人的故事，他在海边等了很多年。",
            )
        [(count,)] = self.sql(f"SELECT COUNT(*) FROM {table} WHERE articleid = {book.id}")
        for order, chapter in enumerate(book.chapters[count:], count + 1):
            path, text = self.file(book.id, chapter.id), "\n".join(chapter.lines)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text, encoding)
            self.sql(
                f"INSERT INTO {table} (chapterid, articleid, articlename, chaptername,"
                f" chapterorder, {self.size}, lastupdate, attachment) VALUES ({chapter.id}, :id,"
                f" :name, :title, {order}, {2 * len(text)}, {1_750_000_000 + order}, '')",
                **named | {"title": chapter.title},
            )
        self.sql(
            f"UPDATE {self.book_table} SET lastchapter = :title, lastchapterid = :last,"
            f" {self.size} = (SELECT SUM({self.size}) FROM {table} WHERE articleid = :id),"
            " chapters = :count, lastupdate = 1750000000 + :count WHERE articleid = :id",
            id=book.id,
            title=book.titles[-1],
            last=book.chapters[-1].id,
            count=len(book.chapters),
        )

    def shown(self):
        """Return each shown book's chapters by its id, after checking the book's totals."""
        books = {}
        for id, *totals in self.sql(
            f"SELECT articleid, lastchapterid, lastchapter, chapters, {self.size}"
            f" FROM {self.book_table} WHERE display <> 1"
        ):
            rows = self.sql(
                f"SELECT chapterid, chaptername, {self.size}, chapterorder FROM"
                f" {self.chapter_table(id)} WHERE articleid = {id} AND chaptertype = 0"
                " ORDER BY chapterorder"
            )
            assert totals == [*rows[-1][:2], len(rows), sum(row[2] for row in rows)]
            assert len({row[3] for row in rows}) == len(rows)
            books[id] = [(row[1], self._lines(id, row[0])) for row in rows]
        return books

    def _lines(self, book_id, chapter_id):
        data = self.file(book_id, chapter_id).read_bytes()
        is_utf8 = data.decode(errors="ignore").encode() == data
        return html.unescape(data.decode("utf-8" if is_utf8 else "gbk")).split("\n")

    def dump(self):
        tables = (self.book_table, self.chapter_table(1))
        return [self.sql(f"SELECT * FROM {table} ORDER BY 1") for table in tables]
