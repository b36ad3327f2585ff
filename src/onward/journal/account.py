"""All that one host is owed, wherever it is kept, and the writes that keep it so.

A debt's *place* is the route to the agent that keeps it, or None for ONWARD_HOME. Writes that must come before
a change travel with the request that makes it. All others go in the background, so no task waits for them.
"""

import functools
import re
import time
from collections.abc import Callable, Iterable
from typing import Any

from onward import fibers
from onward.agent.ledger import NAME, Operation
from onward.journal import rules
from onward.journal.debt import VERSION, Debt, Hold, digest, printable
from onward.journal.home import Home
from onward.transport.route import Route

type Place = Route | None
type Ask = Callable[[Route, dict[str, Any]], dict[str, Any]]

MAX_ENTRIES = 10_000
IMPROPER = "the host gave no proper answer"
USER = re.compile(r"\w[\w.@-]{0,63}")


class Account:
    def __init__(
        self, host: str, home_key: str, run: str, home: Home, ask: Ask, is_host: Callable[[str], bool]
    ) -> None:
        self.host = host
        self.home_key = home_key
        self.run = run
        self.debts: dict[Debt, Place] = {}
        self.copies: dict[str, Debt] = {}  # Of debts that hosts keep, by id, as earlier runs last saw them.
        self.users: dict[Route, str] = {}  # The user behind each route whose ledger this play has read.
        self.root_names: list[str] = []
        self.machine = self.boot = ""
        self.problems: list[str] = []
        self._home, self._ask, self._is_host = home, ask, is_host
        self._host_key = digest(host)
        self._known: set[str] = set()  # Ids that a late answer must not bring back.
        self._writing: dict[fibers.Fiber[None], Route] = {}
        self._undelivered: list[tuple[Route, list[Operation]]] = []

    def key_at(self, place: Place) -> str:
        """A host's own ledger knows it by name alone, so that another controller finds its debts."""
        return self.home_key if place is None else self._host_key

    def hold_of(self, debt: Debt) -> Hold | None:
        return rules.hold_of(debt.record, time.time(), self.machine if self.debts[debt] else "", self.boot)

    # Reading

    def request(self, route: Route, operations: list[Operation], read: bool = False) -> dict[str, Any] | None:
        """Return the ledger part of a request, or None if there is nothing to ask."""
        read = read or route not in self.users
        return {"operations": operations, "read": read} if operations or read else None

    def take_answer(self, route: Route, answer: object) -> list[str | None]:
        """Learn what an agent said of its ledger. Return why each operation failed, or None for it."""
        if not isinstance(answer, dict):
            return []
        self.machine, self.boot = (printable(answer.get(name)) for name in ("machine", "boot"))
        if isinstance(entries := answer.get("entries"), list):
            self.users[route] = user = name if USER.fullmatch(name := printable(answer.get("user"))) else "root"
            self.root_names = [name for name in _listed(answer.get("root_names")) if _is_name(name)]
            found = (
                Debt.from_entry(each)
                for each in _listed(entries)
                if isinstance(each, dict) and _is_name(each.get("name"))
            )
            self._take_entries(route, user, [debt for debt in found if self._is_mine(debt)])
        return [None if each is None else printable(each) or IMPROPER for each in _listed(answer.get("failures"))]

    def _is_mine(self, debt: Debt) -> bool:
        """Several inventory names may share a machine. A name that this inventory lacks is anybody's."""
        return debt.host_key == self._host_key or bool(debt.record.host and not self._is_host(debt.record.host))

    def _take_entries(self, route: Route, user: str, found: list[Debt]) -> None:
        for debt, place in list(self.debts.items()):
            if place and debt.run != self.run and debt.record.user == user:
                del self.debts[debt]
        ids = {debt.id for debt in found}
        self._forget_copies([copy for copy in self.copies.values() if copy.id not in ids and self._is_of(copy, user)])
        for debt in found:
            if debt.run != self.run and debt.id not in self._known:
                self._adopt(debt, route, user)

    def _is_of(self, copy: Debt, user: str) -> bool:
        """A run that died before the host's first answer left a copy with no user. Reading its debt copies it anew."""
        if copy.record.user or copy in self.debts:
            return copy.record.user == user
        return user == "root" or not copy.record.order

    def _adopt(self, debt: Debt, route: Route, user: str) -> None:
        copy = self.copies.get(debt.id)
        debt.record.user, debt.record.order = user, ""
        debt.record.released_here = bool(copy and copy.record.released_here)
        self.debts[debt] = route
        if copy and copy.record.order == "drop" and not debt.is_live:
            self.remove([debt])
        elif copy and copy.record.order == "release":
            self.amend([debt], rules.release(time.time()))
        else:
            self._copy(debt)

    def take_home_debts(self, debts: Iterable[Debt]) -> None:
        self.debts = {debt: place for debt, place in self.debts.items() if place or debt.run == self.run}
        self.debts |= {debt: None for debt in debts if debt.run != self.run}

    def read_again(self, routes: Iterable[Route] = ()) -> None:
        """Read these ledgers, and those in which another run was at work."""
        for route in {*routes, *(place for debt, place in self.debts.items() if place and debt.is_live)}:
            self._deliver(route, [], read=True)

    def note_holds(self) -> None:
        """Put in the copies the reasons to hold that only the host can show, such as a reboot."""
        for debt, place in self.debts.items():
            if place and (hold := self.hold_of(debt)):
                debt.record.held = hold.name
                self._copy(debt)

    # Writing

    def note_written(self, debts: Iterable[Debt], place: Place) -> None:
        """These are on their way to the place, or there."""
        for debt in debts:
            self.debts[debt] = place
            if place:
                debt.record.user = self.users.get(place, debt.record.user)
                self._copy(debt)

    def note_not_written(self, debts: Iterable[Debt]) -> None:
        debts = list(debts)
        self._forget_copies(debts)
        for debt in debts:
            self.debts.pop(debt, None)

    def creations(self, debts: Iterable[Debt], place: Place) -> list[Operation]:
        for debt in debts:
            debt.host_key = self.key_at(place)
        return [["create", debt.name, debt.record.as_json()] for debt in debts]

    def create(self, debts: list[Debt], place: Place) -> str | None:
        """Write the debts and wait until they are on disk. Return why that failed, if it did."""
        failure = next(filter(None, self.perform(place, self.creations(debts, place))), None)
        if failure is None:
            self.note_written(debts, place)
        return failure

    def perform(self, place: Place, operations: list[Operation]) -> list[str | None]:
        if place is None:
            return self._home.ledger.apply(operations)
        failures = self.take_answer(
            place, self._ask(place, {"operations": operations, "read": place not in self.users})
        )
        return failures if len(failures) == len(operations) else [IMPROPER] * len(operations)

    def claim(self, debt: Debt) -> bool:
        """Take over an earlier run's debt. Return False if another run was quicker."""
        old_name, old_run, debt.run = debt.name, debt.run, self.run
        try:
            failure = self.perform(self.debts[debt], [["rename", old_name, debt.name]])[0]
        except Exception:  # The handler will find that the host is unreachable, and say so.
            failure = "unreachable"
        if failure:
            debt.run = old_run
        if failure == "gone":
            self.note_not_written([debt])
        return failure != "gone"

    def amendments(self, debts: Iterable[Debt], fields: dict[str, Any]) -> dict[Place, list[Operation]]:
        operations: dict[Place, list[Operation]] = {}
        for debt in debts:
            if debt in self.debts and debt.record.version <= VERSION:
                vars(debt.record).update(fields)
                operations.setdefault(self.debts[debt], []).append(["amend", debt.name, fields])
                if self.debts[debt]:
                    self._copy(debt)
        return operations

    def amend(self, debts: Iterable[Debt], fields: dict[str, Any]) -> None:
        self._send(self.amendments(debts, fields))

    def remove(self, debts: Iterable[Debt]) -> None:
        operations: dict[Place, list[Operation]] = {}
        for debt in [debt for debt in debts if debt in self.debts]:
            self._known.add(debt.id)
            place = self.debts.pop(debt)
            operations.setdefault(place, []).append(["remove", debt.name])
            if place:
                self._forget_copies([debt])
        self._send(operations)

    def settle(self, try_again: bool = False, besides: Route | None = None) -> None:
        """Wait for the writes in the background."""
        for fiber, route in list(self._writing.items()):
            if route != besides:
                fiber.wait()
        if try_again:
            undelivered, self._undelivered = self._undelivered, []
            for route, operations in undelivered:
                self._deliver(route, operations)

    @property
    def has_undelivered(self) -> bool:
        return bool(self._undelivered)

    def _send(self, operations: dict[Place, list[Operation]]) -> None:
        for place, some in operations.items():
            if place is None:
                self._note_failures(self.perform(None, some))
            else:
                self._writing = {fiber: route for fiber, route in self._writing.items() if not fiber.done}
                self._writing[fibers.Fiber(functools.partial(self._deliver, place, some))] = place

    def _deliver(self, route: Route, operations: list[Operation], read: bool = False) -> None:
        try:
            self._note_failures(self.take_answer(route, self._ask(route, {"operations": operations, "read": read})))
        except Exception:
            if operations:
                self._undelivered.append((route, operations))

    def _note_failures(self, failures: list[str | None]) -> None:
        self.problems += [failure for failure in failures if failure and failure != "gone"]

    def _copy(self, debt: Debt) -> None:
        debt.record.host = debt.record.host or self.host
        self.copies[debt.id] = debt
        self._home.copy(debt, self.home_key)

    def _forget_copies(self, debts: list[Debt]) -> None:
        self._home.remove_copies([debt for debt in debts if self.copies.pop(debt.id, None)], self.home_key)


def _listed(value: object) -> list[Any]:
    return value[:MAX_ENTRIES] if isinstance(value, list) else []


def _is_name(name: object) -> bool:
    return isinstance(name, str) and len(name) < 200 and NAME.fullmatch(name) is not None
