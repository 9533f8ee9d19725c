"""`freshcrawl serve`."""

import argparse
from contextlib import closing, suppress

from freshcrawl.cli.command import ToolCommand
from freshcrawl.errors import ConfigError
from freshcrawl.terminal import warn

DEFAULT_PORT = 8765


class Command(ToolCommand):
    """Serve the console, the gate over HTTP and the metrics.

    Callers need the token: FRESHCRAWL_TOKEN, or else the file `token` in the data folder, which is
    made at the first start.
    """

    usage = "[--host 127.0.0.1] [--port PORT]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add = parser.add_argument
        add("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
        add(
            "--port",
            type=int,
            default=DEFAULT_PORT,
            help="0 picks a free one (default: %(default)s)",
        )

    def execute(self, opts: argparse.Namespace) -> None:
        from freshcrawl.web.app import listen, make_server
        from freshcrawl.web.service import Service

        if not 0 <= opts.port < 2**16:
            raise ConfigError(f"--port: {opts.port} is not a port; give a number up to 65535")
        with (
            listen(opts.host, opts.port) as listener,
            closing(Service.open(self.settings)) as service,
        ):
            self._announce(*listener.getsockname()[:2])
            # uvicorn finishes its requests at Ctrl-C, and then passes the signal on.
            with suppress(KeyboardInterrupt):
                make_server(service, [opts.host]).run([listener])

    def _announce(self, host: str, port: int) -> None:
        from ipaddress import ip_address

        from freshcrawl.web.service import TOKEN_FILE

        token = "FRESHCRAWL_TOKEN" if self.config.token else self.config.data_path(TOKEN_FILE)
        name = f"[{host}]" if ":" in host else host
        warn(
            f"Serving on http://{name}:{port}/ with the token in {token}. "
            "Open it in a browser for the console. Ctrl-C stops."
        )
        if not ip_address(host).is_loopback:
            warn("Other machines can connect, and HTTP shows the token: put a TLS proxy in front.")
