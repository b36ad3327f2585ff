"""Jobs: lists, graphs, variables, output, cancel and relaunch."""

from collections.abc import Sequence
from typing import Annotated, Literal

import sqlalchemy as sa
from fastapi import APIRouter, Query
from fastapi.responses import StreamingResponse
from msgspec.structs import asdict
from pydantic import Field

from onward.jobs import model, output, store, tables, views
from onward.jobs.scheduler import is_cancelable
from onward.jobs.store import LARGEST_ID, Session
from onward.jobs.transitions import elapsed
from onward.server import launching, tasks, visibility
from onward.server.api import graphs
from onward.server.shapes import Anybody, Data, Here, Input, Line, Reply, Time
from onward.server.site import Site
from onward.workflow import limits, relaunch
from onward.workflow.access import Actor
from onward.workflow.model import UNFINISHED, UNSUCCESSFUL, Kind, Status

OUTPUT_BYTES = 16 * limits.MEBIBYTE
KINDS = {name: kind for kind, name in views.TYPES.items()}

type JobType = Literal["job", "workflow_job", "workflow_approval", "project_update", "inventory_update"]
type JobStatus = Literal["pending", "running", "successful", "failed", "error", "canceled"]
Count = Annotated[int, Query(ge=0, le=LARGEST_ID)]

router = APIRouter(tags=["jobs"])


class Job(Reply):
    id: int
    type: JobType
    name: str
    status: JobStatus
    explanation: str
    username: str
    launch_type: Literal["manual", "relaunch", "scheduled", "workflow"]
    created: Time
    started: Time | None
    finished: Time | None
    elapsed: float
    root_id: int
    parent_id: int | None
    node: str | None
    attempt: int
    relaunch_of: int | None
    sliced: bool
    timed_out: bool
    revision: str | None
    """The commit that it pulled or ran from."""
    queue: str | None
    sequence: int
    """The number of its last node event."""
    stopping: bool
    waiting_approvals: list[int]
    """The approvals that wait in it, in nested workflows too."""
    can_cancel: bool
    can_relaunch: bool
    can_relaunch_from_failed: bool


class JobFilter(Input):
    status: list[JobStatus] = []
    type: JobType | None = None
    name: Line | None = None
    search: Line | None = None
    """A part of the name, in any case."""
    username: Line | None = None
    parent_id: int | None = Field(None, ge=1, le=LARGEST_ID)
    """List the jobs of this workflow job's nodes, with every attempt."""
    node: Line | None = None
    children: bool = False
    """List the jobs of nodes too."""
    before: int | None = Field(None, ge=1, le=LARGEST_ID)
    limit: int = Field(50, ge=1, le=200)


class JobPage(Reply):
    jobs: list[Job]
    """The newest first."""
    next: int | None
    """The `before` of the next page."""


class NodeState(Reply):
    identifier: str
    status: Status
    """`pending` without a job is "not started". With one it is queued, or an approval that waits."""
    job: int | None
    """Its last attempt. For a carried node, the earlier job that did the work."""
    started: Time | None
    elapsed: float
    explanation: str
    fired: list[int]
    """The positions in `links` of those that have fired."""
    sequence: int


class JobNode(graphs.Node, NodeState):
    pass


class Ancestor(Reply):
    id: int
    name: str


class JobDetail(Reply):
    job: Job
    nodes: list[JobNode]
    ancestors: list[Ancestor]
    """The workflow jobs above it, its root first."""
    template_file: str | None
    relaunched_as: list[int]


class Output(Reply):
    text: str
    """With ANSI colours."""
    next: int
    """The `after` that gives what follows. A workflow job's output always comes from its start."""
    more: bool
    """More is stored already. For a workflow job, only output.txt has it."""
    ended: bool


class Tasks(Reply):
    hosts: list[str]
    tasks: list[tasks.Task]
    first_failure_line: int | None
    """Lines of the output count from 0."""


class Launched(Reply):
    job: Job
    warnings: list[str]


class RelaunchRequest(Input):
    start: Literal["first", "failed"] = "failed"
    keep_succeeded: bool = False
    resume: bool = False
    """Continue each failed playbook at the task where each host stopped, and nested and sliced nodes likewise."""


