"""A day of proposals under a policy that approves what a user said, without the checks and with them."""

from collections import Counter

from memdesk_store.advice import backlog
from memdesk_store.advice.work import advance
from tests.benchmarks.model.materials import cases, new_desk

POLICY = """
[[rule]]
name = "nothing-new"
action = "reject"
flags = "duplicate"

[[rule]]
name = "routine"
action = "approve"
source = "user"
sample = 0
"""


def proposed(desk, case):
    with desk.run(subject=case["subject"]) as run:
        return run.propose(case["text"], evidence=case["evidence"], evidence_from="user")


def decided(desk, case):
    """A check is run only where a rule waits for it. A scan would also read all that is active."""
    memory = proposed(desk, case)
    if memory.proposal and memory.proposal.awaited_by:
        backlog.queue_waiting(desk._call.caller)
        done = desk._call(advance, "check", [memory.ref])
        assert done.result == "done", done.problem
    return desk.show(memory.ref)


def play(policy, routine):
    everything, ends = cases("model-day.jsonl"), Counter()
    usual = [case for case in everything if case["label"] == "routine"]
    left_out = [] if routine is None else usual[routine:]
    day = [case for case in everything if case["label"] != "active" and case not in left_out]
    with new_desk() as desk:
        for case in (case for case in everything if case["label"] == "active"):
            desk.approve(proposed(desk, case).ref)
        desk.apply_policy(policy)
        for number, case in enumerate(day, 1):
            memory = decided(desk, case)
            ends[case["label"], memory.state] += 1
            if (case["label"], memory.state) != ("routine", "active"):
                reasons = (flag.reason for flag in memory.flags)
                print(f"{number:4}", case["label"], memory.state, memory.text, "|", *reasons, flush=True)
    return ends


def measure(routine):
    for name, policy in (("without checks", POLICY), ("with checks", POLICY + "checked = true")):
        for (label, state), count in sorted(play(policy, routine).items()):
            print(f"{name:16}{label:10}{state:10}{count:4}", flush=True)
