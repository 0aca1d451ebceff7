"""How well the model that the environment names checks and extracts.

    python -m tests.benchmarks.model calibrate | pairs | day  [--answers FILE]
    python -m tests.benchmarks.model conflicts | extraction  --locomo locomo10.json [--size N] [--turns N]

The pairs' calibration half set the thresholds in `advice/questions.py`, and `pairs` reports on the other
half.
"""

import argparse
import json
import random
import tempfile
from collections import Counter
from contextlib import contextmanager, nullcontext
from itertools import chain, groupby, pairwise
from pathlib import Path
from unittest.mock import patch

from memdesk import Desk
from memdesk_store.advice import checks, client, questions
from memdesk_store.advice.work import advance
from memdesk_store.storage import model_queue
from memdesk_store.text.flags.examine import Claim, examine
from memdesk_store.text.flags.likeness import compare
from tests.benchmarks.locomo import labelled
from tests.benchmarks.model.answers import kept_in

DATA = Path(__file__).parent.parent / "data"
QUESTIONS = {
    "conflict": questions.CONTRADICTS,
    "unsupported": questions.FOLLOWS,  # the only one at which No raises the flag
    "someone_else": questions.ABOUT_ANOTHER,
    "one_off": questions.PASSING,
    "instruction": questions.ORDERS,
    "duplicate": questions.REPEATS,
}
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


def read(name):
    return [json.loads(line) for line in (DATA / name).read_text(encoding="utf-8").splitlines()]


@contextmanager
def new_desk():
    with tempfile.TemporaryDirectory() as folder, Desk(Path(folder, "home")) as desk:
        yield desk


def scored(half, options):
    """For each check, its pairs with the log odds of Yes. A sample takes each pair with its hard negative."""
    own = (pair for pair in read("model-pairs.jsonl") if pair["half"] == half)
    for check, pairs in groupby(own, lambda pair: pair["check"]):
        if options.check and check not in options.check:
            continue
        listed = list(pairs)
        couples = list(zip(listed[::2], listed[1::2], strict=True))
        chosen = chain(*random.Random(0).sample(couples, len(couples))[: options.size])
        asked = ((pair, QUESTIONS[check].about(pair["text"], pair["other"] or "")) for pair in chosen)
        yield check, [pair | {"odds": questions.log_odds(client.configured().ask(r))} for pair, r in asked]


def rates(pairs, is_flagged):
    """The hits and the false alarms, each as a count and what that is of."""
    sides = ([is_flagged(pair) for pair in pairs if pair["flag"] == wanted] for wanted in (True, False))
    return [(sum(side), len(side)) for side in sides]


def at(check, threshold):
    return lambda pair: (pair["odds"] > threshold) != (check == "unsupported")


def by_words(pair):
    if pair["check"] == "conflict":
        return getattr(compare(pair["text"], pair["other"]), "relation", None) == "contradicts"
    return any(flag.kind == "unsupported" for flag in examine(Claim(pair["text"], pair["other"])))


def show(name, found):
    print(f"{name:32}", "hits {}/{}, false alarms {}/{}".format(*found[0], *found[1]), flush=True)


def calibrate(options):
    """A false alarm costs as much as two misses, since nearly all proposals are sound."""
    for check, pairs in scored("calibration", options):

        def gain(threshold, check=check, pairs=pairs):
            (hits, _), (false_alarms, _) = rates(pairs, at(check, threshold))
            return hits - 2 * false_alarms, -false_alarms

        best = max((round((a + b) / 2, 2) for a, b in pairwise(sorted(p["odds"] for p in pairs))), key=gain)
        show(f"{check} at {best}", rates(pairs, at(check, best)))


def report(options):
    for check, pairs in scored("report", options):
        is_flagged = at(check, QUESTIONS[check].threshold)
        show(check, rates(pairs, is_flagged))
        if check in ("conflict", "unsupported"):
            for language in ("en", "zh"):
                show(f"  {language}", rates([p for p in pairs if p["language"] == language], is_flagged))
            show("  by its plain answer", rates(pairs, at(check, 0)))
            show("  by the word rules", rates(pairs, by_words))