class RelaunchPreview(Reply):
    nodes: list[graphs.Node]
    """The workflow as its file is now."""
    carried: dict[str, float]
    """The nodes that will be carried, with their earlier durations."""
    later: dict[str, float]
    """Earlier successes behind a node that runs again. If reached they run again, unless `keep_succeeded`."""
    starting: list[str]
    """The nodes whose jobs start first, with the approvals that are asked again."""
    pruned: list[str]
    """The nodes that are already certain to be skipped or not run."""
    resumed: list[str]
    """The failed nodes that go on where they stopped, unless they lie behind a node that runs again."""
    warnings: list[str]


@router.get("/jobs")
def list_jobs(site: Here, actor: Anybody, wanted: Annotated[JobFilter, Query()]) -> JobPage:
    rows = tables.jobs.c
    equal = {name: getattr(wanted, name) for name in ("name", "username", "parent_id", "node")}
    conditions = [rows[name] == value for name, value in equal.items() if value is not None]
    conditions += [rows.status.in_(wanted.status)] if wanted.status else []
    conditions += [rows.kind == KINDS[wanted.type]] if wanted.type else []
    conditions += [rows.name.icontains(wanted.search, autoescape=True)] if wanted.search else []
    conditions += [rows.id < wanted.before] if wanted.before else []
    conditions += [] if wanted.children or wanted.parent_id else [rows.parent_id.is_(None)]
    with site.store.reading() as session:
        query = sa.select(tables.jobs).where(visibility.condition(session, actor), *conditions)
        found = session.all(query.order_by(rows.id.desc()).limit(wanted.limit + 1), model.Job)
        page = found[: wanted.limit]
        return JobPage(jobs=summaries(session, actor, page), next=page[-1].id if found != page else None)


@router.get("/jobs/{id}")
def get_job(site: Here, actor: Anybody, id: int) -> JobDetail:
    """To keep it current, follow /jobs/{id}/events after its `sequence`."""
    with site.store.reading() as session:
        job = visibility.job(session, actor, id)
        plan = session.find(job.id, store.PLAN)
        nodes = zip(plan.workflow.nodes if plan else (), session.nodes(job.id), strict=True)
        later = sa.select(tables.jobs.c.id).where(
            tables.jobs.c.relaunch_of == job.id, visibility.condition(session, actor)
        )
        return JobDetail(
            job=summaries(session, actor, [job])[0],
            nodes=[JobNode.model_validate(asdict(node) | dict(node_state(row))) for node, row in nodes],
            ancestors=list(map(Ancestor.model_validate, session.ancestors(job))),
            template_file=(plan.workflow.file or None) if plan else None,
            relaunched_as=sorted(session.execute(later).scalars()),
        )


@router.get("/jobs/{id}/extra-vars")
def get_extra_vars(site: Here, actor: Anybody, id: int) -> Data:
    with site.store.reading() as session:
        return views.extra_vars(session, visibility.job(session, actor, id))


@router.get("/jobs/{id}/artifacts")
def get_artifacts(site: Here, actor: Anybody, id: int) -> Data:
    with site.store.reading() as session:
        return views.artifacts(session, visibility.job(session, actor, id))


@router.get("/jobs/{id}/output")
def get_output(site: Here, actor: Anybody, id: int, after: Count = 0) -> Output:
    with site.store.reading() as session:
        job = visibility.job(session, actor, id)
    return read_output(site, job, after)


@router.get("/jobs/{id}/output.txt", response_class=StreamingResponse, responses={200: {"content": {"text/plain": {}}}})
def download_output(site: Here, actor: Anybody, id: int) -> StreamingResponse:
    with site.store.reading() as session:
        return as_text(site, visibility.job(session, actor, id), coloured=False, download=True)


@router.get("/jobs/{id}/tasks")
def get_tasks(site: Here, actor: Anybody, id: int) -> Tasks:
    """Each host's result for each task, as far as the output of Ansible's default callback tells."""
    with site.store.reading() as session:
        visibility.job(session, actor, id)
    chunks = (output.uncoloured(chunk).decode(errors="replace") for chunk in views.output(site.store, id))
    found = tasks.read(line for chunk in chunks for line in chunk.removesuffix("\n").split("\n"))
    failures = [
        each.line for task in found for each in task.results.values() if each.outcome in ("failed", "unreachable")
    ]
    hosts = sorted({host for task in found for host in task.results})
    return Tasks(hosts=hosts, tasks=found, first_failure_line=min(failures, default=None))


