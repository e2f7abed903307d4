"""The log of packets, verdicts and run events."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    op.create_table(
        "contextgate_log",
        sa.Column("seq", serial, primary_key=True),
        sa.Column("id", sa.Text, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("at", sa.Double, nullable=False),
        sa.Column("task_id", sa.Text),
        sa.Column("run_id", sa.Text),
        sa.Column("outcome", sa.Text, nullable=False),
        sa.Column("summary", sa.Text, nullable=False),
        sa.Column("body", sa.Text, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_index("contextgate_log_by_id", "contextgate_log", ["id"], unique=True)
    for column in ("kind", "at", "task_id", "run_id", "outcome"):
        op.create_index(f"contextgate_log_by_{column}", "contextgate_log", [column, "seq"])
    op.create_table(
        "contextgate_log_subjects",
        sa.Column("seq", sa.BigInteger, primary_key=True, autoincrement=False),
        sa.Column("subject", sa.Text, primary_key=True),
        sqlite_with_rowid=False,
    )
    op.create_index("contextgate_log_by_subject", "contextgate_log_subjects", ["subject", "seq"])
