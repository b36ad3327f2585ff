"""The pool's end of the fork servers, of which there is one for each configuration that playbooks run with."""

import asyncio
import itertools
import os
import signal
import subprocess
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple, Self

from onward.jobs import home, sealing
from onward.jobs.model import Result
from onward.jobs.processes.actions import Action, Move, Request, RunPlaybook
from onward.jobs.processes.server import kill_group
from onward.jobs.processes.spawn import ServerProcess, configuration, spawn
from onward.workflow.model import Status

GRACE_SECONDS = 2.0
"""How long running tasks get to end after a cancel, and then how long the engine gets to clean up."""
IDLE_SERVERS_KEPT = 3
LEASE_NEEDED = 1.0


class Brake:
    """Pulled to stop a job's process, and pulled hard to do so without waiting for its running tasks."""

    def __init__(self) -> None:
        self.pulled = asyncio.Event()
        self.hard = asyncio.Event()
        # A job on a runner outlives our processes: it is canceled only if somebody asked, and otherwise left.
        self.canceled = asyncio.Event()
        self.leaving = asyncio.Event()

    def pull(self, *, hard: bool, cancel: bool) -> None:
        self.pulled.set()
        if cancel:
            self.canceled.set()
        if hard:
            self.hard.set()


class Place(NamedTuple):
    """All that a fork server takes in as it starts, and never reads again."""

    folders: tuple[Path, Path, int]
    settings: tuple[object, ...]
    """Equal for copies of a project that lie side by side and are configured alike."""

    @classmethod
    def of(cls, root: Path, project: Path) -> Self:
        named, status = configuration(root, project), root.stat()
        files = [f"{root}/ansible.cfg", os.path.expanduser("~/.ansible.cfg"), "/etc/ansible/ansible.cfg"]
        files += [named, f"{named}/ansible.cfg"] if named else []
        texts = [
            Path(file).read_bytes() if os.path.isfile(file) and os.access(file, os.R_OK) else None for file in files
        ]
        return cls((root, project, status.st_ino), (root.parent, project.parent, status.st_mode, *texts))


class Connection:
    def __init__(self, process: ServerProcess, place: Place) -> None:
        assert process.stdin and process.stdout
        self.place, self._can_move = place, False
        self.process, self._requests, self._replies = process, process.stdin, process.stdout
        self.ready = asyncio.Event()
        self.lost = False
        self.awaited = 0
        self._numbers = itertools.count()
        self._exits: dict[int, asyncio.Future[int]] = {}
        self._pids: dict[int, int] = {}
        self._unread = b""
        asyncio.get_running_loop().add_reader(self._replies, self._receive)

    async def run(self, request: Request, brake: Brake) -> int:
        """Return the exit code of a process that carries out the request."""
        number = next(self._numbers)
        exited = self._exits[number] = asyncio.Future[int]()
        family = request.action.family if isinstance(request.action, RunPlaybook) else ""
        self._send(b"start %d %s %s" % (number, family.encode(), sealing.to_json(request)))
        stopping = asyncio.create_task(self._stop(number, brake))
        try:
            return await exited
        finally:
            stopping.cancel()

    def suits(self, place: Place) -> bool:
        return not self.lost and (place == self.place or (self._can_move and place.settings == self.place.settings))

    @property
    def is_idle(self) -> bool:
        return self.ready.is_set() and not self._exits and not self.awaited

    def renew(self, until: float) -> None:
        if self.ready.is_set() and not self.lost:
            self._send(b"lease until %f" % until)

    def close(self) -> None:
        self.lost = True
        asyncio.get_running_loop().remove_reader(self._replies)
        with suppress(BrokenPipeError):
            self._requests.close()
        if not self._exits:
            with suppress(subprocess.TimeoutExpired):
                self.process.wait(GRACE_SECONDS if self.ready.is_set() else 0)
            self.process.kill()  # It has no job, and may still be importing.
        self.process.wait()
        self._replies.close()

    async def _stop(self, number: int, brake: Brake) -> None:
        await brake.pulled.wait()
        self._send(b"signal %d %d" % (number, signal.SIGTERM))
        with suppress(TimeoutError):
            await asyncio.wait_for(brake.hard.wait(), GRACE_SECONDS)
        self._send(b"signal %d %d" % (number, signal.SIGINT))
        await asyncio.sleep(GRACE_SECONDS)
        self._send(b"signal %d %d" % (number, signal.SIGKILL))

    def _send(self, line: bytes) -> None:
        with suppress(BrokenPipeError):  # The end of its replies tells us.
            self._requests.write(line + b"\n")
            self._requests.flush()

    def _receive(self) -> None:
        if not (received := os.read(self._replies.fileno(), 65536)):
            self._lose()
        *lines, self._unread = (self._unread + received).split(b"\n")
        for line in lines:
            match line.split():
                case [b"ready", *to_move]:
                    self._can_move = bool(to_move)
                    self.ready.set()
                case [b"started", number, pid]:
                    self._pids[int(number)] = int(pid)
                case [b"ended", number, exit_code]:
                    self._end(int(number), int(exit_code))

    def _end(self, number: int, exit_code: int) -> None:
        self._pids.pop(number, None)
        if not (exited := self._exits.pop(number)).done():
            exited.set_result(exit_code)

    def _lose(self) -> None:
        for pid in self._pids.values():
            kill_group(pid)
        for number in list(self._exits):
            self._end(number, -signal.SIGKILL)
        self.ready.set()
        self.close()


