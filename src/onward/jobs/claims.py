"""Who is at work on which job, and whether they still live."""

import os
import socket
import time
from collections.abc import Collection
from dataclasses import dataclass, field

import sqlalchemy as sa

from onward.jobs import home
from onward.jobs.model import Job
from onward.jobs.store import Session
from onward.jobs.tables import claims, jobs, workers

MARGIN = 1.2
"""A worker's processes stop when its lease ends. Only after this many leases is the job declared lost."""
ABSENT_SECONDS = 15
FORGOTTEN_SECONDS = 3600


@dataclass(frozen=True)
class Worker:
    name: str
    slots: int
    lease: float = 0
    queues: tuple[str, ...] = ()
    """Empty if it takes every job of its owner."""
    host: str = field(default_factory=socket.gethostname)
    pid: int = field(default_factory=os.getpid)
    started: float = field(default_factory=time.time)


@dataclass(frozen=True)
class Sighting:
    worker: Worker
    silent_for: float
    stopping: bool
    jobs: list[int]

    @property
    def is_alive(self) -> bool:
        return self.silent_for < ABSENT_SECONDS


def _now(session: Session) -> sa.ColumnElement[float]:
    """The machines of one database need not agree on the time."""
    if session.is_shared:
        return sa.cast(sa.extract("epoch", sa.func.clock_timestamp()), sa.Double)
    return sa.literal(time.time())


def take(session: Session, job: int, worker: Worker) -> None:
    session.execute(claims.insert().values(job_id=job, worker=worker.name, renewed=_now(session), lease=worker.lease))


def release(session: Session, job: int) -> None:
    session.execute(claims.delete().where(claims.c.job_id == job))


def holder(session: Session, job: int) -> str | None:
    return session.execute(sa.select(claims.c.worker).where(claims.c.job_id == job)).scalar()


def held_by(session: Session, worker: str) -> list[Job]:
    return session.all(sa.select(jobs).where(jobs.c.id.in_(_jobs_of(worker))), Job)


def _jobs_of(worker: str) -> sa.Select[int]:
    return sa.select(claims.c.job_id).where(claims.c.worker == worker)


def renew(session: Session, worker: Worker, held: Collection[int], *, stopping: bool) -> None:
    free = _jobs_of(worker.name).where(claims.c.job_id.in_(held)).with_for_update(skip_locked=True)
    session.execute(claims.update().where(claims.c.job_id.in_(free)).values(renewed=_now(session)))
    about = {name: getattr(worker, name) for name in ("name", "host", "pid", "queues", "slots", "started")}
    session.insert_if_absent(workers, **about, seen=0.0, stopping=False)
    session.execute(workers.update().where(workers.c.name == worker.name).values(seen=_now(session), stopping=stopping))


def sign_off(session: Session, worker: Worker) -> None:
    long_gone = workers.c.seen < _now(session) - FORGOTTEN_SECONDS
    session.execute(workers.delete().where((workers.c.name == worker.name) | long_gone))


def lost(session: Session, job: int | None = None) -> list[Job]:
    """Return the claimed jobs whose workers are gone."""
    query = sa.select(claims.c.job_id, claims.c.worker)
    if job is not None:
        query = query.where(claims.c.job_id == job).with_for_update()
    if session.is_shared:
        # No lease could be renewed while the database was down.
        up_since = sa.extract("epoch", sa.func.pg_postmaster_start_time())
        lapsed = sa.func.greatest(claims.c.renewed, up_since) + claims.c.lease * MARGIN < _now(session)
        return [session.job(each) for each, _ in session.execute(query.where(lapsed)).all()]
    return [session.job(each) for each, worker in session.execute(query).all() if not home.is_alive(worker)]


def sightings(session: Session) -> list[Sighting]:
    silence = _now(session) - workers.c.seen
    query = sa.select(workers, silence.label("silence")).where(silence < FORGOTTEN_SECONDS).order_by(workers.c.started)
    return [
        Sighting(
            Worker(row.name, row.slots, 0, tuple(row.queues), row.host, row.pid, row.started),
            row.silence,
            row.stopping,
            list(session.execute(_jobs_of(row.name)).scalars()),
        )
        for row in session.execute(query).all()
    ]
