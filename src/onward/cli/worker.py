"""Run jobs from the PostgreSQL database in ONWARD_DATABASE, until stopped."""

import argparse
import asyncio
import gc

from onward.cli.shared import command, services
from onward.home import database_url
from onward.jobs import environment
from onward.jobs.model import DEFAULT_QUEUE
from onward.workflow.problems import Refused


def main(arguments: list[str]) -> int:
    parser = command.Parser(prog="onward worker", description=__doc__, allow_abbrev=False)
    summary = f"a queue to take jobs from; repeat it or use commas for several (default: {DEFAULT_QUEUE})"
    parser.add_argument("--queue", action="append", default=[], metavar="NAME", help=summary)
    parser.add_argument("--jobs", type=int, metavar="N", help="playbook jobs at once (default: ONWARD_MAX_JOBS, or 32)")
    services.add_drain_option(parser)
    return command.execute(work, parser.parse_args(arguments))


def work(options: argparse.Namespace) -> int:
    if not database_url():
        raise Refused("a worker needs ONWARD_DATABASE=postgresql://…. On SQLite, `onward serve` runs the jobs itself")
    if options.jobs is not None and options.jobs < 1:
        raise Refused("--jobs must be 1 or more")
    queues = [name.strip() for each in options.queue for name in each.split(",") if name.strip()] or [DEFAULT_QUEUE]
    services.start_logging()
    services.warn_of_stranded_debts()

    from onward.jobs import recovery
    from onward.jobs.workers import worker

    with recovery.open_scheduler() as scheduler:
        gc.freeze()
        asyncio.run(worker.run(scheduler, queues, options.jobs or environment.max_jobs(), options.drain))
    return 0
