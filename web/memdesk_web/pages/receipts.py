"""The receipts of past erasures."""

from fastapi import APIRouter, Response

from memdesk_store.erasure import receipts
from memdesk_web.visit import CurrentVisit

router = APIRouter(prefix="/receipts/{receipt_id}")


@router.get("")
def show(visit: CurrentVisit, receipt_id: str) -> Response:
    return visit.page("receipt.html", receipt=receipts.by_id(visit.caller, receipt_id))


@router.get("/download")
def download(visit: CurrentVisit, receipt_id: str) -> Response:
    receipt = receipts.by_id(visit.caller, receipt_id)
    attachment = {"Content-Disposition": f'attachment; filename="receipt-{receipt.id}.json"'}
    return Response(receipt.to_json(), media_type="application/json", headers=attachment)
