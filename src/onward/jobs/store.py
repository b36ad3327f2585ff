"""Every query. A `Session` is one transaction."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import msgspec
import sqlalchemy as sa

from onward.jobs import database, home, sealing
from onward.jobs.model import Answer, Job, NodeRow, Order
from onward.jobs.tables import answers, jobs, nodes, output, parts
from onward.workflow.model import UNFINISHED, Kind, Library, Status, Variable
from onward.workflow.problems import Refused
from onward.workflow.progress import NodeRun, Plan

LARGEST_ID = 2**31 - 1
CHUNK_BYTES = 1 << 20
_UNFINISHED = jobs.c.status.in_(sorted(UNFINISHED))


@dataclass(frozen=True)
class Part[T]:
    """One of a job's encrypted parts."""

    name: str
    kind: type[T]


ORDER = Part("order", Order)
PLAN = Part("plan", Plan)
ARTIFACTS = Part("artifacts", dict[str, Variable])
CONTEXT = Part("context", str)
# A root job holds these for its whole tree.
LIBRARY = Part("library", Library)
SECRETS = Part("secrets", set[str])
COMMITS = Part("commits", dict[str, str])


class Store:
    def __init__(self) -> None:
        self.seal = sealing.Seal(sealing.key_file())
        with _explained():
            self._engine = database.connect()
        self._reader = self._engine.execution_options(read_only=True)

    @contextmanager
    def reading(self) -> Iterator["Session"]:
        with _explained(), self._reader.begin() as connection:
            yield Session(connection, self.seal)

    @contextmanager
    def writing(self, root: int | None = None) -> Iterator["Session"]:
        """Open a transaction that holds the lock on a tree of jobs."""
        with _explained(), self._engine.begin() as connection:
            if root is not None:
                connection.execute(sa.select(jobs.c.id).where(jobs.c.id == root).with_for_update())
            yield Session(connection, self.seal)

    def close(self) -> None:
        self._engine.dispose()


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except sa.exc.DatabaseError as error:
        raise Refused(f"cannot use the database in {home.folder()}: {error.orig}") from error


