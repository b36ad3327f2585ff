"""Jobs, workflow jobs and approvals in AWX's shapes."""

import json
from typing import Any, Literal

import sqlalchemy as sa
from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.encoders import jsonable_encoder
from fastapi.responses import JSONResponse

from onward.jobs import store, tables, views
from onward.jobs.model import Job
from onward.jobs.scheduler import is_cancelable
from onward.jobs.store import Session
from onward.jobs.transitions import elapsed
from onward.server import launching, numbers, visibility
from onward.server.api import approvals
from onward.server.api import jobs as native
from onward.server.awx import lists
from onward.server.awx.lists import Json
from onward.server.shapes import Anybody, Here, Input, moment, showable
from onward.server.site import Site
from onward.workflow import limits
from onward.workflow.access import Actor
from onward.workflow.model import UNFINISHED, UNSUCCESSFUL, Kind, Status, Trigger, Workflow
from onward.workflow.problems import Conflict, Missing

ROWS = tables.jobs.c
COLUMNS = {name: ROWS[name] for name in ("id", "name", "status", "launch_type", "created", "started", "finished")}
COLUMNS["unified_job_node__workflow_job"] = ROWS.parent_id
NODE_FIELDS = {"id": int, "name": str, "identifier": str}
KINDS = {f"{name}s": kind for kind, name in views.TYPES.items()}
RELATED = {
    Kind.WORKFLOW: ("workflow_nodes", "cancel", "relaunch", "stdout"),
    Kind.APPROVAL: ("approve", "deny"),
    Kind.PLAYBOOK: ("stdout", "job_events", "cancel"),
}

router = APIRouter(prefix="/v2")


class RelaunchRequest(Input):
    nodes: Literal["all", "failed"] = "all"
    keep_succeeded: bool = False
    resume: bool = False


@router.get("/unified_jobs/")
def list_all_jobs(site: Here, actor: Anybody, request: Request) -> Json:
    return listed(site, actor, request)


@router.get("/{collection}/")
def list_jobs(site: Here, actor: Anybody, request: Request, collection: str) -> Json:
    return listed(site, actor, request, ROWS.kind == _kind(collection))


@router.get("/{collection}/{id}/")
def get_job(site: Here, actor: Anybody, collection: str, id: int) -> Json:
    with site.store.reading() as session:
        return _described(session, actor, [_one(session, actor, collection, id)], in_full=True)[0]


@router.get("/workflow_jobs/{id}/workflow_nodes/")
def list_nodes(site: Here, actor: Anybody, request: Request, id: int) -> Json:
    with site.store.reading() as session:
        _one(session, actor, "workflow_jobs", id)
        plan, children = session.find(id, store.PLAN), {each.id: each for each in session.children(id)}
        nodes = linked("workflow_job_node", id, plan.workflow) if plan else []
        for node, row in zip(nodes, session.nodes(id), strict=True):
            is_carried = row.status is Status.CARRIED
            child = None if is_carried else children.get(row.job or 0)
            node |= {
                "workflow_job": id,
                "job": child and child.id,
                "do_not_run": row.status is Status.DO_NOT_RUN,
                "skipped": row.status is Status.SKIPPED,
                "prior_run_succeeded": is_carried,
                "prior_run_elapsed": row.elapsed if is_carried else None,
            }
            if child:
                brief = _brief(child)
                node["related"]["job"] = brief["url"]
                node["summary_fields"]["job"] = {
                    key: brief[key] for key in ("id", "name", "type", "status", "failed", "elapsed")
                }
    return lists.of_items(request, nodes, NODE_FIELDS)


@router.get("/{collection}/{id}/stdout/")
def get_output(
    site: Here,
    actor: Anybody,
    collection: str,
    id: int,
    format: Literal["txt", "ansi", "txt_download", "ansi_download"] = "txt",
) -> Response:
    with site.store.reading() as session:
        job = _one(session, actor, collection, id)
    return native.as_text(site, job, coloured=format.startswith("ansi"), download=format.endswith("download"))


@router.get("/jobs/{id}/job_events/")
def list_events(site: Here, actor: Anybody, request: Request, id: int) -> Json:
    """An event is a run of lines that were stored together, and not one callback."""
    chunks = tables.output.c
    columns = {
        "id": chunks.number,
        "counter": chunks.number,
        "start_line": chunks.start_line,
        "end_line": chunks.end_line,
    }

    def event(row: Any) -> Json:
        text = row.chunk.decode(errors="replace").removesuffix("\n")
        place = {"counter": row.number, "start_line": row.start_line, "end_line": row.end_line}
        return (
            lists.resource("job_event", f"jobs/{id}/job_events", row.number, "", job=id, event="verbose", stdout=text)
            | place
        )

    with site.store.reading() as session:
        _one(session, actor, "jobs", id)
        query = sa.select(tables.output).where(chunks.job_id == id)
        return lists.of_query(request, session, query, columns, lambda page: list(map(event, session.execute(page))))


@router.get("/{collection}/{id}/cancel/")
def can_cancel(site: Here, actor: Anybody, collection: str, id: int) -> Json:
    with site.store.reading() as session:
        return {"can_cancel": is_cancelable(_one(session, actor, collection, id))}


