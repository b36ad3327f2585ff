"""Runs one item of a task: its condition, its connection, and its attempts until one is good enough."""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

from onward import fibers
from onward.task import polling
from onward.task.job import Job
from onward.upstream import actions, effects, targets
from onward.upstream.api import (
    AnsibleError,
    AnsibleParserError,
    AnsibleTaskError,
    AnsibleUndefinedVariable,
    DeferredWarningContext,
    PendingChanges,
    Result,
    Task,
    TaskContext,
    TaskTimeoutError,
    VariableLayer,
    display,
)
from onward.upstream.keywords import first_false
from onward.upstream.variables import Vars, fact_variables

DEFAULT_RETRIES = 3


class Runner:
    def __init__(self, job: Job, context: TaskContext) -> None:
        self._job = job
        self._context = context
        self._connection: Any = None

    def close(self) -> None:
        if self._connection is not None:
            with contextlib.suppress(Exception):
                self._connection.close()

    def run(self, loop_error: AnsibleError | None = None) -> Result:
        """Run the context's current task. Errors and warnings end up in the result."""
        context = self._context
        task = context.task
        with DeferredWarningContext(variables=context.task_vars) as warnings:
            try:
                result = self._run(task, loop_error)
                result.maybe_raise_on_result()
            except (Exception, TaskTimeoutError) as cause:
                try:
                    raise AnsibleTaskError(obj=task.get_ds()) from cause
                except AnsibleTaskError as error:
                    result = Result.create_from_action_exception(error, accept_result_contribution=True)
            task.update_result_no_log(context.task_templar, result)
        result.finalize_warnings(warnings)
        return result

    def restore(self, kept: bytes) -> Result:
        """Take the result that this item had in the run that is resumed."""
        result = effects.revive_item(kept, self._context)
        self._show_new_variables(self._context.task, result)
        return result

    def _run(self, task: Task, loop_error: AnsibleError | None) -> Result:
        job, variables, templar = self._job, self._context.task_vars, self._context.task_templar
        if task.delegate_to is not None:
            delegated, task.delegate_to = job.manager.get_delegated_vars_and_hostname(templar, task, variables)
            variables.update(delegated)
        target = job.targets.context(task, job.host, variables, templar)
        with _lent(variables, target.variables):
            if false := _skipped_by(task, variables, loop_error):
                return Result.record_conditional_false(false[0])
            if loop_error:
                raise loop_error
            if target.error and not (task.delegate_to and _is_undefined(target.error)):
                raise target.error
            job.prepared.finalize(task, templar.extend(variables=variables))
        if kind := actions.include_kind(task):
            return _include(task, kind)

        self._connect(task, target)
        if task.notify and not task.check_mode:
            actions.declare_intent(task, self._connection)
        result = self._attempt_until_good(task)
        if task.notify is not None:
            result.notify = task.notify
        if task.delegate_to:
            result.delegated_host = task.delegate_to
            result.callback_delegated_vars_subset = targets.delegation_summary(self._connection, task.delegate_to)
        return result

    def _connect(self, task: Task, target: targets.Context) -> None:
        variables, templar = self._context.task_vars, self._context.task_templar
        host_variables, host_templar = variables, templar
        if task.delegate_to:
            host_variables = variables["ansible_delegated_vars"][task.delegate_to]
            host_templar = templar.extend(variables=host_variables)
        previous = self._connection
        self._connection, defaults = self._job.targets.connect(task, target, host_variables, host_templar, previous)
        _add_missing(variables, defaults)
        actions.prepare_connection(task, self._connection, host_variables, templar)

    def _attempt_until_good(self, task: Task) -> Result:
        retries = max(0, task.retries) if task.retries is not None else DEFAULT_RETRIES if task.until else 0
        for attempt in range(1, retries + 2):
            result = self._attempt(task)
            if retries:
                result.attempts = attempt
            if not result.skipped:
                self._judge(task, result)
            if not retries or self._is_good(task, result):
                return result
            if attempt <= retries:
                result.retries, result.attempts = retries + 1, attempt + 1
                self._job.desk.report("v2_runner_retry", task, result)
                fibers.sleep(task.delay if task.delay >= 0 else 1)
        result.attempts, result.failed = retries, True
        return result

    def _attempt(self, task: Task) -> Result:
        context = self._context
        if task.timeout:
            self._job.isolate()  # Only an alarm can interrupt any plugin, and a process has just one.
        action = actions.create(task, self._connection, context.task_templar)
        context.pending_changes = changes = PendingChanges()
        try:
            with TaskTimeoutError.alarm_timeout(task.timeout) if task.timeout else contextlib.nullcontext():
                returned = action.run(task_vars=context.task_vars)
            with Result.create_and_record(returned) as result:
                result.pending_changes = changes
        finally:
            context.pending_changes = None
            action.cleanup()
        if task.async_val > 0 and task.poll > 0 and not (result.skipped or result.failed):
            result = polling.await_job(self._job, context, self._connection, result)
        self._show_new_variables(task, result)
        return result

    def _show_new_variables(self, task: Task, result: Result) -> None:
        """Let the task's own conditions and later items see the facts and variables that it has set."""
        layers = result.pending_changes.register_host_variables
        if result.ansible_facts:
            layers.setdefault(VariableLayer.CACHEABLE_FACT, result.ansible_facts)
        if not (task.changed_when or task.failed_when or task.until or task.register or task.loop is not None):
            return
        are_for_delegate = task.delegate_to and task.delegate_facts
        for layer, values in sorted(layers.items()):
            if values and (layer is VariableLayer.REGISTER_VARS or not are_for_delegate):
                if layer is VariableLayer.CACHEABLE_FACT:
                    values = fact_variables(self._context.task_vars, values)
                self._context.update_task_vars(values)

    def _judge(self, task: Task, result: Result) -> None:
        verdicts: list[tuple[list[Any], Callable[[Any], None]]] = [
            (task.changed_when, result.set_changed_when_result),
            (task.failed_when, result.set_failed_when_result),
        ]
        for conditions, record in verdicts:
            if conditions:
                try:
                    record(not first_false(task, conditions, self._context.task_vars))
                except AnsibleError as error:
                    record(error)
                    return

    def _is_good(self, task: Task, result: Result) -> bool:
        try:
            return not first_false(task, task.until or [not result.failed], self._context.task_vars)
        except AnsibleError as error:
            raise AnsibleError("An 'until' expression failed.", obj=error.obj) from error


