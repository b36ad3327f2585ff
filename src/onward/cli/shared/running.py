"""Sees a launch or relaunch to its end, in this process or on workers, and reports how it went."""

import asyncio
import gc
import os
import signal
import sys
from collections import deque
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path

from onward.cli.shared import command, job_text, keyboard, text
from onward.cli.shared.watching import Board, Lines, Watcher
from onward.jobs import claims, environment, home, notices, output, recovery, views
from onward.jobs.claims import Worker
from onward.jobs.delivery import service
from onward.jobs.delivery.patience import patiently
from onward.jobs.delivery.pool import POLL_SECONDS, Pool, repeat
from onward.jobs.model import Job, Submission
from onward.jobs.processes.client import Processes
from onward.jobs.processes.spawn import ServerProcess
from onward.jobs.scheduler import Scheduler
from onward.jobs.store import Store
from onward.jobs.transitions import elapsed
from onward.workflow.model import FAILURES, UNFINISHED, UNSUCCESSFUL, Status
from onward.workflow.problems import Conflict, Unavailable

FAILURES_SHOWN = 5
LINES_SHOWN = 20


def run(scheduler: Scheduler, submission: Submission, server: ServerProcess | None, as_json: bool) -> int:
    most = environment.max_jobs()
    gc.freeze()  # The libraries' objects are here to stay, and scanning them would delay a hand-off.
    with home.ownership() as owner:
        job = asyncio.run(_run(scheduler, submission, Worker(owner, most), server, as_json))
    lines = Lines(sys.stderr if as_json else sys.stdout)
    _report(scheduler.store, job.id, lines)
    if as_json:
        job_text.show(scheduler.store, job.id, as_json)
    with scheduler.store.reading() as session:
        return 0 if session.job(job.id).status is Status.SUCCESSFUL else command.UNSUCCESSFUL


async def _run(
    scheduler: Scheduler, submission: Submission, worker: Worker, server: ServerProcess | None, as_json: bool
) -> Job:
    jobs, folder = scheduler.store, Path(submission.project)
    with ExitStack() as stack:
        processes = stack.enter_context(closing(Processes(jobs.seal, (folder, server) if server else None)))
        pool = Pool(scheduler, processes, worker)
        if jobs.is_shared:
            job = scheduler.submit(submission, home.WORKERS)
        else:
            await processes.server(folder, folder)  # Loading the engine must not count against a time-out.
            job = scheduler.submit(submission, worker.name)
            stack.enter_context(service.running(_chores(pool, job)))
        signals = _Signals(pool, job)
        board = _open_board(stack, jobs, job, as_json)
        watcher = Watcher(scheduler, job, board, keyboard.Keyboard() if keyboard.is_attended() else None)
        with service.running([watcher.run(), signals.cancel_when_asked()]):
            while pool.held or (await patiently(jobs.job, job.id)).status in UNFINISHED:
                await asyncio.sleep(POLL_SECONDS / 2)
        watcher.refresh()
    await notices.deliver_all(jobs, worker.name)
    return job


def _chores(pool: Pool, job: Job) -> list[service.Chore]:
    def free_the_turn() -> None:
        """A run that ours waits for may have been killed."""
        with pool.scheduler.store.reading() as session:
            waiting = session.awaiting_their_turn()
        if waiting:
            recovery.recover(pool.scheduler)

    pool.scheduler.on_queue = pool.wake
    return [
        pool.feed(job.owner),
        repeat(POLL_SECONDS, pool.attend),
        repeat(service.TICK_SECONDS, pool.scheduler.tick),
        repeat(service.TICK_SECONDS, free_the_turn),
        repeat(service.TICK_SECONDS, partial(notices.deliver_due, pool.scheduler.store, job.owner)),
    ]


class _Signals:
    """The first Ctrl-C cancels the job. The next stops running tasks at once, or leaves if the store is away."""

    def __init__(self, pool: Pool, job: Job) -> None:
        self._pool, self._job = pool, job
        self._asked = asyncio.Event()
        loop = asyncio.get_running_loop()
        for number in signal.SIGINT, signal.SIGTERM:
            loop.add_signal_handler(number, self._interrupt)
        # Between two transactions, so that Ctrl-Z leaves the store open to other commands.
        loop.add_signal_handler(signal.SIGTSTP, signal.raise_signal, signal.SIGSTOP)

    async def cancel_when_asked(self) -> None:
        await self._asked.wait()
        await patiently(self._cancel)

    def _interrupt(self) -> None:
        is_repeated = self._asked.is_set()
        self._asked.set()
        if is_repeated:
            self._pool.lose_patience()
        try:
            self._cancel()
        except Unavailable:
            if is_repeated:
                raise KeyboardInterrupt from None
            command.tell([f"job {self._job.id} is canceled once the store is back. Interrupt again to leave at once"])

    def _cancel(self) -> None:
        with suppress(Conflict):  # It has just ended.
            self._pool.scheduler.cancel(self._job, self._job.username)


def _open_board(stack: ExitStack, jobs: Store, job: Job, as_json: bool) -> Board:
    stream = sys.stderr if as_json else sys.stdout
    lines = Lines(stream)
    lines.say(f'Workflow job {job.id} "{job.name}"' + (f", a relaunch of {job.relaunch_of}" if job.relaunch_of else ""))
    with jobs.reading() as session:
        nodes = session.nodes(job.id)
        if jobs.is_shared and not any(each.is_alive for each in claims.sightings(session)):
            lines.say("No worker is running, so its jobs wait. Start one with: onward worker")
        if session.job(job.id).status is Status.PENDING:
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
        ending = output.uncoloured(b"".join(deque(views.output(jobs, node.job or 0), LINES_SHOWN))).decode(
            errors="replace"
        )
        lines.say(f'\nThe end of the output of "{node.identifier}" (all of it: onward logs {node.job}):')
        lines.say("\n".join(f"  {line}" for line in list(filter(None, ending.splitlines()))[-LINES_SHOWN:]))
    lines.say(f"\nWorkflow job {job.id}: {job.status} after {text.duration(elapsed(job))}. {job.explanation}".rstrip())
    if job.status in UNSUCCESSFUL:
        lines.say(f"To go on from there: onward relaunch {job.id}{' --from first' * job.sliced}")
        lines.say(f"To go on at the tasks that failed: onward relaunch --resume {job.id}")
