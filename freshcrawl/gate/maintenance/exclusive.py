"""Letting only one command at a time move rows, although each commits batch by batch.

The holder keeps a number in the catalog, and raises it in every batch. Another command watches that
number for a moment. If it stands still, the holder was killed, and the other takes its place. Every
batch first checks that the number is still its own, so a holder that was only slow stops there.
No clock is compared, and no connection has to stay open.
"""

import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, suppress

from freshcrawl.errors import CmsError
from freshcrawl.gate.catalog import Catalog
from freshcrawl.gate.writes import RunKind
from freshcrawl.messages import Template

Batch = Callable[[], AbstractContextManager[None]]

_FACT = "moving_rows"
_BATCH_BITS = 24  # the lower bits count batches, and the upper ones name the holder
WATCH_SECONDS = 3.0  # a holder pauses for 0.12 s between batches
_POLL_SECONDS = 0.1

_BUSY = Template(
    "rows_are_being_moved",
    "another cleanup, undo, rollback, remove or refill is at work on this CMS; "
    "run this again when it has finished",
)
_REPLACED = Template(
    "moving_was_taken_over",
    "this command stood still, and another has begun to move rows; nothing is lost, so run this "
    "again when that has finished",
)


@contextmanager
def moving_rows(catalog: Catalog, kind: RunKind) -> Iterator[tuple[str, Batch]]:
    """Begin a run that excludes the others. Yield its id, and what opens a batch's transaction."""
    holder = secrets.randbits(32) + 1
    _take(catalog, holder)

    @contextmanager
    def batch() -> Iterator[None]:
        with catalog.batch_transaction():
            number = catalog.fact(_FACT)
            if number >> _BATCH_BITS != holder:
                raise CmsError(_REPLACED())
            catalog.set_fact(_FACT, number + 1)
            yield

    try:
        with catalog.writes.run(kind) as run:
            yield run, batch
    finally:
        with suppress(CmsError), batch():
            catalog.set_fact(_FACT, 0)


def _take(catalog: Catalog, holder: int) -> None:
    with catalog.transaction():  # which completes the last batch of a holder that was killed
        seen = catalog.fact(_FACT)
    deadline = time.monotonic() + WATCH_SECONDS
    while seen and catalog.fact(_FACT) == seen and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
    with catalog.transaction():
        is_free = catalog.fact(_FACT) in (0, seen)
        if is_free:
            catalog.set_fact(_FACT, holder << _BATCH_BITS)
    if not is_free:
        raise CmsError(_BUSY())
