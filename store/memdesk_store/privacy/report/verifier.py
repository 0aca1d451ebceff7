"""Checking an audit report with nothing but a public key. docs/reference/formats.md numbers the checks."""

import json
import re
from hashlib import sha256
from typing import Any

from memdesk_store.core.canonical import canonical
from memdesk_store.core.errors import VerificationError
from memdesk_store.storage.log import merkle
from memdesk_store.storage.log.checkpoint import PublicKey, as_saved, from_base64

FORMAT = 1
SIGNATURE_LINE = "<!-- memdesk-report-signature {} -->\n"

_SIGNATURE = re.compile(SIGNATURE_LINE.format("([A-Za-z0-9+/=]+)"))
_FACTS = re.compile(r'^<script type="application/json" id="facts">(.*)</script>$', re.MULTILINE)


def verify_report(report: str, key: str) -> dict[str, Any]:
    """Return the report's facts if the holder of `key` signed exactly this page, and raise otherwise."""
    public = PublicKey.parse(key)

    # 1. The last line is the signature, and all before it is the page.
    text = as_saved(report)
    page = text[: text.rfind("\n", 0, -1) + 1]
    signature = _SIGNATURE.fullmatch(text, len(page))
    if signature is None:
        raise VerificationError(
            "The file does not end with a report's signature. It is not a report, or it was cut short, "
            "added to, or saved again from a browser."
        )
    try:
        # 2. The key signed the page, with every word and figure that a reader sees.
        public.check("report", signed_message(page), from_base64(signature[1]))
        [written] = _FACTS.findall(page)
        facts: dict[str, Any] = json.loads(written)
        _check(facts, public)
    except (KeyError, TypeError, ValueError) as error:
        raise VerificationError(f"The report is malformed: {error!r}") from None
    return facts


def _check(facts: dict[str, Any], public: PublicKey) -> None:
    # 3. The format is known.
    if facts["format"] != FORMAT:
        raise VerificationError(
            f"Expected a report of format {FORMAT}, but found format {facts['format']!r}."
        )

    # 4. The key signed both checkpoints, and the log at the end begins with the log at the start.
    log = facts["log"]
    end = public.open(log["end"])
    if log["start"] is not None:
        start, proof = public.open(log["start"]), [from_base64(node) for node in log["consistency"]]
        merkle.verify_consistency(start.size, end.size, start.root, end.root, proof)


def signed_message(page: str) -> bytes:
    """Return what is signed for a page. It has no line end, so it can never be a checkpoint's text."""
    return b"memdesk-report\0" + sha256(page.encode()).hexdigest().encode()


def fingerprint(facts: dict[str, Any]) -> str:
    """Return the code that is printed on every sheet, and that tells which file a printout is of."""
    return sha256(canonical(facts)).digest()[:12].hex("-", 2)
