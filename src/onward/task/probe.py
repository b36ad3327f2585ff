"""Reaches a host as a task would, without doing the task: to reset its connection, or to hear from its agent."""

from collections.abc import Callable
from typing import Any

from onward.task.job import Job
from onward.task.loops import run_task
from onward.upstream import actions, connections, keywords
from onward.upstream.api import AnsibleError, Result, Task
from onward.upstream.keywords import Prepared


def task_like(model: Prepared) -> Prepared:
    """Return a `ping` with the connection settings of another task."""
    return Prepared(keywords.with_connection_of(model.resolved, "ansible.builtin.ping"))


def run(job: Job) -> tuple[Task, Result]:
    """Run the ping, if the host's connection is one whose agent keeps a ledger."""
    keeps_ledger: list[bool] = []
    task, result = _with_connection(job, lambda connection: keeps_ledger.append(connections.keeps_ledger(connection)))
    return run_task(job) if any(keeps_ledger) else (task, result)


def reset_connection(job: Job) -> tuple[Task, Result]:
    def reset(connection: Any) -> None:
        job.isolate()
        connection.reset()

    job.variables["ansible_become"] = False  # Resetting needs no become, whose variables may be undefined here.
    return _with_connection(job, reset)


def _with_connection(job: Job, use: Callable[[Any], None]) -> tuple[Task, Result]:
    task, variables = job.prepared.instance(), job.variables.copy()
    with actions.task_context(task, variables, job.host.name) as context:
        templar = context.task_templar
        try:
            target = job.targets.context(task, job.host, variables, templar)
            if target.error:
                raise target.error
            job.prepared.finalize(task, templar)
            use(job.targets.connect(task, target, variables, templar, None)[0])
        except AnsibleError as error:
            return task, Result.create_from_action_exception(error)
        return task, Result.from_action_result_dict({})
