"""Health, for a load balancer, and Prometheus metrics."""

import time
from collections import Counter
from collections.abc import Iterator
from typing import Any, Literal

import sqlalchemy as sa
from fastapi import APIRouter, Depends, Response
from fastapi.responses import PlainTextResponse

from onward.jobs import claims, views
from onward.jobs.store import Session
from onward.jobs.tables import jobs, notices
from onward.journal import overview
from onward.server.shapes import Here, Reply, with_role
from onward.workflow.model import UNFINISHED, UNSUCCESSFUL, Kind, Status
from onward.workflow.problems import Refused

router = APIRouter(tags=["monitoring"])


class Health(Reply):
    status: Literal["ok", "stopping", "no database"]


@router.get("/health", responses={503: {"model": Health}})
def get_health(site: Here, response: Response) -> Health:
    health = Health(status="stopping" if site.stopping.is_set() else "ok")
    try:
        with site.store.reading() as session:
            session.execute(sa.select(jobs.c.id).limit(1))
    except Refused:
        health.status = "no database"
    response.status_code = 200 if health.status == "ok" else 503
    return health


@router.get("/metrics", response_class=PlainTextResponse, dependencies=[Depends(with_role("metrics"))])
def get_metrics(site: Here) -> Response:
    from prometheus_client import CONTENT_TYPE_LATEST, CollectorRegistry, Gauge, ProcessCollector, generate_latest

    registry = CollectorRegistry()
    ProcessCollector(registry=registry)
    with site.store.reading() as session:
        for name, meaning, labels, samples in _gauges(session):
            gauge = Gauge(f"onward_{name}", meaning, labels, registry=registry)
            for values, number in samples.items():
                (gauge.labels(*values) if labels else gauge).set(number)
    return Response(generate_latest(registry), media_type=CONTENT_TYPE_LATEST)


def _gauges(session: Session) -> Iterator[tuple[str, str, list[str], dict[Any, float]]]:
    counts: dict[Any, float] = {
        (kind, status): 0 for kind in views.TYPES.values() for status in (*UNFINISHED, *UNSUCCESSFUL, Status.SUCCESSFUL)
    }
    by_kind = sa.select(jobs.c.kind, jobs.c.status, sa.func.count()).group_by(jobs.c.kind, jobs.c.status)
    counts |= {(views.TYPES[Kind(kind)], status): count for kind, status, count in session.execute(by_kind)}
    yield "jobs", "Stored jobs.", ["type", "status"], counts
    yield "approvals_waiting", "Approvals that wait.", [], {(): counts[views.TYPES[Kind.APPROVAL], Status.PENDING]}
    waiting = sa.select(jobs.c.queue, sa.func.min(jobs.c.created)).where(jobs.c.status == Status.PENDING, jobs.c.queued)
    oldest = {(queue or "",): time.time() - since for queue, since in session.execute(waiting.group_by(jobs.c.queue))}
    yield "queue_wait_seconds", "How long the oldest queued job has waited.", ["queue"], oldest
    yield "workers", "Workers that are alive.", [], {(): sum(each.is_alive for each in claims.sightings(session))}
    unsent = session.execute(sa.select(sa.func.count()).select_from(notices)).scalar_one()
    yield "webhooks_waiting", "Webhook calls that have not yet arrived.", [], {(): unsent}
    owed = Counter((str(each.hold is not None).lower(),) for each in overview.debts())
    yield "handlers_owed", "Handlers that hosts are owed.", ["held"], {("false",): 0, ("true",): 0} | dict(owed)
