"""Quick ways through functions that ansible-core calls for every task. Each leaves all but the usual case to it."""

import copy
import dataclasses
import functools
import inspect
import operator
import sys
from collections.abc import Iterator
from typing import Any

from ansible._internal._templating import _lazy_containers
from ansible.executor import module_common
from ansible.module_utils._internal import _datatag, _json, _stack
from ansible.module_utils.common.sentinel import Sentinel
from ansible.playbook import attribute
from ansible.playbook import task as task_module
from ansible.utils import vars as variable_utils
from ansible.vars import manager

from onward.upstream import hooks
from onward.upstream.keywords import clone

LONG_LIST, LONG_LISTS_KEPT = 100, 32

_NATIVE = frozenset({str, int, float, bool, type(None)})
_UNTAGGED = {_datatag._AnsibleTaggedStr: str, _datatag._AnsibleTaggedInt: int, _datatag._AnsibleTaggedFloat: float}
_DICTS = (dict, _datatag._AnsibleTaggedDict)
_LISTS = (list, _datatag._AnsibleTaggedList)


def _untag_plain_data_directly() -> None:
    """Every result goes through this on its way to a callback."""
    transform = variable_utils.transform_to_native_types

    def transform_to_native_types(value: Any, redact: bool = True) -> Any:
        def native(value: Any) -> Any:
            if (kind := type(value)) in _NATIVE:
                return value
            if kind in _DICTS:
                return {key if type(key) is str else native(key): native(each) for key, each in value.items()}
            if kind in _LISTS:
                return [each if type(each) is str else native(each) for each in value]
            return _UNTAGGED[kind](value) if kind in _UNTAGGED else transform(value, redact)

        return native(value)

    variable_utils.transform_to_native_types = transform_to_native_types


def _copy_tagged_data_directly() -> None:
    """`deepcopy` would pickle each tagged value and its tags, though texts, numbers and tags never change."""

    def copy_container(original: Any, memo: dict[int, Any]) -> Any:
        twin = memo[id(original)] = type(original)()
        twin._ansible_tags_mapping = original._ansible_tags_mapping
        if isinstance(original, dict):
            twin.update((copy.deepcopy(key, memo), copy.deepcopy(each, memo)) for key, each in original.items())
        else:
            twin.extend(copy.deepcopy(each, memo) for each in original)
        return twin

    for kind in _UNTAGGED:
        kind.__copy__ = kind.__deepcopy__ = lambda value, memo=None: value
    vars(copy)["_deepcopy_dispatch"].update(dict.fromkeys((_DICTS[1], _LISTS[1]), copy_container))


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


def _wrap_long_lists_once() -> None:
    """Each use of `groups.all` wraps every name in it, which for all hosts takes time in the square of their number."""
    lazy_list = _lazy_containers._AnsibleLazyTemplateList
    wrap = lazy_list._lazy_values
    wrapped: dict[int, tuple[list[Any], list[Any]]] = {}

    def lazy_values(values: list[Any], options: Any) -> Any:
        source = wrap(values, options)
        if type(values) is not list or len(values) < LONG_LIST or not isinstance(values[0], str):
            return source
        before, wrappers = wrapped.get(id(values), ([], []))
        if len(before) != len(values) or not all(map(operator.is_, before, values)):
            if len(wrapped) >= LONG_LISTS_KEPT:
                del wrapped[next(iter(wrapped))]
            wrapped[id(values)] = before, wrappers = values.copy(), list(source.source)
        return dataclasses.replace(source, source=wrappers)

    lazy_list._lazy_values = staticmethod(lazy_values)


def _read_settled_keywords_directly(kind: Any) -> None:
    """A running task's keywords are read about a hundred times."""
    get = kind.__get__
    stored_names: dict[str, str] = {}

    def get_keyword(keyword: Any, owner: Any, owner_type: Any = None) -> Any:
        if owner is not None and (own := owner.__dict__).get("_squashed"):
            stored = stored_names.get(keyword.name) or stored_names.setdefault(keyword.name, f"_{keyword.name}")
            if (value := own.get(stored, Sentinel)) is not Sentinel:
                return value
        return get(keyword, owner, owner_type)

    kind.__get__ = get_keyword


def install() -> None:
    _untag_plain_data_directly()
    _copy_tagged_data_directly()
    _skip_absent_defaults()
    _skip_absent_facts()
    _copy_running_task_alone()
    _walk_the_stack_without_sources()
    _wrap_long_lists_once()
    _read_settled_keywords_directly(attribute.Attribute)
    _read_settled_keywords_directly(attribute.FieldAttribute)
    _json.get_encoder_decoder = functools.cache(_json.get_encoder_decoder)
