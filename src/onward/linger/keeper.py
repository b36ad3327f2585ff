"""The process that stays between runs. It holds imported libraries and parked agents, and forks for each run.

It never reads a request, so it never sees a caller's arguments, environment or descriptors.
"""

import contextlib
import gc
import io
import os
import select
import socket
import sys
import time
from typing import NoReturn

from onward.agent.freshness import stamp
from onward.linger import caller, fork
from onward.linger.spare import Spare
from onward.transport import parking
from onward.upstream import environment

POLL_SECONDS = 0.25


class Keeper:
    def __init__(self, path: str, listener: socket.socket, play: fork.Play) -> None:
        self._path, self._listener, self._play = path, listener, play
        self._inode = os.stat(path).st_ino
        self._seconds = caller.seconds()
        self._configuration = {file: environment.state_of(file) for file in environment.configuration_files()}
        self._installation: dict[str, object] = {}
        self._lot = parking.Lot(self._seconds)
        self._returns, self._returns_in_fork = socket.socketpair(type=socket.SOCK_DGRAM)
        self._warnings = ""
        self._runs: set[int] = set()

    def serve(self) -> None:
        self._warnings = _load_engine()
        from onward.upstream import warming
        from onward.upstream.quick import parsed

        folder = os.getcwd()
        os.chdir("/")
        warming.let_go()
        self._start_run(self._spare(folder))  # The first caller is waiting, so what only later runs need comes after.
        warming.warm()
        gc.collect()
        gc.freeze()
        self._installation = {path: stamp(path) for path in _installed_files()}
        spare = self._spare(folder)
        deadline = time.monotonic() + self._seconds
        while self._runs or time.monotonic() < deadline:
            patience = POLL_SECONDS if self._runs else min(deadline, self._lot.next_expiry) - time.monotonic()
            ready = select.select([self._returns, self._listener], [], [], max(0, patience))[0]
            self._lot.close_expired()
            if self._runs:
                parsed.read_ahead()
                deadline = time.monotonic() + self._seconds
                self._runs = {pid for pid in self._runs if not os.waitpid(pid, os.WNOHANG)[0]}
            if self._returns in ready:
                self._lot.receive(self._returns)
            elif ready:
                if self._is_outdated():
                    return
                self._start_run(spare)
                spare = self._spare(folder)

    def close(self) -> None:
        with contextlib.suppress(OSError):
            if os.stat(self._path).st_ino == self._inode:  # Another keeper may have taken the name.
                os.unlink(self._path)

    def _is_outdated(self) -> bool:
        if any(environment.state_of(file) != state for file, state in self._configuration.items()):
            return True
        return any(stamp(path) != before for path, before in self._installation.items())

    def _warn_and_play(self, arguments: list[str], lot: parking.Lot) -> int:
        sys.stderr.write(self._warnings)
        return self._play(arguments, lot)

    def _spare(self, folder: str) -> Spare:
        def run(connection: socket.socket) -> NoReturn:
            fork.run(connection, folder, self._warn_and_play, self._lot, self._returns_in_fork)

        return Spare(self._lot, run, [self._listener, self._returns])

    def _start_run(self, spare: Spare) -> None:
        with self._listener.accept()[0] as connection:
            spare.hand_over(connection)
        self._runs.add(spare.pid)
        self._lot.is_inherited = True


def _load_engine() -> str:
    """Return what the import had to say. If it fails the keeper ends, and the caller's cold start shows why."""
    from onward.run import entry

    said = io.TextIOWrapper(heard := io.BytesIO(), write_through=True)
    with contextlib.redirect_stderr(said):
        entry.preload()
    return heard.getvalue().decode(errors="replace")


def _installed_files() -> set[str]:
    """An installer changes the folders on the path. An edit, to a checkout, changes only a file."""
    files = (vars(module).get("__file__") for module in list(sys.modules.values()) if module is not None)
    ours = os.path.dirname(os.path.dirname(__file__))
    edited = {file for file in files if isinstance(file, str) and file.startswith(ours)}
    return {
        sys.executable,
        *sys.path,
        *edited,
        *(entry.path for entry in os.scandir(f"{ours}/agent") if entry.is_file()),
    }


def main(play: fork.Play) -> None:
    path, listener = sys.argv[1:]
    keeper = Keeper(path, socket.socket(fileno=int(listener)), play)
    os.set_inheritable(int(listener), False)
    try:
        keeper.serve()
    finally:
        keeper.close()
        os._exit(0)
