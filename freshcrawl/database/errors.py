"""Turning what a database driver raises into one line that names the cause and the fix.

A server's own message may quote the values of a statement, so it is passed on only for the errors
whose message is known to hold nothing but names.
"""

from dataclasses import dataclass

from freshcrawl.database.address import DatabaseUrl, Dialect
from freshcrawl.errors import CmsError
from freshcrawl.wording import one_line


class ConnectionLost(CmsError):
    """The server is unreachable or went away. The work was committed whole or not at all."""


class MissingTable(CmsError):
    """A table that the profile or the catalog needs is not in the database."""


class Locked(CmsError):
    """Another program held a lock for longer than we wait."""


class RefusedValue(CmsError):
    """The table's own rules refused one row. Other rows may well be accepted."""


@dataclass(frozen=True)
class _KnownProblem:
    """How to recognise a kind of driver error, and what to tell the user of it."""

    cause: str
    fix: str
    # MySQL error numbers, PostgreSQL SQLSTATEs or their classes, and SQLite result names.
    codes: str
    # For errors that carry no code of their own, such as libpq's while connecting.
    phrases: tuple[str, ...] = ()
    error: type[CmsError] = CmsError
    quote_server: bool = False


_KNOWN_PROBLEMS = (
    _KnownProblem(
        "refused the user name or password",
        "check them in {setting}",
        "1045 1698 1130 28",
        ("authentication failed", "no password supplied", "pg_hba.conf", 'fatal:  role "'),
    ),
    _KnownProblem(
        "does not exist, or this user may not open it",
        "create the database and grant it to the user, or correct {setting}",
        "1044 1049 3D000",
        ('fatal:  database "', "permission denied for database"),
    ),
    _KnownProblem(
        "cannot be opened",
        "check that the file's folder exists and that this user may write to it",
        "SQLITE_CANTOPEN SQLITE_PERM",
    ),
    _KnownProblem(
        "lacks a table",
        "check FRESHCRAWL_CMS_PROFILE and FRESHCRAWL_CMS_PREFIX with `freshcrawl doctor`",
        "1146 42P01",
        ("no such table",),
        MissingTable,
        quote_server=True,
    ),
    _KnownProblem(
        "lacks a column",
        "compare the profile with the table, and run again if the table was just altered",
        "1054 42703",
        ("no such column", "has no column named"),
        quote_server=True,
    ),
    _KnownProblem(
        "is read-only for this user",
        "grant the privileges that `freshcrawl doctor` lists",
        "1142 1143 1227 42501",
        quote_server=True,
    ),
    _KnownProblem(
        "is read-only",
        "write to the primary server, or make the file and its folder writable",
        "1036 1290 1792 1836 25006 SQLITE_READONLY",
    ),
    _KnownProblem(
        "has a full disk or table",
        "free some space and run again",
        "1021 1114 53100 SQLITE_FULL",
        ("no space left", "errcode: 28", "error 28", "errno: 28"),
    ),
    _KnownProblem(
        "could not read or write its disk", "check for a full disk", "1030 58 SQLITE_IOERR"
    ),
    _KnownProblem(
        "is locked by another program",
        "run again when that has finished",
        "1205 1213 55P03 40P01 SQLITE_BUSY SQLITE_LOCKED",
        error=Locked,
    ),
    _KnownProblem(
        "is damaged, or is not a database",
        "repair it (REPAIR TABLE for MyISAM) or restore it from a backup",
        "144 145 1034 1194 1195 XX001 XX002 SQLITE_CORRUPT SQLITE_NOTADB",
    ),
    _KnownProblem(
        "refused a row that repeats a UNIQUE value",
        "make that index a plain one",
        "1062 23505 SQLITE_CONSTRAINT_UNIQUE SQLITE_CONSTRAINT_PRIMARYKEY",
        error=RefusedValue,
    ),
    _KnownProblem(
        "refused a value",
        "compare the profile with the table's types, constraints and triggers",
        "1048 1264 1265 1292 1364 1366 1406 1451 1452 1644 3819 4025 22 23 P0001 "
        "SQLITE_CONSTRAINT SQLITE_MISMATCH SQLITE_TOOBIG",
        error=RefusedValue,
    ),
    _KnownProblem(
        "refused a statement for its size",
        "raise max_allowed_packet on the server",
        "1153",
        error=RefusedValue,
    ),
    _KnownProblem(
        "does not answer",
        "check the host and port, and for a full disk, which makes MySQL wait",
        "",
        ("during query (timed out)",),
    ),
    _KnownProblem(
        "is unreachable",
        "check that the server is running, and the host and port in {setting}",
        "0 1040 1053 1927 2002 2003 2006 2013 4031 08 53300 57P 25P03",
        error=ConnectionLost,
    ),
)


def explain(error: BaseException, address: DatabaseUrl) -> CmsError:
    """Return the CmsError for an error of the driver of `address`."""
    code = _code_of(error, address.dialect)
    message = str(error.args[-1] if error.args else "").partition("\n")[0]
    problem = _find(code, message.lower())
    subject = address.subject
    if problem is None:
        return CmsError(
            f"{subject} refused a statement ({type(error).__name__} {code}); "
            "see the server's log, and run `freshcrawl doctor`"
        )
    detail = one_line(message) if problem.quote_server else f"error {code}" if code != "0" else ""
    cause = f"{problem.cause} ({detail})" if detail else problem.cause
    return problem.error(f"{subject} {cause}; {problem.fix.format(setting=address.setting)}")


def _code_of(error: BaseException, dialect: Dialect) -> str:
    """Return the driver's code, or "0" for a server that never answered."""
    if dialect is Dialect.SQLITE:
        return str(getattr(error, "sqlite_errorname", "SQLITE_MISUSE"))
    if dialect is Dialect.MYSQL:
        return str(error.args[0]) if error.args and isinstance(error.args[0], int) else "0"
    unanswered = type(error).__name__ in ("OperationalError", "ConnectionTimeout", "InterfaceError")
    return getattr(error, "sqlstate", None) or ("0" if unanswered else "22000")


def _find(code: str, message: str) -> _KnownProblem | None:
    classes = {code, code.rpartition("_")[0]}
    if len(code) == 5:
        classes |= {code[:2], code[:3]}
    vague = code in ("0", "3", "1026", "1030", "2013", "SQLITE_ERROR")
    for problem in _KNOWN_PROBLEMS:
        if classes.intersection(problem.codes.split()):
            return problem
        if vague and any(phrase in message for phrase in problem.phrases):
            return problem
    return None
