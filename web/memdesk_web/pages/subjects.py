"""The people whom records are about. Their pages go by the store's own ids, so no address names anyone."""

from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Form, Response

from memdesk_store.memory import browse, subjects
from memdesk_store.privacy import opt_outs, subject_list, subject_merging
from memdesk_store.privacy.exports import streaming
from memdesk_store.tracing import browse_runs
from memdesk_web import paging
from memdesk_web.downloads import download
from memdesk_web.forms import Field, Tick, given, unpack
from memdesk_web.visit import CurrentVisit, Visit, redirect

router = APIRouter(prefix="/subjects")

LATEST = 10


def _chosen(visit: CurrentVisit, subject: str = "", about: str = "") -> str | None:
    """The subject that filters a list. People type `subject`; our links give a record's id in `about`."""
    return given(subject) or (_name(visit, about) if about else None)


ChosenSubject = Annotated[str | None, Depends(_chosen)]


@router.get("")
def listing(visit: CurrentVisit, after: str | None = None) -> Response:
    found = subject_list.listing(visit.caller, limit=paging.FETCH_LIMIT, after=after)
    return visit.page("subjects.html", page=paging.by_cursor(found, lambda each: each.id, after), sought="")


@router.post("")
def find(visit: CurrentVisit, q: Field = "") -> Response:
    if not given(q):
        return redirect("subjects")
    found = subject_list.listing(visit.caller, containing=q.strip(), limit=paging.SIZE)
    return visit.page("subjects.html", page=paging.by_number(found, 1), sought=q)


@router.get("/{record}")
def show(visit: CurrentVisit, record: str) -> Response:
    person = subject_list.profile(visit.caller, record=record)
    return visit.page(
        "subject.html",
        person=person,
        memories=browse.listing(visit.caller, subject=person.subject, limit=LATEST),
        runs=browse_runs.listing(visit.caller, subject=person.subject, limit=LATEST),
    )


@router.post("/{record}/export")
def export(visit: CurrentVisit, record: str, format: Annotated[Literal["json", "html"], Form()]) -> Response:
    """A POST, because an export is logged and later receipts list it."""
    chunks = streaming.chunks(visit.caller, subject=_name(visit, record), format=format)
    return download(f"personal-data.{format}", chunks)


@router.post("/{record}/alias")
def add_alias(visit: CurrentVisit, record: str, alias: Field = "") -> Response:
    subjects.add_alias(visit.caller, _name(visit, record), alias.strip())
    return redirect("subjects", record, done="aliased")


@router.post("/{record}/unalias")
def remove_alias(visit: CurrentVisit, record: str, alias: Field = "") -> Response:
    """Take an alias from the subject."""
    subjects.remove_alias(visit.caller, _name(visit, record), unpack(alias))
    return redirect("subjects", record, done="unaliased")


@router.post("/{record}/merge/preview")
def preview_merge(visit: CurrentVisit, record: str, other: Field = "") -> Response:
    """Show what merging another subject into this one would do. A POST keeps the id out of the address."""
    shown = subject_merging.preview(visit.caller, _name(visit, record), other.strip())
    return visit.page("subject_merge.html", merge=shown, effects=subject_merging.effects(shown))


@router.post("/{record}/merge")
def merge(visit: CurrentVisit, record: str, other: Field = "", token: Field = "") -> Response:
    """Merge another subject into this one, as the preview showed it."""
    subject_merging.merge(visit.caller, _name(visit, record), unpack(other), confirm=token)
    return redirect("subjects", record, done="subjects_merged")


@router.post("/{record}/remember")
def remember(visit: CurrentVisit, record: str, on: Tick) -> Response:
    opt_outs.set_do_not_remember(visit.caller, _name(visit, record), on=not on)
    return redirect("subjects", record, done="remembered" if on else "not_remembered")


def _name(visit: Visit, record: str) -> str:
    return subject_list.profile(visit.caller, record=record).subject
