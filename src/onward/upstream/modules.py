"""Sends an action's module calls to the agent, in place of an AnsiballZ payload and a new interpreter for each."""

import functools
import json
import os
import re
import shlex
from pathlib import Path
from typing import Any

from ansible import constants as C
from ansible._internal._ansiballz._builder import ExtensionManager
from ansible._internal._templating._engine import TemplateOptions
from ansible.errors import AnsibleError
from ansible.executor import module_common
from ansible.executor.interpreter_discovery import InterpreterDiscoveryRequiredError, discover_interpreter
from ansible.module_utils.common.json import Direction, get_module_encoder
from ansible.module_utils.common.text.converters import to_text
from ansible.plugins.action import ActionBase
from ansible.plugins.loader import module_loader
from ansible.utils.display import Display

from onward.transport.pool import ModuleCall
from onward.upstream import bundles, connections, plugins, secrets
from onward.upstream.connections import STAGING_PREFIX, NoAgent, ThroughAgent
from onward.upstream.quick import copying
from onward.upstream.routes import PluginRoute

type Vars = dict[str, Any]

# These write to their temporary folder only to hand files to the next module.
STAGING_ACTIONS = frozenset({"copy", "template"})
READ_ONLY = frozenset("async_status find getent package_facts ping service_facts setup slurp stat".split())
# These cannot remove or change an account, so other users' agents may stay up while they run.
LEAVE_ACCOUNTS_ALONE = READ_ONLY | frozenset(
    "blockinfile copy file get_url git lineinfile replace service systemd systemd_service uri wait_for".split()
)
# Python reads these as it starts, so a task that sets one gets an agent started with it. An invalid name goes
# there too, to fail in the shell as it does in Ansible.
READ_AT_START = re.compile(r"(PYTHON|LD_|DYLD_|LC_|OPENSSL_).*|LANG|LANGUAGE|TZ|HOME|.*\W.*|\d.*|", re.DOTALL)

display = Display()

_upstream_execute_module = ActionBase._execute_module
_upstream_make_tmp_path = ActionBase._make_tmp_path
_upstream_fixup_perms = ActionBase._fixup_perms2


def _execute_module(
    action: Any,
    module_name: str | None = None,
    module_args: Vars | None = None,
    tmp: str | None = None,
    task_vars: Vars | None = None,
    persist_files: bool = False,
    delete_remote_tmp: bool | None = None,
    wrap_async: bool = False,
    ignore_unknown_opts: bool = False,
) -> Any:
    connection, task = action._connection, action._task
    arguments = task.args if module_args is None else module_args
    if isinstance(connection, ThroughAgent):
        try:
            is_plain_call = bool(wrap_async) == bool(task.async_val) and not tmp and delete_remote_tmp is None
            if connection.can_use_agent and is_plain_call:
                return _in_agent(action, module_name or task.action, arguments, task_vars or {}, ignore_unknown_opts)
        except NoAgent:
            pass
        if copying.expectation_of(action):
            raise copying.Unexpected(None)
        _unstage(action, arguments)
    return _upstream_execute_module(
        action,
        module_name,
        arguments,
        tmp,
        task_vars,
        persist_files,
        delete_remote_tmp,
        wrap_async,
        ignore_unknown_opts,
    )


