"""Cancel a workflow job, or the job of one of its nodes."""

import argparse
import time

from onward.cli.shared import command, job_text
from onward.jobs import plain, recovery
from onward.workflow.model import UNFINISHED

PATIENCE_SECONDS = 10
POLL_SECONDS = 0.05


def main(arguments: list[str]) -> int:
    parser = command.parser("cancel", __doc__)
    parser.add_argument("id", type=int, metavar="ID", help="the job")
    return command.execute(cancel, parser.parse_args(arguments))


def cancel(options: argparse.Namespace) -> int:
    with recovery.open_scheduler() as scheduler:
        job = scheduler.store.job(options.id)
        scheduler.cancel(job, plain.username())
        deadline = time.monotonic() + PATIENCE_SECONDS
        while scheduler.store.job(job.id).status in UNFINISHED and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
            recovery.recover(scheduler)
        job_text.show(scheduler.store, job.id, options.json)
    return 0
