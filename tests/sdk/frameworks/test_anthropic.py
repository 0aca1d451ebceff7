import asyncio
import json
import random
from functools import partial

import anthropic
import httpx2
import pytest
from anthropic.lib.tools import ToolError
from anthropic.tools.memory import BetaLocalFilesystemMemoryTool

from memdesk import AsyncDesk
from memdesk.anthropic import AsyncMemdeskMemoryTool, MemdeskMemoryTool
from tests.support import ALICE, APPROVE_ALL, BOB

SEAT, FILE = "Alice prefers window seats.", "/memories/seat.md"
CREATE, VIEW = {"command": "create", "path": FILE, "file_text": SEAT}, {"command": "view", "path": FILE}


def answering(*script, sent=None):
    """HTTP answers for a real client: a text, or a use of the memory tool."""
    items = iter(script)

    def respond(request):
        item = next(items)
        (sent if sent is not None else []).append(json.loads(request.content))
        use = {"type": "tool_use", "id": "use", "name": "memory", "input": item}
        block, stop = (
            ({"type": "text", "text": item}, "end_turn") if isinstance(item, str) else (use, "tool_use")
        )
        message = {"id": "m", "type": "message", "role": "assistant", "model": "m", "usage": {}}
        return httpx2.Response(200, json=message | {"content": [block], "stop_reason": stop})

    return httpx2.MockTransport(respond)


def tool_in(desk, label, subject=ALICE, **options):
    return MemdeskMemoryTool(desk.run(label, subject=subject), **options)


def listed(tool, path="/memories"):
    return [line.split("\t")[1] for line in tool.call({"command": "view", "path": path}).split("\n")[2:]]


def test_the_manuals_example_runs(run_example, monkeypatch):
    http = httpx2.Client(transport=answering(CREATE, "Booked.", VIEW, "By the window."))
    monkeypatch.setattr(
        anthropic, "Anthropic", partial(anthropic.Anthropic, api_key="none", http_client=http)
    )
    run_example("docs/integrations/anthropic.md")


async def test_the_async_runner_gets_results_and_errors_and_why_explains_its_answer(desk, agents_desk):
    sent = []
    http = httpx2.AsyncClient(transport=answering(VIEW, CREATE, VIEW, "A window seat.", sent=sent))
    client = anthropic.AsyncAnthropic(api_key="none", http_client=http)
    memory = AsyncMemdeskMemoryTool(agents_desk.run("t", subject=ALICE))
    asked = {"role": "user", "content": [{"type": "text", "text": "Window, please"}]}
    await memory.record(asked)
    async for message in client.beta.messages.tool_runner(
        model="m", max_tokens=9, messages=[asked], tools=[memory]
    ):
        await memory.record(message)

    missing, created, viewed = (request["messages"][-1]["content"][0] for request in sent[1:])
    assert (missing["is_error"], "waits for review" in created["content"]) == (True, True)
    assert viewed["content"].endswith(f"     1\t{SEAT}")
    assert [(cause.text, cause.state) for cause in desk.why("t").memories] == [(SEAT, "pending")]
    assert desk.runs("t").steps[0].text == "Window, please"


def test_other_conversations_see_a_change_once_it_is_approved(desk, agents_desk):
    monday, tuesday = tool_in(agents_desk, "monday"), tool_in(agents_desk, "tuesday")
    monday.call(CREATE)
    monday.call({"command": "insert", "path": FILE, "insert_line": 1, "insert_text": "And tea."})
    assert (listed(monday), listed(tuesday)) == ([FILE], [])
    [card] = desk.inbox()
    assert card.text == f"{SEAT}\nAnd tea.\n"
    desk.approve(card.ref)
    assert (listed(tuesday), listed(tool_in(agents_desk, "monday", BOB))) == ([FILE], [])

    monday.call({"command": "rename", "old_path": FILE, "new_path": "/memories/a/b/c.md"})
    assert (listed(monday), listed(tuesday)) == (["/memories/a/", "/memories/a/b/"], [FILE])
    for waiting in desk.inbox():
        desk.approve(waiting.ref)
    assert listed(tuesday, "/memories/a/") == ["/memories/a/b/", "/memories/a/b/c.md"]
    assert [derived.key for derived in desk.impact(card.id).derived] == ["files: /memories/a/b/c.md"]
    tuesday.clear_all_memory()
    assert (listed(tuesday), len(listed(monday))) == ([], 2)


