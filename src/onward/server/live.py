"""Wakes those who follow jobs. One query serves them all, whichever process made the change."""

import asyncio
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import sqlalchemy as sa

from onward.jobs.store import Store
from onward.jobs.tables import jobs, output
from onward.workflow.model import UNFINISHED, Kind, Status
from onward.workflow.problems import Refused

POLL_SECONDS = 0.04
ALL_JOBS = 0

_CHUNKS = sa.select(sa.func.max(output.c.number)).where(output.c.job_id == jobs.c.id).scalar_subquery()
_APPROVALS = sa.select(jobs.c.root_id, jobs.c.id).where(jobs.c.status == Status.PENDING, jobs.c.kind == Kind.APPROVAL)
_STATE = (jobs.c.id, jobs.c.root_id, jobs.c.status, jobs.c.stop, jobs.c.sequence)


class Hub:
    def __init__(self, store: Store) -> None:
        self.closed = False
        self._store = store
        self._followers: dict[int, set[asyncio.Event]] = defaultdict(set)
        self._marks: dict[int, object] = {}

    @contextmanager
    def following(self, job: int) -> Iterator[asyncio.Event]:
        """Yield an event that is set whenever the job may have changed. Clear it, then read."""
        self._followers[job].add(changed := asyncio.Event())
        self._marks.pop(job, None)
        try:
            yield changed
        finally:
            self._followers[job].discard(changed)
            if not self._followers[job]:
                del self._followers[job]

    def close(self) -> None:
        self.closed = True
        for job in self._followers:
            self._wake(job)

    async def run(self) -> None:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            if watched := list(self._followers):
                with suppress(Refused):
                    marks = await asyncio.to_thread(self._read, watched)
                    for job in watched:
                        if job not in marks or marks[job] != self._marks.get(job):
                            self._wake(job)
                    self._marks = marks

    def _wake(self, job: int) -> None:
        for changed in self._followers.get(job, ()):
            changed.set()

    def _read(self, watched: list[int]) -> dict[int, object]:
        with self._store.reading() as session:
            approvals = session.execute(_APPROVALS).all()
            rows = session.execute(sa.select(*_STATE, _CHUNKS).where(jobs.c.id.in_(watched)))
            marks: dict[int, object] = {
                row.id: (row, {job for root, job in approvals if root == row.root_id}) for row in rows
            }
            if ALL_JOBS in watched:
                roots = sa.select(*_STATE).where(jobs.c.status.in_(sorted(UNFINISHED)), jobs.c.parent_id.is_(None))
                newest = session.execute(sa.select(sa.func.max(jobs.c.id))).scalar()
                marks[ALL_JOBS] = (newest, set(approvals), set(session.execute(roots)))
        return marks
