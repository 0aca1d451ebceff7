"""Results in the words that the first release's SDK knows. It refuses a whole answer that has any other.

A newer word gives way to the nearest older one, beside a sentence that still says exactly what is meant.
"""

from dataclasses import replace

from memdesk_store.core import inputs
from memdesk_store.core.views import Flag
from memdesk_store.core.vocabulary import FlagKind
from memdesk_store.privacy.erasure.views import Mention
from memdesk_store.recall.views import Reason, WhyNotKind, WithheldMatch
from memdesk_store.review.stale import Offer
from memdesk_store.tracing.views import StepMemory

_USER_AGENT = "python-httpx2/"  # it does not name itself, as later ones do
_FLAGS: dict[FlagKind, FlagKind] = {
    "outdated": "unsupported",
    "broken_link": "unsupported",
    "overtaken": "conflict",
    "reworded": "unsupported",
}
_REASONS: dict[WhyNotKind, WhyNotKind] = {"overridden": "superseded", "filtered": "no_match"}


def is_asking(user_agent: str) -> bool:
    """Whether a request with this User-Agent header is from that SDK."""
    return user_agent.startswith(_USER_AGENT)


def as_json(value: object) -> object:
    """The `default` for `json.dumps` of a result."""
    plain = inputs.as_json(_reworded(value))
    if not isinstance(plain, dict):
        return plain
    return {
        name: [item for item in field if not _is_overridden(item)] if isinstance(field, list) else field
        for name, field in plain.items()
    }


def _reworded(value: object) -> object:
    match value:
        case Flag():
            flag = replace(value, kind=_FLAGS.get(value.kind, value.kind))
            return flag if flag.field in ("text", "evidence") else replace(flag, field="text", span=None)
        case Reason():
            return replace(value, kind=_REASONS.get(value.kind, value.kind))
        case Offer() if "unfinished" in value.reasons:
            reasons = dict(value.reasons)
            due = filter(None, (reasons.pop("due_for_review", None), reasons.pop("unfinished")))
            return replace(value, reasons=reasons | {"due_for_review": " ".join(due)})
        case Mention():
            return replace(
                value,
                reason="quotes" if value.reason == "paraphrases" else value.reason,
                decision="redact" if value.decision == "redact-sentence" else value.decision,
            )
    return value


def _is_overridden(item: object) -> bool:
    """A match that was held back for this reason is left out, since no older word is near it."""
    match item:
        case WithheldMatch(reason="overridden") | StepMemory(how="overridden"):
            return True
    return False
