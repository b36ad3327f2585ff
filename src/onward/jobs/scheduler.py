"""The operations on stored jobs, each one transaction. Any process may call them; delivery is somebody else's work."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from onward.jobs import home, store
from onward.jobs.model import Answer, Job, Result, Stop, Submission
from onward.jobs.store import Session, Store
from onward.jobs.transitions import Graphs, Transition
from onward.workflow import variables
from onward.workflow.model import UNFINISHED, Kind, Status
from onward.workflow.problems import Refused
from onward.workflow.progress import Plan


class Scheduler:
    def __init__(self, jobs: Store) -> None:
        self.store = jobs
        self._graphs: Graphs = {}

    @contextmanager
    def _transition(self, root: int | None) -> Iterator[Transition]:
        try:
            with self.store.writing(root) as session:
                transition = Transition(session, self._graphs)
                yield transition
                transition.settle()
        except BaseException:
            self._graphs.clear()  # They may hold what was rolled back.
            raise

    def submit(self, submission: Submission, owner: str) -> Job:
        plan = submission.plan
        with self.store.writing() as session:
            job = session.add_job(
                kind=Kind.WORKFLOW,
                name=plan.workflow.name,
                project=submission.project,
                username=plan.launch.user,
                owner=owner,
                relaunch_of=submission.relaunch_of,
                sliced=submission.sliced is not None,
                queued=True,
            )
            session.put(job.id, store.LIBRARY, submission.library)
            session.put(job.id, store.COMMITS, submission.commits)
            session.put(job.id, store.SECRETS, _passwords(plan) | submission.secrets)
            if submission.sliced:
                session.put(job.id, store.ORDER, submission.sliced)
            _give_plan(session, job, plan)
            return job

    def claim(self, root: int, slots: int) -> list[Job]:
        """Take jobs off the queue, so that nobody else runs them. Workflows and approvals stay pending."""
        with self.store.reading() as session:
            if not session.queued(root, slots):
                return []
        with self._transition(root) as transition:
            claimed = transition.session.queued(root, slots)
            for job in claimed:
                if job.kind in (Kind.WORKFLOW, Kind.APPROVAL):
                    transition.session.update(job, queued=False)
                else:
                    transition.start(job, transition.session.get(job.id, store.ORDER).settings.timeout)
            return claimed

    def nest(self, job: Job, plan: Plan) -> None:
        """Give a nested workflow's job the definition that it is to run."""
        with self._transition(job.root_id) as transition:
            if transition.session.job(job.id).status is Status.PENDING:
                transition.add_secrets(job.root_id, _passwords(plan))
                _give_plan(transition.session, job, plan)

    def begin(self, job: Job) -> bool:
        """Start a claimed workflow job. Return False if it has to wait for another run of its workflow."""
        with self._transition(job.root_id) as transition:
            session = transition.session
            if (job := session.job(job.id)).status is not Status.PENDING:
                return True
            if waits_its_turn(session, job):
                return False
            transition.start(job, session.get(job.id, store.ORDER).settings.timeout if job.parent_id else None)
            return True

    def split(self, job: Job, plan: Plan) -> None:
        """Turn a running playbook job into the workflow job of its slices."""
        with self._transition(job.root_id) as transition:
            job = transition.session.job(job.id)
            if job.stop:
                transition.end(job.id, Result(Status.CANCELED))
                return
            job = transition.session.update(job, kind=Kind.WORKFLOW, sliced=True)
            _give_plan(transition.session, job, plan)
            transition.start(job, None)

    def pin(self, job: Job, repository: str, key: str, commit: str) -> None:
        """Record the commit that a job pulled or runs from. Later nodes keep to it until the next pull."""
        with self.store.writing(job.root_id) as session:
            session.update(job, revision=commit)
            commits = session.get(job.root_id, store.COMMITS)
            if job.kind is Kind.PULL:
                commits = {other: each for other, each in commits.items() if other.rpartition(":")[0] != repository}
            session.put(job.root_id, store.COMMITS, {key: commit} | commits)

    def finish(self, job: Job, result: Result) -> None:
        with self._transition(job.root_id) as transition:
            transition.end(job.id, result)
        home.clear_spool(job.id)

    def stop(self, job: Job, reason: Stop) -> None:
        with self._transition(job.root_id) as transition:
            transition.stop(job.id, reason)

    def expire(self, root: int) -> None:
        """Apply the time-outs that are due."""
        with self.store.reading() as session:
            overdue = session.overdue(root)
        for job in overdue:
            with self._transition(root) as transition:
                if job.kind is Kind.APPROVAL:
                    approves = transition.session.get(job.id, store.ORDER).node.approval.approve_on_timeout
                    status = Status.SUCCESSFUL if approves else Status.FAILED
                    explanation = f"The approval timed out{', which approves it' if approves else ''}."
                    transition.end(job.id, Result(status, explanation, timed_out=True))
                else:
                    transition.stop(job.id, Stop.TIMEOUT)

    def answer(self, job: Job, username: str, approved: bool, comment: str = "") -> None:
        """Record an admin's answer to an approval."""
        self.expire(job.root_id)
        with self._transition(job.root_id) as transition:
            session = transition.session
            if (status := session.job(job.id).status) not in UNFINISHED:
                raise Refused(f'the approval "{job.name}" is already decided: it ended {status}')
            earlier = [answer.username for answer in session.answers(job.id)]
            if username in earlier:
                raise Refused(f'{username} has already answered "{job.name}", which waits for another user')
            session.add_answer(job.id, Answer(username, approved, comment, time.time()))
            said = f"{username} {'approved' if approved else 'denied'} at {time.strftime('%Y-%m-%d %H:%M:%S %Z')}"
            session.say(job.id, f"{said}: {comment}" if comment else said)
            if not approved:
                transition.end(job.id, Result(Status.FAILED, f"Denied by {username}."))
            elif len(earlier) + 1 >= session.get(job.id, store.ORDER).node.approval.required:
                transition.end(job.id, Result(Status.SUCCESSFUL, f"Approved by {', '.join([*earlier, username])}."))

    def add_context(self, job: Job, context: str) -> None:
        with self.store.writing(job.root_id) as session:
            session.put(job.id, store.CONTEXT, context)
            if context and session.job(job.id).status in UNFINISHED:
                session.say(job.id, context)


def waits_its_turn(session: Session, job: Job) -> bool:
    return not session.get(job.id, store.PLAN).workflow.allow_simultaneous and session.has_run_ahead(job)


def source_of(job: Job, plan: Plan) -> str:
    """Return what all runs of one workflow have in common."""
    return f"{job.project}\n{plan.workflow.file}\n{plan.workflow.name}"


def _give_plan(session: Session, job: Job, plan: Plan) -> None:
    session.put(job.id, store.PLAN, plan)
    session.update(job, source=None if job.sliced else source_of(job, plan))
    session.add_nodes(job.id, [node.identifier for node in plan.workflow.nodes])


def _passwords(plan: Plan) -> set[str]:
    return variables.secrets_in(plan.launch.answers) | variables.secrets_in(plan.launch.values)
