"""Remove the jobs that ended long ago, with their output. The audit log stays."""

import argparse

from onward.cli.shared import command
from onward.jobs import plain, pruning, recovery
from onward.workflow.problems import Refused


def main(arguments: list[str]) -> int:
    parser = command.parser("prune", __doc__)
    parser.add_argument("--days", type=int, required=True, metavar="N", help="keep what ended in the last N days")
    return command.execute(prune, parser.parse_args(arguments))


def prune(options: argparse.Namespace) -> int:
    if not 0 <= options.days <= 100_000:
        raise Refused("--days must be from 0 to 100000")
    with recovery.open_scheduler() as scheduler:
        removed = pruning.prune_jobs(scheduler.store, options.days)
        pruning.record(scheduler.store, plain.username(), removed, options.days)
        pruning.prune_leftovers(scheduler.store)
    if options.json:
        command.print_json({"removed": removed})
    else:
        print(f"Removed {removed} job{'s' * (removed != 1)}, each with the jobs of its nodes.")
    return 0
