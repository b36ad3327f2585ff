"""The callback plugin through which `onward compare` hears each result, under either engine."""

import json
import os
import sys
from collections.abc import Iterator
from typing import Any

from ansible.playbook.block import Block
from ansible.plugins.callback import CallbackBase

RECORD = "ONWARD_RECORD"  # The file to append to.
REFUSES = "ONWARD_RECORD_REFUSES"  # If set, a task that would run for real ends the run before it starts.


def _tasks(blocks: list[Any]) -> Iterator[Any]:
    for each in blocks:
        yield from _tasks([*each.block, *each.rescue, *each.always]) if isinstance(each, Block) else [each]


def _is_selected(task: Any, play: Any) -> bool:
    return "{" in str(task.tags) or bool(task.evaluate_tags(play.only_tags, play.skip_tags, {}))


def _may_run_for_real(task: Any) -> bool:
    return str(task.check_mode).lower() not in ("true", "yes", "on", "1") and not task.implicit


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "onward_recorder"

    def __init__(self) -> None:
        super().__init__()
        # A playbook may start another engine, which must not write here.
        self._path, self._refuses = os.environ.pop(RECORD, None), os.environ.pop(REFUSES, None)
        self.disabled = self._path is None

    def _write(self, **entry: Any) -> None:
        with open(str(self._path), "a") as file:
            print(json.dumps(entry, default=str), file=file)

    def _refuse(self, tasks: list[Any]) -> None:
        if self._refuses and (real := list(filter(_may_run_for_real, tasks))):
            for task in real:
                self._write(task=task.get_name(), place=task.get_path(), status="refused")
            sys.exit(1)

    def _result(self, status: str, result: Any) -> None:
        data, task = result.result, result.task
        status = "changed" if status == "ok" and data.get("changed") else status
        self._write(task=task.get_name(), place=task.get_path(), host=result.host.name, status=status, result=data)

    def v2_playbook_on_start(self, playbook: Any) -> None:
        tasks = []
        for play in playbook.get_plays():
            written = _tasks([*play.pre_tasks, *play._compile_roles(), *play.tasks, *play.post_tasks])
            tasks += [task for task in written if _is_selected(task, play)]
            tasks += _tasks([*play.compile_roles_handlers(), *play.handlers])
        self._refuse(tasks)

    def v2_playbook_on_task_start(self, task: Any, is_conditional: bool = False) -> None:
        self._refuse([task])  # It came from a dynamic include.

    v2_playbook_on_handler_task_start = v2_playbook_on_task_start

    def v2_runner_on_ok(self, result: Any) -> None:
        self._result("ok", result)

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        self._result("failed", result)

    def v2_runner_on_skipped(self, result: Any) -> None:
        self._result("skipped", result)

    def v2_runner_on_unreachable(self, result: Any) -> None:
        self._result("unreachable", result)
