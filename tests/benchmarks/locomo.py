"""Recall, attribution and paraphrases on LoCoMo (Maharana et al., 2024), through the public interface.

    python -m tests.benchmarks.locomo locomo10.json

Each conversation is a subject, and each turn an approved memory, written by a run for its part of the
conversation. Set MEMDESK_EMBEDDER and MEMDESK_RERANKER to measure with models.
"""

import argparse
import json
import re
import tempfile
import warnings
from pathlib import Path
from statistics import mean, median

from memdesk import Desk
from memdesk_store.text.models import ModelWarning

TOP = 10


def load(desk, sample):
    """Returns the memory's id for each turn's."""
    ids = {}
    for part, turns in sample["conversation"].items():
        if isinstance(turns, list):
            with desk.run(part, subject=sample["sample_id"]) as run:
                written = {
                    turn["dia_id"]: run.propose(f"{turn['speaker']}: {turn['text']}") for turn in turns
                }
            ids |= {turn: desk.approve(memory.ref).id for turn, memory in written.items()}
    return ids


def labelled(ids, evidence):
    return {ids[turn] for turn in re.findall(r"D\d+:\d+", str(evidence)) if turn in ids}


def recall_shares(desk, sample, ids):
    for question in sample["qa"]:
        if question["category"] <= 4 and (wanted := labelled(ids, question["evidence"])):
            with desk.run(subject=sample["sample_id"]) as run:
                yield len(wanted & {hit.id for hit in run.recall(question["question"], limit=TOP)}) / len(
                    wanted
                )


def attributions(desk, sample, ids):
    for speakers in sample["observation"].values():
        for text, evidence in (observation for said in speakers.values() for observation in said):
            with desk.run(subject=sample["sample_id"]) as run:
                recalled = {hit.id for hit in run.recall(text, limit=TOP)}
                output = run.output(text)
            if source := labelled(ids, evidence) & recalled:
                yield desk.why(output.id).memories[0].id in source


def paraphrases(desk, sample):
    """For every fifth turn that is an observation's only source, what the preview of its erasure lists.

    Yields whether each observation of that turn is listed, and how many other observations are.
    """
    talk, subject = sample["conversation"], sample["sample_id"]
    turns = {t["dia_id"]: t for part in talk.values() if isinstance(part, list) for t in part}
    with desk.run(subject=subject) as run:
        sources = {
            run.propose(text).id: tuple(re.findall(r"D\d+:\d+", str(evidence)))
            for speakers in sample["observation"].values()
            for said in speakers.values()
            for text, evidence in said
        }
    for turn in [turn for turn in turns if (turn,) in sources.values()][::5]:
        with desk.run(subject=subject) as run:
            memory = run.propose(f"{turns[turn]['speaker']}: {turns[turn]['text']}")
        listed = {mention.id for mention in desk.erase(memory=memory.id, dry_run=True).mentions}
        own = [observation in listed for observation, cited in sources.items() if cited == (turn,)]
        yield own, sum(turn not in sources[observation] for observation in listed & sources.keys())


def report_paraphrases(samples):
    found = []
    for sample in samples:
        with tempfile.TemporaryDirectory() as home, Desk(home) as desk:
            found += paraphrases(desk, sample)
    own, others = [each for listed, _ in found for each in listed], [count for _, count in found]
    print(f"own observations listed: {sum(own)} of {len(own)}, for {len(found)} turns")
    print(f"other observations listed for a turn: mean {mean(others):.1f}, median {median(others)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    parser.add_argument("--only", choices=["recall", "attribution", "paraphrases"])
    options = parser.parse_args()
    warnings.simplefilter("error", ModelWarning)  # a fallback would be measured as the model
    if options.only == "paraphrases":
        report_paraphrases(json.loads(options.file.read_bytes()))
        return
    shares, firsts = [], []
    for sample in json.loads(options.file.read_bytes()):
        with tempfile.TemporaryDirectory() as home, Desk(home) as desk:
            ids = load(desk, sample)
            shares += recall_shares(desk, sample, ids) if options.only != "attribution" else []
            firsts += attributions(desk, sample, ids) if options.only != "recall" else []
    for name, values in ((f"recall@{TOP}", shares), ("attribution top-1", firsts)):
        if values:
            print(f"{name}: {mean(values):.3f} over {len(values):,} cases")


if __name__ == "__main__":
    main()
