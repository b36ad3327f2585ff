"""Over a slow link, asks in one round trip which of a loop's items have nothing to do.

Scouts only look: the agent answers if a settled check or a run in check mode proves that nothing would change.
The loop then runs as always, and takes a scout's answer for as long as each call is the very one that was
scouted. The first call that really goes to the host may change it, so it ends the use of all other answers.
"""

import contextlib
import dataclasses
import itertools
import json
from collections.abc import Callable
from typing import Any, cast

from onward import fibers
from onward.agent.wire import Frame
from onward.task.attempts import Runner
from onward.task.job import Job
from onward.transport.pool import ModuleCall
from onward.transport.route import Route
from onward.upstream import actions, hooks, keywords
from onward.upstream.api import Result, Task

SLOW_LINK_SECONDS = 0.005  # Under this, preparing each item twice costs more than it saves.
AT_ONCE = 250

type Key = tuple[Route, str, bytes]


class _Scouted(BaseException):
    """Ends a scout, which may ask one question and do nothing."""


def _key(route: Route, call: ModuleCall) -> Key:
    return route, json.dumps(call.request), call.parameters


class _ScoutDesk:
    def __init__(self, desk: hooks.Desk, answers: dict[Key, Frame]) -> None:
        self._desk, self._answers = desk, answers

    def declare_intent(self, *_: object) -> None:
        pass

    def run_module(self, route: Route, call: ModuleCall, on_own_host: bool) -> Frame:
        if not call.files:
            look = dataclasses.replace(call, request=call.request | {"only_look": True}, may_change=False)
            with contextlib.suppress(Exception):  # The real call will meet the same fault, and report it.
                answer = self._desk.run_module(route, dataclasses.replace(look, may_edit_accounts=False), on_own_host)
                if not answer[0].get("refused"):
                    self._answers[_key(route, call)] = answer
        raise _Scouted

    def __getattr__(self, name: str) -> Any:
        raise _Scouted


class Scouts:
    """Stands between a loop's job and its desk."""

    def __init__(self, job: Job, task: Task, items: list[Any]) -> None:
        self._job, self._task, self._items = job, task, items
        self._desk = job.desk
        self._answers: dict[Key, Frame] = {}
        self._is_all_settled = True
        self._count = itertools.count()

    @classmethod
    def for_loop(cls, job: Job, task: Task, items: list[Any]) -> "Scouts | None":
        takes_its_time = task.loop_control.pause or task.until or task.retries or task.timeout or task.async_val
        if len(items) < 2 or takes_its_time or task.delegate_to or job.is_isolated:
            return None
        if not actions.may_be_scouted(task) or job.desk.round_trip_seconds() < SLOW_LINK_SECONDS:
            return None
        job.desk = cast(hooks.Desk, scouts := cls(job, task, items))
        return scouts

    def before_item(self) -> None:
        if (index := next(self._count)) % AT_ONCE == 0 and self._is_all_settled:
            fibers.for_each(self._items[index : index + AT_ONCE], self._scout, AT_ONCE)

    def _scout(self, item: Any) -> None:
        def work(job: Job) -> tuple[Task, Result]:
            with actions.task_context(keywords.clone(self._task), job.variables, job.host.name) as context:
                actions.set_loop_items(context, [item])
                next(context.start_loop())
                return context.task, Runner(job, context).run()

        real, desk = self._job, cast(hooks.Desk, _ScoutDesk(self._desk, self._answers))
        with contextlib.suppress(_Scouted, Exception):
            Job(real.host, real.prepared, real.variables.copy(), desk, real.targets, real.manager).run(work)

    def run_module(self, route: Route, call: ModuleCall, on_own_host: bool) -> Frame:
        if self._is_all_settled and not call.files and (answer := self._answers.get(_key(route, call))):
            return answer
        self._is_all_settled = False
        return self._desk.run_module(route, call, on_own_host)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name not in ("report", "declare_intent", "note_reads"):
            self._is_all_settled = False
        method: Callable[..., Any] = getattr(self._desk, name)
        return method
