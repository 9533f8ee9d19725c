"""The frontier's values as the script takes and gives them: JSON that Lua cannot round."""

from binascii import a2b_base64, b2a_base64
from typing import Any, Literal

from freshcrawl.frontier import codec
from freshcrawl.frontier.page import Outlinks, PageRecord, PlanRow
from freshcrawl.frontier.queue import Host, TokenBucket


def exact(number: float) -> str:
    return repr(float(number))


def _text(data: bytes) -> str:
    return b2a_base64(data, newline=False).decode()


def pack_page(page: PageRecord) -> codec.PageRow:
    row = codec.encode_page(page)
    changed: dict[str, Any] = {
        "id": str(row.id),
        "weight": exact(row.weight),
        "due": exact(row.due),
        "tried_at": exact(row.tried_at),
        "history": None if row.history is None else _text(row.history),
    }
    return row._replace(**changed)


def unpack_page(values: list[Any]) -> PageRecord:
    row = codec.PageRow._make(values)
    return codec.decode_page(
        row._replace(
            id=int(row.id),
            weight=float(row.weight),
            due=float(row.due),
            tried_at=float(row.tried_at),
            history=None if row.history is None else a2b_base64(row.history),
        )
    )


def unpack_plan_row(values: list[Any]) -> PlanRow:
    id, section, kind, depth, weight, due, tried_at, failures, history = values
    times = (float(due), float(tried_at))
    evidence = None if history is None else a2b_base64(history)
    return PlanRow(int(id), section, kind, depth, float(weight), *times, failures, evidence)


def pack_links(links: Outlinks | None) -> list[str] | Literal[False]:
    return links is not None and [_text(part) for part in codec.encode_links(links)]


def unpack_links(values: list[str]) -> Outlinks:
    return codec.decode_links(*map(a2b_base64, values))


def pack_allowance(allowance: TokenBucket) -> dict[str, str]:
    name, *numbers = allowance
    return dict(zip(TokenBucket._fields, [name, *map(exact, numbers)], strict=True))


def unpack_host(name: str, fields: dict[str, str]) -> Host:
    crawl_delay, held_until, resting_until, lies = (
        float(fields.get(field, 0)) for field in Host._fields[1:]
    )
    return Host(name, crawl_delay, held_until, resting_until, bool(lies))
