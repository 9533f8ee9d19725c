"""Real database servers. The shared ones start once for a test process, at first use."""

import itertools
import os
import pwd
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from sqlalchemy import text

from freshcrawl.database.address import CmsConfig
from freshcrawl.database.connection import Database
from freshcrawl.errors import CmsError
from tests.support.servers import free_port, from_conda, missing, require, wait_for_port, wait_until

USER = "crawler"
PASSWORD = "s3cret-pw"


def sql(url, statement, **parameters):
    """Run one statement on a connection of its own, and return its rows as tuples."""
    with Database(CmsConfig(url)) as database, database.reading() as connection:
        result = connection.execute(text(statement), parameters)
        return [tuple(row) for row in result] if result.returns_rows else []


def _memory_folder():
    """Return a roomy tmpfs, if there is one. On a disk, removing the files can take a minute."""
    folder = Path("/dev/shm")
    return folder if os.access(folder, os.W_OK) and shutil.disk_usage(folder).free > 2**31 else None


class Server:
    """A database server in a temporary folder. As a context manager it starts and is removed."""

    scheme = ""
    admin_database = ""
    stop_signal = signal.SIGTERM

    def __init__(self):
        # Not under pytest's folder, which only its owner may enter and whose path is too long
        # for a socket.
        self.folder = Path(
            tempfile.mkdtemp(prefix=f"freshcrawl-{self.scheme}-", dir=_memory_folder())
        )
        self.port = free_port()
        self.process = None
        self._numbers = itertools.count(1)
        # Neither server agrees to run as root.
        self._account = {}
        if os.geteuid() == 0:
            nobody = pwd.getpwnam("nobody")
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
            self._account = {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}

    def __enter__(self):
        try:
            self._install()
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *exception):
        self.kill()
        shutil.rmtree(self.folder, ignore_errors=True)

    def url(self, database, user=USER, password=PASSWORD):
        return f"{self.scheme}://{user}:{password}@127.0.0.1:{self.port}/{database}"

    def admin(self, statement, **parameters):
        return sql(self.url(self.admin_database), statement, **parameters)

    def new_database(self, options=""):
        """Create an empty database and return its URL."""
        name = f"cms{next(self._numbers)}"
        self.admin(f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def start(self):
        self.process = self._spawn(self._command())
        wait_until(self._answers, f"{self.scheme} to start")

    def stop(self):
        self._end(self.stop_signal)

    def kill(self):
        self._end(signal.SIGKILL)

    def restart(self):
        self.stop()
        self.start()

    def _end(self, signal_number):
        if self.process is not None:
            self.process.send_signal(signal_number)
            self.process.wait()
            self.process = None

    def _spawn(self, command):
        with (self.folder / "log").open("ab") as log:
            return subprocess.Popen(
                command, stdout=log, stderr=log, cwd=self.folder, **self._account
            )

    def _run(self, command):
        assert self._spawn(command).wait() == 0, (self.folder / "log").read_text()

    def _answers(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        try:
            return self.admin("SELECT 1")
        except CmsError:
            return False


class MariaDB(Server):
    scheme = "mysql"
    admin_database = "mysql"

    def _options(self):
        return [
            "--no-defaults",
            f"--datadir={self.folder}/data",
            f"--tmpdir={self.folder}",
            "--innodb-log-file-size=16M",
            "--innodb-buffer-pool-size=64M",
            "--innodb-file-per-table=0",
            "--innodb-use-native-aio=0",
            # Commits reach the operating system, so they outlive a kill, and wait for no disk.
            "--innodb-flush-log-at-trx-commit=2",
            "--innodb-flush-method=nosync",
            "--debug-no-sync",
        ]

    def _install(self):
        installer = require("mariadb-install-db", "mariadb-server")
        self._run([installer, *self._options(), "--skip-test-db", "--skip-name-resolve"])
        (self.folder / "init.sql").write_text(
            f"GRANT ALL ON *.* TO {USER}@'127.0.0.1' IDENTIFIED BY '{PASSWORD}' WITH GRANT OPTION;"
        )
        (self.folder / "init.sql").chmod(0o644)

    def _command(self):
        return [
            require("mariadbd", "mariadb-server"),
            *self._options(),
            f"--port={self.port}",
            "--bind-address=127.0.0.1",
            f"--socket={self.folder}/socket",
            f"--init-file={self.folder}/init.sql",
            "--skip-name-resolve",
            "--character-set-server=utf8mb4",
        ]


class MySQL(Server):
    """Oracle's MySQL as cloud providers run it: with a binary log and GTID consistency enforced."""

    scheme = "mysql"
    admin_database = "mysql"

    def __init__(self, version):
        self._program = from_conda(f"mysql-{version}", "bin/mysqld")
        super().__init__()

    def _options(self):
        return [
            "--no-defaults",
            f"--datadir={self.folder}/data",
            f"--tmpdir={self.folder}",
            f"--lc-messages-dir={self._program.parents[1]}/share/mysql",
            "--innodb-buffer-pool-size=64M",
            "--innodb-file-per-table=0",
            "--innodb-use-native-aio=0",
            "--innodb-flush-log-at-trx-commit=2",
            "--innodb-flush-method=nosync",
            "--performance-schema=0",
        ]

    def _install(self):
        self._run([self._program, *self._options(), "--initialize-insecure"])
        (self.folder / "init.sql").write_text(
            f"CREATE USER IF NOT EXISTS {USER}@'127.0.0.1' IDENTIFIED BY '{PASSWORD}';\n"
            f"GRANT ALL ON *.* TO {USER}@'127.0.0.1' WITH GRANT OPTION;\n"
        )
        (self.folder / "init.sql").chmod(0o644)

    def _command(self):
        options = (
            f"--port={self.port} --bind-address=127.0.0.1 --skip-name-resolve --loose-mysqlx=0"
            " --character-set-server=utf8mb4 --server-id=1 --log-bin=binlog --sync-binlog=0"
            " --gtid-mode=ON --enforce-gtid-consistency=ON"
        )
        files = [f"--socket={self.folder}/socket", f"--init-file={self.folder}/init.sql"]
        return [self._program, *self._options(), *options.split(), *files]


class PostgreSQL(Server):
    scheme = "postgresql"
    admin_database = "postgres"
    stop_signal = signal.SIGINT

    def kill(self):
        # SIGKILL would leave the server's children and its shared memory behind.
        self._end(signal.SIGQUIT)

    @staticmethod
    def _program(name):
        versions = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
        return versions[-1] if versions else shutil.which(name) or missing(name, "postgresql")

    def _install(self):
        (self.folder / "password").write_text(PASSWORD)
        (self.folder / "password").chmod(0o644)
        options = f"-D data -U {USER} --pwfile=password -A md5 -E UTF8 --no-locale --no-sync"
        self._run([self._program("initdb"), *options.split()])

    def _command(self):
        options = f"-D data -F -h 127.0.0.1 -p {self.port} -c shared_buffers=32MB"
        return [self._program("postgres"), *options.split(), "-k", self.folder]


class PgBouncer(Server):
    """A pooler that lends two sessions of a PostgreSQL `server` to all its clients."""

    scheme = "postgresql"
    admin_database = "postgres"

    def __init__(self, server, mode="transaction"):
        self._program = require("pgbouncer", "pgbouncer")
        super().__init__()
        self._target, self._mode = server.port, mode

    def _install(self):
        files = {
            "users": f'"{USER}" "{PASSWORD}"',
            "ini": f"[databases]\n* = host=127.0.0.1 port={self._target}\n[pgbouncer]\n"
            f"listen_addr = 127.0.0.1\nlisten_port = {self.port}\nunix_socket_dir =\n"
            f"auth_type = md5\nauth_file = users\npool_mode = {self._mode}\n"
            "default_pool_size = 2\nserver_round_robin = 1\n",
        }
        for name, content in files.items():
            (self.folder / name).write_text(content)
            (self.folder / name).chmod(0o644)

    def _command(self):
        return [self._program, "ini"]

    def _answers(self):
        wait_for_port(self.port)
        return True


@pytest.fixture(scope="session")
def mariadb():
    """The shared server. A test that stops a server starts its own: `with MariaDB() as server`."""
    with MariaDB() as server:
        yield server


@pytest.fixture(scope="session")
def postgresql():
    with PostgreSQL() as server:
        yield server


@pytest.fixture
def sqlite_url(tmp_path):
    return f"sqlite:///{tmp_path}/cms.sqlite3"


@pytest.fixture
def mariadb_url(mariadb):
    return mariadb.new_database()


@pytest.fixture
def postgresql_url(postgresql):
    return postgresql.new_database()


@pytest.fixture(params=["sqlite", "mariadb", "postgresql"])
def cms_url(request):
    """The URL of an empty database of each kind in turn."""
    return request.getfixturevalue(f"{request.param}_url")
