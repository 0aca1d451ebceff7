"""Who may use the server, and as what."""

from fastapi import APIRouter, Response

from memdesk_store.memory import credentials
from memdesk_store.memory.credentials import NewToken
from memdesk_web import paging
from memdesk_web.forms import Field
from memdesk_web.visit import CurrentVisit, Visit, redirect

router = APIRouter(prefix="/tokens")


@router.get("")
def listing(visit: CurrentVisit, after: str | None = None) -> Response:
    return _page(visit, after)


@router.post("")
def create(
    visit: CurrentVisit,
    role: Field,
    name: Field = "",
    expires_at: Field = "90d",
    agents: Field = "",
    projects: Field = "",
    subjects: Field = "",
) -> Response:
    if role != "agent":  # the form hides these then, but a browser still sends what was typed in them
        agents = projects = subjects = ""
    new = credentials.create(
        visit.caller,
        name,
        role,
        agents=_names(agents),
        projects=_names(projects),
        subjects=_names(subjects),
        expires_at=expires_at.strip(),
    )
    return _page(visit, new=new)  # no redirect: only this call has the secret


@router.post("/{token}/revoke")
def revoke(visit: CurrentVisit, token: str) -> Response:
    credentials.revoke(visit.caller, token)
    return redirect("tokens", done="token_revoked")


def _page(visit: Visit, after: str | None = None, new: NewToken | None = None) -> Response:
    found = credentials.listing(visit.caller, limit=paging.FETCH_LIMIT, after=after)
    return visit.page("tokens.html", page=paging.by_cursor(found, lambda token: token.id, after), new=new)


def _names(listed: str) -> list[str]:
    return [name.strip() for name in listed.split(",") if name.strip()]
