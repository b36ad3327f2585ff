"""One stored job, described for a person."""

import json

from onward.cli.shared import command, text
from onward.jobs import store, views
from onward.jobs.model import Job, NodeRow
from onward.jobs.store import Session, Store
from onward.jobs.transitions import elapsed
from onward.workflow.model import UNFINISHED, Kind, Status

WAITING = "waiting for approval"


def show(jobs: Store, job_id: int, as_json: bool) -> None:
    with jobs.reading() as session:
        job = session.job(job_id)
        shown = views.as_json(session, job) if as_json else "\n".join(_described(session, job))
    if as_json:
        command.print_json(shown)
    else:
        print(shown)


def state(session: Session, job: Job) -> str:
    if job.status in UNFINISHED and job.stop:
        return f"{job.status}, stopping"
    if job.status in UNFINISHED and views.approvals_below(session, job):
        return f"{job.status}, {WAITING}"
    return job.status


def node_state(node: NodeRow, approvals: set[int]) -> str:
    if node.status is Status.PENDING:
        return WAITING if node.job in approvals else "pending" if node.job else "not started"
    return text.words(node.status)


def node_time(node: NodeRow) -> str:
    return text.duration(views.node_elapsed(node)) if node.started else ""


def question(session: Session, approval: Job) -> str:
    """Return what an approver has to know."""
    asked = session.get(approval.id, store.ORDER).node.approval
    so_far = [answer.username for answer in session.answers(approval.id)]
    quorum = f"It needs {asked.required} approvals and has {', '.join(so_far) or 'none'}." if asked.required > 1 else ""
    title = f'Node "{approval.node}" is {WAITING}: {approval.name}'
    return "\n".join(filter(None, [title, asked.description, session.find(approval.id, store.CONTEXT), quorum]))


def _described(session: Session, job: Job) -> list[str]:
    lines = [f'{views.TYPES[job.kind]} {job.id} "{job.name}": {state(session, job)}, {text.duration(elapsed(job))}']
    facts = {
        "Launched": f"{views.timestamp(job.created)} by {job.username} in {job.project}",
        "Node": job.node and f'"{job.node}" of job {job.parent_id}, attempt {job.attempt}',
        "Relaunch of": job.relaunch_of,
        "Commit": job.revision,
        "Explanation": job.explanation,
        "Artifacts": (artifacts := views.artifacts(session, job)) and json.dumps(artifacts, ensure_ascii=False),
    }
    lines += [f"{name}: {fact}" for name, fact in facts.items() if fact]
    for answer in session.answers(job.id):
        verb = "Approved" if answer.approved else "Denied"
        lines.append(f"{verb}: {views.timestamp(answer.time)} by {answer.username} {answer.comment}".rstrip())
    approvals = views.approvals_below(session, job)
    if job.kind is Kind.WORKFLOW:
        lines += ["", _node_table(session, job, {approval.id for approval in approvals})]
    return lines + [f"\n{question(session, approval)}" for approval in approvals]


def _node_table(session: Session, job: Job, approvals: set[int]) -> str:
    attempts: dict[str | None, list[int]] = {}
    for child in session.children(job.id):
        attempts.setdefault(child.node, []).append(child.id)
    rows = [("NODE", "STATUS", "TIME", "JOB", "")]
    for node in session.nodes(job.id):
        jobs = ", ".join(map(str, sorted({*attempts.get(node.identifier, ()), node.job or 0} - {0})))
        note = node.explanation.partition("\n")[0]
        rows.append((node.identifier, node_state(node, approvals), node_time(node), jobs, note))
    return text.table(rows)