@router.post("/jobs/{id}/cancel", status_code=202)
def cancel_job(site: Here, actor: Anybody, id: int) -> Job:
    with site.store.reading() as session:
        job = visibility.job(session, actor, id)
    site.scheduler.cancel(job, actor.username)
    return launched(site, actor, job, []).job


@router.post("/jobs/{id}/relaunch/preview")
def preview_relaunch(site: Here, actor: Anybody, id: int, body: RelaunchRequest) -> RelaunchPreview:
    """Make every check of a relaunch, and no job."""
    submission, warnings = launching.prepare_again(
        site, actor, id, body.start == "failed", body.keep_succeeded, body.resume
    )
    plan, commits = submission.plan, submission.commits
    carried, later = ({name: plan.kept[name].elapsed for name in names} for names in relaunch.forecast(plan, commits))
    runs = relaunch.opening(plan, commits).runs
    return RelaunchPreview(
        nodes=graphs.nodes_of(plan.workflow),
        carried=carried,
        later=later,
        starting=[name for name, run in runs.items() if run.status in (Status.RUNNING, Status.SUCCESSFUL)],
        pruned=[name for name, run in runs.items() if run.status in (Status.DO_NOT_RUN, Status.SKIPPED)],
        resumed=list(plan.resumed),
        warnings=list(map(str, warnings)),
    )


@router.post("/jobs/{id}/relaunch", status_code=201)
def relaunch_job(site: Here, actor: Anybody, id: int, body: RelaunchRequest) -> Launched:
    submission, warnings = launching.prepare_again(
        site, actor, id, body.start == "failed", body.keep_succeeded, body.resume
    )
    return launched(site, actor, site.scheduler.submit(submission, site.owner), warnings)


def launched(site: Site, actor: Actor, job: model.Job, warnings: list[object]) -> Launched:
    with site.store.reading() as session:
        return Launched(job=summaries(session, actor, [session.job(job.id)])[0], warnings=list(map(str, warnings)))


def node_state(row: model.NodeRow) -> NodeState:
    return NodeState.model_validate(asdict(row) | {"elapsed": views.node_elapsed(row)})


def summaries(session: Session, actor: Actor, found: Sequence[model.Job]) -> list[Job]:
    nodes = tables.nodes.c
    ended = [job.id for job in found if job.kind is Kind.WORKFLOW and job.status not in UNFINISHED]
    unsuccessful = sa.select(nodes.job_id).where(nodes.job_id.in_(ended), nodes.status.in_(sorted(UNSUCCESSFUL)))
    with_failures = set(session.execute(unsuccessful.distinct()).scalars())

    def summary(job: model.Job) -> Job:
        may_relaunch = job.id in ended and (actor.is_admin or not (job.parent_id or job.sliced))
        waiting = views.approvals_below(session, job) if job.status in UNFINISHED else []
        more = {
            "type": views.TYPES[job.kind],
            "elapsed": elapsed(job),
            "stopping": job.status in UNFINISHED and job.stop is not None,
            "waiting_approvals": [each.id for each in waiting],
            "can_cancel": is_cancelable(job),
            "can_relaunch": may_relaunch,
            "can_relaunch_from_failed": may_relaunch and not job.sliced and (job.id in with_failures or bool(job.stop)),
        }
        return Job.model_validate(asdict(job) | more)

    return list(map(summary, found))


def read_output(site: Site, job: model.Job, after: int) -> Output:
    """The job was read first, so if it had ended, all of its output is there."""
    is_workflow = job.kind is Kind.WORKFLOW
    text, count, more = bytearray(), 0, False
    for chunk in views.output(site.store, job.id) if is_workflow else output.chunks(site.store, job.id, after):
        if more := len(text) >= OUTPUT_BYTES:
            break
        text += chunk
        count += 1
    position, ended = 0 if is_workflow else after + count, job.status not in UNFINISHED
    return Output(text=text.decode(errors="replace"), next=position, more=more, ended=ended and not more)


def as_text(site: Site, job: model.Job, *, coloured: bool, download: bool) -> StreamingResponse:
    chunks = views.output(site.store, job.id)
    headers = {"Content-Disposition": f'attachment; filename="job-{job.id}.txt"'} if download else {}
    return StreamingResponse(
        chunks if coloured else map(output.uncoloured, chunks), headers=headers, media_type="text/plain"
    )
