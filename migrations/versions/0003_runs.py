"""Runs and approvals."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "contextgate_runs",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("task_id", sa.Text, nullable=False),
        sa.Column("role", sa.Text),
        sa.Column("parent_id", sa.Text),
        sa.Column("active_at", sa.Double, nullable=False),
        sa.Column("turns", sa.BigInteger, nullable=False),
        sa.Column("calls", sa.BigInteger, nullable=False),
        sa.Column("tokens", sa.BigInteger, nullable=False),
        sa.Column("cached_tokens", sa.BigInteger, nullable=False),
        sa.Column("cost", sa.Double, nullable=False),
        sa.Column("errors", sa.Text, nullable=False),
        sa.Column("context", sa.Text, nullable=False),
    )
    op.create_index("contextgate_runs_by_active_at", "contextgate_runs", ["active_at"])
    op.create_table(
        "contextgate_approvals",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("binding", sa.Text, nullable=False),
        sa.Column("answer", sa.Text, nullable=False),
        sa.Column("tool", sa.Text, nullable=False),
        sa.Column("key", sa.Text),
        sa.Column("arguments", sa.Text, nullable=False),
        sa.Column("rule", sa.Text, nullable=False),
        sa.Column("task_id", sa.Text),
        sa.Column("run_id", sa.Text),
        sa.Column("requested_at", sa.Double, nullable=False),
        sa.Column("decided_by", sa.Text),
        sa.Column("reason", sa.Text),
        sa.Column("expires_at", sa.Double),
    )
    for column in ("binding", "requested_at"):
        op.create_index(f"contextgate_approvals_by_{column}", "contextgate_approvals", [column])
