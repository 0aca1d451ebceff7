"""Extraction from the start of each of LoCoMo's conversations.

An observation counts as quoted if a proposal quotes its labelled turn. Whether the proposal says the same,
and whether its evidence supports it, is for a reader to judge, so both are printed.
"""

import json
from collections import Counter

from tests.benchmarks.locomo import labelled
from tests.benchmarks.model.materials import new_desk


def extract(sample, turns, totals):
    with new_desk() as desk:
        with desk.run(subject=sample["sample_id"]) as run:
            messages = [{"role": "user", "name": turn["speaker"], "content": turn["text"]} for turn in turns]
            run.remember(messages, wait=0)
        desk.extract([run.id])
        steps = desk.runs(run.id).steps[: len(turns)]
        ids = {turn["dia_id"]: step.id for turn, step in zip(turns, steps, strict=True)}
        quoted = {event.detail["quotes"] for event in desk.log(action="memory.proposed")}
        totals["failures"] += desk.status().model.failures
        for event in desk.log(action="run.extracted"):
            totals.update({f"dropped as {why}": count for why, count in event.detail["dropped"].items()})
            totals["proposals"] += len(event.detail["proposed"])
        for memory in desk.inbox():
            print(f"  proposed: {memory.text} | {memory.evidence}")
    for said in sample["observation"]["session_1_observation"].values():
        for text, evidence in said:
            if sources := labelled(ids, evidence):
                print(f"  observed: {text}")
                totals.update(observations=1, quoted=int(bool(sources & quoted)))


def measure(locomo, turns):
    totals = Counter()
    for sample in json.loads(locomo.read_text(encoding="utf-8")):
        extract(sample, sample["conversation"]["session_1"][:turns], totals)
        print(dict(totals), flush=True)
