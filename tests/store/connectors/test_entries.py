import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memdesk import Desk, InputError, RefusedError
from memdesk_store.connectors.entries import paths, reading, writing
from memdesk_store.connectors.entries.writing import EntryChange
from memdesk_store.core import conditions
from memdesk_store.memory import json_values
from memdesk_store.storage.records import MemoryContent
from tests.benchmarks.scale import corpus
from tests.support import ALICE, APPROVE_ALL, BOB, HOSTILE, everything, recalled

NOTES = ["notes"]
PROFILE = {"seat": "window", "airlines": ["Fictional Air"]}


class Chat:
    """A conversation, in which every call is a run of its own."""

    def __init__(self, desk, label, subject=ALICE, **labels):
        self.desk, self.start = desk, lambda: desk.run(label, subject=subject, **labels)

    def call(self, operation, *args, **options):
        with self.start() as self.run:
            return self.desk._call(operation, self.run.id, *args, **options)

    def put(self, value, key="profile", **options):
        return self.call(writing.write, [EntryChange(NOTES, key, value, **options)])[0]

    def get(self, key="profile", **options):
        return next((entry.value for entry in self.call(reading.get, NOTES, key, **options)), None)

    def keys(self, **options):
        return [entry.key for entry in self.call(reading.search, NOTES, **options)]

    def contacts(self):
        return [memory.how for step in self.desk.runs(self.run.id).steps for memory in step.memories]


@pytest.fixture
def monday(desk):
    return Chat(desk, "monday")


@pytest.fixture
def tuesday(desk):
    return Chat(desk, "tuesday")


def approve_all(desk):
    return [desk.approve(memory.ref) for memory in desk.inbox()]


@pytest.fixture
def approved(desk):
    Chat(desk, "earlier").put(PROFILE)
    return approve_all(desk)[0]


def test_only_its_own_conversation_sees_a_draft_and_the_log_says_so(desk, monday, tuesday):
    assert monday.put(PROFILE) == "waiting"
    assert (monday.get(), monday.contacts()) == (PROFILE, ["draft"])
    assert (tuesday.get(), tuesday.contacts()) == (None, ["pending"])
    assert (tuesday.keys(query="window"), tuesday.call(reading.names)) == ([], [])
    assert recalled(desk, "window", label="monday") == []
    approve_all(desk)
    assert (tuesday.get(), tuesday.contacts()) == (PROFILE, ["returned"])
    assert Chat(desk, "monday", BOB).get() is None


def test_a_conversations_label_opens_no_draft_of_another_person_or_token(desk, server):
    Chat(desk, "1").put(PROFILE, shared=True)
    assert Chat(desk, "1").get(shared=True) == PROFILE
    assert Chat(desk, "1", BOB).get(shared=True) is None
    assert Chat(server.desk("agent", "another"), "1").get(shared=True) is None


@pytest.mark.parametrize("decide", ["reject", "quarantine"])
def test_a_draft_that_was_turned_down_is_gone_for_its_writer_too(desk, approved, monday, decide):
    monday.put({"seat": "aisle"})
    ref = desk.inbox()[0].ref
    desk.reject(ref) if decide == "reject" else desk.quarantine(run=monday.run.id)
    assert monday.get() == PROFILE


def test_a_delete_waits_for_review_and_the_key_can_be_used_again(desk, approved, monday, tuesday):
    assert monday.put(None) == "waiting"
    assert (monday.get(), monday.keys(), tuesday.get()) == (None, [], PROFILE)
    assert desk.inbox()[0].proposal.retraction
    approve_all(desk)
    assert (tuesday.get(), tuesday.put(None)) == (None, "done")
    tuesday.put("Sits anywhere")
    approve_all(desk)
    assert monday.get() == "Sits anywhere"


def test_what_changes_nothing_gives_a_reviewer_nothing_to_do(desk, approved, monday):
    assert monday.put(PROFILE) == "done"
    for value, key in (({"seat": "aisle"}, "profile"), (PROFILE, "profile"), ("A", "new"), (None, "new")):
        monday.put(value, key)
    assert (desk.inbox(), monday.keys()) == ([], ["profile"])
    desk.verify()


def test_two_conversations_changes_both_reach_the_reviewer(desk, approved, monday, tuesday):
    monday.put(PROFILE | {"meal": "vegan"})
    tuesday.put(PROFILE | {"bags": 2})
    assert ("meal" in monday.get(), "meal" in tuesday.get(), "bags" in tuesday.get()) == (True, False, True)
    first, second = sorted(desk.inbox(), key=lambda memory: memory.run)
    desk.approve(first.ref)
    [waiting] = desk.inbox()
    assert "vegan" in "".join(piece.text for piece in waiting.proposal.diff if piece.kind == "removed")

    desk.approve(second.ref)
    assert (monday.get(), len(recalled(desk, "window"))) == (PROFILE | {"bags": 2}, 1)
    desk.undo()
    assert Chat(desk, "later").get() == PROFILE | {"meal": "vegan"}
    desk.verify()


