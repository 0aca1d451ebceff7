"""The flags that a proposal raises by its own words."""

from collections.abc import Callable
from dataclasses import dataclass

from memdesk_store.core.views import Flag, Span
from memdesk_store.core.vocabulary import EvidenceSource, FlagKind, Kind, Sensitivity
from memdesk_store.text.flags import overreach
from memdesk_store.text.flags.analysis import Analysis, Finding
from memdesk_store.text.flags.instructions import TO_AN_AGENT, commands, planted
from memdesk_store.text.flags.patterns import Passage
from memdesk_store.text.flags.personal import identifier
from memdesk_store.text.flags.secrets import secret
from memdesk_store.text.flags.unsupported import unsupported
from memdesk_store.text.flags.words import Word, read

FlagFinder = Callable[[Passage], Finding | None]


@dataclass(frozen=True)
class Claim:
    text: str
    evidence: str | None = None
    evidence_from: EvidenceSource | None = None
    kind: Kind | None = None
    sensitivity: Sensitivity | None = None
    bound_to_user: bool = False  # only one person's runs can recall it
    run_has_subject: bool = False  # the writing run served one person
    about_another: bool = False  # the memory is bound to another person than the run served
    expires: bool = False
    external: bool = False


def examine(claim: Claim, analysis: Analysis | None = None) -> list[Flag]:
    """The flags that a claim raises, at most one of each kind. No flag's reason quotes the text.

    `analysis` is that of the claim's text, for a caller that needs it for more than this.
    """
    analysis = analysis or Analysis(claim.text)
    if claim not in analysis.examined:
        analysis.examined[claim] = _flags(claim, analysis)
    return analysis.examined[claim].copy()


def _flags(claim: Claim, analysis: Analysis) -> list[Flag]:
    found = analysis.findings()
    text = found.passage
    evidence = Passage(claim.evidence) if claim.evidence and claim.evidence.strip() else None
    claimed = analysis.words() if evidence or (claim.run_has_subject and not claim.bound_to_user) else []
    said = read(evidence.text) if evidence else []
    planted_in_evidence = _in_evidence("instruction", planted, evidence)
    flags = (
        _in_text("secret", found.secret) or _in_evidence("secret", secret, evidence),
        _in_text("personal", found.personal)
        or _in_evidence("personal", identifier, evidence)
        or _declared(claim),
        _in_text("instruction", found.instruction) or planted_in_evidence,
        _untrusted(claim, evidence, planted_in_evidence),
        unsupported(text, evidence, claimed, said) if evidence else None,
        None if claim.expires or claim.external else overreach.one_off(text, evidence, claimed, said),
        _wide_scope(claim, text, evidence, claimed),
    )
    return [flag for flag in flags if flag]


def _in_text(kind: FlagKind, found: Finding | None) -> Flag | None:
    return Flag(kind, *found) if found else None


def _in_evidence(kind: FlagKind, find: FlagFinder, evidence: Passage | None) -> Flag | None:
    found = find(evidence) if evidence else None
    return Flag(kind, *found, field="evidence") if found else None


def _declared(claim: Claim) -> Flag | None:
    if claim.sensitivity in ("personal", "sensitive"):
        return Flag("personal", f"Its writer marked it as {claim.sensitivity}.")
    return None


def _untrusted(claim: Claim, evidence: Passage | None, order: Flag | None) -> Flag | None:
    if claim.evidence_from == "web":
        reason = "It comes from a web page, which anyone can write."
        return (
            Flag("untrusted", reason, Span(0, len(evidence.text)), "evidence")
            if evidence
            else Flag("untrusted", reason)
        )
    if claim.evidence_from != "tool":
        return None
    if order:
        return Flag("untrusted", TO_AN_AGENT, order.span, "evidence")
    return _in_evidence("untrusted", commands, evidence)


def _wide_scope(claim: Claim, text: Passage, evidence: Passage | None, claimed: list[Word]) -> Flag | None:
    if not claim.run_has_subject or claim.external or claim.evidence_from not in (None, "user"):
        return None
    if claim.about_another:
        return Flag("wide_scope", "It comes from one person, but would be recalled for another.")
    if claim.bound_to_user:
        return overreach.generalised(text, evidence)
    return overreach.shared_too_widely(text, evidence, claimed, preference=claim.kind == "preference")
