"""Finds and creates the action plugin that carries out a task."""

import sys
from typing import Any

from ansible import constants as C
from ansible._internal._datatag import _utils
from ansible._internal._datatag._tags import TrustedAsTemplate
from ansible._internal._task import CurrentTask, TaskContext
from ansible._internal._templating._jinja_plugins import _DirectCall, _invoke_lookup
from ansible.errors import AnsibleError
from ansible.playbook.task import Task
from ansible.plugins import loader
from ansible.plugins.loader import action_loader, module_loader
from ansible.template import Templar
from ansible.utils.display import Display

from onward.upstream import hooks, modules, plugins, secrets
from onward.upstream.connections import ThroughAgent, keeps_ledger
from onward.upstream.keywords import Prepared

type Vars = dict[str, Any]

NORMAL = "ansible.legacy.normal"
ON_CONTROLLER = frozenset({"fetch", "pause"})  # They ask for a connection, but change nothing through it.
OFTEN_SETTLED = frozenset("apt blockinfile copy file lineinfile package replace stat template".split())
ONLY_COMPUTE = frozenset("assert debug fail include_tasks set_fact".split())
_CALL_LOOKUP = TrustedAsTemplate().tag("invoke_lookup()")

_plugin_names: dict[tuple[str, ...], str] = plugins.cache({})


class _Inventory:
    """What `add_host` and `group_by` call."""

    def add_host(self, host: Any) -> bool:
        return hooks.current_job.get().desk.add_host(host)

    def add_group(self, host_name: str, group: Any) -> bool:
        return hooks.current_job.get().desk.add_group(host_name, group)


def task_context(task: Any, variables: Vars, host_name: str) -> Any:
    """Return the context in which ansible-core's plugins expect one task on one host to run."""
    variables["_task"] = CurrentTask()
    search_path = task.get_search_path()
    if (basedir := task._loader.get_basedir()) not in search_path:
        search_path.append(basedir)
    variables["ansible_search_path"] = search_path
    context = TaskContext(
        _task=task, _base_task_vars=variables, _active_task_vars=variables, _host_name=host_name,
        **secrets.for_task_context(),
    )  # fmt: skip
    context.inventory_rpc_client = _Inventory()
    return context


def set_task(context: Any, task: Any) -> None:
    context._task = task


def set_loop_items(context: Any, items: list[Any]) -> None:
    context._loop_items = items


def lookup_items(task: Any, templar: Any) -> Any:
    """Return the items of a `with_*` loop."""
    terms = task.loop
    if isinstance(terms, str):
        terms = templar.resolve_to_container(_utils.str_problematic_strip(terms))

    @_DirectCall.mark
    def invoke_lookup() -> Any:
        return _invoke_lookup(
            plugin_name=task.loop_with,
            lookup_terms=terms if isinstance(terms, list) else [terms],
            lookup_kwargs={"wantlist": True},
            invoked_as_with=True,
        )

    # The lookup must run inside a template, where its terms are evaluated lazily.
    return templar.evaluate_expression(_CALL_LOOKUP, local_variables={"invoke_lookup": invoke_lookup})


def include_kind(task: Any) -> str | None:
    action = task._action
    return "tasks" if action in C._ACTION_INCLUDE_TASKS else "role" if action in C._ACTION_INCLUDE_ROLE else None


def _plugin_name(task: Any) -> str:
    key = (task._action, *(task._collections or ()))
    if key not in _plugin_names:
        _plugin_names[key] = _find_plugin_name(task.action, task.collections)
    return _plugin_names[key]


def _find_plugin_name(action: str, collections: list[str] | None) -> str:
    module = module_loader.find_plugin_with_context(action, collection_list=collections)
    if module.resolved and module.action_plugin:
        return str(module.action_plugin)
    collection, dot, name = action.rpartition(".")
    platform = name.split("_")[0]  # A network platform's modules share one action.
    candidates = [action, collection + dot + platform] if platform in C.NETWORK_GROUP_MODULES else [action]
    return next((each for each in candidates if action_loader.has_plugin(each, collection_list=collections)), NORMAL)


def _collections(name: str, task: Any) -> Any:
    return None if name == NORMAL else task._collections


