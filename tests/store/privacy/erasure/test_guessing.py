"""Someone with the data and today's keys has guessed every erased word rightly, and tries to confirm it."""

import json
from contextlib import closing
from itertools import combinations, product
from types import SimpleNamespace

import pytest

from memdesk import Desk
from memdesk_store.recall import indexes
from memdesk_store.service.opening import open_store
from memdesk_store.storage.db.rows import logged_models, table_of
from memdesk_store.storage.db.tables import EventRow, MemoryRow, OwnerRow, RunRow, SealedRow, VersionRow
from memdesk_store.storage.host.home import Home
from memdesk_store.storage.keys.sealing import lookup_hash
from memdesk_store.storage.log.events import row_digest
from tests.support import ALICE, BOB, recalled, remember

LABEL = "divorce-call"
LABELS = {"project": "oncology", "task": "book-biopsy", "conversation": "after-the-scan", "agent": "support"}
KEY = "diagnosis"
IDEMPOTENCY_KEYS = ["start-rehab", "said-pregnant", "noted-debt", "proposed-hiv", "approved-hiv", "shop-fact"]


def write(desk):
    start, said, noted, proposed, approved, about_nobody = IDEMPOTENCY_KEYS
    with desk.run(LABEL, subject=ALICE, idempotency_key=start, **LABELS) as run:
        run.message("Hello", idempotency_key=said)
        note = run.note("Wants a window", key=KEY, idempotency_key=noted)
        run.note("Needs a form", layer="task")
        run.propose("Likes rain", scope=["conversation"])
        memory = run.propose(
            "Likes tea", key=KEY, kind="fact", evidence_from="user", idempotency_key=proposed
        )
        run.propose("The shop opens at nine", subject=None, scope=[], idempotency_key=about_nobody)
    desk.approve(memory.ref, idempotency_key=approved)
    return note


def copy_of_rows(store):
    with store.reading("default") as tx:
        return {model: list(tx.stream(model)) for model in (*logged_models(), EventRow)}


def hashes_of_guesses(store, rows):
    """Every hash that the guesses could have, under every key that still exists, with the kind of guess."""

    def hashed(*parts):
        return lookup_hash(store.keys, "default", *parts)

    guesses = {hashed("run label", LABEL): "label"}
    guesses |= {
        hashed("once", who, key): "idempotency key"
        for who in ("support", "reviewer")
        for key in IDEMPOTENCY_KEYS
    }
    for owner in rows[OwnerRow]:
        labels = [*LABELS.items(), ("user", owner.id)]
        scopes = [dict(some) for size in range(1, 6) for some in combinations(labels, size)]
        secret = lookup_hash(store.keys, "owner", store.keys.key(owner.slot))
        for scope, keyed in product(scopes, [(), (secret,)]):
            if scope.keys() != {"user"}:
                guesses[hashed("scope", scope, *keyed)] = "scope"
            for layer in ("session", "long_term"):
                guesses[hashed("key", layer, owner.id, scope, KEY, *keyed)] = "key"
    return guesses


def in_columns(rows, guesses):
    text = repr(list(rows.values()))
    return {kind for hashed, kind in guesses.items() if hashed in text}


def in_digests(earlier, rows):
    """The cleared columns that the log's digests confirm, given all of an earlier row but its salt."""
    digests = {
        digest
        for event in rows[EventRow]
        for written in json.loads(event.changes).values()
        for pair in written.values()
        for digest in pair
    }
    cleared = {
        RunRow: ["label"],
        MemoryRow: ["scope", "locator"],
        VersionRow: ["kind"],
        SealedRow: ["idempotency_key"],
    }
    confirmed = set()
    for model, columns in cleared.items():
        now = {row.id: row for row in rows[model]}
        for old, column in product(earlier[model], columns):
            tries = (SimpleNamespace(**vars(old) | {"salt": salt}) for salt in (None, now[old.id].salt))
            if getattr(old, column) != getattr(now[old.id], column) and digests & set(map(row_digest, tries)):
                confirmed.add(f"{table_of(model).name}.{column}")
    return confirmed


def confirmed(store, earlier):
    rows = copy_of_rows(store)
    return in_columns(rows, hashes_of_guesses(store, rows)) | in_digests(earlier, rows)


@pytest.mark.parametrize("first", ["nothing", "a memory", "the run"])
def test_no_guess_is_confirmed_once_the_subject_is_erased(desk, store, first):
    note = write(desk)
    earlier = copy_of_rows(store)
    assert confirmed(store, earlier) == {"label", "scope", "key", "idempotency key"}
    if first != "nothing":
        desk.erase(**({"run": LABEL} if first == "the run" else {"memory": note.id}))
        assert confirmed(store, earlier) >= {"idempotency key"}  # it goes on refusing a repeated write
    between = copy_of_rows(store)
    desk.erase(subject=ALICE)
    assert confirmed(store, earlier) == confirmed(store, between) == set()
    desk.verify()


def test_an_erased_run_leaves_only_its_idempotency_keys(desk, store):
    write(desk)
    earlier = copy_of_rows(store)
    desk.erase(run=LABEL)
    assert confirmed(store, earlier) == {"idempotency key"}


def test_the_guesser_would_confirm_a_row_whose_salt_was_left(desk, store):
    write(desk)
    earlier = copy_of_rows(store)
    desk.erase(subject=ALICE)
    rows = copy_of_rows(store)
    rows[RunRow][0].salt = earlier[RunRow][0].salt
    assert in_digests(earlier, rows) == {"runs.label"}


def test_an_older_copy_confirms_no_key_and_no_scope_that_is_bound_to_the_subject(desk, store):
    write(desk)
    older = copy_of_rows(store)
    desk.erase(subject=ALICE)
    guesses = hashes_of_guesses(store, older)
    assert in_columns(older, guesses) == {"label", "idempotency key", "scope"}
    assert (
        sum(memory.scope in guesses for memory in older[MemoryRow]) == 1
    )  # the one for a conversation alone


def test_no_guess_is_confirmed_after_a_restore(tmp_path):
    with closing(open_store(Home.locate())) as store:
        write(desk := Desk(store))
        earlier = copy_of_rows(store)
        desk.backup(tmp_path / "backup")
        desk.erase(subject=ALICE)
    Desk.restore(tmp_path / "backup")
    with closing(open_store(Home.locate())) as store:
        assert confirmed(store, earlier) == set()


def test_another_process_drops_an_erased_memory_from_its_indexes(desk):
    gone = remember(desk, "Likes green tea", BOB)
    remember(desk, "Likes rain", BOB)
    with closing(open_store(Home.locate())) as store:
        other = Desk(store)
        assert len(recalled(other, "likes", BOB)) == 2
        remember(other, "Owns a kettle", BOB)
        desk.erase(memory=gone.id)
        with other.run(subject=BOB) as run:
            assert [hit.text for hit in run.recall("likes tea", limit=1)] == ["Likes rain"]
            assert "duplicate" not in [
                flag.kind for flag in other.show(run.propose("Likes green tea").id).flags
            ]
        with store.reading("default") as tx:
            scope = tx.get(MemoryRow, other.inbox()[0].id).scope
            with indexes.current(tx, "scope", [scope], ["approved"]) as found:
                assert found["approved"][0].documents == 2
