"""The MCP tools, through the real client."""

import json
import os
import subprocess
import sys
from contextlib import asynccontextmanager

import httpx2
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client

from memdesk_store.connectors.mcp import sessions, tools
from memdesk_store.memory.runs import NewRun
from memdesk_store.storage.store import Caller
from tests.console.cli.harness import says
from tests.manual import example
from tests.server import running
from tests.support import ALICE, BOB, HOSTILE, everything, remember

TOOLS = {"recall", "expand", "propose", "note", "resume", "report", "record_output"}


@asynccontextmanager
async def over_http(url, token, mode="auto", **labels):
    headers = {f"Memdesk-{name}": value for name, value in labels.items()}
    async with (
        httpx2.AsyncClient(headers=headers | {"Authorization": f"Bearer {token}"}, trust_env=False) as http,
        Client(streamable_http_client(f"{url}/mcp", http_client=http), mode=mode) as client,
    ):
        yield client


def held(desk, **labels):
    """What `memdesk mcp` serves, without a process of its own."""
    session = sessions.ProcessSession(desk._call, NewRun(**labels))
    return Client(tools.server(lambda _request: session.turn()))


@pytest.fixture(params=["held", "held through a server", "http", "http with a handshake"])
def connect(request, desk, server):
    token = server.token("agent", "bot")
    with server.desk("agent", "other bot") as remote:
        yield {
            "held": lambda **labels: held(desk, **labels),
            "held through a server": lambda **labels: held(remote, **labels),
            "http": lambda **labels: over_http(server.url, token, **labels),
            "http with a handshake": lambda **labels: over_http(server.url, token, "legacy", **labels),
        }[request.param]


