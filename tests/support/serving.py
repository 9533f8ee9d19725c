"""The web application on loopback, in a thread of the test's own process."""

import http.client
import json
import threading
from contextlib import closing, contextmanager
from dataclasses import dataclass

from scrapy.settings import Settings

from freshcrawl.web.app import listen, make_server
from freshcrawl.web.service import Service

TOKEN = "a-token-for-tests"


@dataclass(frozen=True)
class Served:
    port: int
    service: Service | None = None

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}"

    def request(self, method, path, body=None, token=TOKEN, headers=None):
        """Return the status and the parsed answer. A dict is sent as JSON."""
        headers = ({"Authorization": f"Bearer {token}"} if token else {}) | (headers or {})
        with closing(http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)) as connection:
            sent = json.dumps(body) if isinstance(body, dict) else body
            connection.request(method, path, sent, headers)
            answer = connection.getresponse()
            return answer.status, json.load(answer)


@contextmanager
def serving(folder, port=0, **overrides):
    """Serve with `folder` as the data folder. `overrides` are settings."""
    settings = Settings()
    settings.setmodule("freshcrawl.settings", "project")
    ours = {"FRESHCRAWL_DATA_DIR": str(folder), "FRESHCRAWL_TOKEN": TOKEN}
    settings.setdict(ours | overrides, "cmdline")
    # Frozen settings take nothing from the environment.
    settings.freeze()
    with listen("127.0.0.1", port) as listener, closing(Service.open(settings)) as service:
        server = make_server(service)
        served = Served(listener.getsockname()[1], service)
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            yield served
        finally:
            server.should_exit = True
            thread.join()
