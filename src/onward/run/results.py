"""What a task's result does: to the recap and the callbacks at once, and to hosts and variables afterwards.

In lockstep, effects wait until every host has finished the step. So no host sees another's result of the
same task, whichever happens to finish first.
"""

from typing import TYPE_CHECKING

from onward.play.program import Step
from onward.task.job import Outcome
from onward.upstream import keywords
from onward.upstream.api import AnsibleError, Result, VariableLayer, display, flag, settings

if TYPE_CHECKING:
    from onward.run.batch import Batch


def has_failed(outcome: Outcome) -> bool:
    return bool(outcome.result.failed and not outcome.result.ignore_errors)


def is_lost(outcome: Outcome) -> bool:
    result = outcome.result
    return bool(not result.failed and result.unreachable and not result.ignore_unreachable)


def is_fatal(outcome: Outcome) -> bool:
    return has_failed(outcome) or is_lost(outcome)


def items_of(result: Result) -> list[Result]:
    return [result] if result.loop_results is None else result.loop_results


def report(batch: "Batch", step: Step, outcome: Outcome) -> list[str]:
    """Count the result, notify its handlers and tell the callbacks. Return the counters that went up."""
    host, task, result = outcome.host, outcome.task, outcome.result
    callbacks, options = batch.session.callbacks, {}
    changed = ["changed"] if result.changed else []
    if result.failed:
        event, options = "v2_runner_on_failed", {"ignore_errors": result.ignore_errors}
        if result.ignore_errors:
            counters = ["ok", "ignored", *changed]
        else:
            counters = ["rescued" if batch.scheduler.will_be_rescued(host.name) else "failures"]
    elif result.unreachable:
        event, counters = "v2_runner_on_unreachable", ["ok", "ignored"] if result.ignore_unreachable else ["dark"]
    elif result.skipped:
        event, counters = "v2_runner_on_skipped", ["skipped"]
    else:
        event, counters = "v2_runner_on_ok", [] if step.task.is_include else ["ok", *changed]
        if changed:
            _notify(batch, outcome)
        if result.diff is not None and (flag("diff") or task.diff):
            callbacks.send_result("v2_on_file_diff", host, task, result)
    for counter in counters:
        batch.session.stats.increment(counter, host.name)
    callbacks.send_result(event, host, task, result, **options)
    return counters


def _notify(batch: "Batch", outcome: Outcome) -> None:
    scheduler, name = batch.scheduler, outcome.host.name
    for notification in (each for item in items_of(outcome.result) for each in item.notify):
        if not (handlers := scheduler.handlers.reached_by(notification)):
            message = (
                f"The requested handler '{notification}' was not found in either the main handlers list "
                "nor in the listening handlers list"
            )
            if settings.ERROR_ON_MISSING_HANDLER:
                raise AnsibleError(message)
            display.warning(message)
        elif scheduler.is_flushing(name):
            batch.notify(name, handlers)
        else:
            scheduler.save_notification(name, notification)
            display.vv(f"Notification for handler {notification} has been saved.")


def apply(batch: "Batch", step: Step, outcome: Outcome) -> None:
    """Let the result take effect on the scheduler and on variables."""
    scheduler, variables = batch.scheduler, batch.session.variables
    name, result = outcome.host.name, outcome.result
    receivers = scheduler.hosts if outcome.task.run_once else [name]
    if result.failed:
        scheduler.note_role_ran(name, step)
        if not result.ignore_errors:
            if scheduler.will_be_rescued(name):
                failure = {"ansible_failed_task": keywords.as_written(outcome.task)}
                variables.set_nonpersistent_facts(name, failure | {"ansible_failed_result": result.as_result_dict()})
            scheduler.fail(name)
    elif result.unreachable:
        if not result.ignore_unreachable:
            scheduler.lose(name)
    elif not result.skipped:
        scheduler.note_role_ran(name, step)
        for item in items_of(result):
            _set_variables(batch, outcome, item, receivers)
            if item.stats is not None:
                _set_stats(batch, item, receivers)
    if result.registered_values:
        for receiver in receivers:
            variables.set_nonpersistent_facts(receiver, result.registered_values)


def _set_variables(batch: "Batch", outcome: Outcome, item: Result, receivers: list[str]) -> None:
    variables, task = batch.session.variables, outcome.task
    for layer, values in sorted(item.pending_changes.register_host_variables.items()):
        is_for_delegate = layer is not VariableLayer.REGISTER_VARS and task.delegate_to and task.delegate_facts
        for name in [item.delegated_host or task.delegate_to] if is_for_delegate else receivers:
            if layer is VariableLayer.CACHEABLE_FACT:
                variables.set_host_facts(name, values)
            elif layer is VariableLayer.INCLUDE_VARS:
                for key, value in values.items():
                    variables.set_host_variable(name, key, value)
            else:
                variables.set_nonpersistent_facts(name, values)


def _set_stats(batch: "Batch", item: Result, receivers: list[str]) -> None:
    session, stats = batch.session, item.stats
    record = session.stats.update_custom_stats if stats.get("aggregate") else session.stats.set_custom_stats
    for name in receivers if stats.get("per_host") else [None]:
        for key, value in stats["data"].items():
            record(key, value, name)
    if item.no_log and not stats.get("per_host"):
        session.hidden_stats.update(stats["data"])
