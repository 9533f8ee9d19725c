"""Which characters a column's charset holds."""

from sqlalchemy import Connection, text

from freshcrawl.cms.target import Dialect

# PostgreSQL's names for server encodings, where Python knows them by another.
_CODECS = {"EUC_CN": "gb2312", "EUC_TW": "ascii", "MULE_INTERNAL": "ascii"}


def characters_of(connection: Connection, charset: str) -> frozenset[str]:
    """Return the characters that survive being stored in `charset`, which is not all of Unicode.

    MySQL is asked, because its tables differ from Python's codecs of the same name.
    """
    plane = "".join(chr(code) for code in range(1, 0x10000) if not 0xD800 <= code <= 0xDFFF)
    if connection.dialect.name == Dialect.MYSQL:
        query = text(f"SELECT CONVERT(CONVERT(:plane USING {charset}) USING utf8mb4)")
        returned: str = connection.scalar(query, {"plane": plane})
    else:
        codec = _CODECS.get(charset) or charset.replace("WIN", "cp")
        returned = plane.encode(codec, "replace").decode(codec, "replace")
    return frozenset(sent for sent, got in zip(plane, returned, strict=False) if sent == got)
