"""Brings the debts of earlier runs into a flush."""

import functools
import time
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

from onward import fibers
from onward.journal import rules
from onward.journal.account import Account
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
                is_due = debt.task_key not in standing.switched_off and rules.has_rejoined(debt, progress)
                if is_due and not self._ledger.is_for_another_play(name, debt):
                    self._rejoin(name, standing, debt)
        while standing.unflushed:
            self._pass_on(standing, standing.unflushed.pop())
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
        account, handlers = standing.account, self._handlers_for(debt)
        delegated = (self._hold_if_delegated(standing, debt, each) for each in handlers)
        if not handlers:
            self._hold(standing, debt, Hold.MISSING)
        elif hold := account.hold_of(debt) or next(filter(None, delegated), None):
            self._hold(standing, debt, hold)
        elif flag("check") and any(h.task.resolved.check_mode is not True or h.task.is_include for h in handlers):
            self._ledger.say(f"{name}: would run '{debt.record.handler}', {origin(debt)}")  # It might act for real.
            standing.own.add(debt)
        elif flag("check") or debt.run == account.run or account.claim(debt):
            debt.record.held = ""
            standing.rejoined.add(debt)
            self._batch.notify(name, self._pass_on(standing, debt) or handlers)

    def _handlers_for(self, debt: Debt) -> list[Step]:
        """Handlers without a name, or with the same one, may share a key. The notification tells which are meant."""

        def with_key(handlers: Iterable[Step]) -> list[Step]:
            return [each for each in handlers if self._ledger.handler_key(each) == debt.handler_key]

        return with_key(self._listeners(debt)) or with_key(self._batch.scheduler.handlers.in_running_order)[:1]

    def _pass_on(self, standing: Standing, debt: Debt) -> tuple[Step, ...]:
        """A role that is included after the task may hide its handler. Move the debt to that role's, and return it."""
        if flag("check") or debt.record.topic not in standing.topics or not (own := self._handlers_for(debt)):
            return ()
        account, reached = standing.account, self._listeners(debt)
        if own[0] in reached or debt not in account.debts:
            return ()
        hiding = tuple(each for each in reached if each.task.name and each.task.name == own[0].task.name)
        added = self._ledger.debts_like(debt.record, debt.task_key, hiding)
        if not (added and _create_beside(account, debt, added)):
            return ()
        (standing.rejoined if debt in standing.rejoined else standing.own).update(added)
        account.remove([debt])
        return hiding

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
                if _create_beside(account, debt, added):
                    (standing.rejoined if has_rejoined else standing.own).update(added)
                    siblings = [each for each in account.debts if each.record.listeners == record.listeners]
                    account.amend(siblings, {"listeners": added[0].record.listeners})
                self._batch.notify(name, late if has_rejoined else ())


def _create_beside(account: Account, debt: Debt, added: list[Debt]) -> bool:
    try:
        return account.create(added, account.debts[debt]) is None
    except Exception:  # The handler will find that the host is unreachable, and say so.
        return False


def _outside_rescues(nodes: Iterable[Node]) -> Iterator[Step]:
    for node in nodes:
        yield from _outside_rescues((*node.body, *node.always)) if isinstance(node, Block) else [node]


def origin(debt: Debt) -> str:
    when = f" at {time.strftime('%Y-%m-%d %H:%M', time.localtime(debt.record.time))}" if debt.record.time else ""
    return f"owed by an earlier run ('{debt.record.task}'{when})"
