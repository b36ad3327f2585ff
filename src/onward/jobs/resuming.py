"""Makes a relaunch go on inside its failed nodes: playbooks at their tasks, nested and sliced nodes at their nodes."""

from collections.abc import Iterator

from msgspec.structs import replace

from onward.jobs import journals, store
from onward.jobs.store import Session, Store
from onward.workflow import relaunch
from onward.workflow.model import Kind, Status
from onward.workflow.problems import Refused, quoted
from onward.workflow.progress import Plan


def workflow_job(session: Session, job: int | None) -> int | None:
    """Return the job whose nodes a nested or sliced node goes on from. One that never started passes this on."""
    while job and session.find(job, store.PLAN) is None:
        job = session.get(job, store.ORDER).resumes
    return job


def going_on(session: Session, prior: int, plan: Plan) -> Plan:
    """Return the plan, with the prior job's successes to carry and its failed nodes to resume."""
    old, runs = session.get(prior, store.PLAN), session.runs(prior)
    kept = relaunch.kept(old.workflow, runs, plan.workflow)
    return replace(plan, kept=kept, resumed=relaunch.resumed(old, runs, plan.workflow))


def check_slices(before: Plan | None, now: Plan | None) -> None:
    """With other hosts, one that had failed could fall into a slice that is carried, and never be run."""
    if (before and (before.digest, before.workflow)) != (now and (now.digest, now.workflow)):
        raise Refused("its hosts or its slices have changed, so it cannot be resumed. Relaunch it without resuming")


def check(jobs: Store, prior: int, plan: Plan, path: str = "") -> Iterator[str]:
    """Refuse what must not be resumed, at any depth. Yield the warnings."""
    with jobs.reading() as session:
        runs, old = session.runs(prior), session.get(prior, store.PLAN)
    for name, job in plan.resumed.items():
        label = f'"{path}{name}"'
        followers = (each for each, run in runs.items() if name in run.fed_by and run.status is Status.SUCCESSFUL)
        if after := [each for each in followers if _kind_of(old, each) in (Kind.PLAYBOOK, Kind.WORKFLOW)]:
            yield f"{quoted(after)} ran after {label} failed. If that undid its work, relaunch without resuming"
        with jobs.reading() as session:
            nested = workflow_job(session, job)
            inner = going_on(session, nested, session.get(nested, store.PLAN)) if nested else None
        if nested and inner:
            yield from check(jobs, nested, inner, f"{path}{name}/")
            continue
        try:
            if not journals.can_resume(jobs, job):
                yield f"{label} has no journal, so it starts from its beginning"
        except Refused as refusal:
            raise type(refusal)(f"the node {label} cannot be resumed: {refusal}") from None


def _kind_of(plan: Plan, name: str) -> Kind | None:
    return next(node.kind for node in plan.workflow.nodes if node.identifier == name)
