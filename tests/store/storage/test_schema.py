import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import inspect

from memdesk_store.storage.db import engine
from memdesk_store.storage.db.tables import Table

# A new column belongs here only if no content can be read or guessed from it. Anything else goes into
# `sealed`, where an erasure reaches it.
CIPHERTEXT = {"sealed": "wrap body"}
KEYED_HASHES_OF_NAMES = {
    "actors": "id",
    "names": "id lookalike",
    "runs": "label agent writer locator",
    "memories": "scope locator",
    "versions": "author agent referred_by endorsed_by awaited_by",
    "disclosures": "id recipient",
    "acts": "actor",
    "tokens": "digest",
    "erasures": "pseudonyms",
    "events": "actor once",
    "sealed": "once",
}
IDS_NUMBERS_TIMES_AND_FIXED_WORDS = {
    "alembic_version": "version_num",
    "sealed": "id written tenant slot owner_slot erased attached_to salt",
    "owners": "id written tenant born slot merged_into keys_hashes",
    "names": "written subject born do_not_remember erased_by",
    "actors": "written kind",
    "runs": "id written tenant born owner subject parent memory "
    "recorded started_at ended_at has_transcript closed quarantined salt",
    "steps": "id written tenant born run kind at mark",
    "memories": "id written tenant born layer state owner subject shard "
    "live pending current latest expires_at checked_at pinned waiting "
    "waiting_since place wanted snoozed_until twin_of salt",
    "versions": "id written memory number run created_at kind evidence_from confidence risk scanned "
    "checked decision decided_by needs_two quarantined reported salt",
    "acts": "id written tenant born undone",
    "tokens": "id written tenant born role expires_at revoked",
    "policies": "id written tenant born",
    "lineage": "id written child parent",
    "contacts": "id written step version how rank score exact stale",
    "erasures": "id written tenant born subject plan closed_by",
    "holds": "id written tenant born target until released",
    "events": "seq format tenant at action run step memory version subject act detail changes nodes",
    "channels": "id tenant added_at turn busy_until seen told sent_at digest_at unverified_at "
    "failures failure retry_at",
    "disclosures": "written record",
    "model_jobs": "id tenant task place turn busy_until tries retry_at steps_read characters_read "
    "singly skipped",
    "model_days": "id calls failures input_tokens output_tokens failure stopped_at",
    "log_head": "id checkpoint slots",
}


def test_every_column_is_sealed_or_declared_free_of_content(store):
    declared = {
        (table, column)
        for kind in (CIPHERTEXT, KEYED_HASHES_OF_NAMES, IDS_NUMBERS_TIMES_AND_FIXED_WORDS)
        for table, columns in kind.items()
        for column in columns.split()
    }
    tables = inspect(store.engine).get_multi_columns()
    assert {
        (table, column["name"]) for (_, table), columns in tables.items() for column in columns
    } == declared


def test_the_migrations_build_the_tables_that_the_models_describe(store):
    assert ScriptDirectory(engine.MIGRATIONS).get_current_head() == engine.REVISION
    with store.engine.connect() as connection:
        assert compare_metadata(MigrationContext.configure(connection), Table.metadata) == []


@pytest.mark.sqlite
def test_every_connection_is_durable_and_checks_foreign_keys(store):
    with store.engine.connect() as connection:
        settings = [
            connection.exec_driver_sql(f"PRAGMA {name}").scalar()
            for name in ("journal_mode", "synchronous", "foreign_keys")
        ]
    assert settings == ["wal", 2, 1]
