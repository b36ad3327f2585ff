"""The debts that the controller keeps: its own, and its copies of those that hosts keep."""

import dataclasses
from collections.abc import Iterable

from onward.agent.ledger import Ledger
from onward.home import onward_home
from onward.journal.debt import Debt

COPY = "copy"


class Home:
    def __init__(self, run: str) -> None:
        self.ledger = Ledger(str(onward_home() / "ledger"), run)
        self._copies = Ledger(str(onward_home() / "ledger-copies"), COPY, durable=False)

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


def _copy_name(debt: Debt, host_key: str) -> str:
    return dataclasses.replace(debt, run=COPY, host_key=host_key).name
