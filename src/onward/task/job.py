"""One task on one host, from its start to its outcome."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import cast

from onward.journal.runs.entries import ItemEntry
from onward.task import isolation
from onward.upstream import hooks, reading, terminal
from onward.upstream.api import Host, Result, Task, TaskContext
from onward.upstream.keywords import Prepared
from onward.upstream.targets import Targets
from onward.upstream.variables import Variables, Vars, build_deferred


@dataclass(frozen=True, slots=True)
class Outcome:
    host: Host
    task: Task  # This host's copy, with its keywords templated.
    result: Result


type Work = Callable[["Job"], tuple[Task, Result]]


class _Moved(BaseException):
    """Unwinds the scheduler's copy of a task that has finished in a process of its own."""


class Job:
    """A job starts as a fiber in the scheduler's process. `isolate` can move it out at any point."""

    def __init__(
        self, host: Host, prepared: Prepared, variables: Vars, desk: hooks.Desk, targets: Targets, manager: Variables
    ) -> None:
        self.host = host
        self.prepared = prepared
        self.variables = variables
        self.targets = targets
        self.manager = manager
        self.reads: reading.Reads | None = None
        self.carried_items: Sequence[ItemEntry] = ()
        self._desk = desk
        self._parent: isolation.Parent | None = None
        self._outcome: tuple[Task, Result] | None = None

    @property
    def desk(self) -> hooks.Desk:
        if self._outcome:
            raise _Moved
        return self._desk

    @desk.setter
    def desk(self, desk: hooks.Desk) -> None:
        self._desk = desk

    @property
    def is_isolated(self) -> bool:
        return self._parent is not None

    def isolate(self) -> None:
        """Fork. The child returns and goes on with the task; the parent serves it, and never returns."""
        if self._parent:
            return
        desk = self.desk
        desk.note_acting()
        context = TaskContext.current()
        side = isolation.fork(context)
        if isinstance(side, isolation.Child):
            self._outcome = side.serve(desk)
            raise _Moved
        self._parent, self._desk = side, cast(hooks.Desk, side)
        for variables in (self.variables, context.task_vars):
            build_deferred(variables)

    def share_reads(self) -> None:
        if self._parent and self.reads:
            self._desk.note_reads(self.reads)

    def run(self, work: Work) -> Outcome:
        token, reads_token = hooks.current_job.set(self), reading.current.set(self.reads)
        try:
            task, result = work(self)
            if self._parent:
                terminal.warn_of_stray_output(self.host.name, task)
                self.share_reads()
                self._parent.finish(task, result)
        except BaseException as error:
            if self._parent:
                self._parent.crash(error)
            if not self._outcome:
                raise
        finally:
            hooks.current_job.reset(token)
            reading.current.reset(reads_token)
        return Outcome(self.host, *(self._outcome or (task, result)))
