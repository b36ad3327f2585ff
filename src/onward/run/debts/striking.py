"""Follows a handler from its start to its end, and strikes off the debts that it pays."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from onward.journal import rules
from onward.journal.debt import Debt, Hold, State
from onward.play.program import Kind, Step
from onward.run import results
from onward.run.debts.intent import is_answer
from onward.run.debts.ledger import Standing
from onward.run.debts.paying import origin
from onward.task.job import Outcome
from onward.upstream.api import Result, Task, flag
from onward.upstream.variables import Vars

if TYPE_CHECKING:
    from onward.run.batch import Batch

UNDEFINED = re.compile(r"is undefined|has no attribute")


class Striking:
    def __init__(self, batch: "Batch") -> None:
        self._batch, self._ledger = batch, batch.ledger
        self._running: dict[str, tuple[Step, list[str]]] = {}  # The handler on a host, and the hosts that it runs for.

    def handler_starts(self, name: str, step: Step, waiting: Sequence[str]) -> None:
        """`waiting` are the other hosts that notified a `run_once` handler."""
        self._running[name] = step, [name, *waiting]
        key, marks = self._ledger.handler_key(step), self._ledger.of(name).marks
        marks.clear()
        for standing in self._standings(name):
            account = standing.account
            # A debt that is recorded from here on outlives this run of the handler.
            due = standing.own | standing.rejoined
            owed = [debt for debt in account.debts if debt.handler_key == key]
            standing.paying = [debt for debt in owed if debt in due]
            depends_on_results = bool(step.task.resolved.loop or step.task.is_include)
            standing.riding = [
                debt
                for debt in owed
                if debt not in due
                and debt.task_key not in standing.switched_off
                and rules.is_settled_in_passing(debt, depends_on_results, standing.reached[debt.task_key])
                and not self._ledger.is_for_another_play(account.host, debt)
            ]
            for line in dict.fromkeys(map(origin, self._earlier(standing))):
                self._ledger.say(f"{account.host}: {'would run, ' if flag('check') else ''}{line}")
        standing = self._ledger.of(name)
        for debt in () if flag("check") else standing.paying:
            started = {"unanswered": debt.record.unanswered + 1, "started_boot": standing.account.boot, "held": ""}
            for place, operations in standing.account.amendments([debt], started).items():
                marks.setdefault(place, []).extend(operations)
        if at_home := marks.pop(None, None):
            standing.account.perform(None, at_home)

    def is_for_earlier_run(self, name: str) -> bool:
        return bool(self._earlier(self._ledger.of(name)))

    def restored(self, name: str, variables: Vars) -> Vars:
        """Return the registered results of the tasks that the running handler is owed for, as they were then."""
        if name not in self._running or not self._batch.scheduler.is_flushing(name):
            return {}
        standing = self._ledger.of(name)
        by_variable: dict[str, list[Debt]] = {}
        for debt in self._earlier(standing):
            stored = debt.record.register  # From a host, so it may only fill a gap.
            is_gap = stored.isidentifier() and not stored.startswith("ansible_") and stored not in variables
            if variable := standing.registers.get(debt.task_key, stored if is_gap else ""):
                by_variable.setdefault(variable, []).append(debt)
        return {variable: rules.as_it_was(variables.get(variable), debts) for variable, debts in by_variable.items()}

    def excuse(self, step: Step, outcome: Outcome) -> Outcome:
        """Skip a handler that lacks a variable which only a run with changes sets. It would fail every later run."""
        name, items = outcome.host.name, results.items_of(outcome.result)
        if step.kind is not Kind.HANDLER or not self.is_for_earlier_run(name):
            return outcome
        standing = self._ledger.of(name)
        has_not_begun = all(item.failed and not item.is_module and UNDEFINED.search(str(item.msg)) for item in items)
        if not (items and has_not_begun) or self._earlier(standing) != standing.paying:
            return outcome
        (skipped := Result.from_action_result_dict({})).set_skipped(Hold.UNDEFINED.value)
        return Outcome(outcome.host, outcome.task, skipped)

    def note_result(self, step: Step, outcome: Outcome) -> None:
        """Take the result of a handler, or of a task that it includes."""
        name, result = outcome.host.name, outcome.result
        if name not in self._running or not self._batch.scheduler.is_flushing(name):
            return
        items = results.items_of(result)
        if results.is_fatal(outcome) or result.unreachable:
            if all(map(is_answer, items)):
                self._note_answered(self._ledger.of(name))
        elif step.kind is Kind.HANDLER and (result.skipped or result.failed or not step.task.is_include):
            was_skipped = bool(result.skipped) and all(item.skip_reason for item in items)
            hold = Hold.UNDEFINED if result.skip_reason == Hold.UNDEFINED else Hold.SKIPPED
            self.handler_ends(name, outcome.task, was_skipped, bool(result.failed), hold)

    def handler_ends(
        self,
        name: str,
        task: Task | None = None,
        was_skipped: bool = False,
        failed: bool = False,
        hold: Hold = Hold.SKIPPED,
    ) -> None:
        if name not in self._running:  # A resume carried its start.
            return
        handler = self._running[name][0]
        check_mode = (task or handler.task.resolved).check_mode
        only_looked = check_mode is True or (flag("check") and check_mode is not False)
        for standing in self._standings(name):
            account = standing.account
            if only_looked or self._has_namesake_to_come(account.host, handler):
                self._note_answered(standing)
            elif was_skipped:
                account.amend(self._earlier(standing), {"held": hold.name, "unanswered": 0})
                account.remove(d for d in standing.paying if d in standing.own and d.record.state == State.CHANGED)
                self._note_answered(standing)
            else:
                has_succeeded = not (failed or flag("check"))
                account.remove([*standing.paying, *(standing.riding if has_succeeded else ())])
        del self._running[name]
        self._ledger.of(name).marks.clear()

    def _has_namesake_to_come(self, name: str, handler: Step) -> bool:
        """Handlers that share a key share their debts, and the last of them strikes those off."""
        key = self._ledger.handler_key
        return any(each is not handler and key(each) == key(handler) for each in self._batch.scheduler.notified(name))

    def _standings(self, name: str) -> list[Standing]:
        return [self._ledger.of(each) for each in self._running[name][1]]

    def _earlier(self, standing: Standing) -> list[Debt]:
        return [debt for debt in standing.paying if debt in standing.rejoined]

    def _note_answered(self, standing: Standing) -> None:
        standing.marks.clear()
        if not flag("check"):
            standing.account.amend([debt for debt in standing.paying if debt.record.unanswered], {"unanswered": 0})
