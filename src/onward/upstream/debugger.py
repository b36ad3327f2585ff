"""Ansible's interactive task debugger."""

import sys
from typing import Any

from ansible import constants as C
from ansible._internal._task import HostTaskResult

INTERRUPTED = 99


def is_wanted(task: Any, result: Any, always_on: bool) -> bool:
    mode = task._debugger
    if mode is None and not always_on:
        return False
    failed = result.failed and not (result.ignore_errors and C.TASK_DEBUGGER_IGNORE_ERRORS)
    triggers = {"always": True, "on_failed": failed, "on_unreachable": result.unreachable, "on_skipped": result.skipped}
    return mode != "never" and bool(triggers.get(mode) or (always_on and (failed or result.unreachable)))


def ask(host: Any, task: Any, variables: dict[str, Any], play_context: Any, result: Any) -> Any:
    """Let the user look around. Return the task to run again, with their edits, or None to go on."""
    from ansible.plugins.strategy import Debugger, NextAction

    choice = NextAction()
    debugger = Debugger(task, host, variables, play_context, HostTaskResult(host=host, task=task, utr=result), choice)
    debugger.cmdloop()
    if choice.result == NextAction.EXIT:
        sys.exit(INTERRUPTED)
    if choice.result == NextAction.CONTINUE:
        return None
    task.args = {name: value for name, value in task.args.items() if not name.startswith("_ansible_")}
    return task
