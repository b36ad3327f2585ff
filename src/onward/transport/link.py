"""One running agent, and the requests that wait for its answers."""

import contextlib
import fcntl
import itertools
import os
import socket
import subprocess
import termios
import time
from typing import Self

from onward import fibers
from onward.agent import wire
from onward.agent.wire import Frame, Header
from onward.timing import clock
from onward.transport import bootstrap
from onward.transport.parking import Parked
from onward.transport.route import NO_FORWARDING, Command, LinkLost, NotStarted, RequestFailed
from onward.transport.stream import Stream

KEPT_OUTPUT = 64 * 1024
START_SECONDS = 60  # For Python to start on a busy host, once it is known to be running.
EXIT_SECONDS = 5
TRUSTED_SECONDS = 1.0  # A link that was quiet for longer is probed before it gets work.


def _take_terminal() -> None:
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


class Link:
    def __init__(self, descriptors: tuple[int, ...], timeout: int) -> None:
        """The descriptors lead to the agent, and from its standard error."""
        self.hello: Header = {}
        self.started = time.time()
        self.heard = time.monotonic()
        self.forwards_agent = False
        self.round_trip = 0.0  # The seconds that the controller lately sat idle for the network, for each call.
        self._process: subprocess.Popen[bytes] | None = None  # None if an earlier run started it.
        self._command, self._program = Command([]), b""
        self._timeout = timeout
        self._loss = ""  # Why the link ended.
        self._stdout, self._stderr = bytearray(), bytearray()
        self._ready: fibers.Future[None] = fibers.Future()
        self._ended: fibers.Future[None] = fibers.Future()
        self._pending: dict[int | None, fibers.Future[Frame]] = {}
        self._ids = itertools.count()
        self._decoder = wire.Decoder()
        self._cancel_timer: fibers.Callback = lambda: None
        self._stream = Stream(descriptors[0], self._on_preamble)
        self._errors = Stream(descriptors[1], self._on_stderr)

    @classmethod
    def start(cls, command: Command, program: bytes, timeout: int) -> Self:
        if command.local_terminal:
            ours, theirs = os.openpty()
        else:
            ours, theirs = (end.detach() for end in socket.socketpair())
        errors, their_errors = os.pipe()
        link = cls((ours, errors), timeout)
        link._command, link._program = command, program
        try:
            link._process = subprocess.Popen(
                command.argv,
                stdin=theirs,
                stdout=theirs,
                stderr=their_errors,
                env=command.environment,
                cwd=command.cwd,
                pass_fds=command.pass_fds,
                start_new_session=command.own_session or command.local_terminal,
                preexec_fn=_take_terminal if command.local_terminal else None,
            )
        except OSError as error:
            link._stream.close()
            link._errors.close()
            raise NotStarted(127, b"", str(error).encode()) from error
        finally:
            os.close(theirs)
            os.close(their_errors)
        return link

    @classmethod
    def resume(cls, parked: Parked, run: str, timeout: int) -> Self | None:
        """Put a parked agent to work for this run, unless it is gone or a new one would differ."""
        link = cls(parked.descriptors, timeout)
        link.hello, link.started = parked.hello, parked.started
        link._stream.receiver = link._on_frames
        link._ready.set(None)
        with contextlib.suppress(LinkLost, RequestFailed, TimeoutError):
            if link.call({"op": "begin", "run": run}, limit=timeout)[0].get("fresh"):
                clock.agents["reused"] += 1
                link._tick()
                return link
        link.close(EXIT_SECONDS if link.alive else 0)
        return None

    def park(self, seconds: float) -> tuple[int, ...] | None:
        """End the agent's part in this run, and return the descriptors by which a later one can reach it."""
        with contextlib.suppress(LinkLost, RequestFailed, TimeoutError):
            self.call({"op": "park", "seconds": seconds}, limit=EXIT_SECONDS)
            self._cancel_timer()
            if self.alive and not self._errors.closed:
                if self._process:
                    self._process.returncode = 0  # Nobody here will wait for it.
                return self._stream.detach(), self._errors.detach()
        self.close()
        return None

    @property
    def alive(self) -> bool:
        return not self._stream.closed

    def is_responsive(self) -> bool:
        """Find out, while it is still safe to reconnect, whether the host rebooted or the session has ended."""
        self._stream.poll()  # After Ctrl-Z, the last answer may be fresh and the agent long gone.
        if self.alive and time.monotonic() - self.heard > TRUSTED_SECONDS:
            with contextlib.suppress(LinkLost, RequestFailed):
                self.call({"op": "ping"})
        return self.alive

    def await_hello(self, limit: float) -> None:
        """Wait for the agent's first frame, answering prompts on the way."""
        self._pending[None] = hello = fibers.Future[Frame]()
        clock.agents["started"] += 1
        clock.requests_out += 1
        try:
            self._ready.wait(limit)
            self.hello = hello.wait(START_SECONDS)[0]
        except (TimeoutError, LinkLost) as error:
            status = self.close(0 if isinstance(error, TimeoutError) else EXIT_SECONDS)
            raise NotStarted(status, bytes(self._stdout), bytes(self._stderr)) from None
        except BaseException:
            self.close(0)
            raise
        finally:
            clock.requests_out -= 1
        self._stderr.clear()
        self._tick()

    def send(self, header: Header, body: bytes = b"") -> None:
        """Send a request that has no answer."""
        self._stream.write(wire.encode(header, body))
        if body:
            self._stream.drain()

    def call(self, header: Header, body: bytes = b"", limit: float | None = None) -> Frame:
        if not self.alive:
            raise LinkLost(self._loss)
        if len(body) > wire.MAX_BODY:
            raise RequestFailed(f"the request of {len(body)} bytes is over the limit of {wire.MAX_BODY}")
        if is_alone := not self._pending:
            self.heard = time.monotonic()
        number = next(self._ids)
        self._pending[number] = future = fibers.Future[Frame]()
        clock.requests_out += 1
        idle_before = clock.idle
        try:
            self.send({**header, "id": number}, body)
            answer = future.wait(limit)
        except TimeoutError:
            self._lose(f"no answer for {limit} seconds")
            raise
        finally:
            clock.requests_out -= 1
            if self._pending.pop(number, None) and not future.done:
                self.send({"op": "cancel", "target": number})
        if isinstance(worked := answer[0].get("worked"), int) and 0 <= worked < 2**63:
            clock.span.worked[id(self)] += worked
            if is_alone:
                self.round_trip = (3 * self.round_trip + max(0, clock.idle - idle_before - worked / 1e6)) / 4
        if "error" in answer[0]:
            raise RequestFailed(str(answer[0]["error"]))
        return answer

    def hang_up(self) -> None:
        """Tell the agent to stop its modules, clean up and end."""
        if self.alive:
            self._stream.write(wire.encode({"op": "exit"}))

    def close(self, patience: float = EXIT_SECONDS) -> int | None:
        """End the agent, and return its command's exit status, or None if that had to be killed."""
        deadline = time.monotonic() + patience
        if self.hello:
            self.hang_up()
        with contextlib.suppress(TimeoutError):
            self._ended.wait(patience)
        pause = 0.0005
        while self._process and self._process.poll() is None and time.monotonic() < deadline:
            fibers.sleep(pause := min(2 * pause, 0.05))
        status = self._process.poll() if self._process else 0
        self._lose("the connection was closed")
        self._errors.close()
        if self._process and status is None:
            with contextlib.suppress(PermissionError):  # A local sudo is root's; it ends with its input.
                self._process.kill()
                self._process.wait()
        return status

    def _tick(self) -> None:
        """A host that lost power closes nothing. A busy agent sends heartbeats, so silence means that it is gone."""
        limit = 3 * self._timeout + 5 * wire.HEARTBEAT_SECONDS
        is_waiting = self._pending or self._stream.is_backed_up
        if is_waiting and time.monotonic() - self.heard > limit and not self._stream.poll():
            self._lose(f"no answer for {limit:.0f} seconds")
        elif self.alive:
            self.send({"op": "ping"})
            self._cancel_timer = fibers.call_later(wire.HEARTBEAT_SECONDS, self._tick)

    def _on_preamble(self, data: bytes) -> None:
        self._stdout += data
        before, found, after = self._stdout.partition(bootstrap.READY)
        if found:
            self._stdout, self.forwards_agent = before, NO_FORWARDING not in before
            self._stream.receiver = self._on_frames
            self._stream.write(self._program)
            self._ready.set(None)
            if after:
                self._on_frames(bytes(after))
        else:
            del self._stdout[:-KEPT_OUTPUT]
            self._converse()
            if not data:
                self._lose("the connection was closed")

    def _on_stderr(self, data: bytes) -> None:
        self._stderr += data
        del self._stderr[:-KEPT_OUTPUT]
        self._converse()

    def _converse(self) -> None:
        if not self._ready.done:
            try:
                if reply := self._command.converse(bytes(self._stdout), bytes(self._stderr)):
                    self._stream.write(reply)
            except Exception as error:
                self._ready.fail(error)

    def _on_frames(self, data: bytes) -> None:
        self.heard = time.monotonic()
        try:
            for frame in self._decoder.feed(data):
                number = frame[0].get("id")
                if isinstance(number, int | None) and (future := self._pending.pop(number, None)):
                    future.set(frame)
        except wire.ProtocolError as error:
            self._lose(str(error))
        if not data:
            self._lose("the connection was closed")

    def _lose(self, reason: str) -> None:
        self._stream.close()
        self._cancel_timer()
        self._ended.set(None)
        self._loss = self._loss or self._last_words(reason)
        self._ready.fail(LinkLost(self._loss))
        for future in self._pending.values():
            future.fail(LinkLost(self._loss))
        self._pending.clear()

    def _last_words(self, reason: str) -> str:
        self._errors.poll()
        return f"{reason}: {text}" if (text := self._stderr.decode(errors="replace").strip()) else reason
