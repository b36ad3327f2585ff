"""Cancel a workflow job, or the job of one of its nodes."""

import argparse
import time

from onward.cli.shared import command, job_text
from onward.jobs import recovery
from onward.jobs.model import Job, Stop
from onward.jobs.scheduler import Scheduler
from onward.workflow.model import UNFINISHED, Kind
from onward.workflow.problems import Refused

PATIENCE_SECONDS = 10
POLL_SECONDS = 0.05


def main(arguments: list[str]) -> int:
    parser = command.parser("cancel", __doc__)
    parser.add_argument("id", type=int, metavar="ID", help="the job")
    return command.execute(cancel, parser.parse_args(arguments))


def cancel(options: argparse.Namespace) -> int:
    with recovery.open_scheduler() as scheduler:
        job = _current(scheduler, options.id)
        if job.status not in UNFINISHED:
            raise Refused(f"cannot cancel job {job.id}: it has already ended {job.status}")
        if job.kind is Kind.PLAYBOOK and job.parent_id is None:
            raise Refused(f"cannot cancel job {job.id}: it is a plain playbook run. Interrupt its command")
        scheduler.stop(job, Stop.CANCEL)
        deadline = time.monotonic() + PATIENCE_SECONDS
        while _current(scheduler, job.id).status in UNFINISHED and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
            recovery.recover(scheduler)
        job_text.show(scheduler.store, job.id, options.json)
    return 0


def _current(scheduler: Scheduler, job_id: int) -> Job:
    with scheduler.store.reading() as session:
        return session.job(job_id)
