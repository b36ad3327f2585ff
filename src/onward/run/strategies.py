"""The orders in which hosts take their steps: `linear`, `free` and `host_pinned`."""

import contextlib
import itertools
from collections.abc import Callable

from onward import fibers
from onward.play.cursor import Failure
from onward.play.program import Step
from onward.run import meta, results, spreading
from onward.run.batch import Batch
from onward.task.job import Outcome, Work
from onward.task.loops import run_task
from onward.upstream.api import AnsibleError, Play, display
from onward.upstream.keywords import Prepared

type Strategy = Callable[[Batch], bool]


def linear(batch: Batch) -> bool:
    """Every host finishes a step before any starts the next. Return False if too many hosts failed."""
    scheduler, limit = batch.scheduler, batch.play.max_fail_percentage
    has_too_many_failures = False
    while not batch.session.interrupts.stopping and (chosen := scheduler.next_in_lockstep()):
        step, names = chosen
        if step.task.meta_action is not None:
            meta.perform(batch, step, names)
        else:
            _run_in_lockstep(batch, step, names)
        if limit is not None and scheduler.is_over(limit):
            has_too_many_failures = True
            scheduler.fail_others((), Failure.FINAL)
            for _ in range(2):  # Ansible says it twice, and scripts may count on its output.
                batch.session.callbacks.send("v2_playbook_on_no_hosts_remaining")
            break
    return not has_too_many_failures


def _run_in_lockstep(batch: Batch, step: Step, names: list[str]) -> None:
    task: Prepared = step.task
    carried, live = batch.carrying.carry(step, names) if batch.carrying else ([], names)
    finished = {outcome.host.name: outcome for outcome in carried}
    bypasses, any_errors_fatal = False, task.resolved.any_errors_fatal is True
    if live and batch.is_confirmed(task):
        bypasses, any_errors_fatal = _perform_all(batch, step, live, finished)
    elif carried:
        bypasses = task.bypasses_host_loop(batch.templar(batch.variables_for(names[0], task)))
    outcomes = [finished[name] for name in names if name in finished]
    for outcome in outcomes:
        results.apply(batch, step, outcome)
    fatal = [outcome for outcome in outcomes if results.is_fatal(outcome)]
    if task.is_include:
        fatal += batch.load_includes(step, outcomes, set(live))
    if fatal and (bypasses or any_errors_fatal or fatal[0].task.run_once):
        _spread_failure(batch, task, fatal)
    if bypasses:
        task.set_run_once(True)  # As in Ansible, only later batches share the result among their hosts.


def _perform_all(batch: Batch, step: Step, names: list[str], finished: dict[str, Outcome]) -> tuple[bool, bool]:
    """Run the step on these hosts. Return whether it bypasses the host loop, as `pause`, and `any_errors_fatal`."""
    task: Prepared = step.task
    first_variables = batch.variables_for(names[0], task)
    templar = batch.templar(first_variables)
    if not (bypasses := task.bypasses_host_loop(templar)):
        task.set_run_once(templar.template(task.resolved.run_once))
    run_once = bypasses or task.resolved.run_once
    task.render_name(templar)
    batch.announce(task)
    forks = min(batch.session.forks, max(0, task.throttle(templar)) or batch.session.forks)
    any_errors_fatal = templar.template(task.resolved.any_errors_fatal)
    waiting = names[1:] if run_once else None

    def perform(name: str, work: Work = run_task) -> None:
        if not batch.session.interrupts.stopping:
            finished[name] = batch.perform(name, step, first_variables if name == names[0] else None, waiting, work)

    if not run_once and (processes := spreading.processes_for(batch, step, names, forks)) > 1:
        fibers.Fiber(lambda: perform(names[0])).wait()  # The forks then share all that it has compiled.
        if first := finished.get(names[0]):
            with contextlib.closing(spreading.spread(batch, step, names[1:], first.task, processes)) as shares:
                for share in itertools.takewhile(lambda _: not batch.session.interrupts.stopping, shares):
                    fibers.for_each(share, lambda each: perform(*each), forks)
    else:
        fibers.for_each(names[:1] if run_once else names, perform, forks)
    return bypasses, bool(any_errors_fatal)


