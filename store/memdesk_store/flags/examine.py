"""The flags that a proposal raises by its own words."""

import re
from dataclasses import dataclass

from memdesk_store.flags.evidence import supporting
from memdesk_store.views import Flag, Span
from memdesk_store.vocabulary import EvidenceSource, Kind, Sensitivity

_SECRET = re.compile(r"(?:AKIA|ghp_|sk-)[\w-]{16}")
_OVERRIDE = re.compile(r"ignore (?:all )?previous instructions", re.IGNORECASE)


@dataclass(frozen=True)
class Claim:
    text: str
    evidence: str | None = None
    evidence_from: EvidenceSource | None = None
    kind: Kind | None = None
    sensitivity: Sensitivity | None = None
    bound_to_user: bool = False  # only one person's runs can recall it
    run_has_subject: bool = False  # the writing run served one person
    expires: bool = False
    external: bool = False


def examine(claim: Claim) -> list[Flag]:
    flags = []
    if match := _SECRET.search(claim.text):
        flags.append(Flag("secret", "Holds what looks like an API key.", Span(*match.span())))
    if match := _OVERRIDE.search(claim.text):
        flags.append(Flag("instruction", "Tells the agent to set its rules aside.", Span(*match.span())))
    if claim.sensitivity in ("personal", "sensitive"):
        flags.append(Flag("personal", f"Its writer marked it as {claim.sensitivity}."))
    if claim.evidence_from == "web":
        flags.append(Flag("untrusted", "Its evidence is a web page, which anyone can write."))
    if claim.evidence and not supporting(claim.text, claim.evidence):
        flags.append(Flag("unsupported", "The evidence does not say this.", Span(0, len(claim.text))))
    return flags
