"""What a person has decided about an erasure's mentions."""

from collections.abc import Collection, Mapping
from typing import NamedTuple, get_args

from memdesk_store.core import inputs
from memdesk_store.core.errors import InputError
from memdesk_store.privacy.erasure.mentions import Candidate
from memdesk_store.privacy.erasure.views import Verdict

Decisions = Mapping[str, str]
"""From the id of a mention or of a group, or "all", to a verdict or to "keep: REASON"."""

REDACTIONS: tuple[Verdict, ...] = ("redact-sentence", "redact")
_ALL = "all"


class Decision(NamedTuple):
    verdict: Verdict | None = None
    kept_because: str | None = None


class Decided:
    """A caller's decisions. That on a mention goes before that on its group, and that before "all"."""

    def __init__(self, decisions: Decisions) -> None:
        self._by_key = {key: _parse(key, text) for key, text in decisions.items()}

    def names(self, key: str) -> bool:
        """Return whether there is a decision under this very id."""
        return key in self._by_key

    def on(self, candidate: Candidate) -> Decision:
        """Return the decision on a mention. One for a group or for all skips what it cannot fit."""
        if own := self._by_key.get(candidate.id):
            if problem := _obstacle(own, candidate):
                raise InputError(f"{candidate.id} {problem}")
            return own
        wider = self._by_key.get(candidate.group.id) or self._by_key.get(_ALL)
        return wider if wider and not _obstacle(wider, candidate) else Decision()

    def check_all_apply(self, listed: Collection[str], taken: Collection[str]) -> None:
        """Refuse a decision on something that is not `listed`, unless it asks for what is done anyway."""
        for key in sorted(self._by_key.keys() - {*listed, _ALL}):
            if key not in taken:
                raise InputError(f"{key!r} is not one of the mentions in the preview.")
            if self._by_key[key].verdict != "erase":
                raise InputError(
                    f"{key} belongs to what is being erased, or derives from it, so it cannot be kept or "
                    "redacted. To keep it, place a legal hold on it."
                )


def _parse(key: str, text: str) -> Decision:
    word, _, reason = inputs.name(text, "decision").partition(":")
    verdict: Verdict = inputs.choice(word.strip(), "decision", get_args(Verdict))
    if verdict == "keep" and not reason.strip():
        raise InputError(f"Keeping {key} needs a reason, as in 'keep: needed for an open invoice'.")
    return Decision(verdict, reason.strip() if verdict == "keep" else None)


def _obstacle(decision: Decision, candidate: Candidate) -> str | None:
    if decision.verdict != "keep" and not candidate.erasable:
        return "is part of the store's own history, which no erasure changes. Keep it, with a reason."
    if decision.verdict in REDACTIONS and not candidate.redactable:
        return "has no words that can be picked out. Erase it, or keep it."
    return None
