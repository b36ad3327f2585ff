"""A throwaway PostgreSQL cluster that listens only on a socket in its own folder."""

import itertools
import os
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil
import psycopg


class Cluster:
    def __init__(self, *settings, parent=None, encoding="UTF8"):
        found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [shutil.which("initdb")]
        assert found[-1], "This needs PostgreSQL. `make test-system` installs it."
        self._programs, self._numbers = Path(found[-1]).parent, itertools.count()
        self.folder = Path(tempfile.mkdtemp(prefix="onward-postgresql-", dir=parent))
        self._user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
        if self._user:
            shutil.chown(self.folder, self._user)
        self._run("initdb", "--no-sync", "--auth=trust", "--username=onward", f"--encoding={encoding}", "--no-locale")
        with (self.folder / "data/postgresql.conf").open("a") as file:
            print("listen_addresses = ''", f"unix_socket_directories = '{self.folder}'", *settings, sep="\n", file=file)
        self.start()

    def start(self):
        (self.folder / "data/postmaster.pid").unlink(missing_ok=True)  # After a kill, pg_ctl would warn of it.
        self._run("pg_ctl", "--wait", f"--log={self.folder}/log", "start")

    def stop(self):
        self._run("pg_ctl", "--wait", "--mode=immediate", "stop")

    def processes(self):
        with suppress(FileNotFoundError, psutil.NoSuchProcess):
            postmaster = psutil.Process(int((self.folder / "data/postmaster.pid").read_text().split()[0]))
            return [postmaster, *postmaster.children()]
        return []

    def close(self):
        if self.processes():
            self.stop()
        shutil.rmtree(self.folder)

    def new_database(self):
        name = f"onward{next(self._numbers)}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def _url(self, name):
        return f"postgresql://onward@/{name}?host={self.folder}"

    def _run(self, program, *arguments):
        command = [self._programs / program, f"--pgdata={self.folder}/data", *arguments]
        subprocess.run(command, user=self._user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)
