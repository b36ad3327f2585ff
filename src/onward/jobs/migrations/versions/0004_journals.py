"""The journals of playbook nodes, so that any worker can resume one."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "journals",
        sa.Column("job_id", sa.Integer(), sa.ForeignKey("jobs.id", ondelete="CASCADE"), primary_key=True),
        sa.Column("stop", sa.BigInteger(), primary_key=True),
        sa.Column("written", sa.Double(), nullable=False),
        sa.Column("chunk", sa.LargeBinary(), nullable=False),
    )
