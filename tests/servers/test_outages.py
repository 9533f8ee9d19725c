"""A database that goes silent, restarts or cannot be connected to."""

import errno
import os
import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from freshcrawl.database import connection, timeouts
from freshcrawl.database.address import CmsConfig
from freshcrawl.database.connection import Database
from freshcrawl.errors import CmsError
from freshcrawl.web import api, service
from tests.support.databases import sql
from tests.support.link import Link
from tests.support.prose import text
from tests.support.servers import free_port, wait_until
from tests.support.serving import serving

pytestmark = pytest.mark.slow

POST = {"title": "标题", "content": text(1)}


@pytest.fixture(params=["mariadb", "postgresql"])
def server(request):
    return request.getfixturevalue(request.param)


def test_serve_answers_503_while_the_link_drops_packets_and_then_recovers(
    server, tmp_path, monkeypatch
):
    with Link(server.port) as link:
        url = link.url_for(server.new_database())
        monkeypatch.setattr(service, "ANSWER_SECONDS", 3)
        with serving(tmp_path, FRESHCRAWL_CMS_URL=url) as served, ThreadPoolExecutor(50) as pool:
            assert served.request("GET", "/healthz")[0] == 200
            link.drops = True
            with monkeypatch.context() as impatient:
                impatient.setattr(api, "ANSWER_SECONDS", 1)
                impatient.setattr(api, "PROBE_SECONDS", 1)
                # More requests than the server has threads.
                asked = [pool.submit(served.request, "POST", "/api/check", POST) for _ in range(45)]
                assert served.request("GET", "/healthz")[0] == 503
                answers = {(each.result()[0], each.result()[1]["reason"][:24]) for each in asked}
            assert answers == {(503, "The CMS has not answered")}
            link.drops = False
            assert served.request("GET", "/healthz")[0] == 200
            wait_until(lambda: served.request("POST", "/api/publish", POST)[0] == 200, "recovery")
            assert served.request("POST", "/api/check", POST)[1]["verdict"] == "duplicate"


def test_a_statement_that_gets_no_answer_is_given_up(server):
    with Link(server.port) as link:
        config = CmsConfig(link.url_for(server.new_database()))
        with Database(config, answer_seconds=1) as database:
            with pytest.raises(CmsError, match="does not answer"), database.locked():
                link.drops = True
            link.drops = False
            assert database.query("SELECT 7", ()) == [(7,)]


def test_an_idle_connection_that_the_network_forgot_is_replaced(server, monkeypatch):
    monkeypatch.setattr(connection, "IDLE_SECONDS", 0)
    monkeypatch.setattr(timeouts, "IDLE_SECONDS", 1)
    with Link(server.port) as link:
        config = CmsConfig(link.url_for(server.new_database()))
        with Database(config, answer_seconds=20) as database:
            with database.reading() as old:
                raw = old.connection.dbapi_connection
                number = raw.fileno() if server.scheme == "postgresql" else raw._sock.fileno()
            # From here on that connection's packets reach nobody, and new connections work.
            ours, nobody = socket.socketpair()
            with closing(ours), closing(nobody):
                ours.setblocking(False)
                os.dup2(ours.fileno(), number)
                with database.locked():
                    assert database.query("SELECT 7", ()) == [(7,)]


def test_a_worker_waits_for_a_server_that_restarts_as_it_opens_the_gate(mariadb, project, site):
    paths, url = site.news(2), mariadb.new_database()
    cuts = [b"information_schema", b"CREATE TABLE freshcrawl", b"ALTER TABLE"]
    with Link(mariadb.port) as link:

        def restart(data):
            if cuts and cuts[0] in data:
                del cuts[0]
                link.refuses = True
                threading.Timer(0.3, setattr, (link, "refuses", False)).start()

        link.on_request = restart
        project.env["FRESHCRAWL_CMS_URL"] = link.url_for(url)
        assert "Waiting up to 20 seconds" in project.crawl(site).stderr
    assert cuts == []
    assert sql(url, "SELECT COUNT(*) FROM cs_article") == [(len(paths),)]


def test_a_server_that_is_down_is_waited_for_only_after_a_first_crawl(project, site):
    site.news(1)
    down = f"mysql://u:p@127.0.0.1:{free_port()}/cms"
    refused = project.crawl(site, status=1, FRESHCRAWL_CMS_URL=down).stderr
    assert "Connection refused" in refused and "Waiting" not in refused
    project.crawl(site)
    crawl = project.start(site, FRESHCRAWL_CMS_URL=down)
    wait_until(lambda: "Waiting up to" in crawl.log.read_text(), "the warning")
    crawl.send_signal(signal.SIGINT)
    assert crawl.wait(15) == 0
    assert "Traceback" not in crawl.log.read_text()


def test_sigterm_ends_the_wait_for_the_lock_as_the_gate_opens(server, project, site):
    url, asked = server.new_database(), threading.Event()
    with Link(server.port) as link, Database(CmsConfig(url)) as other, other.locked():
        link.on_request = lambda data: b"_lock(" in data.lower() and asked.set()
        crawl = project.start(site, FRESHCRAWL_CMS_URL=link.url_for(url))
        assert asked.wait(60)
        crawl.terminate()
        assert crawl.wait(60) == 0  # the wait would last two minutes
    assert "Traceback" not in crawl.log.read_text()
    assert not site.hits


@pytest.mark.parametrize("number", [errno.EMFILE, errno.EHOSTUNREACH, errno.EACCES])
def test_an_error_of_the_system_while_connecting_is_named(project, monkeypatch, number):
    def fail(*arguments, **options):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(socket, "create_connection", fail)
    project.env["FRESHCRAWL_CMS_URL"] = f"mysql://u:p@127.0.0.1:{free_port()}/cms"
    done = project.run("audit")
    assert (done.returncode, "certificate" in done.stderr) == (1, False)
    assert os.strerror(number) in done.stderr


def test_only_a_certificate_file_is_blamed_on_a_certificate(server, project):
    option = "ssl_ca=" if server.scheme == "mysql" else "sslmode=verify-ca&sslrootcert="
    project.env["FRESHCRAWL_CMS_URL"] = f"{server.url('cms')}?{option}absent.pem"
    done = project.run("audit")
    if server.scheme == "mysql":
        assert (done.returncode, "certificate file" in done.stderr) == (2, True)
    else:
        assert (done.returncode, "does not support SSL" in done.stderr) == (1, True)
