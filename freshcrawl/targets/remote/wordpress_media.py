"""Puts an article's files into WordPress's media library, each file once."""

import html
import logging
import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from freshcrawl.batching import batched
from freshcrawl.dedup.article import Article
from freshcrawl.dedup.post import LocalFile
from freshcrawl.targets.remote.outbox import Json
from freshcrawl.targets.remote.wordpress_api import PAGE, Upload, WordPressApi, WordPressError
from freshcrawl.targets.slugs import slug_of

logger = logging.getLogger(__name__)

_FIELDS = "id,slug,source_url"
_TITLE_CHARS = 100  # it travels in the URL, where a Chinese character takes nine
_NAME_CHARS = 40
_ADDRESS = re.compile(r'(<(img|a)\b[^<>]*?\s(?:src|href)=")([^"]*)"')


def upload_files(api: WordPressApi, article: Article, post_id: int) -> dict[str, Json]:
    """Return the item in the library for each file's address at its source.

    A file that WordPress refuses is left out with a warning, and keeps its remote link.
    """
    # An item's slug is its file's hash.
    keys = sorted({file.digest for file in article.files})
    library: dict[str, Json] = {}
    for some in batched(keys, PAGE):
        slugs = ",".join(some)
        found = api.get("media", slug=slugs, per_page=PAGE, _fields=_FIELDS)
        library |= {item["slug"]: item for item in found}
    for file in article.files:
        if file.digest not in library:
            try:
                library[file.digest] = _upload(api, file, article.title, post_id)
            except (WordPressError, OSError) as error:
                logger.warning("%s keeps its remote link: %s", file.url, error)
    return {file.url: library[file.digest] for file in article.files if file.digest in library}


def with_library_links(content: str, media: Mapping[str, Json]) -> str:
    """Point images and links at the library. The class lets WordPress offer smaller sizes."""

    def swapped(found: re.Match[str]) -> str:
        if (item := media.get(html.unescape(found[3]))) is None:
            return found[0]
        start = found[1].replace('"wp-image-0"', f'"wp-image-{item["id"]}"')
        return f'{start}{html.escape(item["source_url"])}"'

    return _ADDRESS.sub(swapped, content) if media else content


def _upload(api: WordPressApi, file: LocalFile, post_title: str, post_id: int) -> Json:
    path, title = Path(file.path), (file.title or post_title)[:_TITLE_CHARS]
    name = f"{slug_of(title, _NAME_CHARS) or file.digest}{path.suffix}"
    query = {"slug": file.digest, "title": html.escape(title), "post": post_id, "_fields": _FIELDS}
    if file.title and file.media_type.startswith("image/"):
        query["alt_text"] = title
    upload = Upload(name, file.media_type, path.read_bytes())
    look_up = partial(api.send, "GET", "media", {"slug": file.digest, "_fields": _FIELDS})
    was_sent = False

    def attempt() -> Json:
        nonlocal was_sent
        found = look_up()[0] if was_sent else []
        was_sent = True
        item: Json = found[0] if found else api.send("POST", "media", query, upload)[0]
        return item

    return api.client.retrying(attempt)
