"""The schema, in types that SQLite and PostgreSQL share. A change here needs a migration and a new REVISION."""

from typing import Any

import sqlalchemy as sa

REVISION = "0001"
metadata = sa.MetaData()


def _job_id() -> sa.Column[Any]:
    return sa.Column("job_id", sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True)


jobs = sa.Table(
    "jobs",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    # Every change to a tree of jobs first locks its root. The root's own root_id is set once its id is known.
    sa.Column("root_id", sa.Integer),
    sa.Column("parent_id", sa.Integer, sa.ForeignKey("jobs.id", ondelete="CASCADE")),
    sa.Column("node", sa.Text),
    sa.Column("attempt", sa.Integer, nullable=False, default=1),
    sa.Column("relaunch_of", sa.Integer),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("source", sa.Text),  # Which workflow this is a run of, for allow_simultaneous.
    sa.Column("project", sa.Text, nullable=False),
    sa.Column("username", sa.Text, nullable=False),
    sa.Column("owner", sa.Text, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("queued", sa.Boolean, nullable=False, default=False),
    sa.Column("stop", sa.Text),
    sa.Column("created", sa.Double, nullable=False),
    sa.Column("started", sa.Double),
    sa.Column("finished", sa.Double),
    sa.Column("due", sa.Double),  # When it times out; null once it has ended.
    sa.Column("explanation", sa.Text, nullable=False, default=""),
    sa.Column("timed_out", sa.Boolean, nullable=False, default=False),
    sa.Column("sliced", sa.Boolean, nullable=False, default=False),
    sa.Column("revision", sa.Text),  # The commit that it pulled or ran from.
    sa.Column("sequence", sa.Integer, nullable=False, default=0),  # Counts the changes to its nodes.
    sa.Column("spooled", sa.BigInteger, nullable=False, default=0),  # Bytes copied from its spool file.
    sa.UniqueConstraint("parent_id", "node", "attempt", name="no_node_runs_twice"),
    sa.Index("jobs_to_claim", "root_id", "kind", "queued"),
    sa.Index("jobs_by_status", "status", "parent_id"),
    sa.Index("jobs_by_owner", "owner"),
    sa.Index("jobs_by_due", "due"),
    sqlite_autoincrement=True,
)

# The large and secret parts of a job, encrypted. They are apart so that updating a job does not rewrite them.
parts = sa.Table(
    "parts",
    metadata,
    _job_id(),
    sa.Column("name", sa.Text, primary_key=True),
    sa.Column("sealed", sa.LargeBinary, nullable=False),
)

nodes = sa.Table(
    "nodes",
    metadata,
    _job_id(),
    sa.Column("identifier", sa.Text, primary_key=True),
    sa.Column("position", sa.Integer, nullable=False),
    sa.Column("sequence", sa.Integer, nullable=False),  # The workflow job's sequence at the node's last change.
    sa.Column("status", sa.Text, nullable=False),
    sa.Column("child_id", sa.Integer),  # For a carried node, the earlier job that did the work.
    sa.Column("elapsed", sa.Double, nullable=False),
    sa.Column("explanation", sa.Text, nullable=False),
    sa.Column("sealed", sa.LargeBinary),
    sa.Index("nodes_by_sequence", "job_id", "sequence"),
)

answers = sa.Table(
    "answers",
    metadata,
    _job_id(),
    sa.Column("username", sa.Text, primary_key=True),
    sa.Column("approved", sa.Boolean, nullable=False),
    sa.Column("comment", sa.Text, nullable=False),
    sa.Column("time", sa.Double, nullable=False),
)

output = sa.Table(
    "output",
    metadata,
    _job_id(),
    sa.Column("number", sa.Integer, primary_key=True),
    sa.Column("chunk", sa.LargeBinary, nullable=False),
)
