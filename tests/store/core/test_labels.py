"""Each fixed value has words for people to read, and the formats that every front end shares."""

from dataclasses import fields
from datetime import timedelta
from typing import Literal, get_args, get_origin, get_type_hints

import pytest

from memdesk_store.connectors.intake.report import ImportReport
from memdesk_store.core import display, labels, vocabulary
from memdesk_store.core.views import Span
from memdesk_store.memory import apply_policy
from memdesk_store.privacy.erasure.views import Mention, Receipt
from memdesk_store.recall.views import WhyNotKind
from memdesk_store.service.rates import Rates
from memdesk_store.storage.records import Kept
from memdesk_store.tracing.views import Difference, EdgeKind, EvidenceKind
from tests.support import ALICE, remember


def values(kind):
    """Those of a Literal, or of a union of Literals and None."""
    if get_origin(kind) is Literal:
        return set(get_args(kind))
    return {None} if kind is type(None) else {value for part in get_args(kind) for value in values(part)}


LABELLED = {
    "LAYER": vocabulary.Layer,
    "LAYER_OF_MEMORY": vocabulary.Layer,
    "FLAG": vocabulary.FlagKind,
    "EVIDENCE_SOURCE": vocabulary.EvidenceSource,
    "STEP": vocabulary.StepKind,
    "USE": vocabulary.UseKind,
    "TARGET": vocabulary.TargetKind,
    "ACCESS": vocabulary.Access,
    "ROUTE": vocabulary.Route,
    "RULE_OUTCOME": apply_policy.RuleVerdict,
    "EVIDENCE": EvidenceKind,
    "WHY_NOT": WhyNotKind,
    "EDGE": EdgeKind,
    "DIFFERENCE": get_type_hints(Difference)["kind"],
    "MENTION_REASON": get_type_hints(Mention)["reason"],
    "MENTION_VERDICT": get_type_hints(Mention)["decision"],
    "KEPT_BECAUSE": get_type_hints(Kept)["why"],
    "RECEIPT_STATUS": get_type_hints(Receipt)["status"],
}


@pytest.mark.parametrize("table", LABELLED)
def test_every_value_has_a_label_and_every_label_a_value(table):
    assert set(getattr(labels, table)) == values(LABELLED[table])


def test_a_vocabulary_without_labels_is_in_plain_words():
    labelled = [values(kind) for kind in LABELLED.values()]
    vocabularies = [values(kind) for kind in vars(vocabulary).values()]
    shown_as_they_are = {
        v for each in vocabularies if not any(each <= known for known in labelled) for v in each
    }
    assert {"active", "lesson", "lapsed"} <= shown_as_they_are
    assert [value for value in shown_as_they_are if not value.isalpha()] == []


def test_states_evidence_rates_and_import_counts_have_labels():
    assert set(labels.NOT_RECALLED) == set(vocabulary.STATES) - {"active"}
    assert set(labels.EVIDENCE_SENTENCE) == set(vocabulary.SHOWN) - {"returned", "expanded"}
    assert list(labels.RATE) == [field.name for field in fields(Rates)]
    assert set(labels.IMPORT_COUNT) == {n for n, kind in get_type_hints(ImportReport).items() if kind is int}


def test_all_that_a_receipt_counts_and_checks_has_a_label(desk):
    remember(desk, "Is allergic to bergamot")
    receipt = desk.erase(subject=ALICE)
    assert set(receipt.counts) == set(labels.RECORD)
    assert {check["name"] for check in receipt.checks} == set(labels.CHECK)


def test_records_are_counted_in_singular_or_plural():
    assert labels.records({"memories": 1200, "runs": 0, "queries": 1}) == "1,200 memories, 1 query"


@pytest.mark.parametrize(
    ("length", "duration", "rough", "age"),
    [
        (timedelta(days=1200, hours=5), "1,200 days", "1,200 days", "1,200d"),
        (timedelta(minutes=90), "90 minutes", "1 hour", "1h"),
        (timedelta(seconds=60), "1 minute", "1 minute", "1m"),
        (timedelta(seconds=59), "0 minutes", "under a minute", "now"),
        (timedelta(seconds=-5), "0 minutes", "under a minute", "now"),
    ],
)
def test_a_length_of_time_is_given_in_its_largest_whole_unit(length, duration, rough, age):
    assert (display.duration(length), display.rough_duration(length)) == (duration, rough)
    assert display.age(length) == age


def test_of_overlapping_highlights_the_later_wins_and_no_text_is_lost():
    spans = {"supports": [Span(0, 4), Span(4, 7)], "flagged": [None, Span(5, 9), Span(11, 99)]}
    assert list(display.highlighted("abcdefghijklm", spans)) == [
        ("abcde", "supports"),
        ("fghi", "flagged"),
        ("jk", None),
        ("lm", "flagged"),
    ]
