"""Writes HTML from another site as tidy, safe HTML and as plain text."""

import re
from collections.abc import Container, Mapping
from functools import lru_cache
from html import escape, unescape

import nh3

from freshcrawl.extract import boxes, media, notes
from freshcrawl.extract.boxes import BLOCKS, FRAMES, HEADINGS, PICTURES, Box
from freshcrawl.extract.cloudflare import MASKED_LINK, unmask
from freshcrawl.extract.document import Document

# Sanitised HTML is always written the same way, with `src` first and `<` escaped in text.
_IMAGE = re.compile(r'(<img src=")([^"]*)')
_MARKUP = re.compile(r"<[a-zA-Z/!?]")


@lru_cache(maxsize=64)
def _allowlist(players: tuple[str, ...] | None) -> nh3.Cleaner:
    """Return the cleaner. With `players` None it allows no frame, and is faster."""

    def checked(tag: str, name: str, value: str) -> str | None:
        if (tag, name) != ("iframe", "src"):
            return value
        return (
            value if value.startswith("https:") and media.is_player(value, players or ()) else None
        )

    attributes = {tag: set(names) for tag, names in ATTRIBUTES.items()}
    return nh3.Cleaner(
        tags={*TAGS, "span"} if players is None else {*TAGS, "span", "iframe"},
        attributes={"*": {"id"}, "code": {"class"}, **attributes},
        attribute_filter=None if players is None else checked,
        set_tag_attribute_values={"iframe": {"sandbox": media.SANDBOX}},
        url_schemes={"http", "https", "mailto", "tel"},
        url_relative=lambda url: url if url.startswith(f"#{notes.PREFIX}") else None,
        link_rel=None,
    )


def sanitize(html: str, base_url: str, players: tuple[str, ...] = ()) -> str:
    """Return `html` with only harmless markup, lazy images resolved and every URL absolute.

    Each line of text without any markup becomes a paragraph. A relative URL is dropped if
    `base_url` is empty. `players` are hosts whose frames stay, beside the well-known ones.
    Raises Unreadable past the limits that hold for pages.
    """
    if not _MARKUP.search(html):
        html = "".join(f"<p>{line}</p>" for line in html.splitlines())
    doc = Document(f"<!doctype html><body>{html}", base_url)
    return write(boxes.build(doc.tree.body), doc, players=players)[0] if doc.tree.body else ""


def write(
    container: Box,
    doc: Document,
    dropped: Container[Box] = (),
    replace: tuple[tuple[str, str], ...] = (),
    players: tuple[str, ...] = (),
) -> tuple[str, str]:
    """Return the sanitised HTML and the text of `container`, less the boxes in `dropped`."""
    html, text = HtmlWriter(doc, dropped, replace, players).render(container)
    # HtmlWriter writes only allowed markup, but safety depends on nh3, which is made for that.
    return _allowlist(players if "<iframe" in html else None).clean(html), text


def image_urls(content: str) -> list[str]:
    """Return the address of each image in sanitised `content`, once, in order."""
    return list(dict.fromkeys(unescape(match[2]) for match in _IMAGE.finditer(content)))


def replace_images(content: str, mapping: Mapping[str, str]) -> str:
    """Return sanitised `content` with the images that `mapping` names at their new addresses."""

    def moved(match: re.Match[str]) -> str:
        new = mapping.get(unescape(match[2]))
        return match[0] if new is None else match[1] + escape(new)

    return _IMAGE.sub(moved, content)


TAGS = frozenset(
    "a abbr audio b blockquote br caption cite code dd del dfn div dl dt em figcaption "
    "figure h1 h2 h3 h4 h5 h6 hr i img ins kbd li mark ol p pre q rp rt ruby s samp small "
    "strong sub sup table tbody td tfoot th thead tr u ul var video".split()
)
ATTRIBUTES = {
    "a": ("href", "title"),
    "abbr": ("title",),
    "audio": ("src", "controls"),
    "iframe": ("src", "title", "width", "height", "allowfullscreen"),
    "img": ("src", "alt", "title", "width", "height"),
    "ol": ("start",),
    "td": ("colspan", "rowspan"),
    "th": ("colspan", "rowspan"),
    "video": ("src", "controls"),
}
_RENAMED = {"tt": "code", "strike": "s"} | dict.fromkeys(PICTURES, "img")
_BLOCK_START = re.compile(rf"<(?:{'|'.join(BLOCKS)})\b")
_KEPT_EMPTY = frozenset({"td", "th", "hr"})
_TABLE_PARTS = frozenset("caption tbody td tfoot th thead tr".split())
_SPACE = re.compile(r"[ \t\r\n\f]{2,}|[\t\r\n\f]")
_CONTROL = re.compile("[\x00-\x08\x0b\x0e-\x1f\x7f-\x9f\ufeff]")


