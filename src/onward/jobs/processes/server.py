"""The fork server: imports the engine once, then forks a process for each request.

It reads lines of `start NUMBER FAMILY REQUEST`, `signal NUMBER SIGNAL` and `lease until SECONDS`, and writes `ready`
or `ready to move`, `started NUMBER PID` and `ended NUMBER EXIT_CODE`. Its input ends when the command does, however
that ends, and then so does every job. Jobs also end when a lease runs out, since a frozen worker can stop nothing.
"""

import ctypes
import errno
import gc
import math
import os
import select
import signal
import socket
import sys
import time
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

from onward.home import database_url
from onward.jobs import home, sealing
from onward.jobs.model import Result
from onward.jobs.processes import family
from onward.jobs.processes.actions import Request, RunPlaybook
from onward.transport.parking import Lot
from onward.workflow.model import Status
from onward.workflow.problems import Refused

PR_SET_PDEATHSIG = 1
CLEANUP_SECONDS = 0.5
CHECK_SECONDS = 0.1
DISK_FULL = (errno.ENOSPC, errno.EDQUOT)


class Server:
    def __init__(self) -> None:
        self._requests, self._replies = os.dup(0), os.dup(1)
        nothing = os.open(os.devnull, os.O_RDWR)
        os.dup2(nothing, 0)
        os.dup2(nothing, 1)
        self._libc = ctypes.CDLL(None)
        self._fault = _preload()
        self._children: dict[int, int] = {}
        self._lease_end = math.inf
        self.agents = Lot()
        self._returns, self._returns_in_job = socket.socketpair(type=socket.SOCK_DGRAM)
        self._returns_in_job.setblocking(False)
        self._woken, self._waker = os.pipe()
        os.set_blocking(self._waker, False)
        signal.set_wakeup_fd(self._waker, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)

    def serve(self, project: Path) -> None:
        self._reply("ready to move" if not self._fault and _can_move(project) else "ready")
        unread = b""
        while True:
            patience = CHECK_SECONDS if self._children or self.agents else None
            readable, _, _ = select.select([self._requests, self._woken, self._returns.fileno()], [], [], patience)
            self.agents.close_expired()
            if self._children and time.monotonic() > self._lease_end:
                self.stop_all()
            if self._woken in readable:
                os.read(self._woken, 4096)
                self._reap()
            if self._returns.fileno() in readable:  # Before any request, which may be for the next job of their family.
                self.agents.receive(self._returns)
            elif self._requests in readable:
                if not (received := os.read(self._requests, 1 << 20)):
                    return
                *lines, unread = (unread + received).split(b"\n")
                for line in lines:
                    self._obey(*line.split(b" ", 2))

    def stop_all(self) -> None:
        for pid in self._children.values():
            os.kill(pid, signal.SIGTERM)
            os.kill(pid, signal.SIGINT)  # The second signal stops running tasks. Two of a kind could merge into one.
        groups, deadline = list(self._children.values()), time.monotonic() + CLEANUP_SECONDS
        while self._children and time.monotonic() < deadline:
            time.sleep(0.01)
            self._reap()
        for group in groups:
            kill_group(group)

    def _obey(self, verb: bytes, number: bytes, argument: bytes) -> None:
        if verb == b"lease":
            self._lease_end = float(argument)
        elif verb == b"start" and time.monotonic() > self._lease_end:
            self._reply(f"ended {int(number)} {-signal.SIGKILL}")
        elif verb == b"start":
            name, _, request = argument.partition(b" ")
            lot = family.lot_of(name.decode(), self.agents)
            self._start(int(number), request, lot)
            lot.close_all()
        elif pid := self._children.get(int(number), 0):
            os.kill(pid, int(argument))
            if int(argument) == signal.SIGKILL:
                kill_group(pid)

    def _start(self, number: int, request: bytes, lot: Lot) -> None:
        server = os.getpid()
        try:
            pid = os.fork()
        except OSError as error:  # The jobs that already run must not suffer for it.
            print(f"Cannot start a job's process: {error}", file=sys.stderr)
            self._reply(f"ended {number} 1")
            return
        if not pid:
            self._be_the_job(server, request, lot)
        self._children[number] = pid
        self._reply(f"started {number} {pid}")

    def _reap(self) -> None:
        for number, pid in list(self._children.items()):
            ended, status = os.waitpid(pid, os.WNOHANG)
            if ended:
                del self._children[number]
                if os.WIFSIGNALED(status):
                    kill_group(pid)  # It had no chance to end what it started.
                self._reply(f"ended {number} {os.waitstatus_to_exitcode(status)}")

    def _reply(self, line: str) -> None:
        with suppress(BrokenPipeError):
            os.write(self._replies, f"{line}\n".encode())

    def _be_the_job(self, server: int, message: bytes, lot: Lot) -> NoReturn:
        try:
            os.setsid()
            if sys.platform == "linux":
                self._libc.prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
            signal.set_wakeup_fd(-1)
            for number in signal.SIGCHLD, signal.SIGINT, signal.SIGTERM:
                signal.signal(number, signal.SIG_DFL)
            for descriptor in self._requests, self._replies, self._woken, self._waker:
                os.close(descriptor)
            self._returns.close()
            self.agents.close_all()
            if os.getppid() == server:
                request = sealing.from_json(message, Request)
                with home.ownership(request.name):
                    _leave(_work(request, lot, self._fault), request)
                family.hand_back(lot, self._returns_in_job)
                os._exit(0)
        except BaseException:
            traceback.print_exc()
        finally:
            os._exit(1)


