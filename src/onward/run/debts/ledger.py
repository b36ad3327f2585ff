"""The ledger's part in one batch: which tasks each host has reached, and what they have left it owing."""

import functools
import time
from collections import Counter
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from onward.agent.ledger import Operation
from onward.journal.account import Account, Place
from onward.journal.debt import Debt, Hold, Record, State, new_id
from onward.journal.rules import Leaves
from onward.play.program import Kind, Step
from onward.run.debts.intent import Intent
from onward.task.job import Outcome
from onward.upstream import identity, plays
from onward.upstream.api import AnsibleError, boolean, display, settings
from onward.upstream.keywords import Prepared
from onward.upstream.variables import Vars

if TYPE_CHECKING:
    from onward.run.batch import Batch

SWITCH = "onward_durable_handlers"


@dataclass
class Standing:
    """One host's dealings with the ledger in this batch."""

    account: Account
    reached: Counter[str] = field(default_factory=Counter)
    failed: set[tuple[str, int]] = field(default_factory=set)
    switched_off: set[str] = field(default_factory=set)
    topics: set[str] = field(default_factory=set)  # What the tasks that it reached notify.
    registers: dict[str, str] = field(default_factory=dict)
    skipped: list[Prepared] = field(default_factory=list)  # Reached without contacting the host, since the last flush.
    own: set[Debt] = field(default_factory=set)  # Left in this batch.
    unflushed: list[Debt] = field(default_factory=list)  # Those of them whose notifications wait for a flush.
    unless_rescued: list[Debt] = field(default_factory=list)
    rejoined: set[Debt] = field(default_factory=set)  # Left by earlier runs, and waiting for their handlers.
    paying: list[Debt] = field(default_factory=list)  # What the running handler will strike off.
    riding: list[Debt] = field(default_factory=list)  # Not due, but settled too if it succeeds.
    marks: dict[Place, list[Operation]] = field(default_factory=dict)  # To be written before the handler acts.
    visited: set[str] = field(default_factory=set)


