"""Finding an article's links to documents, and telling a document by its bytes.

As with images, the extension never comes from the URL or the Content-Type.
"""

import io
import re
import zipfile
from collections.abc import Mapping
from html import escape, unescape
from urllib.parse import unquote

from freshcrawl.dedup.text import text_of

_OPEN_XML = "application/vnd.openxmlformats-officedocument"
_OPEN_DOCUMENT = "application/vnd.oasis.opendocument"
MEDIA_TYPES = {
    "pdf": "application/pdf",
    "rtf": "application/rtf",
    "ofd": "application/ofd",
    "doc": "application/msword",
    "xls": "application/vnd.ms-excel",
    "ppt": "application/vnd.ms-powerpoint",
    "docx": f"{_OPEN_XML}.wordprocessingml.document",
    "xlsx": f"{_OPEN_XML}.spreadsheetml.sheet",
    "pptx": f"{_OPEN_XML}.presentationml.presentation",
    "odt": f"{_OPEN_DOCUMENT}.text",
    "ods": f"{_OPEN_DOCUMENT}.spreadsheet",
    "odp": f"{_OPEN_DOCUMENT}.presentation",
}
# The stream that each kind of compound file has. WPS Office's wps, et and dps have the same ones.
# A text or a slide may embed a sheet, so the sheet comes last.
_STREAMS = {"ppt": "PowerPoint Document", "doc": "WordDocument", "xls": "Workbook"}
_MEMBERS = {
    "docx": "word/document.xml",
    "xlsx": "xl/workbook.xml",
    "pptx": "ppt/presentation.xml",
    "ofd": "OFD.xml",
}
_LINK = re.compile(r'(<a href=")(https?://[^"]*)("[^<>]*>)((?:(?!</?a\b).){0,2000})', re.DOTALL)
_FILE_NAME = re.compile(rf"\.(?:{'|'.join(MEDIA_TYPES)}|wps|et|dps)(?:$|[?#&\s(（)）】》])", re.I)
_DOWNLOAD = re.compile(r"down(?:load|file)\w{0,20}(?:\.\w{1,8})?\?|mod=attachment", re.I)


def attachment_links(content: str) -> dict[str, str]:
    """Return the text of each link in sanitised `content` that seems to lead to a document.

    The keys are the addresses, without a fragment such as #page=2.
    """
    links: dict[str, str] = {}
    for found in _LINK.finditer(content):
        url, text = unescape(found[2]).partition("#")[0], " ".join(text_of(found[4]).split())
        after_host = unquote(url.partition("//")[2].partition("/")[2])
        if _FILE_NAME.search(after_host) or _FILE_NAME.search(text) or _DOWNLOAD.search(url):
            links.setdefault(url, text)
    return links


def replace_links(content: str, mapping: Mapping[str, str]) -> str:
    """Return sanitised `content` with the links that `mapping` names at their new addresses."""

    def moved(found: re.Match[str]) -> str:
        url, mark, fragment = unescape(found[2]).partition("#")
        address = escape(mapping[url] + mark + fragment) if url in mapping else found[2]
        return found[1] + address + found[3] + found[4]

    return _LINK.sub(moved, content)


def document_extension(data: bytes) -> str | None:
    """Return the extension for a PDF or office file's bytes, or None if they are anything else."""
    if re.match(rb"(?:\xef\xbb\xbf)?\s{0,64}%PDF-\d", data):
        return "pdf"
    if data.startswith(rb"{\rtf1"):
        return "rtf"
    if data.startswith(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"):
        found = (key for key, name in _STREAMS.items() if f"{name}\0".encode("utf-16-le") in data)
        return next(found, None)
    return _zipped_extension(data) if data.startswith(b"PK\3\4") else None


def _zipped_extension(data: bytes) -> str | None:
    """Only the list of members is read, so nothing is unpacked."""
    try:
        names = zipfile.ZipFile(io.BytesIO(data)).namelist()
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        return None
    if any(name.endswith("vbaProject.bin") for name in names):
        return None  # Office opens a file with macros only as docm, xlsm or pptm
    for extension, media_type in MEDIA_TYPES.items():
        # OpenDocument begins with an uncompressed member that holds its type.
        if _MEMBERS.get(extension) in names or data[30:].startswith(
            f"mimetype{media_type}".encode()
        ):
            return extension
    return None
