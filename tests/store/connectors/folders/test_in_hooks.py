from pathlib import Path

from tests.live.claude import Session, topic
from tests.store.connectors.folders.places import by_file, reasons, shop


def test_what_claude_writes_is_checked_at_once_and_again_when_it_stops(desk):
    repo = shop(Path.home() / "shop")
    claude = Session(repository="shop")
    claude.write("pay.md", topic("Read `src/billing.py`."))
    claude.write("cart.md", topic("Totals are in `src/cart.py`."))
    assert {name: len(reasons(memory)) for name, memory in by_file(desk).items()} == {"pay": 1, "cart": 0}
    repo.commit({"src/cart.py": None})
    claude.log("assistant", "The cart is gone.")
    claude.fire("Stop")
    assert "was deleted" in reasons(by_file(desk)["cart"])[0]


def test_a_hook_follows_a_project_that_has_moved(desk):
    before = Session(repository="shop")
    before.write("tabs.md", topic("Indent with tabs."))
    approved = desk.approve(desk.inbox()[0].ref)
    after = Session("session-2", repository="store")
    before.memory.rename(after.memory)
    after.log("assistant", "Hello.")
    after.fire("Stop")
    assert [(m.ref, m.scope) for m in desk.list()] == [(approved.ref, {"project": str(after.root)})]
    assert [file.name for file in after.memory.iterdir()] == ["tabs.md"]