class Processes:
    def __init__(self, seal: sealing.Seal, started: tuple[Path, ServerProcess] | None = None) -> None:
        self._seal = seal
        self._servers = [Connection(started[1], Place.of(started[0], started[0]))] if started else []
        self._lease_end: float | None = None

    def renew(self, until: float) -> None:
        """Let jobs run until this time of the monotonic clock, which all processes of a machine share."""
        self._lease_end = until
        for server in self._servers:
            server.renew(until)

    async def server(self, root: Path, project: Path) -> Connection:
        place = Place.of(root, project)
        suitable = (each for each in reversed(self._servers) if each.suits(place))
        server = next(suitable, None) or Connection(spawn(root, project), place)
        others = [each for each in self._servers if each is not server and not each.lost]
        for oldest in [each for each in others if each.is_idle][:-IDLE_SERVERS_KEPT]:
            oldest.close()
        self._servers = [*others, server]
        server.awaited += 1
        try:
            await server.ready.wait()
        finally:
            server.awaited -= 1
        if self._lease_end:
            server.renew(self._lease_end)
        return server

    async def run(
        self, job: int | str, root: Path, project: Path, action: Action, brake: Brake, *, decisive: bool = False
    ) -> Result:
        """Carry out an action in `root`. A decisive one's result is the job's, and `recovery` looks for it."""
        server = await self.server(root, project)
        while self._lease_end and self._lease_end < time.monotonic() + LEASE_NEEDED and not brake.pulled.is_set():
            await asyncio.sleep(0.05)  # After an outage, a job can be claimed before the next renewal.
        if brake.pulled.is_set():
            return Result(Status.ERROR, "The job was stopped before its process began.")
        if server.lost:
            return Result(Status.ERROR, "The process that starts jobs was lost.")
        result = home.spool(job, "result" if decisive else "reply")
        result.unlink(missing_ok=True)
        files = str(home.spool(job, "out")), str(result), str(self._seal.path)
        is_at_home = server.place.folders == (root, project, root.stat().st_ino)
        move = None if is_at_home else Move(str(root), configuration(root, project))
        exit_code = await server.run(Request(action, *files, home.process_of(job), move), brake)
        if result.exists():
            return self._seal.open(result.read_bytes(), Result)
        cause = f"signal {-exit_code}" if exit_code < 0 else f"exit code {exit_code}"
        return Result(Status.ERROR, f"The job's process was lost ({cause}).")

    def close(self) -> None:
        for server in self._servers:
            if not server.lost:
                server.close()
