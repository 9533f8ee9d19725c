"""What the console keeps between requests."""

from collections.abc import Iterable
from contextlib import closing, suppress
from typing import Self, cast

from starlette.requests import HTTPConnection

from freshcrawl.config.stores import open_frontier
from freshcrawl.errors import FreshcrawlError
from freshcrawl.frontier.base import Frontier
from freshcrawl.monitor.report import source_reports
from freshcrawl.web.activity import Activity, plans
from freshcrawl.web.console.rendering import templates
from freshcrawl.web.console.security import host_name
from freshcrawl.web.console.tasks import Tasks
from freshcrawl.web.service import Service, open_gate


class Console:
    def __init__(self, service: Service, hosts: Iterable[str] = ()) -> None:
        self.service = service
        self.hosts = {host_name(each) for each in (*service.config.console_hosts, *hosts)} - {""}
        # A connection of its own, so that a search never keeps an editor's check waiting.
        self.gate = open_gate(service.config)
        self.tasks = Tasks(service.settings)
        self.activity = Activity()
        self.ended_logins: set[str] = set()

    @classmethod
    def of(cls, request: HTTPConnection) -> Self:
        return cast(Self, request.app.state.console)

    def open_frontier(self) -> Frontier:
        """Return a connection for one request, which the caller closes."""
        return open_frontier(self.service.config, self.service.settings)

    def read_ahead(self) -> None:
        """Do what is slow only the first time, before a page needs it."""
        for name in templates().list_templates():
            templates().get_template(name)
        with suppress(FreshcrawlError), closing(self.open_frontier()) as frontier:
            self.activity.read(frontier)
            source_reports(frontier, self.service.config.seeds)
            plans(frontier)

    def close(self) -> None:
        self.tasks.close()
        self.gate.close()
