"""Waits for the job that an async task started."""

from typing import Any

from onward import fibers
from onward.task.job import Job
from onward.upstream import actions
from onward.upstream.api import Result, TaskContext, display


def await_job(job: Job, context: TaskContext, connection: Any, started: Result) -> Result:
    task = context.task
    if started.async_job_id is None:
        result = _failure("No job id was returned by the async task")
    elif (result := _poll(job, context, connection, started.async_job_id)).finished:
        cleanup = actions.async_status_task(task, {"jid": started.async_job_id, "mode": "cleanup"})
        action = actions.create(cleanup, connection, context.task_templar)
        action.run(task_vars=context.task_vars)
        action.cleanup(force=True)
    else:
        last = result.as_result_dict()
        was_parsed = last.pop("ansible_parsed", True)
        timed_out = f"async task did not complete within the requested time - {task.async_val}s"
        result = _failure(timed_out if was_parsed else "async task produced unparsable results")
        result.async_result = last
    job.desk.report("v2_runner_on_async_failed" if result.failed else "v2_runner_on_async_ok", task, result)
    return result


def _poll(job: Job, context: TaskContext, connection: Any, job_id: str) -> Result:
    """Return the job's last status: it has finished, or its time is up."""
    task = context.task
    status_task = actions.async_status_task(task, {"jid": job_id})
    action = actions.create(status_task, connection, context.task_templar)
    for seconds_left in range(task.async_val - task.poll, -task.poll, -task.poll):
        fibers.sleep(task.poll)
        try:
            with Result.create_and_record(action.run(task_vars=context.task_vars)) as status:
                pass
        except Exception as error:  # The job may have restarted the network. Asking again is harmless.
            display.vvvv(f"Exception during async poll, retrying... ({error})")
            connection.reset()
            if seconds_left <= 0:
                raise
            continue
        if status.finished or status.skipped or (status.failed and status.ansible_parsed):
            break
        job.desk.report("v2_runner_on_async_poll", status_task, status)
    action.cleanup(force=True)
    return status


def _failure(message: str) -> Result:
    with Result.create_and_record() as result:
        result.failed, result.msg = True, message
    return result
