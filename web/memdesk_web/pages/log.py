"""The audit log: reading, verifying and downloading it."""

from dataclasses import asdict, dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response

from memdesk_store.core.display import to_json
from memdesk_store.core.errors import InputError, NotFoundError, VerificationError
from memdesk_store.core.inputs import MAX_NUMBER
from memdesk_store.core.views import Event
from memdesk_store.privacy.exports import spreadsheet
from memdesk_store.storage.log.events import ACTIONS
from memdesk_store.storage.store import Caller
from memdesk_store.tracing.audit import proofs, trail, verify
from memdesk_web import downloads, paging
from memdesk_web.downloads import ListFormat, download
from memdesk_web.errors import status_of
from memdesk_web.forms import Field, bad_dates, given
from memdesk_web.pages.subjects import ChosenSubject
from memdesk_web.visit import CurrentVisit, Visit

router = APIRouter()

_FAMILIES = {
    family: [action for action in ACTIONS if action.startswith(f"{family}.")]
    for family in (action.partition(".")[0] for action in ACTIONS)
}


@dataclass(frozen=True)
class Filters:
    subject: ChosenSubject
    actor: str = ""
    action: str = ""
    memory: str = ""
    run: str = ""
    since: str = ""
    until: str = ""

    def events(self, caller: Caller, limit: int, before: int | None) -> list[Event]:
        chosen = {name: given(value or "") for name, value in asdict(self).items()} | {
            "subject": self.subject
        }
        return trail.events(caller, limit=limit, before=before, **chosen)


Chosen = Annotated[Filters, Depends()]


@router.get("/log")
def listing(
    visit: CurrentVisit, chosen: Chosen, before: Annotated[int | None, Query(ge=0, le=MAX_NUMBER)] = None
) -> Response:
    problems = bad_dates(visit.caller.store.clock(), since=chosen.since, until=chosen.until)
    try:
        found, error = [] if problems else chosen.events(visit.caller, paging.FETCH_LIMIT, before), None
    except (InputError, NotFoundError, VerificationError) as unusable:  # the form stays, with what was typed
        found, error = [], unusable
    page = paging.by_cursor(found, lambda event: event.seq, before, "before")
    return visit.page(
        "log.html",
        status_of(error) if error else 400 if problems else 200,
        page=page,
        bad_dates=problems,
        actions=_FAMILIES,
        subject=chosen.subject,
        error=error,
    )


@router.get("/log.{format}")
def export(visit: CurrentVisit, chosen: Chosen, format: ListFormat) -> Response:
    def batch_after(last: Event | None) -> list[Event]:
        return chosen.events(visit.caller, downloads.BATCH, last.seq if last else None)

    return downloads.listing("log", format, downloads.every(batch_after), spreadsheet.event_lines)


@router.get("/log/events/{seq}")
def proof(visit: CurrentVisit, seq: int) -> Response:
    return visit.page("event.html", proof=proofs.inclusion(visit.caller, seq))


@router.get("/log/events/{seq}/proof")
def download_proof(visit: CurrentVisit, seq: int) -> Response:
    found = proofs.inclusion(visit.caller, seq)
    fields = {"event": found.leaf, "inclusion": found.inclusion, "checkpoint": found.checkpoint}
    return download(f"proof-{seq}.json", [to_json(fields), "\n"])


@router.get("/log/verify")
def verifier(visit: CurrentVisit) -> Response:
    return _verifier(visit)


@router.post("/log/verify")
def check(visit: CurrentVisit, checkpoint: Field = "") -> Response:
    try:
        result = verify.verify(visit.caller, checkpoint=checkpoint if given(checkpoint) else None)
    except VerificationError as error:
        return _verifier(visit, kept=checkpoint, error=error)
    return _verifier(visit, kept=checkpoint, result=result)


@router.get("/log/checkpoint")
def checkpoint(visit: CurrentVisit) -> Response:
    return download("checkpoint.txt", [trail.checkpoint(visit.caller)])


@router.get("/log/key")
def key(visit: CurrentVisit) -> Response:
    return download("public-key.txt", [trail.public_key(visit.caller), "\n"])


@router.get("/log/leaves")
def leaves(visit: CurrentVisit) -> Response:
    return download("log-leaves.jsonl", trail.leaves(visit.caller))


def _verifier(visit: Visit, **outcome: object) -> Response:
    signed = {"checkpoint": trail.checkpoint(visit.caller), "key": trail.public_key(visit.caller)}
    return visit.page("verify.html", 200, **signed | {"kept": "", "result": None, "error": None} | outcome)
