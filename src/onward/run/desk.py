"""Serves one running task: the run's side of `hooks.Desk`."""

import contextlib
import dataclasses
from typing import TYPE_CHECKING, Any

from onward.agent.ledger import Operation
from onward.agent.wire import Frame, Header
from onward.run.debts import visits
from onward.run.debts.intent import Intent
from onward.transport.pool import ModuleCall
from onward.transport.route import LinkLost, Route
from onward.upstream.api import Host, Result, Task
from onward.upstream.reading import Reads

if TYPE_CHECKING:
    from onward.run.batch import Batch
    from onward.run.resume.recording import Take


class Desk:
    def __init__(self, batch: "Batch", host: Host, intent: Intent | None, take: "Take | None") -> None:
        self._batch = batch
        self._session = batch.session
        self._host = host
        self._intent = intent
        self._take = take

    def note_acting(self) -> None:
        if self._take:
            self._take.acts()

    def note_reads(self, reads: Reads) -> None:
        if self._take:
            self._take.reads.update(reads)

    def report(self, event: str, task: Task, result: Result) -> None:
        if self._take and event == "v2_runner_item_on_ok":
            self._take.note_item(task, result)
        self._session.callbacks.send_result(event, self._host, task, result)

    def declare_intent(self, notifications: list[str], belongs_on_host: bool, may_act_unseen: bool) -> None:
        if self._intent:
            self._intent.declare(notifications, belongs_on_host, may_act_unseen)

    def run_module(self, route: Route, call: ModuleCall, on_own_host: bool) -> Frame:
        """What the ledger must write first travels in the same request, and the agent syncs it before the module."""
        name, intent = self._host.name, self._intent
        self.note_acting()
        marks = self._write_marks(besides=route if on_own_host else None)
        if not on_own_host:
            return self._session.pool.run_module(name, route, call)
        account = self._batch.ledger.of(name).account
        if call.may_edit_accounts:
            account.settle(besides=route)  # A write in the background would keep another user's agent running.
        debts, creations = intent.depart(route, call.may_change) if intent else ([], [])
        part = account.request(route, marks + creations)
        try:
            answer = self._session.pool.run_module(name, route, _with_ledger(call, part))
        except LinkLost:
            raise
        except Exception:
            if intent:
                intent.turned_back(debts)
            raise
        failures = account.take_answer(route, answer[0].get("ledger"))
        if intent and answer[0].get("refused") == "ledger":
            intent.turned_back(debts)
            intent.stay_at_home(next(filter(None, failures[len(marks) :]), "its ledger"))
            return self._session.pool.run_module(name, route, call)
        if intent and answer[0].get("untouched"):
            intent.turned_back(debts)
        elif intent:
            intent.arrived(debts, route)
        return answer

    def _write_marks(self, besides: Route | None) -> list[Operation]:
        """Record that a handler is starting. Return the operations for `besides`, which go with its request."""
        standing = self._batch.ledger.standings.get(self._host.name)
        if standing is None or not standing.marks:
            return []
        own = standing.marks.pop(besides, [])
        while standing.marks:
            with contextlib.suppress(Exception):  # The mark only guards against repeats; the debt itself is safe.
                standing.account.perform(*standing.marks.popitem())
        return own

    def round_trip_seconds(self) -> float:
        return self._session.pool.round_trips.get(self._host.name, 0.0)

    def call_agent(self, route: Route, request: Header, body: bytes) -> Frame:
        self.note_acting()
        return self._session.pool.call(self._host.name, route, request, body)

    def reset_agents(self, machine: str) -> None:
        self._batch.ledger.of(self._host.name).account.settle()
        self._session.pool.reset(machine)

    def before_direct_call(self, route: Route | None, has_python: bool) -> None:
        self.note_acting()
        standing = self._batch.ledger.of(self._host.name)
        if not has_python:
            standing.visited.add(visits.LOGIN)  # It may be a switch, which must get no command but the playbook's.
        self._write_marks(besides=None)
        if self._intent:
            self._intent.write_before_direct_call(route if has_python else None)
        if route:
            standing.account.settle()
            self._session.pool.close_service_accounts(route)

    def close_with_play(self, socket_path: str) -> None:
        self._batch.persistent_connections[socket_path] = self._host.name

    def add_host(self, host: Any) -> bool:
        if self._take:
            self._take.inventory_changes.append(("add_host", host))
        if changed := bool(self._session.inventory.add_dynamic_host(host)):
            self._batch.note_added_host(host.host_name)
        return changed

    def add_group(self, host_name: str, group: Any) -> bool:
        if self._take:
            self._take.inventory_changes.append(("add_group", host_name, group))
        changed = bool(self._session.inventory.add_dynamic_group(host_name, group))
        self._session.variables.inventory_changed()
        return changed


def _with_ledger(call: ModuleCall, part: Header | None) -> ModuleCall:
    return dataclasses.replace(call, request=call.request | {"ledger": part}) if part else call
