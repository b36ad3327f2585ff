"""One batch of hosts in one play. Every task's intent and result pass through `Batch.perform`."""

import fnmatch
import sys
from collections.abc import Collection, Iterable, Sequence

from onward.play import compiler
from onward.play.program import Kind, Step, steps_of
from onward.play.scheduler import Scheduler
from onward.run import results
from onward.run.debts.intent import Intent
from onward.run.debts.ledger import Ledger
from onward.run.debts.paying import Paying
from onward.run.debts.striking import Striking
from onward.run.desk import Desk
from onward.run.resume.carrying import Carrying
from onward.run.resume.recording import Pen, Take
from onward.run.session import Session
from onward.task.job import Job, Outcome, Work
from onward.task.loops import run_task
from onward.upstream import actions, debugger, includes, plays
from onward.upstream.api import (
    AnsibleError,
    AnsibleParserError,
    Host,
    Play,
    TemplateEngine,
    display,
    settings,
)
from onward.upstream.keywords import Prepared
from onward.upstream.targets import Targets
from onward.upstream.variables import Vars


class Batch:
    def __init__(self, session: Session, play: Play, play_key: str, hosts: Sequence[Host]) -> None:
        self.session = session
        self.play = play
        self.hosts = {host.name: host for host in hosts}
        self.targets = Targets(play, session.passwords)
        self.persistent_connections: dict[str, str] = {}
        self.debugs_failures = bool(settings.ENABLE_TASK_DEBUGGER)
        self._all_hosts: list[str] = []
        self._progress: object = None
        self._selection = plays.selection(play)
        self._reader = plays.Reader(play, session.variables)

        session.callbacks.set_play_context(self.targets.play_context)
        session.callbacks.send("v2_playbook_on_play_start", play)
        self._list_hosts()
        outline = self._reader.outline()
        for nodes in outline.sections.values():
            session.tags.note_loaded(nodes)
        program = compiler.compile_play(outline, self._selection)
        self.ledger = Ledger(self, play_key)
        self.paying = Paying(self, outline, self._selection)
        self.striking = Striking(self)
        self._handler_end = Step(Prepared(plays.implicit_meta(play, "noop")), Kind.HANDLER_END)
        self.scheduler = Scheduler(program, self.hosts, session.standing, self._is_needless)
        self.scheduler.handlers = self._reader.handlers()
        self._open_journal(play_key)
        if session.start_at is not None:
            self._start_at(session.start_at, tuple(step for step in steps_of(program) if step.kind is Kind.SETUP))

    def _open_journal(self, play_key: str) -> None:
        self.pen: Pen | None = None
        self.carrying: Carrying | None = None
        self._entered = [name for name in self.hosts if name not in self.scheduler.removed]
        if journaling := self.session.journaling:
            for host in self.hosts.values():
                journaling.meet(host)
            self.pen = Pen(self, journaling.recorder, journaling.play_id(play_key))
            if journaling.history:
                self.carrying = Carrying(self, journaling, journaling.history, self.pen)

    def is_carried(self, name: str) -> bool:
        return self.carrying is not None and self.carrying.is_carried(name)

    def close(self) -> None:
        if self.pen and not (sys.exception() or self.session.interrupts.stopping):
            standing = self.session.standing
            for name in self._entered:
                has_left = name in standing.failed or name in standing.unreachable
                if not (self.carrying and self.carrying.ends_play(name, has_left)):
                    self.pen.note_end_of_play(name, has_left)
        if not isinstance(sys.exception(), KeyboardInterrupt):
            self.ledger.close()
        for socket_path in self.persistent_connections:
            actions.close_persistent(socket_path)
        self.targets.close()

    def _start_at(self, pattern: str, setup: tuple[Step, ...]) -> None:
        def is_start(step: Step) -> bool:
            names = (step.task.name, step.task.task.get_name())
            return step.kind is not Kind.FLUSH and any(
                n and (n == pattern or fnmatch.fnmatch(n, pattern)) for n in names
            )

        if self.scheduler.skip_to(is_start):
            self.session.start_at = None
            for name in self.hosts:
                self.scheduler.insert(name, () if any(map(is_start, setup)) else setup)

    def _is_needless(self, name: str, step: Step) -> bool:
        if step.kind is Kind.SETUP:
            is_smart = settings.DEFAULT_GATHERING == "smart" and step.task.task.action == "gather_facts"
            if is_smart and self.carrying and self.carrying.is_carried(name):
                return not self.carrying.is_next(name, step)  # A fact cache may have changed since.
            return is_smart and self.session.variables.has_gathered_facts(name)
        return False

    # The hosts

    def _list_hosts(self) -> None:
        inventory = self.session.inventory
        self._all_hosts = [host.name for host in inventory.get_hosts(self.play.hosts, ignore_restrictions=True)]
        self.session.variables.begin_batch(self.play, list(self.hosts), self._all_hosts)
        self._progress = None

    def note_added_host(self, name: str) -> None:
        if name not in self._all_hosts:
            self._all_hosts.append(name)
        self.session.variables.inventory_changed()

    def refresh_inventory(self) -> None:
        inventory = self.session.inventory
        inventory.refresh_inventory()
        self.session.variables.inventory_changed()
        current = {host.name: host for host in inventory.get_hosts(self.play.hosts)}
        self.hosts = {name: current[name] for name in self.hosts if name in current}
        self.scheduler.keep_only(self.hosts)
        self._list_hosts()

    def variables_for(self, name: str, task: Prepared) -> Vars:
        scheduler, standing = self.scheduler, self.session.standing
        progress = (len(scheduler.removed), len(scheduler.stopped), len(standing.unreachable))
        if progress != self._progress:
            self._progress = progress
            self.session.variables.set_progress(scheduler.removed, scheduler.stopped, standing.unreachable)
        return self.session.variables.for_task(task.resolved, self.hosts[name])

    def templar(self, variables: Vars) -> TemplateEngine:
        return TemplateEngine(self.session.loader, variables)

    # Running a task

    def is_confirmed(self, task: Prepared, name: str | None = None) -> bool:
        """For --step: ask whether to run the task."""
        if not self.session.asks_before_each_task:
            return True
        question = f"Perform task: {task.task} {f'on {name} ' if name else ''}(N)o/(y)es/(c)ontinue: "
        with self.session.interrupts.prompt():
            answer = display.prompt(question).lower()
        display.banner(question)
        self.session.asks_before_each_task = answer not in ("c", "continue")
        return answer in ("y", "yes", "c", "continue")

    def announce(self, task: Prepared) -> None:
        if task.is_handler:
            self.session.callbacks.send_task("v2_playbook_on_handler_task_start", task.task)
        else:
            self.session.callbacks.send_task("v2_playbook_on_task_start", task.task, is_conditional=False)

    def notify(self, name: str, handlers: Iterable[Step]) -> None:
        for handler in self.scheduler.notify(name, handlers):
            self.session.callbacks.send_task("v2_playbook_on_notify", handler.task.task, self.hosts[name])

    def perform(
        self,
        name: str,
        step: Step,
        variables: Vars | None = None,
        waiting: Sequence[str] | None = None,
        work: Work = run_task,
    ) -> Outcome:
        """Run a task on a host and report its result. `results.apply` then lets it take effect.

        `waiting` are the other hosts of a `run_once` task, and None for any other.
        """
        task: Prepared = step.task
        variables = variables or self.variables_for(name, task)
        if step.kind is Kind.HANDLER:
            self.striking.handler_starts(name, step, waiting or ())
        if take := Take(self.pen, name, step, waiting) if self.pen else None:
            take.carried_items = self.carrying.take_items(name) if self.carrying else ()
            take.start(variables)
        variables.update(self.striking.restored(name, variables))
        for other in waiting or ():
            self.ledger.wait_on_another(other, step)
        intent = self.ledger.reach(name, step, variables)
        while True:
            self.session.callbacks.send("v2_runner_on_start", self.hosts[name], task.task)
            outcome = self.run_job(name, task, variables, work, intent, take)
            outcome = self.striking.excuse(step, outcome)
            if intent:  # A handler's own debts are on disk before those that it pays are struck off.
                self.ledger.conclude(step, intent, outcome)
            if take:
                take.end(outcome)
            if self.carrying and outcome.result.changed:
                self.carrying.note_notified(name, outcome)
            self.striking.note_result(step, outcome)
            counted = results.report(self, step, outcome)
            if not debugger.is_wanted(outcome.task, outcome.result, self.debugs_failures):
                return outcome
            with self.session.interrupts.prompt():
                edited = debugger.ask(outcome.host, outcome.task, variables, self.targets.play_context, outcome.result)
            if edited is None:
                return outcome
            for counter in counted:
                self.session.stats.decrement(counter, name)
            task = Prepared(edited)
            if take:
                take.start(variables)

    def run_job(
        self,
        name: str,
        task: Prepared,
        variables: Vars,
        work: Work,
        intent: Intent | None = None,
        take: Take | None = None,
    ) -> Outcome:
        host, session = self.hosts[name], self.session
        session.interrupts.running_tasks += 1
        try:
            job = Job(host, task, variables, Desk(self, host, intent, take), self.targets, session.variables)
            if take:
                job.reads, job.carried_items = take.reads, take.carried_items
            return job.run(work)
        finally:
            session.interrupts.running_tasks -= 1

    def load_includes(self, step: Step, outcomes: Sequence[Outcome], live: Collection[str]) -> list[Outcome]:
        """Load what an include step asked for. Return the outcomes of the hosts for which that failed."""
        session = self.session
        asked = ((each.host, each.task, each.result) for each in outcomes if not results.is_fatal(each))
        files = []
        failures: dict[str, Outcome] = {}
        for include in includes.requested(asked, self.play, session.variables, session.loader):
            try:
                nodes = include.load(self._reader, session.variables, session.loader)
            except AnsibleParserError:
                raise
            except AnsibleError as error:
                for outcome in (Outcome(*each) for each in include.fail(error)):
                    if self.carrying and self.carrying.is_finished(outcome.host.name):
                        continue
                    if failures.setdefault(outcome.host.name, outcome) is outcome:
                        self.striking.note_result(step, outcome)
                        results.report(self, step, outcome)
                continue
            if include.is_role:
                self.scheduler.handlers = self._reader.handlers()
            names = [host.name for host in include.hosts]
            self.paying.note_included(nodes)
            if not include.is_handler:
                session.tags.note_loaded(nodes)
            files.append((nodes if include.is_handler else compiler.select(nodes, self._selection), names))
            for name in (shown := [name for name in names if name in live]):
                session.stats.increment("ok", name)
            if shown:
                session.callbacks.send("v2_playbook_on_include", include.for_callbacks(shown))
        if step.kind is Kind.HANDLER:
            running = [each.host.name for each in outcomes if not (each.result.failed or each.result.skipped)]
            files.append(((self._handler_end,), running))
        self.scheduler.include(files)
        for outcome in failures.values():
            results.apply(self, step, outcome)
        return list(failures.values())
