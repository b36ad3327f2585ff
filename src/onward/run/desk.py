"""Serves one running task: the run's side of `hooks.Desk`."""

from typing import TYPE_CHECKING, Any

from onward.agent.wire import Frame, Header
from onward.transport.pool import ModuleCall
from onward.transport.route import Route
from onward.upstream.api import Host, Result, Task

if TYPE_CHECKING:
    from onward.run.batch import Batch


class Desk:
    def __init__(self, batch: "Batch", host: Host) -> None:
        self._batch = batch
        self._session = batch.session
        self._host = host

    def report(self, event: str, task: Task, result: Result) -> None:
        self._session.callbacks.send_result(event, self._host, task, result)

    def run_module(self, route: Route, call: ModuleCall) -> Frame:
        return self._session.pool.run_module(self._host.name, route, call)

    def call_agent(self, route: Route, request: Header, body: bytes) -> Frame:
        return self._session.pool.call(self._host.name, route, request, body)

    def reset_agents(self, machine: str) -> None:
        self._session.pool.reset(machine)

    def before_direct_call(self, route: Route | None) -> None:
        if route:
            self._session.pool.close_service_accounts(route)

    def close_with_play(self, socket_path: str) -> None:
        self._batch.persistent_connections[socket_path] = self._host.name

    def add_host(self, host: Any) -> bool:
        if changed := bool(self._session.inventory.add_dynamic_host(host)):
            self._batch.note_added_host(host.host_name)
        return changed

    def add_group(self, host_name: str, group: Any) -> bool:
        changed = bool(self._session.inventory.add_dynamic_group(host_name, group))
        self._session.variables.inventory_changed()
        return changed
