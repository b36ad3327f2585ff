"""Does the work of one claimed job, by its kind, and reports to the scheduler."""

import asyncio
import os
from pathlib import Path

from msgspec.structs import replace

from onward.jobs import home, project, recovery, repositories, store
from onward.jobs.model import Job, Order, Result
from onward.jobs.processes.actions import CheckOut, CountHosts, RenderContext, RunPlaybook
from onward.jobs.processes.client import Brake, Processes
from onward.jobs.scheduler import Scheduler, source_of
from onward.workflow import answers, settings, slices, targets, variables
from onward.workflow.model import Kind, Launch, Library, Status
from onward.workflow.problems import Refused
from onward.workflow.progress import Plan

TURN_POLL_SECONDS = 0.2


class Runners:
    """Runs the jobs of one tree."""

    def __init__(self, scheduler: Scheduler, processes: Processes, root: Job) -> None:
        self._scheduler, self._processes = scheduler, processes
        self._project = Path(root.project)
        with scheduler.store.reading() as session:
            self._library = session.get(root.id, store.LIBRARY)
            plan = session.get(root.id, store.PLAN)
        self._files = plan.launch.files
        self._pulled = targets.pulled(plan.workflow, self._library)

    async def run(self, job: Job, brake: Brake) -> None:
        try:
            result = await self._result(job, brake)
        except (Refused, OSError) as error:
            result = Result(Status.ERROR, f"The job could not start: {error}")
        if result:
            self._scheduler.finish(job, result)

    async def _result(self, job: Job, brake: Brake) -> Result | None:
        """Return None if the job goes on without a process, as a workflow or an approval does."""
        if job.parent_id is None:
            await self._begin(job)
            return None
        with self._scheduler.store.reading() as session:
            order = session.get(job.id, store.ORDER)
        if job.kind is Kind.WORKFLOW:
            await self._refresh(job, order)
        if lacking := _lacking(
            list(targets.lacks(order.node, order.settings, self._library, project.has(self._project)))
        ):
            return lacking
        match job.kind:
            case Kind.PLAYBOOK:
                return await self._playbook(job, order, brake)
            case Kind.PULL:
                return await self._check_out(job, order, brake)
            case Kind.WORKFLOW:
                await self._nest(job, order)
            case Kind.APPROVAL:
                await self._render_context(job, order, brake)
            case _:
                return Result(Status.SUCCESSFUL, "There is nothing to update: every job reads its inventory afresh.")
        return None

    async def _playbook(self, job: Job, order: Order, brake: Brake) -> Result | None:
        root = self._project
        if revision := targets.revision(order.node, order.settings, self._library):
            checked_out = await self._check_out(job, order, brake)
            if checked_out.status is not Status.SUCCESSFUL:
                return replace(checked_out, status=Status.ERROR)
            root = repositories.Mirror(revision[0], self._project).folder_of(checked_out.reply)
            lacks = targets.lacking_playbook(order.node, project.has(root))
            if lacking := _lacking(
                [*lacks, *targets.lacking_inventory(order.settings, self._library, project.has(self._project, root))]
            ):
                return lacking
        inventory = inventory_argument(order, self._library, self._project)
        if order.slice is None and (order.settings.job_slice_count or 1) > 1:
            counted = await self._processes.run(job.id, root, CountHosts(inventory), brake)
            if counted.status is not Status.SUCCESSFUL:
                return counted
            if (count := slices.count(order.settings, int(counted.reply))) > 1:
                self._scheduler.split(job, Plan(slices.workflow(job.name, count), Launch(job.username)))
                return None
        given = order.variables | variables.about_job(job.id, order.workflow_job, order.workflow_name, job.username)
        secrets = sorted(self._secrets(job) | variables.secrets_in(given))
        arguments = playbook_arguments(order, inventory)
        action = RunPlaybook(arguments, given, secrets, order.slice, str(home.spool(job.id, "yml")))
        return await self._processes.run(job.id, root, action, brake, decisive=True)

    async def _check_out(self, job: Job, order: Order, brake: Brake) -> Result:
        """Pull, or get the files of the commit that this tree of jobs is at."""
        revision = targets.revision(order.node, order.settings, self._library)
        assert revision
        repository, ref = revision
        key, is_pull = repositories.pin_key(repository, ref), job.kind is Kind.PULL
        pinned = None if is_pull else self._commits(job).get(key)
        fetch = is_pull or not (pinned or repository.name in self._pulled)
        result = await self._processes.run(job.id, self._project, CheckOut(repository, pinned or ref, fetch), brake)
        if result.status is Status.SUCCESSFUL:
            self._scheduler.pin(job, repository.name, key, result.reply)
        return result

    async def _refresh(self, job: Job, order: Order) -> None:
        """Read the files again for a nested workflow that a pull may have brought or changed."""
        name = order.node.target or ""
        known = self._library.workflows.get(name)
        if not name or (known and not known.repository):
            return
        catalog = await asyncio.to_thread(project.load, self._project, self._files, self._commits(job))
        if not catalog.matching(name):
            current = {other: each for other, each in self._library.workflows.items() if other != name}
            self._library = replace(self._library, workflows=current)
            return
        definition = catalog.one(name)
        project.check(catalog, definition, settings.for_nested(order.settings))
        fresh = catalog.library(definition)
        self._library = Library(
            fresh.workflows | self._library.workflows | {name: definition.workflow},
            fresh.inventories | self._library.inventories,
            fresh.repositories | self._library.repositories,
        )

    async def _nest(self, job: Job, order: Order) -> None:
        workflow = self._library.workflows[job.name]
        given = Launch(job.username, self._files, nested=True, answers=order.variables)
        launch = answers.answered(replace(given, settings=settings.for_nested(order.settings)), workflow)
        plan = Plan(workflow, launch, targets.digest(workflow, self._library))
        with self._scheduler.store.reading() as session:
            above = session.ancestors(job)
        if source_of(job, plan) in [each.source for each in above]:
            chain = " -> ".join([*(each.name for each in above), job.name])
            raise Refused(f"the workflow reaches itself through nested nodes: {chain}")
        self._scheduler.nest(job, plan)
        await self._begin(job)

    async def _begin(self, job: Job) -> None:
        while not self._scheduler.begin(job):
            await asyncio.sleep(TURN_POLL_SECONDS)
            recovery.recover(self._scheduler)  # The run that we wait for may have been killed.

    async def _render_context(self, job: Job, order: Order, brake: Brake) -> None:
        action = RenderContext(
            order.node.approval.context_template or "", variables.shown(order.variables, self._secrets(job))
        )
        self._scheduler.add_context(job, (await self._processes.run(job.id, self._project, action, brake)).reply)
        home.clear_spool(job.id)

    def _secrets(self, job: Job) -> set[str]:
        with self._scheduler.store.reading() as session:
            return session.get(job.root_id, store.SECRETS)

    def _commits(self, job: Job) -> dict[str, str]:
        with self._scheduler.store.reading() as session:
            return session.get(job.root_id, store.COMMITS)


