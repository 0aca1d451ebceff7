"""Who gets into the pages, and what they may do there."""

import errno
import re
from unittest.mock import patch

import pytest

from memdesk import Desk, StorageError
from memdesk_store.core.errors import InputError
from memdesk_store.storage.host import lock
from memdesk_web.settings import Proxy, Settings
from tests.support import ALICE, propose
from tests.web.client import Client

SECRET = "a-secret-of-the-proxy"


def signed_in(caller, desk, role, name="Ravi"):
    client = Client(caller)
    client.post("/sign-in", data={"token": desk.create_token(name, role).token})
    return client


@pytest.mark.parametrize(("role", "state"), [("auditor", "pending"), ("reviewer", "active")])
def test_a_token_signs_a_browser_in_with_its_name_and_role(caller, desk, role, state):
    memory, client = propose(desk, "Likes tea"), signed_in(caller, desk, role)
    assert "Likes tea" in client.open("/inbox").text
    client.submit(f"/memories/{memory.ref}/approve")
    assert desk.show(memory.id).state == state
    assert (desk.log(limit=1)[0].actor.name == "Ravi") == (role == "reviewer")


def test_an_agents_token_opens_no_page_and_a_cookie_opens_no_api(caller, desk):
    assert signed_in(caller, desk, "agent").get("/inbox").status_code == 401
    assert Client(caller).sign_in().get("/api/v1/inbox").status_code == 401


def test_a_session_works_on_another_server_and_ends_with_its_token_or_its_week(caller, desk, clock):
    cookies = [signed_in(caller, desk, "auditor", name).cookies for name in ("Ravi", "Mei")]
    ravi, mei = (Client(caller, cookies=jar) for jar in cookies)
    assert ravi.get("/inbox").status_code == 200
    desk.revoke_token("Ravi")
    assert (ravi.get("/inbox").status_code, mei.get("/inbox").status_code) == (401, 200)
    clock.advance(days=8)
    assert mei.get("/inbox").status_code == 401


def test_a_cookie_cannot_be_pointed_at_another_token(caller, desk):
    client, admin = signed_in(caller, desk, "auditor"), desk.create_token("root", "admin")
    forged = re.sub(r"^\w+", admin.id, client.cookies[client.access.cookie])
    assert Client(caller, cookies={client.access.cookie: forged}).get("/inbox").status_code == 401


def test_signing_out_and_signing_in_from_another_site(caller, desk):
    client = signed_in(caller, desk, "reviewer")
    client.submit("/sign-out")
    assert client.get("/inbox").status_code == 401
    token = desk.create_token("theirs", "admin").token
    assert (
        client.post("/sign-in", data={"token": token}, headers={"Sec-Fetch-Site": "cross-site"}).status_code
        == 403
    )


@pytest.mark.parametrize(
    ("proxy", "secret", "name", "outcome"),
    [
        (None, SECRET, "Ravi", 401),
        (Proxy("X-User", SECRET), "a-wrong-guess-at-it", "Ravi", 401),
        (Proxy("X-User", SECRET), SECRET, "Mei", 401),
        (Proxy("X-User", SECRET), SECRET, "Ravi", 200),
        (Proxy("X-User", SECRET, "auditor"), SECRET, "Mei", 200),
        (Proxy("X-User", SECRET, "auditor"), SECRET, "bot", 403),
    ],
)
def test_a_proxys_header_counts_only_when_asked_for_and_with_its_secret(
    caller, desk, proxy, secret, name, outcome
):
    desk.create_token("Ravi", "reviewer")
    desk.create_token("bot", "agent")
    client = Client(
        caller, settings=Settings(proxy=proxy), headers={"X-User": name, "Memdesk-Proxy-Secret": secret}
    )
    assert client.get("/inbox").status_code == outcome


def test_unsafe_settings_are_refused():
    for attempt in (
        lambda: Settings(host="::"),
        lambda: Settings(url="memdesk"),
        lambda: Proxy("X-User", ""),
    ):
        with pytest.raises(InputError):
            attempt()


