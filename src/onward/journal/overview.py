"""The debts that this controller knows of, for people: listing, choosing, releasing and dropping them.

A debt that a host keeps is changed only by a run that reaches the host. Until then the order waits in the copy.
"""

import contextlib
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from onward.agent.ledger import Operation
from onward.journal import rules
from onward.journal.debt import VERSION, Debt, Hold, new_id
from onward.journal.home import Home
from onward.workflow.problems import Refused


@dataclass(frozen=True)
class Owed:
    """One handler that one host is owed. It has an entry for each time that a task asked for it."""

    entries: tuple[Debt, ...]
    is_on_host: bool
    hold: Hold | None

    @property
    def id(self) -> str:
        return self.entries[0].id

    @property
    def host(self) -> str:
        return self.entries[0].record.host or "(unknown)"

    @property
    def handler(self) -> str:
        return self.entries[0].record.handler

    @property
    def reason(self) -> str:
        if order := self.entries[0].record.order:
            return f"its {order} waits for the next run that reaches the host"
        damage = "" if all(entry.is_whole for entry in self.entries) else " (its entry is cut off or damaged)"
        return rules.explain(self.entries[0], self.hold) + damage

    def as_json(self) -> dict[str, Any]:
        record = self.entries[0].record
        return {
            "id": self.id,
            "host": self.host,
            "handler": self.handler,
            "tasks": list(dict.fromkeys(entry.record.task for entry in self.entries)),
            "playbook": record.playbook,
            "since": datetime.fromtimestamp(record.time, UTC).isoformat(timespec="seconds") if record.time else None,
            "kept": "host" if self.is_on_host else "controller",
            "held": self.hold is not None,
            "reason": self.reason,
            "order": record.order or None,
        }


def debts() -> list[Owed]:
    """Return what ONWARD_HOME keeps, and what hosts kept when a run last reached them."""
    with _home() as home:
        return summarize(home.debts(), home.copies(), time.time())


def summarize(at_home: Iterable[Debt], copies: Iterable[Debt], now: float) -> list[Owed]:
    groups: dict[tuple[str, str, bool, Hold | None, str], list[Debt]] = {}
    host_keys: dict[str, str] = {}  # A debt has two copies if its host was reached through two inventories.
    for is_on_host, some in ((False, at_home), (True, copies)):
        for debt in sorted(some, key=lambda debt: (debt.record.time, debt.id)):
            record = debt.record
            hold = None if record.order else rules.hold_of(record, now) or Hold.__members__.get(record.held)
            host_key = host_keys.setdefault(debt.id, debt.host_key)
            groups.setdefault((host_key, debt.handler_key, is_on_host, hold, record.order), []).append(debt)
    rows = (Owed(tuple(entries), key[2], key[3]) for key, entries in groups.items())
    return sorted(rows, key=lambda row: (row.host, row.entries[0].record.time, row.handler))


def choose(
    rows: Sequence[Owed], words: Iterable[str] = (), hosts: Collection[str] = (), handlers: Collection[str] = ()
) -> list[Owed]:
    """Return the debts that match one of the ids, one of the hosts and one of the handlers, where any are given.

    Each word is an id, a host or a handler.
    """
    wanted: dict[str, set[str]] = {"id": set(), "host": set(hosts), "handler": set(handlers)}
    for word in words:
        kind = next((kind for kind in wanted if any(word in _names(row, kind) for row in rows)), None)
        if kind is None:
            raise Refused(f"no debt has the id, host or handler {word!r}. See `onward handlers list`")
        wanted[kind].add(word)
    return [row for row in rows if all(names & _names(row, kind) for kind, names in wanted.items() if names)]


def _names(row: Owed, kind: str) -> set[str]:
    if kind == "id":
        return {entry.id for entry in row.entries}
    return {row.host} if kind == "host" else {row.handler, row.handler.partition(" : ")[2] or row.handler}


def release(rows: Sequence[Owed]) -> None:
    """Make held debts due again."""
    if newer := [row for row in rows if any(entry.record.version > VERSION for entry in row.entries)]:
        raise Refused(*(f"{_label(row)} was recorded by a newer release of Onward. Upgrade to pay it" for row in newer))
    _order(rows, "release")


def drop(rows: Sequence[Owed]) -> None:
    """Remove debts without running their handlers."""
    _order(rows, "drop")


def _order(rows: Sequence[Owed], order: str) -> None:
    if live := [row for row in rows if any(entry.is_live for entry in row.entries)]:
        raise Refused(*(f"a run is at work on {_label(row)}. Try again when it has ended" for row in live))
    operations: list[Operation] = []
    with _home() as home:
        for row in rows:
            for entry in row.entries:
                if row.is_on_host:
                    entry.record.order, entry.record.released_here = order, order == "release"
                    home.copy(entry, entry.host_key)
                elif order == "drop":
                    operations.append(["remove", entry.name])
                else:
                    operations.append(["amend", entry.name, rules.release(time.time())])
        failures = [failure for failure in home.ledger.apply(operations) if failure not in (None, "gone")]
        ordered = {copy.id for copy in home.copies() if copy.record.order == order}
    if any(row.is_on_host and row.id not in ordered for row in rows):
        failures.append("ONWARD_HOME cannot be written")
    if failures:
        raise Refused(*(f"cannot {order} every debt: {failure}" for failure in dict.fromkeys(failures)))


def _label(row: Owed) -> str:
    return f"'{row.handler}' of {row.host}"


@contextlib.contextmanager
def _home() -> Iterator[Home]:
    with contextlib.closing(Home(new_id())) as home:
        yield home
