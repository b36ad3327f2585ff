"""A worker process: takes jobs from PostgreSQL until it is told to stop."""

import asyncio
import os
import signal
import socket
from collections.abc import Sequence
from contextlib import closing, suppress

from onward import postgresql
from onward.jobs import environment
from onward.jobs.claims import Worker
from onward.jobs.delivery import service
from onward.jobs.delivery.pool import Pool
from onward.jobs.processes.client import Processes
from onward.jobs.scheduler import Scheduler
from onward.jobs.sources import snapshots
from onward.jobs.workers import queue
from onward.workflow.problems import Refused


async def run(scheduler: Scheduler, queues: Sequence[str], slots: int, drain_seconds: float) -> None:
    name = f"{socket.gethostname()}-{os.getpid()}-{os.urandom(3).hex()}"
    worker = Worker(name, slots, environment.lease_seconds(), tuple(queues))
    stop = asyncio.Event()
    with closing(Processes(scheduler.store.seal)) as processes:
        pool = Pool(scheduler, processes, worker)
        for number in signal.SIGINT, signal.SIGTERM:
            asyncio.get_running_loop().add_signal_handler(
                number, lambda: pool.lose_patience() if stop.is_set() else stop.set()
            )
        print(f"Worker {name} takes jobs from: {', '.join(queues)}", flush=True)
        await service.work(pool, _feed(pool, stop), stop, drain_seconds)


async def _load_engine(pool: Pool) -> None:
    """The next launch most likely has the ansible.cfg of the last one. If this fails, that launch will say why."""
    jobs = pool.scheduler.store
    with suppress(Refused, OSError):
        if digest := snapshots.latest(jobs):
            folder = await asyncio.to_thread(snapshots.unpacked, jobs, digest)
            await pool.processes.server(folder, folder)


async def _feed(pool: Pool, stop: asyncio.Event) -> None:
    async def take(job: int) -> None:
        if not stop.is_set():
            with suppress(Refused):  # The job stays queued, and its hint is sent again.
                with pool.scheduler.store.reading() as session:
                    queued = session.job(job)
                pool.take(queued)
        while not pool.free_slots():
            await pool.pause()

    with service.running([queue.listen(postgresql.options(), pool.worker.queues, take), _load_engine(pool)]):
        await stop.wait()