def _plugin_class(task: Any) -> Any:
    name = _plugin_name(task)
    return action_loader.get(name, class_only=True, collection_list=_collections(name, task))


def acts_on_host(task: Any) -> bool:
    """Return False for an action, such as `debug`, that never changes anything through a connection."""
    plugin = _plugin_class(task) if task.action not in C._ACTION_META else None
    return bool(plugin and plugin._requires_connection and plugins.builtin_name(plugin) not in ON_CONTROLLER)


def _is_builtin_among(task: Any, names: frozenset[str]) -> bool:
    name = task.action.removeprefix("ansible.builtin.").removeprefix("ansible.legacy.")
    return name in names and bool((plugin := _plugin_class(task)) and plugins.builtin_name(plugin))


def may_be_scouted(task: Any) -> bool:
    """Return whether an agent can often prove that this task has nothing to do."""
    return _is_builtin_among(task, OFTEN_SETTLED)


def only_computes(prepared: Prepared) -> bool:
    """Return whether a task only works out a result from its host's variables, at once."""
    task = prepared.resolved
    has_more = task.notify or task.delegate_to or task.until or task.retries or task.timeout or task.debugger
    return not (has_more or task.loop_control.pause or prepared.varies("loop_control")) and _is_builtin_among(
        task, ONLY_COMPUTE
    )


def declare_intent(task: Any, connection: Any) -> None:
    """Tell the ledger what the task notifies, and whether its changes are made on its own host."""
    if (plugin := _plugin_class(task)) is None:
        return
    belongs_on_host = acts_on_host(task) and not task.delegate_to and keeps_ledger(connection)
    hooks.current_job.get().desk.declare_intent(task.notify, belongs_on_host, plugins.builtin_name(plugin) is None)


def prepare_connection(task: Any, connection: Any, host_variables: Vars, templar: Any) -> None:
    """Get the connection ready for this task's action."""
    task._connection = connection.ansible_name
    if isinstance(connection, ThroughAgent):
        modules.offer_login_python(connection, host_variables, _public(templar))
        return
    if "ansible_network_os" in host_variables and getattr(connection, "_remote_is_local", False):
        host_variables.setdefault("ansible_python_interpreter", sys.executable)
    if getattr(_plugin_class(task), "_requires_connection", True):
        hooks.isolate()
        hooks.current_job.get().desk.before_direct_call(None, False)
        if connection.force_persistence or (connection.supports_persistence and C.USE_PERSISTENT_CONNECTIONS):
            _start_persistent(task, connection)


def _start_persistent(task: Any, connection: Any) -> None:
    from ansible.executor.task_executor import start_connection

    play_context = connection._play_context
    play_context.timeout = connection.get_option("persistent_command_timeout")
    connection._socket_path = start_connection(play_context, connection.get_options(), task._uuid)
    Display().vvvv(f"local domain socket path is {connection._socket_path}", host=play_context.remote_addr)
    hooks.current_job.get().desk.close_with_play(connection._socket_path)


def close_persistent(socket_path: str) -> None:
    from ansible.module_utils.connection import Connection, ConnectionError

    try:
        Connection(socket_path).reset()
    except ConnectionError as error:
        Display().debug(f"a persistent connection did not close: {error}")


def _public(templar: Any) -> Any:
    public = object.__new__(Templar)
    public._engine = type(templar)(templar._loader, templar.available_variables)
    public._overrides = _DEFAULT_OVERRIDES
    return public


_DEFAULT_OVERRIDES = Templar()._overrides


def create(task: Any, connection: Any, templar: Any) -> Any:
    name = _plugin_name(task)
    action = action_loader.get(
        name,
        task=task,
        connection=connection,
        play_context=connection._play_context,
        loader=templar._loader,
        templar=_public(templar),
        shared_loader_obj=loader,
        collection_list=_collections(name, task),
    )
    if not action:
        raise AnsibleError(f"the handler '{name}' was not found")
    return action


def async_status_task(task: Any, arguments: Vars) -> Any:
    """Return the task that asks about an async task's job."""
    keywords = {name: getattr(task, name) for name in ("check_mode", "environment", "delegate_to")}
    status = Task.load({"action": "async_status", "args": arguments, **keywords}, loader=task._loader)
    status.squash()
    status.connection, status.collections = task.connection, ["ansible.legacy"]
    return status
