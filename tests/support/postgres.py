"""A throwaway Postgres cluster, from the installed binaries."""

import os
import pwd
import secrets
import shutil
import signal
import subprocess
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import psycopg
from sqlalchemy import make_url

from tests.support.waiting import free_port, is_alive, wait_until


def find_binaries():
    """The folder that holds initdb, or None. Debian keeps it off the PATH."""
    if initdb := shutil.which("initdb"):
        return Path(initdb).resolve().parent
    found = Path("/usr/lib/postgresql").glob("*/bin/initdb")
    return max((path.parent for path in found), key=lambda path: float(path.parent.name), default=None)


class PostgresServer:
    """A server on which tests may create databases."""

    def __init__(self, url):
        self.url = url

    def execute(self, statement):
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(statement)

    def create_database(self):
        """The URL of a new, empty database."""
        name = f"leadtime_test_{secrets.token_hex(6)}"
        self.execute(f"CREATE DATABASE {name}")
        return make_url(self.url).set(database=name).render_as_string(hide_password=False)

    @contextmanager
    def database(self):
        url = self.create_database()
        yield url
        self.execute(f"DROP DATABASE {make_url(url).database} WITH (FORCE)")


class Cluster(PostgresServer):
    """A context manager. In between, a test may `stop`, `kill`, `freeze`, `thaw` and `start` it."""

    def __init__(self, binaries=None, *, fsync=False):
        self.binaries = binaries or find_binaries()
        self.password = secrets.token_hex(12)
        self.port = free_port()
        self.process = None
        self._fsync = fsync
        # Postgres refuses to run as root.
        self._owner = pwd.getpwnam("nobody") if os.geteuid() == 0 else None
        super().__init__(f"postgresql://leadtime:{self.password}@127.0.0.1:{self.port}/postgres")

    def __enter__(self):
        self.folder = Path(tempfile.mkdtemp(prefix="leadtime-postgres-"))
        (self.folder / "password").write_text(self.password)
        if self._owner:
            for path in (self.folder, self.folder / "password"):
                os.chown(path, self._owner.pw_uid, self._owner.pw_gid)
        options = "-D data -U leadtime --pwfile=password -E UTF8 --locale=C --no-sync"
        options += " --auth-host=scram-sha-256 --auth-local=trust"
        assert self._run("initdb", *options.split()).wait() == 0, self.log()
        self.start()
        return self

    def __exit__(self, *_error):
        self.thaw()
        self._end(signal.SIGQUIT)
        shutil.rmtree(self.folder)

    def start(self):
        settings = {
            "port": self.port,
            "listen_addresses": "127.0.0.1",
            "unix_socket_directories": self.folder,
            "fsync": "on" if self._fsync else "off",
            "shared_buffers": "32MB",
            "max_connections": 200,
        }
        self.process = self._run("postgres", "-D", "data", *(f"--{k}={v}" for k, v in settings.items()))
        wait_until(self._answers)

    def stop(self):
        """A clean shutdown that drops every connection."""
        self._end(signal.SIGINT)

    def kill(self):
        """A crash: the next start has to recover."""
        killed = self._signal_all(psutil.Process.kill)
        self.process.wait()
        wait_until(lambda: not any(map(is_alive, killed)))

    def freeze(self):
        """Connections stay open, and nothing answers."""
        self._signal_all(psutil.Process.suspend)

    def thaw(self):
        self._signal_all(psutil.Process.resume)

    def log(self):
        return (self.folder / "log").read_text()

    def _run(self, program, *arguments):
        owner = self._owner
        user = {"user": owner.pw_uid, "group": owner.pw_gid, "extra_groups": []} if owner else {}
        with (self.folder / "log").open("ab") as log:
            command = [self.binaries / program, *arguments]
            return subprocess.Popen(command, cwd=self.folder, stdout=log, stderr=log, **user)

    def _answers(self):
        assert self.process.poll() is None, self.log()
        with suppress(psycopg.OperationalError):
            self.execute("SELECT 1")
            return True
        return False

    def _end(self, signal_number):
        self.process.send_signal(signal_number)
        self.process.wait(120)

    def _signal_all(self, action):
        if self.process.poll() is not None:
            return []
        server = psutil.Process(self.process.pid)
        server.suspend()  # so that it starts no child while they are listed
        processes = [*server.children(), server]
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                action(process)
        return processes
