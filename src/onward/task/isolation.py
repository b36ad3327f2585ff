"""Moves a running task into a process of its own, for plugins that block, set alarms or keep state.

The child asks the parent for all that needs the run: agents, callbacks, the inventory and the terminal. Both
are the same program and user, so they exchange pickles; nothing that a host sends is ever unpickled.
"""

import contextlib
import io
import os
import pickle
import select
import signal
import socket
import threading
import traceback
from collections import deque
from collections.abc import Callable
from typing import Any, NoReturn

from onward import fibers, process
from onward.agent import wire
from onward.transport.stream import Stream
from onward.upstream import secrets, terminal
from onward.upstream.api import AnsibleError, Result, Task, TaskContext, settings
from onward.upstream.keywords import clone

NO_RESULT = "The task's process ended without a result."

_children: set[int] = set()


class _Pickler(pickle.Pickler):
    def persistent_id(self, value: Any) -> Any:
        """A task is linked to its whole play, so only its keywords travel."""
        return value.dump_attrs() if isinstance(value, Task) else None


def _pack(header: wire.Header, value: Any) -> bytes:
    data = io.BytesIO()
    _Pickler(data).dump(value)
    return wire.encode(header, data.getvalue())


class _Unpickler(pickle.Unpickler):
    task: Task

    def persistent_load(self, keywords: dict[str, Any]) -> Task:
        twin = clone(self.task)
        twin.from_attrs(keywords)
        return twin


def _unpack(data: bytes, task: Task) -> Any:
    unpickler = _Unpickler(io.BytesIO(data))
    unpickler.task = task
    return unpickler.load()


def fork(context: TaskContext) -> "Parent | Child":
    """Return, in each of the two processes, its handle on the other."""
    task = context.task
    own_session = settings.config.get_config_value("WORKER_SESSION_ISOLATION", variables=context.task_vars)
    ours, theirs = (end.detach() for end in socket.socketpair())
    if pid := os.fork():
        os.close(theirs)
        return Child(pid, ours, task)
    os.close(ours)
    return Parent(theirs, task, own_session)


def kill_all() -> None:
    for pid in list(_children):
        _kill(pid)


def _kill(pid: int) -> None:
    for send in (os.killpg, os.kill):
        with contextlib.suppress(OSError):
            send(pid, signal.SIGKILL)
    _reap(pid)


def _reap(pid: int) -> None:
    _children.discard(pid)
    process.reap_later(pid)


class Parent:
    """The child's end. Any method of the desk can be called on it."""

    def __init__(self, fd: int, task: Task, own_session: bool) -> None:
        self._fd, self._task = fd, task
        self._decoder = wire.Decoder()
        self._number = 0
        self._sending = threading.RLock()  # A plugin's own threads may print.
        self._secrets = secrets.known()
        _children.clear()
        fibers.reset_after_fork()
        os.setsid() if own_session else os.setpgid(0, 0)
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_DFL)
        terminal.detach(lambda *args: self._send("show", args), self.prompt)
        threading.Thread(target=self._die_with_parent, daemon=True).start()

    def _die_with_parent(self) -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        hang_up = select.poll()
        hang_up.register(self._fd, select.POLLHUP)
        hang_up.poll()
        os.killpg(0, signal.SIGTERM)
        os._exit(1)

    def __getattr__(self, method: str) -> Callable[..., Any]:
        return lambda *args: self._call(method, args)

    def _send(self, method: str, args: tuple[Any, ...], number: int | None = None) -> None:
        with self._sending:
            known = secrets.known()
            frame = _pack({"method": method, "id": number, "secrets": sorted(known - self._secrets)}, args)
            self._secrets = known
            alarms = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGALRM})  # A time-out must not cut a frame.
            try:
                wire.write_all(self._fd, frame)
            finally:
                signal.pthread_sigmask(signal.SIG_SETMASK, alarms)

    def _call(self, method: str, args: tuple[Any, ...]) -> Any:
        with self._sending:
            self._number += 1
            self._send(method, args, self._number)
            while data := os.read(self._fd, wire.CHUNK):
                for header, body in self._decoder.feed(data):
                    if header["id"] == self._number:  # An earlier call may have been cut short by a time-out.
                        value = _unpack(body, self._task)
                        if header["raised"]:
                            raise value
                        return value
        os._exit(1)

    def finish(self, task: Task, result: Result) -> NoReturn:
        try:
            self._send("finish", (task, result))
        except Exception as error:
            self._send("crash", (f"Task result omitted due to queue send failure: {error}",))
        os._exit(0)

    def crash(self, error: BaseException) -> NoReturn:
        with contextlib.suppress(Exception):
            self._send("crash", (f"{NO_RESULT} {''.join(traceback.format_exception(error))}",))
        os._exit(1)


def _failure(task: Task, message: str) -> Result:
    result = Result.create_from_action_exception(AnsibleError(message))
    task.update_result_no_log(TaskContext.current().task_templar, result)
    result.finalize_registered_values()
    return result


class Child:
    """The parent's end."""

    def __init__(self, pid: int, fd: int, task: Task) -> None:
        _children.add(pid)
        self._pid, self._task = pid, task
        self._decoder = wire.Decoder()
        self._inbox: deque[wire.Frame | None] = deque()
        self._arrived: fibers.Future[None] = fibers.Future()
        self._stream = Stream(fd, self._on_data)

    def _on_data(self, data: bytes) -> None:
        self._inbox.extend(self._decoder.feed(data) if data else [None])
        self._arrived.set(None)

    def _next(self) -> wire.Frame | None:
        while not self._inbox:
            self._arrived = fibers.Future()
            self._arrived.wait()
        return self._inbox.popleft()

    def serve(self, desk: Any) -> tuple[Task, Result]:
        """Answer the child's calls until it finishes."""
        call: fibers.Fiber[None] | None = None
        last_words = NO_RESULT
        try:
            while frame := self._next():
                header, args = frame[0], _unpack(frame[1], self._task)
                secrets.register(header["secrets"])
                if header["method"] == "show":
                    terminal.show(*args)
                    continue
                if call and not call.done:  # The child stopped waiting for it, so its time is up.
                    call.cancel()
                if header["method"] == "finish":
                    _reap(self._pid)
                    return args[0], args[1]
                if header["method"] == "crash":
                    last_words = args[0]
                    break
                call = fibers.Fiber(lambda header=header, args=args: self._answer(desk, header, args))  # type: ignore[misc]
        finally:
            if call and not call.done:
                call.cancel()
            if self._pid in _children:
                _kill(self._pid)
            self._stream.close()
        return self._task, _failure(self._task, last_words)

    def _answer(self, desk: Any, header: wire.Header, args: tuple[Any, ...]) -> None:
        try:
            if header["method"] == "prompt":
                value, raised = fibers.in_thread(lambda: terminal.prompt(*args)), False
            else:
                value, raised = getattr(desk, header["method"])(*args), False
        except Exception as error:
            value, raised = error, True
        self._stream.write(_pack({"id": header["id"], "raised": raised}, value))
