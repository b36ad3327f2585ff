"""Runs a task once, or once for each item of its loop."""

from typing import Any

from onward import fibers
from onward.journal.runs import marks
from onward.task.attempts import Runner
from onward.task.job import Job
from onward.task.scouting import Scouts
from onward.upstream import actions, keywords
from onward.upstream.api import (
    AnsibleError,
    AnsibleUndefinedVariable,
    Result,
    Task,
    TaskContext,
    display,
    native_type_name,
    settings,
)

RESERVED_LOOP_NAMES = frozenset({"ansible_index_var", "ansible_loop", "ansible_loop_var"})


def run_task(job: Job) -> tuple[Task, Result]:
    """Return the host's copy of the task, and its result. Every error becomes a result."""
    task = job.prepared.instance()
    with actions.task_context(task, job.variables, job.host.name) as context:
        runner = Runner(job, context)
        try:
            result = _run(job, runner, context)
        except Exception as error:
            result = Result.create_from_action_exception(error)
            task.update_result_no_log(context.task_templar, result)
            if not isinstance(error, AnsibleError):
                result.msg = f"Unexpected failure during task execution: {result.msg}"
        finally:
            runner.close()
        result.finalize_registered_values()
        task.ignore_errors, task.ignore_unreachable = result.ignore_errors, result.ignore_unreachable
        return task, result


def _run(job: Job, runner: Runner, context: TaskContext) -> Result:
    try:
        items = _items(context.task, context)
    except AnsibleUndefinedVariable as error:
        return runner.run(loop_error=error)  # `when` may yet skip the task.
    if items is None:
        return runner.run()
    if items:
        return _run_items(job, runner, context, items)
    with Result.create_and_record() as result:
        result.set_skipped("No items in the list", include_skipped_reason=True)
        result.loop_results = []
    return result


def _items(task: Task, context: TaskContext) -> Any:
    if task.loop is None:
        return None
    if task.loop_with:
        return actions.lookup_items(task, context.task_templar)
    items = context.task_templar.template(task.loop)
    if not isinstance(items, list):
        raise AnsibleError(
            f"The `loop` value must resolve to a 'list', not {native_type_name(items)!r}.",
            help_text="Provide a list of items/templates, or a template resolving to a list.",
            obj=task.loop,
        )
    return items


def _run_items(job: Job, runner: Runner, context: TaskContext, items: list[Any]) -> Result:
    whole = context.task
    actions.set_loop_items(context, items)
    job.prepared.validate_loop_control(whole, context.task_templar)
    control = whole.loop_control
    _warn_of_clashes({"loop_var": control.loop_var, "index_var": control.index_var}, context.task_vars)
    carried: dict[bytes, list[bytes]] = {}
    for entry in reversed(job.carried_items):
        carried.setdefault(entry.item, []).append(entry.result)
    scouts = None
    try:
        for index, item in context.start_loop():
            # By the second item at the latest, it is known whether the link is slow.
            if not (scouts or carried) and index < 2:
                scouts = Scouts.for_loop(job, whole, items[index:])
            if scouts:
                scouts.before_item()
            kept = carried.get(marks.of_text(repr(item))) if carried else None
            if index and control.pause and not kept:
                fibers.sleep(control.pause)
            actions.set_task(context, task := keywords.clone(whole))
            is_carried = bool(kept)
            result = runner.restore(kept.pop()) if kept else runner.run()
            if control.break_when:
                try:
                    result.set_break_when_result(not keywords.first_false(task, control.break_when, context.task_vars))
                except AnsibleError as error:
                    result.set_break_when_result(error)
            if not is_carried:
                _report_item(job, task, result)
    finally:
        actions.set_task(context, whole)
    whole.action, whole.connection, whole.run_once = task.action, task.connection, task.run_once
    return context.build_loop_result()


def _report_item(job: Job, task: Task, result: Result) -> None:
    if result.failed or result.unreachable:
        job.desk.report("v2_runner_item_on_failed", task, result)
    elif result.skipped:
        job.desk.report("v2_runner_item_on_skipped", task, result)
    else:
        if task.diff:
            job.desk.report("v2_on_file_diff", task, result)
        job.share_reads()
        job.desk.report("v2_runner_item_on_ok", task, result)


def _warn_of_clashes(names: dict[str, str | None], variables: dict[str, Any]) -> None:
    for keyword, name in names.items():
        if name in variables:
            clash = "already in use"
        elif name in RESERVED_LOOP_NAMES or name in settings.COMMON_CONNECTION_VARS:
            clash = "reserved"
        elif name and len(set(names.values())) == 1:
            clash = "used more than once"
        else:
            continue
        display.warning(
            f"The variable {name!r} is {clash}.",
            help_text=f"You should set the `{keyword}` value in the `loop_control` option for the task "
            "to something else to avoid variable collisions and unexpected behavior.",
            obj=name,
        )
