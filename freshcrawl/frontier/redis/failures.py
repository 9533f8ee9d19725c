"""Which of Redis's errors pass by themselves, and the others in the user's words."""

import re

import redis
from redis import exceptions

from freshcrawl.errors import FrontierError
from freshcrawl.wording import duration, one_line

_REFUSALS = (exceptions.AuthenticationError, exceptions.NoPermissionError)
_SILENCES = (exceptions.ConnectionError, exceptions.TimeoutError)
# Another client's long script, and the two sides of a failover.
_PASSING_REPLY = re.compile(r"BUSY |link with MASTER is down|read only replica", re.IGNORECASE)
_NEWER_FORMAT = re.compile(r"NEWERFORMAT (\d+) (\d+)")
_FIXES = (
    ("maxmemory", "raise its maxmemory"),
    ("MISCONF", "give it room on its disk"),
    ("DB index", "correct the database number in REDIS_URL"),
    ("read only", "point REDIS_URL at the primary"),
    ("cluster", "use one Redis server, not a cluster"),
    ("WRONGTYPE", "keep other programs' keys out of freshcrawl:*"),
)


def address_of(client: redis.Redis) -> str:
    """Return where a client connects, without its credentials."""
    options = client.connection_pool.connection_kwargs
    place = options.get("path") or f"{options.get('host')}:{options.get('port', 6379)}"
    return f"{place}/{options.get('db', 0)}"


def is_loading(error: exceptions.RedisError) -> bool:
    return isinstance(error, exceptions.BusyLoadingError)


def is_passing(error: exceptions.RedisError) -> bool:
    """Whether a restart or a failover explains the error."""
    if isinstance(error, _REFUSALS):
        return False
    return isinstance(error, _SILENCES) or _PASSING_REPLY.search(str(error)) is not None


def explain(error: exceptions.RedisError, address: str, waited: float = 0) -> FrontierError:
    """Return one line that names the cause and the fix."""
    cause = one_line(str(error), 160).rstrip(".")
    if newer := _NEWER_FORMAT.search(cause):
        problem = (
            f"holds a frontier of format version {newer[1]}, and this freshcrawl reads up to "
            f"{newer[2]}; upgrade freshcrawl"
        )
    elif isinstance(error, exceptions.NoPermissionError):
        problem = f"refused a command ({cause}); allow this user scripts and the keys freshcrawl:*"
    elif isinstance(error, exceptions.AuthenticationError):
        problem = "refused the login; check the user and password in REDIS_URL"
    elif waited:
        problem = f"has been away for {duration(waited)} ({cause}); start it and run again"
    elif isinstance(error, _SILENCES):
        problem = f"cannot be reached ({cause}); start it, or correct REDIS_URL"
    elif isinstance(error, exceptions.InvalidResponse):
        problem = "does not answer as Redis does; check the host and port in REDIS_URL"
    else:
        fix = next((fix for sign, fix in _FIXES if sign in str(error)), "check REDIS_URL")
        problem = f"refused a call ({cause}); {fix}"
    return FrontierError(f"Redis at {address} {problem}")
