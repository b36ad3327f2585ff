"""Does the work of one claimed job, by its kind, and reports to the scheduler."""

import logging
from dataclasses import dataclass
from pathlib import Path

from msgspec.structs import replace

from onward.jobs import home, journals, resuming, store
from onward.jobs.claims import Worker
from onward.jobs.delivery.arguments import inventory_argument, login_of, playbook_arguments
from onward.jobs.delivery.patience import patiently
from onward.jobs.model import Job, Order, Result, Tree
from onward.jobs.processes.actions import Action, CheckOut, CountHosts, Journaled, RenderContext, RunPlaybook
from onward.jobs.processes.client import Brake, Processes
from onward.jobs.scheduler import Scheduler, source_of
from onward.jobs.secrets import credentials
from onward.jobs.secrets.credentials import Credential
from onward.jobs.secrets.keyring import Keyring
from onward.jobs.sources import project, repositories, snapshots
from onward.jobs.sources.project import Checkouts
from onward.journal.runs.journal import kept_days
from onward.workflow import answers, settings, slices, targets, variables
from onward.workflow.model import Kind, Launch, Library, Status, Variables
from onward.workflow.problems import Refused
from onward.workflow.progress import Plan

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Runners:
    scheduler: Scheduler
    processes: Processes
    worker: Worker

    async def run(self, job: Job, brake: Brake) -> None:
        try:
            result = await (await self._assignment(job, brake)).result()
        except (Refused, OSError) as error:
            result = Result(Status.ERROR, f"The job could not start: {error}")
        except Exception as error:  # A fault of ours must end the job, and not leave its workflow hanging.
            log.exception("Job %d met an unexpected error.", job.id)
            result = Result(Status.ERROR, f"Onward met an unexpected {type(error).__name__}. Its log has the details.")
        if result and job.kind is Kind.APPROVAL:  # Only its context was to be rendered, and it still waits.
            await patiently(self.scheduler.add_context, job, "")
        elif result:
            await self._finish(job, result)

    async def _finish(self, job: Job, result: Result) -> None:
        try:
            await patiently(self.scheduler.finish, job, result)
        except Exception as error:  # A job that is left claimed by a living worker would never end.
            log.error("The result of job %d could not be stored: %s", job.id, error)
            home.clear_spool(job.id)
            explanation = f"The job ended {result.status}, but its result could not be stored. Onward's log says why."
            await patiently(self.scheduler.finish, job, Result(Status.ERROR, explanation, may_be_running=True))

    async def _assignment(self, job: Job, brake: Brake) -> "Assignment":
        jobs = self.scheduler.store
        order = await patiently(jobs.part, job.id, store.ORDER)
        tree = await patiently(jobs.part, job.root_id, store.TREE)
        folder = (
            await patiently(snapshots.unpacked, jobs, tree.snapshot, in_thread=True)
            if tree.snapshot
            else Path(job.project)
        )
        return Assignment(self, job, order, tree, folder, brake)


