"""What a server and a worker both do besides their own work, and how they stop."""

import asyncio
import logging
import time
from collections.abc import Coroutine, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

from onward.jobs import claims, notices, pruning, recovery
from onward.jobs.delivery.pool import POLL_SECONDS, Pool, repeat
from onward.jobs.scheduler import Scheduler
from onward.workflow.problems import Unavailable

TICK_SECONDS = 0.2
RECOVERY_SECONDS = 0.5
HEARTBEAT_SECONDS = 2.0
SWEEP_SECONDS = 5
CALM_SECONDS = 6.0
"""How long the database must have been answering before a silent worker counts as lost."""

log = logging.getLogger(__name__)

type Chore = Coroutine[Any, Any, None]


@contextmanager
def running(chores: Iterable[Chore]) -> Iterator[None]:
    tasks = [asyncio.create_task(chore) for chore in chores]
    try:
        yield
    finally:
        for task in tasks:
            task.cancel()


def housekeeping(scheduler: Scheduler) -> list[Chore]:
    """Any number of processes may do these at once."""
    return [
        repeat(TICK_SECONDS, scheduler.tick),
        repeat(RECOVERY_SECONDS, _Recovery(scheduler).run),
        repeat(TICK_SECONDS, partial(notices.deliver_due, scheduler.store)),
        repeat(60, partial(asyncio.to_thread, pruning.prune_now_and_then, scheduler.store)),
        repeat(SWEEP_SECONDS, partial(asyncio.to_thread, pruning.clear_what_the_killed_left, scheduler.store)),
    ]


class _Recovery:
    def __init__(self, scheduler: Scheduler) -> None:
        self._scheduler = scheduler
        self._calm_since = self._last_run = time.monotonic()

    def run(self) -> None:
        """A gap between two runs means that the database was away, or that this process was frozen."""
        began, is_shared = time.monotonic(), self._scheduler.store.is_shared
        recovery.recover(self._scheduler)
        if is_shared:
            from onward.jobs.workers import queue

            with self._scheduler.store.reading() as session:
                dropped = queue.dropped(session)
            if time.monotonic() - self._last_run > CALM_SECONDS / 2:
                self._calm_since = began
            elif began - self._calm_since > CALM_SECONDS:
                recovery.reclaim_lost(self._scheduler)
            if dropped:
                with self._scheduler.store.writing() as session:
                    queue.defer(session, dropped)
        self._last_run = time.monotonic()


async def work(pool: Pool, feeding: Chore, stop: asyncio.Event, drain_seconds: float) -> None:
    """Run jobs until told to stop. Those still running then get `drain_seconds` to end."""
    heartbeat = min(HEARTBEAT_SECONDS, pool.worker.lease / 8 or HEARTBEAT_SECONDS)
    chores = [repeat(heartbeat, partial(_renew, pool)), repeat(POLL_SECONDS, pool.attend)]
    with running([*chores, *housekeeping(pool.scheduler), feeding]):
        await stop.wait()
        pool.drain()
        deadline = time.monotonic() + drain_seconds
        if pool.held:
            log.warning("Waiting up to %d s for the jobs %s. Another signal stops them.", drain_seconds, pool.held)
        while pool.held and time.monotonic() < deadline + 15:  # A result that cannot be stored stays in the spool.
            if time.monotonic() > deadline:
                pool.lose_patience()
            await asyncio.sleep(POLL_SECONDS)
    with suppress(Unavailable), pool.scheduler.store.writing() as session:
        claims.sign_off(session, pool.worker)


async def _renew(pool: Pool) -> None:
    asked = time.monotonic()
    with pool.scheduler.store.writing() as session:
        claims.renew(session, pool.worker, pool.held, stopping=pool.draining)
    if pool.worker.lease:
        await pool.attend()  # A job that was declared lost meanwhile must not start under the new lease.
        pool.processes.renew(asked + pool.worker.lease)
