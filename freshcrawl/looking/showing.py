"""A preview as a person reads it."""

from freshcrawl.extract.sanitize import image_urls
from freshcrawl.looking.preview import Preview
from freshcrawl.wording import count, one_line

_EDGE_WIDTH = 100  # characters of the first and the last paragraph in a summary


def describe(preview: Preview, *, whole_text: bool) -> str:
    """Return the fields with the rule that found each, and the text or its two ends."""
    lines = [preview.url]
    if preview.error:
        return "\n".join([*lines, _row("error", preview.error)])
    lines += _fields(preview)
    lines += [_row("warning", f"extract.{key} matches nothing here") for key in preview.missed]
    lines += [_row("note", note) for note in preview.notes]
    paragraphs = preview.text.splitlines()
    if whole_text:
        lines += ["", *(f"  {paragraph}" for paragraph in paragraphs)]
    elif paragraphs:
        lines.append(_row("begins", one_line(paragraphs[0], _EDGE_WIDTH)))
        lines.append(_row("ends", one_line(paragraphs[-1][::-1], _EDGE_WIDTH)[::-1]))
    return "\n".join(lines)


def _fields(preview: Preview) -> list[str]:
    date, images = preview.published_at, len(image_urls(preview.content))
    values = {
        "title": preview.title,
        "published_at": date.isoformat(" ") if date else None,
        "author": preview.author,
        "content": f"{count(len(preview.text), 'character')}, {count(images, 'image')}",
    }
    if len(preview.pages) > 1:
        values["next_page"] = f"{count(len(preview.pages), 'page')} joined"
    rows = []
    for name, value in values.items():
        rule = f"  [{preview.found_by[name]}]" if value and name in preview.found_by else ""
        rows.append(_row(name.removesuffix("_at"), f"{value or '(none found)'}{rule}"))
    return rows


def _row(label: str, value: str) -> str:
    return f"  {label:<10} {value}"
