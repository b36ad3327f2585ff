"""Let a user's list of jobs be counted and sorted from its index alone."""

from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.drop_index("jobs_by_audience", "jobs")
    op.create_index("jobs_by_audience", "jobs", ["audience", "kind", "status", "finished"])
