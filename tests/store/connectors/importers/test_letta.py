import json

import pytest

from tests.store.connectors.samples import ADA, AT, LETTA, TEA, by_text, write


def call(name, **arguments):
    return {"function": {"name": name, "arguments": json.dumps(arguments)}}


def said(role, text, *calls):
    return {"role": role, "content": [{"type": "text", "text": text}], "tool_calls": calls, "created_at": AT}


@pytest.mark.parametrize("saved", [LETTA, json.dumps(json.dumps(LETTA))], ids=["plain", "quoted"])
def test_a_block_is_a_memory_that_only_its_agent_recalls(desk, tmp_path, saved):
    report = desk.import_(write(tmp_path / "cafe.af", saved), approve=True)
    [memory] = desk.list()
    assert (memory.text, memory.details["title"], memory.scope) == (TEA, "human", {"agent": "barista"})
    assert any("--subject" in remark for remark in report.remarks)


def test_a_subject_binds_the_blocks_and_an_export_that_renumbers_them_adds_versions(desk, tmp_path):
    report = desk.import_(write(tmp_path / "cafe.af", LETTA), subject=ADA)
    assert not any("--subject" in remark for remark in report.remarks)
    later = json.dumps(LETTA).replace("block-0", "block-7").replace(TEA, "Ada prefers cocoa.")
    assert desk.import_(write(tmp_path / "cafe.af", later), subject=ADA).changed == 1
    assert by_text(desk)["Ada prefers cocoa."].scope == {"user": ADA}


def test_the_first_layout_with_its_identity_and_its_messages(desk, tmp_path):
    agent = {
        "agent_type": "memgpt_agent",
        "name": "barista",
        "identities": [{"identity_type": "user", "identifier_key": ADA}],
        "core_memory": [
            {"label": "human", "value": TEA},
            {"label": "old", "value": "Gin.", "is_deleted": True},
        ],
        "messages": [
            said("system", "You serve drinks."),
            said("user", json.dumps({"type": "heartbeat"})),
            said("user", json.dumps({"type": "user_message", "message": "The usual."})),
            said(
                "assistant", "A thought.", call("search", query="drink"), call("send_message", message="Tea.")
            ),
        ],
    }
    assert desk.import_(write(tmp_path / "cafe.json", agent)).deleted == 1
    assert [(memory.text, memory.subject) for memory in desk.list()] == [(TEA, ADA)]
    assert [(step.kind, step.text) for step in desk.runs("barista").steps] == [
        ("message", "The usual."),
        ("tool_call", "drink"),
        ("output", "Tea."),
    ]
