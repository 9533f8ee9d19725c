"""Finds the real address of a picture or a frame, and tells which frames are players."""

import re
from collections.abc import Iterator, Mapping
from urllib.parse import urlsplit

Attributes = Mapping[str, str | None]

# A host, which covers its subdomains, and the start of the path where a host has other pages too.
PLAYERS = tuple(
    "youtube.com/embed/ youtube-nocookie.com/embed/ player.vimeo.com dailymotion.com/embed/ "
    "geo.dailymotion.com/player player.twitch.tv embed.ted.com fast.wistia.net/embed/ "
    "videopress.com/embed/ video.wordpress.com/embed/ loom.com/embed/ open.spotify.com/embed "
    "w.soundcloud.com/player embed.music.apple.com embed.podcasts.apple.com "
    "bandcamp.com/EmbeddedPlayer player.bilibili.com bilibili.com/blackboard/html5mobileplayer "
    "player.youku.com v.qq.com/txp/iframe/ v.qq.com/iframe/ open.iqiyi.com/developer/player_js/ "
    "tv.sohu.com/s/sohuplayer/ ixigua.com/iframe/ open.douyin.com/player/ acfun.cn/player/ "
    "music.163.com/outchain/ y.qq.com/n2/m/outchain/ ximalaya.com/thirdparty/player/".split()
)
# A player may run its own scripts and open its own site. It may not move the page that holds it.
SANDBOX = "allow-scripts allow-same-origin allow-presentation allow-popups"

# Where scripts keep an address until it scrolls into view, the largest version first.
_LAZY_SOURCES = (
    "data-original data-actualsrc data-src data-lazy-src data-lazyload data-lazy "
    "data-echo data-original-src data-url lazy-src lazysrc original zoomfile file _src "
    "data-srcset data-lazy-srcset".split()
)
_CANDIDATE = re.compile(r"([^\s,]\S*+)(?:(?<!,)\s+(\d{1,5}(?:\.\d{1,5})?)[wx])?")
_PLACEHOLDER = re.compile(
    r"(?:^|/)(?:[a-z]{1,9}[-_])?(?:blank|gr[ae]y|lazy(?:_?load)?|load(?:ing|er)|none|pixel|1x1"
    r"|placeholder|spacer|spinner|transparent)(?:[-_]\w{1,9})?\.(?:gif|png|svg|jpg|webp)(?:\?|$)",
    re.I,
)
PICTURE = re.compile(r"\S{1,2000}\.(?:jpe?g|png|gif|webp|avif)(?:[?!@]\S{0,2000})?", re.I)
_BACKGROUND = re.compile(r"background(?:-image)?\s*:\s*url\(\s*['\"]?([^'\")]+)")
_SIZE_AND_TYPE = re.compile(r"(?:[-_]\d+x\d+|_[a-z]{1,2})?(?:\.\w+)?$")
_WIDGET = re.compile(
    r"doubleclick\.|googlesyndication\.|googletagmanager\.|pos\.baidu\.|//ads?\.|/ads?/"
    r"|/plugins/(?:like|share)|/widgets/(?:tweet|follow)_button|widgets\.wp\.com|ghbtns\."
)


def is_player(url: str, players: tuple[str, ...] = ()) -> bool:
    """Say whether `url` is that of a well-known player, or of one that `players` adds."""
    if not re.match(r"https?://[\w.-]+(?::\d{1,5})?(?:[/?#]|$)", url, re.A):
        return False
    parts = urlsplit(url)
    if re.search(r"/(?:\.|%2e){2}|\\", parts.path, re.I):
        return False
    entries = (entry.partition("/") for entry in (*PLAYERS, *players))
    return any(
        f".{parts.hostname}".endswith(f".{host}") and parts.path.startswith(mark + path)
        for host, mark, path in entries
    )


def is_widget(url: str) -> bool:
    """Say whether a frame shows an advertisement or a like button, to which no link is wanted."""
    return _WIDGET.search(url) is not None


def is_invisible(attrs: Attributes) -> bool:
    """Say whether a picture or a frame is only there to count visits."""
    is_tiny = attrs.get("width") in ("0", "1") or attrs.get("height") == "0"
    return is_tiny and attrs.keys().isdisjoint(_LAZY_SOURCES)


def is_placeholder(reference: str) -> bool:
    """Say whether `reference` names what is shown while a picture loads."""
    return reference.startswith("data:") or _PLACEHOLDER.search(reference) is not None


def addresses(attrs: Attributes) -> Iterator[str]:
    """Yield the references that an element's attributes hold, the likeliest first."""
    stand_ins = []
    for name in (*_LAZY_SOURCES, "src", "srcset"):
        if not (value := (attrs.get(name) or "").strip()):
            continue
        if name.endswith("srcset"):
            candidates = _CANDIDATE.findall(value)
            value = max(candidates, key=lambda found: float(found[1] or 1), default=("",))[0]
            value = value.rstrip(",")
        if is_placeholder(value):
            stand_ins.append(value)
        elif name == "src" or "/" in value or "." in value:
            yield value
    for name, other in attrs.items():  # every script for lazy loading has a name of its own
        is_known = name in ("alt", "title", "src") or name.startswith("on")
        if other and not is_known and PICTURE.fullmatch(other) and not is_placeholder(other):
            yield other
    yield from stand_ins


def picture_in(attrs: Attributes) -> str | None:
    """Return the picture that an empty element shows as its background, or is to be given."""
    background = _BACKGROUND.search(attrs.get("style") or "")
    names = ("data-bg", "data-background", "data-src", "data-original")
    references = (*map(attrs.get, names), background and background[1])
    return next((found for found in references if found and PICTURE.fullmatch(found)), None)


def stands_in_for(attrs: Attributes, real: Attributes) -> bool:
    """Say whether a picture is only a placeholder or another size of the `real` one."""
    own, other = next(addresses(attrs), "data:"), next(addresses(real), "")
    if not other or is_invisible(real):
        return False
    return is_placeholder(own) or _file_name(own) == _file_name(other)


def _file_name(reference: str) -> str:
    path, _, query = reference.partition("?")
    name = path.rpartition("/")[2]
    return _SIZE_AND_TYPE.sub("", name[-200:], count=1) if PICTURE.fullmatch(name) else name + query
