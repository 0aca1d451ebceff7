import os

import pytest

from memdesk_store.storage.host.unpacking import zstd
from tests.store.connectors import samples
from tests.store.connectors.samples import (
    AT,
    TEA,
    by_text,
    expected,
    lines,
    write,
    write_database,
    write_tree,
)

WRITER, READER = (f"0000000{digit}-0000-7000-8000-000000000000" for digit in "12")
HANDBOOK = f"""# Task Group: drinks

scope: the cafe

## Task 1: take an order

### rollout_summary_files

- rollout_summaries/order.md (cwd=/cafe, updated_at={AT}, thread_id={WRITER})

### keywords

- tea

## User preferences

- {TEA} [Task 1]
- Cups are warmed. [ad-hoc note]
"""
SUMMARY = {
    "memory_summary.md": "v1\n\n## General Tips\n\n- Ask twice.\n",
    "rollout_summaries/order.md": f"thread_id: {WRITER}\nupdated_at: {AT}\n\nAn order was taken.\n",
}
MEMORIES = SUMMARY | {
    "MEMORY.md": HANDBOOK,
    "raw_memories.md": f"# Raw\n\n## Thread `{WRITER}`\nupdated_at: {AT}\n\n---\na: b\n---\nTea again.\n",
    "skills/brew/SKILL.md": "---\nname: brew\n---\nBoil, then pour.\n",
    "extensions/ad_hoc/notes/2026-03-01T10-00-00-cups.md": "Warm the cups.\n",
}


def line(kind, **payload):
    return {"timestamp": AT, "type": kind, "payload": payload}


def cites(number, thread=WRITER):
    return {
        "entries": [{"path": "MEMORY.md", "lineStart": number, "lineEnd": number}],
        "rolloutIds": [thread],
    }


def old(citation):
    return [
        line("event_msg", type="user_message", message="The usual."),
        line("event_msg", type="agent_message", message="Tea.", memory_citation=citation),
    ]


def new(citation):
    asked = {"type": "UserMessage", "content": [{"type": "text", "text": "The usual."}]}
    reply = {
        "type": "AgentMessage",
        "content": [{"type": "Text", "text": "Tea."}],
        "memory_citation": citation,
    }
    return [line("event_msg", type="item_completed", item=item) for item in (asked, reply)]


def message(role, text):
    return line("response_item", type="message", role=role, content=[{"type": "text", "text": text}])


def home(folder, *events, memories=MEMORIES, name="memories", packed=False):
    write_tree(folder / name, memories)
    rollout = lines(
        line("session_meta", id=READER, cwd="/cafe"), line("turn_context", model="m-1"), *events
    ).encode()
    where = "archived_sessions/{}.zst" if packed else "sessions/2026/03/01/{}"
    write(
        folder / where.format(f"rollout-2026-03-01T09-00-00-{READER}.jsonl"),
        zstd.compress(rollout) if packed else rollout,
    )
    return folder


def influences(desk):
    found = desk.why(READER).memories
    return [(m.text, m.run, [e.kind for e in m.evidence if e.kind != "supports"]) for m in found]


@pytest.mark.parametrize("given", [".", "memories"])
def test_each_fact_note_and_record_of_a_thread_is_a_memory(desk, tmp_path, given):
    assert desk.import_(home(tmp_path) / given).format == "codex"
    assert {text: (memory.run, memory.source.line) for text, memory in by_text(desk).items()} == {
        TEA: (WRITER, 17),
        "Cups are warmed.": (None, 18),
        "Ask twice.": (None, 5),
        "Tea again.": (WRITER, 3),
        "An order was taken.": (WRITER, None),
        "Boil, then pour.": (None, None),
        "Warm the cups.": (None, None),
    }


@pytest.mark.parametrize("packed", [False, True])
@pytest.mark.parametrize("generation", [old, new])
def test_why_shows_what_a_reply_cited(desk, tmp_path, generation, packed):
    desk.import_(home(tmp_path, message("user", "<context>"), *generation(cites(17)), packed=packed))
    run = desk.runs(READER)
    assert (run.model, [(step.kind, step.text) for step in run.steps]) == (
        "m-1",
        [("message", "The usual."), ("output", "Tea.")],
    )
    assert influences(desk) == [(TEA, WRITER, ["cited"])]