def test_task_files_need_no_review_and_a_rules_rejection_is_told(desk):
    assert tool_in(desk, "job", layer="task").call(CREATE) == f"Created {FILE}."
    assert [listed(tool_in(desk, label, layer="task")) for label in ("job", "other")] == [[FILE], []]
    desk.apply_policy('[[rule]]\nname = "no"\naction = "reject"')
    with pytest.raises(ToolError, match="not saved"):
        tool_in(desk, "job").call(CREATE)


def test_random_commands_leave_the_files_that_anthropics_own_backend_leaves(desk, tmp_path):
    desk.apply_policy(APPROVE_ALL)
    ours, theirs, chance = tool_in(desk, "t"), BetaLocalFilesystemMemoryTool(str(tmp_path)), random.Random(1)
    files, worked = [f"/memories/{name}" for name in ("a.md", "b.md", "d/e.md")], set()

    def outcome(tool, command):
        try:
            told = tool.call(command)
        except ToolError:
            return None
        return told.partition("\n")[2] if command["command"] == "view" else True

    for _ in range(120):
        path, text = chance.choice(files), chance.choice(["", "tea\n", "one\r\ntwo\n\n茶", " "])
        command = chance.choice(
            [
                *[{"command": "create", "path": path, "file_text": text}] * 2,
                {
                    "command": "str_replace",
                    "path": path,
                    "old_str": chance.choice(["t", "\n"]),
                    "new_str": text,
                },
                {
                    "command": "insert",
                    "path": path,
                    "insert_line": chance.randrange(-1, 3),
                    "insert_text": text,
                },
                {
                    "command": "rename",
                    "old_path": path,
                    "new_path": chance.choice([f for f in files if f != path]),
                },
                {"command": "delete", "path": path},
                {
                    "command": "view",
                    "path": path,
                    "view_range": [chance.randrange(3), chance.choice([2, -1])],
                },
            ]
        )
        for each in (command, {"command": "view", "path": path}):
            expected = outcome(theirs, each)
            assert outcome(ours, each) == expected, command
            worked |= {each["command"]} if expected else set()
    assert len(worked) == 6


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (CREATE | {"path": "/memories/../notes.md"}, "must be in /memories"),
        (CREATE | {"path": "/memories-2/a.md"}, "must be in /memories"),
        (CREATE | {"path": "/memories/a\nb"}, "cannot be shown"),
        (CREATE | {"path": "/memories//./seat.md"}, "exists already"),
        (CREATE | {"path": FILE + "/below"}, "not a folder"),
        (CREATE | {"path": "/memories/big", "file_text": "x" * 100_001}, "the limit is 100,000"),
        (VIEW | {"view_range": [3]}, "a first and a last line"),
        ({"command": "delete", "path": "/memories/"}, "itself cannot be"),
        ({"command": "create", "path": "/memories/a"}, "file_text: Field required"),
        ({"command": "approve", "path": FILE}, "not a command"),
        ("view", "not a command"),
    ],
)
def test_a_bad_command_is_explained_to_the_model_and_changes_nothing(desk, command, cause):
    tool = tool_in(desk, "t")
    tool.call(CREATE)
    with pytest.raises(ToolError, match=cause):
        tool.call(command)
    assert [(memory.text, memory.version) for memory in desk.inbox()] == [(SEAT, 1)]


def test_a_replacement_without_a_new_text_deletes(desk):
    tool = tool_in(desk, "t")
    tool.call(CREATE)
    tool.call({"command": "str_replace", "path": FILE, "old_str": " window"})
    assert [memory.text for memory in desk.inbox()] == ["Alice prefers seats."]


async def test_edits_that_are_made_side_by_side_are_all_kept(desk, store):
    async with AsyncDesk(store) as awaited, awaited.run("t", subject=ALICE) as run:
        tool = AsyncMemdeskMemoryTool(run)
        await tool.call(CREATE)
        insert = {"command": "insert", "path": FILE, "insert_line": 0}
        await asyncio.gather(*(tool.call(insert | {"insert_text": text}) for text in "abc"))
    assert [memory.text for memory in desk.inbox()] == [f"c\nb\na\n{SEAT}\n"]


def test_without_a_subject_no_file_gains_anything_personal(desk):
    tool, personal = tool_in(desk, "monday", subject=None), "Vera has diabetes."
    tool.call(CREATE | {"file_text": "Run make test first."})
    with pytest.raises(ToolError, match="recalled for everyone"):
        tool.call({"command": "insert", "path": FILE, "insert_line": 1, "insert_text": personal})
    assert [each.text for each in desk.inbox()] == ["Run make test first."]
    assert "Created" in tool_in(desk, "tuesday").call(CREATE | {"path": "/memories/a", "file_text": personal})
