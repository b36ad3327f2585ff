"""Runs a launch or relaunch to its end in this process, and reports how it went."""

import asyncio
import gc
import os
import signal
import sys
from collections import deque
from contextlib import ExitStack, closing
from pathlib import Path

from onward.cli.shared import command, job_text, keyboard, text
from onward.cli.shared.watching import Board, Lines, Watcher
from onward.jobs import home, pool, views
from onward.jobs.model import Job, Submission
from onward.jobs.processes.client import Processes
from onward.jobs.processes.spawn import ServerProcess
from onward.jobs.scheduler import Scheduler, waits_its_turn
from onward.jobs.store import Store
from onward.jobs.transitions import elapsed
from onward.workflow.model import FAILURES, UNSUCCESSFUL, Status

FAILURES_SHOWN = 5
LINES_SHOWN = 20


def run(scheduler: Scheduler, submission: Submission, server: ServerProcess | None, as_json: bool) -> int:
    most = pool.max_jobs()
    gc.freeze()  # The libraries' objects are here to stay, and scanning them would delay a hand-off.
    with home.ownership() as owner:
        job = asyncio.run(_run(scheduler, submission, owner, server, most, as_json))
    lines = Lines(sys.stderr if as_json else sys.stdout)
    _report(scheduler.store, job.id, lines)
    if as_json:
        job_text.show(scheduler.store, job.id, as_json)
    with scheduler.store.reading() as session:
        return 0 if session.job(job.id).status is Status.SUCCESSFUL else command.UNSUCCESSFUL


async def _run(
    scheduler: Scheduler, submission: Submission, owner: str, server: ServerProcess | None, most: int, as_json: bool
) -> Job:
    with ExitStack() as stack:
        processes = stack.enter_context(closing(Processes(Path(submission.project), scheduler.store.seal, server)))
        await processes.server(Path(submission.project))  # Loading the engine must not count against a time-out.
        job = scheduler.submit(submission, owner)
        jobs = pool.Pool(scheduler, processes, job, most)
        for number in signal.SIGINT, signal.SIGTERM:
            asyncio.get_running_loop().add_signal_handler(number, jobs.interrupt)
        board = _open_board(stack, scheduler.store, job, as_json)
        watcher = Watcher(scheduler, job, board, keyboard.Keyboard() if keyboard.is_attended() else None)
        watching = asyncio.create_task(watcher.run())
        await jobs.run()
        watching.cancel()
        watcher.refresh()
    return job


def _open_board(stack: ExitStack, jobs: Store, job: Job, as_json: bool) -> Board:
    stream = sys.stderr if as_json else sys.stdout
    lines = Lines(stream)
    lines.say(f'Workflow job {job.id} "{job.name}"' + (f", a relaunch of {job.relaunch_of}" if job.relaunch_of else ""))
    with jobs.reading() as session:
        nodes = session.nodes(job.id)
        if waits_its_turn(session, session.job(job.id)):
            lines.say("Pending until another run of this workflow has ended, since allow_simultaneous is false.")
    if not stream.isatty() or os.environ.get("TERM") in ("dumb", "unknown"):
        return lines
    from onward.cli.shared.live_table import LiveTable

    if keyboard.is_attended():
        stack.enter_context(keyboard.without_echo())
    return stack.enter_context(closing(LiveTable(stream, nodes)))


def _report(jobs: Store, job_id: int, lines: Lines) -> None:
    with jobs.reading() as session:
        job, nodes = session.job(job_id), session.nodes(job_id)
    for node in [node for node in nodes if node.status in FAILURES][:FAILURES_SHOWN]:
        ending = b"".join(deque(views.output(jobs, node.job or 0), LINES_SHOWN)).decode(errors="replace")
        lines.say(f'\nThe end of the output of "{node.identifier}" (all of it: onward logs {node.job}):')
        lines.say("\n".join(f"  {line}" for line in list(filter(None, ending.splitlines()))[-LINES_SHOWN:]))
    lines.say(f"\nWorkflow job {job.id}: {job.status} after {text.duration(elapsed(job))}. {job.explanation}".rstrip())
    if job.status in UNSUCCESSFUL:
        lines.say(f"To go on from there: onward relaunch {job.id}{' --from first' * job.sliced}")
