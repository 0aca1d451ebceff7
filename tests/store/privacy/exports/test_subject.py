import io
import json
import stat
import sys

import pytest

from memdesk import NotFoundError
from tests.support import ALICE, BOB, HOSTILE, propose, recalled, remember, write_jsonl

pytestmark = pytest.mark.contract


def exported(desk, subject=ALICE, format="json"):
    file = io.StringIO()
    desk.export(file, subject=subject, format=format)
    return json.loads(file.getvalue()) if format == "json" else file.getvalue()


def test_it_has_every_state_and_version_with_sources_recipients_and_retention(desk, tmp_path):
    tea = remember(desk, "Likes tea", evidence="Tea, please.", expires_at="30d")
    desk.edit(tea.id, "Likes green tea")
    desk.reject(propose(desk, "Is rude").ref, reason="A mood")
    desk.import_(write_jsonl(tmp_path / "old.jsonl", {"text": "Collects teapots", "subject": ALICE}))
    desk.alias(ALICE, "customer-17")
    desk.hold(memory=tea.id, reason="Open dispute")
    recalled(desk, "green", agent="sales")

    data = exported(desk, "customer-17")
    edited, rejected, imported = data["memories"]
    assert (data["subject"], data["aliases"]) == (ALICE, ["customer-17"])
    assert [version["text"] for version in edited["versions"]] == ["Likes tea", "Likes green tea"]
    assert (edited["versions"][0]["evidence"], edited["recipients"]) == ("Tea, please.", ["sales"])
    assert edited["retention"]["recalled_until"]
    assert (rejected["state"], rejected["source"]["run"]) == ("rejected", "ticket-1")
    assert imported["source"]["import"]["path"].endswith("old.jsonl")
    assert data["recipients"]["agents"] == ["sales", "support"]
    assert [hold["reason"] for hold in data["holds"]] == ["Open dispute"]

    page = exported(desk, format="html")
    for words in ("Likes tea", "Likes green tea", "Tea, please.", "A mood", "old.jsonl", "Open dispute"):
        assert words in page


@pytest.mark.parametrize("format", ["json", "html"])
def test_it_has_their_conversations_and_nothing_erased_or_about_others(desk, format):
    remember(desk, "Bob rides a tandem", BOB, scope=[])
    desk.erase(memory=remember(desk, "Is allergic to bergamot").id)
    with desk.run("ticket-2", subject=ALICE) as run:
        run.message("Who could share a bicycle with me?")
        assert len(run.recall("tandem")) == 1
    written = str(exported(desk, format=format))
    assert "share a bicycle" in written
    assert [word for word in ("Bob rides", BOB, "bergamot") if word in written] == []


def test_each_export_is_logged_and_listed_on_later_exports_and_receipts(desk):
    remember(desk, "Likes tea")
    assert [len(exported(desk)["recipients"]["exports"]) for _ in range(2)] == [0, 1]
    assert len(desk.erase(subject=ALICE).recipients["exports"]) == 2


def test_hostile_text_stays_text(desk):
    remember(desk, HOSTILE, HOSTILE, label=HOSTILE, evidence=HOSTILE)
    assert exported(desk, HOSTILE)["memories"][0]["text"] == HOSTILE
    page = exported(desk, HOSTILE, "html")
    assert "&lt;b&gt;bold&lt;/b&gt; {{7*7}}" in page
    assert [markup for markup in ("<b>", "\x1b", "\u202e") if markup in page] == []


def test_the_file_is_private_and_a_failed_export_leaves_the_last_one(desk, tmp_path):
    remember(desk, "Likes tea")
    file = tmp_path / "alice.json"
    desk.export(file, subject=ALICE)
    with pytest.raises(NotFoundError):
        desk.export(file, subject=BOB)
    assert (list(tmp_path.iterdir()), json.loads(file.read_bytes())["subject"]) == ([file], ALICE)
    assert sys.platform == "win32" or stat.S_IMODE(file.stat().st_mode) == 0o600
