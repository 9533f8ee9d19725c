"""How long a connection and its server wait for each other."""

from dataclasses import dataclass

from freshcrawl.database.address import ABANDON_SECONDS, LOCK_SECONDS

# How long a statement may go unanswered, beyond any wait for a lock. A MySQL server whose disk is
# full sends no error, and waits for space.
ANSWER_SECONDS = 120
# An ALTER TABLE may have to rebuild millions of rows.
_DDL_SECONDS = 4 * 3600
# A router may forget an idle connection without telling either end. So one that has not been used
# for this long is asked PROBE first, and is replaced if no answer comes in as long again.
IDLE_SECONDS = 3
PROBE = "SELECT 'still there'"


@dataclass(frozen=True)
class Timeouts:
    """The seconds to wait for a lock, and for any answer of the server."""

    lock: int = LOCK_SECONDS
    answer: int = LOCK_SECONDS + ANSWER_SECONDS

    @property
    def abandon(self) -> int:
        """The silence after which the server drops the connection, and so frees its lock."""
        return min(3 * self.answer, ABANDON_SECONDS)

    def answer_to(self, statement: str) -> int:
        if statement == PROBE:
            return IDLE_SECONDS
        is_ddl = statement[:40].lstrip().startswith(("ALTER", "CREATE"))
        return _DDL_SECONDS if is_ddl else self.answer
