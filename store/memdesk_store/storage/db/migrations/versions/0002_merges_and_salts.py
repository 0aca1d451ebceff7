"""Merged subjects, keyed hashes that an erasure can take away, and channels for notifications.

Every new column is empty in the rows that exist, so the digests that the log has of them stay valid.
"""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    time, big = sa.DateTime(timezone=True), sa.BigInteger().with_variant(sa.Integer(), "sqlite")
    op.create_table(
        "channels",
        sa.Column("id", sa.String(), primary_key=True),
        sa.Column("tenant", sa.String(), nullable=False),
        sa.Column("added_at", time, nullable=False),
        sa.Column("turn", big, nullable=False),
        sa.Column("busy_until", time),
        sa.Column("seen", big, nullable=False),
        sa.Column("told", sa.String(), nullable=False),
        sa.Column("sent_at", time),
        sa.Column("digest_at", time),
        sa.Column("unverified_at", time),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("failure", sa.String()),
        sa.Column("retry_at", time),
    )
    op.add_column("owners", sa.Column("merged_into", sa.String()))
    op.add_column("owners", sa.Column("keys_hashes", sa.Boolean()))
    op.add_column("sealed", sa.Column("once", sa.String()))
    for table in ("sealed", "runs", "memories", "versions"):
        op.add_column(table, sa.Column("salt", sa.String()))
    for table, column, unique in (("owners", "merged_into", False), ("sealed", "once", True)):
        where = sa.text(f"{column} IS NOT NULL")
        op.create_index(
            f"ix_{table}_{column}", table, [column], unique=unique, sqlite_where=where, postgresql_where=where
        )
