"""Prepares a relaunch from an ended job and today's files, or refuses it with the reason."""

import asyncio
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from onward.jobs import home, launch, resuming, store
from onward.jobs.delivery import arguments
from onward.jobs.model import Job, Order, Submission, Tree
from onward.jobs.processes.actions import CountHosts
from onward.jobs.processes.client import Brake, Processes
from onward.jobs.secrets.keyring import Keyring
from onward.jobs.sources import project
from onward.jobs.sources.project import Checkouts
from onward.jobs.store import Store
from onward.workflow import access, relaunch, settings, slices, targets
from onward.workflow.access import Actor
from onward.workflow.model import UNFINISHED, Kind, Launch, Node, Settings, Status
from onward.workflow.problems import Conflict, Forbidden, Refused
from onward.workflow.progress import NodeRun, Plan


@dataclass(frozen=True)
class Prior:
    """An ended workflow job, as far as a relaunch needs it."""

    job: Job
    plan: Plan
    runs: dict[str, NodeRun]
    secrets: frozenset[str]
    order: Order | None
    tree: Tree

    @property
    def is_part(self) -> bool:
        """It ran as a node, or repeats one, so it leaves out what its workflow had put before it."""
        return self.job.sliced or self.plan.launch.nested


def read_prior(jobs: Store, job_id: int) -> Prior:
    with jobs.reading() as session:
        job = session.job(job_id)
        if job.status in UNFINISHED:
            raise Conflict(f"it has not ended: it is still {job.status}")
        if (plan := session.find(job.id, store.PLAN)) is None:
            way_out = f"Relaunch its workflow job, {job.parent_id}" if job.parent_id else "Run the playbook again"
            raise Refused(f"it did not run a workflow. {way_out}")
        secrets, tree = frozenset(session.get(job.root_id, store.SECRETS)), session.get(job.root_id, store.TREE)
        return Prior(job, plan, session.runs(job.id), secrets, session.find(job.id, store.ORDER), tree)


def prepare(
    jobs: Store, job_id: int, actor: Actor, from_failed: bool, keep_succeeded: bool, resume: bool = False
) -> tuple[Submission, list[object]]:
    """Return the relaunch of a workflow job, and its warnings."""
    try:
        if keep_succeeded and not from_failed:
            raise Refused("from the first node everything runs again, so successes cannot be kept")
        if resume and not from_failed:
            raise Refused("from the first node everything runs again, so nothing can be resumed")
        prior = read_prior(jobs, job_id)
        if prior.is_part and not actor.is_admin:
            raise Forbidden("only an admin may run a part of a workflow on its own. Relaunch the whole workflow")
        warnings: list[object] = []
        if prior.job.sliced:
            submission = asyncio.run(_of_slices(jobs, prior, actor.username, from_failed, resume))
        else:
            submission, warnings = _of_workflow(jobs, prior, actor, from_failed, keep_succeeded)
        if resume:
            with jobs.reading() as session:
                submission = replace(submission, plan=resuming.going_on(session, job_id, submission.plan))
            warnings += resuming.check(jobs, job_id, submission.plan)
    except Refused as refusal:
        first, *others = refusal.args
        raise type(refusal)(f"cannot relaunch job {job_id}: {first}", *others) from None
    if prior.is_part:
        submission = replace(submission, access=prior.tree.access, credentials=prior.tree.credentials)
    return replace(submission, secrets=prior.secrets, relaunch_of=job_id, launch_type="relaunch"), warnings


def _of_workflow(
    jobs: Store, prior: Prior, actor: Actor, from_failed: bool, keep_succeeded: bool
) -> tuple[Submission, list[object]]:
    old = prior.plan
    checkouts = Checkouts(Path(prior.job.project), fetch=True, jobs=jobs)
    catalog = checkouts.catalog(old.launch.files)
    definition, form = catalog.again(old.workflow, old.launch.form)
    if not actor.is_among(access.of_launch(definition.workflow, form).roles):
        raise Forbidden("you may not launch its workflow")
    try:
        choice = launch.checked(catalog, definition, form, old.launch.settings, old.launch.files, checkouts)
    except Refused as problems:
        raise Refused("the workflow has errors:", *problems.args) from None
    try:
        submission = launch.prepare(choice, replace(old.launch, user=actor.username))
    except Refused as failures:
        raise Refused("the kept answers no longer satisfy the form or survey:", *failures.args) from None
    plan = submission.plan
    if from_failed:
        nodes = {node.identifier: node for node in plan.workflow.nodes}
        choice.warnings += relaunch.check_recoverable(
            prior.runs, lambda name: name in nodes and _lacks_target(choice, nodes[name], plan.launch.settings)
        )
        plan = replace(plan, kept=relaunch.kept(old.workflow, prior.runs, plan.workflow), keep_succeeded=keep_succeeded)
    return replace(submission, plan=plan), choice.warnings


def _lacks_target(choice: launch.Choice, node: Node, launched: Settings) -> bool:
    effective = settings.effective(choice.workflow, node, launched)
    lacks = list(targets.lacks(node, effective, choice.library, project.has(choice.checkouts.project)))
    if node.kind is Kind.PLAYBOOK and (revision := targets.revision(node, effective, choice.library)):
        probe = Checkouts(choice.checkouts.project, fetch=True, jobs=choice.checkouts.jobs)
        try:
            lacks += targets.lacking_playbook(node, project.has(probe.folder(*revision)))
        except Refused:
            return False  # The run will say what is wrong with the repository.
    return any(lack.is_target for lack in lacks)


async def _of_slices(jobs: Store, prior: Prior, user: str, from_failed: bool, resume: bool) -> Submission:
    """Return the relaunch of a generated sliced job, which repeats what its node asked for."""
    if resume:
        relaunch.check_recoverable(prior.runs, lambda name: False)
    elif from_failed:
        ways = f"onward relaunch {prior.job.id} --from first, or --resume"
        raise Refused(f"a sliced job can only run again as a whole, or be resumed. Use: {ways}")
    assert prior.order
    folder, order = Path(prior.job.project), prior.order
    checkouts, library = Checkouts(folder, fetch=True, jobs=jobs), prior.tree.library
    revision = targets.revision(order.node, order.settings, library)
    root = checkouts.folder(*revision) if revision else folder
    stored = {name: Keyring(jobs).get(name) for name in (*order.settings.credentials, *prior.tree.credentials.values())}
    action = CountHosts(
        arguments.inventory_argument(order, library, folder), arguments.login_of(order, prior.tree, stored)
    )
    with home.ownership() as name, closing(Processes(jobs.seal)) as processes:
        counted = await processes.run(name, root, folder, action, Brake())
        home.clear_spool(name)
    if counted.status is not Status.SUCCESSFUL:
        raise Refused(counted.explanation)
    hosts, digest = counted.reply.split()
    before, now = len(prior.runs), slices.count(order.settings, int(hosts))
    if now != before:
        raise Refused(f"its slice count has changed from {before} to {now}. Relaunch the workflow that it was part of")
    plan = Plan(prior.plan.workflow, Launch(user), digest)
    if resume:
        resuming.check_slices(prior.plan, plan)
    return Submission(str(folder), plan, library, checkouts.commits, sliced=order, url=prior.tree.url)
