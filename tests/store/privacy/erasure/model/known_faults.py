"""Checks the model test itself: each fault of release e765d2a, or of an index, is put in and must be caught.

`make soak` runs this file, and `make test` does not. With `-rP`, it prints what the oracle objected to.
"""

from contextlib import closing

import pytest

from memdesk import Desk, VerificationError
from memdesk_store.connectors.intake.suppression import Suppression
from memdesk_store.privacy.erasure import cascade, held, mentions, plan
from memdesk_store.recall import snapshots
from memdesk_store.service.opening import open_store
from memdesk_store.storage.host.home import Home
from memdesk_store.storage.records import RecordKind
from memdesk_store.text import mention_matcher
from memdesk_store.text.mention_filter import MentionFilter
from tests.store.privacy.erasure.model.history import History
from tests.store.privacy.erasure.model.test_model import play

MOST_HISTORIES = 60


def a_quoting_step_is_erased_whatever_was_decided(patch):
    take_erased = plan._take_erased

    def overriding(found, outcomes):
        take_erased(found, outcomes)
        if found.ids(RecordKind.VERSION):
            steps = {each.candidate.id for each in outcomes if each.candidate.reason == "quotes"}
            steps = {step for step in steps if RecordKind.of(step) is RecordKind.STEP}
            found.spared -= steps
            found.add_steps(steps)

    patch.setattr(plan, "_take_erased", overriding)


def common_words_count_as_a_quotation(patch):
    patch.setattr(mention_matcher, "_is_small_talk", lambda words: False)
    patch.setattr(mention_matcher, "_is_one_short_word", lambda phrase: False)


def the_reason_for_a_report_stays(patch):
    patch.setattr(cascade, "_BY_THE_RUN", tuple(set(cascade._BY_THE_RUN) - {"memory.reported"}))


def a_retraction_keeps_its_copy(patch):
    patch.setattr(cascade.Cascade, "_retractions_of", lambda self, versions: [])


def holds_and_requests_are_not_searched(patch):
    add = mentions.Findings.add

    def skipping(findings, new):
        if RecordKind.of(new.id) not in (RecordKind.HOLD, RecordKind.REQUEST):
            add(findings, new)

    patch.setattr(mentions.Findings, "add", skipping)


def an_import_brings_redacted_words_back(patch):
    for check in ("covers_record", "covers_reason", "covers_step"):
        patch.setattr(Suppression, check, lambda *_: False)


def a_hold_covers_only_what_its_target_owns(patch):
    patch.setattr(held.Held, "_covered", {})


def a_partial_erasure_loses_the_request(patch):
    kept_by_holds = plan._kept_by_holds

    def without_request(*arguments):
        kept = kept_by_holds(*arguments).items()
        return {record: hold for record, hold in kept if RecordKind.of(record) is not RecordKind.REQUEST}

    patch.setattr(plan, "_kept_by_holds", without_request)


def a_held_mention_is_shown_as_erased(patch):
    patch.setattr(plan, "_outcome", lambda tx, found, decided, _: plan.Outcome(found, decided.on(found)))


def a_summary_outlives_its_records(patch):
    write = snapshots.write
    patch.setattr(snapshots, "write", lambda *arguments: write(*arguments[:-1], ()))


def the_index_rules_out_quotations(patch):
    patch.setattr(MentionFilter, "_has_phrase", lambda self, line: False)


FAULTS = (
    a_quoting_step_is_erased_whatever_was_decided,
    common_words_count_as_a_quotation,
    the_reason_for_a_report_stays,
    a_retraction_keeps_its_copy,
    holds_and_requests_are_not_searched,
    an_import_brings_redacted_words_back,
    a_hold_covers_only_what_its_target_owns,
    a_partial_erasure_loses_the_request,
    a_held_mention_is_shown_as_erased,
    a_summary_outlives_its_records,
    the_index_rules_out_quotations,
)


def objection(seed, folder, clock, monkeypatch):
    """Play one history in a new store, and return the oracle's objection to it, if it has one."""
    folder.mkdir()
    monkeypatch.setenv("MEMDESK_HOME", str(folder / "memdesk"))
    with closing(open_store(Home.locate(), clock)) as store:
        try:
            play(History(Desk(store), seed, folder), folder / "memdesk")
        except (AssertionError, VerificationError) as error:
            return error
    return None


@pytest.mark.sqlite
@pytest.mark.parametrize("fault", FAULTS)
def test_the_model_catches(fault, tmp_path, clock, monkeypatch):
    for seed in range(MOST_HISTORIES):
        with pytest.MonkeyPatch.context() as patch:
            fault(patch)
            caught = objection(seed, tmp_path / f"faulty-{seed}", clock, monkeypatch)
        if caught:
            assert not objection(seed, tmp_path / "sound", clock, monkeypatch), "It fails without the fault"
            print(f"Seed {seed}: {str(caught)[:300]}")
            return
    pytest.fail(f"{MOST_HISTORIES} histories passed with this fault")
