"""The agent's loop: reads requests from the controller, hands them to workers and sends back the answers.

Requests overlap, so hosts that share an agent do not queue behind each other. A request with an `id` gets
exactly one answer with that id. `refused` in an answer promises that nothing was run.
"""

from __future__ import annotations

import contextlib
import os
import select
import signal
import sys
import time
from collections import deque
from typing import Callable, Optional

from . import ledger, modules, settled, wire, worker
from .bundles import Bundles
from .expectations import checksum_at
from .freshness import Freshness
from .staging import Staging
from .wire import Frame, Header
from .worker import Worker

Operation = Callable[[Header, bytes], Optional[Frame]]

IDLE_WORKERS = 8
SILENCE_SECONDS = 30.0  # After this long without a word from the controller, an idle agent ends.


class Server:
    def __init__(self, settings: Header) -> None:
        self._has_terminal = os.isatty(0)
        self._input, self._output = os.dup(0), os.dup(1)
        null = os.open(os.devnull, os.O_RDWR)
        for fd in (0, 1, 2) if self._has_terminal else (0, 1):
            os.dup2(null, fd)
        os.close(null)
        try:
            self._cwd = os.getcwd()
        except OSError:
            self._cwd = "/"
        os.chdir("/")
        self._core: str = settings["core"]
        self._freshness = Freshness()
        self._bundles = Bundles(is_service_account=settings["become"] and os.geteuid() != 0)
        self._staging = Staging(sys.argv.pop(), may_create_parent=not settings["become"])
        self._keeps_ledger: bool = settings["keeps_ledger"]
        self._begin_run(settings["run"])
        self._busy: dict[int, Worker] = {}
        self._idle: list[Worker] = []
        self._looks: deque[Frame] = deque()
        self._ended: list[int] = []
        self._is_receiving = False  # More than pings has come since the last heartbeat.
        self._operations: dict[str, Operation] = {
            "ping": lambda request, body: ({}, b""),
            "bundle": self._install_bundle,
            "stage": self._stage,
            "module": self._run_module,
            "shell": self._start_worker,
            "put": self._put,
            "get": self._get,
            "ledger": lambda request, body: ({"ledger": ledger.serve(self._ledger, request["ledger"])}, b""),
            "cancel": self._cancel,
            "park": self._park,
            "begin": self._begin,
            "exit": lambda request, body: sys.exit(),
        }

    def serve(self) -> None:
        sys.path.insert(0, self._bundles.path(self._core))
        self._send({"uid": os.geteuid(), "has_core": self._bundles.has(self._core)})
        decoder = wire.Decoder()
        heard = beaten = time.monotonic()
        while self._busy or time.monotonic() - heard < self._patience:
            for fd in select.select([*self._busy, self._input], [], [], wire.HEARTBEAT_SECONDS)[0]:
                if fd != self._input:
                    self._finish(self._busy[fd], self._busy[fd].read_answer())
                elif data := os.read(fd, 4 * 65536):
                    for request, body in decoder.feed(data):
                        request["came"] = time.monotonic()
                        self._handle(request, body, self._operations[request["op"]])
                    heard = time.monotonic()
                    self._is_receiving |= len(data) > 256
                else:
                    return
            if time.monotonic() - beaten >= wire.HEARTBEAT_SECONDS:
                beaten = time.monotonic()
                self._beat()

    def close(self) -> None:
        self._end_run()
        for idle in self._idle:
            self._dismiss(idle)
        self._bundles.close()
        self._reap(0)

    def _begin_run(self, run: str) -> None:
        self._patience = SILENCE_SECONDS
        self._ledger = ledger.Ledger(ledger.host_folder(), run)
        if self._keeps_ledger:
            self._ledger.resume()

    def _end_run(self) -> None:
        worker.stop(list(self._busy.values()))
        self._staging.close()
        if self._keeps_ledger:
            self._ledger.close()  # Only now that no module runs may another run pay this one's debts.

    def _park(self, request: Header, body: bytes) -> Frame:
        if self._busy:
            raise OSError("a module is still running")
        self._end_run()
        self._patience = request["seconds"] + wire.HEARTBEAT_SECONDS
        return {}, b""

    def _begin(self, request: Header, body: bytes) -> Frame:
        self._begin_run(request["run"])
        return {"fresh": not self._freshness.is_stale() and self._bundles.has(self._core)}, b""

    def _send(self, header: Header, body: bytes = b"") -> None:
        wire.write_all(self._output, wire.encode(header, body))

    def _answer(self, request: Header, header: Header, body: bytes = b"") -> None:
        if request["op"] == "module" and request["staging"]:
            self._staging.remove(request["staging"])
        if "id" in request:
            worked = int((time.monotonic() - request["came"]) * 1e6)
            self._send({**header, **request.get("also_answer", {}), "id": request["id"], "worked": worked}, body)

    def _handle(self, request: Header, body: bytes, operation: Operation) -> None:
        try:
            answer = operation(request, body)
        except OSError as error:
            answer = {"error": str(error)}, b""
        if answer:
            self._answer(request, *answer)

    def _beat(self) -> None:
        self._reap(os.WNOHANG)
        if self._busy or self._is_receiving:  # An upload over a slow link is no silence.
            self._is_receiving = False
            self._send({})
        for busy in list(self._busy.values()):
            # A worker that crashed gives no end of file while a process that it forked holds its socket.
            if not select.select([busy.fd], [], [], 0)[0] and (answer := busy.reap(os.WNOHANG)):
                self._finish(busy, answer)

    def _install_bundle(self, request: Header, body: bytes) -> Frame:
        self._bundles.install(request["digest"], body)
        if (core := self._bundles.path(self._core)) not in sys.path:  # A full disk has moved it.
            sys.path.insert(0, core)
        sys.path_importer_cache.clear()
        return {}, b""

    def _stage(self, request: Header, body: bytes) -> None:
        self._staging.append(request["staging"], request["name"], body)

    def _run_module(self, request: Header, parameters: bytes) -> Frame | None:
        if self._freshness.is_stale() or not self._bundles.has(self._core):
            return {"refused": "stale"}, b""
        if not self._bundles.has(request["bundle"]):
            return {"refused": "bundle"}, b""
        if (expected := request["expects"]) and (found := checksum_at(expected["path"])) != expected["checksum"]:
            return self._untouched(request, {"refused": "unexpected", "found": found})
        request.update(core=self._core, path=self._bundles.path(request["bundle"]))
        if "async_seconds" in request:
            return self._start_async(request, parameters)
        is_builtin = request["bundle"] == self._core
        if is_builtin and (output := settled.result_of(request["module"], parameters, request["environment"])):
            return self._untouched(request, {"rc": 0, "stdout": len(output)}, output)
        if request["staging"]:
            parameters = self._staging.resolve(request["staging"], parameters)
        modules.preload(request["preload"])
        # A trial in check mode is also cheaper than writing a debt and striking it off.
        wants_trial = is_builtin and (request.get("only_look") or _writes_debts(request))
        if not (trial := wants_trial and settled.as_trial(request["module"], parameters)):
            return self._run_for_real(request, parameters)
        if request.get("only_look"):
            self._looks.append((request, trial))
            self._start_next_look()
        else:
            self._start_worker(request, trial, after_trial=parameters)
        return None

    def _start_async(self, request: Header, parameters: bytes) -> Frame | None:
        if self._bundles.is_temporary:  # The job would outlive its code.
            return self._untouched(request, {"refused": "unsettled"})
        modules.preload(modules.ASYNC_LIBRARIES)
        return self._run_for_real(request, parameters)

    def _start_next_look(self) -> None:
        """They come by the hundred, and take turns in one worker."""
        if self._looks and not any(busy.request.get("only_look") for busy in self._busy.values()):
            request, trial = self._looks.popleft()
            self._start_worker(request, trial, after_trial=trial)

    def _run_for_real(self, request: Header, parameters: bytes) -> Frame | None:
        if request.get("only_look"):
            return self._untouched(request, {"refused": "unsettled"})
        if "ledger" in request and not self._write_ahead(request):
            return {"refused": "ledger"}, b""
        if "async_seconds" in request:
            request["folder"] = self._staging.new_folder()
        self._start_worker(request, parameters)
        return None

    def _untouched(self, request: Header, header: Header, body: bytes = b"") -> Frame:
        """Answer a request that has changed nothing, and so writes no debt."""
        if part := request.get("ledger"):
            part["operations"] = [each for each in part["operations"] if each[0] != "create"]
            header["ledger"] = ledger.serve(self._ledger, part)
        return {**header, "untouched": True}, body

    def _end_trial(self, request: Header, parameters: bytes, header: Header, output: bytes) -> None:
        if settled.changed_nothing(header, output):
            self._answer(request, *self._untouched(request, header, output))
        else:
            self._handle(request, parameters, self._run_for_real)

    def _write_ahead(self, request: Header) -> bool:
        """Return whether every new debt is on disk. If one is not, none is."""
        part = request.pop("ledger")
        request["also_answer"] = {"ledger": (answer := ledger.serve(self._ledger, part))}
        created = [
            (name, failure)
            for (kind, name, *_), failure in zip(part["operations"], answer["failures"])
            if kind == "create"
        ]
        if any(failure for _, failure in created):
            self._ledger.apply([["remove", name] for name, _ in created])
            return False
        return True

    def _start_worker(self, request: Header, body: bytes, after_trial: bytes = b"") -> None:
        request["cwd"] = request["cwd"] or self._cwd
        chosen = self._take_idle() if request["reusable"] else None
        if chosen is None:
            inherited = [fd for other in (*self._busy.values(), *self._idle) for fd in other.descriptors]
            inherited += [] if self._ledger.lock_fd is None else [self._ledger.lock_fd]
            own_session = self._has_terminal or not request["reusable"]
            chosen = Worker([self._input, self._output, *inherited], own_session)
        self._busy[chosen.fd] = chosen
        chosen.after_trial = after_trial
        chosen.start(request, body)

    def _take_idle(self) -> Worker | None:
        while self._idle:
            idle = self._idle.pop()
            if not select.select([idle.fd], [], [], 0)[0]:
                return idle
            self._dismiss(idle)  # Something killed it.
        return None

    def _finish(self, done: Worker, answer: Header) -> None:
        del self._busy[done.fd]
        try:
            out, err = done.take_output()
            result = {"rc": answer["rc"], "stdout": len(out)}, out + err
        except OSError as error:
            answer, result = {}, ({"error": str(error)}, b"")
        if answer.get("reusable") and len(self._idle) < IDLE_WORKERS:
            self._idle.append(done)
        else:
            self._dismiss(done)
        if done.after_trial:
            self._end_trial(done.request, done.after_trial, *result)
        else:
            self._answer(done.request, *result)
        self._start_next_look()

    def _dismiss(self, done: Worker) -> None:
        done.close()
        self._reap(os.WNOHANG)
        self._ended.append(done.pid)

    def _reap(self, flags: int) -> None:
        for pid in list(self._ended):
            with contextlib.suppress(ChildProcessError):
                if not os.waitpid(pid, flags)[0]:
                    continue
            self._ended.remove(pid)

    def _cancel(self, request: Header, body: bytes) -> None:
        for busy in [busy for busy in self._busy.values() if busy.request["id"] == request["target"]]:
            worker.stop([busy])
            busy.after_trial = b""
            self._finish(busy, {"rc": 128 + signal.SIGTERM})

    def _put(self, request: Header, body: bytes) -> Frame:
        with open(os.path.join(self._cwd, request["path"]), "ab" if request["offset"] else "wb") as file:
            file.write(body)
        return {}, b""

    def _get(self, request: Header, body: bytes) -> Frame:
        with open(os.path.join(self._cwd, request["path"]), "rb") as file:
            file.seek(request["offset"])
            return {}, file.read(wire.CHUNK)


def _writes_debts(request: Header) -> bool:
    return "ledger" in request and any(each[0] == "create" for each in request["ledger"]["operations"])


def main(settings: Header) -> None:
    endings = (signal.SIGHUP, signal.SIGTERM)
    server = Server(settings)
    try:
        for number in endings:
            signal.signal(number, lambda *_: sys.exit(1))
        with contextlib.suppress(OSError, SystemExit):  # The link broke, or the agent was told to end.
            server.serve()
    finally:
        for number in endings:
            signal.signal(number, signal.SIG_IGN)
        server.close()
    os._exit(0)
