"""The records that the store keeps about a job."""

from enum import StrEnum

from msgspec import Struct

from onward.workflow.model import Access, Kind, Library, Node, Settings, Status, Variables
from onward.workflow.progress import Plan

DEFAULT_QUEUE = "default"


class Stop(StrEnum):
    """Why a job is being stopped."""

    CANCEL = "cancel"
    TIMEOUT = "timeout"
    LOST = "lost"  # The command or worker that ran it is gone.


class Job(Struct, frozen=True):
    """A row of `jobs`. Times are seconds since the epoch."""

    id: int
    root_id: int
    parent_id: int | None
    node: str | None
    attempt: int
    relaunch_of: int | None
    kind: Kind
    name: str
    source: str | None
    project: str
    username: str
    owner: str
    audience: str
    launch_type: str
    queue: str | None
    status: Status
    queued: bool
    stop: Stop | None
    created: float
    started: float | None
    finished: float | None
    due: float | None
    explanation: str
    timed_out: bool
    sliced: bool
    revision: str | None
    sequence: int
    spooled: int


class Order(Struct, frozen=True):
    """What a node asks of its job."""

    node: Node
    settings: Settings
    variables: Variables
    """A job's extra vars, or the data that an approval received."""
    workflow_job: int
    workflow_name: str
    slice: tuple[int, int] | None = None
    """Which slice this is, from 1, and of how many."""
    resumes: int | None = None
    """The node's earlier job, which this one goes on from."""


class Submission(Struct, frozen=True):
    """A launch or relaunch that has passed every check."""

    project: str
    plan: Plan
    library: Library
    commits: dict[str, str] = {}
    secrets: frozenset[str] = frozenset()
    relaunch_of: int | None = None
    sliced: Order | None = None
    """What each slice runs, when a sliced job is relaunched on its own."""
    access: Access = Access()
    credentials: dict[str, str] = {}
    launch_type: str = "manual"
    url: str = ""
    """Where people reach the server."""


class Tree(Struct, frozen=True):
    """What all jobs under one root share. It is small, since each of them reads it."""

    library: Library
    """Without its workflows."""
    files: tuple[str, ...]
    pulled: frozenset[str | None]
    access: Access
    credentials: dict[str, str]
    """The form's, by variable."""
    url: str
    snapshot: str | None


class Remote(Struct, frozen=True):
    """A job on a runner, and how far its output has been read."""

    id: int
    type: str
    counter: int = 0
    children_read: tuple[int, ...] = ()


class Result(Struct, frozen=True):
    status: Status
    explanation: str = ""
    artifacts: Variables = {}
    secrets: tuple[str, ...] = ()
    missing_target: bool = False
    may_be_running: bool = False
    """Its work may be done, or still going on at a runner, so that a retry could run it twice."""
    timed_out: bool = False
    reply: str = ""
    """What a process was asked for: a commit, a number of hosts, a rendered text."""


class Answer(Struct, frozen=True):
    username: str
    approved: bool
    comment: str
    time: float


class NodeRow(Struct, frozen=True):
    """A node as people see it."""

    identifier: str
    status: Status
    job: int | None
    started: float | None
    elapsed: float
    explanation: str
    sequence: int
    fired: list[int]
