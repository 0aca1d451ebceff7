import pytest

from memdesk import ConflictError, InputError
from tests.support import everything, recalled

pytestmark = pytest.mark.sqlite

HINTS = {
    "deploys": "staging deploys nightly, and only once the blue switch has been turned",
    "zebra": "zebra fixtures live in the cellar, beside the old quokka archive",
    "builds": "never push to main before the whole suite has passed twice",
    "fonts": "fonts",
}
LINES = [f"- [{name}]({name}.md) — {hint}" for name, hint in HINTS.items()]
SHORTER = [
    "- [deploys](deploys.md) — staging deploys nightly · [zebra](zebra.md) — zebra fixtures live · "
    "[builds](builds.md) — never push to · [fonts](fonts.md) — fonts"
]


def overfull(desk, tmp_path, above="\n" * 197, newline="\n"):
    """Imports a folder whose last line does not load, and returns its index."""
    folder = tmp_path / ".claude/projects/-shop/memory"
    folder.mkdir(parents=True)
    for name in HINTS:
        (folder / f"{name}.md").write_text(f"---\nname: {name}\ntype: project\n---\nAbout {name}.\n")
    (folder / "MEMORY.md").write_text(above + "\n".join(LINES) + "\n", newline=newline)
    desk.import_(tmp_path / ".claude", approve=True)
    return folder / "MEMORY.md"


@pytest.fixture
def index(desk, model, tmp_path):
    return overfull(desk, tmp_path)


def shorten(desk):
    [change] = desk.consolidate(folder=desk.folders()[0].id).proposals
    return change


def side(change, without):
    return "".join(each.text for each in change.proposal.diff if each.kind != without).split("\n")


def topic(desk, name):
    return next(memory for memory in desk.list() if memory.text == f"About {name}.")


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_it_is_one_change_and_sync_writes_what_it_showed(desk, model, tmp_path, newline):
    index = overfull(desk, tmp_path, newline=newline)
    change = shorten(desk)
    assert (side(change, "added"), side(change, "removed")) == (LINES, SHORTER)
    assert [(memory.ref, memory.flags) for memory in desk.inbox()] == [(change.ref, [])]
    assert ".md" not in model.sent()
    assert desk.sync(dry_run=True)[0].diffs == {}

    desk.approve(change.ref)
    with pytest.raises(ConflictError, match="Sync first"):
        shorten(desk)
    desk.sync()
    assert index.read_bytes() == (newline * 197 + SHORTER[0] + newline).encode()
    assert (desk.folders()[0].index.past_limit, desk.inbox(), desk.sync(dry_run=True)[0].diffs) == (
        [],
        [],
        {},
    )
    assert recalled(desk, "zebra", None, project="-shop") == ["About zebra."]
    desk.verify()


def test_too_many_bytes_are_mended_by_hints_alone(desk, model, tmp_path):
    overfull(desk, tmp_path, above=f"<!-- {'x' * 24_700} -->\n")
    done = desk.consolidate()
    assert side(done.proposals[0], "removed") == [f"- {each}" for each in SHORTER[0][2:].split(" · ")[:3]]
    assert done.remarks == []


def test_it_says_so_if_the_index_will_still_not_load(desk, model, tmp_path):
    overfull(desk, tmp_path, above="\n" * 250)
    assert "still has 251 lines" in desk.consolidate().remarks[0]


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
@pytest.mark.parametrize("is_rejected", [False, True])
def test_an_undo_after_a_sync_brings_back_the_very_file(desk, model, tmp_path, newline, is_rejected):
    index = overfull(desk, tmp_path, newline=newline)
    before, change = index.read_bytes(), shorten(desk)
    desk.approve(change.ref)
    desk.sync()
    desk.undo()
    if is_rejected:
        desk.reject(change.ref)
    desk.sync()
    assert (index.read_bytes(), desk.sync()[0].written) == (before, [])
    assert [memory.ref for memory in desk.inbox()] == ([] if is_rejected else [change.ref])


def test_one_undo_takes_it_all_back(desk, index):
    change = shorten(desk)
    desk.approve(change.ref)
    desk.undo(topic(desk, "zebra").id)
    assert [memory.ref for memory in desk.inbox()] == [change.ref]
    assert desk.sync(dry_run=True)[0].diffs == {}


@pytest.mark.parametrize(
    "hint",
    ["zebra fixtures", "push to main before the whole suite has passed", "never [main](main.md)", "", 7],
)
def test_a_hint_that_cannot_be_right_is_not_used(desk, model, index, hint):
    model.shorten = lambda old: hint if old == HINTS["builds"] else old.split()[0]
    assert LINES[2][2:] in shorten(desk).text


def test_an_edit_may_change_hints_but_not_links(desk, index):
    change = shorten(desk)
    with pytest.raises(InputError, match="keep each link"):
        desk.edit(change.ref, change.text.replace(" · [fonts](fonts.md) — fonts", ""), approve=True)
    text = change.text.replace("push to · ", "push to main\n- ")
    desk.edit(change.ref, text, approve=True)
    desk.sync()
    assert index.read_text().strip() == text


def test_it_is_refused_once_a_memory_has_changed_and_is_not_made_twice(desk, model, index):
    change, calls = shorten(desk), len(model.requests)
    with pytest.raises(ConflictError, match="already waits"):
        shorten(desk)
    assert len(model.requests) == calls
    desk.edit(topic(desk, "fonts").ref, "About type.")
    assert "changed since" in desk.show(change.ref).proposal.obstacle
    with pytest.raises(ConflictError, match="changed since"):
        desk.approve(change.ref)


def test_an_edit_during_the_call_leaves_nothing_to_reject(desk, model, index):
    model.meanwhile = lambda: desk.edit(topic(desk, "fonts").ref, "About type.")
    with pytest.raises(ConflictError, match=r"shortened the index\. Ask again"):
        shorten(desk)
    assert desk.inbox() == []


@pytest.mark.parametrize("when", ["during the call", "while it waits", "once it is written"])
def test_erasure_follows_it_and_takes_no_other_memory(desk, model, index, when):
    zebra = topic(desk, "zebra").id
    if when == "during the call":
        model.meanwhile = lambda: desk.erase(memory=zebra)
        with pytest.raises(ConflictError, match="erased"):
            shorten(desk)
    else:
        change = shorten(desk)
        if when == "once it is written":
            desk.approve(change.ref)
            desk.sync()
        receipt = desk.erase(memory=zebra)
        assert (receipt.status, receipt.recipients["models"]) == ("complete", [model.label])
    desk.sync()
    assert "zebra" not in everything(desk) + index.read_text()
    assert (len(desk.list(state="active")), index.read_text().count(".md)"), desk.inbox()) == (3, 3, [])


def test_a_model_that_fails_changes_nothing(desk, model, index):
    model.replies = ['{"hints": []}'] * 3
    with pytest.raises(InputError, match="one hint for each"):
        shorten(desk)
    assert desk.inbox() == []
