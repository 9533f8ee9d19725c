"""`freshcrawl serve`."""

import argparse
import signal
from contextlib import ExitStack, closing, suppress

from freshcrawl.cli.command import ToolCommand
from freshcrawl.errors import ConfigError, FreshcrawlError
from freshcrawl.messages import Template, message_of
from freshcrawl.terminal import warn

DEFAULT_PORT = 8765

_WITHOUT_CMS = Template(
    "serving_without_cms", "{problem}. The console's page Settings can test and correct this."
)
_BAD_PORT = Template("bad_port", "--port: {port} is not a port; give a number up to 65535")
_SERVING = Template(
    "serving_on",
    "Serving on {url} with the token in {token}. Open it in a browser for the console. "
    "Ctrl-C stops.",
)
_EXPOSED = Template(
    "serving_exposed",
    "Other machines can connect, and HTTP shows the token: put a TLS proxy in front.",
)


class Command(ToolCommand):
    """Serve the console, the gate over HTTP and the metrics.

    Callers need the token: FRESHCRAWL_TOKEN, or else the file `token` in the data folder, which is
    made at the first start.
    """

    usage = "[--crawl] [--host 127.0.0.1] [--port PORT]"

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        add = parser.add_argument
        add(
            "--crawl",
            action="store_true",
            help="also crawl every source as it falls due, and sweep",
        )
        add("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
        add(
            "--port",
            type=int,
            default=DEFAULT_PORT,
            help="0 picks a free one (default: %(default)s)",
        )

    def execute(self, opts: argparse.Namespace) -> None:
        from freshcrawl.alerts.watching import AlertWatch
        from freshcrawl.web.app import listen, make_server
        from freshcrawl.web.service import Service
        from freshcrawl.web.supervisor import Supervisor

        if not 0 <= opts.port < 2**16:
            raise ConfigError(_BAD_PORT(port=opts.port))
        # uvicorn finishes its requests at either signal, and then passes it on.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt), ExitStack() as running:
            listener = running.enter_context(listen(opts.host, opts.port))
            service = running.enter_context(closing(Service(self.settings)))
            self._announce(*listener.getsockname()[:2])
            supervisor = Supervisor(service) if opts.crawl else None
            if supervisor:
                running.enter_context(supervisor)
                running.enter_context(
                    AlertWatch(
                        lambda: (service.config, service.settings),
                        supervisor.errors,
                        supervisor.note_cms_error,
                    )
                )
            try:
                service.warm_up()
            except FreshcrawlError as error:
                warn(_WITHOUT_CMS(problem=message_of(error)))
            make_server(service, [opts.host], supervisor).run([listener])

    def _announce(self, host: str, port: int) -> None:
        from ipaddress import ip_address

        from freshcrawl.web.service import TOKEN_FILE

        token = "FRESHCRAWL_TOKEN" if self.config.token else self.config.data_path(TOKEN_FILE)
        name = f"[{host}]" if ":" in host else host
        warn(_SERVING(url=f"http://{name}:{port}/", token=str(token)))
        if not ip_address(host).is_loopback:
            warn(_EXPOSED())
