"""The jobs that one process is at work on, and the embedded delivery that feeds it from the store."""

import asyncio
import logging
import os
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from onward.jobs import claims, journals, output
from onward.jobs.claims import Worker
from onward.jobs.delivery.runners import Runners
from onward.jobs.model import Job, Stop
from onward.jobs.processes.client import Brake, Processes
from onward.jobs.scheduler import Scheduler
from onward.workflow.model import Kind
from onward.workflow.problems import Refused

POLL_SECONDS = 0.05
IDLE_POLL_SECONDS = 0.2
# A playbook job works hardest as it starts and then mostly waits for hosts. Starting a few at a time keeps a
# fan-out of short jobs small in memory, and holds long ones up only briefly.
STARTING_SECONDS = 0.5
STARTING_AT_ONCE = max(4, os.cpu_count() or 1)
FIRST_OUTPUT_SECONDS = 0.2

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class _Active:
    job: Job
    brake: Brake
    since: float


class Pool:
    def __init__(self, scheduler: Scheduler, processes: Processes, worker: Worker) -> None:
        self.scheduler, self.processes, self.worker = scheduler, processes, worker
        self.draining = False
        self._runners = Runners(scheduler, processes, worker)
        self._active: dict[asyncio.Task[None], _Active] = {}
        self._changed = asyncio.Event()
        self._is_impatient = False

    @property
    def held(self) -> list[int]:
        return [each.job.id for each in self._active.values()]

    def wake(self) -> None:
        self._changed.set()

    def drain(self) -> None:
        """Take no more jobs, and leave those on runners for another process to follow."""
        self.draining = True
        for each in self._active.values():
            each.brake.leaving.set()
        self.wake()

    def lose_patience(self) -> None:
        """Stop running tasks at once: those of canceled jobs, and while draining all."""
        self._is_impatient = True

    def free_slots(self) -> int:
        ages = [time.monotonic() - each.since for each in self._active.values() if each.job.kind is Kind.PLAYBOOK]
        starting = sum(age < STARTING_SECONDS for age in ages)
        return max(0, min(self.worker.slots - len(ages), STARTING_AT_ONCE - starting))

    def take(self, job: Job) -> None:
        """Claim a job and start on it, unless somebody else was quicker."""
        if claimed := self.scheduler.claim(job, self.worker):
            brake = Brake()
            task = asyncio.create_task(self._runners.run(claimed, brake))
            task.add_done_callback(self._forget)
            self._active[task] = _Active(claimed, brake, time.monotonic())

    async def pause(self) -> None:
        """Wait until a job ends or is queued here, or until it is time to look at the store again."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._changed.wait(), POLL_SECONDS if self._active else IDLE_POLL_SECONDS)
        self._changed.clear()

    async def feed(self, owner: str) -> None:
        """Run the queued jobs of an owner, until the pool drains."""

        async def take_queued() -> None:
            while not self.draining:
                with self.scheduler.store.reading() as session:
                    queued = session.queued(owner, self.free_slots())
                for job in queued:
                    self.take(job)
                await self.pause()

        await repeat(IDLE_POLL_SECONDS, take_queued)

    async def attend(self) -> None:
        """Pass stops on to the processes, and their output to the store."""
        if not self._active:
            return
        with self.scheduler.store.reading() as session:
            claimed = {job.id: job for job in claims.held_by(session, self.worker.name)}
        for each in self._active.values():
            job = claimed.get(each.job.id)
            if job is None:  # It was declared lost, or ended before its process began.
                each.brake.leaving.set()
                each.brake.pull(hard=True, cancel=False)
            elif job.stop or (self.draining and self._is_impatient):
                each.brake.pull(hard=job.stop is Stop.TIMEOUT or self._is_impatient, cancel=bool(job.stop))
            if job and time.monotonic() - each.since > FIRST_OUTPUT_SECONDS and output.unstored(job, job.id):
                with self.scheduler.store.writing(job.root_id) as session:
                    if claims.holder(session, job.id) == self.worker.name:
                        output.copy_spool(session, session.job(job.id), job.id, to_the_end=False)
                        if session.is_shared:  # Otherwise whoever finds this process lost finds its spool too.
                            journals.copy_spool(session, job.id)

    def _forget(self, task: asyncio.Task[None]) -> None:
        job = self._active.pop(task).job
        if not task.cancelled() and task.exception():
            log.error("The result of job %d could not be stored.", job.id, exc_info=task.exception())
        self.wake()


async def repeat(seconds: float, chore: Callable[[], Coroutine[Any, Any, None] | None]) -> None:
    """Do a chore until canceled. One that fails is tried again, and each new failure is logged."""
    last_failure = ""
    while True:
        try:
            if pending := chore():
                await pending
            last_failure = ""
        except Exception as error:
            if str(error) != last_failure:
                log.warning("%s", error, exc_info=not isinstance(error, Refused | OSError))
            last_failure = str(error)
        await asyncio.sleep(seconds)
