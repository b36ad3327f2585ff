"""The accounts of all hosts in a run, and what the user is told of them."""

import functools
from typing import Any

from onward import fibers
from onward.agent.machine import boot_id
from onward.journal import rules
from onward.journal.account import Account
from onward.journal.debt import Debt
from onward.journal.home import Home
from onward.transport.pool import Pool
from onward.transport.route import Route
from onward.upstream import identity
from onward.upstream.api import Host, Play, display, settings
from onward.upstream.variables import Variables


class Accounts:
    def __init__(self, run: str, pool: Pool, inventory: Any, variables: Variables) -> None:
        self.run = run
        self.by_host: dict[str, Account] = {}
        self._pool, self._inventory, self._variables = pool, inventory, variables
        self._home = Home(run)
        self._at_home: dict[str, list[Debt]] = {}
        self._copies: dict[str, list[Debt]] = {}

    @functools.cached_property
    def _own_boot(self) -> str:
        return boot_id()

    @property
    def knows_of_debts(self) -> bool:
        return bool(self._at_home or self._copies)

    @property
    def has_live_debts(self) -> bool:
        return any(debt.is_live for debts in self._at_home.values() for debt in debts)

    def read_afresh(self) -> None:
        """Read ONWARD_HOME now, and each host's ledger when the host is next contacted."""
        self.read_home()
        self._copies = _by_host_key(self._home.copies())
        for account in self.by_host.values():
            account.users.clear()

    def read_home(self) -> None:
        self._at_home = _by_host_key(self._home.debts())
        for account in self.by_host.values():
            account.take_home_debts(self._at_home.get(account.home_key, ()))

    def of(self, host: Host, play: Play, playbook_folder: str) -> Account:
        if (account := self.by_host.get(host.name)) is None:
            variables = self._variables.from_inventory(host)
            key = identity.host_key(host, variables, playbook_folder)
            ask = functools.partial(self._ask, host.name)
            account = self.by_host[host.name] = Account(host.name, key, self.run, self._home, ask, self._is_host)
            if identity.is_local(variables.get("ansible_connection") or play.connection):
                account.boot = self._own_boot
            account.take_home_debts(self._at_home.get(key, ()))
            account.copies = {copy.id: copy for copy in self._copies.get(key, ())}
        return account

    def _is_host(self, name: str) -> bool:
        return name in self._inventory.hosts

    def _ask(self, host: str, route: Route, request: dict[str, Any]) -> Any:
        return self._pool.call(host, route, {"op": "ledger", "ledger": request})[0].get("ledger")

    def settle(self, names: list[str], unreachable: set[str], forks: int) -> None:
        accounts = [self.by_host[name] for name in names if name in self.by_host]
        fibers.for_each(accounts, lambda account: account.settle(try_again=account.host not in unreachable), forks)

    def deliver_orders(self, forks: int) -> None:
        """Carry the orders that wait in the copies to the ledgers that have been read."""
        copies = _by_host_key(self._home.copies())

        def deliver(account: Account) -> None:
            account.copies = {copy.id: copy for copy in copies.get(account.home_key, ())}
            account.read_again(account.users)
            account.settle()

        fibers.for_each(self.by_host.values(), deliver, forks)

    def report(self, to_stderr: bool) -> None:
        """List what is still owed. A stdout callback other than the default may be writing for a program."""
        lines = []
        for name, account in sorted(self.by_host.items()):
            for problem in dict.fromkeys(account.problems):
                display.warning(f"The ledger of {name} could not be updated, so a handler may run again: {problem}")
            if account.has_undelivered:
                display.warning(f"{name} could not be reached to update its ledger, so a handler may run again.")
            for debt in account.debts:
                if not debt.is_whole:
                    display.warning(
                        f"The ledger entry {debt.id} of {name} is cut off or damaged. It still counts as owed."
                    )
                lines.append(f"  {name}: {debt.record.handler}: {rules.explain(debt, account.hold_of(debt))}")
        if lines:
            advice = "  The next run that reaches the task pays a debt, unless it is held. See `onward handlers list`."
            text = "\n".join(["Handlers still owed:", *dict.fromkeys(lines), advice])
            display.display(text, color=settings.COLOR_WARN, stderr=to_stderr)

    def close(self) -> None:
        self._home.close()


def _by_host_key(debts: list[Debt]) -> dict[str, list[Debt]]:
    grouped: dict[str, list[Debt]] = {}
    for debt in debts:
        grouped.setdefault(debt.host_key, []).append(debt)
    return grouped
