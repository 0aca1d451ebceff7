"""A link leads to its page, even if its reader must sign in first."""

import pytest

from memdesk_web.settings import Settings
from tests.web.client import Client, Page

pytestmark = pytest.mark.sqlite


@pytest.fixture
def token(desk):
    return desk.create_token("bo", "reviewer").token


@pytest.mark.parametrize("prefix", ["", "/memdesk"])
def test_a_link_outlasts_signing_in_and_a_mistyped_token(caller, token, prefix):
    client = Client(caller, settings=Settings(url=f"http://127.0.0.1:8000{prefix}"))
    wanted = f"{prefix}/memories?q=th%C3%A9+%26+%3F&state=active"
    page = client.open(wanted)
    for typed in ("mdk_wrong", token):
        assert page.status == 401
        page = Page(client.post(page.form("/sign-in")[0], data={"token": typed}))
    assert (page.status, page.response.url.raw_path.decode()) == (200, wanted)


def test_a_form_that_was_sent_while_signed_out_is_not_opened_as_a_page(caller):
    assert Client(caller).submit("/policy/revoke").form("/sign-in")[0] == "/sign-in"


def test_signing_in_never_leads_off_the_site(caller, token):
    client = Client(caller, follow_redirects=False)
    for given, path in {
        "": "/",
        "//example.com/a": "/example.com/a",
        "https://example.com": "/https%3A/example.com",
        "/\\example.com": "/%5Cexample.com",
        "/../inbox?a=\r\n": "/inbox?a=%0D%0A",
    }.items():
        answer = client.post("/sign-in", params={"next": given}, data={"token": token})
        assert answer.headers["location"] == path
