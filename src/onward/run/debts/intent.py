"""The debts that one task on one host may leave: written before it can change anything, settled by its result."""

import dataclasses
from collections.abc import Callable

from onward.agent.ledger import Operation
from onward.journal import rules
from onward.journal.account import Account
from onward.journal.debt import Debt, State, new_id
from onward.journal.rules import Ending, Leaves
from onward.run import results
from onward.transport.route import LinkLost, NotStarted, RequestFailed, Route
from onward.upstream.api import AnsibleError, Result, display


class Intent:
    def __init__(self, account: Account, debts_for: Callable[[str], list[Debt]]) -> None:
        self._account = account
        self._debts_for = debts_for
        self._topics: set[str] = set()
        self._unwritten: list[Debt] = []
        self._written: list[Debt] = []
        self._provisional: list[Debt] = []  # In ONWARD_HOME until it is clear that the action uses an agent.
        self._belongs_on_host = False
        self._last_route: Route | None = None

    def declare(self, notifications: list[str], belongs_on_host: bool, may_act_unseen: bool) -> None:
        """The task, or one of its items, is about to run."""
        self._belongs_on_host = belongs_on_host
        for notification in notifications:
            if notification not in self._topics:
                self._topics.add(notification)
                self._unwritten += self._debts_for(notification)
        if self._unwritten and (may_act_unseen or not belongs_on_host):
            debts = self._unwritten
            self.write_at_home()
            self._provisional += debts if belongs_on_host else []

    def write_at_home(self, host_failure: str | None = None) -> None:
        """Write to ONWARD_HOME, or fail the task before it changes anything."""
        if not self._unwritten:
            return
        if failure := self._account.create(self._unwritten, None):
            places = " or ".join(filter(None, (host_failure, failure)))
            raise AnsibleError(
                f"The task was not run, because the handlers that it notifies could not be recorded in {places}.",
                help_text="Free some space, set ONWARD_HOME to a folder that can be written, "
                "or set the variable `onward_durable_handlers: false`.",
            )
        if host_failure:
            display.warning(
                f"{self._account.host} cannot record owed handlers in {host_failure}. ONWARD_HOME keeps them."
            )
        self._mark_written()

    def _mark_written(self) -> None:
        self._written += self._unwritten
        self._unwritten = []

    def write_before_direct_call(self, route: Route | None) -> None:
        failure = None
        if route and self._belongs_on_host and self._unwritten:
            try:
                if not (failure := self._account.create(self._unwritten, route)):
                    self._mark_written()
            except (NotStarted, LinkLost, RequestFailed):
                pass  # No agent can run there, or the call itself is about to find the host unreachable.
        self.write_at_home(failure)

    def depart(self, route: Route, may_change: bool) -> tuple[list[Debt], list[Operation]]:
        """Return the debts that travel with a module call, and the operations that write them."""
        self._last_route = route
        if not (may_change and self._belongs_on_host):
            return [], []
        moving = [
            dataclasses.replace(debt, id=new_id(), record=dataclasses.replace(debt.record))
            for debt in self._provisional
        ]
        debts, self._unwritten = self._unwritten + moving, []
        operations = self._account.creations(debts, route)
        self._account.note_written(debts, route)
        self._written += debts
        return debts, operations

    def arrived(self, debts: list[Debt], route: Route) -> None:
        self._account.note_written([debt for debt in debts if not debt.record.user], route)
        if debts:
            self._account.remove(self._provisional)
            self._provisional = []

    def turned_back(self, debts: list[Debt]) -> None:
        """The agent did not write them, and did not run the module."""
        self._account.note_not_written(debts)
        self._written = [debt for debt in self._written if debt not in debts]
        self._unwritten = debts[: len(debts) - len(self._provisional)]

    def stay_at_home(self, host_failure: str) -> None:
        self._belongs_on_host, self._provisional = False, []
        self.write_at_home(host_failure)

    def conclude(self, result: Result, rescued: bool) -> tuple[Leaves, list[Debt]]:
        """Settle the intent by the task's result, and return what it leaves."""
        account = self._account
        leaves = rules.what_it_leaves(_ending(result, rescued))
        if leaves is Leaves.NOTHING:
            account.remove(self._written)
            return leaves, []
        if leaves is not Leaves.INTENT:
            self._write_late()
            changed = [(index, item.loop_item) for index, item in enumerate(result.loop_results or ()) if item.changed]
            for debt in self._written:
                items = [rules.item_mark(debt.id, *each) for each in changed] if debt.record.register else []
                account.amend(
                    [debt], {"state": State.CHANGED if leaves is Leaves.DEBT else State.FAILED, "items": items}
                )
        return leaves, [debt for debt in self._written if debt in account.debts]

    def _write_late(self) -> None:
        """The task only looked at the host, and `changed_when` calls that a change."""
        try:
            self.write_before_direct_call(self._last_route)
        except AnsibleError as error:
            display.error_as_warning("An owed handler could not be recorded.", error)


def _ending(result: Result, rescued: bool) -> Ending:
    items = results.items_of(result)
    return Ending(
        answered=all(map(is_answer, items)),
        changed=bool(result.changed),
        failed=bool(result.failed),
        item_changed=any(item.changed and not item.failed for item in result.loop_results or ()),
        ignored=bool(result.ignore_errors),
        rescued=rescued,
    )


def is_answer(result: Result) -> bool:
    """Return False if the link dropped, time ran out, or the module died before it said what it did."""
    was_killed = result.ansible_parsed is False and (result.rc or 0) > 128
    return not (result.unreachable or "timedout" in result.result_data or result.async_result or was_killed)
