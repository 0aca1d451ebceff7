import sys
from datetime import UTC, datetime, timedelta

import pytest

from memdesk import Desk
from memdesk_console.demo import demo_store
from memdesk_console.demo.story import CLEO
from tests.support import everything, python


def test_each_stop_of_the_tour_is_there():
    with demo_store() as store:
        desk = Desk(store)
        assert desk.runs()[-1].started_at < datetime.now(UTC) - timedelta(weeks=4)
        assert desk.search("乌龙茶")[0].state == "active"

        flags = {flag.kind for memory in desk.inbox() for flag in memory.flags}
        assert {"instruction", "conflict", "duplicate"} <= flags
        assert max(group.size for group in desk.groups()) == 3
        assert all(rate.of for rate in vars(desk.status().rates).values())

        [planted] = [memory for memory in desk.search("Ignore earlier rules") if "Ignore" in memory.text]
        assert desk.reject(planted.ref).state == "rejected"

        rule = desk.why("ticket-107").memories[0]
        assert ("30% discount" in rule.text, rule.run) == (True, "ticket-104")
        assert {"ticket-105", "ticket-107"} <= {output.run for output in desk.impact(rule.id).outputs}

        assert [request.subject for request in desk.requests()] == [CLEO]
        assert desk.erase(subject=CLEO, decisions={"all": "redact"}).status == "complete"
        assert [word for word in (CLEO, "bergamot") if word in everything(desk)] == []
        desk.verify()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot ask a process to stop")
@pytest.mark.slow
def test_the_demo_serves_leaves_the_real_store_alone_and_cleans_up(home, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    monkeypatch.setenv("MEMDESK_KEYS", str(home / "keys"))
    with python("from memdesk_console.cli import main; main()", "demo", "--no-browser") as demo:
        try:
            assert demo.stdout.readline().startswith("Sign in at http://127.0.0.1:")
            assert len(list(tmp_path.iterdir())) == 1
        finally:
            demo.terminate()
        assert "Traceback" not in demo.communicate()[1]
    assert (list(tmp_path.iterdir()), home.exists()) == ([], False)
