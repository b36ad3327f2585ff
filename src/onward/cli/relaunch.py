"""Run an ended workflow job again, by default from its failed or canceled nodes."""

import argparse
import sys

from onward.cli.shared import command, running
from onward.jobs import plain, recovery, relaunching
from onward.workflow import access, relaunch
from onward.workflow.problems import quoted


def main(arguments: list[str]) -> int:
    parser = command.parser("relaunch", __doc__)
    parser.add_argument("id", type=int, metavar="ID", help="the workflow job")
    parser.add_argument("--from", dest="start", choices=["first", "failed"], default="failed", help="default: failed")
    parser.add_argument("--keep-succeeded", action="store_true", help="also carry successes behind a rerun node")
    parser.add_argument("--resume", action="store_true", help="continue failed playbooks at the task that failed")
    return command.execute(run, parser.parse_args(arguments))


def run(options: argparse.Namespace) -> int:
    actor, from_failed = access.as_admin(plain.username()), options.start == "failed"
    with recovery.open_scheduler() as scheduler:
        submission, warnings = relaunching.prepare(
            scheduler.store, options.id, actor, from_failed, options.keep_succeeded, options.resume
        )
        command.tell(warnings)
        carried, later = relaunch.forecast(submission.plan, submission.commits)
        fate = "Carried if reached" if options.keep_succeeded else "Succeeded before, but may run again"
        for heading, names in (
            ("To be carried", carried),
            ("To be resumed", list(submission.plan.resumed)),
            (fate, later),
        ):
            if names:
                print(f"{heading}: {quoted(names)}", file=sys.stderr if options.json else sys.stdout)
        return running.run(scheduler, submission, None, options.json)
