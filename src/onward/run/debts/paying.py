"""Brings the debts of earlier runs into a flush."""

import functools
import time
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from onward import fibers
from onward.journal import rules
from onward.journal.debt import LASTING_HOLDS, Debt, Hold, State
from onward.play.compiler import Outline
from onward.play.program import Block, Kind, Node, Nodes, Section, Step, steps_of
from onward.play.tags import Selection
from onward.run.debts import visits
from onward.run.debts.ledger import Standing
from onward.upstream import identity
from onward.upstream.api import flag

if TYPE_CHECKING:
    from onward.run.batch import Batch

SECTIONS = list(Section)


class Paying:
    def __init__(self, batch: "Batch", outline: Outline, selection: Selection) -> None:
        self._batch, self._ledger = batch, batch.ledger
        self._sections = outline.sections
        self._selection = selection
        self._is_narrowed = bool(selection.skip) or "all" not in selection.only or flag("start_at_task") is not None
        self._included: list[Nodes] = []

    def note_included(self, nodes: Nodes) -> None:
        self._included.append(nodes)

    def before_flush(self, step: Step, names: list[str]) -> None:
        """Notify the handlers that these hosts are owed from earlier runs, and that are due here."""
        batch, accounts = self._batch, self._batch.session.accounts
        if batch.carrying:
            names = [name for name in names if batch.carrying.enters_flush(name)]
        if not (batch.scheduler.handlers.in_running_order or accounts.knows_of_debts):
            names = [name for name in names if name in self._ledger.standings]
        if accounts.has_live_debts:
            accounts.read_home()
        fibers.for_each(names, functools.partial(self._prepare, step), batch.session.forks)

    def _prepare(self, step: Step, name: str) -> None:
        standing = self._ledger.of(name)
        if self._ledger.is_on(self._batch.variables_for(name, step.task)):
            visits.read_missing_ledgers(self._batch, step, name)
            standing.account.read_again()
        else:
            standing.switched_off.update(
                debt.task_key for debt in standing.account.debts if debt.task_key not in standing.reached
            )
        standing.skipped.clear()
        earlier = [
            debt
            for debt in standing.account.debts
            if not (debt in standing.own or debt in standing.rejoined or debt.is_live)
        ]
        if earlier:
            progress = self._progress(step, name, standing)
            for debt in earlier:
                if debt.task_key not in standing.switched_off and rules.has_rejoined(debt, progress):
                    self._rejoin(name, standing, debt)
        self._add_late_listeners(name, standing)

    def _progress(self, step: Step, name: str, standing: Standing) -> rules.Progress:
        batch = self._batch
        ends = step.section if step.kind is Kind.FLUSH and name not in batch.session.standing.failed else None
        everything = [node for nodes in (*self._sections.values(), *self._included) for node in nodes]
        waiting = [each for each in steps_of(everything) if not self._selection.selects(each.tags)]
        for section in SECTIONS[SECTIONS.index(ends) + 1 :] if ends else ():
            waiting += steps_of(self._sections[section])
        if batch.scheduler.was_rescued(name):
            waiting += _outside_rescues(everything)
        elsewhere = {self._ledger.task_key(each.task) for each in waiting if each.task.resolved.notify}
        return rules.Progress(
            self._ledger.play_key, standing.reached, standing.failed, ends, self._is_narrowed, elsewhere
        )

    def _rejoin(self, name: str, standing: Standing, debt: Debt) -> None:
        account, handlers = standing.account, self._batch.scheduler.handlers
        # Of two handlers with one name, the one that the notification reaches comes first.
        candidates = (*self._listeners(debt), *handlers.in_running_order)
        handler = next((each for each in candidates if self._ledger.handler_key(each) == debt.handler_key), None)
        if handler is None:
            self._hold(standing, debt, Hold.MISSING)
        elif hold := account.hold_of(debt) or self._hold_if_delegated(standing, debt, handler):
            self._hold(standing, debt, hold)
        elif flag("check") and (handler.task.resolved.check_mode is not True or handler.task.is_include):
            self._ledger.say(f"{name}: would run '{debt.record.handler}', {origin(debt)}")  # It might act for real.
            standing.own.add(debt)
        elif flag("check") or debt.run == account.run or account.claim(debt):
            debt.record.held = ""
            standing.rejoined.add(debt)
            self._batch.notify(name, [handler])

    def _hold(self, standing: Standing, debt: Debt, hold: Hold) -> None:
        if debt.record.held not in (hold.name, *LASTING_HOLDS) and not flag("check"):
            standing.account.amend([debt], {"held": hold.name})
        debt.record.held = hold.name

    def _hold_if_delegated(self, standing: Standing, debt: Debt, handler: Step) -> Hold | None:
        task, handlers = handler.task.resolved, self._batch.scheduler.handlers
        is_from_host = standing.account.debts[debt] is not None
        is_delegated = identity.works_elsewhere(task) if is_from_host else task.delegate_to is not None
        if not is_delegated or debt.record.released_here or (debt.record.released and not is_from_host):
            return None
        return None if any(handler in handlers.reached_by(topic) for topic in standing.topics) else Hold.DELEGATED

    def _listeners(self, debt: Debt) -> tuple[Step, ...]:
        return self._batch.scheduler.handlers.reached_by(debt.record.topic) if debt.record.topic else ()

    def _add_late_listeners(self, name: str, standing: Standing) -> None:
        """A role that is included after the task may listen to its topic too."""
        account = standing.account
        for debt in list(account.debts):
            record, has_rejoined = debt.record, debt in standing.rejoined
            is_due = has_rejoined or (debt in standing.own and record.state == State.CHANGED)
            if flag("check") or not is_due or record.topic not in standing.topics or not record.listeners:
                continue
            listeners = (each for each in self._listeners(debt) if record.topic in each.task.topics)
            if late := tuple(each for each in listeners if self._ledger.handler_key(each) not in record.listeners):
                added = self._ledger.debts_like(record, debt.task_key, late)
                if not account.create(added, account.debts[debt]):
                    (standing.rejoined if has_rejoined else standing.own).update(added)
                    siblings = [each for each in account.debts if each.record.listeners == record.listeners]
                    account.amend(siblings, {"listeners": added[0].record.listeners})
                self._batch.notify(name, late if has_rejoined else ())


def _outside_rescues(nodes: Iterable[Node]) -> Iterator[Step]:
    for node in nodes:
        yield from _outside_rescues((*node.body, *node.always)) if isinstance(node, Block) else [node]


def origin(debt: Debt) -> str:
    when = f" at {time.strftime('%Y-%m-%d %H:%M', time.localtime(debt.record.time))}" if debt.record.time else ""
    return f"owed by an earlier run ('{debt.record.task}'{when})"
