"""The initial schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

BIG = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "actors",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("written", BIG, nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "events",
        sa.Column("seq", BIG, autoincrement=False, nullable=False),
        sa.Column("format", sa.Integer(), nullable=False),
        sa.Column("tenant", sa.String(), nullable=False),
        sa.Column("at", TIME, nullable=False),
        sa.Column("action", sa.String(), nullable=False),
        sa.Column("actor", sa.String(), nullable=False),
        sa.Column("run", sa.String()),
        sa.Column("step", sa.String()),
        sa.Column("memory", sa.String()),
        sa.Column("version", sa.Integer()),
        sa.Column("subject", sa.String()),
        sa.Column("act", sa.String()),
        sa.Column("once", sa.String()),
        sa.Column("detail", sa.Text()),
        sa.Column("changes", sa.Text(), nullable=False),
        sa.Column("nodes", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("seq"),
    )
    _index_some("ix_events_act", "events", ["act"], "act IS NOT NULL")
    op.create_index("ix_events_memory", "events", ["memory"])
    _index_some("ix_events_once", "events", ["once"], "once IS NOT NULL", unique=True)
    _index_some(
        "ix_events_exports", "events", ["tenant", "seq"], "action IN ('export.store', 'export.subject')"
    )
    op.create_index("ix_events_run", "events", ["run"])
    op.create_index("ix_events_subject", "events", ["subject"])
    op.create_table(
        "head",
        sa.Column("id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("checkpoint", sa.String(), nullable=False),
        sa.Column("slots", BIG, nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "holds",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("written", BIG, nullable=False),
        sa.Column("tenant", sa.String(), nullable=False),
        sa.Column("born", BIG, nullable=False),
        sa.Column("target", sa.String(), nullable=False),
        sa.Column("until", TIME),
        sa.Column("released", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_holds_target", "holds", ["target"])
    op.create_table(
        "owners",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("written", BIG, nullable=False),
        sa.Column("tenant", sa.String(), nullable=False),
        sa.Column("born", BIG, nullable=False),
        sa.Column("slot", BIG, nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_owners_order", "owners", ["tenant", "born"])
    op.create_table(
        "policies",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("written", BIG, nullable=False),
        sa.Column("tenant", sa.String(), nullable=False),
        sa.Column("born", BIG, nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_policies_order", "policies", ["tenant", "born"])
    op.create_table(
        "sealed",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("written", BIG, nullable=False),
        sa.Column("tenant", sa.String(), nullable=False),
        sa.Column("slot", BIG, nullable=False),
        sa.Column("owner_slot", BIG, nullable=False),
        sa.Column("wrap", sa.LargeBinary()),
        sa.Column("body", sa.LargeBinary()),
        sa.Column("erased", sa.Boolean(), nullable=False),
        sa.Column("attached_to", sa.String()),
        sa.PrimaryKeyConstraint("id"),
    )
    _index_some("ix_sealed_attached_to", "sealed", ["attached_to"], "attached_to IS NOT NULL")
    op.create_index("ix_sealed_owner_slot", "sealed", ["owner_slot"])
    op.create_table(
        "tokens",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("written", BIG, nullable=False),
        sa.Column("tenant", sa.String(), nullable=False),
        sa.Column("born", BIG, nullable=False),
        sa.Column("digest", sa.String(), nullable=False),
        sa.Column("role", sa.String(), nullable=False),
        sa.Column("expires_at", TIME),
        sa.Column("revoked", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "acts",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("written", BIG, nullable=False),
        sa.Column("tenant", sa.String(), nullable=False),
        sa.Column("born", BIG, nullable=False),
        sa.Column("actor", sa.String(), nullable=False),
        sa.Column("undone", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["actor"], ["actors.id"]),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_acts_order", "acts", ["actor", "born"])
    op.create_table(
        "erasures",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("written", BIG, nullable=False),
        sa.Column("tenant", sa.String(), nullable=False),
        sa.Column("born", BIG, nullable=False),
        sa.Column("subject", sa.String()),
        sa.Column("pseudonyms", sa.String(), nullable=False),
        sa.Column("plan", sa.Text()),
        sa.Column("closed_by", BIG),
        sa.ForeignKeyConstraint(["subject"], ["owners.id"]),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_erasures_closed_by", "erasures", ["closed_by"])
    op.create_index("ix_erasures_subject", "erasures", ["subject"])
    op.create_table(
        "memories",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("written", BIG, nullable=False),
        sa.Column("tenant", sa.String(), nullable=False),
        sa.Column("born", BIG, nullable=False),
        sa.Column("layer", sa.String(), nullable=False),
        sa.Column("state", sa.String(), nullable=False),
        sa.Column("owner", sa.String(), nullable=False),
        sa.Column("subject", sa.String()),
        sa.Column("scope", sa.String(), nullable=False),
        sa.Column("shard", sa.String(), nullable=False),
        sa.Column("locator", sa.String()),
        sa.Column("live", sa.Integer()),
        sa.Column("pending", sa.Integer()),
        sa.Column("current", sa.Integer(), nullable=False),
        sa.Column("latest", sa.Integer(), nullable=False),
        sa.Column("expires_at", TIME),
        sa.Column("checked_at", TIME, nullable=False),
        sa.Column("pinned", sa.Boolean()),
        sa.Column("waiting", sa.Boolean(), nullable=False),
        sa.Column("waiting_since", BIG, nullable=False),
        sa.Column("place", BIG, nullable=False),
        sa.Column("wanted", sa.Integer(), nullable=False),
        sa.Column("snoozed_until", TIME),
        sa.Column("twin_of", sa.String()),
        sa.ForeignKeyConstraint(["owner"], ["owners.id"]),
        sa.ForeignKeyConstraint(["subject"], ["owners.id"]),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_memories_inbox", "memories", ["tenant", "waiting", "place", "state", "expires_at"])
    op.create_index("ix_memories_locator", "memories", ["locator", "born"])
    op.create_index(
        "ix_memories_notes",
        "memories",
        ["tenant", "layer", "born"],
        sqlite_where=sa.text("layer = 'session' AND state != 'erased'"),
        postgresql_where=sa.text("layer = 'session' AND state != 'erased'"),
    )
    op.create_index("ix_memories_order", "memories", ["tenant", "born"])
    _index_some("ix_memories_pinned", "memories", ["scope"], "pinned IS NOT NULL")
    op.create_index("ix_memories_scope", "memories", ["scope", "written"])
    op.create_index("ix_memories_shard", "memories", ["shard", "written"])
    op.create_index("ix_memories_subject", "memories", ["subject", "written"])
    _index_some("ix_memories_twin_of", "memories", ["twin_of"], "twin_of IS NOT NULL")
    op.create_table(
        "names",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("written", BIG, nullable=False),
        sa.Column("subject", sa.String()),
        sa.Column("born", BIG, nullable=False),
        sa.Column("lookalike", sa.String()),
        sa.Column("do_not_remember", sa.Boolean(), nullable=False),
        sa.Column("erased_by", BIG),
        sa.ForeignKeyConstraint(["subject"], ["owners.id"]),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_names_lookalike", "names", ["lookalike"])
    op.create_index("ix_names_subject", "names", ["subject"])
    op.create_table(
        "runs",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("written", BIG, nullable=False),
        sa.Column("tenant", sa.String(), nullable=False),
        sa.Column("born", BIG, nullable=False),
        sa.Column("label", sa.String()),
        sa.Column("agent", sa.String(), nullable=False),
        sa.Column("writer", sa.String(), nullable=False),
        sa.Column("owner", sa.String(), nullable=False),
        sa.Column("subject", sa.String()),
        sa.Column("parent", sa.String()),
        sa.Column("locator", sa.String()),
        sa.Column("memory", sa.Boolean(), nullable=False),
        sa.Column("recorded", sa.Boolean(), nullable=False),
        sa.Column("started_at", TIME, nullable=False),
        sa.Column("ended_at", TIME),
        sa.Column("has_transcript", sa.Boolean(), nullable=False),
        sa.Column("closed", sa.Boolean(), nullable=False),
        sa.Column("quarantined", sa.Boolean()),
        sa.ForeignKeyConstraint(["agent"], ["actors.id"]),
        sa.ForeignKeyConstraint(["owner"], ["owners.id"]),
        sa.ForeignKeyConstraint(["parent"], ["runs.id"]),
        sa.ForeignKeyConstraint(["subject"], ["owners.id"]),
        sa.ForeignKeyConstraint(["writer"], ["actors.id"]),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_runs_label", "runs", ["label"])
    op.create_index("ix_runs_locator", "runs", ["locator"])
    op.create_index("ix_runs_order", "runs", ["tenant", "started_at", "born"])
    op.create_index("ix_runs_parent", "runs", ["parent"])
    op.create_index("ix_runs_subject", "runs", ["subject"])
    op.create_table(
        "steps",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("written", BIG, nullable=False),
        sa.Column("tenant", sa.String(), nullable=False),
        sa.Column("born", BIG, nullable=False),
        sa.Column("run", sa.String(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("at", TIME, nullable=False),
        sa.Column("mark", BIG),
        sa.ForeignKeyConstraint(["run"], ["runs.id"]),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_steps_kind", "steps", ["run", "kind", "born"])
    op.create_index("ix_steps_newest", "steps", ["tenant", "kind", "at"])
    op.create_index("ix_steps_order", "steps", ["run", "born"])
    op.create_table(
        "versions",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("written", BIG, nullable=False),
        sa.Column("memory", sa.String(), nullable=False),
        sa.Column("number", sa.Integer(), nullable=False),
        sa.Column("author", sa.String(), nullable=False),
        sa.Column("run", sa.String()),
        sa.Column("agent", sa.String()),
        sa.Column("created_at", TIME, nullable=False),
        sa.Column("kind", sa.String()),
        sa.Column("evidence_from", sa.String()),
        sa.Column("confidence", sa.Double()),
        sa.Column("risk", sa.Integer(), nullable=False),
        sa.Column("scanned", sa.String()),
        sa.Column("decision", sa.String(), nullable=False),
        sa.Column("decided_by", BIG),
        sa.Column("referred_by", sa.String()),
        sa.Column("needs_two", sa.Boolean()),
        sa.Column("endorsed_by", sa.String()),
        sa.Column("quarantined", sa.Boolean()),
        sa.Column("reported", sa.String()),
        sa.ForeignKeyConstraint(["agent"], ["actors.id"]),
        sa.ForeignKeyConstraint(["author"], ["actors.id"]),
        sa.ForeignKeyConstraint(["endorsed_by"], ["actors.id"]),
        sa.ForeignKeyConstraint(["memory"], ["memories.id"]),
        sa.ForeignKeyConstraint(["referred_by"], ["actors.id"]),
        sa.ForeignKeyConstraint(["run"], ["runs.id"]),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_versions_memory", "versions", ["memory"])
    op.create_index("ix_versions_run", "versions", ["run"])
    op.create_table(
        "contacts",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("written", BIG, nullable=False),
        sa.Column("step", sa.String(), nullable=False),
        sa.Column("version", sa.String(), nullable=False),
        sa.Column("how", sa.String(), nullable=False),
        sa.Column("rank", sa.Integer(), nullable=False),
        sa.Column("score", sa.Double()),
        sa.Column("exact", sa.Boolean(), nullable=False),
        sa.Column("stale", sa.Boolean()),
        sa.ForeignKeyConstraint(["step"], ["steps.id"]),
        sa.ForeignKeyConstraint(["version"], ["versions.id"]),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_contacts_step", "contacts", ["step"])
    op.create_index("ix_contacts_version", "contacts", ["version", "how", "written"])
    op.create_table(
        "lineage",
        sa.Column("id", sa.String(), nullable=False),
        sa.Column("written", BIG, nullable=False),
        sa.Column("child", sa.String(), nullable=False),
        sa.Column("parent", sa.String(), nullable=False),
        sa.ForeignKeyConstraint(["child"], ["versions.id"]),
        sa.ForeignKeyConstraint(["parent"], ["versions.id"]),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("ix_lineage_child", "lineage", ["child"])
    op.create_index("ix_lineage_parent", "lineage", ["parent"])
    _make_events_append_only()


def _index_some(name: str, table: str, columns: list[str], where: str, *, unique: bool = False) -> None:
    some = sa.text(where)
    op.create_index(name, table, columns, unique=unique, sqlite_where=some, postgresql_where=some)


def _make_events_append_only() -> None:
    if op.get_bind().dialect.name == "postgresql":
        op.execute(
            "CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS "
            "$$ BEGIN RAISE EXCEPTION 'the log is append-only'; END $$"
        )
        op.execute(
            "CREATE TRIGGER events_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON events "
            "EXECUTE FUNCTION refuse_change()"
        )
    else:
        for change in ("update", "delete"):
            op.execute(
                f"CREATE TRIGGER events_no_{change} BEFORE {change} ON events "
                "BEGIN SELECT RAISE(ABORT, 'the log is append-only'); END"
            )
