"""Merged subjects, and keyed hashes that an erasure can take away.

Every new column is empty in the rows that exist, so the digests that the log has of them stay valid.
"""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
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