class Assignment:
    def __init__(self, runners: Runners, job: Job, order: Order, tree: Tree, folder: Path, brake: Brake) -> None:
        self._runners, self._scheduler, self._store = runners, runners.scheduler, runners.scheduler.store
        self._job, self._order, self._tree, self._folder, self._brake = job, order, tree, folder, brake
        self._library = tree.library
        self._credentials: dict[str, Credential] = {}

    async def result(self) -> Result | None:
        """Return None if the job goes on without us, as a workflow or an approval does."""
        node, given = self._order.node, self._order.settings
        if self._job.kind is Kind.WORKFLOW:
            await self._read_nested()
        lacks = list(targets.lacks(node, given, self._library, project.has(self._folder)))
        if lacking := _lacking(lacks + await self._unlock()):
            return lacking
        match self._job.kind:
            case Kind.PLAYBOOK if given.runner:
                return await self._remote(given.runner)
            case Kind.PLAYBOOK:
                return await self._playbook()
            case Kind.PULL:
                return await self._check_out()
            case Kind.WORKFLOW:
                await self._nest()
            case Kind.APPROVAL:
                await self._render_context()
            case _:
                return Result(Status.SUCCESSFUL, "There is nothing to update: every job reads its inventory afresh.")
        return None

    async def _unlock(self) -> list[targets.Lack]:
        """Read the job's credentials, and have their secrets masked before anything can print them."""
        names = targets.stored_credentials(self._order.node, self._order.settings, self._library)
        if self._job.kind is Kind.PLAYBOOK:
            names += self._tree.credentials.values()
        for name in names:
            if credential := await patiently(Keyring(self._store).find, name):
                self._credentials[name] = credential
        if secrets := {secret for each in self._credentials.values() for secret in each.secrets}:
            await patiently(self._scheduler.add_secrets, self._job, secrets)
        return list(targets.lacking_credentials(names, self._credentials.__contains__))

    def _variables(self, own: tuple[str, ...]) -> Variables:
        """A credential comes last, so that no answer or artifact can stand in for it."""
        job, order = self._job, self._order
        names = self._tree.credentials | {name: name for name in own}
        return (
            order.variables
            | variables.about_job(job.id, order.workflow_job, order.workflow_name, job.username)
            | credentials.as_variables(
                {key: self._credentials[name] for key, name in names.items()}, order.settings.vaults
            )
        )

    async def _playbook(self) -> Result | None:
        job, order, root = self._job, self._order, self._folder
        if revision := targets.revision(order.node, order.settings, self._library):
            checked_out = await self._check_out()
            if checked_out.status is not Status.SUCCESSFUL:
                return replace(checked_out, status=Status.ERROR)
            root = repositories.Mirror(revision[0], Path(job.project)).folder_of(checked_out.reply)
            lacks = targets.lacking_playbook(order.node, project.has(root))
            if lacking := _lacking(
                [*lacks, *targets.lacking_inventory(order.settings, self._library, project.has(self._folder, root))]
            ):
                return lacking
        inventory = inventory_argument(order, self._library, self._folder)
        login = login_of(order, self._tree, self._credentials)
        if order.slice is None and (order.settings.job_slice_count or 1) > 1:
            counted = await self._perform(root, CountHosts(inventory, login))
            if counted.status is not Status.SUCCESSFUL:
                return counted
            hosts, digest = counted.reply.split()
            if (count := slices.count(order.settings, int(hosts))) > 1:
                plan = Plan(slices.workflow(job.name, count), Launch(job.username), digest)
                await patiently(self._scheduler.split, job, await patiently(self._going_on, plan))
                home.clear_spool(job.id)
                return None
        journal = await patiently(self._journal, in_thread=bool(order.resumes))
        given = self._variables(order.settings.credentials)
        secrets = sorted(await self._secrets() | variables.secrets_in(given))
        arguments = playbook_arguments(order, inventory, login)
        family = "" if self._credentials else str(job.root_id)
        variables_file = str(home.spool(job.id, "yml"))
        action = RunPlaybook(arguments, given, secrets, order.slice, variables_file, login, journal, family)
        return await self._perform(root, action, decisive=True)

    def _journal(self) -> Journaled | None:
        job, resumes = self._job, self._order.resumes
        if resumes:
            with self._store.reading() as session:
                sliced = resuming.workflow_job(session, resumes)
                resuming.check_slices(session.get(sliced, store.PLAN) if sliced else None, None)
        is_resumed = resumes and journals.take_over(self._store, job, resumes)
        if not (is_resumed or kept_days()):
            return None
        return Journaled(job.id, str(journals.spool(job.id)), str(self._store.seal.path))

    def _going_on(self, plan: Plan) -> Plan:
        """Let a nested or sliced node that is resumed go on from its own failed nodes."""
        if not (resumes := self._order.resumes):
            return plan
        with self._store.reading() as session:
            prior = resuming.workflow_job(session, resumes)
            before = session.get(prior, store.PLAN) if prior else None
            going_on = resuming.going_on(session, prior, plan) if prior else plan
        if self._job.kind is Kind.PLAYBOOK and (prior or journals.can_resume(self._store, resumes)):
            resuming.check_slices(before, plan)
        return going_on

    async def _remote(self, name: str) -> Result | None:
        from onward.jobs.remote import following

        runner, brake = self._library.runners[name], self._brake
        place = following.Place(runner, self._credentials[runner.credential], self._folder)
        result = await following.run(self._scheduler, self._job, self._order, self._variables(()), place, brake)
        if result is None:
            await patiently(self._scheduler.give_back, self._job, self._runners.worker)
        return result

    async def _check_out(self) -> Result:
        """Pull, or get the files of the commit that this tree of jobs is at."""
        revision = targets.revision(self._order.node, self._order.settings, self._library)
        assert revision
        repository, ref = revision
        key, is_pull = repositories.pin_key(repository, ref), self._job.kind is Kind.PULL
        pinned = None if is_pull else (await self._commits()).get(key)
        # A worker's mirror knows nothing of a pull on another worker.
        is_current = repository.name in self._tree.pulled and not self._store.is_shared
        credential = self._credentials.get(repository.credential or "")
        action = CheckOut(
            repository, self._job.project, pinned or ref, is_pull or not (pinned or is_current), credential
        )
        result = await self._perform(self._folder, action)
        if result.status is Status.SUCCESSFUL:
            await patiently(self._scheduler.pin, self._job, repository.name, key, result.reply)
        return result

    async def _read_nested(self) -> None:
        """Take a nested workflow as it was at the launch, unless a pull may have brought or changed it."""
        name = self._order.node.target or ""
        nested = await patiently(self._store.part, self._job.root_id, store.NESTED)
        if name and not (name in nested and not nested[name].repository):
            checkouts = Checkouts(Path(self._job.project), await self._commits(), jobs=self._store)
            catalog = await patiently(checkouts.catalog, self._tree.files, self._folder, in_thread=True)
            nested.pop(name, None)
            if catalog.matching(name):
                definition = catalog.one(name)
                project.check(catalog, definition, settings.for_nested(self._order.settings))
                fresh = catalog.library(definition)
                nested = fresh.workflows | nested | {name: definition.workflow}
                await patiently(self._add_to_library, fresh)
        self._library = replace(self._library, workflows=nested)

    def _add_to_library(self, fresh: Library) -> None:
        """What the launch copied stays as it was."""
        root = self._job.root_id
        with self._store.writing(root) as session:
            tree = session.get(root, store.TREE)
            library = replace(
                tree.library,
                inventories=fresh.inventories | tree.library.inventories,
                repositories=fresh.repositories | tree.library.repositories,
            )
            session.put(root, store.TREE, replace(tree, library=library))
            session.put(root, store.NESTED, fresh.workflows | session.get(root, store.NESTED))

    async def _nest(self) -> None:
        job, workflow = self._job, self._library.workflows[self._order.node.target or ""]
        given = Launch(job.username, self._tree.files, nested=True, answers=self._order.variables)
        launch = answers.answered(replace(given, settings=settings.for_nested(self._order.settings)), workflow)
        plan = Plan(workflow, launch, targets.digest(workflow, self._library))
        await patiently(self._refuse_recursion, plan)
        await patiently(self._scheduler.nest, job, await patiently(self._going_on, plan))

    def _refuse_recursion(self, plan: Plan) -> None:
        with self._store.reading() as session:
            above = session.ancestors(self._job)
        if source_of(self._job, plan) in [each.source for each in above]:
            chain = " -> ".join([*(each.name for each in above), self._job.name])
            raise Refused(f"the workflow reaches itself through nested nodes: {chain}")

    async def _render_context(self) -> None:
        shown = variables.shown(self._order.variables, await self._secrets())
        rendered = await self._perform(
            self._folder, RenderContext(self._order.node.approval.context_template or "", shown)
        )
        await patiently(self._scheduler.add_context, self._job, rendered.reply)
        home.clear_spool(self._job.id)

    async def _perform(self, root: Path, action: Action, *, decisive: bool = False) -> Result:
        return await self._runners.processes.run(
            self._job.id, root, self._folder, action, self._brake, decisive=decisive
        )

    async def _secrets(self) -> set[str]:
        return await patiently(self._store.part, self._job.root_id, store.SECRETS)

    async def _commits(self) -> dict[str, str]:
        return await patiently(self._store.part, self._job.root_id, store.COMMITS)


def _lacking(lacks: list[targets.Lack]) -> Result | None:
    if not lacks:
        return None
    explanation = f"The job could not start: {'; '.join(lack.message for lack in lacks)}."
    return Result(Status.ERROR, explanation, missing_target=any(lack.is_target for lack in lacks))