@router.post("/{collection}/{id}/cancel/")
def cancel(site: Here, actor: Anybody, collection: str, id: int) -> Response:
    with site.store.reading() as session:
        job = visibility.job(session, actor, _one(session, actor, collection, id).id)
    try:
        site.scheduler.cancel(job, actor.username)
    except Conflict as reason:
        raise HTTPException(405, f'Method "POST" not allowed: {reason}') from None
    return Response(status_code=202)


@router.post("/workflow_jobs/{id}/relaunch/")
def relaunch(site: Here, actor: Anybody, id: int, body: RelaunchRequest | None = None) -> Response:
    body = body or RelaunchRequest()
    submission, _ = launching.prepare_again(site, actor, id, body.nodes == "failed", body.keep_succeeded, body.resume)
    return created(site, actor, site.scheduler.submit(submission, site.owner))


@router.post("/workflow_approvals/{id}/approve/")
def approve(site: Here, actor: Anybody, id: int, body: approvals.Comment | None = None) -> Response:
    return _answer(site, actor, id, True, body)


@router.post("/workflow_approvals/{id}/deny/")
def deny(site: Here, actor: Anybody, id: int, body: approvals.Comment | None = None) -> Response:
    return _answer(site, actor, id, False, body)


def _answer(site: Site, actor: Actor, job_id: int, approved: bool, body: approvals.Comment | None) -> Response:
    try:
        approvals.answer(site, actor, job_id, approved, body)
    except Conflict as reason:
        return JSONResponse({"error": str(reason)}, 400)
    return Response(status_code=204)


def listed(site: Site, actor: Actor, request: Request, *conditions: sa.ColumnElement[bool]) -> Json:
    with site.store.reading() as session:
        query = sa.select(tables.jobs).where(visibility.condition(session, actor), *conditions)
        return lists.of_query(
            request, session, query, COLUMNS, lambda page: _described(session, actor, session.all(page, Job))
        )


def created(site: Site, actor: Actor, job: Job) -> Response:
    with site.store.reading() as session:
        [shown] = _described(session, actor, [session.job(job.id)], in_full=True)
    reply = jsonable_encoder(shown | {"workflow_job": job.id, "ignored_fields": {}})
    return JSONResponse(reply, 201, {"Location": shown["url"]})


def linked(kind: str, owner: int, workflow: Workflow) -> list[Json]:
    """Return a workflow's nodes. Each has a number that follows from its owner's."""
    ids = {node.identifier: owner * limits.NODES + position for position, node in enumerate(workflow.nodes)}
    return [
        lists.resource(kind, f"{kind}s", ids[node.identifier], node.identifier, identifier=node.identifier)
        | {
            "all_parents_must_converge": node.converge,
            "summary_fields": {"unified_job_template": {"name": node.target}},
        }
        | {
            f"{trigger}_nodes": [
                ids[link.target] for link in node.links if link.trigger is trigger and link.target in ids
            ]
            for trigger in Trigger
        }
        for node in workflow.nodes
    ]


def _kind(collection: str) -> Kind:
    if collection not in KINDS:
        raise Missing("Not found.")
    return KINDS[collection]


def _one(session: Session, actor: Actor, collection: str, job_id: int) -> Job:
    kind = _kind(collection)
    job = (visibility.approval if kind is Kind.APPROVAL else visibility.job)(session, actor, job_id)
    if job.kind is not kind:
        raise Missing(f"job {job_id} is a {views.TYPES[job.kind]}")
    return job


def _brief(job: Job) -> Json:
    kind = views.TYPES[job.kind]
    return lists.resource(kind, f"{kind}s", job.id, job.name, RELATED.get(job.kind, ("stdout", "cancel"))) | {
        "status": job.status,
        "failed": job.status in UNSUCCESSFUL,
        "elapsed": elapsed(job),
        "launch_type": job.launch_type,
        "job_explanation": job.explanation,
        **{name: moment(getattr(job, name)) for name in ("created", "started", "finished")},
    }


def _described(session: Session, actor: Actor, found: list[Job], *, in_full: bool = False) -> list[Json]:
    """A list leaves out the artifacts, which can be large, as AWX's does."""
    templates = numbers.known(session, "workflow") if any(job.kind is Kind.WORKFLOW for job in found) else {}
    session.fetch_ahead(
        {each for job in found for each in (job.id, job.root_id)}, store.ORDER, store.PLAN, store.SECRETS
    )
    parents = sa.select(ROWS.id, ROWS.name).where(ROWS.id.in_({job.parent_id for job in found} - {None}))
    names, described = dict(session.execute(parents).all()), []
    for job in found:
        described.append(shown := _brief(job))
        shown["summary_fields"]["created_by"] = {"username": job.username}
        if job.parent_id:
            shown["summary_fields"]["source_workflow_job"] = {
                "id": job.parent_id,
                "name": names[job.parent_id],
            }
        if job.kind is Kind.APPROVAL:
            shown["description"] = session.get(job.id, store.ORDER).node.approval.description
            shown |= {
                "timed_out": job.timed_out,
                "can_approve_or_deny": any(visibility.may_answer(session, actor, job)),
            }
            continue
        shown["extra_vars"] = json.dumps(views.extra_vars(session, job))
        if in_full:
            shown["artifacts"] = showable(views.artifacts(session, job))
        if job.kind is Kind.WORKFLOW:
            shown |= {
                "is_sliced_job": job.sliced,
                "workflow_job_template": None if job.sliced else templates.get(job.name),
            }
        else:
            shown["event_processing_finished"] = job.status not in UNFINISHED
    return described
