"""The store, and the queries on jobs. A `Session` is one transaction."""

import itertools
import threading
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any

import msgspec
import sqlalchemy as sa

from onward.jobs import database, sealing
from onward.jobs.model import Answer, Job, NodeRow, Order, Remote, Tree
from onward.jobs.tables import answers, audiences, events, jobs, key_check, nodes, output, parts
from onward.key import key_file
from onward.workflow.model import UNFINISHED, Kind, Status, Variable, Workflow
from onward.workflow.problems import Missing, Refused, Unavailable
from onward.workflow.progress import NodeRun, Plan, Progress

LARGEST_ID = 2**31 - 1
LONGEST_NAME = 512  # As in AWX. PostgreSQL cannot index much more.
_UNFINISHED = jobs.c.status.in_(sorted(UNFINISHED))
# The statements that every transition repeats are built once.
_JOB = sa.select(jobs).where(jobs.c.id == sa.bindparam("job"))
_UPDATE = jobs.update().where(jobs.c.id == sa.bindparam("job"))
_PART = sa.select(parts.c.sealed).where(parts.c.job_id == sa.bindparam("job"), parts.c.name == sa.bindparam("name"))
_NODES = sa.select(
    *(nodes.c.identifier, nodes.c.elapsed, nodes.c.explanation, nodes.c.sequence, nodes.c.fired, jobs.c.started),
    sa.case((nodes.c.status == Status.RUNNING, jobs.c.status), else_=nodes.c.status).label("status"),
    nodes.c.child_id.label("job"),
).outerjoin_from(nodes, jobs, jobs.c.id == nodes.c.child_id)


@dataclass(frozen=True)
class Part[T]:
    """One of a job's encrypted parts."""

    name: str
    kind: type[T]


ORDER = Part("order", Order)
PLAN = Part("plan", Plan)
ARTIFACTS = Part("artifacts", dict[str, Variable])
CONTEXT = Part("context", str)
REMOTE = Part("remote", Remote)
JOURNAL_OF = Part("journal of", int)  # The first job of those whose journal it goes on with.
LAST_RESUME = Part("last resume", int)  # For that first job, the last one that took the journal over.
# A root job holds these for its whole tree.
TREE = Part("tree", Tree)
NESTED = Part("nested", dict[str, Workflow])
SECRETS = Part("secrets", set[str])
COMMITS = Part("commits", dict[str, str])


class Store:
    def __init__(self) -> None:
        self.is_shared = database.is_shared()
        """The database is PostgreSQL, and workers run the jobs."""
        with _explained():
            self.engine = database.connect()
        self.seal = sealing.Seal(key_file())
        self._reader = self.engine.execution_options(**database.read_only())
        # SQLite has one writer. Threads that waited inside it would sleep for up to 100 ms between tries.
        self._turn = nullcontext() if self.is_shared else threading.Lock()
        self._check_key()

    def _check_key(self) -> None:
        """A process with another key would fail every job that it took, and store what no other can read."""
        with self.reading() as session:
            sealed = session.execute(sa.select(key_check.c.sealed)).scalar()
        if sealed is None:
            with self.writing() as session:
                session.insert_if_absent(key_check, id=1, sealed=self.seal.close(True))
                sealed = session.execute(sa.select(key_check.c.sealed)).scalar_one()
        self.seal.decrypt(sealed)

    @contextmanager
    def reading(self) -> Iterator["Session"]:
        with _explained(), self._reader.begin() as connection:
            yield Session(connection, self.seal)

    @contextmanager
    def writing(self, root: int | None = None) -> Iterator["Session"]:
        """Open a transaction that holds the lock on a tree of jobs."""
        with _explained(), self._turn, self.engine.begin() as connection:
            if root is not None and self.is_shared:
                connection.execute(sa.select(jobs.c.id).where(jobs.c.id == root).with_for_update())
            yield (session := Session(connection, self.seal))
        for action in session.after_commit:
            action()

    def job(self, job: int) -> Job:
        with self.reading() as session:
            return session.job(job)

    def part[T](self, job: int, part: Part[T]) -> T:
        with self.reading() as session:
            return session.get(job, part)

    def close(self) -> None:
        self.engine.dispose()


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except sa.exc.TimeoutError as error:
        raise Unavailable(f"cannot use {database.describe()}: all connections are busy") from error
    except sa.exc.DBAPIError as error:
        may_pass = isinstance(error, sa.exc.OperationalError) or error.connection_invalidated
        raise (Unavailable if may_pass else Refused)(f"cannot use {database.describe()}: {error.orig}") from error


