"""The web application, and the server that runs it."""

import os
import socket
import threading
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, closing

import uvicorn
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from freshcrawl.errors import ConfigError, FreshcrawlError
from freshcrawl.messages import Template
from freshcrawl.web import api
from freshcrawl.web.console import routes
from freshcrawl.web.console.context import Console
from freshcrawl.web.metrics import metrics
from freshcrawl.web.service import Service
from freshcrawl.web.supervisor import Supervisor

_SHUTDOWN_SECONDS = 10

_BAD_HOST = Template("bad_host_option", "--host: {host} is not an address; try 127.0.0.1")
_CANNOT_LISTEN = Template(
    "cannot_listen",
    "cannot listen on {host} port {port} ({cause}); choose another with --port or --host",
)


def build_app(
    service: Service, hosts: Iterable[str] = (), supervisor: Supervisor | None = None
) -> Starlette:
    """Return the application. Each route checks the token itself.

    The console answers to `hosts` besides the names in the settings.
    """
    app = Starlette(
        routes=[*api.ROUTES, Route("/metrics", metrics), *routes.ROUTES],
        exception_handlers={404: routes.not_found},
        middleware=[Middleware(_following_files, service, supervisor)],
        lifespan=_lifespan,
    )
    app.state.service, app.state.console = service, Console(service, hosts)
    app.state.supervisor = supervisor
    return app


def _following_files(app: ASGIApp, service: Service, supervisor: Supervisor | None) -> ASGIApp:
    """Answer by the current settings, and let the crawls take up at once what a form has saved."""

    async def call(scope: Scope, receive: Receive, send: Send) -> None:
        service.refresh()
        await app(scope, receive, send)
        if supervisor and scope.get("method") == "POST" and not scope["path"].startswith("/api/"):
            supervisor.wake()

    return call


@asynccontextmanager
async def _lifespan(app: Starlette) -> AsyncIterator[None]:
    with closing(app.state.console) as console:
        threading.Thread(target=console.warm_up, daemon=True).start()
        yield


def listen(host: str, port: int) -> socket.socket:
    """Return a listening socket, or raise an error that names the option to change."""
    try:
        found = socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError):
        raise ConfigError(_BAD_HOST(host=repr(host))) from None
    family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
    try:
        listener = socket.create_server(address, family=family)
    except OSError as error:
        raise FreshcrawlError(
            _CANNOT_LISTEN(host=host, port=port, cause=os.strerror(error.errno or 0))
        ) from None
    # Connections inherit this. Without it an answer on a kept connection waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def make_server(
    service: Service, hosts: Iterable[str] = (), supervisor: Supervisor | None = None
) -> uvicorn.Server:
    """Return a server to `run` on the sockets of `listen`. It stops at SIGINT or SIGTERM."""
    config = uvicorn.Config(
        build_app(service, hosts, supervisor),
        log_config=None,
        log_level="warning",
        access_log=False,
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    return uvicorn.Server(config)