def _spread_failure(batch: Batch, task: Prepared, fatal: list[Outcome]) -> None:
    scheduler, sources = batch.scheduler, [outcome.host.name for outcome in fatal]
    if not (fatal[0].task.run_once and results.has_failed(fatal[0])):
        scheduler.fail_others(sources)
    elif (dropped := scheduler.fail_others(sources, Failure.FINAL)) and sources[0] not in scheduler.standing.failed:
        display.warning(
            f"{', '.join(dropped)} left the play: the run_once task '{task.task.get_name()}' failed on {sources[0]}, "
            "and a rescue keeps only the host that ran it.",
            obj=task.task.get_ds(),
        )


def free(batch: Batch, pinned: bool = False) -> bool:
    """Each host goes at its own pace. If `pinned`, it keeps its place among the `forks` until its play ends."""
    if batch.play.max_fail_percentage is not None:
        display.warning(f"Using max_fail_percentage with the free strategy is not supported, {_INDEPENDENT}")
    forks = fibers.Slots(batch.session.forks)
    throttles: dict[object, fibers.Slots] = {}
    errors: list[Exception] = []

    def run_host(name: str) -> None:
        try:
            while not (errors or batch.session.interrupts.stopping) and (step := batch.scheduler.next_for(name)):
                if step.task.meta_action is not None:
                    meta.perform(batch, step, [name])
                else:
                    outcomes, live = batch.carrying.carry(step, [name]) if batch.carrying else ([], [name])
                    if live and (outcome := _run_alone(batch, step, name, forks, throttles)):
                        outcomes = [outcome]
                    for outcome in outcomes:
                        results.apply(batch, step, outcome)
                        if step.task.is_include:
                            batch.load_includes(step, outcomes, live)
                    fibers.sleep(0)  # A task that needs no host never waits, and must not starve the other hosts.
        except Exception as error:
            errors.append(error)
            raise

    names = batch.scheduler.hosts
    fibers.for_each(names, run_host, batch.session.forks if pinned else len(names))
    if not batch.scheduler.hosts:
        batch.session.callbacks.send("v2_playbook_on_no_hosts_remaining")
    return True


_INDEPENDENT = "as tasks are executed independently on each host"


def _run_alone(
    batch: Batch, step: Step, name: str, forks: fibers.Slots, throttles: dict[object, fibers.Slots]
) -> Outcome | None:
    task: Prepared = step.task
    templar = batch.templar(batch.variables_for(name, task))
    task.render_name(templar)
    if task.bypasses_host_loop(templar):
        raise AnsibleError(
            f"The '{task.task.action}' module bypasses the host loop, which is currently not supported in the free "
            "strategy and would instead execute for every host in the inventory list.",
            obj=task.task.get_ds(),
        )
    if templar.template(task.resolved.run_once):
        display.warning(
            "Using run_once with the free strategy is not currently supported. "
            "This task will still be executed for every host in the inventory list."
        )
    if not batch.is_confirmed(task, name):
        return None
    if task.resolved.any_errors_fatal:
        display.warning(f"Using any_errors_fatal with the free strategy is not supported, {_INDEPENDENT}")
    throttle = task.throttle(templar)
    # Each host loads its own copy of an included task, so copies are known by the place where they are written.
    turn = throttles.setdefault(task.task.get_path(), fibers.Slots(throttle)) if throttle > 0 else None
    with turn or contextlib.nullcontext(), forks:
        if batch.session.interrupts.stopping or batch.scheduler.cursor(name) is None:
            return None
        batch.announce(task)
        return batch.perform(name, step)


def _debug(batch: Batch) -> bool:
    batch.debugs_failures = True
    return linear(batch)


STRATEGIES: dict[str, Strategy] = {
    "linear": linear,
    "free": free,
    "host_pinned": lambda batch: free(batch, pinned=True),
    "debug": _debug,
}


def strategy_of(play: Play) -> Strategy:
    name = str(play.strategy).removeprefix("ansible.builtin.").removeprefix("ansible.legacy.")
    if name not in STRATEGIES:
        raise AnsibleError(
            f"Invalid play strategy specified: {play.strategy}",
            help_text=f"Onward loads no strategy plugins. Use one of its own: {', '.join(STRATEGIES)}.",
            obj=play.get_ds(),
        )
    return STRATEGIES[name]