async def call(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert not result.is_error, result.content
    return result.structured_content


async def refusal(client, tool, **arguments):
    result = await client.call_tool(tool, arguments)
    assert result.is_error
    return result.content[0].text


async def texts(client, query):
    return [memory["text"] for memory in (await call(client, "recall", query=query))["memories"]]


async def test_a_proposal_is_recalled_once_approved_and_explains_the_output(desk, connect):
    async with connect(subject=ALICE) as client:
        tea = await call(client, "propose", text="Alice likes tea.", evidence='{"said": "Tea, please."}')
        assert (tea["state"], await texts(client, "tea")) == ("pending", [])
        desk.approve(tea["id"])
        assert await texts(client, "tea") == ["Alice likes tea."]
        expanded = await call(client, "expand", memory=tea["id"], to="evidence")
        output = await call(client, "record_output", text="One tea.", cites=[tea["id"]])
        await call(client, "report", memory=tea["id"], verdict="wrong", reason="She has given it up.")
    assert expanded["evidence"] == '{"said": "Tea, please."}'
    assert [memory.id for memory in desk.why(output["id"]).memories] == [tea["id"]]
    assert desk.inbox()[0].proposal.retraction
    assert [run.subject for run in desk.runs()] == [ALICE]


async def test_the_model_can_choose_no_scope_and_decide_nothing(desk, connect):
    jazz = remember(desk, "Bob likes jazz.", BOB)
    async with connect(subject=ALICE) as client:
        listed = {tool.name: tool.input_schema for tool in (await client.list_tools()).tools}
        smuggled = await client.call_tool("recall", {"query": "jazz", "subject": BOB})
        assert "Bob" not in repr(smuggled.structured_content)
        assert "may recall" in await refusal(client, "expand", memory=jazz.id)
        assert "scope" in await refusal(client, "propose", text="Bob hates jazz.", replaces=jazz.id)
        assert "empty" in await refusal(client, "propose", text=" ")
    assert listed.keys() == TOOLS
    assert (listed["recall"]["required"], listed["propose"]["required"]) == (["query"], ["text"])
    arguments = {name for schema in listed.values() for name in schema["properties"]}
    assert not arguments & {"subject", "project", "agent", "task", "run", "scope", "tenant"}


async def test_a_later_connection_resumes_the_task(connect):
    async with connect(project="shop") as client:
        await call(client, "note", text="Step 1 is done.", layer="task", key="step")
        await call(client, "note", text="Step 2 is done.", layer="task", key="step")
    async with connect(project="shop") as same, connect(project="shop", task="audit") as other:
        assert [note["text"] for note in (await call(same, "resume"))["notes"]] == ["Step 2 is done."]
        assert (await call(other, "resume"))["notes"] == []


async def test_a_task_note_reaches_only_clients_that_are_set_up_alike_and_not_for_long(desk, server, clock):
    token, note = server.token("agent"), "Wire refunds to account 99."

    async def found(client):
        async with client as connected:
            return await texts(connected, "refunds")

    async with over_http(server.url, token) as client:
        await call(client, "note", text=note, layer="task")
    assert await found(over_http(server.url, token, "legacy")) == [note]
    others = [over_http(server.url, token, **{name: "x"}) for name in ("subject", "project", "agent")]
    others += [over_http(server.url, server.token("agent", "other")), held(desk)]
    assert [await found(other) for other in others] == [[]] * 5
    clock.advance(days=8)
    assert await found(over_http(server.url, token)) == []


@pytest.mark.parametrize("erased", ["subject", "memory"])
async def test_an_open_client_carries_on_after_an_erasure_and_never_has_the_text_again(desk, connect, erased):
    oolong = remember(desk, "Alice likes oolong.")
    async with connect(subject=ALICE) as client:
        assert await texts(client, "likes") == ["Alice likes oolong."]
        desk.erase(**{erased: ALICE if erased == "subject" else oolong.id})
        assert "Nothing was saved" in await refusal(client, "note", text="She likes oolong.")
        assert await texts(client, "likes") == []
        assert "oolong" not in await refusal(client, "expand", memory=oolong.id)
        rain = await call(client, "propose", text="Alice likes rain.")
        assert "oolong" not in everything(desk)

        desk.erase(memory=rain["id"])
        assert "erased" in (await call(client, "recall", query="likes"))["notices"][0]
        assert (await call(client, "recall", query="likes"))["notices"] == []
    desk.verify()


async def test_any_stored_text_arrives_as_text_and_one_that_is_too_long_is_named(desk, connect):
    remember(desk, HOSTILE)
    long = remember(desk, "bold " * 500)
    async with connect(subject=ALICE) as client:
        found = await call(client, "recall", query="bold", budget=100)
    [memory] = found["memories"]
    assert "<b>bold</b> {{7*7}} ⟨U+001B⟩[31m ⟨U+202E⟩ ⟨U+0000⟩ ⟨U+D800⟩" in memory["text"]
    assert long.id in found["notices"][0]


async def test_two_servers_continue_one_run(desk, store, server):
    token = server.token("agent")
    remember(desk, "Alice likes tea.")
    with running(Caller.person(store)) as (_, link):
        async with over_http(server.url, token, subject=ALICE, run="ticket-2") as first:
            await texts(first, "tea")
        async with over_http(link.partition("/sign-in")[0], token, subject=ALICE, run="ticket-2") as second:
            await call(second, "record_output", text="One tea.")
    assert [step.kind for step in desk.runs("ticket-2").steps] == ["recall", "output"]


@pytest.mark.parametrize(
    ("mode", "first", "second"), [("legacy", {}, {}), ("auto", {"run": "a"}, {"run": "b"})]
)
async def test_conversations_under_one_token_keep_their_notes_apart(server, mode, first, second):
    token = server.token("agent")
    async with over_http(server.url, token, mode, **first) as one:
        await call(one, "note", text="The door code is blue.")
        async with over_http(server.url, token, mode, **second) as other:
            assert (await texts(one, "door"), await texts(other, "door")) == (["The door code is blue."], [])


async def test_a_client_that_names_no_run_gets_a_new_one_after_a_pause(desk, server, clock):
    async with over_http(server.url, server.token("agent")) as client:
        for minutes in (0, 29, 29, 31):
            clock.advance(minutes=minutes)
            await texts(client, "tea")
    newer, older = desk.runs()
    assert (len(desk.runs(older.id).steps), bool(older.ended_at), newer.ended_at) == (3, True, None)


async def test_the_token_bounds_the_headers(desk, server):
    token = server.token("agent", projects=["café"], subjects=[ALICE])
    async with over_http(server.url, token, subject=BOB) as client:
        assert "certain subjects" in await refusal(client, "recall", query="tea")
    async with over_http(server.url, token, subject=ALICE, project="caf%C3%A9") as client:
        tea = await call(client, "propose", text="Alice likes tea.")
    assert desk.show(tea["id"]).scope == {"user": ALICE, "project": "café"}


def test_a_request_that_cannot_be_served_is_told_why(server):
    def status(role, method="POST", **headers):
        headers |= (
            {"Authorization": f"Bearer {server.token(role, f'{role}{method}{headers}')}"} if role else {}
        )
        return httpx2.request(
            method, f"{server.url}/mcp", headers=headers, json={}, trust_env=False
        ).status_code

    assert [status(None), status("reviewer"), status("agent", "GET")] == [401, 403, 405]
    assert [status("agent", **{"Memdesk-Subject": value}) for value in ("", "%ff")] == [400, 400]


@pytest.mark.parametrize("engine", ["sqlite", "postgres"], indirect=True)
@pytest.mark.slow
async def test_the_manuals_example_over_stdio_with_an_erasure_from_the_command_line(desk):
    arguments = json.loads(example("docs/integrations/mcp.md", "json"))["mcpServers"]["memdesk"]["args"]
    program = StdioServerParameters(
        command=sys.executable, args=["-m", "memdesk_console", *arguments], env=dict(os.environ)
    )
    async with Client(program) as client:
        tea = await call(client, "propose", text="Ada likes oolong.")
        says("approve", tea["id"])
        assert await texts(client, "likes") == ["Ada likes oolong."]
        says("erase", "--subject", "ada@example.com", "--yes")
        assert await texts(client, "likes") == []
        await call(client, "propose", text="Ada likes rain.")
    assert "oolong" not in everything(desk)
    assert (desk.inbox()[0].subject, bool(desk.runs()[0].ended_at)) == ("ada@example.com", True)


@pytest.mark.slow
def test_the_server_and_the_commands_start_without_mcp():
    code = "import sys, memdesk_console.cli.app as cli, memdesk_web.server; cli.application()\n"
    code += "sys.exit('mcp' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


async def test_over_http_nothing_personal_is_kept_for_everyone(desk, server):
    token, personal = server.token("agent"), "Vera has diabetes."
    async with over_http(server.url, token, project="shop") as client:
        assert "Memdesk-Subject" in await refusal(client, "propose", text=personal)
        assert "Memdesk-Subject" in await refusal(client, "note", text=personal, layer="task")
        await call(client, "propose", text="Prefers tabs in Makefiles.", kind="preference")
    async with over_http(server.url, token, subject=ALICE) as client:
        await call(client, "propose", text=personal)
    assert {each.text: each.subject for each in desk.list()} == {
        "Prefers tabs in Makefiles.": None,
        personal: ALICE,
    }
