"""The embedded delivery: takes one tree's jobs off the queue and runs them from this process, until the tree ends."""

import asyncio
import os
import time
from contextlib import suppress
from dataclasses import dataclass

from onward.jobs import home
from onward.jobs.model import Job, Stop
from onward.jobs.processes.client import Brake, Processes
from onward.jobs.runners import Runners
from onward.jobs.scheduler import Scheduler
from onward.workflow.model import UNFINISHED, Kind
from onward.workflow.problems import Refused

POLL_SECONDS = 0.05
DEFAULT_MAX_JOBS = 32
# A playbook job works hardest as it starts and then mostly waits for hosts. Starting a few at a time keeps a
# fan-out of short jobs small in memory, and holds long ones up only briefly.
STARTING_SECONDS = 0.5
STARTING_AT_ONCE = max(4, os.cpu_count() or 1)


def max_jobs() -> int:
    text = os.environ.get("ONWARD_MAX_JOBS") or str(DEFAULT_MAX_JOBS)
    if not text.isdecimal() or int(text) < 1:
        raise Refused(f'ONWARD_MAX_JOBS must be a whole number from 1, not "{text}"')
    return int(text)


@dataclass(frozen=True)
class _Active:
    job: Job
    brake: Brake
    since: float


class Pool:
    def __init__(self, scheduler: Scheduler, processes: Processes, root: Job, most: int) -> None:
        self._scheduler, self._root, self._most = scheduler, root, most
        self._runners = Runners(scheduler, processes, root)
        self._active: dict[asyncio.Task[None], _Active] = {}
        self._wake = asyncio.Event()
        self._interrupts = 0
        self._next_poll = 0.0

    def interrupt(self) -> None:
        """Cancel the tree. Called again, stop running tasks at once."""
        self._interrupts += 1
        self._next_poll = 0.0
        self._wake.set()

    async def run(self) -> None:
        while True:
            self._wake.clear()
            for task in [task for task in self._active if task.done()]:
                del self._active[task]
                task.result()
            if time.monotonic() >= self._next_poll:
                self._poll()
            for job in self._scheduler.claim(self._root.id, self._free_slots()):
                self._start(job)
            if not self._active and self._has_ended():
                return
            with suppress(TimeoutError):
                await asyncio.wait_for(self._wake.wait(), POLL_SECONDS)

    def _start(self, job: Job) -> None:
        brake = Brake()
        task = asyncio.create_task(self._runners.run(job, brake))
        task.add_done_callback(lambda _: self._wake.set())
        self._active[task] = _Active(job, brake, time.monotonic())

    def _free_slots(self) -> int:
        ages = [time.monotonic() - each.since for each in self._active.values() if each.job.kind is Kind.PLAYBOOK]
        starting = sum(age < STARTING_SECONDS for age in ages)
        return max(0, min(self._most - len(ages), STARTING_AT_ONCE - starting))

    def _poll(self) -> None:
        """Catch up with the clock, with other commands and with what running jobs have written."""
        self._next_poll = time.monotonic() + POLL_SECONDS
        if self._interrupts:
            self._scheduler.stop(self._root, Stop.CANCEL)
        self._scheduler.expire(self._root.id)
        with self._scheduler.store.reading() as session:
            running = session.running(self._root.id)
        brakes = {each.job.id: each.brake for each in self._active.values()}
        for job in running:
            if job.stop and job.id in brakes:
                brakes[job.id].pull(hard=job.stop is Stop.TIMEOUT or self._interrupts > 1)
        if written := [
            job for job in running if time.time() - (job.started or 0) > STARTING_SECONDS and _has_written(job)
        ]:
            with self._scheduler.store.writing(self._root.id) as session:
                for job in written:
                    session.copy_spool(job, job.id, to_the_end=False)

    def _has_ended(self) -> bool:
        with self._scheduler.store.reading() as session:
            return session.job(self._root.id).status not in UNFINISHED


def _has_written(job: Job) -> bool:
    output = home.spool(job.id, "out")
    return output.exists() and output.stat().st_size > job.spooled
