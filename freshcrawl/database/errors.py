"""Turning what a database driver raises into one line that names the cause and the fix.

A server's own message may quote the values of a statement, so it is passed on only for the errors
whose message is known to hold nothing but names.
"""

from dataclasses import dataclass

from freshcrawl.database.address import CMS_SETTING, DatabaseUrl, Dialect
from freshcrawl.errors import CmsError, ConfigError
from freshcrawl.messages import Message, Template
from freshcrawl.wording import one_line


class ConnectionLost(CmsError):
    """The server is unreachable or went away. The work was committed whole or not at all."""


class ServerRestarting(ConnectionLost):
    """Something answered at the address and then hung up, or said that it is starting or full."""


class MissingTable(CmsError):
    """A table that the profile or the catalog needs is not in the database."""


class NoPrivilege(CmsError):
    """The user has not been granted what a statement needs."""


class Locked(CmsError):
    """Another program held a lock for longer than we wait."""


class Deadlock(Locked):
    """The server rolled the transaction back to end a deadlock. The work can run again."""


class RefusedValue(CmsError):
    """The table's own rules refused one row. Other rows may well be accepted."""


class Unconfirmed(RefusedValue):
    """A publishing script did not confirm a post. Its article is now held for review."""


class WrongGuess(Exception):
    """A new row did not get the id that was guessed for it. The transaction must run again."""


_CMS_DATABASE = Template("cms_database", "The CMS database {address}")
_CATALOG_DATABASE = Template("catalog_database", "The catalog database {address}")
_DETAIL = Template("database_detail", " ({detail})")
_ERROR_CODE = Template("database_error_code", "error {code}")
_UNKNOWN = Template(
    "database_refused_statement",
    "{database} refused a statement{detail}; see the server's log, and run `freshcrawl doctor`",
)
_CLOSED = Template("database_closed", "{database} closed the connection; run again")
_LOCKED = Template(
    "database_locked_by_us",
    "{database} is locked by another freshcrawl process; run again when that has finished",
)
_LOCKED_BY_OTHER = Template(
    "database_locked",
    "{database} is locked by another program{detail}; run again when that has finished",
)
_BUSY = Template("database_busy", "{database} has not yet answered an earlier request; try again")
_UNSENDABLE = Template("database_unsendable", "{database} cannot be sent a value{detail}")
_CERTIFICATE = Template(
    "database_certificate",
    "{setting}: a certificate file cannot be used{detail}; check the paths after ?",
)


@dataclass(frozen=True)
class _KnownProblem:
    """How to recognise a kind of driver error, and what to tell the user of it."""

    template: Template
    # MySQL error numbers, PostgreSQL SQLSTATEs or their classes, and SQLite result names.
    codes: str
    # For errors that carry no code of their own, such as libpq's while connecting.
    phrases: tuple[str, ...] = ()
    error: type[CmsError] = CmsError
    quote_server: bool = False


_KNOWN_PROBLEMS = (
    _KnownProblem(
        Template(
            "database_login",
            "{database} refused the user name or password{detail}; check them in {setting}",
        ),
        "1045 1698 1130 28",
        ("authentication failed", "no password supplied", "pg_hba.conf", 'fatal:  role "'),
    ),
    _KnownProblem(
        Template(
            "database_missing",
            "{database} does not exist, or this user may not open it{detail}; "
            "create the database and grant it to the user, or correct {setting}",
        ),
        "1044 1049 3D000",
        ('fatal:  database "', "no such database", "permission denied for database"),
    ),
    _KnownProblem(
        Template(
            "database_unopenable",
            "{database} cannot be opened{detail}; "
            "check that the file's folder exists and that this user may write to it",
        ),
        "SQLITE_CANTOPEN SQLITE_PERM",
    ),
    _KnownProblem(
        Template(
            "database_no_table",
            "{database} lacks a table{detail}; "
            "check FRESHCRAWL_CMS_PROFILE and FRESHCRAWL_CMS_PREFIX with `freshcrawl doctor`",
        ),
        "1146 42P01",
        ("no such table",),
        MissingTable,
        quote_server=True,
    ),
    _KnownProblem(
        Template(
            "database_no_column",
            "{database} lacks a column{detail}; "
            "compare the profile with the table, and run again if the table was just altered",
        ),
        "1054 42703",
        ("no such column", "has no column named"),
        quote_server=True,
    ),
    _KnownProblem(
        Template(
            "database_no_privilege",
            "{database} is read-only for this user{detail}; "
            "grant the privileges that `freshcrawl doctor` lists",
        ),
        "1142 1143 1227 42501",
        error=NoPrivilege,
        quote_server=True,
    ),
    _KnownProblem(
        Template(
            "database_gtid",
            "{database} enforces GTID consistency, and so refuses to write MyISAM and InnoDB "
            "tables together{detail}; convert the tables that `freshcrawl doctor` names",
        ),
        "1785",
    ),
    _KnownProblem(
        Template(
            "database_statement_pooling",
            "{database} is behind a pooler that allows no transactions{detail}; "
            "set PgBouncer's pool_mode to transaction or session",
        ),
        "",
        ("statement pooling",),
    ),
    _KnownProblem(
        Template(
            "database_pooler_options",
            "{database} is behind a pooler that takes no options{detail}; "
            "remove options= from {setting}, and set them with ALTER ROLE",
        ),
        "",
        ("unsupported startup parameter",),
    ),
    _KnownProblem(
        Template(
            "database_read_only",
            "{database} is read-only{detail}; "
            "write to the primary server, or make the file and its folder writable",
        ),
        "1036 1290 1792 1836 25006 SQLITE_READONLY",
    ),
    _KnownProblem(
        Template(
            "database_full",
            "{database} has a full disk or table{detail}; free some space and run again",
        ),
        "1021 1114 53100 SQLITE_FULL",
        ("no space left", "errcode: 28", "error 28", "errno: 28"),
    ),
    _KnownProblem(
        Template(
            "database_disk",
            "{database} could not read or write its disk{detail}; check for a full disk",
        ),
        "1030 58 SQLITE_IOERR",
    ),
    _KnownProblem(_LOCKED_BY_OTHER, "1205 55P03 SQLITE_BUSY SQLITE_LOCKED", error=Locked),
    _KnownProblem(_LOCKED_BY_OTHER, "1213 40P01", error=Deadlock),
    _KnownProblem(
        Template(
            "database_damaged",
            "{database} is damaged, or is not a database{detail}; "
            "repair it (REPAIR TABLE for MyISAM) or restore it from a backup",
        ),
        "144 145 1034 1194 1195 XX001 XX002 SQLITE_CORRUPT SQLITE_NOTADB",
    ),
    _KnownProblem(
        Template(
            "database_not_unique",
            "{database} refused a row that repeats a UNIQUE value{detail}; "
            "make that index a plain one",
        ),
        "1062 23505 SQLITE_CONSTRAINT_UNIQUE SQLITE_CONSTRAINT_PRIMARYKEY",
        error=RefusedValue,
    ),
    _KnownProblem(
        Template(
            "database_refused_value",
            "{database} refused a value{detail}; "
            "compare the profile with the table's types, constraints and triggers",
        ),
        "1048 1264 1265 1292 1364 1366 1406 1451 1452 1644 3819 4025 22 23 P0001 "
        "SQLITE_CONSTRAINT SQLITE_MISMATCH SQLITE_TOOBIG",
        error=RefusedValue,
    ),
    _KnownProblem(
        Template(
            "database_too_large",
            "{database} refused a statement for its size{detail}; "
            "raise max_allowed_packet on the server",
        ),
        "1153",
        error=RefusedValue,
    ),
    _KnownProblem(
        Template(
            "database_silent",
            "{database} does not answer{detail}; "
            "check the host and port, and for a full disk, which makes MySQL wait",
        ),
        "",
        ("during query (timed out)",),
    ),
    _KnownProblem(
        Template(
            "database_unreachable",
            "{database} is unreachable{detail}; "
            "check that the server is running, and the host and port in {setting}",
        ),
        "0 1040 1053 1927 2002 2003 2006 2013 4031 08 53300 57P 25P03",
        error=ConnectionLost,
    ),
)

