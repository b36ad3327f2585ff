"""A task's keywords, inherited and validated once for all hosts."""

import copy
import functools
import os
from typing import Any

from ansible import constants as C
from ansible.errors import AnsibleError, AnsibleParserError, AnsibleUndefinedVariable, AnsibleValueOmittedError
from ansible.module_utils.common.sentinel import Sentinel
from ansible.playbook.attribute import FieldAttribute
from ansible.playbook.block import Block
from ansible.playbook.handler import Handler
from ansible.playbook.task import Task
from ansible.playbook.task_include import TaskInclude
from ansible.plugins.loader import action_loader

from onward.upstream.plugins import CORE_FOLDER
from onward.upstream.quick.attributes import stored_names
from onward.upstream.quick.templating import is_constant

# Validation leaves the templates in these as they are; they are evaluated when they are needed.
EVALUATED_LATER = frozenset("when changed_when failed_when until loop module_defaults vars".split())
BYPASS_HOST_LOOP = frozenset({"add_host.py", "pause.py"})
BOOKKEEPING = frozenset("uuid finalized squashed _resolved_action async_val loop_with".split())


def clone[T](original: T) -> T:
    """Copy an object's attributes, without the cost of ansible-core's own `copy` methods."""
    twin = object.__new__(type(original))
    twin.__dict__.update(original.__dict__)
    return twin


def _inherited(task: Any) -> dict[str, Any]:
    """Return the keywords that a task of this block gets if it does not set them. Its siblings share the work."""
    known = vars(task._parent).setdefault("_onward_inherited", {}) if task._parent else {}
    if type(task) not in known:
        blank = object.__new__(type(task))
        vars(blank).update(_parent=task._parent, _role=task._role)
        names = (name for name, field in task.fattributes.items() if isinstance(field, FieldAttribute))
        known[type(task)] = {name: getattr(blank, name) for name in names}
    return known[type(task)]  # type: ignore[no-any-return]


def _needs_no_validation(task: Any, name: str) -> bool:
    """Most keywords of most tasks are unset, or a plain switch or number."""
    value, field = vars(task).get(f"_{name}"), task.fattributes[name]
    is_ready = (value is None and not field.required) or type(value).__name__ == field.isa in ("bool", "int")
    return is_ready and not _has_own_validation(task.__class__, name)


@functools.cache
def _has_own_validation(kind: type, name: str) -> bool:
    return hasattr(kind, f"_post_validate_{name}")


