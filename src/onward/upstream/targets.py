"""Works out where a task connects to and as whom, once for all tasks and hosts with the same settings.

Ansible does this in two stages, and so do we. The play context comes before `when`, which can read its
variables. The connection, with its shell and become plugins, comes after.
"""

import contextlib
import os
import tempfile
from dataclasses import dataclass
from typing import Any

from ansible import constants as C
from ansible.errors import AnsibleConnectionFailure, AnsibleError, AnsibleValueOmittedError
from ansible.module_utils.parsing.convert_bool import boolean
from ansible.playbook.play_context import PlayContext
from ansible.plugins import get_plugin_class
from ansible.plugins.loader import become_loader, connection_loader

from onward.upstream import connections, plugins
from onward.upstream.keywords import clone

type Vars = dict[str, Any]

ADDRESS_VARIABLES = C.MAGIC_VARIABLE_MAPPING["remote_addr"]
CONTEXT_VARIABLES = frozenset(name for names in C.MAGIC_VARIABLE_MAPPING.values() for name in names) - {
    *ADDRESS_VARIABLES
}
_SHARED_KEYWORDS = ("_become", "_become_user", "_become_method", "_become_flags", "_connection", "_remote_user")
CONTEXT_KEYWORDS = (*_SHARED_KEYWORDS, "_no_log", "_check_mode", "_diff")
CONNECTION_KEYWORDS = (*_SHARED_KEYWORDS, "_become_exe", "_port")
MAX_REMEMBERED = 2_000


@dataclass(frozen=True, slots=True)
class Context:
    play_context: Any
    variables: Vars  # Defaults for `ansible_host`, `ansible_user` and their like.
    signature: str  # Equal for contexts that differ in their address alone.
    error: AnsibleError | None = None  # It counts only if the task is not skipped.


class Targets:
    """The contexts and connections of one play."""

    def __init__(self, play: Any, passwords: dict[str, str | None]) -> None:
        self._lock_file = tempfile.TemporaryFile()  # noqa: SIM115  # Connection plugins may lock it during the play.
        self.play_context = PlayContext(play, passwords, self._lock_file.fileno())
        self._contexts: dict[tuple[Any, ...], Context] = {}
        self._connections: dict[tuple[Any, ...], tuple[Any, Any, Vars]] = plugins.cache({})
        self._option_variables: dict[tuple[Any, ...], frozenset[str]] = plugins.cache({})
        self._process_id = str(os.getpid())

    def close(self) -> None:
        self._lock_file.close()
        plugins.forget(self._connections, self._option_variables)

    def context(self, task: Any, host: Any, variables: Vars, templar: Any) -> Context:
        if task._delegate_to is not None:
            return self._new_context(task, host, variables, templar)
        try:
            values = {name: templar.template(variables[name]) for name in CONTEXT_VARIABLES & variables.keys()}
            key = (*(templar.template(vars(task)[name]) for name in CONTEXT_KEYWORDS), *values.items())
            address = next((templar.template(variables[n]) for n in ADDRESS_VARIABLES if n in variables), None)
            shared = self._contexts.get(key)
        except (AnsibleError, TypeError):
            return self._new_context(task, host, variables, templar)
        if shared is None:
            if (shared := self._new_context(task, host, variables | values, templar)).error:
                return shared
            _remember(self._contexts, key, shared)
        play_context = clone(shared.play_context)
        play_context._remote_addr = address = str(address) if address else host.address
        return Context(play_context, shared.variables | dict.fromkeys(ADDRESS_VARIABLES, address), shared.signature)

    def _new_context(self, task: Any, host: Any, variables: Vars, templar: Any) -> Context:
        play_context, defaults, failure = self.play_context.copy(), {}, None  # type: ignore[var-annotated]
        try:
            play_context = play_context.set_task_and_variable_override(task, variables, templar)
            play_context.post_validate(templar=templar)
            play_context.remote_addr = play_context.remote_addr or host.address
            play_context.update_vars(defaults)
        except AnsibleError as error:
            failure = error
        signature = repr([item for item in vars(play_context).items() if item[0] != "_remote_addr"])
        return Context(play_context, defaults, signature, failure)

    def connect(self, task: Any, context: Context, variables: Vars, templar: Any, previous: Any) -> tuple[Any, Vars]:
        """Return the task's connection, and more defaults for its variables. Nothing is contacted yet.

        `variables` and `templar` are those of the host that is connected to.
        """
        name = templar.template(variables.get("ansible_connection")) or task.connection
        play_context = context.play_context
        play_context._connection = name
        method = _become_method(task, variables, templar)
        known = self._option_variables.get((name, method, context.signature))
        if known is not None:
            values = _templated(known, variables, templar)
            key = (name, method, context.signature, repr(values), *(vars(task)[word] for word in CONNECTION_KEYWORDS))
            if shared := self._connections.get(key):
                return _copy_for(*shared, play_context, _address(variables, templar))

        connection = previous if _can_go_on(previous, name, play_context) else self._load(name, task, play_context)
        _configure(connection, method, task, play_context, variables, templar)
        defaults: Vars = {}
        connection.update_vars(defaults)
        if isinstance(connection, connections.ThroughAgent) and connection.can_use_agent:
            if known is None:
                self._option_variables[name, method, context.signature] = _option_variables(connection)
            else:
                _remember(self._connections, key, (connection, clone(play_context), defaults))
                return _copy_for(connection, play_context, defaults, play_context, _address(variables, templar))
        return connection, defaults

    def _load(self, name: str, task: Any, play_context: Any) -> Any:
        connection = connection_loader.get(
            name, play_context, new_stdin=None, task_uuid=task._uuid, ansible_playbook_pid=self._process_id
        )
        if not connection:
            raise AnsibleConnectionFailure(f"the connection plugin '{name}' was not found")
        return connections.with_agent(connection)


