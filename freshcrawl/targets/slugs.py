"""The readable part of an address, made of a title or a name."""

import re
from functools import lru_cache
from unicodedata import category

SLUG_CHARACTERS = 60

_HAN = re.compile("[\u3400-\u9fff\U00020000-\U0003ffff]+")
_APOSTROPHE = re.compile("['’]")
_WORD = re.compile(r"[^\W_]+")


@lru_cache(maxsize=1024)  # tags come again, and a title fills several columns
def slug_of(text: str, limit: int = SLUG_CHARACTERS) -> str:
    """Return `words-of-the-text` in ASCII, with Chinese as pinyin. It is empty if it has no word.

    It ends at a whole word, and is never a number alone, which a CMS would take for an id.
    """
    text = _APOSTROPHE.sub("", text[: 4 * limit])
    if not text.isascii():
        text = _in_ascii(text)
    slug = "-".join(_WORD.findall(text.lower()))
    if len(slug) > limit:
        slug = slug[: limit + 1].rpartition("-")[0] or slug[:limit]
    return f"no-{slug}"[:limit] if slug.isdecimal() else slug


def _in_ascii(text: str) -> str:
    """The imports are here because the dictionary of pinyin takes a third of a second to load."""
    from anyascii import anyascii

    if _HAN.search(text):
        from pypinyin import lazy_pinyin

        text = _HAN.sub(lambda run: f" {' '.join(lazy_pinyin(run[0]))} ", text)
    # Only letters and their accents are spelled, since anyascii gives an emoji a name.
    letters = "".join(each if category(each)[0] in "LMN" else " " for each in text)
    return _APOSTROPHE.sub("", anyascii(letters))
