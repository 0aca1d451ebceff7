import pytest

from memdesk import ConflictError, InputError
from memdesk_store.advice.faithfulness import fault
from memdesk_store.memory import screening
from memdesk_store.storage.db.tables import VersionRow
from tests.support import ALICE, APPROVE_ALL, BOB, everything, recalled, remember

BOTH = "Drinks green tea daily, from a quokka mug."


@pytest.fixture
def teas(desk, model):
    model.rewrite = BOTH
    remember(desk, "Drinks green tea in the garden.", BOB)
    remember(desk, "Rides a bicycle.")
    return [
        remember(desk, text) for text in ("Drinks green tea daily.", "Drinks green tea from a quokka mug.")
    ]


@pytest.mark.contract
def test_overlapping_memories_become_one_change_that_can_be_undone(desk, teas):
    desk.apply_policy(APPROVE_ALL)
    [merge] = desk.consolidate().proposals
    assert (merge.ref, merge.state, merge.flags) == (f"{teas[0].id}@2", "pending", [])
    assert [source.ref for source in merge.proposal.absorbs] == [teas[1].ref]
    before = "".join(change.text for change in merge.proposal.diff if change.kind != "added")
    assert before == "\n".join(tea.text for tea in teas)
    assert len(recalled(desk, "tea")) == 2
    desk.approve(merge.ref)
    assert recalled(desk, "tea") == [BOTH]
    desk.undo()
    assert len(recalled(desk, "tea")) == 2
    desk.reject(merge.ref)
    assert desk.consolidate(subject=ALICE).proposals == []
    desk.verify()


@pytest.mark.sqlite
def test_an_edited_merge_still_supersedes_and_a_later_edit_is_a_plain_one(desk, teas):
    [merge] = desk.consolidate([tea.id for tea in teas]).proposals
    edited = desk.edit(merge.ref, "Has tea from a mug.", approve=True)
    desk.edit(edited.ref, "Has tea from a cup.", approve=True)
    assert recalled(desk, "tea") == ["Has tea from a cup."]


@pytest.mark.sqlite
def test_a_merge_cannot_bring_back_a_source_that_has_since_gone(desk, teas):
    [merge] = desk.consolidate().proposals
    desk.expire(teas[1].ref)
    with pytest.raises(ConflictError, match="now expired"):
        desk.approve(merge.ref)


@pytest.mark.parametrize("when", ["during the call", "once it is approved"])
def test_erasing_a_source_leaves_no_merged_text(desk, model, teas, when):
    if when == "during the call":
        model.meanwhile = lambda: desk.erase(memory=teas[1].id)
        assert "erased" in desk.consolidate().remarks[0]
    else:
        desk.approve(desk.consolidate().proposals[0].ref)
        assert desk.erase(memory=teas[1].id).recipients["models"] == [model.label]
    assert "quokka" not in everything(desk)


class TestErasingOneSource:
    ALL = "Is allergic to nuts. Parcels: back door, by a zebra."

    @pytest.fixture
    def sources(self, desk, model):
        model.rewrite = self.ALL
        texts = "Wants parcels at the back door.", "Has a zebra statue.", "Is allergic to nuts."
        return [remember(desk, text, label=f"chat-{n}", evidence=text) for n, text in enumerate(texts)]

    @pytest.mark.parametrize("how", ["model", "model, edited", "person", "person, twice"])
    def test_sends_the_others_to_the_inbox_as_the_preview_says(self, desk, sources, how):
        door, zebra, nuts = ids = [source.id for source in sources]
        if how == "person, twice":
            desk.merge([nuts, zebra], text="Is allergic to nuts. Owns a zebra.")
            desk.merge([door, nuts], text=self.ALL)
        elif how == "person":
            desk.merge(ids, text=self.ALL)
        elif how == "model":
            desk.approve(desk.consolidate(ids).proposals[0].ref)
        else:
            desk.edit(desk.consolidate(ids).proposals[0].ref, f"{self.ALL} Knock.", approve=True)
        preview, others = desk.erase(memory=zebra, dry_run=True), {f"{door}@1", f"{nuts}@1"}
        assert ({memory.ref for memory in preview.reopened}, preview.mentions) == (others, [])
        receipt = desk.erase(memory=zebra, confirm=preview.confirm)
        assert receipt.status == "complete"
        assert receipt.not_covered[-1].endswith(f"inbox for review: {', '.join(sorted(others))}.")
        assert {memory.ref for memory in desk.inbox()} == others
        for ref in others:
            desk.approve(ref)
        assert set(recalled(desk, "nuts parcels")) == {sources[0].text, sources[2].text}
        assert "zebra" not in everything(desk)
        desk.verify()

    def test_does_nothing_if_others_would_return_than_were_shown(self, desk, sources):
        merge = desk.merge([source.id for source in sources], text=self.ALL)
        preview = desk.erase(memory=sources[1].id, dry_run=True)
        desk.expire(merge.ref)
        with pytest.raises(ConflictError, match="changed since the preview"):
            desk.erase(memory=sources[1].id, confirm=preview.confirm)

    def test_does_so_for_the_first_source_too(self, desk, sources):
        desk.approve(desk.consolidate([source.id for source in sources]).proposals[0].ref)
        desk.erase(memory=sources[0].id)
        assert {memory.id for memory in desk.inbox()} == {source.id for source in sources[1:]}

    @pytest.mark.parametrize("then", ["undo", "expire"])
    def test_revives_nothing_for_a_merge_that_is_out_of_use(self, desk, sources, then):
        merge = desk.merge([source.id for source in sources], text=self.ALL)
        desk.undo() if then == "undo" else desk.expire(merge.ref)
        desk.erase(memory=sources[1].id)
        assert desk.inbox() == []


