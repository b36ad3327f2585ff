"""The `meta` actions, which act on the run instead of on a host."""

import contextlib
from collections.abc import Callable
from dataclasses import dataclass

from onward.play.program import Kind, Step
from onward.run.batch import Batch
from onward.task import probe
from onward.upstream import actions, keywords
from onward.upstream.api import AnsibleError, Result, display


def _flush_handlers(batch: Batch, step: Step, name: str) -> None:
    if batch.scheduler.is_flushing(name):
        raise AnsibleError("flush_handlers cannot be used as a handler")
    if step.kind is Kind.TASK:
        batch.paying.before_flush(step, [name])
    batch.notify(name, batch.scheduler.take_notifications(name))
    batch.scheduler.flush(name, step)


def _clear_facts(batch: Batch, step: Step, name: str) -> None:
    for each in batch.hosts:
        batch.session.variables.clear_facts(each)


def _end_batch(batch: Batch, step: Step, name: str) -> None:
    for each in batch.scheduler.hosts:
        batch.scheduler.end_host(each)


def _end_play(batch: Batch, step: Step, name: str) -> None:
    _end_batch(batch, step, name)
    batch.scheduler.play_ended = True


def _reset_connection(batch: Batch, step: Step, name: str) -> None:
    for socket_path in [path for path, owner in batch.persistent_connections.items() if owner == name]:
        del batch.persistent_connections[socket_path]
        actions.close_persistent(socket_path)
    task = probe.task_like(step.task)
    result = batch.run_job(name, task, batch.variables_for(name, task), probe.reset_connection).result
    if result.failed:
        raise AnsibleError(str(result.msg), obj=step.task.task.get_ds())


@dataclass(frozen=True)
class _Action:
    act: Callable[[Batch, Step, str], None]
    done: str
    skipped: str | None  # What a false `when` means. None if the action takes no condition.
    once_for_batch: bool = False


ACTIONS = {
    "noop": _Action(lambda batch, step, name: None, "noop", None),
    "flush_handlers": _Action(
        _flush_handlers, "triggered running handlers for {host}", "not running handlers for {host}"
    ),
    "refresh_inventory": _Action(
        lambda batch, step, name: batch.refresh_inventory(), "inventory successfully refreshed", None, True
    ),
    "clear_facts": _Action(_clear_facts, "facts cleared", "not clearing facts and fact cache for {host}", True),
    "clear_host_errors": _Action(
        lambda batch, step, name: batch.scheduler.clear_errors(),
        "cleared host errors",
        "not clearing host error state for {host}",
        True,
    ),
    "end_batch": _Action(_end_batch, "ending batch", "continuing current batch", True),
    "end_play": _Action(_end_play, "ending play", "continuing play", True),
    "end_host": _Action(
        lambda batch, step, name: batch.scheduler.end_host(name),
        "ending play for {host}",
        "continuing execution for {host}",
    ),
    "end_role": _Action(
        lambda batch, step, name: batch.scheduler.end_role(name),
        "ending role {role} for {host}",
        "continuing role {role} for {host}",
    ),
    "reset_connection": _Action(_reset_connection, "reset connection", None),
    "role_complete": _Action(lambda batch, step, name: None, "role_complete", None),
}


def perform(batch: Batch, step: Step, names: list[str]) -> None:
    match step.kind:
        case Kind.FLUSH:
            batch.paying.before_flush(step, names)
            for name in filter(batch.scheduler.has_notified, names):
                batch.announce(step.task)
                _flush_handlers(batch, step, name)
                display.debug(f"META: {ACTIONS['flush_handlers'].done.format(host=name)}")
        case Kind.FLUSH_AGAIN:
            for name in names:
                batch.scheduler.flush(name, step)
        case Kind.HANDLER_END:
            for name in names:
                batch.striking.handler_ends(name)
        case Kind.ROLE_END:
            for name in names:
                batch.announce(step.task)
                batch.scheduler.complete_role(name, step)
        case _ if action := ACTIONS.get(step.task.meta_action):
            for name in names[:1] if action.once_for_batch else names:
                if batch.is_carried(name):
                    _walk_written(batch, step, name, action)
                else:
                    _perform_written(batch, step, name, action, waiting=names[1:] if action.once_for_batch else [])
        case _:
            batch.announce(step.task)
            raise AnsibleError(f"invalid meta action requested: {step.task.meta_action}", obj=step.task.task.get_ds())


def _walk_written(batch: Batch, step: Step, name: str, action: _Action) -> None:
    """A host that a resume carries takes the same turns as before, without a word and without being contacted."""
    with contextlib.suppress(AnsibleError):  # The condition may be new, and rest on a task that this host never ran.
        is_skipped = action.skipped and step.task.resolved.when and not _holds(batch, step, name)
        if not is_skipped and action.act is not _reset_connection:
            action.act(batch, step, name)


def _perform_written(batch: Batch, step: Step, name: str, action: _Action, waiting: list[str]) -> None:
    task, word = step.task.resolved, step.task.meta_action
    batch.announce(step.task)
    if step.kind is Kind.HANDLER:
        batch.striking.handler_starts(name, step, waiting)
    if task.when and action.skipped is None:
        display.warning(f"{word} task does not support when conditional")
    is_skipped = bool(action.skipped and task.when and not _holds(batch, step, name))
    details = {"host": name, "role": step.task.role_name}
    if is_skipped:
        reason = f"{word} conditional evaluated to False, {str(action.skipped).format(**details)}"
        result = Result.from_action_result_dict({})
        result.msg = reason.replace("False", "false", 1) if word == "end_host" else word
        result.set_skipped(reason)
        display.vv(f"META: {reason}")
        batch.session.callbacks.send_result("v2_runner_on_skipped", batch.hosts[name], step.task.task, result)
    else:
        action.act(batch, step, name)
        display.vv(f"META: {action.done.format(**details)}")
    if step.kind is Kind.HANDLER:
        batch.striking.handler_ends(name, was_skipped=is_skipped)


def _holds(batch: Batch, step: Step, name: str) -> bool:
    variables = batch.variables_for(name, step.task)
    variables.update(batch.striking.restored(name, variables))
    return not keywords.first_false(step.task.resolved, step.task.resolved.when, variables)
