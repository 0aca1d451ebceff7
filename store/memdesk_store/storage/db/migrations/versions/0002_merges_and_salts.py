"""Merged subjects, keyed hashes that an erasure can take away, notifications, and the work of models.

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
    op.create_table(
        "disclosures",
        sa.Column("id", sa.String(), primary_key=True),
        sa.Column("written", big, nullable=False),
        sa.Column("record", sa.String(), nullable=False, index=True),
        sa.Column("recipient", sa.String(), sa.ForeignKey("actors.id"), nullable=False),
    )
    op.create_table(
        "model_jobs",
        sa.Column("id", sa.String(), primary_key=True),
        sa.Column("tenant", sa.String(), nullable=False),
        sa.Column("task", sa.String(), nullable=False),
        sa.Column("place", big),
        sa.Column("turn", sa.Integer(), nullable=False),
        sa.Column("busy_until", time),
        sa.Column("tries", sa.Integer(), nullable=False),
        sa.Column("retry_at", time),
        sa.Column("steps_read", sa.Integer(), nullable=False),
        sa.Column("characters_read", sa.Integer(), nullable=False),
        sa.Column("singly", sa.Text()),
        sa.Column("skipped", sa.Text()),
        sa.Index("ix_model_jobs_order", "tenant", "place"),
    )
    op.create_table(
        "model_days",
        sa.Column("id", sa.String(), primary_key=True),
        sa.Column("calls", sa.Integer(), nullable=False),
        sa.Column("failures", sa.Integer(), nullable=False),
        sa.Column("input_tokens", big, nullable=False),
        sa.Column("output_tokens", big, nullable=False),
        sa.Column("failure", sa.String()),
        sa.Column("stopped_at", sa.Integer()),
    )
    op.add_column("versions", sa.Column("checked", sa.String()))
    op.add_column("versions", sa.Column("awaited_by", sa.String()))
    op.add_column("owners", sa.Column("merged_into", sa.String()))
    op.add_column("owners", sa.Column("keys_hashes", sa.Boolean()))
    op.add_column("sealed", sa.Column("once", sa.String()))
    for table in ("sealed", "runs", "memories", "versions"):
        op.add_column(table, sa.Column("salt", sa.String()))
    _index("ix_owners_merged_into", "owners", "merged_into", where="merged_into IS NOT NULL")
    _index("ix_sealed_once", "sealed", "once", where="once IS NOT NULL", unique=True)
    _index("ix_versions_author", "versions", "author", where="(agent IS NULL OR author != agent)")
    measured = "memory IS NOT NULL AND (run IS NOT NULL OR act IS NOT NULL OR action = 'memory.proposed')"
    _index("ix_events_measured", "events", "tenant", "seq", where=measured)
    changed = "state IN ('rejected', 'superseded', 'expired') OR latest > 1 OR expires_at IS NOT NULL"
    _index("ix_memories_differing", "memories", "tenant", where=f"locator IS NOT NULL AND ({changed})")
    _stop_older_writers()


def _index(name: str, table: str, *columns: str, where: str, unique: bool = False) -> None:
    some = sa.text(where)
    op.create_index(name, table, list(columns), unique=unique, sqlite_where=some, postgresql_where=some)


def _stop_older_writers() -> None:
    """A process of format 0001 checks the format only when it starts, but updates `head` in every commit.

    So the table gets another name, and `head` becomes a view of it that refuses updates and says why.
    """
    why = (
        "a newer Memdesk has upgraded this store. Nothing was saved. Upgrade this process too, and restart it"
    )
    view = "CREATE VIEW head AS SELECT id, checkpoint, slots FROM log_head"
    trigger = "CREATE TRIGGER head_has_moved INSTEAD OF UPDATE ON head FOR EACH ROW"
    op.rename_table("head", "log_head")
    if op.get_bind().dialect.name == "postgresql":
        # As for every text column. Once a view uses it, it cannot be changed.
        op.execute('ALTER TABLE log_head ALTER checkpoint TYPE varchar COLLATE "C"')
        op.execute(view)
        op.execute(
            "CREATE FUNCTION refuse_older_writer() RETURNS trigger LANGUAGE plpgsql AS "
            f"$$ BEGIN RAISE EXCEPTION '{why}'; END $$"
        )
        op.execute(f"{trigger} EXECUTE FUNCTION refuse_older_writer()")
    else:
        op.execute(view)
        op.execute(f"{trigger} BEGIN SELECT RAISE(ABORT, '{why}'); END")
