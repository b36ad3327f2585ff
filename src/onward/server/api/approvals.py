"""Approvals. An approver sees the question even without the role to see the job that asks it."""

from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, Query
from msgspec.structs import asdict

from onward.jobs import model, store
from onward.jobs.store import Session
from onward.jobs.tables import jobs
from onward.server import visibility
from onward.server.api.jobs import Ancestor, JobStatus
from onward.server.shapes import Anybody, Here, Input, Line, Reply, Time, showable
from onward.server.site import Site
from onward.workflow.access import Actor
from onward.workflow.model import Kind, Status

router = APIRouter(tags=["approvals"])


class Answer(Reply):
    username: str
    approved: bool
    comment: str
    time: Time


class Approval(Reply):
    id: int
    """Its job."""
    name: str
    description: str
    context: str
    """The rendered `context_template`."""
    status: JobStatus
    explanation: str
    timed_out: bool
    created: Time
    due: Time | None
    finished: Time | None
    username: str
    """Who launched the workflow."""
    node: str
    parent_id: int
    root: Ancestor
    can_see_job: bool
    required: int
    answers: list[Answer]
    can_approve: bool
    can_deny: bool


class Comment(Input):
    comment: Line = ""


@router.get("/approvals")
def list_approvals(
    site: Here, actor: Anybody, decided: bool = False, limit: Annotated[int, Query(ge=1, le=200)] = 200
) -> list[Approval]:
    """List those that wait, or those that are decided, the newest first."""
    with site.store.reading() as session:
        return [_described(session, actor, job) for job in _seen_by(session, actor, decided, limit)]


@router.get("/approvals/{id}")
def get_approval(site: Here, actor: Anybody, id: int) -> Approval:
    with site.store.reading() as session:
        return _described(session, actor, visibility.approval(session, actor, id))


@router.post("/approvals/{id}/approve")
def approve(site: Here, actor: Anybody, id: int, body: Comment | None = None) -> Approval:
    answer(site, actor, id, True, body)
    return get_approval(site, actor, id)


@router.post("/approvals/{id}/deny")
def deny(site: Here, actor: Anybody, id: int, body: Comment | None = None) -> Approval:
    answer(site, actor, id, False, body)
    return get_approval(site, actor, id)


def answer(site: Site, actor: Actor, job_id: int, approved: bool, body: Comment | None) -> None:
    with site.store.reading() as session:
        job = visibility.approval(session, actor, job_id)
    site.scheduler.answer(job, actor, approved, body.comment if body else "")


def count_for(session: Session, actor: Actor) -> int:
    return sum(visibility.may_answer(session, actor, job)[0] for job in _seen_by(session, actor, False, None))


def _seen_by(session: Session, actor: Actor, decided: bool, limit: int | None) -> list[model.Job]:
    status = jobs.c.status != Status.PENDING if decided else jobs.c.status == Status.PENDING
    query = sa.select(jobs).where(jobs.c.kind == Kind.APPROVAL, status, visibility.condition(session, actor))
    return session.all(query.order_by(jobs.c.id.desc()).limit(limit), model.Job)


def _described(session: Session, actor: Actor, job: model.Job) -> Approval:
    asked, root = session.get(job.id, store.ORDER).node.approval, session.job(job.root_id)
    can_approve, can_deny = visibility.may_answer(session, actor, job)
    more = {
        "description": asked.description,
        "context": showable(session.find(job.id, store.CONTEXT) or ""),
        "root": root,
        "can_see_job": visibility.sees(actor, root),
        "required": asked.required,
        "answers": session.answers(job.id),
        "can_approve": can_approve,
        "can_deny": can_deny,
    }
    return Approval.model_validate(asdict(job) | more)
