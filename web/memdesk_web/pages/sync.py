"""Writing decisions back to the imported files, after showing the diff."""

from fastapi import APIRouter, Response

from memdesk_store.connectors.sync import syncing
from memdesk_store.connectors.sync.plan import Options
from memdesk_store.connectors.sync.reports import summary
from memdesk_web.forms import Field, Several, Tick
from memdesk_web.visit import CurrentVisit, Visit

router = APIRouter(prefix="/sync")


@router.get("")
def preview(
    visit: CurrentVisit, path: str = "", remove_merged: bool = False, mend_links: bool = False
) -> Response:
    """`path` is a folder, for only its source."""
    return _page(visit, path, Options(remove_merged=remove_merged, mend_links=mend_links))


@router.post("")
def write(
    visit: CurrentVisit,
    plans: Several,
    path: Field = "",
    remove_merged: Tick = False,
    mend_links: Tick = False,
) -> Response:
    """`plans` stand for the diffs that the page showed."""
    options = Options(remove_merged=remove_merged, mend_links=mend_links)
    done = syncing.from_a_console(visit.caller, options, path, plans=plans)
    return _page(visit, path, options, outcome=summary(done), is_done=all(report.ok for report in done))


def _page(visit: Visit, path: str, options: Options, **context: object) -> Response:
    reports = syncing.from_a_console(visit.caller, options, path)
    return visit.page("sync.html", reports=reports, path=path, options=options, **context)
