"""Asks hosts for their ledgers outside a playbook, and carries orders to them: `onward handlers -i`."""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from onward import fibers
from onward.run import playbooks
from onward.run.batch import Batch
from onward.run.debts import visits
from onward.run.interrupts import Interrupts
from onward.task import isolation
from onward.transport.parking import Lot
from onward.upstream import plays
from onward.upstream.api import display, flag
from onward.upstream.callbacks import NoCallbacks
from onward.upstream.keywords import Prepared
from onward.upstream.variables import Variables

type Errand = Callable[[Sequence[str], Callable[[], None]], int]


@dataclass
class Asking:
    """Takes the place of a run.

    `errand` starts once the copies are fresh. It gets the keys of the hosts, and the call that delivers its orders.
    """

    errand: Errand

    def executor(self, inventory: Any, variable_manager: Any, loader: Any, passwords: Any, **_: Any) -> "Asking":
        launch = playbooks.Launch({}, None, Lot())
        self._run = playbooks.Run(launch, (), inventory, Variables(variable_manager), loader, passwords)
        return self

    def run(self) -> int:
        run = self._run
        play = plays.empty_play(run.variables, run.loader)
        with Interrupts() as interrupts, contextlib.ExitStack() as stack:
            session = run.open_session(interrupts, NoCallbacks())
            for close in (session.accounts.close, session.pool.close, isolation.kill_all):
                stack.callback(close)
            batch = Batch(session, play, "", run.inventory.get_hosts("all"))
            stack.callback(batch.close)
            like = Prepared(plays.implicit_meta(play, "noop"))
            missed: list[str] = []
            fibers.for_each(batch.hosts, lambda name: _ask(batch, name, like, missed), session.forks)
            keys = [account.home_key for account in session.accounts.by_host.values()]
            exit_code = self.errand(keys, lambda: session.accounts.deliver_orders(session.forks))
        return exit_code or (playbooks.Exit.UNREACHABLE if missed else 0)


def _ask(batch: Batch, name: str, like: Prepared, missed: list[str]) -> None:
    account = batch.ledger.of(name).account

    def visit(users: Sequence[str]) -> None:
        for user in users:
            outcome = None if user in account.users.values() else visits.visit(batch, name, like, user)
            if outcome and (outcome.result.failed or outcome.result.unreachable):
                missed.append(name)
                whose = f"{user}'s ledger" if user else "the ledger"
                display.warning(f"Could not read {whose} on {name}: {outcome.result.msg}")

    visit([visits.LOGIN])
    if account.users:
        users = {copy.record.user or visits.ROOT for copy in account.copies.values()}
        users.update([visits.ROOT] if account.root_names else [], [flag("become_user")] if flag("become") else [])
        visit(sorted(user or visits.ROOT for user in users))
        account.note_holds()
