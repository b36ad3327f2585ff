"""Workers, owed handlers, the audit log and pruning."""

from typing import Annotated, Literal

import sqlalchemy as sa
from fastapi import APIRouter, Query
from pydantic import Field

from onward.jobs import audit, claims, pruning
from onward.jobs.store import LARGEST_ID
from onward.jobs.tables import jobs
from onward.journal import overview
from onward.server.shapes import Admin, Here, Input, Line, Name, Reply, Time
from onward.workflow.model import Status
from onward.workflow.problems import Missing

router = APIRouter(tags=["operations"])


class Worker(Reply):
    name: str
    host: str
    pid: int
    queues: list[str]
    """Empty for the server itself, which on SQLite runs every job."""
    slots: int
    started: Time
    silent_for: float
    alive: bool
    stopping: bool
    jobs: list[int]


class Queue(Reply):
    name: str | None
    waiting: int
    served: bool
    """A worker that is alive takes its jobs."""


class Workers(Reply):
    database: Literal["sqlite", "postgresql"]
    workers: list[Worker]
    queues: list[Queue]


class OwedHandler(Reply):
    id: str
    host: str
    handler: str
    tasks: list[str]
    playbook: str
    since: Time | None
    kept: Literal["host", "controller"]
    held: bool
    reason: str
    order: str | None
    """`release` or `drop`, until a run carries that to the host."""


class AuditFilter(Input):
    username: Line | None = None
    action: Line | None = None
    job: int | None = Field(None, ge=1, le=LARGEST_ID)
    before: int | None = Field(None, ge=1, le=LARGEST_ID)
    limit: int = Field(100, ge=1, le=1000)


class AuditEntry(Reply):
    id: int
    time: Time
    username: str
    action: str
    subject: str
    job: int | None
    detail: str


class Prune(Input):
    days: int = Field(ge=0, le=100_000)
    """Keep what ended within this many days."""


class Pruned(Reply):
    removed: int


@router.get("/workers")
def list_workers(site: Here, _: Admin) -> Workers:
    queued = sa.select(jobs.c.queue, sa.func.count()).where(jobs.c.status == Status.PENDING, jobs.c.queued)
    with site.store.reading() as session:
        seen, waiting = claims.sightings(session), session.execute(queued.group_by(jobs.c.queue)).all()
    taking = [each.worker.queues for each in seen if each.is_alive and not each.stopping]
    return Workers(
        database="postgresql" if site.store.is_shared else "sqlite",
        workers=[Worker.model_validate(vars(each.worker) | vars(each) | {"alive": each.is_alive}) for each in seen],
        queues=[
            Queue(name=name, waiting=count, served=any(not (name and queues) or name in queues for queues in taking))
            for name, count in waiting
        ],
    )


@router.get("/handlers")
def list_owed_handlers(_: Admin) -> list[OwedHandler]:
    return [OwedHandler.model_validate(each.as_json()) for each in overview.debts()]


@router.post("/handlers/{id}/release", status_code=204)
def release_handler(site: Here, actor: Admin, id: Name) -> None:
    """Make a held debt due again."""
    overview.release([debt := _debt(id)])
    site.record(actor.username, "handler.release", debt.handler, debt.host)


@router.delete("/handlers/{id}", status_code=204)
def drop_handler(site: Here, actor: Admin, id: Name) -> None:
    """Remove a debt without running its handler."""
    overview.drop([debt := _debt(id)])
    site.record(actor.username, "handler.drop", debt.handler, debt.host)


@router.get("/audit")
def list_audit_entries(site: Here, _: Admin, wanted: Annotated[AuditFilter, Query()]) -> list[AuditEntry]:
    """The newest first. For the next page, give the last id as `before`."""
    with site.store.reading() as session:
        return list(map(AuditEntry.model_validate, audit.newest(session, **wanted.model_dump())))


@router.post("/prune")
def prune_jobs(site: Here, actor: Admin, body: Prune) -> Pruned:
    removed = pruning.prune_jobs(site.store, body.days)
    pruning.record(site.store, actor.username, removed, body.days)
    return Pruned(removed=removed)


def _debt(number: str) -> overview.Owed:
    if (found := next((each for each in overview.debts() if each.id == number), None)) is None:
        raise Missing(f"there is no debt {number}")
    return found
