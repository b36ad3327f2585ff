"""Keeps of a task's outcome what the rest of the run depends on, and makes an outcome of it again."""

import operator
import pickle
from typing import Any

from ansible._internal._task import PendingChanges, UnifiedTaskResult

from onward.journal.runs import marks
from onward.journal.runs.entries import About
from onward.upstream import identity, tagging
from onward.upstream.keywords import Prepared

# What a task inherits is part of its text. `check_mode` is not among these, since --check sets it.
INHERITED = "when become become_user become_method delegate_to environment module_defaults".split()
# Of a result that succeeded. One that failed is kept whole, for `ansible_failed_result`.
KEPT = (
    "changed skipped notify stats no_log delegated_host include_file include_args loop_var loop_item loop_index_var "
    "loop_index loop_item_label loop_extended"
).split()
_inherited, _kept = operator.attrgetter(*(f"_{name}" for name in INHERITED)), operator.attrgetter(*KEPT)

type Slim = tuple[tuple[Any, ...], dict[Any, Any], Any, Any]
type Effects = tuple[Any, ...]  # The result, the task's keywords that say whom it is for, and inventory changes.


def about(prepared: Prepared, play_key: str) -> About:
    if (known := vars(prepared).get("about")) is None:
        task = prepared.task
        written = task.get_ds() or (task.action, task.args)
        text = marks.of_text(repr((prepared.role_name, written, _inherited(prepared.resolved))))
        handler = identity.handler_key(task, play_key) if prepared.is_handler else ""
        own_name = identity.written_name(task)
        name = " : ".join(filter(None, (prepared.role_name, own_name or str(task.name or task.action))))
        place = tagging.place_of(task) if task._origin else ""
        known = vars(prepared)["about"] = About(text, name, place, handler, prepared.is_include, bool(own_name))
    return known


def _slim(result: Any, is_include: bool) -> Slim | None:
    """Return None for a result that leaves nothing behind."""
    layers, items = result.pending_changes.register_host_variables, result.loop_results
    if items:
        items = [slim for item in items if (slim := _slim(item, is_include))]
    if not (layers or items or is_include or result.registered_values or result.notify or result.stats):
        return None
    kept = _kept(result)
    if result.include_args:  # Loading the include takes its arguments apart.
        kept = tuple(dict(value) if value is result.include_args else value for value in kept)
    return kept, {layer: dict(values) for layer, values in layers.items()}, result.registered_values, items


def of(task: Any, result: Any, is_include: bool, inventory_changes: list[Any]) -> Effects | None:
    kept = result if result.failed or result.unreachable else _slim(result, is_include)
    if kept is None and not inventory_changes:
        return ("skipped",) if result.skipped else None
    arguments = dict(task._args) if is_include else None
    return kept, task._delegate_to, task._delegate_facts, task._run_once, arguments, inventory_changes


def of_item(task: Any, result: Any) -> Any:
    """A registered loop needs all of each item."""
    return result if task._register else _slim(result, True)


def _revive(kept: Any) -> Any:
    if isinstance(kept, UnifiedTaskResult):
        return kept
    result = UnifiedTaskResult(is_module=False)
    if kept:
        values, layers, result.registered_values, items = kept
        for name, value in zip(KEPT, values, strict=True):
            setattr(result, name, value)
        result.pending_changes = PendingChanges(register_host_variables=layers)
        result.loop_results = None if items is None else list(map(_revive, items))
    return result


def revive_item(packed: bytes, context: Any) -> Any:
    context._record_result(result := _revive(pickle.loads(packed)))
    return result


def revive(packed: bytes, model: Prepared) -> tuple[Any, Any, list[Any]]:
    """Return the host's copy of the task, its result, and its changes to the inventory."""
    kept, *rest = pickle.loads(packed)
    task = model.instance()
    if not rest:
        return task, UnifiedTaskResult(is_module=False, _skipped=True), []
    task._delegate_to, task._delegate_facts, task._run_once, arguments, inventory_changes = rest
    if arguments is not None:
        task._args = arguments
    return task, _revive(kept), inventory_changes