def _remember(cache: dict[tuple[Any, ...], Any], key: tuple[Any, ...], value: Any) -> None:
    if len(cache) >= MAX_REMEMBERED:
        cache.clear()
    cache[key] = value


def _become_method(task: Any, variables: Vars, templar: Any) -> str | None:
    wanted = variables.get("ansible_become")
    if not (task._become if wanted is None else boolean(templar.template(wanted))):
        return None
    method: str = templar.template(variables.get("ansible_become_method")) or task.become_method
    return method


def _templated(names: frozenset[str], variables: Vars, templar: Any) -> Vars:
    values = {}
    for name in sorted(names & variables.keys()):
        with contextlib.suppress(AnsibleValueOmittedError):
            values[name] = templar.template(variables[name])
    return values


def _address(variables: Vars, templar: Any) -> str:
    values = _templated(frozenset(ADDRESS_VARIABLES), variables, templar)
    names = (name for name in ADDRESS_VARIABLES if values.get(name) is not None)
    return str(next((values[name] for name in names), variables["inventory_hostname"]))


def _option_variables(connection: Any) -> frozenset[str]:
    found = filter(None, (connection, connection._shell, connection.become))
    names = {name for plugin in found for name in C.config.get_plugin_vars(plugin.plugin_type, plugin._load_name)}
    return frozenset(names - {"inventory_hostname", *ADDRESS_VARIABLES})


def _copy_for(shared: Any, configured: Any, defaults: Vars, play_context: Any, address: str) -> tuple[Any, Vars]:
    vars(play_context).update(vars(configured), _remote_addr=play_context._remote_addr)
    connection = clone(shared)
    connection._play_context, connection._shell, connection.staged = play_context, clone(shared._shell), {}
    connection.become = shared.become and clone(shared.become)
    if shared.transport == "ssh":
        connection._options = shared._options | {"host": address}
        connection.host = address
    return connection, defaults | {"ansible_host": address if shared.transport == "ssh" else play_context._remote_addr}


def _can_go_on(previous: Any, name: str, play_context: Any) -> bool:
    """Loop items share an open connection, as in Ansible."""
    if previous is None or isinstance(previous, connections.ThroughAgent) or not previous.connected:
        return False
    return bool(previous.matches_name([name]) and previous._play_context.remote_addr == play_context.remote_addr)


def _configure(
    connection: Any, method: str | None, task: Any, play_context: Any, variables: Vars, templar: Any
) -> None:
    connection._play_context = play_context
    become = become_loader.get(method) if method else None
    if method and not become:
        raise AnsibleError(
            f"Invalid become method specified, could not find matching plugin: '{method}'. "
            "Use `ansible-doc -t become -l` to list available plugins."
        )
    connection.set_become_plugin(become)
    if become:
        if getattr(become, "require_tty", False) and not getattr(connection, "has_tty", False):
            raise AnsibleError(
                f"The '{connection._load_name}' connection does not provide a TTY "
                f"which is required for the selected become plugin: {become.name}."
            )
        play_context.set_become_plugin(become.name)
    play_context.set_attributes_from_plugin(connection)

    keywords = task.dump_attrs() | {"timeout": play_context.timeout}
    keywords |= {name: value for name in ("password", "become_pass") if (value := getattr(play_context, name))}
    del keywords["retries"]  # The task's, which is not the connection option of that name.
    connection.set_options(task_keys=keywords, var_options=connection._resolve_option_variables(variables, templar))
    for kind, plugin in _companions(connection):
        names = frozenset(C.config.get_plugin_vars(kind, plugin._load_name))
        plugin.set_options(task_keys=keywords, var_options=_templated(names, variables, templar))
    if become:
        for option in ("become_user", "become_flags", "become_exe", "become_pass"):
            with contextlib.suppress(KeyError):
                setattr(play_context, option, become.get_option(option))
        play_context.prompt = become.prompt


def _companions(connection: Any) -> list[tuple[str, Any]]:
    """Return the plugins that work with this connection, each with its type."""
    found = [("shell", connection._shell), ("become", connection.become)]
    if (device := getattr(connection, "_sub_plugin", None)) and device.get("type") != "external":
        found.append((get_plugin_class(device.get("obj")), device.get("obj")))
    found.append(("connection", getattr(connection, "ssh_type_conn", None)))
    return [(kind, plugin) for kind, plugin in found if plugin is not None]


def delegation_summary(connection: Any, delegate: str) -> Vars:
    """Return what callbacks show of a delegated task's connection."""
    summary = {"ansible_delegated_host": delegate, "ansible_connection": connection._play_context.connection}
    for variable in ("ansible_host", "ansible_port", "ansible_user"):
        for option in C.config.get_plugin_options_from_var("connection", connection._load_name, variable):
            summary[variable] = connection.get_option(option)
    return summary
