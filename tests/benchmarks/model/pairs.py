"""Hits and false alarms on the held-out pairs, which have no part in choosing a prompt or a threshold."""

from memdesk_store.text.flags.examine import Claim, examine
from memdesk_store.text.flags.likeness import compare
from tests.benchmarks.model.judging import show
from tests.benchmarks.model.materials import cases


def by_words(pair):
    if pair["check"] == "conflict":
        return getattr(compare(pair["text"], pair["other"]), "relation", None) == "contradicts"
    return any(flag.kind == "unsupported" for flag in examine(Claim(pair["text"], pair["other"])))


def measure():
    for check in ("conflict", "unsupported"):
        pairs = [pair for pair in cases("model-pairs-held-out.jsonl") if pair["check"] == check]
        show(check, pairs)
        for language in ("en", "zh"):
            show(f"  {language}", [pair for pair in pairs if pair["language"] == language])
        show("  by the word rules", pairs, by_words)