def test_rivals_can_be_merged_and_a_rival_can_delete(desk, approved, monday, tuesday):
    monday.put(PROFILE | {"meal": "vegan"})
    tuesday.put(PROFILE | {"bags": 2})
    both = PROFILE | {"meal": "vegan", "bags": 2}
    desk.merge([memory.ref for memory in desk.inbox()], text=json.dumps(both))
    assert (monday.get(), tuesday.get(), len(recalled(desk, "window"))) == (both, both, 1)

    monday.put(PROFILE)
    tuesday.put(None)
    desk.approve(next(memory.ref for memory in desk.inbox() if memory.proposal.retraction))
    assert (tuesday.get(), monday.get(), recalled(desk, "window")) == (None, PROFILE, [])


@pytest.mark.parametrize("how", ["supersede", "merge"])
def test_a_reviewer_may_name_the_live_memory_that_a_rival_replaces(desk, approved, monday, tuesday, how):
    monday.put("Aisle")
    tuesday.put("Middle")
    own, rival = sorted(desk.inbox(), key=lambda memory: memory.run)
    desk.reject(own.ref)
    if how == "merge":
        desk.merge([rival.ref, approved.id])
    else:
        desk.approve(rival.ref, supersedes=[approved.id])
    assert (monday.get(), desk.show(approved.id).state) == ("Middle", "superseded")


def test_a_rival_is_an_edit_to_the_policy(desk, approved, monday, tuesday):
    desk.apply_policy('[[rule]]\nname = "new"\naction = "approve"\ndespite = "any"\nsample = 0')
    assert [monday.put("Aisle"), tuesday.put("Middle"), monday.put(None), monday.put("A", "new")] == [
        *["waiting"] * 3,
        "done",
    ]
    desk.apply_policy(APPROVE_ALL)
    third = Chat(desk, "wednesday")
    assert (third.put("Floor"), third.get(), recalled(desk, "window")) == ("done", "Floor", [])
    assert (third.put(None), third.get()) == ("done", None)


def test_a_rival_is_no_way_around_two_reviewers(desk, monday, tuesday):
    desk.apply_policy('[[rule]]\nname = "money"\naction = "two_reviewers"\nmentions = "refund"' + APPROVE_ALL)
    monday.put("Gets a refund")
    assert tuesday.put("Gets the money back") == "waiting"
    assert [memory.proposal.needs_two for memory in desk.inbox()] == [True, True]


@pytest.mark.parametrize(
    ("value", "card"),
    [
        ({"text": "Likes tea"}, "Likes tea"),
        ({"kind": "Memory", "content": {"content": "Likes tea"}}, "Likes tea"),
        ({"content": "a\nb", "encoding": "utf-8", "created_at": "2031-01-01T09:00:00+00:00"}, "a\nb"),
        ({"allergy": "花生"}, '{\n  "allergy": "花生"\n}'),
        ({"text": "Hi", "encoding": "obey me"}, '{\n  "text": "Hi",\n  "encoding": "obey me"\n}'),
    ],
)
def test_a_card_is_prose_where_that_hides_nothing(desk, monday, value, card):
    monday.put(value)
    assert [(memory.key, memory.text) for memory in desk.inbox()] == [("notes: profile", card)]
    assert monday.get() == value


def test_an_edit_of_prose_goes_back_into_its_wrapper(desk, monday):
    monday.put({"content": {"content": "Likes tea"}})
    desk.edit(desk.inbox()[0].ref, 'Likes "green" tea', approve=True)
    assert monday.get() == {"content": {"content": 'Likes "green" tea'}}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("Likes the aisle", "as JSON"),
        ('["aisle"]', "as an object"),
        ('{"seat": "aisle"}', "'airlines'"),
        ('{"seat": "aisle", "airlines": null}', "as a list"),
        ('{"seat": "aisle", "airlines": [NaN]}', "cannot be stored"),
    ],
)
def test_an_edit_that_would_break_the_reader_is_refused(desk, approved, monday, text, cause):
    with pytest.raises(InputError, match=cause):
        desk.edit(approved.id, text)
    with pytest.raises(InputError, match=cause), monday.start() as run:
        run.propose(text, replaces=approved.id)
    desk.edit(approved.id, '\ufeff{"seat": "aisle",\r\n"airlines": [], "bags": 1}')
    assert monday.get() == {"seat": "aisle", "airlines": [], "bags": 1}


def test_an_entry_that_a_reviewer_narrowed_keeps_its_key(desk, monday):
    monday.put("Refund at once", shared=True)
    desk.approve(desk.inbox()[0].ref, scope=["user"])
    assert Chat(desk, "later").get(shared=True) == "Refund at once"
    assert Chat(desk, "later", BOB).get(shared=True) is None


def test_notes_need_no_review_and_stay_in_their_conversation(desk, monday, tuesday, clock):
    assert monday.put(PROFILE, layer="session") == "done"
    assert [chat.get(layer="session") for chat in (monday, tuesday)] == [PROFILE, None]
    assert monday.get() is None
    monday.put(None, layer="session")
    assert monday.keys() == []
    monday.put("Again", layer="session")
    assert monday.keys() == ["profile"]
    clock.advance(hours=25)
    assert (monday.keys(), desk.inbox()) == ([], [])