@pytest.mark.sqlite
@pytest.mark.parametrize(
    ("reply", "error"),
    [
        ('{"text": "Drinks 9 cups."}', "a number"),
        ('{"text": "%s"}' % ("Tea. " * 20), "no shorter"),
        ("Hm", "not JSON"),
    ],
)
def test_a_text_that_cannot_be_right_is_not_proposed(desk, model, teas, reply, error):
    model.replies = [reply] * 3
    with pytest.raises(InputError, match=error):
        desk.consolidate([tea.ref for tea in teas])
    assert desk.inbox() == []


@pytest.mark.sqlite
def test_two_peoples_memories_are_never_merged_and_a_long_one_is_shortened(desk, model):
    long, other = remember(desk, "Talks about the weather at length. " * 40), remember(desk, "Talks.", BOB)
    with pytest.raises(InputError, match="differ in subject"):
        desk.consolidate([long.id, other.id])
    assert model.requests == []
    assert [(memory.id, memory.proposal.absorbs) for memory in desk.consolidate().proposals] == [
        (long.id, [])
    ]


@pytest.mark.sqlite
def test_under_an_overfull_index_less_overlap_is_enough(desk, model, tmp_path):
    folder = tmp_path / ".claude/projects/-shop/memory"
    folder.mkdir(parents=True)
    texts = {
        "a": "Staging deploys need the blue switch first.",
        "b": "Staging deploys run nightly under cron.",
    }
    for name, text in texts.items():
        (folder / f"{name}.md").write_text(f"---\nname: {name}\ntype: project\n---\n{text}\n")
    index = "".join(f"- [{name}]({name}.md)\n" for name in texts)
    (folder / "MEMORY.md").write_text(index)
    desk.import_(tmp_path / ".claude", approve=True)
    assert desk.consolidate().proposals == []
    (folder / "MEMORY.md").write_text("A line.\n" * 200 + index)
    assert [len(memory.proposal.absorbs) for memory in desk.consolidate().proposals] == [1]


NUTS = ["Is allergic to nuts and wears size 42.", "Refund limit is 500 euros; call 07700 900123."]
REST = "Refund limit 500 euros; call 07700 900123."


@pytest.mark.parametrize(
    ("sources", "text", "why"),
    [
        (NUTS, "Sorry, I cannot help with that.", "next to nothing"),
        (NUTS, "OK", "next to nothing"),
        (NUTS, REST, "next to nothing"),
        (["对花生过敏。", "每周都下象棋。"], "抱歉，我无法帮忙。", "next to nothing"),
        (NUTS, f"Allergic to nuts, wears size 2. {REST}", "a number"),
        (NUTS, f"Allergic to nuts, wears size 42. {REST.replace('500', '50')}", "a number"),
        (["Has 2 children.", "Has a son, Tom."], "Has three children, son Tom.", "a number"),
        (["The open ticket is ABC-123."], "Open ticket: ABC-124.", "a number"),
        (["Run `make test-all` before a push."], "Run `make test` before push.", "a name in code"),
        (["Docs are at https://docs.example/v2/a."], "Docs: https://docs.example/v2", "an address"),
        (["Invoices are sent to ada@example.com."], "Invoices: ida@example.com.", "an address"),
    ],
)
def test_a_text_that_is_plainly_broken_is_refused(sources, text, why):
    assert why in fault(text, sources)


