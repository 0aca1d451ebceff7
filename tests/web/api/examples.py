"""A request that is in order, for every route."""

import base64

from tests.support import ALICE, BOB, propose, remember

# Each of these is optional by its type.
_OF_MEM0 = {
    "/mem0/add": ["user_id", "infer"],
    "/mem0/search": ["filters"],
    "/mem0/get-all": ["filters"],
    "/mem0/update": ["text"],
    "/mem0/delete-all": ["user_id"],
}


def furnish(desk, agent, receiver):
    """Records for the requests to be about. `agent` is a Desk whose run they use."""
    desk.apply_policy('[[rule]]\nname = "tea"\naction = "approve"\nkind = "lesson"\nsample = 0')
    remember(desk, "Likes jazz", "gone@example.com")
    memory = remember(desk, "Likes tea")
    desk.alias(ALICE, "customer-7")
    run = agent.run("ticket-1", subject=ALICE)
    run.recall("tea")
    return {
        "memory": memory.id,
        "run": run.id,
        "output": run.output("Here is your tea.").id,
        "other": propose(desk, "Likes cycling", BOB).ref,
        "receipt": desk.erase(subject="gone@example.com").id,
        "request": desk.open_request(BOB).id,
        "hold": desk.hold(subject=BOB, reason="An audit").id,
        "token": desk.create_token("spare", "auditor").id,
        "channel": desk.add_channel("hook", receiver.url).id,
        "url": f"{receiver.url}/another",
    }


def arguments(route, records):
    """A value for each argument that the route needs."""
    target = {"kind": "subject", "id": ALICE}
    values = records | {
        "first": records["run"],
        "second": records["run"],
        "memories": [records["memory"] + "@1", *([] if route.role == "agent" else [records["other"]])],
        "text": "" if route.path == "/policy" else "Likes green tea",
        "query": "tea",
        "memory_id": records["memory"],
        "user_id": ALICE,
        "filters": {"user_id": ALICE},
        "infer": False,
        "message": "Some tea, please",
        "name": "notes.jsonl",
        "content": base64.b64encode(b'{"text": "Likes rain"}').decode(),
        "folder": "/home/ada/.claude/projects/-shop/memory",
        "source": "/home/ada/.codex/memories",
        "system": "shop",
        "reference": "order-1",
        "verdict": "confirmed",
        "state": {"step": 1},
        "namespace": ["drinks"],
        "key": "tea",
        "changes": [{"namespace": ["drinks"], "key": "tea", "value": {"cups": 2}}],
        "action": "snooze",
        "rule": "tea",
        "task": "check",
        "target": target,
        "subject": ALICE,
        "alias": "ally@example.com",
        "reason": "Asked to",
        "role": "auditor",
        "seq": 1,
        "calls": 1,
        "budget": 1,
        "complete": True,
        "noise": 0,
        "reproduced": 1,
        "changed": [],
        "unchanged": [],
        "untested": [],
    }
    if route.path.startswith("/subjects/merge"):
        values |= {"keep": ALICE, "other": BOB}
    if "folder" in route.in_path:
        values["folder"] = "unknown"
    if route.path == "/aliases/remove":
        values["alias"] = "customer-7"
    needed = [name for name, field in route.fields.items() if field.required]
    needed += ["memory"] if route.path in ("/quarantine", "/release") else []
    needed += _OF_MEM0.get(route.path, [])
    if route.path == "/mem0/add":
        values["messages"] = [{"role": "user", "content": "Likes rain"}]
    return {name: values[name] for name in needed}