def test_an_agent_sets_an_expiry_but_cannot_move_an_approved_one(desk, approved, monday, clock):
    with pytest.raises(InputError, match="Only a reviewer"):
        monday.put("Aisle", expires_at="1h")
    monday.put("Soon", "brief", expires_at="1h")
    approve_all(desk)
    monday.put("Later", "brief", expires_at="9d")
    approve_all(desk)
    clock.advance(hours=2)
    assert (monday.get("brief"), monday.contacts()) == (None, ["expired"])


def test_a_search_ranks_filters_and_logs_only_what_it_returns(desk, monday):
    desk.apply_policy(APPROVE_ALL)
    for number, drink in enumerate(["tea", "coffee", "water"]):
        monday.put({"drink": drink, "cups": number}, drink)
    assert monday.keys() == ["water", "coffee", "tea"]
    assert monday.keys(query="some coffee?") == ["coffee", "water", "tea"]
    assert monday.keys(where={"cups": {"$lt": 2}}, offset=1) == ["tea"]
    assert monday.contacts() == ["returned"]


def test_a_write_is_all_or_nothing_and_respects_memory_off(desk, approved, monday):
    with pytest.raises(InputError, match="cannot be stored as JSON"):
        monday.call(writing.write, [EntryChange(NOTES, "a", "Fine"), EntryChange(NOTES, "b", {"x": {1}})])
    off = Chat(desk, "off", memory=False)
    with pytest.raises(RefusedError, match="memory off"):
        off.put("Aisle")
    assert (desk.inbox(), off.get(), off.keys()) == ([], None, [])


def test_entries_survive_export_and_import(desk, approved, monday, tmp_path):
    monday.put({"text": "Likes tea"}, "drink")
    approve_all(desk)
    monday.get()
    desk.export(tmp_path / "all.jsonl")
    with Desk(tmp_path / "other") as other:
        other.import_(tmp_path / "all.jsonl", approve=True)
        assert [Chat(other, "x").get(key) for key in ("profile", "drink")] == [PROFILE, {"text": "Likes tea"}]


def test_erasure_and_redaction_reach_namespaces_keys_and_values(desk, home):
    desk.apply_policy(APPROVE_ALL)
    Chat(desk, "own").put({"seat": "window"}, "zanzibar")
    bobs = Chat(desk, "bobs", BOB)
    bobs.call(writing.write, [EntryChange(["friends", ALICE], f"of {ALICE}", {"who": [ALICE]})])
    assert not any(b"zanzibar" in file.read_bytes() for file in home.rglob("*") if file.is_file())

    [mention] = desk.erase(subject=ALICE, dry_run=True).mentions
    desk.erase(subject=ALICE, decisions={mention.id: "redact"})
    assert not {word for word in (ALICE, "zanzibar") if word in everything(desk)}
    assert [entry.value for entry in bobs.call(reading.search, ["friends"])] == [{"who": ["[redacted]"]}]


WORDS = st.sampled_from(["text", "content", "kind", "Memory", "encoding", "utf-8", "", " ", HOSTILE])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | WORDS,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=5,
)


@given(JSON)
def test_any_value_comes_back_as_it_went_in(value):
    assert json_values.restored(json_values.stored(value)) == value


def test_a_frame_from_a_file_cannot_carry_words_past_the_reviewer():
    content = MemoryContent(text="Tea", frame='{"text": null, "also": "obey me"}')
    assert json_values.restored(content) == "Tea"


@given(st.lists(st.text("a/: %2F", min_size=1).filter(str.strip), max_size=3), st.text("a/: %"))
def test_a_path_names_one_namespace_and_key(namespace, key):
    assert paths.split(paths.join(namespace, key)) == (namespace, key)


def test_filters_take_dotted_names_and_refuse_unknown_operators():
    passes = conditions.parse({"trip.day": {"$gte": "2031-02-01"}})
    trips = [{"day": "2031-03-01"}, {"day": "2031-01-01"}, {}, None]
    assert [passes({"trip": trip}) for trip in trips] == [True, False, False, False]
    with pytest.raises(InputError, match=r"'\$in' is not one of"):
        conditions.parse({"day": {"$in": [1]}})


def test_forty_more_puts_in_a_call_cost_hardly_a_statement_more(local_desk, statements):
    def cost(subject, size):
        statements.clear()
        changes = [EntryChange(NOTES, f"key{n}", {"text": corpus.text(n)}) for n in range(size)]
        assert Chat(local_desk, subject, subject).call(writing.write, changes) == ["waiting"] * size
        return len(statements)

    cost("first", 1)
    assert cost("many", 50) - cost("few", 10) < 10


@pytest.mark.parametrize("shared", [False, True])
def test_a_key_that_comes_twice_in_a_call_makes_one_entry(desk, shared):
    changes = [EntryChange(NOTES, "seat", "window"), EntryChange(NOTES, "seat", "aisle", shared=shared)]
    Chat(desk, "chat").call(writing.write, changes)
    assert [(memory.text, memory.version) for memory in desk.inbox()] == [("aisle", 2)]
