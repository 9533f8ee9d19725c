"""An article's HTML, made ready to be read in a frame: harmless, and with its pictures in reach."""

import re
from pathlib import Path
from urllib.parse import urljoin

import nh3

from freshcrawl.dedup.text import as_html
from freshcrawl.extract.sanitize import ATTRIBUTES, TAGS
from freshcrawl.images import stored_image
from freshcrawl.web.console.templating import link

# A row may have been written by an editor or another program, with the markup that they use.
_TAGS = {
    *TAGS,
    *["center", "col", "colgroup", "details", "font", "section", "source", "span", "summary"],
}
_ATTRIBUTES = {tag: set(names) for tag, names in ATTRIBUTES.items() if tag in TAGS} | {
    "*": {"style", "align", "dir", "lang"},
    "font": {"color", "size"},
    "source": {"src", "type"},
}
_FRAME = re.compile(r"<iframe\b[^<>]*+>", re.IGNORECASE)


def readable_html(content: str, base_url: str | None, pictures: Path | None) -> str:
    """Return `content` without anything that runs. A player becomes an empty `<aside>`.

    Downloaded pictures come from the folder `pictures`, since the site may not serve them yet.
    Other relative addresses start from `base_url`.
    """

    def address(tag: str, name: str, value: str) -> str | None:
        if name == "href":
            return None  # the frame may not leave its page
        if name != "src":
            return value
        file = "/".join(value.split("/")[-2:])
        if tag == "img" and pictures and stored_image(pictures, file):
            return link("/article/picture", name=file)
        try:
            whole = urljoin(base_url or "https:", value.strip())
        except ValueError:
            return None
        return whole if re.match(r"(?i)https?://[^/]|data:image/", whole) else None

    return nh3.clean(
        _FRAME.sub(r"<aside></aside>\g<0>", as_html(content)),
        tags=_TAGS | {"aside"},
        clean_content_tags={"script", "style", "iframe", "noscript"},
        attributes=_ATTRIBUTES,
        attribute_filter=address,
        url_schemes={"http", "https", "data"},
        link_rel=None,
    )
