"""The schema, in types that SQLite and PostgreSQL share. A change here needs a migration and a new REVISION."""

from typing import Any

import sqlalchemy as sa

REVISION = "0004"
metadata = sa.MetaData()


class Text(sa.TypeDecorator[str]):
    """Neither a NUL nor half a surrogate pair can be stored, and a host's message may hold either."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return None if value is None else value.encode(errors="replace").decode().replace("\0", "?")


def _id() -> sa.Column[Any]:
    return sa.Column("id", sa.Integer, primary_key=True)


def _job_id() -> sa.Column[Any]:
    return sa.Column("job_id", sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)


jobs = sa.Table(
    "jobs",
    metadata,
    _id(),
    # Every change to a tree of jobs first locks its root. The root's own root_id is set once its id is known.
    sa.Column("root_id", sa.Integer),
    sa.Column("parent_id", sa.Integer, sa.ForeignKey("jobs.id", ondelete="CASCADE")),
    sa.Column("node", Text),
    sa.Column("attempt", sa.Integer, nullable=False, default=1),
    sa.Column("relaunch_of", sa.Integer),
    sa.Column("kind", Text, nullable=False),
    sa.Column("name", Text, nullable=False),
    sa.Column("source", Text),  # Which workflow this is a run of, for allow_simultaneous.
    sa.Column("project", Text, nullable=False),
    sa.Column("username", Text, nullable=False),
    sa.Column("owner", Text, nullable=False),  # Whose queue it is in: a command's, a server's or the workers'.
    sa.Column("audience", Text, nullable=False, default=""),  # The roles that may see it, one a line.
    sa.Column("launch_type", Text, nullable=False, default="manual"),
    sa.Column("queue", Text),  # Null if any worker may take it.
    sa.Column("status", Text, nullable=False),
    sa.Column("queued", sa.Boolean, nullable=False, default=False),
    sa.Column("stop", Text),
    sa.Column("created", sa.Double, nullable=False),
    sa.Column("started", sa.Double),
    sa.Column("finished", sa.Double),
    sa.Column("due", sa.Double),  # When it times out; null once it has ended.
    sa.Column("explanation", Text, nullable=False, default=""),
    sa.Column("timed_out", sa.Boolean, nullable=False, default=False),
    sa.Column("sliced", sa.Boolean, nullable=False, default=False),
    sa.Column("revision", Text),  # The commit that it pulled or ran from.
    sa.Column("sequence", sa.Integer, nullable=False, default=0),  # Counts the changes to its nodes.
    sa.Column("spooled", sa.BigInteger, nullable=False, default=0),  # Bytes copied from its spool file.
    sa.UniqueConstraint("parent_id", "node", "attempt", name="no_node_runs_twice"),
    sa.Index("jobs_to_claim", "owner", "queued", "kind"),
    sa.Index("jobs_by_root", "root_id", "kind", "status"),
    sa.Index("jobs_by_parent", "parent_id", "id"),
    sa.Index("jobs_by_kind", "kind", "id"),
    sa.Index("jobs_by_name", "name", "id"),
    sa.Index("jobs_by_user", "username", "id"),
    sa.Index("jobs_by_audience", "audience", "kind", "status", "finished"),
    sa.Index("jobs_by_end", "finished"),
    sa.Index("jobs_by_relaunch", "relaunch_of"),
    sa.Index("jobs_by_status", "status", "parent_id"),
    sa.Index("jobs_by_due", "due"),
    sqlite_autoincrement=True,
)

# The large and secret parts of a job, encrypted. They are apart so that updating a job does not rewrite them.
parts = sa.Table(
    "parts",
    metadata,
    _job_id(),
    sa.Column("name", Text, primary_key=True),
    sa.Column("sealed", sa.LargeBinary, nullable=False),
)

nodes = sa.Table(
    "nodes",
    metadata,
    _job_id(),
    sa.Column("identifier", Text, primary_key=True),
    sa.Column("position", sa.Integer, nullable=False),
    sa.Column("sequence", sa.Integer, nullable=False),  # The workflow job's sequence at the node's last change.
    sa.Column("status", Text, nullable=False),
    sa.Column("child_id", sa.Integer),  # For a carried node, the earlier job that did the work.
    sa.Column("elapsed", sa.Double, nullable=False),
    sa.Column("explanation", Text, nullable=False),
    sa.Column("fired", sa.JSON, nullable=False),  # The positions of its links that have fired.
    sa.Column("sealed", sa.LargeBinary),
    sa.Index("nodes_by_sequence", "job_id", "sequence"),
)

# Each change of a node, numbered from 1 without a gap, for those who follow a workflow job.
events = sa.Table(
    "events",
    metadata,
    _job_id(),
    sa.Column("sequence", sa.Integer, primary_key=True),
    sa.Column("identifier", Text, nullable=False),
    sa.Column("status", Text, nullable=False),
    sa.Column("job", sa.Integer),
    sa.Column("started", sa.Double),
    sa.Column("elapsed", sa.Double, nullable=False),
    sa.Column("explanation", Text, nullable=False),
    sa.Column("fired", sa.JSON, nullable=False),
)

# Who is at work on a job. The key lets only one have it.
claims = sa.Table(
    "claims",
    metadata,
    _job_id(),
    sa.Column("worker", Text, nullable=False),
    sa.Column("renewed", sa.Double, nullable=False),  # By the database's clock.
    sa.Column("lease", sa.Double, nullable=False),  # Seconds. With 0, the worker's lock file tells if it lives.
)

answers = sa.Table(
    "answers",
    metadata,
    _job_id(),
    sa.Column("username", Text, primary_key=True),
    sa.Column("approved", sa.Boolean, nullable=False),
    sa.Column("comment", Text, nullable=False),
    sa.Column("time", sa.Double, nullable=False),
)

output = sa.Table(
    "output",
    metadata,
    _job_id(),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("start_line", sa.Integer, nullable=False),
    sa.Column("end_line", sa.Integer, nullable=False),
    sa.Column("chunk", sa.LargeBinary, nullable=False),
)

# The journal of a playbook node that has not succeeded, in pieces. It is encrypted already.
journals = sa.Table(
    "journals",
    metadata,
    _job_id(),
    sa.Column("stop", sa.BigInteger, primary_key=True),  # Where in the journal this piece ends.
    sa.Column("written", sa.Double, nullable=False),
    sa.Column("chunk", sa.LargeBinary, nullable=False),
)

# Webhook calls that are still to be made.
notices = sa.Table(
    "notices",
    metadata,
    _id(),
    sa.Column("job_id", sa.ForeignKey("jobs.id", ondelete="CASCADE"), nullable=False, index=True),
    sa.Column("sealed", sa.LargeBinary, nullable=False),
    sa.Column("attempts", sa.Integer, nullable=False, default=0),
    sa.Column("due", sa.Double, nullable=False, index=True),
    sqlite_autoincrement=True,
)

# Every value of jobs.audience, so that a list can ask for those that fit a user.
audiences = sa.Table("audiences", metadata, sa.Column("roles", Text, primary_key=True))

workers = sa.Table(
    "workers",
    metadata,
    sa.Column("name", Text, primary_key=True),
    sa.Column("host", Text, nullable=False),
    sa.Column("pid", sa.Integer, nullable=False),
    sa.Column("queues", sa.JSON, nullable=False),
    sa.Column("slots", sa.Integer, nullable=False),
    sa.Column("started", sa.Double, nullable=False),
    sa.Column("seen", sa.Double, nullable=False),
    sa.Column("stopping", sa.Boolean, nullable=False),
)

snapshots = sa.Table(
    "snapshots",
    metadata,
    sa.Column("digest", Text, primary_key=True),
    sa.Column("sealed", sa.LargeBinary, nullable=False),
    sa.Column("used", sa.Double, nullable=False),
)

# With PostgreSQL, what ONWARD_HOME's ledger folders would hold. `journal.database` reads and writes it.
debts = sa.Table(
    "debts",
    metadata,
    sa.Column("book", Text, primary_key=True),
    sa.Column("name", Text, primary_key=True),
    sa.Column("record", Text, nullable=False),
)

# One value that the first process encrypted, by which the others can tell that they have the same key.
key_check = sa.Table("key_check", metadata, _id(), sa.Column("sealed", sa.LargeBinary, nullable=False))

credentials = sa.Table(
    "credentials",
    metadata,
    _id(),
    sa.Column("name", Text, nullable=False, unique=True),
    sa.Column("sealed", sa.LargeBinary, nullable=False),
    sa.Column("changed", sa.Double, nullable=False),
    sqlite_autoincrement=True,
)

users = sa.Table(
    "users",
    metadata,
    _id(),
    sa.Column("username", Text, nullable=False, unique=True),
    sa.Column("password", Text),  # An Argon2 hash.
    sa.Column("roles", sa.JSON, nullable=False),
    sa.Column("subject", Text, unique=True),  # The issuer and the subject, for single sign-on.
    sa.Column("disabled", sa.Boolean, nullable=False, default=False),
    sa.Column("created", sa.Double, nullable=False),
    sqlite_autoincrement=True,
)

tokens = sa.Table(
    "tokens",
    metadata,
    _id(),
    sa.Column("user_id", sa.ForeignKey("users.id", ondelete="CASCADE"), nullable=False, index=True),
    sa.Column("digest", Text, nullable=False, unique=True),
    sa.Column("kind", Text, nullable=False),
    sa.Column("description", Text, nullable=False),
    sa.Column("read_only", sa.Boolean, nullable=False),
    sa.Column("created", sa.Double, nullable=False),
    sa.Column("expires", sa.Double),
    sqlite_autoincrement=True,
)

audit = sa.Table(
    "audit",
    metadata,
    _id(),
    sa.Column("time", sa.Double, nullable=False),
    sa.Column("username", Text, nullable=False, index=True),
    sa.Column("action", Text, nullable=False, index=True),
    sa.Column("subject", Text, nullable=False),
    sa.Column("job", sa.Integer, index=True),  # No foreign key: the record outlives a pruned job.
    sa.Column("detail", Text, nullable=False),
    sqlite_autoincrement=True,
)

schedules = sa.Table(
    "schedules",
    metadata,
    sa.Column("owner", Text, primary_key=True),
    sa.Column("name", Text, primary_key=True),
    sa.Column("rule", Text, nullable=False),  # What `due` was worked out from.
    sa.Column("due", sa.Double),
    sa.Column("last_due", sa.Double),
    sa.Column("last_job", sa.Integer),
    sa.Column("last_problem", Text, nullable=False, default=""),
)

# Lasting numbers for what files define by name.
numbers = sa.Table(
    "numbers",
    metadata,
    _id(),
    sa.Column("kind", Text, nullable=False),
    sa.Column("key", Text, nullable=False),
    sa.UniqueConstraint("kind", "key", name="one_number_each"),
    sqlite_autoincrement=True,
)
