"""Continue a failed, canceled or killed playbook job: each host goes on from its own first failed or edited task."""

import argparse
import os

from onward.cli.shared import command
from onward.jobs import plain
from onward.journal.runs import shelf
from onward.journal.runs.shelf import Shelf
from onward.workflow.problems import Refused


def main(arguments: list[str]) -> int:
    parser = command.Parser(prog="onward resume", description=__doc__, allow_abbrev=False)
    parser.add_argument(
        "id", type=int, nargs="?", metavar="ID", help="a job, or a failed run's number (default: this folder's last)"
    )
    parser.add_argument("--from", dest="task", metavar="TASK", help="go live at this earlier task")
    parser.add_argument("-e", "--extra-vars", action="append", default=[], metavar="VARS", help="add variables")
    parser.add_argument("-C", "--check", action="store_true", help="show what would run, and change nothing")
    parser.add_argument("-D", "--diff", action="store_true", help="show the changes to files")
    parser.add_argument("-v", "--verbose", action="count", default=0, help="print more")
    return command.execute(resume, parser.parse_args(arguments))


def resume(options: argparse.Namespace) -> int:
    journals = Shelf()
    added = [f"--extra-vars={_from_anywhere(each)}" for each in options.extra_vars]
    try:
        journal = journals.reopen(None if options.id is None else _run_number(options.id))
        if not os.path.isdir(journal.launch.folder):
            raise Refused(f"its folder {journal.launch.folder} is gone")
    except Refused as refusal:
        raise Refused(f"cannot resume{'' if options.id is None else f' {options.id}'}: {refusal}") from None
    # ansible-core reads its configuration, from the folder and the environment, as it is imported.
    os.chdir(journal.launch.folder)
    os.environ.update(journal.launch.environment)
    from onward.run import journaled

    journal.from_task, journal.is_read_only = options.task, options.check
    switches = {"--check": options.check, "--diff": options.diff, "-" + "v" * options.verbose: options.verbose}

    def play(owner: str) -> int:
        journals.go_on(journal, shelf.run_number(owner), added)
        return journaled.run(journals, journal, [switch for switch, is_on in switches.items() if is_on])

    return play("") if options.check else plain.record(journal.launch.arguments, play)


def _from_anywhere(variables: str) -> str:
    return f"@{os.path.abspath(os.path.expanduser(variables[1:]))}" if variables.startswith("@") else variables


def _run_number(given: int) -> str:
    if len(str(given)) == shelf.DIGITS:
        return str(given)
    from onward.jobs import recovery
    from onward.workflow.model import UNFINISHED, Kind, Status

    with recovery.open_scheduler() as scheduler, scheduler.store.reading() as session:
        job = session.job(given)
    if job.parent_id is not None or job.kind is not Kind.PLAYBOOK:
        raise Refused(f"it is a workflow job or a part of one. Use: onward relaunch --resume {job.root_id}")
    if job.status is Status.SUCCESSFUL:
        raise Refused("it succeeded")
    if job.status in UNFINISHED:
        raise Refused("it is still running")
    return shelf.run_number(job.owner)