def _in_agent(action: Any, name: str, arguments: Vars, variables: Vars, ignore_unknown: bool) -> Any:
    connection, task = action._connection, action._task
    path = module_loader.find_plugin_with_context(name, "", collection_list=task.collections).plugin_resolved_path
    module = path and bundles.module(name, path)
    host_variables = variables["ansible_delegated_vars"][task.delegate_to] if task.delegate_to else variables
    if not module or ExtensionManager.create(host_variables).extension_names:
        raise NoAgent
    if task.async_val and (connection._shell.tmpdir or not _has_builtin_async_wrapper()):
        raise NoAgent  # The job would have to remove the action's files, or is started in the user's own way.
    python = _interpreter(action, module.interpreter, variables, host_variables)
    display.vvv(f"Using module file {path}")
    display.vvv(f"RUN {module.name} WITH {python}", host=connection._play_context.remote_addr)

    action._update_module_args(name, arguments, variables, ignore_unknown_opts=ignore_unknown)
    staging = _staging_token(connection)
    if staging:
        staging = arguments["_ansible_tmpdir"] = staging if name.endswith(".copy") or connection.staged else None
    try:
        encoder = get_module_encoder(module.profile, Direction.CONTROLLER_TO_MODULE)
        parameters = json.dumps({"ANSIBLE_MODULE_ARGS": arguments}, cls=encoder)
    except TypeError as error:
        raise AnsibleError(f"Failed to serialize arguments for the {name!r} module.") from error

    python_command, environment = _split_environment(action, python)
    route = PluginRoute.of(connection, connection.become if connection.becomes else None, python_command)
    open_files = C.config.get_config_value("PYTHON_MODULE_RLIMIT_NOFILE", variables=host_variables)
    if not isinstance(open_files, int):
        open_files = int(action._templar._engine.template(open_files, options=TemplateOptions(value_for_omit=0)))
    request = {
        "op": "module",
        "module": module.name,
        "bundle": module.bundle.digest,
        "overrides_core": module.overrides_core,
        "preload": module.preload,
        "reusable": module.reusable and not open_files,
        "loader": {"profile": module.profile, "extensions": {}, **secrets.for_module(parameters)},
        "rlimit_nofile": open_files,
        "environment": environment,
        "cwd": _folder(action),
        "staging": staging,
        "result_is_read": _is_result_read(task),
        "expects": copying.expectation_of(action),
    }
    if task.async_val:
        environment["ANSIBLE_ASYNC_DIR"] = str(action.get_shell_option("async_dir", default="~/.ansible_async"))
        request |= {"async_seconds": task.async_val, "reusable": False}
    core_name = module.name.removeprefix("ansible.modules.")
    effects = (core_name not in READ_ONLY, core_name not in LEAVE_ACCOUNTS_ALONE)
    call = ModuleCall(request, parameters.encode(), module.bundle, connection.staged, *effects)
    on_own_host = connections.keeps_ledger(connection) and not task.delegate_to
    answer = connection.ask_agent(route, lambda desk: desk.run_module(route, call, on_own_host))
    connections.release(connection.staged)
    if request["expects"] and answer[0].get("refused"):
        raise copying.Unexpected(answer[0].get("found"))
    if task.async_val and answer[0].get("refused"):
        raise NoAgent
    action._used_interpreter = f"#!{python}"
    return _result(action, module.profile, *connections.split_output(answer))


def _has_builtin_async_wrapper() -> bool:
    path: str = module_loader.find_plugin_with_context("ansible.legacy.async_wrapper").plugin_resolved_path
    return path.startswith(plugins.CORE_FOLDER)


def _is_result_read(task: Any) -> bool:
    return bool(task.register or task.changed_when or task.failed_when or task.until or task.loop_control.break_when)


def _result(action: Any, profile: str, status: int, stdout: bytes, stderr: bytes) -> Any:
    output = {"rc": status} | {
        name: to_text(data, errors="surrogate_then_replace") for name, data in (("stdout", stdout), ("stderr", stderr))
    }
    result = action._parse_returned_data(output, profile)
    if result.suppress_tmpdir_delete:
        action._cleanup_remote_tmp = False
    result.remove_internal_keys()
    if action._task.async_val:
        result.changed = True
    if action._discovered_interpreter_key:
        result.set_fact(action._discovered_interpreter_key, action._discovered_interpreter)
    return result.as_result_dict(for_round_trip=True)


def _folder(action: Any) -> str | None:
    if action._connection.transport == "local":
        action._connection.cwd = os.path.abspath(action._loader.get_basedir())
    folder: str | None = action._connection.folder
    return folder


