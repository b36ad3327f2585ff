"""Quick ways through functions that ansible-core calls for every task. Each leaves all but the usual case to it."""

import functools
import inspect
import sys
from collections.abc import Iterator
from typing import Any

from ansible.executor import module_common
from ansible.module_utils._internal import _json, _stack
from ansible.playbook import task as task_module
from ansible.vars import manager

from onward.upstream import hooks
from onward.upstream.keywords import clone


def _skip_absent_defaults() -> None:
    find = module_common._get_action_arg_defaults

    def get_action_arg_defaults(action: str, task: Any, templar: Any) -> Any:
        return find(action, task, templar) if any(task.module_defaults or ()) else {}

    module_common._get_action_arg_defaults = task_module._get_action_arg_defaults = get_action_arg_defaults


def _skip_absent_facts() -> None:
    clean = manager.clean_facts
    manager.clean_facts = lambda facts: clean(facts) if facts else {}


def _copy_running_task_alone() -> None:
    """`template` copies its task, which would copy every block and include around it."""
    copy_with_parents = task_module.Task.copy

    def copy_task(task: Any, *args: Any, **kwargs: Any) -> Any:
        if args or kwargs or not (task._squashed and task._finalized and hooks.current_job.get(None)):
            return copy_with_parents(task, *args, **kwargs)
        twin = clone(task)
        vars(twin).update({name: value.copy() for name, value in vars(task).items() if isinstance(value, dict | list)})
        return twin

    task_module.Task.copy = copy_task


def _walk_the_stack_without_sources() -> None:
    """To name who deprecated a value, ansible-core would read the source of every frame on the stack."""

    def iter_stack() -> Iterator[inspect.FrameInfo]:
        frame = sys._getframe(1)
        while frame:
            code = frame.f_code
            if "_skip_stackwalk" not in (*code.co_varnames, *code.co_cellvars, *code.co_names):
                yield inspect.FrameInfo(frame, code.co_filename, frame.f_lineno, code.co_name, None, None)
            frame = frame.f_back  # type: ignore[assignment]

    _stack.iter_stack = iter_stack


def install() -> None:
    _skip_absent_defaults()
    _skip_absent_facts()
    _copy_running_task_alone()
    _walk_the_stack_without_sources()
    _json.get_encoder_decoder = functools.cache(_json.get_encoder_decoder)