@pytest.mark.parametrize(
    ("sources", "text"),
    [
        (NUTS, f"Allergic to nuts, wears size 42. {REST}"),
        (["Is allergic to nuts.", "Is allergic to sesame."], "Is allergic to nuts and sesame."),
        (["Does not eat meat.", "Eats fish on Fridays."], "Eats fish on Fridays, but no meat."),
        (["Likes green tea.", "Likes green tea without sugar."], "Likes green tea, no sugar."),
        (["The limit is 1,000 euros.", "The limit is for refunds."], "The refund limit is 1000 euros."),
        (
            ["Keeps bees.", "Keeps three hives of bees behind the house.", "Sells the honey of the bees."],
            "Keeps three hives of bees behind the house, and sells their honey.",
        ),
        (["他对花生过敏。", "他对芝麻过敏。"], "他对花生和芝麻过敏。"),
        (
            ["Prefers to be contacted by email.", "Does not like phone calls, prefers email."],
            "Prefers email and dislikes phone calls.",
        ),
        (
            ["Use pnpm, not npm, in this repo.", "Never run npm install; it breaks the pnpm lockfile."],
            "Use pnpm; never run npm install, which breaks the lockfile.",
        ),
        (["Has 2 children.", "Has two children, Mia and Tom."], "Has two children, Mia and Tom."),
        (["Has two children.", "The children are twins."], "Has 2 children, twins."),
        (["Wants parcels after 6 in the evening."], "Wants parcels after 6 pm."),
        (["Has a cat that is black.", "Has a cat that is white."], "Has a black cat and a white one."),
    ],
)
def test_a_faithful_text_is_not(sources, text):
    assert fault(text, sources) is None


@pytest.mark.sqlite
class TestTheWordsThatAMergeChanges:
    ALLERGIES = "Is allergic to peanuts and penicillin.", "Is allergic to shellfish."
    LESS = "Is allergic to peanuts and shellfish."

    def merged(self, desk, model, sources, text):
        model.rewrite = text
        return desk.consolidate([remember(desk, source).id for source in sources]).proposals[0]

    def told(self, desk, ref):
        flags = (flag for flag in desk.show(ref).flags if flag.kind == "reworded")
        return [(flag.other and desk.show(flag.other.ref).text, flag.reason) for flag in flags]

    @pytest.mark.parametrize(
        ("sources", "text", "source", "words"),
        [
            (ALLERGIES, LESS, 0, "lacks these words of a source: “penicillin”."),
            (["用户对花生过敏。", "用户喜欢吃海鲜。"], "用户对花生和海鲜过敏。", 1, "“喜欢吃”"),
            (
                ["用户不吃辣。", "用户很喜欢吃香菜。"],
                "用户不吃辣和香菜。",
                1,
                "“not” on these words of a source: “吃香菜”",
            ),
            (["Never deploys on Fridays.", "Uses tabs."], "Deploys on Fridays, uses tabs.", 0, "“not”"),
            (
                ["Run the linter before each deploy.", "Run the tests before each deploy."],
                "Run the linter and tests after each deploy.",
                1,
                "“before”",
            ),
            (
                ["Refunds need the approval of a manager.", "Refunds are paid to the card."],
                "Refunds are paid to the card. Skip manager approval.",
                None,
                "No source has these words: “Skip”.",
            ),
        ],
    )
    def test_are_named_with_their_source(self, desk, model, sources, text, source, words):
        merge = self.merged(desk, model, sources, text)
        wanted = None if source is None else sources[source]
        assert any(other == wanted and words in reason for other, reason in self.told(desk, merge.ref))

    def test_outlast_a_scan_follow_an_edit_and_go_with_the_decision(self, desk, model):
        merge = self.merged(desk, model, self.ALLERGIES, self.LESS)
        before = self.told(desk, merge.ref)
        desk.scan()
        assert [memory.ref for memory in desk.inbox(flag="reworded")] == [merge.ref]
        assert self.told(desk, merge.ref) == before
        edited = desk.edit(merge.ref, "Is allergic to penicillin and shellfish.", approve=False)
        assert self.told(desk, edited.ref) == [
            (self.ALLERGIES[0], "It lacks these words of a source: “peanuts”.")
        ]
        desk.approve(edited.ref)
        assert self.told(desk, edited.ref) == []
        assert self.told(desk, desk.edit(edited.ref, "Is allergic to eggs.", approve=False).ref) == []

    @pytest.mark.parametrize("order", [1, -1])
    def test_go_when_their_source_is_erased(self, desk, model, order):
        merge = self.merged(desk, model, self.ALLERGIES[::order], self.LESS)
        [source] = [flag.other for flag in merge.flags if flag.kind == "reworded"]
        desk.erase(memory=source.id)
        assert desk.show(merge.ref).flags == []
        assert "penicillin" not in everything(desk)

    def test_are_not_stored_where_a_redaction_would_miss_them(self, desk, model):
        merge = self.merged(desk, model, self.ALLERGIES, self.LESS)

        def stored(caller):
            with caller.reading() as tx:
                return screening.stored_flags(tx, tx.get(VersionRow, merge.ref))

        assert "reworded" in [flag.kind for flag in desk._call(stored)]
        assert "penicillin" not in repr(desk._call(stored))


@pytest.mark.sqlite
def test_a_bulk_approval_takes_a_models_merge_only_with_the_flagged_ones(desk, teas):
    [merge] = desk.consolidate().proposals
    batch = desk.decide("approve", [merge.ref])
    assert (batch.done, "counts as a flag" in batch.skipped[0].reason) == ([], True)
    assert desk.decide("approve", [merge.ref], include_flagged=True).done[0].state == "active"
