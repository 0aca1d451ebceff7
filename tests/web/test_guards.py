import re

import pytest

from memdesk_store.core.errors import StorageError
from memdesk_store.service import health
from memdesk_store.tracing import run_search
from memdesk_web.app import ROUTERS
from memdesk_web.guards import MAX_BODY
from tests.support import NO_SUCH_MEMORY, propose
from tests.web.client import FRAGMENT, Client

ROUTES = [
    (method, re.sub(r"\{\w+\}", f"{NO_SUCH_MEMORY}@1", route.path))
    for router in ROUTERS
    for route in router.routes
    for method in route.methods
]


def test_every_route_needs_the_cookie(caller):
    stranger = Client(caller)
    stranger.cookies.set(stranger.access.cookie, stranger.access.link_secret)
    form = {"csrf": stranger.csrf}
    assert {stranger.request(method, path, data=form).status_code for method, path in ROUTES} == {401}


@pytest.mark.parametrize("token", [{"other": "field"}, {"csrf": "wrong"}, {"csrf": "é"}])
def test_every_post_needs_the_csrf_token(client, token):
    assert {client.post(path, data=token).status_code for method, path in ROUTES if method == "POST"} == {403}


def test_the_link_is_exchanged_for_a_cookie_that_scripts_cannot_read(caller):
    client = Client(caller, port=8123)
    response = client.get(client.access.sign_in_path + "&next=//example.com", follow_redirects=False)
    cookie = response.headers["set-cookie"]
    assert (response.status_code, response.headers["location"]) == (303, "/")
    assert cookie.startswith("memdesk-8123=")
    assert "HttpOnly" in cookie
    assert "SameSite=lax" in cookie
    assert client.access.link_secret not in cookie


def test_the_link_of_an_earlier_server_shows_nothing_of_the_store(caller, desk):
    propose(desk, "Alice likes tea.")
    page = Client(caller).open(Client(caller).access.sign_in_path)
    assert page.status == 401
    assert "not valid" in page.text
    assert "Inbox" not in page.text
    assert "set-cookie" not in page.response.headers


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:9", 200), ("example.com", 400), ("localhost.example.com", 400), ("127.0.0.1:1@a.test", 400)],
)
def test_only_loopback_names_are_answered(client, host, status):
    cookie = f"{client.access.cookie}={client.access.session}"
    assert client.get("/inbox", headers={"Host": host, "Cookie": cookie}).status_code == status


def test_pages_and_refusals_carry_the_strict_headers(caller, client):
    for response in (client.get("/inbox"), client.get("/nowhere"), Client(caller).get("/inbox")):
        assert response.headers["cache-control"] == "no-store"
        assert "default-src 'none'" in response.headers["content-security-policy"]
        assert "unsafe" not in response.headers["content-security-policy"]


def test_an_upload_is_refused_before_it_can_be_spooled(client):
    response = client.post("/erase/preview", data={"csrf": client.csrf}, files={"file": b"text"})
    assert response.status_code == 415


def test_an_oversized_body_is_refused_with_or_without_a_stated_length(client):
    body, headers = b"name=" + b"x" * MAX_BODY, {"Content-Type": "application/x-www-form-urlencoded"}
    for content in (body, iter([body])):
        assert client.post("/erase/preview", content=content, headers=headers).status_code == 413


def test_a_form_cannot_choose_where_it_redirects(client, desk):
    memory = propose(desk, "Alice likes tea.")
    page = client.submit(f"/memories/{memory.ref}/approve", {"origin": "//example.com"})
    assert page.status == 400
    assert desk.show(memory.id).state == "pending"


@pytest.mark.parametrize("path", ["/docs", "/redoc", "/openapi.json", "/static/site/%2e%2e/__init__.py"])
def test_nothing_but_the_site_is_served(client, path):
    assert client.get(path).status_code == 404


def test_a_refused_fragment_is_shown_beside_the_form_not_in_its_place(client):
    page = client.submit(f"/memories/{NO_SUCH_MEMORY}@1/edit", {"csrf": "stale"}, FRAGMENT)
    assert page.response.headers["hx-retarget"] == "#alerts"
    assert "<html" not in page.html


def test_a_broken_store_shows_as_an_error_not_as_an_empty_one(client, monkeypatch):
    def fail(caller):
        raise StorageError("Cannot use the database.")

    monkeypatch.setattr(health, "queue_stats", fail)
    page = client.open("/inbox")
    assert page.status == 503
    assert "Cannot use the database." in page.text


def test_a_fault_shows_a_page_without_its_details(caller, monkeypatch):
    monkeypatch.delattr(run_search, "search")
    page = Client(caller, raise_server_exceptions=False).sign_in().open("/runs")
    assert page.status == 500
    assert "run_search" not in page.text
    assert page.response.headers["cache-control"] == "no-store"
