"""A fork of the agent that runs modules and commands.

A worker ends after one request, unless the request is `reusable` and left no process behind. Its output goes
to two unnamed files that the agent also holds, so nothing is lost if it crashes, and a daemon that inherits
them blocks nobody.
"""

from __future__ import annotations

import atexit
import contextlib
import gc
import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
import traceback
from typing import NoReturn

from . import modules, wire

GRACE_SECONDS = 2.0
PR_SET_PDEATHSIG = 1


def _unnamed_file() -> int:
    try:
        return os.memfd_create("onward-output")
    except (AttributeError, OSError):
        with tempfile.TemporaryFile() as file:
            return os.dup(file.fileno())


class Worker:
    """The agent's handle on one worker."""

    def __init__(self, close_in_child: list[int], own_session: bool) -> None:
        self.request: wire.Header = {}
        self.after_trial = b""  # While it runs a module in check mode: the parameters for the real run.
        self._outputs = (_unnamed_file(), _unnamed_file())
        self.fd, theirs = (end.detach() for end in socket.socketpair())
        gc.freeze()  # The worker's collector then leaves the shared pages alone.
        agent, self.pid = os.getpid(), os.fork()
        if self.pid == 0:
            for fd in (self.fd, *close_in_child):
                os.close(fd)
            _serve(theirs, self._outputs, own_session, agent)
        os.close(theirs)

    @property
    def descriptors(self) -> list[int]:
        return [self.fd, *self._outputs]

    def start(self, request: wire.Header, body: bytes) -> None:
        self.request = request
        with contextlib.suppress(OSError):  # A dead worker is noticed when its answer is read.
            wire.write_all(self.fd, wire.encode(request, body))

    def read_answer(self) -> wire.Header:
        """Return the exit status as `rc`, and `reusable` if the worker waits for another request."""
        with contextlib.suppress(OSError):
            if frame := wire.read_one(self.fd):
                return frame[0]
        return self.reap(0) or {}

    def reap(self, flags: int) -> wire.Header | None:
        pid, status = os.waitpid(self.pid, flags)
        if not pid:
            return None
        code = os.waitstatus_to_exitcode(status)
        return {"rc": code if code >= 0 else 128 - code}

    def take_output(self) -> tuple[bytes, bytes]:
        sizes = [os.fstat(fd).st_size for fd in self._outputs]
        if sum(sizes) > wire.MAX_BODY:
            raise OSError(f"the module's output of {sum(sizes)} bytes is over the limit of {wire.MAX_BODY}")
        out, err = (_drain(fd, size) for fd, size in zip(self._outputs, sizes))
        return out, err

    def signal_group(self, number: int) -> None:
        for send in (os.killpg, os.kill):  # It may not have made its group yet.
            with contextlib.suppress(OSError):
                send(self.pid, number)
                return

    def close(self) -> None:
        for fd in self.descriptors:
            os.close(fd)


def stop(workers: list[Worker]) -> None:
    """End busy workers and all that they started: politely first, for a package manager's sake."""
    for worker in workers:
        worker.signal_group(signal.SIGTERM)
    deadline = time.monotonic() + GRACE_SECONDS
    for worker in workers:
        with contextlib.suppress(OSError):
            while not worker.reap(os.WNOHANG) and time.monotonic() < deadline:
                time.sleep(0.005)
        while _group_exists(worker.pid) and time.monotonic() < deadline:
            time.sleep(0.005)
        with contextlib.suppress(OSError):
            os.killpg(worker.pid, signal.SIGKILL)


def _drain(fd: int, size: int) -> bytes:
    if not size:
        return b""
    data = os.pread(fd, size, 0)
    os.ftruncate(fd, 0)
    os.lseek(fd, 0, os.SEEK_SET)
    return data


def _group_exists(group: int) -> bool:
    try:
        os.killpg(group, 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True


def _threads_have_ended() -> bool:
    """Facts look at each mount in a thread, which a dead NFS server can hold for ever."""
    for thread in threading.enumerate():
        if thread is not threading.current_thread():
            thread.join(0.01)
    return threading.active_count() == 1


def _die_with_agent(agent: int) -> None:
    pid = os.getpid()

    def terminate(*_: object) -> None:
        if os.getpid() == pid:
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
            with contextlib.suppress(OSError):
                os.killpg(pid, signal.SIGTERM)
            atexit._run_exitfuncs()
        os._exit(128 + signal.SIGTERM)

    signal.signal(signal.SIGTERM, terminate)
    signal.signal(signal.SIGHUP, signal.SIG_DFL)
    with contextlib.suppress(ImportError, AttributeError, OSError):
        import ctypes

        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGTERM)
    if os.getppid() != agent:  # It died before the kernel was told, and may have left a request.
        os._exit(128 + signal.SIGTERM)


def _serve(fd: int, outputs: tuple[int, int], own_session: bool, agent: int) -> NoReturn:
    status = 1
    try:
        os.dup2(outputs[0], 1)
        os.dup2(outputs[1], 2)
        atexit._clear()
        _die_with_agent(agent)
        pid, agent_group = os.getpid(), os.getpgrp()
        if own_session:
            os.setsid()
        while frame := wire.read_one(fd):
            if not own_session:
                os.setpgid(0, 0)  # A group for each request lets a cancel reach all that it started, and no more.
            status = _perform(*frame)
            if os.getpid() != pid:
                break  # The module forked, and this is its child on the way out.
            reusable = frame[0]["reusable"] and not own_session
            if reusable:
                os.setpgid(0, agent_group)
                reusable = not _group_exists(pid) and _threads_have_ended()
            wire.write_all(fd, wire.encode({"rc": status, "reusable": reusable}))
            if not reusable:
                break
    except BaseException:
        traceback.print_exc()
    finally:
        os._exit(status)


def _perform(request: wire.Header, body: bytes) -> int:
    environment = dict(os.environ)
    umask = os.umask(0)
    os.umask(umask)
    for folder in (request["cwd"], os.path.expanduser("~"), "/"):
        with contextlib.suppress(OSError):
            os.chdir(folder)
            break
    os.environ.update(request["environment"])
    if request["op"] == "module":
        status = modules.run(request, body)
    else:
        status = subprocess.run(request["command"], shell=True, input=body).returncode
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(OSError, ValueError):
            stream.flush()
    if request["reusable"]:
        if request["op"] == "module":
            modules.forget_last_run()
        os.umask(umask)
        os.chdir("/")  # An idle worker must not keep a file system busy.
        if dict(os.environ) != environment:
            os.environ.clear()
            os.environ.update(environment)
    return status
