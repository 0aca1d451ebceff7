import pytest

from tests.store.connectors.folders.places import by_file, memory_folder, shop


@pytest.fixture
def folder(desk, tmp_path):
    topics = {
        "pay": "Read `src/billing.py`.",
        "rate": "<b>Rates</b>: `src/coupons.py`.",
        "ship": "Ship on Mondays.",
    }
    path = memory_folder(tmp_path / "memory", **topics)
    desk.import_(path, project="shop", repo=shop(tmp_path / "shop").path)
    return f"/folders/{desk.folders()[0].id}"


def test_a_folder_is_worked_through_from_its_page(desk, client, folder):
    assert folder in client.get("/projects").text
    found, page = by_file(desk), client.get(folder).text
    assert "<del>src/billing.py</del> <ins>src/payments.py</ins>" in page
    assert "<b>Rates" not in page
    client.submit(f"{folder}/findings/{found['pay'].ref}", {"choice": "corrected"})
    client.submit(f"{folder}/findings/{found['rate'].ref}", {"choice": "rejected"})
    client.fill(client.open(folder).form("/accept"))
    states = {name: memory.state for name, memory in by_file(desk).items()}
    assert states == {"pay": "active", "rate": "rejected", "ship": "active"}
    assert "Nothing here needs a closer look" in client.get(folder).text


def test_what_a_colleague_changed_meanwhile_is_left_alone(desk, client, folder):
    found, accept = by_file(desk), client.open(folder).form("/accept")
    desk.edit(found["ship"].ref, "Ship on Fridays.")
    desk.reject(found["pay"].ref)
    client.fill(accept)
    assert client.submit(f"{folder}/findings/{found['pay'].ref}", {"choice": "corrected"}).status == 409
    assert desk.list(state="active") == []


def test_the_inbox_the_memories_and_an_erasure_keep_to_a_project(client, folder):
    for path in ("/inbox", "/memories"):
        assert "Mondays" in client.get(path, params={"project": "shop"}).text
        assert "Mondays" not in client.get(path, params={"project": "blog"}).text
    assert "Erase project shop" in client.submit("/erase/preview", {"kind": "project", "name": "shop"}).text


@pytest.mark.parametrize(
    ("query", "said"),
    [
        ({"since": "soonish"}, "is not a time"),
        ({"since": "2031-03-02", "until": "2031-01-01"}, "ends before"),
    ],
)
def test_a_bad_date_shows_beside_its_field(client, folder, query, said):
    page = client.get("/memories", params=query | {"q": "ship"}).text
    assert said in page.partition('class="field-problem"')[2]
    assert all(f'value="{typed}"' in page for typed in (*query.values(), "ship"))


def test_a_decision_is_undone_on_the_folders_page(desk, client, folder):
    ref = by_file(desk)["rate"].ref
    page = client.submit(f"{folder}/findings/{ref}", {"choice": "rejected", "reason": "Gone"})
    assert "rate.md" in client.fill(page.form("/undo")).text
    assert desk.show(ref).state == "pending"


def test_the_inbox_offers_the_correction(desk, client, folder):
    client.fill(client.open("/inbox", at=by_file(desk)["pay"].id).form("/correct"))
    assert [memory.text for memory in desk.list(state="active")] == ["Read `src/payments.py`."]


def test_a_pending_stale_note_is_rejected_from_upkeep(desk, client, tmp_path):
    desk.import_(memory_folder(tmp_path / "memory", old="2020-03-01: TODO move the tests."))
    [note] = desk.inbox()
    client.fill(client.open("/upkeep").form(note.ref), keep="false")
    assert desk.show(note.id).state == "rejected"


def test_findings_are_corrected_and_rejected_in_bulk(desk, client, folder):
    client.fill(client.open(folder).form("/decide"))
    client.submit(f"{folder}/decide", {"decision": "reject", "refs": by_file(desk)["rate"].ref})
    states = {name: memory.state for name, memory in by_file(desk).items()}
    assert states == {"pay": "active", "rate": "rejected", "ship": "pending"}


def test_the_inbox_corrects_the_marked_after_a_preview(desk, client, folder):
    page = client.submit("/inbox/decide", {"decision": "correct", "refs": by_file(desk)["pay"].ref})
    assert ("src/payments.py" in page.text, desk.list(state="active")) == (True, [])
    client.fill(page.form("/decide"))
    assert [memory.text for memory in desk.list(state="active")] == ["Read `src/payments.py`."]
