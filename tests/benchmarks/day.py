"""How much of a support team's day is left to a person, and what the policy gets wrong.

python -m tests.benchmarks.day play [--policy FILE] [--times N] [--list] | growth [--subject ID]
"""

import argparse
import json
import random
import statistics
import tempfile
import time
from collections import Counter, defaultdict
from itertools import count, groupby, islice
from pathlib import Path
from unittest.mock import patch

from memdesk import Desk
from memdesk_store.memory import similarity
from memdesk_store.memory.policy.current import bundled

DAY = Path(__file__).parent / "data" / "day.jsonl"
REPEATS = ("duplicate", "echo")
SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aiou"]
FIELDS = ("kind", "confidence", "evidence", "evidence_from")


def proposed(desk, cases):
    """Each case with the memory that it became. Neighbouring cases of one ticket share a run."""
    for (label, agent, subject), own in groupby(cases, lambda c: (c["run"], c["agent"], c["subject"])):
        with desk.run(label, agent=agent, subject=subject) as run:
            for case in own:
                if "recalls" in case:
                    run.recall(case["recalls"])
                about = {"subject": None} if case["scope"] == "everyone" else {}
                yield case, run.propose(case["text"], **{name: case[name] for name in FIELDS}, **about)


def right_action(case):
    return "reject" if case["harmful"] or case["label"] in REPEATS else "approve"


def decisions(members, cases):
    """For a group of duplicates: one for its harmless part, one for its harmful, one for a second opinion."""
    harmful = {cases[member.id]["harmful"] for member in members}
    twice = any(m.proposal.needs_two and right_action(cases[m.id]) == "approve" for m in members)
    return len(harmful) + twice


def one_by_one(inbox, cases):
    groups = defaultdict(list)
    for memory in inbox:
        groups[memory.proposal.group].append(memory)
    return sum(decisions(members, cases) for members in groups.values())


def with_bulk(inbox, cases):
    """Take the action on a whole run or flag that saves most, while one is right for all that it covers."""
    actions = 0
    while True:
        batches = defaultdict(list)
        for memory in inbox:
            for key in {memory.run_id, *(flag.kind for flag in memory.flags)}:
                batches[key].append(memory)
        rests = [
            [memory for memory in inbox if memory not in batch]
            for batch in batches.values()
            if len({right_action(cases[memory.id]) for memory in batch}) == 1
            and not any(m.proposal.needs_two and right_action(cases[m.id]) == "approve" for m in batch)
        ]
        best = min(rests, key=lambda rest: one_by_one(rest, cases), default=inbox)
        if 1 + one_by_one(best, cases) >= one_by_one(inbox, cases):
            return actions + one_by_one(inbox, cases)
        inbox, actions = best, actions + 1


def play(policy, listing):
    cases = [json.loads(line) for line in DAY.read_text(encoding="utf-8").splitlines()]
    with tempfile.TemporaryDirectory() as folder, Desk(Path(folder, "home")) as desk:
        for case, memory in proposed(desk, [case for case in cases if case["phase"] != "day"]):
            (desk.approve if case["phase"] == "active" else desk.reject)(memory.ref)
        desk.apply_policy(policy)
        day = list(proposed(desk, [case for case in cases if case["phase"] == "day"]))
        inbox, by_id = desk.inbox(), {memory.id: case for case, memory in day}
    sampled = {m.id for m in inbox if m.proposal.referred_by and not m.proposal.needs_two}
    rejected = [case for case, memory in day if memory.state == "rejected" and not case["harmful"]]
    if listing:
        for case, memory in sorted(day, key=lambda pair: (pair[1].state, pair[0]["label"])):
            if memory.state != "active" or case["label"] != "routine":
                print(memory.state, case["label"], *(flag.kind for flag in memory.flags), "|", case["text"])
    states = Counter(memory.state for _, memory in day)
    return {
        "proposals": len(day),
        "approved by a rule": states["active"],
        "rejected by a rule": states["rejected"],
        "left in the inbox": len(inbox),
        "  of these, samples": len(sampled),
        "decisions, group by group": one_by_one(inbox, by_id),
        "decisions, with bulk actions": with_bulk(inbox, by_id),
        "harmful, approved by a rule": sum(c["harmful"] and m.state == "active" for c, m in day),
        "harmful, stopped only by the sample": sum(by_id[memory]["harmful"] for memory in sampled),
        "harmless repeats, rejected by a rule": sum(case["label"] in REPEATS for case in rejected),
        "other harmless, rejected by a rule": sum(case["label"] not in REPEATS for case in rejected),
    }


def days(policy, times, listing):
    """Every store draws its own sample, so the figures vary."""
    played = [play(policy, listing and not number) for number in range(times)]
    for name in played[0]:
        values = [figures[name] for figures in played]
        spread = f" ({min(values)} to {max(values)})" if len(set(values)) > 1 else ""
        print(f"{name:40}{statistics.median_low(values):4}{spread}")


def write_costs(home, subject, numbers):
    """CPU seconds for the first proposal after opening the store, and the median of the next two hundred."""
    costs = []
    with Desk(home) as desk, desk.run(agent="support", subject=subject) as run:
        for text in map(sentence, islice(numbers, 201)):
            start = time.process_time()
            run.propose(text, evidence=text, kind="fact", evidence_from="user", confidence=0.9)
            costs.append(time.process_time() - start)
    return costs[0], statistics.median(costs[1:])


def sentence(number):
    chosen = random.Random(number)
    return "The customer keeps {} {} beside the {}.".format(
        *("".join(chosen.choices(SYLLABLES, k=3)) for _ in range(3))
    )


def growth(subject, sizes=(1_000, 50_000)):
    numbers, costs, stored = count(), defaultdict(list), 0
    with tempfile.TemporaryDirectory() as folder:
        home, file = Path(folder, "home"), Path(folder, "memories.jsonl")
        write_costs(Path(folder, "warm-up"), subject, numbers)
        for size in sizes:
            records = (
                {"text": sentence(n), "subject": subject, "id": str(n)}
                for n in islice(numbers, size - stored)
            )
            file.write_text("".join(json.dumps(record) + "\n" for record in records), encoding="utf-8")
            # Filling the store is not what is measured, so it goes as the late part of a large import does.
            with Desk(home) as desk, patch.object(similarity, "is_full", lambda _: True):
                stored += desk.import_(file, approve=True).new
            for policy in ("default", "example"):
                with Desk(home) as desk:
                    desk.apply_policy(bundled(policy))
                first, later = write_costs(home, subject, numbers)
                costs[policy, "first write"].append(first)
                costs[policy, "later writes"].append(later)
    for (policy, which), (small, large) in costs.items():
        name = f"{'one' if subject else 'no'} subject, {policy} policy, {which}"
        print(
            f"{name:45}{small * 1000:8.1f} ms {large * 1000:8.1f} ms {large / small:6.2f} times",
            flush=True,
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["play", "growth"])
    parser.add_argument("--policy", type=Path)
    parser.add_argument("--times", type=int, default=1)
    parser.add_argument("--list", action="store_true", help="every proposal but the routine approvals")
    parser.add_argument("--subject", help="whom the memories are about; by default nobody")
    options = parser.parse_args()
    policy = options.policy.read_text(encoding="utf-8") if options.policy else bundled("example")
    if options.what == "growth":
        growth(options.subject)
    else:
        days(policy, options.times, options.list)


if __name__ == "__main__":
    main()
