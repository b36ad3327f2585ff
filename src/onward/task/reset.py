"""`meta: reset_connection`, which needs a host's connection as a task would."""

from onward.task.job import Job
from onward.upstream import actions
from onward.upstream.api import AnsibleError, Result, Task


def reset_connection(job: Job) -> tuple[Task, Result]:
    task = job.prepared.instance()
    task.delegate_to = None
    with actions.task_context(task, job.variables, job.host.name) as context:
        templar = context.task_templar
        try:
            target = job.targets.context(task, job.host, job.variables, templar)
            if target.error:
                raise target.error
            job.isolate()
            # A variable that only `become` needs may be undefined here, and resetting does not use it.
            variables = job.variables | {"ansible_become": False}
            for keyword in ("connection", "port", "remote_user"):
                setattr(task, keyword, templar.template(getattr(task, keyword)))
            job.targets.connect(task, target, variables, templar, None)[0].reset()
        except AnsibleError as error:
            return task, Result.create_from_action_exception(error)
        return task, Result.from_action_result_dict({})
