"""What an erasure would do, what it did, and the copies outside the store."""

from collections.abc import Mapping, Sequence

from rich.console import RenderableType
from rich.text import Text

from memdesk_console.render.layout import (
    Block,
    bullet,
    fields,
    indented,
    lines,
    listed,
    paragraphs,
    section,
)
from memdesk_console.render.memories import memory_brief
from memdesk_console.render.mentions import conversations, mention_card
from memdesk_console.render.words import (
    BAD,
    CAUTION,
    GOOD,
    caution,
    dim,
    ident,
    joined,
    line,
    when,
)
from memdesk_store.core import labels
from memdesk_store.core.display import counted
from memdesk_store.core.views import Hold
from memdesk_store.privacy.erasure import choices
from memdesk_store.privacy.erasure.views import Copy, Count, OpenRequest, Preview, Receipt, Residue
from memdesk_store.storage.records import Check, Kept

_STATUS_STYLES = {"complete": GOOD, "partial": CAUTION, "failed": BAD}
_SECTIONS_TO_READ = {"partial": "Kept", "failed": "Checks"}


def request_card(request: OpenRequest) -> RenderableType:
    facts = fields(
        ("Subject", line(request.subject)),
        ("Received", when(request.received)),
        ("Due", joined(when(request.due), request_state(request))),
        ("Reference", request.reference and line(request.reference)),
        ("Ground", request.ground and line(request.ground)),
        ("Authorised by", request.authorised_by and line(request.authorised_by)),
        ("Legal holds", joined(*map(ident, request.held_by))),
        ("Partial receipts", joined(*map(ident, request.receipts))),
    )
    heading = joined(Text("Erasure request", "bold"), ident(request.id))
    return lines(heading, facts, request_warning(request))


def request_state(request: OpenRequest) -> Text | None:
    if request.started:
        return caution("being erased")
    if request.overdue:
        return Text("overdue", f"bold {BAD}")
    if request.held_by:
        return caution("under a hold")
    return caution("to erase again") if request.receipts else None


def request_warning(request: OpenRequest) -> Text | None:
    if request.has_records or request.receipts:
        return None
    return caution(line(labels.without_records(request.lookalikes)).plain)


def preview(plan: Preview, *, with_mentions: bool = True) -> RenderableType:
    return paragraphs(
        preview_summary(plan),
        section("Legal holds, which keep what they cover", listed(plan.holds, hold_card)),
        section("Memories", listed(plan.memories, memory_brief)),
        section("Derived from them, and erased too", listed(plan.derived, memory_brief)),
        section(labels.REOPENED_BY_ERASURE, listed(plan.reopened, memory_brief)),
        section(
            "Their steps that quote it, and are erased too", listed(plan.quoting, mention_card, limit=None)
        ),
        section("Mentions in other records", conversations(plan)) if with_mentions else None,
        section("Copies outside the store", residue(plan.residue)),
    )


def preview_summary(plan: Preview) -> RenderableType:
    heading = joined(Text(f"Erasing {plan.target.kind}", "bold"), line(plan.target.id), by=" ")
    lookalikes = joined(_names(plan.lookalikes), caution("(not erased)"), by=" ")
    undecided = sum(mention.decision is None for mention in plan.mentions)
    staying = caution(f"{counted(undecided, 'mention')} would stay, making the receipt partial")
    copies = len(plan.residue.copies)
    facts = fields(
        ("Aliases", _names([name for name in plan.names if name != plan.target.id])),
        (
            "Request",
            joined(ident(plan.request.id), line(plan.request.reference or "")) if plan.request else None,
        ),
        ("Similar ids", lookalikes if plan.lookalikes else None),
        ("Erases", _counts(plan.counts)),
        ("Versions", _versions(plan)),
        ("Mentions", choices.tally(plan.mentions)),
        ("Names", caution(labels.LACKS_FURTHER_NAMES) if plan.lacks_further_names else None),
        ("Search", caution(" ".join(plan.warnings)) if plan.warnings else None),
        ("Undecided", staying if undecided else None),
        ("Outside", caution(f"{counted(copies, 'file')} would still hold a copy") if copies else None),
    )
    return lines(heading, facts)


def residue(found: Residue) -> RenderableType:
    if not found.scanned and not found.unread:
        return dim("No files were searched.")
    if found.copies:
        headline = caution(f"Found in {counted(len(found.copies), 'file')}, which Memdesk does not change:")
    else:
        headline = Text("No copy was found.")
    return lines(
        headline,
        listed(found.copies, _copy),
        fields(("Searched", listed(found.scanned, line)), ("Not read", listed(found.unread, line))),
    )