class Prepared:
    """One task of the program. Hosts get copies, in which only the templated keywords are validated again."""

    def __init__(self, task: Any) -> None:
        self.task = task  # As parsed. Callbacks get it when the task starts.
        self._fixed: dict[str, Any] | None = None

    @property
    def name(self) -> str:
        return self.task.name or ""

    @property
    def role_name(self) -> str:
        return str(self.task._role.get_name()) if self.task._role else ""

    @property
    def is_handler(self) -> bool:
        return isinstance(self.task, Handler)

    @property
    def is_include(self) -> bool:
        return isinstance(self.task, TaskInclude)

    @property
    def meta_action(self) -> str | None:
        """The argument of a `meta` task, or None for any other."""
        return str(self.task._get_meta()) if self.task.action in C._ACTION_META else None

    @functools.cached_property
    def resolved(self) -> Any:
        """The task with every inherited keyword filled in."""
        resolved = clone(self.task)
        if not (resolved._squashed or resolved._finalized):
            own, inherited = vars(resolved), _inherited(self.task)
            for stored, name in stored_names(resolved.__class__).items():
                if name not in inherited or own.get(stored, Sentinel) is not Sentinel:
                    own[stored] = getattr(resolved, name)
                else:
                    own[stored] = copy.copy(value) if isinstance(value := inherited[name], list) else value
        resolved._squashed = True
        return resolved

    def render_name(self, templar: Any) -> None:
        """As in Ansible, the first host's variables give the name for all."""
        if not is_constant(self.task.name):
            self.task.post_validate_attribute("name", templar=templar)
        self.resolved.name = self.task.name

    def set_run_once(self, run_once: Any) -> None:
        self.task.run_once = self.resolved.run_once = run_once

    def bypasses_host_loop(self, templar: Any) -> bool:
        try:
            action = templar.template(self.task.action)
        except AnsibleValueOmittedError:
            raise AnsibleParserError("Omit is not valid for the `action` keyword.", obj=self.task.action) from None
        except AnsibleUndefinedVariable:
            return False  # It may depend on the loop item.
        path = action_loader.find_plugin(action, collection_list=self.resolved.collections) if action else None
        if path and path.startswith(CORE_FOLDER):  # Some are slow to import, and the task may be skipped.
            return os.path.basename(path) in BYPASS_HOST_LOOP
        plugin = action_loader.get(action, class_only=True, collection_list=self.resolved.collections)
        return bool(plugin and plugin.BYPASS_HOST_LOOP)

    def throttle(self, templar: Any) -> int:
        try:
            return int(templar.template(self.resolved.throttle))
        except Exception as error:
            raise AnsibleError("Failed to convert the throttle value to an integer.", obj=self.task.throttle) from error

    def varies(self, keyword: str) -> bool:
        return keyword in self._templated

    def instance(self) -> Any:
        """Return the copy for one host."""
        task = clone(self.resolved)
        if "loop_control" in self._templated:
            task._loop_control = clone(task._loop_control)
        return task

    def validate_loop_control(self, task: Any, templar: Any) -> None:
        if "loop_control" in self._templated or self._fixed is None:
            task.loop_control.post_validate(templar=templar)

    def finalize(self, task: Any, templar: Any) -> None:
        """Template and validate the keywords of one host's copy."""
        for block in self._blocks_with_templated_names:
            block.post_validate_attribute("name", templar=templar)
        task._args = task._args.copy()
        if self._fixed is None:
            names = list(task.fattributes)
        else:
            names = self._templated
            task.__dict__.update(self._fixed)
        for name in names:
            if self._fixed is None and _needs_no_validation(task, name):
                continue
            if (value := task.post_validate_attribute(name, templar=templar)) is not Sentinel:
                setattr(task, name, value)
        if self._fixed is None:
            varying = {*self._templated, "name", "run_once"}
            self._fixed = {f"_{name}": getattr(task, f"_{name}") for name in names if name not in varying}
            if "async_val" in varying:
                self._fixed.pop("_async", None)
        task._environment = list(task._environment or ())  # An async task appends to it.
        task._finalized = True

    @functools.cached_property
    def _templated(self) -> list[str]:
        task = self.resolved
        control = task.loop_control
        values = {name: getattr(task, name) for name in task.fattributes if name not in EVALUATED_LATER}
        values["loop_control"] = [getattr(control, name) for name in control.fattributes if name != "label"]
        return [name for name, value in values.items() if name == "args" or not is_constant(value)]

    @functools.cached_property
    def _blocks_with_templated_names(self) -> list[Any]:
        blocks, parent = [], self.task._parent
        while parent:
            if isinstance(parent, Block) and not is_constant(parent.name):
                blocks.append(parent)
            parent = parent._parent
        return blocks


def with_connection_of(model: Any, action: str) -> Any:
    """Return a bare task that connects as the model would, to its own host."""
    task = Task(block=model._parent, role=model._role)
    task._loader, task._origin = model._loader, model._origin
    for name in ("connection", "port", "remote_user", "vars", "become_method", "become_exe", "become_flags"):
        setattr(task, name, getattr(model, name))
    task.squash()
    task.action, task.when, task.environment, task.module_defaults = action, [], [], []
    task.delegate_to = task.notify = task.debugger = task.become_user = None
    task.become, task.timeout = False, 0
    return task


def first_false(task: Any, conditions: list[Any], variables: dict[str, Any]) -> tuple[Any] | None:
    """Return the first condition that does not hold, in a tuple since it may be False itself, or None."""
    holds, condition = task._resolve_conditional_with_item(conditions, variables)
    return None if holds else (condition,)


def as_written(task: Any) -> dict[str, Any]:
    """Return the value of `ansible_failed_task`."""
    keywords = {name: value for name, value in task.dump_attrs().items() if name not in BOOKKEEPING}
    keywords["args"] = {name: value for name, value in keywords["args"].items() if not name.startswith("_ansible_")}
    return keywords