def _add_missing(variables: Vars, defaults: Vars) -> Vars:
    """Return those that were added."""
    variables.update(added := {name: value for name, value in defaults.items() if name not in variables})
    return added


@contextlib.contextmanager
def _lent(variables: Vars, defaults: Vars) -> Iterator[None]:
    """A copy would take longer with every variable that the run has set."""
    added = _add_missing(variables, defaults)
    try:
        yield
    finally:
        for name in added:
            variables.pop(name, None)


def _skipped_by(task: Task, variables: Vars, loop_error: AnsibleError | None) -> tuple[Any] | None:
    try:
        return first_false(task, task.when, variables)
    except AnsibleError as cause:
        error = AnsibleError("A 'when' expression failed.", obj=cause.obj)
        error.__cause__ = cause
    if loop_error:
        display.error(error)
    raise loop_error or error


def _is_undefined(error: BaseException) -> bool:
    """A delegate's settings may rest on variables that the task's own host lacks."""
    cause = error.__cause__ if isinstance(error, AnsibleParserError) else error
    return isinstance(cause, AnsibleUndefinedVariable)


def _include(task: Task, kind: str) -> Result:
    with Result.create_and_record() as result:
        result.include_args = task.args.copy()
        if kind == "tasks":
            result.include_file = result.include_args.pop("_raw_params", None)
    return result
