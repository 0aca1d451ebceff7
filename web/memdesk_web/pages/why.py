"""From an output to the memories that its run had been given."""

from fastapi import APIRouter, Response

from memdesk_store.errors import InputError, NotFoundError
from memdesk_store.provenance.why import why
from memdesk_web import paging
from memdesk_web.errors import status_of
from memdesk_web.paging import PageNumber
from memdesk_web.visit import CurrentVisit

router = APIRouter()


@router.get("/why")
def explain(visit: CurrentVisit, output: str = "", page: PageNumber = 1) -> Response:
    asked = output.strip()
    if not asked:
        return visit.page("why.html", asked=asked, answer=None, error=None)
    try:
        answer = why(visit.caller, asked)
    except (InputError, NotFoundError) as error:
        return visit.page("why.html", status_of(error), asked=asked, answer=None, error=error)
    return visit.page(
        "why.html", asked=asked, answer=answer, error=None, page=paging.by_number(answer.memories, page)
    )
