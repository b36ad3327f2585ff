"""The debts that the controller keeps: its own, and its copies of those that hosts keep."""

import dataclasses
from collections.abc import Iterable
from typing import TYPE_CHECKING

from onward.agent.ledger import Ledger
from onward.home import database_url, onward_home
from onward.journal.debt import Debt

if TYPE_CHECKING:
    from onward.journal.database import DatabaseLedger

COPY = "copy"


class Home:
    def __init__(self, run: str) -> None:
        self.ledger = _ledger("ledger", run, durable=True)
        self._copies = _ledger("ledger-copies", COPY, durable=False)

    def debts(self) -> list[Debt]:
        return [Debt.from_entry(entry) for entry in self.ledger.read()]

    def copies(self) -> list[Debt]:
        return [Debt.from_entry(entry) for entry in self._copies.read()]

    def copy(self, debt: Debt, host_key: str) -> None:
        """A copy is only for listing and for finding the way back, so a failure to write it is no error."""
        self._copies.apply([["create", _copy_name(debt, host_key), debt.record.as_json()]])

    def remove_copies(self, debts: Iterable[Debt], host_key: str) -> None:
        self._copies.apply([["remove", _copy_name(debt, host_key)] for debt in debts])

    def close(self) -> None:
        self._copies.close()
        self.ledger.close()


def _ledger(name: str, run: str, durable: bool) -> "Ledger | DatabaseLedger":
    """With PostgreSQL the debts are kept there, so that any worker can pay them."""
    if database_url():
        from onward.journal.database import DatabaseLedger

        return DatabaseLedger(name, run, durable)
    return Ledger(str(onward_home() / name), run, durable)


def _copy_name(debt: Debt, host_key: str) -> str:
    return dataclasses.replace(debt, run=COPY, host_key=host_key).name