def _work(request: Request, lot: Lot, fault: str | None) -> Result:
    output = os.open(request.output_file, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)
    os.dup2(output, 1)
    os.dup2(output, 2)
    os.close(output)
    try:
        if fault:
            return Result(Status.ERROR, fault)
        if request.move:
            request.move.run()
        return request.action.run(lot) if isinstance(request.action, RunPlaybook) else request.action.run()
    except Refused as failure:
        return Result(Status.FAILED, str(failure))
    except OSError as error:
        return Result(Status.ERROR, f"The job could not go on: {error}")
    finally:
        with suppress(OSError):
            sys.stdout.flush()


def _leave(result: Result, request: Request) -> None:
    """The result goes to disk from here, so that it outlives a command that is killed just now."""
    sealed = sealing.Seal(Path(request.key_file)).close(result)
    while True:
        try:
            return home.write_atomically(Path(request.result_file), sealed)
        except OSError as error:
            if error.errno not in DISK_FULL:
                raise
            time.sleep(0.2)  # Work that is done must not read as lost.


def _preload() -> str | None:
    """Return why the engine cannot be loaded, as with a broken ansible.cfg."""
    try:
        from onward.run.entry import preload

        # Stored output has colours, for pages and terminals. What a task starts must not inherit the setting.
        with _coloured():
            preload()
        _warm()
    except (Exception, SystemExit) as error:
        return f"Cannot load Ansible in {os.getcwd()}: {error}"
    return None


def _warm() -> None:
    """Load once what every job would load for itself."""
    from onward.upstream import moving, strict_inventory, warming, workflow_support  # noqa: F401

    warming.let_go()
    warming.warm()
    if database_url():
        import onward.journal.database  # noqa: F401
    gc.collect()
    gc.freeze()


def _can_move(project: Path) -> bool:
    from onward.upstream import moving

    return moving.can_leave(Path.cwd(), project)


@contextmanager
def _coloured() -> Iterator[None]:
    is_set = "ANSIBLE_FORCE_COLOR" in os.environ
    os.environ.setdefault("ANSIBLE_FORCE_COLOR", "1")
    yield
    if not is_set:
        del os.environ["ANSIBLE_FORCE_COLOR"]


def kill_group(leader: int) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(leader, signal.SIGKILL)


if __name__ == "__main__":
    server = Server()
    try:
        server.serve(Path(sys.argv[1]))
    finally:
        server.stop_all()
        family.dismiss(server.agents)
    os._exit(0)