def test_each_token_has_its_own_rate_and_so_has_guessing(caller, desk):
    client = Client(caller, settings=Settings(requests_a_minute=2))

    def ask(token):
        return client.get("/api/v1/whoami", headers={"Authorization": f"Bearer {token}"})

    busy, calm = (desk.create_token(name, "agent").token for name in ("busy", "calm"))
    assert [ask(busy).status_code for _ in range(3)] == [200, 200, 429]
    assert 0 < int(ask(busy).headers["retry-after"]) <= 60
    assert [ask("guess").status_code for _ in range(3)] == [401, 401, 429]
    assert ask(calm).status_code == 200


def test_metrics_and_the_access_log_hold_no_content_and_no_ids(caller, desk, capsys):
    memory, token = propose(desk, "Likes tea"), desk.create_token("scraper", "auditor")
    client = Client(
        caller, settings=Settings(access_log=True), headers={"Authorization": f"Bearer {token.token}"}
    )
    for path in (f"/api/v1/memories/{memory.id}", f"/api/v1/memories?subject={ALICE}", "/api/v1/Likes-tea"):
        client.get(path)
    metrics, log = client.get("/metrics").text, capsys.readouterr().err
    assert "memdesk_pending_proposals 1.0" in metrics
    assert "/memories/{memory}" in metrics
    assert re.search(rf"GET \S*/memories/{{memory}} 200 \d+ms {token.id}", log)
    assert [word for word in (memory.id, "alice", "Likes", token.token) if word in metrics + log] == []
    assert Client(caller).get("/metrics").status_code == 401


def test_healthz_is_open_and_fails_with_the_store(caller):
    client = Client(caller, headers={"Host": "probe.test"})
    assert client.get("/healthz").json() == {"status": "ok"}
    caller.store.warning = "Behind"
    assert client.get("/healthz").status_code == 503


def test_healthz_fails_for_a_while_after_a_write_that_the_disk_refused(caller, desk, monkeypatch):
    def health_after_a_full_disk():
        with patch.object(caller.store.keys, "fresh", side_effect=OSError(errno.ENOSPC, "No space left")):
            with pytest.raises(StorageError, match="No space left"):
                desk.run()
            return client.get("/healthz").status_code

    client = Client(caller)
    monkeypatch.setattr("memdesk_store.storage.store.FAILING_SECONDS", 600)
    assert health_after_a_full_disk() == 503
    desk.run()
    assert client.get("/healthz").status_code == 200
    monkeypatch.setattr("memdesk_store.storage.store.FAILING_SECONDS", 0)
    assert health_after_a_full_disk() == 200


@pytest.mark.parametrize("engine", ["sqlite", "postgres"], indirect=True)
def test_signing_out_ends_that_session_on_every_server_and_no_other(caller, desk):
    token = desk.create_token("Ravi", "auditor").token
    laptop, phone = Client(caller), Client(caller)
    for client in (laptop, phone):
        client.post("/sign-in", data={"token": token})
    copied = dict(laptop.cookies)
    assert Client(caller, cookies=copied).get("/inbox").status_code == 200
    laptop.submit("/sign-out")
    assert Client(caller, cookies=copied).get("/inbox").status_code == 401
    assert phone.get("/inbox").status_code == 200
    assert laptop.post("/sign-in", data={"token": token}).url.path == "/"
    assert [event.actor.name for event in desk.log(action="token.signed_out")] == ["Ravi"]
    desk.verify()


def test_signing_out_ends_the_session_of_the_link_too(client):
    copied = {"Cookie": f"{client.access.cookie}={client.cookies[client.access.cookie]}"}
    client.submit("/sign-out")
    assert client.get("/inbox", headers=copied).status_code == 401
    assert client.sign_in().get("/inbox").status_code == 200


def test_a_restore_does_not_bring_a_session_back(caller, desk, tmp_path):
    client = signed_in(caller, desk, "reviewer")
    copied = dict(client.cookies)
    desk.backup(tmp_path / "backup")
    client.submit("/sign-out")
    caller.store.close()
    Desk.restore(tmp_path / "backup")
    assert Client(caller, cookies=copied).get("/inbox").status_code == 401


def test_a_sign_out_that_cannot_be_saved_says_so_and_drops_the_cookie(caller, desk, monkeypatch):
    client = signed_in(caller, desk, "reviewer")
    monkeypatch.setattr(lock, "PATIENCE_SECONDS", 0)
    with caller.store.locked():
        page = client.submit("/sign-out")
    assert (page.status, dict(client.cookies)) == (503, {})
    assert "could not be saved" in page.text
