"""The web application, and the server that runs it."""

import os
import socket
import threading
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager, closing

import uvicorn
from starlette.applications import Starlette
from starlette.routing import Route

from freshcrawl.errors import ConfigError, FreshcrawlError
from freshcrawl.web import api
from freshcrawl.web.console import routes
from freshcrawl.web.console.context import Console
from freshcrawl.web.metrics import metrics
from freshcrawl.web.service import Service

_SHUTDOWN_SECONDS = 10


def build_app(service: Service, hosts: Iterable[str] = ()) -> Starlette:
    """Return the application. Each route checks the token itself.

    The console answers to `hosts` besides the names in the settings.
    """
    app = Starlette(
        routes=[*api.ROUTES, Route("/metrics", metrics), *routes.ROUTES],
        exception_handlers={404: routes.not_found},
        lifespan=_lifespan,
    )
    app.state.service, app.state.console = service, Console(service, hosts)
    return app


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
        raise ConfigError(f"--host: {host!r} is not an address; try 127.0.0.1") from None
    family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
    try:
        listener = socket.create_server(address, family=family)
    except OSError as error:
        raise FreshcrawlError(
            f"cannot listen on {host} port {port} ({os.strerror(error.errno or 0)}); "
            "choose another with --port or --host"
        ) from None
    # Connections inherit this. Without it an answer on a kept connection waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def make_server(service: Service, hosts: Iterable[str] = ()) -> uvicorn.Server:
    """Return a server to `run` on the sockets of `listen`. It stops at SIGINT or SIGTERM."""
    config = uvicorn.Config(
        build_app(service, hosts),
        log_config=None,
        log_level="warning",
        access_log=False,
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    return uvicorn.Server(config)
