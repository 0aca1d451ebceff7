import importlib
import re

import pytest

import memdesk
from memdesk import ConflictError, Desk, InputError, NotFoundError, RefusedError
from memdesk_store.service.api.routes import ROUTES
from tests.support import ALICE, BOB, ROOT, everything, propose, remember, sql
from tests.web.api.examples import arguments, furnish

MAY = {
    None: set(),
    "agent": {None, "agent"},
    "auditor": {None, "auditor"},
    "reviewer": {None, "auditor", "reviewer"},
    "admin": {None, "agent", "auditor", "reviewer", "admin"},
}


@pytest.mark.parametrize("role", MAY)
@pytest.mark.slow
def test_every_route_against_every_role(server, desk, http, receiver, model, role):
    token = server.token(role or "agent", "walker")
    records = furnish(desk, Desk(server.url, token=token) if role == "agent" else desk, receiver)
    client, wrong = http(role, token), {}
    # After these, the others would be refused for another reason.
    last = ("/turns/{run}/end", "/runs/{run}/end", "/do-not-remember", "/erasures")
    for route in sorted(
        ROUTES.values(), key=lambda route: last.index(route.path) if route.path in last else -1
    ):
        given, before = arguments(route, records), desk.pulse().events
        path = route.path.format_map({name: given.pop(name) for name in route.in_path})
        sent = {"params": given} if route.method == "GET" else {"json": given}
        status = client.request(route.method, path, **sent).status_code
        if route.role in MAY[role]:
            is_right = status not in (401, 403) and status < 500
        else:
            is_right = status == (403 if role else 401) and desk.pulse().events == before
        if not is_right or (role == "auditor" and desk.pulse().events != before):
            wrong[route.name] = status
    assert wrong == {}


def test_every_operation_that_the_desk_calls_has_a_route():
    called = set()
    for path in (ROOT / "sdk/memdesk").rglob("*.py"):
        name = ".".join(path.relative_to(ROOT / "sdk").with_suffix("").parts).removesuffix(".__init__")
        for dotted in re.findall(r"\._(?:call|transport)\(\s*([\w.]+)", path.read_text()):
            called.add(eval(dotted, vars(importlib.import_module(name))))
    assert len(called) > 50
    assert [operation.__qualname__ for operation in called - ROUTES.keys()] == []


def test_an_agent_can_neither_approve_nor_read_nor_write_to_anothers_run(server):
    mine, theirs = server.desk("agent", "one"), server.desk("agent", "two")
    run = theirs.run("ticket-1", subject=ALICE)
    waiting = run.propose("Likes tea")
    for attempt in (
        lambda: theirs.approve(waiting.ref),
        lambda: mine.show(waiting.id),
        lambda: mine.continue_run(run.id),
        lambda: mine.run(parent=run.id),
    ):
        with pytest.raises(RefusedError):
            attempt()
    with mine.run("ticket-2", subject=ALICE) as other:
        assert list(other.recall("tea")) == []
        assert "Likes tea" not in repr(other.propose("Likes no tea"))


def test_an_agents_token_works_only_within_its_bounds(server, desk):
    remember(desk, "Likes tea", ALICE)
    desk.alias(ALICE, "ally")
    bot = server.desk("agent", "bot", agents=["support"], projects=["shop"], subjects=[ALICE])
    for labels in (
        {"subject": BOB},
        {},
        {"subject": ALICE, "project": "bank"},
        {"subject": ALICE, "agent": "x"},
    ):
        with pytest.raises(RefusedError, match="only for"):
            bot.run(**labels)
    with bot.run(subject="ally") as run:
        assert [hit.text for hit in run.recall("tea")] == ["Likes tea"]
        for wider in ({"subject": BOB}, {"subject": None}, {"scope": ["user"]}, {"scope": ["project"]}):
            with pytest.raises(RefusedError):
                run.propose("Likes jazz", **wider)
        run.propose("Likes rain")
    [memory] = desk.inbox()
    assert (memory.scope, memory.agent, memory.author.name) == (
        {"user": ALICE, "project": "shop"},
        "support",
        "bot",
    )
    assert BOB not in everything(desk)


def test_events_name_the_holder_of_the_token(server, desk):
    with server.desk("agent", "bot").run("ticket-1", agent="support") as run:
        memory = run.propose("Likes tea")
    server.desk("reviewer", "Ravi").approve(memory.ref)
    assert [(event.actor.kind, event.actor.name) for event in desk.show(memory.id).events] == [
        ("agent", "bot"),
        ("person", "Ravi"),
    ]


def test_a_token_is_stored_as_a_hash_and_ends_when_it_expires_or_is_revoked(server, desk, clock, home):
    short, long = desk.create_token("short", "auditor", expires_at="1h"), desk.create_token("long", "auditor")
    stored = b"".join(path.read_bytes() for path in home.rglob("*") if path.is_file())
    assert short.token[-32:].encode() not in stored
    with pytest.raises(ConflictError, match="named 'long'"):
        desk.create_token("long", "admin")
    with pytest.raises(InputError, match="Only an agent's"):
        desk.create_token("bounded", "reviewer", projects=["shop"])
    assert Desk(server.url, token=short.token).whoami().role == "auditor"

    clock.advance(hours=2)
    desk.revoke_token("long")
    for ended in (short.token, long.token, long.token[:-1] + "x"):
        with pytest.raises(RefusedError, match="expired or revoked"):
            Desk(server.url, token=ended).inbox()
    assert [token.active for token in desk.tokens()] == [False, False]


def test_a_role_raised_with_sql_is_caught(desk, home):
    desk.create_token("bot", "agent")
    sql(home, "UPDATE tokens SET role = 'admin'")
    with pytest.raises(memdesk.VerificationError, match="tokens"):
        desk.verify()


def test_tenants_see_nothing_of_each_other(server):
    ours, theirs = server.desk("admin", tenant="ours"), server.desk("admin", tenant="theirs")
    memory = propose(ours, "Likes tea", idempotency_key="same")
    for attempt in (theirs.show, theirs.approve, theirs.impact, lambda _: theirs.erase(subject=ALICE)):
        with pytest.raises(NotFoundError):
            attempt(memory.id)
    with pytest.raises(NotFoundError):
        theirs.revoke_token(ours.tokens()[0].id)
    assert (theirs.list(), theirs.search("tea"), theirs.runs(), theirs.pulse().pending) == ([], [], [], 0)
    assert [event.action for event in theirs.log()] == ["token.created"]
    assert propose(theirs, "Likes jazz", idempotency_key="same").id != memory.id


def test_a_read_only_desk_refuses_every_write(server, store, desk):
    memory = propose(desk, "Likes tea")
    for reader in (Desk(store, read_only=True), Desk(server.url, token=server.token(), read_only=True)):
        assert (reader.whoami().role, reader.show(memory.id).text) == ("auditor", "Likes tea")
        for write in (reader.approve, lambda _, reader=reader: reader.run()):
            with pytest.raises(RefusedError):
                write(memory.ref)
    with pytest.raises(RefusedError):  # and it makes no auditor of an agent
        Desk(server.url, token=server.token("agent"), read_only=True).inbox()