class Ledger:
    def __init__(self, batch: "Batch", play_key: str) -> None:
        self.play_key = play_key
        self.standings: dict[str, Standing] = {}
        self._batch = batch
        self._folder = batch.session.loader.get_basedir()
        self.task_key = functools.cache(lambda task: identity.task_key(task.task, play_key))
        self.handler_key = functools.cache(self._handler_key)
        self._hosts_of = functools.cache(lambda play: plays.hosts_of(play, batch.session.inventory))
        batch.session.accounts.read_afresh()

    def of(self, name: str) -> Standing:
        if name not in self.standings:
            batch = self._batch
            self.standings[name] = Standing(batch.session.accounts.of(batch.hosts[name], batch.play, self._folder))
        return self.standings[name]

    def _handler_key(self, handler: Step) -> str:
        handler.task.is_called("")  # Renders a templated name.
        return identity.handler_key(handler.task.task, self.play_key)

    def is_for_another_play(self, name: str, debt: Debt) -> bool:
        """Two plays may use one role with different variables, so each pays its own debts for as long as it can."""
        play = self._batch.session.plays.get(debt.record.play)
        if play is None or debt.record.play == self.play_key or debt.record.held == Hold.MISSING.name:
            return False
        return (hosts := self._hosts_of(play)) is None or name in hosts

    def say(self, line: str) -> None:
        display.display(line, color=settings.COLOR_WARN, stderr=not self._batch.session.callbacks.prints_for_people)

    def is_on(self, variables: Vars) -> bool:
        if SWITCH not in variables:
            return True
        try:
            return bool(boolean(self._batch.templar(variables).template(variables[SWITCH])))
        except TypeError:
            raise AnsibleError(f"`{SWITCH}` must be true or false.", obj=variables[SWITCH]) from None

    def reach(self, name: str, step: Step, variables: Vars) -> Intent | None:
        """Note that the host has come to a task. Return the intent through which it records what it may owe."""
        task: Prepared = step.task
        if not task.resolved.notify or task.is_include:
            return None
        standing, key = self.of(name), self.task_key(task)
        if not self.is_on(variables):
            standing.switched_off.add(key)
            return None
        standing.reached[key] += 1
        standing.registers[key] = identity.registered_name(task.resolved)
        notify = task.resolved.notify
        standing.topics.update(
            each for each in (notify if isinstance(notify, list) else [notify]) if isinstance(each, str)
        )
        return Intent(standing.account, functools.partial(self._debts_for, standing, step, standing.reached[key]))

    def wait_on_another(self, name: str, step: Step) -> None:
        """The host has come to a `run_once` task that another host runs."""
        if step.task.resolved.notify and self.reach(name, step, self._batch.variables_for(name, step.task)):
            self.of(name).skipped.append(step.task)

    def _debts_for(self, standing: Standing, step: Step, occurrence: int, topic: str) -> list[Debt]:
        task, key = step.task.task, self.task_key(step.task)
        standing.topics.add(topic)
        record = Record(
            host=standing.account.host,
            task=identity.written_name(task) or task.action,
            playbook=identity.playbook_name(self._batch.play),
            play=self.play_key,
            section=self._batch.scheduler.section_of(standing.account.host).value,
            occurrence=occurrence,
            never="never" in step.tags and step.kind is not Kind.HANDLER,
            topic=topic,
            register=standing.registers[key],
            time=time.time(),
        )
        return self.debts_like(record, key, self._batch.scheduler.handlers.reached_by(topic))

    def debts_like(self, record: Record, task_key: str, handlers: tuple[Step, ...]) -> list[Debt]:
        """Return a new debt for each of these handlers."""
        keys = [self.handler_key(handler) for handler in handlers]
        record = replace(record, listeners=[*record.listeners, *keys])
        run = self._batch.session.accounts.run
        return [
            Debt(run, "", key, task_key, new_id(), replace(record, handler=handler.task.task.get_name()))
            for key, handler in zip(keys, handlers, strict=True)
        ]

    def conclude(self, step: Step, intent: Intent, outcome: Outcome) -> None:
        name, result = outcome.host.name, outcome.result
        standing, key = self.of(name), self.task_key(step.task)
        leaves, debts = intent.conclude(result, self._batch.scheduler.will_be_rescued(name))
        standing.own.update(debts)
        if result.failed or result.unreachable:
            standing.failed.add((key, standing.reached[key]))
        elif result.skipped:
            standing.skipped.append(step.task)
        if leaves is Leaves.DEBT and not self._batch.scheduler.is_flushing(name):
            standing.unflushed += debts
        elif leaves is Leaves.DEBT_IF_HOST_LEAVES:
            standing.unless_rescued += debts
        elif leaves in (Leaves.DEBT_OF_FAILURE, Leaves.INTENT):
            self._drop_repeats(standing, debts)

    def _drop_repeats(self, standing: Standing, debts: list[Debt]) -> None:
        """A task that fails in run after run leaves one debt, not one for each."""
        account = standing.account

        def covers(old: Debt, new: Debt) -> bool:
            is_same = (old.task_key, old.handler_key, old.record.occurrence) == (
                new.task_key,
                new.handler_key,
                new.record.occurrence,
            )
            is_earlier = old.run != account.run and not old.is_live and not account.hold_of(old)
            return is_same and is_earlier and not old.record.items and old.record.state != State.CHANGED

        account.remove([new for new in debts if any(covers(old, new) for old in account.debts)])

    def close(self) -> None:
        session = self._batch.session
        for name, standing in self.standings.items():
            has_left = name in session.standing.failed or name in session.standing.unreachable
            if not (has_left or session.interrupts.stopping):
                standing.account.remove(standing.unless_rescued)
        session.accounts.settle(list(self.standings), session.standing.unreachable, session.forks)
