"""List the newest jobs, or show one with its nodes."""

import argparse

from onward.cli.shared import command, job_text, text
from onward.jobs import recovery, views
from onward.jobs.model import Job
from onward.jobs.store import Session
from onward.jobs.transitions import elapsed
from onward.workflow.problems import Refused


def main(arguments: list[str]) -> int:
    parser = command.parser("jobs", __doc__)
    parser.add_argument("id", type=int, nargs="?", metavar="ID", help="the job to show")
    parser.add_argument("--all", action="store_true", help="list the jobs of nodes too")
    parser.add_argument("--last", type=int, default=100, metavar="N", help="how many to list (default: 100)")
    return command.execute(jobs, parser.parse_args(arguments))


def jobs(options: argparse.Namespace) -> int:
    if options.last < 1:
        raise Refused("--last must be 1 or more")
    with recovery.open_scheduler() as scheduler:
        if options.id is not None:
            job_text.show(scheduler.store, options.id, options.json)
            return 0
        with scheduler.store.reading() as session:
            newest = session.newest(options.last, with_children=options.all)
            if options.json:
                command.print_json([views.as_json(session, job) | views.origin(job) for job in newest])
            else:
                heading = ("ID", "TYPE", "NAME", "STATUS", "LAUNCHED", "TIME")
                print(text.table([heading, *(_row(session, job) for job in newest)]))
    return 0


def _row(session: Session, job: Job) -> tuple[object, ...]:
    times = views.timestamp(job.created), text.duration(elapsed(job))
    return job.id, views.TYPES[job.kind], job.name, job_text.state(session, job), *times
