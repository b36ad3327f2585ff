"""All that knows Procrastinate. Its jobs are only hints: Onward's own claim decides who runs what, so a hint may
come twice, and one that is lost is sent again.
"""

import asyncio
import functools
import logging
import time
from collections.abc import Awaitable, Callable, Iterable
from typing import TYPE_CHECKING, Any

import procrastinate
import sqlalchemy as sa
from procrastinate.schema import SchemaManager

from onward.jobs import home
from onward.jobs.model import Job
from onward.jobs.tables import jobs

if TYPE_CHECKING:
    from onward.jobs.store import Session

TASK = "onward.job"
ANY_WORKER = "onward.any"
POLL_SECONDS = 0.05  # A wake-up can be missed, and the listener does not survive a restart of PostgreSQL.
OVERDUE_SECONDS = 3
STALLED_SECONDS = 86_400

log = logging.getLogger(__name__)
_hints = sa.table("procrastinate_jobs", sa.column("status"), sa.column("args", sa.JSON))


def install(connection: sa.Connection) -> None:
    if connection.scalar(sa.text("SELECT to_regclass('procrastinate_jobs')")) is None:
        _driver(connection).execute(SchemaManager.get_schema())


def _driver(connection: sa.Connection) -> Any:
    return connection.connection.driver_connection


@functools.cache
def _sender() -> procrastinate.App:
    """It is never opened: each hint goes through the connection of the transaction that queues the job."""
    return procrastinate.App(connector=procrastinate.SyncPsycopgConnector())


def defer(session: "Session", queued: Iterable[Job]) -> None:
    try:
        for job in queued:
            hint = _sender().configure_task(TASK, queue=job.queue or ANY_WORKER, connection=_driver(session.connection))
            hint.defer(job=job.id)
    except procrastinate.exceptions.ConnectorException as error:
        raise sa.exc.OperationalError(None, None, error.__cause__ or error) from error


def dropped(session: "Session") -> list[Job]:
    """Return the queued jobs whose hint went to a worker that did not claim them."""
    waiting = sa.select(_hints.c.args["job"].as_integer()).where(_hints.c.status == sa.literal_column("'todo'"))
    is_old = jobs.c.created < time.time() - OVERDUE_SECONDS
    query = sa.select(jobs).where(jobs.c.owner == home.WORKERS, jobs.c.queued, is_old, jobs.c.id.not_in(waiting))
    return session.all(query, Job)


async def listen(options: dict[str, Any], queues: Iterable[str], take: Callable[[int], Awaitable[None]]) -> None:
    """Call `take` with one job at a time, until canceled. No hint is fetched before the last call has returned."""
    asyncio.get_running_loop().set_exception_handler(_unless_an_outage)
    last_failure = ""
    while True:
        connector = procrastinate.PsycopgConnector(kwargs=options, min_size=1, max_size=3, timeout=3)
        app = procrastinate.App(connector=connector)
        app.task(name=TASK)(take)
        try:
            async with app.open_async():
                await _forget_stalled(app)
                await app.run_worker_async(
                    queues=[*queues, ANY_WORKER],
                    fetch_job_polling_interval=POLL_SECONDS,
                    delete_jobs="always",
                    install_signal_handlers=False,
                    shutdown_graceful_timeout=0,
                    stalled_worker_timeout=STALLED_SECONDS,
                )
        except Exception as error:  # After an outage it starts afresh.
            if last_failure != (last_failure := str(error.__cause__ or error)):
                log.warning("Cannot take jobs from the queue: %s", last_failure)
        if (task := asyncio.current_task()) and task.cancelling():
            return
        await asyncio.sleep(0.5)


def _unless_an_outage(loop: asyncio.AbstractEventLoop, context: dict[str, Any]) -> None:
    """Nobody awaits the task in which Procrastinate removes a hint, so its failure would print a traceback."""
    if not isinstance(context.get("exception"), procrastinate.exceptions.ConnectorException):
        loop.default_exception_handler(context)


async def _forget_stalled(app: procrastinate.App) -> None:
    for hint in await app.job_manager.get_stalled_jobs(seconds_since_heartbeat=STALLED_SECONDS):
        await app.job_manager.finish_job(hint, procrastinate.jobs.Status.ABORTED, delete_job=True)