class Session:
    def __init__(self, connection: sa.Connection, seal: sealing.Seal) -> None:
        self.connection, self.execute, self.seal = connection, connection.execute, seal
        self.is_shared = connection.dialect.name == "postgresql"
        self.after_commit: list[Callable[[], object]] = []
        self._fetched: dict[tuple[int, str], bytes | None] = {}

    def lock(self, name: str) -> None:
        """Keep out every other transaction that asks for this name. In SQLite, a writer is alone anyway."""
        if self.is_shared:
            database.lock(self.connection, name)

    def insert_if_absent(self, table: sa.Table, **columns: Any) -> None:
        self.execute(database.insert(self.connection, table).on_conflict_do_nothing(), columns)

    def _jobs(self, *conditions: sa.ColumnElement[bool], limit: int | None = None) -> list[Job]:
        return self.all(sa.select(jobs).where(*conditions).order_by(jobs.c.id).limit(limit), Job)

    def all[T](self, query: sa.Executable, kind: type[T]) -> list[T]:
        return [msgspec.convert(row, kind, from_attributes=True) for row in self.execute(query)]

    def job(self, job: int) -> Job:
        if not 0 < job <= LARGEST_ID or not (row := self.execute(_JOB, {"job": job}).first()):
            raise Missing(f"there is no job {job}")
        return msgspec.convert(row, Job, from_attributes=True)

    def newest(self, limit: int, *, with_children: bool) -> list[Job]:
        query = sa.select(jobs).order_by(jobs.c.id.desc()).limit(min(limit, LARGEST_ID))
        return self.all(query if with_children else query.where(jobs.c.parent_id.is_(None)), Job)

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
        """Return a tree's jobs that have a process, here or on a runner."""
        return self._jobs(jobs.c.root_id == root, jobs.c.kind != Kind.WORKFLOW, jobs.c.status == Status.RUNNING)

    def awaiting_their_turn(self) -> list[Job]:
        """Return the workflow jobs that wait for another run of their workflow."""
        query = sa.select(jobs).where(jobs.c.status == Status.PENDING, jobs.c.source.is_not(None))
        return sorted(self.all(query, Job), key=lambda job: job.id)

    def queued(self, owner: str, slots: int) -> list[Job]:
        """Return the oldest playbook jobs, as many as there are slots, and every other queued job."""
        waiting = (jobs.c.owner == owner, jobs.c.queued == sa.true())
        slotless = self._jobs(*waiting, jobs.c.kind.in_([kind for kind in Kind if kind is not Kind.PLAYBOOK]))
        return slotless + self._jobs(*waiting, jobs.c.kind == Kind.PLAYBOOK, limit=slots)

    def overdue(self) -> list[Job]:
        return self.all(sa.select(jobs).where(jobs.c.due <= time.time()).order_by(jobs.c.due), Job)

    def waiting_approvals(self, root: int) -> list[Job]:
        return self._jobs(jobs.c.root_id == root, jobs.c.kind == Kind.APPROVAL, jobs.c.status == Status.PENDING)

    def has_run_ahead(self, job: Job) -> bool:
        """Tell whether another run of this workflow is going, or has waited longer."""
        self.lock(job.source or "")
        ahead = (jobs.c.status == Status.RUNNING) | (jobs.c.id < job.id)
        return bool(self._jobs(_UNFINISHED, jobs.c.source == job.source, ahead, limit=1))

    def add_job(self, **columns: Any) -> Job:
        values = {"status": Status.PENDING, "created": time.time()} | columns | {"name": columns["name"][:LONGEST_NAME]}
        key: Any = self.execute(jobs.insert(), values).inserted_primary_key
        job = key.id
        if audience := columns.get("audience"):
            self.insert_if_absent(audiences, roles=audience)
        if "root_id" not in columns:
            self.execute(jobs.update().where(jobs.c.id == job), {"root_id": job})
        return self.job(job)

    def update(self, job: Job, **columns: Any) -> Job:
        self.execute(_UPDATE, columns | {"job": job.id})
        return msgspec.structs.replace(job, **columns)

    def find[T](self, job: int, part: Part[T]) -> T | None:
        if (job, part.name) in self._fetched:
            sealed = self._fetched[job, part.name]
        else:
            sealed = self.execute(_PART, {"job": job, "name": part.name}).scalar()
        return None if sealed is None else self.seal.open(sealed, part.kind)

    def fetch_ahead(self, job_ids: Collection[int], *wanted: Part[Any]) -> None:
        """Read in one query the parts that `find` is about to be asked for, once for each job of a list."""
        names = [part.name for part in wanted]
        self._fetched = dict.fromkeys(itertools.product(job_ids, names))
        rows = self.execute(parts.select().where(parts.c.job_id.in_(job_ids), parts.c.name.in_(names)))
        self._fetched |= {(job, name): sealed for job, name, sealed in rows}

    def get[T](self, job: int, part: Part[T]) -> T:
        found = self.find(job, part)
        assert found is not None, f"job {job} has no {part.name}"
        return found

    def put[T](self, job: int, part: Part[T], value: T) -> None:
        self.execute(parts.delete().where(parts.c.job_id == job, parts.c.name == part.name))
        self.execute(parts.insert(), {"job_id": job, "name": part.name, "sealed": self.seal.close(value)})

    def add_nodes(self, job: int, identifiers: Sequence[str]) -> None:
        unreached = {"job_id": job, "sequence": 0, "status": Status.PENDING, "elapsed": 0.0, "explanation": ""}
        rows = [
            unreached | {"identifier": name, "position": index, "fired": []} for index, name in enumerate(identifiers)
        ]
        self.execute(nodes.insert(), rows)

    def save_runs(self, job: Job, progress: Progress, changed: Sequence[str]) -> Job:
        runs = {name: progress.runs[name] for name in changed}
        rows = [
            {
                "job": job.id,
                "name": name,
                "sequence": sequence,
                "sealed": self.seal.close(run),
                "fired": progress.fired(name),
            }
            | {"status": run.status, "child_id": run.job, "elapsed": run.elapsed, "explanation": run.explanation}
            for sequence, (name, run) in enumerate(runs.items(), job.sequence + 1)
        ]
        this_node = (nodes.c.job_id == sa.bindparam("job"), nodes.c.identifier == sa.bindparam("name"))
        self.execute(nodes.update().where(*this_node), rows)
        changes = _NODES.add_columns(nodes.c.job_id).where(nodes.c.job_id == job.id, nodes.c.sequence > job.sequence)
        self.execute(events.insert().from_select(changes.selected_columns.keys(), changes))
        return self.update(job, sequence=job.sequence + len(rows))

    def runs(self, job: int, changed_after: int = 0) -> dict[str, NodeRun]:
        """Return the runs of the nodes that have changed since a sequence number, in written order."""
        query = sa.select(nodes.c.position, nodes.c.identifier, nodes.c.sealed)
        rows = self.execute(query.where(nodes.c.job_id == job, nodes.c.sequence > changed_after))
        return {name: self.seal.open(sealed, NodeRun) for _, name, sealed in sorted(map(tuple, rows))}

    def nodes(self, job: int, *, changed_after: int | None = None) -> list[NodeRow]:
        """Return all nodes in written order, or those that changed after a sequence number, in order of change."""
        query = _NODES.where(nodes.c.job_id == job)
        if changed_after is None:
            return self.all(query.order_by(nodes.c.position), NodeRow)
        return self.all(query.where(nodes.c.sequence > changed_after).order_by(nodes.c.sequence), NodeRow)

    def events(self, job: int, after: int, limit: int) -> list[NodeRow]:
        query = sa.select(events).where(events.c.job_id == job, events.c.sequence > after)
        return self.all(query.order_by(events.c.sequence).limit(limit), NodeRow)

    def answers(self, job: int) -> list[Answer]:
        return self.all(sa.select(answers).where(answers.c.job_id == job).order_by(answers.c.time), Answer)

    def add_answer(self, job: int, answer: Answer) -> None:
        self.execute(answers.insert(), msgspec.structs.asdict(answer) | {"job_id": job})

    def output(self, job: int, after: int = 0, limit: int = 16) -> list[bytes]:
        """Return the chunks of output that follow the first `after`."""
        query = sa.select(output.c.chunk).where(output.c.job_id == job, output.c.number > after)
        return list(self.execute(query.order_by(output.c.number).limit(limit)).scalars())

    def add_output(self, job: int, chunk: bytes) -> None:
        last = sa.select(output.c.number, output.c.end_line).where(output.c.job_id == job)
        number, line = self.execute(last.order_by(output.c.number.desc()).limit(1)).first() or (0, 0)
        lines = {"start_line": line, "end_line": line + chunk.count(b"\n")}
        self.execute(output.insert(), {"job_id": job, "number": number + 1, "chunk": chunk} | lines)

    def say(self, job: int, *lines: str) -> None:
        """Add Onward's own lines to a job's output."""
        self.add_output(job, "".join(f"{line}\n" for line in lines if line).encode(errors="replace"))