@pytest.mark.parametrize("parsed", [cites(17), None])
def test_a_citation_block_counts_once_with_or_without_its_parsed_form(desk, tmp_path, parsed):
    block = "Tea.\n<oai-mem-citation>\n<citation_entries>\nMEMORY.md:17-17|note=[drink]\n</citation_entries>"
    desk.import_(home(tmp_path, *old(parsed), message("assistant", block)))
    assert (len(desk.runs(READER).steps), influences(desk)) == (2, [(TEA, WRITER, ["cited"])])


@pytest.mark.parametrize(("modified", "exact"), [(1e9, True), (2e9, False)])
def test_a_citation_is_exact_only_if_its_file_has_not_changed_since(desk, tmp_path, modified, exact):
    os.utime(home(tmp_path, *old(cites(17))) / "memories/MEMORY.md", (modified, modified))
    desk.import_(tmp_path)
    assert desk.why(READER).memories[0].evidence[0].exact == exact


def test_a_line_that_now_holds_another_threads_fact_is_not_blamed(desk, tmp_path):
    desk.import_(home(tmp_path, *old(cites(17, thread="another"))))
    assert influences(desk) == []


def test_the_second_layout_and_what_was_loaded_or_read(desk, tmp_path):
    read = {
        "type": "CommandExecution",
        "parsed_cmd": [{"type": "read", "path": "/h/.codex/memories_v2/rollout_summaries/order.md"}],
    }
    events = (
        message("developer", "MEMORY_SUMMARY\n- Ask twice."),
        line("event_msg", type="item_completed", item=read),
        *new(None),
    )
    assert desk.import_(home(tmp_path, *events, memories=SUMMARY, name="memories_v2")).new == 2
    assert sorted(influences(desk)) == [
        ("An order was taken.", WRITER, ["read"]),
        ("Ask twice.", None, ["loaded"]),
    ]


def test_a_rollout_that_is_compressed_later_is_the_same_run(desk, tmp_path):
    desk.import_(home(tmp_path, *old(None)))
    report = desk.import_(home(tmp_path, *old(None), packed=True))
    assert (report.runs, report.steps) == (0, 0)


def test_the_database_adds_only_what_the_files_lack(desk, tmp_path):
    rows = [
        {"thread_id": thread, "raw_memory": f"Of {thread}.", "source_updated_at": 1772355600}
        for thread in (WRITER, READER)
    ]
    write_database(home(tmp_path) / "memories_1.sqlite", stage1_outputs=rows)
    desk.import_(tmp_path)
    assert [(text, memory.run) for text, memory in by_text(desk).items() if text.startswith("Of")] == [
        (f"Of {READER}.", READER)
    ]


def test_the_codex_sample(desk):
    folder, known = expected("codex")
    known = known["invented-home"]
    assert desk.import_(folder / "invented-home").runs == known["rollouts"]
    [cited] = desk.why(known["fact_cited_by"][0]).memories
    assert (cited.text, cited.run) == (known["fact"], known["fact_origin_thread"])
    assert len(cited.evidence) == known["citations_after_deduplication"]
    steps = [step for run in desk.runs() for step in desk.runs(run.id).steps]
    assert sum(step.kind == "message" for step in steps) == known["typed_user_prompts"]
    report = desk.import_(folder / "record-catalogue.jsonl")
    assert (report.format, report.problems, report.steps > 5) == ("codex", [], True)


