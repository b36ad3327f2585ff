"""Which jobs a user sees: those of the roles that their launch named, and the approvals that the user may answer."""

import sqlalchemy as sa

from onward.jobs import store
from onward.jobs.model import Job
from onward.jobs.store import Session
from onward.jobs.tables import audiences, jobs
from onward.workflow import access
from onward.workflow.access import Actor
from onward.workflow.model import UNFINISHED, Kind
from onward.workflow.problems import Forbidden, Missing


def condition(session: Session, actor: Actor) -> sa.ColumnElement[bool]:
    if actor.is_admin:
        return sa.true()
    known = session.execute(sa.select(audiences.c.roles)).scalars()
    return jobs.c.audience.in_([roles for roles in known if actor.is_among(roles.splitlines())])


def sees(actor: Actor, found: Job) -> bool:
    return actor.is_among(found.audience.splitlines())


def job(session: Session, actor: Actor, job_id: int) -> Job:
    """Return a job whose whole tree the user may see and steer."""
    found = session.job(job_id)
    _require(actor, session.job(found.root_id) if found.kind is Kind.APPROVAL else found, job_id)
    return found


def approval(session: Session, actor: Actor, job_id: int) -> Job:
    found = session.job(job_id)
    _require(actor, found, job_id)
    if found.kind is not Kind.APPROVAL:
        raise Missing(f"job {job_id} is no approval")
    return found


def may_answer(session: Session, actor: Actor, waiting: Job) -> tuple[bool, bool]:
    """Return whether the user can approve just now, and whether deny."""
    if waiting.status not in UNFINISHED or any(each.username == actor.username for each in session.answers(waiting.id)):
        return False, False
    rule = session.get(waiting.root_id, store.TREE).access
    return (
        access.may_answer(actor, rule, waiting.username, approving=True),
        access.may_answer(actor, rule, waiting.username, approving=False),
    )


def _require(actor: Actor, found: Job, job_id: int) -> None:
    if not sees(actor, found):
        raise Forbidden(f"you lack the role to see job {job_id}")
