"""Run an ended workflow job again, by default from its failed or canceled nodes."""

import argparse
import asyncio
import sys

from onward.cli.shared import command, running
from onward.jobs import plain, recovery, relaunching
from onward.jobs.model import Submission
from onward.jobs.scheduler import Scheduler
from onward.workflow import relaunch
from onward.workflow.problems import Refused, quoted


def main(arguments: list[str]) -> int:
    parser = command.parser("relaunch", __doc__)
    parser.add_argument("id", type=int, metavar="ID", help="the workflow job")
    parser.add_argument("--from", dest="start", choices=["first", "failed"], default="failed", help="default: failed")
    parser.add_argument("--keep-succeeded", action="store_true", help="also carry successes behind a rerun node")
    return command.execute(run, parser.parse_args(arguments))


def run(options: argparse.Namespace) -> int:
    if options.keep_succeeded and options.start == "first":
        raise Refused("--from first runs everything again, so it cannot go with --keep-succeeded")
    with recovery.open_scheduler() as scheduler:
        try:
            submission = _prepare(scheduler, options)
        except Refused as refusal:
            first, *others = refusal.args
            raise Refused(f"cannot relaunch job {options.id}: {first}", *others) from None
        carried, later = relaunch.forecast(submission.plan)
        fate = "Carried if reached" if options.keep_succeeded else "Succeeded before, but may run again"
        for heading, names in ("To be carried", carried), (fate, later):
            if names:
                print(f"{heading}: {quoted(names)}", file=sys.stderr if options.json else sys.stdout)
        return running.run(scheduler, submission, None, options.json)


def _prepare(scheduler: Scheduler, options: argparse.Namespace) -> Submission:
    prior, from_failed = relaunching.read_prior(scheduler.store, options.id), options.start == "failed"
    if prior.job.sliced:
        return asyncio.run(relaunching.of_slices(prior, plain.username(), scheduler.store.seal, from_failed))
    submission, warnings = relaunching.of_workflow(prior, plain.username(), from_failed, options.keep_succeeded)
    command.tell(warnings)
    return submission
