"""The ledger of actions."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    table = "contextgate_ledger"
    op.create_table(
        table,
        sa.Column("seq", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True),
        sa.Column("key_digest", sa.LargeBinary, nullable=False),
        sa.Column("stamp", sa.BigInteger, nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("updated_at", sa.Double, nullable=False),
        sa.Column("state", sa.Text, nullable=False),
        sa.Column("landed", sa.Boolean, nullable=False),
        sa.Column("held_lock", sa.LargeBinary),
        sa.Column("key", sa.Text, nullable=False),
        sa.Column("lock", sa.Text),
        sa.Column("task_id", sa.Text),
        sa.Column("run_id", sa.Text),
        sa.Column("fingerprint", sa.Text),
        sa.Column("history", sa.Text, nullable=False),
        sa.Column("args", sa.Text),
        sa.Column("result", sa.Text),
    )
    op.create_index(f"{table}_by_key", table, ["key_digest"], unique=True)
    for name, *more in (["state", "seq"], ["held_lock"], ["task_id", "seq"], ["run_id", "seq"]):
        present = sa.text("state <> 'done'" if name == "state" else f"{name} IS NOT NULL")
        op.create_index(
            f"{table}_by_{name}",
            table,
            [name, *more],
            unique=name == "held_lock",
            sqlite_where=present,
            postgresql_where=present,
        )
