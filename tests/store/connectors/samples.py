"""A small source in each format. All hold the fact that Ada prefers tea."""

import json
import sqlite3
import zipfile
from contextlib import closing

from tests.support import shared

ADA, TEA, AT = "ada@example.com", "Ada prefers tea.", "2026-03-01T09:00:00Z"
TRACE = "5b" * 16


def expected(tool):
    """A real tool's files, and what they are known to hold."""
    folder = shared(f"samples/{tool}")
    return folder, json.loads((folder / "expected.json").read_text(encoding="utf-8"))


def by_text(desk):
    return {memory.text: memory for memory in desk.list()}


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, dict | list):
        content = json.dumps(content, indent=1)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def write_tree(folder, files):
    for name, content in files.items():
        write(folder / name, content)
    return folder


def lines(*records):
    return "".join(json.dumps(record) + "\n" for record in records)


def write_database(path, **tables):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA journal_mode = WAL")
        for table, rows in tables.items():
            names = list(dict.fromkeys(name for row in rows for name in row))
            database.execute(f"CREATE TABLE {table} ({', '.join(names)})")
            insert = f"INSERT INTO {table} VALUES ({', '.join('?' * len(names))})"
            database.executemany(insert, [[row.get(name) for name in names] for row in rows])
    return path


def write_zip(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def span(number, attributes, *, root=False, trace=TRACE, **more):
    """Spans follow each other by their numbers, and the root covers them all."""
    start, end = (0, 99) if root else (2 * number, 2 * number + 1)
    return {
        "traceId": trace,
        "spanId": f"{number:016x}",
        "parentSpanId": "" if root else "f" * 16,
        "name": f"span {number}",
        "startTimeUnixNano": str((1772355600 + start) * 10**9),
        "endTimeUnixNano": str((1772355600 + end) * 10**9),
        "attributes": [
            {"key": key, "value": {"stringValue": value if isinstance(value, str) else json.dumps(value)}}
            for key, value in attributes.items()
        ],
    } | more


def request(*spans):
    resource = {"attributes": [{"key": "service.name", "value": {"stringValue": "cafe"}}]}
    return {"resourceSpans": [{"resource": resource, "scopeSpans": [{"spans": list(spans)}]}]}


def said(role, text):
    return [{"role": role, "parts": [{"type": "text", "content": text}]}]


def spans(trace=TRACE, user=ADA):
    operation = "gen_ai.operation.name"
    search = {
        operation: "search_memory",
        "gen_ai.memory.query.text": "drink",
        "gen_ai.memory.records": [{"id": "m1", "content": TEA, "score": 0.5}],
    }
    answer = {"gen_ai.output.messages": said("assistant", "One tea, coming up.")}
    store = {operation: "create_memory", "gen_ai.memory.records": [{"id": "m2", "content": "Ada came in."}]}
    agent = {operation: "invoke_agent", "gen_ai.input.messages": said("user", "The usual.")}
    return [
        span(1, search, trace=trace),
        span(2, {operation: "chat"} | answer, trace=trace),
        span(3, store, trace=trace),
        span(4, agent | answer | ({"user.id": user} if user else {}), root=True, trace=trace),
    ]


OPENMEMORY = {
    "user": {"id": "u-1", "user_id": ADA},
    "apps": [{"id": "a-1", "name": "cafe"}],
    "categories": [{"id": "c-1", "name": "food"}],
    "memories": [
        {
            "id": "1",
            "app_id": "a-1",
            "content": TEA,
            "state": "paused",
            "created_at": AT,
            "category_ids": ["c-1"],
        },
        {"id": "2", "app_id": "a-1", "content": "Ada liked gin.", "state": "deleted"},
    ],
}
AGENTMEMORY = {
    "version": "0.9",
    "exportedAt": AT,
    "sessions": [{"id": "s-1", "project": "cafe", "startedAt": AT}],
    "observations": {"s-1": [{"type": "command_run", "title": "Listed the menu", "timestamp": AT}]},
    "memories": [
        {"id": "1", "content": "Ada prefers cocoa.", "isLatest": False},
        {
            "id": "2",
            "parentId": "1",
            "content": TEA,
            "type": "preference",
            "isLatest": True,
            "createdAt": AT,
            "sessionIds": ["s-1"],
        },
        {"id": "3", "content": "Ada liked gin.", "isLatest": False},
    ],
    "proceduralMemories": [{"id": "4", "name": "Brewing", "steps": ["Boil", "Pour"]}],
}
AGENTCORE = {
    "memoryRecordSummaries": [
        {
            "memoryRecordId": "mem-1",
            "content": {"text": TEA},
            "namespaces": [f"/strategies/s/actors/{ADA}/sessions/s-1"],
            "createdAt": 1772355600.0,
            "metadata": {"shop": {"stringValue": "north"}},
        }
    ]
}
AGENR = [
    {
        "id": "1",
        "type": "preference",
        "subject": "drinks",
        "content": TEA,
        "importance": "7",
        "expiry": "permanent",
        "project": "cafe",
        "source_context": "Said so.",
        "created_at": AT,
    },
    {
        "id": "2",
        "subject": "drinks",
        "content": "Ada liked gin.",
        "importance": "1",
        "expiry": "permanent",
        "superseded_by": "1",
    },
]
ENGRAM = {
    "exported_at": AT,
    "sessions": [{"id": "s-1", "project": "cafe", "started_at": "2026-03-01 08:00:00"}],
    "observations": [
        {
            "id": 1,
            "session_id": "s-1",
            "title": "Drinks",
            "content": TEA,
            "project": "cafe",
            "created_at": "2026-03-01 09:00:00",
        },
        {"id": 2, "session_id": "s-1", "title": "Drinks", "content": "Ada liked gin.", "deleted_at": AT},
    ],
    "prompts": [{"id": 1, "session_id": "s-1", "content": "Remember my order.", "created_at": AT}],
}
MEM0 = {
    "results": [
        {"id": "1", "memory": TEA, "user_id": ADA, "run_id": "s-1", "agent_id": "cafe", "created_at": AT}
    ]
}
MCP = [
    {"type": "entity", "name": "Ada", "entityType": "person", "observations": [TEA]},
    {"type": "relation", "from": "Ada", "to": "Cafe", "relationType": "visits"},
]
ROLLOUT = [
    {"timestamp": AT, "type": "session_meta", "payload": {"id": "t-1", "cwd": "/cafe"}},
    {
        "timestamp": AT,
        "type": "response_item",
        "payload": {"type": "function_call", "name": "shell", "arguments": '{"command": ["ls", "-l"]}'},
    },
    {"timestamp": AT, "type": "event_msg", "payload": {"type": "agent_message", "message": TEA}},
]
SESSION = {
    "updated_at": AT,
    "rollout_id": "s-1",
    "input": [
        {"role": "user", "content": "Hello."},
        {"role": "assistant", "content": "Hi."},
        {"role": "user", "content": TEA},
    ],
    "generated_items": [
        {"type": "function_call", "name": "order", "arguments": '{"query": "tea"}'},
        {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": "Noted."}]},
    ],
}
TRANSCRIPT = {
    "type": "user",
    "sessionId": "s-1",
    "timestamp": AT,
    "message": {"content": [{"type": "text", "text": TEA}]},
}
EVEROS = f"""---
user_id: {ADA}
---
<!-- entry:af_1 -->
**owner_id**: {ADA}
**session_id**: s-1
**timestamp**: {AT}

### Fact
{TEA}
<!-- /entry:af_1 -->
"""
LETTA = {
    "agents": [{"name": "barista", "block_ids": ["block-0", "block-1"], "messages": []}],
    "blocks": [
        {"id": "block-0", "label": "human", "value": TEA},
        {"id": "block-1", "label": "todo", "value": ""},
    ],
}

# By format: a file's name, and its records or its text.
DOCUMENTS = {
    "jsonl": ("a.jsonl", [{"text": TEA, "subject": ADA, "run": "s-1", "created_at": AT, "confidence": 1}]),
    "json": ("a.json", {"memories": [{"id": 1, "text": TEA}]}),
    "csv": ("a.csv", f'text,subject,created_at\n"{TEA}",{ADA},{AT}\n'),
    "markdown": ("AGENTS.md", f"---\ntitle: Cafe\n---\n# Drinks\n\n- {TEA}\n"),
    "everos": ("facts.md", EVEROS),
    "letta": ("a.af", LETTA),
    "mem0": ("a.json", MEM0),
    "openmemory": ("a.json", OPENMEMORY),
    "mcp-memory": ("memory.json", MCP),
    "agentmemory": ("a.json", AGENTMEMORY),
    "agentcore": ("a.json", AGENTCORE),
    "agenr": ("a.json", AGENR),
    "engram": ("a.json", ENGRAM),
    "otlp": ("a.json", request(*spans())),
    "codex": ("a.jsonl", ROLLOUT),
    "openai-agents": ("a.jsonl", [SESSION]),
    "claude-code": ("a.jsonl", [TRANSCRIPT]),
}


def encoded(content):
    if isinstance(content, str):
        return content.encode()
    return (lines(*content) if isinstance(content, list) else json.dumps(content, indent=1)).encode()