class HtmlWriter:
    """Writes a container, less the boxes in `dropped`. The same boxes give the same output."""

    def __init__(
        self,
        doc: Document,
        dropped: Container[Box] = (),
        replace: tuple[tuple[str, str], ...] = (),
        players: tuple[str, ...] = (),
    ) -> None:
        self._doc = doc
        self._resolve = doc.resolve
        self._players = players
        self._ids: dict[Box, str] = {}
        self._links: dict[Box, str | None] = {}
        self._dropped = dropped
        self._replace = replace
        self._text: list[str] = []
        self._last_image: str | None = None

    def render(self, container: Box) -> tuple[str, str]:
        """Return the HTML, which is not yet sanitised, and the text."""
        self._ids, self._links = notes.link_inside(container, self._doc, self._dropped)
        if container.tag in ("pre", "table", "ul", "ol", "dl", "img", "video", "iframe"):
            html = self._element(container, verbatim=False, in_table=False)
        else:
            html = self._inside(container, verbatim=False, in_table=False, wrap=True)
        lines = (line.rstrip() for line in "".join(self._text).split("\n"))
        return html, "\n".join(line for line in lines if line)

    def _inside(self, box: Box, verbatim: bool, in_table: bool, wrap: bool) -> str:
        """Write the parts of `box`. With `wrap`, loose text becomes paragraphs."""
        blocks: list[str] = []
        run: list[str] = []
        mark = len(self._text)
        for part in box.parts:
            if isinstance(part, str):
                if box.has_blocks and not (run or verbatim) and part.isspace():
                    continue
                run.append(self._words(part, verbatim))
            elif part in self._dropped:
                continue
            elif part.tag == "p" and len(part.parts) == 1 and not (verbatim or part.children):
                blocks += (self._end_line(run, mark, wrap), self._plain_paragraph(part))
                run, mark = [], len(self._text)
            elif verbatim or not part.is_block:
                run.append(self._element(part, verbatim, in_table))
            else:
                if run:
                    blocks.append(self._end_line(run, mark, wrap))
                blocks.append(self._element(part, verbatim, in_table))
                run, mark = [], len(self._text)
        if verbatim or not (wrap or box.is_block):
            return "".join(run)
        blocks.append(self._end_line(run, mark, wrap))
        return "\n".join(filter(None, blocks)) if wrap else _joined(blocks)

    def _plain_paragraph(self, box: Box) -> str:
        """A fast path for the commonest block. It gives the same result as `_element`."""
        text = str(box.parts[0]).strip()
        if self._replace or box in self._ids or "  " in text or not text.isprintable():
            return self._element(box, verbatim=False, in_table=False)
        self._text.append(text + "\n")
        return text and f"<p>{escape(text, quote=False)}</p>"

    def _end_line(self, run: list[str], mark: int, wrap: bool) -> str:
        if not run or (len(run) == 1 and run[0].isspace()):
            del self._text[mark:]
            return ""
        lines = "".join(self._text[mark:]).split("\n")
        self._text[mark:] = [" ".join(line.split()) + "\n" for line in lines]
        html = "".join(run).strip()
        if "  " in html:
            html = _SPACE.sub(" ", html)
        if "<br>" in html:
            html = "<br>".join(line.strip() for line in html.split("<br>"))
            html = re.sub(r"^(?:<br>)+|(?<!<br>)(?:<br>)+$", "", html)
        return f"<p>{html}</p>" if html and wrap else html

    def _words(self, text: str, verbatim: bool) -> str:
        if not text.isprintable():
            text = _CONTROL.sub("", text)
            if not verbatim:
                text = _SPACE.sub(" ", text)
        for old, new in self._replace:
            text = text.replace(old, new)
        self._text.append(text)
        return escape(text, quote=False)

    def _element(self, box: Box, verbatim: bool, in_table: bool) -> str:
        html = self._markup(box, verbatim, in_table)
        if not self._ids or not (name := self._ids.get(box)):
            return html
        tag = _RENAMED.get(box.tag, box.tag)
        start = re.match(rf"<{re.escape(tag)}\b[^>]*", html)
        if start and tag != "br" and ' id="' not in start[0]:
            return f'{start[0]} id="{name}"{html[start.end() :]}'
        tag = "div" if box.is_block and not verbatim else "span"
        return f'<{tag} id="{name}">{html}</{tag}>'

    def _code(self, box: Box, verbatim: bool) -> str:
        text = self._words("".join(map(str, box.parts)), verbatim=True)
        self._text.append("\n")
        if verbatim or not text.strip():
            return text.strip() and text + "\n"
        language = box.language and f' class="language-{box.language}"'
        return f"<pre><code{language}>{text}</code></pre>"

    def _markup(self, box: Box, verbatim: bool, in_table: bool) -> str:
        if box.language is not None:
            return self._code(box, verbatim)
        tag = _RENAMED.get(box.tag, box.tag)
        if tag == "br":
            self._text.append("\n")
            return "<br>"
        if tag in ("img", "video", "audio"):
            return self._media(box, tag)
        if tag in FRAMES:
            return self._frame(box)
        if tag == "picture":
            return self._picture(box)
        if (tag in _TABLE_PARTS and not in_table) or (box.has_blocks and _cannot_nest(box)):
            tag = "div"
        is_kept = tag in TAGS and tag != "div" and not (box.has_blocks and tag not in BLOCKS)
        wrap = box.is_block and not is_kept
        inner = self._inside(box, verbatim or tag == "pre", in_table or tag == "table", wrap)
        if tag == "pre" and not (verbatim or inner.strip()):
            inner = ""
        elif tag == "pre" or (verbatim and tag in BLOCKS):
            self._text.append("\n")
            inner = inner.lstrip("\n") if tag == "pre" else inner + "\n"
        if verbatim and tag in BLOCKS:
            return inner
        if not is_kept or not (inner.strip() or tag in _KEPT_EMPTY):
            return inner
        attributes = self._attributes(box, tag) if box.attrs else ""
        if tag == "pre" and not _MARKUP.search(plain := inner.replace("<br>", "\n")):
            lines = plain.replace("\xa0", " ").split("\n")
            inner = "<code>{}</code>".format("\n".join(map(str.rstrip, lines)).strip("\n"))
        if tag == "a" and not attributes:
            return inner
        return "<hr>" if tag == "hr" else f"<{tag}{attributes}>{inner}</{tag}>"

    def _attributes(self, box: Box, tag: str) -> str:
        written = ""
        for name in ATTRIBUTES.get(tag, ()):
            value = box.attrs.get(name)
            if name == "href" and not (value := self._href(box, value or "")):
                return ""
            if value and name not in ("src", "controls", "allowfullscreen"):
                written += f' {name}="{escape(_CONTROL.sub("", " ".join(value.split())))}"'
        return written

    def _href(self, link: Box, reference: str) -> str | None:
        if link in self._links:
            return self._links[link]
        if MASKED_LINK in reference:
            address = unmask(reference.partition(MASKED_LINK)[2])
            return address and f"mailto:{address}"
        if reference.startswith(("mailto:", "tel:")):
            return reference
        return reference and self._resolve(reference)

    def _source(self, box: Box) -> str | None:
        references = (found for inner in box.walk() for found in media.addresses(inner.attrs))
        return next(filter(None, map(self._resolve, references)), None)

    def _picture(self, box: Box) -> str:
        """Write a `<picture>` as its `<img>`, which may leave the address to a `<source>`."""
        images = [inner for inner in box.walk() if inner.tag == "img"]
        for image in images:
            if not media.is_placeholder(self._source(image) or "data:"):
                return self._media(image, "img")
        return self._media(box, "img")

    def _frame(self, box: Box) -> str:
        """Write a player as a sandboxed frame, and any other frame as a link."""
        attrs = box.attrs
        url = self._source(box) or (attrs.get("data") and self._resolve(attrs["data"] or ""))
        if "youtube" in box.tag and (video := attrs.get("videoid") or attrs.get("data-videoid")):
            url = self._resolve(f"https://www.youtube.com/embed/{video}")
        if not url or media.is_invisible(attrs) or media.is_widget(url):
            return ""
        if media.is_player(url, self._players) and box.tag not in ("embed", "object"):
            src, others = escape("https:" + url.partition(":")[2]), self._attributes(box, "iframe")
            return f'<iframe src="{src}"{others} allowfullscreen=""></iframe>'
        label = " ".join((attrs.get("title") or "").split()) or url.split("/")[2]
        return f'<a href="{escape(url)}">{self._words(label, verbatim=False)}</a>'

    def _media(self, box: Box, tag: str) -> str:
        url = self._source(box)
        is_pixel = tag == "img" and media.is_invisible(box.attrs)
        parent = box.node.parent if box.node else None
        is_fallback = parent is not None and parent.tag == "noscript" and url == self._last_image
        if url is None or is_pixel or is_fallback:
            return ""
        if tag != "img":
            return f'<{tag} src="{escape(url)}" controls=""></{tag}>'
        self._last_image = url
        return f'<img src="{escape(url)}"{self._attributes(box, tag)}>'


def _joined(pieces: list[str]) -> str:
    """Join blocks and lines of loose text. Two such lines had an empty block between them."""
    joined: list[str] = []
    was_loose = False
    for piece in filter(None, pieces):
        is_loose = not _BLOCK_START.match(piece)
        joined += ("<br>" if is_loose and was_loose else "\n", piece)
        was_loose = is_loose
    return "".join(joined[1:])


def _cannot_nest(box: Box) -> bool:
    """Say whether a parser would end `box` at a block in it, and so read the result otherwise."""
    return box.tag == "p" or (
        box.tag in HEADINGS and sum(b.tag in HEADINGS for b in box.walk()) > 1
    )
