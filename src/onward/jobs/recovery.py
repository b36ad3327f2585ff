"""Brings the store up to date with processes that ended without telling it."""

import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress

from onward.jobs import claims, home, output, plain, pruning
from onward.jobs.model import Job, Result, Stop
from onward.jobs.scheduler import Scheduler
from onward.jobs.store import Store
from onward.jobs.transitions import STOPPED
from onward.workflow.model import UNFINISHED, Kind, Status
from onward.workflow.problems import Refused, Unavailable

DYING_SECONDS = 2


@contextmanager
def open_scheduler() -> Iterator[Scheduler]:
    with closing(Store()) as store:
        scheduler = Scheduler(store)
        recover(scheduler)
        with suppress(Unavailable, OSError):  # A full disk must not keep anybody from looking at jobs.
            pruning.clear_what_the_killed_left(store)
            pruning.prune_now_and_then(store)
        yield scheduler


def recover(scheduler: Scheduler) -> None:
    """With PostgreSQL, lost jobs are left to workers and servers, which know whether there was just an outage."""
    if not scheduler.store.is_shared:
        _recover_locally(scheduler)
    for run in plain.spooled_runs():
        _adopt(scheduler.store, run)


def reclaim_lost(scheduler: Scheduler) -> None:
    with scheduler.store.reading() as session:
        lost = claims.lost(session)
    for job in lost:
        scheduler.reclaim(job, _left_behind(scheduler.store, job))


def _recover_locally(scheduler: Scheduler) -> None:
    with scheduler.store.reading() as session:
        roots = [root for root in session.unfinished_roots() if root.kind is Kind.WORKFLOW]
    for root in roots:
        if not home.is_server(root.owner) and not home.is_alive(root.owner):
            if home.is_alive(server := home.server_of(root.project)):
                scheduler.hand_over(root, server)
            else:
                _end_lost(scheduler, root)
    reclaim_lost(scheduler)


def _end_lost(scheduler: Scheduler, root: Job) -> None:
    """End a killed command's jobs. A playbook that got to its end before the kill counts, so it never runs again."""
    with scheduler.store.reading() as session:
        results = [(job, _left_behind(scheduler.store, job)) for job in session.running(root.id)]
    for job, result in results:
        if result.status is Status.SUCCESSFUL:
            scheduler.finish(job, result)
    scheduler.abandon(root, {job.id: result for job, result in results})


def _left_behind(store: Store, job: Job) -> Result:
    """A job's process outlives its command by a moment, in which it may still succeed, or meet its own retry."""
    deadline = time.monotonic() + DYING_SECONDS
    while home.is_alive(home.process_of(job.id)) and time.monotonic() < deadline:
        time.sleep(0.02)
    try:
        return store.seal.open(home.spool(job.id, "result").read_bytes(), Result)
    except (FileNotFoundError, Refused):  # A power cut can leave the file empty.
        return Result(*STOPPED[Stop.LOST])


def _adopt(store: Store, run: plain.Run) -> None:
    """Copy a plain playbook run into the store, as far as it has come."""
    with store.writing() as session:
        session.lock(run.owner)
        # Asked in this order, a run that has no exit code and no process was really lost.
        alive = home.is_alive(run.owner)
        if (latest := plain.read(run.owner)) is None:
            return  # Another command has adopted it meanwhile.
        job = session.owned_by(run.owner) or session.add_job(
            kind=Kind.PLAYBOOK,
            name=run.name,
            project=run.project,
            username=run.username,
            owner=run.owner,
            status=Status.RUNNING,
            created=run.started,
            started=run.started,
        )
        ended = latest.exit_code is not None or not alive
        if job.status in UNFINISHED:
            job = output.copy_spool(session, job, run.owner, to_the_end=ended)
            if ended:
                status, explanation = _plain_outcome(latest.exit_code)
                session.update(job, status=status, explanation=explanation, finished=latest.finished or run.started)
    if ended:
        home.clear_spool(run.owner)


def _plain_outcome(exit_code: int | None) -> tuple[Status, str]:
    if exit_code is None:
        return STOPPED[Stop.LOST]
    if exit_code == plain.INTERRUPTED:
        return STOPPED[Stop.CANCEL]
    return (Status.FAILED, f"The playbook ended with exit code {exit_code}.") if exit_code else (Status.SUCCESSFUL, "")