def test_the_agents_sdk_under_renamed_folders(desk, tmp_path):
    tree = {
        "runs/s-1.jsonl": lines(samples.SESSION),
        "brain/MEMORY.md": HANDBOOK.replace(f"thread_id={WRITER}", "rollout_id=s-1"),
        "brain/raw_memories/s-1.md": "rollout_id: s-1\n\nTea again.\n",
        "brain/raw_memories.md": "rollout_id: s-1\n\nTea again.\n",
        "brain/rollout_summaries/s-1_x.md": "session_id: box\nrollout_path: runs/s-1.jsonl\n\nAn order.\n",
    }
    assert desk.import_(write_tree(tmp_path, tree)).format == "openai-agents"
    run = desk.runs("s-1")
    assert (len(desk.runs()), sorted(memory.text for memory in run.wrote)) == (
        1,
        [TEA, "An order.", "Tea again."],
    )
    assert [(step.kind, step.text) for step in run.steps] == [
        ("message", TEA),
        ("tool_call", "tea"),
        ("output", "Noted."),
    ]


def test_the_agents_sdk_sample(desk):
    folder, known = expected("openai-agents")
    assert desk.import_(folder).runs == known["session_files"]
    for label, text in known["text_by_rollout_id"].items():
        assert {m.details.get("type") for m in desk.runs(label).wrote if text in m.text} >= {
            "raw memory",
            "rollout summary",
        }


def group(applies_to):
    return HANDBOOK.replace("scope: the cafe", f"scope: the cafe\napplies_to: {applies_to}; reuse_rule=here")


@pytest.mark.parametrize(
    ("stated", "project", "is_remarked"),
    [
        ("cwd=/work/cafe", "/work/cafe", False),
        ("cwd=`/work/the cafe/`", "/work/the cafe", False),
        (r"cwd=\\?\C:\Shops(2)\cafe", r"C:\Shops(2)\cafe", False),
        ("cwd=/work/cafe and /work/bar", "/work/cafe", True),
        ("cwd=global + /work/bar", "/work/bar", True),
        ("cwd=any drinks workflow", "/cafe", True),
    ],
)
def test_a_fact_is_bound_to_the_folder_that_its_group_applies_to(
    desk, tmp_path, stated, project, is_remarked
):
    report = desk.import_(home(tmp_path, memories=SUMMARY | {"MEMORY.md": group(stated)}), approve=True)
    found = by_text(desk)
    assert (found[TEA].scope, found["Ask twice."].scope) == ({"project": project}, {})
    assert found[TEA].details["applies_to"] == f"{stated}; reuse_rule=here"
    assert any(project in remark for remark in report.remarks) == is_remarked
    assert "project" in found["Cups are warmed."].scope


def test_a_threads_records_are_bound_to_its_folder(desk, tmp_path):
    memories = {
        name: text.replace("updated_at:", "cwd: /bar\nupdated_at:") for name, text in MEMORIES.items()
    }
    desk.import_(home(tmp_path, memories=memories))
    found = by_text(desk)
    assert found["Tea again."].scope == found["An order was taken."].scope == {"project": "/bar"}


def test_a_character_that_is_cut_short_costs_nothing_and_is_named(desk, tmp_path):
    cut = HANDBOOK.encode().replace(b"Cups", "杯子和".encode() + "碟".encode()[:2])
    write(home(tmp_path) / "memories/MEMORY.md", cut)
    report = desk.import_(tmp_path)
    assert {TEA, "杯子和\ufffd are warmed."} <= by_text(desk).keys()
    assert (report.failed, ["line 18" in remark for remark in report.remarks]) == (0, [True])


@pytest.mark.parametrize(
    "turn",
    [
        [message("user", "The usual."), message("assistant", "Tea.")],
        [message("user", "The usual."), *old(None)],
        [old(None)[0], message("user", "The usual."), old(None)[1]],
    ],
    ids=["no event", "event after", "event before"],
)
def test_a_prompt_is_kept_once_whether_or_not_an_event_repeats_it(desk, tmp_path, turn):
    desk.import_(home(tmp_path, message("user", "<environment_context>"), *turn, *turn))
    assert [step.text for step in desk.runs(READER).steps] == ["The usual.", "Tea."] * 2


def test_a_prompt_that_starts_with_markup_is_not_taken_for_codexs_own(desk, tmp_path):
    desk.import_(home(tmp_path, message("user", "<div> is unclosed.")))
    assert [step.text for step in desk.runs(READER).steps] == ["<div> is unclosed."]
