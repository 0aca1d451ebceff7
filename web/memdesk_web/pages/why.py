"""From an output to the memories behind it."""

from functools import partial

from fastapi import APIRouter, Response

from memdesk_store.core.errors import InputError, NotFoundError
from memdesk_store.tracing.views import other_gaps, supporting, within_reach
from memdesk_store.tracing.why import why
from memdesk_web import paging
from memdesk_web.errors import status_of
from memdesk_web.forms import Field, given
from memdesk_web.links import url
from memdesk_web.paging import PageNumber
from memdesk_web.visit import CurrentVisit, Visit

router = APIRouter()


@router.get("/why")
def explain(visit: CurrentVisit, output: str = "", page: PageNumber = 1) -> Response:
    return _explain(visit, output, page)


@router.post("/why")
def explain_pasted(visit: CurrentVisit, output: Field = "") -> Response:
    """Posted, so that the words stay out of the browser's history. The page then goes by the output's id."""
    return _explain(visit, output, 1)


def _explain(visit: Visit, sought: str, page: int) -> Response:
    try:
        answer = why(visit.caller, sought.strip()) if given(sought) else None
    except (InputError, NotFoundError) as error:
        return visit.page("why.html", status_of(error), sought=sought, answer=None, error=error)
    memories = within_reach(answer) if answer else []
    return visit.page(
        "why.html",
        here=partial(url, "why", output=answer and answer.output.id),
        sought=sought,
        answer=answer,
        error=None,
        page=paging.by_number(memories, page),
        memories=memories,
        gaps=other_gaps(answer) if answer else [],
        unsupported=[each for n, each in enumerate(answer.sentences) if not supporting(answer, n)]
        if answer
        else [],
    )
