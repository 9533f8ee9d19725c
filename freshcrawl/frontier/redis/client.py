"""Calling the Lua script: waiting through Redis's temporary errors, and explaining the others."""

import hashlib
import json
import logging
import re
import secrets
import time
from contextlib import suppress
from functools import cache
from importlib.resources import files
from typing import Any

import redis
from redis import exceptions
from redis.exceptions import NoScriptError, RedisError

from freshcrawl.errors import FrontierError
from freshcrawl.messages import Template
from freshcrawl.wording import duration, one_line

_RAISE_MEMORY = Template("redis.raise_memory", "raise its maxmemory")
_FREE_DISK = Template("redis.free_disk", "give it room on its disk")
_CORRECT_NUMBER = Template("redis.correct_number", "correct the database number in REDIS_URL")
_USE_PRIMARY = Template("redis.use_primary", "point REDIS_URL at the primary")
_NO_CLUSTER = Template("redis.no_cluster", "use one Redis server, not a cluster")
_FOREIGN_KEYS = Template("redis.foreign_keys", "keep other programs' keys out of freshcrawl:*")
_NEWER = Template(
    "redis.newer",
    "holds a frontier of format version {found}, and this freshcrawl reads up to {known}; "
    "upgrade freshcrawl",
)
_NO_PERMISSION = Template(
    "redis.no_permission",
    "refused a command ({cause}); allow this user scripts and the keys freshcrawl:*",
)
_BAD_LOGIN = Template(
    "redis.bad_login", "refused the login; check the user and password in REDIS_URL"
)
_AWAY = Template("redis.away", "has been away for {time} ({cause}); start it and run again")
_UNREACHABLE = Template(
    "redis.unreachable", "cannot be reached ({cause}); start it, or correct REDIS_URL"
)
_NOT_REDIS = Template(
    "redis.not_redis", "does not answer as Redis does; check the host and port in REDIS_URL"
)
_CHECK_URL = Template("redis.check_url", "check REDIS_URL")
_REFUSED = Template("redis.refused", "refused a call ({cause}); {fix}")
_PROBLEM = Template("redis.problem", "Redis at {address} {problem}")


_ACCESS_DENIED = (exceptions.AuthenticationError, exceptions.NoPermissionError)
_NO_ANSWER = (exceptions.ConnectionError, exceptions.TimeoutError)
# The replies while another client's long script runs, and during a failover.
_TEMPORARY_REPLY = re.compile(r"BUSY |link with MASTER is down|read only replica", re.IGNORECASE)
_NEWER_FORMAT = re.compile(r"NEWERFORMAT (\d+) (\d+)")
_FIXES = (
    ("maxmemory", _RAISE_MEMORY()),
    ("MISCONF", _FREE_DISK()),
    ("DB index", _CORRECT_NUMBER()),
    ("read only", _USE_PRIMARY()),
    ("cluster", _NO_CLUSTER()),
    ("WRONGTYPE", _FOREIGN_KEYS()),
)


def address_of(client: redis.Redis) -> str:
    """Return where a client connects, without its credentials."""
    options = client.connection_pool.connection_kwargs
    place = options.get("path") or f"{options.get('host')}:{options.get('port', 6379)}"
    return f"{place}/{options.get('db', 0)}"


def _is_temporary(error: exceptions.RedisError) -> bool:
    """Whether a restart or a failover explains the error."""
    if isinstance(error, _ACCESS_DENIED):
        return False
    return isinstance(error, _NO_ANSWER) or _TEMPORARY_REPLY.search(str(error)) is not None


def explain(error: exceptions.RedisError, address: str, waited: float = 0) -> FrontierError:
    """Return one line that names the cause and the fix."""
    cause = one_line(str(error), 160).rstrip(".")
    cause = re.sub(r"^Error \d+ connecting to \S+ ", "", cause)  # the address is named already
    if newer := _NEWER_FORMAT.search(cause):
        problem = _NEWER(found=newer[1], known=newer[2])
    elif isinstance(error, exceptions.NoPermissionError):
        problem = _NO_PERMISSION(cause=cause)
    elif isinstance(error, exceptions.AuthenticationError):
        problem = _BAD_LOGIN()
    elif waited:
        problem = _AWAY(time=duration(waited), cause=cause)
    elif isinstance(error, _NO_ANSWER):
        problem = _UNREACHABLE(cause=cause)
    elif isinstance(error, exceptions.InvalidResponse):
        problem = _NOT_REDIS()
    else:
        fix = next((fix for sign, fix in _FIXES if sign in str(error)), _CHECK_URL())
        problem = _REFUSED(cause=cause, fix=fix)
    return FrontierError(_PROBLEM(address=address, problem=problem))


