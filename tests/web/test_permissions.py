"""A page offers a role what it may do, and no form lets it do more."""

import re

import pytest

from memdesk import Desk
from memdesk_console.demo import demo_store
from memdesk_store.storage.store import Caller
from memdesk_web.pages import ROUTERS
from tests.support import ALICE, propose
from tests.web.client import Client, crawl

# The least role that each form needs.
NEEDS = {
    "auditor": [
        *(
            "/why",
            "/playground",
            "/subjects",
            "/receipts",
            "/receipts/check",
            "/receipts/{receipt}/printable",
        ),
        *(
            "/log/verify",
            "/report/check",
            "/erase/preview",
            "/erase/review",
            "/subjects/{record}/merge/preview",
        ),
    ],
    "admin": [
        *("/erase/confirm", "/holds", "/holds/{hold}/release", "/do-not-remember", "/export", "/policy"),
        *("/subjects/{record}/export", "/subjects/{record}/alias", "/subjects/{record}/remember"),
        *("/subjects/{record}/unalias", "/subjects/{record}/merge"),
        *("/requests", "/requests/{request}/withdraw"),
        *("/upkeep/sweep", "/tokens", "/tokens/{token}/revoke"),
        *("/notifications", "/notifications/{channel}/test", "/notifications/{channel}/remove"),
    ],
}
ROLES = ("auditor", "reviewer", "admin")
POSTS = [route.path for router in ROUTERS for route in router.routes if "POST" in route.methods]


def needs(path):
    return next((role for role, paths in NEEDS.items() if path in paths), "reviewer")


def signed_in(store, role):
    client = Client(Caller.person(store))
    client.post("/sign-in", data={"token": Desk(store).create_token(role, role).token})
    return client


@pytest.mark.parametrize("role", ROLES)
@pytest.mark.slow
def test_every_link_opens_and_every_form_is_one_that_the_role_may_send(role):
    with demo_store() as store:
        offered = {action for page in crawl(signed_in(store, role)).values() for action in page.actions}
    routes = {
        path for path in POSTS for action in offered if re.fullmatch(re.sub(r"{\w+}", "[^/]+", path), action)
    }
    dry_runs = {"/policy", "/upkeep/sweep"}
    assert max((needs(path) for path in routes - dry_runs), key=ROLES.index) == role


@pytest.mark.parametrize("role", ROLES[:2])
def test_a_form_beyond_the_role_is_refused_and_changes_nothing(desk, store, role):
    memory, client = propose(desk, "Alice likes tea."), signed_in(store, role)
    preview, events = desk.erase(subject=ALICE, dry_run=True), desk.pulse().events
    fields = {"kind": "subject", "name": ALICE, "typed": ALICE, "token": preview.confirm, "role": "admin"}
    fields |= {
        "decision": "reject",
        "refs": memory.ref,
        "format": "json",
        "to": "1",
        "choice": "approved",
        "into": memory.ref,
        "rule": "any",
        "reason": "Any.",
    }
    fields |= {"text": "# Any"} | dict.fromkeys(("on", "keep", "apply", "for_good", "for_real"), "true")
    for path in POSTS:
        if ROLES.index(needs(path)) > ROLES.index(role):
            address = re.sub(r"{\w+}", memory.id, path.replace("{ref}", memory.ref))
            if path == "/import":
                answer = client.upload(address, "a.jsonl", b'{"text": "Any"}', for_real="true")
            else:
                answer = client.submit(address, fields | ({"kind": ""} if path.endswith("/edit") else {}))
            assert answer.status == 403, path
    assert desk.pulse().events == events
