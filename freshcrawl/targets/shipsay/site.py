"""A ShipSay site's files: its chapters' texts, its covers and its configuration.

Every path is made of ids, and never of crawled text.
"""

import gzip
import html
import os
import re
import zlib
from pathlib import Path

from freshcrawl.dedup.text import text_of
from freshcrawl.errors import CmsError, ConfigError
from freshcrawl.messages import Template
from freshcrawl.textfiles import write_whole

_CONFIG = "shipsay/configs/config.ini.php"
_INSIDE_SITE = ("www/files/article", "files/article")
_STOCK_CATEGORIES = ("玄幻", "武侠", "都市", "历史", "科幻", "游戏", "其他")
_SIMILAR_CATEGORIES = {
    "玄幻": "奇幻|魔法|魔幻",
    "武侠": "仙侠|修真|修仙",
    "都市": "言情|现代|现实|青春",
    "历史": "军事|穿越|架空",
    "科幻": "末世|未来",
    "游戏": "网游|竞技|体育",
}
_CATEGORY = re.compile(r"(?m)^\s*\$sortarr\[\s*['\"]?(\d+)['\"]?\s*\]\s*=([^;]*);")
_PAIR = re.compile(r"""['"](\w+)['"]\s*=>\s*(?:'((?:[^'\\]|\\.)*)'|"((?:[^"\\]|\\.)*)"|(\d+))""")

_NO_ROOT = Template(
    "shipsay_no_root",
    "FRESHCRAWL_CMS_ROOT: is not set; name ShipSay's folder www/files/article, "
    "under which chapters and covers go",
)
_ROOT_MISSING = Template(
    "shipsay_root_missing",
    "FRESHCRAWL_CMS_ROOT: {folder} is not a folder; name ShipSay's folder www/files/article",
)
_UNWRITABLE = Template(
    "shipsay_unwritable",
    "FRESHCRAWL_CMS_ROOT: cannot write to {path} ({cause}); let this user write there",
)
_UNREADABLE = Template(
    "shipsay_unreadable",
    "FRESHCRAWL_CMS_ROOT: cannot read {path} ({cause}); let this user read it",
)


class SiteFiles:
    """`root` is the folder that holds `txt` and `image`, or the site's own folder above it."""

    def __init__(self, root: Path | None) -> None:
        if root is None:
            raise ConfigError(_NO_ROOT())
        # Unlike Path's methods, these two do not raise in a folder that may not be entered.
        is_folder, is_file = os.path.isdir, os.path.isfile
        if not is_folder(root if os.path.lexists(root) else root.parent):
            raise ConfigError(_ROOT_MISSING(folder=str(root)))
        self.root = next((root / e for e in _INSIDE_SITE if is_folder(root / e)), root)
        places = (folder / _CONFIG for folder in (self.root, *self.root.parents[:3]))
        self.config_path = next(filter(is_file, places), None)
        self._config = _decoded(_read(self.config_path)) if self.config_path else ""
        self.categories = {int(id): _pairs(text) for id, text in _CATEGORY.findall(self._config)}
        if not self.categories:
            self.categories = {n: {"caption": e} for n, e in enumerate(_STOCK_CATEGORIES, 1)}

    def check_writable(self) -> None:
        for folder in (self.root / "txt", self.root / "image"):
            nearest = next(each for each in (folder, *folder.parents) if os.path.lexists(each))
            if not (nearest.is_dir() and os.access(nearest, os.W_OK | os.X_OK)):
                cause = "Permission denied" if nearest.is_dir() else "Not a directory"
                raise ConfigError(_UNWRITABLE(path=str(nearest), cause=cause))

    def setting(self, name: str) -> str:
        """Return a plain value of the site's configuration, such as `use_redis`."""
        found = re.findall(rf"""(?m)^\s*\${name}\s*=\s*['"]?(.*?)['"]?\s*;""", self._config)
        return found[-1] if found else ""

    def redis_settings(self) -> dict[str, str] | None:
        """Return the `host`, `port`, `db` and `pass` of the site's cache, if it has one."""
        found = re.search(r"(?ms)^\s*\$redisarr\s*=(.*?)[\])]\s*;", self._config)
        is_on = self.setting("use_redis").lower() not in ("", "0", "false")
        return _pairs(found[1]) if found and is_on else None

    def find_category(self, name: str) -> int | None:
        """Find a category by its id, code or caption, and then one such as 玄幻 for 玄幻小说."""
        captions = {id: each.get("caption", "") for id, each in self.categories.items()}
        for id, each in self.categories.items():
            if name in (str(id), *each.values()):
                return id
        words = [name[:2], name[2:4]]
        words += [word for word, like in _SIMILAR_CATEGORIES.items() if re.search(like, name)]
        known = (word for word in words if len(word) == 2 and word != "小说" and not word.isascii())
        return next((id for word in known for id, text in captions.items() if word in text), None)

    @property
    def other_category(self) -> int:
        return self.find_category("其他") or self.find_category("其它") or max(self.categories)

    def read_text(self, book_id: int, chapter_id: int) -> str:
        """Return a chapter's file as it is written, or nothing if there is none."""
        return _decoded(_read(self._folder("txt", book_id) / f"{chapter_id:d}.txt"))

    def write_text(self, book_id: int, chapter_id: int, text: str) -> None:
        _write(self._folder("txt", book_id) / f"{chapter_id:d}.txt", text.encode())

    def write_cover(self, book_id: int, image: bytes) -> None:
        _write(self._folder("image", book_id) / f"{book_id:d}s.jpg", image)

    def _folder(self, kind: str, book_id: int) -> Path:
        return self.root / kind / f"{book_id // 1000:d}" / f"{book_id:d}"


def file_text(content: str) -> str:
    """Return HTML as a chapter's file: a line for each paragraph. ShipSay shows it unescaped."""
    lines = filter(None, map(str.strip, text_of(content).splitlines()))
    # ShipSay takes a file with the words "not found" for a server's error page.
    return re.sub(r"(?i)(?<=not) (?=found)", "\xa0", html.escape("\n".join(lines), quote=False))


def content_of(text: str) -> str:
    """Return a chapter's file as HTML. Other collectors write `<br>` and `&nbsp;` in theirs."""
    lines = map(str.strip, html.unescape(re.sub(r"(?i)<br\s*/?>|</?p>", "\n", text)).splitlines())
    return "".join(f"<p>{html.escape(line, quote=False)}</p>" for line in lines if line)


def size_of(text: str) -> int:
    """Return a file's value for the column `words`, which ShipSay halves where it shows it."""
    return 2 * len("".join(html.unescape(text).split()))


def _pairs(php: str) -> dict[str, str]:
    return {
        key: re.sub(r"\\([\\'\"])", r"\1", "".join(value)) for key, *value in _PAIR.findall(php)
    }


def _read(path: Path) -> bytes:
    try:
        data = path.read_bytes()
        return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    except (FileNotFoundError, NotADirectoryError, gzip.BadGzipFile, EOFError, zlib.error):
        return b""
    except OSError as error:
        raise CmsError(_UNREADABLE(path=str(path), cause=str(error.strerror))) from None


def _decoded(data: bytes) -> str:
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        return data.decode("gb18030", "replace")


def _write(path: Path, data: bytes) -> None:
    try:
        write_whole(path, data)
    except OSError as error:
        raise CmsError(_UNWRITABLE(path=str(path), cause=str(error.strerror))) from None
