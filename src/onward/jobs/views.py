"""Jobs as they are shown: secrets masked, and a workflow's output put together from its nodes'."""

import time
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from typing import Any

from onward.jobs import store
from onward.jobs.model import Job, NodeRow
from onward.jobs.store import Session, Store
from onward.jobs.transitions import elapsed
from onward.workflow import variables
from onward.workflow.model import UNFINISHED, Kind, Status

TYPES = {
    Kind.PLAYBOOK: "job",
    Kind.WORKFLOW: "workflow_job",
    Kind.APPROVAL: "workflow_approval",
    Kind.PULL: "project_update",
    Kind.INVENTORY_SOURCE: "inventory_update",
}


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="seconds")


def node_elapsed(node: NodeRow) -> float:
    return round(time.time() - node.started, 3) if node.status in UNFINISHED and node.started else node.elapsed


def artifacts(session: Session, job: Job) -> dict[str, Any]:
    own = session.find(job.id, store.ARTIFACTS)
    return variables.shown(own, session.get(job.root_id, store.SECRETS)) if own else {}


def extra_vars(session: Session, job: Job) -> dict[str, Any]:
    """Return what a job was given, without its credentials. A plain playbook run keeps no variables."""
    if order := session.find(job.id, store.ORDER):
        facts = variables.about_job(job.id, order.workflow_job, order.workflow_name, job.username)
        given = order.variables | (facts if job.kind is Kind.PLAYBOOK else {})
    elif plan := session.find(job.id, store.PLAN):
        given = plan.workflow.variables | plan.launch.values
    else:
        return {}
    return variables.shown(given, session.get(job.root_id, store.SECRETS))


def as_json(session: Session, job: Job) -> dict[str, Any]:
    """Return the job as `--json` prints it: five keys, and more only for the kinds of job that have more to tell."""
    shown = {
        "id": job.id,
        "status": job.status,
        "elapsed": elapsed(job),
        "artifacts": artifacts(session, job),
        "nodes": [
            {"identifier": node.identifier, "status": node.status, "elapsed": node_elapsed(node), "job": node.job}
            for node in session.nodes(job.id)
        ],
    }
    if job.kind is Kind.APPROVAL:
        shown["context"] = session.find(job.id, store.CONTEXT) or ""
        shown["answers"] = [
            {"user": each.username, "approved": each.approved, "time": timestamp(each.time), "comment": each.comment}
            for each in session.answers(job.id)
        ]
    if job.kind is Kind.APPROVAL or job.timed_out:
        shown["timed_out"] = job.timed_out
    if job.revision:
        shown["commit"] = job.revision
    if job.sliced:
        shown["is_sliced_job"] = True
    return shown


def origin(job: Job) -> dict[str, Any]:
    """Return what a list of jobs adds to each."""
    relatives = {"workflow_job": job.parent_id, "relaunch_of": job.relaunch_of}
    return {
        "name": job.name,
        "type": TYPES[job.kind],
        "user": job.username,
        "created": timestamp(job.created),
    } | relatives


def approvals_below(session: Session, job: Job) -> list[Job]:
    """Return the approvals that wait in a workflow job or its nested ones, or the job itself if it is one."""
    waiting = session.waiting_approvals(job.root_id)
    return [each for each in waiting if job.id in (each.id, *(above.id for above in session.ancestors(each)))]


def output(jobs: Store, job_id: int, wait: Callable[[], None] | None = None) -> Iterator[bytes]:
    """Yield a job's output so far. Given `wait`, go on until the job has ended."""
    # A nested workflow's output lies inside its parent's, to any depth, so this keeps its own stack.
    stack = [_pieces(jobs, job_id, wait)]
    while stack:
        piece = next(stack[-1], None)
        if piece is None:
            stack.pop()
        elif isinstance(piece, int):
            stack.append(_pieces(jobs, piece, None))
        else:
            yield piece.encode(errors="replace") if isinstance(piece, str) else piece


def _pieces(jobs: Store, job_id: int, wait: Callable[[], None] | None) -> Iterator[bytes | str | int]:
    """Yield a job's output, with the id of a child job standing for that job's."""
    chunks_read = sequence = 0
    while True:
        with jobs.reading() as session:
            job = session.job(job_id)
            chunks = [] if job.kind is Kind.WORKFLOW else session.output(job_id, chunks_read)
            changed = session.nodes(job_id, changed_after=sequence)
            sections = [
                piece for node in changed if node.status not in UNFINISHED for piece in _section(session, job, node)
            ]
        yield from chunks
        yield from sections
        chunks_read, sequence = chunks_read + len(chunks), job.sequence
        if not chunks:
            if job.status not in UNFINISHED or wait is None:
                break
            wait()
    if job.kind is Kind.WORKFLOW:
        with jobs.reading() as session:
            ending = list(_ending(session, job))
        yield from ending


def _section(session: Session, job: Job, node: NodeRow) -> Iterator[str | int]:
    if node.status is Status.DO_NOT_RUN:
        return
    yield f"WORKFLOW NODE [{node.identifier}] ({node.status})\n"
    attempts = session.attempts(job.id, node.identifier)
    for attempt in attempts:
        if len(attempts) > 1:
            yield f"Attempt {attempt.attempt} of {len(attempts)}, job {attempt.id} ({attempt.status}):\n"
        yield attempt.id
    if node.status is Status.CARRIED:
        yield f"Carried from job {node.job}, which took {node.elapsed:.2f}s.\n"
    elif node.status is Status.SKIPPED:
        yield f"{node.explanation}\n"
    yield "\n"


def _ending(session: Session, job: Job) -> Iterator[bytes | str | int]:
    nodes = session.nodes(job.id)
    for node in nodes:
        if node.status in UNFINISHED and node.job:
            yield from _section(session, job, node)
    yield f"WORKFLOW SUMMARY [{job.name}] ({job.status})\n"
    width = max((len(node.identifier) for node in nodes), default=0)
    for node in nodes:
        yield f"{node.identifier:<{width}} : {node.status}{f' {node_elapsed(node):.2f}s' if node.job else ''}\n"
    if job.parent_id:
        yield from session.output(job.id)
    elif job.explanation:
        yield f"{job.explanation}\n"
