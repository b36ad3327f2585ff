"""Spreads a step that only computes, such as `set_fact` on thousands of hosts, over the processor's cores.

Forks of the scheduler's process work out results for shares of the hosts, and the scheduler then passes each
through `Batch.perform` as if it had run there. A fork gives a host back if its task wants more than to compute.
"""

import contextlib
import fcntl
import itertools
import os
import pickle
import signal
import struct
from collections import deque
from collections.abc import Callable, Generator
from typing import Any, NamedTuple, NoReturn, cast

from onward import fibers, process
from onward.agent import wire
from onward.play.program import Step
from onward.run.batch import Batch
from onward.task.job import Job, Work
from onward.task.loops import run_task
from onward.transport.stream import Stream
from onward.upstream import actions, hooks, keywords, reading, secrets, terminal
from onward.upstream.api import Result, Task

HOSTS_FOR_EACH_PROCESS = 80  # Fewer do not repay a fork.
MAX_PROCESSES = 8  # The scheduler's own part, a fifth of the work, leaves no gain in more.
MAX_SHARES = 1000  # Their numbers must fit in a pipe.
SHARE = 10
_NUMBER = struct.Struct("H")

type Share = list[tuple[str, Work]]
type Changes = dict[str, Any]  # What one host's copy of the task has that the first host's does not.


class _Computed(NamedTuple):
    events: list[tuple[str, Changes, Result]]
    changes: Changes
    result: Result
    reads: reading.Reads


class _NotOnlyComputing(BaseException):
    pass


def processes_for(batch: Batch, step: Step, names: list[str], forks: int) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    count = min(cores, forks, MAX_PROCESSES, len(names) // HOSTS_FOR_EACH_PROCESS)
    if count < 2 or batch.carrying or batch.debugs_failures or batch.scheduler.is_flushing(names[0]):
        return 1
    return count if actions.only_computes(step.task) else 1


def spread(batch: Batch, step: Step, names: list[str], model: Task, processes: int) -> Generator[Share]:
    """Yield the hosts, each with the work that gives its result. `model` is the task as another host finished it."""
    size = max(SHARE, -(-len(names) // MAX_SHARES))
    shares = {number: names[start : start + size] for number, start in enumerate(range(0, len(names), size))}
    with contextlib.closing(_Forks(batch, step, shares, model)) as forks:
        for _ in range(processes - 1):
            forks.add()
        while shares:
            number, computed = forks.next_share()
            hosts = shares.pop(number)
            if computed is not None and len(computed) < len(hosts):
                # Such tasks wait for something, so as many must overlap as `forks` allows.
                yield [(name, run_task) for name in itertools.chain(hosts, *shares.values())]
                return
            yield [(name, _replay(computed[name], model) if computed else run_task) for name in hosts]


def _replay(computed: _Computed, model: Task) -> Work:
    def task_with(changes: Changes) -> Task:
        vars(task := keywords.clone(model)).update(changes)
        return task

    def work(job: Job) -> tuple[Task, Result]:
        if job.reads:
            job.reads.update(computed.reads)
        for event, changes, result in computed.events:
            job.desk.report(event, task_with(changes), result)
        return task_with(computed.changes), computed.result

    return work


class _Forks:
    """Each process, the scheduler's too, takes the next share's number from one pipe when it is free."""

    def __init__(self, batch: Batch, step: Step, shares: dict[int, list[str]], model: Task) -> None:
        self._batch, self._step, self._shares, self._model = batch, step, shares, model
        self._numbers, filling = os.pipe()
        wire.write_all(filling, b"".join(map(_NUMBER.pack, shares)))
        os.close(filling)
        self._streams: dict[int, Stream] = {}
        self._done: deque[wire.Frame] = deque()
        self._arrived: fibers.Future[None] = fibers.Future()

    def add(self) -> None:
        ours, theirs = os.pipe()
        with contextlib.suppress(OSError, AttributeError):
            fcntl.fcntl(theirs, fcntl.F_SETPIPE_SZ, wire.CHUNK)
        if not (pid := os.fork()):
            os.close(ours)
            self._serve(theirs)
        os.close(theirs)
        decoder = wire.Decoder()

        def on_data(data: bytes) -> None:
            self._done.extend(decoder.feed(data))
            self._arrived.set(None)

        self._streams[pid] = Stream(ours, on_data)

    def next_share(self) -> tuple[int, dict[str, _Computed] | None]:
        """Return a share, with the results that a fork has for it, or None if it is the scheduler's own."""
        while not self._done and any([stream.poll() for stream in self._streams.values()]):  # noqa: C419
            pass
        if not self._done and (number := self._take_number()) is not None:
            return number, None
        while not self._done and not all(stream.closed for stream in self._streams.values()):
            self._arrived = fibers.Future()
            self._arrived.wait()
        if not self._done:  # A fork died with it.
            return next(iter(self._shares)), None
        header, body = self._done.popleft()
        secrets.register(header["secrets"])
        return header["share"], pickle.loads(body)

    def close(self) -> None:
        os.close(self._numbers)
        for pid, stream in self._streams.items():
            stream.close()
            os.kill(pid, signal.SIGKILL)
        process.reap_later(*self._streams)

    def _take_number(self) -> int | None:
        data = os.read(self._numbers, _NUMBER.size)
        return _NUMBER.unpack(data)[0] if data else None

    def _serve(self, output: int) -> NoReturn:
        try:
            fibers.reset_after_fork()
            for number in (signal.SIGINT, signal.SIGTERM):
                signal.signal(number, signal.SIG_IGN)
            terminal.detach(_refuse, _refuse)
            known = secrets.known()
            while (share := self._take_number()) is not None:
                computed = {name: each for name in self._shares[share] if (each := self._compute(name))}
                header = {"share": share, "secrets": sorted(secrets.known() - known)}
                wire.write_all(output, wire.encode(header, pickle.dumps(computed)))
        finally:
            os._exit(0)

    def _compute(self, name: str) -> _Computed | None:
        batch, task, model = self._batch, self._step.task, vars(self._model)
        desk = _Listener(lambda own: {key: value for key, value in vars(own).items() if value is not model.get(key)})
        variables = batch.variables_for(name, task)
        job = Job(batch.hosts[name], task, variables, cast(hooks.Desk, desk), batch.targets, batch.session.variables)
        job.reads = reads = reading.Reads()
        try:
            outcome = job.run(run_task)
        except _NotOnlyComputing:
            return None
        return _Computed(desk.events, desk.changes_of(outcome.task), outcome.result, reads)


def _refuse(*_: object) -> NoReturn:
    raise _NotOnlyComputing


class _Listener:
    """A fork's desk."""

    def __init__(self, changes_of: Callable[[Task], Changes]) -> None:
        self.changes_of = changes_of
        self.events: list[tuple[str, Changes, Result]] = []

    def report(self, event: str, task: Task, result: Result) -> None:
        self.events.append((event, self.changes_of(task), result))

    def __getattr__(self, name: str) -> NoReturn:
        _refuse()
