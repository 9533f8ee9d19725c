"""The catalog of a site that is written to over HTTP. It shares its database with the outbox."""

import json
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, cast

from freshcrawl.database.address import CmsConfig
from freshcrawl.database.errors import Unconfirmed
from freshcrawl.dedup.text import key_of
from freshcrawl.dedup.verdict import VerdictKind
from freshcrawl.errors import FreshcrawlError
from freshcrawl.gate.catalog import Catalog
from freshcrawl.gate.indexer import Indexer
from freshcrawl.gate.record import HeldArticle, RecordState
from freshcrawl.gate.separate_catalog import check_same_cms
from freshcrawl.messages import reasons
from freshcrawl.targets.base import Target
from freshcrawl.wording import one_line

if TYPE_CHECKING:
    from freshcrawl.targets.remote.outbox import OutboxEntry, RemoteTarget

logger = logging.getLogger(__name__)


class RemoteCatalog(Catalog):
    """A Catalog that sends each transaction's writes to the site once they are committed.

    If a publishing script does not confirm a new post, its article is held for review, and the
    transaction that inserted it raises Unconfirmed after its commit.
    """

    def __init__(self, target: Target, config: CmsConfig) -> None:
        self._remote = cast("RemoteTarget", target)
        self._inserted: list[int] = []
        super().__init__(target, self._remote.outbox.db)
        if self.fact("cms") != key_of(config.label):
            self._note_address(config)
        try:
            self._deliver()  # what a killed process has left
        except FreshcrawlError as error:
            logger.warning("Earlier writes still wait to be sent: %s", error)

    def _note_address(self, config: CmsConfig) -> None:
        with self.db.locked():
            if self.fact("cms") and not self.target.can_update:
                logger.warning(
                    "The articles in the catalog were sent to another address than %s, and are not "
                    "sent again; to fill another site, give it a data folder of its own",
                    config.label,
                )
            check_same_cms(self, config)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with self._remote.transaction() as is_outermost, super().transaction():
            if is_outermost:
                self._inserted = []
            inserted = self._inserted
            yield
        if is_outermost:
            self._deliver()
            if inserted and not self.target.can_update:
                self._raise_if_held(inserted)

    def after_insert(self, row_id: int) -> None:
        self._inserted.append(row_id)

    def outside_writes(self) -> None:
        return None

    def _deliver(self) -> None:
        try:
            self._remote.deliver()
        finally:
            if not self.target.can_update and self._unconfirmed():
                with super().transaction():
                    for entry in self._unconfirmed():
                        self._hold_for_review(entry)

    def _unconfirmed(self) -> "list[OutboxEntry]":
        return self._remote.outbox.entries("problem IS NOT NULL")

    def _hold_for_review(self, entry: "OutboxEntry") -> None:
        """Take the row away. The record stays indexed, so that copies of the article wait too."""
        self._remote.outbox.forget(entry.id)
        for record in self.among("row_id", [entry.id]):
            reason = reasons.HELD(why=entry.problem or "")
            held = {"article": entry.request["article"], "options": {}, "version": record.version}
            self.hold(record, HeldArticle.from_json(json.dumps(held)))
            Indexer(self).detach(
                record,
                state=RecordState.OUTSIDE,
                row_state=None,
                verdict=VerdictKind.REVIEW,
                reason=reason,
                reviewed=False,
                layer=None,
                match_id=None,
            )
            logger.warning("%s: %s", record.url or one_line(record.title), reason)

    def _raise_if_held(self, row_ids: list[int]) -> None:
        for row_id in row_ids:
            if self.target.rows.read(row_id) is None:
                for record in self.where("verdict = 'review' AND former_row_id = ?", row_id):
                    raise Unconfirmed(record.reason)
