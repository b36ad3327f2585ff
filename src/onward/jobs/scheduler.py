"""The operations on stored jobs, each one transaction. Any process may call them; delivery is somebody else's work."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from onward.jobs import audit, claims, home, store, tables
from onward.jobs.claims import Worker
from onward.jobs.model import Answer, Job, Result, Stop, Submission, Tree
from onward.jobs.sources import snapshots
from onward.jobs.store import Session, Store
from onward.jobs.transitions import Graphs, Transition, audience
from onward.workflow import access, targets, variables
from onward.workflow.access import Actor
from onward.workflow.model import UNFINISHED, Kind, Status
from onward.workflow.problems import Conflict, Forbidden
from onward.workflow.progress import Plan

GRAPHS_KEPT = 256


class Scheduler:
    def __init__(self, jobs: Store) -> None:
        self.store = jobs
        self.on_queue: Callable[[], object] = lambda: None
        """Wakes this process's pool. It may be called from any thread."""
        self._graphs: Graphs = {}

    @contextmanager
    def _transition(self, root: int | None) -> Iterator[Transition]:
        with self.store.writing(root) as session:
            transition = Transition(session, self._graphs)
            yield transition
            transition.settle()
            if transition.queued and session.is_shared:
                from onward.jobs.workers import queue

                queue.defer(session, transition.queued)
        self._graphs.update(transition.graphs)
        for oldest in list(self._graphs)[:-GRAPHS_KEPT]:  # Another worker may have ended it.
            self._graphs.pop(oldest, None)
        if transition.queued:
            self.on_queue()

    def submit(self, submission: Submission, owner: str, also: Callable[[Session, Job], None] | None = None) -> Job:
        """Make the job and start it. `also` joins the transaction, and can call it off by raising."""
        plan, library = submission.plan, submission.library
        snapshot = snapshots.take(self.store, Path(submission.project)) if self.store.is_shared else None
        pulled = frozenset(targets.pulled(plan.workflow, library))
        shared = (submission.access, submission.credentials, submission.url, snapshot)
        with self._transition(None) as transition:
            session = transition.session
            job = session.add_job(
                kind=Kind.WORKFLOW,
                name=plan.workflow.name,
                project=submission.project,
                username=plan.launch.user,
                owner=owner,
                audience=audience(submission.access.roles),
                launch_type=submission.launch_type,
                relaunch_of=submission.relaunch_of,
                sliced=submission.sliced is not None,
            )
            session.put(job.id, store.TREE, Tree(replace(library, workflows={}), plan.launch.files, pulled, *shared))
            session.put(job.id, store.NESTED, library.workflows)
            session.put(job.id, store.COMMITS, submission.commits)
            session.put(job.id, store.SECRETS, _passwords(plan) | submission.secrets)
            if submission.sliced:
                session.put(job.id, store.ORDER, submission.sliced)
            action, detail = ("relaunch", f"of job {job.relaunch_of}") if job.relaunch_of else ("launch", "")
            audit.record(session, job.username, action, job.name, detail, job.id)
            if also:
                also(session, job)
            _begin(transition, _give_plan(session, job, plan), plan)
            return job

    def claim(self, job: Job, worker: Worker) -> Job | None:
        """Take a job off the queue, unless it has left it. A workflow or an approval stays pending."""
        with self._transition(job.root_id) as transition:
            session = transition.session
            if not (job := session.job(job.id)).queued:
                return None
            claims.take(session, job.id, worker)
            job = session.update(job, queued=False)
            if job.status is Status.PENDING and job.kind not in (Kind.WORKFLOW, Kind.APPROVAL):
                transition.start(job, session.get(job.id, store.ORDER).settings.timeout)
            return job

    def give_back(self, job: Job, worker: Worker) -> None:
        """Leave a job that needs no process of ours for somebody else to go on with."""
        with self._transition(job.root_id) as transition:
            if claims.holder(transition.session, job.id) == worker.name:
                transition.requeue(job)

    def reclaim(self, job: Job, left_behind: Result) -> None:
        """Settle a job whose worker is gone. Only what cannot have touched a host, or runs elsewhere, goes on."""
        with self._transition(job.root_id) as transition:
            session = transition.session
            for lost in claims.lost(session, job.id):
                if lost.status is Status.PENDING or session.find(job.id, store.REMOTE) is not None:
                    transition.requeue(lost)
                else:
                    # Without a stored id, nobody can tell whether a launch on a runner went through.
                    is_remote = bool(session.get(job.id, store.ORDER).settings.runner)
                    transition.end(job.id, replace(left_behind, may_be_running=is_remote))
                    session.after_commit.append(partial(home.clear_spool, job.id))

    def abandon(self, root: Job, left_behind: Mapping[int, Result]) -> None:
        """End a tree that nobody will go on with, though a runner may still be at work on a part of it."""
        with self._transition(root.id) as transition:
            session = transition.session
            if session.job(root.id).owner != root.owner:
                return
            transition.stop(root.id, Stop.LOST)
            transition.settle()
            for job in session.running(root.id):
                if remote := session.find(job.id, store.REMOTE):
                    session.say(job.id, f"The remote job {remote.id} is no longer followed, and may still be running.")
                transition.end(job.id, left_behind.get(job.id, Result(Status.ERROR)))
                session.after_commit.append(partial(home.clear_spool, job.id))

    def hand_over(self, root: Job, owner: str) -> None:
        with self.store.writing(root.id) as session:
            session.execute(tables.jobs.update().where(tables.jobs.c.root_id == root.id), {"owner": owner})

    def nest(self, job: Job, plan: Plan) -> None:
        """Give a nested workflow's job the definition that it is to run, and start it."""
        with self._transition(job.root_id) as transition:
            job = transition.session.job(job.id)
            if job.status is Status.PENDING and job.source is None:
                transition.add_secrets(job.root_id, _passwords(plan))
                claims.release(transition.session, job.id)
                _begin(
                    transition, _give_plan(transition.session, transition.session.update(job, queued=False), plan), plan
                )

    def split(self, job: Job, plan: Plan) -> None:
        """Turn a running playbook job into the workflow job of its slices."""
        with self._transition(job.root_id) as transition:
            job = transition.session.job(job.id)
            if job.stop or job.status not in UNFINISHED:
                transition.end(job.id, Result(Status.CANCELED))
            elif not job.sliced:
                claims.release(transition.session, job.id)
                job = transition.session.update(job, kind=Kind.WORKFLOW, sliced=True)
                transition.start(_give_plan(transition.session, job, plan), None)

    def pin(self, job: Job, repository: str, key: str, commit: str) -> None:
        """Record the commit that a job pulled or runs from. Later nodes keep to it until the next pull."""
        with self.store.writing(job.root_id) as session:
            session.update(job, revision=commit)
            commits = session.get(job.root_id, store.COMMITS)
            if job.kind is Kind.PULL:
                commits = {other: each for other, each in commits.items() if other.rpartition(":")[0] != repository}
            session.put(job.root_id, store.COMMITS, {key: commit} | commits)

    def add_secrets(self, job: Job, secrets: set[str]) -> None:
        with self._transition(job.root_id) as transition:
            transition.add_secrets(job.root_id, secrets)

    def finish(self, job: Job, result: Result) -> None:
        with self._transition(job.root_id) as transition:
            transition.end(job.id, result)
        home.clear_spool(job.id)

    def cancel(self, job: Job, by: str) -> None:
        with self._transition(job.root_id) as transition:
            job = transition.session.job(job.id)
            if job.status not in UNFINISHED:
                raise Conflict(f"cannot cancel job {job.id}: it has already ended {job.status}")
            if not is_cancelable(job):
                raise Conflict(f"cannot cancel job {job.id}: it is a plain playbook run. Interrupt its command")
            if not job.stop:
                audit.record(transition.session, by, "cancel", job.name, job=job.id)
            transition.stop(job.id, Stop.CANCEL)

    def tick(self) -> None:
        """Apply the time-outs that are due, and start the workflows whose turn has come."""
        with self.store.reading() as session:
            overdue, waiting = session.overdue(), session.awaiting_their_turn()
        for job in overdue:
            with self._transition(job.root_id) as transition:
                _expire(transition, job.id)
        for job in {job.source: job for job in reversed(waiting)}.values():
            with self._transition(job.root_id) as transition:
                if (job := transition.session.job(job.id)).status is Status.PENDING:
                    _begin(transition, job, transition.session.get(job.id, store.PLAN))

    def answer(self, job: Job, actor: Actor, approved: bool, comment: str = "") -> None:
        with self._transition(job.root_id) as transition:
            _expire(transition, job.id)
        with self._transition(job.root_id) as transition:
            session, username = transition.session, actor.username
            if not access.may_answer(
                actor, session.get(job.root_id, store.TREE).access, job.username, approving=approved
            ):
                why = "another user has to approve your own launch" if username == job.username else "you lack the role"
                raise Forbidden(f'you may not answer "{job.name}": {why}')
            if (status := session.job(job.id).status) not in UNFINISHED:
                raise Conflict(f'the approval "{job.name}" is already decided: it ended {status}')
            earlier = [answer.username for answer in session.answers(job.id)]
            if username in earlier:
                raise Conflict(f'{username} has already answered "{job.name}", which waits for another user')
            session.add_answer(job.id, Answer(username, approved, comment, time.time()))
            audit.record(session, username, "approve" if approved else "deny", job.name, comment, job.id)
            said = f"{username} {'approved' if approved else 'denied'} at {time.strftime('%Y-%m-%d %H:%M:%S %Z')}"
            session.say(job.id, f"{said}: {comment}" if comment else said)
            if not approved:
                transition.end(job.id, Result(Status.FAILED, f"Denied by {username}."))
            elif len(earlier) + 1 >= session.get(job.id, store.ORDER).node.approval.required:
                transition.end(job.id, Result(Status.SUCCESSFUL, f"Approved by {', '.join([*earlier, username])}."))
            else:
                transition.touch(job)

    def add_context(self, job: Job, context: str) -> None:
        with self._transition(job.root_id) as transition:
            session = transition.session
            claims.release(session, job.id)
            session.put(job.id, store.CONTEXT, context)
            if context and session.job(job.id).status in UNFINISHED:
                session.say(job.id, context)
                transition.touch(job)