# libpq gives no code while it connects.
_NOTHING_THERE = ("refused", "to resolve", "no route", "unreachable", "no such file", "timeout")


def explain(error: BaseException, address: DatabaseUrl) -> CmsError:
    """Return the CmsError for an error of the driver of `address`, or of the operating system."""
    code = "0" if isinstance(error, OSError) else _code_of(error, address.dialect)
    message = str(error.args[-1] if error.args else "").partition("\n")[0]
    problem = _find(code, message.lower())
    if problem is None:
        return CmsError(_about(address, _UNKNOWN, f"{type(error).__name__} {code}"))
    if problem.quote_server:
        detail = one_line(message)
    else:
        detail = _network_cause(error) or (_ERROR_CODE(code=code) if code != "0" else "")
    is_restarting = problem.error is ConnectionLost and not _found_nothing(error, code, message)
    kind = ServerRestarting if is_restarting else problem.error
    return kind(_about(address, problem.template, detail))


def _found_nothing(error: BaseException, code: str, message: str) -> bool:
    """Whether the error came before any server had answered."""
    is_unanswered = any(phrase in message.lower() for phrase in _NOTHING_THERE)
    return isinstance(error, OSError) or code in ("2002", "2003") or is_unanswered


def closed(address: DatabaseUrl) -> ConnectionLost:
    return ServerRestarting(_about(address, _CLOSED))


def locked(address: DatabaseUrl) -> Locked:
    return Locked(_about(address, _LOCKED))


def busy(address: DatabaseUrl) -> Locked:
    return Locked(_about(address, _BUSY))


def unsendable(error: BaseException, address: DatabaseUrl) -> RefusedValue:
    return RefusedValue(_about(address, _UNSENDABLE, type(error).__name__))


def unusable_certificate(error: OSError, address: DatabaseUrl) -> ConfigError:
    return ConfigError(_about(address, _CERTIFICATE, _network_cause(error)))


def _about(address: DatabaseUrl, template: Template, detail: str = "") -> Message:
    name = _CMS_DATABASE if address.setting == CMS_SETTING else _CATALOG_DATABASE
    return template(
        database=name(address=str(address)),
        setting=address.setting,
        detail=detail and _DETAIL(detail=detail),
    )


def _network_cause(error: BaseException) -> str:
    """Return what the operating system or TLS said while connecting, such as "No route to host"."""
    cause = getattr(error, "original_exception", error)  # where PyMySQL keeps it
    if isinstance(cause, OSError):
        return one_line(cause.strerror or str(cause) or type(cause).__name__)
    message = str(error).partition("\n")[0]
    is_libpq = message.startswith(("connection failed", "connection is bad", "failed to resolve"))
    return one_line(message.rpartition("failed: ")[2]) if is_libpq else ""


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
    vague = code in ("0", "3", "1026", "1030", "2013", "08P01", "SQLITE_ERROR")
    for problem in _KNOWN_PROBLEMS:
        if classes.intersection(problem.codes.split()):
            return problem
        if vague and any(phrase in message for phrase in problem.phrases):
            return problem
    return None
