"""How code that ansible-core calls reaches the task it is working for."""

from contextvars import ContextVar
from typing import Any, Protocol

from onward.agent.wire import Frame, Header
from onward.transport.pool import ModuleCall
from onward.transport.route import Route


class Desk(Protocol):
    """All that a running task may ask of the run. Arguments and results can cross a process boundary."""

    def report(self, event: str, task: Any, result: Any) -> None:
        """Send a callback event, such as one loop item's result."""

    def note_acting(self) -> None:
        """The task is about to do what the desk cannot see, such as running a plugin in a process of its own."""

    def note_reads(self, reads: Any) -> None:
        """A task in a process of its own says which variables and files it has read so far."""

    def declare_intent(self, notifications: list[str], belongs_on_host: bool, may_act_unseen: bool) -> None:
        """An action that notifies is about to run. It `may_act_unseen` if it need not ask the desk to act."""

    def run_module(self, route: Route, call: ModuleCall, on_own_host: bool) -> Frame: ...

    def round_trip_seconds(self) -> float:
        """How long calls to this host have lately waited for the network."""

    def call_agent(self, route: Route, request: Header, body: bytes) -> Frame: ...

    def reset_agents(self, machine: str) -> None: ...

    def before_direct_call(self, route: Route | None, has_python: bool) -> None:
        """The task is about to run something on the host through Ansible's own connection plugin."""

    def close_with_play(self, socket_path: str) -> None:
        """The task started a persistent connection."""

    def add_host(self, host: Any) -> bool: ...

    def add_group(self, host_name: str, group: Any) -> bool: ...


class Job(Protocol):
    @property
    def desk(self) -> Desk: ...

    def isolate(self) -> None:
        """Go on in a process of the task's own, where code may block, set alarms and keep state."""


current_job: ContextVar[Job] = ContextVar("current_job")


def isolate() -> None:
    """Isolate the current task. Outside a task, ansible-core also runs plugins in the main process."""
    if job := current_job.get(None):
        job.isolate()
