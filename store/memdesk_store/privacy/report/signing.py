"""Making an auditor's report, and signing the page itself."""

import json
from datetime import datetime
from typing import Any

from memdesk_store.core.canonical import canonical
from memdesk_store.core.errors import StorageError
from memdesk_store.privacy import documents
from memdesk_store.privacy.report import erasures, verifier
from memdesk_store.privacy.report.period import CheckedLog, Period
from memdesk_store.privacy.report.sections import BY_REVIEWERS, BY_RULES, Sections
from memdesk_store.storage.store import Caller


def report(
    caller: Caller, *, since: datetime | str | None = None, until: datetime | str | None = None
) -> str:
    """Return the signed report on a period, as HTML. A day given as `until` is included."""
    written = canonical(_facts(caller, since, until)).decode()
    facts, signer = json.loads(written), caller.store.signer
    context = {
        "facts": written.replace("<", "\\u003c"),  # so that no name can close its element
        "fingerprint": verifier.fingerprint(facts),
        "by_reviewers": BY_REVIEWERS,
        "by_rules": BY_RULES,
    }
    # In ASCII, so that saving the file in another encoding changes nothing.
    page = (
        documents.render("report.html", facts | context).encode("ascii", "xmlcharrefreplace").decode() + "\n"
    )
    return page + verifier.SIGNATURE_LINE.format(signer.signature(verifier.signed_message(page)))


def _facts(caller: Caller, since: datetime | str | None, until: datetime | str | None) -> dict[str, Any]:
    with caller.reading() as tx:
        if caller.store.is_behind():
            raise StorageError(
                "This data is older than its keys, so a report could leave events out. "
                "Run `memdesk doctor` to see what to do."
            )
        period = Period.of(tx, since, until)
        log, sections = CheckedLog(tx, caller.store.signer, period), Sections(tx, period)
        for event in log.events():
            sections.add(event)
        holds = sections.holds()
        in_force = {hold["id"] for hold in holds if hold["in_force"]}
        return {
            "format": verifier.FORMAT,
            "key": str(caller.store.signer.public),
            "tenant": tx.tenant,
            "since": period.since,
            "until": period.until,
            "issued": {"at": tx.now, "by": sections.name(caller.actor)},
            "reviewers": sections.reviewers(),
            "rules": sections.rules(),
            "policies": sections.policies(),
            **erasures.facts(caller, tx, period, sections.erasure_events(), in_force),
            "holds": holds,
            "tokens": sections.tokens(),
            "log": log.facts(),
        }
