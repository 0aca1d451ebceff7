"""The receipts of past erasures, and checking one that someone holds."""

from dataclasses import replace

from fastapi import APIRouter, Response, UploadFile

from memdesk_store.core.errors import InputError, VerificationError
from memdesk_store.privacy.erasure import receipts
from memdesk_store.privacy.erasure.verifier import NoVerdictError, verify_receipt
from memdesk_store.text.decoding import decode
from memdesk_store.tracing.audit import trail
from memdesk_web import paging
from memdesk_web.downloads import download
from memdesk_web.forms import Field, given
from memdesk_web.visit import CurrentVisit

router = APIRouter(prefix="/receipts")


@router.get("")
def listing(visit: CurrentVisit, after: str | None = None) -> Response:
    found = receipts.listing(visit.caller, limit=paging.FETCH_LIMIT, after=after)
    return visit.page("receipts.html", page=paging.by_cursor(found, lambda each: each.id, after), sought="")


@router.post("")
def find(visit: CurrentVisit, q: Field = "") -> Response:
    found = receipts.listing(visit.caller, subject=given(q), limit=paging.SIZE)
    return visit.page("receipts.html", page=paging.by_number(found, 1), sought=q)


@router.get("/check")
def checker(visit: CurrentVisit) -> Response:
    return visit.page("receipt_check.html")


@router.post("/check")
def check(
    visit: CurrentVisit, file: UploadFile, key: Field = "", subject: Field = "", code: Field = ""
) -> Response:
    signer, fields, error = given(key) or trail.public_key(visit.caller), None, None
    try:
        fields = verify_receipt(decode(file.file.read()), signer, subject=given(subject), code=given(code))
    except (InputError, VerificationError) as failure:
        error = failure
    template = "receipt_verdict.html" if visit.wants_fragment else "receipt_check.html"
    return visit.page(
        template,
        fields=fields,
        error=error,
        is_refuted=not isinstance(error, InputError | NoVerdictError),
        own_key=not given(key),
        named=bool(given(subject)),
    )


@router.get("/{receipt}")
def show(visit: CurrentVisit, receipt: str) -> Response:
    return visit.page("receipt.html", receipt=receipts.by_id(visit.caller, receipt))


@router.get("/{receipt}/download")
def download_signed(visit: CurrentVisit, receipt: str) -> Response:
    found = receipts.by_id(visit.caller, receipt)
    return download(f"receipt-{found.id}.json", [found.to_json()])


@router.post("/{receipt}/printable")
def download_printable(visit: CurrentVisit, receipt: str, code: Field = "") -> Response:
    """The customer's code is not stored, so the page that showed it sends it back."""
    found = replace(receipts.by_id(visit.caller, receipt), customer_code=given(code))
    return download(f"receipt-{found.id}.html", [found.to_html()])