def _split_environment(action: Any, python: str) -> tuple[str, dict[str, str]]:
    """Return the command that starts the task's interpreter, and the variables that can be set after it."""
    environment: Vars = {}
    if any(action._task.environment):
        action._compute_environment_string(environment)
    early = {
        name: value
        for name, value in environment.items()
        if READ_AT_START.fullmatch(name) or (name == "PATH" and not python.startswith("/"))
    }
    late = {name: str(value) for name, value in environment.items() if name not in early}
    return f"{action._connection._shell.env_prefix(**early)} {shlex.quote(python)}".lstrip(), late


def _configured_interpreter(wanted: str, variables: Vars, templar: Any) -> str:
    interpreter: str = module_common._get_shebang(wanted, variables, templar)[1]
    return interpreter


def _interpreter(action: Any, wanted: str, variables: Vars, host_variables: Vars) -> str:
    try:
        return _configured_interpreter(wanted, host_variables, action._templar)
    except InterpreterDiscoveryRequiredError as needed:
        kind, mode = needed.interpreter_name, needed.discovery_mode
    found: str = discover_interpreter(action, kind, mode, host_variables)
    fact = f"discovered_interpreter_{kind}"
    action._discovered_interpreter = host_variables["ansible_facts"][fact] = found
    if not action._task.delegate_to or action._task.delegate_facts:
        action._discovered_interpreter_key = fact
        variables["ansible_facts"][fact] = found
    return found


def offer_login_python(connection: Any, host_variables: Vars, templar: Any) -> None:
    """Let the connection use an agent for its shell commands and files too, once the interpreter is known."""

    def login_python() -> str | None:
        try:
            return shlex.quote(_configured_interpreter("/usr/bin/python", host_variables, templar))
        except (InterpreterDiscoveryRequiredError, AnsibleError):
            return None

    if isinstance(connection, ThroughAgent):
        connection.login_python = login_python


def _staging_token(connection: Any) -> str | None:
    folder = connection._shell.tmpdir
    return folder if folder and folder.startswith(STAGING_PREFIX) else None


@functools.wraps(_upstream_make_tmp_path)
def _make_tmp_path(action: Any, remote_user: str | None = None) -> Any:
    connection = action._connection
    stages = isinstance(connection, ThroughAgent) and plugins.builtin_name(action) in STAGING_ACTIONS
    if stages and connection.can_use_agent and not getattr(action, "_needs_real_folder", False):
        connection._shell.tmpdir = STAGING_PREFIX + os.urandom(12).hex()
        return connection._shell.tmpdir
    return _upstream_make_tmp_path(action, remote_user)


@functools.wraps(_upstream_fixup_perms)
def _fixup_perms2(action: Any, remote_paths: Any, remote_user: str | None = None, execute: bool = True) -> Any:
    if _staging_token(action._connection):
        return remote_paths  # The agent that runs the module writes them, so they are that user's already.
    return _upstream_fixup_perms(action, remote_paths, remote_user, execute)


def _unstage(action: Any, arguments: Vars) -> None:
    """No agent will run this module after all: give it a real temporary folder, with the staged files in it."""
    connection = action._connection
    action._needs_real_folder = True
    if not (token := _staging_token(connection)):
        return
    folder = _upstream_make_tmp_path(action)
    for name, content in connection.staged.items():
        path = connection._shell.join_path(folder, name)
        action._transfer_file(str(content), path) if isinstance(content, Path) else action._transfer_data(path, content)
        action._fixup_perms2((folder, path))
    connections.release(connection.staged)
    arguments.update({key: value.replace(token, folder) for key, value in arguments.items() if key == "src"})


def install() -> None:
    ActionBase._execute_module = _execute_module
    ActionBase._make_tmp_path = _make_tmp_path
    ActionBase._fixup_perms2 = _fixup_perms2