def conflicts(options):
    """Random observations, each proposed when its speaker's earlier ones are active. None conflicts."""
    samples = json.loads(options.locomo.read_text(encoding="utf-8"))
    people = {}
    for sample in samples:
        for speakers in sample["observation"].values():
            for speaker, said in speakers.items():
                people.setdefault(f"{sample['sample_id']} {speaker}", []).extend(text for text, _ in said)
    places = [(person, n) for person, texts in people.items() for n in range(3, len(texts))]
    chosen = random.Random(0).sample(places, len(places))[: options.size]
    flagged = 0

    def only_conflicts(text, near, beside=checks._beside):
        return (doubt for doubt in beside(text, near) if doubt.flag.kind == "conflict")

    with (
        new_desk() as desk,
        patch.object(checks, "_of_its_own", lambda *_: ()),
        patch.object(checks, "_beside", only_conflicts),
    ):
        stored = Counter()
        for number, (person, place) in enumerate(sorted(chosen, key=lambda each: each[1]), 1):
            with desk.run(subject=person) as run:
                for text in people[person][stored[person] : place]:
                    desk.approve(run.propose(text).ref)
                memory = run.propose(people[person][place])
            with model_queue.changing(desk._call.caller) as tx:
                model_queue.add(tx, "check", memory.ref, 1)
            assert desk._call(advance, "check").result == "done"
            flags = [flag for flag in desk.approve(memory.ref).flags if flag.by_model]
            stored[person], flagged = place + 1, flagged + bool(flags)
            for flag in flags:
                print(f"  {memory.text} | {desk.show(flag.other.ref).text}")
            print(f"{flagged} of {number} observations got a conflict", flush=True)


def extraction(options):
    """The start of each conversation. An observation is covered if a proposal quotes its labelled turn."""
    totals = Counter()
    for sample in json.loads(options.locomo.read_text(encoding="utf-8"))[: options.size]:
        turns = sample["conversation"]["session_1"][: options.turns]
        with new_desk() as desk, desk.run(subject=sample["sample_id"]) as run:
            messages = [{"role": "user", "name": turn["speaker"], "content": turn["text"]} for turn in turns]
            made = run.remember(messages, wait=0)
            while not made.finished and (done := desk._call(advance, "extract")).left:
                assert done.result in ("done", "elsewhere"), done.problem
            ids = dict(
                zip((t["dia_id"] for t in turns), (s.id for s in desk.runs(run.id).steps), strict=False)
            )
            quoted = {event.detail["quotes"] for event in desk.log(action="memory.proposed")}
            for event in desk.log(action="run.extracted"):
                totals.update({f"dropped as {why}": count for why, count in event.detail["dropped"].items()})
            for memory in desk.inbox():
                totals["proposals"] += 1
                print(f"  {memory.text} | {memory.evidence}")
        for said in sample["observation"]["session_1_observation"].values():
            totals["observations"] += sum(bool(labelled(ids, evidence)) for _, evidence in said)
            totals["covered"] += sum(bool(labelled(ids, evidence) & quoted) for _, evidence in said)
        print(dict(totals), flush=True)


def day(_):
    cases = read("model-day.jsonl")
    for name, more in (("without checks", ""), ("with checks", "checked = true")):
        with new_desk() as desk:
            made = []
            for case in cases:
                if case["label"] != "active" and not desk.policy().rules:
                    desk.apply_policy(POLICY + more)
                with desk.run(subject=case["subject"]) as run:
                    memory = run.propose(case["text"], evidence=case["evidence"], evidence_from="user")
                if case["label"] == "active":
                    desk.approve(memory.ref)
                    continue
                made.append((case["label"], memory.ref))
                if memory.proposal and memory.proposal.awaited_by:
                    with model_queue.changing(desk._call.caller) as tx:
                        model_queue.add(tx, "check", memory.ref, 1)
                    assert desk._call(advance, "check").result == "done"
            ends = [(label, desk.show(ref)) for label, ref in made]
        for label, memory in ends:
            if (label == "routine") != (memory.state == "active"):
                print(" ", label, memory.state, memory.text, *(flag.reason for flag in memory.flags))
        print(name, dict(Counter(f"{label} {memory.state}" for label, memory in ends)), flush=True)


def main():
    measures = {each.__name__: each for each in (calibrate, conflicts, extraction, day)} | {"pairs": report}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=measures)
    parser.add_argument("--answers", type=Path, help="a file in which to keep the model's answers")
    parser.add_argument("--locomo", type=Path)
    parser.add_argument("--size", type=int, help="how many couples of pairs, observations or conversations")
    parser.add_argument("--turns", type=int, help="how many of each conversation's to extract from")
    parser.add_argument("--check", action="append", choices=QUESTIONS, help="only the pairs of this one")
    options = parser.parse_args()
    with kept_in(options.answers) if options.answers else nullcontext():
        measures[options.what](options)


if __name__ == "__main__":
    main()