def receipt(signed: Receipt) -> RenderableType:
    heading_of = labels.RECEIPT
    heading = joined(Text("Receipt", "bold"), ident(signed.id), receipt_status(signed))
    target = joined(signed.target["kind"], ident(signed.target["id"]), by=" ")
    summary = fields(
        ("Target", labels.TARGET["retention"] if signed.cause == "retention" else target),
        (heading_of["completed_at"], joined(when(signed.completed_at), "by", line(signed.erased_by), by=" ")),
        *(
            (labels.spaced(name).capitalize(), line(value))
            for name in ("reference", "ground", "authorised_by")
            if (value := signed.request.get(name))
        ),
        ("Erased", _counts({kind: Count(**count) for kind, count in signed.counts.items()})),
        ("Redacted", counted(signed.redacted, "record") if signed.redacted else None),
        ("Keys", f"{signed.keys_destroyed:,} destroyed"),
    )
    recipients = fields(
        (heading_of["agents"], _names(signed.recipients["agents"])),
        (
            heading_of["models"],
            _names(signed.recipients["models"]) if "models" in signed.recipients else None,
        ),
        (heading_of["exports"], _names([when(moment) for moment in signed.recipients["exports"]])),
        (heading_of["sources"], _names(signed.recipients["sources"])),
    )
    backups = listed(signed.key_backups, lambda moment: Text(when(moment)))
    return paragraphs(
        lines(heading, _status_note(signed.status), summary),
        section("Customer code, shown only this once", _customer_code(signed.customer_code)),
        section("Kept", listed(signed.kept, _kept)),
        section("Checks", listed(signed.checks, _check)),
        section(heading_of["outside"], recipients),
        section(heading_of["remaining"], listed(signed.copies["remaining"], line)),
        section(heading_of["unread"], listed(signed.copies["unread"], line)),
        section(heading_of["key_backups"], backups),
        section("Not covered", listed(signed.not_covered, lambda limit: bullet(dim(line(limit).plain)))),
    )


def receipt_status(signed: Receipt) -> Text:
    return Text(signed.status, f"bold {_STATUS_STYLES[signed.status]}")


def _names(names: Sequence[str]) -> Text:
    shown, rest = names[:10], len(names) - 10
    return joined(joined(*map(line, shown), by=", "), dim(f"and {rest:,} more") if rest > 0 else None, by=" ")


def _status_note(status: str) -> Text | None:
    if status not in _SECTIONS_TO_READ:
        return None
    return Text(f"{labels.RECEIPT_STATUS[status]} See {_SECTIONS_TO_READ[status]}.", _STATUS_STYLES[status])


def _counts(counts: Mapping[str, Count]) -> RenderableType:
    erased = labels.records({kind: count.erased for kind, count in counts.items()})
    held = labels.records({kind: count.remaining for kind, count in counts.items()})
    return lines(Text(erased or "nothing"), caution(f"held back: {held}") if held else None)


def _versions(plan: Preview) -> Text:
    by_layer = {label: plan.versions_by_layer.get(layer, 0) for layer, label in labels.LAYER.items()}
    tallies = (
        ", ".join(f"{number:,} {label}" for label, number in counts.items() if number)
        for counts in (by_layer, plan.versions_by_state)
    )
    return joined(*tallies, by="; ")


def hold_card(hold: Hold) -> RenderableType:
    until = f"until {when(hold.until)}" if hold.until else None
    heading = joined(ident(hold.id), joined("on", hold.kind, line(hold.target), until, by=" "))
    return lines(heading, indented(line(hold.reason)))


def _copy(copy: Copy) -> RenderableType:
    places = joined(counted(copy.matches, "match", "matches"), _names(copy.places), by=": ")
    return bullet(lines(line(copy.path), dim(places.plain)))


def _customer_code(code: str | None) -> Block:
    use = "Give it to the customer. It ties this receipt to them, and is not stored."
    return lines(Text(code, "bold"), dim(use)) if code else None


def _kept(kept: Kept) -> RenderableType:
    until = f"until {when(kept['until'])}" if kept["until"] else None
    kind = None if kept["why"] == "hold" else labels.spaced(kept["kind"])
    heading = joined(ident(kept["id"]), kind, labels.KEPT_BECAUSE[kept["why"]], until)
    return lines(heading, indented(kept["reason"] and line(kept["reason"])))


def _check(check: Check) -> Text:
    outcome = Text("passed", GOOD) if check["passed"] == check["tested"] else Text("FAILED", f"bold {BAD}")
    return joined(outcome, labels.CHECK[check["name"]], dim(f"{check['passed']:,} of {check['tested']:,}"))
