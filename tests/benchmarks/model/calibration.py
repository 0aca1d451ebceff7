"""The thresholds that do best on the calibration pairs, for `advice/questions.py`."""

from functools import partial
from itertools import product

from tests.benchmarks.model.judging import CHECKS, is_flagged, rates, show
from tests.benchmarks.model.materials import cases

THRESHOLDS = [step / 20 for step in range(-40, 41)]
# A false alarm counts as so many misses. False alarms add up over the checks, so the others may raise none.
COST = {"conflict": 1, "unsupported": 2}


def gain(pairs, cost, thresholds):
    """Above all, no `ordinary` pair may be flagged: two unrelated facts, such as every proposal meets."""
    judge = partial(is_flagged, thresholds=thresholds)
    hits, _, false_alarms, _ = rates(pairs, judge)
    return (
        not any(judge(pair) for pair in pairs if pair.get("ordinary")),
        hits - cost * false_alarms,
        -false_alarms,
    )


def measure():
    for check, asked in CHECKS.items():
        pairs = [pair for pair in cases("model-pairs.jsonl") if pair["check"] == check]
        # Of thresholds that do equally well, the strictest wins.
        tried = product(*(sorted(THRESHOLDS, reverse=raised_by) for _, raised_by in asked))
        best = max(tried, key=partial(gain, pairs, COST.get(check, len(pairs))))
        show(f"{check} at {', '.join(map(str, best))}", pairs, partial(is_flagged, thresholds=best))
