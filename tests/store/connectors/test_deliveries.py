from memdesk_store.connectors.claude_code_hooks.copies import deliver
from memdesk_store.storage.store import Caller
from tests.support import remember


def test_a_folder_gets_no_copy_of_another_projects_own_memories(desk, store, tmp_path):
    theirs, ours = (tmp_path / "projects" / name / "memory" for name in ("-kiln", "-shop"))
    theirs.mkdir(parents=True)
    (theirs / "glaze.md").write_text("---\nname: glaze\ntype: project\n---\nDip once.\n")
    (theirs / "MEMORY.md").write_text("- [Glaze](glaze.md) — how to dip\n")
    desk.import_(theirs, approve=True)
    shared = remember(desk, "Commit messages are in English.", subject=None)
    assert len(desk.list(state="active")) == 2
    assert deliver(Caller.person(store), str(ours), project="shop").write == {shared.id: shared.text}