def is_cancelable(job: Job) -> bool:
    return job.status in UNFINISHED and (job.kind is Kind.WORKFLOW or job.parent_id is not None)


def source_of(job: Job, plan: Plan) -> str:
    """Return what all runs of one workflow have in common. Those who share workers may have it in any folder."""
    return f"{'' if job.owner == home.WORKERS else job.project}\n{plan.workflow.file}\n{plan.workflow.name}"


def _begin(transition: Transition, job: Job, plan: Plan) -> None:
    """Start a workflow job, unless it has to wait for another run of its workflow."""
    session = transition.session
    if plan.workflow.allow_simultaneous or not session.has_run_ahead(job):
        transition.start(job, session.get(job.id, store.ORDER).settings.timeout if job.parent_id else None)


def _expire(transition: Transition, job_id: int) -> None:
    job = transition.session.job(job_id)
    if job.due is None or job.due > time.time():
        return
    if job.kind is Kind.APPROVAL:
        approves = transition.session.get(job.id, store.ORDER).node.approval.approve_on_timeout
        explanation = f"The approval timed out{', which approves it' if approves else ''}."
        transition.end(job.id, Result(Status.SUCCESSFUL if approves else Status.FAILED, explanation, timed_out=True))
    else:
        transition.stop(job.id, Stop.TIMEOUT)


def _give_plan(session: Session, job: Job, plan: Plan) -> Job:
    session.put(job.id, store.PLAN, plan)
    session.add_nodes(job.id, [node.identifier for node in plan.workflow.nodes])
    return session.update(job, source=None if job.sliced else source_of(job, plan))


def _passwords(plan: Plan) -> set[str]:
    return variables.secrets_in(plan.launch.answers) | variables.secrets_in(plan.launch.values)
