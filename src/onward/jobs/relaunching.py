"""Prepares a relaunch from an ended job and today's files, or refuses it with the reason."""

from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from onward.jobs import home, launch, project, runners, store
from onward.jobs.model import Job, Order, Submission
from onward.jobs.processes.actions import CountHosts
from onward.jobs.processes.client import Brake, Processes
from onward.jobs.project import Checkouts
from onward.jobs.sealing import Seal
from onward.jobs.store import Store
from onward.workflow import files, relaunch, settings, slices, targets
from onward.workflow.model import UNFINISHED, Kind, Launch, Library, Node, Settings, Status
from onward.workflow.problems import Refused
from onward.workflow.progress import NodeRun, Plan


@dataclass(frozen=True)
class Prior:
    """An ended workflow job, as far as a relaunch needs it."""

    job: Job
    plan: Plan
    runs: dict[str, NodeRun]
    secrets: frozenset[str]
    order: Order | None
    library: Library


def read_prior(jobs: Store, job_id: int) -> Prior:
    with jobs.reading() as session:
        job = session.job(job_id)
        if job.status in UNFINISHED:
            raise Refused(f"it has not ended: it is still {job.status}")
        if (plan := session.find(job.id, store.PLAN)) is None:
            way_out = f"Relaunch its workflow job, {job.parent_id}" if job.parent_id else "Run the playbook again"
            raise Refused(f"it did not run a workflow. {way_out}")
        secrets, library = frozenset(session.get(job.root_id, store.SECRETS)), session.get(job.root_id, store.LIBRARY)
        return Prior(job, plan, session.runs(job.id), secrets, session.find(job.id, store.ORDER), library)


def of_workflow(prior: Prior, user: str, from_failed: bool, keep_succeeded: bool) -> tuple[Submission, list[object]]:
    """Return the relaunch of a workflow job, and its warnings."""
    old, folder = prior.plan, Path(prior.job.project)
    checkouts = Checkouts(folder, fetch=True)
    catalog = files.read_catalog(folder, old.launch.files, checkouts.folder)
    definition, form = catalog.again(old.workflow, old.launch.form)
    try:
        choice = launch.checked(catalog, definition, form, old.launch.settings, old.launch.files, checkouts)
    except Refused as problems:
        raise Refused("the workflow has errors:", *problems.args) from None
    try:
        submission = launch.prepare(choice, replace(old.launch, user=user))
    except Refused as failures:
        raise Refused("the kept answers no longer satisfy the form or survey:", *failures.args) from None
    plan = submission.plan
    if from_failed:
        nodes = {node.identifier: node for node in plan.workflow.nodes}
        choice.warnings += relaunch.check_recoverable(
            prior.runs, lambda name: name in nodes and _lacks_target(choice, nodes[name], plan.launch.settings)
        )
        plan = replace(plan, kept=relaunch.kept(old.workflow, prior.runs, plan.workflow), keep_succeeded=keep_succeeded)
    return replace(submission, plan=plan, secrets=prior.secrets, relaunch_of=prior.job.id), choice.warnings


def _lacks_target(choice: launch.Choice, node: Node, launched: Settings) -> bool:
    effective = settings.effective(choice.workflow, node, launched)
    lacks = list(targets.lacks(node, effective, choice.library, project.has(choice.checkouts.project)))
    if node.kind is Kind.PLAYBOOK and (revision := targets.revision(node, effective, choice.library)):
        probe = Checkouts(choice.checkouts.project, fetch=True)
        try:
            lacks += targets.lacking_playbook(node, project.has(probe.folder(*revision)))
        except Refused:
            return False  # The run will say what is wrong with the repository.
    return any(lack.is_target for lack in lacks)


async def of_slices(prior: Prior, user: str, seal: Seal, from_failed: bool) -> Submission:
    """Return the relaunch of a generated sliced job, which repeats what its node asked for."""
    if from_failed:
        raise Refused(f"a sliced job can only run again as a whole. Use: onward relaunch {prior.job.id} --from first")
    assert prior.order
    folder, order = Path(prior.job.project), prior.order
    checkouts = Checkouts(folder, fetch=True)
    revision = targets.revision(order.node, order.settings, prior.library)
    root = checkouts.folder(*revision) if revision else folder
    action = CountHosts(runners.inventory_argument(order, prior.library, folder))
    with home.ownership() as name, closing(Processes(folder, seal)) as processes:
        counted = await processes.run(name, root, action, Brake())
        home.clear_spool(name)
    if counted.status is not Status.SUCCESSFUL:
        raise Refused(counted.explanation)
    before, now = len(prior.runs), slices.count(order.settings, int(counted.reply))
    if now != before:
        raise Refused(f"its slice count has changed from {before} to {now}. Relaunch the workflow that it was part of")
    plan = Plan(prior.plan.workflow, Launch(user))
    return Submission(str(folder), plan, prior.library, checkouts.commits, prior.secrets, prior.job.id, order)
