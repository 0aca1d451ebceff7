"""From an output to the memories that its run had been given, and to the runs that wrote those."""

from collections import defaultdict

from sqlmodel import col

from memdesk_store import inputs, runs
from memdesk_store.db.tables import ContactRow, RunRow, StepRow
from memdesk_store.errors import InputError, NotFoundError
from memdesk_store.memories.present import memory_views
from memdesk_store.provenance.traces import step_views
from memdesk_store.store import Caller
from memdesk_store.text.tokens import query_terms
from memdesk_store.transaction import Reading
from memdesk_store.views import Evidence, Influence, Why
from memdesk_store.vocabulary import SHOWN


def why(caller: Caller, output: str) -> Why:
    """`output` is an output's id, or the id or label of a run, which stands for its last output."""
    with caller.reading() as tx:
        step = _find_output(tx, output)
        evidence = _evidence(tx, step)
        influences = [
            Influence(
                m.id,
                m.version,
                m.text,
                m.run,
                m.run_id,
                evidence[m.ref],
                m.state,
                m.subject,
                m.author,
                m.source,
            )
            for m in memory_views(tx, list(evidence))
        ]
        [shown] = step_views(tx, [step])
        said = set(query_terms(shown.text or ""))
        return Why(shown, sorted(influences, key=lambda influence: _strength(influence, said), reverse=True))


def _find_output(tx: Reading, text: str) -> StepRow:
    named = runs.labelled(tx, inputs.name(text, "output"))
    if not named and tx.starting_with(StepRow, text, "output"):
        step = tx.find(StepRow, text, "output")
        if step.kind != "output":
            raise InputError(f"Step {step.id} is a {step.kind.replace('_', ' ')}, not an output.")
        return step
    if not named and not tx.starting_with(RunRow, text, "run"):
        raise NotFoundError(f"No output or run has the id or label {text!r}.")
    for run in named or [tx.find(RunRow, text, "run")]:
        newest_first = [col(StepRow.born).desc()]
        for step in tx.where(
            StepRow, StepRow.run == run.id, StepRow.kind == "output", order=newest_first, limit=1
        ):
            return step
    raise NotFoundError(f"The run {text!r} has no recorded output.")


def _evidence(tx: Reading, output: StepRow) -> dict[str, list[Evidence]]:
    recalls = tx.where(
        StepRow, StepRow.run == output.run, StepRow.kind == "recall", StepRow.born < output.born
    )
    contacts = tx.having_any(ContactRow, "step", (step.id for step in (*recalls, output)))
    evidence: dict[str, list[Evidence]] = defaultdict(list)
    for contact in sorted(contacts, key=lambda row: (row.written, row.rank)):
        if contact.how in SHOWN:
            returned = contact.how == "returned"
            evidence[contact.version].append(
                Evidence(
                    kind=inputs.choice(contact.how, "evidence", SHOWN),
                    step_id=contact.step,
                    query=tx.field(contact.step, "text") if returned else None,
                    rank=contact.rank if returned else None,
                    score=contact.score,
                    exact=contact.exact,
                )
            )
    return evidence


def _strength(influence: Influence, said: set[str]) -> tuple[bool, bool, int, float]:
    """Cited first; then seen in full, not only in an index; then by words shared with the output."""
    kinds = {evidence.kind for evidence in influence.evidence}
    shared = said.intersection(query_terms(influence.text or ""))
    return "cited" in kinds, kinds != {"loaded"}, len(shared), max(e.score or 0 for e in influence.evidence)
