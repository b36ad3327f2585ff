"""Brings the store up to date with processes that ended without telling it."""

from collections.abc import Iterator
from contextlib import closing, contextmanager

from onward.jobs import home, plain
from onward.jobs.model import Job, Result, Stop
from onward.jobs.scheduler import Scheduler
from onward.jobs.store import Store
from onward.jobs.transitions import STOPPED
from onward.workflow.model import UNFINISHED, Kind, Status


@contextmanager
def open_scheduler() -> Iterator[Scheduler]:
    with closing(Store()) as store:
        scheduler = Scheduler(store)
        recover(scheduler)
        yield scheduler


def recover(scheduler: Scheduler) -> None:
    with scheduler.store.reading() as session:
        roots = session.unfinished_roots()
    for root in roots:
        if root.kind is Kind.WORKFLOW and not home.is_alive(root.owner):
            _end_lost(scheduler, root)
    for run in plain.spooled_runs():
        _adopt(scheduler.store, run)


def _end_lost(scheduler: Scheduler, root: Job) -> None:
    """End a killed command's jobs. A playbook that got to its end before the kill counts, so it never runs again."""
    with scheduler.store.reading() as session:
        results = [(job, _left_behind(scheduler.store, job)) for job in session.running(root.id)]
    for job, result in results:
        if result.status is Status.SUCCESSFUL:
            scheduler.finish(job, result)
    scheduler.stop(root, Stop.LOST)
    for job, result in results:
        scheduler.finish(job, result)


def _left_behind(store: Store, job: Job) -> Result:
    try:
        return store.seal.open(home.spool(job.id, "result").read_bytes(), Result)
    except FileNotFoundError:
        return Result(Status.ERROR)


def _adopt(store: Store, run: plain.Run) -> None:
    """Copy a plain playbook run into the store, as far as it has come."""
    with store.writing() as session:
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
            job = session.copy_spool(job, run.owner, to_the_end=ended)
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
