"""`approve` and `deny`, which differ in one word."""

import argparse
from functools import partial

from onward.cli.shared import command, job_text
from onward.jobs import plain, recovery, views
from onward.jobs.model import Job
from onward.jobs.store import Session
from onward.workflow import access
from onward.workflow.model import UNFINISHED
from onward.workflow.problems import Refused


def main(name: str, description: str | None, arguments: list[str], *, approved: bool) -> int:
    parser = command.parser(name, description)
    parser.add_argument("id", type=int, metavar="ID", help="the workflow job")
    parser.add_argument("--node", help="the approval's identifier, if several wait")
    parser.add_argument("--comment", default="", help="recorded with the answer")
    return command.execute(partial(_answer, approved=approved), parser.parse_args(arguments))


def _answer(options: argparse.Namespace, approved: bool) -> int:
    with recovery.open_scheduler() as scheduler:
        with scheduler.store.reading() as session:
            approval = _approval(session, session.job(options.id), options.node)
        scheduler.answer(approval, access.as_admin(plain.username()), approved, options.comment)
        job_text.show(scheduler.store, options.id, options.json)
    return 0


def _approval(session: Session, job: Job, node: str | None) -> Job:
    if job.status not in UNFINISHED:
        raise Refused(f"job {job.id} has already ended {job.status}, so no approval waits in it")
    waiting = views.approvals_below(session, job)
    named = [each for each in waiting if node in (None, each.node)]
    if node is not None:
        named = [each for each in named if each.parent_id == job.id] or named
    if len(named) == 1:
        return named[0]
    listed = ", ".join(f'"{each.node}" (job {each.id})' for each in waiting)
    if named:
        raise Refused(f"several approvals wait: {listed}. Choose one with --node, or give its own job as ID")
    which = "no approval" if node is None else f'no approval "{node}"'
    raise Refused(
        f"{which} waits in job {job.id}: it is already decided or not yet reached. Waiting: {listed or 'none'}"
    )
