"""False conflicts: LoCoMo's observations, each read beside the earlier ones about its speaker.

All of them are true of that speaker, so every conflict counts as false.
"""

import json
import random
from collections import Counter, defaultdict
from threading import Event

from memdesk_store.advice import client
from memdesk_store.advice.nearest import contradicted, nearest
from memdesk_store.advice.sitting import Sitting
from memdesk_store.storage.records import MemoryContent
from tests.benchmarks.model.materials import new_desk

NEIGHBOURS = 3  # so that each observation has as many as a check compares it with


def observations(locomo):
    people = defaultdict(list)
    for sample in json.loads(locomo.read_text(encoding="utf-8")):
        for speakers in sample["observation"].values():
            for speaker, said in speakers.items():
                people[f"{sample['sample_id']} {speaker}"] += [text for text, _ in said]
    return people


def opposed_to(caller, proposal):
    """The part of a check that finds conflicts."""
    with caller.reading() as tx:
        content = tx.read(MemoryContent, proposal.ref)
    sitting = Sitting(caller, client.configured(), Event())
    near = nearest(sitting, content.scope, content.text)
    assert len(near) == NEIGHBOURS
    return contradicted(sitting, content.text, near)


def measure(locomo, size):
    people = observations(locomo)
    places = [(n, person) for person, texts in people.items() for n in range(NEIGHBOURS, len(texts))]
    chosen = sorted(random.Random(0).sample(places, len(places))[:size])
    stored, flagged = Counter(), 0
    with new_desk() as desk:
        for number, (place, person) in enumerate(chosen, 1):
            *earlier, text = people[person][stored[person] : place + 1]
            with desk.run(subject=person) as run:
                for each in earlier:
                    desk.approve(run.propose(each).ref)
                proposal = run.propose(text)
            opposed = opposed_to(desk._call.caller, proposal)
            desk.approve(proposal.ref)
            stored[person], flagged = place + 1, flagged + bool(opposed)
            for other in opposed:
                print(f"  {text} | {other.text}")
            print(f"{flagged} of {number} observations got a conflict", flush=True)
