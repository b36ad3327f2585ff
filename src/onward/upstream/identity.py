"""Names for plays, tasks, handlers and hosts that stay the same from run to run and from checkout to checkout."""

import os
from pathlib import Path
from typing import Any

from ansible._internal._task import POLYMORPHIC_RESULT_EXPRESSION

from onward.journal.debt import digest
from onward.upstream import plugins

PROJECT_MARKS = (".git", "ansible.cfg")
_KEPT_NAME = "_onward_name"


def playbook_name(play: Any) -> str:
    return os.path.basename(play._origin.path) if play._origin and play._origin.path else ""


def play_keys(plays: list[Any]) -> list[str]:
    """Plays of one file with the same name are told apart by their order."""
    names = [(playbook_name(play), str(play._ds.get("name") or play._ds.get("hosts"))) for play in plays]
    return [digest(*name, names[:index].count(name)) for index, name in enumerate(names)]


def _owner(task: Any, play_key: str) -> list[str]:
    return ["role", task._role.get_name()] if task._role else ["play", play_key]


def written_name(task: Any) -> str:
    """Return the task's name before templating, which could put a secret or this run's values in it."""
    source = task.get_ds()
    return str((isinstance(source, dict) and source.get("name")) or "")


def task_key(task: Any, play_key: str) -> str:
    file = os.path.basename(task._origin.path) if task._origin and task._origin.path else ""
    return digest(_owner(task, play_key), file, written_name(task) or [task.action, sorted(task.args)])


def keep_name(handler: Any) -> None:
    """A host's variables are about to go into the handler's name, where later batches would find them."""
    vars(handler).setdefault(_KEPT_NAME, handler.name)


def handler_key(handler: Any, play_key: str) -> str:
    name = vars(handler).get(_KEPT_NAME, handler.name)
    return digest(_owner(handler, play_key), name or [handler.action, sorted(handler.args), handler.listen])


def registered_name(task: Any) -> str:
    """Return the variable that holds the task's whole result, if there is one."""
    names = (name for name, expression in (task.register or {}).items() if expression is POLYMORPHIC_RESULT_EXPRESSION)
    return str(next(names, ""))


def works_elsewhere(task: Any) -> bool:
    """Return whether a task, its keywords inherited, acts on another machine than its host."""
    return task.delegate_to is not None or is_local(task.connection)


def is_local(connection: object) -> bool:
    return str(connection).rpartition(".")[2] == "local"


def host_key(host: Any, variables: dict[str, Any], playbook_folder: str) -> str:
    """Tell `web1` of staging from `web1` of production: by its inventory and its address."""
    source = host.vars.get("inventory_file")
    address = [variables.get(name) for name in ("ansible_host", "ansible_ssh_host", "ansible_port")]
    return digest(host.name, _within_project(source, playbook_folder) if source and "," not in source else "", address)


_sources: dict[tuple[str, str], str] = plugins.cache({})


def _within_project(source: str, playbook_folder: str) -> str:
    if (source, playbook_folder) not in _sources:
        path, playbooks = Path(source), Path(playbook_folder)
        shared = [folder for folder in path.parents if playbooks.is_relative_to(folder)]
        marked = (folder for folder in shared if any((folder / mark).exists() for mark in PROJECT_MARKS))
        root = next(marked, playbooks if playbooks in shared else Path.cwd() if Path.cwd() in shared else None)
        _sources[source, playbook_folder] = str(path.relative_to(root) if root else path)
    return _sources[source, playbook_folder]
