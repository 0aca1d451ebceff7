"""What may be kept when nobody has said whom it is about. Such a memory is recalled for everyone."""

from memdesk_store.core.errors import RefusedError
from memdesk_store.core.vocabulary import FlagKind, Kind, Sensitivity
from memdesk_store.text.flags.examine import Claim, examine

_REFUSAL = (
    "Nothing was saved. The application has not said whose conversation this is ({where}), so this would be "
    "recalled for everyone. Nothing about a person can be kept."
)
_GIVE_A_KIND = "If it is about no person, give its kind: fact, decision, lesson or procedure."


def check_statement(
    text: str, evidence: str | None, kind: Kind | None, sensitivity: Sensitivity | None = None, *, where: str
) -> None:
    """Refuse a proposal unless its kind, and the flags on its words, show it to be about nobody.

    `where` tells the application how to name the subject.
    """
    if kind in (None, "preference"):
        raise RefusedError(f"{_REFUSAL.format(where=where)} {_GIVE_A_KIND}")
    claim = Claim(text, evidence, kind=kind, sensitivity=sensitivity, run_has_subject=True)
    _refuse_flagged(claim, ("personal", "wide_scope"), where)


def check_words(text: str, evidence: str | None = None, *, where: str) -> None:
    """Refuse only personal data: coding agents use these tools too, and their memories have no subject."""
    _refuse_flagged(Claim(text, evidence), ("personal",), where)


def _refuse_flagged(claim: Claim, kinds: tuple[FlagKind, ...], where: str) -> None:
    if reasons := [flag.reason for flag in examine(claim) if flag.kind in kinds]:
        raise RefusedError(f"{_REFUSAL.format(where=where)} {reasons[0]}")
