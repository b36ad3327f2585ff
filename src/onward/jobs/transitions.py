"""What one transaction does to a tree of jobs: record a change, ask the rules what follows, and queue that.

A change can end a node, which can end its workflow, which is a node of another. Such consequences go on a list
and not on the stack, since nesting has no limit.
"""

import time
from collections import deque
from collections.abc import Callable, Iterable
from functools import partial

from msgspec.structs import replace

from onward.jobs import claims, journals, notices, output, store
from onward.jobs.model import DEFAULT_QUEUE, Job, Order, Result, Stop
from onward.jobs.store import Session
from onward.workflow import rules, settings, variables
from onward.workflow.model import UNFINISHED, Kind, Node, Status, Variables
from onward.workflow.problems import quoted
from onward.workflow.progress import Basis, NodeRun, Progress

type Graphs = dict[int, tuple[int, Progress]]
"""Workflow jobs in memory, each with the sequence number up to which it knows what is stored."""

STOPPED = {
    Stop.CANCEL: (Status.CANCELED, "The job was canceled."),
    Stop.TIMEOUT: (Status.FAILED, "The job timed out and was stopped."),
    Stop.LOST: (Status.ERROR, "The process that ran the job was lost."),
}


class Transition:
    def __init__(self, session: Session, cached: Graphs) -> None:
        self.session = session
        self.queued: list[Job] = []
        self.graphs: Graphs = {}
        """Taken out of `cached`, to which they may go back only if the transaction commits."""
        self._cached = cached
        self._consequences: deque[Callable[[], None]] = deque()

    def settle(self) -> None:
        while self._consequences:
            self._consequences.popleft()()

    def start(self, job: Job, timeout: int | None) -> None:
        now = time.time()
        due = now + timeout if timeout else None
        job = self.session.update(job, status=Status.RUNNING, queued=False, started=job.started or now, due=due)
        self.touch(job)
        if job.kind is Kind.WORKFLOW:
            self._advance(*self._graph(job.id))

    def touch(self, job: Job) -> None:
        """Tell those who follow a job's workflow that its node has news."""
        if job.parent_id and job.node:
            parent, progress = self._graph(job.parent_id)
            progress.record(job.node, progress.runs[job.node])
            self._save(parent, progress)

    def end(self, job_id: int, result: Result) -> None:
        """End a job, unless something else already has."""
        job = self.session.job(job_id)
        if job.status not in UNFINISHED:
            return
        # A playbook that got to its end has done its work, even if a stop was on its way.
        if job.stop and (job.kind is Kind.WORKFLOW or result.status is not Status.SUCCESSFUL):
            status, explanation = STOPPED[job.stop]
            result = replace(result, status=status, explanation=explanation, timed_out=job.stop is Stop.TIMEOUT)
        if result.artifacts:
            self.session.put(job.id, store.ARTIFACTS, result.artifacts)
        self.add_secrets(job.root_id, {*result.secrets, *variables.secrets_in(result.artifacts)})
        if job.kind is not Kind.WORKFLOW:
            job = output.copy_spool(self.session, job, job.id, to_the_end=True)
        if job.kind is Kind.PLAYBOOK:
            journals.note_end(self.session, job.id, result.status)
        claims.release(self.session, job.id)
        outcome = {"status": result.status, "explanation": result.explanation, "timed_out": result.timed_out}
        job = self.session.update(job, **outcome, finished=time.time(), queued=False, due=None)
        self.graphs.pop(job.id, None)
        if job.parent_id and job.node:
            self._end_attempt(job, job.parent_id, job.node, result)
        else:
            notices.announce(self.session, job, job.status)

    def requeue(self, job: Job) -> None:
        claims.release(self.session, job.id)
        self.queued.append(self.session.update(job, queued=True))

    def stop(self, job_id: int, reason: Stop) -> None:
        """Stop a job and all below it. One that has a process ends only when that has."""
        job = self.session.job(job_id)
        if job.status not in UNFINISHED or job.stop:
            return
        job = self.session.update(job, stop=reason, due=None)
        if job.kind is Kind.WORKFLOW and self.session.find(job.id, store.PLAN) is not None:
            job, progress = self._graph(job.id)
            progress.halt()
            passed_down = Stop.CANCEL if reason is Stop.TIMEOUT else reason
            running = [run.job for run in progress.runs.values() if run.status is Status.RUNNING and run.job]
            self._consequences += [partial(self.stop, child, passed_down) for child in running]
            self._advance(job, progress)
        elif job.status is Status.PENDING:
            self.end(job.id, Result(Status.CANCELED))

    def add_secrets(self, root: int, secrets: set[str]) -> None:
        if secrets and not secrets <= (known := self.session.get(root, store.SECRETS)):
            self.session.put(root, store.SECRETS, known | secrets)

    def _end_attempt(self, job: Job, parent_id: int, name: str, result: Result) -> None:
        parent, progress = self._graph(parent_id)
        if result.status is not Status.SUCCESSFUL and not parent.stop and not result.may_be_running:
            order = self.session.get(job.id, store.ORDER)
            retries = order.settings.max_retries
            if rules.is_retried(order.node, result.status, job.attempt, retries, result.missing_target):
                self.session.say(job.id, result.explanation, f"Trying again: retry {job.attempt} of {retries}.")
                self._queue(parent, progress, replace(order, resumes=order.resumes and job.id), job.attempt + 1)
                self._save(parent, progress)
                return
        run = NodeRun(result.status, job.id, elapsed(job), result.artifacts)
        progress.end(name, replace(run, explanation=result.explanation, missing_target=result.missing_target))
        self.session.say(job.id, result.explanation, *_handed_on(progress.passed(name)))
        self._advance(parent, progress)

    def _advance(self, job: Job, progress: Progress) -> None:
        for node in progress.advance(self._basis(job, progress)):
            self._queue(
                job, progress, replace(self._order(job, progress, node), resumes=progress.resumes(node.identifier)), 1
            )
        self._save(job, progress)
        if progress.ended:
            status, explanation = progress.verdict()
            self._consequences.append(partial(self.end, job.id, Result(status, explanation, progress.artifacts())))

    def _basis(self, job: Job, progress: Progress) -> Basis:
        return self.session.get(job.root_id, store.COMMITS) | {"definition": progress.plan.digest}

    def _order(self, job: Job, progress: Progress, node: Node) -> Order:
        if job.sliced:
            whole = self.session.get(job.id, store.ORDER)
            this_slice = list(progress.nodes).index(node.identifier) + 1, len(progress.nodes)
            renamed = replace(whole.node, identifier=node.identifier)
            return replace(whole, node=renamed, settings=replace(whole.settings, max_retries=0), slice=this_slice)
        workflow, launch = progress.plan.workflow, progress.plan.launch
        effective = settings.effective(workflow, node, launch.settings)
        given = progress.received(node.identifier)
        if node.kind is not Kind.APPROVAL:
            launched = variables.narrowed(launch.values, effective.extra_vars_key)
            given = variables.for_node(workflow, node, given, launched)
        return Order(replace(node, links=()), effective, given, job.id, workflow.name)

    def _queue(self, parent: Job, progress: Progress, order: Order, attempt: int) -> None:
        node = order.node
        is_approval = node.kind is Kind.APPROVAL
        approvers = self.session.get(parent.root_id, store.TREE).access.approver_roles if is_approval else ()
        job = self.session.add_job(
            root_id=parent.root_id,
            parent_id=parent.id,
            node=node.identifier,
            attempt=attempt,
            kind=node.kind or Kind.PLAYBOOK,
            name=node.target or node.identifier,
            project=parent.project,
            username=parent.username,
            owner=parent.owner,
            audience=audience([*parent.audience.splitlines(), *approvers]),
            launch_type="workflow",
            queue=_queue_of(order),
            queued=not is_approval or node.approval.context_template is not None,
        )
        self.session.put(job.id, store.ORDER, order)
        if job.queued:
            self.queued.append(job)
        if is_approval:
            notices.announce(self.session, job, notices.APPROVAL, node.approval.description)
            due = job.created + node.approval.timeout if node.approval.timeout else None
            self.session.update(job, started=job.created, due=due)
            self.session.say(job.id, f"Waiting for approval: {job.name}", node.approval.description)
        progress.record(node.identifier, replace(progress.runs[node.identifier], job=job.id))

    def _graph(self, job_id: int) -> tuple[Job, Progress]:
        job = self.session.job(job_id)
        known = self.graphs.get(job_id) or self._cached.pop(job_id, None)
        sequence, progress = known or (0, Progress(self.session.get(job_id, store.PLAN)))
        if sequence != job.sequence:
            progress.catch_up(self.session.runs(job_id, changed_after=sequence))
        self.graphs[job_id] = job.sequence, progress
        return job, progress

    def _save(self, job: Job, progress: Progress) -> None:
        if changed := progress.take_changes():
            job = self.session.save_runs(job, progress, changed)
            self.graphs[job.id] = job.sequence, progress


def audience(roles: Iterable[str]) -> str:
    return "\n".join(sorted(set(roles)))


def _queue_of(order: Order) -> str | None:
    """Any worker may do what touches no host, so that named queues need no default worker beside them."""
    if order.node.kind is Kind.PLAYBOOK:
        return order.settings.queue or DEFAULT_QUEUE
    return order.settings.queue if order.node.kind is Kind.PULL else None


def elapsed(job: Job) -> float:
    return round((job.finished or time.time()) - job.started, 3) if job.started else 0.0


def _handed_on(passed: Variables) -> list[str]:
    """Name the keys and never a value, since one could be a secret."""
    withheld = sorted(filter(variables.is_withheld, passed))
    names = sorted(passed.keys() - withheld)
    return [
        f"Artifacts cannot set ansible_* variables, so later nodes do not get {quoted(withheld)}." if withheld else "",
        f"Artifacts handed on: {', '.join(names) or 'none'}",
    ]