def _lacking(lacks: list[targets.Lack]) -> Result | None:
    if not lacks:
        return None
    explanation = f"The job could not start: {'; '.join(lack.message for lack in lacks)}."
    return Result(Status.ERROR, explanation, missing_target=any(lack.is_target for lack in lacks))


def inventory_argument(order: Order, library: Library, folder: Path) -> str | None:
    """A path starts in the project folder, or failing that where the playbook runs."""
    source = targets.inventory_source(order.settings, library)
    return str(folder / source) if source and os.path.exists(folder / source) else source


def playbook_arguments(order: Order, inventory: str | None) -> list[str]:
    """Values are joined to their options, so that none can pass for an option itself."""
    given, template = order.settings, order.node.template
    values = {
        "inventory": inventory,
        "limit": given.limit,
        "tags": given.job_tags,
        "skip-tags": given.skip_tags,
        "forks": given.forks,
        "start-at-task": template and template.start_at_task,
    }
    switches = {
        "--check": given.job_type == "check",
        "--diff": given.diff_mode,
        "--become": template and template.become,
        "--force-handlers": template and template.force_handlers,
        "-" + "v" * (given.verbosity or 0): given.verbosity,
    }
    return [
        *(f"--{option}={value}" for option, value in values.items() if value),
        *(switch for switch, is_on in switches.items() if is_on),
        os.path.join(".", order.node.playbook or ""),
    ]
