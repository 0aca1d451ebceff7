"""The auditor's report: making one, and checking one that someone holds."""

from fastapi import APIRouter, Response, UploadFile

from memdesk_store.core.errors import InputError, VerificationError
from memdesk_store.privacy.report import signing, verifier
from memdesk_store.text.decoding import decode
from memdesk_store.tracing.audit import trail
from memdesk_web.downloads import download
from memdesk_web.forms import Field, given
from memdesk_web.visit import CurrentVisit

router = APIRouter(prefix="/report")


@router.get("")
def form(visit: CurrentVisit) -> Response:
    return visit.page("report.html", problem=None)


@router.get("/download")
def download_signed(visit: CurrentVisit, since: str = "", until: str = "") -> Response:
    try:
        signed = signing.report(visit.caller, since=given(since), until=given(until))
    except InputError as problem:  # the form stays, with what was typed
        return visit.page("report.html", 400, problem=problem)
    return download(f"audit-report-{visit.caller.store.clock():%Y-%m-%d}.html", [signed])


@router.post("/check")
def check(visit: CurrentVisit, file: UploadFile, key: Field = "") -> Response:
    facts, error = None, None
    try:
        facts = verifier.verify_report(decode(file.file.read()), given(key) or trail.public_key(visit.caller))
    except (InputError, VerificationError) as failure:
        error = failure
    return visit.page(
        "report_verdict.html" if visit.wants_fragment else "report.html",
        problem=None,
        error=error,
        fingerprint=facts and verifier.fingerprint(facts),
        own_key=not given(key),
    )