PATIENCE_SECONDS = 60.0  # enough for a restart that loads some gigabytes
_PAUSE_STEP, _LONGEST_PAUSE = 0.05, 0.5
_PARTS = "keys pages queue workers leasing state start_urls migrations main"
_MIGRATING = b"MIGRATING"  # the script did one batch of a migration instead of the call

_dumps = json.JSONEncoder(separators=(",", ":"), ensure_ascii=False).encode
logger = logging.getLogger(__name__)


@cache
def _script() -> tuple[str, str]:
    folder = files("freshcrawl.frontier.redis") / "lua"
    text = "\n".join((folder / f"{part}.lua").read_text("utf-8") for part in _PARTS.split())
    return text, hashlib.sha1(text.encode(), usedforsecurity=False).hexdigest()


class ScriptClient:
    """One caller's connection to the script, whose entry point is lua/main.lua.

    If the first call gets no answer, the address is taken to be wrong, unless `established` says
    that another connection has reached it. Later calls are retried for `patience` seconds. A call
    that writes takes effect once, however often it is sent.
    """

    def __init__(
        self, client: redis.Redis, *, patience: float = PATIENCE_SECONDS, established: bool = False
    ) -> None:
        self.address = address_of(client)
        self._client, self._patience, self._established = client, patience, established
        # Going through the client's pool would more than double the CPU time of a call.
        self._connection: Any = client.connection_pool.make_connection()
        self._caller = secrets.token_hex(8)
        self._number = self._last_write = 0
        self._offset = 0.0  # of the server's clock from our monotonic one

    def now(self) -> float:
        """Return the server's time. It is never earlier than the time in its last reply."""
        return time.monotonic() + self._offset

    def call(self, name: str, *arguments: Any, at: float | None = None) -> Any:
        """Run one of the script's operations at the server's time, or else at the time `at`."""
        self._number += 1
        request = [self._caller, self._number, self._last_write, at or False, name, *arguments]
        reply = _MIGRATING
        while reply == _MIGRATING:
            sent_at = time.monotonic()
            reply = self._send_with_retries(_dumps(request).encode(errors="surrogateescape"))
        received_at = time.monotonic()
        server_time, wrote, value = json.loads(reply.decode(errors="surrogateescape"))
        # The server read its clock between these two moments, which bounds the offset.
        self._offset = min(max(self._offset, server_time - received_at), server_time - sent_at)
        if wrote:
            self._last_write = self._number
        return value

    def warn_of_eviction(self) -> None:
        """The frontier's keys depend on each other, so a server that drops some would damage it."""
        memory: Any = {}
        with suppress(RedisError):  # a hosted server may forbid INFO
            memory = self._client.info("memory")
        if memory.get("maxmemory") and str(memory.get("maxmemory_policy")).startswith("allkeys"):
            logger.warning(
                "Redis at %s drops keys when it is full; set its maxmemory-policy to noeviction",
                self.address,
            )

    def close(self) -> None:
        self._connection.disconnect()
        self._client.close()

    def _send_with_retries(self, request: bytes) -> bytes:
        deadline, tries = time.monotonic() + self._patience, 0
        while True:
            try:
                reply = self._send(request)
                break
            except RedisError as error:
                if not (
                    isinstance(error, exceptions.BusyLoadingError)
                    or (self._established and _is_temporary(error))
                ):
                    raise explain(error, self.address) from None
                if tries and time.monotonic() > deadline:
                    self._established = False  # so that shutting down does not wait again
                    raise explain(error, self.address, waited=self._patience) from None
            if tries == 1:  # one failure may be an idle connection that the server closed
                logger.warning("Redis at %s is away; waiting for it", self.address)
            time.sleep(min(tries * _PAUSE_STEP, _LONGEST_PAUSE))
            tries += 1
        if tries > 1:
            logger.warning("Redis at %s is back", self.address)
        self._established = True
        return reply

    def _send(self, request: bytes) -> bytes:
        text, digest = _script()
        try:
            return self._exchange("EVALSHA", digest, 0, request)
        except NoScriptError:
            return self._exchange("EVAL", text, 0, request)

    def _exchange(self, *command: object) -> bytes:
        try:
            self._connection.send_command(*command)
            reply: bytes = self._connection.read_response(disable_decoding=True)
        except NoScriptError:
            raise
        except BaseException:
            # The next call must not read this one's reply, nor stay with a demoted primary.
            self._connection.disconnect()
            raise
        return reply