class Session:
    def __init__(self, connection: sa.Connection, seal: sealing.Seal) -> None:
        self._execute = connection.execute
        self._seal = seal

    def _jobs(self, *conditions: sa.ColumnElement[bool], limit: int | None = None) -> list[Job]:
        return self._all(sa.select(jobs).where(*conditions).order_by(jobs.c.id).limit(limit), Job)

    def _all[T](self, query: sa.Select[Any], kind: type[T]) -> list[T]:
        return [msgspec.convert(row, kind, from_attributes=True) for row in self._execute(query)]

    def job(self, job: int) -> Job:
        if not 0 < job <= LARGEST_ID or not (found := self._jobs(jobs.c.id == job)):
            raise Refused(f"there is no job {job}")
        return found[0]

    def newest(self, limit: int, *, with_children: bool) -> list[Job]:
        query = sa.select(jobs).order_by(jobs.c.id.desc()).limit(min(limit, LARGEST_ID))
        return self._all(query if with_children else query.where(jobs.c.parent_id.is_(None)), Job)

    def children(self, parent: int) -> list[Job]:
        return self._jobs(jobs.c.parent_id == parent)

    def attempts(self, parent: int, node: str) -> list[Job]:
        return self._jobs(jobs.c.parent_id == parent, jobs.c.node == node)

    def ancestors(self, job: Job) -> list[Job]:
        """Return the workflow jobs above a job, its root first."""
        above = []
        while job.parent_id:
            job = self.job(job.parent_id)
            above.append(job)
        return above[::-1]

    def owned_by(self, owner: str) -> Job | None:
        return next(iter(self._jobs(jobs.c.owner == owner, limit=1)), None)

    def unfinished_roots(self) -> list[Job]:
        return self._jobs(_UNFINISHED, jobs.c.parent_id.is_(None))

    def running(self, root: int) -> list[Job]:
        """Return the jobs that have a process."""
        query = sa.select(jobs).where(jobs.c.status == Status.RUNNING, jobs.c.kind != Kind.WORKFLOW)
        return [job for job in self._all(query, Job) if job.root_id == root]

    def queued(self, root: int, slots: int) -> list[Job]:
        """Return the oldest playbook jobs, as many as there are slots, and every other queued job."""
        waiting = (jobs.c.root_id == root, jobs.c.queued == sa.true())
        slotless = self._jobs(*waiting, jobs.c.kind.in_([kind for kind in Kind if kind is not Kind.PLAYBOOK]))
        return slotless + self._jobs(*waiting, jobs.c.kind == Kind.PLAYBOOK, limit=slots)

    def overdue(self, root: int) -> list[Job]:
        query = sa.select(jobs).where(jobs.c.due <= time.time()).order_by(jobs.c.due)
        return [job for job in self._all(query, Job) if job.root_id == root]

    def waiting_approvals(self, root: int) -> list[Job]:
        return self._jobs(jobs.c.root_id == root, jobs.c.kind == Kind.APPROVAL, jobs.c.finished.is_(None))

    def has_run_ahead(self, job: Job) -> bool:
        """Tell whether another run of this workflow is going, or has waited longer."""
        ahead = (jobs.c.status == Status.RUNNING) | (jobs.c.id < job.id)
        return bool(self._jobs(_UNFINISHED, jobs.c.source == job.source, ahead, limit=1))

    def add_job(self, **columns: Any) -> Job:
        values = {"status": Status.PENDING, "created": time.time()} | columns
        job = self._execute(jobs.insert().returning(jobs.c.id), values).scalar_one()
        if "root_id" not in columns:
            self._execute(jobs.update().where(jobs.c.id == job), {"root_id": job})
        return self.job(job)

    def update(self, job: Job, **columns: Any) -> Job:
        self._execute(jobs.update().where(jobs.c.id == job.id), columns)
        return msgspec.structs.replace(job, **columns)

    def find[T](self, job: int, part: Part[T]) -> T | None:
        query = sa.select(parts.c.sealed).where(parts.c.job_id == job, parts.c.name == part.name)
        sealed = self._execute(query).scalar()
        return None if sealed is None else self._seal.open(sealed, part.kind)

    def get[T](self, job: int, part: Part[T]) -> T:
        found = self.find(job, part)
        assert found is not None, f"job {job} has no {part.name}"
        return found

    def put[T](self, job: int, part: Part[T], value: T) -> None:
        self._execute(parts.delete().where(parts.c.job_id == job, parts.c.name == part.name))
        self._execute(parts.insert(), {"job_id": job, "name": part.name, "sealed": self._seal.close(value)})

    def add_nodes(self, job: int, identifiers: Sequence[str]) -> None:
        unreached = {"job_id": job, "sequence": 0, "status": Status.PENDING, "elapsed": 0.0, "explanation": ""}
        rows = [unreached | {"identifier": name, "position": index} for index, name in enumerate(identifiers)]
        self._execute(nodes.insert(), rows)

    def save_runs(self, job: Job, runs: Mapping[str, NodeRun]) -> Job:
        rows = [
            {"job": job.id, "name": name, "sequence": sequence, "sealed": self._seal.close(run)}
            | {"status": run.status, "child_id": run.job, "elapsed": run.elapsed, "explanation": run.explanation}
            for sequence, (name, run) in enumerate(runs.items(), job.sequence + 1)
        ]
        this_node = (nodes.c.job_id == sa.bindparam("job"), nodes.c.identifier == sa.bindparam("name"))
        self._execute(nodes.update().where(*this_node), rows)
        return self.update(job, sequence=job.sequence + len(rows))

    def runs(self, job: int) -> dict[str, NodeRun]:
        query = sa.select(nodes.c.identifier, nodes.c.sealed).where(nodes.c.job_id == job).order_by(nodes.c.position)
        return {
            name: self._seal.open(sealed, NodeRun) if sealed else NodeRun() for name, sealed in self._execute(query)
        }

    def nodes(self, job: int, *, changed_after: int | None = None) -> list[NodeRow]:
        """Return all nodes in written order, or those that changed after a sequence number, in order of change."""
        status = sa.case((nodes.c.status == Status.RUNNING, jobs.c.status), else_=nodes.c.status).label("status")
        columns = (nodes.c.identifier, nodes.c.elapsed, nodes.c.explanation, nodes.c.sequence, jobs.c.started)
        query = (
            sa.select(*columns, status, nodes.c.child_id.label("job"))
            .outerjoin_from(nodes, jobs, jobs.c.id == nodes.c.child_id)
            .where(nodes.c.job_id == job)
        )
        if changed_after is None:
            return self._all(query.order_by(nodes.c.position), NodeRow)
        return self._all(query.where(nodes.c.sequence > changed_after).order_by(nodes.c.sequence), NodeRow)

    def answers(self, job: int) -> list[Answer]:
        return self._all(sa.select(answers).where(answers.c.job_id == job).order_by(answers.c.time), Answer)

    def add_answer(self, job: int, answer: Answer) -> None:
        self._execute(answers.insert(), msgspec.structs.asdict(answer) | {"job_id": job})

    def output(self, job: int, after: int = 0, limit: int = 16) -> list[bytes]:
        """Return the chunks of output that follow the first `after`."""
        query = sa.select(output.c.chunk).where(output.c.job_id == job, output.c.number > after)
        return list(self._execute(query.order_by(output.c.number).limit(limit)).scalars())

    def add_output(self, job: int, chunk: bytes) -> None:
        last = self._execute(sa.select(sa.func.max(output.c.number)).where(output.c.job_id == job)).scalar()
        self._execute(output.insert(), {"job_id": job, "number": (last or 0) + 1, "chunk": chunk})

    def say(self, job: int, *lines: str) -> None:
        """Add Onward's own lines to a job's output."""
        self.add_output(job, "".join(f"{line}\n" for line in lines if line).encode(errors="replace"))

    def copy_spool(self, job: Job, name: int | str, *, to_the_end: bool) -> Job:
        """Store what a job's process has written since the last call."""
        spooled, ends_a_line = job.spooled, True
        if (path := home.spool(name, "out")).exists():
            with path.open("rb") as file:
                file.seek(spooled)
                while chunk := file.read(CHUNK_BYTES):
                    self.add_output(job.id, chunk)
                    spooled, ends_a_line = spooled + len(chunk), chunk.endswith(b"\n")
                    if not to_the_end:
                        break
        if to_the_end and not ends_a_line:
            self.add_output(job.id, b"\n")
        return job if spooled == job.spooled else self.update(job, spooled=spooled)
